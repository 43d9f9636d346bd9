/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looks a lock up in the table of member-table.h. These functions only read, and run in any
 * context. As in container.h, somebody must hold the lock or wait for it.
 */
#ifndef PERF_BPF_SKEL_LOCK_MEMBER_H
#define PERF_BPF_SKEL_LOCK_MEMBER_H

#include "container.h"
#include "member-table.h"

/* No lookup gets near this many cells. */
#define MAX_CELLS_SEEN	4096
#define NO_CPU		(-1)

/* User space puts its own in the place of this one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union lock_member_cell));
	__uint(max_entries, 1);
} lock_members SEC(".maps");

static __always_inline union lock_member_cell *cell_at(__u32 index)
{
	return lookup_if(lock_layouts.members.nr_chains, &lock_members, index);
}

/* The member that lock_member_of() has returned the @index of; or NULL. */
static __always_inline struct lock_member *member_at(__u32 index)
{
	return index ? (struct lock_member *)cell_at(index) : NULL;
}

/* Is @addr in the kernel's image or a module's, and so in some symbol? */
static __always_inline bool is_static(__u64 addr)
{
	return addr - lock_layouts.members.statics < lock_layouts.members.statics_size;
}

/*
 * Until a struct is proved, what is taken for a pointer in it can be anything, such as the address
 * of a device's registers, which reading can change. So only the direct map and symbols are read.
 */
static __always_inline bool is_ram(__u64 addr)
{
	const volatile struct lock_slab_layout *slabs = &lock_layouts.slabs;

	return (addr - slabs->direct_map) >> slabs->page_shift < slabs->nr_pages ||
	       (is_static(addr) &&
		addr - lock_layouts.members.gap >= lock_layouts.members.gap_size);
}

/* The CPU whose copy of the per-CPU address @per_cpu is at @addr, or NO_CPU. */
static __always_inline int cpu_of(__u64 addr, __u64 per_cpu)
{
	const volatile struct lock_class_layout *class = &lock_layouts.classes[LOCK_CLASS_RQ_LOCK];
	__u64 runqueue = addr - per_cpu + class->instance;

	if (!class->holds || !is_ram(runqueue) || !is_per_cpu(class, runqueue + class->field))
		return NO_CPU;
	return read_u32(runqueue + class->link);
}

/* The value of @path for the struct at @self, or 0. */
static __always_inline __u64 follow_path(const struct lock_path *path, __u64 self)
{
	__u64 value = (path->start ?: self) + path->offsets[0];

#pragma unroll
	for (__u32 i = 1; i < LOCK_MAX_STEPS && i < path->nr; i++) {
		if (!is_ram(value))
			return 0;
		value = read_u64(value) + path->offsets[i];
	}
	return value;
}

/* Does the struct at @self pass the test in cell @index? */
__noinline int lock_test_passes(__u32 index, __u64 self)
{
	union lock_member_cell *cell = cell_at(index);
	__u64 left;

	if (!cell)
		return false;
	left = follow_path(&cell->test.left, self);
	return (__s64)left < 0 &&
	       (!cell->test.right.nr || left == follow_path(&cell->test.right, self));
}

/**
 * struct member_search - one lookup
 * @keys: the present one, and those that are left; then 0
 * @lock: its address
 * @kinds: that it can be
 * @size: of its slab object, or 0
 * @at: the next cell to look at, or 0 at the end of a chain
 * @found: the cell that fits
 */
struct member_search {
	__u64 keys[4];
	__u64 lock;
	__u64 kinds;
	__u64 size;
	__u64 at;
	__u64 found;
};

static __always_inline bool member_fits(struct lock_member *member, struct member_search *search)
{
	if (member->key != search->keys[0] || !(member->kinds & search->kinds) || !member->name)
		return false;
	/* kmalloc() rounds a size up to less than twice as much. */
	if (member->size && search->size - member->size >= member->size)
		return false;
	if (member->per_cpu && cpu_of(search->lock, member->per_cpu) == NO_CPU)
		return false;
#pragma unroll
	for (__u32 i = 0; i < LOCK_MAX_TESTS && i < member->nr_tests; i++) {
		if (!lock_test_passes(member->tests + i, search->lock - member->offset))
			return false;
	}
	return true;
}

static long member_step(__u64 i, struct member_search *search)
{
	struct lock_member *member;

	if (!search->at) {
		search->keys[0] = search->keys[1];
		search->keys[1] = search->keys[2];
		search->keys[2] = search->keys[3];
		search->keys[3] = 0;
		search->at = lock_member_chain(search->keys[0], lock_layouts.members.nr_chains);
	}
	member = member_at(search->at);
	if (!member || !search->keys[0])
		return 1;
	if (member_fits(member, search)) {
		search->found = search->at;
		return 1;
	}
	search->at = member->next;
	return 0;
}

/* The index of the struct lock_member of @lock, which is of one of @kinds; or 0. */
__noinline __u32 lock_member_of(__u32 kinds, __u64 lock)
{
	const volatile struct lock_slab_layout *slabs = &lock_layouts.slabs;
	struct member_search search = { .lock = lock, .kinds = kinds };
	__u64 cache, offset = lock - slabs->vmemmap;

	if (!lock_layouts.members.nr_chains)
		return 0;
	cache = checked_cache_of(lock);
	search.keys[3] = lock_member_key(LOCK_AT_ANY, 0, 0);
	if (cache) {
		offset = lock_offset_in(cache, lock);
		search.size = read_u32(cache + lock_layouts.members.object_size);
		search.keys[1] = lock_member_key(LOCK_AT_CACHE, cache, offset);
		search.keys[2] = lock_member_key(LOCK_AT_OBJECT, 0, offset);
	} else if (offset < slabs->nr_pages * slabs->page_size) {
		search.keys[1] = lock_member_key(LOCK_AT_PAGE, 0, offset % slabs->page_size);
	} else {
		search.keys[1] = lock_member_key(LOCK_AT_ADDRESS, lock, 0);
		search.keys[2] = lock_member_key(LOCK_AT_PER_CPU, 0, lock % LOCK_PAGE_SIZE);
	}
	bpf_loop(MAX_CELLS_SEEN, member_step, &search, 0);
	return search.found;
}

/* The same for a lock that is held as @hold. */
static __always_inline __u32 member_of_hold(__u32 hold, __u64 lock)
{
	return lock_member_of(1 << hold % LOCK_READ_BIT, lock);
}

/*
 * What a lock is called after, beside its class or symbol: the cell with the name of its @member.
 * Or if it has none of the three, @ip, where it was acquired. Otherwise 0.
 */
static __always_inline __u64 namesake_of(__u32 member, __u32 class, __u64 lock, __u64 ip)
{
	struct lock_member *found = member_at(member);

	if (found)
		return found->name;
	return class || is_static(lock) ? 0 : ip;
}

#endif /* PERF_BPF_SKEL_LOCK_MEMBER_H */
