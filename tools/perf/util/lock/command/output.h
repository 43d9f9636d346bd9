/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a perf lock command writes. An error in that is never passed over. */
#ifndef PERF_LOCK_COMMAND_OUTPUT_H
#define PERF_LOCK_COMMAND_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

/**
 * struct lock_save - the file of --save
 * @name: or NULL if there is none
 * @who: for errors
 * @file: while it can be written
 * @failed: it could not be
 */
struct lock_save {
	const char *name;
	const char *who;
	FILE *file;
	bool failed;
};

int lock_output__flush(FILE *out);
int lock_save__open(struct lock_save *save, const char *who);
void lock_save__check(struct lock_save *save, int err);
int lock_save__close(struct lock_save *save);

#endif /* PERF_LOCK_COMMAND_OUTPUT_H */
