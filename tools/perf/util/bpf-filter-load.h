/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_LOAD_H
#define PERF_UTIL_BPF_FILTER_LOAD_H

#include <stdbool.h>
#include <linux/types.h>

struct evlist;
struct evsel;
struct perf_bpf_filter_entry;
struct record_opts;
struct sample_filter_bpf;

/* The programs that run a filter. */
enum filter_program {
	FILTER_ON_EVENT,
	FILTER_ON_TRACEPOINT,
	/* The same, and it writes a witness for each event that it keeps. */
	FILTER_WITH_WITNESS,
	FILTER_ON_PROBE,
	FILTER_ON_SWITCH,
};

/* In bpf-filter.c. */
int perf_bpf_filter__entries(struct evsel *evsel, struct perf_bpf_filter_entry *entry);

bool perf_bpf_filter__writes_lists(struct evsel *evsel);
bool perf_bpf_filter__writes_witnesses(struct evsel *evsel);
int perf_bpf_filter__connect(struct evlist *evlist);
bool perf_bpf_filter__names_lock(struct evsel *evsel);
bool perf_bpf_filter__needs_sample(struct evsel *evsel);
bool evsel__will_overwrite(struct evsel *evsel, const struct record_opts *opts);
bool evsel__is_in_system(struct evsel *evsel, const char *system);
bool perf_bpf_filter__has_lock_term(struct evsel *evsel);
struct sample_filter_bpf *perf_bpf_filter__open(void);
int perf_bpf_filter__verify(struct sample_filter_bpf *skel, const char *name);
struct sample_filter_bpf *perf_bpf_filter__load_copy(struct evsel *evsel,
						     enum filter_program which);
int perf_bpf_filter__load_program(struct evsel *evsel, enum filter_program which);
int perf_bpf_filter__load(struct evsel *evsel);
int perf_bpf_filter__attach_program(struct evsel *evsel, int program);
int perf_bpf_filter__attach(struct evsel *evsel);
u64 perf_bpf_filter__misses(struct evsel *evsel);
int perf_bpf_filter__pin_all(struct sample_filter_bpf *skel, const char *path);
int perf_bpf_filter__unpin_all(struct sample_filter_bpf *skel, const char *path);

/* In bpf-filter-trace.c. */
int perf_bpf_filter__load_tracing(struct evsel *evsel, const struct record_opts *opts);
bool perf_bpf_filter__fails_open(struct evsel *evsel);
void perf_bpf_filter__leave_tracepoints(void);

/* In bpf-filter-witness.c. */
int perf_bpf_filter__expect_witnesses(struct evlist *evlist);

#endif /* PERF_UTIL_BPF_FILTER_LOAD_H */
