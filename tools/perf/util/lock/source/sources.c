// SPDX-License-Identifier: GPL-2.0
/* The table of all sources. */
#include <stdlib.h>
#include <linux/build_bug.h>
#include <linux/kernel.h>

#include "source.h"

static const struct lock_source_ops * const all_ops[] = {
	&lock_source_owner,
	&lock_source_rcu,
	&lock_source_tracker,
	&lock_source_hooks,
};

static int by_cost(const void *left, const void *right)
{
	const struct lock_source *a = left, *b = right;

	return a->ops->cost - b->ops->cost;
}

/* Set up each source for a run that has @plan. None is in use yet. */
void lock_sources__init(struct lock_sources *sources, struct lock_plan *plan)
{
	BUILD_BUG_ON(ARRAY_SIZE(all_ops) > LOCK_MAX_SOURCES);

	sources->nr = ARRAY_SIZE(all_ops);
	for (int i = 0; i < sources->nr; i++)
		sources->all[i] = (struct lock_source){ .ops = all_ops[i], .plan = plan };
	qsort(sources->all, sources->nr, sizeof(*sources->all), by_cost);
}
