// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the locks that each task holds, for a sample to read.
 *
 * A task's list takes no lock. It is written only by that task, by interrupts on
 * top of it, and by the scheduler while the task is off its CPU. The last two
 * can come at any instruction, but release what they take before the task goes
 * on, so they leave the list as they found it. A reader is an interrupt too. In
 * the middle of a change it may find an entry that is 0, or one entry twice.
 *
 * A hold that another task may end breaks that rule. It is called a loose hold, and
 * is kept by lock_tracker_loose.c.
 *
 * Unless it says otherwise, a function here runs in any context, under any lock.
 */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/lock_tracker.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/string.h>

#include "lock_tracker.h"

#define HOLD_MASK	(BIT(LOCK_TRACKER_HOLD_BITS) - 1)
#define MARK_BITS	10
/* From this depth on, taking an rwsem first drops the entries that others have ended. */
#define SWEEP_DEPTH	(LOCK_TRACKER_DEPTH / 2)

DEFINE_STATIC_KEY_FALSE(lock_tracker_acquires);
EXPORT_SYMBOL(lock_tracker_acquires);
DEFINE_STATIC_KEY_FALSE(lock_tracker_releases);
EXPORT_SYMBOL(lock_tracker_releases);

static DEFINE_PER_CPU(unsigned long, overflows);

/*
 * Some code, such as OpenZFS, releases an rwsem from another task than the one that
 * took it, without saying so. The releaser cannot edit the taker's list. It marks
 * the lock instead, by a hash of the entry. From then on, no list is believed about
 * a marked rwsem, and new holds on it are loose ones. Marks stay until the tracker is off.
 *
 * A hold from before the tracker was on leaves a mark too. That never makes a lock
 * count as held. It does hide the holds that are listed at that moment, and the release
 * of such a hold ends another reader's in its place.
 */
static bool marks[BIT(MARK_BITS)] __read_mostly;
/* Every acquisition is seen, so it means something if a release finds no entry. */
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
	return (entry & HOLD_MASK & ~HOLD_READ) == HOLD_RWSEM;
}

static bool is_marked_rwsem(unsigned long entry)
{
	return is_rwsem(entry) && has_mark(entry);
}

static __always_inline void list_push_at(struct lock_tracker_list *list, unsigned long depth,
					 unsigned long entry)
{
	/* In this order, or an interrupt would use the same slot. */
	WRITE_ONCE(list->depth, depth + 1);
	WRITE_ONCE(list->entries[depth], entry);
}

static __always_inline void list_push(struct lock_tracker_list *list, unsigned long entry)
{
	unsigned long depth = READ_ONCE(list->depth);

	if (unlikely(depth >= LOCK_TRACKER_DEPTH))
		this_cpu_inc(overflows);
	else
		list_push_at(list, depth, entry);
}

/* Return false if the lock is not listed: it was taken too early, or did not fit. */
static __always_inline bool list_remove(struct lock_tracker_list *list, unsigned long entry)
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

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry)
{
	list_push(&current->lock_tracker, entry);
}
EXPORT_SYMBOL(__lock_tracker_acquire);

__lock_tracker_abi void __lock_tracker_release(unsigned long entry)
{
	list_remove(&current->lock_tracker, entry);
}
EXPORT_SYMBOL(__lock_tracker_release);

void __lock_tracker_acquire_loose(unsigned long entry)
{
	if (!loose_hold_add(&current->lock_tracker, entry))
		this_cpu_inc(overflows);
}
EXPORT_SYMBOL(__lock_tracker_acquire_loose);

void __lock_tracker_release_loose(unsigned long entry)
{
	if (!loose_hold_end_own(&current->lock_tracker, entry))
		loose_hold_end_any(entry);
}
EXPORT_SYMBOL(__lock_tracker_release_loose);

