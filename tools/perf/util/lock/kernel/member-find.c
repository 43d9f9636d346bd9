// SPDX-License-Identifier: GPL-2.0
/* Finds which struct is where in the running kernel, and has its locks named. See members.h. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/debug.h"

#include "compat.h"
#include "kernel.h"
#include "number-map.h"

/* The bytes that can lie between the end of a variable and the next symbol. */
#define MAX_PADDING	LOCK_PAGE_SIZE

/**
 * struct search - the state of lock_members__from_btf()
 * @kernel: whose table is being made
 * @caches: all of its slab caches
 * @nr_caches: of those
 * @variables: from the hash of a name to the symbol of each variable that has it
 * @btf: of vmlinux, or of one module
 * @module: that module's name in brackets, or ""
 */
struct search {
	struct lock_kernel *kernel;
	struct lock_cache *caches;
	int nr_caches;
	struct hashmap variables;
	const struct btf *btf;
	const char *module;
};

/* Go through the variables that may be called @name. The pvalue of each @entry is a symbol. */
#define for_each_candidate(entry, search, name) \
	hashmap__for_each_key_entry((&(search)->variables), entry, (long)str_hash(name))

/* The variable called @name, if the module that is being read has only one; or NULL. */
static const struct lock_symbol *only_variable(struct search *search, const char *name)
{
	const struct lock_symbol *found = NULL;
	struct hashmap_entry *entry;
	int nr = 0;

	for_each_candidate(entry, search, name) {
		const struct lock_symbol *sym = entry->pvalue;

		if (!strcmp(sym->name, name) && !strcmp(sym->module, search->module)) {
			found = sym;
			nr++;
		}
	}
	return nr == 1 ? found : NULL;
}

static u64 read_word(struct search *search, u64 addr)
{
	return lock_kernel__read(search->kernel, addr, sizeof(u64));
}

/* The cache that the @variable points to, or NULL. */
static const struct lock_cache *cache_in(struct search *search, const char *variable)
{
	const struct lock_symbol *sym = only_variable(search, variable);
	u64 addr = sym ? read_word(search, sym->addr) : 0;

	for (int i = 0; i < search->nr_caches; i++) {
		if (search->caches[i].addr == addr)
			return &search->caches[i];
	}
	return NULL;
}

static void add(struct search *search, enum lock_place place, u64 base, int type, const char *name)
{
	struct lock_walk walk = { search->kernel, search->btf, place, .base = base };

	lock_walk__add(&walk, type, name);
}

/* Can the objects of @cache be taken for what it was made for, if that has one lock of @size? */
static bool is_only_for(const struct lock_cache *cache, u32 size_of_lock)
{
	/* A lock that fills its object leaves no room for anything else. */
	return !cache->merged ||
	       (cache->object_size == size_of_lock && !strstarts(cache->name, "kmalloc"));
}

/* The size of the struct @id if that has one member, and otherwise 0. */
static u32 size_if_bare(const struct btf *btf, int id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_vlen(type) == 1 ? type->size : 0;
}

static void add_container(struct search *search, const struct lock_container *row, int id)
{
	const struct lock_symbol *variable = row->variable ? only_variable(search, row->variable) :
							     NULL;
	const struct lock_cache *cache = row->cache ? cache_in(search, row->cache) : NULL;
	struct lock_walk walk = { search->kernel, search->btf, .place = LOCK_AT_OBJECT };
	struct lock_test tests[LOCK_MAX_TESTS];
	int nr;

	if (variable)
		add(search, LOCK_AT_ADDRESS, variable->addr, id, row->type);
	/* A later kernel may have put the struct inside another. */
	if (row->cache && (!cache || !(cache->merged || row->flags & CONTAINER_RESIZED ||
				       cache->object_size == btf__resolve_size(search->btf, id))))
		return;
	if (cache && is_only_for(cache, size_if_bare(search->btf, id))) {
		add(search, LOCK_AT_CACHE, cache->addr, id, row->type);
		return;
	}
	for (nr = 0; nr < LOCK_MAX_TESTS && row->tests[nr]; nr++) {
		if (!lock_test__compile(&tests[nr], search->kernel, search->btf, id,
					row->tests[nr])) {
			pr_debug("lock names: struct %s has no '%s'\n", row->type, row->tests[nr]);
			return;
		}
	}
	if (!nr)
		return;
	if (cache) {
		walk.place = LOCK_AT_CACHE;
		walk.base = cache->addr;
	} else if (row->flags & CONTAINER_ANYWHERE) {
		walk.place = LOCK_AT_ANY;
	} else if (!(row->flags & CONTAINER_AT_START)) {
		walk.proof.size = btf__resolve_size(search->btf, id);
	}
	walk.proof.nr_tests = nr;
	walk.proof.tests = lock_members__add_tests(&search->kernel->members, tests, nr);
	lock_walk__add(&walk, id, row->type);
}

