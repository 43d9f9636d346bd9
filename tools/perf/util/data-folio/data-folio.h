/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PERF_SAMPLE_DATA_FOLIO in perf.
 *
 *   folio-record.c   --data-folio-size
 *   folio-sort.c     names, and the sort keys
 *   folio-summary.c  adds up the table of perf report --page-sizes
 *   folio-print.c    prints it
 *   folio-report.c   gives that table its samples
 */
#ifndef PERF_UTIL_DATA_FOLIO_H
#define PERF_UTIL_DATA_FOLIO_H

#include <stdio.h>
#include <linux/perf_data_folio.h>
#include <linux/types.h>

#include "folio-summary.h"

/* The bits of sample_type that are known although they are above PERF_SAMPLE_MAX. */
#define PERF_SAMPLE_EXTRA	PERF_SAMPLE_DATA_FOLIO

struct evlist;
struct evsel;
struct perf_sample;
struct perf_session;
struct record_opts;
struct sort_entry;
struct thread;

int data_folio__prepare_record(struct record_opts *opts, struct evlist *evlist);

const char *data_folio__type_name(u64 folio);
int data_folio__check_report(struct perf_session *session, bool summary);
bool sorts_by_data_type(const char *keys);

extern struct sort_entry sort_data_folio_size;
extern struct sort_entry sort_data_folio_type;

int data_folio__summarise(struct folio_summary *summary, struct evsel *evsel, struct thread *thread,
			  struct perf_sample *sample);

#endif /* PERF_UTIL_DATA_FOLIO_H */
