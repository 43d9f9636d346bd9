// SPDX-License-Identifier: GPL-2.0
/*
 * perf lock hold: which locks are held, for how long, and doing what. It runs
 * perf record --held-locks on a clock and on context switches, and adds up the lists of held
 * locks that come with the samples.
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
#include "builtin-lock.h"
#include "util/addr_location.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/map.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "util/tool.h"
#include "util/util.h"
#include "util/lock/command/held-locks.h"
#include "util/lock/query/filter.h"
#include "util/lock/report/hold-table.h"

#define MAX_RECORD_ARGS	40

/**
 * struct choice - the locks that -L or -Y picks
 * @filter: the option as a filter, "lock_held(A) || lock_held(B)"; empty without the option
 * @types: this is -Y
 * @terms: a bit mask of the numbers that the terms of @filter have in the recording
 */
struct choice {
	struct strbuf filter;
	bool types;
	u32 terms;
};

/**
 * struct lock_hold - the state of the command
 * @tool: reads the recording
 * @choices: those of -L and -Y
 * @cpus: -C
 * @pids: -p
 * @tids: --tid
 * @pages: -m
 * @frequency: -F
 * @all_cpus: -a
 * @force_hooks: --lock-hooks
 * @format: -E and -x
 * @clock_event: the event of the recording whose samples are time
 * @switch_event: the one whose samples are context switches, or NULL
 * @table: the result
 */
struct lock_hold {
	struct perf_tool tool;
	struct choice choices[2];
	const char *cpus;
	const char *pids;
	const char *tids;
	const char *pages;
	unsigned int frequency;
	bool all_cpus;
	bool force_hooks;
	struct hold_format format;
	struct evsel *clock_event;
	struct evsel *switch_event;
	struct hold_table table;
};

#define for_each_choice(choice, hold)						\
	for (struct choice *choice = (hold)->choices;				\
	     choice < (hold)->choices + ARRAY_SIZE((hold)->choices); choice++)

/* Add the lock or type that is the first @len bytes of @name. */
static int choose_one(struct choice *choice, const char *name, int len)
{
	struct lock_term term;
	int err = lock_term__parse_item(&term, name, len, choice->types);

	if (err)
		return err;
	err = strbuf_addf(&choice->filter, "%s%s", choice->filter.len ? " || " : "", term.text);
	lock_term__exit(&term);
	return err;
}

static int parse_choice(const struct option *opt, const char *list, int unset __maybe_unused)
{
	do {
		int len = strcspn(list ?: "", ",");

		if (choose_one(opt->value, list, len))
			return -1;
		list += len;
	} while (*list++);
	return 0;
}

/* Add the terms of @choice to @query, and note their numbers. */
static int number_choice(struct choice *choice, struct lock_query *query,
			 struct filter_error *error)
{
	struct filter_clauses clauses;
	struct filter_tree tree;
	int err = filter_tree__parse(&tree, choice->filter.buf, NULL, error) ?:
		  filter_clauses__make(&clauses, tree.root, query, MAX_FILTERS, choice->filter.buf,
				       error);

	for (int i = 0; !err && i < clauses.nr_leaves; i++)
		choice->terms |= 1 << clauses.leaves[i].entry.part;
	filter_tree__exit(&tree);
	return err;
}

/*
 * Work out the numbers that perf record will give the lock_held() terms of -L and -Y. A
 * recorded lock has a bit for each term that it makes true. Terms are numbered in command line
 * order, and add_event() puts these first.
 */
static int number_choices(struct lock_hold *hold)
{
	struct lock_query query = {};
	struct filter_error error;
	int err = 0;

	for_each_choice(choice, hold) {
		if (!err && choice->filter.len)
			err = number_choice(choice, &query, &error);
	}
	if (err) {
		const char *name = strchr(error.at, '(') + 1;

		pr_err("'%.*s': %s.\n", (int)strcspn(name, ")"), name, error.message);
	}
	lock_query__exit(&query);
	return err;
}

