// SPDX-License-Identifier: GPL-2.0
/* SLUB in the running kernel: how to map an address to its cache, and finding caches by name. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/debug.h"

#include "compat.h"
#include "kernel.h"
#include "util/bpf_skel/lock/slab.h"

/* The list of caches may change as it is walked, so the walk needs a bound. */
#define MAX_CACHES		100000
#define MAX_NAME		LOCK_CACHE_NAME_SIZE
/* The most other names of a merged cache that a warning lists. */
#define MAX_ALIASES		8
/* On a large machine some of these are past the first page of their slab, so test that too. */
#define CACHES_TO_CHECK		64

static __always_inline __u64 slab_read_u64(void *kernel, __u64 addr)
{
	return lock_kernel__read(kernel, addr, sizeof(u64));
}

/*
 * Check the offsets in @slabs. Every struct kmem_cache is allocated from the cache kmem_cache,
 * so looking one up through @slabs must give that cache. This checks the oldest caches, which
 * are never destroyed.
 */
static bool is_proved(struct lock_kernel *kernel, const struct lock_slab_layout *slabs)
{
	u64 head = lock_symbols__variable(kernel, "slab_caches"), node = head;
	int list = lock_kernel__offset(kernel, "kmem_cache", "list");

	for (int i = 0; i < CACHES_TO_CHECK; i++) {
		/* list_head.prev */
		node = slab_read_u64(kernel, node + sizeof(u64));
		if (node == head)
			break;
		if (slab_cache_of(kernel, slabs, node - list) != slabs->kmem_cache)
			return false;
	}
	node = lock_symbols__value(kernel, "mm_cachep", sizeof(u64));
	return slab_cache_of(kernel, slabs, node) == slabs->kmem_cache;
}

/* Fill in @kernel->layouts.slabs, unless that has been done. Return false if it cannot be. */
bool lock_slabs__find(struct lock_kernel *kernel)
{
	const struct lock_memory_map *memory = lock_kernel__memory(kernel);
	struct lock_slab_layout slabs;

	if (kernel->layouts.slabs.direct_map)
		return true;
	slabs = (struct lock_slab_layout){
		.direct_map = memory->direct_map,
		.nr_pages = memory->nr_pages,
		.vmemmap = memory->vmemmap,
		.kmem_cache = lock_symbols__value(kernel, "kmem_cache", sizeof(u64)),
		.page_shift = memory->page_shift,
		.page_size = lock_kernel__fact(kernel, LOCK_FACT_SIZE, "page"),
		.compound_info = lock_compat__compound_info(kernel),
		.slab_cache = lock_kernel__offset(kernel, "slab", "slab_cache"),
		.size = lock_kernel__offset(kernel, "kmem_cache", "size"),
		.red_left_pad = lock_kernel__offset(kernel, "kmem_cache", "red_left_pad"),
		.name = lock_kernel__offset(kernel, "kmem_cache", "name"),
	};
	if (!slabs.kmem_cache ||
	    (s32)(slabs.page_size | slabs.compound_info | slabs.slab_cache | slabs.size |
		  slabs.red_left_pad | slabs.name) < 0 || !is_proved(kernel, &slabs))
		return false;
	kernel->layouts.slabs = slabs;
	return true;
}

/*
 * Report that perf cannot do @task, a phrase, as it does not know this kernel's structures.
 * Blame kallsyms only if it is at fault.
 */
int lock_slabs__unknown(struct lock_kernel *kernel, const char *who, const char *task)
{
	const char *cause = "Its structures are not as perf knows them.\n"
			    "Of slabs, it knows SLUB on x86-64 and arm64.";

	if (!lock_symbols__variable(kernel, "init_task"))
		cause = NEEDS_KALLSYMS;
	return lock__error(who,
			   "cannot %s on this kernel.\n%s\nGive the lock's address or its type.",
			   task, cause);
}

/**
 * struct aliases - the names of one cache. SLUB merges caches, which then share a directory.
 * @name: the one that is asked about
 * @directory: in /sys/kernel/slab; "" if @name is not merged
 * @others: the other names, for a message
 * @nr_others: how many there are
 */
struct aliases {
	const char *name;
	char directory[MAX_NAME];
	char others[MAX_ALIASES * (MAX_NAME + 2) + 16];
	int nr_others;
};

static void note_directory(void *arg, const char *name, const char *directory)
{
	struct aliases *aliases = arg;

	if (!strcmp(name, aliases->name))
		scnprintf(aliases->directory, sizeof(aliases->directory), "%s", directory);
}

static void note_other(void *arg, const char *name, const char *directory)
{
	struct aliases *aliases = arg;
	size_t len = strlen(aliases->others);

	if (strcmp(directory, *aliases->directory ? aliases->directory : aliases->name) ||
	    !strcmp(name, aliases->name) || aliases->nr_others++ > MAX_ALIASES)
		return;
	scnprintf(aliases->others + len, sizeof(aliases->others) - len, "%s%s", len ? ", " : "",
		  aliases->nr_others > MAX_ALIASES ? "and more" : name);
}

/* Copy the string that the pointer at @addr points to, into @name of MAX_NAME bytes. */
static void read_name(struct lock_kernel *kernel, u64 addr, char *name)
{
	const size_t step = 16;

	addr = slab_read_u64(kernel, addr);
	for (size_t at = 0; at < MAX_NAME; at += step) {
		kernel->reader->read(kernel->reader, addr + at, name + at, step);
		if (memchr(name + at, '\0', step))
			return;
	}
	name[MAX_NAME - 1] = '\0';
}

