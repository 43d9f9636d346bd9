/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Internals of <linux/lock_tracker.h>: the static keys, and the out-of-line functions that its
 * annotations call while the tracker is on. Do not use these outside the lock tracker.
 */
#ifndef _LINUX_LOCK_TRACKER_CALLS_H
#define _LINUX_LOCK_TRACKER_CALLS_H

#include <linux/compiler.h>
#include <linux/instruction_pointer.h>
#include <linux/lock_tracker_types.h>
#include <linux/static_call_types.h>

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

#if defined(CONFIG_LOCK_TRACKER) && defined(CONFIG_X86_64)
#include <asm/lock_tracker.h>
#endif

#ifndef __lock_tracker_abi
#define __lock_tracker_abi
#define arch_lock_tracker_call(name, lock, hold) \
	static_call(name)(LOCK_TRACKER_ENTRY(lock, hold))
#define arch_lock_tracker_call_ip(name, entry, ip)	static_call(name)(entry, ip)
#endif

/*
 * Make the static call @name with LOCK_TRACKER_ENTRY(@lock, @hold). Its functions are declared
 * __lock_tracker_abi, a calling convention that preserves all registers where the architecture
 * provides one.
 */
#define __lock_tracker_call(name, lock, hold)				\
do {									\
	if (__builtin_constant_p(hold))					\
		arch_lock_tracker_call(name, lock, hold);		\
	else								\
		static_call(name)(LOCK_TRACKER_ENTRY(lock, hold));	\
} while (0)

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry, unsigned long ip);
__lock_tracker_abi void __lock_tracker_release(unsigned long entry);
void __lock_tracker_spin_lock(void *lock, unsigned long ip);
void __lock_tracker_read_lock(void *lock, unsigned long ip);
void __lock_tracker_write_lock(void *lock, unsigned long ip);
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next);
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev);
void __lock_tracker_init_task(struct task_struct *task);
void __lock_tracker_acquire_non_owner(unsigned long entry);
void __lock_tracker_release_non_owner(unsigned long entry);
__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry, unsigned long ip);
__lock_tracker_abi void __lock_tracker_release_rwsem(unsigned long entry);
void __lock_tracker_convert(unsigned long from, unsigned long to);
void __lock_tracker_disown(unsigned long entry);
void __lock_tracker_adopt(unsigned long entry);

DECLARE_STATIC_CALL(lock_tracker_acquire, __lock_tracker_acquire);
DECLARE_STATIC_CALL(lock_tracker_release, __lock_tracker_release);
DECLARE_STATIC_CALL(lock_tracker_acquire_rwsem, __lock_tracker_acquire_rwsem);
DECLARE_STATIC_CALL(lock_tracker_release_rwsem, __lock_tracker_release_rwsem);

static __always_inline bool __lock_hold_is_non_owner(enum lock_hold hold)
{
	return hold & HOLD_NON_OWNER || hold == HOLD_SEMAPHORE || hold == HOLD_PERCPU_RWSEM;
}

static __always_inline bool __lock_hold_is_rwsem(enum lock_hold hold)
{
	return (hold & ~HOLD_READ) == HOLD_RWSEM;
}

/*
 * An address in the function that acquires a lock as @hold. That is the caller of the lock function
 * which this is inlined in, unless the lock function is inline too.
 */
static __always_inline unsigned long __lock_tracker_ip(enum lock_hold hold)
{
	if (hold == HOLD_PERCPU_RWSEM_READ || hold == HOLD_VMA_READ)
		return _THIS_IP_;
	if (IS_ENABLED(CONFIG_INLINE_SPIN_LOCK) &&
	    (hold == HOLD_RAW_SPINLOCK || (hold & ~HOLD_READ) == HOLD_RWLOCK))
		return _THIS_IP_;
	return _RET_IP_;
}

/*
 * __lock_tracker_add() and __lock_tracker_remove() pick the function for the kind of lock. @hold
 * is nearly always a compile-time constant, so each reduces to a single call.
 */
static __always_inline void __lock_tracker_add(const void *lock, enum lock_hold hold,
					       unsigned long ip)
{
	unsigned long entry = LOCK_TRACKER_ENTRY(lock, hold);

	if (__lock_hold_is_non_owner(hold)) {
		__lock_tracker_acquire_non_owner(entry);
		return;
	}
	if (__lock_hold_is_rwsem(hold)) {
		arch_lock_tracker_call_ip(lock_tracker_acquire_rwsem, entry, ip);
		return;
	}
	arch_lock_tracker_call_ip(lock_tracker_acquire, entry, ip);
}

static __always_inline void __lock_tracker_remove(const void *lock, enum lock_hold hold)
{
	if (__lock_hold_is_non_owner(hold)) {
		__lock_tracker_release_non_owner(LOCK_TRACKER_ENTRY(lock, hold));
		return;
	}
	if (__lock_hold_is_rwsem(hold)) {
		__lock_tracker_call(lock_tracker_release_rwsem, lock, hold);
		return;
	}
	__lock_tracker_call(lock_tracker_release, lock, hold);
}

#endif /* _LINUX_LOCK_TRACKER_CALLS_H */
