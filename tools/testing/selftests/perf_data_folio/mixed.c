// SPDX-License-Identifier: GPL-2.0
/*
 * Fault in one mapping as 1 huge page, 3 folios of 64K and 4 base pages, and print
 * its range.
 */
#define _GNU_SOURCE
#include "memory.h"

int main(void)
{
	const size_t size = HUGE + 3 * 64 * KB + 4 * SMALL;
	char *memory;

	atexit(restore_settings);
	if (!allow_thp(HUGE | 64 * KB))
		errx(1, "needs root and THP");
	memory = map_anon(size);
	for (size_t at = 0; at < size; at += SMALL)
		__atomic_store_n(memory + at, 1, __ATOMIC_RELAXED);
	fprintf(stderr, "mapping %lx-%lx\n", (uintptr_t)memory, (uintptr_t)memory + size);
	return 0;
}
