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
#include <linux/string.h>

#include "lock_tracker.h"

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

static noinline __lock_tracker_abi void acquire_rwsem_slowpath(unsigned long entry)
{
	struct lock_tracker_list *list = &current->lock_tracker;

	/* Drop stale entries, but not from an interrupt or the scheduler: see lock_tracker.h. */
	if (in_task() && !irqs_disabled()) {
		for (long i = READ_ONCE(list->depth) - 1; i >= 0; i--) {
			unsigned long listed = READ_ONCE(list->entries[i]);

			if (rwsem_entry_is_stale(listed))
				held_list_remove(list, listed);
		}
	}
	/*
	 * A task may acquire any number of rwsems for other tasks to release. Keep those from
	 * filling its list, which would leave no room for other locks.
	 */
	if (rwsem_entry_is_stale(entry) || READ_ONCE(list->depth) >= CROWDED_DEPTH)
		__lock_tracker_acquire_non_owner(entry);
	else
		held_list_push(list, entry);
}

__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	unsigned long depth;

	if (unlikely(has_mark(entry)))
		return acquire_rwsem_slowpath(entry);
	depth = READ_ONCE(list->depth);
	if (unlikely(depth >= CROWDED_DEPTH))
		return acquire_rwsem_slowpath(entry);
	held_list_push_at(list, depth, entry);
}
EXPORT_SYMBOL(__lock_tracker_acquire_rwsem);

/*
 * Release an rwsem that is marked, or is not in the caller's list. If that list has a stale entry
 * for it, the entry stays until acquire_rwsem_slowpath() drops it.
 */
static noinline __lock_tracker_abi void release_rwsem_slowpath(unsigned long entry)
{
	if (non_owner_hold_end_own(&current->lock_tracker, entry))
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
EXPORT_SYMBOL(__lock_tracker_release_rwsem);

/*
 * Replace entry @from by @to in the current task's list, keeping its position. If @from is a
 * non-owner hold, or @to is for a marked rwsem, @to becomes a non-owner hold instead.
 */
void __lock_tracker_convert(unsigned long from, unsigned long to)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	bool listed = !rwsem_entry_is_stale(from);

	for (long i = READ_ONCE(list->depth) - 1; listed && i >= 0; i--) {
		if (READ_ONCE(list->entries[i]) == from && !rwsem_entry_is_stale(to)) {
			WRITE_ONCE(list->entries[i], to);
			return;
		}
	}
	if ((listed && held_list_remove(list, from)) || non_owner_hold_end_own(list, from)) {
		if (__lock_tracker_sees(acquires))
			__lock_tracker_acquire_non_owner(to);
	} else if (is_rwsem(from)) {
		/* Another task may have acquired it. */
		release_rwsem_slowpath(from);
	}
}

/*
 * Mark each rwsem in @task's list. Scan from the last entry down: a concurrent release moves
 * entries down, and could move one past a scan that went up.
 */
static void mark_listed_rwsems(struct task_struct *task)
{
	for (int i = LOCK_TRACKER_DEPTH - 1; i >= 0; i--) {
		unsigned long entry = READ_ONCE(task->lock_tracker.entries[i]);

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
