// SPDX-License-Identifier: GPL-2.0
/*
 * Opening and closing events with PERF_FORMAT_CGROUPS. A group's leader creates the table of
 * counts, its siblings share it, and the last of them to be freed frees it. cgroup_counts.h
 * defines the terms.
 */
#include <linux/cgroup.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "cgroup_counts.h"
#include <linux/compat-6.12.h>

/* Return a reference on the cgroup behind @fd, or on the root for -1. Preemptible. */
static struct cgroup_subsys_state *get_top(int fd)
{
	if (fd == -1)
		return task_get_css(&init_task, perf_event_cgrp_id);

	CLASS(fd, dir)(fd);
	if (fd_empty(dir))
		return ERR_PTR(-EBADF);
	return css_tryget_online_from_dir(fd_file(dir)->f_path.dentry, &perf_event_cgrp_subsys);
}

/* Preemptible, with no lock held. */
static int create_table(struct perf_event *leader, struct cgroup_subsys_state *top)
{
	struct perf_cgroup_table *table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	LIST_HEAD(spare);
	int err;

	if (!table)
		return -ENOMEM;
	table->cpu = leader->cpu;
	table->users = 1;
	table->width = PERF_CGROUP_FIRST_COUNT + 1;
#ifdef CONFIG_MEMCG
	table->objcg = get_obj_cgroup_from_current();
#endif
	perf_cgroup_rows_init(table);
	leader->cgroup_table = table;

	perf_cgroup_rows_reserve(table, &spare, READ_ONCE(top->nr_descendants) + 2, table->width);
	cgroup_lock();
	scoped_guard(mutex, &perf_cgroup_counts_mutex)
		err = perf_cgroup_rows_create(table, top, &spare);
	cgroup_unlock();
	perf_cgroup_rows_free(&spare);
	return err;
}

/*
 * Let @event, a new sibling, use its leader's table. Preemptible. perf_event_open() holds the
 * leader's file, which keeps the leader and its table alive.
 */
static int share_table(struct perf_event *event, struct cgroup_subsys_state *top)
{
	struct perf_cgroup_table *table = event->group_leader->cgroup_table;

	/* A removed cgroup's row can be read only once, so each read must have all the counts. */
	if (!(event->attr.read_format & event->group_leader->attr.read_format & PERF_FORMAT_GROUP))
		return -EINVAL;

	guard(mutex)(&perf_cgroup_counts_mutex);
	if (!table || table_leader(table) != event->group_leader ||
	    table_top(table)->id != cgroup_id(top->cgroup))
		return -EINVAL;
	table->users++;
	event->cgroup_table = table;
	return 0;
}

/* Uncore and trace PMUs move their groups to another CPU at hotplug, and a table cannot follow. */
static bool can_change_cpu(struct perf_event *event)
{
	return event->pmu->task_ctx_nr == perf_invalid_context ||
	       event->pmu->scope != PERF_PMU_SCOPE_NONE || has_aux(event);
}

/**
 * perf_cgroup_counts_init - give a new event with PERF_FORMAT_CGROUPS its table
 * @event: whose PMU has accepted it
 * @cgroup_fd: the top of the subtree, or -1 for the whole machine
 *
 * Context: preemptible, with no perf lock held, as cgroup_mutex nests outside them.
 * Return: 0 or an error. Either way, perf_cgroup_counts_free() undoes it.
 */
int perf_cgroup_counts_init(struct perf_event *event, int cgroup_fd)
{
	const u64 formats = PERF_FORMAT_CGROUPS | PERF_FORMAT_GROUP |
			    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct cgroup_subsys_state *top;
	int err;

	if (is_sampling_event(event) || event->attach_state & PERF_ATTACH_TASK ||
	    event->attr.inherit || can_change_cpu(event) || event->attr.read_format & ~formats)
		return -EINVAL;

	/* The core asks only later, after a row has been allocated for every cgroup. */
	err = perf_allow_cpu();
	if (err)
		return err;

	top = get_top(cgroup_fd);
	if (IS_ERR(top))
		return PTR_ERR(top);
	err = event->group_leader == event ? create_table(event, top) : share_table(event, top);
	css_put(top);
	return err;
}

/* Under ctx->lock. */
static void add_column(struct perf_cgroup_table *table, void *event)
{
	table->events[table->nr_columns++] = event;
}

/**
 * perf_cgroup_counts_join - start charging an event that is about to be installed
 * @event: any event; one without PERF_FORMAT_CGROUPS is only checked against its leader
 * @ctx: its context
 *
 * Context: preemptible, under ctx->mutex, which keeps the CPU online.
 * Return: 0 or an error.
 */
int perf_cgroup_counts_join(struct perf_event *event, struct perf_event_context *ctx)
{
	struct perf_cgroup_table *table = event->cgroup_table;
	LIST_HEAD(spare);
	int err;

	if (!table)
		return event->group_leader->cgroup_table && can_change_cpu(event) ? -EINVAL : 0;
	if (event->group_leader == event)
		return perf_cgroup_table_start(event, ctx);

	/* Only this function changes the width, and ctx->mutex keeps others out of it. */
	if (table->width == MAX_COLUMNS)
		return -E2BIG;
	/* The number of rows is only a guess here, as cgroups come and go. */
	perf_cgroup_rows_reserve(table, &spare, data_race(table->nr_live + table->nr_removed),
				 table->width + 1);
	scoped_guard(mutex, &perf_cgroup_counts_mutex) {
		err = perf_cgroup_rows_widen(table, &spare);
		if (!err)
			perf_cgroup_table_charge(table, add_column, event);
	}
	perf_cgroup_rows_free(&spare);
	return err;
}

/* Stop charging @event's column, and the whole table if it has no users left. Under ctx->lock. */
static void leave(struct perf_cgroup_table *table, void *event)
{
	for (int column = PERF_CGROUP_FIRST_COUNT; column < table->nr_columns; column++) {
		if (table->events[column] == event)
			table->events[column] = NULL;
	}
	if (!table->users)
		hlist_del(&table->cpu_node);
}

/* Drop @event's use of its table, if any. It is in no context and is being freed. Preemptible. */
void perf_cgroup_counts_free(struct perf_event *event)
{
	struct perf_cgroup_table *table = event->cgroup_table;

	if (!table)
		return;

	scoped_guard(mutex, &perf_cgroup_counts_mutex) {
		table->users--;
		if (!hlist_unhashed(&table->cpu_node))
			perf_cgroup_table_charge(table, leave, event);
		if (table->users)
			return;
		list_del(&table->node);
	}
	perf_cgroup_rows_destroy(table);
	obj_cgroup_put(table->objcg);
	kfree(table);
}
