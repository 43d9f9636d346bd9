// SPDX-License-Identifier: GPL-2.0
/* Terms that name a class of lock or a slab cache. The offsets are what pahole prints. */
#include "planning.h"
#include "kselftest_harness.h"

static const struct offsets {
	unsigned int kernel;
	u32 mmap_lock, rq_lock, rq_cpu, zone_lock, zone_pgdat, zone_size;
	/* In struct kmem_cache. */
	u32 size, red_left_pad, name;
} all_offsets[] = {
	{ STOCK,	168,	0,	2920,	1248,	104,	1536,	24,	88,	96 },
	{ STOCK_RT,	232,	0,	2920,	1248,	104,	1536,	24,	88,	96 },
	{ STOCK_6_18,	184,	0,	3368,	1280,	104,	1600,	32,	96,	104 },
	{ STOCK_7_3,	408,	72,	4136,	1456,	104,	1856,	24,	80,	88 },
	{ STOCK_7_3_RT,	440,	72,	4072,	1520,	104,	1984,	24,	80,	88 },
	{ PLAIN,	136,	0,	2904,	992,	80,	1216,	24,	80,	88 },
	{ RT_DEBUG,	424,	0,	3032,	992,	80,	1344,	40,	96,	104 },
};

static const struct lock_bpf_term *term = &planned.plan.query.terms[0];
static const struct lock_class_layout *classes = planned.plan.layouts.classes;

static const struct offsets *offsets_of(struct test_kernel *k)
{
	const struct offsets *offsets = all_offsets;

	while (offsets->kernel != k->id)
		offsets++;
	return offsets;
}

/* The value of a pointer or long. */
static u64 value_of(struct test_kernel *k, const char *variable)
{
	return lock_kernel__read(&k->kernel, saved__symbol(k->saved, variable), sizeof(u64));
}

/* A class is many locks, so no owner field can answer for it. */
static const char *lists(struct test_kernel *k)
{
	return k->id & WITH_TRACKER ? TRACKER : HOOKS;
}

TEST_ON(ALL_KERNELS, mmap_lock_and_siglock_are_in_a_slab_or_one_static_object)
{
	EXPECT_ANSWERED(k, "lock_held(mmap_lock:W)", lists(k));
	EXPECT_EQ(LOCK_CLASS_MMAP_LOCK, term->class);
	EXPECT_EQ(WRITES(RWSEM), term->holds);
	EXPECT_EQ(offsets_of(k)->mmap_lock, classes[term->class].field);
	EXPECT_EQ(value_of(k, "mm_cachep"), classes[term->class].base);
	EXPECT_EQ(saved__symbol(k->saved, "init_mm"), classes[term->class].instance);
	EXPECT_EQ(0, classes[LOCK_CLASS_SIGLOCK].holds);

	EXPECT_ANSWERED(k, "lock_held(siglock)", lists(k));
	EXPECT_EQ(test_kernel__spinlock(k), term->holds);
	EXPECT_EQ(term->holds, classes[term->class].holds & term->holds);
	EXPECT_EQ(0, classes[term->class].field);
	EXPECT_EQ(value_of(k, "sighand_cachep"), classes[term->class].base);
	EXPECT_EQ(saved__symbol(k->saved, "init_sighand"), classes[term->class].instance);
	EXPECT_REFUSED(k, "lock_held(siglock:R)", "a spinlock has no read mode.");
}

TEST_ON(ALL_KERNELS, rq_lock_is_per_cpu_and_zone_lock_is_in_a_node)
{
	EXPECT_ANSWERED(k, "lock_held(rq_lock)", lists(k));
	EXPECT_EQ(WRITES(RAW_SPINLOCK), term->holds);
	EXPECT_EQ(offsets_of(k)->rq_lock, classes[term->class].field);
	EXPECT_EQ(offsets_of(k)->rq_cpu, classes[term->class].link);
	EXPECT_EQ(saved__symbol(k->saved, "__per_cpu_offset"), classes[term->class].base);
	EXPECT_EQ(saved__symbol(k->saved, "runqueues"), classes[term->class].instance);

	EXPECT_ANSWERED(k, "lock_held(zone_lock)", lists(k));
	EXPECT_EQ(test_kernel__spinlock(k), term->holds);
	EXPECT_EQ(offsets_of(k)->zone_lock, classes[term->class].field);
	EXPECT_EQ(offsets_of(k)->zone_pgdat, classes[term->class].link);
	EXPECT_EQ(offsets_of(k)->zone_size, classes[term->class].size);
	EXPECT_EQ(0, planned.plan.layouts.slabs.direct_map);
}

