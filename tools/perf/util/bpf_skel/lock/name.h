/* SPDX-License-Identifier: GPL-2.0 */
/* Names a lock while its object is sure to exist. This runs in any context; see container.h. */
#ifndef PERF_BPF_SKEL_LOCK_NAME_H
#define PERF_BPF_SKEL_LOCK_NAME_H

#include "instance.h"
#include "record.h"

/* Fill in the address of @out, which is zeroed, and where that is. The lock is held as @hold. */
static __always_inline void locate_lock(struct held_lock_record *out, __u32 hold, __u64 lock)
{
	static const char format[] = "%pS";
	__u64 cache;

	out->addr = lock;
	out->class = lock_class_of(hold, lock);
	if (out->class)
		return;

	cache = checked_cache_of(lock);
	if (cache) {
		out->flags |= HELD_LOCK_IN_CACHE;
		out->offset = lock_offset_in(cache, lock);
		bpf_probe_read_kernel_str(out->name, sizeof(out->name),
					  (void *)read_u64(cache + lock_layouts.slabs.name));
	} else {
		bpf_snprintf(out->name, sizeof(out->name), format, &lock, sizeof(lock));
	}
}

/*
 * Fill in @out, which is zeroed, for the @lock that has this @member and @namesake; see
 * namesake_of(). Return as lock_describe_instance().
 */
static __always_inline __u64 name_lock(struct held_lock_name *out, __u64 lock, __u32 member,
				       __u64 namesake)
{
	static const char format[] = "%ps";
	union lock_member_cell *cell = member ? cell_at(namesake) : NULL;

	if (cell) {
		bpf_probe_read_kernel(out->text, sizeof(out->text), cell->name);
		return lock_describe_instance(&out->instance, member, lock);
	}
	/* A return address can be the first of the next function, so name the byte before it. */
	if (namesake--) {
		out->is_function = true;
		bpf_snprintf(out->text, sizeof(out->text), format, &namesake, sizeof(namesake));
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_NAME_H */
