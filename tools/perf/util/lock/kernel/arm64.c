// SPDX-License-Identifier: GPL-2.0
/*
 * What perf knows of arm64: its memory map, and the code that calls a lock function. The map hangs
 * on the kernel's version, page size and VA_BITS, so it is worked out from the kernel's variables.
 */
#include <stdlib.h>
#include <unistd.h>
#include <linux/kernel.h>

#include "util/bpf_skel/stall/paging.h"

#include "kernel.h"

/* The image and the modules are within this many bytes, so that a relocation reaches them all. */
#define STATICS_SIZE	(1ULL << 31)
#define IMAGE_ALIGN	(2ULL << 20)

/* What CONFIG_ARM64_VA_BITS can be, and what a CPU can make of 52. */
static const int va_bits_choices[] = { 52, 48, 47, 42, 39, 36 };

static u64 value_of(struct lock_kernel *kernel, const char *variable)
{
	return lock_symbols__value(kernel, variable, sizeof(u64));
}

/*
 * What is added to a physical address to find it in the linear map, or 0. With a VA_BITS that is
 * too large, an object in that map would seem to be far beyond the end of memory.
 */
static u64 find_frame_0(struct lock_kernel *kernel, int page_shift)
{
	u64 object = value_of(kernel, "kmem_cache"), first = value_of(kernel, "memstart_addr");
	u64 max_pfn = value_of(kernel, "max_pfn");

	for (size_t i = 0; i < ARRAY_SIZE(va_bits_choices); i++) {
		u64 frame_0 = -(1ULL << va_bits_choices[i]) - first;

		if ((object - frame_0) >> page_shift < max_pfn)
			return frame_0;
	}
	return 0;
}

/* The struct page that page frame 0 would have. Each section of memory has that, and some flags. */
static u64 find_vmemmap(struct lock_kernel *kernel, int page_shift)
{
	int size = lock_kernel__fact(kernel, LOCK_FACT_SIZE, "mem_section");
	int field = lock_kernel__offset(kernel, "mem_section", "section_mem_map");
	u64 nr = value_of(kernel, "__highest_present_section_nr"), per_root, root;

	if (size <= 0 || field < 0)
		return 0;
	per_root = (1 << page_shift) / size;
	root = value_of(kernel, "mem_section") + nr / per_root * sizeof(u64);
	root = lock_kernel__read(kernel, root, sizeof(u64));
	return lock_kernel__read(kernel, root + nr % per_root * size + field, sizeof(u64)) &
	       -(u64)LOCK_PAGE_SIZE;
}

static void arm64_find_memory(struct lock_kernel *kernel, struct lock_memory_map *map)
{
	u64 first_pfn = value_of(kernel, "min_low_pfn"), frame_0;
	const struct lock_symbol *text = lock_symbols__in_vmlinux(kernel, "_stext");

	map->page_shift = __builtin_ctz(getpagesize());
	map->statics = value_of(kernel, "module_plt_base");
	map->statics_size = map->statics ? STATICS_SIZE : 0;
	/* Without KASLR the image starts near vmalloc space, and ioremap() can go before it. */
	if (text) {
		map->gap = (text->addr - 1) & -IMAGE_ALIGN;
		map->gap_size = text->addr - map->gap;
	}
	frame_0 = find_frame_0(kernel, map->page_shift);
	if (!frame_0)
		return;
	/* Memory does not start at frame 0, and what is below the vmemmap can be a device. */
	map->direct_map = frame_0 + (first_pfn << map->page_shift);
	map->nr_pages = value_of(kernel, "max_pfn") - first_pfn;
	map->vmemmap = find_vmemmap(kernel, map->page_shift) +
		       first_pfn * lock_kernel__fact(kernel, LOCK_FACT_SIZE, "page");
}

static __always_inline __u64 holder_read(void *kernel, __u64 addr)
{
	return lock_kernel__read(kernel, addr, sizeof(u64));
}

