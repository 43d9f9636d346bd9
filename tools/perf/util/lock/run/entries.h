/* SPDX-License-Identifier: GPL-2.0 */
/* What an event's filter asks for, in the form of evsel->bpf_filters. */
#ifndef PERF_LOCK_RUN_ENTRIES_H
#define PERF_LOCK_RUN_ENTRIES_H

#include "util/lock/query/filter.h"

struct evsel;

int evsel__parse_filter(struct evsel *evsel, const char *text, struct filter_tree *tree,
			struct filter_error *error);
int evsel__add_filter(struct evsel *evsel, const char *text, struct filter_tree *tree,
		      struct lock_query *query, struct filter_error *error);
bool evsel__filter_names_lock(struct evsel *evsel);
bool evsel__filter_needs_sample(struct evsel *evsel);

#endif /* PERF_LOCK_RUN_ENTRIES_H */
