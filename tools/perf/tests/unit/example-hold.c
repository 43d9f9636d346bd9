// SPDX-License-Identifier: GPL-2.0
/* See example-hold.h. */
#include <limits.h>
#include <linux/zalloc.h>

#include "example-hold.h"

struct hold_key example__mutex(const char *name, s64 address, s64 tid)
{
	return (struct hold_key){
		.lock = { name, name, NULL, "mutex", LOCK_MUTEX, LOCK_MODE_WRITE, false, address },
		.task = { tid, "t", tid % 2 ? "/odd" : "/even", tid, tid, .prio = 120 },
	};
}

void example__add_hold(struct hold_row *row, s64 ns)
{
	row->sums[SUM_HELD] += ns;
	row->sums[SUM_COUNTED] += ns;
	hold_row__count(row, hold_bucket(ns), 1);
	row->max_ns = ns > row->max_ns ? ns : row->max_ns;
}

void example__add_row(struct hold_table *table)
{
	static const char *stack[] = { "f", "g" };
	struct hold_key key = example__mutex("a", 0x1000, 7);
	struct hold_example *example = zalloc(sizeof(*example));
	struct hold_row *row;

	key.lock.type = "rwsem";
	key.lock.kind = LOCK_RWSEM;
	row = hold_table__row(table, &key);
	for (int i = 0; i < 3; i++)
		example__add_hold(row, 3 * MS);
	example__add_hold(row, 91 * MS);
	hold_row__add_sample(row, "first", 0, 6 * MS);
	hold_row__add_sample(row, "second", HELD_LOCK_AWAITED, 3 * MS);
	hold_row__add_sample(row, NULL, 0, 1 * MS);
	row->sums[SUM_OFF_CPU] = row->sums[SUM_PLACED] = 80 * MS;
	row->sums[SUM_SWITCHES] = 7;
	hold_row__add_share(row, SHARE_ASLEEP, &(struct hold_share){ { "nap", "f" }, 60 * MS });
	hold_row__add_share(row, SHARE_PREEMPTED, &(struct hold_share){ { "loop" }, 20 * MS });
	*example = (struct hold_example){ 1, key.task, 1500 * MS, 91 * MS };
	example->task.stack = (struct lock_stack){ 2, stack };
	hold_row__add_example(row, example);
}

const char *example__print(struct hold_table *table, struct hold_format format)
{
	static char text[1 << 20];

	*text = '\0';
	format.printer = (struct lock_printer){ fmemopen(text, sizeof(text), "w"), 6 };
	format.by = table->by;
	format.max_rows = format.max_rows ?: INT_MAX;
	if (hold_table__print(table, &format))
		fputs("(failed)", format.printer.out);
	fclose(format.printer.out);
	return text;
}
