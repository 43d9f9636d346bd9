/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a filter's entries on one sample, for sample_filter.bpf.c. This is the
 * overflow handler's context: anything up to NMI, with preemption off.
 */
#ifndef PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H
#define PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H

#include "lock-sample.h"
#include "sample-held-locks.h"

/* The entries, unless the program is the pinned one that users share. */
const volatile struct perf_bpf_filter_entry fixed_filter[MAX_FILTERS];

struct perf_event___lock {
	struct perf_event_context___lock {
		raw_spinlock_t lock;
		struct task_struct *task;
	} __attribute__((preserve_access_index)) *ctx;
} __attribute__((preserve_access_index));

/* The event's SAMPLER_* flags. Not a constant, as perf may fall back to another event. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} lock_sampler SEC(".maps");

/* Whether the filter was true for the task that this CPU is switching out. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} switch_verdict SEC(".maps");

/* The tracepoint's number, if each event that is kept needs a witness; or 0. */
const volatile __u32 witness;

/* PF_VCPU. A sample of such a task can have an address in the guest. */
#define RUNS_GUEST	1

struct filter_run {
	struct bpf_perf_event_data_kern *kctx;
	struct perf_bpf_filter_entry *entries;
	__u64 locks_held;
	__u64 in_group;
	__u64 group_result;
	__u64 keep;
};

static __always_inline __u32 event_sampler(void)
{
	__u32 zero = 0;
	__u32 *sampler = HAVE_LOCK_MAPS ? bpf_map_lookup_elem(&lock_sampler, &zero) : NULL;

	return sampler ? *sampler : 0;
}

/* The SAMPLER_* flags of this sample. Set *@own_lock if the sampler holds one. */
static __always_inline __u32 sampler_of(struct bpf_perf_event_data_kern *kctx, __u64 *own_lock)
{
	struct perf_event___lock *event = (void *)kctx->event;
	struct task_struct *task = bpf_get_current_task_btf(), *target;
	__u32 sampler = event_sampler();

	if (sampler & SAMPLER_GO_BY_IP && ((__s64)kctx->data->ip <= 0 || task->flags & RUNS_GUEST))
		sampler &= ~(SAMPLER_IN_USER | SAMPLER_WAS_IN_USER);
	if (!(sampler & SAMPLER_TRACEPOINT))
		return sampler;

	/* A wake-up also goes to the events of the task it wakes, under their lock. */
	target = event->ctx->task;
	if (!target || target == task)
		return sampler;
	*own_lock = as_number((__u64)&event->ctx->lock);
	return read_u32(*own_lock) ? 2 : 1;
}

/* All that a program on a tracepoint itself can have, as it has no sample. */
static __always_inline __u64 task_term(struct perf_bpf_filter_entry *entry)
{
	__u64 ids = bpf_get_current_uid_gid();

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
		else if (run->kctx)
			value = perf_get_sample(run->kctx, entry);
		else
			value = task_term(entry);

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
static __always_inline bool run_fixed_filter(struct bpf_perf_event_data_kern *kctx, __u32 sampler,
					     __u64 own_lock)
{
	struct filter_run run = { .kctx = kctx, .entries = (void *)fixed_filter, .keep = 1 };

	if (lock_plan.nr_targets)
		run.locks_held = lock_targets_held(sampler, own_lock);
	for (__u32 i = 0; i < MAX_FILTERS && !filter_step(i, &run); i++)
		;
	return run.keep;
}

static __always_inline bool fixed_filter_keeps(void *ctx, struct bpf_perf_event_data_kern *kctx)
{
	__u64 own_lock = 0;
	__u32 sampler = lock_plan.nr_targets ? sampler_of(kctx, &own_lock) : 0;

	if (!run_fixed_filter(kctx, sampler, own_lock))
		return false;
	if (write_held_locks)
		output_held_locks(ctx, kctx);
	return true;
}

/* These it cannot know. Under bpf_loop() it walks the step a few times, not 64. */
static __always_inline bool shared_filter_keeps(struct bpf_perf_event_data_kern *kctx,
						struct perf_bpf_filter_entry *entries)
{
	struct filter_run run = { .kctx = kctx, .entries = entries, .keep = 1 };

	bpf_loop(MAX_FILTERS, filter_step, &run, 0);
	return run.keep;
}

/*
 * For a kernel that lets no program belong to one tracing event. These run for every
 * hit of the tracepoint or probe, and decide for everybody who listens to it.
 */
static __always_inline int filter_for_all(__u32 sampler)
{
	int zero = 0, *count;

	if (run_fixed_filter(NULL, sampler, 0))
		return 1;
	count = bpf_map_lookup_elem(&dropped, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

SEC("?tracepoint")
int perf_tracepoint_filter(void *ctx)
{
	__u32 sampler = event_sampler(), id = witness;

	if (!filter_for_all(sampler & SAMPLER_GO_BY_IP ? 1 : sampler))
		return 0;
	if (id)
		bpf_perf_event_output(ctx, &held_output, BPF_F_CURRENT_CPU, &id, sizeof(id));
	return 1;
}

SEC("?kprobe")
int perf_probe_filter(void *ctx)
{
	return filter_for_all((__s64)bpf_get_func_ip(ctx) > 0 ? SAMPLER_IN_USER : 1);
}

/* For --off-cpu. Interrupts are off, so the kernel never skips this. */
SEC("?tp_btf/sched_switch")
int perf_switch_filter(void *ctx)
{
	__u32 zero = 0, *verdict = bpf_map_lookup_elem(&switch_verdict, &zero);

	if (verdict)
		*verdict = run_fixed_filter(NULL, 1 | SAMPLER_OFF_CPU, 0);
	return 0;
}

#endif /* PERF_UTIL_BPF_SKEL_SAMPLE_FILTER_RUN_H */
