// SPDX-License-Identifier: GPL-2.0
/* Lists the locks of a struct, and makes the tests that prove one, from BTF. See members.h. */
#include <string.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "kernel.h"

/* Of a longer array, the rest has no names. */
#define MAX_ELEMENTS	1024
#define NOT_A_LOCK	(-1)

/**
 * struct spot - a member that the walk has come to
 * @offset: in the outermost struct
 * @name: that a lock here gets
 * @owner: the struct that the members here are named after, if they have no struct of their own
 * @in_lock: this is a part of a lock
 * @instance: what tells the instances of a lock here apart
 * @instance_at: the offset of the struct that has that
 */
struct spot {
	u32 offset;
	const char *name;
	const char *owner;
	bool in_lock;
	enum lock_instance_type instance;
	u32 instance_at;
};

static const char *name_of(const struct btf *btf, const struct btf_type *type)
{
	return btf__name_by_offset(btf, type->name_off);
}

/* The kind of lock that the struct or typedef @name is. */
static int kind_named(const struct lock_kernel *kernel, const char *name)
{
	size_t len = strlen(name);

	for (const struct lock_kind_info *info = lock_kinds;
	     len && info < lock_kinds + LOCK_NR_KINDS; info++) {
		if (*name != *info->c_type || strncmp(name, info->c_type, len) ||
		    info->flags & KIND_RCU ||
		    (info->c_type[len] && strcmp(info->c_type + len, "_t")))
			continue;
		return info->kind == LOCK_RT_SPINLOCK && !kernel->layouts.rt ? LOCK_RAW_SPINLOCK :
									       info->kind;
	}
	return NOT_A_LOCK;
}

/* The type @id without its typedefs and qualifiers. Set *@kind if one of those is a lock's. */
static const struct btf_type *resolve(const struct lock_walk *walk, int id, int *kind)
{
	const struct btf_type *type;

	for (*kind = NOT_A_LOCK;; id = type->type) {
		type = btf__type_by_id(walk->btf, id);
		if (*kind == NOT_A_LOCK && (btf_is_typedef(type) || btf_is_struct(type)))
			*kind = kind_named(walk->kernel, name_of(walk->btf, type));
		if (!btf_is_typedef(type) && !btf_is_mod(type))
			return type;
	}
}

static void add_lock(const struct lock_walk *walk, const struct spot *spot, int kind)
{
	struct lock_member member = walk->proof;
	u64 base = 0, offset = spot->offset;

	member.kinds = 1 << kind;
	member.offset = spot->offset;
	member.instance = spot->instance;
	member.instance_offset = spot->offset - spot->instance_at;
	if (walk->place == LOCK_AT_CACHE) {
		base = walk->base;
	} else if (walk->place == LOCK_AT_ADDRESS) {
		base = walk->base + offset;
		offset = 0;
	} else if (walk->place == LOCK_AT_PER_CPU) {
		member.per_cpu = walk->base + offset;
		member.instance = LOCK_OF_CPU;
		offset = member.per_cpu % LOCK_PAGE_SIZE;
	} else if (walk->place == LOCK_AT_ANY) {
		offset = 0;
	}
	member.key = lock_member_key(walk->place, base, offset);
	lock_members__add(&walk->kernel->members, member, lock_container__usual_name(spot->name));
}

static bool walk_type(const struct lock_walk *walk, int id, struct spot spot);

/*
 * A member of a struct is named after that. In a wrapper, the first lock has the wrapper's own
 * name, and the others have theirs added to it, as do the locks inside a lock.
 */
static bool walk_members(const struct lock_walk *walk, const struct btf_type *type,
			 struct spot spot)
{
	char name[2 * LOCK_NAME_SIZE];
	bool found = false;

	for (u32 i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *own = btf__name_by_offset(walk->btf, member->name_off);
		const struct btf_type *inner =
			btf__type_by_id(walk->btf, btf__resolve_type(walk->btf, member->type));
		struct spot next = spot;

		if (!inner || !(btf_is_composite(inner) || btf_is_array(inner)))
			continue;
		next.offset += btf_member_bit_offset(type, i) / 8;
		/* These are what PREEMPT_RT's locks are made of. */
		if (spot.in_lock && (!strcmp(name_of(walk->btf, inner), "rt_mutex_base") ||
				     !strcmp(name_of(walk->btf, inner), "rwbase_rt"))) {
			found |= walk_members(walk, inner, next);
			continue;
		}
		if (*own && (spot.owner || spot.in_lock || found)) {
			scnprintf(name, sizeof(name), "%s.%s", spot.owner ?: spot.name, own);
			next.name = name;
			next.owner = NULL;
			next.in_lock = false;
		}
		/* A per-VMA lock is a mere refcount_t, so only its name tells it. */
		if (!strcmp(own, "vm_refcnt")) {
			add_lock(walk, &next, LOCK_VMA);
			found = true;
		}
		found |= walk_type(walk, member->type, next);
	}
	return found;
}

