// SPDX-License-Identifier: GPL-2.0
/* Watches the running kernel for perf lock blame, until a signal or the end of its command. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/debug.h"
#include "util/intlist.h"
#include "util/lock/kernel/number-map.h"
#include "util/lock/report/stall-join.h"
#include "util/lock/report/stall-snapshot.h"
#include "util/lock/run/plan.h"
#include "util/lock/source/user-symbols.h"

#include "blame.h"
#include "stall-machine.h"

#define POLL_NS		(50 * NSEC_PER_MSEC)
/* How often names are looked up afresh, and CPUs that have come online get their timer. */
#define UPKEEP_NS	(5 * NSEC_PER_SEC)

/**
 * struct live - one run
 * @output: gets its stalls
 * @machine: that it is on
 * @waits: watches that
 * @join: has the records
 * @signals: those that end the run, and SIGCHLD; they are blocked
 * @command: the process of the command; 0 if there is none, and -1 once it has ended
 */
struct live {
	struct blame_output *output;
	struct stall_machine machine;
	struct lock_waits *waits;
	struct stall_join join;
	sigset_t signals;
	pid_t command;
};

static u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void keep_record(void *join, enum stall_record_type type, const void *record)
{
	stall_records__add(&((struct stall_join *)join)->records, type, record);
}

/* Check that each lock of -L exists, and put it as stalls will have it. */
static int look_up_choices(struct lock_kernel *kernel, struct stall_choices *choices)
{
	for (struct stall_choice *choice = choices->all; choice != choices->all + choices->nr;
	     choice++) {
		struct lock_term *term = &choice->term;
		struct lock_bpf_term found = {};

		if (choice->pthread)
			continue;
		if (lock_plan__find_locks(kernel, term, &found))
			return -EINVAL;
		zfree(&term->symbol);
		zfree(&term->cache);
		if (found.cache)
			term->cache = lock_cache__own_name(kernel, found.cache);
		if (found.cache && !term->cache)
			return -ENOMEM;
		term->any_lock = !found.addr;
		term->offset = found.addr;
	}
	return 0;
}

