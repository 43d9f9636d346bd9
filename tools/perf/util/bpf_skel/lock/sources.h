/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source is one way to tell which locks are held. Each has an operations table in
 * util/lock/source/NAME.c, which fills in the source's load-time constants below, and BPF
 * code in source-NAME.h, which reads them. They are all 0 for a source that is not in use.
 */
#ifndef PERF_BPF_SKEL_LOCK_SOURCES_H
#define PERF_BPF_SKEL_LOCK_SOURCES_H

#include "layout.h"
#include "query.h"

/**
 * struct lock_owner_config - the source that reads a named lock's owner field
 * @terms: the lock terms that this source answers, as a bit mask
 * @hold: for each of @terms, the hold (see kinds.h) whose layout locates the owner field
 */
struct lock_owner_config {
	__u32 terms;
	__u32 hold[LOCK_MAX_TERMS];
};

/**
 * struct lock_rcu_config - the source that reads a task's count of its RCU read sections
 * @terms: the lock terms that this source answers, as a bit mask
 * @nesting: for each such term, the offset of the count in task_struct
 */
struct lock_rcu_config {
	__u32 terms;
	__u32 nesting[LOCK_MAX_TERMS];
};

/**
 * struct lock_tracker_config - the source that reads the held locks from CONFIG_LOCK_TRACKER
 * @terms: the lock terms that this source answers, as a bit mask
 */
struct lock_tracker_config {
	__u32 terms;
};

/* A quick test that every lock which a term names passes, and most others fail. */
struct lock_address_test {
	__u64 mask;
	__u64 bits;
};

/**
 * struct lock_hooks_config - the source that keeps lists by hooking the lock functions
 * @address_tests: for each hold; the mask is 0 for those in @any_address
 * @term_holds: for each term, the holds that are hooked for its sake
 * @holds: all holds whose lock functions are hooked
 * @any_address: the holds that are listed for every lock, and not only for named ones
 * @has_owner: the holds that have an owner field, and so need no hook on their release
 * @on_entry: the holds that are listed on entry to a lock function, and not on its return
 * @task_hash_mask: the bits of a task's hash that make the index of its list
 * @first_cpu_list: the index of CPU 0's list
 */
struct lock_hooks_config {
	struct lock_address_test address_tests[LOCK_NR_HOLDS];
	__u32 term_holds[LOCK_MAX_TERMS];
	__u32 holds;
	__u32 any_address;
	__u32 has_owner;
	__u32 on_entry;
	__u32 task_hash_mask;
	__u32 first_cpu_list;
};

struct lock_source_configs {
	struct lock_owner_config owner;
	struct lock_rcu_config rcu;
	struct lock_tracker_config tracker;
	struct lock_hooks_config hooks;
};

#endif /* PERF_BPF_SKEL_LOCK_SOURCES_H */
