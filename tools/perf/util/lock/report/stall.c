// SPDX-License-Identifier: GPL-2.0
/* The memory of a stall, and what follows from its fields. See stall.h. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "stall.h"

#define MAX_RT_PRIO	100
#define NICE_0_PRIO	120

const char * const stall_state_names[STALL_NR_STATES] = {
	[STALL_RUNNING] = "running",
	[STALL_ASLEEP] = "asleep",
	[STALL_THROTTLED] = "throttled",
	[STALL_RUNNABLE] = "runnable",
};

struct stall_block {
	struct stall_block *next;
	u64 data[];
};

struct stall *stall__new(void)
{
	return zalloc(sizeof(struct stall));
}

/* Zeroed memory that lasts as long as @stall. If there is none, note that and return NULL. */
void *stall__alloc(struct stall *stall, size_t size)
{
	struct stall_block *block = zalloc(sizeof(*block) + size);

	if (!block) {
		stall->out_of_memory = true;
		return NULL;
	}
	block->next = stall->blocks;
	stall->blocks = block;
	return block->data;
}

/* @text may be NULL. */
const char *stall__strdup(struct stall *stall, const char *text)
{
	char *copy = text ? stall__alloc(stall, strlen(text) + 1) : NULL;

	return copy ? memcpy(copy, text, strlen(text)) : NULL;
}

/* A holder of which nothing is known yet, or NULL. */
struct stall_holder *stall__new_holder(struct stall *stall, enum stall_role role)
{
	struct stall_holder *holder = stall__alloc(stall, sizeof(*holder));

	if (!holder)
		return NULL;
	holder->role = role;
	holder->readers = holder->held_ns = holder->state = STALL_UNKNOWN;
	for (int state = 0; state < STALL_NR_STATES; state++)
		holder->ns[state] = STALL_UNKNOWN;
	return holder;
}

void stall__delete(struct stall *stall)
{
	struct stall_block *block;

	while (stall && (block = stall->blocks)) {
		stall->blocks = block->next;
		free(block);
	}
	free(stall);
}

/* The holder that is most to blame for @wait, or NULL if for most of it none is known. */
const struct stall_holder *stall_wait__main_holder(const struct stall_wait *wait)
{
	return wait->ns != STALL_UNKNOWN && wait->unknown_ns > wait->ns / 2 ? NULL : wait->holders;
}

/* The wait that @holder spent most of its time in, or NULL. */
const struct stall_wait *stall_holder__next_wait(const struct stall_holder *holder)
{
	const struct stall_wait *wait = holder->waiting_for;

	if (!wait || wait->ns == STALL_UNKNOWN || wait->ns >= holder->held_ns / 2)
		return wait;
	if (holder->state == STALL_ASLEEP && wait->ns >= holder->ns[STALL_ASLEEP] / 2)
		return wait;
	return NULL;
}

/* The task at the end of the chain, or NULL if that is not known. */
const struct stall_holder *stall__cause(const struct stall *stall)
{
	const struct stall_wait *wait = &stall->wait;
	const struct stall_holder *holder;

	do {
		holder = stall_wait__main_holder(wait);
		wait = holder ? stall_holder__next_wait(holder) : NULL;
	} while (wait);
	return holder;
}

/* Was @holder kept off the CPU by a task that the waiter, a real-time one, outranks? */
bool stall__is_inversion(const struct stall *stall, const struct stall_holder *holder)
{
	return holder->state == STALL_RUNNABLE && holder->preempted_by &&
	       holder->task.id != stall->waiter.id && stall->waiter.prio < MAX_RT_PRIO &&
	       stall->waiter.prio < holder->preempted_by->prio;
}

/* Why no holder is known for some of @wait, or NULL if they all are. */
const char *stall_wait__why_unknown(const struct stall_wait *wait)
{
	switch (wait->why) {
	case STALL_UNKNOWN:
		return NULL;
	case ROLE_STILL_READ:
		return "readers had it, and the kernel does not record who they are";
	case ROLE_STILL_HELD:
		return "it is still held, and this type of lock records no holder";
	case ROLE_INTERRUPT:
		return "an interrupt released it, and this type of lock records no holder";
	case ROLE_EXITED:
		return "its owner has exited without releasing it";
	case ROLE_NOT_LISTED:
		return "its owner has exited, or is outside perf's PID namespace";
	case ROLE_SPINS:
		return "a lock that spins records no holder";
	case STALL_TOO_DEEP:
		return "the chain is too long to follow";
	case STALL_TOO_MANY:
		return "there are too many to list";
	default:
		return "it was not seen to change hands";
	}
}

/* As chrt(1) has it, or NULL. */
const char *stall_task__policy(const struct stall_task *task)
{
	static const char * const names[] = {
		"OTHER", "FIFO", "RR", "BATCH", NULL, "IDLE", "DEADLINE", "EXT",
	};

	return (u64)task->policy < ARRAY_SIZE(names) ? names[task->policy] : NULL;
}

/* From 1 to 99 for FIFO and RR, and otherwise 0. */
int stall_task__rt_priority(const struct stall_task *task)
{
	return task->prio >= 0 && task->prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - task->prio : 0;
}

int stall_task__nice(const struct stall_task *task)
{
	return task->prio >= MAX_RT_PRIO ? task->prio - NICE_0_PRIO : 0;
}

/* Move to @stall the holders and the memory of @other, which is the same wait without times. */
void stall__take_holders(struct stall *stall, struct stall *other)
{
	struct stall_block **last = &stall->blocks;

	stall->wait.holders = other->wait.holders;
	stall->wait.behind = stall->wait.behind ?: other->wait.behind;
	stall->wait.hint = other->wait.hint;
	if (stall->wait.holders) {
		stall->wait.unknown_ns = STALL_UNKNOWN;
		stall->wait.why = other->wait.why;
	}
	while (*last)
		last = &(*last)->next;
	*last = other->blocks;
	other->blocks = NULL;
}
