/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source of perf lock blame: the programs of bpf_skel/lock_blame.bpf.c, which watch waits and
 * the scheduler. It answers no lock term, and so has no struct lock_source_ops.
 */
#ifndef PERF_LOCK_SOURCE_WAITS_H
#define PERF_LOCK_SOURCE_WAITS_H

#include "util/lock/kernel/stalls.h"

#include "ring.h"

struct lock_waits;

/**
 * struct lock_waits_options - what to watch
 * @threshold: a wait of this many nanoseconds is a stall
 * @nr_tasks: how many tasks can be followed at once; 0 for enough for this machine
 * @futex: follow pthread mutexes too
 * @spinlocks: follow the releases of contended spinlocks
 * @sample: run a timer on each CPU
 */
struct lock_waits_options {
	u64 threshold;
	unsigned int nr_tasks;
	bool futex;
	bool spinlocks;
	bool sample;
};

struct lock_waits *lock_waits__start(struct lock_kernel *kernel, const char *who,
				     const struct lock_waits_options *options, lock_ring_fn fn,
				     void *arg);
size_t lock_waits__memory(const struct lock_waits *waits);
int lock_waits__start_ticks(struct lock_waits *waits);
bool lock_waits__read(struct lock_waits *waits);
int lock_waits__read_ongoing(struct lock_waits *waits, u64 time);
void lock_waits__losses(const struct lock_waits *waits, u64 losses[STALL_NR_LOSSES]);
void lock_waits__stop(struct lock_waits *waits);

#endif /* PERF_LOCK_SOURCE_WAITS_H */