/* Without KASLR, the bases are those of Documentation/arch/x86/x86_64/mm.rst. */
TEST_ON(ALL_KERNELS, the_way_from_an_address_to_its_cache_is_found)
{
	const struct lock_slab_layout *slabs = &PLAN(k, "lock_held(&dentry)")->layouts.slabs;
	bool kaslr = k->id & DEBIAN;

	EXPECT_EQ(kaslr ? value_of(k, "page_offset_base") : 0xffff888000000000, slabs->direct_map);
	EXPECT_EQ(kaslr ? value_of(k, "vmemmap_base") : 0xffffea0000000000, slabs->vmemmap);
	EXPECT_EQ(value_of(k, "max_possible_pfn"), slabs->nr_pages);
	EXPECT_EQ(value_of(k, "kmem_cache"), slabs->kmem_cache);
	EXPECT_EQ(64, slabs->page_size);
	EXPECT_EQ(8, slabs->compound_info);
	EXPECT_EQ(8, slabs->slab_cache);
	EXPECT_EQ(offsets_of(k)->size, slabs->size);
	EXPECT_EQ(offsets_of(k)->red_left_pad, slabs->red_left_pad);
	EXPECT_EQ(offsets_of(k)->name, slabs->name);
}

TEST_ON(ALL_KERNELS, a_cache_is_found_by_its_name)
{
	u32 any = PLAN(k, "lock_held(any)")->query.terms[0].holds;

	EXPECT_ANSWERED(k, "lock_held(&mm_struct:rwsem)", lists(k));
	EXPECT_EQ(value_of(k, "mm_cachep"), term->cache);
	EXPECT_EQ(BOTH(RWSEM), term->holds);
	EXPECT_EQ(0, term->addr);
	EXPECT_ANSWERED(k, "lock_held(&sighand_cache:W)", lists(k));
	EXPECT_EQ(value_of(k, "sighand_cachep"), term->cache);
	EXPECT_EQ(LOCK_WRITES(LOCK_KINDS_OF(any) & ~KIND(VMA)), term->holds);
}

TEST_ON(STOCK, a_cache_does_without_the_kinds_that_cannot_be_hooked)
{
	saved__amend(k->saved, "function _raw_spin_unlock=-1");
	EXPECT_WARNED(k, "lock_held(&dentry)", "a spinlock never counts");
	EXPECT_REFUSED(k, "lock_held(&dentry:spinlock)", "cannot track a spinlock");
}

/* A merged cache keeps the name of whichever came first, so the others are only in sysfs. */
TEST_ON(ALL_KERNELS, a_merged_cache_is_found_by_any_of_its_names)
{
	PLAN(k, "lock_held(&cred:mutex)");
	EXPECT_EQ(value_of(k, "cred_jar"), term->cache);
	if (!(k->id & DEBIAN)) {
		EXPECT_STREQ("", planned.messages);
		return;
	}
	EXPECT_CONTAINS(planned.messages, "netfs_subrequest");
	EXPECT_WARNED(k, "lock_held(&netfs_subrequest:mutex)", "this cache is merged with cred");
	EXPECT_EQ(value_of(k, "cred_jar"), term->cache);
}

TEST_ON(STOCK, a_warning_names_at_most_eight_other_caches)
{
	saved__amend(k->saved, "aliases dentry a b c d e f g h");
	EXPECT_WARNED(k, "lock_held(&dentry)", "with a, b, c, d, e, f, g, h, whose locks count");
	saved__amend(k->saved, "aliases dentry i j");
	EXPECT_WARNED(k, "lock_held(&dentry)", " g, h, and more, whose locks count too.");
}

TEST_ON(ALL_KERNELS, an_ampersand_means_a_variable_if_there_is_no_such_cache)
{
	EXPECT_ANSWERED(k, "lock_held(&cgroup_mutex)", OWNER);
	EXPECT_EQ(saved__symbol(k->saved, "cgroup_mutex"), term->addr);
	EXPECT_EQ(0, term->cache);
	/* This is the name of both a cache and a variable. */
	EXPECT_ANSWERED(k, "lock_held(&kmem_cache:mutex)", lists(k));
	EXPECT_EQ(value_of(k, "kmem_cache"), term->cache);
}

