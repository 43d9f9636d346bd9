/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lock tracker keeps a list of the locks that each task holds, for perf's samples to read.
 * Lock implementations call these annotations when a lock is acquired or released. They work in
 * any context, under any lock. While nobody uses the tracker, each is a disabled static branch.
 *
 * A "hold" is one acquisition of a lock, until its release. enum lock_hold gives the type of the
 * lock and the mode, read or write, in which it is held.
 *
 * Unlike lockdep's lock_acquire(), the annotation of an acquisition goes after any wait for the
 * lock, so that a waiter is never listed as a holder.
 */
#ifndef _LINUX_LOCK_TRACKER_H
#define _LINUX_LOCK_TRACKER_H

#include <linux/lock_tracker_calls.h>

/**
 * lock_tracker_acquire - the caller has just got a lock
 * @lock: its address
 * @hold: its kind and mode
 */
static __always_inline void lock_tracker_acquire(const void *lock, enum lock_hold hold)
{
	if (__lock_tracker_sees(acquires))
		__lock_tracker_add(lock, hold, __lock_tracker_ip(hold));
}

/**
 * lock_tracker_acquire_at - lock_tracker_acquire() in a helper that is not inlined
 * @lock: its address
 * @hold: its kind and mode
 * @ip: the _RET_IP_ of the lock function, or 0 if that is not known
 */
static __always_inline void lock_tracker_acquire_at(const void *lock, enum lock_hold hold,
						    unsigned long ip)
{
	if (__lock_tracker_sees(acquires))
		__lock_tracker_add(lock, hold, ip);
}

/**
 * lock_tracker_acquire_if - lock_tracker_acquire() after an attempt that may have failed
 * @acquired: not 0 if the caller has got the lock; tested only while the tracker is on
 * @lock: its address
 * @hold: its kind and mode
 *
 * Return: @acquired.
 */
static __always_inline int lock_tracker_acquire_if(int acquired, const void *lock,
						   enum lock_hold hold)
{
	if (__lock_tracker_sees(acquires) && acquired)
		__lock_tracker_add(lock, hold, __lock_tracker_ip(hold));
	return acquired;
}

/**
 * lock_tracker_arch_lock - take an arch_spinlock_t or arch_rwlock_t, and record it as held
 * @how: spin_lock, read_lock or write_lock, to call arch_spin_lock() and so on
 * @lock: the raw_spinlock_t or rwlock_t
 *
 * This is arch_spin_lock() or its like, followed by lock_tracker_acquire(). Written that way,
 * @lock would have to be preserved across the call to the lock's slow path, and the fast path
 * would pay for that even while the tracker is off.
 */
#define lock_tracker_arch_lock(how, lock)				\
do {									\
	if (__lock_tracker_sees(acquires))				\
		__lock_tracker_##how(lock,				\
			__lock_tracker_ip(HOLD_RAW_SPINLOCK));		\
	else								\
		arch_##how(&(lock)->raw_lock);				\
} while (0)

/**
 * lock_tracker_release - the caller is about to let go of a lock
 * @lock: its address; it may have been acquired before the tracker was on
 * @hold: as it was acquired
 */
static __always_inline void lock_tracker_release(const void *lock, enum lock_hold hold)
{
	if (__lock_tracker_sees(releases))
		__lock_tracker_remove(lock, hold);
}

/**
 * lock_tracker_convert - change the kind or mode that is recorded for a lock that stays held
 * @lock: its address
 * @from: its kind and mode until now
 * @to: its kind and mode from now on
 *
 * This is for downgrade_write(), for a lock that is built on one of another kind (a ww_mutex on
 * an rt_mutex), and to set or clear HOLD_NON_OWNER. Clearing that flag puts the lock on the
 * caller's own list, so the caller must then release it at once, in the same context.
 */
static __always_inline void lock_tracker_convert(const void *lock, enum lock_hold from,
						 enum lock_hold to)
{
	if (!__lock_tracker_sees(releases))
		return;
	if (to & HOLD_NON_OWNER)
		__lock_tracker_disown(LOCK_TRACKER_ENTRY(lock, from));
	else if (from & HOLD_NON_OWNER)
		__lock_tracker_adopt(LOCK_TRACKER_ENTRY(lock, to));
	else
		__lock_tracker_convert(LOCK_TRACKER_ENTRY(lock, from),
				       LOCK_TRACKER_ENTRY(lock, to));
}

struct __lock_tracker_scope {
	const void *lock;
	enum lock_hold hold;
};

static __always_inline void __lock_tracker_scope_end(struct __lock_tracker_scope *scope)
{
	lock_tracker_release(scope->lock, scope->hold);
}

/**
 * lock_tracker_scope - record a lock as held from here to the end of the enclosing block
 * @what: the lock's address, or NULL for RCU and RCU Tasks Trace, which are global
 * @how: its kind and mode
 */
#define lock_tracker_scope(what, how)							\
	struct __lock_tracker_scope __held __cleanup(__lock_tracker_scope_end) = { what, how };	\
	lock_tracker_acquire(__held.lock, __held.hold)

/*
 * The rest is for fork and the scheduler. In a context switch, the previous task acquires the
 * runqueue lock and the next task releases it. lock_tracker_switch_to() adds that lock to the next
 * task's list before the switch, and lock_tracker_switch_from() removes it from the previous
 * task's list afterwards. So a sample finds it whichever of the two tasks is current.
 */
static inline void lock_tracker_init_task(struct task_struct *task)
{
	if (IS_ENABLED(CONFIG_LOCK_TRACKER))
		__lock_tracker_init_task(task);
}

static __always_inline void lock_tracker_switch_to(const void *rq_lock, struct task_struct *next)
{
	if (__lock_tracker_sees(acquires))
		__lock_tracker_switch_to(LOCK_TRACKER_ENTRY(rq_lock, HOLD_RAW_SPINLOCK), next);
}

static __always_inline void lock_tracker_switch_from(const void *rq_lock, struct task_struct *prev)
{
	if (__lock_tracker_sees(releases))
		__lock_tracker_switch_from(LOCK_TRACKER_ENTRY(rq_lock, HOLD_RAW_SPINLOCK), prev);
}

#endif /* _LINUX_LOCK_TRACKER_H */
