// SPDX-License-Identifier: GPL-2.0
/*
 * usage: workload SECONDS JOB...
 * Repeat system calls that take well-known locks, for that much CPU time per job.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../kselftest.h"

#define CHILDREN	100
#define POLLERS		20

static void rename_host(void)
{
	static int pollers;
	struct utsname name;

	/* sethostname() wakes these under uts_sem, which gives samples time to land there. */
	for (; pollers < POLLERS; pollers++) {
		struct epoll_event event = { .events = EPOLLPRI };
		int fd = open("/proc/sys/kernel/hostname", O_RDONLY);

		if (epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, fd, &event))
			err(1, "poll hostname");
	}
	for (int i = 0; i < 50; i++) {
		if (uname(&name) || sethostname(name.nodename, strlen(name.nodename)))
			err(1, "hostname");
	}
}

/* wait() looks at every child under tasklist_lock. */
static void wait_for_children(void)
{
	static int children;

	for (; children < CHILDREN; children++) {
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
			_exit(0);
		}
	}
	for (int i = 0; i < 50; i++) {
		if (waitpid(-1, NULL, WNOHANG))
			err(1, "waitpid");
	}
}

static void make_group(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/lock_held.%d", getpid());
	if (mkdir(path, 0700) || rmdir(path))
		err(1, "%s", path);
}

static void mounts(void)
{
	char text[4096];
	int fd = open("/proc/self/mountinfo", O_RDONLY);

	if (fd < 0 || read(fd, text, sizeof(text)) <= 0 || close(fd) || unshare(CLONE_NEWNS))
		err(1, "mounts");
}

static const struct {
	const char *name;
	void (*run)(void);
} jobs[] = {
	{ "hostname", rename_host },
	{ "wait", wait_for_children },
	{ "cgroup", make_group },
	{ "mounts", mounts },
};

int main(int argc, char **argv)
{
	if (unshare(CLONE_NEWUTS))
		err(1, "unshare");
	for (int arg = 2; arg < argc; arg++) {
		size_t i = 0;
		clock_t end;

		while (strcmp(jobs[i].name, argv[arg])) {
			if (++i == ARRAY_SIZE(jobs))
				errx(1, "no job '%s'", argv[arg]);
		}
		/* The first run sets things up. */
		jobs[i].run();
		end = clock() + atof(argv[1]) * CLOCKS_PER_SEC;
		while (clock() < end)
			jobs[i].run();
	}
	return 0;
}
