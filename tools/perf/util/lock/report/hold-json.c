// SPDX-License-Identifier: GPL-2.0
/*
 * A row of perf lock hold as one line of JSON. Documentation/holdfast/holds.rst lists the fields.
 */
#include <linux/kernel.h>

#include "hold-table.h"
#include "json.h"

#define TOP_LOCKS	16

static void put_percent(struct json *json, s64 part, s64 whole)
{
	char text[32];

	scnprintf(text, sizeof(text), "%.1f", hold__percent(part, whole));
	json__word(json, "percent", text);
}

static void put_shares(struct json *json, const char *key, const struct hold_row *row,
		       enum hold_sharing sharing)
{
	const struct hold_shares *shares = &row->shares[sharing];

	json__begin(json, key, "[");
	for (int i = 0; i < min(shares->nr, sharing == SHARE_LOCKS ? TOP_LOCKS : HOLD_TOP_SHARES);
	     i++) {
		struct hold_share *share = &shares->all[i];
		struct lock_stack place = { .names = share->names };

		json__begin(json, NULL, "{");
		if (sharing == SHARE_LOCKS) {
			json__string(json, "name", share->names[0]);
			json__string(json, "type", share->names[1]);
			json__string(json, "mode", share->names[2] ?: "W");
			json__number(json, "held_ns", share->ns);
		} else if (sharing == SHARE_FUNCTIONS) {
			json__string(json, "name", share->names[0]);
			put_percent(json, share->ns, row->sums[SUM_SAMPLED]);
		} else {
			while (place.nr < HOLD_PLACE_NAMES && share->names[place.nr])
				place.nr++;
			json__stack(json, &place);
			put_percent(json, share->ns, row->sums[SUM_PLACED]);
		}
		json__end(json, "}");
	}
	json__end(json, "]");
}

static void put_longest(struct json *json, const struct hold_row *row)
{
	json__begin(json, "longest", "[");
	for (int i = 0; i < HOLD_LONGEST && row->longest[i]; i++) {
		json__begin(json, NULL, "{");
		json__task_members(json, &row->longest[i]->task);
		json__number(json, "start_ns", row->longest[i]->start_ns);
		json__number(json, "held_ns", row->longest[i]->held_ns);
		json__string(json, "instance", row->longest[i]->instance);
		json__bool(json, "ongoing", row->longest[i]->ongoing);
		json__end(json, "}");
	}
	json__end(json, "]");
}

static void put_histogram(struct json *json, const struct hold_row *row)
{
	json__begin(json, "histogram", "[");
	for_each_hold_log2(log2) {
		s64 count = hold_row__count_from(row, log2);

		if (!count)
			continue;
		json__begin(json, NULL, "{");
		json__number(json, "from_ns", log2 > 1 ? 1LL << log2 : 0);
		json__number(json, "to_ns", 2LL << log2);
		json__number(json, "count", count);
		json__end(json, "}");
	}
	json__end(json, "]");
}

static void put_figures(struct json *json, const struct hold_figures *figures)
{
	json__number(json, "held_ns", figures->held_ns);
	json__number(json, "on_cpu_ns", figures->on_cpu_ns);
	json__number(json, "off_cpu_ns", figures->off_cpu_ns);
	json__number(json, "overhead_ns", figures->overhead_ns);
	json__number(json, "awaited_ns", figures->awaited_ns);
	json__number(json, "switched", figures->switched);
	json__number(json, "count", figures->count);
	json__number(json, "ongoing", figures->ongoing);
	json__number(json, "mean_ns", figures->mean_ns);
	json__number(json, "max_ns", figures->max_ns);
	json__number(json, "p50_ns", figures->p50_ns);
	json__number(json, "p90_ns", figures->p90_ns);
	json__number(json, "p99_ns", figures->p99_ns);
}

int hold_row__print_json(const struct hold_row *row, const struct hold_format *format)
{
	struct hold_figures figures = hold_row__figures(row, format->run);
	struct json json = { .out = format->printer.out, .first = true };
	const struct hold_key *key = &row->key;

	json__begin(&json, NULL, "{");
	json__lock(&json, key->lock.name ? &key->lock : NULL);
	if (format->by == HOLD_BY_THREAD)
		json__task(&json, "thread", key->folded ? NULL : &key->task);
	if (format->by == HOLD_BY_CGROUP)
		json__string(&json, "cgroup", key->task.cgroup);
	if (format->by == HOLD_BY_THREAD || format->by == HOLD_BY_CGROUP)
		put_shares(&json, "locks", row, SHARE_LOCKS);
	put_figures(&json, &figures);
	put_shares(&json, "functions", row, SHARE_FUNCTIONS);
	put_shares(&json, "slept_in", row, SHARE_ASLEEP);
	put_shares(&json, "preempted_in", row, SHARE_PREEMPTED);
	put_longest(&json, row);
	if (format->histogram)
		put_histogram(&json, row);
	json__number(&json, "start_ns", format->start_ns);
	json__number(&json, "end_ns", format->end_ns);
	json__end(&json, "}\n");
	return json.err;
}
