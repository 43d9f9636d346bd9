/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One row of perf lock hold: what is known of the holds of some locks. A "hold" here is one
 * acquisition of a lock, until its release.
 *
 *   hold-row.c    adds to a row, and works out its figures
 *   hold-table.c  finds a lock's row, keeps the rows few, and puts them in order
 *   hold-tally.c  adds up BPF's records
 *   hold-stacks.c names their stacks
 *   hold-text.c, hold-csv.c, hold-json.c   print a row
 *   hold-file.c   saves and loads rows
 */
#ifndef PERF_LOCK_REPORT_HOLD_ROW_H
#define PERF_LOCK_REPORT_HOLD_ROW_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/hold/config.h"

#include "folded.h"
#include "named.h"

/* These are enough for nine years. */
#define HOLD_BUCKETS		448
/* A place where a holder slept is this many functions. */
#define HOLD_PLACE_NAMES	3
/* The name of the row that locks with no name are folded into. */
#define HOLD_OTHER		"[other]"

/**
 * struct hold_run - what is true of all rows of a run
 * @exact: each hold was timed
 * @by: the enum hold_by that rows were kept apart by
 * @longer_than: shorter holds were left out
 * @period: of the samples
 * @interval: the rows were saved this often; or 0
 * @has_spinning: some of the locks can be held with interrupts off
 * @start_ns: by CLOCK_MONOTONIC
 * @end_ns: likewise; 0 if the run did not end in good order
 * @losses: indexed by enum hold_loss
 * @on_cpu_only: the rows are from perf.data, which does not have the time off a CPU
 * @no_switches: and that has no context switches either
 */
struct hold_run {
	s64 exact;
	s64 by;
	s64 longer_than;
	s64 period;
	s64 interval;
	s64 has_spinning;
	s64 start_ns;
	s64 end_ns;
	s64 losses[HOLD_NR_LOSSES];
	bool on_cpu_only;
	bool no_switches;
};

/* What a row adds up. Saved files have them in this order. Times are in nanoseconds. */
enum hold_sum {
	/* On a CPU or off one. */
	SUM_HELD,
	SUM_OFF_CPU,
	/* What the samples stand for, and the part of that in the code of perf and the tracker. */
	SUM_SAMPLED,
	SUM_OVERHEAD,
	/* The part of SUM_SAMPLED in which the lock showed whether it had waiters, and had some. */
	SUM_KNOWN_ON_CPU,
	SUM_AWAITED_ON_CPU,
	SUM_KNOWN_OFF_CPU,
	SUM_AWAITED_OFF_CPU,
	/* What the places stand for. */
	SUM_PLACED,
	SUM_SWITCHES,
	/*
	 * The whole lengths of the holds in the buckets. Some of that can be in earlier intervals.
	 */
	SUM_COUNTED,
	/* How many holds had not ended. */
	SUM_ONGOING,
	HOLD_NR_SUMS,
};

/* The ways in which the time of a row is shared out, and what the names of a share are. */
enum hold_sharing {
	/* A function. */
	SHARE_FUNCTIONS,
	/* Functions, innermost first, and NULL if they are fewer. */
	SHARE_ASLEEP,
	SHARE_PREEMPTED,
	/* In a row of a thread or a cgroup: a lock's name, its type, and its mode or NULL. */
	SHARE_LOCKS,
	/* In a row of CSV, which is of one place: the name of a lock there. */
	SHARE_NAMES,
	HOLD_NR_SHARINGS,
};

/* The @names outlast the row, and equal ones are the same pointer. */
struct hold_share {
	const char *names[HOLD_PLACE_NAMES];
	s64 ns;
};

struct hold_shares {
	struct hold_share *all;
	int nr;
};

/**
 * struct hold_example - one of the longest holds
 * @id: is the same when a hold that had not ended comes again
 * @task: its holder, with the stack at the release; or where it was last seen, if it is ongoing
 * @start_ns: by CLOCK_MONOTONIC; not known if that was before the run
 * @held_ns: within the run
 * @ongoing: it had not ended
 * @instance: of its lock, or NULL
 * @memory: all that it points to
 */
struct hold_example {
	s64 id;
	struct lock_task task;
	s64 start_ns;
	s64 held_ns;
	s64 ongoing;
	const char *instance;
	struct lock_arena memory;
};

/**
 * struct hold_key - what a row is of
 * @lock: its name is NULL in a row of several names, and its address 0 in one of several locks
 * @task: if rows are by thread, all but its stack; if by cgroup, only that
 * @folded: it is of the instances, threads or cgroups that had too little time for rows of
 *	their own
 */
struct hold_key {
	struct named_lock lock;
	struct lock_task task;
	s64 folded;
};

/**
 * struct hold_row - all 0 is an empty one
 * @key: points into @memory
 * @sums: indexed by enum hold_sum
 * @max_ns: the longest hold
 * @buckets: HOLD_BUCKETS counts of holds by hold_bucket(), or NULL if there is none
 * @longest: the longest first, and NULL if they are fewer
 * @shares: indexed by enum hold_sharing
 * @memory: of @key
 */
struct hold_row {
	struct hold_key key;
	s64 sums[HOLD_NR_SUMS];
	s64 max_ns;
	s64 *buckets;
	struct hold_example *longest[HOLD_LONGEST];
	struct hold_shares shares[HOLD_NR_SHARINGS];
	struct lock_arena memory;
};

/* What is printed of a row. Each can be LOCK_UNKNOWN. */
struct hold_figures {
	s64 held_ns, on_cpu_ns, off_cpu_ns, overhead_ns, awaited_ns, switched;
	s64 count, ongoing, mean_ns, max_ns, p50_ns, p90_ns, p99_ns;
};

/* Those that return an int return 0 or -ENOMEM. */
int hold_row__set_key(struct hold_row *row, const struct hold_key *key);
int hold_row__add_share(struct hold_row *row, enum hold_sharing sharing,
			const struct hold_share *share);
int hold_row__add_sample(struct hold_row *row, const char *function, u32 flags, s64 ns);
int hold_row__count(struct hold_row *row, u32 bucket, s64 count);
bool hold_row__wants_example(const struct hold_row *row, s64 held_ns);
void hold_row__add_example(struct hold_row *row, struct hold_example *example);
int hold_row__take(struct hold_row *row, struct hold_row *other);
void hold_row__exit(struct hold_row *row);
void hold_example__delete(struct hold_example *example);

void hold_key__fold(const struct hold_key *key, enum hold_by by, struct lock_folded *folded,
		    const struct lock_stack *stack, const char *leaf, s64 ns);
void hold_key__refold(const struct hold_key *key, enum hold_by by, struct lock_folded *folded,
		      struct lock_folded *other);

void hold_row__sort_shares(struct hold_row *row);
struct hold_figures hold_row__figures(const struct hold_row *row, const struct hold_run *run);
s64 hold_row__count_from(const struct hold_row *row, int log2);
const char *hold_row__type(const struct hold_row *row, char *buffer, size_t size);

static inline double hold__percent(s64 part, s64 whole)
{
	return whole ? 100.0 * part / whole : 0;
}

#endif /* PERF_LOCK_REPORT_HOLD_ROW_H */
