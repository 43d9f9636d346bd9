/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_HELD_LOCKS_HOLD_TABLE_H
#define PERF_UTIL_HELD_LOCKS_HOLD_TABLE_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

struct held_lock;

int hold_table__add_time(const struct held_lock *lock, const char *function, u64 ns);
int hold_table__add_switches(const struct held_lock *lock, u64 count);
int hold_table__print(FILE *out, int max_rows, const char *separator, bool have_switches);

#endif /* PERF_UTIL_HELD_LOCKS_HOLD_TABLE_H */
