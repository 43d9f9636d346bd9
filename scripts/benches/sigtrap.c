// SPDX-License-Identifier: GPL-2.0
/*
 * Print the median nanoseconds from a watchpoint's hit to the return of its signal
 * handler, less those of an unwatched store. Under -icount they are instructions.
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#define HITS	5001

static int watched, signals;

static void handler(int sig __attribute__((__unused__)))
{
	__atomic_fetch_add(&signals, 1, __ATOMIC_RELAXED);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* The median leaves out ticks, and the BUG that an unpatched kernel prints. */
static long median_store(void)
{
	static long costs[HITS];

	for (int i = 0; i < HITS; i++) {
		long start = now();

		__atomic_store_n(&watched, i, __ATOMIC_SEQ_CST);
		costs[i] = now() - start;
	}
	qsort(costs, HITS, sizeof(*costs), compare);
	return costs[HITS / 2];
}

int main(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = (uintptr_t)&watched,
		.bp_len = sizeof(watched),
		.sample_period = 1,
		.exclude_kernel = 1,
		.sigtrap = 1,
		.remove_on_exec = 1,
	};
	long cost = -median_store();

	signal(SIGTRAP, handler);
	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		err(1, "perf_event_open");
	cost += median_store();
	printf("%ld %d %d\n", cost, signals, HITS);
	return 0;
}
