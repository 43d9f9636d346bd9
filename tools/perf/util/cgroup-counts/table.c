// SPDX-License-Identifier: GPL-2.0
/* See table.h. Trees, unlike hash tables, take no memory once their entries are gone. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "table.h"

#define cgroup_of(node)	rb_entry(node, struct counted_cgroup, by_path)
#define row_of(node)	rb_entry(node, struct cgroup_row, by_id)

static int nr_cells(const struct cgroup_table *table)
{
	return table->nr_events * table->nr_cpus;
}

static int compare_path(const void *path, const struct rb_node *node)
{
	return strcmp(path, cgroup_of(node)->path);
}

static bool path_is_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_path(cgroup_of(a)->path, b) < 0;
}

static int compare_id(const void *key, const struct rb_node *node)
{
	u64 id = *(const u64 *)key;

	return (id > row_of(node)->id) - (id < row_of(node)->id);
}

static bool id_is_less(struct rb_node *a, const struct rb_node *b)
{
	return row_of(a)->id < row_of(b)->id;
}

void cgroup_table__init(struct cgroup_table *table, int nr_events, int nr_cpus)
{
	*table = (struct cgroup_table){ .nr_events = nr_events, .nr_cpus = nr_cpus };
	INIT_LIST_HEAD(&table->cgroups);
}

/* Add a cgroup with a copy of @path, and no row yet. NULL if memory runs out. */
struct counted_cgroup *cgroup_table__add(struct cgroup_table *table, const char *path,
					 unsigned int depth)
{
	struct counted_cgroup *cgroup;

	cgroup = zalloc(sizeof(*cgroup) + nr_cells(table) * sizeof(cgroup->cells[0]) +
			strlen(path) + 1);
	if (!cgroup)
		return NULL;
	cgroup->path = memcpy(&cgroup->cells[nr_cells(table)], path, strlen(path));
	cgroup->depth = depth;
	list_add_tail(&cgroup->node, &table->cgroups);
	rb_add(&cgroup->by_path, &table->by_path, path_is_less);
	table->nr_cgroups++;
	return cgroup;
}

struct counted_cgroup *cgroup_table__find(const struct cgroup_table *table, const char *path)
{
	struct rb_node *node = rb_find(path, &table->by_path, compare_path);

	return node ? cgroup_of(node) : NULL;
}

/* Let the cgroup id @id add to @cgroup. NULL if memory runs out, or if @cgroup is NULL. */
struct cgroup_row *cgroup_table__add_row(struct cgroup_table *table, u64 id,
					 struct counted_cgroup *cgroup)
{
	struct cgroup_row *row;

	row = cgroup ? zalloc(sizeof(*row) + nr_cells(table) * sizeof(row->last[0])) : NULL;
	if (!row)
		return NULL;
	row->id = id;
	row->cgroup = cgroup;
	cgroup->nr_rows++;
	rb_add(&row->by_id, &table->by_id, id_is_less);
	return row;
}

/* The first row that has @id, or NULL. */
struct cgroup_row *cgroup_table__find_row(const struct cgroup_table *table, u64 id)
{
	struct rb_node *node = rb_find_first(&id, &table->by_id, compare_id);

	return node ? row_of(node) : NULL;
}

/* The next row with the same id, or NULL. */
struct cgroup_row *cgroup_row__twin(const struct cgroup_row *row)
{
	struct rb_node *node = rb_next(&row->by_id);

	return node && row_of(node)->id == row->id ? row_of(node) : NULL;
}

/* The kernel now gives @now for @cell of @row. Add what is new to the row's cgroup. */
void cgroup_row__update(struct cgroup_row *row, int cell, struct cgroup_count now)
{
	struct cgroup_count *total = &row->cgroup->cells[cell].total, *last = &row->last[cell];

	total->val += now.val - last->val;
	total->ena += now.ena - last->ena;
	total->run += now.run - last->run;
	*last = now;
	row->fresh = true;
}

/* The event of @cell has been opened anew, so the kernel starts at 0. The totals go on. */
void cgroup_table__restart_cell(struct cgroup_table *table, int cell)
{
	for (struct rb_node *node = rb_first(&table->by_id); node; node = rb_next(node))
		row_of(node)->last[cell] = (struct cgroup_count){};
}

/* A new run begins. All events have been opened anew, and the totals start at 0 too. */
void cgroup_table__restart(struct cgroup_table *table)
{
	struct counted_cgroup *cgroup;

	for (struct rb_node *node = rb_first(&table->by_id); node; node = rb_next(node))
		memset(row_of(node)->last, 0, nr_cells(table) * sizeof(struct cgroup_count));
	cgroup_table__for_each(table, cgroup)
		memset(cgroup->cells, 0, nr_cells(table) * sizeof(cgroup->cells[0]));
}

void cgroup_table__end_interval(struct cgroup_table *table)
{
	struct counted_cgroup *cgroup;

	cgroup_table__for_each(table, cgroup) {
		for (int cell = 0; cell < nr_cells(table); cell++)
			cgroup->cells[cell].before = cgroup->cells[cell].total;
	}
}

/**
 * cgroup_table__prune - free the rows that the kernel no longer gives
 * @table: all of whose cells have been read since the last call
 * @keep_cgroups: do not free the cgroups that are left with no row
 */
void cgroup_table__prune(struct cgroup_table *table, bool keep_cgroups)
{
	struct counted_cgroup *cgroup, *next;

	for (struct rb_node *node = rb_first(&table->by_id); node; ) {
		struct cgroup_row *row = row_of(node);

		node = rb_next(node);
		if (row->fresh) {
			row->fresh = false;
			continue;
		}
		rb_erase(&row->by_id, &table->by_id);
		row->cgroup->nr_rows--;
		free(row);
	}
	list_for_each_entry_safe(cgroup, next, &table->cgroups, node) {
		cgroup->dir_read = false;
		if (cgroup->nr_rows || keep_cgroups)
			continue;
		list_del(&cgroup->node);
		rb_erase(&cgroup->by_path, &table->by_path);
		table->nr_cgroups--;
		free(cgroup->runs);
		free(cgroup);
	}
}

void cgroup_table__exit(struct cgroup_table *table)
{
	/* After the first time, no row is fresh. */
	while (table->nr_cgroups)
		cgroup_table__prune(table, /*keep_cgroups=*/false);
}

/* What @cell has counted in this run, or with @interval since cgroup_table__end_interval(). */
struct cgroup_count counted_cgroup__count(const struct counted_cgroup *cgroup, int cell,
					  bool interval)
{
	struct cgroup_count count = cgroup->cells[cell].total;

	if (interval) {
		count.val -= cgroup->cells[cell].before.val;
		count.ena -= cgroup->cells[cell].before.ena;
		count.run -= cgroup->cells[cell].before.run;
	}
	return count;
}

/* Of equals, a parent comes before its children. */
static int by_size(const void *left, const void *right)
{
	const struct ranked_cgroup *a = left, *b = right;

	return ((a->size < b->size) - (a->size > b->size)) ?:
	       ((int)a->cgroup->depth - (int)b->cgroup->depth) ?:
	       strcmp(a->cgroup->path, b->cgroup->path);
}

/* Put the largest first and return how many to show; or leave them all if @top is 0. */
size_t ranked_cgroups__top(struct ranked_cgroup *all, size_t nr, unsigned int top)
{
	if (!top)
		return nr;
	qsort(all, nr, sizeof(*all), by_size);
	return min_t(size_t, nr, top);
}
