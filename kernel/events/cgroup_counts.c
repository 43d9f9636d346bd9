// SPDX-License-Identifier: GPL-2.0
/*
 * The events keep running across context switches. When the cgroup changes, what
 * they have counted since the last change goes to the cgroup that ran.
 */
#include <linux/cgroup.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "cgroup_counts.h"

DEFINE_MUTEX(perf_cgroup_counts_mutex);

/* Under the CPU's ctx->lock. */
DEFINE_PER_CPU(struct hlist_head, perf_cgroup_tables);

/* The CPU's context, which is never freed. Set before its first table is added. */
static DEFINE_PER_CPU(struct perf_event_context *, tables_ctx);

/*
 * The cgroup that those tables are charging, while there are any. Written on its
 * CPU under ctx->lock. The running task pins it, or else the migration that is
 * about to call perf_cgroup_counts_switch() for that task.
 */
static DEFINE_PER_CPU(struct cgroup_subsys_state *, running_css);

/*
 * @now must be the only reading of the source, which an NMI can move at any moment.
 * @live is the running row's first cell, at the live bank.
 */
static __always_inline void charge_column(struct perf_cgroup_table *table, u64 *live,
					  size_t column, u64 now)
{
	live[column * sizeof(struct cgroup_cell) / sizeof(u64)] += now - table->charged[column];
	table->charged[column] = now;
}

/* Update the counts of an active group. Some PMUs read one best in a transaction. */
static noinline void read_group(struct perf_cgroup_table *table, struct pmu *pmu)
{
	pmu->start_txn(pmu, PERF_PMU_TXN_READ);
	for (size_t column = PERF_CGROUP_FIRST_COUNT; column < table->nr_columns; column++) {
		struct perf_event *event = table->events[column];

		if (event && event->state == PERF_EVENT_STATE_ACTIVE)
			event->pmu->read(event);
	}
	/* If this fails the counts stay as they were, and a later charge catches up. */
	pmu->commit_txn(pmu);
}

static __always_inline void charge_events(struct perf_cgroup_table *table,
					  struct perf_event *leader)
{
	u64 enabled = leader->total_time_enabled, running = leader->total_time_running;
	u64 *live = &table->running->cells[0].bank[table->bank];
	bool single = table->nr_columns == PERF_CGROUP_FIRST_COUNT + 1;

	/* The times as perf_event_update_time() would make them, without its stores. */
	if (likely(leader->state == PERF_EVENT_STATE_ACTIVE)) {
		enabled += table->ctx->time - leader->tstamp;
		running += table->ctx->time - leader->tstamp;
		if (single)
			leader->pmu->read(leader);
		else
			read_group(table, leader->pmu_ctx->pmu);
	} else if (leader->state == PERF_EVENT_STATE_INACTIVE &&
		   leader->attach_state & PERF_ATTACH_CONTEXT) {
		enabled += table->ctx->time - leader->tstamp;
	}
	charge_column(table, live, PERF_CGROUP_TIME_ENABLED, enabled);
	charge_column(table, live, PERF_CGROUP_TIME_RUNNING, running);
	charge_column(table, live, PERF_CGROUP_FIRST_COUNT, local64_read(&leader->count));
	if (single)
		return;

	for (size_t column = PERF_CGROUP_FIRST_COUNT + 1; column < table->nr_columns; column++) {
		struct perf_event *event = table->events[column];

		if (event)
			charge_column(table, live, column, local64_read(&event->count));
	}
}

/*
 * Charge the running row, and let the row of @css run next. Under ctx->lock, on the
 * table's CPU unless none of its events is active. @read_clock is false if another
 * table has just had the context's time updated. Return the value for the next one.
 */
static __always_inline bool charge(struct perf_cgroup_table *table,
				   struct cgroup_subsys_state *css, bool read_clock)
{
	struct perf_event *leader = table_leader(table);

	lockdep_assert_held(&table->ctx->lock);

	/* Without it the others go their own ways, and its times would not be theirs. */
	if (likely(leader)) {
		if (read_clock && leader->attach_state & PERF_ATTACH_CONTEXT) {
			perf_event_update_ctx_time(leader);
			read_clock = false;
		}
		charge_events(table, leader);
	}
	table->running = table_row_of(table, css);
	return read_clock;
}

