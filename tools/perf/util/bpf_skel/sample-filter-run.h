/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a filter's entries on one sample, for sample_filter.bpf.c. This is the
 * overflow handler's context: anything up to NMI, with preemption off.
 */
#ifndef PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H
#define PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H

#include "lock-list.h"

/* The entries, unless the program is the pinned one that users share. */
const volatile struct perf_bpf_filter_entry fixed_filter[MAX_FILTERS];

struct perf_event___lock {
	struct perf_event_attr___lock {
		__u32 type;
		__u64 config;
		__u64 precise_ip:2;
	} __attribute__((preserve_access_index)) attr;
} __attribute__((preserve_access_index));

struct filter_run {
	struct bpf_perf_event_data_kern *kctx;
	struct perf_bpf_filter_entry *entries;
	__u64 locks_held;
	__u64 in_group;
	__u64 group_result;
	__u64 keep;
};

/*
 * Is the CPU in user space right now? A precise sample describes an earlier
 * moment, and a page fault has the user's registers while the kernel handles it.
 */
static __always_inline bool in_user_space(struct bpf_perf_event_data_kern *kctx)
{
	struct perf_event_attr___lock *attr = &((struct perf_event___lock *)kctx->event)->attr;

	if ((__s64)kctx->data->ip <= 0)
		return false;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
		attr->type == PERF_TYPE_RAW) && !BPF_CORE_READ_BITFIELD_PROBED(attr, precise_ip);
}

/* The targets that the sampled context holds, as a bit mask. */
__noinline int lock_targets_held(int in_user)
{
	struct lock_stats *stats = get_lock_stats();
	__u32 impossible = 0, owned = 0, listed = 0;
	__u64 task = bpf_get_current_task();

	if (!stats)
		return 0;
	for (__u32 i = 0; i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		const volatile struct lock_target *target = &lock_plan.targets[i];

		if (target->owned >= 0)
			owned |= lock_probe_agrees(target->owned, target->addr, task) << i;
	}
	set_bits(&stats->seen, owned);

	/* These locks cannot say who holds them, but it is not a task in user space. */
	if (in_user)
		impossible = LOCK_READS(LOCK_ALL_KINDS) | LOCK_WRITES(1 << LOCK_SEMAPHORE) |
			     lock_plan.spinning;
	if (lock_plan.listed & ~lock_plan.spinning)
		listed |= lock_list_review(task, impossible);
	if (lock_plan.listed & lock_plan.spinning)
		listed |= lock_list_review(cpu_holder(), impossible);
	return owned | listed;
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

/* Apply entry @i, and return 1 if that settles it. */
static __noinline long filter_step(__u64 i, struct filter_run *run)
{
	struct perf_bpf_filter_entry *entry;
	__u64 value;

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
		if (entry->term == PBF_TERM_LOCK_HELD)
			value = run->locks_held >> (entry->part % LOCK_MAX_TARGETS) & 1;
		else
			value = perf_get_sample(run->kctx, entry);

		if (entry_matches(entry, value))
			run->group_result = 1;
		else if (!run->in_group)
			break;
		return 0;
	}
	run->keep = 0;
	return 1;
}

/*
 * The verifier knows these entries, so it walks only the terms and operators
 * that are in use, and removes the code of the others.
 */
static __always_inline bool fixed_filter_keeps(struct bpf_perf_event_data_kern *kctx)
{
	struct filter_run run = { .kctx = kctx, .entries = (void *)fixed_filter, .keep = 1 };

	if (lock_plan.nr_targets)
		run.locks_held = lock_targets_held(in_user_space(kctx));
	for (__u32 i = 0; i < MAX_FILTERS && !filter_step(i, &run); i++)
		;
	return run.keep;
}

/* These it cannot know. Under bpf_loop() it walks the step a few times, not 64. */
static __always_inline bool shared_filter_keeps(struct bpf_perf_event_data_kern *kctx,
						struct perf_bpf_filter_entry *entries)
{
	struct filter_run run = { .kctx = kctx, .entries = entries, .keep = 1 };

	bpf_loop(MAX_FILTERS, filter_step, &run, 0);
	return run.keep;
}

#endif /* PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H */
