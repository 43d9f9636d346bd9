// SPDX-License-Identifier: GPL-2.0
/* The options of perf stat that count by cgroup, and the steps of a run. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/zalloc.h>
#include <subcmd/parse-options.h>
#include <sys/stat.h>

#include "perf-sys.h"
#include "util/cgroup.h"
#include "util/cpu-online.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/target.h"
#include "util/tool_pmu.h"
#include "util/compat-6.12.h"

#include "names.h"
#include "state.h"

/* For an option whose value is an int, and -1 unless it is given. */
int shared_counters__parse_number(const struct option *option, const char *text, int unset)
{
	char *end = NULL;
	long value = unset ? -1 : strtol(text, &end, 10);

	if (!unset && (end == text || *end || value < 0 || value > INT_MAX)) {
		pr_err("--%s: '%s' is not a whole number from 0 to %d.\n", option->long_name, text,
		       INT_MAX);
		return -1;
	}
	*(int *)option->value = value;
	return 0;
}

/* Probe with a bad group fd: only a kernel without PERF_FORMAT_CGROUPS says EINVAL. */
static bool kernel_can_share(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_CGROUPS,
	};

	return sys_perf_event_open(&attr, -1, 0, /*group_fd=*/INT_MAX, 0) >= 0 || errno != EINVAL;
}

/* What is wrong with the options that only go with shared counters, or NULL. */
static const char *misplaced_option(const struct perf_stat_config *config)
{
	if (config->prometheus && !config->all_cgroups)
		return "--prometheus needs --all-cgroups";
	if (config->prometheus && !*config->prometheus)
		return "--prometheus needs the name of a file";
	if (config->cgroup_depth >= 0 && !config->all_cgroups)
		return "--cgroup-depth needs --all-cgroups";
	if (config->cgroup_top >= 0 && !config->shared_counters)
		return "--cgroup-top needs --all-cgroups or --shared-counters";
	if (!config->cgroup_top)
		return "--cgroup-top 0 would print nothing. Leave it out to print all cgroups";
	return NULL;
}

/* Return 0 if the options ask for nothing shared, or for something possible. */
int shared_counters__check(struct perf_stat_config *config, struct evlist *evlist,
			   struct target *target, bool recording)
{
	const char *option = config->all_cgroups ? "--all-cgroups" : "--shared-counters";
	const char *problem;
	struct evsel *evsel;
	bool bpf = target->use_bpf;

	config->shared_counters |= config->all_cgroups;
	problem = misplaced_option(config);
	if (problem) {
		pr_err("%s.\n", problem);
		return -EINVAL;
	}
	if (!config->shared_counters)
		return 0;
	evlist__for_each_entry(evlist, evsel) {
		bpf |= evsel->bpf_counter;
		if (evsel__is_non_perf_event_open_pmu(evsel) && !evsel__is_tool(evsel)) {
			pr_err("%s cannot count %s, which is no perf event. Leave it out.\n",
			       option, evsel__name(evsel));
			return -EINVAL;
		}
	}

	if (nr_cgroups)
		problem = "cannot be used with -G. List the cgroups with --for-each-cgroup";
	else if (config->all_cgroups && config->cgroup_list)
		problem = "cannot be used with a list. Use --shared-counters for that";
	else if (!config->all_cgroups && !config->cgroup_list)
		problem = "needs --for-each-cgroup LIST, or --all-cgroups";
	else if (!target__has_cpu(target) || target->per_thread)
		problem = "counts on CPUs, so it needs -a or -C, and no --per-thread";
	else if (bpf || recording || config->iostat_run)
		problem = "cannot be used with BPF counters, --iostat or perf stat record";
	else if (!evlist__nr_entries(evlist))
		problem = "needs an event to count, so it cannot be used with --null";
	else if (!kernel_can_share())
		problem = "needs a kernel with CONFIG_PERF_CGROUP_COUNTS, and this one lacks it.\n"
			  "Use --for-each-cgroup LIST, alone or with --bpf-counters";
	if (problem) {
		pr_err("%s %s.\n", option, problem);
		return -EINVAL;
	}
	return 0;
}

/* Add a cgroup whose id is known. Return 0, or an error that has been reported. */
static int add_cgroup(struct cgroup_table *table, u64 id, const char *path)
{
	if (cgroup_table__add_row(table, id, cgroup_table__add(table, path, 0)))
		return 0;
	pr_err("Not enough memory for the cgroups' counts.\n");
	return -ENOMEM;
}

