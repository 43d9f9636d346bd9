// SPDX-License-Identifier: GPL-2.0
/*
 * The source that reads a named lock's owner field when a sample fires. It costs nothing in
 * between, and sees a lock that was acquired before perf started. It cannot see readers.
 */
#include <string.h>

#include "source.h"

/* If all of @kinds have an owner field and the same layout, the write hold of one; else -1. */
static int common_owner(const struct lock_kernel *kernel, u32 kinds)
{
	const struct lock_layout *layouts = kernel->layouts.holds;
	int found = -1;

	for_each_lock_kind(kind, kinds) {
		int hold = LOCK_HOLD(kind, LOCK_MODE_WRITE);

		if (!layouts[hold].owner_mask ||
		    (found >= 0 && memcmp(&layouts[hold], &layouts[found], sizeof(*layouts))))
			return -1;
		found = hold;
	}
	return found;
}

static int owner_accept(struct lock_source *source, struct lock_kernel *kernel,
			struct lock_question *question)
{
	struct lock_owner_config *config = &source->plan->configs.owner;
	u32 writers = question->open & LOCK_WRITES(LOCK_ALL_KINDS);
	int hold = common_owner(kernel, writers);

	if (!question->addr || question->timed || hold < 0)
		return 0;
	config->terms |= 1 << question->number;
	config->hold[question->number] = hold;
	question->open &= ~writers;
	return 0;
}

const struct lock_source_ops lock_source_owner = {
	.name	= "its owner field",
	.accept	= owner_accept,
};
