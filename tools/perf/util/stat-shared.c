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
 * @node: in the @cgroups of struct shared_counters
 * @twin: another entry for the same cgroup, if the user listed it more than once
 * @id: the kernel's cgroup id
 * @path: unescaped
 * @has_row: the last read() returned a row of counts for this cgroup
 * @merged: some descendant had no row in that read, so a row below this need not be a child's
 * @events: this cgroup's copy of each open event, by that event's index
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

/**
 * struct read_losses - the worst that any read has reported
 * @nr_folded: as in struct perf_cgroup_header
 * @nr_merged: likewise
 * @stopped: it had PERF_CGROUP_STOPPED
 */
struct read_losses {
	u64 nr_folded;
	u64 nr_merged;
	bool stopped;
};

/**
 * struct shared_counters - the state of one perf stat that counts by cgroup
 * @config: of perf stat
 * @counting: the events that are open
 * @patterns: copies of @counting that are never opened, from which each cgroup's are cloned
 * @pattern_metrics: the metrics of @patterns
 * @shown: the cgroups' copies, which are printed
 * @use_intervals: -I was given; perf stat clears that in @config for its summary
 * @top: the top of the mounted hierarchy
 * @cgroups: each struct shown_cgroup, in the order of printing
 * @by_id: the same, by cgroup id
 * @names: for --all-cgroups, or NULL
 * @buffer: what the last read returned
 * @buffer_size: the room in @buffer
 * @losses: since the events were opened
 */
struct shared_counters {
	struct perf_stat_config *config;
	struct evlist *counting;
	struct evlist *patterns;
	struct rblist pattern_metrics;
	struct evlist *shown;
	bool use_intervals;
	struct cgroup *top;
	struct list_head cgroups;
	struct hashmap *by_id;
	struct cgroup_names *names;
	struct perf_cgroup_header *buffer;
	u64 buffer_size;
	struct read_losses losses;
};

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

/* An empty evlist that does not change the CPU maps of the events that are added to it. */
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

/* Take a cgroup out of the output, and free it. */
static void forget(struct shared_counters *shared, struct shown_cgroup *cgroup)
{
	struct evlist gone = {};

	evlist__init(&gone, NULL, NULL);
	gone.core.needs_map_propagation = false;
	for (int i = 0; i < shared->patterns->core.nr_entries; i++) {
		struct evsel *evsel = cgroup->events[i].evsel;
		struct metric_event *metrics;

		metrics = metricgroup__lookup(&shared->config->metric_events, evsel,
					      /*create=*/false);
		if (metrics)
			rblist__remove_node(&shared->config->metric_events, &metrics->nd);
		perf_counts__delete(cgroup->events[i].totals);
		evlist__remove(shared->shown, evsel);
		evlist__add(&gone, evsel);
	}
	evlist__free_stats(&gone);
	while (gone.core.nr_entries) {
		struct evsel *evsel = evlist__last(&gone);

		evlist__remove(&gone, evsel);
		evsel__delete(evsel);
	}
	evlist__exit(&gone);
	hashmap__delete(shared->by_id, cgroup->id, NULL, NULL);
	list_del(&cgroup->node);
	free(cgroup->path);
	free(cgroup);
}

/* Add a cgroup to the end of the output. This takes over @path. */
static struct shown_cgroup *show(struct shared_counters *shared, u64 id, char *path)
{
	int nr = shared->patterns->core.nr_entries, err = -ENOMEM;
	struct shown_cgroup *cgroup = zalloc(sizeof(*cgroup) + nr * sizeof(cgroup->events[0]));
	char *name = path ? cgroup_name__printable(path, shared->config) : NULL;
	struct cgroup *cgrp = name ? cgroup__new(name, /*do_open=*/false) : NULL;
	struct evlist *copies = new_list();

	if (cgroup && cgrp && copies && !copy_events(copies, shared->patterns, cgrp) &&
	    !evlist__alloc_stats(shared->config, copies, shared->use_intervals) &&
	    !metricgroup__copy_metric_events(copies, cgrp, &shared->config->metric_events,
					     &shared->pattern_metrics))
		err = hashmap__set(shared->by_id, id, cgroup, NULL, &cgroup->twin);