static bool is_chosen(struct lock_hold *hold, const struct held_lock *lock)
{
	for_each_choice(choice, hold) {
		if (choice->terms && !(choice->terms & lock->terms))
			return false;
	}
	return true;
}

/* Put the options for one event in @args, and return how many words that took. */
static int add_event(struct lock_hold *hold, const char **args, const char *event,
		     const char *filter)
{
	int nr = 0;

	args[nr++] = "-e";
	args[nr++] = event;
	for_each_choice(choice, hold) {
		if (choice->filter.len) {
			args[nr++] = "--filter";
			args[nr++] = choice->filter.buf;
		}
	}
	args[nr++] = "--filter";
	args[nr++] = filter;
	return nr;
}

/* Sample on cpu-clock and not on cycles, which stop in idle and have no known rate. */
static int run_record(struct lock_hold *hold, int argc, const char **argv, const char *path)
{
	const char * const passed[][2] = {
		{ "-C", hold->cpus }, { "-p", hold->pids },
		{ "-t", hold->tids }, { "-m", hold->pages },
	};
	const char * const fixed[] = { "record", "--held-locks", "-B", "-N", "-o", path };
	const char **args = calloc(MAX_RECORD_ARGS + argc + 1, sizeof(*args));
	int nr = ARRAY_SIZE(fixed);
	char clock[32];

	if (!args)
		return -ENOMEM;
	memcpy(args, fixed, sizeof(fixed));
	scnprintf(clock, sizeof(clock), "cpu-clock/freq=%u/", hold->frequency);
	nr += add_event(hold, args + nr, clock, "lock_held(any)");
	nr += add_event(hold, args + nr, "context-switches/period=1/", "lock_held(sleeping)");
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++) {
		if (passed[i][1]) {
			args[nr++] = passed[i][0];
			args[nr++] = passed[i][1];
		}
	}
	if (hold->all_cpus)
		args[nr++] = "-a";
	if (hold->force_hooks)
		args[nr++] = "--lock-hooks";
	args[nr++] = "--";
	memcpy(args + nr, argv, argc * sizeof(*argv));
	return cmd_record(nr + argc, args);
}

/* For pass_on(), as a signal handler has no argument to get it by. */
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

/* Record in a child, as a process cannot go on after cmd_record(). Signals go to the child. */
static int fork_recorder(struct lock_hold *hold, int argc, const char **argv, const char *path)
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
		     run_record(hold, argc, argv, path));
	on_ending_signals(pass_on);
	while (waitpid(recorder, NULL, 0) < 0 && errno == EINTR)
		;
	on_ending_signals(SIG_DFL);
	/* A command that fails is recorded all the same. perf record reports its own errors. */
	return !stat(path, &file) && file.st_size ? 0 : -1;
}

/* A file may have several events of each sort, or none. The first counts. */
static int find_events(struct lock_hold *hold, struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry_reverse(evlist, evsel) {
		if (evsel__is_clock(evsel))
			hold->clock_event = evsel;
		else if (evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES))
			hold->switch_event = evsel;
	}
	hold->format.have_switches = hold->switch_event;
	if (hold->clock_event)
		return 0;
	pr_err("Time is taken from cpu-clock or task-clock, and this file has neither.\n"
	       "Record with --held-locks -e cpu-clock, and not into a pipe.\n");
	return -EINVAL;
}

static int process_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample, struct evsel *evsel, struct machine *machine)
{
	struct lock_hold *hold = container_of(tool, struct lock_hold, tool);
	const struct held_locks *list = sample->held_locks;
	bool switched = evsel == hold->switch_event;
	const char *function = "[unknown]";
	struct addr_location al;
	int err = 0;

	if (!list || !(switched || evsel == hold->clock_event))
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
		if (err || !is_chosen(hold, lock))
			continue;
		if (!switched)
			err = hold_table__add_time(&hold->table, lock, function, sample->period);
		else if (!(lock->flags & HELD_LOCK_SPINS))
			err = hold_table__add_switches(&hold->table, lock, sample->period);
	}
	addr_location__exit(&al);
	return err;
}

