/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf stat --shared-counters and --all-cgroups.
 *
 * The events are opened once per CPU, and the kernel splits their counts by cgroup. perf keeps
 * those in a table. To print a cgroup, it puts that cgroup's counts into the events, and calls
 * perf stat's usual code. So a cgroup costs little more memory than its counts.
 *
 * Each file calls only those below it:
 *
 *   setup.c       the options, and the steps of a run
 *   print.c       hands the counts to perf stat's printing code, and to prometheus.c
 *   hotplug.c     counts a CPU again when it is back online
 *   read.c        reads the kernel's rows into the table
 *   prometheus.c  the file of --prometheus
 *   names.c       from a cgroup's id to its name
 *   table.c       the counts
 */
#ifndef PERF_UTIL_CGROUP_COUNTS_SHARED_COUNTERS_H
#define PERF_UTIL_CGROUP_COUNTS_SHARED_COUNTERS_H

#include <stdbool.h>

struct evlist;
struct evsel;
struct option;
struct perf_stat_config;
struct shared_counters;
struct target;
struct timespec;

int shared_counters__parse_number(const struct option *option, const char *text, int unset);
int shared_counters__check(struct perf_stat_config *config, struct evlist *evlist,
			   struct target *target, bool recording);
int shared_counters__setup(struct perf_stat_config *config, struct evlist *evlist);
void shared_counters__config(struct evsel *evsel);
void shared_counters__start(struct shared_counters *shared);
int shared_counters__read(struct shared_counters *shared);
void shared_counters__stop(struct shared_counters *shared);
void shared_counters__unwatch_cpus(struct shared_counters *shared);
void shared_counters__print(struct shared_counters *shared, struct target *target,
			    struct timespec *ts, int argc, const char **argv);
int shared_counters__exit(struct perf_stat_config *config, int status);

#endif /* PERF_UTIL_CGROUP_COUNTS_SHARED_COUNTERS_H */
