/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_LOCK_REPORT_HOLD_TABLE_H
#define PERF_LOCK_REPORT_HOLD_TABLE_H

#include "util/hashmap.h"

#include "list.h"

/* The table of perf lock hold. It points to the lock and function names that it is given. */
struct hold_table {
	struct hashmap rows;
};

/**
 * struct hold_format - how to print a table
 * @max_rows: print only this many, from the top
 * @separator: print CSV with this between fields; or NULL for text
 * @have_switches: context switches were recorded, so a count of 0 means that there were none
 */
struct hold_format {
	int max_rows;
	const char *separator;
	bool have_switches;
};

void hold_table__init(struct hold_table *table);
int hold_table__add_time(struct hold_table *table, const struct held_lock *lock,
			 const char *function, u64 ns);
int hold_table__add_switches(struct hold_table *table, const struct held_lock *lock, u64 count);
int hold_table__print(struct hold_table *table, FILE *out, const struct hold_format *format);
void hold_table__exit(struct hold_table *table);

#endif /* PERF_LOCK_REPORT_HOLD_TABLE_H */
