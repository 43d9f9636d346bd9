// SPDX-License-Identifier: GPL-2.0
/* perf lock blame: for each long wait for a lock, who held that and what it was doing. */
#include <errno.h>
#include <limits.h>
#include <linux/time64.h>

#include "builtin-lock.h"
#include "util/debug.h"
#include "util/util.h"
#include "util/lock/command/blame.h"
#include "util/lock/command/options.h"

#define DEFAULT_THRESHOLD	(10 * NSEC_PER_MSEC)
#define MIN_TASKS		64
#define MAX_TASKS		(8 << 20)

static int replay(struct blame_output *output, const struct lock_waits_options *watch, int argc)
{
	if (argc || output->save.name || watch->futex || watch->spinlocks || watch->nr_tasks ||
	    !watch->sample)
		return lock__error(BLAME,
				   "with -i nothing is watched, so there is no command, --save, --futex, --spinlocks, --no-sample or -M.");
	return lock_choices__check_for_file(&output->filter.locks, BLAME) ?:
	       blame_output__replay(output, input_name);
}

static int watch_machine(struct blame_output *output, struct lock_waits_options *watch,
			 bool all_cpus, const char **command)
{
	struct stall_filter *filter = &output->filter;

	if (watch->nr_tasks && (watch->nr_tasks < MIN_TASKS || watch->nr_tasks > MAX_TASKS))
		return lock__error(BLAME, "-M takes from %d to %d tasks.", MIN_TASKS, MAX_TASKS);
	watch->threshold = filter->longer_than ?: DEFAULT_THRESHOLD;
	if (!watch->futex && (lock_choices__have_pthread(&filter->types) ||
			      lock_choices__have_pthread(&filter->locks)))
		return lock__error(BLAME, "pthread mutexes are seen only with --futex.");
	return lock_targets__settle(&filter->targets, BLAME, all_cpus, command) ?:
	       blame__run_live(output, watch, command);
}

int cmd_lock_blame(int argc, const char **argv, const struct lock_command *lock)
{
	struct blame_output output = { .max_groups = UINT_MAX };
	struct lock_waits_options watch = { .sample = true };
	struct stall_filter *filter = &output.filter;
	struct lock_targets *targets = &filter->targets;
	unsigned int interval = 0, max_stack = 6;
	bool all_cpus = false;
	const struct option options[] = {
	OPT_BOOLEAN('a', "all-cpus", &all_cpus, "Show the waits of every task"),
	OPT_VALUE('p', "pid", &targets->pids, "pid", "Show the waits of these processes",
		  lock_option__ids),
	OPT_VALUE(0, "tid", &targets->tids, "tid", "Show the waits of these threads",
		  lock_option__ids),
	OPT_VALUE('C', "cpu", &targets->cpus, "cpu", "Show the waits that begin on these CPUs",
		  lock_option__cpus),
	OPT_VALUE('G', "cgroup", &targets->cgroups, "CGROUPS",
		  "Show the waits in these cgroups, and below them", lock_option__cgroups),
	OPT_VALUE(0, "longer-than", &filter->longer_than, "time",
		  "A wait of this length is a stall (default: 10ms)", lock_option__duration),
	OPT_VALUE('L', "lock-filter", &filter->locks, "LOCKS", "Show only these locks",
		  lock_option__locks),
	OPT_VALUE('Y', "type-filter", &filter->types, "TYPES", "Show only these types of lock",
		  lock_option__locks),
	OPT_UINTEGER('E', "entries", &output.max_groups, "Show this many groups of stalls"),
	OPT_UINTEGER('I', "interval-print", &interval, "Print every so many milliseconds"),
	OPT_BOOLEAN('j', "json", &output.json, "Print one line of JSON for each stall, as it ends"),
	OPT_UINTEGER(0, "max-stack", &max_stack, "Show this many functions of a holder's stack"),
	OPT_BOOLEAN(0, "futex", &watch.futex, "Show the waits for pthread mutexes too"),
	OPT_BOOLEAN(0, "spinlocks", &watch.spinlocks,
		    "Name more holders of spinlocks, at a cost to every unlock"),
	OPT_BOOLEAN(0, "sample", &watch.sample,
		    "Run a timer on each CPU (default; see --no-sample)"),
	OPT_UINTEGER('M', "map-nr-entries", &watch.nr_tasks, "Have room for this many tasks"),
	OPT_STRING_NOEMPTY(0, "save", &output.save.name, "file",
			   "Keep the stalls in a file, for -i"),
	OPT_FOLDED(&output.files),
	OPT_TIMELINE(&output.files),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock blame [<options>] [-- <command>]", NULL };
	int err;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	argv[argc] = NULL;
	output.printer = (struct lock_printer){ lock_command__output(lock), max_stack };
	output.interval = interval * NSEC_PER_MSEC;
	if (output.json && output.max_groups != UINT_MAX)
		err = lock__error(BLAME,
				  "-j prints each stall and makes no groups, so it takes no -E.");
	else if (picture_files__check(&output.files, BLAME, input_name ?: output.save.name))
		err = -EINVAL;
	else if (input_name)
		err = replay(&output, &watch, argc);
	else
		err = watch_machine(&output, &watch, all_cpus, argv);

	picture_files__exit(&output.files);
	stall_table__clear(&output.table);
	lock_choices__exit(&filter->locks);
	lock_choices__exit(&filter->types);
	lock_targets__exit(targets);
	return err;
}
