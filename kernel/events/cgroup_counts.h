/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PERF_FORMAT_CGROUPS splits the counts of a CPU-wide group of events by the cgroup that was
 * running. The group has a table, with a row for each cgroup, and a column for the time enabled,
 * the time running and each event's count. To "charge" a row is to add to it what the columns
 * have gained since the last charge.
 *
 * The "top" is the cgroup at the root of the subtree that the group was opened for. One more row,
 * the "outside", is charged for all cgroups that are not in that subtree. "The mutex" in these
 * files is perf_cgroup_counts_mutex, and ctx is the perf_event_context of the table's CPU.
 *
 * Each file calls only those below it:
 *
 *   cgroup_counts.c         opening and closing an event
 *   cgroup_counts_read.c    read() and RESET
 *   cgroup_counts_rows.c    a table's rows, as cgroups come and go
 *   cgroup_counts_charge.c  charging a row at a context switch
 *
 * Lock order:
 *
 *   cgroup_mutex, or perf_event_context::mutex and perf_event::child_mutex
 *     perf_cgroup_counts_mutex
 *       perf_event_context::lock, of the table's CPU; also taken under rq->lock
 *
 * NMIs touch only perf_event::count.
 */
#ifndef _KERNEL_EVENTS_CGROUP_COUNTS_H
#define _KERNEL_EVENTS_CGROUP_COUNTS_H

#include <linux/perf_event.h>

#define MAX_COLUMNS	(PERF_CGROUP_FIRST_COUNT + PERF_CGROUP_MAX_COUNTS)

/*
 * One time or count of one cgroup, whose value is the sum of all three fields. It is double
 * buffered: a context switch adds to the "live" bank, @bank[table->bank], under ctx->lock. A
 * reader makes the other bank live. It can then take as long as it likes to move the bank that
 * was live to @settled, under the mutex and with IRQs on.
 */
struct cgroup_cell {
	u64 bank[2];
	u64 settled;
};

/**
 * struct cgroup_row - one cgroup in one table; 184 bytes for a group of four
 * @node: in the table's @live or @removed
 * @parent: the nearest ancestor's row, or NULL for the top and the outside
 * @id: the cgroup's. The row holds no reference on it.
 * @wider: the copy that replaces this row, while the table gains a column; overlays @id
 * @flags: PERF_CGROUP_ROW_*
 * @position: the row's index in the output of the read() that is under way
 * @cells: one for each column
 */
struct cgroup_row {
	struct list_head node;
	struct cgroup_row *parent;
	union {
		u64 id;
		struct cgroup_row *wider;
	};
	u32 flags;
	u32 position;
	struct cgroup_cell cells[];
};

/**
 * struct perf_cgroup_table - what a group has counted on its CPU
 * @cpu_node: in its CPU's perf_cgroup_tables, once perf_cgroup_table_start() has run
 * @ctx: that CPU's context from then on, and NULL before
 * @running: the row that the next charge goes to
 * @slots: each cgroup's row, indexed by css->id. NULL means that its parent's row is charged.
 * @nr_slots: the length of @slots
 * @nr_columns: how many cells of each row are in use
 * @bank: the index of the live bank in each struct cgroup_cell
 * @events: the event of each count column, or NULL once it is closed. The times are the leader's.
 * @charged: the value of each column's time or count at the last charge
 * @node: in the list of all tables
 * @live: rows, parents first. The first is the outside, and the second the top.
 * @removed: rows of removed cgroups, oldest first, and so children first
 * @nr_live: the length of @live
 * @nr_removed: the length of @removed
 * @nr_folded: as in struct perf_cgroup_header
 * @nr_merged: likewise
 * @width: the cells that each row has room for
 * @users: the events that point here
 * @cpu: the CPU that the events count on
 * @objcg: of the task that opened the leader (the "opener"); the rows' memory is accounted to it
 * @spare: preallocated rows, for cgroups that are created while the opener is at its memcg limit
 * @refill: work that refills @spare, with reclaim and with no mutex held
 *
 * The fields down to @charged are written under ctx->lock. All but @running,
 * @charged and the live bank also need the mutex, which alone covers the rest.
 */
struct perf_cgroup_table {
	struct hlist_node cpu_node;
	struct perf_event_context *ctx;
	struct cgroup_row *running;
	struct cgroup_row **slots;
	unsigned int nr_slots;
	unsigned int nr_columns;
	unsigned int bank;
	struct perf_event *events[MAX_COLUMNS];
	u64 charged[MAX_COLUMNS];

	struct list_head node;
	struct list_head live;
	struct list_head removed;
	unsigned int nr_live;
	unsigned int nr_removed;
	u64 nr_folded;
	u64 nr_merged;
	unsigned int width;
	unsigned int users;
	int cpu;
	struct obj_cgroup *objcg;
	struct list_head spare;
	struct work_struct refill;
};

extern struct mutex perf_cgroup_counts_mutex;

static inline struct perf_event *table_leader(struct perf_cgroup_table *table)
{
	return table->events[PERF_CGROUP_FIRST_COUNT];
}

static inline struct cgroup_row *table_outside(struct perf_cgroup_table *table)
{
	return list_first_entry(&table->live, struct cgroup_row, node);
}

static inline struct cgroup_row *table_top(struct perf_cgroup_table *table)
{
	return list_next_entry(table_outside(table), node);
}

/*
 * The row that @css is charged to. Under the mutex or ctx->lock. This walks up to an ancestor
 * only if the cgroup was removed under an exiting task, or its row could not be allocated.
 */
static inline struct cgroup_row *table_row_of(struct perf_cgroup_table *table,
					      struct cgroup_subsys_state *css)
{
	while (css->id >= table->nr_slots || !table->slots[css->id])
		css = css->parent;
	return table->slots[css->id];
}

typedef void (*table_func)(struct perf_cgroup_table *table, void *data);

void perf_cgroup_table_charge(struct perf_cgroup_table *table, table_func then, void *data);
int perf_cgroup_table_start(struct perf_event *leader, struct perf_event_context *ctx);

void perf_cgroup_rows_init(struct perf_cgroup_table *table);
void perf_cgroup_rows_reserve(struct perf_cgroup_table *table, struct list_head *spare,
			      unsigned int nr, unsigned int width);
void perf_cgroup_rows_free(struct list_head *rows);
int perf_cgroup_rows_create(struct perf_cgroup_table *table, struct cgroup_subsys_state *top,
			    struct list_head *spare);
int perf_cgroup_rows_widen(struct perf_cgroup_table *table, struct list_head *spare);
void perf_cgroup_rows_fold_oldest(struct perf_cgroup_table *table);
void perf_cgroup_rows_trim(struct perf_cgroup_table *table);
void perf_cgroup_rows_destroy(struct perf_cgroup_table *table);

#endif /* _KERNEL_EVENTS_CGROUP_COUNTS_H */
