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
 * Loose holds break that rule, so they are in a table of their own.
 *
 * Unless it says otherwise, a function here runs in any context, under any lock.
 */
#include <linux/atomic.h>
#include <linux/export.h>
#include <linux/lock_tracker.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/string.h>

#include "lock_tracker.h"

#define HOLD_MASK	(2UL * HOLD_READ - 1)

DEFINE_STATIC_KEY_FALSE(lock_tracker_acquires);
EXPORT_SYMBOL(lock_tracker_acquires);
DEFINE_STATIC_KEY_FALSE(lock_tracker_releases);
EXPORT_SYMBOL(lock_tracker_releases);

static DEFINE_PER_CPU(unsigned long, overflows);

/**
 * struct loose_hold - a hold that any context may end
 * @entry: as in a list, or 0 while the slot is not valid; taken away by cmpxchg
 * @task: the holder, or NULL while the slot is free; claimed by cmpxchg
 * @depth: that of the holder's list at the time, which puts the hold in its place
 */
struct loose_hold {
	unsigned long entry;
	struct task_struct *task;
	unsigned long depth;
};

static struct loose_hold loose_holds[LOCK_TRACKER_LOOSE];
/* The slots that were ever claimed. Searches end there. */
static atomic_t nr_loose;

#define for_each_loose_hold(hold) \
	for (struct loose_hold *hold = loose_holds; \
	     hold < loose_holds + atomic_read(&nr_loose); hold++)

static __always_inline void list_push(struct lock_tracker_list *list, unsigned long entry)
{
	unsigned long depth = READ_ONCE(list->depth);

	if (unlikely(depth >= LOCK_TRACKER_DEPTH)) {
		this_cpu_inc(overflows);
		return;
	}
	/* In this order, or an interrupt would use the same slot. */
	WRITE_ONCE(list->depth, depth + 1);
	WRITE_ONCE(list->entries[depth], entry);
}

/* A lock that is not listed was taken before the tracker was on, or did not fit. */
static __always_inline void list_remove(struct lock_tracker_list *list, unsigned long entry)
{
	long i = READ_ONCE(list->depth);

	do {
		if (unlikely(--i < 0))
			return;
	} while (unlikely(READ_ONCE(list->entries[i]) != entry));

	while (unlikely(++i < READ_ONCE(list->depth)))
		WRITE_ONCE(list->entries[i - 1], READ_ONCE(list->entries[i]));
	WRITE_ONCE(list->entries[i - 1], 0);
	WRITE_ONCE(list->depth, i - 1);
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

/* Preemption is off, so lock_tracker_off() waits for these however long they spin. */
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

	for (long i = READ_ONCE(list->depth) - 1; i >= 0; i--) {
		if (READ_ONCE(list->entries[i]) == from) {
			WRITE_ONCE(list->entries[i], to);
			return;
		}
	}
}

void __lock_tracker_acquire_loose(unsigned long entry)
{
	int own = 0;

	/* One task that has many buffers in flight must not crowd out the rest. */
	for_each_loose_hold(hold)
		own += READ_ONCE(hold->task) == current;

	for (int i = 0; own < LOCK_TRACKER_OWN_LOOSE && i < LOCK_TRACKER_LOOSE; i++) {
		struct loose_hold *hold = &loose_holds[i];
		int nr;

		if (READ_ONCE(hold->task) || cmpxchg(&hold->task, NULL, current))
			continue;
		nr = atomic_read(&nr_loose);
		while (nr <= i && !atomic_try_cmpxchg(&nr_loose, &nr, i + 1))
			;
		WRITE_ONCE(hold->depth, READ_ONCE(current->lock_tracker.depth));
		/* Whoever acquires @entry sees whose it is. */
		smp_store_release(&hold->entry, entry);
		return;
	}
	this_cpu_inc(overflows);
}
EXPORT_SYMBOL(__lock_tracker_acquire_loose);

/* End one loose hold of @task, or of anybody for NULL, that is @entry, or anything for 0. */
static bool end_loose_hold(unsigned long entry, struct task_struct *task)
{
	for_each_loose_hold(hold) {
		/* Pairs with __lock_tracker_acquire_loose(). */
		unsigned long found = smp_load_acquire(&hold->entry);

		if (!found || (entry && found != entry) || (task && READ_ONCE(hold->task) != task))
			continue;
		if (cmpxchg(&hold->entry, found, 0) == found) {
			WRITE_ONCE(hold->task, NULL);
			return true;
		}
	}
	return false;
}

void __lock_tracker_release_loose(unsigned long entry)
{
	if (!end_loose_hold(entry, current))
		end_loose_hold(entry, NULL);
}
EXPORT_SYMBOL(__lock_tracker_release_loose);

/* Under the runqueue lock, which keeps @next off every other CPU. */
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next)
{
	list_push(&next->lock_tracker, entry);
}

/* Under the runqueue lock, while @prev->on_cpu keeps it off every other CPU. */
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev)
{
	list_remove(&prev->lock_tracker, entry);
	if (unlikely(READ_ONCE(prev->__state) == TASK_DEAD)) {
		while (end_loose_hold(0, prev))
			;
	}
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
	unsigned int nr = 0;
	bool loose = false;

	for_each_loose_hold(hold)
		loose |= READ_ONCE(hold->task) == current;

	for (unsigned long i = 0; i <= depth; i++) {
		for_each_loose_hold(hold) {
			unsigned long entry;

			if (!loose)
				break;
			/* Pairs with __lock_tracker_acquire_loose(). */
			entry = smp_load_acquire(&hold->entry);
			if (READ_ONCE(hold->task) == current &&
			    min(READ_ONCE(hold->depth), depth) == i)
				nr = put_hold(holds, nr, max, entry);
		}
		if (i < depth)
			nr = put_hold(holds, nr, max, READ_ONCE(list->entries[i]));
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

/* Sleeps. The caller sees to it that this and lock_tracker_off() take turns. */
void lock_tracker_on(void)
{
	static_branch_enable(&lock_tracker_releases);
	static_branch_enable(&lock_tracker_acquires);
}

/* Sleeps. It leaves every list empty, as nothing sees the releases from here on. */
void lock_tracker_off(void)
{
	struct task_struct *process, *task;
	int cpu;

	static_branch_disable(&lock_tracker_acquires);
	static_branch_disable(&lock_tracker_releases);

	/* A task can be preempted in this file, but never sleeps in it. */
	synchronize_rcu_tasks();

	rcu_read_lock();
	for_each_process_thread(process, task)
		lock_tracker_init_task(task);
	rcu_read_unlock();
	for_each_possible_cpu(cpu) {
		if (idle_task(cpu))
			lock_tracker_init_task(idle_task(cpu));
	}
	memset(loose_holds, 0, sizeof(loose_holds));
	atomic_set(&nr_loose, 0);
}