/* Let --for-each-cgroup's own code match the list, on a single event. */
static int add_listed(struct shared_counters *shared)
{
	struct evlist *matches = evlist__new_dummy();
	struct evsel *evsel;
	int err;

	if (!matches)
		return -ENOMEM;
	err = evlist__expand_cgroup(matches, shared->config->cgroup_list, /*open_cgroup=*/false);
	evlist__for_each_entry(matches, evsel) {
		const char *name = evsel->cgrp ? evsel->cgrp->name : "";
		struct stat st;

		if (err)
			break;
		if (fstatat(shared->top->fd, name + strspn(name, "/"), &st, AT_EMPTY_PATH) ||
		    !S_ISDIR(st.st_mode))
			pr_warning("no access to cgroup %s\n", name);
		else
			err = add_cgroup(&shared->table, st.st_ino, name);
	}
	evlist__put(matches);
	if (!err && !shared->table.nr_cgroups) {
		pr_err("no cgroup matched: %s\n", shared->config->cgroup_list);
		err = -ENOENT;
	}
	return err;
}

/* Add the top. The other cgroups are added as the kernel gives rows for them. */
static int add_all(struct shared_counters *shared)
{
	struct stat st;

	shared->names = fstat(shared->top->fd, &st) ? NULL : cgroup_names__new(shared->top->fd);
	if (!shared->names) {
		pr_err("--all-cgroups: cannot watch for new cgroups: %m.\n"
		       "It needs the privilege of perf stat -a, and some locked memory per CPU.\n");
		return -EINVAL;
	}
	/* The printing code takes this to mean that there is a column for the cgroup. */
	shared->config->cgroup_list = "/";
	return add_cgroup(&shared->table, st.st_ino, "/");
}

/* Write the file of --prometheus with no counts yet, to find out now whether that works. */
static int begin_metrics(struct shared_counters *shared)
{
	const char *path = shared->config->prometheus;
	mode_t mask = umask(0);
	struct stat st;
	int err;

	umask(mask);
	shared->file_mode = DEFFILEMODE & ~mask;
	if (!lstat(path, &st) && !S_ISREG(st.st_mode)) {
		pr_err("--prometheus: %s is not a regular file, and would be replaced by one.\n"
		       "Name a file that ends in .prom, in the textfile collector's directory.\n",
		       path);
		return -EINVAL;
	}
	err = shared_counters__write_metrics(shared);
	errno = -err;
	if (err)
		pr_err("--prometheus: cannot write %s: %m.\n"
		       "Its directory must exist, and perf must be able to make files there.\n",
		       path);
	return err;
}

static int setup(struct shared_counters *shared)
{
	int nr_events = evlist__nr_entries(shared->evlist), nr_cpus = 1;
	struct perf_stat_config *config = shared->config;
	struct evsel *evsel;

	/* The top of what is mounted, so that every row has a path. */
	shared->top = cgroup__new("/", /*do_open=*/true);
	if (!shared->top) {
		pr_err("Cannot open the cgroup file system. Mount cgroup2.\n");
		return -ENOENT;
	}
	evlist__for_each_entry(shared->evlist, evsel) {
		evsel->cgrp = cgroup__get(shared->top);
		/* Show such an event as any other. */
		evsel->default_metricgroup = false;
		nr_cpus = max(nr_cpus, evsel__nr_cpus(evsel));
	}
	cgroup_table__init(&shared->table, nr_events, nr_cpus);
	cgroup_table__init(&shared->tools, nr_events, nr_cpus);
	shared->groups = calloc(nr_events * nr_cpus, sizeof(*shared->groups));
	shared->labels = calloc(nr_events, sizeof(*shared->labels));
	if (!shared->groups || !shared->labels)
		return -ENOMEM;
	shared->max_depth = config->cgroup_depth < 0 ? INT_MAX : config->cgroup_depth;
	shared->keep_removed = !config->all_cgroups ||
			       (config->interval ? config->summary : config->run_count > 1);
	shared->uevents = cpu_online__listen();

	return add_cgroup(&shared->tools, 0, "") ?:
	       (config->all_cgroups ? add_all(shared) : add_listed(shared)) ?:
	       (config->prometheus ? begin_metrics(shared) : 0);
}

