/* SPDX-License-Identifier: GPL-2.0 */
/* Stalls as text: the table of perf lock blame, and the trees of perf lock snapshot. */
#ifndef PERF_LOCK_REPORT_STALL_TEXT_H
#define PERF_LOCK_REPORT_STALL_TEXT_H

#include "stall.h"
#include "text.h"

/* stall-table.c */

/**
 * struct stall_table - stalls, with those that are alike in one group
 * @groups: in no order
 * @nr: of @groups
 * @nr_dropped: how many stalls were in groups that had to make room for worse ones
 * @dropped_ns: their time
 */
struct stall_table {
	struct stall_group *groups;
	int nr;
	u64 nr_dropped;
	u64 dropped_ns;
};

int stall_table__add(struct stall_table *table, struct stall *stall);
void stall_table__print(struct stall_table *table, const struct lock_printer *printer,
			int max_groups);
void stall_table__clear(struct stall_table *table);

/* stall-tree.c */

int stall_trees__print(struct stall **stalls, size_t nr, const struct lock_printer *printer);

#endif /* PERF_LOCK_REPORT_STALL_TEXT_H */
