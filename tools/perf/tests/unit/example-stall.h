/* SPDX-License-Identifier: GPL-2.0 */
/* Stalls for the tests to print, save and filter, and short ways to look at a result. */
#ifndef PERF_TESTS_UNIT_EXAMPLE_STALL_H
#define PERF_TESTS_UNIT_EXAMPLE_STALL_H

#include "util/lock/report/stall.h"

#define MS	1000000LL

/* A name that would end a line, clear a terminal and end a JSON string, and is not UTF-8. */
#define HOSTILE		"a\n\033[2J\"\\%n\xff"
#define HOSTILE_AS_TEXT	"a\\012\\033[2J\"\\%n\\377"

/* The task @comm in the root cgroup waits @ns for the mutex @lock. Strings are not copied. */
struct stall *example__stall(const char *comm, s64 tid, const char *lock, s64 ns);
/* Add to @wait a last holder, which had the lock for @ns, all of it in @state. */
struct stall_holder *example__holder(struct stall *stall, struct stall_wait *wait,
				     const char *comm, s64 tid, s64 ns, int state);
/* A stall that has every field. With @name, each of its strings is that. */
struct stall *example__full(const char *name);

/* example__text() closes the stream of example__out(). Its text lasts until the next is opened. */
FILE *example__out(void);
const char *example__text(void);
int example__count(const char *text, const char *part);

/*
 * The holders of @wait on one line, such as "2:60(3r:40) ?:10". Each has its tid, "r" if it reads
 * or "w" if it was woken, its time if that is known, and in brackets whom it waited for. "!" closes
 * a cycle, "?" stands for holders that are not known, and "^4" is the writer that is queued first.
 */
const char *example__outline(const struct stall_wait *wait);

#endif /* PERF_TESTS_UNIT_EXAMPLE_STALL_H */
