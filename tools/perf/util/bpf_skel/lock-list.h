/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists of held locks, which the hooks write and the sample filter reads.
 *
 * All of this runs in any context: under any lock, in NMI, and preemptible. So
 * it takes no lock and allocates nothing; a hash map or task storage would take
 * the very spinlocks that are hooked. An entry is claimed and freed by cmpxchg
 * on its tag, and is otherwise written only by its holder.
 *
 * A sleeping lock is listed under its task, in one of LOCK_TASK_LISTS lists that
 * tasks share by hash. A spinning lock is listed under its CPU, which also suits
 * the runqueue lock that one task takes and the next one releases.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_LIST_H
#define PERF_UTIL_BPF_SKEL_LOCK_LIST_H

#include "lock-filter.h"

/* A tag is a holder, which is aligned to a cache line, plus these. 0 is free. */
#define TAG_HOLD	(LOCK_NR_HOLDS - 1ULL)
#define TAG_TWIN	(TAG_HOLD + 1)
#define TAG_FILLING	(TAG_TWIN << 1)
#define TAG_HOLDER	(~63ULL)

_Static_assert(TAG_FILLING == 32, "the bits of a tag overlap");

/*
 * Another task may release these, and has to find the holder. So their entries
 * have a twin in the list that the lock's address hashes to.
 */
#define TWINNED_HOLDS	LOCK_WRITES(1 << LOCK_SEMAPHORE | 1 << LOCK_PERCPU_RWSEM)

struct held_lock {
	__u64 tag;
	__u64 lock;
};

struct held_list {
	/* The entries that were ever claimed. Walks end at the last of them. */
	__u64 ever_used;
	__u64 reserved;
	struct held_lock entries[LOCK_LIST_SIZE];
};

/* Mappable only so that the lists start on a cache line. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct held_list));
	__uint(max_entries, 1);
} lock_lists SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_stats));
	__uint(max_entries, 1);
} lock_stats SEC(".maps");

const volatile struct lock_plan lock_plan;

struct list_walk {
	struct held_list *list;
	__u64 tag;
	__u64 mask;
	__u64 lock;
	__u64 result;
};

/*
 * A filter with no lock term has no maps, and kernels before 6.8 verify global
 * functions even if nothing calls them. So each lookup is behind nr_targets.
 */
static __always_inline struct lock_stats *get_lock_stats(void)
{
	__u32 zero = 0;

	return lock_plan.nr_targets ? bpf_map_lookup_elem(&lock_stats, &zero) : NULL;
}

/* Every CPU reads these words, so write them only when there is news. */
static __always_inline void set_bits(__u64 *word, __u64 bits)
{
	if (bits & ~*word)
		__sync_fetch_and_or(word, bits);
}

static __always_inline __u64 cpu_holder(void)
{
	return (bpf_get_smp_processor_id() + 1ULL) << 6;
}

/* @key is a CPU's holder, or a kernel address: a task, or a lock for its twins. */
static __always_inline struct held_list *list_of(__u64 key)
{
	__u32 index;

	if ((__s64)key < 0)
		index = key * 0x9e3779b97f4a7c15ULL >> (64 - LOCK_TASK_LIST_BITS);
	else
		index = LOCK_TASK_LISTS + (key >> 6) - 1;
	return lock_plan.nr_targets ? bpf_map_lookup_elem(&lock_lists, &index) : NULL;
}

static __always_inline struct held_lock *entry_at(struct held_list *list, __u64 i)
{
	return i < LOCK_LIST_SIZE ? &list->entries[i] : NULL;
}

static __always_inline __u64 tag_of(struct held_lock *entry)
{
	return *(volatile __u64 *)&entry->tag;
}

static long add_step(__u64 i, struct list_walk *walk)
{
	struct held_lock *entry = entry_at(walk->list, i);

	if (!entry)
		return 1;
	if (tag_of(entry) || __sync_val_compare_and_swap(&entry->tag, 0, TAG_FILLING))
		return 0;
	set_bits(&walk->list->ever_used, 1ULL << i);
	entry->lock = walk->lock;
	/* A sample that interrupts us must not pair the tag with the last lock. */
	barrier();
	*(volatile __u64 *)&entry->tag = walk->tag;
	walk->result = i + 1;
	return 1;
}

