/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The clock by which the lock tracker times holds, and the list operations that keep each entry's
 * start beside it. All of this runs in any context. lock_tracker.h says why a list needs no lock.
 */
#ifndef _KERNEL_LOCKING_LOCK_TRACKER_TIMES_H
#define _KERNEL_LOCKING_LOCK_TRACKER_TIMES_H

#include <linux/irqflags.h>
#include <linux/jump_label.h>
#include <linux/math64.h>
#include <linux/timex.h>
#include <trace/events/lock_tracker.h>

#include "lock_tracker.h"

/*
 * The start of an entry that only stands in for a hold whose end has been traced already. It is
 * later than any time.
 */
#define START_OF_STAND_IN	S64_MAX
#define CLOCK_SHIFT		24

/* Holds are timed. */
DECLARE_STATIC_KEY_FALSE(lock_tracker_times);
/* The clock is get_cycles(), and not CLOCK_MONOTONIC. */
DECLARE_STATIC_KEY_TRUE(lock_tracker_cycles);
/* The nanoseconds in 2^CLOCK_SHIFT units of the clock. */
extern u64 lock_tracker_mult;

void lock_tracker_choose_clock(void);
__lock_tracker_abi u64 lock_tracker_monotonic(void);
__lock_tracker_abi bool __lock_tracker_end_listed(unsigned long entry);

static __always_inline u64 lock_tracker_clock(void)
{
	return static_branch_likely(&lock_tracker_cycles) ? get_cycles() : lock_tracker_monotonic();
}

static __always_inline bool holds_are_timed(void)
{
	return static_branch_unlikely(&lock_tracker_times);
}

/*
 * The start of a hold that begins now, or 0 if holds are not timed. Keep preemption off until the
 * hold is listed. A switch before that would be part of the hold, yet a reader of the list at that
 * switch would not find it, and would take the time off the CPU for time on it.
 */
static __always_inline u64 hold_start(void)
{
	return holds_are_timed() ? lock_tracker_clock() : 0;
}

static __always_inline u64 clock_to_ns(u64 units)
{
	/* The factor changes only before holds are timed. */
	return mul_u64_u64_shr(units, data_race(lock_tracker_mult), CLOCK_SHIFT);
}

/* The nanoseconds since @start. That can seem to be later than now, if it is another CPU's. */
static __always_inline u64 hold_age(u64 start)
{
	return clock_to_ns(max_t(s64, lock_tracker_clock() - start, 0));
}

/*
 * Tell of the end of a hold of the current task. IRQs must have been off since it left the list.
 * The kernel skips a BPF program that is running already, so the holds of an interrupt could be
 * lost. And a task that migrated in between would end the hold on a CPU that has never seen it.
 */
static __always_inline void trace_hold(unsigned long entry, u64 start)
{
	s64 units = lock_tracker_clock() - start;

	if (unlikely(units < 0)) {
		if (start == START_OF_STAND_IN)
			return;
		units = 0;
	}
	trace_lock_hold_end_tp(entry, start, clock_to_ns(units));
}

/* Tell of the end of a non-owner hold of @holder. */
static inline void trace_non_owner_hold(unsigned long entry, u64 start, struct task_struct *holder)
{
	if (!trace_lock_hold_end_non_owner_tp_enabled() || start == START_OF_STAND_IN)
		return;
	guard(irqsave)();
	trace_lock_hold_end_non_owner_tp(entry, start, hold_age(start), (unsigned long)holder);
}

static __always_inline void timed_list_push_at(struct lock_tracker_list *list, unsigned long depth,
					       unsigned long entry, unsigned long ip, u64 start)
{
	depth = held_list_grow(list, depth);
	/* Nothing reads this until the entry is there. */
	data_race(list->ips[depth - 1] = ip);
	/* Likewise. */
	data_race(list->starts[depth - 1] = start);
	/* The entry goes last, so that a sample never finds it with another hold's start. */
	barrier();
	held_list_fill(list, depth, entry);
}

static __always_inline void timed_list_push(struct lock_tracker_list *list, unsigned long entry,
					    unsigned long ip, u64 start)
{
	unsigned long depth = READ_ONCE(list->depth);

	if (unlikely(depth >= LOCK_TRACKER_DEPTH))
		this_cpu_inc(lock_tracker_overflows);
	else
		timed_list_push_at(list, depth, entry, ip, start);
}

/*
 * As held_list_remove(). If @entry was listed, set *@start to its start, and leave its ip in the
 * slot that has become free.
 */
static __always_inline bool timed_list_remove(struct lock_tracker_list *list, unsigned long entry,
					      u64 *start)
{
	long i = held_list_find(list, entry);
	unsigned long ip;

	if (unlikely(i < 0))
		return false;
	*start = READ_ONCE(list->starts[i]);
	ip = READ_ONCE(list->ips[i]);
	WRITE_ONCE(list->entries[i], 0);
	for (; unlikely(i + 1 < READ_ONCE(list->depth)); i++) {
		unsigned long next = READ_ONCE(list->entries[i + 1]);

		WRITE_ONCE(list->starts[i], READ_ONCE(list->starts[i + 1]));
		WRITE_ONCE(list->ips[i], READ_ONCE(list->ips[i + 1]));
		WRITE_ONCE(list->entries[i], next);
		/* As in held_list_remove(). */
		smp_wmb();
		WRITE_ONCE(list->entries[i + 1], 0);
	}
	WRITE_ONCE(list->ips[i], ip);
	WRITE_ONCE(list->depth, i);
	return true;
}

/*
 * The same, but only if @entry is the innermost. That is the usual case, and takes few registers.
 */
static __always_inline bool timed_list_pop(struct lock_tracker_list *list, unsigned long entry,
					   u64 *start)
{
	long top = READ_ONCE(list->depth) - 1;

	if (unlikely(top < 0))
		return false;
	OPTIMIZER_HIDE_VAR(top);
	/* READ_ONCE() would cost instructions. See lock_tracker.h for what an interrupt can do. */
	if (unlikely(data_race(list->entries[top]) != entry))
		return false;
	/* Read this before the slot is free for an interrupt to use. */
	*start = data_race(list->starts[top]);
	barrier();
	WRITE_ONCE(list->entries[top], 0);
	WRITE_ONCE(list->depth, top);
	return true;
}

/* End the current task's hold of @entry if that is its innermost, and return whether it was. */
static __always_inline bool end_innermost_hold(unsigned long entry)
{
	u64 start;

	if (!trace_lock_hold_end_tp_enabled())
		return timed_list_pop(&current->lock_tracker, entry, &start);
	guard(irqsave)();
	if (!timed_list_pop(&current->lock_tracker, entry, &start))
		return false;
	trace_hold(entry, start);
	return true;
}

/* Remove @entry where that is not the end of a hold. */
static __always_inline void timed_list_drop(struct lock_tracker_list *list, unsigned long entry)
{
	u64 start;

	timed_list_remove(list, entry, &start);
}

/* Add @entry to the list @to, with the ip and the start that it has in @from. */
static __always_inline void timed_list_pass_on(struct lock_tracker_list *from,
					       struct lock_tracker_list *to, unsigned long entry)
{
	long i = held_list_find(from, entry);

	if (i < 0)
		return timed_list_push(to, entry, 0, START_OF_STAND_IN);
	timed_list_push(to, entry, READ_ONCE(from->ips[i]), READ_ONCE(from->starts[i]));
}

#endif /* _KERNEL_LOCKING_LOCK_TRACKER_TIMES_H */
