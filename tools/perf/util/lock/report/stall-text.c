// SPDX-License-Identifier: GPL-2.0
/* The phrases that stalls are printed with. See stall-text.h. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/time64.h>

#include "util/printable.h"
#include "util/bpf_skel/lock/kinds.h"

#include "stall-text.h"

/* With three digits, as in "803 ms" or "2.41 s". */
void stall_printer__time(const struct stall_printer *printer, s64 ns)
{
	static const char * const units[] = { "us", "ms", "s" };
	double value = (double)ns / NSEC_PER_USEC;
	int unit = 0;

	for (; unit < 2 && value >= 999.5; unit++)
		value /= 1000;
	fprintf(printer->out, "%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value,
		units[unit]);
}

/* A name that a user or a file has chosen, or that is not known. */
void stall_printer__name(const struct stall_printer *printer, const char *name)
{
	char *safe = name ? printable_name(name, false, NULL) : NULL;

	fputs(safe ?: "[unknown]", printer->out);
	free(safe);
}

/* Such as "db-writer 412  /app  FIFO 90". The usual policy and priority are left out. */
void stall_printer__task(const struct stall_printer *printer, const struct stall_task *task)
{
	const char *policy = stall_task__policy(task);

	stall_printer__name(printer, task->comm);
	if (task->tid != STALL_UNKNOWN)
		fprintf(printer->out, " %" PRId64, task->tid);
	fputs("  ", printer->out);
	stall_printer__name(printer, task->cgroup);
	if (policy && task->policy)
		fprintf(printer->out, "  %s", policy);
	if (stall_task__rt_priority(task))
		fprintf(printer->out, " %d", stall_task__rt_priority(task));
	if (stall_task__nice(task))
		fprintf(printer->out, "  nice %d", stall_task__nice(task));
}

/* The innermost @max functions, or as many as @printer allows if that is fewer. */
void stall_printer__stack(const struct stall_printer *printer, const struct stall_stack *stack,
			  int max)
{
	for (int i = 0; i < stack->nr && i < max && i < printer->max_stack; i++) {
		fputs(i ? " < " : "", printer->out);
		stall_printer__name(printer, stack->names[i]);
	}
}

/* ", to read" or ", to write", for a kind of lock that has readers. */
void stall_printer__mode(const struct stall_printer *printer, const struct stall_lock *lock)
{
	if ((u64)lock->kind < LOCK_NR_KINDS && lock_kinds_with(KIND_READERS) >> lock->kind & 1)
		fputs(lock->mode == LOCK_MODE_READ ? ", to read" : ", to write", printer->out);
}

/* Such as "mmap_lock (rwsem, to write)". */
void stall_printer__lock(const struct stall_printer *printer, const struct stall_lock *lock,
			 bool with_mode)
{
	stall_printer__name(printer, lock->name);
	fputs(" (", printer->out);
	stall_printer__name(printer, lock->type ?: "of unknown type");
	if (with_mode)
		stall_printer__mode(printer, lock);
	fputc(')', printer->out);
}

/* @state is an enum stall_state, or STALL_UNKNOWN. */
const char *stall_state__phrase(int state)
{
	if (state == STALL_UNKNOWN)
		return "in an unknown state";
	return state == STALL_THROTTLED ? "throttled by its cgroup" : stall_state_names[state];
}
