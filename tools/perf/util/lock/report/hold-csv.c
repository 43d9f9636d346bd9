// SPDX-License-Identifier: GPL-2.0
/*
 * A row of perf lock hold as CSV. Programs count on the place of each column, so a new one goes
 * last. Every line has all of them, and one that is not known is empty.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/printable.h"
#include "util/strbuf.h"

#include "hold-table.h"

/**
 * struct csv - a line that is being printed
 * @format: has where to, and the separator
 * @header: print the name of each column, and not its value
 * @nr_fields: so far
 * @err: 0 or -ENOMEM
 */
struct csv {
	const struct hold_format *format;
	bool header;
	int nr_fields;
	int err;
};

/* Could @separator be found in @text, or across one of its ends? */
static bool clashes(const char *text, const char *separator)
{
	return *text && (strstr(text, separator) || strchr(separator, *text) ||
			 strchr(separator, text[strlen(text) - 1]));
}

static void put_text(struct csv *csv, const char *column, const char *text)
{
	const char *separator = csv->format->separator;
	FILE *out = csv->format->printer.out;
	char *safe;

	text = csv->header ? column : text ?: "";
	if (csv->nr_fields++)
		fputs(separator, out);
	safe = printable_field(text, clashes(text, separator) ? separator : "");
	if (safe)
		fputs(safe, out);
	else
		csv->err = -ENOMEM;
	free(safe);
}

static void put_number(struct csv *csv, const char *column, s64 value)
{
	char text[24];

	scnprintf(text, sizeof(text), "%" PRId64, value);
	put_text(csv, column, value == LOCK_UNKNOWN ? NULL : text);
}

static void put_percent(struct csv *csv, const char *column, s64 part, s64 whole)
{
	char text[32];

	scnprintf(text, sizeof(text), "%.1f", hold__percent(part, whole));
	put_text(csv, column, whole ? text : NULL);
}

/* The name of the share at @index, and its part of @whole. */
static void put_share(struct csv *csv, const char *name, const char *percent,
		      const struct hold_shares *shares, int index, s64 whole)
{
	bool exists = index < shares->nr;

	put_text(csv, name, exists ? shares->all[index].names[0] : NULL);
	put_percent(csv, percent, exists ? shares->all[index].ns : 0, exists ? whole : 0);
}

/* Such as "1024=7 2048=1": the shortest hold of each step, and how many there were. */
static void put_histogram(struct csv *csv, const struct hold_row *row)
{
	struct strbuf text = STRBUF_INIT;

	for_each_hold_log2(log2) {
		s64 count = csv->format->histogram ? hold_row__count_from(row, log2) : 0;

		if (count && strbuf_addf(&text, "%s%lld=%" PRId64, text.len ? " " : "",
					 log2 > 1 ? 1LL << log2 : 0, count))
			csv->err = -ENOMEM;
	}
	put_text(csv, "histogram", text.buf);
	strbuf_release(&text);
}

/* The names of the locks in a row, with spaces between them; the one with the most time first. */
static void put_names(struct csv *csv, const struct hold_shares *names)
{
	struct strbuf text = STRBUF_INIT;

	for (int i = 0; i < names->nr; i++) {
		if (strbuf_addf(&text, "%s%s", i ? " " : "", names->all[i].names[0]))
			csv->err = -ENOMEM;
	}
	put_text(csv, "name", text.buf);
	strbuf_release(&text);
}

static int put_row(struct csv *csv, const struct hold_row *row)
{
	struct hold_figures figures = hold_row__figures(row, csv->format->run);
	const struct hold_shares *functions = &row->shares[SHARE_FUNCTIONS];
	const struct hold_key *key = &row->key;
	const s64 *sums = row->sums;
	struct lock_address_text address;
	char text[32];

	put_text(csv, "lock", key->lock.name);
	put_text(csv, "type", hold_row__type(row, text, sizeof(text)));
	/* These two are of the time on a CPU. */
	put_number(csv, "held_ns", figures.on_cpu_ns);
	put_percent(csv, "awaited_percent", sums[SUM_AWAITED_ON_CPU], sums[SUM_KNOWN_ON_CPU]);
	put_number(csv, "switched_out", figures.switched);
	put_share(csv, "function1", "percent1", functions, 0, sums[SUM_SAMPLED]);
	put_share(csv, "function2", "percent2", functions, 1, sums[SUM_SAMPLED]);
	put_share(csv, "function3", "percent3", functions, 2, sums[SUM_SAMPLED]);

	put_number(csv, "elapsed_ns", figures.held_ns);
	put_number(csv, "off_cpu_ns", figures.off_cpu_ns);
	put_number(csv, "overhead_ns", figures.overhead_ns);
	put_number(csv, "awaited_ns", figures.awaited_ns);
	put_share(csv, "slept_in", "slept_percent", &row->shares[SHARE_ASLEEP], 0,
		  sums[SUM_PLACED]);
	put_number(csv, "count", figures.count);
	put_number(csv, "ongoing", figures.ongoing);
	put_number(csv, "mean_ns", figures.mean_ns);
	put_number(csv, "max_ns", figures.max_ns);
	put_number(csv, "p50_ns", figures.p50_ns);
	put_number(csv, "p90_ns", figures.p90_ns);
	put_number(csv, "p99_ns", figures.p99_ns);
	put_histogram(csv, row);
	scnprintf(text, sizeof(text), "%#" PRIx64, (u64)key->lock.address);
	put_text(csv, "address", key->lock.address ? text : NULL);
	put_number(csv, "pid", key->task.pid);
	put_number(csv, "tid", key->task.tid);
	put_text(csv, "comm", key->task.comm);
	put_text(csv, "cgroup", key->task.cgroup);
	put_number(csv, "start_ns", csv->format->start_ns);
	put_number(csv, "end_ns", csv->format->end_ns);
	put_names(csv, &row->shares[SHARE_NAMES]);
	put_text(csv, "instance", named_lock__instance(&key->lock, &address));
	fputc('\n', csv->format->printer.out);
	return csv->err;
}

int hold_header__print_csv(const struct hold_format *format)
{
	return put_row(&(struct csv){ .format = format, .header = true }, &(struct hold_row){});
}

int hold_row__print_csv(const struct hold_row *row, const struct hold_format *format)
{
	return put_row(&(struct csv){ .format = format }, row);
}
