/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells memory from a device's registers on x86-64, for both user space and BPF. A word of a stack
 * that may be a lock's address may as well be one that ioremap() returned, and to read from there
 * can change the device's state or hang the machine. This takes no lock and works in any context.
 */
#ifndef PERF_BPF_SKEL_STALL_X86_PAGING_H
#define PERF_BPF_SKEL_STALL_X86_PAGING_H

#include "layout.h"

/* The kernel's image and the modules are between these. */
#define X86_IMAGE_START		0xffffffff80000000ULL
#define X86_FIXMAP_START	0xffffffffff000000ULL

#define X86_PAGE_SHIFT		12
#define X86_TABLE_SHIFT		9
#define X86_MAX_LEVELS		5
#define X86_ENTRY_PRESENT	0x01
/* PWT and PCD. A device's mapping has one of them, and memory's has neither. */
#define X86_ENTRY_UNCACHED	0x18
#define X86_ENTRY_HUGE		0x80

/* Is the kernel address @addr surely ordinary memory, or else not mapped at all? */
static __always_inline bool is_memory(void *ctx, const volatile struct stall_layout *at, __u64 addr)
{
	__u64 table = at->top_table, entry, index;
	int shift = at->top_shift;

	if ((addr >= X86_IMAGE_START && addr < X86_FIXMAP_START) ||
	    addr - at->direct_map < at->direct_map_size)
		return true;
	for (int i = 0; table && (__s64)addr < 0 && i < X86_MAX_LEVELS; i++) {
		index = (addr >> shift) % (1 << X86_TABLE_SHIFT);
		entry = holder_read(ctx, table + index * sizeof(entry));
		if (!(entry & X86_ENTRY_PRESENT))
			break;
		if (shift == X86_PAGE_SHIFT || entry & X86_ENTRY_HUGE)
			return !(entry & X86_ENTRY_UNCACHED);
		table = at->direct_map + (entry & at->frame_mask);
		shift -= X86_TABLE_SHIFT;
	}
	return false;
}

#endif /* PERF_BPF_SKEL_STALL_X86_PAGING_H */
