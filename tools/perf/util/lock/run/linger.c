// SPDX-License-Identifier: GPL-2.0
/* See linger.h. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "util/debug.h"

#include "linger.h"

#define LINGERER	"perf-unhook"
#define MOMENT_US	20000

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
	prctl(PR_SET_NAME, LINGERER);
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

/* Anybody can give a process that name, so only those of this user count. */
static bool lingers(int pid)
{
	char path[32], state;
	struct stat status;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &status) || status.st_uid != geteuid())
		return false;
	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fscanf(file, "%*d (" LINGERER ") %c", &state) != 1)
		state = 'Z';
	fclose(file);
	return state != 'Z';
}

/*
 * Wait until earlier runs have removed their hooks, or a signal comes. That changes trampolines,
 * and would make this run's hooks miss holds; see bpf_skel/lock/hook-trampolines.h.
 */
void lock_linger__wait(void)
{
	DIR *directory = opendir("/proc");
	struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		int pid = atoi(entry->d_name);

		if (!pid || !lingers(pid))
			continue;
		pr_warning("Waiting for process %d to remove an earlier perf's hooks.\n", pid);
		while (!usleep(MOMENT_US) && lingers(pid))
			;
	}
	closedir(directory);
}
