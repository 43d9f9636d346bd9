/* SPDX-License-Identifier: GPL-2.0 */
/* What user space and the BPF programs behind lock_held() agree on. */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_FILTER_H
#define PERF_UTIL_BPF_SKEL_LOCK_FILTER_H

#define LOCK_MAX_TARGETS	16
#define LOCK_MAX_HELD		64
#define LOCK_LIST_SIZE		29
/* A task's list is one of this many, from the one that its address hashes to. */
#define LOCK_LIST_PROBES	16
#define LOCK_PEEK_PAGE		4096

/* The kernel's enum lock_hold and recorded lists have these numbers too. */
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
	/* The writers of these three are the tasks that wait for a grace period. */
	LOCK_SRCU,
	LOCK_RCU,
	LOCK_RCU_TRACE,
	LOCK_NR_KINDS,
};

enum lock_mode {
	LOCK_MODE_WRITE,
	LOCK_MODE_READ,
};

/* A hold is a kind of lock in one mode. A set of holds is a bit mask. */
#define LOCK_READ_BIT		16
#define LOCK_NR_HOLDS		(2 * LOCK_READ_BIT)
#define LOCK_HOLD(kind, mode)	((mode) * LOCK_READ_BIT + (kind))
#define LOCK_WRITES(kinds)	(kinds)
#define LOCK_READS(kinds)	((kinds) << LOCK_READ_BIT)
#define LOCK_BOTH(kinds)	(LOCK_WRITES(kinds) | LOCK_READS(kinds))
#define LOCK_ALL_KINDS		((1U << LOCK_NR_KINDS) - 1)
/* Those that keep somebody out. */
#define LOCK_REAL_KINDS		((1U << LOCK_SRCU) - 1)
#define LOCK_RCU_KINDS		(LOCK_ALL_KINDS & ~LOCK_REAL_KINDS)

/* What a function of lock-functions.h does. */
enum lock_role {
	/* It holds its first argument on return. */
	LOCK_TAKE,
	/* ... if it returns 0. */
	LOCK_TAKE_IF_0,
	/* ... if it returns anything else. */
	LOCK_TAKE_IF_1,
	/* The same, of its second argument. */
	LOCK_TAKE_2ND_IF_1,
	/* The same, but it calls other lock functions first, so it cannot be listed early. */
	LOCK_TAKE_LAST_IF_1,
	/* The hold lasts as long as the call. Such a function has a LEAVE row too. */
	LOCK_ENTER,
	/* It takes the hold and lets go again, but of that only one half may be inlined. */
	LOCK_INNER_BEGIN,
	LOCK_INNER_END,
	LOCK_LEAVE,
	/* It is of another kind, but calls a function of this one. */
	LOCK_DISGUISE,
	LOCK_RELEASE,
	/* A trylock that was listed early, and has failed after all if it returns 0. */
	LOCK_FAIL_IF_0,
};

#define LOCK_RELEASES(role)	((role) >= LOCK_INNER_END)
#define LOCK_CAN_BE_EARLY(role)	((role) <= LOCK_TAKE_2ND_IF_1 || (role) == LOCK_RELEASE)

/* Locks that are known by what they are in. */
enum known_lock {
	LOCK_CLASS_NONE,
	LOCK_CLASS_MMAP_LOCK,
	LOCK_CLASS_SIGLOCK,
	LOCK_CLASS_RQ_LOCK,
	LOCK_CLASS_ZONE_LOCK,
	LOCK_NR_CLASSES,
};

/* True if a bit of @mask differs from @idle in the 32 bits at @offset in a lock. */
struct lock_word {
	__u32 offset;
	__u32 mask;
	__u32 idle;
};

/**
 * struct lock_probe - what a lock itself tells about one kind of hold
 * @owner_mask: bits of the owner field that must equal the task; 0 if no field
 * @owner_offset: where that field is
 * @waiter_list: where its list of waiters is, if @waiters do not tell; or 0
 * @held: true while somebody has this hold
 * @busy: true while a trylock would fail
 * @waiters: either is true while somebody waits
 *
 * A word that it lacks has a mask of 0. With an owner field, "does this task hold
 * it?" has an exact answer. Without, that can only be "no" or "maybe".
 */
struct lock_probe {
	__u64 owner_mask;
	__u32 owner_offset;
	__u32 waiter_list;
	struct lock_word held;
	struct lock_word busy;
	struct lock_word waiters[2];
};

/**
 * struct lock_target - what one lock term asks for
 * @addr: the lock, or 0 for any lock
 * @cache: the slab cache that it must be in, or 0
 * @holds: the holds that count
 * @listed: those of them that are answered from a list of held locks
 * @owned: a hold whose probe gives the answer with no list, or -1
 * @nesting: where a task counts these read sections, which needs no list; or 0
 * @class: that it must be of, or LOCK_CLASS_NONE
 * @contended: somebody must be waiting for it
 */
struct lock_target {
	__u64 addr;
	__u64 cache;
	__u32 holds;
	__u32 listed;
	__s32 owned;
	__u32 nesting;
	__u32 class;
	__u32 contended;
};

