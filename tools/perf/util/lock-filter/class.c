// SPDX-License-Identifier: GPL-2.0
/* Where the running kernel keeps what lock-class.h needs: slabs, and the classes of lock. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "util/bpf_skel/compat.h"

#include "internal.h"

/* x86-64 has variables for these only if they can move. */
#define FIXED_DIRECT_MAP	0xffff888000000000ULL
#define FIXED_VMEMMAP		0xffffea0000000000ULL
/* The list of caches may change as it is walked. */
#define MAX_CACHES		100000
#define MAX_NAME		128
#define SLAB_DIR		"kernel/slab"
#define MAX_ALIASES		8
/* Enough of them that some are past the first page of their slab. */
#define CACHES_TO_CHECK		64

static u64 pointer_at(u64 addr)
{
	return lock_peek__word(addr, sizeof(u64));
}

static u64 value_of(const char *variable)
{
	return pointer_at(lock_symbols__variable(variable));
}

/* What lock_cache_of() will do. */
static u64 cache_of(const struct lock_slabs *slabs, u64 addr)
{
	u64 page = slabs->vmemmap + (addr - slabs->direct_map) / LOCK_PEEK_PAGE * slabs->page_size;

	return pointer_at(compound_head_of(page, pointer_at(page + slabs->head)) + slabs->cache);
}

/*
 * The way from an address to its cache is believed only if it leads from the caches
 * themselves to the cache of caches. These are the oldest, which are never destroyed.
 */
static bool leads_home(const struct lock_kernel *kernel, const struct lock_slabs *slabs)
{
	u64 head = lock_symbols__variable("slab_caches"), node = pointer_at(head + sizeof(u64));
	int list = lock_kernel__offset(kernel, "kmem_cache", "list");

	for (int i = 0; i < CACHES_TO_CHECK && node != head; i++) {
		if (cache_of(slabs, node - list) != slabs->caches)
			return false;
		node = pointer_at(node + sizeof(u64));
	}
	return cache_of(slabs, value_of("mm_cachep")) == slabs->caches;
}

bool lock_slabs__find(const struct lock_kernel *kernel, struct lock_slabs *found)
{
	struct lock_slabs slabs = {
		.direct_map = value_of("page_offset_base") ?: FIXED_DIRECT_MAP,
		.nr_pages = value_of("max_possible_pfn"),
		.vmemmap = value_of("vmemmap_base") ?: FIXED_VMEMMAP,
		.caches = value_of("kmem_cache"),
		.page_size = lock_kernel__size(kernel, "page"),
		.head = lock_compat__compound_info(kernel),
		.cache = lock_kernel__offset(kernel, "slab", "slab_cache"),
		.size = lock_kernel__offset(kernel, "kmem_cache", "size"),
		.pad = lock_kernel__offset(kernel, "kmem_cache", "red_left_pad"),
		.name = lock_kernel__offset(kernel, "kmem_cache", "name"),
	};

	if (!slabs.caches || !slabs.nr_pages ||
	    (s32)(slabs.head | slabs.cache | slabs.size | slabs.pad | slabs.name) < 0 ||
	    !leads_home(kernel, &slabs))
		return false;
	*found = slabs;
	return true;
}

/* Blame kallsyms only if that is the cause. */
static int unknown_layout(const struct lock_term *term, const char *what)
{
	const char *way_out = "Give the lock's address or its type.";

	if (!lock_symbols__variable("init_task"))
		return lock_term__error(term, "cannot %s on this kernel.\n" NEEDS_KALLSYMS "\n%s",
					what, way_out);
	return lock_term__error(term,
				"cannot %s on this kernel.\n"
				"Its structures are not as perf knows them. Of slabs, it knows SLUB on x86-64.\n%s",
				what, way_out);
}

/* Fill in @plan for @class, or return false. */
bool lock_class__find(const struct lock_kernel *kernel, struct lock_plan *plan, int class)
{
	struct lock_member member = { .holds = LOCK_BOTH(lock_class__kinds(kernel, class)) };
	bool in_cache = class == LOCK_CLASS_MMAP_LOCK || class == LOCK_CLASS_SIGLOCK;

	switch (class) {
	case LOCK_CLASS_MMAP_LOCK:
		member.offset = lock_kernel__offset(kernel, "mm_struct", "mmap_lock");
		member.home = value_of("mm_cachep");
		member.first = lock_symbols__variable("init_mm");
		break;
	case LOCK_CLASS_SIGLOCK:
		member.offset = lock_kernel__offset(kernel, "sighand_struct", "siglock");
		member.home = value_of("sighand_cachep");
		member.first = lock_symbols__variable("init_sighand");
		break;
	case LOCK_CLASS_RQ_LOCK:
		member.offset = lock_kernel__offset(kernel, "rq", "__lock");
		member.link = lock_kernel__offset(kernel, "rq", "cpu");
		member.home = lock_symbols__variable("__per_cpu_offset");
		member.first = lock_symbols__variable("runqueues");
		break;
	default:
		member.offset = lock_kernel__offset(kernel, "zone", "lock");
		member.link = lock_kernel__offset(kernel, "zone", "zone_pgdat");
		member.size = lock_kernel__size(kernel, "zone");
		if (lock_kernel__offset(kernel, "pglist_data", "node_zones"))
			return false;
	}
	if ((s32)(member.offset | member.link) < 0 ||
	    (class != LOCK_CLASS_ZONE_LOCK && !(member.home && member.first)) ||
	    (in_cache && !plan->slabs.direct_map && !lock_slabs__find(kernel, &plan->slabs)))
		return false;
	plan->classes[class] = member;
	return true;
}

