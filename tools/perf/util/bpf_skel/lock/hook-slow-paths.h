/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks' slow paths: searching for a task's list of held locks, compacting a list, and
 * removing an entry that is not on top. This runs in any context; hook-lists.h describes the
 * lists and what protects them.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_SLOW_PATHS_H
#define PERF_BPF_SKEL_LOCK_HOOK_SLOW_PATHS_H

#include "hook-lists.h"
#include "hook-non-owner.h"

/* From this depth on, an acquisition first drops the entries of locks that have been released. */
#define COMPACT_DEPTH	(HOOK_LIST_SIZE / 2)

/* The index of the list that @entry belongs in. */
static __always_inline __u32 list_for(__u64 entry, bool claim)
{
	if (lock_layouts.spinning >> (entry & ENTRY_HOLD) & 1)
		return cpu_list();
	return lock_list_of(bpf_get_current_task(), claim);
}

/* Note where the lock of entry @at was acquired, and with @timed when. An @ip of 0 is left out. */
static __always_inline void list_note(struct hook_list *list, __u64 at, __u64 ip, bool timed,
				      __u64 start)
{
	if (ip)
		ONCE(list->ips[at]) = ip;
	if (timed)
		ONCE(list->starts[at]) = start;
}

/*
 * The entry is stored before the depth, for a sample that comes between the two. It is stored
 * again after, because an interrupt's hook that came between them has used the same slot.
 */
static __always_inline void list_push(struct hook_list *list, __u64 depth, __u64 entry, __u64 ip,
				      bool timed, __u64 start)
{
	list_note(list, depth, ip, timed, start);
	ONCE(list->entries[depth]) = entry;
	ONCE(list->depth) = depth + 1;
	ONCE(list->entries[depth]) = entry;
	list_note(list, depth, ip, timed, start);
}

static __always_inline void list_pop(struct hook_list *list, __u64 top)
{
	ONCE(list->depth) = top;
}

struct list_walk {
	struct hook_list *list;
	__u64 mask;
	__u64 entry;
	__u64 position;
};

/* An entry that has moved leaves a 0 behind, which a sample passes over. */
static long compact_step(__u64 i, struct list_walk *walk)
{
	__u64 entry, to = walk->list->compacting - 1ULL;

	if (i >= HOOK_LIST_SIZE || to >= HOOK_LIST_SIZE)
		return 1;
	entry = ONCE(walk->list->entries[i]);
	if (entry == ENTRY_ENDED ||
	    !(entry & ENTRY_WAITS || lock_entry_is_held(entry, bpf_get_current_task()))) {
		ONCE(walk->list->entries[i]) = 0;
		return 0;
	}
	if (lock_query.timed)
		ONCE(walk->list->starts[to]) = ONCE(walk->list->starts[i]);
	if (lock_query.ips_below)
		ONCE(walk->list->ips[to]) = ONCE(walk->list->ips[i]);
	ONCE(walk->list->entries[to]) = entry;
	if (to != i)
		ONCE(walk->list->entries[i]) = 0;
	walk->list->compacting++;
	return 0;
}

/* Drop the entries of released locks, unless this call has interrupted another compaction. */
static __always_inline void compact_list(struct hook_list *list)
{
	struct list_walk walk = { list };

	if (ONCE(list->compacting) || waits_for_rt_mutex())
		return;
	ONCE(list->compacting) = 1;
	bpf_loop(ONCE(list->depth), compact_step, &walk, 0);
	ONCE(list->depth) = list->compacting - 1;
	ONCE(list->compacting) = 0;
}

/* Add @entry to its list. If it is on top already, it is added again only if its hold @nests. */
__noinline int lock_list_add(__u64 entry, int nests, __u64 ip)
{
	struct hook_list *list = list_at(list_for(entry, true));
	struct hook_shared *shared = get_shared();
	__u64 start = lock_query.timed ? bpf_ktime_get_ns() : 0, depth;

	if (!shared)
		return 0;
	if (!list)
		return __sync_fetch_and_add(&shared->no_list, 1);
	list->acquisitions++;
	if (ONCE(list->depth) >= COMPACT_DEPTH)
		compact_list(list);
	if (is_non_owner(entry) && !claim_slot(shared, entry, start))
		return __sync_fetch_and_add(&shared->overflows, 1);

	depth = ONCE(list->depth) - 1ULL;
	if (!nests && depth < HOOK_LIST_SIZE && ONCE(list->entries[depth]) == entry)
		depth--;
	depth = (__u32)(depth + 1);
	barrier_var(depth);
	if (depth >= HOOK_LIST_SIZE)
		return __sync_fetch_and_add(&shared->overflows, 1);
	if (lock_query.ips_below)
		ONCE(list->ips[depth]) = ip;
	list_push(list, depth, entry, lock_query.ips_below ? ip : 0, lock_query.timed, start);
	return 0;
}

static long find_step(__u64 i, struct list_walk *walk)
{
	__u64 at = ONCE(walk->list->depth) - 1 - i;

	if (at >= HOOK_LIST_SIZE)
		return 1;
	if ((ONCE(walk->list->entries[at]) ^ walk->entry) & walk->mask)
		return 0;
	walk->position = at + 1;
	return 1;
}

/* The position, from 1, of the innermost entry that equals @entry in the bits of @mask; or 0. */
__noinline __u64 lock_list_find(__u32 index, __u64 entry, __u64 mask)
{
	struct list_walk walk = { list_at(index), mask, entry };

	if (walk.list)
		bpf_loop(HOOK_LIST_SIZE, find_step, &walk, 0);
	return walk.position;
}

/* Record the release of the lock of @entry, which need not be in the list, and fill in @ended. */
__noinline int lock_list_end(__u64 entry, struct ended_hold *ended)
{
	__u32 index = list_for(entry, false);
	__u64 at = lock_list_find(index, entry, ~ENTRY_WAITS) - 1;
	struct hook_list *list = list_at(index);

	if (!ended)
		return 0;
	if (list && at < HOOK_LIST_SIZE) {
		if (lock_query.timed && ONCE(list->entries[at]) == entry)
			*ended = (struct ended_hold){ bpf_get_current_task(), list->starts[at],
						      ip_at(list, at) };
		if (at + 1 == ONCE(list->depth))
			list_pop(list, at);
		else
			ONCE(list->entries[at]) = ENTRY_ENDED;
	}
	if (is_non_owner(entry))
		lock_slot_release(entry, ended);
	return 0;
}

__noinline int lock_list_remove(__u64 entry)
{
	struct ended_hold ended = {};

	return lock_list_end(entry, &ended);
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_SLOW_PATHS_H */