/**
 * struct lock_slabs - the way from an address to its slab cache
 * @direct_map: the address of page 0; 0 if the way is not known or not needed
 * @nr_pages: in that map
 * @vmemmap: the struct page of page 0
 * @caches: the cache that caches are in
 * @page_size: of a struct page
 * @head: the offset in it of what compound_head_of() takes
 * @cache: of slab_cache in a struct slab
 * @size: of the objects' stride in a struct kmem_cache
 * @pad: of the bytes before the first object there
 * @name: of its name there
 */
struct lock_slabs {
	__u64 direct_map;
	__u64 nr_pages;
	__u64 vmemmap;
	__u64 caches;
	__u32 page_size;
	__u32 head;
	__u32 cache;
	__u32 size;
	__u32 pad;
	__u32 name;
};

/**
 * struct lock_member - a class of lock, which is one field of one structure
 * @holds: that such a lock can have; 0 if the class is not needed
 * @offset: of the lock in the structure
 * @link: the offset of a runqueue's CPU number, or of a zone's node
 * @size: of a zone
 * @home: the structure's slab cache, or the CPUs' table of per-CPU offsets
 * @first: the one that is not in that cache, or the per-CPU variable
 */
struct lock_member {
	__u32 holds;
	__u32 offset;
	__u32 link;
	__u32 size;
	__u64 home;
	__u64 first;
};

/* The hooks pass over a lock unless it has @bits under @mask, which is 0 for any lock. */
struct lock_sieve {
	__u64 mask;
	__u64 bits;
};

/**
 * struct lock_plan - load-time constants of the hooks and of each filter
 * @targets: indexed by the part of a PBF_TERM_LOCK_HELD entry
 * @probes: indexed by hold
 * @sieves: likewise
 * @slabs: for caches, classes and names
 * @classes: indexed by enum known_lock
 * @nr_targets: 0 in a filter that has no lock term
 * @in_kernel: the kernel's tracker keeps the lists, and there are no hooks
 * @listed: the holds that any target lists
 * @unnamed: those that are listed whatever the lock's address
 * @spinning: holds that belong to a CPU and not to a task
 * @owned: holds that have an owner field, and so need no release hook
 * @early: holds that are listed on entry to a lock function, not on return
 * @untyped: targets whose kind is one of several, as a bit mask
 * @list_mask: the bits of a task's hash
 * @cpu_lists: the index of the first CPU's list
 */
struct lock_plan {
	struct lock_target targets[LOCK_MAX_TARGETS];
	struct lock_probe probes[LOCK_NR_HOLDS];
	struct lock_sieve sieves[LOCK_NR_HOLDS];
	struct lock_slabs slabs;
	struct lock_member classes[LOCK_NR_CLASSES];
	__u32 nr_targets;
	__u32 in_kernel;
	__u32 listed;
	__u32 unnamed;
	__u32 spinning;
	__u32 owned;
	__u32 early;
	__u32 untyped;
	__u32 list_mask;
	__u32 cpu_lists;
};

/**
 * struct held_list - the locks that the hooks have seen a task or a CPU take
 * @task: whose it is, or 0
 * @calls: how often its holders have added to it, for the closing report
 * @depth: of @entries
 * @sweeping: not 0 while entries move
 * @trying: the task is in a read trylock that has been listed
 * @entries: outermost first; see lock-list.h
 */
struct held_list {
	__u64 task;
	__u64 calls;
	__u32 depth;
	__u16 sweeping;
	__u16 trying;
	__u64 entries[LOCK_LIST_SIZE];
};

/*
 * A sampler is what lies between the sampled code and its filter. User space knows that
 * for an event, from its attr. BPF cannot, as the kernel rewrites attr.type.
 */
/* The RCU read sections that the sampler is in, and the sampled code is not. */
#define SAMPLER_RCU_DEPTH	0xff
/* The task is in user space, or entering or leaving it, and so holds nothing. */
#define SAMPLER_IN_USER		0x100
/* The sample describes an earlier moment, when that was so. */
#define SAMPLER_WAS_IN_USER	0x200
/* The two above hold only if the sample has a user address. */
#define SAMPLER_GO_BY_IP	0x400
/* It is a tracepoint, which can be delivered to another task's event. */
#define SAMPLER_TRACEPOINT	0x800
/* The task is leaving its CPU, and the locks that stay with the CPU do not count. */
#define SAMPLER_OFF_CPU		0x1000

/**
 * struct lock_stats - what the BPF programs tell user space
 * @seen: targets that were seen held
 * @seen_outer: those that were seen held as something else than a raw spinlock
 * @seen_listed: those that a sample has found in a list
 * @overflows: acquisitions that found their list full
 * @homeless: acquisitions by a task that found no free list
 */
struct lock_stats {
	__u64 seen;
	__u64 seen_outer;
	__u64 seen_listed;
	__u64 overflows;
	__u64 homeless;
};

/**
 * struct lock_sample - what a filter found out about the last sample on its CPU
 * @targets: those that are true
 * @nr: of @holds
 * @holds: outermost first, in the form of the kernel's struct lock_tracker_hold
 * @unlisted: the targets that are true by an owner field, and not by @holds
 */
struct lock_sample {
	__u32 targets;
	__u32 nr;
	struct {
		__u64 lock;
		__u64 hold;
	} holds[LOCK_MAX_HELD];
	__u32 unlisted;
};

#endif /* PERF_UTIL_BPF_SKEL_LOCK_FILTER_H */
