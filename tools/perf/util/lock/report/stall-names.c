// SPDX-License-Identifier: GPL-2.0
/* See stall-names.h. */
#include <string.h>
#include <linux/kernel.h>

#include "util/lock/kernel/stalls.h"

#include "list.h"
#include "stall-names.h"

#define KERNEL_FRAMES_OF_USER	2

/* A task_struct's address can be reused, but not by a task that starts in the same nanosecond. */
s64 stall_task_record__id(const struct stall_task_record *record)
{
	return record->address * 0x61c8864680b583ebULL + record->start_time;
}

/* Fill in all of @task but its stack. */
void stall_task__name(struct stall_task *task, struct stall *stall, struct stall_namer *namer,
		      const struct stall_task_record *record)
{
	const char *cgroup = namer->cgroup(namer, record->cgroup, record->cgroup_id);
	char comm[sizeof(record->comm) + 1] = "";

	memcpy(comm, record->comm, sizeof(record->comm));
	task->id = stall_task_record__id(record);
	task->comm = stall__strdup(stall, comm);
	task->cgroup = stall__strdup(stall, cgroup);
	task->pid = record->pid ?: (s64)STALL_UNKNOWN;
	task->tid = record->tid ?: (s64)STALL_UNKNOWN;
	task->policy = record->policy;
	task->prio = record->prio;
}

/* A task with no stack, or NULL. */
struct stall_task *stall_task__new(struct stall *stall, struct stall_namer *namer,
				   const struct stall_task_record *record)
{
	struct stall_task *task = stall__alloc(stall, sizeof(*task));

	if (task)
		stall_task__name(task, stall, namer, record);
	return task;
}

/* Set the stack of @task, whose other fields are filled in. @flags are STACK_*. */
void stall_stack__name(struct stall_task *task, struct stall *stall, struct stall_namer *namer,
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

/* Fill in @lock. Its @kind may be STALL_UNKNOWN. */
void stall_lock__name(struct stall_lock *lock, struct stall *stall, struct stall_namer *namer,
		      const struct held_lock_record *record, int kind, enum lock_mode mode)
{
	/* Without PREEMPT_RT most raw spinlocks are a spinlock_t, and none can be told apart. */
	int named_as = kind == LOCK_RAW_SPINLOCK && !namer->rt ? LOCK_RT_SPINLOCK : kind;
	char name[HELD_LOCK_FULL_NAME_SIZE];

	held_lock__name(record, name);
	*lock = (struct stall_lock){
		.name = record->addr ? stall__strdup(stall, name) : NULL,
		.type = kind == LOCK_PTHREAD_MUTEX ? "pthread-mutex" : NULL,
		.kind = kind,
		.mode = mode,
		.spins = kind == LOCK_RAW_SPINLOCK || (kind == LOCK_RWLOCK && !namer->rt),
		.address = record->addr,
	};
	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		if ((int)lock_kinds[i].kind == named_as)
			lock->type = lock_kinds[i].name;
	}
}
