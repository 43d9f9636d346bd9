// SPDX-License-Identifier: GPL-2.0
/* Reads counts that the kernel has split by cgroup, into a list of events to print. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/zalloc.h>
#include <perf/threadmap.h>

#include "../../../include/uapi/linux/perf_cgroup_counts.h"

#include "perf-sys.h"
#include "util/cgroup.h"
#include "util/cgroup-names.h"
#include "util/counts.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/hashmap.h"
#include "util/metricgroup.h"
#include "util/stat.h"
#include "util/stat-shared.h"
#include "util/target.h"

/**
 * struct shown_cgroup - a cgroup that is printed
 * @node: in shown_cgroups, in the order of printing
 * @twin: the same cgroup, if it was listed again
 * @id: the kernel's
 * @path: unescaped
 * @has_row: in the last read
 * @merged: the rows below it in that read may be further down than children
 * @events: by the index of the event that is open
 *
 * A removed cgroup's last row comes only once, and perf stat works on an event's
 * counts in place. So each of @events has its totals kept beside it.
 */
struct shown_cgroup {
	struct list_head node;
	struct shown_cgroup *twin;
	u64 id;
	char *path;
	bool has_row;
	bool merged;
	struct {
		struct evsel *evsel;
		struct perf_counts *totals;
	} events[];
};

static struct perf_stat_config *config;
/* The events that are open, unused copies of them, and the copies that are printed. */
static struct evlist *counting, *patterns, *shown;
static struct rblist pattern_metrics;
static bool use_intervals;
static struct cgroup *top;
static LIST_HEAD(shown_cgroups);
static struct hashmap *by_id;
static struct perf_cgroup_header *buffer;
static u64 buffer_size;
/* The worst that any read has reported. */
static u64 nr_folded, nr_merged;
static bool stopped;

/* A kernel that knows the format gets as far as finding that there is no such group. */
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

/* Return 0 if the options ask for nothing shared, or for something possible. */
int shared_counters__check(struct perf_stat_config *stat_config, struct evlist *evlist,
			   struct target *target, bool recording)
{
	const char *option = stat_config->all_cgroups ? "--all-cgroups" : "--shared-counters";
	const char *problem = NULL;
	struct evsel *evsel;
	bool bpf = target->use_bpf;

	stat_config->shared_counters |= stat_config->all_cgroups;
	if (!stat_config->shared_counters)
		return 0;
	evlist__for_each_entry(evlist, evsel)
		bpf |= evsel->bpf_counter;

	if (nr_cgroups)
		problem = "cannot be used with -G. List the cgroups with --for-each-cgroup";
	else if (stat_config->all_cgroups && stat_config->cgroup_list)
		problem = "cannot be used with a list. Use --shared-counters for that";
	else if (!stat_config->all_cgroups && !stat_config->cgroup_list)
		problem = "needs --for-each-cgroup LIST, or --all-cgroups";
	else if (!target__has_cpu(target) || target->per_thread)
		problem = "counts on CPUs, so it needs -a or -C, and no --per-thread";
	else if (bpf || recording || stat_config->iostat_run)
		problem = "cannot be used with BPF counters, --iostat or perf stat record";
	else if (!kernel_can_share())
		problem = "needs a kernel with CONFIG_PERF_CGROUP_COUNTS, and this one lacks it.\n"
			  "Use --for-each-cgroup LIST, alone or with --bpf-counters";
	if (problem) {
		pr_err("%s %s.\n", option, problem);
		return -EINVAL;
	}
	return 0;
}

/* An empty list that leaves its events the CPUs that they come with. */
static struct evlist *new_list(void)
{
	struct evlist *evlist = evlist__new();

	if (evlist)
		evlist->core.needs_map_propagation = false;
	return evlist;
}

/* Append a copy of each of @from's events to @to, which is empty. */
static int copy_events(struct evlist *to, struct evlist *from, struct cgroup *cgrp)
{
	struct evsel *evsel, *leader = NULL;

	evlist__for_each_entry(from, evsel) {
		struct evsel *copy = evsel__clone(evsel);

		if (!copy)
			return -ENOMEM;
		copy->cgrp = cgroup__get(cgrp);
		if (evsel__is_group_leader(evsel))
			leader = copy;
		evsel__set_leader(copy, leader);
		evlist__add(to, copy);
	}
	return 0;
}

