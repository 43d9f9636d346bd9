// SPDX-License-Identifier: GPL-2.0
/* See stall-filter.h. */
#include <string.h>
#include <perf/cpumap.h>

#include "util/intlist.h"
#include "util/strlist.h"

#include "stall-filter.h"

static bool is_below(const char *path, struct strlist *cgroups)
{
	struct str_node *node;

	path += *path == '/';
	strlist__for_each_entry(node, cgroups) {
		size_t len = strlen(node->s);

		if (!len || (!strncmp(path, node->s, len) && (!path[len] || path[len] == '/')))
			return true;
	}
	return false;
}

bool stall_filter__matches(struct stall_filter *filter, const struct stall *stall)
{
	const struct lock_targets *targets = &filter->targets;
	const struct lock_task *waiter = &stall->waiter;

	if ((stall->wait.ns != LOCK_UNKNOWN && (u64)stall->wait.ns < filter->longer_than) ||
	    (targets->pids && !intlist__has_entry(targets->pids, waiter->pid)) ||
	    (targets->tids && !intlist__has_entry(targets->tids, waiter->tid)) ||
	    (targets->cpus && !perf_cpu_map__has(targets->cpus, (struct perf_cpu){ stall->cpu })) ||
	    (targets->in_command && !(stall->flags & WAIT_IN_COMMAND)) ||
	    !lock_choices__have(&filter->locks, &stall->wait.lock) ||
	    !lock_choices__have(&filter->types, &stall->wait.lock))
		return false;
	if (!targets->cgroups)
		return true;
	filter->nr_unknown_cgroups += !waiter->cgroup;
	return waiter->cgroup && is_below(waiter->cgroup, targets->cgroups);
}
