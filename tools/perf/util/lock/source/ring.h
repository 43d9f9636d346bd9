/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the ring of bpf_skel/lock/ring-format.h, and counts what never got there. */
#ifndef PERF_LOCK_SOURCE_RING_H
#define PERF_LOCK_SOURCE_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/ring-format.h"

struct bpf_map;
struct bpf_program;

/* Is given each record, which lasts only for the call. */
typedef void (*lock_ring_fn)(void *arg, u32 type, const void *record);

/**
 * struct lock_ring_reader - the user's end of a ring
 * @size: of the ring; a power of two
 * @fn: gets the records
 * @arg: for @fn
 * @ring: once it is mapped
 */
struct lock_ring_reader {
	size_t size;
	lock_ring_fn fn;
	void *arg;
	struct lock_ring *ring;
};

/* The size of the value of the map that holds a ring of @size. */
static inline size_t lock_ring__value_size(size_t size)
{
	return sizeof(struct lock_ring) + size + LOCK_RING_MAX_RECORD;
}

int lock_ring__map(struct lock_ring_reader *reader, const struct bpf_map *map);
bool lock_ring__read(struct lock_ring_reader *reader);
u64 lock_ring__losses(const struct lock_ring_reader *reader, int loss);
void lock_ring__unmap(struct lock_ring_reader *reader);

u64 lock_program__skipped_runs(struct bpf_program *program);

#endif /* PERF_LOCK_SOURCE_RING_H */
