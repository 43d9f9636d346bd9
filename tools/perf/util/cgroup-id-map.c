// SPDX-License-Identifier: GPL-2.0
/* A hashmap whose keys are cgroup ids. */
#include <linux/compiler.h>
#include <linux/err.h>

#include "util/cgroup-names.h"
#include "util/hashmap.h"

static size_t id_hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool id_equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/* An empty map that is keyed by cgroup id, or NULL. */
struct hashmap *cgroup_id_map__new(void)
{
	struct hashmap *map = hashmap__new(id_hash, id_equal, NULL);

	return IS_ERR(map) ? NULL : map;
}
