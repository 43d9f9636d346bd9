// SPDX-License-Identifier: GPL-2.0
/* The source that reads the lists of held locks which CONFIG_LOCK_TRACKER keeps. */
#include "planning.h"
#include "kselftest_harness.h"

TEST_ON(WITH_TRACKER, the_tracker_answers_all_that_needs_a_list)
{
	static const char * const terms[] = {
		"lock_held(mutex)", "lock_held(any)", "lock_held(spinlock)", "lock_held(srcu)",
		"lock_held(pcpu-sem:R)", "lock_held(rcu:W)", "lock_held(rcu-trace:W)",
		"lock_held(uts_sem:R)", "lock_held(console_sem)", "lock_contended(rwsem)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		EXPECT_ANSWERED(k, terms[i], TRACKER);
}

TEST_ON(WITH_TRACKER, what_costs_nothing_comes_first)
{
	const struct lock_plan *plan;

	plan = PLAN(k, "lock_held(cgroup_mutex) lock_held(uts_sem) lock_held(rcu) lock_held(any)");
	EXPECT_STREQ(OWNER, planning__sources(&planned, 0));
	EXPECT_STREQ(OWNER " and " TRACKER, planning__sources(&planned, 1));
	EXPECT_STREQ(RCU_COUNT, planning__sources(&planned, 2));
	EXPECT_EQ(1 << 1 | 1 << 3, plan->configs.tracker.terms);
	EXPECT_EQ(1 << 1 | 1 << 3, plan->query.from_lists);
}

TEST_ON(WITH_TRACKER, the_tracker_needs_neither_ftrace_nor_lock_functions)
{
	saved__amend(k->saved, "sysctl kernel/ftrace_enabled=0");
	saved__amend(k->saved, "function _raw_spin_unlock=-1");
	EXPECT_ANSWERED(k, "lock_held(spinlock)", TRACKER);
}

TEST_ON(ALL_KERNELS, the_tracker_is_used_only_if_it_is_there_and_wanted)
{
	EXPECT_EQ(!!(k->id & WITH_TRACKER), PLAN(k, "lock_held(mutex)")->configs.tracker.terms);
	EXPECT_EQ(0, PLAN(k, "--lock-hooks lock_held(mutex)")->configs.tracker.terms);
}

TEST_ON(WITH_TRACKER, only_a_tracker_that_times_holds_is_asked_for_times)
{
	EXPECT_ANSWERED(k, "lock_held_for(cgroup_mutex)>1ms", TRACKER);
	EXPECT_REFUSED(k, "lock_held_for(rcu)>1ms", "does not time them");
	saved__amend(k->saved, "function bpf_lock_tracker_read_times=-1");
	EXPECT_ANSWERED(k, "lock_held_for(cgroup_mutex)>1ms", HOOKS);
	EXPECT_ANSWERED(k, "lock_held(mutex)", TRACKER);
}

TEST_ON(PLAIN, a_tracker_that_perf_would_misread_is_refused)
{
	/* Each is a change, and the line that undoes it. */
	static const char * const changes[][2] = {
		{ "enum lock_hold:HOLD_MUTEX=1",	"enum lock_hold:HOLD_MUTEX=0" },
		{ "enum lock_hold:HOLD_RCU_TRACE=-1",	"enum lock_hold:HOLD_RCU_TRACE=10" },
		{ "enum lock_hold:HOLD_READ=32",	"enum lock_hold:HOLD_READ=16" },
		{ "size lock_tracker_hold=24",		"size lock_tracker_hold=16" },
		{ "offset lock_tracker_hold:lock=8",	"offset lock_tracker_hold:lock=0" },
		{ "offset lock_tracker_hold:hold=12",	"offset lock_tracker_hold:hold=8" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		saved__amend(k->saved, "%s", changes[i][0]);
		EXPECT_REFUSED(k, "lock_held(mutex)", "came with the kernel, or --lock-hooks.");
		EXPECT_ANSWERED(k, "lock_held(cgroup_mutex)", OWNER);
		saved__amend(k->saved, "%s", changes[i][1]);
		EXPECT_ANSWERED(k, "lock_held(mutex)", TRACKER);
	}
}

TEST_HARNESS_MAIN
