/* SPDX-License-Identifier: GPL-2.0 */
/* Where perf's commands call into BPF filters and lock terms. filter-option.c describes each. */
#ifndef PERF_LOCK_COMMAND_FILTER_OPTION_H
#define PERF_LOCK_COMMAND_FILTER_OPTION_H

#include <errno.h>
#include <stdbool.h>
#include <linux/compiler.h>

#include "util/debug.h"

struct evlist;
struct evsel;
struct option;
struct record_opts;

#define OPT_LOCK_HOOKS(evlist)								\
	OPT_CALLBACK_NOOPT(0, "lock-hooks", evlist, NULL,				\
			   "follow locks with BPF hooks, even if the kernel can track them",	\
			   parse_lock_hooks)

#ifdef HAVE_BPF_SKEL

struct lock_run *filter_option__run(struct evlist *evlist);
int parse_sample_filter(const struct option *opt, const char *str, int unset);
int parse_lock_hooks(const struct option *opt, const char *str, int unset);
int filter_option__check_command(struct evlist *evlist, const char *str);
int filter_option__check_address_filter(struct evsel *evsel, const char *str);
bool filter_option__needs_bpf(struct evsel *evsel, const char *str);
int filter_option__add(struct evsel *evsel, const char *str);
int filter_option__set_default(struct evlist *evlist);
int filter_option__start(struct evlist *evlist, const struct record_opts *opts);
int filter_option__watch_cpus(struct evlist *evlist);
int filter_option__connect(struct evlist *evlist);
void filter_option__check_cpus(struct evlist *evlist);
void filter_option__note_losses(struct evlist *evlist);
void filter_option__finish(struct evlist *evlist);
void filter_option__finish_at_exit(struct evlist *evlist);

#else /* !HAVE_BPF_SKEL */

static inline int filter_option__unsupported(const char *option)
{
	pr_err("%s needs BPF. Build perf with libbpf and BUILD_BPF_SKEL=1.\n", option);
	return -EOPNOTSUPP;
}

static inline int parse_lock_hooks(const struct option *opt __maybe_unused,
				   const char *str __maybe_unused, int unset __maybe_unused)
{
	return 0;
}

#define parse_sample_filter				parse_filter
#define filter_option__check_command(...)		0
#define filter_option__check_address_filter(...)	0
#define filter_option__needs_bpf(...)			false
#define filter_option__add(...)				filter_option__unsupported("--filter")
#define filter_option__set_default(...)			0
#define filter_option__start(...)			0
#define filter_option__watch_cpus(...)			0
#define filter_option__connect(...)			0
#define filter_option__check_cpus(...)			do { } while (0)
#define filter_option__note_losses(...)			do { } while (0)
#define filter_option__finish(...)			do { } while (0)
#define filter_option__finish_at_exit(...)		do { } while (0)

#endif /* HAVE_BPF_SKEL */
#endif /* PERF_LOCK_COMMAND_FILTER_OPTION_H */