/* Is @cache called after the struct @type, as ext4_inode_cache is after ext4_inode_info? */
static bool is_called_after(const char *cache, const char *type)
{
	const char *end = strrchr(cache, '_');
	size_t len = end && (strstarts(end, "_cache") || !strcmp(end, "_jar")) ?
		     (size_t)(end - cache) : strlen(cache);

	return !strcmp(cache, type) ||
	       (!strncmp(cache, type, len) && (!type[len] || type[len] == '_'));
}

/* Neither the size nor the name of a cache or a variable proves its struct, but the two do. */
static void add_struct(struct search *search, int id, const struct btf_type *type)
{
	const char *name = btf__name_by_offset(search->btf, type->name_off);
	const struct lock_symbol *variable = only_variable(search, name);
	u64 next = 0;

	for (const struct lock_container *row = lock_containers; row->type; row++) {
		if (*row->type == *name && !strcmp(row->type, name))
			add_container(search, row, id);
	}
	for (int i = 0; i < search->nr_caches; i++) {
		const struct lock_cache *cache = &search->caches[i];

		if (cache->object_size == type->size && !cache->merged &&
		    is_called_after(cache->name, name))
			add(search, LOCK_AT_CACHE, cache->addr, id, name);
	}
	if (variable && !lock_location__is_percpu(search->kernel, variable->addr))
		lock_symbols__around(search->kernel, variable->addr, &next);
	if (next && next - variable->addr - type->size < MAX_PADDING)
		add(search, LOCK_AT_ADDRESS, variable->addr, id, name);
}

/* Most kernels' BTF has the types of the per-CPU variables, and some that of the others too. */
static void add_section(struct search *search, const struct btf_type *section)
{
	const char *title = btf__name_by_offset(search->btf, section->name_off);
	bool per_cpu = !strcmp(title, ".data..percpu");

	for (u32 i = 0; i < btf_vlen(section); i++) {
		const struct btf_type *var = btf__type_by_id(search->btf,
							     btf_var_secinfos(section)[i].type);
		const char *name = btf__name_by_offset(search->btf, var->name_off);
		const struct lock_symbol *sym = btf_is_var(var) ? only_variable(search, name) :
								  NULL;

		if (sym)
			add(search, per_cpu ? LOCK_AT_PER_CPU : LOCK_AT_ADDRESS, sym->addr,
			    var->type, name);
	}
}

/* Add what the types of @search->btf tell, from the one with the id @first on. */
static void add_types(struct search *search, u32 first)
{
	for (u32 id = first; id < btf__type_cnt(search->btf); id++) {
		const struct btf_type *type = btf__type_by_id(search->btf, id);

		if (btf_is_struct(type) && type->name_off)
			add_struct(search, id, type);
		else if (btf_is_datasec(type))
			add_section(search, type);
	}
}

/* Add the per-CPU struct that the @member of the struct @type at @addr points to. */
static void add_per_cpu_member(struct search *search, int type, u64 addr, const char *member)
{
	int offset = lock_btf__member(search->btf, &type, member);
	u64 per_cpu = offset < 0 ? 0 : read_word(search, addr + offset);

	if (per_cpu)
		add(search, LOCK_AT_PER_CPU, per_cpu,
		    btf__type_by_id(search->btf, btf__resolve_type(search->btf, type))->type,
		    member);
}

/* Add each NUMA node, with its zones and their per-CPU lists of pages. */
static void add_nodes(struct search *search, const struct lock_btf *vmlinux)
{
	struct lock_kernel *kernel = search->kernel;
	int node_type = lock_btf__type(vmlinux, "pglist_data");
	int zone = lock_btf__type(vmlinux, "zone");
	int nr_zones = lock_btf__enum(vmlinux, "zone_type", "__MAX_NR_ZONES");
	u64 nodes = lock_symbols__variable(kernel, "node_data");
	u32 nr_nodes = !nodes ? 1 : lock_kernel__read(kernel,
						      lock_symbols__variable(kernel, "nr_node_ids"),
						      sizeof(u32));

	/* lock_class__find() has checked that a node starts with its zones. */
	for (u32 i = 0; kernel->layouts.classes[LOCK_CLASS_ZONE_LOCK].holds && i < nr_nodes; i++) {
		u64 node = nodes ? read_word(search, nodes + i * sizeof(u64)) :
				   lock_symbols__variable(kernel, "contig_page_data");

		if (node)
			add(search, LOCK_AT_ADDRESS, node, node_type, "pglist_data");
		for (int n = 0; node && n < nr_zones; n++)
			add_per_cpu_member(search, zone, node + n * lock_btf__size(vmlinux, "zone"),
					   "per_cpu_pageset");
	}
}