static long remove_step(__u64 i, struct list_walk *walk)
{
	struct held_lock *entry = entry_at(walk->list, i);
	__u64 tag;

	if (!entry || !(walk->list->ever_used >> i))
		return 1;
	tag = tag_of(entry);
	if (!tag || (tag & walk->mask) != walk->tag || entry->lock != walk->lock ||
	    __sync_val_compare_and_swap(&entry->tag, tag, 0) != tag)
		return 0;
	walk->result = tag;
	return 1;
}

/*
 * The functions that are not static are global so that the verifier walks each
 * once, and not once for every path that leads to it.
 */

/* Return the new entry's position from 1, or 0 if the list is full. */
__noinline int lock_list_add(__u64 key, __u64 tag, __u64 lock)
{
	struct list_walk walk = { .list = list_of(key), .tag = tag, .lock = lock };

	if (walk.list)
		bpf_loop(LOCK_LIST_SIZE, add_step, &walk, 0);
	return walk.result;
}

/* Remove one entry for @lock whose tag is @tag under @mask. Return its tag, or 0. */
__noinline __u64 lock_list_remove(__u64 key, __u64 tag, __u64 mask, __u64 lock)
{
	struct list_walk walk = { .list = list_of(key), .tag = tag, .mask = mask, .lock = lock };

	if (walk.list)
		bpf_loop(LOCK_LIST_SIZE, remove_step, &walk, 0);
	return walk.result;
}

/* Can @holder have @hold on @lock, going by the lock itself? Not if it was unmapped. */
__noinline int lock_probe_agrees(__u64 hold, __u64 lock, __u64 holder)
{
	const volatile struct lock_probe *probe;
	__u64 owner = 0;
	__u32 word = 0;

	if (hold >= LOCK_NR_HOLDS)
		return 0;
	probe = &lock_plan.probes[hold];
	if (probe->owner_mask) {
		bpf_probe_read_kernel(&owner, sizeof(owner), (void *)lock + probe->owner_offset);
		if ((owner & probe->owner_mask) != holder)
			return 0;
	}
	if (!probe->word_mask)
		return 1;
	bpf_probe_read_kernel(&word, sizeof(word), (void *)lock + probe->word_offset);
	return !!(word & probe->word_mask);
}

/* The targets, as a bit mask, that @hold on @lock answers from the lists. */
static __always_inline __u32 targets_of(__u32 hold, __u64 lock)
{
	__u32 targets = 0;

	for (__u32 i = 0; i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		__u64 addr = lock_plan.targets[i].addr;

		if (lock_plan.targets[i].listed >> hold & 1 && (!addr || addr == lock))
			targets |= 1 << i;
	}
	return targets;
}

__noinline int lock_targets_of(__u32 hold, __u64 lock)
{
	struct lock_stats *stats = get_lock_stats();
	__u32 targets = targets_of(hold & TAG_HOLD, lock);

	/*
	 * A sleeping lock can start with the raw spinlock that guards its waiters.
	 * Once a target has shown itself to be the outer lock, that one is not it.
	 */
	if (stats && hold == LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
		targets &= ~(lock_plan.untyped & stats->seen_outer);
	return targets;
}

static long review_step(__u64 i, struct list_walk *walk)
{
	struct held_lock *entry = entry_at(walk->list, i);
	__u64 tag, lock, hold;

	if (!entry || !(walk->list->ever_used >> i))
		return 1;
	tag = tag_of(entry);
	if ((tag & ~TAG_HOLD) != walk->tag)
		return 0;
	hold = tag & TAG_HOLD;
	lock = entry->lock;
	if (!(walk->mask >> hold & 1) && lock_probe_agrees(hold, lock, walk->tag))
		walk->result |= lock_targets_of(hold, lock);
	else if (__sync_val_compare_and_swap(&entry->tag, tag, 0) == tag &&
		 lock_plan.listed & TWINNED_HOLDS && TWINNED_HOLDS >> hold & 1)
		lock_list_remove(lock, tag | TAG_TWIN, ~0ULL, lock);
	return 0;
}

/*
 * Return the targets that @holder holds, which is this task, this CPU or a dead
 * task. The kernel can skip a release hook, so drop the entries that their locks
 * contradict, and those whose hold is among @impossible.
 */
__noinline int lock_list_review(__u64 holder, __u32 impossible)
{
	struct list_walk walk = { .list = list_of(holder), .tag = holder, .mask = impossible };

	if (walk.list)
		bpf_loop(LOCK_LIST_SIZE, review_step, &walk, 0);
	return walk.result;
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_LIST_H */
