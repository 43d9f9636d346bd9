// SPDX-License-Identifier: GPL-2.0
/* See hold-stacks.h. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/strlist.h"
#include "util/lock/kernel/number-map.h"
#include "util/lock/kernel/own-functions.h"
#include "util/lock/kernel/stalls.h"

#include "hold-stacks.h"

/* Beside OWN_*, the flags of a function. */
#define IS_WANTED	0x100
#define IS_INTERRUPT	0x200
#define IS_UNKNOWN	0x400
#define IS_PREEMPTION	0x800

#define IS_OWN		(OWN_WITH_CALLEES | OWN_ALONE)

void hold_stacks__init(struct hold_stacks *stacks, struct lock_namer *namer,
		       struct hold_table *table, struct strlist *wanted)
{
	*stacks = (struct hold_stacks){ .namer = namer, .table = table, .wanted = wanted };
	number_map__init(&stacks->functions);
	number_map__init(&stacks->flags);
}

static const char *name_of(struct hold_stacks *stacks, u64 addr)
{
	const char *name;

	if (hashmap__find(&stacks->functions, addr, &name))
		return name;
	name = hold_table__intern(stacks->table,
				  stacks->namer->function(stacks->namer, addr) ?: UNKNOWN_FUNCTION);
	stacks->out_of_memory |= !name || hashmap__add(&stacks->functions, addr, name);
	return name ?: UNKNOWN_FUNCTION;
}

static long flags_of(struct hold_stacks *stacks, const char *name)
{
	struct str_node *part = stacks->wanted ? strlist__first(stacks->wanted) : NULL;
	long flags;

	if (hashmap__find(&stacks->flags, name, &flags))
		return flags;
	flags = own_function__flags(name);
	if (wait_function__is_interrupt_entry(name))
		flags |= IS_INTERRUPT;
	if (strstarts(name, "preempt_schedule"))
		flags |= IS_PREEMPTION;
	if (!strcmp(name, UNKNOWN_FUNCTION))
		flags |= IS_UNKNOWN;
	for (; part; part = strlist__next(part)) {
		if (strstr(name, part->s))
			flags |= IS_WANTED;
	}
	stacks->out_of_memory |= !!hashmap__add(&stacks->flags, name, flags);
	return flags;
}

/* Was a sample with functions of these @flags in our code? An interrupt on top of that is not. */
static bool is_in_own_code(const long *flags, int nr)
{
	/* ftrace's trampolines have no symbol, and are called from the start of a lock function. */
	if (nr > 1 && flags[0] & IS_UNKNOWN && flags[1] & OWN_CALLER)
		return true;
	for (int i = 0; i < nr && !(flags[i] & IS_INTERRUPT); i++) {
		if (flags[i] & (i ? OWN_WITH_CALLEES : IS_OWN))
			return true;
	}
	return false;
}

/* The first function of a stack at a release that is outside our code and the unlock function. */
static int after_release(const long *flags, int nr)
{
	int at = 0;

	while (at < nr && !(flags[at] & OWN_ENTRY))
		at++;
	while (at < nr && flags[at] & (IS_OWN | OWN_CALLER | IS_UNKNOWN))
		at++;
	return at;
}

/* The same for a task that an interrupt or preempt_enable() has preempted. */
static int after_preemption(const long *flags, int nr)
{
	for (int at = 0; at + 1 < nr; at++) {
		if (flags[at] & (IS_INTERRUPT | IS_PREEMPTION))
			return at + 1;
	}
	return 0;
}

/* Fill in @stack from an @event of this @type. */
void hold_stacks__name(struct hold_stacks *stacks, enum hold_record_type type,
		       const struct hold_event *event, struct hold_stack *stack)
{
	const __u64 *frames = (const void *)&event->locks[event->nr_locks];
	bool interrupted = type == HOLD_RECORD_SAMPLE;
	const char *names[HOLD_MAX_FRAMES];
	long flags[HOLD_MAX_FRAMES];
	int nr, first = 0;

	/* A return address can be the first of the next function, so name the byte before it. */
	for (nr = 0; nr < event->nr_frames && frames[nr]; nr++) {
		names[nr] = name_of(stacks, frames[nr] - !interrupted);
		flags[nr] = flags_of(stacks, names[nr]);
		interrupted = flags[nr] & IS_INTERRUPT;
	}
	if (type == HOLD_RECORD_END)
		first = after_release(flags, nr);
	else if (event->flags & HOLD_EVENT_PREEMPTED)
		first = after_preemption(flags, nr);

	stack->in_own_code = type == HOLD_RECORD_SAMPLE && is_in_own_code(flags, nr);
	stack->wanted = !stacks->wanted;
	stack->nr = 0;
	for (int i = first; i < nr; i++) {
		stack->wanted |= !!(flags[i] & IS_WANTED);
		if (!(flags[i] & IS_OWN))
			stack->names[stack->nr++] = names[i];
	}
}

/* Call this now and then, as another module can come to be at an address, and at the end. */
void hold_stacks__forget(struct hold_stacks *stacks)
{
	hashmap__clear(&stacks->functions);
	hashmap__clear(&stacks->flags);
}
