/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a lock is part of. This runs when a sample fires, on a lock that the sampled
 * context holds, which keeps the object and its slab as they are.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_CLASS_H
#define PERF_UTIL_BPF_SKEL_LOCK_CLASS_H

#include "lock-probe.h"

#define SLAB_PAGE_SHIFT	12
/* More than any kernel has. */
#define MAX_ZONES	8
#define MAX_CPUS	8192

/* The first struct page of the allocation that @addr is in, or 0. */
static __always_inline __u64 head_page_of(__u64 addr)
{
	__u64 pfn = (addr - lock_plan.slabs.direct_map) >> SLAB_PAGE_SHIFT, page;

	if (!lock_plan.slabs.direct_map || pfn >= lock_plan.slabs.nr_pages)
		return 0;
	page = lock_plan.slabs.vmemmap + pfn * lock_plan.slabs.page_size;
	return compound_head_of(page, read_u64(page + lock_plan.slabs.head));
}

/* If @addr is in no slab this is some other word, but not the address of a cache. */
__noinline __u64 lock_cache_of(__u64 addr)
{
	__u64 slab = head_page_of(addr);

	return slab ? read_u64(slab + lock_plan.slabs.cache) : 0;
}

/* How far @addr is into its object of @cache. */
__noinline __u64 lock_offset_in(__u64 cache, __u64 addr)
{
	__u64 pfn = (head_page_of(addr) - lock_plan.slabs.vmemmap) / lock_plan.slabs.page_size;
	__u64 first = lock_plan.slabs.direct_map + (pfn << SLAB_PAGE_SHIFT) +
		      read_u32(cache + lock_plan.slabs.pad);

	return (addr - first) % read_u32(cache + lock_plan.slabs.size);
}

static __always_inline bool is_in_cache(const volatile struct lock_member *member, __u64 lock)
{
	return lock - member->offset == member->first ||
	       (lock_cache_of(lock) == member->home &&
		lock_offset_in(member->home, lock) == member->offset);
}

/* A runqueue knows its CPU, and the CPU where its runqueue is. */
static __always_inline bool is_in_runqueue(const volatile struct lock_member *member, __u64 lock)
{
	__u64 rq = lock - member->offset, cpu = read_u32(rq + member->link);

	return cpu < MAX_CPUS && read_u64(member->home + cpu * sizeof(__u64)) + member->first == rq;
}

/* A zone knows its node, which starts with the array of its zones. */
static __always_inline bool is_in_zone(const volatile struct lock_member *member, __u64 lock)
{
	__u64 zone = lock - member->offset, node = read_u64(zone + member->link);

	return zone - node < MAX_ZONES * member->size && (zone - node) % member->size == 0 &&
	       (zone != node || read_u64(zone + member->size + member->link) == node) &&
	       read_u64(node + member->link) == node;
}

#define IS_CLASS(class, test) \
	(lock_plan.classes[class].holds >> hold & 1 && test(&lock_plan.classes[class], lock))

/* An enum known_lock, among those that the plan needs. */
__noinline int lock_class_of(__u32 hold, __u64 lock)
{
	hold %= LOCK_NR_HOLDS;
	if (IS_CLASS(LOCK_CLASS_MMAP_LOCK, is_in_cache))
		return LOCK_CLASS_MMAP_LOCK;
	if (IS_CLASS(LOCK_CLASS_SIGLOCK, is_in_cache))
		return LOCK_CLASS_SIGLOCK;
	if (IS_CLASS(LOCK_CLASS_RQ_LOCK, is_in_runqueue))
		return LOCK_CLASS_RQ_LOCK;
	if (IS_CLASS(LOCK_CLASS_ZONE_LOCK, is_in_zone))
		return LOCK_CLASS_ZONE_LOCK;
	return LOCK_CLASS_NONE;
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_CLASS_H */