static void forget(struct shown_cgroup *cgroup)
{
	struct evlist gone = {};

	evlist__init(&gone, NULL, NULL);
	gone.core.needs_map_propagation = false;
	for (int i = 0; i < patterns->core.nr_entries; i++) {
		struct evsel *evsel = cgroup->events[i].evsel;
		struct metric_event *metrics;

		metrics = metricgroup__lookup(&config->metric_events, evsel, /*create=*/false);
		if (metrics)
			rblist__remove_node(&config->metric_events, &metrics->nd);
		perf_counts__delete(cgroup->events[i].totals);
		evlist__remove(shown, evsel);
		evlist__add(&gone, evsel);
	}
	evlist__free_stats(&gone);
	while (gone.core.nr_entries) {
		struct evsel *evsel = evlist__last(&gone);

		evlist__remove(&gone, evsel);
		evsel__delete(evsel);
	}
	evlist__exit(&gone);
	hashmap__delete(by_id, cgroup->id, NULL, NULL);
	list_del(&cgroup->node);
	free(cgroup->path);
	free(cgroup);
}

/* Add a cgroup to the end of the output. This takes over @path. */
static struct shown_cgroup *show(u64 id, char *path)
{
	int nr = patterns->core.nr_entries, err = -ENOMEM;
	struct shown_cgroup *cgroup = zalloc(sizeof(*cgroup) + nr * sizeof(cgroup->events[0]));
	char *name = path ? cgroup_name__printable(path, config) : NULL;
	struct cgroup *cgrp = name ? cgroup__new(name, /*do_open=*/false) : NULL;
	struct evlist *copies = new_list();

	if (cgroup && cgrp && copies && !copy_events(copies, patterns, cgrp) &&
	    !evlist__alloc_stats(config, copies, use_intervals) &&
	    !metricgroup__copy_metric_events(copies, cgrp, &config->metric_events,
					     &pattern_metrics))
		err = hashmap__set(by_id, id, cgroup, NULL, &cgroup->twin);

	if (err) {
		zfree(&cgroup);
		free(path);
		goto out;
	}
	cgroup->id = id;
	cgroup->path = path;
	list_add_tail(&cgroup->node, &shown_cgroups);
	for (int i = 0; i < nr; i++) {
		struct evsel *evsel = evlist__first(copies);

		evlist__remove(copies, evsel);
		evlist__add(shown, evsel);
		cgroup->events[i].evsel = evsel;
		cgroup->events[i].totals = perf_counts__new(evsel__nr_cpus(evsel), 1);
		if (!cgroup->events[i].totals)
			err = -ENOMEM;
	}
out:
	evlist__delete(copies);
	cgroup__put(cgrp);
	free(name);
	return err ? NULL : cgroup;
}

/* Let --for-each-cgroup's own code match the list, on a single event. */
static int show_listed(void)
{
	struct evlist *matches = evlist__new_dummy();
	struct evsel *evsel;
	int err;

	if (!matches)
		return -ENOMEM;
	err = evlist__expand_cgroup(matches, config->cgroup_list, NULL, /*open_cgroup=*/false);
	evlist__for_each_entry(matches, evsel) {
		const char *name = evsel->cgrp ? evsel->cgrp->name : "";
		struct stat st;

		if (err)
			break;
		if (fstatat(top->fd, name + strspn(name, "/"), &st, AT_EMPTY_PATH) ||
		    !S_ISDIR(st.st_mode))
			pr_warning("no access to cgroup %s\n", name);
		else if (!show(st.st_ino, strdup(name)))
			err = -ENOMEM;
	}
	evlist__delete(matches);
	if (!err && list_empty(&shown_cgroups)) {
		pr_err("no cgroup matched: %s\n", config->cgroup_list);
		err = -ENOENT;
	}
	return err;
}

static int show_all(void)
{
	struct stat st;
	int err = cgroup_names__start(top->fd);

	if (err) {
		errno = -err;
		pr_err("--all-cgroups: cannot watch for new cgroups: %m.\n"
		       "It needs the privilege of perf stat -a, and some locked memory per CPU.\n");
		return err;
	}
	/* The printing code takes this to mean that the events come cgroup by cgroup. */
	config->cgroup_list = "/";
	cgrp_event_expanded = true;
	return fstat(top->fd, &st) || !show(st.st_ino, strdup("/")) ? -ENOMEM : 0;
}

/* Until a controller has been enabled at the root, new cgroups are unknown to perf. */
static void warn_if_no_controller(void)
{
	int fd = openat(top->fd, "cgroup.subtree_control", O_RDONLY);
	char first;

	if (fd < 0)
		return;
	/* Only the real root lacks cgroup.type. */
	if (!read(fd, &first, 1) && faccessat(top->fd, "cgroup.type", F_OK, 0))
		pr_warning("No cgroup controller is enabled, so the kernel may charge everything to the root.\n"
			   "Write one, such as +pids, to the root's cgroup.subtree_control.\n");
	close(fd);
}

