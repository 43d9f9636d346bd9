/* SPDX-License-Identifier: GPL-2.0 */
/* The locks and the tasks that the options of a perf lock command choose. */
#ifndef PERF_LOCK_REPORT_CHOICES_H
#define PERF_LOCK_REPORT_CHOICES_H

#include "util/lock/query/term.h"

#include "named.h"

struct intlist;
struct perf_cpu_map;
struct strlist;

/**
 * struct lock_choice - one item of -L or -Y
 * @term: as it was parsed. Its symbol and its cache are compared with the names of locks.
 * @pthread: it is the type pthread-mutex, which no term can be
 */
struct lock_choice {
	struct lock_term term;
	bool pthread;
};

/* A lock must be one of these, if there are any. */
struct lock_choices {
	struct lock_choice *all;
	int nr;
};

/**
 * struct lock_targets - a task must meet all of these. One that is NULL or false is not tested.
 * @pids: -p
 * @tids: --tid
 * @cpus: -C
 * @cgroups: the task is in one of these, or below it; paths with no slash at either end
 * @in_command: the task descends from perf
 */
struct lock_targets {
	struct intlist *pids;
	struct intlist *tids;
	struct perf_cpu_map *cpus;
	struct strlist *cgroups;
	bool in_command;
};

#define for_each_lock_choice(choice, choices) \
	for (struct lock_choice *choice = (choices)->all;	\
	     choice != (choices)->all + (choices)->nr; choice++)

int lock_choices__parse(struct lock_choices *choices, const char *list, bool types);
void lock_choices__exit(struct lock_choices *choices);
bool lock_choices__have(const struct lock_choices *choices, const struct named_lock *lock);

#endif /* PERF_LOCK_REPORT_CHOICES_H */
