/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up rows, for the tests of perf lock hold. */
#ifndef PERF_TESTS_UNIT_EXAMPLE_HOLD_H
#define PERF_TESTS_UNIT_EXAMPLE_HOLD_H

#include "util/lock/report/hold-table.h"

#define MS	1000000LL

/* The key of a mutex called @name at @address, as the thread @tid holds it. */
struct hold_key example__mutex(const char *name, s64 address, s64 tid);

/* Add one exact hold of @ns to @row. */
void example__add_hold(struct hold_row *row, s64 ns);

/*
 * Add a row that has some of everything: the writers of an rwsem "a", in four holds of 100 ms in
 * all, 80 of them off a CPU.
 */
void example__add_row(struct hold_table *table);

/* Print @table, and so clear it. The text lasts until the next call. */
const char *example__print(struct hold_table *table, struct hold_format format);

#endif /* PERF_TESTS_UNIT_EXAMPLE_HOLD_H */
