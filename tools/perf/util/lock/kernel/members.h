/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names such as inode.i_rwsem: the innermost struct that means something, and its member. BTF has
 * the locks of each struct. What it lacks is which struct is at an address, and that must be
 * proved.
 *
 *   containers.c    the structs that perf knows how to prove, and how
 *   member-find.c   finds where each struct is: in which slab cache, variable or node
 *   member-walk.c   lists the locks of one struct, from BTF
 *   members.c       makes those into the table of bpf_skel/lock/member-table.h
 *   member-map.c    hands that to BPF
 */
#ifndef PERF_LOCK_KERNEL_MEMBERS_H
#define PERF_LOCK_KERNEL_MEMBERS_H

#include <stdbool.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/types.h>

#include "util/hashmap.h"
#include "util/bpf_skel/lock/member-table.h"

struct bpf_object;
struct btf;
struct lock_btf;
struct lock_kernel;

/**
 * struct lock_members - the names of one kernel's locks; all 0 is an empty table
 * @cells: as BPF gets them
 * @nr_cells: of those
 * @room: for so many
 * @names: from a name to its cell
 * @kinds: for the cell of each name, the kinds that its locks are of
 * @looked_for: lock_members__find() has been called
 * @out_of_memory: the table is not whole
 */
struct lock_members {
	union lock_member_cell *cells;
	u32 nr_cells;
	u32 room;
	struct hashmap names;
	struct hashmap kinds;
	bool looked_for;
	bool out_of_memory;
};

/* members.c */

#define LOCK_MEMBER_CHAINS	4096

u32 lock_members__add_tests(struct lock_members *members, const struct lock_test *tests, int nr);
void lock_members__add(struct lock_members *members, struct lock_member member, const char *name);
int lock_members__find(struct lock_kernel *kernel, const char *who);
u32 lock_members__lookup(const struct lock_members *members, const char *name, u32 *kinds);
const char *lock_members__name(const struct lock_members *members, u64 cell);
const char *lock_members__nearest(const struct lock_members *members, const char *name,
				  int *distance);
void lock_members__exit(struct lock_members *members);

/* member-map.c */

int lock_members__new_map(const struct lock_members *members);
int lock_members__use_map(struct bpf_object *object, int map);
int lock_members__share(const struct lock_members *members, struct bpf_object *object);

/* containers.c */

/**
 * struct lock_container - a struct that has locks, and what proves that memory is one
 * @type: its name
 * @tests: all of these must pass, unless @cache has only this struct; see lock_test__compile()
 * @cache: the variable that points to the slab cache that it is in, if there is one
 * @variable: a static one of it, if there is one
 * @flags: CONTAINER_*
 *
 * With no @cache and no flag, it is the whole of an object of any cache, as from kmalloc().
 */
struct lock_container {
	const char *type;
	const char *tests[LOCK_MAX_TESTS];
	const char *cache;
	const char *variable;
	u32 flags;
};

/* It can be the first member of a larger struct. */
#define CONTAINER_AT_START	1
/* It can be any member. */
#define CONTAINER_ANYWHERE	2
/* It starts the objects of its cache, whose size is worked out at boot and is not its own. */
#define CONTAINER_RESIZED	4

/* Ends with a NULL type. */
extern const struct lock_container lock_containers[];

bool lock_container__is_wrapper(const char *type);
enum lock_instance_type lock_container__instance(const char *type);

/* What kernel developers call the lock that BTF has as @name. A perf without BPF needs it too. */
static inline const char *lock_container__usual_name(const char *name)
{
	static const char * const names[][2] = {
		/* This is a macro. */
		{ "dentry.d_lockref",		"dentry.d_lock" },
		/* These are classes, and perf lock contention calls them so too. */
		{ "mm_struct.mmap_lock",	"mmap_lock" },
		{ "sighand_struct.siglock",	"siglock" },
		{ "rq.__lock",			"rq_lock" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i][0]))
			return names[i][1];
	}
	return name;
}

/* member-walk.c */

/**
 * struct lock_walk - one struct in one place
 * @kernel: whose table gets its locks
 * @btf: that has the struct
 * @place: how those are looked up
 * @base: the slab cache, or the struct's address, which may be a per-CPU one; or 0
 * @proof: the size and the tests that each gets
 */
struct lock_walk {
	struct lock_kernel *kernel;
	const struct btf *btf;
	enum lock_place place;
	u64 base;
	struct lock_member proof;
};

void lock_walk__add(const struct lock_walk *walk, int type, const char *variable);
bool lock_test__compile(struct lock_test *test, struct lock_kernel *kernel, const struct btf *btf,
			int type, const char *text);

/* member-find.c */

void lock_members__from_btf(struct lock_kernel *kernel, const struct lock_btf *vmlinux,
			    const char *directory);

#endif /* PERF_LOCK_KERNEL_MEMBERS_H */