/*
 * The cache after @cache, or the first if that is 0; 0 after the last. With no @iterator this walks
 * slab_caches unlocked, and so ends early if it meets a cache that is being destroyed.
 */
static u64 next_cache(struct lock_kernel *kernel, int iterator, u64 cache)
{
	int list = lock_kernel__offset(kernel, "kmem_cache", "list");
	u64 head = lock_symbols__variable(kernel, "slab_caches"), node;

	if (iterator >= 0)
		return read(iterator, &cache, sizeof(cache)) == sizeof(cache) ? cache : 0;
	node = slab_read_u64(kernel, cache ? cache + list : head);
	return node && node != head ? node - list : 0;
}

/* The address of the cache @aliases->name. If none, return 0; @nearest may get a similar name. */
static u64 find_cache(struct lock_kernel *kernel, int iterator, struct aliases *aliases,
		      char *nearest)
{
	struct lock_reader *reader = kernel->reader;
	int own_name = lock_kernel__offset(kernel, "kmem_cache", "name");
	int sysfs_name = lock_kernel__offset(kernel, "kmem_cache", "kobj.name");
	char name[MAX_NAME];
	u64 cache = 0;
	int best = 3;
	bool merged;

	reader->slab_aliases(reader, note_directory, aliases);
	merged = *aliases->directory && sysfs_name >= 0;
	for (int i = 0; (cache = i < MAX_CACHES ? next_cache(kernel, iterator, cache) : 0); i++) {
		read_name(kernel, cache + (merged ? sysfs_name : own_name), name);
		if (!strcmp(name, merged ? aliases->directory : aliases->name))
			break;
		if (lock_name__distance(aliases->name, name) < best) {
			best = lock_name__distance(aliases->name, name);
			memcpy(nearest, name, MAX_NAME);
		}
	}
	return cache;
}

/*
 * The same, with the kernel's iterator, which no cache escapes. It takes slab_mutex, which may be
 * the very lock that is stuck. So this is only for a name that would otherwise be refused.
 */
static u64 find_cache_again(struct lock_kernel *kernel, struct aliases *aliases, char *nearest)
{
	struct lock_reader *reader = kernel->reader;
	int iterator = reader->slab_caches ? reader->slab_caches(reader) : -1;
	u64 cache;

	if (iterator < 0)
		return 0;
	*nearest = '\0';
	cache = find_cache(kernel, iterator, aliases, nearest);
	close(iterator);
	return cache;
}

bool lock_cache__exists(struct lock_kernel *kernel, const char *name)
{
	struct aliases aliases = { .name = name };
	char nearest[MAX_NAME];

	return find_cache(kernel, -1, &aliases, nearest);
}

/* Set *@cache to the address of the cache called @name. Return 0, or a reported error. */
int lock_cache__find(struct lock_kernel *kernel, const char *who, const char *name, u64 *cache)
{
	struct aliases aliases = { .name = name };
	char nearest[MAX_NAME] = "";

	if (!lock_slabs__find(kernel))
		return lock_slabs__unknown(kernel, who, "get from an address to its slab");
	*cache = find_cache(kernel, -1, &aliases, nearest) ?:
		 find_cache_again(kernel, &aliases, nearest);
	if (!*cache && *nearest)
		return lock__error(who, "no such slab cache. Did you mean &%s?", nearest);
	if (!*cache)
		return lock__error(who,
				   "no such slab cache or kernel symbol. /sys/kernel/slab lists the caches.");

	kernel->reader->slab_aliases(kernel->reader, note_other, &aliases);
	if (aliases.nr_others)
		pr_warning("%s: this cache is merged with %s, whose locks count too.\n"
			   "  Boot with slab_nomerge to keep them apart.\n", who, aliases.others);
	return 0;
}

/* The name that the locks in @cache are shown by, of those that it has if it is merged. Free it. */
char *lock_cache__own_name(struct lock_kernel *kernel, u64 cache)
{
	char name[MAX_NAME];

	read_name(kernel, cache + kernel->layouts.slabs.name, name);
	return strdup(name);
}

/* Set *@caches to all of them, for the caller to free. Return their number, or -ENOMEM. */
int lock_caches__list(struct lock_kernel *kernel, struct lock_cache **caches)
{
	int size = lock_kernel__offset(kernel, "kmem_cache", "object_size");
	int users = lock_kernel__offset(kernel, "kmem_cache", "refcount");
	struct lock_cache *cache;
	u64 addr = 0;
	int nr = 0;

	*caches = NULL;
	while (size >= 0 && users >= 0 && nr < MAX_CACHES &&
	       (addr = next_cache(kernel, -1, addr))) {
		cache = reallocarray(*caches, nr + 1, sizeof(*cache));
		if (!cache)
			return -ENOMEM;
		*caches = cache;
		cache += nr++;
		cache->addr = addr;
		cache->object_size = lock_kernel__read(kernel, cache->addr + size, sizeof(u32));
		read_name(kernel, cache->addr + kernel->layouts.slabs.name, cache->name);
		cache->merged = strstr(cache->name, "kmalloc") ||
				(s32)lock_kernel__read(kernel, cache->addr + users, 4) > 1;
	}
	return nr;
}
