/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* One CPU-wide counting event, charged to cgroups. See Documentation/holdfast/. */
#ifndef _UAPI_LINUX_PERF_CGROUP_COUNTS_H
#define _UAPI_LINUX_PERF_CGROUP_COUNTS_H

#include <linux/types.h>

/* In perf_event_attr::read_format. It makes read() return what is below. */
#define PERF_FORMAT_CGROUPS		(1ULL << 63)

/* The most events that ever join one group, and the most removed cgroups that wait. */
#define PERF_CGROUP_MAX_COUNTS		64
#define PERF_CGROUP_MAX_REMOVED		4096

/* A set of values is two times in nanoseconds, and then nr_counts raw counts. */
enum perf_cgroup_value {
	PERF_CGROUP_TIME_ENABLED,
	PERF_CGROUP_TIME_RUNNING,
	PERF_CGROUP_FIRST_COUNT,
};

/* Nothing is charged any more: the CPU went offline, or the leader was closed. */
#define PERF_CGROUP_STOPPED		(1ULL << 0)

/**
 * struct perf_cgroup_header - the start of what read() returns
 * @size: of the header and all rows. A buffer that is too short gets only this
 *	  field, and ENOSPC.
 * @nr_rows: the struct perf_cgroup_row that follow, parents before children
 * @nr_counts: one for each open event of the group, in opening order
 * @flags: PERF_CGROUP_STOPPED
 * @nr_folded: removed cgroups that went into their parents without being read
 * @nr_merged: cgroups that got no row, for lack of memory
 * @values: the event's own set, which is the sum of all rows' first sets
 */
struct perf_cgroup_header {
	__u64	size;
	__u32	nr_rows;
	__u32	nr_counts;
	__u64	flags;
	__u64	nr_folded;
	__u64	nr_merged;
	__u64	values[];
};

/* The first row, with id 0: all that ran outside the subtree. */
#define PERF_CGROUP_ROW_OUTSIDE		(1ULL << 0)
/* The cgroup is gone. This is its last row, unless it was the top of the subtree. */
#define PERF_CGROUP_ROW_REMOVED		(1ULL << 1)
/* It was charged for descendants that got no row. */
#define PERF_CGROUP_ROW_MERGED		(1ULL << 2)

/**
 * struct perf_cgroup_row - one cgroup
 * @id: the cgroup's id
 * @parent: the id in its parent's row, or 0
 * @flags: PERF_CGROUP_ROW_*
 * @values: two sets. The first is its own, with descendants that have no row in
 *	    this read. The second is with all its descendants.
 */
struct perf_cgroup_row {
	__u64	id;
	__u64	parent;
	__u64	flags;
	__u64	values[];
};

#endif /* _UAPI_LINUX_PERF_CGROUP_COUNTS_H */