/* A page table's lock is in its struct page if it fits there, and otherwise has a cache. */
static void add_page_tables(struct search *search, const struct lock_btf *vmlinux)
{
	const struct lock_cache *cache = cache_in(search, "page_ptl_cachep");
	int lock = lock_btf__type(vmlinux, "spinlock_t"), page = lock_btf__type(vmlinux, "ptdesc");

	if (cache && is_only_for(cache, btf__resolve_size(search->btf, lock)))
		add(search, LOCK_AT_CACHE, cache->addr, lock, "ptdesc.ptl");
	if (page > 0)
		add(search, LOCK_AT_PAGE, 0, page, "ptdesc");
}

/* Give each of several variables of one name the number by which a lock term picks it. */
static void number_variables(struct search *search)
{
	for_each_lock_symbol(variable, search->kernel) {
		struct lock_member member = {
			.key = lock_member_key(LOCK_AT_ADDRESS, variable->addr, 0),
			.kinds = LOCK_ALL_KINDS,
		};
		struct hashmap_entry *entry;
		char name[2 * LOCK_NAME_SIZE];
		int nr = 0, nth = 0;

		/* What the compiler and macros make by the thousand has a dot or an underscore. */
		if (variable->function || *variable->name == '_' || *variable->name == '.')
			continue;
		for_each_candidate(entry, search, variable->name) {
			const struct lock_symbol *other = entry->pvalue;

			if (strcmp(other->name, variable->name))
				continue;
			nr++;
			nth += !lock_symbol__precedes(variable, other);
		}
		if (nr < 2)
			continue;
		scnprintf(name, sizeof(name), "%s#%d", variable->name, nth);
		lock_members__add(&search->kernel->members, member, name);
	}
}

/*
 * Without lockdep a struct lock_class_key is empty, and has the address of the next variable. In a
 * module, the kernel can then call that variable by the key's name. Give it its own.
 */
static void name_variables_at_keys(struct search *search)
{
	struct lock_member member = { .kinds = LOCK_ALL_KINDS };
	struct hashmap keys;

	number_map__init(&keys);
	for_each_lock_symbol(sym, search->kernel) {
		if (*sym->module && strstarts(sym->name, "__key."))
			hashmap__add(&keys, sym->addr, sym);
	}
	for_each_lock_symbol(sym, search->kernel) {
		if (!*sym->module || *sym->name == '_' || !hashmap__find(&keys, sym->addr, NULL) ||
		    !lock_symbols__only(search->kernel, sym->name))
			continue;
		member.key = lock_member_key(LOCK_AT_ADDRESS, sym->addr, 0);
		lock_members__add(&search->kernel->members, member, sym->name);
	}
	hashmap__clear(&keys);
}

static void add_modules(struct search *search, const struct btf *base, const char *directory)
{
	char path[PATH_MAX], module[NAME_MAX + sizeof("[]")];
	DIR *dir = opendir(directory);
	struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		struct btf *btf;

		if (*entry->d_name == '.' || !strcmp(entry->d_name, "vmlinux"))
			continue;
		scnprintf(path, sizeof(path), "%s/%s", directory, entry->d_name);
		scnprintf(module, sizeof(module), "[%s]", entry->d_name);
		btf = btf__parse_raw_split(path, (struct btf *)base);
		search->btf = btf;
		search->module = module;
		if (btf)
			add_types(search, btf__type_cnt(base));
		btf__free(btf);
	}
	if (dir)
		closedir(dir);
}

/* Fill in the table of @kernel. The BTF of its modules is in @directory. */
void lock_members__from_btf(struct lock_kernel *kernel, const struct lock_btf *vmlinux,
			    const char *directory)
{
	struct search search = { .kernel = kernel, .btf = lock_btf__types(vmlinux), .module = "" };
	bool *out_of_memory = &kernel->members.out_of_memory;

	number_map__init(&search.variables);
	for_each_lock_symbol(sym, kernel) {
		if (!sym->function && hashmap__append(&search.variables, str_hash(sym->name), sym))
			*out_of_memory = true;
	}
	search.nr_caches = lock_caches__list(kernel, &search.caches);
	*out_of_memory |= search.nr_caches < 0;

	add_types(&search, 1);
	add_nodes(&search, vmlinux);
	add_page_tables(&search, vmlinux);
	for (int i = 0; i < search.nr_caches; i++) {
		for (const char * const *member = lock_compat__per_cpu_slabs; *member; member++)
			add_per_cpu_member(&search, lock_btf__type(vmlinux, "kmem_cache"),
					   search.caches[i].addr, *member);
	}
	add_modules(&search, lock_btf__types(vmlinux), directory);
	number_variables(&search);
	name_variables_at_keys(&search);
	pr_debug("lock names: %u cells\n", kernel->members.nr_cells);

	free(search.caches);
	hashmap__clear(&search.variables);
}
