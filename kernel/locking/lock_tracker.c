// SPDX-License-Identifier: GPL-2.0
/*
 * Adds locks to each task's list of held locks, and removes them. lock_tracker.h explains why a
 * list needs no lock. Unless noted otherwise, a function here runs in any context, under any lock.
 */
#include <linux/export.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "lock_tracker.h"

DEFINE_PER_CPU(unsigned long, lock_tracker_overflows);

DEFINE_STATIC_KEY_FALSE(lock_tracker_acquires);
EXPORT_SYMBOL(lock_tracker_acquires);
DEFINE_STATIC_KEY_FALSE(lock_tracker_releases);
EXPORT_SYMBOL(lock_tracker_releases);

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry)
{
	held_list_push(&current->lock_tracker, entry);
}
EXPORT_SYMBOL(__lock_tracker_acquire);

__lock_tracker_abi void __lock_tracker_release(unsigned long entry)
{
	held_list_remove(&current->lock_tracker, entry);
}
EXPORT_SYMBOL(__lock_tracker_release);

/*
 * The out-of-line half of lock_tracker_arch_lock(): take the lock, then list it. The caller tested
 * the static key before spinning, so the tracker may be going off by the time the lock is listed.
 * That is safe: preemption is off, so the RCU Tasks grace period that comes before
 * lock_tracker_try_off() waits for these functions, however long they spin.
 */
#define BUILD_ARCH_LOCK(how, type, hold)					\
void __lockfunc __lock_tracker_##how(void *lock)				\
{										\
	arch_##how(&((type *)lock)->raw_lock);					\
	held_list_push(&current->lock_tracker, LOCK_TRACKER_ENTRY(lock, hold));	\
}										\
EXPORT_SYMBOL(__lock_tracker_##how)

BUILD_ARCH_LOCK(spin_lock, raw_spinlock_t, HOLD_RAW_SPINLOCK);
#ifndef CONFIG_PREEMPT_RT
BUILD_ARCH_LOCK(read_lock, rwlock_t, HOLD_RWLOCK_READ);
BUILD_ARCH_LOCK(write_lock, rwlock_t, HOLD_RWLOCK);
#endif

/* Under the runqueue lock, which keeps @next off every other CPU. */
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next)
{
	held_list_push(&next->lock_tracker, entry);
}

/* Under the runqueue lock, while @prev->on_cpu keeps it off every other CPU. */
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev)
{
	held_list_remove(&prev->lock_tracker, entry);
	if (unlikely(READ_ONCE(prev->__state) == TASK_DEAD))
		non_owner_holds_end_task(&prev->lock_tracker);
}

/* Called by fork before @task first runs, to empty the list that it copied from its parent. */
void __lock_tracker_init_task(struct task_struct *task)
{
	memset(&task->lock_tracker, 0, sizeof(task->lock_tracker));
}
