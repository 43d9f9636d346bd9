/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Filters for a kernel on which a BPF program can only be attached to a tracepoint or probe,
 * and not to one perf event on it. These programs run for every hit, in its context, and their
 * result applies to every perf event on that tracepoint or probe.
 */
#ifndef PERF_BPF_SKEL_LOCK_TRACEPOINT_H
#define PERF_BPF_SKEL_LOCK_TRACEPOINT_H

#include "output.h"
#include "sampler.h"

/* The tracepoint's id, to write for each hit that is kept; or 0. See util/lock/run/witness.c. */
const volatile __u32 witness;

static __always_inline int filter_for_all(__u32 sampler)
{
	int zero = 0, *count;

	if (fixed_filter_passes(NULL, lock_query.nr_terms ? lock_terms_true(sampler, 0) : 0))
		return 1;
	count = bpf_map_lookup_elem(&dropped, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

/*
 * There is no sample IP to test, so only a system call's tracepoint counts as user space. Any
 * other tracepoint gets the flags 1, which stand for one RCU read section.
 */
SEC("?tracepoint")
int perf_tracepoint_filter(void *ctx)
{
	__u32 sampler = event_sampler();
	__u32 id = witness;

	if (!filter_for_all(sampler & SAMPLER_IF_USER_IP ? 1 : sampler))
		return 0;
	if (id)
		bpf_perf_event_output(ctx, &lock_output, BPF_F_CURRENT_CPU, &id, sizeof(id));
	return 1;
}

/* A uprobe has a user address. A kprobe's program is in one RCU read section. */
SEC("?kprobe")
int perf_probe_filter(void *ctx)
{
	return filter_for_all((__s64)bpf_get_func_ip(ctx) > 0 ? SAMPLER_IN_USER : 1);
}

#endif /* PERF_BPF_SKEL_LOCK_TRACEPOINT_H */
