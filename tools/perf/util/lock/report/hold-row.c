// SPDX-License-Identifier: GPL-2.0
/* See hold-row.h. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "hold-row.h"

/* When a row has this many shares of one sort, it forgets the smaller half. */
#define MAX_SHARES	128

/* Make @row one of @key, which may be its own with some changes. */
int hold_row__set_key(struct hold_row *row, const struct hold_key *key)
{
	struct lock_arena memory = {};
	struct hold_key copy = *key;

	named_lock__copy_texts(&copy.lock, &memory);
	copy.task.comm = lock_arena__strdup(&memory, key->task.comm);
	copy.task.cgroup = lock_arena__strdup(&memory, key->task.cgroup);
	copy.task.stack = (struct lock_stack){};
	if (memory.out_of_memory) {
		lock_arena__exit(&memory);
		return -ENOMEM;
	}
	lock_arena__exit(&row->memory);
	row->memory = memory;
	row->key = copy;
	return 0;
}

static int add_root(struct strbuf *line, const struct hold_key *key, enum hold_by by)
{
	struct lock_address_text address;
	const char *group = by == HOLD_BY_THREAD ? key->task.comm :
			    by == HOLD_BY_CGROUP ? key->task.cgroup :
						   named_lock__instance(&key->lock, &address);

	return folded_line__add(line, key->lock.name) ?:
	       by == HOLD_BY_NAME ? 0 : folded_line__add(line, group);
}

/*
 * Add @ns under the lock of @key to @folded, unless that is NULL. After the lock comes whatever @by
 * keeps apart, then @stack, and then @leaf. Those two may be NULL.
 */
void hold_key__fold(const struct hold_key *key, enum hold_by by, struct lock_folded *folded,
		    const struct lock_stack *stack, const char *leaf, s64 ns)
{
	struct strbuf line = STRBUF_INIT;

	if (!folded)
		return;
	if (add_root(&line, key, by) || (stack && folded_line__add_stack(&line, stack)))
		folded->err = -ENOMEM;
	else
		lock_folded__add(folded, &line, leaf, ns);
	strbuf_release(&line);
}

/* Move the lines of @other, which were folded by name, to @folded and under @key. */
void hold_key__refold(const struct hold_key *key, enum hold_by by, struct lock_folded *folded,
		      struct lock_folded *other)
{
	struct strbuf root = STRBUF_INIT;

	if (!folded)
		return;
	if (add_root(&root, key, by))
		folded->err = -ENOMEM;
	else
		lock_folded__take(folded, &root, other);
	strbuf_release(&root);
}

static int by_time(const void *left, const void *right)
{
	const struct hold_share *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns < b->ns ? 1 : -1;
	return strcmp(a->names[0] ?: "", b->names[0] ?: "");
}

static void sort_shares(struct hold_shares *shares)
{
	if (shares->nr)
		qsort(shares->all, shares->nr, sizeof(*shares->all), by_time);
}

/* Put the shares of each sort in order, the greatest first. */
void hold_row__sort_shares(struct hold_row *row)
{
	for (int sharing = 0; sharing < HOLD_NR_SHARINGS; sharing++)
		sort_shares(&row->shares[sharing]);
}

int hold_row__add_share(struct hold_row *row, enum hold_sharing sharing,
			const struct hold_share *share)
{
	struct hold_shares *shares = &row->shares[sharing];
	struct hold_share *all;

	for (int i = 0; i < shares->nr; i++) {
		if (!memcmp(shares->all[i].names, share->names, sizeof(share->names))) {
			shares->all[i].ns += share->ns;
			return 0;
		}
	}
	if (shares->nr == MAX_SHARES) {
		sort_shares(shares);
		shares->nr /= 2;
	}
	all = reallocarray(shares->all, shares->nr + 1, sizeof(*all));
	if (!all)
		return -ENOMEM;
	shares->all = all;
	all[shares->nr++] = *share;
	return 0;
}

