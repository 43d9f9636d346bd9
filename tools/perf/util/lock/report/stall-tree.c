// SPDX-License-Identifier: GPL-2.0
/*
 * The text of perf lock snapshot. Each blocked task is printed once, under the first holder of its
 * lock. At the root of a tree is a task that is not blocked, a lock whose holder is not known, or
 * one task of a cycle.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "util/bpf_skel/lock/kinds.h"

#include "stall-text.h"

/* A deeper tree is not indented further. */
#define MAX_INDENT	40

/**
 * struct branch - a blocked task in its tree
 * @up: the branch of its first holder, or NULL if that is not blocked or not known
 * @printed: it has been
 * @climbed: the search for the top of its tree has passed it
 */
struct branch {
	struct branch *up;
	bool printed;
	bool climbed;
};

/**
 * struct forest - all blocked tasks
 * @printer: for the text
 * @stalls: by their first holder, then their lock, then their waiter
 * @nr: of @stalls
 * @branches: one for each of @stalls
 */
struct forest {
	const struct lock_printer *printer;
	struct stall **stalls;
	size_t nr;
	struct branch *branches;
};

/* The id of the task that @stall is printed under, or 0. */
static s64 parent_of(const struct stall *stall)
{
	return stall->wait.holders ? stall->wait.holders->task.id : 0;
}

static int compare(s64 a, s64 b)
{
	return (a > b) - (a < b);
}

static int by_lock(const struct stall *a, const struct stall *b)
{
	return compare(parent_of(a), parent_of(b)) ?:
	       compare(a->wait.lock.address, b->wait.lock.address) ?:
	       compare(a->wait.lock.kind, b->wait.lock.kind);
}

static int by_parent(const void *left, const void *right)
{
	const struct stall *a = *(struct stall * const *)left, *b = *(struct stall * const *)right;

	return by_lock(a, b) ?: compare(!!a->wait.behind, !!b->wait.behind) ?:
	       compare(a->waiter.tid, b->waiter.tid);
}

