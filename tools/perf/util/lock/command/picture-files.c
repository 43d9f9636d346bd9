// SPDX-License-Identifier: GPL-2.0
/* See picture-files.h. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "util/lock/query/words.h"
#include "util/lock/report/text.h"

#include "picture-files.h"

/* Refuse one name for two files. @other is that of -i or --save, or NULL. */
int picture_files__check(const struct picture_files *files, const char *who, const char *other)
{
	const char * const names[3] = { files->folded_file.name, files->timeline_file.name, other };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *next = names[(i + 1) % ARRAY_SIZE(names)];

		if (names[i] && next && !strcmp(names[i], next))
			return lock__error(who,
					   "%s is given for two files. Give each its own name.",
					   next);
	}
	return 0;
}

int picture_files__open(struct picture_files *files, const char *who)
{
	lock_timeline__init(&files->timeline);
	if (lock_save__open(&files->folded_file, who) ||
	    lock_save__open(&files->timeline_file, who))
		return -EINVAL;
	files->pictures.folded = files->folded_file.file ? &files->folded : NULL;
	files->pictures.timeline = files->timeline_file.file ? &files->timeline : NULL;
	return 0;
}

/* @err is what printing to @save has returned. */
static int finish(struct lock_save *save, int err)
{
	if (err)
		errno = -err;
	lock_save__check(save, err ?: fflush(save->file) ?: ferror(save->file));
	return lock_save__close(save);
}

int picture_files__write(struct picture_files *files)
{
	struct lock_save *folded = &files->folded_file, *timeline = &files->timeline_file;
	int err = 0;

	if (folded->file)
		err = finish(folded, lock_folded__print(&files->folded, folded->file));
	if (timeline->file &&
	    finish(timeline, lock_timeline__print(&files->timeline, timeline->file)))
		err = -EIO;
	if (files->folded.dropped_ns)
		pr_warning("Time that is under [other] in %s, as there were too many stacks: %s. Choose fewer with -L or -Y.\n",
			   folded->name, lock_time__text(files->folded.dropped_ns).text);
	if (files->timeline.nr_dropped)
		pr_warning("Slices left out of %s, which was full: %llu. Raise --longer-than.\n",
			   timeline->name, (unsigned long long)files->timeline.nr_dropped);
	return err;
}

void picture_files__exit(struct picture_files *files)
{
	lock_save__close(&files->folded_file);
	lock_save__close(&files->timeline_file);
	lock_folded__exit(&files->folded);
	lock_timeline__exit(&files->timeline);
}
