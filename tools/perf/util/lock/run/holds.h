/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the BPF programs of perf lock hold, on the sources that its query needs. */
#ifndef PERF_LOCK_RUN_HOLDS_H
#define PERF_LOCK_RUN_HOLDS_H

#include "util/bpf_skel/hold/config.h"
#include "util/lock/query/term.h"
#include "util/lock/source/ring.h"

struct intlist;
struct lock_holds;
struct lock_kernel;
struct perf_cpu_map;

/**
 * struct lock_holds_options - what to measure
 * @query: the terms of -Y, and then those of -L or one for every lock; it is taken over
 * @config: its members up to @by, and the cgroups, are set
 * @pids: or NULL
 * @tids: or NULL
 * @cpus: or NULL
 * @children: only the children of perf count
 * @no_tracker: use hooks even if the kernel has a tracker
 */
struct lock_holds_options {
	struct lock_query query;
	struct hold_config config;
	struct intlist *pids;
	struct intlist *tids;
	struct perf_cpu_map *cpus;
	bool children;
	bool no_tracker;
};

#define HOLD	"perf lock hold"

struct lock_holds *lock_holds__open(struct lock_kernel *kernel, struct lock_holds_options *options,
				    lock_ring_fn fn, void *arg);
bool lock_holds__has_spinning(const struct lock_holds *holds);
int lock_holds__start(struct lock_holds *holds, u64 time);
int lock_holds__start_ticks(struct lock_holds *holds);
bool lock_holds__read(struct lock_holds *holds);
int lock_holds__read_sleepers(struct lock_holds *holds);
int lock_holds__read_sums(struct lock_holds *holds, bool new_interval);
int lock_holds__stop(struct lock_holds *holds);
int lock_holds__losses(struct lock_holds *holds, s64 losses[HOLD_NR_LOSSES]);
void lock_holds__close(struct lock_holds *holds);

#endif /* PERF_LOCK_RUN_HOLDS_H */
