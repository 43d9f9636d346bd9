/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The constants, the map and the helpers that all BPF programs behind lock terms share. A lock
 * term is one lock_held() or lock_contended() in a filter.
 *
 * The functions in this directory that are not static are global so that the verifier
 * walks each of them once, and not once for every path that leads to it.
 */
#ifndef PERF_BPF_SKEL_LOCK_COMMON_H
#define PERF_BPF_SKEL_LOCK_COMMON_H

#include "memory.h"
#include "results.h"
#include "sources.h"

const volatile struct lock_bpf_query lock_query;
const volatile struct lock_source_configs lock_sources;

/* One map for all programs of a perf command. User space creates it, and reads it by mmap(). */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_seen));
	__uint(max_entries, 1);
} lock_seen SEC(".maps");

static __always_inline struct lock_seen *get_seen(void)
{
	return lookup_if(lock_query.nr_terms, &lock_seen, 0);
}

/* Every CPU reads the words of struct lock_seen, so write one only if that changes it. */
static __always_inline void set_bits(__u64 *word, __u64 bits)
{
	if (bits & ~*word)
		__sync_fetch_and_or(word, bits);
}

#endif /* PERF_BPF_SKEL_LOCK_COMMON_H */
