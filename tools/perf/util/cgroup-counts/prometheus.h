/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of cgroups in Prometheus' text format, for node_exporter's textfile collector. */
#ifndef PERF_UTIL_CGROUP_COUNTS_PROMETHEUS_H
#define PERF_UTIL_CGROUP_COUNTS_PROMETHEUS_H

#include <stdio.h>
#include <linux/types.h>
#include <sys/types.h>

struct cgroup_table;

/**
 * enum cgroup_loss - the ways in which counts can be missing, each of which is counted
 * @LOSS_FOLDED: a cgroup was removed so long before a read that its row was added to its parent's
 * @LOSS_MERGED: the kernel had no memory for a cgroup's row
 * @LOSS_UNNAMED: a cgroup was gone before its name could be learned
 * @LOSS_CPU: a CPU came online, and was not counted from its first moment, or not at all
 * @LOSS_READ: the counts could not be read
 * @LOSS_WRITE: the file of metrics could not be replaced
 * @NR_CGROUP_LOSSES: of them
 */
enum cgroup_loss {
	LOSS_FOLDED,
	LOSS_MERGED,
	LOSS_UNNAMED,
	LOSS_CPU,
	LOSS_READ,
	LOSS_WRITE,
	NR_CGROUP_LOSSES
};

/* The labels of an event. One whose @name is NULL is left out. */
struct cgroup_metrics_event {
	const char *name;
	const char *pmu;
};

/**
 * struct cgroup_metrics - what goes into the file
 * @table: its cgroups are written if they have a row
 * @events: one for each of the table's
 * @top: write only so many cgroups, the largest by the first event that has a name; or 0 for all
 * @losses: by enum cgroup_loss
 */
struct cgroup_metrics {
	const struct cgroup_table *table;
	const struct cgroup_metrics_event *events;
	unsigned int top;
	const u64 *losses;
};

int cgroup_metrics__print(const struct cgroup_metrics *metrics, FILE *out);
int cgroup_metrics__write(const struct cgroup_metrics *metrics, const char *path, mode_t mode);

#endif /* PERF_UTIL_CGROUP_COUNTS_PROMETHEUS_H */