	if (err) {
		zfree(&cgroup);
		free(path);
		goto out;
	}
	cgroup->id = id;
	cgroup->path = path;
	list_add_tail(&cgroup->node, &shared->cgroups);
	for (int i = 0; i < nr; i++) {
		struct evsel *evsel = evlist__first(copies);

		evlist__remove(copies, evsel);
		evlist__add(shared->shown, evsel);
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
static int show_listed(struct shared_counters *shared)
{
	struct evlist *matches = evlist__new_dummy();
	struct evsel *evsel;
	int err;

	if (!matches)
		return -ENOMEM;
	err = evlist__expand_cgroup(matches, shared->config->cgroup_list, NULL,
				    /*open_cgroup=*/false);
	evlist__for_each_entry(matches, evsel) {
		const char *name = evsel->cgrp ? evsel->cgrp->name : "";
		struct stat st;

		if (err)
			break;
		if (fstatat(shared->top->fd, name + strspn(name, "/"), &st, AT_EMPTY_PATH) ||
		    !S_ISDIR(st.st_mode))
			pr_warning("no access to cgroup %s\n", name);
		else if (!show(shared, st.st_ino, strdup(name)))
			err = -ENOMEM;
	}
	evlist__delete(matches);
	if (!err && list_empty(&shared->cgroups)) {
		pr_err("no cgroup matched: %s\n", shared->config->cgroup_list);
		err = -ENOENT;
	}
	return err;
}

static int show_all(struct shared_counters *shared)
{
	struct stat st;

	shared->names = cgroup_names__new(shared->top->fd);
	if (!shared->names) {
		pr_err("--all-cgroups: cannot watch for new cgroups: %m.\n"
		       "It needs the privilege of perf stat -a, and some locked memory per CPU.\n");
		return -EINVAL;
	}
	/* The printing code takes this to mean that the events come cgroup by cgroup. */
	shared->config->cgroup_list = "/";
	cgrp_event_expanded = true;
	return fstat(shared->top->fd, &st) || !show(shared, st.st_ino, strdup("/")) ? -ENOMEM : 0;
}

/* Until a controller has been enabled at the root, new cgroups are unknown to perf. */
static void warn_if_no_controller(struct shared_counters *shared)
{
	int fd = openat(shared->top->fd, "cgroup.subtree_control", O_RDONLY);
	char first;

	if (fd < 0)
		return;
	/* Only the real root lacks cgroup.type. */
	if (!read(fd, &first, 1) && faccessat(shared->top->fd, "cgroup.type", F_OK, 0))
		pr_warning("No cgroup controller is enabled, so the kernel may charge everything to the root.\n"
			   "Write one, such as +pids, to the root's cgroup.subtree_control.\n");
	close(fd);
}

static int setup(struct shared_counters *shared, struct evlist *evlist)
{
	struct evsel *evsel;

	/* The top of what is mounted, so that every row has a path. */
	shared->top = cgroup__new("/", /*do_open=*/true);
	if (!shared->top) {
		pr_err("Cannot open the cgroup file system. Mount cgroup2.\n");
		return -ENOENT;
	}
	warn_if_no_controller(shared);
	shared->by_id = cgroup_id_map__new();
	shared->patterns = new_list();
	shared->shown = new_list();
	if (!shared->by_id || !shared->patterns || !shared->shown ||
	    copy_events(shared->patterns, evlist, NULL)) {
		pr_err("Not enough memory for the cgroups' events.\n");
		return -ENOMEM;
	}
	shared->shown->core.user_requested_cpus =
		perf_cpu_map__get(evlist->core.user_requested_cpus);
	shared->shown->core.all_cpus = perf_cpu_map__get(evlist->core.all_cpus);
	shared->shown->core.threads = perf_thread_map__get(evlist->core.threads);
	evlist__for_each_entry(evlist, evsel)
		evsel->cgrp = cgroup__get(shared->top);

	if (shared->config->all_cgroups)
		return show_all(shared);
	return show_listed(shared);
}

/**
 * shared_counters__setup - set @config->shared, if @config->shared_counters asks for that
 * @config: with its aggregation set up
 * @evlist: the events to open, with their CPU maps but no counts yet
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
		pr_err("Not enough memory for the cgroups' events.\n");
		return -ENOMEM;
	}
	config->shared = shared;
	shared->config = config;
	shared->counting = evlist;
	shared->use_intervals = config->interval;
	INIT_LIST_HEAD(&shared->cgroups);
	shared->pattern_metrics = config->metric_events;
	rblist__init(&config->metric_events);
	return setup(shared, evlist);
}

/* The evlist to process and print, which without shared counters is the open @evlist itself. */
struct evlist *shared_counters__results(struct perf_stat_config *config, struct evlist *evlist)
{
	return config->shared ? config->shared->shown : evlist;
}

/* Set up the attr of @evsel, which is about to be opened, for counts by cgroup. */
void shared_counters__config(struct evsel *evsel)
{
	evsel->core.attr.read_format = PERF_FORMAT_CGROUPS | PERF_FORMAT_GROUP;
	evsel->core.attr.inherit = 0;
}

/* Read the rows of a group into @shared->buffer, which grows to fit. */
static int read_vector(struct shared_counters *shared, int fd)
{
	for (;;) {
		u64 needed = sizeof(*shared->buffer);
		ssize_t got = shared->buffer ? read(fd, shared->buffer, shared->buffer_size) : -1;

		if (got >= 0)
			return got ? 0 : -ENODATA;
		if (shared->buffer && errno != ENOSPC)
			return -errno;
		if (shared->buffer)
			needed = shared->buffer->size;
		/* With room for the cgroups that are made meanwhile. */
		shared->buffer_size = needed + needed / 4;
		free(shared->buffer);
		shared->buffer = malloc(shared->buffer_size);
		if (!shared->buffer)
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

/* @values has the two times, and then the counts of the group's open events, in their order. */
static void store_totals(struct shown_cgroup *cgroup, struct evsel *leader, int cpu_idx,
			 const __u64 *values, u32 nr_counts)
{
	struct evsel *evsel;
	u32 nr = 0;

	cgroup->has_row = true;
	for_each_group_evsel(evsel, leader) {
		struct perf_counts_values *total;

		if (fd_of(evsel, cpu_idx) < 0 || evsel__is_tool(evsel) || nr == nr_counts)
			continue;
		total = perf_counts(cgroup->events[evsel->core.idx].totals, cpu_idx, 0);
		total->val = values[PERF_CGROUP_FIRST_COUNT + nr++];
		total->ena = values[PERF_CGROUP_TIME_ENABLED];
		total->run = values[PERF_CGROUP_TIME_RUNNING];
	}
}

/* Set *@cgroup to a new one for @row, unless its parent is not shown. */
static int show_new(struct shared_counters *shared, const struct perf_cgroup_row *row,
		    struct shown_cgroup **cgroup)
{
	struct shown_cgroup *parent;

	if (!hashmap__find(shared->by_id, row->parent, &parent))
		return 0;
	*cgroup = show(shared, row->id,
		       cgroup_names__path(shared->names, row->id, parent->path, parent->merged));
	return *cgroup ? 0 : -ENOMEM;
}

static int read_group(struct shared_counters *shared, struct evsel *leader, int cpu_idx)
{
	int err = read_vector(shared, fd_of(leader, cpu_idx));
	const struct perf_cgroup_header *header = shared->buffer;
	struct read_losses *losses = &shared->losses;
	const struct perf_cgroup_row *row;
	size_t set;

	/* A pinned event that could not get a counter. */
	if (err == -ENODATA) {
		leader->err = err;
		return 0;
	}
	if (err)
		return err;
	losses->nr_folded = max_t(u64, losses->nr_folded, header->nr_folded);
	losses->nr_merged = max_t(u64, losses->nr_merged, header->nr_merged);
	losses->stopped |= header->flags & PERF_CGROUP_STOPPED;

	set = PERF_CGROUP_FIRST_COUNT + header->nr_counts;
	row = (const void *)&header->values[set];
	for (u32 i = 0; i < header->nr_rows; i++, row = (const void *)&row->values[2 * set]) {
		struct shown_cgroup *cgroup = NULL;

		hashmap__find(shared->by_id, row->id, &cgroup);
		if (!cgroup && shared->names && show_new(shared, row, &cgroup))
			return -ENOMEM;
		if (cgroup)
			cgroup->merged = row->flags & PERF_CGROUP_ROW_MERGED;
		for (; cgroup; cgroup = cgroup->twin)
			store_totals(cgroup, leader, cpu_idx, &row->values[set], header->nr_counts);
	}
	return 0;
}

static int read_event(struct shared_counters *shared, struct evsel *evsel)
{
	int err = 0;

	evsel->err = evsel->supported ? 0 : -ENOENT;
	if (evsel->err)
		return 0;
	for (int cpu_idx = 0; !err && cpu_idx < evsel__nr_cpus(evsel); cpu_idx++) {
		if (evsel__is_tool(evsel))
			evsel->err |= evsel__read_counter(evsel, cpu_idx, 0);
		else if (evsel__is_group_leader(evsel) && fd_of(evsel, cpu_idx) >= 0)
			err = read_group(shared, evsel, cpu_idx);
	}
	if (err) {
		errno = -err;
		pr_err("Cannot read the cgroups' counts of %s: %m\n", evsel__name(evsel));
	}
	return err;
}

/* Copy the totals of @cgroup to its events. A tool event, such as duration_time, is not split. */
static void publish(struct shared_counters *shared, struct shown_cgroup *cgroup)
{
	struct evsel *source;

	evlist__for_each_entry(shared->counting, source) {
		struct evsel *evsel = cgroup->events[source->core.idx].evsel;
		struct perf_counts *totals = evsel__is_tool(source) ? source->counts :
					     cgroup->events[source->core.idx].totals;

		evsel->supported = source->supported;
		evsel->err = source->err ?: evsel__leader(source)->err;
		/* Without this, an event that could not be read would seem to have counted 0. */
		evsel->counts->scaled = evsel->err ? -1 : 0;
		for (int cpu_idx = 0; cpu_idx < evsel__nr_cpus(evsel); cpu_idx++)
			*perf_counts(evsel->counts, cpu_idx, 0) = *perf_counts(totals, cpu_idx, 0);
	}
}

static void warn_of_losses(const struct read_losses *now, const struct read_losses *old)
{
	if (now->nr_folded > old->nr_folded)
		pr_warning("%llu cgroups were removed too long before a read, and their last counts show only in their ancestors. Use a shorter -I.\n",
			   (unsigned long long)(now->nr_folded - old->nr_folded));
	if (now->nr_merged > old->nr_merged)
		pr_warning("The kernel had no memory for %llu new cgroups, whose counts show only in their ancestors. Raise perf's memory limit.\n",
			   (unsigned long long)(now->nr_merged - old->nr_merged));
	if (now->stopped && !old->stopped)
		pr_warning("A CPU went offline. Its counts so far are kept, but it is not counted any more.\n");
}

/* Fill in the counts of the evlist that is printed, which may gain and lose cgroups. */
int shared_counters__read(struct shared_counters *shared)
{
	struct read_losses old = shared->losses;
	bool any_read = false;
	struct shown_cgroup *cgroup, *next;
	struct evsel *evsel;
	int err = 0;

	evlist__for_each_entry(shared->counting, evsel) {
		if (!err)
			err = read_event(shared, evsel);
		/* The caller prints in any case, and that must not look like idle cgroups. */
		if (err)
			evsel->err = err;
	}
	warn_of_losses(&shared->losses, &old);

	list_for_each_entry_safe(cgroup, next, &shared->cgroups, node) {
		/* The top comes first, and always has a row. */
		any_read |= cgroup->has_row;
		if (!err && any_read && !cgroup->has_row && shared->config->all_cgroups &&
		    shared->config->interval && !shared->config->summary) {
			forget(shared, cgroup);
			continue;
		}
		cgroup->has_row = false;
		publish(shared, cgroup);
	}
	return 0;
}

/* The events were closed. If they are opened again, they start from zero. */
void shared_counters__closed(struct shared_counters *shared)
{
	struct shown_cgroup *cgroup;

	if (!shared)
		return;
	list_for_each_entry(cgroup, &shared->cgroups, node) {
		for (int i = 0; i < shared->patterns->core.nr_entries; i++)
			perf_counts__reset(cgroup->events[i].totals);
	}
	shared->losses = (struct read_losses){};
}

void shared_counters__exit(struct perf_stat_config *config)
{
	struct shared_counters *shared = config->shared;

	if (!shared)
		return;
	while (!list_empty(&shared->cgroups))
		forget(shared, list_first_entry(&shared->cgroups, struct shown_cgroup, node));
	cgroup_names__delete(shared->names);
	rblist__exit(&shared->pattern_metrics);
	evlist__delete(shared->shown);
	evlist__delete(shared->patterns);
	hashmap__free(shared->by_id);
	cgroup__put(shared->top);
	free(shared->buffer);
	zfree(&config->shared);
}
