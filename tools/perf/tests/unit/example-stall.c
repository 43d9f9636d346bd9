// SPDX-License-Identifier: GPL-2.0
/* See example-stall.h. */
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>

#include "example-stall.h"
#include "util/bpf_skel/lock/kinds.h"

static struct lock_task task_of(const char *comm, s64 tid)
{
	return (struct lock_task){ tid + 1000, comm, "/", tid + 100, tid, SCHED_OTHER, 120 };
}

static struct stall_wait wait_for(const char *lock, s64 ns)
{
	return (struct stall_wait){
		.lock = { lock, .type = "mutex", LOCK_MUTEX, .address = 0xffffffff81000040 },
		.ns = ns, .unknown_ns = ns == LOCK_UNKNOWN ? ns : 0, .why = LOCK_UNKNOWN,
	};
}

struct stall *example__stall(const char *comm, s64 tid, const char *lock, s64 ns)
{
	struct stall *stall = stall__new();

	stall->waiter = task_of(comm, tid);
	stall->wait = wait_for(lock, ns);
	return stall;
}

struct stall_holder *example__holder(struct stall *stall, struct stall_wait *wait,
				     const char *comm, s64 tid, s64 ns, int state)
{
	struct stall_holder **link = &wait->holders;

	while (*link)
		link = &(*link)->next;
	*link = stall__new_holder(stall, ROLE_OWNER);
	(*link)->task = task_of(comm, tid);
	(*link)->held_ns = ns;
	(*link)->state = state;
	for (int i = 0; ns != LOCK_UNKNOWN && state != LOCK_UNKNOWN && i < STALL_NR_STATES; i++)
		(*link)->ns[i] = i == state ? ns : 0;
	return *link;
}

static struct lock_task *new_task(struct stall *stall, const char *comm, s64 tid)
{
	struct lock_task *task = stall__alloc(stall, sizeof(*task));

	*task = task_of(comm, tid);
	return task;
}

struct stall *example__full(const char *name)
{
	struct stall *stall = example__stall(name ?: "db", 1, name ?: "mmap_lock", 800 * MS);
	const char **names = stall__alloc(stall, 3 * sizeof(*names));
	struct stall_wait *wait = &stall->wait;
	struct stall_holder *holder;

	names[0] = name ?: "inner";
	names[1] = name ?: "outer";
	names[2] = name ?: "walk";
	stall->start_ns = 5;
	stall->flags = WAIT_ONGOING;
	stall->cpu = 3;
	stall->waiter.cgroup = name ?: "/app";
	stall->waiter.policy = SCHED_FIFO;
	stall->waiter.prio = 9;
	stall->waiter.stack = (struct lock_stack){ 2, names };
	wait->lock = (struct named_lock){
		wait->lock.name, .type = name ?: "rwsem", LOCK_RWSEM, LOCK_MODE_READ, false, 0xabc0
	};
	wait->unknown_ns = 80 * MS;
	wait->why = ROLE_STILL_READ;
	wait->behind = new_task(stall, name ?: "writer", 2);
	wait->hint = new_task(stall, name ?: "last", 3);

	holder = example__holder(stall, wait, name ?: "backup", 4, 600 * MS, STALL_ASLEEP);
	holder->role = ROLE_READER;
	holder->readers = 7;
	holder->waiting_for = stall__alloc(stall, sizeof(*wait));
	*holder->waiting_for = wait_for(name ?: "rtnl_mutex", 500 * MS);

	holder = example__holder(stall, holder->waiting_for, name ?: "ip", 5, 500 * MS,
				 STALL_RUNNABLE);
	memcpy(holder->ns, (s64[]){ 50 * MS, 25 * MS, 100 * MS, 275 * MS }, sizeof(holder->ns));
	holder->task.prio = 125;
	holder->task.stack = (struct lock_stack){ 1, names + 2 };
	holder->functions[0] = (struct stall_function){ name ?: "copy", 75 };
	holder->preempted_by = new_task(stall, name ?: "hog", 6);
	holder->preempted_by->policy = SCHED_RR;
	holder->preempted_by->prio = 49;

	example__holder(stall, wait, name ?: "next", 7, 120 * MS, LOCK_UNKNOWN)->role = ROLE_WOKEN;
	return stall;
}

static FILE *out;
static char *text;

FILE *example__out(void)
{
	static size_t size;

	free(text);
	out = open_memstream(&text, &size);
	return out;
}

const char *example__text(void)
{
	fclose(out);
	return text;
}

/* The sanitizer's strstr() would measure the rest of a long text for each match. */
int example__count(const char *whole, const char *part)
{
	int count = 0;

	for (size_t len = strlen(part); *whole; whole++)
		count += *whole == *part && !strncmp(whole, part, len);
	return count;
}

static void outline(const struct stall_wait *wait)
{
	if (wait->behind)
		fprintf(out, "^%" PRId64 " ", wait->behind->tid);
	for_each_stall_holder(holder, wait) {
		fprintf(out, "%" PRId64 "%s%s", holder->task.tid,
			holder->role == ROLE_READER ? "r" : holder->role == ROLE_WOKEN ? "w" : "",
			holder->closes_cycle ? "!" : "");
		if (holder->held_ns != LOCK_UNKNOWN)
			fprintf(out, ":%" PRId64, holder->held_ns);
		if (holder->waiting_for) {
			fputc('(', out);
			outline(holder->waiting_for);
			fputc(')', out);
		}
		fputs(holder->next || wait->why != LOCK_UNKNOWN ? " " : "", out);
	}
	if (wait->why != LOCK_UNKNOWN)
		fprintf(out, wait->unknown_ns < 0 ? "?" : "?:%" PRId64, wait->unknown_ns);
}

const char *example__outline(const struct stall_wait *wait)
{
	example__out();
	outline(wait);
	return example__text();
}
