// SPDX-License-Identifier: GPL-2.0
/* Watches the running kernel for perf lock blame, until a signal or the end of its command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "util/debug.h"
#include "util/intlist.h"
#include "util/lock/kernel/number-map.h"
#include "util/lock/report/stall-snapshot.h"
#include "util/lock/run/plan.h"
#include "util/lock/source/user-symbols.h"

#include "blame.h"
#include "watch.h"

/* How often names are looked up afresh, and CPUs that have come online get their timer. */
#define UPKEEP_NS	(5 * NSEC_PER_SEC)

static void keep_record(void *join, u32 type, const void *record)
{
	stall_records__add(&((struct stall_join *)join)->records, type, record);
}

/* Check that each lock of -L exists, and put it as stalls will have it. */
static int look_up_choices(struct lock_kernel *kernel, struct lock_choices *choices)
{
	for_each_lock_choice(choice, choices) {
		struct lock_term *term = &choice->term;
		struct lock_bpf_term found = {};

		if (choice->pthread)
			continue;
		if (term->function && term->nth)
			return lock__error(term->text,
					   "stalls do not tell functions of one name apart. Leave out the #%u.",
					   term->nth);
		if (lock_plan__find_locks(kernel, term, &found))
			return -EINVAL;
		if (found.namesakes[0].count)
			continue;
		zfree(&term->symbol);
		zfree(&term->cache);
		if (found.cache) {
			char **name = found.offset ? &term->symbol : &term->cache;

			*name = lock_cache__own_name(kernel, found.cache);
			if (!*name)
				return -ENOMEM;
			continue;
		}
		term->any_lock = !found.addr;
		term->offset = found.addr;
	}
	return 0;
}

/* Pass the stalls that have come to @fn. The maps of a process come before its stalls. */
static int pass_on(struct blame_live *live, stall_fn fn)
{
	if (live->machine->user)
		user_symbols__update(live->machine->user);
	return stall_join__flush(&live->join, fn, live->output);
}

static int read_ongoing(struct blame_live *live)
{
	return lock_waits__read_ongoing(live->waits, lock_watch__now()) ?
	       lock__error(live->who, "cannot read the waits that have not ended: %m.") : 0;
}

