/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory share. */
#ifndef PERF_UTIL_CGROUP_COUNTS_STATE_H
#define PERF_UTIL_CGROUP_COUNTS_STATE_H

#include <pthread.h>
#include <sys/types.h>
#include <linux/perf_cgroup_counts.h>

#include "util/mutex.h"

#include "prometheus.h"
#include "shared-counters.h"
#include "table.h"

struct evsel;

/**
 * struct group_state - one group of events on one CPU
 * @stopped: the kernel has ended it, as its CPU went offline
 * @reopened: it has been opened anew since all counts were last read
 * @warned: the user has been told that it cannot be opened anew
 * @nr_folded: LOSS_FOLDED when it was opened. The kernel counts from then on.
 * @nr_merged: likewise LOSS_MERGED
 */
struct group_state {
	bool stopped;
	bool reopened;
	bool warned;
	u64 nr_folded;
	u64 nr_merged;
};

/**
 * struct shared_counters - the state of one perf stat that counts by cgroup
 * @config: of perf stat
 * @evlist: the events
 * @top: the top of the mounted hierarchy, which is the cgroup of each event
 * @names: for --all-cgroups, or NULL
 * @max_depth: of the cgroups that --all-cgroups adds to @table
 * @keep_removed: a removed cgroup stays in @table, to be printed at the end
 * @lock: between the main thread and @watcher, for all that follows and for the descriptors
 * @table: the counts
 * @tools: what the tool events, such as duration_time, have counted. It is the same for all
 *	   cgroups, so this table has one.
 * @groups: by the cell of each group's leader
 * @buffer: what the last read() returned
 * @buffer_size: the room in @buffer
 * @losses: since perf started
 * @reported: @losses when the user was last told of them
 * @warned_of_root: the user has been told that the kernel charges everything to the root
 * @nr_runs: that have ended
 * @labels: of each event, in the file of --prometheus. Printing can rename an event.
 * @file_mode: of that file
 * @write_err: with which that file was last written
 * @uevents: tells of CPUs that come online, or is -1
 * @wake: an eventfd that ends @watcher, or -1 while there is no such thread
 * @watcher: waits for @uevents, as the main thread may be waiting for the workload
 */
struct shared_counters {
	struct perf_stat_config *config;
	struct evlist *evlist;
	struct cgroup *top;
	struct cgroup_names *names;
	unsigned int max_depth;
	bool keep_removed;

	struct mutex lock;
	struct cgroup_table table;
	struct cgroup_table tools;
	struct group_state *groups;
	struct perf_cgroup_header *buffer;
	u64 buffer_size;
	u64 losses[NR_CGROUP_LOSSES];
	u64 reported[NR_CGROUP_LOSSES];
	bool warned_of_root;
	int nr_runs;
	char **labels;
	mode_t file_mode;
	int write_err;

	int uevents;
	int wake;
	pthread_t watcher;
};

/* read.c */
int shared_event__fd(struct evsel *evsel, int cpu_idx);
struct group_state *shared_group__state(struct shared_counters *shared, struct evsel *leader,
					int cpu_idx);
int shared_group__read(struct shared_counters *shared, struct evsel *leader, int cpu_idx);
void shared_counters__read_all(struct shared_counters *shared, bool prune);

/* hotplug.c */
void shared_counters__rejoin_cpus(struct shared_counters *shared);
void shared_counters__watch_cpus(struct shared_counters *shared);

/* print.c */
void shared_counters__end_run(struct shared_counters *shared);
int shared_counters__write_metrics(struct shared_counters *shared);

#endif /* PERF_UTIL_CGROUP_COUNTS_STATE_H */
