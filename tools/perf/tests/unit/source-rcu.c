// SPDX-License-Identifier: GPL-2.0
/* The source that reads a task's own count of its RCU read sections. */
#include "planning.h"
#include "kselftest_harness.h"

/* The offsets in task_struct of rcu_read_lock_nesting and trc_reader_nesting, from pahole. */
static const struct {
	unsigned int kernels;
	u32 rcu, rcu_trace;
} counts[] = {
	{ STOCK | STOCK_RT,	2044,	2136 },
	{ STOCK_6_18,		2300,	2392 },
	{ LINUX_7_3,		2492,	2584 },
	{ WITH_TRACKER,		764,	856 },
};

TEST_ON(ALL_KERNELS, each_flavour_is_read_from_its_own_count)
{
	const struct lock_plan *plan;
	size_t i = 0;

	while (!(counts[i].kernels & k->id))
		i++;
	plan = PLAN(k, "lock_held(rcu) lock_held(cgroup_mutex) lock_held_read(rcu-trace)");
	EXPECT_STREQ("", planned.messages);
	EXPECT_STREQ(RCU_COUNT, planning__sources(&planned, 0));
	EXPECT_STREQ(RCU_COUNT, planning__sources(&planned, 2));
	EXPECT_EQ(1 << 0 | 1 << 2, plan->configs.rcu.terms);
	EXPECT_EQ(counts[i].rcu, plan->configs.rcu.nesting[0]);
	EXPECT_EQ(counts[i].rcu_trace, plan->configs.rcu.nesting[2]);
	EXPECT_EQ(0, plan->query.from_lists);
}

TEST_ON(ALL_KERNELS, srcu_and_waits_for_a_grace_period_have_no_count)
{
	EXPECT_EQ(0, PLAN(k, "lock_held(srcu)")->configs.rcu.terms);
	EXPECT_EQ(0, PLAN(k, "lock_held(rcu:W)")->configs.rcu.terms);
	EXPECT_EQ(0, PLAN(k, "lock_held(rcu-trace:W)")->configs.rcu.terms);
}

/* No other source sees RCU readers, so the term must not be left to them. */
TEST_ON(ALL_KERNELS, a_kernel_without_preemptible_rcu_is_refused)
{
	saved__amend(k->saved, "offset task_struct:rcu_read_lock_nesting=-1");
	EXPECT_REFUSED(k, "lock_held(rcu)", "lock_held(rcu): this kernel keeps no count of RCU");
	EXPECT_ANSWERED(k, "lock_held(rcu-trace)", RCU_COUNT);
}

TEST_HARNESS_MAIN
