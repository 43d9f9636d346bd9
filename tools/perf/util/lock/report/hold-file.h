/* SPDX-License-Identifier: GPL-2.0 */
/* The file of perf lock hold --save. Documentation/holdfast/abi.rst has the format. */
#ifndef PERF_LOCK_REPORT_HOLD_FILE_H
#define PERF_LOCK_REPORT_HOLD_FILE_H

#include "hold-table.h"

/**
 * struct hold_reading - where a file is read to. Each function returns 0 or an error.
 * @run: is filled in before the first call of the functions, and again at the end
 * @table: keeps the names that rows point to
 * @start: is called once @run is known
 * @interval: is told of the time that the next rows are of
 * @row: is given a row, and may empty it
 */
struct hold_reading {
	struct hold_run *run;
	struct hold_table *table;
	int (*start)(struct hold_reading *reading);
	int (*interval)(struct hold_reading *reading, s64 start_ns, s64 end_ns);
	int (*row)(struct hold_reading *reading, struct hold_row *row);
};

/* These return 0 or an error, which errno has too. */
int hold_file__start(FILE *file, const struct hold_run *run);
int hold_file__write_run(FILE *file, const struct hold_run *run);
int hold_file__write_table(FILE *file, struct hold_table *table, s64 start_ns, s64 end_ns);

int hold_file__read(FILE *file, const char *name, struct hold_reading *reading);

#endif /* PERF_LOCK_REPORT_HOLD_FILE_H */
