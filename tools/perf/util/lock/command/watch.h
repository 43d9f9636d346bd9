/* SPDX-License-Identifier: GPL-2.0 */
/* How long a perf lock command watches the machine: until a signal, or the end of its targets. */
#ifndef PERF_LOCK_COMMAND_WATCH_H
#define PERF_LOCK_COMMAND_WATCH_H

#include <signal.h>

#include "util/lock/report/choices.h"

/**
 * struct lock_watch - one run
 * @who: for errors
 * @targets: of the run
 * @command: NULL-terminated, and perhaps empty
 * @moment_ns: how long to wait at a time
 * @signals: those that end the run, and SIGCHLD; they are blocked
 * @old_mask: the signals that were blocked before
 * @child: the process of the command; 0 if there is none, and -1 once it has ended
 */
struct lock_watch {
	const char *who;
	const struct lock_targets *targets;
	const char **command;
	u64 moment_ns;
	sigset_t signals;
	sigset_t old_mask;
	pid_t child;
};

u64 lock_watch__now(void);
int lock_watch__init(struct lock_watch *watch, const char *who, const struct lock_targets *targets,
		     const char **command, u64 interval);
int lock_watch__start(struct lock_watch *watch);
bool lock_watch__goes_on(struct lock_watch *watch, bool busy);
void lock_watch__exit(struct lock_watch *watch);

#endif /* PERF_LOCK_COMMAND_WATCH_H */
