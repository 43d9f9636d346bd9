// SPDX-License-Identifier: GPL-2.0
/*
 * Some code, such as OpenZFS, releases an rwsem from another task than the one that acquired it,
 * and does not say so with up_read_non_owner(). The releasing task finds no entry in its own
 * list, and cannot write the other's. So it marks the rwsem instead, in a table that is indexed
 * by a hash of the entry. From then on, entries for a marked rwsem do not count in any list, and
 * new acquisitions of it are recorded as non-owner holds, which any task can end (see
 * lock_tracker_non_owner.c). Marks stay until the tracker is off.
 *
 * Releasing an rwsem that was acquired before the tracker was on also finds no entry, and marks
 * it. That never makes a lock count as held. It does hide the other readers that have the rwsem
 * in their lists at that moment, and it may end another reader's non-owner hold.
 *
 * Unless it says otherwise, a function here runs in any context, under any lock. While the
 * tracker is on, marks are never cleared, so they need no lock.
 */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>
#include <linux/string.h>

#include "lock_tracker_times.h"

#define MARK_BITS	10
/* With this many entries in its list, a task that acquires an rwsem first drops marked ones. */
#define CROWDED_DEPTH	(LOCK_TRACKER_DEPTH / 2)

static bool marks[BIT(MARK_BITS)] __read_mostly;
/* Set while all acquisitions are tracked. Only then does a release with no entry set a mark. */
static bool marking __read_mostly;

static void set_mark(unsigned long entry)
{
	WRITE_ONCE(marks[hash_32(entry, MARK_BITS)], true);
}

static __always_inline bool has_mark(unsigned long entry)
{
	/* READ_ONCE() would cost the fast paths an instruction, and a byte cannot be torn. */
	return data_race(marks[hash_32(entry, MARK_BITS)]);
}

static bool is_rwsem(unsigned long entry)
{
	return __lock_hold_is_rwsem(entry & ENTRY_HOLD_MASK);
}

/* Is this list entry for a marked rwsem? Then another task may have released the lock already. */
bool rwsem_entry_is_stale(unsigned long entry)
{
	return is_rwsem(entry) && has_mark(entry);
}

static noinline __lock_tracker_abi void acquire_rwsem_slowpath(unsigned long entry,
							       unsigned long ip)
{
	struct lock_tracker_list *list = &current->lock_tracker;

	/* Drop stale entries, but not from an interrupt or the scheduler: see lock_tracker.h. */
	if (in_task() && !irqs_disabled()) {
		for (long i = READ_ONCE(list->depth) - 1; i >= 0; i--) {
			unsigned long listed = READ_ONCE(list->entries[i]);

			if (rwsem_entry_is_stale(listed))
				timed_list_drop(list, listed);
		}
	}
	/*
	 * A task may acquire any number of rwsems for other tasks to release. Keep those from
	 * filling its list, which would leave no room for other locks.
	 */
	if (rwsem_entry_is_stale(entry) || READ_ONCE(list->depth) >= CROWDED_DEPTH)
		__lock_tracker_acquire_non_owner(entry);
	else
		timed_list_push(list, entry, ip, hold_start());
}

static __always_inline void acquire_rwsem(unsigned long entry, unsigned long ip, bool timed)
{
	struct lock_tracker_list *list;
	unsigned long depth;
	u64 start = 0;

	/* This order needs the fewest registers, and a call to the other clock would need more. */
	if (timed) {
		if (!static_branch_likely(&lock_tracker_cycles))
			return acquire_rwsem_slowpath(entry, ip);
		start = get_cycles();
		OPTIMIZER_HIDE_VAR(start);
	}
	if (unlikely(has_mark(entry)))
		return acquire_rwsem_slowpath(entry, ip);
	list = &current->lock_tracker;
	depth = READ_ONCE(list->depth);
	if (unlikely(depth >= CROWDED_DEPTH))
		return acquire_rwsem_slowpath(entry, ip);
	if (timed)
		return timed_list_push_at(list, depth, entry, ip, start);
	held_list_push_at(list, depth, entry, ip);
}

__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry, unsigned long ip)
{
	acquire_rwsem(entry, ip, false);
}

DEFINE_STATIC_CALL(lock_tracker_acquire_rwsem, __lock_tracker_acquire_rwsem);
EXPORT_STATIC_CALL(lock_tracker_acquire_rwsem);

__lock_tracker_abi void __lock_tracker_acquire_rwsem_timed(unsigned long entry, unsigned long ip)
{
	/* See hold_start(). */
	guard(preempt_notrace)();
	acquire_rwsem(entry, ip, true);
}

/*
 * Release an rwsem that is marked, or is not in the caller's list. If that list has a stale entry
 * for it, the entry stays until acquire_rwsem_slowpath() drops it. But while holds are timed, it is
 * taken to be the hold that ends: to end another reader's would make that one end a third's, and so
 * on.
 */
