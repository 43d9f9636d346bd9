// SPDX-License-Identifier: GPL-2.0
/* perf lock blame: for each long wait for a lock, who held that and what it was doing. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <perf/cpumap.h>
#include <subcmd/parse-options.h>

#include "builtin-lock.h"
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/intlist.h"
#include "util/strlist.h"
#include "util/util.h"
#include "util/lock/command/blame.h"

#define DEFAULT_THRESHOLD	(10 * NSEC_PER_MSEC)
#define MAX_THRESHOLD		(24 * 3600 * NSEC_PER_SEC)
#define MIN_TASKS		64
#define MAX_TASKS		(8 << 20)

/* OPT_CALLBACK(), but with no --no-NAME, for which the callback would get no text. */
#define OPT_VALUE(s, l, v, a, h, f)							\
	{ .type = OPTION_CALLBACK, .short_name = (s), .long_name = (l), .value = (v),	\
	  .argh = (a), .help = (h), .callback = (f), .flags = PARSE_OPT_NONEG }

static int parse_duration(const struct option *opt, const char *text, int unset __maybe_unused)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double ns = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++, ns *= 1000) {
		if (!strcasecmp(skip_spaces(unit), units[i]) && ns >= NSEC_PER_USEC &&
		    ns <= MAX_THRESHOLD) {
			*(u64 *)opt->value = ns + 0.5;
			return 0;
		}
	}
	pr_err("'%s': give a time from 1us to a day, with its unit: us, ms or s.\n", text);
	return -1;
}

static int parse_ids(const struct option *opt, const char *list, int unset __maybe_unused)
{
	struct intlist **ids = opt->value;
	const char *item = list;
	char *end;

	*ids = *ids ?: intlist__new(NULL);
	do {
		long id = strtol(item, &end, 10);

		if (id <= 0 || id > INT_MAX || (*end && *end != ',')) {
			pr_err("'%s': give numbers, with commas between them.\n", list);
			return -1;
		}
		if (!*ids || !intlist__findnew(*ids, id))
			return -ENOMEM;
		item = end + 1;
	} while (*end);
	return 0;
}

static int parse_cpus(const struct option *opt, const char *list, int unset __maybe_unused)
{
	struct perf_cpu_map **cpus = opt->value;

	perf_cpu_map__put(*cpus);
	*cpus = isdigit(*list) ? perf_cpu_map__new(list) : NULL;
	if (!*cpus)
		pr_err("'%s': give a list of CPUs, such as 0,2-3.\n", list);
	return *cpus ? 0 : -1;
}

/* A cgroup can be given by its path in the hierarchy, or in the file system. */
static int parse_cgroups(const struct option *opt, const char *list, int unset __maybe_unused)
{
	const char *mount = "/sys/fs/cgroup/";
	struct strlist **cgroups = opt->value;
	char path[PATH_MAX];

	*cgroups = *cgroups ?: strlist__new(NULL, NULL);
	do {
		const char *end = strchrnul(list, ',');
		int len;

		if (end == list) {
			pr_err("A cgroup's path is empty. The root's is /.\n");
			return -1;
		}
		list += strstarts(list, mount) ? strlen(mount) : strspn(list, "/");
		for (len = end - list; len && list[len - 1] == '/';)
			len--;
		scnprintf(path, sizeof(path), "%.*s", len, list);
		if (!*cgroups || strlist__add(*cgroups, path) == -ENOMEM)
			return -ENOMEM;
		list = end;
	} while (*list++);
	return 0;
}

static int parse_locks(const struct option *opt, const char *list, int unset __maybe_unused)
{
	return stall_choices__parse(opt->value, list, opt->short_name == 'Y') ? -1 : 0;
}

static int check_ids(struct intlist *ids, const char *what)
{
	for (struct int_node *id = ids ? intlist__first(ids) : NULL; id; id = intlist__next(id)) {
		if (kill(id->i, 0) && errno == ESRCH)
			return lock__error(BLAME, "there is no %s %lu.", what, id->i);
	}
	return 0;
}

static bool has_pthread(const struct stall_choices *choices)
{
	for (int i = 0; i < choices->nr; i++) {
		if (choices->all[i].pthread)
			return true;
	}
	return false;
}

/* A target that is not there would give no stalls, which looks like good news. */
static int check_targets(const struct stall_filter *filter, bool futex)
{
	struct str_node *cgroup = filter->cgroups ? strlist__first(filter->cgroups) : NULL;
	char mount[PATH_MAX], path[2 * PATH_MAX];

	if (filter->cpus && perf_cpu_map__max(filter->cpus).cpu >= cpu__max_cpu().cpu)
		return lock__error(BLAME, "there is no CPU %d.",
				   perf_cpu_map__max(filter->cpus).cpu);
	if (!futex && (has_pthread(&filter->types) || has_pthread(&filter->locks)))
		return lock__error(BLAME, "pthread mutexes are seen only with --futex.");
	/* No hierarchy of version 1 has such a controller, so this finds the default one. */
	if (cgroup && cgroupfs_find_mountpoint(mount, sizeof(mount), "cgroup2"))
		return lock__error(BLAME,
				   "-G needs the cgroup2 file system, which is not mounted.");
	for (; cgroup; cgroup = strlist__next(cgroup)) {
		scnprintf(path, sizeof(path), "%s/%s/cgroup.procs", mount, cgroup->s);
		if (access(path, F_OK))
			return lock__error(BLAME, "there is no cgroup %s in %s.", cgroup->s, mount);
	}
	return check_ids(filter->pids, "process") ?: check_ids(filter->tids, "thread");
}

