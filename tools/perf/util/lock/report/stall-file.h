/* SPDX-License-Identifier: GPL-2.0 */
/* The file of perf lock blame --save. Documentation/holdfast/abi.rst has the format. */
#ifndef PERF_LOCK_REPORT_STALL_FILE_H
#define PERF_LOCK_REPORT_STALL_FILE_H

#include "stall.h"

/**
 * struct stall_run - what a file has beside the stalls
 * @threshold: the shortest wait that was a stall
 * @start_ns: when the run started, by CLOCK_MONOTONIC
 * @end_ns: when it ended; 0 if it did not end in good order
 * @losses: indexed by enum stall_loss
 */
struct stall_run {
	s64 threshold;
	s64 start_ns;
	s64 end_ns;
	s64 losses[STALL_NR_LOSSES];
};

int stall_file__start(FILE *file, const struct stall_run *run);
int stall_file__write_run(FILE *file, const struct stall_run *run);
int stall_file__write(FILE *file, const struct stall *stall);
int stall_file__read(FILE *file, const char *name, struct stall_run *run, stall_fn fn, void *arg);

#endif /* PERF_LOCK_REPORT_STALL_FILE_H */
