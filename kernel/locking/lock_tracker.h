/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the lock tracker's files offer to each other.
 *
 *   lock_tracker.c            each task's list
 *   lock_tracker_non_owner.c  holds that another task may end
 *   lock_tracker_rwsem.c      rwsems, which another task may release without saying so
 *   lock_tracker_clock.c      the clock by which holds are timed
 *   lock_tracker_times.c      turning that timing on and off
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
 * find an entry that is 0, or the same entry twice. So an update needs only compiler barriers. The
 * runqueue lock and task_struct::on_cpu order it for the CPU that runs the task next.
 *
 * There is one exception. While the list is full, or the tracker is being turned off, a handler's
 * acquisition is not recorded and its release still is. If the task holds the same lock in the
 * same mode, as two readers can, that release removes the task's entry. Should it come in the
 * middle of held_list_remove() or timed_list_pop(), a wrong entry can stay until the tracker is
 * off and the lists are cleared.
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

/**
 * struct lock_tracker_time - how long one lock has been held, as a BPF program gets it
 * @start: when it was acquired, in units that serve only to order holds and to tell them apart
 * @ns: the time since then. For a lock that was acquired before holds were timed, all that can be
 *	said is that this is no less than the time for which they have been.
 */
struct lock_tracker_time {
	u64 start;
	u64 ns;
};

/* The acquisitions since boot that found their list, or the table of non-owner holds, full. */
DECLARE_PER_CPU(unsigned long, lock_tracker_overflows);

/*
 * The held_list_*() functions run in any context.
 *
 * Reserve the slot at @depth, and return the new depth. That comes before filling the slot, or an
 * interrupt in between would overwrite it.
 */
static __always_inline unsigned long held_list_grow(struct lock_tracker_list *list,
						    unsigned long depth)
{
	WRITE_ONCE(list->depth, ++depth);
	/* The compiler would keep the old depth too, which costs a register. */
	OPTIMIZER_HIDE_VAR(depth);
	barrier();
	return depth;
}

/* Fill the slot that held_list_grow() has reserved. */
static __always_inline void held_list_fill(struct lock_tracker_list *list, unsigned long depth,
					   unsigned long entry)
{
	/* WRITE_ONCE() would cost an instruction, and a word in a register is stored whole. */
	data_race(*(list->entries + depth - 1) = entry);
	barrier();
}

static __always_inline void held_list_push_at(struct lock_tracker_list *list, unsigned long depth,
					      unsigned long entry, unsigned long ip)
{
	depth = held_list_grow(list, depth);
	/* Nothing reads this until the entry is there. */
	data_race(list->ips[depth - 1] = ip);
	barrier();
	held_list_fill(list, depth, entry);
}

static __always_inline void held_list_push(struct lock_tracker_list *list, unsigned long entry,
					   unsigned long ip)
{
	unsigned long depth = READ_ONCE(list->depth);

	if (unlikely(depth >= LOCK_TRACKER_DEPTH))
		this_cpu_inc(lock_tracker_overflows);
	else
		held_list_push_at(list, depth, entry, ip);
}

/*
 * The index of the innermost occurrence of @entry. It is -1 if that is not listed, as when the
 * lock was acquired before the tracker was on, or while the list was full.
 */
static __always_inline long held_list_find(struct lock_tracker_list *list, unsigned long entry)
{
	long i = READ_ONCE(list->depth);

	/* READ_ONCE() would cost a register, and each entry is only compared, once. */
	while (likely(--i >= 0) && unlikely(data_race(list->entries[i]) != entry))
		;
	return i;
}

/* Remove the innermost occurrence of @entry, and close the gap. Return false if there is none. */
static __always_inline bool held_list_remove(struct lock_tracker_list *list, unsigned long entry)
{
	long i = held_list_find(list, entry);

	if (unlikely(i < 0))
		return false;
	/* While an entry is listed twice, the inner one has the right ip. */
	while (unlikely(++i < READ_ONCE(list->depth))) {
		WRITE_ONCE(list->entries[i - 1], READ_ONCE(list->entries[i]));
		WRITE_ONCE(list->ips[i - 1], READ_ONCE(list->ips[i]));
		/* Copy before overwriting, for a scan of this list from another CPU. */
		smp_wmb();
	}
	WRITE_ONCE(list->entries[i - 1], 0);
	WRITE_ONCE(list->depth, i - 1);
	return true;
}

void non_owner_hold_add(unsigned long entry, u64 start, unsigned long depth);
bool non_owner_hold_end_own(struct lock_tracker_list *list, unsigned long entry);
void non_owner_hold_end_any(unsigned long entry);
unsigned long non_owner_hold_read(struct lock_tracker_list *list, int i, unsigned long *depth,
				  u64 *start);
void non_owner_holds_end_task(struct lock_tracker_list *list);
void non_owner_holds_end_all(void);
void non_owner_holds_clear_starts(void);

bool rwsem_entry_is_stale(unsigned long entry);
void rwsem_marks_start(void);
void rwsem_marks_stop(void);
void rwsem_marks_clear(void);
__lock_tracker_abi void __lock_tracker_acquire_rwsem_timed(unsigned long entry, unsigned long ip);
__lock_tracker_abi void __lock_tracker_release_rwsem_timed(unsigned long entry);

void lock_tracker_get(void);
void lock_tracker_put(void);
void lock_tracker_get_times(void);
void lock_tracker_put_times(void);
u64 lock_tracker_count_overflows(void);

unsigned int lock_tracker_read_task(struct task_struct *task, struct lock_tracker_hold *holds,
				    unsigned int max);
int bpf_lock_tracker_read(void *holds, u32 holds__sz);
int bpf_lock_tracker_read_task(struct task_struct *task, void *holds, u32 holds__sz);
int bpf_lock_tracker_read_times(struct task_struct *task, void *holds, u32 holds__sz, void *times,
				u32 times__sz);
int lock_tracker_register_kfunc(void);

#endif /* _KERNEL_LOCKING_LOCK_TRACKER_H */