/**
 * shared_counters__setup - set @config->shared, if @config->shared_counters asks for that
 * @config: of perf stat
 * @evlist: the events to open, with their CPU maps
 *
 * Return: 0, or an error that has been reported. Either way, call shared_counters__exit().
 */
int shared_counters__setup(struct perf_stat_config *config, struct evlist *evlist)
{
	struct shared_counters *shared;

	if (!config->shared_counters)
		return 0;
	shared = zalloc(sizeof(*shared));
	if (!shared) {
		pr_err("Not enough memory for the cgroups' counts.\n");
		return -ENOMEM;
	}
	config->shared = shared;
	shared->config = config;
	shared->evlist = evlist;
	shared->uevents = -1;
	shared->wake = -1;
	mutex_init(&shared->lock);
	return setup(shared);
}

/* Set up the attr of @evsel, which is about to be opened, for counts by cgroup. */
void shared_counters__config(struct evsel *evsel)
{
	evsel->core.attr.read_format = PERF_FORMAT_CGROUPS | PERF_FORMAT_GROUP;
	evsel->core.attr.inherit = 0;
	/* perf stat opens every group disabled, and does not note that. */
	evsel->disabled = true;
}

/* The events have been opened for a run, and enabled unless that is to be delayed. */
void shared_counters__start(struct shared_counters *shared)
{
	if (!shared)
		return;
	shared->config->stop_read_counter = false;
	cgroup_table__restart(&shared->table);
	cgroup_table__restart(&shared->tools);
	for (int cell = 0; cell < shared->table.nr_events * shared->table.nr_cpus; cell++)
		shared->groups[cell] = (struct group_state){
			.nr_folded = shared->losses[LOSS_FOLDED],
			.nr_merged = shared->losses[LOSS_MERGED],
		};
	shared_counters__watch_cpus(shared);
}

/* A full disk must not end a run of weeks, and must not fill the log either. */
static void update_metrics(struct shared_counters *shared)
{
	int err = shared_counters__write_metrics(shared);

	errno = -err;
	if (err && err != shared->write_err)
		pr_err("--prometheus: cannot replace %s: %m. It has older counts until that works again.\n",
		       shared->config->prometheus);
	shared->losses[LOSS_WRITE] += !!err;
	shared->write_err = err;
}

static void read_counts(struct shared_counters *shared, bool prune)
{
	mutex_lock(&shared->lock);
	shared_counters__read_all(shared, prune);
	shared_counters__rejoin_cpus(shared);
	if (shared->config->prometheus)
		update_metrics(shared);
	mutex_unlock(&shared->lock);
}

/* Read the counts at the end of an interval. Errors are shown with the events. */
int shared_counters__read(struct shared_counters *shared)
{
	read_counts(shared, /*prune=*/true);
	return 0;
}

/* The events of a run have been disabled. Read them for the last time, in place of perf stat. */
void shared_counters__stop(struct shared_counters *shared)
{
	if (!shared)
		return;
	shared_counters__unwatch_cpus(shared);
	/*
	 * A summary is the sum of the intervals. Otherwise, the last of those has only just ended,
	 * so the cgroups that were removed in it stay in the file of --prometheus.
	 */
	if (!shared->config->interval || !shared->config->summary)
		read_counts(shared, /*prune=*/!shared->config->interval);
	shared->config->stop_read_counter = true;
	shared_counters__end_run(shared);
}

/* Return perf stat's @status, or an error if that is 0 but the last counts were not written. */
int shared_counters__exit(struct perf_stat_config *config, int status)
{
	struct shared_counters *shared = config->shared;

	if (!shared)
		return status;
	status = status ?: shared->write_err;
	shared_counters__unwatch_cpus(shared);
	if (shared->uevents >= 0)
		close(shared->uevents);
	for (int i = 0; shared->labels && i < shared->table.nr_events; i++)
		free(shared->labels[i]);
	free(shared->labels);
	cgroup_names__delete(shared->names);
	cgroup_table__exit(&shared->table);
	cgroup_table__exit(&shared->tools);
	cgroup__put(shared->top);
	mutex_destroy(&shared->lock);
	free(shared->groups);
	free(shared->buffer);
	zfree(&config->shared);
	return status;
}