u32 lock_class__kinds(const struct lock_kernel *kernel, int class)
{
	if (class == LOCK_CLASS_MMAP_LOCK)
		return 1 << LOCK_RWSEM;
	return 1 << (kernel->rt && class != LOCK_CLASS_RQ_LOCK ? LOCK_RT_SPINLOCK :
								 LOCK_RAW_SPINLOCK);
}

int lock_class__plan(const struct lock_kernel *kernel, struct lock_plan *plan,
		     const struct lock_term *term)
{
	if (lock_class__find(kernel, plan, term->class))
		return 0;
	return unknown_layout(term, "tell which locks these are");
}

/* The directory in /sys/kernel/slab that @name leads to. A merged cache has many names. */
static void directory_of(const char *name, char *directory)
{
	char path[PATH_MAX];
	ssize_t len;

	scnprintf(path, sizeof(path), "%s/" SLAB_DIR "/%s", sysfs__mountpoint() ?: "/sys", name);
	len = readlink(path, directory, MAX_NAME - 1);
	if (len > 0)
		directory[len] = '\0';
	else
		scnprintf(directory, MAX_NAME, "%s", name);
}

static void warn_of_aliases(const struct lock_term *term)
{
	char others[MAX_ALIASES * (MAX_NAME + 2) + 8], other[MAX_NAME], directory[MAX_NAME];
	char path[PATH_MAX];
	struct dirent *entry;
	int nr = 0, len = 0;
	DIR *dir;

	scnprintf(path, sizeof(path), "%s/" SLAB_DIR, sysfs__mountpoint() ?: "/sys");
	dir = opendir(path);
	directory_of(term->cache, directory);
	while (dir && (entry = readdir(dir))) {
		if (entry->d_type != DT_LNK || !strcmp(entry->d_name, term->cache))
			continue;
		directory_of(entry->d_name, other);
		if (!strcmp(other, directory) && nr++ <= MAX_ALIASES)
			len += scnprintf(others + len, sizeof(others) - len, "%s%s",
					 len ? ", " : "",
					 nr > MAX_ALIASES ? "and more" : entry->d_name);
	}
	if (dir)
		closedir(dir);
	if (nr)
		pr_warning("%s: this cache is merged with %s, whose locks count too.\n"
			   "  Boot with slab_nomerge to keep them apart.\n", term->text, others);
}

static void read_name(u64 pointer, char *name)
{
	lock_peek__read(pointer_at(pointer), name, MAX_NAME);
	name[MAX_NAME - 1] = '\0';
}

/* The cache that is called @wanted, or 0. Then set @nearest to a name like it, if there is one. */
static u64 find_cache(const struct lock_kernel *kernel, const char *wanted, char *nearest)
{
	int list = lock_kernel__offset(kernel, "kmem_cache", "list");
	int own_name = lock_kernel__offset(kernel, "kmem_cache", "name");
	int sysfs_name = lock_kernel__offset(kernel, "kmem_cache", "kobj.name");
	u64 head = lock_symbols__variable("slab_caches"), node = pointer_at(head);
	char directory[MAX_NAME], name[MAX_NAME];
	int best = 3;
	bool merged;

	directory_of(wanted, directory);
	merged = strcmp(directory, wanted) && sysfs_name >= 0;
	for (int i = 0; node && node != head && i < MAX_CACHES; i++, node = pointer_at(node)) {
		read_name(node - list + (merged ? sysfs_name : own_name), name);
		if (!strcmp(name, merged ? directory : wanted))
			return node - list;
		if (lock_name__distance(wanted, name) < best) {
			best = lock_name__distance(wanted, name);
			memcpy(nearest, name, sizeof(name));
		}
	}
	return 0;
}

bool lock_cache__exists(const struct lock_kernel *kernel, const char *name)
{
	char nearest[MAX_NAME];

	return find_cache(kernel, name, nearest);
}

/* Set *@cache to the address of the cache that @term names. */
int lock_cache__plan(const struct lock_kernel *kernel, struct lock_plan *plan,
		     const struct lock_term *term, u64 *cache)
{
	char nearest[MAX_NAME] = "";

	if (!plan->slabs.direct_map && !lock_slabs__find(kernel, &plan->slabs))
		return unknown_layout(term, "get from an address to its slab");
	*cache = find_cache(kernel, term->cache, nearest);
	if (*cache) {
		warn_of_aliases(term);
		return 0;
	}
	if (*nearest)
		return lock_term__error(term, "no such slab cache. Did you mean &%s?", nearest);
	return lock_term__error(term,
				"no such slab cache or kernel symbol. /sys/%s lists the caches.",
				SLAB_DIR);
}
