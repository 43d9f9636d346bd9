/* SPDX-License-Identifier: GPL-2.0 */
/* What user space tells the programs of perf lock blame. */
#ifndef PERF_BPF_SKEL_STALL_CONFIG_H
#define PERF_BPF_SKEL_STALL_CONFIG_H

#include "history.h"
#include "layout.h"

struct stall_range {
	__u64 start;
	__u64 end;
};

/**
 * struct stall_config - load-time constants
 * @layout: of the locks
 * @threshold: a wait of this length is a stall
 * @tick: the period at which each CPU is sampled; 0 if none is
 * @preempt_count: where that is, from preempt_count_base(); or 0 if that is not known
 * @interrupt_mask: its bits that are set in an interrupt handler
 * @unit_shift: the lines of history.h are 2 to this power nanoseconds apart
 * @nr_tasks: the number of task slots
 * @nr_queues: the number of queue slots
 * @futex: follow pthread mutexes too
 * @spinlocks: follow the releases of contended spinlocks
 * @rwsem_spins: the functions in which a writer spins for an rwsem
 * @percpu_write: the function percpu_down_write()
 */
struct stall_config {
	struct stall_layout layout;
	__u64 threshold;
	__u64 tick;
	__u64 preempt_count;
	__u32 interrupt_mask;
	__u32 unit_shift;
	__u32 nr_tasks;
	__u32 nr_queues;
	__u32 futex;
	__u32 spinlocks;
	struct stall_range rwsem_spins[3];
	struct stall_range percpu_write;
};

#define STALL_RING_SIZE		(8 << 20)

/* The task slots that one run of the program lock_blame_ongoing looks at, and up to what @time. */
struct stall_slot_range {
	__u64 time;
	__u32 first;
	__u32 nr;
};

#endif /* PERF_BPF_SKEL_STALL_CONFIG_H */
