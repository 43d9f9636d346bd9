/* SPDX-License-Identifier: GPL-2.0 */
/* What the workload lockheld does, and tests/lock-held.c expects. */
#ifndef PERF_TESTS_WORKLOADS_LOCKHELD_H
#define PERF_TESTS_WORKLOADS_LOCKHELD_H

/* Fresh pages are mapped here, and each is first touched in a way of its own. */
#define LOCKHELD_AREA	0x10000000UL

enum lockheld_page {
	/* By the workload itself. */
	LOCKHELD_USER,
	/* By getcwd(), under no lock. */
	LOCKHELD_NO_LOCK,
	/* By write(), under a pipe's mutex. */
	LOCKHELD_PIPE,
	/* By getdents64(), as a reader of the directory's rwsem. */
	LOCKHELD_DIRECTORY,
	/* By SIOCGIFCONF, under rtnl_mutex. */
	LOCKHELD_RTNL,
	LOCKHELD_NR_PAGES,
};

/* The CPU time of each of the three phases of "lockheld rcu", and the thread's name in each. */
#define LOCKHELD_PHASE_MS	300
#define LOCKHELD_IN_RCU		"in-rcu"
#define LOCKHELD_IN_KERNEL	"in-kernel"
#define LOCKHELD_IN_USER	"in-user"

#endif /* PERF_TESTS_WORKLOADS_LOCKHELD_H */