/**
 * shared_counters__setup - prepare for a run with config->shared_counters
 * @stat_config: with its aggregation set up
 * @evlist: the events to open, with their CPU maps but no counts yet
 *
 * Return: the evlist to process and print, or NULL after an error message.
 */
struct evlist *shared_counters__setup(struct perf_stat_config *stat_config, struct evlist *evlist)
{
	struct evsel *evsel;

	config = stat_config;
	counting = evlist;
	use_intervals = config->interval;
	pattern_metrics = config->metric_events;
	rblist__init(&config->metric_events);

	/* The top of what is mounted, so that every row has a path. */
	top = cgroup__new("/", /*do_open=*/true);
	if (!top) {
		pr_err("Cannot open the cgroup file system. Mount cgroup2.\n");
		return NULL;
	}
	warn_if_no_controller();
	by_id = cgroup_id_map__new();
	patterns = new_list();
	shown = new_list();
	if (!by_id || !patterns || !shown || copy_events(patterns, evlist, NULL)) {
		pr_err("Not enough memory for the cgroups' events.\n");
		return NULL;
	}
	shown->core.user_requested_cpus = perf_cpu_map__get(evlist->core.user_requested_cpus);
	shown->core.all_cpus = perf_cpu_map__get(evlist->core.all_cpus);
	shown->core.threads = perf_thread_map__get(evlist->core.threads);
	evlist__for_each_entry(evlist, evsel)
		evsel->cgrp = cgroup__get(top);

	return (config->all_cgroups ? show_all() : show_listed()) ? NULL : shown;
}

/* @evsel is about to be opened. */
void shared_counters__config(struct evsel *evsel)
{
	evsel->core.attr.read_format = PERF_FORMAT_CGROUPS | PERF_FORMAT_GROUP;
	evsel->core.attr.inherit = 0;
}

static int read_vector(int fd)
{
	for (;;) {
		u64 needed = sizeof(*buffer);
		ssize_t got = buffer ? read(fd, buffer, buffer_size) : -1;

		if (got >= 0)
			return got ? 0 : -ENODATA;
		if (buffer && errno != ENOSPC)
			return -errno;
		if (buffer)
			needed = buffer->size;
		/* With room for the cgroups that are made meanwhile. */
		buffer_size = needed + needed / 4;
		free(buffer);
		buffer = malloc(buffer_size);
		if (!buffer)
			return -ENOMEM;
	}
}

/* The descriptor of @evsel on the CPU that has this index, or -1. */
static int fd_of(struct evsel *evsel, int cpu_idx)
{
	if (!evsel->supported || !evsel->core.fd || cpu_idx >= evsel__nr_cpus(evsel))
		return -1;
	return *(int *)xyarray__entry(evsel->core.fd, cpu_idx, 0);
}

/* @values is a set. Its counts are those of the group's open events, in their order. */
static void store_totals(struct shown_cgroup *cgroup, struct evsel *leader, int cpu_idx,
			 const __u64 *values)
{
	struct evsel *evsel;
	u32 nr = 0;

	cgroup->has_row = true;
	for_each_group_evsel(evsel, leader) {
		struct perf_counts_values *total;

		if (fd_of(evsel, cpu_idx) < 0 || evsel__is_tool(evsel) || nr == buffer->nr_counts)
			continue;
		total = perf_counts(cgroup->events[evsel->core.idx].totals, cpu_idx, 0);
		total->val = values[PERF_CGROUP_FIRST_COUNT + nr++];
		total->ena = values[PERF_CGROUP_TIME_ENABLED];
		total->run = values[PERF_CGROUP_TIME_RUNNING];
	}
}

static int read_group(struct evsel *leader, int cpu_idx)
{
	int err = read_vector(fd_of(leader, cpu_idx));
	const struct perf_cgroup_row *row;
	size_t set;

	/* A pinned event that could not get a counter. */
	if (err == -ENODATA) {
		leader->err = err;
		return 0;
	}
	if (err)
		return err;
	nr_folded = max_t(u64, nr_folded, buffer->nr_folded);
	nr_merged = max_t(u64, nr_merged, buffer->nr_merged);
	stopped |= buffer->flags & PERF_CGROUP_STOPPED;

	set = PERF_CGROUP_FIRST_COUNT + buffer->nr_counts;
	row = (const void *)&buffer->values[set];
	for (u32 i = 0; i < buffer->nr_rows; i++, row = (const void *)&row->values[2 * set]) {
		struct shown_cgroup *cgroup = NULL, *parent;

		if (!hashmap__find(by_id, row->id, &cgroup) && config->all_cgroups &&
		    hashmap__find(by_id, row->parent, &parent)) {
			cgroup = show(row->id, cgroup_names__path(row->id, parent->path,
								  parent->merged));
			if (!cgroup)
				return -ENOMEM;
		}
		if (cgroup)
			cgroup->merged = row->flags & PERF_CGROUP_ROW_MERGED;
		for (; cgroup; cgroup = cgroup->twin)
			store_totals(cgroup, leader, cpu_idx, &row->values[set]);
	}
	return 0;
}

