/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the lock functions tell kernel/locking/lock_tracker.c of their holds.
 * These work in any context. While nobody uses the tracker, each is one jump
 * that is patched out.
 */
#ifndef _LINUX_LOCK_TRACKER_H
#define _LINUX_LOCK_TRACKER_H

#include <linux/compiler.h>
#include <linux/types.h>

struct task_struct;

/*
 * A kind of lock, plus HOLD_READ for its readers. BPF programs see these numbers.
 * A writer of one of the RCU kinds is a task that waits for a grace period.
 */
enum lock_hold {
	HOLD_MUTEX,
	HOLD_RT_MUTEX,
	HOLD_RWSEM,
	HOLD_PERCPU_RWSEM,
	HOLD_SEMAPHORE,
	HOLD_RAW_SPINLOCK,
	HOLD_RT_SPINLOCK,
	HOLD_RWLOCK,
	HOLD_SRCU,
	HOLD_RCU,
	HOLD_RCU_TRACE,

	HOLD_READ		= 16,
	HOLD_RWSEM_READ		= HOLD_READ + HOLD_RWSEM,
	HOLD_PERCPU_RWSEM_READ	= HOLD_READ + HOLD_PERCPU_RWSEM,
	HOLD_RWLOCK_READ	= HOLD_READ + HOLD_RWLOCK,
	HOLD_SRCU_READ		= HOLD_READ + HOLD_SRCU,
};

#ifdef CONFIG_LOCK_TRACKER

#include <linux/jump_label.h>

#define LOCK_TRACKER_DEPTH	31
#define LOCK_TRACKER_LOOSE	32

/**
 * struct lock_tracker_list - the locks that a task, and interrupts on top of it, hold
 * @depth: how many of @entries are in use
 * @entries: outermost first, and 0 from @depth on
 * @loose: links to the holds that another task may end; see lock_tracker_loose.c
 */
struct lock_tracker_list {
	unsigned long depth;
	unsigned long entries[LOCK_TRACKER_DEPTH];
	u16 loose[LOCK_TRACKER_LOOSE];
};

/*
 * An entry is one word, so that an NMI never sees half of it. A lock is aligned to
 * four bytes, and the three bits that fall off its address copy the next one.
 */
#define LOCK_TRACKER_SHIFT	3
#define lock_tracker_entry(lock, hold)	(((unsigned long)(lock) << LOCK_TRACKER_SHIFT) + (hold))

/* A key's sites are not patched all at once, so releases go on first and off last. */
DECLARE_STATIC_KEY_FALSE(lock_tracker_acquires);
DECLARE_STATIC_KEY_FALSE(lock_tracker_releases);

#if defined(CONFIG_X86_64) && __has_attribute(__no_caller_saved_registers__)
#include <asm/lock_tracker.h>
#else
#define __lock_tracker_abi
#define arch_lock_tracker_call(function, lock, hold)	function(lock_tracker_entry(lock, hold))
#endif

__lock_tracker_abi void __lock_tracker_acquire(unsigned long entry);
__lock_tracker_abi void __lock_tracker_release(unsigned long entry);
__lock_tracker_abi void __lock_tracker_acquire_rwsem(unsigned long entry);
__lock_tracker_abi void __lock_tracker_release_rwsem(unsigned long entry);
void __lock_tracker_convert(unsigned long from, unsigned long to);
void __lock_tracker_acquire_loose(unsigned long entry);
void __lock_tracker_release_loose(unsigned long entry);
void __lock_tracker_switch_to(unsigned long entry, struct task_struct *next);
void __lock_tracker_switch_from(unsigned long entry, struct task_struct *prev);
void lock_tracker_init_task(struct task_struct *task);

#define lock_tracker_sees(key)	static_branch_unlikely(&lock_tracker_##key)

#define lock_tracker_call(key, function, ...)				\
do {									\
	if (lock_tracker_sees(key))					\
		__lock_tracker_##function(__VA_ARGS__);			\
} while (0)

#define __lock_tracker_fast_call(function, lock, hold)				\
do {										\
	if (__builtin_constant_p(hold))						\
		arch_lock_tracker_call(function, lock, hold);			\
	else									\
		function(lock_tracker_entry(lock, hold));			\
} while (0)

