/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times how long each task is off its CPU with locks. Such a task is a "sleeper" here, even if it
 * was preempted. It has a slot from when it is switched out until it is switched in. The scheduler
 * does both, under the runqueue lock. The iterator that perf runs takes part by cmpxchg alone.
 */
#ifndef PERF_BPF_SKEL_HOLD_SLEEPERS_H
#define PERF_BPF_SKEL_HOLD_SLEEPERS_H

#include "lists.h"

/* Of the sleeps that are shorter than this, one gets a stack each time that they add up to it. */
#define STACK_EVERY_NS	100000

/* How many of @locks another task may release. */
__noinline int hold_count_non_owner(struct hold_locks *locks)
{
	int nr = 0;

	for (__u32 i = 0; locks && i < HOLD_MAX_LOCKS && i < locks->nr; i++)
		nr += NON_OWNER_HOLDS >> locks->all[i].hold % LOCK_NR_HOLDS & 1;
	return nr;
}

/*
 * Give @task, which has @locks, a slot. It may have a stale one, as the iterator can find a task
 * off its CPU just as that is switched in.
 */
__noinline int hold_add_sleeper(__u64 task, struct hold_locks *locks, __u64 since, __u32 switches,
				__u32 flags)
{
	struct hold_sleepers *sleepers = sleepers_of(task);
	__u64 at = hold_find_sleeper(task);

	if (!sleepers)
		return 0;
	for (int i = 0; at >= HOLD_SLEEPER_CHOICES && i < HOLD_SLEEPER_CHOICES; i++) {
		if (!__sync_val_compare_and_swap(&sleepers->tasks[i], 0, task))
			at = i;
	}
	if (at >= HOLD_SLEEPER_CHOICES) {
		count_loss(HOLD_LOSS_SLEEPERS);
		return 0;
	}
	sleepers->slots[at].switches = switches;
	sleepers->slots[at].flags = flags;
	sleepers->slots[at].non_owner = hold_count_non_owner(locks);
	__sync_lock_test_and_set(&sleepers->slots[at].since, since);
	return 0;
}

/* Free the slot of @task, and copy it to @out. Return whether it had one that was not stale. */
static __always_inline bool take_sleeper(__u64 task, struct hold_sleeper *out)
{
	__u64 at = hold_find_sleeper(task);
	struct hold_sleepers *sleepers;

	if (at >= HOLD_SLEEPER_CHOICES)
		return false;
	sleepers = sleepers_of(task);
	if (!sleepers)
		return false;
	*out = sleepers->slots[at];
	out->since = __sync_lock_test_and_set(&sleepers->slots[at].since, 0);
	ONCE(sleepers->tasks[at]) = 0;
	return out->since && out->switches == switches_of(task);
}

/* Fill in @event, which has room for a stack if that stands for any time, with @stack_ns. */
static __always_inline void fill_sleep(struct hold_event *event, struct task_struct *task,
				       struct hold_locks *locks, __u64 nr,
				       struct hold_sleeper *slot, __u64 now, __u64 stack_ns)
{
	void *frames = fill_event(event, as_number((__u64)task), now, locks->all, nr,
				  stack_ns ? HOLD_MAX_FRAMES : 0);

	event->ns = time_since(slot->since, now);
	event->stack_ns = stack_ns;
	event->flags = slot->flags & ~(slot->since & SINCE_WAS_SENT ? HOLD_EVENT_SWITCHED : 0);
	if (stack_ns)
		bpf_get_task_stack(task, frames, HOLD_MAX_FRAMES * sizeof(__u64), 0);
}

/* In the scheduler: @task is about to get this @cpu. Send its time off a CPU, if it has a slot. */
static __always_inline void switch_in(struct hold_cpu *cpu, struct lock_sample *sample,
				      struct task_struct *task)
{
	__u64 nr, now, ns, stack_ns = 0, position;
	struct hold_sleeper slot;
	struct hold_event *event;

	if (!take_sleeper(as_number((__u64)task), &slot))
		return;
	now = bpf_ktime_get_ns();
	nr = sleeping_locks(&cpu->locks, sample, task);
	/* With --exact, the record of such a release has had the sleep. */
	if (!hold_config.exact && slot.non_owner > (nr ? hold_count_non_owner(&cpu->locks) : 0))
		count_loss(HOLD_LOSS_RELEASED);
	if (!nr)
		return;
	note_reported(cpu, &cpu->locks);
	ns = time_since(slot.since, now);
	if (ns >= STACK_EVERY_NS || hold_config.whole_stacks) {
		stack_ns = ns ?: 1;
	} else if (cpu->stackless_ns + ns >= STACK_EVERY_NS) {
		stack_ns = cpu->stackless_ns + ns;
		cpu->stackless_ns = 0;
	} else {
		cpu->stackless_ns += ns;
	}
	event = start_record(HOLD_RECORD_OFF_CPU, event_size(nr, stack_ns ? HOLD_MAX_FRAMES : 0),
			     &position);
	if (!event)
		return;
	fill_sleep(event, task, &cpu->locks, nr, &slot, now, stack_ns);
	finish_record(event, position);
}

/*
 * In the iterator: send the time that @task has been off its CPU. Return false if the ring is full.
 */
static __always_inline bool send_sleeper(struct hold_locks *locks, struct lock_sample *sample,
					 struct task_struct *task)
{
	__u64 address = as_number((__u64)task), at = hold_find_sleeper(address), nr, now, position;
	struct hold_sleepers *sleepers = sleepers_of(address);
	struct hold_sleeper slot;
	struct hold_event *event;

	if (!sleepers || at >= HOLD_SLEEPER_CHOICES)
		return true;
	slot = sleepers->slots[at];
	now = bpf_ktime_get_ns() | SINCE_WAS_SENT;
	nr = sleeping_locks(locks, sample, task);
	if (!slot.since || !nr)
		return true;
	event = try_start_record(HOLD_RECORD_OFF_CPU, event_size(nr, HOLD_MAX_FRAMES), &position);
	if (!event)
		return false;
	fill_sleep(event, task, locks, nr, &slot, now, time_since(slot.since, now) ?: 1);
	event->flags |= HOLD_EVENT_ONGOING;
	/* If the slot is as it was, the task has not run, and all that has been read is good. */
	if (ONCE(sleepers->tasks[at]) != address || task_at(address)->on_cpu ||
	    slot.switches != switches_of(address) ||
	    __sync_val_compare_and_swap(&sleepers->slots[at].since, slot.since, now) != slot.since)
		((struct lock_ring_header *)event - 1)->type = HOLD_RECORD_NONE;
	finish_record(event, position);
	return true;
}

#endif /* PERF_BPF_SKEL_HOLD_SLEEPERS_H */
