/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells memory from a device's registers, for both user space and BPF. A word of a stack that may
 * be a lock's address may as well be one that ioremap() returned, and to read from there can change
 * the device's state or hang the machine. This takes no lock and works in any context.
 */
#ifndef PERF_BPF_SKEL_STALL_PAGING_H
#define PERF_BPF_SKEL_STALL_PAGING_H

#include "layout.h"

/* The file that includes this one defines how kernel memory is read. It is passed @ctx. */
static __always_inline __u64 holder_read(void *ctx, __u64 addr);

/* These are the same on x86-64 and arm64. */
#define PAGING_MAX_LEVELS	5
#define PAGING_PRESENT		1
#define PAGING_ENTRY_SHIFT	3

/* The last entry of the kernel's page tables for @addr, or 0 if that is not mapped or not known. */
static __always_inline __u64 leaf_entry(void *ctx, const volatile struct stall_paging *at,
					__u64 addr)
{
	int shift = at->top_shift, level_bits = at->page_shift - PAGING_ENTRY_SHIFT;
	__u64 table = at->top_table, entry, index;

	for (int i = 0; table && (__s64)addr < 0 && i < PAGING_MAX_LEVELS; i++) {
		index = (addr & at->address_mask) >> shift & ((1 << level_bits) - 1);
		entry = holder_read(ctx, table + index * sizeof(entry));
		if (!(entry & PAGING_PRESENT))
			break;
		if (shift == (int)at->page_shift || (entry & at->leaf_mask) == at->leaf_bits)
			return entry;
		table = at->frame_0 + (entry & at->frame_mask);
		shift -= level_bits;
	}
	return 0;
}

/* Is the kernel address @addr surely ordinary memory, or else not mapped at all? */
static __always_inline bool is_memory(void *ctx, const volatile struct stall_paging *at, __u64 addr)
{
	__u64 entry;

	if (addr - at->statics < at->statics_size || addr - at->direct_map < at->direct_map_size)
		return true;
	entry = leaf_entry(ctx, at, addr);
	return entry && !(entry & at->device_mask);
}

/* If a @word of a kernel stack is a return address, that without its signature. */
static __always_inline __u64 as_return_address(const volatile struct stall_paging *at, __u64 word)
{
	/* A signature leaves bit 55 alone, which is set in the kernel's addresses. */
	return word | (at->signature_mask & (__s64)(word << 8) >> 63);
}

#endif /* PERF_BPF_SKEL_STALL_PAGING_H */
