/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Maps an address to its slab cache. BPF does this for each held lock. User space first runs
 * the same code on objects whose cache it knows, to check that the result is right on this
 * kernel.
 */
#ifndef PERF_BPF_SKEL_LOCK_SLAB_H
#define PERF_BPF_SKEL_LOCK_SLAB_H

#include "compat.h"
#include "layout.h"

/* The file that includes this one defines how kernel memory is read. It is passed @ctx. */
static __always_inline __u64 slab_read_u64(void *ctx, __u64 addr);

/* The first struct page of the allocation that @addr is in, or 0 outside the direct map. */
static __always_inline __u64 head_page_of(void *ctx, const volatile struct lock_slab_layout *slabs,
					  __u64 addr)
{
	__u64 pfn = (addr - slabs->direct_map) >> slabs->page_shift, page;

	if (!slabs->direct_map || pfn >= slabs->nr_pages)
		return 0;
	page = slabs->vmemmap + pfn * slabs->page_size;
	return compound_head_of(page, slab_read_u64(ctx, page + slabs->compound_info));
}

/* If @addr is in no slab, this returns some other word, which is not the address of a cache. */
static __always_inline __u64 slab_cache_of(void *ctx, const volatile struct lock_slab_layout *slabs,
					   __u64 addr)
{
	__u64 slab = head_page_of(ctx, slabs, addr);

	return slab ? slab_read_u64(ctx, slab + slabs->slab_cache) : 0;
}

#endif /* PERF_BPF_SKEL_LOCK_SLAB_H */
