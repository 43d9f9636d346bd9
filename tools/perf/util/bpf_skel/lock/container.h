/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the slab cache and the class (see classes.h) of a lock. These functions only read, and
 * run in any context. Somebody must hold the lock or wait for it, which keeps the lock's object
 * from being freed.
 */
#ifndef PERF_BPF_SKEL_LOCK_CONTAINER_H
#define PERF_BPF_SKEL_LOCK_CONTAINER_H

#include "memory.h"
#include "slab.h"

/* Upper bounds on the zones of a node and on CPUs, in any kernel configuration. */
#define MAX_ZONES	8
#define MAX_CPUS	8192

static __always_inline __u64 slab_read_u64(void *ctx, __u64 addr)
{
	return read_u64(addr);
}

__noinline __u64 lock_cache_of(__u64 addr)
{
	return slab_cache_of(NULL, &lock_layouts.slabs, addr);
}

/* For memory that is in no slab, the above gives some other word. This gives 0. */
static __always_inline __u64 checked_cache_of(__u64 addr)
{
	__u64 cache = lock_cache_of(addr);

	return cache && lock_cache_of(cache) == lock_layouts.slabs.kmem_cache ? cache : 0;
}

/* The offset of @addr in the slab object that contains it. The object belongs to @cache. */
__noinline __u64 lock_offset_in(__u64 cache, __u64 addr)
{
	const volatile struct lock_slab_layout *slabs = &lock_layouts.slabs;
	__u64 pfn = (head_page_of(NULL, slabs, addr) - slabs->vmemmap) / slabs->page_size;
	__u64 first_object = slabs->direct_map + (pfn << slabs->page_shift) +
			     read_u32(cache + slabs->red_left_pad);

	return (addr - first_object) % read_u32(cache + slabs->size);
}

static __always_inline bool is_in_slab(const volatile struct lock_class_layout *class, __u64 lock)
{
	return lock - class->field == class->instance ||
	       (lock_cache_of(lock) == class->base &&
		lock_offset_in(class->base, lock) == class->field);
}

/*
 * Suppose that @lock is of @class, and read the CPU number from the structure around it. The
 * guess is right if that CPU's copy of the per-CPU variable is this very structure.
 */
static __always_inline bool is_per_cpu(const volatile struct lock_class_layout *class, __u64 lock)
{
	__u64 object = lock - class->field, cpu = read_u32(object + class->link);

	return cpu < MAX_CPUS &&
	       read_u64(class->base + cpu * sizeof(__u64)) + class->instance == object;
}

/*
 * Suppose that @lock is in a struct zone, and read the zone's node pointer. The guess is right
 * if the zone lies in that node's array, and another zone of the array points to the same node.
 */
static __always_inline bool is_in_node(const volatile struct lock_class_layout *class, __u64 lock)
{
	__u64 zone = lock - class->field, node = read_u64(zone + class->link);

	return zone - node < MAX_ZONES * class->size && (zone - node) % class->size == 0 &&
	       (zone != node || read_u64(zone + class->size + class->link) == node) &&
	       read_u64(node + class->link) == node;
}

static __always_inline bool is_of_class(int id, __u32 hold, __u64 lock)
{
	const volatile struct lock_class_layout *class = &lock_layouts.classes[id];

	if (!(class->holds >> hold & 1))
		return false;
	if (lock_classes[id].placement == LOCK_IN_SLAB)
		return is_in_slab(class, lock);
	if (lock_classes[id].placement == LOCK_PER_CPU)
		return is_per_cpu(class, lock);
	return is_in_node(class, lock);
}

/* The enum lock_class_id of @lock, among the classes that this run needs. */
__noinline int lock_class_of(__u32 hold, __u64 lock)
{
#pragma unroll
	for (int id = LOCK_CLASS_NONE + 1; id < LOCK_NR_CLASSES; id++) {
		if (is_of_class(id, hold % LOCK_NR_HOLDS, lock))
			return id;
	}
	return LOCK_CLASS_NONE;
}

#endif /* PERF_BPF_SKEL_LOCK_CONTAINER_H */
