/* SPDX-License-Identifier: GPL-2.0 */
/* The files of --folded and --timeline. They are created at the start, and written at the end. */
#ifndef PERF_LOCK_COMMAND_PICTURE_FILES_H
#define PERF_LOCK_COMMAND_PICTURE_FILES_H

#include "util/lock/report/pictures.h"

#include "output.h"

/**
 * struct picture_files - all 0, but for the names that the options set
 * @folded_file: --folded
 * @timeline_file: --timeline
 * @pictures: points to those of the two below that have a file
 * @folded: what has been collected
 * @timeline: likewise
 */
struct picture_files {
	struct lock_save folded_file;
	struct lock_save timeline_file;
	struct lock_pictures pictures;
	struct lock_folded folded;
	struct lock_timeline timeline;
};

#define OPT_FOLDED(files)								\
	OPT_STRING_NOEMPTY(0, "folded", &(files)->folded_file.name, "file",		\
			   "Write stacks for flamegraph.pl or speedscope")
#define OPT_TIMELINE(files)								\
	OPT_STRING_NOEMPTY(0, "timeline", &(files)->timeline_file.name, "file",		\
			   "Write a timeline for Perfetto")

/* The first three return 0, or an error that has been reported. */
int picture_files__check(const struct picture_files *files, const char *who, const char *other);
int picture_files__open(struct picture_files *files, const char *who);
int picture_files__write(struct picture_files *files);
void picture_files__exit(struct picture_files *files);

#endif /* PERF_LOCK_COMMAND_PICTURE_FILES_H */