/* A sample has found a lock with these HELD_LOCK_* @flags. @function is NULL for our own code. */
int hold_row__add_sample(struct hold_row *row, const char *function, u32 flags, s64 ns)
{
	row->sums[SUM_SAMPLED] += ns;
	row->sums[SUM_KNOWN_ON_CPU] += flags & HELD_LOCK_WAITERS_UNKNOWN ? 0 : ns;
	row->sums[SUM_AWAITED_ON_CPU] += flags & HELD_LOCK_AWAITED ? ns : 0;
	if (function)
		return hold_row__add_share(row, SHARE_FUNCTIONS,
					   &(struct hold_share){ { function }, ns });
	row->sums[SUM_OVERHEAD] += ns;
	return 0;
}

/* The shortest hold that is in @bucket. */
static s64 bucket_start(u32 bucket)
{
	u32 power = bucket >> HOLD_BUCKET_BITS, step = bucket % (1 << HOLD_BUCKET_BITS);

	return power ? (s64)(step + (1 << HOLD_BUCKET_BITS)) << (power + 1) : step << 2;
}

/* Add @count holds to a bucket. Their time is for the caller to add. */
int hold_row__count(struct hold_row *row, u32 bucket, s64 count)
{
	bucket = min(bucket, (u32)HOLD_BUCKETS - 1);
	if (!count)
		return 0;
	row->buckets = row->buckets ?: calloc(HOLD_BUCKETS, sizeof(*row->buckets));
	if (!row->buckets)
		return -ENOMEM;
	row->buckets[bucket] += count;
	/* The longest hold comes alone and sets this exactly, unless its record is lost. */
	row->max_ns = max(row->max_ns, bucket_start(bucket));
	return 0;
}

/* Would a hold of this length be one of the longest of @row? */
bool hold_row__wants_example(const struct hold_row *row, s64 held_ns)
{
	const struct hold_example *last = row->longest[HOLD_LONGEST - 1];

	return !last || held_ns > last->held_ns;
}

void hold_example__delete(struct hold_example *example)
{
	if (example)
		lock_arena__exit(&example->memory);
	free(example);
}

/* Take over @example, and keep it if it is one of the longest. It replaces one with its id. */
void hold_row__add_example(struct hold_row *row, struct hold_example *example)
{
	s64 id = example ? example->id : 0;

	for (int i = 0; example && i < HOLD_LONGEST; i++) {
		struct hold_example *other = row->longest[i];
		bool same = other && other->id == id;

		if (!other || example->held_ns > other->held_ns ||
		    (same && example->held_ns == other->held_ns)) {
			row->longest[i] = example;
			example = other;
		}
		if (same)
			break;
	}
	hold_example__delete(example);
}

static void clear(struct hold_row *row)
{
	memset(row->sums, 0, sizeof(row->sums));
	row->max_ns = 0;
	zfree(&row->buckets);
	for (int i = 0; i < HOLD_LONGEST; i++) {
		hold_example__delete(row->longest[i]);
		row->longest[i] = NULL;
	}
	for (int sharing = 0; sharing < HOLD_NR_SHARINGS; sharing++) {
		zfree(&row->shares[sharing].all);
		row->shares[sharing].nr = 0;
	}
}

/* Move all that @other has added up to @row. @other keeps its key. */
int hold_row__take(struct hold_row *row, struct hold_row *other)
{
	int err = 0;

	for (int sum = 0; sum < HOLD_NR_SUMS; sum++)
		row->sums[sum] += other->sums[sum];
	row->max_ns = max(row->max_ns, other->max_ns);
	for (int bucket = 0; !err && other->buckets && bucket < HOLD_BUCKETS; bucket++)
		err = hold_row__count(row, bucket, other->buckets[bucket]);
	for (int i = 0; i < HOLD_LONGEST; i++) {
		hold_row__add_example(row, other->longest[i]);
		other->longest[i] = NULL;
	}
	for (int sharing = 0; sharing < HOLD_NR_SHARINGS; sharing++) {
		for (int i = 0; !err && i < other->shares[sharing].nr; i++)
			err = hold_row__add_share(row, sharing, &other->shares[sharing].all[i]);
	}
	clear(other);
	return err;
}