/* Pass on what has come. Set *@busy if more is waiting. */
int blame_live__read(struct blame_live *live, bool *busy)
{
	u64 time = lock_watch__now();
	int err = 0;

	*busy |= lock_waits__read(live->waits);
	if (blame_output__is_due(live->output, time))
		err = read_ongoing(live);
	err = err ?: pass_on(live, blame_output__add_provisional) ?:
	      blame_output__flush(live->output, time);
	if (time - live->upkeep > UPKEEP_NS) {
		address_names__age(&live->machine->names);
		lock_waits__start_ticks(live->waits);
		live->upkeep = time;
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
	struct blame_live *live;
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
static int pass_on_last(struct blame_live *live, const struct lock_snapshot *snapshot, u64 taken)
{
	struct ending ending = { .live = live };
	int err = stall_graph__init(&ending.graph, snapshot, &live->machine->namer);

	number_map__init(&ending.blocked);
	for_each_snapshot_task(task, snapshot) {
		if (!err && snapshot_task__is_blocked(task))
			err = hashmap__append(&ending.blocked,
					      lock_task_record__id(&task->dump->head.task), task);
	}
	if (live->machine->user)
		user_symbols__update(live->machine->user);
	live->join.snapshot = snapshot;
	err = err ?: stall_join__flush(&live->join, add_with_snapshot, &ending);

	for_each_snapshot_task(task, snapshot) {
		struct stall *stall;

		if (err || !snapshot_task__is_blocked(task) ||
		    (task->lock->kind == LOCK_PTHREAD_MUTEX && !live->machine->user) ||
		    stall_join__has_wait(&live->join, lock_task_record__id(&task->dump->head.task),
					 taken))
			continue;
		stall = stall_graph__stall(&ending.graph, task);
		err = stall ? blame_output__add(live->output, stall) : -ENOMEM;
	}
	hashmap__clear(&ending.blocked);
	stall_graph__exit(&ending.graph);
	return err;
}

static int finish_with_snapshot(struct blame_live *live)
{
	u64 taken = lock_watch__now(), threshold = live->output->run.threshold;
	struct lock_snapshot snapshot;
	int err, snapshot_err;

	snapshot_err = lock_snapshot__take(&snapshot, &live->machine->names, live->who,
					   min(threshold, (u64)NSEC_PER_SEC - 1));
	err = read_ongoing(live) ?: pass_on_last(live, &snapshot, taken);
	lock_snapshot__exit(&snapshot);
	return err ?: snapshot_err;
}

int blame_live__finish(struct blame_live *live)
{
	struct stall_run *run = &live->output->run;
	u64 losses[STALL_NR_LOSSES] = {};
	int err;

	/* Name what has come, before the snapshot gives processes and cgroups the time to go. */
	lock_waits__read(live->waits);
	err = pass_on(live, blame_output__add);
	/* What a snapshot finds has no times, and so no place on a timeline. */
	if (live->output->for_hold)
		err = err ?: read_ongoing(live) ?: pass_on(live, blame_output__add);
	else
		err = err ?: finish_with_snapshot(live);

	run->end_ns = lock_watch__now();
	lock_waits__losses(live->waits, losses);
	losses[LOSS_RECORDS] += live->join.nr_overwritten;
	memcpy(run->losses, losses, sizeof(losses));
	return blame_output__finish(live->output) ?: err;
}

static int start_user_symbols(struct blame_live *live)
{
	struct intlist *pids = live->output->filter.targets.pids;
	struct int_node *node;

	live->machine->user = user_symbols__new();
	if (!live->machine->user)
		return lock__error(BLAME,
				   "cannot follow the memory maps of processes, which --futex needs: %m.");
	for (node = pids ? intlist__first(pids) : NULL; node; node = intlist__next(node))
		user_symbols__read_maps(live->machine->user, node->i);
	return 0;
}

int blame_live__start(struct blame_live *live, const struct lock_waits_options *options)
{
	struct blame_output *output = live->output;
	int err = stall_records__init(&live->join.records) ?:
		  look_up_choices(&live->machine->kernel, &output->filter.locks);

	if (!err && options->futex)
		err = start_user_symbols(live);
	if (err)
		return err;
	live->join.namer = &live->machine->namer;
	live->waits = lock_waits__start(&live->machine->kernel, live->who, options, keep_record,
					&live->join);
	if (!live->waits || lock_save__open(&output->save, live->who))
		return -EINVAL;
	live->upkeep = lock_watch__now();
	output->run =
		(struct stall_run){ .threshold = options->threshold, .start_ns = live->upkeep };
	blame_output__start(output);
	return 0;
}

void blame_live__exit(struct blame_live *live)
{
	lock_waits__stop(live->waits);
	stall_records__exit(&live->join.records);
}

static int watch_until_the_end(struct blame_live *live, struct lock_watch *watch)
{
	bool busy = false;
	int err;

	pr_warning("Watching for waits of %g ms and more, with %zu MB in the kernel and up to %zu MB of records.\n",
		   (double)live->output->run.threshold / NSEC_PER_MSEC,
		   lock_waits__memory(live->waits) >> 20,
		   stall_records__memory() >> 20);
	err = lock_watch__start(watch);
	while (!err && lock_watch__goes_on(watch, busy)) {
		busy = false;
		err = blame_live__read(live, &busy);
	}
	return err ?: blame_live__finish(live);
}

/* @command is NULL-terminated, and may be empty. Return 0, or an error that has been reported. */
int blame__run_live(struct blame_output *output, const struct lock_waits_options *options,
		    const char **command)
{
	struct lock_machine machine;
	struct blame_live live = { .output = output, .machine = &machine, .who = BLAME };
	struct lock_watch watch;
	int err;

	if (lock_watch__init(&watch, BLAME, &output->filter.targets, command, output->interval) ||
	    lock_machine__open_for_stalls(&machine, BLAME))
		return -EINVAL;
	err = blame_live__start(&live, options) ?: picture_files__open(&output->files, BLAME) ?:
	      watch_until_the_end(&live, &watch);
	if (err == -ENOMEM)
		lock__error(BLAME, "out of memory.");
	lock_watch__exit(&watch);
	blame_live__exit(&live);
	lock_machine__close(&machine);
	return err;
}
