// SPDX-License-Identifier: GPL-2.0
/*
 * Print the median nanoseconds of a store that a breakpoint samples: with the address
 * alone, with the page size, and with the folio too if the kernel has it. One line
 * for a base page, one for mTHP and one for THP. Under -icount they are instructions.
 */
#define _GNU_SOURCE
#include "../../tools/testing/selftests/perf_data_folio/memory.h"
#include "../../tools/testing/selftests/perf_data_folio/sampler.h"
#include "median.h"

static char *watched;

static void store(void)
{
	__atomic_store_n(watched, 1, __ATOMIC_RELAXED);
}

static long cost(uint64_t sample_type)
{
	struct perf_event_attr attr = breakpoint_event((uintptr_t)watched);
	struct sampler sampler;
	long time;

	attr.sample_type = sample_type;
	sampler = start(attr);
	time = median_time(store, 1001);
	stop(&sampler);
	return time;
}

int main(void)
{
	const size_t sizes[] = { SMALL, 64 * KB, HUGE };

	for (int i = 0; i < 3; i++) {
		if (!allow_thp(sizes[i] & ~SMALL))
			errx(1, "no THP");
		watched = map_anon(HUGE) + 3 * SMALL;
		store();
		restore_settings();
		printf("%luK %ld", sizes[i] / KB, cost(0));
		printf(" %ld", cost(PERF_SAMPLE_DATA_PAGE_SIZE));
		printf(" %ld\n", kernel_samples_folios() ? cost(WITH_FOLIO) : 0);
	}
	return 0;
}
