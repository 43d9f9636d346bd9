/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which locks does the sampled context hold, and which targets does that make true?
 * This runs in a filter: in any context up to NMI, with preemption off. The kernel
 * does not nest filters, so each CPU needs only one struct lock_sample.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_SAMPLE_H
#define PERF_UTIL_BPF_SKEL_LOCK_SAMPLE_H

#include "lock-class.h"
#include "lock-list.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_sample));
	__uint(max_entries, 1);
} lock_sample SEC(".maps");

static __always_inline struct lock_sample *get_lock_sample(void)
{
	__u32 zero = 0;

	return HAVE_LOCK_MAPS ? bpf_map_lookup_elem(&lock_sample, &zero) : NULL;
}

/* Is target @i true if the context has @hold on @lock? */
static __always_inline bool target_matches(__u32 i, __u32 hold, __u64 lock)
{
	const volatile struct lock_target *target = &lock_plan.targets[i];

	return target->holds >> hold & 1 && (!target->addr || target->addr == lock) &&
	       (!target->class || lock_class_of(hold, lock) == target->class) &&
	       (!target->cache || lock_cache_of(lock) == target->cache) &&
	       (!target->contended || lock_probe_contended(hold, lock));
}

/*
 * A sleeping lock can start with the raw spinlock that guards its waiters. Once a
 * target has shown itself to be the outer lock, that one is not it.
 */
