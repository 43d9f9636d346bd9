/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a filter's entries on one sample, for sample_filter.bpf.c. This is the overflow
 * handler's context: anything up to NMI, with preemption off. Its state is on the stack.
 */
#ifndef PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H
#define PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H

#include "lock/sampler.h"
#include "lock/write-record.h"

/* The filter's entries. The pinned program that unprivileged users share does not use these. */
const volatile struct perf_bpf_filter_entry fixed_filter[MAX_FILTERS];

/**
 * struct filter_run - the state of a filter between two entries
 * @kctx: the sample, or NULL in a program that has none
 * @entries: the filter
 * @lock_terms: the set of lock terms that are true
 * @in_group: the entry is one of several of which any may match
 * @group_result: an entry of the current group has matched
 * @keep: the result so far
 */
struct filter_run {
	struct bpf_perf_event_data_kern *kctx;
	struct perf_bpf_filter_entry *entries;
	__u64 lock_terms;
	__u64 in_group;
	__u64 group_result;
	__u64 keep;
};

/* The value that @entry compares. With no sample, that can only be a lock, the uid or the gid. */
static __always_inline __u64 entry_value(struct filter_run *run,
					 struct perf_bpf_filter_entry *entry)
{
	__u64 ids;

	if (entry->term == PBF_TERM_LOCK_HELD)
		return run->lock_terms >> (entry->part % LOCK_MAX_TERMS) & 1;
	if (run->kctx)
		return perf_get_sample(run->kctx, entry);
	ids = bpf_get_current_uid_gid();
	return entry->term == PBF_TERM_UID ? (__u32)ids : ids >> 32;
}

static __always_inline bool entry_matches(struct perf_bpf_filter_entry *entry, __u64 value)
{
	switch (entry->op) {
	case PBF_OP_EQ:
		return value == entry->value;
	case PBF_OP_NEQ:
		return value != entry->value;
	case PBF_OP_GT:
		return value > entry->value;
	case PBF_OP_GE:
		return value >= entry->value;
	case PBF_OP_LT:
		return value < entry->value;
	case PBF_OP_LE:
		return value <= entry->value;
	case PBF_OP_AND:
		return value & entry->value;
	default:
		return true;
	}
}

/* Apply entry @i, and return 1 if the filter's result is now known. */
static __noinline long filter_step(__u64 i, struct filter_run *run)
{
	struct perf_bpf_filter_entry *entry;

	if (i >= MAX_FILTERS)
		return 1;
	entry = &run->entries[i];

	switch (entry->op) {
	case PBF_OP_DONE:
		return 1;
	case PBF_OP_GROUP_BEGIN:
		run->in_group = 1;
		run->group_result = 0;
		return 0;
	case PBF_OP_GROUP_END:
		if (!run->group_result)
			break;
		run->in_group = 0;
		return 0;
	default:
		if (entry_matches(entry, entry_value(run, entry)))
			run->group_result = 1;
		else if (!run->in_group)
			break;
		return 0;
	}
	run->keep = 0;
	return 1;
}

/*
 * The verifier knows the entries of fixed_filter, so it walks only the terms and operators
 * that are in use, and removes the code of the others.
 */
static __always_inline bool fixed_filter_passes(struct bpf_perf_event_data_kern *kctx,
						__u32 lock_terms)
{
	struct filter_run run = {
		.kctx = kctx, .entries = (void *)fixed_filter, .lock_terms = lock_terms, .keep = 1,
	};

	for (__u32 i = 0; i < MAX_FILTERS && !filter_step(i, &run); i++)
		;
	return run.keep;
}

/* The filter of an event that has its own copy of the program. */
static __always_inline bool fixed_filter_keeps(void *ctx, struct bpf_perf_event_data_kern *kctx)
{
	__u32 lock_terms = 0;

	if (lock_query.nr_terms)
		lock_terms = terms_of_sample(kctx);
	if (!fixed_filter_passes(kctx, lock_terms))
		return false;
	if (write_held_locks)
		output_held_locks(ctx, kctx);
	return true;
}

/*
 * The filter of the pinned program. The verifier cannot know these @entries. Under bpf_loop()
 * it walks filter_step() a few times, and not MAX_FILTERS times.
 */
static __always_inline bool shared_filter_keeps(struct bpf_perf_event_data_kern *kctx,
						struct perf_bpf_filter_entry *entries)
{
	struct filter_run run = { .kctx = kctx, .entries = entries, .keep = 1 };

	bpf_loop(MAX_FILTERS, filter_step, &run, 0);
	return run.keep;
}

#include "lock/tracepoint.h"
#include "lock/off-cpu.h"

#endif /* PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H */