static noinline __lock_tracker_abi void acquire_rwsem_slowly(unsigned long entry)
{
	struct lock_tracker_list *list = &current->lock_tracker;

	/* An interrupt, or the scheduler, must leave the list as it found it. */
	if (in_task() && !irqs_disabled()) {
		for (long i = READ_ONCE(list->depth) - 1; i >= 0; i--) {
			unsigned long listed = READ_ONCE(list->entries[i]);

			if (is_marked_rwsem(listed))
				list_remove(list, listed);
		}
	}
	/* However many are handed over at once, they leave room for other locks. */
	if (is_marked_rwsem(entry) || READ_ONCE(list->depth) >= SWEEP_DEPTH)
		__lock_tracker_acquire_loose(entry);
	else
		list_push(list, entry);
}

__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	unsigned long depth;

	if (unlikely(has_mark(entry)))
		return acquire_rwsem_slowly(entry);
	depth = READ_ONCE(list->depth);
	if (unlikely(depth >= SWEEP_DEPTH))
		return acquire_rwsem_slowly(entry);
	list_push_at(list, depth, entry);
}
EXPORT_SYMBOL(__lock_tracker_acquire_rwsem);

/* An entry that the caller may have for a marked rwsem proves nothing, and is left to a sweep. */
static noinline __lock_tracker_abi void release_rwsem_slowly(unsigned long entry)
{
	if (loose_hold_end_own(&current->lock_tracker, entry))
		return;
	if (!has_mark(entry) && READ_ONCE(marking))
		set_mark(entry);
	loose_hold_end_any(entry);
}

__lock_tracker_abi void __lock_tracker_release_rwsem(unsigned long entry)
{
	if (unlikely(has_mark(entry) || !list_remove(&current->lock_tracker, entry)))
		release_rwsem_slowly(entry);
}
EXPORT_SYMBOL(__lock_tracker_release_rwsem);

/* Preemption is off, so a grace period waits for these however long they spin. */
#define BUILD_TAKE(how, type, hold)						\
void __lockfunc __lock_tracker_##how(void *lock)				\
{										\
	arch_##how(&((type *)lock)->raw_lock);					\
	list_push(&current->lock_tracker, lock_tracker_entry(lock, hold));	\
}										\
EXPORT_SYMBOL(__lock_tracker_##how)

BUILD_TAKE(spin_lock, raw_spinlock_t, HOLD_RAW_SPINLOCK);
#ifndef CONFIG_PREEMPT_RT
BUILD_TAKE(read_lock, rwlock_t, HOLD_RWLOCK_READ);
BUILD_TAKE(write_lock, rwlock_t, HOLD_RWLOCK);
#endif

void __lock_tracker_convert(unsigned long from, unsigned long to)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	bool listed = !is_marked_rwsem(from);

	for (long i = READ_ONCE(list->depth) - 1; listed && i >= 0; i--) {
		if (READ_ONCE(list->entries[i]) == from && !is_marked_rwsem(to)) {
			WRITE_ONCE(list->entries[i], to);
			return;
		}
	}
	if ((listed && list_remove(list, from)) || loose_hold_end_own(list, from)) {
		if (lock_tracker_sees(acquires))
			__lock_tracker_acquire_loose(to);
	} else if (is_rwsem(from)) {
		/* Another task may have taken it. */
		release_rwsem_slowly(from);
	}
}

/* Under the runqueue lock, which keeps @next off every other CPU. */
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next)
{
	list_push(&next->lock_tracker, entry);
}

/* Under the runqueue lock, while @prev->on_cpu keeps it off every other CPU. */
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev)
{
	list_remove(&prev->lock_tracker, entry);
	if (unlikely(READ_ONCE(prev->__state) == TASK_DEAD))
		loose_holds_end_task(&prev->lock_tracker);
}

/* In fork, for a task that has not run. It has a copy of its parent's list. */
void lock_tracker_init_task(struct task_struct *task)
{
	memset(&task->lock_tracker, 0, sizeof(task->lock_tracker));
}

static unsigned int put_hold(struct lock_tracker_hold *holds, unsigned int nr, unsigned int max,
			     unsigned long entry)
{
	u64 lock = (long)(entry & ~HOLD_MASK) >> LOCK_TRACKER_SHIFT;
	u64 hold = entry & HOLD_MASK;

	if (!entry || nr == max || (nr && holds[nr - 1].lock == lock && holds[nr - 1].hold == hold))
		return nr;
	holds[nr] = (struct lock_tracker_hold){ .lock = lock, .hold = hold };
	return nr + 1;
}

