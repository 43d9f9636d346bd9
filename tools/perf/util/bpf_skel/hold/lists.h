/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds which of the locks that the user has asked for a task holds. The task is the current one,
 * or is off its CPU. These functions run in any context, and take no lock.
 */
#ifndef PERF_BPF_SKEL_HOLD_LISTS_H
#define PERF_BPF_SKEL_HOLD_LISTS_H

#include "../lock/sample.h"
#include "state.h"

/* User space fills these in before it starts. A program only ever clears a task. */
struct hold_early hold_early[HOLD_MAX_EARLY];
__u32 hold_nr_early;

struct list_copying {
	struct hook_list *list;
	struct lock_sample *sample;
	__u64 index;
	__u64 task;
};

static long copy_step(__u64 i, struct list_copying *copying)
{
	__u64 entry, nr = copying->sample->nr;

	if (i >= HOOK_LIST_SIZE || nr >= LOCK_MAX_HELD)
		return 1;
	entry = copying->list->entries[i];
	if (lock_entry_is_held(entry, copying->task) && !is_superseded(copying->index, i, entry))
		copy_entry(copying->sample, nr, copying->list, i, entry);
	return 0;
}

/*
 * Put in @sample the sleeping locks that the hooks have listed for @task. Leave that list as it is.
 */
__noinline int hold_copy_hook_list(struct lock_sample *sample, __u64 task)
{
	struct list_copying copying = { NULL, sample, lock_list_of(task, false), task };

	copying.list = list_at(copying.index);
	if (copying.list && sample)
		bpf_loop(copying.list->depth, copy_step, &copying, 0);
	return 0;
}

/* Put in @sample the list of @task. It need not have the spinning locks. */
static __always_inline void read_task_list(struct lock_sample *sample, struct task_struct *task)
{
	sample->nr = 0;
	if (lock_sources.hooks.holds & ~lock_layouts.spinning)
		hold_copy_hook_list(sample, as_number((__u64)task));
	else if (lock_sources.tracker.terms)
		tracker_read(sample, task, false);
}

/*
 * Does @locks have @hold on @lock? The type of a sleeping lock may not be known, and is not tested.
 */
static __always_inline bool has_lock(struct hold_locks *locks, __u32 hold, __u64 lock)
{
	__u16 spins = (lock_layouts.spinning >> hold & 1) * HELD_LOCK_SPINS;

	for (__u32 i = 0; i < HOLD_MAX_LOCKS && i < locks->nr; i++) {
		if (locks->all[i].addr == lock && (locks->all[i].flags & HELD_LOCK_SPINS) == spins)
			return true;
	}
	return false;
}

#define ADDED		1
#define WAS_THERE	2

/* Add @hold on @lock to @locks, if the user has asked for it. @time is NULL if it is in no list. */
__noinline int hold_add_lock(struct hold_locks *locks, __u32 hold, __u64 lock,
			     struct lock_sample_time *time, __u64 ip)
{
	const volatile struct lock_layout *layout = layout_of(hold);
	struct hold_lock found = {};
	__u64 nr;

	if (!locks || !hold_identify(&found, hold, lock, ip))
		return 0;
	if (has_lock(locks, hold % LOCK_NR_HOLDS, lock))
		return WAS_THERE;
	if (time)
		found.time = *time;
	else
		found.flags |= HOLD_LOCK_UNLISTED;
	if (!layout->wait_list && !layout->waiters[0].mask)
		found.flags |= HELD_LOCK_WAITERS_UNKNOWN;
	else if (lock_has_waiters(hold, lock))
		found.flags |= HELD_LOCK_AWAITED;
	tell_instance(&found);

	nr = locks->nr;
	if (nr >= HOLD_MAX_LOCKS) {
		count_loss(HOLD_LOSS_LOCKS);
		return 0;
	}
	locks->all[nr] = found;
	locks->nr = nr + 1;
	return ADDED;
}

struct lock_choosing {
	struct hold_locks *locks;
	struct lock_sample *sample;
	__u64 task;
	__u64 left_out;
};

static long listed_step(__u64 i, struct lock_choosing *choosing)
{
	struct lock_sample_hold *held;

	if (i >= LOCK_MAX_HELD)
		return 1;
	held = &choosing->sample->holds[i];
	if (!(choosing->left_out >> held->hold % LOCK_NR_HOLDS & 1))
		hold_add_lock(choosing->locks, held->hold, held->lock, &choosing->sample->times[i],
			      choosing->sample->ips[i]);
	return 0;
}

static long owned_step(__u64 i, struct lock_choosing *choosing)
{
	__u64 lock, last;
	__u32 hold;

	i %= LOCK_MAX_TERMS;
	hold = lock_sources.owner.hold[i];
	lock = lock_query.terms[i].addr;
	if (!(lock_sources.owner.terms >> i & 1) || !lock_may_be_held(hold, lock, choosing->task) ||
	    hold_add_lock(choosing->locks, hold, lock, NULL, 0) != ADDED)
		return 0;
	last = choosing->locks->nr - 1;
	if (lock_query.untyped >> i & 1 && last < HOLD_MAX_LOCKS)
		choosing->locks->all[last].hold = LOCK_NR_HOLDS;
	return 0;
}

/* An early hold has ended if the task no longer has the lock, or has taken it again. */
static long early_step(__u64 i, struct lock_choosing *choosing)
{
	struct hold_early *early = &hold_early[i % HOLD_MAX_EARLY];

	if (early->task == choosing->task &&
	    (!lock_may_be_held(early->hold, early->lock, early->task) ||
	     hold_add_lock(choosing->locks, early->hold, early->lock, NULL, 0) != ADDED))
		early->task = 0;
	return 0;
}

/* Fill in @locks from @sample, which has the list of @task, and from owner fields. */
__noinline int hold_choose_locks(struct hold_locks *locks, struct lock_sample *sample, __u64 task,
				 int on_cpu)
{
	struct lock_choosing choosing = { locks, sample, task, on_cpu ? 0 : lock_layouts.spinning };

	if (!locks || !sample)
		return 0;
	locks->nr = 0;
	bpf_loop(sample->nr, listed_step, &choosing, 0);
	if (lock_sources.owner.terms)
		bpf_loop(lock_query.nr_terms, owned_step, &choosing, 0);
	bpf_loop(hold_nr_early, early_step, &choosing, 0);
	return 0;
}

/* The number of @locks, with a bound that the verifier can see. */
static __always_inline __u64 count_locks(struct hold_locks *locks)
{
	return ONCE(locks->nr) % (2 * HOLD_MAX_LOCKS);
}

/* Fill in @locks with those that @task keeps while it is off its CPU, and return how many. */
static __always_inline __u64 sleeping_locks(struct hold_locks *locks, struct lock_sample *sample,
					    struct task_struct *task)
{
	read_task_list(sample, task);
	if (!sample->nr && !lock_sources.owner.terms && !hold_nr_early)
		return 0;
	hold_choose_locks(locks, sample, as_number((__u64)task), false);
	return count_locks(locks);
}

/* @locks have been in an event, so each of those holds must be sent alone when it ends on @cpu. */
static __always_inline void note_reported(struct hold_cpu *cpu, struct hold_locks *locks)
{
	for (__u32 i = 0; hold_config.exact && i < HOLD_MAX_LOCKS && i < locks->nr; i++) {
		if (locks->all[i].time.start > cpu->reported)
			cpu->reported = locks->all[i].time.start;
	}
}

#endif /* PERF_BPF_SKEL_HOLD_LISTS_H */
