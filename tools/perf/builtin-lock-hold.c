// SPDX-License-Identifier: GPL-2.0
/* perf lock hold: which locks are held, for how long, by whom, and doing what. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <symbol/kallsyms.h>

#include "builtin-lock.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/strlist.h"
#include "util/util.h"
#include "util/lock/command/hold.h"
#include "util/lock/command/options.h"

#define DEFAULT_FREQUENCY	997
/* The kernel does not fire the timer of cpu-clock more often. */
#define MAX_FREQUENCY		100000

/**
 * struct hold_flags - the options that have yet to be made sense of
 * @frequency: -F
 * @interval: -I, in milliseconds
 * @longer_than: in nanoseconds
 * @all_cpus: -a
 * @exact: --exact
 * @by: for each enum hold_by, whether its option is given
 */
struct hold_flags {
	unsigned int frequency;
	unsigned int interval;
	u64 longer_than;
	bool all_cpus;
	bool exact;
	bool by[HOLD_BY_CGROUP + 1];
};

static int parse_order(const struct option *opt, const char *key, int unset __maybe_unused)
{
	static const char * const keys[HOLD_NR_ORDERS] = {
		[ORDER_HELD] = "held", [ORDER_CPU] = "cpu", [ORDER_MAX] = "max",
		[ORDER_COUNT] = "count", [ORDER_AWAITED] = "awaited",
	};

	for (int order = 0; order < HOLD_NR_ORDERS; order++) {
		if (!strcmp(key, keys[order])) {
			*(enum hold_order *)opt->value = order;
			return 0;
		}
	}
	pr_err("'%s': -k takes held, cpu, max, count or awaited.\n", key);
	return -1;
}

/* As in perf lock contention, a comma or a space is between two names. */
static int parse_functions(const struct option *opt, const char *list, int unset __maybe_unused)
{
	struct strlist **functions = opt->value;
	char name[KSYM_NAME_LEN];

	*functions = *functions ?: strlist__new(NULL, NULL);
	while (*functions && *(list += strspn(list, ", "))) {
		int len = strcspn(list, ", ");

		scnprintf(name, sizeof(name), "%.*s", len, list);
		if (strlist__add(*functions, name) == -ENOMEM)
			return -ENOMEM;
		list += len;
	}
	if (*functions && !strlist__empty(*functions))
		return 0;
	pr_err("-S takes the names of kernel functions, or parts of them.\n");
	return -1;
}

/* Lower a frequency that the kernel would throttle, as perf record does. */
static unsigned int allowed_frequency(unsigned int frequency)
{
	int most = MAX_FREQUENCY;

	if (sysctl__read_int("kernel/perf_event_max_sample_rate", &most) || most > MAX_FREQUENCY)
		most = MAX_FREQUENCY;
	if (frequency <= (unsigned int)most)
		return frequency;
	pr_warning("Lowering the frequency from %u Hz to %d Hz, the kernel's maximum. See kernel.perf_event_max_sample_rate.\n",
		   frequency, most);
	return most;
}

static int settle_output(struct hold_output *output, const struct hold_flags *flags)
{
	struct hold_format *format = &output->format;
	const char *separator = format->separator;
	struct hold_run *run = &output->run;

	for (int by = HOLD_BY_INSTANCE; by <= HOLD_BY_CGROUP; by++) {
		if (flags->by[by] && run->by)
			return lock__error(HOLD, "give only one of -t, -l and --lock-cgroup.");
		run->by = flags->by[by] ? by : run->by;
	}
	if (separator && format->json)
		return lock__error(HOLD, "give only one of -x and -j.");
	if (separator && !separator[strspn(separator, "0123456789.\\\n")])
		return lock__error(HOLD,
				   "that separator could not be told from a number or an escape. Use -x, for a comma.");
	if (lock_choices__have_pthread(&output->locks) ||
	    lock_choices__have_pthread(&output->types))
		return lock__error(HOLD,
				   "pthread mutexes are not seen. perf lock blame --futex has the waits for them.");
	if (picture_files__check(&output->files, HOLD, input_name ?: output->save.name))
		return -EINVAL;
	run->longer_than = flags->longer_than;
	run->exact = flags->exact || flags->longer_than || format->histogram ||
		     output->files.timeline_file.name ||
		     format->order == ORDER_MAX || format->order == ORDER_COUNT;
	format->by = run->by;
	output->interval = flags->interval * NSEC_PER_MSEC;
	return 0;
}

static int read_file(struct hold_output *output, const struct hold_live_options *live,
		     const struct hold_flags *flags, const char **command, bool force)
{
	if (*command || flags->all_cpus || lock_targets__any(&live->targets) || live->functions ||
	    output->save.name)
		return lock__error(HOLD,
				   "with -i nothing is measured, so there is no command, target, -G, -S or --save.");
	if (output->files.timeline_file.name)
		return lock__error(HOLD,
				   "a file does not have each hold. Give --timeline when you measure.");
	if (output->files.folded_file.name && !hold__is_recording(input_name))
		return lock__error(HOLD,
				   "a file of --save has no whole stacks. Give --folded when you measure, or use perf record -g --held-locks.");
	if (lock_choices__check_for_file(&output->locks, HOLD))
		return -EINVAL;
	return hold__is_recording(input_name) ? hold__read_recording(output, input_name, force) :
						hold_output__replay(output, input_name);
}