static int replay(struct blame_output *output, const struct lock_waits_options *watch, int argc)
{
	const struct stall_choices *locks = &output->filter.locks;

	if (argc || output->save_name || watch->futex || watch->nr_tasks || !watch->sample)
		return lock__error(BLAME,
				   "with -i nothing is watched, so there is no command, --save, --futex, --no-sample or -M.");
	for (int i = 0; i < locks->nr; i++) {
		if (locks->all[i].term.nth)
			return lock__error(BLAME,
					   "a file has no symbol table to pick a #%u from. Give the lock's address.",
					   locks->all[i].term.nth);
	}
	return blame_output__replay(output, input_name);
}

static int watch_machine(struct blame_output *output, struct lock_waits_options *watch,
			 bool all_cpus, const char **command)
{
	struct stall_filter *filter = &output->filter;

	if (watch->nr_tasks && (watch->nr_tasks < MIN_TASKS || watch->nr_tasks > MAX_TASKS))
		return lock__error(BLAME, "-M takes from %d to %d tasks.", MIN_TASKS, MAX_TASKS);
	watch->threshold = filter->longer_than ?: DEFAULT_THRESHOLD;
	filter->in_command = *command && !all_cpus && !filter->pids && !filter->tids &&
			     !filter->cpus && !filter->cgroups;
	return check_targets(filter, watch->futex) ?: blame__run_live(output, watch, command);
}

int cmd_lock_blame(int argc, const char **argv, const struct lock_command *lock)
{
	struct blame_output output = { .max_groups = UINT_MAX };
	struct lock_waits_options watch = { .sample = true };
	struct stall_filter *filter = &output.filter;
	unsigned int interval = 0, max_stack = 6;
	bool all_cpus = false;
	const struct option options[] = {
	OPT_BOOLEAN('a', "all-cpus", &all_cpus, "Show the waits of every task"),
	OPT_VALUE('p', "pid", &filter->pids, "pid", "Show the waits of these processes", parse_ids),
	OPT_VALUE(0, "tid", &filter->tids, "tid", "Show the waits of these threads", parse_ids),
	OPT_VALUE('C', "cpu", &filter->cpus, "cpu", "Show the waits that begin on these CPUs",
		  parse_cpus),
	OPT_VALUE('G', "cgroup", &filter->cgroups, "CGROUPS",
		  "Show the waits in these cgroups, and below them", parse_cgroups),
	OPT_VALUE(0, "longer-than", &filter->longer_than, "time",
		  "A wait of this length is a stall (default: 10ms)", parse_duration),
	OPT_VALUE('L', "lock-filter", &filter->locks, "LOCKS", "Show only these locks",
		  parse_locks),
	OPT_VALUE('Y', "type-filter", &filter->types, "TYPES", "Show only these types of lock",
		  parse_locks),
	OPT_UINTEGER('E', "entries", &output.max_groups, "Show this many groups of stalls"),
	OPT_UINTEGER('I', "interval-print", &interval, "Print every so many milliseconds"),
	OPT_BOOLEAN('j', "json", &output.json, "Print one line of JSON for each stall, as it ends"),
	OPT_UINTEGER(0, "max-stack", &max_stack, "Show this many functions of a holder's stack"),
	OPT_BOOLEAN(0, "futex", &watch.futex, "Show the waits for pthread mutexes too"),
	OPT_BOOLEAN(0, "sample", &watch.sample,
		    "Run a timer on each CPU (default; see --no-sample)"),
	OPT_UINTEGER('M', "map-nr-entries", &watch.nr_tasks, "Have room for this many tasks"),
	OPT_STRING_NOEMPTY(0, "save", &output.save_name, "file",
			   "Keep the stalls in a file, for -i"),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock blame [<options>] [-- <command>]", NULL };
	int err;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	argv[argc] = NULL;
	output.printer = (struct stall_printer){ lock_command__output(lock), max_stack };
	output.interval = interval * NSEC_PER_MSEC;
	if (output.json && output.max_groups != UINT_MAX)
		err = lock__error(BLAME,
				  "-j prints each stall and makes no groups, so it takes no -E.");
	else if (input_name)
		err = replay(&output, &watch, argc);
	else
		err = watch_machine(&output, &watch, all_cpus, argv);

	stall_table__clear(&output.table);
	stall_choices__exit(&filter->locks);
	stall_choices__exit(&filter->types);
	intlist__delete(filter->pids);
	intlist__delete(filter->tids);
	perf_cpu_map__put(filter->cpus);
	strlist__delete(filter->cgroups);
	return err;
}
