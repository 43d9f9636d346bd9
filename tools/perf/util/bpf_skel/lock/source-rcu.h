/* SPDX-License-Identifier: GPL-2.0 */
/* The source (see sources.h) that reads a task's RCU nesting. It runs in a filter; read-only. */
#ifndef PERF_BPF_SKEL_LOCK_SOURCE_RCU_H
#define PERF_BPF_SKEL_LOCK_SOURCE_RCU_H

#include "common.h"

/* Is term @i true because the task's RCU nesting exceeds the SAMPLER_RCU_DEPTH of @sampler? */
static __always_inline bool rcu_source_matches(__u32 i, __u32 sampler)
{
	__s32 of_sampler = 0;

	if (!(lock_sources.rcu.terms >> i & 1))
		return false;
	if (lock_query.terms[i].holds & LOCK_READS(1 << LOCK_RCU))
		of_sampler = sampler & SAMPLER_RCU_DEPTH;
	return (__s32)read_u32(bpf_get_current_task() + lock_sources.rcu.nesting[i]) > of_sampler;
}

#endif /* PERF_BPF_SKEL_LOCK_SOURCE_RCU_H */
