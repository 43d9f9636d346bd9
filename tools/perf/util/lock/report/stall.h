/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stall with its explanation, as it is printed and saved. It has names and no kernel addresses
 * that need looking up, so it means the same on any machine.
 *
 *   stall.c           its memory, and its cause
 *   stall-names.c     makes its stacks from BPF's records
 *   stall-join.c      makes one from the records of perf lock blame
 *   stall-records.c   keeps those records until then
 *   stall-holder.c    what one holder did during a wait
 *   stall-history.c   what a task did in a stretch of time
 *   stall-snapshot.c  makes one for each blocked task of perf lock snapshot
 *   stall-filter.c    which to show
 *   stall-json.c, stall-table.c, stall-tree.c   print them
 *   stall-pictures.c  draws them
 *   stall-file.c      saves and loads them
 */
#ifndef PERF_LOCK_REPORT_STALL_H
#define PERF_LOCK_REPORT_STALL_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

#include "util/bpf_skel/stall/records.h"

#include "named.h"

#define STALL_TOP_FUNCTIONS	3
/* A chain of holders, each waiting for the next, is followed this far. */
#define STALL_MAX_DEPTH		64

/* Beside those of enum stall_role, the reasons why a wait does not name all of its holders. */
#define STALL_TOO_DEEP		64
#define STALL_TOO_MANY		65

/* Beside an enum stall_state: the holder had the lock, and it waited for its @waiting_for. */
#define SPAN_OF_HOLD		STALL_NR_STATES
#define SPAN_OF_WAIT		(STALL_NR_STATES + 1)

/* A stretch of a wait that a holder is known to have spent in one @state. */
struct holder_span {
	s64 state;
	s64 start_ns;
	s64 end_ns;
};

/**
 * struct stall_holder - a task that kept a waiter waiting
 * @next: the one that did for the next longest time
 * @task: with its stack in @state
 * @role: ROLE_OWNER, ROLE_READER or ROLE_WOKEN
 * @readers: how many readers there were when it was one
 * @held_ns: for how much of the wait
 * @ns: how much of that it is known to have spent in each state
 * @state: the enum stall_state that took most of it
 * @preempted_by: who had the CPU while it was runnable
 * @functions: where it was most often found running
 * @waiting_for: the lock that it was itself waiting for, for longest
 * @closes_cycle: it waits, but is further up the chain already, so that is not repeated
 * @spans: when it did what, in no order
 * @nr_spans: of those
 */
struct stall_holder {
	struct stall_holder *next;
	struct lock_task task;
	s64 role;
	s64 readers;
	s64 held_ns;
	s64 ns[STALL_NR_STATES];
	s64 state;
	struct lock_task *preempted_by;
	struct stall_function {
		const char *name;
		s64 percent;
	} functions[STALL_TOP_FUNCTIONS];
	struct stall_wait *waiting_for;
	s64 closes_cycle;
	struct holder_span *spans;
	s64 nr_spans;
};

/**
 * struct stall_wait - a wait, or the part of one that kept some other task waiting
 * @lock: what it was for
 * @ns: how long it was
 * @holders: the longest first
 * @unknown_ns: for how much of it no holder is known
 * @why: for most of that, an enum stall_role or STALL_TOO_*; unknown if all holders are known
 * @behind: the writer that was queued first, and so kept this waiter out while readers held it
 * @hint: a task that has been a reader of the lock, and may still be one
 */
struct stall_wait {
	struct named_lock lock;
	s64 ns;
	struct stall_holder *holders;
	s64 unknown_ns;
	s64 why;
	struct lock_task *behind;
	struct lock_task *hint;
};

/**
 * struct stall - one long wait
 * @start_ns: by CLOCK_MONOTONIC
 * @flags: WAIT_ONGOING, WAIT_FAILED, WAIT_IN_COMMAND, WAIT_IN_INTERRUPT and WAIT_SAMPLED
 * @deadlock: the waiter is one of a cycle of tasks that wait for each other
 * @cpu: on which the wait began
 * @waiter: with its stack at the lock
 * @wait: who kept it waiting
 * @memory: all that the stall points to
 */
struct stall {
	s64 start_ns;
	s64 flags;
	s64 deadlock;
	s64 cpu;
	struct lock_task waiter;
	struct stall_wait wait;
	struct lock_arena memory;
};

/* Takes over a stall, and must pass it to stall__delete() in the end. Returns 0 or an error. */
typedef int (*stall_fn)(void *arg, struct stall *stall);

#define for_each_stall_holder(holder, wait) \
	for (struct stall_holder *holder = (wait)->holders; holder; holder = holder->next)

static inline void *stall__alloc(struct stall *stall, size_t size)
{
	return lock_arena__alloc(&stall->memory, size);
}

static inline const char *stall__strdup(struct stall *stall, const char *text)
{
	return lock_arena__strdup(&stall->memory, text);
}

/* stall.c */

extern const char * const stall_state_names[STALL_NR_STATES];

struct stall *stall__new(void);
struct stall_holder *stall__new_holder(struct stall *stall, enum stall_role role);
void stall_holder__add_span(struct stall_holder *holder, struct stall *stall, int state,
			    u64 start_ns, u64 end_ns);
void stall__take_holders(struct stall *stall, struct stall *other);
void stall__delete(struct stall *stall);

const struct stall_holder *stall_wait__main_holder(const struct stall_wait *wait);
const struct stall_wait *stall_holder__next_wait(const struct stall_holder *holder);
const struct stall_holder *stall__cause(const struct stall *stall);
bool stall__is_inversion(const struct stall *stall, const struct stall_holder *holder);
const char *stall_wait__why_unknown(const struct stall_wait *wait);
const char *stall_state__phrase(int state);

/* stall-json.c */

int stall__print_json(const struct stall *stall, FILE *out);

#endif /* PERF_LOCK_REPORT_STALL_H */
