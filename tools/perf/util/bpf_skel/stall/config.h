/* SPDX-License-Identifier: GPL-2.0 */
/* What user space tells the programs of perf lock blame, and the ring that it reads them from. */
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
 * @preempt_count: the per-CPU address of that variable, or 0 if that is not known
 * @interrupt_mask: its bits that are set in an interrupt handler
 * @unit_shift: the lines of history.h are 2 to this power nanoseconds apart
 * @nr_tasks: the number of task slots
 * @nr_queues: the number of queue slots
 * @futex: follow pthread mutexes too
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
	struct stall_range rwsem_spins[3];
	struct stall_range percpu_write;
};

#define STALL_RING_SIZE		(8 << 20)

/**
 * struct stall_ring_header - precedes each record in the ring
 * @stamp: the header's own position plus 1, which is written last
 * @size: of the header and the record
 * @type: an enum stall_record_type
 */
struct stall_ring_header {
	__u64 stamp;
	__u32 size;
	__u32 type;
};

/**
 * struct stall_ring - records on their way to user space, which maps it
 * @head: the position up to which space is reserved; it only grows
 * @losses: indexed by enum stall_loss
 * @tail: the position up to which user space has read
 * @data: a record starts at its position modulo STALL_RING_SIZE. It is never split, and so the
 *	  longest can reach that far past the end.
 *
 * The kernel's BPF ring buffer has a spinlock, whose contention_end would run a program that
 * takes the same lock again. A perf buffer is dead once its CPU has been offline.
 */
struct stall_ring {
	__u64 head;
	__u64 losses[STALL_NR_LOSSES];

	__u64 tail __attribute__((__aligned__(128)));
	char data[STALL_RING_SIZE + sizeof(struct stall_ring_header) +
		  sizeof(struct stall_history_record)] __attribute__((__aligned__(128)));
};

/* The task slots that one run of the program lock_blame_ongoing looks at, and up to what @time. */
struct stall_slot_range {
	__u64 time;
	__u32 first;
	__u32 nr;
};

#endif /* PERF_BPF_SKEL_STALL_CONFIG_H */
