// SPDX-License-Identifier: GPL-2.0
/*
 * Print the median nanoseconds from a watchpoint's hit to the return of its signal
 * handler, less those of an unwatched store. Under -icount they are instructions.
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "median.h"

#define HITS	5001

static int watched, signals;

static void handler(int sig __attribute__((__unused__)))
{
	__atomic_fetch_add(&signals, 1, __ATOMIC_RELAXED);
}

static void store(void)
{
	__atomic_store_n(&watched, 1, __ATOMIC_SEQ_CST);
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
	long cost = -median_time(store, HITS);

	signal(SIGTRAP, handler);
	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		err(1, "perf_event_open");
	cost += median_time(store, HITS);
	printf("%ld %d %d\n", cost, signals, HITS);
	return 0;
}
