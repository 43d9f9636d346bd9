/* SPDX-License-Identifier: GPL-2.0 */
/* Stalls as text: the table of perf lock blame, and the trees of perf lock snapshot. */
#ifndef PERF_LOCK_REPORT_STALL_TEXT_H
#define PERF_LOCK_REPORT_STALL_TEXT_H

#include "stall.h"

/* Where text goes, and how many functions of a stack it has. */
struct stall_printer {
	FILE *out;
	int max_stack;
};

/* stall-text.c: the phrases. None of these ends a line. */

void stall_printer__time(const struct stall_printer *printer, s64 ns);
void stall_printer__task(const struct stall_printer *printer, const struct stall_task *task);
void stall_printer__stack(const struct stall_printer *printer, const struct stall_stack *stack,
			  int max);
void stall_printer__mode(const struct stall_printer *printer, const struct stall_lock *lock);
void stall_printer__lock(const struct stall_printer *printer, const struct stall_lock *lock,
			 bool with_mode);
void stall_printer__name(const struct stall_printer *printer, const char *name);
const char *stall_state__phrase(int state);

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
void stall_table__print(struct stall_table *table, const struct stall_printer *printer,
			int max_groups);
void stall_table__clear(struct stall_table *table);

/* stall-tree.c */

int stall_trees__print(struct stall **stalls, size_t nr, const struct stall_printer *printer);

#endif /* PERF_LOCK_REPORT_STALL_TEXT_H */
