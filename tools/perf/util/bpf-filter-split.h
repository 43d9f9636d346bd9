/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_SPLIT_H
#define PERF_UTIL_BPF_FILTER_SPLIT_H

struct evsel;
struct filter_error;

const char *filter__find_lock_term(const char *text);
const char *filter__find_bpf_term(struct evsel *evsel, const char *text);
int filter__split(struct evsel *evsel, const char *text, struct filter_error *error);

#endif /* PERF_UTIL_BPF_FILTER_SPLIT_H */