__noinline int lock_without_inner(__u32 targets, __u32 hold)
{
	struct lock_shared *shared = get_shared();

	if (shared && hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
		set_bits(&shared->stats.seen_outer, targets & lock_plan.untyped);
	else if (shared)
		targets &= ~(lock_plan.untyped & shared->stats.seen_outer);
	return targets;
}

/*
 * The targets, as a bit mask, that @hold on @lock makes true. Nothing here may branch
 * on that mask, or the verifier walks the loop once for each value that it can have.
 */
__noinline int lock_targets_of(__u32 hold, __u64 lock)
{
	__u32 targets = 0;

	hold %= LOCK_NR_HOLDS;
	for (__u32 i = 0; i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		if (target_matches(i, hold, lock))
			targets |= 1 << i;
	}
	return lock_plan.untyped ? lock_without_inner(targets, hold) : targets;
}

struct list_reading {
	struct held_list *list;
	struct lock_sample *sample;
	__u64 index;
};

/*
 * A task that has come for a lock to read it takes no other until it is marked as
 * waiting, but to flush its I/O on PREEMPT_RT.
 */
static __always_inline bool may_come_true(__u64 entry, __u64 from_top)
{
	/* Or the comparison is made on the caller's index, and the verifier loses its bounds. */
	barrier_var(from_top);
	return entry & ENTRY_WAITS ||
	       (lock_plan.early >> (entry & ENTRY_HOLD) & 1 &&
		(from_top == 1 || !(entry & LOCK_READ_BIT) || waits_for_rt_mutex()));
}

struct reuse_search {
	struct held_list *list;
	__u64 at;
	__u64 found;
};

static __always_inline __u64 owner_field_of(__u64 entry)
{
	return ENTRY_LOCK(entry) + probe_of(entry & ENTRY_HOLD)->owner_offset;
}

static long reuse_step(__u64 i, struct reuse_search *search)
{
	__u64 at = search->at, entry, later;

	i += at + 1;
	barrier_var(i);
	if (at >= LOCK_LIST_SIZE || i >= LOCK_LIST_SIZE || i >= search->list->depth)
		return 1;
	entry = search->list->entries[at];
	later = search->list->entries[i];
	search->found = later != entry && lock_plan.owned >> (later & ENTRY_HOLD) & 1 &&
			owner_field_of(later) == owner_field_of(entry);
	return !!search->found;
}

/*
 * Nothing hooks the release of a lock that has an owner field, so its entry can outlive
 * the lock. Has the task since come for a lock of another kind, whose owner field is in
 * the same place as that of entry @at? Then that one is what the field tells of.
 */
__noinline int lock_memory_is_reused(__u32 index, __u64 at)
{
	struct reuse_search search = { list_at(index), at };

	if (search.list)
		bpf_loop(LOCK_LIST_SIZE, reuse_step, &search, 0);
	return search.found;
}

static long read_step(__u64 i, struct list_reading *reading)
{
	struct lock_sample *sample = reading->sample;
	__u64 entry, nr = sample->nr;

	if (i >= LOCK_LIST_SIZE || nr >= LOCK_MAX_HELD)
		return 1;
	entry = reading->list->entries[i];
	if (lock_plan.owned >> (entry & ENTRY_HOLD) & 1 &&
	    lock_memory_is_reused(reading->index, i)) {
		reading->list->entries[i] = ENTRY_DEAD;
	} else if (lock_entry_is_true(entry)) {
		sample->holds[nr].lock = ENTRY_LOCK(entry);
		sample->holds[nr].hold = entry & ENTRY_HOLD;
		sample->nr = nr + 1;
	} else if (!may_come_true(entry, reading->list->depth - i)) {
		/* Its release was not seen. */
		reading->list->entries[i] = ENTRY_DEAD;
	}
	return 0;
}

/* Add a list that the hooks keep to the sample. In user space it is all stale. */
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

struct list_matching {
	struct lock_sample *sample;
	__u64 ignored;
};

static long match_step(__u64 i, struct list_matching *matching)
{
	struct lock_sample *sample = matching->sample;

	if (i >= LOCK_MAX_HELD)
		return 1;
	if (!(matching->ignored >> sample->holds[i].hold % LOCK_NR_HOLDS & 1))
		sample->targets |= lock_targets_of(sample->holds[i].hold, sample->holds[i].lock);
	return 0;
}

static __always_inline void read_lists(struct lock_sample *sample, __u32 sampler, __u64 own_lock)
{
	int in_user = sampler & SAMPLER_IN_USER;
	__u64 last;

	if (lock_plan.in_kernel) {
		if (!in_user)
			sample->nr = bpf_lock_tracker_read(sample->holds, sizeof(sample->holds));
	} else {
		if (lock_plan.listed & ~lock_plan.spinning)
			lock_list_read(lock_list_of(bpf_get_current_task(), false), in_user);
		if (lock_plan.listed & lock_plan.spinning)
			lock_list_read(cpu_list(), in_user);
	}

	last = sample->nr - 1ULL;
	if (own_lock && last < LOCK_MAX_HELD && sample->holds[last].lock == own_lock)
		sample->nr = last;
}

/* Is target @i true going by the task or the lock alone? */
static __always_inline bool needs_no_list(__u32 i, __u32 sampler)
{
	const volatile struct lock_target *target = &lock_plan.targets[i];
	__s32 ours = target->holds & LOCK_READS(1 << LOCK_RCU) ? sampler & SAMPLER_RCU_DEPTH : 0;

	if (target->nesting)
		return (__s32)read_u32(bpf_get_current_task() + target->nesting) > ours;
	return target->owned >= 0 && lock_probe_agrees(target->owned, target->addr) &&
	       (!target->contended || lock_probe_contended(target->owned, target->addr));
}

/* Fill in this CPU's struct lock_sample, less the sampler's @own_lock. Return its targets. */
__noinline int lock_targets_held(__u32 sampler, __u64 own_lock)
{
	struct lock_sample *sample = get_lock_sample();
	__u32 ignored = sampler & SAMPLER_OFF_CPU ? lock_plan.spinning : 0;
	struct list_matching matching = { sample, ignored };
	struct lock_shared *shared = get_shared();
	__u32 targets = 0;

	if (!sample || !shared)
		return 0;
	sample->nr = 0;
	sample->targets = 0;
	sample->unlisted = 0;
	if (sampler & SAMPLER_WAS_IN_USER)
		return 0;
	if (lock_plan.listed)
		read_lists(sample, sampler, own_lock);
	/* A uprobe's or a system call's program is preemptible, so @sample may be another's. */
	if (sampler & SAMPLER_IN_USER)
		return 0;

	for (__u32 i = 0; i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		if (needs_no_list(i, sampler))
			targets |= 1 << i;
	}
	if (lock_plan.listed) {
		bpf_loop(sample->nr, match_step, &matching, 0);
		sample->unlisted = targets & ~sample->targets;
		set_bits(&shared->stats.seen_listed, sample->targets);
	}
	sample->targets |= targets;
	set_bits(&shared->stats.seen, sample->targets);
	return sample->targets;
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_SAMPLE_H */