void hold_row__exit(struct hold_row *row)
{
	clear(row);
	lock_arena__exit(&row->memory);
}

/* The shortest hold that @percent of the @count holds are no longer than, to within its bucket. */
static s64 percentile(const struct hold_row *row, s64 count, int percent)
{
	s64 rank = count - count / 100 * (100 - percent) - count % 100 * (100 - percent) / 100;
	s64 below = 0;
	u32 bucket;

	for (bucket = 0; below + row->buckets[bucket] < rank; bucket++)
		below += row->buckets[bucket];
	if (rank == count && hold_bucket(row->max_ns) == bucket)
		return row->max_ns;
	return min((bucket_start(bucket) + bucket_start(bucket + 1)) / 2, row->max_ns);
}

static void work_out_exact(const struct hold_row *row, s64 shortest, struct hold_figures *figures)
{
	s64 count = 0;

	for (int bucket = 0; row->buckets && bucket < HOLD_BUCKETS; bucket++)
		count += row->buckets[bucket];
	figures->count = count;
	figures->ongoing = row->sums[SUM_ONGOING];
	figures->max_ns = row->max_ns;
	if (!count)
		return;
	figures->mean_ns = row->sums[SUM_COUNTED] / count;
	figures->p50_ns = max(percentile(row, count, 50), shortest);
	figures->p90_ns = max(percentile(row, count, 90), shortest);
	figures->p99_ns = max(percentile(row, count, 99), shortest);
}

/* @ns times @part / @whole. Dividing first and rounding keeps the whole of @ns exact. */
static s64 share_of(s64 ns, s64 part, s64 whole)
{
	return whole ? (s64)((double)part / whole * ns + 0.5) : LOCK_UNKNOWN;
}

struct hold_figures hold_row__figures(const struct hold_row *row, const struct hold_run *run)
{
	const s64 *sums = row->sums;
	struct hold_figures figures;

	/* This makes each LOCK_UNKNOWN. */
	memset(&figures, -1, sizeof(figures));
	figures.on_cpu_ns = max(sums[SUM_HELD] - sums[SUM_OFF_CPU], (s64)0);
	if (!run->on_cpu_only || row->key.lock.spins) {
		figures.held_ns = sums[SUM_HELD];
		figures.off_cpu_ns = figures.held_ns - figures.on_cpu_ns;
	}
	figures.overhead_ns = share_of(figures.on_cpu_ns, sums[SUM_OVERHEAD], sums[SUM_SAMPLED]);
	figures.awaited_ns = share_of(sums[SUM_HELD],
				      sums[SUM_AWAITED_ON_CPU] + sums[SUM_AWAITED_OFF_CPU],
				      sums[SUM_KNOWN_ON_CPU] + sums[SUM_KNOWN_OFF_CPU]);
	if (!run->no_switches)
		figures.switched = sums[SUM_SWITCHES];
	if (run->exact)
		work_out_exact(row, run->longer_than, &figures);
	return figures;
}

/* How many holds lasted from 2^@log2 ns to twice that. Those below 4 ns count for a @log2 of 1. */
s64 hold_row__count_from(const struct hold_row *row, int log2)
{
	u32 end = min_t(u32, hold_bucket(2ULL << log2), HOLD_BUCKETS);
	s64 count = 0;

	for (u32 bucket = hold_bucket(1ULL << log2); row->buckets && bucket < end; bucket++)
		count += row->buckets[bucket];
	return count;
}

/* The type of the row's lock as a filter spells it, with the mode if it can have readers. */
const char *hold_row__type(const struct hold_row *row, char *buffer, size_t size)
{
	const struct named_lock *lock = &row->key.lock;

	if (!lock->name)
		return "";
	snprintf(buffer, size, "%s%s", lock->type ?: "unknown",
		 !named_lock__has_readers(lock) ? "" : lock->mode == LOCK_MODE_READ ? ":R" : ":W");
	return buffer;
}
