/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes records to the ring of ring-format.h. These functions run in any context. They take no
 * lock and wake nobody: user space polls. The file that includes this one defines RING_SIZE, as a
 * constant that is 0 if the map is not created.
 */
#ifndef PERF_BPF_SKEL_LOCK_RING_H
#define PERF_BPF_SKEL_LOCK_RING_H

#include "memory.h"
#include "ring-format.h"

#define NO_ROOM		(~0ULL)
#define RESERVE_TRIES	32

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct lock_ring));
	__uint(max_entries, 1);
} lock_ring SEC(".maps");

static __always_inline struct lock_ring *get_ring(void)
{
	__u32 zero = 0;

	return RING_SIZE != 0 ? bpf_map_lookup_elem(&lock_ring, &zero) : NULL;
}

static __always_inline void count_loss(__u32 loss)
{
	struct lock_ring *ring = get_ring();

	if (ring)
		__sync_fetch_and_add(&ring->losses[loss], 1);
}

/* Take @size bytes of the ring, if that leaves @spare ones. Return their position, or NO_ROOM. */
__noinline __u64 lock_ring_reserve(__u64 size, __u64 spare)
{
	struct lock_ring *ring = get_ring();

	for (int i = 0; ring && i < RESERVE_TRIES; i++) {
		__u64 head = ONCE(ring->head);

		if (head + size + spare - ONCE(ring->tail) > RING_SIZE)
			break;
		if (__sync_val_compare_and_swap(&ring->head, head, head + size) == head)
			return head;
	}
	return NO_ROOM;
}

/* Return room for a record, which must then be passed to finish_record(); or NULL. */
static __always_inline void *reserve_record(__u32 type, __u64 size, __u64 spare, __u64 *position)
{
	struct lock_ring *ring = get_ring();
	struct lock_ring_header *header;

	if (!ring)
		return NULL;
	*position = lock_ring_reserve(sizeof(*header) + size, spare);
	if (*position == NO_ROOM)
		return NULL;
	header = (void *)ring->data + (*position & (RING_SIZE - sizeof(__u64)));
	header->size = sizeof(*header) + size;
	header->type = type;
	return header + 1;
}

/*
 * The same, for a record that user space has asked for, and will ask for again if there is no room.
 */
static __always_inline void *try_start_record(__u32 type, __u64 size, __u64 *position)
{
	return reserve_record(type, size, 0, position);
}

/* The same, for a record that is lost then. A flood of these leaves some room for the others. */
static __always_inline void *start_record(__u32 type, __u64 size, __u64 *position)
{
	void *record = reserve_record(type, size, RING_SIZE / 8, position);

	if (!record)
		count_loss(LOCK_RING_FULL);
	return record;
}

/* The exchange is a full barrier. It pairs with the load-acquire in util/lock/source/ring.c. */
static __always_inline void finish_record(void *record, __u64 position)
{
	__sync_lock_test_and_set(&((struct lock_ring_header *)record - 1)->stamp, position + 1);
}

#endif /* PERF_BPF_SKEL_LOCK_RING_H */