static int report(struct lock_hold *hold, struct perf_data *data, FILE *out)
{
	struct perf_session *session;
	int err;

	perf_tool__init(&hold->tool, /*ordered_events=*/true);
	hold->tool.sample = process_sample;
	hold->tool.mmap = perf_event__process_mmap;
	hold->tool.mmap2 = perf_event__process_mmap2;
	session = perf_session__new(data, &hold->tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	symbol_conf.allow_aliases = true;
	hold_table__init(&hold->table);
	err = symbol__init(&session->header.env) ?: held_locks__require(session, true) ?:
	      find_events(hold, session->evlist) ?: perf_session__process_events(session) ?:
	      hold_table__print(&hold->table, out, &hold->format);
	hold_table__exit(&hold->table);
	perf_session__delete(session);
	return err;
}

static int record_and_report(struct lock_hold *hold, int argc, const char **argv,
			     struct perf_data *data, FILE *out)
{
	char path[PATH_MAX];
	int fd, err;

	if (number_choices(hold))
		return -1;
	scnprintf(path, sizeof(path), "%s/perf-lock-hold-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	fd = mkstemp(path);
	if (fd < 0) {
		pr_err("Cannot create %s: %m. Set TMPDIR to another directory.\n", path);
		return -1;
	}
	close(fd);
	data->path = path;
	err = fork_recorder(hold, argc, argv, path) ?: report(hold, data, out);
	data->path = NULL;
	unlink(path);
	return err;
}

int cmd_lock_hold(int argc, const char **argv, const struct lock_command *lock)
{
	struct lock_hold hold = {
		.choices = { { STRBUF_INIT }, { STRBUF_INIT, .types = true } },
		.frequency = 997,
		.format.max_rows = INT_MAX,
	};
	struct choice *locks = &hold.choices[0], *types = &hold.choices[1];
	struct perf_data data = { .mode = PERF_DATA_MODE_READ };
	const struct option options[] = {
	OPT_BOOLEAN('a', "all-cpus", &hold.all_cpus, "System-wide collection from all CPUs"),
	OPT_STRING('C', "cpu", &hold.cpus, "cpu", "List of cpus to monitor"),
	OPT_STRING('p', "pid", &hold.pids, "pid", "Trace on existing process id"),
	OPT_STRING(0, "tid", &hold.tids, "tid", "Trace on existing thread id"),
	OPT_UINTEGER('F', "freq", &hold.frequency, "Samples per second"),
	OPT_STRING('m', "mmap-pages", &hold.pages, "pages", "Size of each CPU's buffer"),
	OPT_CALLBACK('L', "lock-filter", locks, "LOCKS", "Show only these locks", parse_choice),
	OPT_CALLBACK('Y', "type-filter", types, "TYPES", "Show only these types of lock",
		     parse_choice),
	OPT_INTEGER('E', "entries", &hold.format.max_rows, "Show this many locks"),
	OPT_STRING_NOEMPTY('x', "field-separator", &hold.format.separator, "separator",
			   "Print the result as CSV with this separator"),
	OPT_BOOLEAN(0, "lock-hooks", &hold.force_hooks,
		    "Follow locks with BPF hooks, even if the kernel can track them"),
	OPT_PARENT(lock->options)
	};
	const char * const usage[] = { "perf lock hold [<options>] [-- <command>]", NULL };
	int err = -1;
	FILE *out;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	out = lock_command__output(lock);
	data.force = *lock->force;
	data.path = input_name;
	if (!input_name)
		err = record_and_report(&hold, argc, argv, &data, out);
	else if (argc || hold.all_cpus || hold.cpus || hold.pids || hold.tids ||
		 locks->filter.len || types->filter.len)
		pr_err("With -i nothing is recorded, so there is no command, target, -L or -Y.\n");
	else
		err = report(&hold, &data, out);
	strbuf_release(&locks->filter);
	strbuf_release(&types->filter);
	return err;
}
