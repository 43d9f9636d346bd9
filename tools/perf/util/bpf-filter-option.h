/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_OPTION_H
#define PERF_UTIL_BPF_FILTER_OPTION_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>

struct evlist;
struct evsel;
struct option;

#ifdef HAVE_BPF_SKEL

int parse_sample_filter(const struct option *opt, const char *str, int unset);
int filter_option__check(struct evsel *evsel, const char *str, bool uses_bpf);
int filter_option__add(struct evsel *evsel, const char *str);
int filter_option__set_default(struct evlist *evlist);
int filter_option__start(struct evlist *evlist);
void filter_option__finish(void);

#else /* !HAVE_BPF_SKEL */

#define parse_sample_filter parse_filter

static inline int filter_option__check(struct evsel *evsel __maybe_unused,
				       const char *str __maybe_unused,
				       bool uses_bpf __maybe_unused)
{
	return 0;
}

static inline int filter_option__add(struct evsel *evsel __maybe_unused,
				     const char *str __maybe_unused)
{
	return -EOPNOTSUPP;
}

static inline int filter_option__set_default(struct evlist *evlist __maybe_unused)
{
	return 0;
}

static inline int filter_option__start(struct evlist *evlist __maybe_unused)
{
	return 0;
}

static inline void filter_option__finish(void)
{
}

#endif /* HAVE_BPF_SKEL */
#endif /* PERF_UTIL_BPF_FILTER_OPTION_H */