#define lock_tracker_fast_call(function, lock, hold)					\
do {											\
	if (((hold) & ~HOLD_READ) == HOLD_RWSEM)					\
		__lock_tracker_fast_call(__lock_tracker_##function##_rwsem, lock, hold);	\
	else										\
		__lock_tracker_fast_call(__lock_tracker_##function, lock, hold);	\
} while (0)

#else /* !CONFIG_LOCK_TRACKER */

#define lock_tracker_sees(...)		false
#define lock_tracker_call(...)		do { } while (0)
#define lock_tracker_fast_call(...)	do { } while (0)

static inline void lock_tracker_init_task(struct task_struct *task) { }

#endif /* CONFIG_LOCK_TRACKER */

/* The caller has just got @lock. Waiting is not holding. */
static __always_inline void lock_tracker_acquire(const void *lock, enum lock_hold hold)
{
	if (lock_tracker_sees(acquires))
		lock_tracker_fast_call(acquire, lock, hold);
}

void __lock_tracker_spin_lock(void *lock);
void __lock_tracker_read_lock(void *lock);
void __lock_tracker_write_lock(void *lock);

/*
 * arch_spin_lock() or one of its like, and then the same. Apart, the fast path
 * would pay for keeping @lock across the call of the slow one.
 */
#define lock_tracker_take(how, lock)					\
do {									\
	if (lock_tracker_sees(acquires))				\
		__lock_tracker_##how(lock);				\
	else								\
		arch_##how(&(lock)->raw_lock);				\
} while (0)

/* lock_tracker_acquire() if @taken, which is returned. */
static __always_inline int lock_tracker_try(int taken, const void *lock, enum lock_hold hold)
{
	if (lock_tracker_sees(acquires) && taken)
		lock_tracker_fast_call(acquire, lock, hold);
	return taken;
}

/* The same unless there was an error, which is returned. */
static __always_inline int lock_tracker_unless(int err, const void *lock, enum lock_hold hold)
{
	lock_tracker_try(!err, lock, hold);
	return err;
}

/* The caller is about to let go of @lock, which need not be listed. */
static __always_inline void lock_tracker_release(const void *lock, enum lock_hold hold)
{
	if (lock_tracker_sees(releases))
		lock_tracker_fast_call(release, lock, hold);
}

/* The caller keeps @lock, as another hold. */
static __always_inline void lock_tracker_convert(const void *lock, enum lock_hold from,
						 enum lock_hold to)
{
	lock_tracker_call(releases, convert, lock_tracker_entry(lock, from),
			  lock_tracker_entry(lock, to));
}

/* The same if @taken, which is returned. */
static __always_inline int lock_tracker_try_as(int taken, const void *lock, enum lock_hold from,
					       enum lock_hold to)
{
	if (taken)
		lock_tracker_convert(lock, from, to);
	return taken;
}

/* A loose hold is one that any task or interrupt may end, as a semaphore's. */
static __always_inline void lock_tracker_acquire_loose(const void *lock, enum lock_hold hold)
{
	lock_tracker_call(acquires, acquire_loose, lock_tracker_entry(lock, hold));
}

static __always_inline void lock_tracker_try_loose(bool taken, const void *lock,
						   enum lock_hold hold)
{
	if (taken)
		lock_tracker_acquire_loose(lock, hold);
}

static __always_inline void lock_tracker_release_loose(const void *lock, enum lock_hold hold)
{
	lock_tracker_call(releases, release_loose, lock_tracker_entry(lock, hold));
}

/* Make the caller's hold a loose one. */
static __always_inline void lock_tracker_loosen(const void *lock, enum lock_hold hold)
{
	lock_tracker_acquire_loose(lock, hold);
	lock_tracker_release(lock, hold);
}

/* The same, after the call that returned @result. */
static __always_inline int lock_tracker_loosened(int result, const void *lock, enum lock_hold hold)
{
	lock_tracker_loosen(lock, hold);
	return result;
}

/* Make a loose hold the caller's, for the usual release that follows at once. */
static __always_inline void lock_tracker_adopt(const void *lock, enum lock_hold hold)
{
	lock_tracker_acquire(lock, hold);
	lock_tracker_release_loose(lock, hold);
}

/*
 * A percpu-rwsem stays locked while its holder goes on without it, for a frozen
 * file system or a write in flight, and somebody else takes it over to release it.
 */
static __always_inline void lock_tracker_release_percpu(const void *sem)
{
	lock_tracker_release(sem, HOLD_PERCPU_RWSEM_READ);
	lock_tracker_release_loose(sem, HOLD_PERCPU_RWSEM);
}

static __always_inline void lock_tracker_acquire_percpu(const void *sem, bool read)
{
	if (read)
		lock_tracker_acquire(sem, HOLD_PERCPU_RWSEM_READ);
	else
		lock_tracker_acquire_loose(sem, HOLD_PERCPU_RWSEM);
}

/*
 * The runqueue's @lock is on both tasks' lists for the length of a context switch,
 * so that it does not matter at which instruction current changes.
 */
static __always_inline void lock_tracker_switch_to(const void *lock, struct task_struct *next)
{
	lock_tracker_call(acquires, switch_to, lock_tracker_entry(lock, HOLD_RAW_SPINLOCK), next);
}

static __always_inline void lock_tracker_switch_from(const void *lock, struct task_struct *prev)
{
	lock_tracker_call(releases, switch_from, lock_tracker_entry(lock, HOLD_RAW_SPINLOCK), prev);
}

struct lock_tracker_scope {
	const void *lock;
	enum lock_hold hold;
};

static __always_inline void lock_tracker_leave(struct lock_tracker_scope *scope)
{
	lock_tracker_release(scope->lock, scope->hold);
}

/* A hold from here to the end of the block. */
#define lock_tracker_scope(what, how)							\
	struct lock_tracker_scope __held __cleanup(lock_tracker_leave) = { what, how };	\
	lock_tracker_acquire(__held.lock, __held.hold)

#endif /* _LINUX_LOCK_TRACKER_H */
