/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a BPF program from a timer on each CPU. */
#ifndef PERF_LOCK_SOURCE_TICKS_H
#define PERF_LOCK_SOURCE_TICKS_H

#include <stdbool.h>
#include <linux/types.h>

struct bpf_program;
struct perf_cpu_map;

/**
 * struct lock_ticks - the timers. The caller sets the first four members.
 * @program: of the type perf_event
 * @period: in nanoseconds; 0 for no timers
 * @cpus: only these, or NULL for all
 * @exclude_idle: the program does not run on an idle CPU
 * @nr_cpus: that are possible
 * @all: a timer for each of those
 */
struct lock_ticks {
	struct bpf_program *program;
	u64 period;
	struct perf_cpu_map *cpus;
	bool exclude_idle;
	int nr_cpus;
	struct lock_tick *all;
};

int lock_ticks__start(struct lock_ticks *ticks);
void lock_ticks__stop(struct lock_ticks *ticks);

#endif /* PERF_LOCK_SOURCE_TICKS_H */
