/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a filter keeps what it finds out about a sample. The kernel does not nest the
 * filters of events, and runs them with preemption off, so one for each CPU is enough.
 */
#ifndef PERF_BPF_SKEL_LOCK_SAMPLE_MAP_H
#define PERF_BPF_SKEL_LOCK_SAMPLE_MAP_H

#include "common.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_sample));
	__uint(max_entries, 1);
} lock_sample SEC(".maps");

static __always_inline struct lock_sample *get_lock_sample(void)
{
	return lookup_if(lock_query.nr_terms, &lock_sample, 0);
}

#endif /* PERF_BPF_SKEL_LOCK_SAMPLE_MAP_H */
