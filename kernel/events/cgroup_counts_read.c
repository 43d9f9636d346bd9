// SPDX-License-Identifier: GPL-2.0
/*
 * read() and PERF_EVENT_IOC_RESET of an event with PERF_FORMAT_CGROUPS. Both are preemptible, and
 * under ctx->mutex, so only one of them runs on a table at a time. cgroup_counts.h defines the
 * terms.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cgroup_counts.h"

/* In cgroup_row::flags: this removed row is in the output of a read(), and can go after that. */
#define ROW_REPORTED	BIT(31)

/**
 * struct table_view - what one read returns
 * @columns: the table's column for each value in a set
 * @nr_values: in a set
 * @header: the output, followed by the rows
 */
struct table_view {
	u8 columns[MAX_COLUMNS];
	unsigned int nr_values;
	struct perf_cgroup_header *header;
};

static void choose_columns(struct table_view *view, struct perf_cgroup_table *table)
{
	view->nr_values = 0;
	for (int column = 0; column < table->nr_columns; column++) {
		if (column < PERF_CGROUP_FIRST_COUNT || table->events[column])
			view->columns[view->nr_values++] = column;
	}
}

static size_t row_offset(struct table_view *view, size_t position)
{
	return struct_size(view->header, values, view->nr_values) +
	       position * struct_size_t(struct perf_cgroup_row, values, 2 * view->nr_values);
}

static struct perf_cgroup_row *row_at(struct table_view *view, size_t position)
{
	return (void *)view->header + row_offset(view, position);
}

/* In each cell of @row, move the bank that is not live to ->settled. Under the mutex. */
static void settle(struct perf_cgroup_table *table, struct cgroup_row *row)
{
	for (int column = 0; column < table->nr_columns; column++) {
		struct cgroup_cell *cell = &row->cells[column];

		cell->settled += cell->bank[!table->bank];
		cell->bank[!table->bank] = 0;
	}
}

/* Fix the instant that the read describes, by making the other bank live. Under ctx->lock. */
static void take_snapshot(struct perf_cgroup_table *table, void *data)
{
	struct perf_event *leader = table_leader(table);
	struct table_view *view = data;

	for (int i = 0; i < view->nr_values; i++)
		view->header->values[i] = table->charged[view->columns[i]];
	if (!leader || !(leader->attach_state & PERF_ATTACH_CONTEXT))
		view->header->flags |= PERF_CGROUP_STOPPED;
	table->bank ^= 1;
}

static void put_row(struct perf_cgroup_table *table, struct table_view *view,
		    struct cgroup_row *row)
{
	struct perf_cgroup_row *out;

	settle(table, row);
	row->position = view->header->nr_rows++;
	out = row_at(view, row->position);
	out->id = row->id;
	out->parent = row->parent ? row->parent->id : 0;
	out->flags = row->flags & ~ROW_REPORTED;
	for (int i = 0; i < view->nr_values; i++) {
		out->values[i] = row->cells[view->columns[i]].settled;
		out->values[view->nr_values + i] = out->values[i];
	}
	cond_resched();
}

/* In the output, add @row's subtree total to its parent's. Call this for its children first. */
static void add_to_parent(struct table_view *view, struct cgroup_row *row)
{
	u64 *from, *to;

	if (!row->parent)
		return;
	from = row_at(view, row->position)->values + view->nr_values;
	to = row_at(view, row->parent->position)->values + view->nr_values;
	for (int i = 0; i < view->nr_values; i++)
		to[i] += from[i];
	cond_resched();
}

/* Set *@size to the size of the output. Build it if view->header's @room zeroed bytes will do. */
static int fill_view(struct table_view *view, struct perf_event *event, size_t room, u64 *size)
{
	struct perf_cgroup_table *table = event->cgroup_table;
	struct cgroup_row *row;

	guard(mutex)(&perf_cgroup_counts_mutex);
	choose_columns(view, table);
	*size = row_offset(view, table->nr_live + table->nr_removed);
	if (*size > room)
		return -ENOSPC;
	view->header->size = *size;
	view->header->nr_counts = view->nr_values - PERF_CGROUP_FIRST_COUNT;
	view->header->nr_folded = table->nr_folded;
	view->header->nr_merged = table->nr_merged;
	perf_cgroup_table_charge(table, take_snapshot, view);

	list_for_each_entry(row, &table->live, node)
		put_row(table, view, row);
	list_for_each_entry_reverse(row, &table->removed, node) {
		put_row(table, view, row);
		row->flags |= ROW_REPORTED;
	}
	list_for_each_entry(row, &table->removed, node)
		add_to_parent(view, row);
	list_for_each_entry_reverse(row, &table->live, node)
		add_to_parent(view, row);
	return 0;
}

/*
 * Add the removed rows that read() has just returned to their parents, and free them. Rows that
 * were removed after the snapshot come later in the list, and stay for the next read().
 */
static void fold_reported(struct perf_cgroup_table *table)
{
	guard(mutex)(&perf_cgroup_counts_mutex);
	while (table->nr_removed &&
	       list_first_entry(&table->removed, struct cgroup_row, node)->flags & ROW_REPORTED) {
		perf_cgroup_rows_fold_oldest(table);
		cond_resched();
	}
	perf_cgroup_rows_trim(table);
}

/*
 * The buffer is allocated and copied outside the mutex, as reclaim or a page fault could hold up
 * every cgroup mkdir. It is not accounted: a reader at its memcg's limit must still be able to
 * learn that rows are missing.
 */
ssize_t perf_cgroup_counts_read(struct perf_event *event, char __user *buf, size_t count)
{
	struct table_view view = {};
	size_t room = 0;
	u64 size;

	void *buffer __free(kvfree) = NULL;

	while (fill_view(&view, event, room, &size)) {
		if (size > count)
			return count >= sizeof(size) && copy_to_user(buf, &size, sizeof(size)) ?
			       -EFAULT : -ENOSPC;
		/* Cgroups may be made meanwhile. With room for more, a third try is rare. */
		room = min_t(u64, size + size / 8, count);
		kvfree(buffer);
		buffer = kvzalloc(room, GFP_KERNEL);
		if (!buffer)
			return -ENOMEM;
		view.header = buffer;
	}
	if (copy_to_user(buf, buffer, size))
		return -EFAULT;
	fold_reported(event->cgroup_table);
	return size;
}

static int column_of(struct perf_event *event)
{
	int column = PERF_CGROUP_FIRST_COUNT;

	while (event->cgroup_table->events[column] != event)
		column++;
	return column;
}

/* Zero the count. Subtracting keeps what an NMI added since the charge. Under ctx->lock. */
static void restart_count(struct perf_cgroup_table *table, void *data)
{
	struct perf_event *event = data;
	int column = column_of(event);

	local64_sub(table->charged[column], &event->count);
	table->charged[column] = 0;
	table->bank ^= 1;
}

static void clear_column(struct perf_cgroup_table *table, struct list_head *rows, int column)
{
	struct cgroup_row *row;

	list_for_each_entry(row, rows, node) {
		settle(table, row);
		row->cells[column].settled = 0;
		cond_resched();
	}
}

/* Zero @event's count in every row. As for any event, the times go on. */
void perf_cgroup_counts_reset(struct perf_event *event)
{
	struct perf_cgroup_table *table = event->cgroup_table;

	guard(mutex)(&perf_cgroup_counts_mutex);
	perf_cgroup_table_charge(table, restart_count, event);
	clear_column(table, &table->live, column_of(event));
	clear_column(table, &table->removed, column_of(event));
}
