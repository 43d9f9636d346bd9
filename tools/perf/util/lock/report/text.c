// SPDX-License-Identifier: GPL-2.0
/* See text.h. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>

#include "util/printable.h"

#include "text.h"

/* With three digits, as in "803 ms" or "2.41 s". */
struct lock_time_text lock_time__text(s64 ns)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	struct lock_time_text time = { "-" };
	double value = ns;
	int unit = 0;

	for (; unit < 3 && value >= 999.5; unit++)
		value /= 1000;
	if (ns != LOCK_UNKNOWN)
		snprintf(time.text, sizeof(time.text), "%.*f %s",
			 !unit || value >= 99.95 ? 0 : value < 9.995 ? 2 : 1, value, units[unit]);
	return time;
}

void lock_printer__time(const struct lock_printer *printer, s64 ns)
{
	fputs(lock_time__text(ns).text, printer->out);
}

/* A name that a user or a file has chosen, or that is not known. */
void lock_printer__name(const struct lock_printer *printer, const char *name)
{
	char *safe = name ? printable_name(name, false, NULL) : NULL;

	fputs(safe ?: "[unknown]", printer->out);
	free(safe);
}

/* Such as "db-writer 412  /app  FIFO 90". The usual policy and priority are left out. */
void lock_printer__task(const struct lock_printer *printer, const struct lock_task *task)
{
	const char *policy = lock_task__policy(task);

	lock_printer__name(printer, task->comm);
	if (task->tid != LOCK_UNKNOWN)
		fprintf(printer->out, " %" PRId64, task->tid);
	fputs("  ", printer->out);
	lock_printer__name(printer, task->cgroup);
	if (task->policy == LOCK_UNKNOWN)
		return;
	if (policy && task->policy)
		fprintf(printer->out, "  %s", policy);
	if (lock_task__rt_priority(task))
		fprintf(printer->out, " %d", lock_task__rt_priority(task));
	if (lock_task__nice(task))
		fprintf(printer->out, "  nice %d", lock_task__nice(task));
}

/* The innermost @max functions, or as many as @printer allows if that is fewer. */
void lock_printer__stack(const struct lock_printer *printer, const struct lock_stack *stack,
			  int max)
{
	for (int i = 0; i < stack->nr && i < max && i < printer->max_stack; i++) {
		fputs(i ? " < " : "", printer->out);
		lock_printer__name(printer, stack->names[i]);
	}
}

/* ", to read" or ", to write", for a kind of lock that has readers. */
void lock_printer__mode(const struct lock_printer *printer, const struct named_lock *lock)
{
	if (named_lock__has_readers(lock))
		fputs(lock->mode == LOCK_MODE_READ ? ", to read" : ", to write", printer->out);
}

/* Such as "mmap_lock (rwsem, to write) of db-writer 412". */
void lock_printer__lock(const struct lock_printer *printer, const struct named_lock *lock,
			 bool with_mode)
{
	lock_printer__name(printer, lock->name);
	fputs(" (", printer->out);
	lock_printer__name(printer, lock->type ?: "of unknown type");
	if (with_mode)
		lock_printer__mode(printer, lock);
	fputs(lock->instance ? ") of " : ")", printer->out);
	if (lock->instance)
		lock_printer__name(printer, lock->instance);
}
