/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Split the counts of a CPU-wide counting event, or group of events, by the cgroup that was
 * running. The event covers a subtree of cgroups: the cgroup that it was opened for, or else the
 * root, and all its descendants. See Documentation/holdfast/.
 */
#ifndef _UAPI_LINUX_PERF_CGROUP_COUNTS_H
#define _UAPI_LINUX_PERF_CGROUP_COUNTS_H

#include <linux/types.h>

/*
 * For perf_event_attr::read_format. read() then returns a struct perf_cgroup_header, followed by
 * a struct perf_cgroup_row for each cgroup.
 */
#define PERF_FORMAT_CGROUPS		(1ULL << 63)

/* The most events that can join one group, including those that have been closed since. */
#define PERF_CGROUP_MAX_COUNTS		64
/* The most removed cgroups whose rows are kept for the next read(). */
#define PERF_CGROUP_MAX_REMOVED		4096

/*
 * Indices into a "set" of values: the time enabled and the time running, in nanoseconds, and then
 * perf_cgroup_header::nr_counts unscaled counts.
 */
enum perf_cgroup_value {
	PERF_CGROUP_TIME_ENABLED,
	PERF_CGROUP_TIME_RUNNING,
	PERF_CGROUP_FIRST_COUNT,
};

/* The rows no longer change: the CPU went offline, or the group leader was closed. */
#define PERF_CGROUP_STOPPED		(1ULL << 0)

/**
 * struct perf_cgroup_header - the start of what read() returns
 * @size: of the header and all rows. A buffer that is too short gets only this
 *	  field, and ENOSPC.
 * @nr_rows: how many struct perf_cgroup_row follow, parents before children
 * @nr_counts: how many counts a set has: one for each open event of the group, in opening order
 * @flags: PERF_CGROUP_STOPPED
 * @nr_folded: how many removed cgroups had their values added to their parent's row before they
 *	       were read, because of PERF_CGROUP_MAX_REMOVED
 * @nr_merged: how many cgroups got no row for lack of memory, and count in an ancestor's row
 * @values: one set with the totals for the CPU, which is the sum of all rows' first sets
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
/* The cgroup was removed. Later reads omit its row, unless it was the root of the subtree. */
#define PERF_CGROUP_ROW_REMOVED		(1ULL << 1)
/* The row's first set includes descendants that got no row for lack of memory. */
#define PERF_CGROUP_ROW_MERGED		(1ULL << 2)

/**
 * struct perf_cgroup_row - one cgroup
 * @id: the cgroup's id
 * @parent: the id in its parent's row, or 0
 * @flags: PERF_CGROUP_ROW_*
 * @values: two sets. The first covers the cgroup itself, and any descendants that have no
 *	    row in this read. The second covers the cgroup and all its descendants.
 */
struct perf_cgroup_row {
	__u64	id;
	__u64	parent;
	__u64	flags;
	__u64	values[];
};

#endif /* _UAPI_LINUX_PERF_CGROUP_COUNTS_H */
