/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses stalls by their waiter, their lock and their length. A holder may be anyone. */
#ifndef PERF_LOCK_REPORT_STALL_FILTER_H
#define PERF_LOCK_REPORT_STALL_FILTER_H

#include "choices.h"
#include "stall.h"

/**
 * struct stall_filter - all conditions. One that is NULL or 0 is not tested.
 * @longer_than: in nanoseconds
 * @targets: of the waiter. The CPU is that on which the wait began.
 * @locks: -L
 * @types: -Y
 * @nr_unknown_cgroups: how many stalls were left out, as their waiter's cgroup is not known
 */
struct stall_filter {
	u64 longer_than;
	struct lock_targets targets;
	struct lock_choices locks;
	struct lock_choices types;
	u64 nr_unknown_cgroups;
};

bool stall_filter__matches(struct stall_filter *filter, const struct stall *stall);

#endif /* PERF_LOCK_REPORT_STALL_FILTER_H */
