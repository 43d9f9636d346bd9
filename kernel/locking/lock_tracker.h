/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the lock tracker's files offer to each other.
 *
 *   lock_tracker.c            each task's list
 *   lock_tracker_non_owner.c  holds that another task may end
 *   lock_tracker_rwsem.c      rwsems, which another task may release without saying so
 *   lock_tracker_onoff.c      turning the tracker on and off
 *   lock_tracker_read.c       reading a list from BPF
 *   lock_tracker_pmu.c        the perf event that keeps the tracker on
 *   lock_tracker_keep.c       the boot option and the sysctl that do
 *   lock_tracker_show.c       printing every task's list
 *
 * Each task has a list of the locks that it holds, struct lock_tracker_list. An entry of the list
 * is one word with the lock's address, kind and mode; see LOCK_TRACKER_ENTRY().
 *
 * No lock protects a list. It is written only by its task, by handlers that interrupt the task,
 * and by the scheduler while the task is off its CPU. The last two can come at any instruction,
 * but release what they acquire before the task goes on, so they leave the list as they found
 * it. A sample that reads the list also interrupts the task, and in the middle of an update may
 * find an entry that is 0, or the same entry twice.
 *
 * There is one exception. While the list is full, or the tracker is being turned off, a handler's
 * acquisition is not recorded and its release still is. If the task holds the same lock in the
 * same mode, as two readers can, that release removes the task's entry. Should it come in the
 * middle of held_list_remove(), a wrong entry can stay until the tracker is off and the lists
 * are cleared.
 */
#ifndef _KERNEL_LOCKING_LOCK_TRACKER_H
#define _KERNEL_LOCKING_LOCK_TRACKER_H

#include <linux/lock_tracker.h>
#include <linux/percpu.h>

/* The bits of an entry that are its enum lock_hold. */
#define ENTRY_HOLD_MASK	(HOLD_NON_OWNER - 1UL)

/**
 * struct lock_tracker_hold - one held lock, as a BPF program gets it
 * @lock: its address, or 0 for RCU and RCU Tasks Trace, which are global
 * @hold: an enum lock_hold
 */
struct lock_tracker_hold {
	u64 lock;
	u64 hold;
};

/* The acquisitions since boot that found their list, or the table of non-owner holds, full. */
DECLARE_PER_CPU(unsigned long, lock_tracker_overflows);

/* The held_list_*() functions run in any context. */
static __always_inline void held_list_push_at(struct lock_tracker_list *list, unsigned long depth,
					      unsigned long entry)
{
	/* Reserve the slot before filling it, or an interrupt in between would overwrite it. */
	WRITE_ONCE(list->depth, depth + 1);
	WRITE_ONCE(list->entries[depth], entry);
}

static __always_inline void held_list_push(struct lock_tracker_list *list, unsigned long entry)
{
	unsigned long depth = READ_ONCE(list->depth);

	if (unlikely(depth >= LOCK_TRACKER_DEPTH))
		this_cpu_inc(lock_tracker_overflows);
	else
		held_list_push_at(list, depth, entry);
}

/*
 * Remove the innermost occurrence of @entry, and close the gap. Return false if it is not listed,
 * as when the lock was acquired before the tracker was on, or while the list was full.
 */
static __always_inline bool held_list_remove(struct lock_tracker_list *list, unsigned long entry)
{
	long i = READ_ONCE(list->depth);

	do {
		if (unlikely(--i < 0))
			return false;
	} while (unlikely(READ_ONCE(list->entries[i]) != entry));

	while (unlikely(++i < READ_ONCE(list->depth)))
		WRITE_ONCE(list->entries[i - 1], READ_ONCE(list->entries[i]));
	WRITE_ONCE(list->entries[i - 1], 0);
	WRITE_ONCE(list->depth, i - 1);
	return true;
}

bool non_owner_hold_end_own(struct lock_tracker_list *list, unsigned long entry);
void non_owner_hold_end_any(unsigned long entry);
unsigned long non_owner_hold_read(struct lock_tracker_list *list, int i, unsigned long *depth);
void non_owner_holds_end_task(struct lock_tracker_list *list);
void non_owner_holds_end_all(void);

bool rwsem_entry_is_stale(unsigned long entry);
void rwsem_marks_start(void);
void rwsem_marks_stop(void);
void rwsem_marks_clear(void);

void lock_tracker_get(void);
void lock_tracker_put(void);
u64 lock_tracker_count_overflows(void);

unsigned int lock_tracker_read_task(struct task_struct *task, struct lock_tracker_hold *holds,
				    unsigned int max);
int bpf_lock_tracker_read(void *holds, u32 holds__sz);
int bpf_lock_tracker_read_task(struct task_struct *task, void *holds, u32 holds__sz);
int lock_tracker_register_kfunc(void);

#endif /* _KERNEL_LOCKING_LOCK_TRACKER_H */
