// SPDX-License-Identifier: GPL-2.0
/* Which stalls each option of perf lock blame lets through. */
#include <perf/cpumap.h>

#include "util/intlist.h"
#include "util/strlist.h"
#include "util/lock/kernel/stalls.h"
#include "util/lock/report/stall-filter.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

/* Stall N has the tid N, the pid 100 + N and the CPU N, and lasts N ms. */
static const struct {
	const char *cgroup;
	struct named_lock lock;
} examples[] = {
	{ "/",	    { "rtnl_mutex", .type = "mutex", LOCK_MUTEX, .address = 0xffffffff81000040 } },
	{ "/app",   { "rtnl_mutex+0x20", .type = "mutex", LOCK_MUTEX } },
	{ "/app/a", { "mmap_lock", "mmap_lock", NULL, "rwsem", LOCK_RWSEM, LOCK_MODE_READ } },
	{ "/apple", { "dentry.d_lock", "&dentry+0x58", NULL, "spinlock", LOCK_RAW_SPINLOCK,
		      .spins = true } },
	{ "/b/app", { "open()", "&dentry2+0x58", NULL, "rwsem", LOCK_RWSEM, LOCK_MODE_WRITE } },
	{ NULL,	    { "0x7f00", .type = "pthread-mutex", LOCK_PTHREAD_MUTEX, .address = 0x7f00 } },
	{ "/b",	    { .kind = LOCK_UNKNOWN } },
};

/* The numbers of the stalls that match. */
static const char *matches(struct stall_filter *filter)
{
	FILE *out = example__out();

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct stall *stall = example__stall("t", i, NULL, i ? i * MS : LOCK_UNKNOWN);

		stall->cpu = i;
		stall->flags = i == 4 ? WAIT_IN_COMMAND : 0;
		stall->waiter.cgroup = examples[i].cgroup;
		stall->wait.lock = examples[i].lock;
		/* A target chooses the waiter, so this holder must make no difference. */
		example__holder(stall, &stall->wait, "h", 2, MS, STALL_ASLEEP);
		if (stall_filter__matches(filter, stall))
			fprintf(out, "%zu", i);
		stall__delete(stall);
	}
	return example__text();
}

#define MATCHES(...)	matches(&(struct stall_filter){ __VA_ARGS__ })

TEST(targets_and_length)
{
	struct intlist *ids = intlist__new("2,103");
	struct perf_cpu_map *cpus = perf_cpu_map__new("1,3-4");
	struct stall_filter filter = { .targets.cgroups = strlist__new("app", NULL) };

	EXPECT_STREQ("0123456", MATCHES());
	EXPECT_STREQ("0456", MATCHES(.longer_than = 4 * MS));
	EXPECT_STREQ("3", MATCHES(.targets.pids = ids));
	EXPECT_STREQ("2", MATCHES(.targets.tids = ids));
	EXPECT_STREQ("134", MATCHES(.targets.cpus = cpus));
	EXPECT_STREQ("4", MATCHES(.targets.cpus = cpus, .targets.in_command = true));
	EXPECT_STREQ("12", matches(&filter));
	EXPECT_EQ(1, filter.nr_unknown_cgroups);
	strlist__add(filter.targets.cgroups, "");
	EXPECT_STREQ("012346", matches(&filter));
	strlist__delete(filter.targets.cgroups);
	perf_cpu_map__put(cpus);
	intlist__delete(ids);
}

/* What passes -L @locks -Y @types, either of which may be NULL; or why they are refused. */
static const char *chosen(const char *locks, const char *types)
{
	struct stall_filter filter = {};
	bool bad = (locks && lock_choices__parse(&filter.locks, locks, false)) ||
		   (types && lock_choices__parse(&filter.types, types, true));
	const char *text = bad ? unit__messages() : matches(&filter);

	lock_choices__exit(&filter.locks);
	lock_choices__exit(&filter.types);
	return text;
}

TEST(locks_and_types)
{
	EXPECT_STREQ("0", chosen("rtnl_mutex", NULL));
	EXPECT_STREQ("12", chosen("rtnl_mutex+32,mmap_lock", NULL));
	EXPECT_STREQ("3", chosen("&dentry", NULL));
	EXPECT_STREQ("3", chosen("dentry.d_lock", NULL));
	EXPECT_STREQ("4", chosen("&dentry2+0x58", NULL));
	EXPECT_STREQ("4", chosen("open():W", NULL));
	EXPECT_STREQ("", chosen("open,dentry.d,open():R,&dentry+0x50,rtnl_mutex#1", NULL));
	EXPECT_STREQ("0", chosen("0xffffffff81000040", NULL));
	EXPECT_STREQ("015", chosen(NULL, "mutex,pthread-mutex"));
	EXPECT_STREQ("34", chosen(NULL, "rwsem:W,spinlock"));
	EXPECT_STREQ("2", chosen("rtnl_mutex,mmap_lock", "rwsem"));
	EXPECT_CONTAINS(chosen(NULL, "mutex,rtnl_mutex"), "'rtnl_mutex': that is no type of lock");
}

TEST_HARNESS_MAIN