static int read_event(struct evsel *evsel)
{
	int err = 0;

	evsel->err = evsel->supported ? 0 : -ENOENT;
	if (evsel->err)
		return 0;
	for (int cpu_idx = 0; !err && cpu_idx < evsel__nr_cpus(evsel); cpu_idx++) {
		if (evsel__is_tool(evsel))
			evsel->err |= evsel__read_counter(evsel, cpu_idx, 0);
		else if (evsel__is_group_leader(evsel) && fd_of(evsel, cpu_idx) >= 0)
			err = read_group(evsel, cpu_idx);
	}
	if (err) {
		errno = -err;
		pr_err("Cannot read the cgroups' counts of %s: %m\n", evsel__name(evsel));
	}
	return err;
}

/* A tool event, such as duration_time, is the same for every cgroup. */
static void publish(struct shown_cgroup *cgroup)
{
	struct evsel *source;

	evlist__for_each_entry(counting, source) {
		struct evsel *evsel = cgroup->events[source->core.idx].evsel;
		struct perf_counts *totals = evsel__is_tool(source) ? source->counts :
					     cgroup->events[source->core.idx].totals;

		evsel->supported = source->supported;
		evsel->err = source->err ?: evsel__leader(source)->err;
		/* Or it would seem to have counted nothing. */
		evsel->counts->scaled = evsel->err ? -1 : 0;
		for (int cpu_idx = 0; cpu_idx < evsel__nr_cpus(evsel); cpu_idx++)
			*perf_counts(evsel->counts, cpu_idx, 0) = *perf_counts(totals, cpu_idx, 0);
	}
}

static void warn_of_losses(u64 old_folded, u64 old_merged, bool was_stopped)
{
	if (nr_folded > old_folded)
		pr_warning("%llu cgroups were removed too long before a read, and their last counts show only in their ancestors. Use a shorter -I.\n",
			   (unsigned long long)(nr_folded - old_folded));
	if (nr_merged > old_merged)
		pr_warning("The kernel had no memory for %llu new cgroups, whose counts show only in their ancestors. Raise perf's memory limit.\n",
			   (unsigned long long)(nr_merged - old_merged));
	if (stopped && !was_stopped)
		pr_warning("A CPU went offline. Its counts so far are kept, but it is not counted any more.\n");
}

/* Fill in the counts of the evlist that is printed, which may gain and lose cgroups. */
int shared_counters__read(void)
{
	u64 old_folded = nr_folded, old_merged = nr_merged;
	bool was_stopped = stopped, any_read = false;
	struct shown_cgroup *cgroup, *next;
	struct evsel *evsel;
	int err = 0;

	evlist__for_each_entry(counting, evsel) {
		if (!err)
			err = read_event(evsel);
		/* The caller prints in any case, and that must not look like idle cgroups. */
		if (err)
			evsel->err = err;
	}
	warn_of_losses(old_folded, old_merged, was_stopped);

	list_for_each_entry_safe(cgroup, next, &shown_cgroups, node) {
		/* The top comes first, and always has a row. */
		any_read |= cgroup->has_row;
		if (!err && any_read && !cgroup->has_row && config->all_cgroups &&
		    config->interval && !config->summary) {
			forget(cgroup);
			continue;
		}
		cgroup->has_row = false;
		publish(cgroup);
	}
	return 0;
}

/* The events were closed. If they are opened again, they start from zero. */
void shared_counters__closed(void)
{
	struct shown_cgroup *cgroup;

	list_for_each_entry(cgroup, &shown_cgroups, node) {
		for (int i = 0; i < patterns->core.nr_entries; i++)
			perf_counts__reset(cgroup->events[i].totals);
	}
	nr_folded = nr_merged = 0;
	stopped = false;
}

void shared_counters__exit(void)
{
	if (!config)
		return;
	while (!list_empty(&shown_cgroups))
		forget(list_first_entry(&shown_cgroups, struct shown_cgroup, node));
	cgroup_names__stop();
	rblist__exit(&pattern_metrics);
	evlist__delete(shown);
	evlist__delete(patterns);
	hashmap__free(by_id);
	cgroup__put(top);
	zfree(&buffer);
	config = NULL;
}
