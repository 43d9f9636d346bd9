/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of lock that perf knows, for both user space and BPF. */
#ifndef PERF_BPF_SKEL_LOCK_KINDS_H
#define PERF_BPF_SKEL_LOCK_KINDS_H

/*
 * perf.data files have these numbers, so a new kind goes at the end. The kernel's enum
 * lock_hold has them too, which perf checks against BTF before it uses the lock tracker.
 */
enum lock_kind {
	LOCK_MUTEX,
	LOCK_RT_MUTEX,
	LOCK_RWSEM,
	LOCK_PERCPU_RWSEM,
	LOCK_SEMAPHORE,
	/* Without PREEMPT_RT, a spinlock_t is of this kind too. */
	LOCK_RAW_SPINLOCK,
	/* PREEMPT_RT's spinlock_t. */
	LOCK_RT_SPINLOCK,
	LOCK_RWLOCK,
	LOCK_SRCU,
	LOCK_RCU,
	LOCK_RCU_TRACE,
	/* A per-VMA lock, where that is a reference count and no rwsem. */
	LOCK_VMA,
	LOCK_NR_KINDS,
};

/* Flags of a kind. This one: the lock can be held for reading. */
#define KIND_READERS		0x01
/* A reader may acquire the lock recursively. */
#define KIND_READERS_NEST	0x02
/* No source sees a writer, and the lock has no fields to tell it by. */
#define KIND_READERS_ONLY	0x04
/* A task other than the one that acquired the lock for writing may release it. */
#define KIND_NON_OWNER		0x08
/* The holder stays on its CPU, on every kernel. */
#define KIND_SPINS		0x10
/* The holder stays on its CPU, except on PREEMPT_RT. */
#define KIND_SPINS_UNLESS_RT	0x20
/* A flavour of RCU. It excludes nobody; a "writer" is a task that waits for a grace period. */
#define KIND_RCU		0x40
#define KIND_RCU_FLAGS		(KIND_RCU | KIND_READERS | KIND_READERS_NEST)

/**
 * struct lock_kind_info - what holds for a kind of lock on every kernel
 * @kind: its number
 * @name: as filters and reports spell it
 * @c_type: its struct or typedef in the kernel, or "" if it has none
 * @tracker_name: its name in the kernel's enum lock_hold
 * @flags: KIND_*
 */
struct lock_kind_info {
	enum lock_kind kind;
	char name[16];
	char c_type[24];
	char tracker_name[24];
	__u32 flags;
};

#define KIND(kind, name, c_type, flags)	{ LOCK_##kind, name, c_type, "HOLD_" #kind, flags }

/* Messages list kinds in this order. */
static const struct lock_kind_info lock_kinds[LOCK_NR_KINDS] = {
	KIND(MUTEX,        "mutex",        "mutex",          0),
	KIND(RAW_SPINLOCK, "raw-spinlock", "raw_spinlock_t", KIND_SPINS),
	KIND(RT_SPINLOCK,  "spinlock",     "spinlock_t",     KIND_SPINS_UNLESS_RT),
	KIND(RWSEM,        "rwsem",        "rw_semaphore",   KIND_READERS),
	KIND(RWLOCK,       "rwlock",       "rwlock_t",
	     KIND_READERS | KIND_READERS_NEST | KIND_SPINS_UNLESS_RT),
	KIND(RT_MUTEX,     "rt-mutex",     "rt_mutex",       0),
	KIND(PERCPU_RWSEM, "percpu-rwsem", "percpu_rw_semaphore",
	     KIND_READERS | KIND_NON_OWNER),
	KIND(SEMAPHORE,    "semaphore",    "semaphore",      KIND_NON_OWNER),
	KIND(VMA,          "vma",          "",
	     KIND_READERS | KIND_READERS_NEST | KIND_READERS_ONLY),
	KIND(SRCU,         "srcu",         "srcu_struct",    KIND_RCU_FLAGS),
	KIND(RCU,          "rcu",          "",               KIND_RCU_FLAGS),
	KIND(RCU_TRACE,    "rcu-trace",    "",               KIND_RCU_FLAGS),
};

#undef KIND

/* The kinds that have one of @flags, as a bit mask. In BPF this folds to a constant. */
static __always_inline __u32 lock_kinds_with(__u32 flags)
{
	__u32 kinds = 0;

	for (int i = 0; i < LOCK_NR_KINDS; i++)
		kinds |= (lock_kinds[i].flags & flags ? 1U : 0) << lock_kinds[i].kind;
	return kinds;
}

#define LOCK_ALL_KINDS		((1U << LOCK_NR_KINDS) - 1)
#define LOCK_RCU_KINDS		lock_kinds_with(KIND_RCU)
/* The kinds that make other tasks wait, which are all but RCU. */
#define LOCK_BLOCKING_KINDS	(LOCK_ALL_KINDS & ~LOCK_RCU_KINDS)

enum lock_mode {
	LOCK_MODE_WRITE,
	LOCK_MODE_READ,
};

/*
 * A hold is a kind of lock in one mode, such as an rwsem for reading. A set of holds is a
 * bit mask, with the kinds held for writing in its lower half and for reading in the upper.
 */
#define LOCK_READ_BIT		16
#define LOCK_NR_HOLDS		(2 * LOCK_READ_BIT)
#define LOCK_HOLD(kind, mode)	((mode) * LOCK_READ_BIT + (kind))
#define LOCK_WRITES(kinds)	(kinds)
#define LOCK_READS(kinds)	((kinds) << LOCK_READ_BIT)
#define LOCK_BOTH(kinds)	(LOCK_WRITES(kinds) | LOCK_READS(kinds))
#define LOCK_KINDS_OF(holds)	(((holds) | (holds) >> LOCK_READ_BIT) & LOCK_ALL_KINDS)

#endif /* PERF_BPF_SKEL_LOCK_KINDS_H */
