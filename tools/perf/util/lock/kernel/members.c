// SPDX-License-Identifier: GPL-2.0
/* The table of names that BPF looks locks up in. See members.h. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "compat.h"
#include "kernel.h"
#include "number-map.h"

/* Add @nr cells that are zeroed. Return the index of the first, or 0. */
static u32 add_cells(struct lock_members *members, u32 nr)
{
	u32 first = members->nr_cells ?: 1 + LOCK_MEMBER_CHAINS, room = 2 * (first + nr);
	union lock_member_cell *cells = members->cells;

	if (!cells) {
		number_map__init(&members->names);
		number_map__init(&members->kinds);
	}
	if (first + nr > members->room) {
		cells = reallocarray(cells, room, sizeof(*cells));
		members->out_of_memory |= !cells;
		if (!cells)
			return 0;
		members->cells = cells;
		members->room = room;
	}
	memset(cells + members->nr_cells, 0, (first + nr - members->nr_cells) * sizeof(*cells));
	members->nr_cells = first + nr;
	return first;
}

/* Return the cell of the first of @tests, or 0. */
u32 lock_members__add_tests(struct lock_members *members, const struct lock_test *tests, int nr)
{
	u32 first = add_cells(members, nr);

	for (int i = 0; first && i < nr; i++)
		members->cells[first + i].test = tests[i];
	return first;
}

/* The cell of @name, or 0. Set the @kinds of the locks that have that name. */
u32 lock_members__lookup(const struct lock_members *members, const char *name, u32 *kinds)
{
	const struct hashmap *names = &members->names;
	long hash = str_hash(name), found = 0;
	struct hashmap_entry *entry;

	if (!members->cells)
		return 0;
	hashmap__for_each_key_entry(names, entry, hash) {
		if (!strcmp(members->cells[entry->value].name, name)) {
			hashmap__find(&members->kinds, entry->value, &found);
			*kinds = found;
			return entry->value;
		}
	}
	return 0;
}

/* The cell of @name, which some locks of @kinds have; or 0. */
static u32 add_name(struct lock_members *members, const char *name, u32 kinds)
{
	u32 known = 0, cell = lock_members__lookup(members, name, &known);
	int err = 0;

	if (!cell) {
		cell = add_cells(members, 1);
		if (!cell)
			return 0;
		scnprintf(members->cells[cell].name, LOCK_NAME_SIZE, "%s", name);
		err = hashmap__append(&members->names, str_hash(name), (long)cell);
	}
	members->out_of_memory |= err || hashmap__set(&members->kinds, (long)cell,
						      (long)(known | kinds), NULL, NULL);
	return cell;
}

/* Would each lock that fits @a fit @b? */
static bool is_alike(const struct lock_member *a, const struct lock_member *b)
{
	return a->key == b->key && a->per_cpu == b->per_cpu && a->tests == b->tests &&
	       a->kinds == b->kinds && (!a->tests || a->offset == b->offset);
}

/* Give @name to the locks that fit @member. One that fits two, as in a union, gets neither. */
void lock_members__add(struct lock_members *members, struct lock_member member, const char *name)
{
	u32 at = lock_member_chain(member.key, LOCK_MEMBER_CHAINS), cell;
	struct lock_member *last;

	member.name = strlen(name) < LOCK_NAME_SIZE ? add_name(members, name, member.kinds) : 0;
	if (!member.name)
		return;
	for (;; at = last->next) {
		last = &members->cells[at].member;
		if (is_alike(last, &member)) {
			last->name = last->name == member.name ? member.name : 0;
			return;
		}
		if (!last->next)
			break;
	}
	cell = last->key ? add_cells(members, 1) : at;
	if (!cell)
		return;
	members->cells[at].member.next = cell;
	members->cells[cell].member = member;
}

/* The offset of a field, or 0 if this kernel lacks it. */
static u32 field(const struct lock_kernel *kernel, const char *type, const char *path)
{
	return max(lock_kernel__offset(kernel, type, path), 0);
}

static struct lock_member_layout read_layout(const struct lock_kernel *kernel)
{
	return (struct lock_member_layout){
		.statics = kernel->memory.statics,
		.statics_size = kernel->memory.statics_size,
		.gap = kernel->memory.gap,
		.gap_size = kernel->memory.gap_size,
		.nr_chains = kernel->members.cells ? LOCK_MEMBER_CHAINS : 0,
		.object_size = field(kernel, "kmem_cache", "object_size"),
		.i_dentry = field(kernel, "inode", "i_dentry"),
		.d_alias = lock_compat__d_alias(kernel),
		.d_inode = field(kernel, "dentry", "d_inode"),
		.d_name = field(kernel, "dentry", "d_name.name"),
		.mm_owner = field(kernel, "mm_struct", "owner"),
		.task_mm = field(kernel, "task_struct", "mm"),
		.task_flags = field(kernel, "task_struct", "flags"),
		.group_leader = field(kernel, "task_struct", "group_leader"),
		.tgid = field(kernel, "task_struct", "tgid"),
		.comm = field(kernel, "task_struct", "comm"),
		.zone_pgdat = field(kernel, "zone", "zone_pgdat"),
		.zone_name = field(kernel, "zone", "name"),
		.node_id = field(kernel, "pglist_data", "node_id"),
	};
}

/*
 * Fill in @kernel->members, and the slabs, classes and members of its layouts, unless that has been
 * done. They stay empty as far as this kernel does not tell. Return 0, or a reported error.
 */
int lock_members__find(struct lock_kernel *kernel, const char *who)
{
	struct lock_members *members = &kernel->members;
	bool has_slabs;

	if (members->looked_for)
		return 0;
	members->looked_for = true;
	has_slabs = lock_slabs__find(kernel);
	for (int id = LOCK_CLASS_NONE + 1; id < LOCK_NR_CLASSES; id++)
		lock_class__find(kernel, id);
	if (!has_slabs || !kernel->reader->members)
		return 0;
	kernel->reader->members(kernel->reader, kernel);
	if (members->out_of_memory)
		return lock__error(who, "out of memory.");
	kernel->layouts.members = read_layout(kernel);
	return 0;
}

/* The name in @cell, which BPF has given as a namesake; or NULL if that is no name. */
const char *lock_members__name(const struct lock_members *members, u64 cell)
{
	return cell && cell < members->nr_cells ? members->cells[cell].name : NULL;
}

/* The name that is spelt most like @name, if that is nearer than *@distance, which it then sets. */
const char *lock_members__nearest(const struct lock_members *members, const char *name,
				  int *distance)
{
	struct hashmap_entry *entry;
	const char *nearest = NULL;
	size_t bucket;

	hashmap__for_each_entry((&members->names), entry, bucket) {
		const char *other = members->cells[entry->value].name;

		if (abs((int)(strlen(other) - strlen(name))) < *distance &&
		    lock_name__distance(name, other) < *distance) {
			*distance = lock_name__distance(name, other);
			nearest = other;
		}
	}
	return nearest;
}

void lock_members__exit(struct lock_members *members)
{
	hashmap__clear(&members->names);
	hashmap__clear(&members->kinds);
	free(members->cells);
	*members = (struct lock_members){};
}
