/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring that takes records from BPF programs to user space, which maps it. The kernel's BPF ring
 * buffer will not do: it has a spinlock, on which a program would run that takes the same lock
 * again. A perf buffer is dead once its CPU has been offline.
 */
#ifndef PERF_BPF_SKEL_LOCK_RING_FORMAT_H
#define PERF_BPF_SKEL_LOCK_RING_FORMAT_H

/* No record is longer than this, with its header. */
#define LOCK_RING_MAX_RECORD	8192
#define LOCK_RING_LOSSES	8
/* The loss that is a record for which there was no room. The others are for the ring's user. */
#define LOCK_RING_FULL		0

/**
 * struct lock_ring_header - precedes each record in the ring
 * @stamp: the header's own position plus 1, which is written last
 * @size: of the header and the record, which is a multiple of 8
 * @type: of the record
 */
struct lock_ring_header {
	__u64 stamp;
	__u32 size;
	__u32 type;
};

/**
 * struct lock_ring - the value of the map, whose size user space sets
 * @head: the position up to which space is reserved; it only grows
 * @losses: counts of what could not be recorded
 * @tail: the position up to which user space has read
 * @data: a record starts at its position modulo the ring's size, which is a power of two. It is
 *	  never split, and so can reach up to LOCK_RING_MAX_RECORD past the end.
 */
struct lock_ring {
	__u64 head;
	__u64 losses[LOCK_RING_LOSSES];

	__u64 tail __attribute__((__aligned__(128)));
	char data[] __attribute__((__aligned__(128)));
};

#endif /* PERF_BPF_SKEL_LOCK_RING_FORMAT_H */
