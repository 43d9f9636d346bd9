// SPDX-License-Identifier: GPL-2.0
/* See arena.h. */
#include <stdlib.h>
#include <string.h>
#include <linux/types.h>
#include <linux/zalloc.h>

#include "arena.h"

struct arena_block {
	struct arena_block *next;
	u64 data[];
};

/* Zeroed memory. If there is none, note that and return NULL. */
void *lock_arena__alloc(struct lock_arena *arena, size_t size)
{
	struct arena_block *block = zalloc(sizeof(*block) + size);

	if (!block) {
		arena->out_of_memory = true;
		return NULL;
	}
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

/* @text may be NULL. */
const char *lock_arena__strdup(struct lock_arena *arena, const char *text)
{
	char *copy = text ? lock_arena__alloc(arena, strlen(text) + 1) : NULL;

	return copy ? memcpy(copy, text, strlen(text)) : NULL;
}

/* Move the memory of @other to @arena. */
void lock_arena__take(struct lock_arena *arena, struct lock_arena *other)
{
	struct arena_block **last = &arena->blocks;

	while (*last)
		last = &(*last)->next;
	*last = other->blocks;
	other->blocks = NULL;
}

void lock_arena__exit(struct lock_arena *arena)
{
	struct arena_block *block;

	while ((block = arena->blocks)) {
		arena->blocks = block->next;
		free(block);
	}
}
