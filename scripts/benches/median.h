/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCHES_MEDIAN_H
#define BENCHES_MEDIAN_H

#include <stdlib.h>
#include <time.h>

static inline long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* In nanoseconds. The median leaves out the calls that a tick or a printk lands in. */
static inline long median_time(void (*function)(void), int calls)
{
	long times[calls];

	for (int i = 0; i < calls; i++) {
		long start = now();

		function();
		times[i] = now() - start;
	}
	qsort(times, calls, sizeof(*times), compare);
	return times[calls / 2];
}

#endif /* BENCHES_MEDIAN_H */
