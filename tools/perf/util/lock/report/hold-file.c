// SPDX-License-Identifier: GPL-2.0
/* Saves and loads the rows of perf lock hold, in the way of record-file.h. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "hold-file.h"
#include "record-file.h"

#define MAGIC		"HLHOLDS2"
/* All sums and counts of a file together stay below this, and so can be added up in any way. */
#define MAX_IN_ALL	(1LL << 61)

enum record_type {
	RECORD_RUN = 1,
	RECORD_INTERVAL = 2,
	RECORD_ROW = 3,
};

/**
 * struct row_coding - a row that is being written or read
 * @row: that
 * @table: keeps the names of its shares; NULL when writing
 * @in_all: the sums and counts of the rows that have been read, each sort apart
 */
struct row_coding {
	struct hold_row *row;
	struct hold_table *table;
	s64 *in_all;
};

/* Beside enum hold_sum, what struct row_coding has in all. */
enum {
	ALL_COUNTS = HOLD_NR_SUMS,
	ALL_SHARES,
	NR_IN_ALL,
};

static void code_sum(struct coder *coder, struct row_coding *coding, s64 *sum, int sort)
{
	code_within(coder, sum, 0, coder->arena ? MAX_IN_ALL - coding->in_all[sort] : 0);
	if (coder->arena)
		coding->in_all[sort] += *sum;
}

/* The number of buckets that are not empty, and then the index and the count of each. */
static void code_buckets(struct coder *coder, struct row_coding *coding)
{
	struct hold_row *row = coding->row;
	s64 nr = 0, next = 0;

	for (int bucket = 0; row->buckets && bucket < HOLD_BUCKETS; bucket++)
		nr += !!row->buckets[bucket];
	code_within(coder, &nr, 0, HOLD_BUCKETS);
	for (int i = 0; i < nr && !coder->bad; i++, next++) {
		s64 count = 0;

		while (!coder->arena && !row->buckets[next])
			next++;
		if (!coder->arena)
			count = row->buckets[next];
		code_within(coder, &next, 0, HOLD_BUCKETS - 1);
		code_sum(coder, coding, &count, ALL_COUNTS);
		if (coder->arena && hold_row__count(row, next, count))
			coder->arena->out_of_memory = true;
	}
}

static void code_example(struct coder *coder, struct hold_example *example)
{
	struct lock_arena *outer = coder->arena;

	if (outer)
		coder->arena = &example->memory;
	code_number(coder, &example->id);
	code_task(coder, &example->task);
	code_time(coder, &example->start_ns);
	code_within(coder, &example->held_ns, 0, MAX_IN_ALL);
	code_number(coder, &example->ongoing);
	if (coder->version != '1')
		code_string(coder, &example->instance);
	coder->arena = outer;
	if (outer)
		outer->out_of_memory |= example->memory.out_of_memory;
}

static void code_longest(struct coder *coder, struct hold_row *row)
{
	s64 nr = 0;

	while (nr < HOLD_LONGEST && row->longest[nr])
		nr++;
	code_within(coder, &nr, 0, HOLD_LONGEST);
	for (int i = 0; i < nr; i++) {
		row->longest[i] = row->longest[i] ?: zalloc(sizeof(*row->longest[i]));
		if (row->longest[i])
			code_example(coder, row->longest[i]);
		else
			coder->arena->out_of_memory = true;
	}
}

static void code_shares(struct coder *coder, struct row_coding *coding, enum hold_sharing sharing)
{
	struct hold_shares *shares = &coding->row->shares[sharing];
	s64 nr = shares->nr;

	code_within(coder, &nr, 0, coder->size);
	for (int i = 0; i < nr && !coder->bad; i++) {
		struct hold_share share = coder->arena ? (struct hold_share){} : shares->all[i];

		for (const char **name = share.names; name < share.names + HOLD_PLACE_NAMES;
		     name++) {
			code_string(coder, name);
			if (coder->arena && *name) {
				*name = hold_table__intern(coding->table, *name);
				coder->arena->out_of_memory |= !*name;
			}
		}
		code_sum(coder, coding, &share.ns, ALL_SHARES);
		if (coder->arena && hold_row__add_share(coding->row, sharing, &share))
			coder->arena->out_of_memory = true;
	}
}

