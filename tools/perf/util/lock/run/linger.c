// SPDX-License-Identifier: GPL-2.0
/* See linger.h. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/string.h>
#include <sys/prctl.h>

#include "linger.h"

/* Close every descriptor but @keep, and those of BPF objects and events, which have no inode. */
static void close_files(int keep)
{
	DIR *directory = opendir("/proc/self/fd");
	struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		int fd = atoi(entry->d_name);
		char target[16] = "";

		if (*entry->d_name != '.' && fd != keep && fd != dirfd(directory) &&
		    (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) < 0 ||
		     !strstarts(target, "anon_inode:")))
			close(fd);
	}
}

/*
 * Start a process that has all BPF objects and events too. The caller closes its own, which is now
 * quick, and passes the result of this to lock_linger__end(). If this fails, closing is just slow.
 */
int lock_linger__begin(void)
{
	int ends[2];
	char none;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	if (fork()) {
		close(ends[0]);
		return ends[1];
	}
	prctl(PR_SET_NAME, "perf-unhook");
	close(ends[1]);
	close_files(ends[0]);
	_exit(chdir("/") | read(ends[0], &none, sizeof(none)));
}

/* Let that process exit, and so close them for the last time. */
void lock_linger__end(int handle)
{
	if (handle >= 0)
		close(handle);
}