/* The tables have the right shape if they lead from a variable of the image to where it is. */
static void arm64_find_paging(struct lock_kernel *kernel, struct stall_paging *paging)
{
	u64 variable = lock_symbols__variable(kernel, "init_task");
	u64 physical = variable - value_of(kernel, "kimage_voffset");
	int level_bits = paging->page_shift - PAGING_ENTRY_SHIFT;
	u64 block = 1ULL << (paging->page_shift + level_bits);

	/* There can be a device among those, which the tables tell. */
	paging->statics_size = 0;
	/* Right for 48 bits or more. With fewer, some return addresses are not recognised. */
	paging->signature_mask = -(1ULL << 48);
	paging->frame_0 = find_frame_0(kernel, paging->page_shift);
	paging->frame_mask = (1ULL << 48) - (1 << paging->page_shift);
	/* A table has bit 1, and a block has not. */
	paging->leaf_mask = 2;
	/* Of the memory types in AttrIndx, only MT_NORMAL and MT_NORMAL_TAGGED are below 2. */
	paging->device_mask = 0x18;
	/* An entry has the bits of a physical address above 48 in other places. */
	if (!paging->frame_0 ||
	    (paging->direct_map + paging->direct_map_size - paging->frame_0) >> 48)
		return;

	paging->top_table = lock_symbols__variable(kernel, "swapper_pg_dir");
	for (size_t i = 0; i < ARRAY_SIZE(va_bits_choices); i++) {
		int bits = va_bits_choices[i];
		u64 entry;

		paging->address_mask = (1ULL << bits) - 1;
		paging->top_shift = bits - 1 - (bits - 1 - paging->page_shift) % level_bits;
		entry = leaf_entry(kernel, paging, variable);
		if (entry && physical - (entry & paging->frame_mask) < block) {
			paging->signature_mask |= ~paging->address_mask;
			return;
		}
	}
	paging->top_table = 0;
}

/* The instructions that are followed from the one that makes an address. */
#define MAX_GAP		96
/* An address is made from that of a section anchor, which is at most this far from it. */
#define MAX_ANCHOR	(2 * LOCK_PAGE_SIZE)
#define CHUNK		(16 * LOCK_PAGE_SIZE)
/* x0 to x18, and the link register. */
#define CALLER_SAVED	0x4007ffff

#define IS_ADRP(insn)		(((insn) & 0x9f000000) == 0x90000000)
#define IS_ADD_OR_SUB(insn)	(((insn) & 0xbf800000) == 0x91000000)
#define IS_MOV(insn)		(((insn) & 0xffe0ffe0) == 0xaa0003e0)
#define IS_B_OR_BL(insn)	(((insn) & 0x7c000000) == 0x14000000)
#define IS_BL(insn)		((insn) >> 26 == 0x25)
#define IS_CONDITIONAL(insn)	((insn) >> 24 == 0x54 || ((insn) & 0x7c000000) == 0x34000000)
#define IS_SYSTEM(insn)		((insn) >> 22 == 0x354)
#define IS_CONTROL(insn)	(((insn) & 0x1c000000) == 0x14000000)
#define IS_LOAD_OR_STORE(insn)	(((insn) & 0x0a000000) == 0x08000000)
/* These two have an offset, and do not change their base register. */
#define IS_ONE_REGISTER(insn)	(((insn) & 0x3b000000) == 0x39000000)
#define IS_PAIR(insn)		(((insn) & 0x3b800000) == 0x29000000)

/* The number of the register whose field starts at bit @at. */
#define REGISTER(insn, at)	((insn) >> (at) & 31)

/* The page that the ADRP @insn at @pc makes. */
static u64 page_of(u64 pc, u32 insn)
{
	s64 pages = (s32)(insn >> 5 << 13) >> 11 | (insn >> 29 & 3);

	return (pc & -(u64)LOCK_PAGE_SIZE) + pages * LOCK_PAGE_SIZE;
}

/* What an ADD or SUB adds. */
static s64 addend_of(u32 insn)
{
	s64 addend = (insn >> 10 & 0xfff) << (insn >> 22 & 1 ? 12 : 0);

	return insn >> 30 & 1 ? -addend : addend;
}

/* Where the B or BL @insn at @pc leads. A module gets to a distant function by way of its PLT. */
static u64 target_of(struct lock_kernel *kernel, u64 pc, u32 insn)
{
	const u32 br_x16 = 0xd61f0200;
	u64 target = pc + ((s32)(insn << 6) >> 4);
	u32 plt[3];

	kernel->reader->read(kernel->reader, target, plt, sizeof(plt));
	if (IS_ADRP(plt[0]) && IS_ADD_OR_SUB(plt[1]) && plt[2] == br_x16)
		return page_of(target, plt[0]) + addend_of(plt[1]);
	return target;
}

