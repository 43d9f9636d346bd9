/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf lock blame, below its options.
 *
 *   blame-live.c    watches the running kernel
 *   blame-output.c  prints and saves the stalls of that, or of a file
 */
#ifndef PERF_LOCK_COMMAND_BLAME_H
#define PERF_LOCK_COMMAND_BLAME_H

#include "util/lock/report/pictures.h"
#include "util/lock/report/stall-file.h"
#include "util/lock/report/stall-filter.h"
#include "util/lock/report/stall-join.h"
#include "util/lock/report/stall-text.h"
#include "util/lock/source/waits.h"

#include "machine.h"
#include "picture-files.h"

#define BLAME	"perf lock blame"

/**
 * struct blame_output - where stalls go
 * @filter: which of them
 * @printer: for the text or the JSON; with no file, there is neither
 * @json: -j
 * @for_hold: these are only for the timeline of perf lock hold, which has other options
 * @max_groups: -E
 * @interval: -I, in nanoseconds; or 0
 * @save: --save
 * @files: --folded and --timeline
 * @run: that the stalls are of
 * @table: the stalls that have yet to be printed as text
 * @nr_intervals: how many have been printed, or passed over as they had no stall
 * @nr_stalls: how many have passed @filter
 */
struct blame_output {
	struct stall_filter filter;
	struct lock_printer printer;
	bool json;
	bool for_hold;
	unsigned int max_groups;
	u64 interval;
	struct lock_save save;
	struct picture_files files;
	struct stall_run run;
	struct stall_table table;
	u64 nr_intervals;
	u64 nr_stalls;
};

void blame_output__start(struct blame_output *output);
int blame_output__add(void *output, struct stall *stall);
int blame_output__add_provisional(void *output, struct stall *stall);
bool blame_output__is_due(const struct blame_output *output, u64 time);
int blame_output__flush(struct blame_output *output, u64 time);
int blame_output__finish(struct blame_output *output);
int blame_output__replay(struct blame_output *output, const char *name);

/**
 * struct blame_live - the watching of the running kernel, which perf lock hold does too
 * @output: gets the stalls
 * @machine: that they are on
 * @who: the command, for messages
 * @waits: watches that
 * @join: has the records
 * @upkeep: when names were last looked up afresh
 */
struct blame_live {
	struct blame_output *output;
	struct lock_machine *machine;
	const char *who;
	struct lock_waits *waits;
	struct stall_join join;
	u64 upkeep;
};

/* These return 0, -ENOMEM, or an error that has been reported. The first three fields are set. */
int blame_live__start(struct blame_live *live, const struct lock_waits_options *options);
int blame_live__read(struct blame_live *live, bool *busy);
int blame_live__finish(struct blame_live *live);
void blame_live__exit(struct blame_live *live);

int blame__run_live(struct blame_output *output, const struct lock_waits_options *options,
		    const char **command);

#endif /* PERF_LOCK_COMMAND_BLAME_H */
