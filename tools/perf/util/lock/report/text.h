/* SPDX-License-Identifier: GPL-2.0 */
/* The phrases that reports are printed with. None of these ends a line. */
#ifndef PERF_LOCK_REPORT_TEXT_H
#define PERF_LOCK_REPORT_TEXT_H

#include <stdio.h>

#include "named.h"

/* Where text goes, and how many functions of a stack it has. */
struct lock_printer {
	FILE *out;
	int max_stack;
};

/* It is a struct so that a function can return it. */
struct lock_time_text {
	char text[24];
};

struct lock_time_text lock_time__text(s64 ns);
void lock_printer__time(const struct lock_printer *printer, s64 ns);
void lock_printer__task(const struct lock_printer *printer, const struct lock_task *task);
void lock_printer__stack(const struct lock_printer *printer, const struct lock_stack *stack,
			  int max);
void lock_printer__mode(const struct lock_printer *printer, const struct named_lock *lock);
void lock_printer__lock(const struct lock_printer *printer, const struct named_lock *lock,
			 bool with_mode);
void lock_printer__name(const struct lock_printer *printer, const char *name);

#endif /* PERF_LOCK_REPORT_TEXT_H */
