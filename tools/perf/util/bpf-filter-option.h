/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_OPTION_H
#define PERF_UTIL_BPF_FILTER_OPTION_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>

struct evlist;
struct evsel;
struct option;
struct record_opts;

#define OPT_LOCK_HOOKS()								\
	OPT_CALLBACK_NOOPT(0, "lock-hooks", NULL, NULL,					\
			   "follow locks with BPF hooks, even if the kernel can track them",	\
			   parse_lock_hooks)

#ifdef HAVE_BPF_SKEL

int parse_sample_filter(const struct option *opt, const char *str, int unset);
int parse_lock_hooks(const struct option *opt, const char *str, int unset);
bool filter_option__needs_bpf(struct evsel *evsel, const char *str);
int filter_option__check_command(const char *str);
int filter_option__check_address_filter(struct evsel *evsel, const char *str);
int filter_option__add(struct evsel *evsel, const char *str);
int filter_option__set_default(struct evlist *evlist);
int filter_option__start(struct evlist *evlist, const struct record_opts *opts);
int filter_option__connect(struct evlist *evlist);
void filter_option__note_misses(struct evlist *evlist);
void filter_option__finish(void);
void filter_option__finish_at_exit(void);

#else /* !HAVE_BPF_SKEL */

#define parse_sample_filter parse_filter

static inline int parse_lock_hooks(const struct option *opt __maybe_unused,
				   const char *str __maybe_unused, int unset __maybe_unused)
{
	return 0;
}

static inline bool filter_option__needs_bpf(struct evsel *evsel __maybe_unused,
					    const char *str __maybe_unused)
{
	return false;
}

static inline int filter_option__check_command(const char *str __maybe_unused)
{
	return 0;
}

static inline int filter_option__check_address_filter(struct evsel *evsel __maybe_unused,
						      const char *str __maybe_unused)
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

static inline int filter_option__start(struct evlist *evlist __maybe_unused,
				       const struct record_opts *opts __maybe_unused)
{
	return 0;
}

static inline int filter_option__connect(struct evlist *evlist __maybe_unused)
{
	return 0;
}

static inline void filter_option__note_misses(struct evlist *evlist __maybe_unused)
{
}

static inline void filter_option__finish(void)
{
}

static inline void filter_option__finish_at_exit(void)
{
}

#endif /* HAVE_BPF_SKEL */
#endif /* PERF_UTIL_BPF_FILTER_OPTION_H */