/* Under this CPU's ctx->lock. */
static __always_inline void switch_all(struct cgroup_subsys_state *css)
{
	struct perf_cgroup_table *table;
	bool read_clock = true;

	hlist_for_each_entry(table, this_cpu_ptr(&perf_cgroup_tables), cpu_node)
		read_clock = charge(table, css, read_clock);
	__this_cpu_write(running_css, css);
}

/* From the scheduler or an IPI, with IRQs off. */
void __perf_cgroup_counts_switch(struct task_struct *task)
{
	struct cgroup_subsys_state *css = &perf_cgroup_from_task(task, NULL)->css;
	struct perf_event_context *ctx = __this_cpu_read(tables_ctx);

	if (css == __this_cpu_read(running_css))
		return;

	raw_spin_lock(&ctx->lock);
	switch_all(css);
	raw_spin_unlock(&ctx->lock);
}

struct table_call {
	struct perf_cgroup_table *table;
	table_func then;
	void *data;
};

/* With IRQs off. */
static void charge_and_call(void *info)
{
	struct table_call *call = info;
	struct perf_cgroup_table *table = call->table;

	raw_spin_lock(&table->ctx->lock);
	charge(table, per_cpu(running_css, table->cpu), true);
	if (call->then)
		call->then(table, call->data);
	raw_spin_unlock(&table->ctx->lock);
}

/**
 * perf_cgroup_table_charge - bring a table up to date
 * @table: whose leader has joined
 * @then: called at that same instant, under ctx->lock; or NULL
 * @data: for @then
 *
 * Context: preemptible, under the mutex.
 */
void perf_cgroup_table_charge(struct perf_cgroup_table *table, table_func then, void *data)
{
	struct table_call call = { table, then, data };

	lockdep_assert_held(&perf_cgroup_counts_mutex);

	/* A CPU that goes offline removes its events for good, so none is active. */
	if (smp_call_function_single(table->cpu, charge_and_call, &call, 1)) {
		guard(irqsave)();
		charge_and_call(&call);
	}
}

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

/* Preemptible. The descriptor of @event's leader keeps that and its table alive. */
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
	       event->pmu->scope != PERF_PMU_SCOPE_NONE ||
	       event->pmu->capabilities & PERF_PMU_CAP_ITRACE;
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

	/*
	 * The core calls perf_allow_cpu() only after all the rows would have been made. That
	 * takes different arguments in different 6.12 releases, so here is its first test.
	 */
	if (READ_ONCE(sysctl_perf_event_paranoid) > 0 && !perfmon_capable())
		return -EACCES;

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

/* In an IPI on the table's CPU. */
static void start_table(void *info)
{
	struct cgroup_subsys_state *css = &perf_cgroup_from_task(current, NULL)->css;
	struct perf_event *leader = info;
	struct perf_cgroup_table *table = leader->cgroup_table;

	raw_spin_lock(&table->ctx->lock);
	/* If current is being moved, the other tables have yet to hear of it. */
	switch_all(css);
	table->nr_columns = PERF_CGROUP_FIRST_COUNT;
	add_column(table, leader);
	table->running = table_row_of(table, css);
	__this_cpu_write(tables_ctx, table->ctx);
	hlist_add_head(&table->cpu_node, this_cpu_ptr(&perf_cgroup_tables));
	raw_spin_unlock(&table->ctx->lock);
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
	if (event->group_leader == event) {
		guard(mutex)(&perf_cgroup_counts_mutex);
		table->ctx = ctx;
		return smp_call_function_single(table->cpu, start_table, event, 1);
	}

	/* Only this function changes the width, and ctx->mutex keeps others out of it. */
	if (table->width == MAX_COLUMNS)
		return -E2BIG;
	/* Only a guess, as cgroups come and go. */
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

/* Under ctx->lock. */
static void leave(struct perf_cgroup_table *table, void *event)
{
	for (int column = PERF_CGROUP_FIRST_COUNT; column < table->nr_columns; column++) {
		if (table->events[column] == event)
			table->events[column] = NULL;
	}
	if (!table->users)
		hlist_del(&table->cpu_node);
}

/* @event, which may be any event, is in no context and is being freed. Preemptible. */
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
