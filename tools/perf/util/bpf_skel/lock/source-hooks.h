/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source (see sources.h) that reads the lists of held locks which lock_hooks.bpf.c keeps.
 * It runs in a filter, on top of the task and on the CPU whose lists it reads, and so may mark
 * their stale entries. hook-lists.h describes the lists.
 */
#ifndef PERF_BPF_SKEL_LOCK_SOURCE_HOOKS_H
#define PERF_BPF_SKEL_LOCK_SOURCE_HOOKS_H

#include "hook-lists.h"
#include "hook-non-owner.h"
#include "sample-map.h"

/*
 * The lock of @entry is not held now. Could the task still be acquiring it? A kprobe lists a
 * lock on entry to the lock function. A reader then acquires no other lock before its entry is
 * marked as waiting, so the entry is on top of the list (@from_top is 1), unless the task is
 * flushing its plugged I/O on PREEMPT_RT.
 */
static __always_inline bool may_be_acquired_yet(__u64 entry, __u64 from_top)
{
	/* Without this, clang compares the caller's index, and the verifier loses its bounds. */
	barrier_var(from_top);
	return entry & ENTRY_WAITS ||
	       (lock_sources.hooks.on_entry >> (entry & ENTRY_HOLD) & 1 &&
		(from_top == 1 || !(entry & LOCK_READ_BIT) || waits_for_rt_mutex()));
}

struct reuse_search {
	struct hook_list *list;
	__u64 at;
	__u64 found;
};

static __always_inline bool has_owner_field(__u64 entry)
{
	return lock_sources.hooks.has_owner >> (entry & ENTRY_HOLD) & 1;
}

static __always_inline __u64 owner_field_of(__u64 entry)
{
	return ENTRY_LOCK(entry) + layout_of(entry & ENTRY_HOLD)->owner_offset;
}

static long reuse_step(__u64 i, struct reuse_search *search)
{
	__u64 at = search->at, entry, later;

	i += at + 1;
	barrier_var(i);
	if (at >= HOOK_LIST_SIZE || i >= HOOK_LIST_SIZE || i >= search->list->depth)
		return 1;
	entry = search->list->entries[at];
	later = search->list->entries[i];
	if (later == entry)
		search->found = lock_query.timed;
	else
		search->found = has_owner_field(entry) && has_owner_field(later) &&
				owner_field_of(later) == owner_field_of(entry);
	return !!search->found;
}

/*
 * Nothing hooks the release of a lock that has an owner field, so its entry can outlive the
 * lock. Has the task since acquired another lock whose owner field is at the same address as
 * that of entry @at? Then the memory has been reused, and the field is the newer lock's. If
 * holds are timed, a later entry for the same lock counts too, as this one's start is then wrong.
 */
__noinline int lock_memory_is_reused(__u32 index, __u64 at)
{
	struct reuse_search search = { list_at(index), at };

	if (search.list)
		bpf_loop(HOOK_LIST_SIZE, reuse_step, &search, 0);
	return search.found;
}

/* Has a later entry of list @index taken the place of @entry, which is at @at? */
static __always_inline bool is_superseded(__u32 index, __u64 at, __u64 entry)
{
	return (has_owner_field(entry) || (lock_query.timed && is_non_owner(entry))) &&
	       lock_memory_is_reused(index, at);
}

/* Make entry @at of @list, which is @entry, lock number @nr of @sample, and its last. */
static __always_inline void copy_entry(struct lock_sample *sample, __u64 nr, struct hook_list *list,
				       __u64 at, __u64 entry)
{
	sample->holds[nr].lock = ENTRY_LOCK(entry);
	sample->holds[nr].hold = entry & ENTRY_HOLD;
	sample->ips[nr] = ip_at(list, at);
	sample->nr = nr + 1;
	if (!lock_query.timed)
		return;
	sample->times[nr].start = list->starts[at];
	sample->times[nr].ns = time_since(sample->times[nr].start, bpf_ktime_get_ns());
}

struct list_reading {
	struct hook_list *list;
	struct lock_sample *sample;
	__u64 index;
};

static long read_step(__u64 i, struct list_reading *reading)
{
	struct lock_sample *sample = reading->sample;
	__u64 entry, nr = sample->nr;

	if (i >= HOOK_LIST_SIZE || nr >= LOCK_MAX_HELD)
		return 1;
	entry = reading->list->entries[i];
	/* Releases out of order leave many of these until the list is compacted. */
	if (entry == ENTRY_ENDED)
		return 0;
	if (is_superseded(reading->index, i, entry)) {
		reading->list->entries[i] = ENTRY_ENDED;
	} else if (lock_entry_is_held(entry, bpf_get_current_task())) {
		copy_entry(sample, nr, reading->list, i, entry);
	} else if (!may_be_acquired_yet(entry, reading->list->depth - i)) {
		/* No hook saw the release of this lock. */
		reading->list->entries[i] = ENTRY_ENDED;
	}
	return 0;
}

/* Add list @index to this CPU's sample. If @in_user, the task holds no lock, so empty the list. */
__noinline int lock_list_read(__u32 index, int in_user)
{
	struct list_reading reading = { list_at(index), get_lock_sample(), index };

	if (!reading.list || !reading.sample)
		return 0;
	if (in_user)
		reading.list->depth = 0;
	bpf_loop(reading.list->depth, read_step, &reading, 0);
	return 0;
}

/* Fill in the list of held locks of this CPU's sample: the task's, and then the CPU's. */
static __always_inline void hooks_source_list(__u32 sampler)
{
	int in_user = sampler & SAMPLER_IN_USER;

	if (lock_sources.hooks.holds & ~lock_layouts.spinning)
		lock_list_read(lock_list_of(bpf_get_current_task(), false), in_user);
	if (lock_sources.hooks.holds & lock_layouts.spinning)
		lock_list_read(cpu_list(), in_user);
}

#endif /* PERF_BPF_SKEL_LOCK_SOURCE_HOOKS_H */
