/* SPDX-License-Identifier: GPL-2.0 */
/* The data of the lock tracker. <linux/lock_tracker.h> has the calls. */
#ifndef _LINUX_LOCK_TRACKER_TYPES_H
#define _LINUX_LOCK_TRACKER_TYPES_H

#include <linux/types.h>

/*
 * The kind of a held lock and the mode in which it is held: the kind alone for an exclusive
 * holder (a writer), and the kind plus HOLD_READ for a reader. HOLD_SRCU, HOLD_RCU and
 * HOLD_RCU_TRACE without HOLD_READ mean that the task is waiting for a grace period. BPF
 * programs see these numbers, so a new kind goes after the last one.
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
	/* A per-VMA lock that is no rwsem, by the address of vm_refcnt. Only readers are listed. */
	HOLD_VMA,

	HOLD_READ		= 16,
	HOLD_RWSEM_READ		= HOLD_READ + HOLD_RWSEM,
	HOLD_PERCPU_RWSEM_READ	= HOLD_READ + HOLD_PERCPU_RWSEM,
	HOLD_RWLOCK_READ	= HOLD_READ + HOLD_RWLOCK,
	HOLD_SRCU_READ		= HOLD_READ + HOLD_SRCU,
	HOLD_VMA_READ		= HOLD_READ + HOLD_VMA,

	/*
	 * Flags a "non-owner hold": the lock may be released by another task than the one that
	 * acquired it, or by an interrupt. HOLD_SEMAPHORE and HOLD_PERCPU_RWSEM are always
	 * treated that way, without the flag. BPF programs never see it.
	 */
	HOLD_NON_OWNER		= 32,
	HOLD_RWSEM_NON_OWNER	= HOLD_NON_OWNER + HOLD_RWSEM_READ,
	HOLD_SRCU_NON_OWNER	= HOLD_NON_OWNER + HOLD_SRCU_READ,
};

#define LOCK_TRACKER_DEPTH	31
#define LOCK_TRACKER_LINKS	32

/**
 * struct lock_tracker_list - the locks held by a task and by the handlers that interrupted it
 * @depth: how many of @entries are in use
 * @entries: a LOCK_TRACKER_ENTRY() for each held lock, outermost first; 0 from @depth on
 * @links: references to the task's non-owner holds, which are kept in a global table and not
 *	   in @entries; see kernel/locking/lock_tracker_non_owner.c
 * @starts: while holds are timed, when each of @entries was acquired; 0 if that was earlier
 * @ips: where each of @entries was acquired; see __lock_tracker_ip(). During the tracepoint
 *	 lock_hold_end_tp, element @depth is that of the hold which has ended, unless an NMI has
 *	 taken a lock since.
 */
struct lock_tracker_list {
	unsigned long depth;
	unsigned long entries[LOCK_TRACKER_DEPTH];
	u16 links[LOCK_TRACKER_LINKS];
	u64 starts[LOCK_TRACKER_DEPTH];
	unsigned long ips[LOCK_TRACKER_DEPTH + 1];
};

/*
 * An entry packs a lock's address and its enum lock_hold into one word, so that an NMI never
 * sees it half written. The address is shifted left by three, which loses only sign bits that an
 * arithmetic shift restores. A lock is 4-byte aligned, so the low five bits are then free for
 * the enum, less HOLD_NON_OWNER.
 */
#define LOCK_TRACKER_SHIFT	3
#define LOCK_TRACKER_ENTRY(lock, hold) \
	(((unsigned long)(lock) << LOCK_TRACKER_SHIFT) + ((hold) & ~HOLD_NON_OWNER))

#endif /* _LINUX_LOCK_TRACKER_TYPES_H */
