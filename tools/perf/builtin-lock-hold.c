// SPDX-License-Identifier: GPL-2.0
/*
 * perf lock hold: which locks are held, for how long, and doing what. It runs
 * perf record --held-locks on a clock and on context switches, and adds up the lists.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "builtin.h"
#include "builtin-lock-hold.h"
#include "util/addr_location.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "util/tool.h"
#include "util/util.h"
#include "util/held-locks/held-locks.h"
#include "util/held-locks/hold-table.h"
#include "util/lock-filter/lock-filter.h"
#include "util/map.h"

#define MAX_RECORD_ARGS	40

/* The locks that -L or -Y picks: as a filter, and as the numbers of its terms. */
struct choice {
	struct strbuf filter;
	u32 targets;
};

static struct choice locks, types;
static const char *cpus, *pids, *tids, *pages;
static unsigned int frequency = 997;
static bool all_cpus, force_hooks;

static int choose_one(struct choice *choice, const char *name, int len)
{
	struct filter_error error;
	const char *at;
	char *term;
	int index;

	if (asprintf(&term, "lock_held(%.*s)", len, name) < 0)
		return -ENOMEM;
	/* The recording is a child of ours, and so gives the term the same number. */
	at = term;
	index = lock_term__parse(&at, &error);
	if (index >= 0 && *at)
		index = filter_error__set(&error, at, "a lock has no parentheses in it");
	if (index >= 0 && choice == &types && !lock_terms[index].kinds)
		index = filter_error__set(&error, at,
					  "that is no type of lock, such as mutex or rwsem:R; -L takes names");
	if (index >= 0 && lock_terms[index].kinds & LOCK_RCU_KINDS)
		index = filter_error__set(&error, at, "RCU is not in the lists; use lock_held()");
	if (index < 0)
		pr_err("'%.*s': %s.\n", len, name, error.message);
	else if (strbuf_addf(&choice->filter, "%s%s", choice->targets ? " || " : "", term))
		index = -ENOMEM;
	else
		choice->targets |= 1 << index;
	free(term);
	return index < 0 ? -1 : 0;
}

static int choose(const struct option *opt, const char *list, int unset __maybe_unused)
{
	do {
		int len = strcspn(list ?: "", ",");

		if (choose_one(opt->value, list, len))
			return -1;
		list += len;
	} while (*list++);
	return 0;
}

static bool is_chosen(const struct held_lock *lock)
{
	return (!locks.targets || locks.targets & lock->targets) &&
	       (!types.targets || types.targets & lock->targets);
}

static int add_event(const char **args, const char *event, const char *filter)
{
	const char * const filters[] = { filter, locks.targets ? locks.filter.buf : NULL,
					 types.targets ? types.filter.buf : NULL };
	int nr = 0;

	args[nr++] = "-e";
	args[nr++] = event;
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (filters[i]) {
			args[nr++] = "--filter";
			args[nr++] = filters[i];
		}
	}
	return nr;
}

/* Not on cycles: those stop in idle, and their rate is not known. */
static int run_record(int argc, const char **argv, const char *path)
{
	const char * const passed[][2] = {
		{ "-C", cpus }, { "-p", pids }, { "-t", tids }, { "-m", pages },
	};
	const char * const fixed[] = { "record", "--held-locks", "-B", "-N", "-o", path };
	const char **args = calloc(MAX_RECORD_ARGS + argc + 1, sizeof(*args));
	int nr = ARRAY_SIZE(fixed);
	char clock[32];

	if (!args)
		return -ENOMEM;
	memcpy(args, fixed, sizeof(fixed));
	scnprintf(clock, sizeof(clock), "cpu-clock/freq=%u/", frequency);
	nr += add_event(args + nr, clock, "lock_held(any)");
	nr += add_event(args + nr, "context-switches/period=1/", "lock_held(sleeping)");
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++) {
		if (passed[i][1]) {
			args[nr++] = passed[i][0];
			args[nr++] = passed[i][1];
		}
	}
	if (all_cpus)
		args[nr++] = "-a";
	if (force_hooks)
		args[nr++] = "--lock-hooks";
	args[nr++] = "--";
	memcpy(args + nr, argv, argc * sizeof(*argv));
	return cmd_record(nr + argc, args);
}

static pid_t recorder;

static void pass_on(int number)
{
	kill(recorder, number == SIGHUP ? SIGTERM : number);
}

static void on_ending_signals(void (*handler)(int))
{
	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	signal(SIGHUP, handler);
}

/* In a child, as perf record is not made to be followed by anything. A signal ends only that. */
static int fork_recorder(int argc, const char **argv, const char *path)
{
	pid_t parent = getpid();
	struct stat file;

	recorder = fork();
	if (recorder < 0) {
		pr_err("Cannot run perf record: %m\n");
		return -1;
	}
	if (!recorder)
		exit(prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != parent ||
		     run_record(argc, argv, path));
	on_ending_signals(pass_on);
	while (waitpid(recorder, NULL, 0) < 0 && errno == EINTR)
		;
	on_ending_signals(SIG_DFL);
	/* A command that fails has been recorded all the same. perf record has said the rest. */
	return !stat(path, &file) && file.st_size ? 0 : -1;
}

