/* SPDX-License-Identifier: GPL-2.0 */
/* The table of perf report --page-sizes. */
#ifndef PERF_UTIL_FOLIO_SUMMARY_H
#define PERF_UTIL_FOLIO_SUMMARY_H

#include <stdio.h>
#include <sys/types.h>
#include <linux/rbtree.h>
#include <linux/types.h>

/* The table's rows, one for each mapping. Initialise it to all 0. */
struct folio_summary {
	struct rb_root mappings;
	size_t nr_mappings;
};

/**
 * struct folio_sample - what the table takes from a sample
 * @event: the index of its event
 * @event_name: which must last until the table is printed
 * @pid: of its task
 * @tid: of its task
 * @comm: of its task
 * @mapping: the name of what its data address is in
 * @start: of that mapping, or 0
 * @end: of that mapping, or 0
 * @addr: its data address
 * @page_size: that the MMU maps there, or 0
 * @folio: the value of PERF_SAMPLE_DATA_FOLIO
 * @faults: how many page faults it stands for, or 0 if its event does not count finished faults
 */
struct folio_sample {
	int event;
	const char *event_name;
	pid_t pid;
	pid_t tid;
	const char *comm;
	const char *mapping;
	u64 start;
	u64 end;
	u64 addr;
	u64 page_size;
	u64 folio;
	u64 faults;
};

/**
 * struct folio_format - how the table is printed
 * @out: where to
 * @separator: of CSV, or NULL for text
 * @min_percent: leave out the mappings that have less than this of their event's samples
 */
struct folio_format {
	FILE *out;
	const char *separator;
	float min_percent;
};

int folio_summary__add(struct folio_summary *summary, const struct folio_sample *sample);
int folio_summary__print(struct folio_summary *summary, const struct folio_format *format);

#endif /* PERF_UTIL_FOLIO_SUMMARY_H */