static int measure(struct hold_output *output, struct hold_live_options *live,
		   const struct hold_flags *flags, const char **command)
{
	if (!flags->frequency)
		return lock__error(HOLD, "-F takes 1 or more samples a second.");
	if (lock_targets__settle(&live->targets, HOLD, flags->all_cpus, command))
		return -EINVAL;
	output->run.period = NSEC_PER_SEC / allowed_frequency(flags->frequency);
	return hold__run_live(output, live, command);
}

int cmd_lock_hold(int argc, const char **argv, const struct lock_command *lock)
{
	struct hold_output output = {
		.format = { .run = &output.run, .start_ns = LOCK_UNKNOWN },
	};
	struct hold_flags flags = { .frequency = DEFAULT_FREQUENCY };
	struct hold_format *format = &output.format;
	struct hold_live_options live = {};
	struct lock_targets *targets = &live.targets;
	unsigned int max_stack = 6;
	int max_rows = INT_MAX;
	const struct option options[] = {
	OPT_BOOLEAN('a', "all-cpus", &flags.all_cpus, "Measure the holds of every task"),
	OPT_VALUE('C', "cpu", &targets->cpus, "cpu", "Measure only on these CPUs",
		  lock_option__cpus),
	OPT_VALUE('p', "pid", &targets->pids, "pid", "Measure these processes", lock_option__ids),
	OPT_VALUE(0, "tid", &targets->tids, "tid", "Measure these threads", lock_option__ids),
	OPT_VALUE('G', "cgroup-filter", &targets->cgroups, "CGROUPS",
		  "Measure the tasks in these cgroups, and below them", lock_option__cgroups),
	OPT_VALUE('L', "lock-filter", &output.locks, "LOCKS", "Show only these locks",
		  lock_option__locks),
	OPT_VALUE('Y', "type-filter", &output.types, "TYPES", "Show only these types of lock",
		  lock_option__locks),
	OPT_VALUE('S', "callstack-filter", &live.functions, "NAMES",
		  "Show only what is held under these functions", parse_functions),
	OPT_BOOLEAN(0, "exact", &flags.exact, "Time every hold"),
	OPT_VALUE(0, "longer-than", &flags.longer_than, "time",
		  "Keep only holds of this length (implies --exact)", lock_option__duration),
	OPT_BOOLEAN(0, "histogram", &format->histogram,
		    "Show how long the holds were (implies --exact)"),
	OPT_VALUE('k', "key", &format->order, "key",
		  "Sort by held (default), cpu, awaited, max or count", parse_order),
	OPT_BOOLEAN('t', "threads", &flags.by[HOLD_BY_THREAD], "Show a row for each thread"),
	OPT_BOOLEAN('l', "lock-addr", &flags.by[HOLD_BY_INSTANCE],
		    "Show a row for each instance of a lock"),
	OPT_BOOLEAN(0, "lock-cgroup", &flags.by[HOLD_BY_CGROUP], "Show a row for each cgroup"),
	OPT_INTEGER('E', "entries", &max_rows, "Show this many rows"),
	OPT_UINTEGER(0, "max-stack", &max_stack, "Show this many functions of a hold's stack"),
	OPT_STRING_NOEMPTY('x', "field-separator", &format->separator, "separator",
			   "Print the result as CSV with this separator"),
	OPT_BOOLEAN('j', "json", &format->json, "Print one line of JSON for each row"),
	OPT_UINTEGER('I', "interval-print", &flags.interval, "Print every so many milliseconds"),
	OPT_STRING_NOEMPTY(0, "save", &output.save.name, "file", "Keep the rows in a file, for -i"),
	OPT_FOLDED(&output.files),
	OPT_TIMELINE(&output.files),
	OPT_UINTEGER('F', "freq", &flags.frequency, "Samples per second"),
	OPT_VALUE('m', "mmap-pages", &live.pages, "pages", "Size of the buffer, for each CPU",
		  evlist__parse_mmap_pages),
	OPT_BOOLEAN(0, "lock-hooks", &live.no_tracker,
		    "Follow locks with BPF hooks, even if the kernel can track them"),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock hold [<options>] [-- <command>]", NULL };
	int err;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	argv[argc] = NULL;
	format->printer = (struct lock_printer){ lock_command__output(lock), max_stack };
	format->max_rows = max_rows;
	err = settle_output(&output, &flags);
	hold_table__init(&output.table, output.run.by);
	output.table.by_place = format->separator || output.save.name;
	if (!err && input_name)
		err = read_file(&output, &live, &flags, argv, *lock->force);
	else if (!err)
		err = measure(&output, &live, &flags, argv);

	picture_files__exit(&output.files);
	hold_table__exit(&output.table);
	lock_choices__exit(&output.locks);
	lock_choices__exit(&output.types);
	lock_targets__exit(targets);
	strlist__delete(live.functions);
	return err;
}
