/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf stat --shared-counters and --all-cgroups.
 *
 * The events that were asked for are opened once per CPU, and the kernel splits
 * their counts by cgroup. What is printed is a second evlist that is never opened,
 * with a copy of those events for each cgroup, as --for-each-cgroup would make.
 */
#ifndef PERF_UTIL_STAT_SHARED_H
#define PERF_UTIL_STAT_SHARED_H

#include <stdbool.h>

struct evlist;
struct evsel;
struct perf_stat_config;
struct target;

int shared_counters__check(struct perf_stat_config *config, struct evlist *evlist,
			   struct target *target, bool recording);
struct evlist *shared_counters__setup(struct perf_stat_config *config, struct evlist *evlist);
void shared_counters__config(struct evsel *evsel);
int shared_counters__read(void);
void shared_counters__closed(void);
void shared_counters__exit(void);

#endif /* PERF_UTIL_STAT_SHARED_H */
