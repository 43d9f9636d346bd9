/* SPDX-License-Identifier: GPL-2.0 */
/* A hashmap whose keys are strings. */
#ifndef PERF_LOCK_REPORT_TEXT_MAP_H
#define PERF_LOCK_REPORT_TEXT_MAP_H

#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>

#include "util/hashmap.h"

/* These two take NULL too. */
static inline size_t text_map__hash(long text, void *ctx __maybe_unused)
{
	return text ? str_hash((const char *)text) : 0;
}

static inline bool text_map__equal(long left, long right, void *ctx __maybe_unused)
{
	return left && right ? !strcmp((const char *)left, (const char *)right) : left == right;
}

static inline void text_map__init(struct hashmap *map)
{
	hashmap__init(map, text_map__hash, text_map__equal, NULL);
}

/* The one copy of @text that @map keeps, or NULL if memory runs out. */
static inline const char *text_map__intern(struct hashmap *map, const char *text)
{
	char *copy;

	if (hashmap__find(map, text, &copy))
		return copy;
	copy = strdup(text);
	if (copy && !hashmap__add(map, copy, copy))
		return copy;
	free(copy);
	return NULL;
}

/* Empty @map, and free its keys. */
static inline void text_map__exit(struct hashmap *map)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry(map, entry, bucket)
		free((void *)entry->pkey);
	hashmap__clear(map);
}

#endif /* PERF_LOCK_REPORT_TEXT_MAP_H */
