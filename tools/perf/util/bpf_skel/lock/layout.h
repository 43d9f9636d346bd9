/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the running kernel keeps things. User space works these out from BTF and kallsyms,
 * and BPF programs get them as load-time constants.
 */
#ifndef PERF_BPF_SKEL_LOCK_LAYOUT_H
#define PERF_BPF_SKEL_LOCK_LAYOUT_H

#include "classes.h"
#include "kinds.h"

/* The most that lock_read_memory.bpf.c copies at once. No kernel has smaller pages. */
#define LOCK_PAGE_SIZE	4096

/**
 * struct lock_bits - a test of 32 bits in a lock
 * @offset: of the 32-bit word in the lock
 * @mask: the bits to test; 0 if this kind of lock has no such test
 * @idle: the test is true if any bit in @mask differs from this value
 */
struct lock_bits {
	__u32 offset;
	__u32 mask;
	__u32 idle;
};

/**
 * struct lock_layout - the fields of one kind of lock in one mode (a "hold"; see kinds.h)
 * @owner_mask: the bits of the owner field that are the task's address; 0 if there is none
 * @owner_offset: where that field is
 * @wait_list: the offset of the list of waiters, if @waiters cannot tell; or 0
 * @held: true while some task holds the lock in this mode
 * @busy: true while a trylock would fail
 * @waiters: either is true while some task waits
 *
 * With an owner field, "does this task hold the lock?" has an exact answer. Without
 * one, the answer can only be "no" or "maybe".
 */
struct lock_layout {
	__u64 owner_mask;
	__u32 owner_offset;
	__u32 wait_list;
	struct lock_bits held;
	struct lock_bits busy;
	struct lock_bits waiters[2];
};

/**
 * struct lock_slab_layout - how to get from an address to its slab cache
 * @direct_map: where the first page of memory is mapped; 0 if the way is not known, or not needed
 * @nr_pages: in the direct map
 * @vmemmap: the struct page of that page
 * @kmem_cache: the cache from which each struct kmem_cache is allocated
 * @page_shift: as PAGE_SHIFT
 * @page_size: the size of a struct page
 * @compound_info: the offset in a struct page of the field that compound_head_of() takes
 * @slab_cache: the offset of slab_cache in struct slab
 * @size: the offset of size in struct kmem_cache; that field is the stride of the objects
 * @red_left_pad: the offset of red_left_pad, the number of bytes before the first object
 * @name: the offset of name in struct kmem_cache
 */
struct lock_slab_layout {
	__u64 direct_map;
	__u64 nr_pages;
	__u64 vmemmap;
	__u64 kmem_cache;
	__u32 page_shift;
	__u32 page_size;
	__u32 compound_info;
	__u32 slab_cache;
	__u32 size;
	__u32 red_left_pad;
	__u32 name;
};

/**
 * struct lock_class_layout - a struct lock_class_info, in this kernel's numbers
 * @holds: the set of holds that a lock of the class can have; 0 if the class is not needed
 * @field: the offset of the lock in the structure
 * @link: the offset of the structure's CPU number or node pointer
 * @size: of the structure
 * @base: the address of the slab cache, or of the table of per-CPU offsets
 * @instance: the address of the static instance, or of the per-CPU variable
 */
struct lock_class_layout {
	__u32 holds;
	__u32 field;
	__u32 link;
	__u32 size;
	__u64 base;
	__u64 instance;
};

/**
 * struct lock_member_layout - what names a lock by its struct; all 0 if nothing is to be named
 * @statics: the lowest address that the kernel's image or a module can have
 * @statics_size: the bytes from there that they can be in
 * @gap: the start of a part of those that can be a device instead
 * @gap_size: of that part
 * @nr_chains: of the table in member-table.h
 *
 * The rest are the offsets of the kernel's fields that tell a slab object's size and a lock's
 * instance. @mm_owner is 0 if there is no such field.
 */
struct lock_member_layout {
	__u64 statics;
	__u64 statics_size;
	__u64 gap;
	__u64 gap_size;
	__u32 nr_chains;
	/* private: */
	__u32 object_size;
	__u32 i_dentry, d_alias, d_inode, d_name;
	__u32 mm_owner, task_mm, task_flags, group_leader, tgid, comm;
	__u32 zone_pgdat, zone_name, node_id;
};

/**
 * struct lock_layouts - all of the above
 * @holds: indexed by hold
 * @slabs: filled in if a term or a recorded name needs it
 * @classes: indexed by enum lock_class_id
 * @members: filled in on the same terms as @slabs
 * @spinning: the holds whose holder stays on its CPU
 * @rt: the kernel is PREEMPT_RT
 */
struct lock_layouts {
	struct lock_layout holds[LOCK_NR_HOLDS];
	struct lock_slab_layout slabs;
	struct lock_class_layout classes[LOCK_NR_CLASSES];
	struct lock_member_layout members;
	__u32 spinning;
	__u32 rt;
};

#endif /* PERF_BPF_SKEL_LOCK_LAYOUT_H */
