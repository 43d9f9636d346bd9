// SPDX-License-Identifier: GPL-2.0
/*
 * usage: mixed [FOLIO-KB]
 * Fault in one mapping as 1 huge page, 3 folios of 64K and 4 base pages, and print its range.
 * With an argument, touch every 32K of 4M instead, with folios of that size, or base pages for 0.
 */
#define _GNU_SOURCE
#include "memory.h"

int main(int argc, char **argv)
{
	const size_t size = argc > 1 ? 4 * MB : HUGE + 3 * 64 * KB + 4 * SMALL;
	char *memory;

	atexit(restore_settings);
	if (!allow_thp(argc > 1 ? atoi(argv[1]) * KB : HUGE | 64 * KB))
		errx(1, "needs root and THP");
	memory = map_anon(size);
	for (size_t at = 0; at < size; at += argc > 1 ? 32 * KB : SMALL)
		__atomic_store_n(memory + at, 1, __ATOMIC_RELAXED);
	fprintf(stderr, "mapping %lx-%lx\n", (uintptr_t)memory, (uintptr_t)memory + size);
	return 0;
}
