// SPDX-License-Identifier: GPL-2.0
/*
 * Adds locks to each task's list of held locks, and removes them. lock_tracker.h explains why a
 * list needs no lock. Unless noted otherwise, a function here runs in any context, under any lock.
 */
#include <linux/export.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/static_call.h>
#include <linux/string.h>

#include "lock_tracker.h"
#include "lock_tracker_times.h"

DEFINE_PER_CPU(unsigned long, lock_tracker_overflows);

DEFINE_STATIC_KEY_FALSE(lock_tracker_acquires);
EXPORT_SYMBOL(lock_tracker_acquires);
DEFINE_STATIC_KEY_FALSE(lock_tracker_releases);
EXPORT_SYMBOL(lock_tracker_releases);

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry, unsigned long ip)
{
	held_list_push(&current->lock_tracker, entry, ip);
}

DEFINE_STATIC_CALL(lock_tracker_acquire, __lock_tracker_acquire);
EXPORT_STATIC_CALL(lock_tracker_acquire);

__lock_tracker_abi void __lock_tracker_release(unsigned long entry)
{
	held_list_remove(&current->lock_tracker, entry);
}

DEFINE_STATIC_CALL(lock_tracker_release, __lock_tracker_release);
EXPORT_STATIC_CALL(lock_tracker_release);

static __always_inline void push_current(unsigned long entry, unsigned long ip)
{
	if (holds_are_timed())
		return timed_list_push(&current->lock_tracker, entry, ip, lock_tracker_clock());
	held_list_push(&current->lock_tracker, entry, ip);
}

/*
 * The out-of-line half of lock_tracker_arch_lock(): take the lock, then list it. The caller tested
 * the static key before spinning, so the tracker may be going off by the time the lock is listed.
 * That is safe: preemption is off, so the RCU Tasks grace period that comes before
 * lock_tracker_try_off() waits for these functions, however long they spin.
 *
 * The usual case is apart from the rest, so that it need save no register.
 */
#define BUILD_ARCH_LOCK(op, type, hold)							\
static noinline void __lockfunc __lock_tracker_slow_##op##_lock(void *lock,		\
								unsigned long ip)	\
{											\
	arch_##op##_lock(&((type *)lock)->raw_lock);					\
	push_current(LOCK_TRACKER_ENTRY(lock, hold), ip);				\
}											\
											\
void __lockfunc __lock_tracker_##op##_lock(void *lock, unsigned long ip)		\
{											\
	if (holds_are_timed())								\
		return __lock_tracker_slow_##op##_lock(lock, ip);			\
	if (!arch_##op##_trylock(&((type *)lock)->raw_lock))				\
		return __lock_tracker_slow_##op##_lock(lock, ip);			\
	held_list_push(&current->lock_tracker, LOCK_TRACKER_ENTRY(lock, hold), ip);	\
}											\
EXPORT_SYMBOL(__lock_tracker_##op##_lock)

BUILD_ARCH_LOCK(spin, raw_spinlock_t, HOLD_RAW_SPINLOCK);
#ifndef CONFIG_PREEMPT_RT
BUILD_ARCH_LOCK(read, rwlock_t, HOLD_RWLOCK_READ);
BUILD_ARCH_LOCK(write, rwlock_t, HOLD_RWLOCK);
#endif

/* Under the runqueue lock, which keeps @next off every other CPU. */
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next)
{
	if (holds_are_timed())
		return timed_list_pass_on(&current->lock_tracker, &next->lock_tracker, entry);
	held_list_push(&next->lock_tracker, entry, _RET_IP_);
}

/* Under the runqueue lock, while @prev->on_cpu keeps it off every other CPU. */
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev)
{
	if (unlikely(READ_ONCE(prev->__state) == TASK_DEAD))
		non_owner_holds_end_task(&prev->lock_tracker);
	if (holds_are_timed())
		return timed_list_drop(&prev->lock_tracker, entry);
	held_list_remove(&prev->lock_tracker, entry);
}

/* Called by fork before @task first runs, to empty the list that it copied from its parent. */
void __lock_tracker_init_task(struct task_struct *task)
{
	memset(&task->lock_tracker, 0, sizeof(task->lock_tracker));
}
