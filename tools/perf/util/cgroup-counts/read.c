// SPDX-License-Identifier: GPL-2.0
/* Reads the rows of each group on each CPU into the table. All of this is under shared->lock. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/zalloc.h>
#include <sys/stat.h>

#include "util/cgroup.h"
#include "util/counts.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/tool_pmu.h"

#include "names.h"
#include "state.h"

/* The row for what is outside the top, and that of the top. */
#define FIXED_ROWS	2

/* The perf event of @evsel on the CPU that has this index, or -1. */
int shared_event__fd(struct evsel *evsel, int cpu_idx)
{
	if (!evsel->supported || evsel__is_tool(evsel) || !evsel->core.fd ||
	    cpu_idx >= evsel__nr_cpus(evsel))
		return -1;
	return *(int *)xyarray__entry(evsel->core.fd, cpu_idx, 0);
}

struct group_state *shared_group__state(struct shared_counters *shared, struct evsel *leader,
					int cpu_idx)
{
	return &shared->groups[cgroup_table__cell(&shared->table, leader->core.idx, cpu_idx)];
}

/* Read the rows of a group into @shared->buffer, which grows to fit. */
static int read_rows(struct shared_counters *shared, int fd)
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

/* @values has the two times, and then the counts of the group's open events, in their order. */
static void store(struct shared_counters *shared, struct cgroup_row *row, struct evsel *leader,
		  int cpu_idx, const __u64 *values)
{
	struct cgroup_count now = {
		.ena = values[PERF_CGROUP_TIME_ENABLED],
		.run = values[PERF_CGROUP_TIME_RUNNING],
	};
	struct evsel *evsel;
	u32 nr = 0;

	for_each_group_evsel(evsel, leader) {
		int cell = cgroup_table__cell(&shared->table, evsel->core.idx, cpu_idx);

		if (shared_event__fd(evsel, cpu_idx) < 0 || nr == shared->buffer->nr_counts)
			continue;
		now.val = values[PERF_CGROUP_FIRST_COUNT + nr++];
		cgroup_row__update(row, cell, now);
	}
}

/* The path of @name in @parent, to be freed; or NULL. */
static char *join(const struct counted_cgroup *parent, const char *name)
{
	char *path;

	return asprintf(&path, "%s%s%s", parent->depth ? parent->path : "",
			parent->depth ? "/" : "", name) < 0 ? NULL : path;
}

/* The path of the cgroup @id, to be freed; or NULL. It ends in "#id" if the name cannot be had. */
static char *path_of(struct shared_counters *shared, u64 id, const struct cgroup_row *above)
{
	const char *name = cgroup_names__find(shared->names, id);
	struct counted_cgroup *parent = above->cgroup;
	char *path, number[24];
	struct stat st;

	/* The record of its mkdir did not fit in the ring. */
	if (!name && !parent->dir_read) {
		cgroup_names__read_dir(shared->names, parent->depth ? parent->path : ".");
		parent->dir_read = true;
		name = cgroup_names__find(shared->names, id);
	}
	if (name) {
		path = join(parent, name);
		if (!path || !above->merged ||
		    (!fstatat(shared->top->fd, path, &st, 0) && st.st_ino == id))
			return path;
		free(path);
	}
	shared->losses[LOSS_UNNAMED]++;
	snprintf(number, sizeof(number), "#%" PRIu64, id);
	return join(parent, number);
}

/* Set *@row to a new row for @from, unless that is too deep. A known path goes on counting. */
static int add_row(struct shared_counters *shared, const struct perf_cgroup_row *from,
		   struct cgroup_row **row)
{
	struct cgroup_row *above = cgroup_table__find_row(&shared->table, from->parent);
	struct counted_cgroup *cgroup;
	char *path;

	if (!above || above->cgroup->depth >= shared->max_depth)
		return 0;
	path = path_of(shared, from->id, above);
	if (!path)
		return -ENOMEM;
	cgroup = cgroup_table__find(&shared->table, path) ?:
		 cgroup_table__add(&shared->table, path, above->cgroup->depth + 1);
	free(path);
	*row = cgroup_table__add_row(&shared->table, from->id, cgroup);
	return *row ? 0 : -ENOMEM;
}

/* Each group's table loses the same cgroups, so the worst one counts. */
static void note_loss(struct shared_counters *shared, enum cgroup_loss loss, u64 nr)
{
	shared->losses[loss] = max(shared->losses[loss], nr);
}

/* Return: 0, -ENODATA for a pinned group that could not get a counter, or another error. */
int shared_group__read(struct shared_counters *shared, struct evsel *leader, int cpu_idx)
{
	struct group_state *group = shared_group__state(shared, leader, cpu_idx);
	int err = read_rows(shared, shared_event__fd(leader, cpu_idx));
	const struct perf_cgroup_header *header = shared->buffer;
	const struct perf_cgroup_row *from;
	size_t set;

	if (err)
		return err;
	note_loss(shared, LOSS_FOLDED, group->nr_folded + header->nr_folded);
	note_loss(shared, LOSS_MERGED, group->nr_merged + header->nr_merged);
	group->stopped = header->flags & PERF_CGROUP_STOPPED;

	set = PERF_CGROUP_FIRST_COUNT + header->nr_counts;
	from = (const void *)&header->values[set];
	for (u32 i = 0; i < header->nr_rows; i++, from = (const void *)&from->values[2 * set]) {
		struct cgroup_row *row = cgroup_table__find_row(&shared->table, from->id);

		if (!row && shared->names && add_row(shared, from, &row))
			return -ENOMEM;
		for (; row; row = cgroup_row__twin(row)) {
			row->merged = from->flags & PERF_CGROUP_ROW_MERGED;
			store(shared, row, leader, cpu_idx, &from->values[set]);
		}
	}
	return 0;
}

