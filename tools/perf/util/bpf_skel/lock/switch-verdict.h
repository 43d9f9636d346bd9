/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For --off-cpu: whether the lock filter was true for the task that this CPU is switching out.
 * One program on sched_switch writes it and the next one reads it, both with interrupts off.
 */
#ifndef PERF_BPF_SKEL_LOCK_SWITCH_VERDICT_H
#define PERF_BPF_SKEL_LOCK_SWITCH_VERDICT_H

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} lock_verdict SEC(".maps");

static __always_inline __u32 *get_switch_verdict(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&lock_verdict, &zero);
}

static __always_inline bool lock_filter_was_true(void)
{
	__u32 *verdict = get_switch_verdict();

	return verdict && *verdict;
}

#endif /* PERF_BPF_SKEL_LOCK_SWITCH_VERDICT_H */
