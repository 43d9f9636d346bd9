/* SPDX-License-Identifier: GPL-2.0 */
/* The source (see sources.h) that reads a named lock's owner. It runs in a filter; read-only. */
#ifndef PERF_BPF_SKEL_LOCK_SOURCE_OWNER_H
#define PERF_BPF_SKEL_LOCK_SOURCE_OWNER_H

#include "fields.h"

/* Is term @i true because the current task is in the owner field of its lock? */
static __always_inline bool owner_source_matches(__u32 i)
{
	const volatile struct lock_bpf_term *term = &lock_query.terms[i];

	return lock_sources.owner.terms >> i & 1 &&
	       lock_may_be_held(lock_sources.owner.hold[i], term->addr, bpf_get_current_task()) &&
	       (!term->contended || lock_has_waiters(lock_sources.owner.hold[i], term->addr));
}

#endif /* PERF_BPF_SKEL_LOCK_SOURCE_OWNER_H */