/* The command's orphans become ours, so that they still count as part of it. */
static int start_command(struct live *live, const char **command, const sigset_t *mask)
{
	posix_spawnattr_t attr;
	int err;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(&live->command, command[0], NULL, &attr, (char **)command, environ);
	posix_spawnattr_destroy(&attr);
	return err ? lock__error(BLAME, "cannot run %s: %s.", command[0], strerror(err)) : 0;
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

/* Wait for up to @ns. Return false if the run is to end. */
static bool goes_on(struct live *live, u64 ns)
{
	const struct stall_filter *filter = &live->output->filter;
	int signal = sigtimedwait(&live->signals, NULL, &(struct timespec){ .tv_nsec = ns });
	pid_t child;

	while (live->command > 0 && (child = waitpid(-1, NULL, WNOHANG)) > 0)
		live->command = child == live->command ? -1 : live->command;
	if ((signal > 0 && signal != SIGCHLD) || live->command < 0)
		return false;
	return live->command || ((!filter->pids || any_exists(filter->pids)) &&
				 (!filter->tids || any_exists(filter->tids)));
}

/* Pass the stalls that have come to @fn. The maps of a process come before its stalls. */
static int pass_on(struct live *live, stall_fn fn)
{
	if (live->machine.user)
		user_symbols__update(live->machine.user);
	return stall_join__flush(&live->join, fn, live->output);
}

static int read_ongoing(struct live *live)
{
	return lock_waits__read_ongoing(live->waits, now()) ?
	       lock__error(BLAME, "cannot read the waits that have not ended: %m.") : 0;
}

static int watch(struct live *live)
{
	u64 upkeep = now();
	bool busy = false;
	int err = 0;

	while (!err && goes_on(live, busy ? 0 : POLL_NS)) {
		u64 time = now();

		busy = lock_waits__read(live->waits);
		if (blame_output__is_due(live->output, time))
			err = read_ongoing(live);
		err = err ?: pass_on(live, blame_output__add_provisional) ?:
		      blame_output__flush(live->output, time);
		if (time - upkeep > UPKEEP_NS) {
			address_names__age(&live->machine.names);
			lock_waits__start_ticks(live->waits);
			upkeep = time;
		}
	}
	return err;
}

/**
 * struct ending - the end of a run, at which a snapshot adds to what is known of ongoing stalls
 * @live: the run
 * @graph: of the snapshot
 * @blocked: from the id of each task that the snapshot found blocked, to that task
 */
struct ending {
	struct live *live;
	struct stall_graph graph;
	struct hashmap blocked;
};

/* The snapshot may know of readers, or have a hint, where the turns of the lock have no holder. */
static int add_with_snapshot(void *arg, struct stall *stall)
{
	struct ending *ending = arg;
	struct snapshot_task *task;
	struct stall *other;

	if (!(stall->flags & WAIT_ONGOING) ||
	    !hashmap__find(&ending->blocked, stall->waiter.id, &task))
		return blame_output__add(ending->live->output, stall);
	other = stall_graph__stall(&ending->graph, task);
	if (other && other->wait.lock.address == stall->wait.lock.address) {
		stall->deadlock |= other->deadlock;
		if (!stall_wait__main_holder(&stall->wait) &&
		    (other->wait.holders || !stall->wait.holders))
			stall__take_holders(stall, other);
	}
	stall__delete(other);
	return blame_output__add(ending->live->output, stall);
}

/* Pass on the last stalls. A task that was blocked before perf started is only in the snapshot. */
static int pass_on_last(struct live *live, const struct lock_snapshot *snapshot, u64 taken)
{
	struct ending ending = { .live = live };
	int err = stall_graph__init(&ending.graph, snapshot, &live->machine.namer);

	number_map__init(&ending.blocked);
	for_each_snapshot_task(task, snapshot) {
		if (!err && snapshot_task__is_blocked(task))
			err = hashmap__append(&ending.blocked,
					      stall_task_record__id(&task->dump->head.task), task);
	}
	if (live->machine.user)
		user_symbols__update(live->machine.user);
	live->join.snapshot = snapshot;
	err = err ?: stall_join__flush(&live->join, add_with_snapshot, &ending);

	for_each_snapshot_task(task, snapshot) {
		struct stall *stall;

		if (err || !snapshot_task__is_blocked(task) ||
		    (task->lock->kind == LOCK_PTHREAD_MUTEX && !live->machine.user) ||
		    stall_join__has_wait(&live->join, stall_task_record__id(&task->dump->head.task),
					 taken))
			continue;
		stall = stall_graph__stall(&ending.graph, task);
		err = stall ? blame_output__add(live->output, stall) : -ENOMEM;
	}
	hashmap__clear(&ending.blocked);
	stall_graph__exit(&ending.graph);
	return err;
}

static int finish(struct live *live)
{
	struct stall_run *run = &live->output->run;
	u64 losses[STALL_NR_LOSSES] = {}, taken;
	struct lock_snapshot snapshot;
	int err, snapshot_err;

	/* Name what has come, before the snapshot gives processes and cgroups the time to go. */
	lock_waits__read(live->waits);
	err = pass_on(live, blame_output__add);
	taken = now();
	snapshot_err = lock_snapshot__take(&snapshot, &live->machine.names, BLAME,
					   min((u64)run->threshold, (u64)NSEC_PER_SEC - 1));
	err = err ?: read_ongoing(live) ?: pass_on_last(live, &snapshot, taken);
	lock_snapshot__exit(&snapshot);

	run->end_ns = now();
	lock_waits__losses(live->waits, losses);
	losses[LOSS_RECORDS] += live->join.nr_overwritten;
	memcpy(run->losses, losses, sizeof(losses));
	return blame_output__finish(live->output) ?: err ?: snapshot_err;
}

static int start_user_symbols(struct live *live)
{
	struct intlist *pids = live->output->filter.pids;
	struct int_node *node;

	live->machine.user = user_symbols__new();
	if (!live->machine.user)
		return lock__error(BLAME,
				   "cannot follow the memory maps of processes, which --futex needs: %m.");
	for (node = pids ? intlist__first(pids) : NULL; node; node = intlist__next(node))
		user_symbols__read_maps(live->machine.user, node->i);
	return 0;
}

static int start(struct live *live, const struct lock_waits_options *options)
{
	struct blame_output *output = live->output;
	int err = stall_records__init(&live->join.records) ?:
		  look_up_choices(&live->machine.kernel, &output->filter.locks);

	if (!err && options->futex)
		err = start_user_symbols(live);
	if (err)
		return err;
	live->join.namer = &live->machine.namer;
	live->waits = lock_waits__start(&live->machine.kernel, BLAME, options, keep_record,
					&live->join);
	if (!live->waits || blame_output__open_save(output))
		return -EINVAL;
	output->run = (struct stall_run){ .threshold = options->threshold, .start_ns = now() };
	blame_output__start(output);
	pr_warning("Watching for waits of %g ms and more, with %zu MB in the kernel and up to %zu MB of records.\n",
		   (double)options->threshold / NSEC_PER_MSEC,
		   lock_waits__memory(live->waits) >> 20,
		   stall_records__memory() >> 20);
	return 0;
}

/* @command is NULL-terminated, and may be empty. Return 0, or an error that has been reported. */
int blame__run_live(struct blame_output *output, const struct lock_waits_options *options,
		    const char **command)
{
	struct live live = { .output = output };
	sigset_t mask;
	int err;

	if (stall_machine__open(&live.machine, BLAME))
		return -EINVAL;
	sigemptyset(&live.signals);
	sigaddset(&live.signals, SIGINT);
	sigaddset(&live.signals, SIGTERM);
	sigaddset(&live.signals, SIGCHLD);
	/* nohup has this one ignored, and a blocked signal would be delivered all the same. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
		signal(SIGHUP, SIG_DFL);
		sigaddset(&live.signals, SIGHUP);
	}
	sigprocmask(SIG_BLOCK, &live.signals, &mask);

	err = start(&live, options);
	if (!err && *command)
		err = start_command(&live, command, &mask);
	if (!err)
		err = watch(&live) ?: finish(&live);
	if (err == -ENOMEM)
		lock__error(BLAME, "out of memory.");
	if (live.command > 0)
		kill(live.command, SIGTERM);
	lock_waits__stop(live.waits);
	stall_records__exit(&live.join.records);
	stall_machine__close(&live.machine);
	return err;
}
