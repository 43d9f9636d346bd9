/* SPDX-License-Identifier: GPL-2.0 */
/* The options that perf lock blame and perf lock hold have in common. */
#ifndef PERF_LOCK_COMMAND_OPTIONS_H
#define PERF_LOCK_COMMAND_OPTIONS_H

#include <subcmd/parse-options.h>

#include "util/lock/report/choices.h"

/* OPT_CALLBACK(), but with no --no-NAME, for which the callback would get no text. */
#define OPT_VALUE(s, l, v, a, h, f)							\
	{ .type = OPTION_CALLBACK, .short_name = (s), .long_name = (l), .value = (v),	\
	  .argh = (a), .help = (h), .callback = (f), .flags = PARSE_OPT_NONEG }

int lock_option__duration(const struct option *opt, const char *text, int unset);
int lock_option__ids(const struct option *opt, const char *list, int unset);
int lock_option__cpus(const struct option *opt, const char *list, int unset);
int lock_option__cgroups(const struct option *opt, const char *list, int unset);
int lock_option__locks(const struct option *opt, const char *list, int unset);

static inline bool lock_targets__any(const struct lock_targets *targets)
{
	return targets->pids || targets->tids || targets->cpus || targets->cgroups;
}

u64 lock_targets__cgroup_id(const char *who, const char *cgroup);
int lock_targets__settle(struct lock_targets *targets, const char *who, bool all_cpus,
			 const char **command);
void lock_targets__exit(struct lock_targets *targets);
int lock_choices__check_for_file(const struct lock_choices *locks, const char *who);
bool lock_choices__have_pthread(const struct lock_choices *choices);

#endif /* PERF_LOCK_COMMAND_OPTIONS_H */