static void read_tool(struct shared_counters *shared, struct evsel *evsel, int cpu_idx)
{
	struct perf_counts_values *count = perf_counts(evsel->counts, cpu_idx, 0);
	int cell = cgroup_table__cell(&shared->tools, evsel->core.idx, cpu_idx);
	struct cgroup_row *row = cgroup_table__find_row(&shared->tools, 0);
	const struct cgroup_count *last = &row->last[cell];

	/* A tool event goes on from its last reading, which printing has overwritten. */
	if (evsel->prev_raw_counts)
		*perf_counts(evsel->prev_raw_counts, cpu_idx, 0) = (struct perf_counts_values){
			.val = last->val, .ena = last->ena, .run = last->run,
		};
	if (evsel__read_counter(evsel, cpu_idx, 0))
		evsel->err = -EIO;
	else
		cgroup_row__update(row, cell,
				   (struct cgroup_count){ count->val, count->ena, count->run });
}

/* Set evsel->err, and return how many CPUs gave rows, or an error that has been reported. */
static int read_event(struct shared_counters *shared, struct evsel *evsel)
{
	int nr = 0;

	evsel->err = evsel->supported ? 0 : -ENOENT;
	for (int cpu_idx = 0; evsel->supported && cpu_idx < evsel__nr_cpus(evsel); cpu_idx++) {
		int err;

		if (evsel__is_tool(evsel))
			read_tool(shared, evsel, cpu_idx);
		if (!evsel__is_group_leader(evsel) || shared_event__fd(evsel, cpu_idx) < 0)
			continue;
		err = shared_group__read(shared, evsel, cpu_idx);
		evsel->err = err ?: evsel->err;
		nr += !err;
		if (err && err != -ENODATA) {
			errno = -err;
			pr_err("Cannot read the cgroups' counts of %s: %m\n", evsel__name(evsel));
			return err;
		}
	}
	return nr;
}

/* Before "cgroup: Enable the implicit controllers from boot", a cgroup can lack a row. */
static void warn_if_only_root(struct shared_counters *shared)
{
	if (shared->warned_of_root || shared->buffer->nr_rows > FIXED_ROWS ||
	    shared->buffer->nr_merged)
		return;
	pr_warning("This kernel charges everything to the root until a cgroup controller is enabled.\n"
		   "Write one, such as +pids, to the root's cgroup.subtree_control.\n");
	shared->warned_of_root = true;
}

/* How much @loss has grown since this was last called for it. */
static u64 newly_lost(struct shared_counters *shared, enum cgroup_loss loss)
{
	u64 nr = shared->losses[loss] - shared->reported[loss];

	shared->reported[loss] += nr;
	return nr;
}

static void warn_of_losses(struct shared_counters *shared)
{
	unsigned long long folded = newly_lost(shared, LOSS_FOLDED);
	unsigned long long merged = newly_lost(shared, LOSS_MERGED);
	unsigned long long unnamed = newly_lost(shared, LOSS_UNNAMED);

	if (folded)
		pr_warning("%llu cgroups were removed too long before a read, and their last counts show only in their ancestors. Use a shorter -I.\n",
			   folded);
	if (merged)
		pr_warning("The kernel had no memory for %llu new cgroups, whose counts show only in their ancestors. Raise perf's memory limit.\n",
			   merged);
	if (unnamed)
		pr_warning("%llu cgroups were gone before their names could be learned, and go by their ids. Use a shorter -I.\n",
			   unnamed);
}

/* Free what removed cgroups have left behind. */
static void free_removed(struct shared_counters *shared)
{
	cgroup_table__prune(&shared->table, shared->keep_removed);
	if (shared->names)
		cgroup_names__expire(shared->names);
	if (shared->buffer_size > 4 * shared->buffer->size)
		zfree(&shared->buffer);
#ifdef __GLIBC__
	/* Otherwise one block in use keeps all the free ones below it resident. */
	malloc_trim(0);
#endif
}

/*
 * Bring the table up to date, and with @prune drop the cgroups that have been read for the last
 * time before. An event that could not be read has its ->err set.
 */
void shared_counters__read_all(struct shared_counters *shared, bool prune)
{
	bool any_read = false, failed = false, has_children;
	struct evsel *evsel;
	struct stat st;

	has_children = !fstat(shared->top->fd, &st) && st.st_nlink > 2;
	evlist__for_each_entry(shared->evlist, evsel) {
		int nr = read_event(shared, evsel);

		any_read |= nr > 0;
		failed |= nr < 0;
		if (!evsel__is_tool(evsel) && evsel->supported)
			evsel->err = evsel__leader(evsel)->err;
	}
	shared->losses[LOSS_READ] += failed;
	warn_of_losses(shared);

	/* A row that was only not read must stay, or its counts would be added again. */
	if (failed || !any_read)
		return;
	if (has_children)
		warn_if_only_root(shared);
	if (prune)
		free_removed(shared);
}
