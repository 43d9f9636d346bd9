/* SPDX-License-Identifier: GPL-2.0 */
/* What user space and the BPF programs behind lock_held() agree on. */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_FILTER_H
#define PERF_UTIL_BPF_SKEL_LOCK_FILTER_H

#define LOCK_MAX_TARGETS	16
#define LOCK_LIST_SIZE		31
#define LOCK_TASK_LIST_BITS	12
#define LOCK_TASK_LISTS		(1 << LOCK_TASK_LIST_BITS)
#define LOCK_PEEK_PAGE		4096

enum lock_kind {
	LOCK_MUTEX,
	LOCK_RT_MUTEX,
	LOCK_RWSEM,
	LOCK_PERCPU_RWSEM,
	LOCK_SEMAPHORE,
	/* Without PREEMPT_RT, spinlock_t is one of these too. */
	LOCK_RAW_SPINLOCK,
	/* PREEMPT_RT's spinlock_t. */
	LOCK_RT_SPINLOCK,
	LOCK_RWLOCK,
	LOCK_NR_KINDS,
};

enum lock_mode {
	LOCK_MODE_WRITE,
	LOCK_MODE_READ,
};

/* A hold is a kind of lock in one mode. A set of holds is a bit mask. */
#define LOCK_NR_HOLDS		(2 * LOCK_NR_KINDS)
#define LOCK_HOLD(kind, mode)	((mode) * LOCK_NR_KINDS + (kind))
#define LOCK_WRITES(kinds)	(kinds)
#define LOCK_READS(kinds)	((kinds) << LOCK_NR_KINDS)
#define LOCK_ALL_KINDS		((1U << LOCK_NR_KINDS) - 1)
#define LOCK_ALL_HOLDS		((1U << LOCK_NR_HOLDS) - 1)

/**
 * struct lock_probe - how to read from a lock itself that it is held
 * @owner_mask: bits of the owner field that must equal the task; 0 if no field
 * @owner_offset: where that field is
 * @word_mask: bits of a 32-bit word of which one is set while held; 0 if no word
 * @word_offset: where that word is
 *
 * With an owner field the answer is exact. Without, it can only be "no" or "maybe".
 */
struct lock_probe {
	__u64 owner_mask;
	__u32 owner_offset;
	__u32 word_mask;
	__u32 word_offset;
	__u32 reserved;
};

/**
 * struct lock_target - what one lock_held() term asks for
 * @addr: the lock, or 0 for any lock
 * @listed: holds that are answered from the lists that the hooks keep
 * @owned: a hold whose probe gives the answer with no hook, or -1
 */
struct lock_target {
	__u64 addr;
	__u32 listed;
	__s32 owned;
};

/**
 * struct lock_plan - load-time constants of the hooks and of each filter
 * @targets: indexed by the part of a PBF_TERM_LOCK_HELD entry
 * @probes: indexed by hold
 * @nr_targets: 0 in a filter that has no lock term
 * @listed: the holds that any target lists
 * @spinning: holds that belong to a CPU and not to a task
 * @untyped: targets whose kind is one of several, as a bit mask
 */
struct lock_plan {
	struct lock_target targets[LOCK_MAX_TARGETS];
	struct lock_probe probes[LOCK_NR_HOLDS];
	__u32 nr_targets;
	__u32 listed;
	__u32 spinning;
	__u32 untyped;
};

/**
 * struct lock_stats - what the BPF programs tell user space
 * @seen: targets that were seen held
 * @seen_outer: those that were seen held as something else than a raw spinlock
 * @overflows: acquisitions that found their list full
 */
struct lock_stats {
	__u64 seen;
	__u64 seen_outer;
	__u64 overflows;
};

#endif /* PERF_UTIL_BPF_SKEL_LOCK_FILTER_H */
