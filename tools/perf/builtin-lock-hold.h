/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_BUILTIN_LOCK_HOLD_H
#define PERF_BUILTIN_LOCK_HOLD_H

#include <stdbool.h>
#include <stdio.h>

struct option;

/**
 * struct lock_command - what perf lock has for all of its subcommands
 * @options: the options that all subcommands share
 * @output: where --output puts the result, or stderr without it
 * @force: set by --force
 */
struct lock_command {
	const struct option *options;
	FILE **output;
	bool *force;
};

#ifdef HAVE_BPF_SKEL
int cmd_lock_hold(int argc, const char **argv, const struct lock_command *lock);
#else
#define cmd_lock_hold(...)	(pr_err("perf lock hold needs a perf with BPF skeletons.\n"), -1)
#endif

#endif /* PERF_BUILTIN_LOCK_HOLD_H */