/* The one event of each sort that counts. A file may have several, or none. */
static struct evsel *clock_event, *switch_event;

static int find_events(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry_reverse(evlist, evsel) {
		if (evsel__is_clock(evsel))
			clock_event = evsel;
		else if (evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES))
			switch_event = evsel;
	}
	if (clock_event)
		return 0;
	pr_err("Time is taken from cpu-clock or task-clock, and this file has neither.\n"
	       "Record with --held-locks -e cpu-clock, and not into a pipe.\n");
	return -EINVAL;
}

static int process_sample(const struct perf_tool *tool __maybe_unused,
			  union perf_event *event __maybe_unused, struct perf_sample *sample,
			  struct evsel *evsel, struct machine *machine)
{
	bool switched = evsel == switch_event;
	const struct held_locks *list = sample->held_locks;
	const char *function = "[unknown]";
	struct addr_location al;
	int err = 0;

	if (!list || !(switched || evsel == clock_event))
		return 0;
	/* A module with no file on disk gets its symbols only when the kernel's are loaded. */
	if (machine__kernel_map(machine))
		map__load(machine__kernel_map(machine));
	addr_location__init(&al);
	/* Only the kernel's symbols are sure to last as long as the session. */
	if (!switched && machine__resolve(machine, &al, sample) >= 0 && al.sym &&
	    sample->cpumode == PERF_RECORD_MISC_KERNEL)
		function = al.sym->name;

	for (const struct held_lock *lock = list->locks; lock < list->locks + list->nr; lock++) {
		if (err || !is_chosen(lock))
			continue;
		if (!switched)
			err = hold_table__add_time(lock, function, sample->period);
		else if (!(lock->flags & HELD_LOCK_SPINS))
			err = hold_table__add_switches(lock, sample->period);
	}
	addr_location__exit(&al);
	return err;
}

static int report(struct perf_data *data, FILE *out, int max_rows, const char *separator)
{
	struct perf_session *session;
	struct perf_tool tool;
	int err;

	perf_tool__init(&tool, /*ordered_events=*/true);
	tool.sample = process_sample;
	tool.mmap = perf_event__process_mmap;
	tool.mmap2 = perf_event__process_mmap2;
	session = perf_session__new(data, &tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	symbol_conf.allow_aliases = true;
	err = symbol__init(&session->header.env) ?: held_locks__require(session, true) ?:
	      find_events(session->evlist) ?: perf_session__process_events(session) ?:
	      hold_table__print(out, max_rows, separator, switch_event);
	perf_session__delete(session);
	return err;
}

int cmd_lock_hold(int argc, const char **argv, const struct lock_command *lock)
{
	struct perf_data data = { .mode = PERF_DATA_MODE_READ };
	const char *separator = NULL;
	int max_rows = INT_MAX, err, fd;
	const struct option options[] = {
	OPT_BOOLEAN('a', "all-cpus", &all_cpus, "System-wide collection from all CPUs"),
	OPT_STRING('C', "cpu", &cpus, "cpu", "List of cpus to monitor"),
	OPT_STRING('p', "pid", &pids, "pid", "Trace on existing process id"),
	OPT_STRING(0, "tid", &tids, "tid", "Trace on existing thread id"),
	OPT_UINTEGER('F', "freq", &frequency, "Samples per second"),
	OPT_STRING('m', "mmap-pages", &pages, "pages", "Size of each CPU's buffer"),
	OPT_CALLBACK('L', "lock-filter", &locks, "LOCKS", "Show only these locks", choose),
	OPT_CALLBACK('Y', "type-filter", &types, "TYPES", "Show only these types of lock", choose),
	OPT_INTEGER('E', "entries", &max_rows, "Show this many locks"),
	OPT_STRING_NOEMPTY('x', "field-separator", &separator, "separator",
			   "Print the result as CSV with this separator"),
	OPT_BOOLEAN(0, "lock-hooks", &force_hooks,
		    "Follow locks with BPF hooks, even if the kernel can track them"),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock hold [<options>] [-- <command>]", NULL };
	char path[PATH_MAX];
	FILE *out;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	out = *lock->output == stderr ? stdout : *lock->output;
	data.force = *lock->force;
	data.path = input_name;
	if (input_name && (argc || all_cpus || cpus || pids || tids || locks.targets ||
			   types.targets)) {
		pr_err("With -i nothing is recorded, so there is no command, target, -L or -Y.\n");
		return -1;
	}
	if (input_name)
		return report(&data, out, max_rows, separator);

	scnprintf(path, sizeof(path), "%s/perf-lock-hold-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	fd = mkstemp(path);
	if (fd < 0) {
		pr_err("Cannot create %s: %m. Set TMPDIR to another directory.\n", path);
		return -1;
	}
	close(fd);
	data.path = path;
	err = fork_recorder(argc, argv, path) ?: report(&data, out, max_rows, separator);
	unlink(path);
	return err;
}
