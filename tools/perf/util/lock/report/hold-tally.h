/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds the records of perf lock hold to a table as they come. With --exact, what a holder does
 * counts only if its hold does. So that is kept aside, as an "open" hold, until the hold's end.
 */
#ifndef PERF_LOCK_REPORT_HOLD_TALLY_H
#define PERF_LOCK_REPORT_HOLD_TALLY_H

#include "hold-stacks.h"
#include "pictures.h"

/**
 * struct hold_tally - the state of that
 * @run: says how; its start must be set before the first record
 * @table: gets the result
 * @namer: of the machine
 * @stacks: names those
 * @pictures: get the stacks and the holds too; the caller may set these before the first record
 * @drawn_from: the shortest hold that is put on a timeline; likewise
 * @open: the open holds
 * @nr_unended: how many were given up, as nothing more was heard of them
 * @nr_guessed: the read holds that another task ended, which may have meant another reader's
 * @err: 0, or -ENOMEM if something could not be added
 */
struct hold_tally {
	const struct hold_run *run;
	struct hold_table *table;
	struct lock_namer *namer;
	struct hold_stacks stacks;
	struct lock_pictures pictures;
	s64 drawn_from;
	struct hashmap open;
	u64 nr_unended;
	u64 nr_guessed;
	int err;
};

/* What is to become of the holds that have not ended. */
enum hold_settling {
	/* Nothing yet. */
	SETTLE_UPKEEP,
	/* Their time so far goes into the table. */
	SETTLE_INTERVAL,
	/* They are counted too. */
	SETTLE_LAST,
};

void hold_tally__init(struct hold_tally *tally, const struct hold_run *run,
		      struct hold_table *table, struct lock_namer *namer,
		      struct strlist *functions);
void hold_tally__add(void *tally, u32 type, const void *record);
int hold_tally__settle(struct hold_tally *tally, u64 time, enum hold_settling settling);
void hold_tally__exit(struct hold_tally *tally);

#endif /* PERF_LOCK_REPORT_HOLD_TALLY_H */
