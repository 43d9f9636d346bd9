/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_LOAD_H
#define PERF_UTIL_BPF_FILTER_LOAD_H

#include <stdbool.h>
#include <linux/types.h>

struct evsel;
struct perf_bpf_filter_entry;
struct sample_filter_bpf;

/* In bpf-filter.c. */
int perf_bpf_filter__entries(struct evsel *evsel, struct perf_bpf_filter_entry *entry);

bool perf_bpf_filter__writes_lists(struct evsel *evsel);
int perf_bpf_filter__write_lists_to(struct evsel *evsel, struct evsel *output);
bool perf_bpf_filter__has_lock_term(struct evsel *evsel);
struct sample_filter_bpf *perf_bpf_filter__open(void);
int perf_bpf_filter__verify(struct sample_filter_bpf *skel, const char *name);
int perf_bpf_filter__load_program(struct evsel *evsel, const char *name);
int perf_bpf_filter__load(struct evsel *evsel);
int perf_bpf_filter__attach_program(struct evsel *evsel, int program);
int perf_bpf_filter__attach(struct evsel *evsel);
u64 perf_bpf_filter__misses(struct evsel *evsel);
int perf_bpf_filter__pin_all(struct sample_filter_bpf *skel, const char *path);
int perf_bpf_filter__unpin_all(struct sample_filter_bpf *skel, const char *path);

/* In bpf-filter-trace.c. */
int perf_bpf_filter__load_tracing(struct evsel *evsel);
void perf_bpf_filter__leave_tracepoints(void);

#endif /* PERF_UTIL_BPF_FILTER_LOAD_H */
