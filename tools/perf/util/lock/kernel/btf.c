// SPDX-License-Identifier: GPL-2.0
/* Sizes, offsets and enumerators from BTF. Each function returns -1 if there is no such thing. */
#include <string.h>
#include <bpf/btf.h>

#include "reader.h"

static int find_type(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);

	return id > 0 ? id : btf__find_by_name_kind(btf, name, BTF_KIND_TYPEDEF);
}

int lock_btf__size(const struct btf *btf, const char *type)
{
	int id = find_type(btf, type);

	return id > 0 ? btf__resolve_size(btf, id) : -1;
}

/* The offset of "a.b.c" in type @id. This looks into anonymous members too. */
static int member_offset(const struct btf *btf, int id, const char *path)
{
	size_t len = strcspn(path, ".");
	const struct btf_type *type;

	id = id > 0 ? btf__resolve_type(btf, id) : id;
	type = id > 0 ? btf__type_by_id(btf, id) : NULL;
	if (!type || !btf_is_composite(type))
		return -1;

	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(btf, member->name_off);
		int offset = -1;

		if (!*name)
			offset = member_offset(btf, member->type, path);
		else if (!strncmp(name, path, len) && !name[len])
			offset = path[len] ? member_offset(btf, member->type, path + len + 1) : 0;
		if (offset >= 0)
			return btf_member_bit_offset(type, i) / 8 + offset;
	}
	return -1;
}

int lock_btf__offset(const struct btf *btf, const char *type, const char *path)
{
	return member_offset(btf, find_type(btf, type), path);
}

int lock_btf__enum(const struct btf *btf, const char *type, const char *enumerator)
{
	int id = btf__find_by_name_kind(btf, type, BTF_KIND_ENUM);
	const struct btf_type *found = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; found && i < btf_vlen(found); i++) {
		if (!strcmp(btf__name_by_offset(btf, btf_enum(found)[i].name_off), enumerator))
			return btf_enum(found)[i].val;
	}
	return -1;
}
