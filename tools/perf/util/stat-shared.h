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
struct shared_counters;
struct target;

int shared_counters__check(struct perf_stat_config *config, struct evlist *evlist,
			   struct target *target, bool recording);
int shared_counters__setup(struct perf_stat_config *config, struct evlist *evlist);
struct evlist *shared_counters__results(struct perf_stat_config *config, struct evlist *evlist);
void shared_counters__config(struct evsel *evsel);
int shared_counters__read(struct shared_counters *shared);
void shared_counters__closed(struct shared_counters *shared);
void shared_counters__exit(struct perf_stat_config *config);

#endif /* PERF_UTIL_STAT_SHARED_H */
