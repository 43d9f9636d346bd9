/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists of held locks, which the hooks write and the sample filter reads.
 *
 * All of this runs in any context: under any lock, in NMI, and preemptible. So
 * it takes no lock and allocates nothing; a hash map or task storage would take
 * the very spinlocks that are hooked.
 *
 * A sleeping lock is listed under its task, which claims a list by cmpxchg and
 * keeps it until it is freed. A spinning lock is listed under its CPU, which also
 * suits the runqueue lock that one task takes and the next one releases. A list is
 * a stack that only its holder and interrupts on top of it write, and those leave
 * it as they found it. An entry is a claim, which the lock itself must bear out.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_LIST_H
#define PERF_UTIL_BPF_SKEL_LOCK_LIST_H

#include "lock-probe.h"

/* An entry is one word. A lock is aligned to 4, and its top bits are all alike. */
#define ENTRY(lock, hold)	((lock) << 4 | (hold))
#define ENTRY_HOLD		(LOCK_NR_HOLDS - 1ULL)
/* It was listed early, and has turned out to be waiting. */
#define ENTRY_WAITS		(ENTRY_HOLD + 1)
#define ENTRY_LOCK(entry)	((__u64)((__s64)(entry) >> 6) << 2)
/* It has ended, but was not on top. 0 is a gap that a sweep has left. */
#define ENTRY_DEAD		(ENTRY_WAITS | ENTRY_HOLD)

/* Another task may end these, so they count only while the table of them agrees. */
#define LOOSE_HOLDS	LOCK_WRITES(1 << LOCK_SEMAPHORE | 1 << LOCK_PERCPU_RWSEM)
#define MAX_LOOSE	128

/* A slot is claimed by cmpxchg on its task, and ended by cmpxchg on its entry. */
struct loose_hold {
	__u64 task;
	__u64 entry;
};

struct lock_shared {
	struct lock_stats stats;
	/* The slots from here on were never claimed. */
	__u64 nr_loose;
	struct loose_hold loose[MAX_LOOSE];
};

/* Mappable for user space, which also makes the lists start on a cache line. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct held_list));
	__uint(max_entries, 1);
} lock_lists SEC(".maps");

/* User space reads the struct lock_stats at its start through a mapping. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_shared));
	__uint(max_entries, 1);
} lock_shared SEC(".maps");

#define ONCE(place)	(*(volatile typeof(place) *)&(place))

static __always_inline struct lock_shared *get_shared(void)
{
	__u32 zero = 0;

	return HAVE_LOCK_MAPS ? bpf_map_lookup_elem(&lock_shared, &zero) : NULL;
}

/* Every CPU reads these words, so write them only when there is news. */
static __always_inline void set_bits(__u64 *word, __u64 bits)
{
	if (bits & ~*word)
		__sync_fetch_and_or(word, bits);
}

static __always_inline struct held_list *list_at(__u32 index)
{
	return HAVE_LOCK_MAPS ? bpf_map_lookup_elem(&lock_lists, &index) : NULL;
}

static __always_inline __u32 cpu_list(void)
{
	return lock_plan.cpu_lists + bpf_get_smp_processor_id();
}

static __always_inline __u32 first_list(__u64 task)
{
	/* Bits from the middle of the product, as a shift by a variable costs more. */
	return task * 0x61c88647 >> 23 & lock_plan.list_mask;
}

struct list_search {
	__u64 task;
	__u64 wanted;
	__u64 index;
};

static long search_step(__u64 i, struct list_search *search)
{
	__u32 index = first_list(search->task) + i;
	struct held_list *list = list_at(index);
	__u64 found;

	if (!list)
		return 1;
	found = ONCE(list->task);
	if (found != search->wanted && found != search->task)
		return 0;
	/* An interrupt may have claimed it for us. */
	if (!found && __sync_val_compare_and_swap(&list->task, 0, search->task) &&
	    ONCE(list->task) != search->task)
		return 0;
	search->index = index;
	return 1;
}

/* The index of @task's list, for which list_at() gives NULL if there is none. */
__noinline __u32 lock_list_of(__u64 task, int claim)
{
	struct list_search search = { .task = task, .wanted = task, .index = ~0U };

	bpf_loop(LOCK_LIST_PROBES, search_step, &search, 0);
	if (claim && search.index == ~0U) {
		search.wanted = 0;
		bpf_loop(LOCK_LIST_PROBES, search_step, &search, 0);
	}
	return search.index;
}

struct loose_search {
	struct lock_shared *shared;
	__u64 task;
	__u64 entry;
	__u64 end;
	__u64 found;
};

static long loose_step(__u64 i, struct loose_search *search)
{
	struct loose_hold *hold;
	__u64 entry;

	if (i >= MAX_LOOSE || i >= search->shared->nr_loose)
		return 1;
	hold = &search->shared->loose[i];
	entry = ONCE(hold->entry);
	if (!entry || (search->entry && entry != search->entry) ||
	    (search->task && ONCE(hold->task) != search->task))
		return 0;
	if (search->end) {
		if (__sync_val_compare_and_swap(&hold->entry, entry, 0) != entry)
			return 0;
		ONCE(hold->task) = 0;
	}
	search->found = 1;
	return !!search->entry;
}

/* Find, and perhaps @end, one loose hold of @task or of anybody; or all of @task's. */
__noinline int lock_loose_find(__u64 task, __u64 entry, int end)
{
	struct loose_search search = { get_shared(), task, entry, end };

	if (search.shared)
		bpf_loop(MAX_LOOSE, loose_step, &search, 0);
	return search.found;
}

/*
 * On PREEMPT_RT a task that is about to block flushes its I/O, under spinlocks. The
 * lock that it came for is listed early and not yet its own, but has not ended.
 */
static __always_inline bool waits_for_rt_mutex(void)
{
	return lock_plan.early && current_schedules_for_rt_mutex();
}

/* Does the current context have the hold that @entry claims? */
__noinline int lock_entry_is_true(__u64 entry)
{
	__u64 hold = entry & ENTRY_HOLD;

	if (!entry || entry & ENTRY_WAITS)
		return 0;
	if (lock_plan.listed & LOOSE_HOLDS && LOOSE_HOLDS >> hold & 1)
		return lock_loose_find(bpf_get_current_task(), entry, false);
	return lock_probe_agrees(hold, ENTRY_LOCK(entry));
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_LIST_H */
