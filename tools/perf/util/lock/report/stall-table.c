// SPDX-License-Identifier: GPL-2.0
/*
 * The text of perf lock blame. Stalls are alike if their lock's name, their waiter's name and call
 * site, and their cause's name, state and function are. A group is shown by its longest stall.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "stall-text.h"

#define MAX_GROUPS	1024
/* A wait shows this many holders, and none with less than this share in percent but the first. */
#define MAX_HOLDERS	3
#define LEAST_SHARE	5
#define WAITER_FRAMES	3
/* The width of "holder  ". */
#define LABEL		8

/**
 * struct stall_group - stalls that are alike
 * @key: a hash of what they have in common
 * @nr: how many there are
 * @ns: their time in all
 * @longest: of them
 * @several_locks: their locks have one name, but not one instance
 */
struct stall_group {
	u64 key;
	u64 nr;
	u64 ns;
	struct stall *longest;
	bool several_locks;
};

static u64 mix(u64 hash, u64 value)
{
	return (hash ^ hash >> 29 ^ value) * 0x61c8864680b583ebULL;
}

static u64 mix_text(u64 hash, const char *text)
{
	while (text && *text)
		hash = mix(hash, *text++);
	return mix(hash, 0);
}

/* The threads of a pool differ only in their digits, as in kworker/3:1. */
static u64 mix_task(u64 hash, const struct lock_task *task, bool with_function)
{
	for (const char *c = task->comm; c && *c; c++) {
		if (*c < '0' || *c > '9')
			hash = mix(hash, *c);
	}
	hash = mix_text(hash, task->cgroup);
	return mix_text(hash, with_function && task->stack.nr ? task->stack.names[0] : NULL);
}

static u64 key_of(const struct stall *stall)
{
	const struct stall_holder *cause = stall__cause(stall);
	const struct named_lock *lock = &stall->wait.lock;
	u64 hash = mix_text(mix(mix(0, lock->kind), lock->mode), lock->name);

	hash = mix(mix(hash, stall->flags & ~WAIT_IN_COMMAND), stall->deadlock);
	hash = mix_task(mix(hash, stall->wait.ns == LOCK_UNKNOWN), &stall->waiter, true);
	if (!cause)
		return mix(hash, stall->wait.why);
	/* A task that runs, or is stopped while it does, is somewhere else each time. */
	return mix_task(mix(mix(hash, cause->state), cause->role), &cause->task,
			cause->state == STALL_ASLEEP);
}

/* A stall of unknown length began before perf did, and so is the worst. */
static u64 weight(const struct stall_group *group)
{
	return group->longest->wait.ns == LOCK_UNKNOWN ? ULLONG_MAX : group->ns;
}

/* Take over @stall. Return 0 or -ENOMEM. */
int stall_table__add(struct stall_table *table, struct stall *stall)
{
	struct stall_group *group, *least, new = {
		key_of(stall), 1, stall->wait.ns == LOCK_UNKNOWN ? 0 : stall->wait.ns, stall, false,
	};

	if (!table->groups)
		table->groups = calloc(MAX_GROUPS, sizeof(*table->groups));
	if (!table->groups) {
		stall__delete(stall);
		return -ENOMEM;
	}
	for (group = table->groups, least = &new; group < table->groups + table->nr; group++) {
		if (group->key == new.key) {
			bool longer = stall->wait.ns > group->longest->wait.ns;

			group->several_locks |= !!strcmp(stall->wait.lock.instance ?: "",
							 group->longest->wait.lock.instance ?: "");
			group->nr++;
			group->ns += new.ns;
			stall__delete(longer ? group->longest : stall);
			group->longest = longer ? stall : group->longest;
			return 0;
		}
		least = weight(group) < weight(least) ? group : least;
	}
	if (table->nr < MAX_GROUPS) {
		table->groups[table->nr++] = new;
		return 0;
	}
	table->nr_dropped += least->nr;
	table->dropped_ns += least->ns;
	stall__delete(least->longest);
	*least = new;
	return 0;
}

/* Rounded, and from 0 to 100 whatever numbers a file has. */
static int percent(double part, double whole)
{
	return part <= 0 || whole <= 0 ? 0 : part >= whole ? 100 : 100 * part / whole + 0.5;
}

/* Start a line with @label, which may be "". */
static void start_line(const struct lock_printer *printer, int indent, const char *label)
{
	fprintf(printer->out, "\n%*s%-*s", indent, "", LABEL, label);
}

