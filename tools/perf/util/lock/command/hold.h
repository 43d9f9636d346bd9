/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf lock hold, below its options.
 *
 *   hold-live.c       measures the running kernel
 *   hold-recording.c  adds up the samples of perf record --held-locks
 *   hold-output.c     prints and saves the table of those, or of a saved file
 */
#ifndef PERF_LOCK_COMMAND_HOLD_H
#define PERF_LOCK_COMMAND_HOLD_H

#include "util/lock/report/choices.h"
#include "util/lock/report/hold-table.h"
#include "util/lock/run/holds.h"

#include "picture-files.h"

/**
 * struct hold_output - where a table goes
 * @format: for that; its @run is the one here
 * @run: what the table is of. The options set some of it, and a file all.
 * @table: the rows since the last were printed
 * @locks: -L
 * @types: -Y
 * @interval: -I, in nanoseconds; or 0
 * @save: --save
 * @files: --folded and --timeline
 * @shown_losses: those of @run that the user has been told of
 * @nr_tables: how many that had rows have been printed
 * @nr_unaddressed: the rows of a file that -L could not be applied to
 */
struct hold_output {
	struct hold_format format;
	struct hold_run run;
	struct hold_table table;
	struct lock_choices locks;
	struct lock_choices types;
	u64 interval;
	struct lock_save save;
	struct picture_files files;
	s64 shown_losses[HOLD_NR_LOSSES];
	u64 nr_tables;
	u64 nr_unaddressed;
};

/**
 * struct hold_live_options - the options that are only for the running kernel
 * @targets: whose holds count
 * @functions: -S, or NULL
 * @pages: -m, or 0
 * @no_tracker: --lock-hooks
 */
struct hold_live_options {
	struct lock_targets targets;
	struct strlist *functions;
	unsigned int pages;
	bool no_tracker;
};

/* Those that return an int return 0, or an error that has been reported. */

int hold_output__flush(struct hold_output *output, s64 end_ns);
int hold_output__finish(struct hold_output *output);
bool hold_output__chooses(struct hold_output *output, const struct named_lock *lock);
int hold_output__replay(struct hold_output *output, const char *name);

int hold__run_live(struct hold_output *output, const struct hold_live_options *options,
		   const char **command);

bool hold__is_recording(const char *name);
int hold__read_recording(struct hold_output *output, const char *name, bool force);

#endif /* PERF_LOCK_COMMAND_HOLD_H */
