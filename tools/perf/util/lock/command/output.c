// SPDX-License-Identifier: GPL-2.0
/* See output.h. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kernel.h>
#include <sys/stat.h>

#include "util/debug.h"
#include "util/lock/query/words.h"

#include "output.h"

/* Return 0, or a reported error if any of what was printed to @out could not be written. */
int lock_output__flush(FILE *out)
{
	if (!fflush(out) && !ferror(out))
		return 0;
	pr_err("Cannot write the result: %m.\n");
	return -EIO;
}

/* Create the file, if there is to be one. Return 0, or an error that has been reported. */
int lock_save__open(struct lock_save *save, const char *who)
{
	const char *name = save->name;
	char old[PATH_MAX + sizeof(".old")];
	struct stat file;
	int fd;

	save->who = who;
	if (!name)
		return 0;
	/* As with perf.data, the last file is kept, and others may not read kernel addresses. */
	scnprintf(old, sizeof(old), "%s.old", name);
	if (!lstat(name, &file) && S_ISREG(file.st_mode) && file.st_size && rename(name, old))
		return lock__error(who, "cannot move %s to %s: %m.", name, old);
	fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	save->file = fd < 0 ? NULL : fdopen(fd, "w");
	return save->file ? 0 : lock__error(who, "cannot create %s: %m.", name);
}

/* Give up on the file if @err says so. The run goes on, so that what it prints is not lost too. */
void lock_save__check(struct lock_save *save, int err)
{
	if (!err)
		return;
	lock__error(save->who, "cannot write %s: %m. It ends here.", save->name);
	save->failed = true;
	if (save->file)
		fclose(save->file);
	save->file = NULL;
}

/* Return 0 if all was written, and otherwise an error that has been reported. */
int lock_save__close(struct lock_save *save)
{
	FILE *file = save->file;

	save->file = NULL;
	if (file)
		lock_save__check(save, fclose(file));
	return save->failed ? -EIO : 0;
}
