/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a stall for each task that a snapshot found blocked. Its times are not known. */
#ifndef PERF_LOCK_REPORT_STALL_SNAPSHOT_H
#define PERF_LOCK_REPORT_STALL_SNAPSHOT_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "util/lock/source/snapshot.h"

#include "stall-names.h"

/**
 * struct stall_graph - who waits for whom in a snapshot
 * @snapshot: the tasks
 * @namer: names addresses
 * @holds: each lock that the kernel's tracker has listed, with its holder; by the lock's address
 * @nr_holds: of @holds
 * @nodes: one for each task, and then one for each of @holds
 * @running: the tasks that are on a CPU, up to a NULL
 */
struct stall_graph {
	const struct lock_snapshot *snapshot;
	struct lock_namer *namer;
	struct listed_hold *holds;
	size_t nr_holds;
	struct graph_node *nodes;
	const struct snapshot_task **running;
};

int stall_graph__init(struct stall_graph *graph, const struct lock_snapshot *snapshot,
		      struct lock_namer *namer);
struct stall *stall_graph__stall(struct stall_graph *graph, const struct snapshot_task *task);
void stall_graph__exit(struct stall_graph *graph);

#endif /* PERF_LOCK_REPORT_STALL_SNAPSHOT_H */