static noinline __lock_tracker_abi void release_rwsem_slowpath(unsigned long entry)
{
	if (non_owner_hold_end_own(&current->lock_tracker, entry))
		return;
	if (holds_are_timed() && __lock_tracker_end_listed(entry))
		return;
	if (!has_mark(entry) && READ_ONCE(marking))
		set_mark(entry);
	non_owner_hold_end_any(entry);
}

__lock_tracker_abi void __lock_tracker_release_rwsem(unsigned long entry)
{
	if (unlikely(has_mark(entry) || !held_list_remove(&current->lock_tracker, entry)))
		release_rwsem_slowpath(entry);
}

DEFINE_STATIC_CALL(lock_tracker_release_rwsem, __lock_tracker_release_rwsem);
EXPORT_STATIC_CALL(lock_tracker_release_rwsem);

__lock_tracker_abi void __lock_tracker_release_rwsem_timed(unsigned long entry)
{
	if (unlikely(has_mark(entry)) ||
	    (unlikely(!end_innermost_hold(entry)) && !__lock_tracker_end_listed(entry)))
		release_rwsem_slowpath(entry);
}

/*
 * Replace entry @from by @to in the current task's list, keeping its position. If @from is a
 * non-owner hold, or @to is for a marked rwsem, @to becomes a non-owner hold instead. A change of
 * mode ends one hold and starts another.
 */
void __lock_tracker_convert(unsigned long from, unsigned long to)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	long i = rwsem_entry_is_stale(from) ? -1 : held_list_find(list, from);
	u64 start;

	/* A sample must not find a hold whose end has been traced. */
	guard(irqsave)();
	if (i >= 0 && holds_are_timed() && (from ^ to) & HOLD_READ) {
		WRITE_ONCE(list->ips[READ_ONCE(list->depth)], READ_ONCE(list->ips[i]));
		trace_hold(from, READ_ONCE(list->starts[i]));
		WRITE_ONCE(list->starts[i], lock_tracker_clock());
	}
	if (i >= 0 && !rwsem_entry_is_stale(to)) {
		WRITE_ONCE(list->entries[i], to);
		return;
	}
	if ((i >= 0 && timed_list_remove(list, from, &start)) ||
	    non_owner_hold_end_own(list, from)) {
		if (__lock_tracker_sees(acquires))
			__lock_tracker_acquire_non_owner(to);
	} else if (is_rwsem(from)) {
		/* Another task may have acquired it. */
		release_rwsem_slowpath(from);
	}
}

/* Make the current task's hold of @entry a non-owner hold. If it is not listed, it may be one. */
void __lock_tracker_disown(unsigned long entry)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	long i = rwsem_entry_is_stale(entry) ? -1 : held_list_find(list, entry);

	if (i < 0)
		return;
	if (__lock_tracker_sees(acquires))
		non_owner_hold_add(entry, READ_ONCE(list->starts[i]), i);
	timed_list_drop(list, entry);
}
EXPORT_SYMBOL(__lock_tracker_disown);

/*
 * End a non-owner hold of @entry, and list a stand-in for the ordinary release that follows. That
 * of a marked rwsem ends a non-owner hold by itself.
 */
void __lock_tracker_adopt(unsigned long entry)
{
	if (rwsem_entry_is_stale(entry))
		return;
	if (__lock_tracker_sees(acquires))
		timed_list_push(&current->lock_tracker, entry, 0, START_OF_STAND_IN);
	__lock_tracker_release_non_owner(entry);
}
EXPORT_SYMBOL(__lock_tracker_adopt);

/*
 * Mark each rwsem in @task's list. Scan from the last entry down: a concurrent release moves
 * entries down, and could move one past a scan that went up.
 */
static void mark_listed_rwsems(struct task_struct *task)
{
	for (int i = LOCK_TRACKER_DEPTH - 1; i >= 0; i--) {
		/* Pairs with held_list_remove(): an entry that has left here is found below. */
		unsigned long entry = smp_load_acquire(&task->lock_tracker.entries[i]);

		if (is_rwsem(entry))
			set_mark(entry);
	}
}

/*
 * Start marking, once acquisitions are tracked. This and the next two functions run under
 * users_mutex, in lock_tracker_onoff.c.
 */
void rwsem_marks_start(void)
{
	struct task_struct *process, *task;

	/*
	 * Until now, another task could release a listed rwsem without marking it. So any rwsem
	 * entry that is already in a list may be stale: mark them all.
	 */
	smp_store_mb(marking, true);
	guard(rcu)();
	for_each_process_thread(process, task)
		mark_listed_rwsems(task);
}

/* Stop marking. Acquisitions are about to go untracked, so their releases will find no entry. */
void rwsem_marks_stop(void)
{
	WRITE_ONCE(marking, false);
}

/* Forget all marks. The tracker must be off, and all lists empty. */
void rwsem_marks_clear(void)
{
	memset(marks, 0, sizeof(marks));
}
