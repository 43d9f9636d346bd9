/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Internals of <linux/lock_tracker.h>: the static keys, and the out-of-line functions that its
 * annotations call while the tracker is on. Do not use these outside the lock tracker.
 */
#ifndef _LINUX_LOCK_TRACKER_CALLS_H
#define _LINUX_LOCK_TRACKER_CALLS_H

#include <linux/compiler.h>
#include <linux/lock_tracker_types.h>

struct task_struct;

#ifdef CONFIG_LOCK_TRACKER

#include <linux/jump_label.h>

/*
 * One key enables the annotations of acquisitions, the other those of releases. With a single key,
 * whose sites are not patched all at once, a lock could be listed and its release missed. So
 * lock_tracker_releases is enabled first and disabled last.
 */
DECLARE_STATIC_KEY_FALSE(lock_tracker_acquires);
DECLARE_STATIC_KEY_FALSE(lock_tracker_releases);

#define __lock_tracker_sees(key)	static_branch_unlikely(&lock_tracker_##key)

#else /* !CONFIG_LOCK_TRACKER */

#define __lock_tracker_sees(...)	false

#endif /* CONFIG_LOCK_TRACKER */

#if defined(CONFIG_LOCK_TRACKER) && defined(CONFIG_X86_64) && \
	__has_attribute(__no_caller_saved_registers__)
#include <asm/lock_tracker.h>
#else
#define __lock_tracker_abi
#define arch_lock_tracker_call(function, lock, hold)	function(LOCK_TRACKER_ENTRY(lock, hold))
#endif

/*
 * Call @function(LOCK_TRACKER_ENTRY(@lock, @hold)). @function is declared __lock_tracker_abi, a
 * calling convention that preserves all registers where the architecture provides one.
 */
#define __lock_tracker_call(function, lock, hold)			\
do {									\
	if (__builtin_constant_p(hold))					\
		arch_lock_tracker_call(function, lock, hold);		\
	else								\
		function(LOCK_TRACKER_ENTRY(lock, hold));		\
} while (0)

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry);
__lock_tracker_abi void __lock_tracker_release(unsigned long entry);
void __lock_tracker_spin_lock(void *lock);
void __lock_tracker_read_lock(void *lock);
void __lock_tracker_write_lock(void *lock);
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next);
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev);
void __lock_tracker_init_task(struct task_struct *task);
void __lock_tracker_acquire_non_owner(unsigned long entry);
void __lock_tracker_release_non_owner(unsigned long entry);
__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry);
__lock_tracker_abi void __lock_tracker_release_rwsem(unsigned long entry);
void __lock_tracker_convert(unsigned long from, unsigned long to);

static __always_inline bool __lock_hold_is_non_owner(enum lock_hold hold)
{
	return hold & HOLD_NON_OWNER || hold == HOLD_SEMAPHORE || hold == HOLD_PERCPU_RWSEM;
}

static __always_inline bool __lock_hold_is_rwsem(enum lock_hold hold)
{
	return (hold & ~HOLD_READ) == HOLD_RWSEM;
}

/*
 * __lock_tracker_add() and __lock_tracker_remove() pick the function for the kind of lock. @hold
 * is nearly always a compile-time constant, so each reduces to a single call.
 */
static __always_inline void __lock_tracker_add(const void *lock, enum lock_hold hold)
{
	if (__lock_hold_is_non_owner(hold)) {
		__lock_tracker_acquire_non_owner(LOCK_TRACKER_ENTRY(lock, hold));
		return;
	}
	if (__lock_hold_is_rwsem(hold)) {
		__lock_tracker_call(__lock_tracker_acquire_rwsem, lock, hold);
		return;
	}
	__lock_tracker_call(__lock_tracker_acquire, lock, hold);
}

static __always_inline void __lock_tracker_remove(const void *lock, enum lock_hold hold)
{
	if (__lock_hold_is_non_owner(hold)) {
		__lock_tracker_release_non_owner(LOCK_TRACKER_ENTRY(lock, hold));
		return;
	}
	if (__lock_hold_is_rwsem(hold)) {
		__lock_tracker_call(__lock_tracker_release_rwsem, lock, hold);
		return;
	}
	__lock_tracker_call(__lock_tracker_release, lock, hold);
}

#endif /* _LINUX_LOCK_TRACKER_CALLS_H */
