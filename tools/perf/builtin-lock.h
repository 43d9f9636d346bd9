/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_BUILTIN_LOCK_H
#define PERF_BUILTIN_LOCK_H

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

/* Where a subcommand prints its result. Without --output, the others use stderr. */
static inline FILE *lock_command__output(const struct lock_command *lock)
{
	return *lock->output == stderr ? stdout : *lock->output;
}

int cmd_lock_hold(int argc, const char **argv, const struct lock_command *lock);
int cmd_lock_blame(int argc, const char **argv, const struct lock_command *lock);
int cmd_lock_snapshot(int argc, const char **argv, const struct lock_command *lock);

#ifndef HAVE_BPF_SKEL
#define NEEDS_BPF(name)	(pr_err("perf lock " name " needs a perf with BPF skeletons.\n"), -1)
#define cmd_lock_hold(...)	NEEDS_BPF("hold")
#define cmd_lock_blame(...)	NEEDS_BPF("blame")
#define cmd_lock_snapshot(...)	NEEDS_BPF("snapshot")
#endif

#endif /* PERF_BUILTIN_LOCK_H */