TEST_ON(ALL_KERNELS, an_unknown_class_or_cache_gets_a_suggestion)
{
	saved__amend(k->saved, "no-symbol dentrz mmap_lok no_such_thing");
	EXPECT_REFUSED(k, "lock_held(&dentrz)", "no such slab cache. Did you mean &dentry?");
	EXPECT_REFUSED(k, "lock_held(mmap_lok)", "Did you mean mmap_lock?");
	EXPECT_REFUSED(k, "lock_held(&no_such_thing)", "no such slab cache or kernel symbol.");
}

TEST_ON(ALL_KERNELS, kallsyms_is_blamed_if_it_hides_addresses)
{
	k->saved->hide_addresses = true;
	saved__amend(k->saved, "no-symbol dentry");
	EXPECT_REFUSED(k, "lock_held(rq_lock)", "kptr_restrict below 2");
	EXPECT_REFUSED(k, "lock_held(mmap_lock)", "kptr_restrict below 2");
	EXPECT_REFUSED(k, "lock_held(&dentry)", "kptr_restrict below 2");
	EXPECT_REFUSED(k, "lock_held(&cgroup_mutex)", "hides the kernel's addresses");
	EXPECT_ANSWERED(k, "lock_held(zone_lock)", lists(k));
}

#define UNKNOWN	"Its structures are not as perf knows them."

TEST_ON(ALL_KERNELS, unknown_structures_are_not_blamed_on_kallsyms)
{
	saved__amend(k->saved, "offset page:compound_head=-1 page:compound_info=-1");
	EXPECT_REFUSED(k, "lock_held(&dentry)", UNKNOWN);
	EXPECT_REFUSED(k, "lock_held(mmap_lock)", UNKNOWN);
	EXPECT_ANSWERED(k, "lock_held(rq_lock)", lists(k));
	saved__amend(k->saved, "offset rq:cpu=-1 pglist_data:node_zones=8");
	EXPECT_REFUSED(k, "lock_held(rq_lock)", UNKNOWN);
	EXPECT_REFUSED(k, "lock_held(zone_lock)", UNKNOWN);
}

/*
 * Make the struct kmem_cache of mm_struct seem to be in a later page of a large slab. Such a tail
 * page leads to the first by its address, or on 7.3 by a mask, and either has bit 0 set.
 */
TEST_ON(ALL_KERNELS, a_tail_page_leads_to_its_slab)
{
	struct lock_slab_layout slabs = PLAN(k, "lock_held(&dentry)")->layouts.slabs;
	u64 page = slabs.vmemmap + (value_of(k, "mm_cachep") - slabs.direct_map) / 4096 * 64;
	u64 mask = ~0ULL << 24, head = page & mask;
	u64 info = (k->id & LINUX_7_3 ? mask : head) | 1;

	saved__write(k->saved, page + slabs.compound_info, &info, sizeof(info));
	saved__write(k->saved, head + slabs.slab_cache, &slabs.kmem_cache, sizeof(u64));
	test_kernel__reload(k);
	EXPECT_ANSWERED(k, "lock_held(&dentry:mutex)", lists(k));
}

/* Each struct kmem_cache must turn out to be in the cache that this variable points to. */
TEST_ON(ALL_KERNELS, a_way_to_the_cache_that_gives_wrong_answers_is_refused)
{
	u64 other = value_of(k, "mm_cachep");

	saved__write(k->saved, saved__symbol(k->saved, "kmem_cache"), &other, sizeof(other));
	EXPECT_REFUSED(k, "lock_held(&dentry)", UNKNOWN);
}

TEST_ON(ALL_KERNELS, held_locks_looks_up_all_that_can_name_a_lock)
{
	const struct lock_layouts *layouts = &PLAN(k, "--held-locks")->layouts;

	EXPECT_STREQ(lists(k), planning__sources(&planned, 0));
	EXPECT_NE(0, layouts->slabs.direct_map);
	for (int id = LOCK_CLASS_NONE + 1; id < LOCK_NR_CLASSES; id++)
		EXPECT_NE(0, classes[id].holds);
	/* Test-and-set spinlocks are not to be recorded as having no waiters. */
	EXPECT_EQ(!(k->id & DEBIAN), !!layouts->holds[LOCK_RAW_SPINLOCK].waiters[0].mask);

	k->saved->hide_addresses = true;
	test_kernel__reload(k);
	EXPECT_WARNED(k, "--held-locks", "Locks in slab objects will not be named by their struct");
}

TEST_HARNESS_MAIN
