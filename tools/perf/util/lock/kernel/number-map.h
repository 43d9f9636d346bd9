/* SPDX-License-Identifier: GPL-2.0 */
/* A hashmap whose keys are numbers: addresses, ids or hashes. */
#ifndef PERF_LOCK_KERNEL_NUMBER_MAP_H
#define PERF_LOCK_KERNEL_NUMBER_MAP_H

#include <linux/compiler.h>

#include "util/hashmap.h"

static inline size_t number_map__hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static inline bool number_map__equal(long left, long right, void *ctx __maybe_unused)
{
	return left == right;
}

static inline void number_map__init(struct hashmap *map)
{
	hashmap__init(map, number_map__hash, number_map__equal, NULL);
}

#endif /* PERF_LOCK_KERNEL_NUMBER_MAP_H */
