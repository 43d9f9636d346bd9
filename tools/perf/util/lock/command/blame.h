/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf lock blame, below its options.
 *
 *   blame-live.c    watches the running kernel
 *   blame-output.c  prints and saves the stalls of that, or of a file
 */
#ifndef PERF_LOCK_COMMAND_BLAME_H
#define PERF_LOCK_COMMAND_BLAME_H

#include "util/lock/report/stall-file.h"
#include "util/lock/report/stall-filter.h"
#include "util/lock/report/stall-text.h"
#include "util/lock/source/waits.h"

#define BLAME	"perf lock blame"

/**
 * struct blame_output - where stalls go
 * @filter: which of them
 * @printer: for the text or the JSON
 * @json: -j
 * @max_groups: -E
 * @interval: -I, in nanoseconds; or 0
 * @save_name: --save, or NULL
 * @save: that file, while it can be written
 * @save_failed: it could not be
 * @run: that the stalls are of
 * @table: the stalls that have yet to be printed as text
 * @nr_intervals: how many have been printed, or passed over as they had no stall
 * @nr_stalls: how many have passed @filter
 */
struct blame_output {
	struct stall_filter filter;
	struct stall_printer printer;
	bool json;
	unsigned int max_groups;
	u64 interval;
	const char *save_name;
	FILE *save;
	bool save_failed;
	struct stall_run run;
	struct stall_table table;
	u64 nr_intervals;
	u64 nr_stalls;
};

int blame_output__open_save(struct blame_output *output);
void blame_output__start(struct blame_output *output);
int blame_output__add(void *output, struct stall *stall);
int blame_output__add_provisional(void *output, struct stall *stall);
bool blame_output__is_due(const struct blame_output *output, u64 time);
int blame_output__flush(struct blame_output *output, u64 time);
int blame_output__finish(struct blame_output *output);
int blame_output__replay(struct blame_output *output, const char *name);

int blame__run_live(struct blame_output *output, const struct lock_waits_options *options,
		    const char **command);

#endif /* PERF_LOCK_COMMAND_BLAME_H */
