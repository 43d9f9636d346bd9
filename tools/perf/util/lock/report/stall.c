// SPDX-License-Identifier: GPL-2.0
/* The memory of a stall, and what follows from its fields. See stall.h. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "stall.h"

const char * const stall_state_names[STALL_NR_STATES] = {
	[STALL_RUNNING] = "running",
	[STALL_ASLEEP] = "asleep",
	[STALL_THROTTLED] = "throttled",
	[STALL_RUNNABLE] = "runnable",
};

struct stall *stall__new(void)
{
	return zalloc(sizeof(struct stall));
}

/* A holder of which nothing is known yet, or NULL. */
struct stall_holder *stall__new_holder(struct stall *stall, enum stall_role role)
{
	struct stall_holder *holder = stall__alloc(stall, sizeof(*holder));

	if (!holder)
		return NULL;
	holder->role = role;
	holder->readers = holder->held_ns = holder->state = LOCK_UNKNOWN;
	for (int state = 0; state < STALL_NR_STATES; state++)
		holder->ns[state] = LOCK_UNKNOWN;
	return holder;
}

void stall_holder__add_span(struct stall_holder *holder, struct stall *stall, int state,
			    u64 start_ns, u64 end_ns)
{
	struct holder_span *spans = holder->spans;
	s64 nr = holder->nr_spans;

	if (start_ns >= end_ns)
		return;
	if (!(nr & (nr - 1))) {
		spans = stall__alloc(stall, (2 * nr ?: 1) * sizeof(*spans));
		if (!spans)
			return;
		if (nr)
			memcpy(spans, holder->spans, nr * sizeof(*spans));
	}
	spans[holder->nr_spans++] = (struct holder_span){ state, start_ns, end_ns };
	holder->spans = spans;
}

void stall__delete(struct stall *stall)
{
	if (stall)
		lock_arena__exit(&stall->memory);
	free(stall);
}

/* The holder that is most to blame for @wait, or NULL if for most of it none is known. */
const struct stall_holder *stall_wait__main_holder(const struct stall_wait *wait)
{
	return wait->ns != LOCK_UNKNOWN && wait->unknown_ns > wait->ns / 2 ? NULL : wait->holders;
}

/* The wait that @holder spent most of its time in, or NULL. */
const struct stall_wait *stall_holder__next_wait(const struct stall_holder *holder)
{
	const struct stall_wait *wait = holder->waiting_for;

	if (!wait || wait->ns == LOCK_UNKNOWN || wait->ns >= holder->held_ns / 2)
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
	case LOCK_UNKNOWN:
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

/* @state is an enum stall_state, or LOCK_UNKNOWN. */
const char *stall_state__phrase(int state)
{
	if (state == LOCK_UNKNOWN)
		return "in an unknown state";
	return state == STALL_THROTTLED ? "throttled by its cgroup" : stall_state_names[state];
}

/* Move to @stall the holders and the memory of @other, which is the same wait without times. */
void stall__take_holders(struct stall *stall, struct stall *other)
{
	stall->wait.holders = other->wait.holders;
	stall->wait.behind = stall->wait.behind ?: other->wait.behind;
	stall->wait.hint = other->wait.hint;
	if (stall->wait.holders) {
		stall->wait.unknown_ns = LOCK_UNKNOWN;
		stall->wait.why = other->wait.why;
	}
	lock_arena__take(&stall->memory, &other->memory);
}
