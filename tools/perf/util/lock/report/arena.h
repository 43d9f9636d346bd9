/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is freed all at once, and whose lack is tested for once. */
#ifndef PERF_LOCK_REPORT_ARENA_H
#define PERF_LOCK_REPORT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/**
 * struct lock_arena - all 0 is an empty one
 * @blocks: all memory that has been handed out
 * @out_of_memory: some could not be had, so what was built here is not whole
 */
struct lock_arena {
	struct arena_block *blocks;
	bool out_of_memory;
};

void *lock_arena__alloc(struct lock_arena *arena, size_t size);
const char *lock_arena__strdup(struct lock_arena *arena, const char *text);
void lock_arena__take(struct lock_arena *arena, struct lock_arena *other);
void lock_arena__exit(struct lock_arena *arena);

#endif /* PERF_LOCK_REPORT_ARENA_H */
