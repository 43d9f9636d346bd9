/* SPDX-License-Identifier: GPL-2.0 */
/* Names the stacks in the records of perf lock hold. */
#ifndef PERF_LOCK_REPORT_HOLD_STACKS_H
#define PERF_LOCK_REPORT_HOLD_STACKS_H

#include "hold-table.h"

struct strlist;

/**
 * struct hold_stacks - what is known of the addresses that have been in stacks
 * @namer: names a new one
 * @table: keeps the names
 * @wanted: -S, or NULL
 * @functions: from an address to its name
 * @flags: from such a name to its flags
 * @out_of_memory: some function could not be named
 */
struct hold_stacks {
	struct lock_namer *namer;
	struct hold_table *table;
	struct strlist *wanted;
	struct hashmap functions;
	struct hashmap flags;
	bool out_of_memory;
};

/**
 * struct hold_stack - the stack of one event
 * @nr: of @names
 * @names: innermost first, without the frames of our own code. They last as long as the table.
 * @in_own_code: a sample has found the task in the code that follows locks
 * @wanted: -S is not given, or one of its names is in a function here
 */
struct hold_stack {
	int nr;
	const char *names[HOLD_MAX_FRAMES];
	bool in_own_code;
	bool wanted;
};

void hold_stacks__init(struct hold_stacks *stacks, struct lock_namer *namer,
		       struct hold_table *table, struct strlist *wanted);
void hold_stacks__name(struct hold_stacks *stacks, enum hold_record_type type,
		       const struct hold_event *event, struct hold_stack *stack);
void hold_stacks__forget(struct hold_stacks *stacks);

#endif /* PERF_LOCK_REPORT_HOLD_STACKS_H */
