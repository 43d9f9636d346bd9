/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table by which a lock gets a name such as inode.i_rwsem: a struct and its member. User space
 * makes it from BTF (see util/lock/kernel/members.h), and BPF looks locks up in it (see member.h).
 *
 * The table is an array of cells, which refer to each other by their index. Cell 0 is not used.
 * Then come the heads of a hash table's chains, and then all other cells.
 */
#ifndef PERF_BPF_SKEL_LOCK_MEMBER_TABLE_H
#define PERF_BPF_SKEL_LOCK_MEMBER_TABLE_H

#include "name-record.h"

#define LOCK_MAX_TESTS	3
#define LOCK_MAX_STEPS	4

/* How a lock is looked up, and the two numbers that make its key; see lock_member_key(). */
enum lock_place {
	/* A slab cache that has only one struct, and the offset in its object. */
	LOCK_AT_CACHE = 1,
	/* 0, and the offset in an object of any cache. */
	LOCK_AT_OBJECT,
	/* The lock's address, and 0. */
	LOCK_AT_ADDRESS,
	/* 0, and the offset in a page, which all CPUs' copies of a per-CPU lock have in common. */
	LOCK_AT_PER_CPU,
	/* 0, and the offset in a struct page. */
	LOCK_AT_PAGE,
	/* 0 and 0. The struct can be a part of any other. */
	LOCK_AT_ANY,
};

static __always_inline __u64 lock_member_key(enum lock_place place, __u64 base, __u64 offset)
{
	const __u64 odd = 0x61c8864680b583ebULL;

	return ((base * odd + offset) * odd + place) * odd;
}

/* The cell at the head of the chain for @key. The number of chains is a power of two. */
static __always_inline __u32 lock_member_chain(__u64 key, __u32 nr_chains)
{
	return 1 + (key >> 32 & (nr_chains - 1));
}

/**
 * struct lock_member - a lock has this name if it has the key and meets all the rest
 * @key: from lock_member_key(); 0 in a chain that is empty
 * @per_cpu: the lock is a CPU's copy of this per-CPU address; or 0
 * @next: the next cell of the chain, or 0
 * @name: the cell that has the name. Equal names are the same cell. 0 if there are several.
 * @kinds: the lock is of one of these, as a bit mask of enum lock_kind
 * @offset: of the lock in the struct that the tests are about
 * @size: of that struct, which must be most of its slab object; or 0
 * @tests: the first of the cells that have the tests
 * @nr_tests: of those
 * @instance: an enum lock_instance_type
 * @instance_offset: of the lock in the struct that @instance is told from
 */
struct lock_member {
	__u64 key;
	__u64 per_cpu;
	__u32 next;
	__u32 name;
	__u32 kinds;
	__u32 offset;
	__u32 size;
	__u32 tests;
	__u32 nr_tests;
	__u32 instance;
	__u32 instance_offset;
};

/**
 * struct lock_path - an expression that follows pointers, such as self->a->b
 * @start: the address to start from; 0 for that of the struct
 * @nr: of @offsets
 * @offsets: each is added in turn, and between two of them the word at that address is read
 */
struct lock_path {
	__u64 start;
	__u32 nr;
	__u32 offsets[LOCK_MAX_STEPS];
};

/* This passes if @left gives a kernel address, and @right is empty or gives the same. */
struct lock_test {
	struct lock_path left;
	struct lock_path right;
};

union lock_member_cell {
	struct lock_member member;
	struct lock_test test;
	char name[LOCK_NAME_SIZE];
};

#endif /* PERF_BPF_SKEL_LOCK_MEMBER_TABLE_H */
