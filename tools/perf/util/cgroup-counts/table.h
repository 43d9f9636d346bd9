/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each cgroup has counted, for perf stat.
 *
 * The kernel knows a cgroup by its id, and gives a "row" of counts for it. The user knows it by
 * its path. A cgroup that is removed and made again has a new id, so several rows can add to one
 * cgroup here. A "cell" is one event on one CPU.
 */
#ifndef PERF_UTIL_CGROUP_COUNTS_TABLE_H
#define PERF_UTIL_CGROUP_COUNTS_TABLE_H

#include <stdbool.h>
#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/types.h>

struct stats;

/* An unscaled count, and the nanoseconds for which its event was enabled and running. */
struct cgroup_count {
	u64 val;
	u64 ena;
	u64 run;
};

/**
 * struct counted_cgroup - all that has been counted under one path
 * @node: in the table's @cgroups
 * @by_path: in the table's tree of that name
 * @path: as --for-each-cgroup spells it, unescaped
 * @depth: 0 for the top
 * @nr_rows: how many rows add to it; none once it has been removed and read for the last time
 * @dir_read: its directory has been searched for names since the table was last pruned
 * @runs: for perf stat -r, the statistics of each event, or NULL. Freed with the cgroup.
 * @cells: each cell's total in this run, and what that was at the end of the last interval
 */
struct counted_cgroup {
	struct list_head node;
	struct rb_node by_path;
	char *path;
	unsigned int depth;
	unsigned int nr_rows;
	bool dir_read;
	struct stats *runs;
	struct {
		struct cgroup_count total;
		struct cgroup_count before;
	} cells[];
};

/**
 * struct cgroup_row - one cgroup id
 * @by_id: in the table's tree of that name
 * @id: the kernel's
 * @cgroup: that it adds to
 * @fresh: it has been read since the table was last pruned
 * @merged: some descendant has no row in the kernel, so a row below this need not be a child's
 * @last: what the kernel last gave for each cell
 */
struct cgroup_row {
	struct rb_node by_id;
	u64 id;
	struct counted_cgroup *cgroup;
	bool fresh;
	bool merged;
	struct cgroup_count last[];
};

/**
 * struct cgroup_table - the cgroups and their rows
 * @nr_events: that are counted
 * @nr_cpus: the most CPUs that one of them has
 * @cgroups: in the order in which they were added
 * @nr_cgroups: the length of that
 * @by_path: the cgroups
 * @by_id: the rows. A cgroup that the user has listed twice has two with one id.
 */
struct cgroup_table {
	int nr_events;
	int nr_cpus;
	struct list_head cgroups;
	size_t nr_cgroups;
	struct rb_root by_path;
	struct rb_root by_id;
};

#define cgroup_table__for_each(table, cgroup) list_for_each_entry(cgroup, &(table)->cgroups, node)

static inline int cgroup_table__cell(const struct cgroup_table *table, int event, int cpu_idx)
{
	return event * table->nr_cpus + cpu_idx;
}

void cgroup_table__init(struct cgroup_table *table, int nr_events, int nr_cpus);
void cgroup_table__exit(struct cgroup_table *table);

struct counted_cgroup *cgroup_table__add(struct cgroup_table *table, const char *path,
					 unsigned int depth);
struct counted_cgroup *cgroup_table__find(const struct cgroup_table *table, const char *path);
struct cgroup_row *cgroup_table__add_row(struct cgroup_table *table, u64 id,
					 struct counted_cgroup *cgroup);
struct cgroup_row *cgroup_table__find_row(const struct cgroup_table *table, u64 id);
struct cgroup_row *cgroup_row__twin(const struct cgroup_row *row);

void cgroup_row__update(struct cgroup_row *row, int cell, struct cgroup_count now);
void cgroup_table__restart_cell(struct cgroup_table *table, int cell);
void cgroup_table__restart(struct cgroup_table *table);
void cgroup_table__end_interval(struct cgroup_table *table);
void cgroup_table__prune(struct cgroup_table *table, bool keep_cgroups);

struct cgroup_count counted_cgroup__count(const struct counted_cgroup *cgroup, int cell,
					  bool interval);

/* A cgroup, and the size by which it is ranked. */
struct ranked_cgroup {
	struct counted_cgroup *cgroup;
	u64 size;
};

size_t ranked_cgroups__top(struct ranked_cgroup *all, size_t nr, unsigned int top);

#endif /* PERF_UTIL_CGROUP_COUNTS_TABLE_H */
