/* SPDX-License-Identifier: GPL-2.0 */
/* The locks that were held at one sample, as reports get them. */
#ifndef PERF_LOCK_REPORT_LIST_H
#define PERF_LOCK_REPORT_LIST_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/list.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/record.h"

struct strlist;

/**
 * struct held_lock - one lock of a list
 * @name: such as "uts_sem"; equal names from one file are the same pointer
 * @type: as a filter spells it, with the mode if the kind has readers; shared as @name is
 * @terms: as in struct held_lock_record
 * @flags: HELD_LOCK_*
 */
struct held_lock {
	const char *name;
	const char *type;
	u16 terms;
	u8 flags;
};

/**
 * struct held_locks - the list of one sample
 * @node: in a bucket of struct held_join, while the list waits for its sample
 * @time: of that sample
 * @cpu: of that sample
 * @tid: of that sample
 * @nr: of @locks
 * @locks: outermost first
 */
struct held_locks {
	struct list_head node;
	u64 time;
	u32 cpu;
	u32 tid;
	int nr;
	struct held_lock locks[];
};

/* What is shown for a sample whose list was lost. */
#define HELD_LOCKS_UNKNOWN	"[unknown]"

#define HELD_LOCK_FULL_NAME_SIZE	(HELD_LOCK_NAME_SIZE + 16)

void held_lock__name(const struct held_lock_record *record, char name[HELD_LOCK_FULL_NAME_SIZE]);
int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record, bool rt,
		      struct strlist *names);
int held_locks__fprintf(const struct held_locks *list, FILE *out);
const char *held_locks__innermost(const struct held_locks *list);

#endif /* PERF_LOCK_REPORT_LIST_H */