/* The registers that @insn, which is no branch, may write, as a bit mask. */
static u32 written_by(u32 insn)
{
	u32 first = 1U << REGISTER(insn, 0), second = 1U << REGISTER(insn, 10);

	if (!IS_LOAD_OR_STORE(insn))
		return first;
	if (IS_ONE_REGISTER(insn))
		return insn >> 22 & 3 ? first : 0;
	if (IS_PAIR(insn))
		return insn >> 22 & 1 ? first | second : 0;
	return first | second | 1U << REGISTER(insn, 5) | 1U << REGISTER(insn, 16);
}

/*
 * Run the @code at @pc, which starts with an ADRP, as if no conditional branch were taken. If that
 * passes @lock to a lock function, return the lock's kind as a bit, and set *@site.
 */
static u32 follow_address(struct lock_kernel *kernel, u64 lock, u64 pc, const u32 *code, u64 *site)
{
	u64 values[32];
	u32 known = 0;

	for (int i = 0; i < MAX_GAP && (known || !i); i++, pc += sizeof(*code)) {
		u32 insn = code[i], to = REGISTER(insn, 0), kind;
		u32 from = REGISTER(insn, IS_MOV(insn) ? 16 : 5);

		if (IS_ADRP(insn) && !i) {
			values[to] = page_of(pc, insn);
			known |= 1U << to;
		} else if ((IS_MOV(insn) || IS_ADD_OR_SUB(insn)) && known >> from & 1) {
			values[to] = values[from] + (IS_MOV(insn) ? 0 : addend_of(insn));
			known |= 1U << to;
		} else if (IS_B_OR_BL(insn)) {
			bool passed = known & 1 && values[0] == lock;
			u64 callee = passed ? target_of(kernel, pc, insn) : 0;

			kind = callee ? lock_symbols__kind_of_argument(kernel, callee) : 0;
			if (kind) {
				*site = pc;
				return kind;
			}
			known &= IS_BL(insn) ? ~CALLER_SAVED : 0;
		} else if (!IS_CONTROL(insn) || IS_SYSTEM(insn)) {
			known &= ~written_by(insn);
		} else if (!IS_CONDITIONAL(insn)) {
			known = 0;
		}
		/* Number 31 is the stack pointer or zero. */
		known &= ~(1U << 31);
	}
	return 0;
}

static u32 arm64_find_caller(struct lock_kernel *kernel, u64 lock, u64 start, u64 end, u64 *site)
{
	const size_t size = CHUNK + MAX_GAP * sizeof(u32);
	u32 *code = malloc(size), found = 0;

	/* A raw spinlock may be the first field of another lock, so look further after one. */
	for (; code && start < end && !(found & ~(1 << LOCK_RAW_SPINLOCK)); start += CHUNK) {
		size_t nr = min((u64)CHUNK, end - start) / sizeof(*code);

		kernel->reader->read(kernel->reader, start, code, size);
		for (size_t i = 0; i < nr && !(found & ~(1 << LOCK_RAW_SPINLOCK)); i++) {
			u64 pc = start + i * sizeof(*code);

			if (IS_ADRP(code[i]) &&
			    lock - page_of(pc, code[i]) + MAX_ANCHOR < 2 * MAX_ANCHOR)
				found = follow_address(kernel, lock, pc, code + i, site) ?: found;
		}
	}
	free(code);
	return found;
}

static u64 arm64_find_callee(struct lock_kernel *kernel, u64 return_address)
{
	u64 pc = return_address - sizeof(u32);
	u32 insn = lock_kernel__read(kernel, pc, sizeof(insn));

	return IS_BL(insn) ? target_of(kernel, pc, insn) : 0;
}

const struct lock_arch lock_arch_arm64 = {
	.machine	= "aarch64",
	.has_kprobe_hooks = true,
	.find_memory	= arm64_find_memory,
	.find_caller	= arm64_find_caller,
	.find_paging	= arm64_find_paging,
	.find_callee	= arm64_find_callee,
};
