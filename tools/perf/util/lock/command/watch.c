// SPDX-License-Identifier: GPL-2.0
/* See watch.h. */
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/intlist.h"

#include "watch.h"

#define POLL_NS		(50 * NSEC_PER_MSEC)

/* By the clock that BPF programs have. */
u64 lock_watch__now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Is it sure that posix_spawnp() would not find @name? */
static bool is_missing(const char *name)
{
	const char *directories = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return access(name, F_OK) && errno == ENOENT;
	while (directories) {
		int len = strcspn(directories, ":");

		scnprintf(path, sizeof(path), "%.*s%s%s", len, directories, len ? "/" : "", name);
		if (!access(path, F_OK))
			return false;
		directories += len;
		if (!*directories++)
			return true;
	}
	return false;
}

static int cannot_run(const struct lock_watch *watch, int err)
{
	return lock__error(watch->who, "cannot run %s: %s.", watch->command[0], strerror(err));
}

/*
 * Call this before anything slow is started. @interval is that of -I, or 0. Return 0, or an error
 * that has been reported.
 */
int lock_watch__init(struct lock_watch *watch, const char *who, const struct lock_targets *targets,
		     const char **command, u64 interval)
{
	*watch = (struct lock_watch){ .who = who, .targets = targets, .command = command };
	watch->moment_ns = interval ? min(interval / 4, (u64)POLL_NS) : POLL_NS;
	if (*command && is_missing(*command))
		return cannot_run(watch, ENOENT);
	sigemptyset(&watch->signals);
	sigaddset(&watch->signals, SIGINT);
	sigaddset(&watch->signals, SIGTERM);
	/* If this one were ignored, there would be no child to wait for. */
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&watch->signals, SIGCHLD);
	/* nohup has this one ignored, and a blocked signal would be delivered all the same. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
		signal(SIGHUP, SIG_DFL);
		sigaddset(&watch->signals, SIGHUP);
	}
	sigprocmask(SIG_BLOCK, &watch->signals, &watch->old_mask);
	return 0;
}

/* Start the command, if any. Its orphans become ours, so that they still count as part of it. */
int lock_watch__start(struct lock_watch *watch)
{
	posix_spawnattr_t attr;
	int err;

	if (!*watch->command)
		return 0;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &watch->old_mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(&watch->child, watch->command[0], NULL, &attr, (char **)watch->command,
			   environ);
	posix_spawnattr_destroy(&attr);
	return err ? cannot_run(watch, err) : 0;
}

static bool any_exists(struct intlist *pids)
{
	struct int_node *node;

	intlist__for_each_entry(node, pids) {
		if (!kill(node->i, 0) || errno != ESRCH)
			return true;
	}
	return false;
}

/* Wait for a moment, unless the caller is @busy. Return false if the run is to end. */
bool lock_watch__goes_on(struct lock_watch *watch, bool busy)
{
	const struct lock_targets *targets = watch->targets;
	struct timespec moment = { .tv_nsec = busy ? 0 : watch->moment_ns };
	int signal = sigtimedwait(&watch->signals, NULL, &moment);
	pid_t child;

	while (watch->child > 0 && (child = waitpid(-1, NULL, WNOHANG)) > 0)
		watch->child = child == watch->child ? -1 : watch->child;
	if ((signal > 0 && signal != SIGCHLD) || watch->child < 0)
		return false;
	return watch->child || ((!targets->pids || any_exists(targets->pids)) &&
				(!targets->tids || any_exists(targets->tids)));
}

void lock_watch__exit(struct lock_watch *watch)
{
	if (watch->child > 0)
		kill(watch->child, SIGTERM);
}
