// SPDX-License-Identifier: GPL-2.0
/* See ring.h. */
#include <asm/barrier.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/compiler.h>
#include <sys/mman.h>

#include "ring.h"

/* Return 0, or an error with errno set. */
int lock_ring__map(struct lock_ring_reader *reader, const struct bpf_map *map)
{
	void *ring = mmap(NULL, lock_ring__value_size(reader->size), PROT_READ | PROT_WRITE,
			  MAP_SHARED, bpf_map__fd(map), 0);

	if (ring == MAP_FAILED)
		return -1;
	reader->ring = ring;
	return 0;
}

/* Pass on the records that are in the ring. Return true if they had filled much of it. */
bool lock_ring__read(struct lock_ring_reader *reader)
{
	struct lock_ring *ring = reader->ring;
	u64 head = READ_ONCE(ring->head), first = ring->tail, tail = first;

	while (tail != head) {
		struct lock_ring_header *header = (void *)ring->data + (tail & (reader->size - 1));

		/* Pairs with finish_record(). A record still being written ends the round. */
		if (smp_load_acquire(&header->stamp) != tail + 1)
			break;
		reader->fn(reader->arg, header->type, header + 1);
		tail += header->size;
		/* The record must have been read before its space is given back. */
		smp_store_release(&ring->tail, tail);
	}
	return tail - first > reader->size / 8;
}

u64 lock_ring__losses(const struct lock_ring_reader *reader, int loss)
{
	return READ_ONCE(reader->ring->losses[loss]);
}

void lock_ring__unmap(struct lock_ring_reader *reader)
{
	if (reader->ring)
		munmap(reader->ring, lock_ring__value_size(reader->size));
	reader->ring = NULL;
}

/* How often the kernel did not run @program, as it was running already on that CPU. */
u64 lock_program__skipped_runs(struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	bpf_prog_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}
