/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists of held locks. The hooks, which are BPF programs on the kernel's lock functions, write
 * them, and the sample filter reads them.
 *
 * All of this runs in any context: under any lock, in NMI, and preemptible. So it takes no
 * lock and allocates nothing. A hash map or task storage would take the very spinlocks that
 * are hooked, and hang the machine.
 *
 * A sleeping lock is listed under its task, which claims a list by cmpxchg and keeps it until
 * the task is freed. A spinning lock is listed under its CPU, which also suits the runqueue
 * lock that one task acquires and the next one releases. A list is a stack. Only its task and
 * the interrupts on top of that write it, and an interrupt leaves it as it found it.
 *
 * The kernel can skip a hook, so an entry counts only while the lock's fields agree with it.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_LISTS_H
#define PERF_BPF_SKEL_LOCK_HOOK_LISTS_H

#include "fields.h"
#include "hook-maps.h"

/*
 * An entry packs a lock's address and its hold (kind and mode; see kinds.h) into one word.
 * There is room, as a lock is aligned to 4 bytes and the top bits of its address are all equal.
 */
#define ENTRY(lock, hold)	((lock) << 4 | (hold))
#define ENTRY_HOLD		(LOCK_NR_HOLDS - 1ULL)
/*
 * A kprobe lists a lock on entry to the lock function, before the task has it. This flag is
 * set while the task waits, so that the entry does not count as held.
 */
#define ENTRY_WAITS		(ENTRY_HOLD + 1)
#define ENTRY_LOCK(entry)	((__u64)((__s64)(entry) >> 6) << 2)
/* Replaces the entry of a lock that was released while the entry was not on top of its list. */
#define ENTRY_ENDED		(ENTRY_WAITS | ENTRY_HOLD)

/* User space reads the counts through a mapping, which also aligns the lists to a cache line. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, HOOK_LIST_BYTES);
	__uint(max_entries, 1);
} lock_hook_lists SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct hook_shared));
	__uint(max_entries, 1);
} lock_hook_shared SEC(".maps");

static __always_inline struct hook_shared *get_shared(void)
{
	return lookup_if(lock_sources.hooks.holds, &lock_hook_shared, 0);
}

static __always_inline struct hook_list *list_at(__u32 index)
{
	return lookup_if(lock_sources.hooks.holds, &lock_hook_lists, index);
}

/*
 * Each hook is compiled three times, as even a test of what the query needs would cost. WITH_IP can
 * note where a lock is acquired, and TIMED also when.
 */
enum hook_variant { BARE, WITH_IP, TIMED };

/* Is it noted where @lock is acquired? A lock that has a symbol is never called after that. */
static __always_inline bool needs_ip(__u64 lock, enum hook_variant variant)
{
	return variant != BARE && lock < lock_query.ips_below;
}

/* Where the lock of entry @at of @list was acquired, if needs_ip(). */
static __always_inline __u64 ip_at(struct hook_list *list, __u64 at)
{
	return lock_query.ips_below ? code_address(ONCE(list->ips[at]), lock_query.code_start) : 0;
}

/* The index of this CPU's list. */
static __always_inline __u32 cpu_list(void)
{
	return lock_sources.hooks.first_cpu_list + bpf_get_smp_processor_id();
}

/* The index at which the search for the list of @task starts. */
static __always_inline __u32 hash_task(__u64 task)
{
	/* Bits from the middle of the product, as a shift by a variable costs more. */
	return task * 0x61c88647 >> 23 & lock_sources.hooks.task_hash_mask;
}

/* Searches for a list whose task field is @wanted: either @task, or 0 to claim a free list. */
struct list_search {
	__u64 task;
	__u64 wanted;
	__u64 index;
};

static long search_step(__u64 i, struct list_search *search)
{
	__u32 index = hash_task(search->task) + i;
	struct hook_list *list = list_at(index);
	__u64 found;

	if (!list)
		return 1;
	found = ONCE(list->task);
	if (found != search->wanted && found != search->task)
		return 0;
	/* If the cmpxchg fails, an interrupt may have claimed this list for the same task. */
	if (!found && __sync_val_compare_and_swap(&list->task, 0, search->task) &&
	    ONCE(list->task) != search->task)
		return 0;
	search->index = index;
	return 1;
}

/*
 * The index of the list of @task. If @task has none and @claim is set, claim a free one. On
 * failure, return an index for which list_at() gives NULL.
 */
__noinline __u32 lock_list_of(__u64 task, int claim)
{
	struct list_search search = { .task = task, .wanted = task, .index = ~0U };

	bpf_loop(HOOK_LIST_CHOICES, search_step, &search, 0);
	if (claim && search.index == ~0U) {
		search.wanted = 0;
		bpf_loop(HOOK_LIST_CHOICES, search_step, &search, 0);
	}
	return search.index;
}

/*
 * On PREEMPT_RT, a task that is about to block on a lock first flushes its plugged I/O, under
 * spinlocks. A kprobe has already listed the lock that the task wants, but another task owns
 * that lock, so the entry looks stale. While this function returns true, no such entry may be
 * dropped.
 */
static __always_inline bool waits_for_rt_mutex(void)
{
	return lock_sources.hooks.on_entry && current_schedules_for_rt_mutex();
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_LISTS_H */
