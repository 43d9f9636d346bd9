/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stall with its explanation, as it is printed and saved. It has names and no kernel addresses
 * that need looking up, so it means the same on any machine.
 *
 *   stall.c           its memory, and its cause
 *   stall-names.c     makes its tasks, locks and stacks from BPF's records
 *   stall-join.c      makes one from the records of perf lock blame
 *   stall-records.c   keeps those records until then
 *   stall-holder.c    what one holder did during a wait
 *   stall-history.c   what a task did in a stretch of time
 *   stall-snapshot.c  makes one for each blocked task of perf lock snapshot
 *   stall-filter.c    which to show
 *   stall-json.c, stall-text.c, stall-table.c, stall-tree.c   print them
 *   stall-file.c      saves and loads them
 */
#ifndef PERF_LOCK_REPORT_STALL_H
#define PERF_LOCK_REPORT_STALL_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

#include "util/bpf_skel/stall/records.h"

/* A number that is not known. A string or a struct that is not known is NULL. */
#define STALL_UNKNOWN		(-1)
#define STALL_TOP_FUNCTIONS	3
/* A chain of holders, each waiting for the next, is followed this far. */
#define STALL_MAX_DEPTH		64

/* Beside those of enum stall_role, the reasons why a wait does not name all of its holders. */
#define STALL_TOO_DEEP		64
#define STALL_TOO_MANY		65

/* Function names, innermost first. With @nr 0 the stack is not known. */
struct stall_stack {
	s64 nr;
	const char **names;
};

/**
 * struct stall_task - a task
 * @id: tells it from every other task of the run
 * @comm: its name, which may have any bytes in it
 * @cgroup: its path on the default hierarchy; likewise
 * @pid: its process
 * @tid: its thread
 * @policy: SCHED_FIFO and so on
 * @prio: as the kernel has it: -1 for a deadline, up to 99 for real time, and 120 for nice 0
 * @stack: where it was
 */
struct stall_task {
	s64 id;
	const char *comm;
	const char *cgroup;
	s64 pid;
	s64 tid;
	s64 policy;
	s64 prio;
	struct stall_stack stack;
};

/**
 * struct stall_lock - a lock, as one waiter wants it
 * @name: as perf lock hold has it
 * @type: as a filter spells it
 * @kind: an enum lock_kind, or LOCK_PTHREAD_MUTEX
 * @mode: an enum lock_mode
 * @spins: its holder stays on its CPU
 * @address: 0 if it is not known
 */
struct stall_lock {
	const char *name;
	const char *type;
	s64 kind;
	s64 mode;
	s64 spins;
	s64 address;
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
 */
struct stall_holder {
	struct stall_holder *next;
	struct stall_task task;
	s64 role;
	s64 readers;
	s64 held_ns;
	s64 ns[STALL_NR_STATES];
	s64 state;
	struct stall_task *preempted_by;
	struct stall_function {
		const char *name;
		s64 percent;
	} functions[STALL_TOP_FUNCTIONS];
	struct stall_wait *waiting_for;
	s64 closes_cycle;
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
	struct stall_lock lock;
	s64 ns;
	struct stall_holder *holders;
	s64 unknown_ns;
	s64 why;
	struct stall_task *behind;
	struct stall_task *hint;
};

/**
 * struct stall - one long wait
 * @start_ns: by CLOCK_MONOTONIC
 * @flags: WAIT_ONGOING, WAIT_FAILED, WAIT_IN_COMMAND, WAIT_IN_INTERRUPT and WAIT_SAMPLED
 * @deadlock: the waiter is one of a cycle of tasks that wait for each other
 * @cpu: on which the wait began
 * @waiter: with its stack at the lock
 * @wait: who kept it waiting
 * @blocks: all memory that the stall points to
 * @out_of_memory: some of that could not be had, so the stall is not whole
 */
struct stall {
	s64 start_ns;
	s64 flags;
	s64 deadlock;
	s64 cpu;
	struct stall_task waiter;
	struct stall_wait wait;
	struct stall_block *blocks;
	bool out_of_memory;
};

/* Takes over a stall, and must pass it to stall__delete() in the end. Returns 0 or an error. */
typedef int (*stall_fn)(void *arg, struct stall *stall);

#define for_each_stall_holder(holder, wait) \
	for (struct stall_holder *holder = (wait)->holders; holder; holder = holder->next)

/* stall.c */

extern const char * const stall_state_names[STALL_NR_STATES];

struct stall *stall__new(void);
void *stall__alloc(struct stall *stall, size_t size);
const char *stall__strdup(struct stall *stall, const char *text);
struct stall_holder *stall__new_holder(struct stall *stall, enum stall_role role);
void stall__take_holders(struct stall *stall, struct stall *other);
void stall__delete(struct stall *stall);

const struct stall_holder *stall_wait__main_holder(const struct stall_wait *wait);
const struct stall_wait *stall_holder__next_wait(const struct stall_holder *holder);
const struct stall_holder *stall__cause(const struct stall *stall);
bool stall__is_inversion(const struct stall *stall, const struct stall_holder *holder);
const char *stall_wait__why_unknown(const struct stall_wait *wait);
const char *stall_task__policy(const struct stall_task *task);
int stall_task__rt_priority(const struct stall_task *task);
int stall_task__nice(const struct stall_task *task);

/* stall-json.c */

int stall__print_json(const struct stall *stall, FILE *out);

#endif /* PERF_LOCK_REPORT_STALL_H */
