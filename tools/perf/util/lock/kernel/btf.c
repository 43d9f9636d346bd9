// SPDX-License-Identifier: GPL-2.0
/* Sizes, offsets and enumerators from BTF. A lookup returns -1 if there is no such thing. */
#include <stdlib.h>
#include <string.h>
#include <bpf/btf.h>
#include <linux/zalloc.h>

#include "number-map.h"
#include "reader.h"

/**
 * struct lock_btf - a kernel's BTF, with an index, as libbpf would search 130,000 types each time
 * @types: what libbpf has read
 * @ids: from the hash of a name to each function, struct, typedef and enum that has such a name
 */
struct lock_btf {
	struct btf *types;
	struct hashmap ids;
};

/* Return NULL, with errno set, if the file cannot be read. */
struct lock_btf *lock_btf__open(const char *path)
{
	struct lock_btf *btf = zalloc(sizeof(*btf));
	int err;

	if (!btf)
		return NULL;
	number_map__init(&btf->ids);
	btf->types = btf__parse_raw(path);
	err = !btf->types;
	for (u32 id = 1; !err && id < btf__type_cnt(btf->types); id++) {
		const struct btf_type *type = btf__type_by_id(btf->types, id);

		if (type->name_off && (btf_is_func(type) || btf_is_struct(type) ||
				       btf_is_typedef(type) || btf_is_enum(type))) {
			const char *name = btf__name_by_offset(btf->types, type->name_off);

			err = hashmap__append(&btf->ids, str_hash(name), (long)id);
		}
	}
	if (!err)
		return btf;
	lock_btf__close(btf);
	return NULL;
}

void lock_btf__close(struct lock_btf *btf)
{
	if (!btf)
		return;
	hashmap__clear(&btf->ids);
	btf__free(btf->types);
	free(btf);
}

/* The first type of that name and kind. */
static int find(const struct lock_btf *btf, const char *name, int kind)
{
	const struct hashmap *ids = &btf->ids;
	long hash = str_hash(name);
	struct hashmap_entry *entry;
	int first = -1;

	hashmap__for_each_key_entry(ids, entry, hash) {
		const struct btf_type *type = btf__type_by_id(btf->types, entry->value);

		if (btf_kind(type) == kind && (first < 0 || entry->value < first) &&
		    !strcmp(btf__name_by_offset(btf->types, type->name_off), name))
			first = entry->value;
	}
	return first;
}

const struct btf *lock_btf__types(const struct lock_btf *btf)
{
	return btf->types;
}

/* The id of the struct or typedef @name. */
int lock_btf__type(const struct lock_btf *btf, const char *name)
{
	int id = find(btf, name, BTF_KIND_STRUCT);

	return id > 0 ? id : find(btf, name, BTF_KIND_TYPEDEF);
}

bool lock_btf__has_function(const struct lock_btf *btf, const char *name)
{
	return find(btf, name, BTF_KIND_FUNC) > 0;
}

int lock_btf__size(const struct lock_btf *btf, const char *type)
{
	int id = lock_btf__type(btf, type);

	return id > 0 ? btf__resolve_size(btf->types, id) : -1;
}

/*
 * The offset of "a.b.c" in the type *@id, which is then set to that of the member. This looks into
 * anonymous members too, and takes an array for its first element.
 */
int lock_btf__member(const struct btf *btf, int *id, const char *path)
{
	int outer = *id > 0 ? btf__resolve_type(btf, *id) : -1;
	const struct btf_type *type = outer > 0 ? btf__type_by_id(btf, outer) : NULL;
	size_t len = strcspn(path, ".");

	if (type && btf_is_array(type)) {
		*id = btf_array(type)->type;
		return lock_btf__member(btf, id, path);
	}
	for (u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(btf, member->name_off);
		int offset = -1;

		*id = member->type;
		if (!*name)
			offset = lock_btf__member(btf, id, path);
		else if (!strncmp(name, path, len) && !name[len])
			offset = path[len] ? lock_btf__member(btf, id, path + len + 1) : 0;
		if (offset >= 0)
			return btf_member_bit_offset(type, i) / 8 + offset;
	}
	return -1;
}

int lock_btf__offset(const struct lock_btf *btf, const char *type, const char *path)
{
	return lock_btf__member(btf->types, &(int){ lock_btf__type(btf, type) }, path);
}

int lock_btf__enum(const struct lock_btf *btf, const char *type, const char *enumerator)
{
	int id = find(btf, type, BTF_KIND_ENUM);
	const struct btf_type *found = id > 0 ? btf__type_by_id(btf->types, id) : NULL;

	for (u32 i = 0; found && i < btf_vlen(found); i++) {
		const struct btf_enum *value = btf_enum(found) + i;

		if (!strcmp(btf__name_by_offset(btf->types, value->name_off), enumerator))
			return value->val;
	}
	return -1;
}