/* Such as "throttled by its cgroup 94%, running 6%". */
static void print_states(const struct lock_printer *printer, const struct stall_holder *holder)
{
	bool done[STALL_NR_STATES] = {};
	s64 rest = holder->held_ns;

	if (holder->ns[holder->state] == LOCK_UNKNOWN) {
		fputs(stall_state__phrase(holder->state), printer->out);
		return;
	}
	for (int i = 0; i < STALL_NR_STATES; i++) {
		int top = -1;

		for (int state = 0; state < STALL_NR_STATES; state++) {
			if (!done[state] && (top < 0 || holder->ns[state] > holder->ns[top]))
				top = state;
		}
		done[top] = true;
		rest -= holder->ns[top];
		if (percent(holder->ns[top], holder->held_ns))
			fprintf(printer->out, "%s%s %d%%", i ? ", " : "", stall_state__phrase(top),
				percent(holder->ns[top], holder->held_ns));
	}
	if (percent(rest, holder->held_ns) >= LEAST_SHARE)
		fprintf(printer->out, ", not known %d%%", percent(rest, holder->held_ns));
}

static void print_activity(const struct lock_printer *printer, const struct stall *stall,
			   const struct stall_holder *holder, int indent)
{
	start_line(printer, indent, "");
	if (holder->state == LOCK_UNKNOWN)
		fputs("it is not known what it was doing", printer->out);
	else
		print_states(printer, holder);
	if (holder->preempted_by) {
		start_line(printer, indent, "");
		fputs(stall__is_inversion(stall, holder) ? "priority inversion: the CPU went to " :
							   "the CPU went to ", printer->out);
		lock_printer__task(printer, holder->preempted_by);
	}
	for (int i = 0; i < STALL_TOP_FUNCTIONS && holder->functions[i].name; i++) {
		if (!i)
			start_line(printer, indent, "");
		fputs(i ? ", " : "in ", printer->out);
		lock_printer__name(printer, holder->functions[i].name);
		fprintf(printer->out, " %" PRId64 "%%", holder->functions[i].percent);
	}
	if (holder->task.stack.nr && printer->max_stack && holder->role != ROLE_WOKEN) {
		start_line(printer, indent, "");
		lock_printer__stack(printer, &holder->task.stack, INT_MAX);
	}
}

static void print_wait(const struct lock_printer *printer, const struct stall *stall,
		       const struct stall_wait *wait, int indent);

static void print_holder(const struct lock_printer *printer, const struct stall *stall,
			 const struct stall_wait *wait, const struct stall_holder *holder,
			 int indent)
{
	int share = percent(holder->held_ns, wait->ns);
	bool timed = holder->held_ns != LOCK_UNKNOWN;
	FILE *out = printer->out;

	start_line(printer, indent, holder->role == ROLE_WOKEN ? "woken" : "holder");
	lock_printer__task(printer, &holder->task);
	if (holder->role == ROLE_WOKEN)
		fputs(", to take the lock", out);
	else if (holder->role == ROLE_READER && holder->readers > 1 && timed)
		fprintf(out, ", the last of %" PRId64 " readers", holder->readers);
	else if (holder->role == ROLE_READER)
		fputs(", a reader", out);
	if (timed && share <= 100 - LEAST_SHARE)
		fprintf(out, ", for %d%% of the wait", share);
	if (holder->closes_cycle) {
		fputs(", which closes the cycle", out);
		return;
	}
	print_activity(printer, stall, holder, indent);
	if (!holder->waiting_for)
		return;

	start_line(printer, indent, "");
	fputs("waiting ", out);
	if (timed)
		fprintf(out, "%d%% ", percent(holder->waiting_for->ns, holder->held_ns));
	fputs("for ", out);
	lock_printer__lock(printer, &holder->waiting_for->lock, true);
	print_wait(printer, stall, holder->waiting_for, indent + 2);
}

