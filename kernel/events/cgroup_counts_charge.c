// SPDX-License-Identifier: GPL-2.0
/*
 * The events keep running across context switches. When the cgroup on their CPU changes, what
 * they have counted since the last change is charged to the row of the cgroup that ran.
 */
#include <linux/cgroup.h>
#include <linux/smp.h>
#include <linux/compat-6.12.h>

#include "cgroup_counts.h"

DEFINE_MUTEX(perf_cgroup_counts_mutex);

/* The tables that are being charged on each CPU. Under that CPU's ctx->lock. */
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
 * Charge the running row with what @column has gained. @now is the column's time or count, which
 * the caller must read only once, as an NMI can change a count at any moment. @live points to the
 * live bank of the running row's first cell.
 */
static __always_inline void charge_column(struct perf_cgroup_table *table, u64 *live,
					  size_t column, u64 now)
{
	live[column * sizeof(struct cgroup_cell) / sizeof(u64)] += now - table->charged[column];
	table->charged[column] = now;
}

/*
 * The same for @event's count, which can seem to go back: arm64 reads a chained counter in two
 * halves, and a carry between them makes it 2^32 too low until the next reading. That would be
 * taken from one cgroup and given to the next. So leave what was gained to the next charge.
 */
static __always_inline void charge_count(struct perf_cgroup_table *table, u64 *live, size_t column,
					 struct perf_event *event)
{
	u64 now = local64_read(&event->count);

	if (likely((s64)(now - table->charged[column]) >= 0))
		charge_column(table, live, column, now);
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
		enabled += perf_event_ctx_time(table->ctx, leader) - leader->tstamp;
		running += perf_event_ctx_time(table->ctx, leader) - leader->tstamp;
		if (single)
			leader->pmu->read(leader);
		else
			read_group(table, leader->pmu_ctx->pmu);
	} else if (leader->state == PERF_EVENT_STATE_INACTIVE &&
		   leader->attach_state & PERF_ATTACH_CONTEXT) {
		enabled += perf_event_ctx_time(table->ctx, leader) - leader->tstamp;
	}
	charge_column(table, live, PERF_CGROUP_TIME_ENABLED, enabled);
	charge_column(table, live, PERF_CGROUP_TIME_RUNNING, running);
	charge_count(table, live, PERF_CGROUP_FIRST_COUNT, leader);
	if (single)
		return;

	for (size_t column = PERF_CGROUP_FIRST_COUNT + 1; column < table->nr_columns; column++) {
		struct perf_event *event = table->events[column];

		if (event)
			charge_count(table, live, column, event);
	}
}

/*
 * Charge the running row, and then make the row of @css the running one. Under ctx->lock, on the
 * table's CPU unless none of its events is active. @read_clock is false if the context's time has
 * just been updated for another table. Return the @read_clock to pass for the CPU's next table.
 */
static __always_inline bool charge(struct perf_cgroup_table *table,
				   struct cgroup_subsys_state *css, bool read_clock)
{
	struct perf_event *leader = table_leader(table);

	lockdep_assert_held(&table->ctx->lock);

	/* Once the leader is closed its siblings are scheduled apart, and have no common times. */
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
 * @table: one that perf_cgroup_table_start() has started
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

/* In an IPI on the table's CPU. */
static void start_table(void *info)
{
	struct cgroup_subsys_state *css = &perf_cgroup_from_task(current, NULL)->css;
	struct perf_event *leader = info;
	struct perf_cgroup_table *table = leader->cgroup_table;

	raw_spin_lock(&table->ctx->lock);
	/* current may be changing cgroup, with running_css not yet updated for the other tables. */
	switch_all(css);
	table->nr_columns = PERF_CGROUP_FIRST_COUNT;
	table->events[table->nr_columns++] = leader;
	table->running = table_row_of(table, css);
	__this_cpu_write(tables_ctx, table->ctx);
	hlist_add_head(&table->cpu_node, this_cpu_ptr(&perf_cgroup_tables));
	raw_spin_unlock(&table->ctx->lock);
}

/**
 * perf_cgroup_table_start - start charging a table whose leader is about to be installed
 * @leader: the table's first event
 * @ctx: the context of that event's CPU
 *
 * Context: preemptible, under ctx->mutex, which keeps the CPU online.
 * Return: 0 or an error.
 */
int perf_cgroup_table_start(struct perf_event *leader, struct perf_event_context *ctx)
{
	guard(mutex)(&perf_cgroup_counts_mutex);
	leader->cgroup_table->ctx = ctx;
	return smp_call_function_single(leader->cgroup_table->cpu, start_table, leader, 1);
}
