// SPDX-License-Identifier: GPL-2.0
/*
 * Names symbols, slab caches and cgroups by their addresses. A cgroup's path is read from kernel
 * memory, as the cgroup file system has locks that may be the very ones that are stuck.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <symbol/kallsyms.h>

#include "number-map.h"
#include "stalls.h"

/* More cgroups than this are not remembered. */
#define MAX_CGROUPS	4096

void address_names__init(struct address_names *names, struct lock_kernel *kernel)
{
	names->kernel = kernel;
	names->at.parent = lock_kernel__offset(kernel, "cgroup", "self.parent");
	names->at.node = lock_kernel__offset(kernel, "cgroup", "kn");
	names->at.name = lock_kernel__offset(kernel, "kernfs_node", "name");
	names->at.id = lock_kernel__offset(kernel, "kernfs_node", "id");
	names->at.count = lock_kernel__offset(kernel, "kernfs_node", "count");
	number_map__init(&names->functions);
	number_map__init(&names->variables);
	number_map__init(&names->caches);
	number_map__init(&names->cgroups);
}

/* Keep a copy of @name, which may be NULL, in @map. Return the copy, or NULL. */
static const char *remember(struct hashmap *map, u64 key, const char *name)
{
	char *copy = name ? strdup(name) : NULL;

	if (!hashmap__add(map, key, copy))
		return copy;
	free(copy);
	return NULL;
}

static void forget(struct hashmap *map)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(map, entry, bucket)
		free(entry->pvalue);
	hashmap__clear(map);
}

static const char *symbol_at(struct address_names *names, struct hashmap *map, u64 addr,
			     bool with_offset)
{
	struct lock_reader *reader = names->kernel->reader;
	char name[KSYM_NAME_LEN];
	const char *known;

	if (hashmap__find(map, addr, &known))
		return known;
	if (reader->name(reader, addr, name, sizeof(name)))
		return remember(map, addr, NULL);
	if (!with_offset)
		name[strcspn(name, "+")] = '\0';
	return remember(map, addr, name);
}

/* The symbol that @addr is in, or NULL. It lasts until address_names__age(). */
const char *address_names__function(struct address_names *names, u64 addr)
{
	return symbol_at(names, &names->functions, addr, false);
}

/* The same, with the offset in the symbol after it. */
const char *address_names__variable(struct address_names *names, u64 addr)
{
	return symbol_at(names, &names->variables, addr, true);
}

/* The same for the slab cache at @addr. */
const char *address_names__cache(struct address_names *names, u64 addr)
{
	const char *known;
	char *name;

	if (hashmap__find(&names->caches, addr, &known))
		return known;
	name = lock_cache__own_name(names->kernel, addr);
	known = remember(&names->caches, addr, name && *name ? name : NULL);
	free(name);
	return known;
}

static u64 read_field(struct address_names *names, u64 addr, int offset)
{
	return lock_kernel__read(names->kernel, addr + offset, sizeof(u64));
}

/* Write the path of @cgroup so that it ends at @end, and not before @start. Return it, or NULL. */
static char *read_path(struct address_names *names, u64 cgroup, char *start, char *end)
{
	struct lock_reader *reader = names->kernel->reader;
	char name[NAME_MAX + 1];
	u64 parent, node;
	size_t len;

	/* A cgroup starts with the cgroup_subsys_state that its children point to. */
	while ((parent = read_field(names, cgroup, names->at.parent))) {
		node = read_field(names, cgroup, names->at.node);
		reader->read(reader, read_field(names, node, names->at.name), name, sizeof(name));
		len = strnlen(name, sizeof(name));
		if (!len || len == sizeof(name) || len >= (size_t)(end - start))
			return NULL;
		end = memcpy(end - len, name, len) - 1;
		*end = '/';
		cgroup = parent;
	}
	return end;
}

/* Is the cgroup with @id still at the address @cgroup, and not yet freed? */
static bool exists(struct address_names *names, u64 cgroup, u64 id)
{
	u64 node = read_field(names, cgroup, names->at.node);

	return read_field(names, node, names->at.id) == id &&
	       (s32)read_field(names, node, names->at.count) > 0;
}

/* The path of a task's @cgroup, or NULL if that is gone. It lasts until address_names__age(). */
const char *address_names__cgroup(struct address_names *names, u64 cgroup, u64 id)
{
	char buffer[PATH_MAX] = "";
	const char *path;

	if (!cgroup)
		return NULL;
	if (hashmap__find(&names->cgroups, id, &path))
		return path;
	path = read_path(names, cgroup, buffer, buffer + sizeof(buffer) - 1);
	if (!path || !exists(names, cgroup, id))
		return NULL;
	return remember(&names->cgroups, id, *path ? path : "/");
}

/* Call this now and then. Another module can come to be at an address, and cgroups come and go. */
void address_names__age(struct address_names *names)
{
	forget(&names->functions);
	forget(&names->variables);
	forget(&names->caches);
	if (hashmap__size(&names->cgroups) > MAX_CGROUPS)
		forget(&names->cgroups);
}

void address_names__exit(struct address_names *names)
{
	forget(&names->functions);
	forget(&names->variables);
	forget(&names->caches);
	forget(&names->cgroups);
}