static void print_wait(const struct lock_printer *printer, const struct stall *stall,
		       const struct stall_wait *wait, int indent)
{
	int unknown = percent(wait->unknown_ns, wait->ns), shown = 0, others = 0;
	bool timed = wait->unknown_ns != LOCK_UNKNOWN;
	double others_ns = 0;

	if (wait->behind) {
		start_line(printer, indent, "behind");
		lock_printer__task(printer, wait->behind);
		fputs(", a writer that is queued first", printer->out);
	}
	for_each_stall_holder(holder, wait) {
		bool minor = timed && percent(holder->held_ns, wait->ns) < LEAST_SHARE;

		if (shown < MAX_HOLDERS && (!minor || (!shown && stall_wait__main_holder(wait)))) {
			print_holder(printer, stall, wait, holder, indent);
			shown++;
		} else {
			others++;
			others_ns += holder->held_ns;
		}
	}
	if (others && (!timed || percent(others_ns, wait->ns) >= LEAST_SHARE)) {
		start_line(printer, indent, "others");
		fprintf(printer->out, timed ? "%d more, for %d%% of the wait" : "%d more", others,
			percent(others_ns, wait->ns));
	}
	if (wait->why != LOCK_UNKNOWN && (!timed || unknown >= LEAST_SHARE)) {
		start_line(printer, indent, "holder");
		fputs("not known", printer->out);
		if (timed && unknown <= 100 - LEAST_SHARE)
			fprintf(printer->out, " for %d%% of the wait", unknown);
		fprintf(printer->out, ": %s", stall_wait__why_unknown(wait));
	}
	if (wait->hint) {
		start_line(printer, indent, "hint");
		lock_printer__task(printer, wait->hint);
		fputs(" was the last to take it, and may have let go", printer->out);
	}
}

static void print_group(const struct lock_printer *printer, const struct stall_group *group)
{
	const struct stall *stall = group->longest;
	FILE *out = printer->out;

	fprintf(out, "%" PRIu64 " stall%s, ", group->nr, group->nr == 1 ? "" : "s");
	if (stall->wait.ns == LOCK_UNKNOWN) {
		fputs("of unknown length", out);
	} else {
		lock_printer__time(printer, group->ns);
		if (group->nr > 1) {
			fputs(" in all, longest ", out);
			lock_printer__time(printer, stall->wait.ns);
		}
	}
	fputs(stall->deadlock ? ", in a deadlock" : stall->flags & WAIT_ONGOING ? ", ongoing" :
	      stall->flags & WAIT_FAILED ? ", given up" : "", out);
	fputs(", on ", out);
	lock_printer__lock(printer, &stall->wait.lock, true);
	if (group->several_locks && stall->wait.lock.instance)
		fputs(" and others", out);

	start_line(printer, 2, "waiter");
	if (stall->flags & WAIT_IN_INTERRUPT)
		fputs("an interrupt of ", out);
	lock_printer__task(printer, &stall->waiter);
	if (stall->waiter.stack.nr && printer->max_stack)
		fputs("     ", out);
	lock_printer__stack(printer, &stall->waiter.stack,
			     max(printer->max_stack / 2, WAITER_FRAMES));
	if (stall->flags & WAIT_SAMPLED) {
		start_line(printer, 2, "");
		fputs("found spinning by samples, so this may be several shorter waits", out);
	}
	print_wait(printer, stall, &stall->wait, 2);
	fputs("\n\n", out);
}

static int by_weight(const void *left, const void *right)
{
	const struct stall_group *a = left, *b = right;

	if (weight(a) != weight(b))
		return weight(a) < weight(b) ? 1 : -1;
	return (a->key > b->key) - (a->key < b->key);
}

/* Print the worst @max_groups, and say how much that leaves out. */
void stall_table__print(struct stall_table *table, const struct lock_printer *printer,
			int max_groups)
{
	u64 nr = table->nr_dropped, ns = table->dropped_ns;

	if (table->nr)
		qsort(table->groups, table->nr, sizeof(*table->groups), by_weight);
	for (int i = 0; i < table->nr; i++) {
		if (i < max_groups) {
			print_group(printer, &table->groups[i]);
		} else {
			nr += table->groups[i].nr;
			ns += table->groups[i].ns;
		}
	}
	if (!nr)
		return;
	fprintf(printer->out, "%" PRIu64 " more stall%s, ", nr, nr == 1 ? "" : "s");
	lock_printer__time(printer, ns);
	fputs(" in all\n\n", printer->out);
}

/* Make @table empty, which also frees it. */
void stall_table__clear(struct stall_table *table)
{
	while (table->nr)
		stall__delete(table->groups[--table->nr].longest);
	free(table->groups);
	*table = (struct stall_table){};
}