/* The index of the first stall whose parent is not below @id. */
static size_t first_child(const struct forest *forest, s64 id)
{
	size_t low = 0, high = forest->nr;

	while (low < high) {
		if (parent_of(forest->stalls[(low + high) / 2]) < id)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low;
}

/* Is there a stall @i, and is it for a lock whose first holder is the task @id? */
static bool is_child(const struct forest *forest, size_t i, s64 id)
{
	return i < forest->nr && parent_of(forest->stalls[i]) == id;
}

/* Is stall @i for the same lock as the one before? Of a lock that was not found, none can say. */
static bool repeats_lock(const struct forest *forest, size_t i)
{
	const struct stall *stall = i && i < forest->nr ? forest->stalls[i] : NULL;

	return stall && (stall->wait.lock.address || stall->wait.holders) &&
	       !by_lock(stall, forest->stalls[i - 1]);
}

/* Is the stall after @i under the same task, or under the same lock that has no known holder? */
static bool has_next_sibling(const struct forest *forest, size_t i)
{
	s64 parent = parent_of(forest->stalls[i]);

	return parent ? is_child(forest, i + 1, parent) : repeats_lock(forest, i + 1);
}

static void start_line(const struct forest *forest, int indent, const char *text)
{
	fprintf(forest->printer->out, "\n%*s%s", min(indent, MAX_INDENT), "", text);
}

static void print_stack(const struct forest *forest, const struct lock_task *task, int indent)
{
	if (!task->stack.nr || !forest->printer->max_stack)
		return;
	start_line(forest, indent, "");
	lock_printer__stack(forest->printer, &task->stack, INT_MAX);
}

/* Print a task that holds a lock, with its state and stack. */
static void print_holder(const struct forest *forest, const struct stall_holder *holder, int indent)
{
	const struct lock_printer *printer = forest->printer;

	lock_printer__task(printer, &holder->task);
	fprintf(printer->out, ", %s", stall_state__phrase(holder->state));
	if (holder->preempted_by) {
		fputs(" while the CPU runs ", printer->out);
		lock_printer__task(printer, holder->preempted_by);
	}
	if (holder->waiting_for) {
		fputs(", waiting for ", printer->out);
		lock_printer__lock(printer, &holder->waiting_for->lock, true);
	}
	print_stack(forest, &holder->task, indent + 4);
}

/* Say what more there is to say of the holders of @wait, after the first. */
static void print_other_holders(const struct forest *forest, const struct stall_wait *wait,
				int indent)
{
	for_each_stall_holder(holder, wait) {
		if (holder == wait->holders)
			continue;
		start_line(forest, indent, "also held by ");
		print_holder(forest, holder, indent);
	}
	if (wait->why != LOCK_UNKNOWN) {
		start_line(forest, indent, wait->holders ? "other holders not known: " :
							   "holder not known: ");
		fputs(stall_wait__why_unknown(wait), forest->printer->out);
	}
	if (wait->hint) {
		start_line(forest, indent, "hint: ");
		lock_printer__task(forest->printer, wait->hint);
		fputs(" was the last to take it, and may have let go", forest->printer->out);
		print_stack(forest, wait->hint, indent + 4);
	}
}

/* Print the lock that stall @i is the first for, and its other holders. */
static void print_lock(const struct forest *forest, size_t i, int indent)
{
	static const char * const verbs[] = {
		[ROLE_OWNER] = "holds ",
		[ROLE_READER] = "reads ",
		[ROLE_WOKEN] = "has been woken to take ",
	};
	const struct stall_wait *wait = &forest->stalls[i]->wait;

	/* Of a lock with very many holders, only one stall has them all. */
	while (wait->why == STALL_TOO_MANY && repeats_lock(forest, ++i))
		wait = &forest->stalls[i]->wait;
	if (wait->holders)
		start_line(forest, indent, verbs[wait->holders->role]);
	lock_printer__lock(forest->printer, &wait->lock, false);
	print_other_holders(forest, wait, indent + 2);
}

/* Return false if the waiter of stall @i is the root, and so has been printed already. */
static bool print_waiter(struct forest *forest, size_t i, int indent)
{
	const struct stall *stall = forest->stalls[i];
	FILE *out = forest->printer->out;

	start_line(forest, indent, "waiter  ");
	lock_printer__task(forest->printer, &stall->waiter);
	lock_printer__mode(forest->printer, &stall->wait.lock);
	if (stall->wait.behind)
		fprintf(out, ", behind the writer %" PRId64, stall->wait.behind->tid);
	if (forest->branches[i].printed) {
		fputs(", which closes the cycle", out);
		return false;
	}
	forest->branches[i].printed = true;
	if (stall->deadlock)
		fputs(", in the deadlock", out);
	print_stack(forest, &stall->waiter, indent + 8);
	return true;
}

/*
 * Print all that is below a root. Stall @i is the first there, and its lock is at @indent. A chain
 * can be as long as there are tasks, so this climbs back up by the branches, and does not recurse.
 */
static void print_below(struct forest *forest, size_t i, int indent)
{
	const int top = indent;

	for (;;) {
		s64 id = forest->stalls[i]->waiter.id;

		if (!repeats_lock(forest, i))
			print_lock(forest, i, indent);
		if (print_waiter(forest, i, indent + 2) &&
		    is_child(forest, first_child(forest, id), id)) {
			i = first_child(forest, id);
			indent += 4;
			continue;
		}
		while (!has_next_sibling(forest, i)) {
			if (indent == top)
				return;
			i = forest->branches[i].up - forest->branches;
			indent -= 4;
		}
		i++;
	}
}

/* Print the tree that has stall @i in it. */
static void print_tree(struct forest *forest, size_t i)
{
	const struct lock_printer *printer = forest->printer;
	struct branch *top = &forest->branches[i];
	const struct stall *stall;

	/* This ends at the top, or at the first task of a cycle that it comes to again. */
	for (; top->up && !top->climbed; top = top->up)
		top->climbed = true;
	i = top - forest->branches;
	stall = forest->stalls[i];

	if (top->up) {
		/* A cycle through a semaphore is no deadlock. */
		fputs(stall->deadlock ? "DEADLOCK  " : "", printer->out);
		lock_printer__task(printer, &stall->waiter);
		fputs(", waiting for ", printer->out);
		lock_printer__lock(printer, &stall->wait.lock, true);
		print_stack(forest, &stall->waiter, 4);
		top->printed = true;
		print_below(forest, first_child(forest, stall->waiter.id), 2);
	} else if (stall->wait.holders) {
		print_holder(forest, stall->wait.holders, 0);
		print_below(forest, first_child(forest, parent_of(stall)), 2);
	} else {
		while (repeats_lock(forest, i))
			i--;
		print_below(forest, i, 0);
	}
	fputs("\n\n", printer->out);
}

/* Print the @nr @stalls, which this sorts, the deadlocks first. Return 0 or -ENOMEM. */
int stall_trees__print(struct stall **stalls, size_t nr, const struct lock_printer *printer)
{
	struct forest forest = { printer, stalls, nr, calloc(nr + 1, sizeof(struct branch)) };

	if (!forest.branches)
		return -ENOMEM;
	if (nr)
		qsort(stalls, nr, sizeof(*stalls), by_parent);
	for (size_t i = 0; i < nr; i++) {
		s64 id = stalls[i]->waiter.id;

		for (size_t child = first_child(&forest, id); is_child(&forest, child, id); child++)
			forest.branches[child].up = &forest.branches[i];
	}
	for (size_t i = 0; i < nr; i++) {
		if (!forest.branches[i].printed && stalls[i]->deadlock)
			print_tree(&forest, i);
	}
	for (size_t i = 0; i < nr; i++) {
		if (!forest.branches[i].printed)
			print_tree(&forest, i);
	}
	free(forest.branches);
	return 0;
}
