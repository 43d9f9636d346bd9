/* SPDX-License-Identifier: GPL-2.0 */
/* The rows that folio-summary.c adds up and folio-print.c prints. */
#ifndef PERF_UTIL_FOLIO_ROWS_H
#define PERF_UTIL_FOLIO_ROWS_H

#include "folio-summary.h"

/* An order is counted from 4K here, whatever the kernel's base page. The largest folio has 16G. */
#define ORDER_0		4096ULL
#define NR_ORDERS	23

enum backing { MAPPED_HUGE, CONTIGUOUS, SMALL, NO_SIZE, NR_BACKINGS };

/**
 * struct folio_faults - page faults, by the order of the folio that they ended at
 * @whole: in anonymous and hugetlb memory, where a fault allocates the folio and maps all of it
 * @other: in the rest. The folio may have been cached, and a fault may map a part of it or more.
 * @no_size: those whose sample has no folio
 * @repeats: of @whole, those at a large folio where an earlier fault had one of that size. If it
 *	     was not freed in between, this one brought in nothing.
 * @base_order: of a base page, if there is any fault in @whole
 */
struct folio_faults {
	u64 whole[NR_ORDERS];
	u64 other[NR_ORDERS];
	u64 no_size;
	u64 repeats;
	int base_order;
};

/* One mapping of one process, under one event. A mapping that grows keeps its row. */
struct folio_row {
	struct rb_node node;
	int event;
	const char *event_name;
	pid_t pid;
	u64 start;
	u64 end;
	char *name;
	char comm[16];
	u64 samples;
	u64 backed[NR_BACKINGS];
	/* Of those that are MAPPED_HUGE, the ones that arm64's contiguous bit makes so. */
	u64 contiguous_bit;
	struct folio_faults faults;
	/* The address of each large folio in @faults.whole, plus its order; or NULL. */
	struct intlist *folios;
};

void folio_rows__print_csv_header(const struct folio_format *format);
int folio_rows__print(struct folio_row * const *rows, size_t nr, const struct folio_format *format);

#endif /* PERF_UTIL_FOLIO_ROWS_H */