/**
 * lock_tracker_read - what the current task, and the interrupts on top of it, hold
 * @holds: filled in, outermost first; a lock that is held twice running comes once
 * @max: the room in @holds
 *
 * Return: the number of @holds.
 */
unsigned int lock_tracker_read(struct lock_tracker_hold *holds, unsigned int max)
{
	struct lock_tracker_list *list = &current->lock_tracker;
	unsigned long depth = READ_ONCE(list->depth);
	unsigned long loose = 0, entry, loose_depth;
	unsigned int nr = 0, n;

	for (n = 0; n < LOCK_TRACKER_LOOSE; n++) {
		if (READ_ONCE(list->loose[n]))
			__set_bit(n, &loose);
	}
	for (unsigned long i = 0; i <= depth; i++) {
		for_each_set_bit(n, &loose, LOCK_TRACKER_LOOSE) {
			entry = loose_hold_read(list, n, &loose_depth);
			if (min(loose_depth, depth) == i)
				nr = put_hold(holds, nr, max, entry);
		}
		entry = i < depth ? READ_ONCE(list->entries[i]) : 0;
		if (!is_marked_rwsem(entry))
			nr = put_hold(holds, nr, max, entry);
	}
	return nr;
}

/* The acquisitions since boot that found their list, or the table, full. */
u64 lock_tracker_overflows(void)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(overflows, cpu));
	return sum;
}

/*
 * lock_tracker_on(), lock_tracker_stop_acquires() and lock_tracker_try_off() sleep, but
 * wait for no other task. The caller sees to it that they take turns.
 *
 * An entry stays true for as long as releases are seen. So the tracker goes off in two
 * steps, and can go on again at any point: first acquisitions are no longer seen, and
 * only when all lists are empty for good, releases.
 */

/* Inside out, as a release that runs at the same time moves entries that way. */
static void mark_listed_rwsems(struct task_struct *task)
{
	for (int i = LOCK_TRACKER_DEPTH - 1; i >= 0; i--) {
		unsigned long entry = READ_ONCE(task->lock_tracker.entries[i]);

		if (is_rwsem(entry))
			set_mark(entry);
	}
}

void lock_tracker_on(void)
{
	struct task_struct *process, *task;

	static_branch_enable(&lock_tracker_releases);
	static_branch_enable(&lock_tracker_acquires);

	/* Until now, another task could release an rwsem and leave no mark. */
	smp_store_mb(marking, true);
	guard(rcu)();
	for_each_process_thread(process, task)
		mark_listed_rwsems(task);
}

void lock_tracker_stop_acquires(void)
{
	WRITE_ONCE(marking, false);
	static_branch_disable(&lock_tracker_acquires);
}

/*
 * Return whether there was anything to clear. A release that runs at the same time may
 * bring back an entry, but only a true one, and then stores a depth that covers it.
 */
static bool clear_list(struct task_struct *task)
{
	struct lock_tracker_list *list = &task->lock_tracker;
	bool found = xchg(&list->depth, 0);

	for (int i = 0; i < LOCK_TRACKER_DEPTH; i++) {
		if (READ_ONCE(list->entries[i])) {
			WRITE_ONCE(list->entries[i], 0);
			found = true;
		}
	}
	return found;
}

/**
 * lock_tracker_try_off - empty the lists, and if they were empty, stop seeing releases
 *
 * A task can be preempted in the tracker, but never sleeps there. So a grace period of
 * RCU Tasks must have passed since lock_tracker_stop_acquires(), and since the last
 * call. Then no entry is on its way into a list.
 *
 * Return: true if the tracker is off.
 */
bool lock_tracker_try_off(void)
{
	struct task_struct *process, *task;
	bool found = false;
	int cpu;

	rcu_read_lock();
	for_each_process_thread(process, task)
		found |= clear_list(task);
	rcu_read_unlock();
	for_each_possible_cpu(cpu) {
		if (idle_task(cpu))
			found |= clear_list(idle_task(cpu));
	}
	if (found)
		return false;

	loose_holds_end_all();
	static_branch_disable(&lock_tracker_releases);
	memset(marks, 0, sizeof(marks));
	return true;
}