/* Add the locks that are in the type @id, and return whether there are any. */
static bool walk_type(const struct lock_walk *walk, int id, struct spot spot)
{
	int kind;
	const struct btf_type *type = resolve(walk, id, &kind);
	const char *name = name_of(walk->btf, type);
	u32 nr = 0;

	if (btf_is_array(type)) {
		const struct btf_array *array = btf_array(type);

		for (; nr < min_t(u32, array->nelems, MAX_ELEMENTS) &&
		       walk_type(walk, array->type, spot); nr++)
			spot.offset += btf__resolve_size(walk->btf, array->type);
		return nr;
	}
	if (!btf_is_composite(type))
		return false;
	if (kind != NOT_A_LOCK) {
		add_lock(walk, &spot, kind);
		spot.in_lock = true;
		if (kind != LOCK_RAW_SPINLOCK)
			walk_members(walk, type, spot);
		return true;
	}
	if (*name && !lock_container__is_wrapper(name)) {
		spot.owner = name;
		if (lock_container__instance(name)) {
			spot.instance = lock_container__instance(name);
			spot.instance_at = spot.offset;
		}
	}
	return walk_members(walk, type, spot);
}

/* Add the locks of @type to the table. One that is in no struct of its own is called @variable. */
void lock_walk__add(const struct lock_walk *walk, int type, const char *variable)
{
	walk_type(walk, type, (struct spot){ .name = variable });
}

/* The type @id without its typedefs and qualifiers; for an array, that of its first element. */
static const struct btf_type *element_type(const struct btf *btf, int id)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, id));

	return type && btf_is_array(type) ? element_type(btf, btf_array(type)->type) : type;
}

/* Go on from the pointer of type *@id that @path ends at, to what that points to. */
static bool dereference(struct lock_path *path, const struct btf *btf, int *id)
{
	const struct btf_type *type = element_type(btf, *id);

	if (!type || !btf_is_ptr(type) || path->nr == LOCK_MAX_STEPS)
		return false;
	*id = type->type;
	path->nr++;
	return true;
}

static bool compile_path(struct lock_path *path, struct lock_kernel *kernel, const struct btf *btf,
			 int id, const char *text)
{
	int loads = *text == '&' ? 0 : *text == '*' ? 2 : 1;

	*path = (struct lock_path){ .nr = 1 };
	if (!strcmp(text, "self"))
		return true;
	if (*text == '@') {
		path->start = lock_symbols__only(kernel, text + 1);
		return path->start;
	}
	for (text += loads != 1;; text += strlen("->")) {
		char members[LOCK_NAME_SIZE];
		int len = strcspn(text, "-"), offset;

		scnprintf(members, sizeof(members), "%.*s", len, text);
		offset = lock_btf__member(btf, &id, members);
		if (offset < 0)
			return false;
		path->offsets[path->nr - 1] = offset;
		text += len;
		if (!*text)
			break;
		if (!dereference(path, btf, &id))
			return false;
	}
	while (loads--) {
		if (!dereference(path, btf, &id))
			return false;
	}
	return true;
}

/**
 * lock_test__compile - make a test of a struct from its text
 * @test: filled in
 * @kernel: has the symbols
 * @btf: has the types
 * @type: the struct
 * @text: "A == B", or "A" for a test that A is a kernel address. A and B are each "self", the
 *	  struct's address; or "@" and a symbol, for its address; or a pointer that is a member of
 *	  the struct, as in C, such as a.b->c. That may have one & or * first. An array stands for
 *	  its first element.
 *
 * Return: whether this kernel has all that @text names.
 */
bool lock_test__compile(struct lock_test *test, struct lock_kernel *kernel, const struct btf *btf,
			int type, const char *text)
{
	char left[2 * LOCK_NAME_SIZE];
	int len = strcspn(text, " ");

	*test = (struct lock_test){};
	scnprintf(left, sizeof(left), "%.*s", len, text);
	return compile_path(&test->left, kernel, btf, type, left) &&
	       (!text[len] ||
		compile_path(&test->right, kernel, btf, type, text + len + strlen(" == ")));
}
