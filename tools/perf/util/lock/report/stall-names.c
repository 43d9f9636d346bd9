// SPDX-License-Identifier: GPL-2.0
/* See stall-names.h. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/lock/kernel/stalls.h"

#include "list.h"
#include "stall-names.h"

#define KERNEL_FRAMES_OF_USER	2

/* A task with no stack, or NULL. */
struct lock_task *lock_task__new(struct stall *stall, struct lock_namer *namer,
				   const struct lock_task_record *record)
{
	struct lock_task *task = stall__alloc(stall, sizeof(*task));

	if (task)
		lock_task__name(task, &stall->memory, namer, record);
	return task;
}

/* Set the stack of @task, whose other fields are filled in. @flags are STACK_*. */
void stall_stack__name(struct lock_task *task, struct stall *stall, struct lock_namer *namer,
		       const struct stall_frames *frames, int flags)
{
	const char *names[STALL_KERNEL_FRAMES + STALL_USER_FRAMES];
	bool exact = flags & STACK_OF_SAMPLE;
	int nr = 0;

	/* A return address can be the first of the next function, so name the byte before it. */
	for (int i = 0; i < STALL_KERNEL_FRAMES && frames->kernel[i]; i++) {
		const char *name = namer->function(namer, frames->kernel[i] - !exact);

		/* A task that was preempted was doing what the interrupt found it doing. */
		exact = !(flags & STACK_OF_WAITER) && wait_function__is_interrupt_entry(name);
		if (exact)
			nr = 0;
		else if (nr || !(flags & (STACK_OF_WAITER | STACK_OF_SLEEPER)) ||
			 !wait_function__find(name))
			names[nr++] = name;
	}
	for (int i = 0; flags & STACK_WITH_USER && i < STALL_USER_FRAMES && frames->user[i]; i++) {
		/* A system call says less than the code that made it. */
		if (!i)
			nr = min(nr, flags & STACK_OF_WAITER ? 0 : KERNEL_FRAMES_OF_USER);
		names[nr++] = namer->user_function(namer, task->pid, frames->user[i] - !!i);
	}

	task->stack.names = nr ? stall__alloc(stall, nr * sizeof(*names)) : NULL;
	task->stack.nr = task->stack.names ? nr : 0;
	for (int i = 0; i < task->stack.nr; i++)
		task->stack.names[i] = stall__strdup(stall, names[i] ?: UNKNOWN_FUNCTION);
}

/* The caller of the innermost lock functions in a waiter's @frames, or NULL. */
static const char *taker_in(struct lock_namer *namer, const __u64 frames[STALL_KERNEL_FRAMES])
{
	for (int i = 0; i < STALL_KERNEL_FRAMES && frames[i]; i++) {
		const char *name = namer->function(namer, frames[i] - 1);

		if (!wait_function__find(name))
			return name;
	}
	return NULL;
}

/* Fill in the names and the address of @lock, whose kind is set. A waiter for it has @frames. */
void stall_lock__name(struct named_lock *lock, struct stall *stall, struct lock_namer *namer,
		      const struct stall_lock *found, const __u64 frames[STALL_KERNEL_FRAMES])
{
	struct held_lock_name name = found->name;

	if (lock->kind != LOCK_PTHREAD_MUTEX && found->at.addr &&
	    !held_lock__has_own_name(&found->at, &name)) {
		scnprintf(name.text, sizeof(name.text), "%s", taker_in(namer, frames) ?: "");
		name.is_function = true;
	}
	named_lock__name(lock, &stall->memory, &found->at, &name);
}