static void code_row(struct coder *coder, void *record)
{
	struct row_coding *coding = record;
	struct hold_row *row = coding->row;

	code_lock(coder, &row->key.lock);
	coder->bad |= !row->key.lock.name;
	code_task(coder, &row->key.task);
	code_within(coder, &row->key.folded, false, true);
	for (int sum = 0; sum <= SUM_ONGOING; sum++)
		code_sum(coder, coding, &row->sums[sum], sum);
	/* A part that is more than its whole would make figures that overflow. */
	coder->bad |= row->sums[SUM_OVERHEAD] > row->sums[SUM_SAMPLED] ||
		      row->sums[SUM_AWAITED_ON_CPU] > row->sums[SUM_KNOWN_ON_CPU] ||
		      row->sums[SUM_AWAITED_OFF_CPU] > row->sums[SUM_KNOWN_OFF_CPU];
	code_within(coder, &row->max_ns, 0, MAX_IN_ALL);
	code_buckets(coder, coding);
	code_longest(coder, row);
	for (int sharing = 0; sharing <= SHARE_PREEMPTED; sharing++)
		code_shares(coder, coding, sharing);
}

static void code_interval(struct coder *coder, void *record)
{
	s64 *times = record;

	code_time(coder, &times[0]);
	code_time(coder, &times[1]);
}

static void code_run(struct coder *coder, void *record)
{
	struct hold_run *run = record;

	code_within(coder, &run->exact, false, true);
	code_within(coder, &run->by, HOLD_BY_NAME, HOLD_BY_CGROUP);
	code_time(coder, &run->longer_than);
	code_time(coder, &run->period);
	code_time(coder, &run->interval);
	code_number(coder, &run->has_spinning);
	code_time(coder, &run->start_ns);
	code_time(coder, &run->end_ns);
	for (int loss = 0; loss < HOLD_NR_LOSSES; loss++) {
		/* An older perf's record can end before this one. */
		if (loss >= HOLD_LOSS_REHOOKED && coder->arena && ftell(coder->file) == coder->size)
			break;
		code_within(coder, &run->losses[loss], 0, MAX_IN_ALL);
	}
}

/* Write what is known of @run so far. The last of these counts. */
int hold_file__write_run(FILE *file, const struct hold_run *run)
{
	return record_file__write(file, RECORD_RUN, code_run, run);
}

int hold_file__start(FILE *file, const struct hold_run *run)
{
	return fputs(MAGIC, file) < 0 ? -errno : hold_file__write_run(file, run);
}

/* Write the rows of @table, which are of the time from @start_ns to @end_ns. */
int hold_file__write_table(FILE *file, struct hold_table *table, s64 start_ns, s64 end_ns)
{
	int err = record_file__write(file, RECORD_INTERVAL, code_interval,
				     (s64[]){ start_ns, end_ns });
	struct hashmap_entry *entry;
	size_t bucket;

	for_each_hold_row(entry, bucket, table) {
		struct row_coding coding = { .row = entry->pvalue };

		err = err ?: record_file__write(file, RECORD_ROW, code_row, &coding);
	}
	return err;
}

/* One call of hold_file__read(). @started once the first record has been passed on. */
struct decoding {
	struct hold_reading *reading;
	bool started;
	s64 in_all[NR_IN_ALL];
};

static int decode(void *arg, u64 type, struct coder *coder)
{
	struct decoding *decoding = arg;
	struct hold_reading *reading = decoding->reading;
	struct hold_run run = {};
	struct hold_row row = {};
	s64 times[2] = {};
	int err;

	coder->arena = &row.memory;
	if (type == RECORD_RUN)
		code_run(coder, &run);
	else if (!decoding->started)
		coder->bad = true;
	else if (type == RECORD_INTERVAL)
		code_interval(coder, times);
	else if (type == RECORD_ROW)
		code_row(coder, &(struct row_coding){ &row, reading->table, decoding->in_all });

	err = coder__error(coder);
	if (!err && type == RECORD_RUN)
		*reading->run = run;
	if (!err && !decoding->started)
		err = reading->start(reading);
	if (!err && type == RECORD_INTERVAL)
		err = reading->interval(reading, times[0], times[1]);
	if (!err && type == RECORD_ROW)
		err = reading->row(reading, &row);
	decoding->started = true;
	hold_row__exit(&row);
	return err;
}

static bool is_whole(void *decoding)
{
	return ((struct decoding *)decoding)->reading->run->end_ns;
}

/* As record_file__read(). */
int hold_file__read(FILE *file, const char *name, struct hold_reading *reading)
{
	const struct record_format format = { MAGIC, "perf lock hold", "rows", decode, is_whole };

	*reading->run = (struct hold_run){};
	return record_file__read(file, name, &format, &(struct decoding){ .reading = reading });
}
