/* SPDX-License-Identifier: GPL-2.0 */
/* Names a lock while its object is sure to exist. This runs in any context; see container.h. */
#ifndef PERF_BPF_SKEL_LOCK_NAME_H
#define PERF_BPF_SKEL_LOCK_NAME_H

#include "container.h"
#include "record.h"

/* Fill in the address and the name of @out, which is zeroed. The lock is held as @hold. */
static __always_inline void name_lock(struct held_lock_record *out, __u32 hold, __u64 lock)
{
	static const char format[] = "%pS";
	__u64 cache;

	out->addr = lock;
	out->class = lock_class_of(hold, lock);
	if (out->class)
		return;

	/* For memory that is in no slab, @cache is some other word, and not in kmem_cache. */
	cache = lock_cache_of(lock);
	if (cache && lock_cache_of(cache) == lock_layouts.slabs.kmem_cache) {
		out->flags |= HELD_LOCK_IN_CACHE;
		out->offset = lock_offset_in(cache, lock);
		bpf_probe_read_kernel_str(out->name, sizeof(out->name),
					  (void *)read_u64(cache + lock_layouts.slabs.name));
	} else {
		bpf_snprintf(out->name, sizeof(out->name), format, &lock, sizeof(lock));
	}
}

#endif /* PERF_BPF_SKEL_LOCK_NAME_H */
