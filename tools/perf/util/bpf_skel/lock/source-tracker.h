/* SPDX-License-Identifier: GPL-2.0 */
/* The source that reads the list of CONFIG_LOCK_TRACKER. It runs in a filter. */
#ifndef PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H
#define PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H

#include "common.h"

/* Fill in the list of held locks of @sample. */
static __always_inline void tracker_source_list(struct lock_sample *sample, __u32 sampler)
{
	if (lock_sources.tracker.terms && !(sampler & SAMPLER_IN_USER))
		sample->nr = bpf_lock_tracker_read(sample->holds, sizeof(sample->holds));
}

#endif /* PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H */
