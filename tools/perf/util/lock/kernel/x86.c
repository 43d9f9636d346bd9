// SPDX-License-Identifier: GPL-2.0
/* What perf knows of x86-64: its memory map, and the code that calls a lock function. */
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "util/bpf_skel/stall/layout.h"

#include "kernel.h"

#define CALL_REL32	0xe8
#define JMP_REL32	0xe9
/* The most bytes between the load of a lock's address and the call that it is for. */
#define MAX_GAP		32

/* The length of the instruction at @code if it leaves %rdi alone and does not jump; or 0. */
static int harmless_length(const u8 *code)
{
	/* xor %esi,%esi and xor %edx,%edx */
	if (code[0] == 0x31 && (code[1] == 0xf6 || code[1] == 0xd2))
		return 2;
	/* mov $imm32,%esi and mov $imm32,%edx */
	if (code[0] == 0xbe || code[0] == 0xba)
		return 5;
	/* mov between registers, to any but %rdi */
	if ((code[0] & 0xfa) == 0x48 && code[1] == 0x89 && code[2] >= 0xc0 &&
	    (code[0] & 1 || (code[2] & 7) != 7))
		return 3;
	return 0;
}

/* The function that the code at @addr soon calls or jumps to, with %rdi as it is; or 0. */
static u64 callee_at(struct lock_kernel *kernel, u64 addr)
{
	u8 code[MAX_GAP + 16];
	int at = 0;

	kernel->reader->read(kernel->reader, addr, code, sizeof(code));
	while (at < MAX_GAP && harmless_length(code + at))
		at += harmless_length(code + at);
	if (code[at] != CALL_REL32 && code[at] != JMP_REL32)
		return 0;
	return addr + at + 5 + (s32)get_unaligned_le32(code + at + 1);
}

/* Look for "mov $lock,%rdi; call <a lock function>". */
static u32 x86_find_caller(struct lock_kernel *kernel, u64 lock, u64 start, u64 end, u64 *site)
{
	u8 mov[7] = { 0x48, 0xc7, 0xc7 };
	u32 found = 0;

	if ((s64)lock != (s32)lock)
		return 0;
	put_unaligned_le32(lock, mov + 3);

	/* A raw spinlock may be the first field of another lock, so look further after one. */
	while (!(found & ~(1 << LOCK_RAW_SPINLOCK))) {
		u64 callee;
		u32 kind;

		start = kernel->reader->search(kernel->reader, start, end, mov, sizeof(mov));
		if (!start)
			break;
		start += sizeof(mov);
		callee = callee_at(kernel, start);
		kind = callee ? lock_symbols__kind_of_argument(kernel, callee) : 0;
		if (kind) {
			found = kind;
			*site = start;
		}
	}
	return found;
}

/* A direct call is one byte, and then the distance from its end in four bytes. */
static u64 x86_find_callee(struct lock_kernel *kernel, u64 return_address)
{
	u64 call = lock_kernel__read(kernel, return_address - 5, 5);

	return (u8)call == CALL_REL32 ? return_address + (s32)(call >> 8) : 0;
}

/* The variables for the bases exist only with CONFIG_DYNAMIC_MEMORY_LAYOUT. */
static void x86_find_memory(struct lock_kernel *kernel, struct lock_memory_map *map)
{
	map->direct_map = lock_symbols__value(kernel, "page_offset_base", sizeof(u64)) ?:
			  0xffff888000000000ULL;
	map->vmemmap = lock_symbols__value(kernel, "vmemmap_base", sizeof(u64)) ?:
		       0xffffea0000000000ULL;
	map->nr_pages = lock_symbols__value(kernel, "max_possible_pfn", sizeof(u64));
	map->page_shift = 12;
	/* From __START_KERNEL_map to MODULES_END. The fixmap, which has devices, is above. */
	map->statics = 0xffffffff80000000ULL;
	map->statics_size = 0x7e000000;
}

/* Likewise, these variables exist only with five levels and with memory encryption. */
static void x86_find_paging(struct lock_kernel *kernel, struct stall_paging *paging)
{
	paging->frame_0 = paging->direct_map;
	paging->top_table = lock_symbols__variable(kernel, "init_top_pgt");
	paging->top_shift = lock_symbols__value(kernel, "pgdir_shift", sizeof(u32)) ?: 39;
	paging->address_mask = ~0ULL;
	paging->frame_mask = (lock_symbols__value(kernel, "physical_mask", sizeof(u64)) ?: ~0ULL) &
			     ((1ULL << 52) - LOCK_PAGE_SIZE);
	/* PSE. */
	paging->leaf_mask = 0x80;
	paging->leaf_bits = 0x80;
	/* PWT and PCD. */
	paging->device_mask = 0x18;
}

const struct lock_arch lock_arch_x86 = {
	.machine	= "x86_64",
	/* The interrupt is an NMI, and nmi_handle() calls rcu_read_lock(). */
	.pmi_rcu_depth	= 1,
	.has_kprobe_hooks = true,
	.find_memory	= x86_find_memory,
	.find_caller	= x86_find_caller,
	.find_paging	= x86_find_paging,
	.find_callee	= x86_find_callee,
};
