// SPDX-License-Identifier: GPL-2.0
/* perf lock snapshot: every task that is blocked on a lock just now, and who holds that. */
#include <errno.h>
#include <stdlib.h>
#include <linux/time64.h>
#include <subcmd/parse-options.h>

#include "builtin-lock.h"
#include "util/debug.h"
#include "util/util.h"
#include "util/lock/command/machine.h"
#include "util/lock/command/output.h"
#include "util/lock/report/stall-snapshot.h"
#include "util/lock/report/stall-text.h"

#define WHO		"perf lock snapshot"
/* A task that is blocked for less than this is passing through, and not stuck. */
#define LEAST_NS	(10 * NSEC_PER_MSEC)

/* Are the holders of some lock that a task is blocked on known only to the kernel's tracker? */
static bool needs_tracker(const struct lock_snapshot *snapshot)
{
	for_each_snapshot_task(task, snapshot) {
		if (snapshot_task__is_blocked(task) &&
		    (task->lock->state.holder == HOLDER_READERS ||
		     task->lock->state.holder == HOLDER_UNRECORDED))
			return true;
	}
	return false;
}

static void print_summary(const struct lock_snapshot *snapshot, size_t nr_blocked)
{
	if (!nr_blocked)
		pr_warning("None of the %zu tasks is blocked on a lock.\n", snapshot->nr_tasks);
	else
		pr_warning("%zu of %zu tasks %s blocked on a lock.\n", nr_blocked,
			   snapshot->nr_tasks, nr_blocked == 1 ? "is" : "are");
	if (snapshot->partial)
		pr_warning("Those are the tasks of this PID namespace. Run perf in the first one to see all.\n");
	if (snapshot->has_holds || !needs_tracker(snapshot))
		return;
	if (snapshot->has_tracker)
		pr_warning("To have readers and the holders of semaphores named next time, set sysctl kernel.lock_tracker=1.\n");
	else
		pr_warning("This kernel does not record readers, nor the holders of semaphores. One with CONFIG_LOCK_TRACKER can.\n");
}

/* Print each blocked task as JSON, or if @stalls has room for them, all as trees. */
static int print_stalls(struct stall_graph *graph, const struct lock_printer *printer,
			struct stall **stalls)
{
	size_t nr = 0;
	int err = 0;

	for_each_snapshot_task(task, graph->snapshot) {
		struct stall *stall;

		if (err || !snapshot_task__is_blocked(task))
			continue;
		stall = stall_graph__stall(graph, task);
		if (!stall) {
			err = -ENOMEM;
		} else if (stalls) {
			stalls[nr++] = stall;
		} else {
			err = stall__print_json(stall, printer->out);
			stall__delete(stall);
			nr++;
		}
	}
	if (!err && stalls)
		err = stall_trees__print(stalls, nr, printer);
	for (size_t i = 0; stalls && i < nr; i++)
		stall__delete(stalls[i]);
	err = err ?: lock_output__flush(printer->out);
	if (!err)
		print_summary(graph->snapshot, nr);
	return err;
}

static int report(const struct lock_snapshot *snapshot, struct lock_namer *namer,
		  const struct lock_printer *printer, bool json)
{
	struct stall **stalls = calloc(snapshot->nr_tasks + 1, sizeof(*stalls));
	struct stall_graph graph;
	int err = stall_graph__init(&graph, snapshot, namer);

	if (!err)
		err = stalls ? print_stalls(&graph, printer, json ? NULL : stalls) : -ENOMEM;
	if (err == -ENOMEM)
		lock__error(WHO, "out of memory.");
	stall_graph__exit(&graph);
	free(stalls);
	return err;
}

int cmd_lock_snapshot(int argc, const char **argv, const struct lock_command *lock)
{
	unsigned int max_stack = 8;
	bool json = false;
	const struct option options[] = {
	OPT_BOOLEAN('j', "json", &json, "Print one line of JSON for each blocked task"),
	OPT_UINTEGER(0, "max-stack", &max_stack, "Show this many functions of each stack"),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock snapshot [<options>]", NULL };
	struct lock_snapshot snapshot;
	struct lock_machine machine;
	struct lock_printer printer;
	int err;

	if (parse_options(argc, argv, options, usage, 0) || input_name)
		return lock__error(WHO,
				   "this looks at the whole machine as it is now, so it takes no command or file.");
	printer = (struct lock_printer){ lock_command__output(lock), max_stack };
	if (lock_machine__open_for_stalls(&machine, WHO))
		return -1;
	err = lock_snapshot__take(&snapshot, &machine.names, WHO, LEAST_NS) ?:
	      report(&snapshot, &machine.namer, &printer, json);
	lock_snapshot__exit(&snapshot);
	lock_machine__close(&machine);
	return err;
}
