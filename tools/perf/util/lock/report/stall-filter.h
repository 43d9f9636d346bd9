/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses stalls by their waiter, their lock and their length. A holder may be anyone. */
#ifndef PERF_LOCK_REPORT_STALL_FILTER_H
#define PERF_LOCK_REPORT_STALL_FILTER_H

#include "util/lock/query/term.h"

#include "stall.h"

struct intlist;
struct perf_cpu_map;
struct strlist;

/**
 * struct stall_choice - one item of -L or -Y
 * @term: as it was parsed. Its symbol and its cache are compared with the names of locks.
 * @pthread: it is the type pthread-mutex, which no term can be
 */
struct stall_choice {
	struct lock_term term;
	bool pthread;
};

/* A lock must be one of these, if there are any. */
struct stall_choices {
	struct stall_choice *all;
	int nr;
};

/**
 * struct stall_filter - all conditions. One that is NULL or 0 is not tested.
 * @longer_than: in nanoseconds
 * @pids: of the waiter
 * @tids: of the waiter
 * @cpus: on which the wait began
 * @cgroups: the waiter is in one of these, or below it; paths with no slash at either end
 * @in_command: the waiter descends from perf
 * @locks: -L
 * @types: -Y
 * @nr_unknown_cgroups: how many stalls were left out, as their waiter's cgroup is not known
 */
struct stall_filter {
	u64 longer_than;
	struct intlist *pids;
	struct intlist *tids;
	struct perf_cpu_map *cpus;
	struct strlist *cgroups;
	bool in_command;
	struct stall_choices locks;
	struct stall_choices types;
	u64 nr_unknown_cgroups;
};

int stall_choices__parse(struct stall_choices *choices, const char *list, bool types);
void stall_choices__exit(struct stall_choices *choices);
bool stall_filter__matches(struct stall_filter *filter, const struct stall *stall);

#endif /* PERF_LOCK_REPORT_STALL_FILTER_H */
