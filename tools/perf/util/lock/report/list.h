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
 * @name: such as "inode.i_rwsem"; equal names from one file are the same pointer
 * @place: see held_lock__place(); shared as @name is
 * @instance: which lock of its name it is, if there is more to say than @addr; likewise
 * @type: as a filter spells it, with the mode if the kind has readers; shared as @name is
 * @addr: where it was
 * @hold: as in struct held_lock_record
 * @flags: HELD_LOCK_*
 * @rt: the kernel was PREEMPT_RT
 */
struct held_lock {
	const char *name;
	const char *place;
	const char *instance;
	const char *type;
	u64 addr;
	u8 hold;
	u8 flags;
	bool rt;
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

/* It is a struct so that a function can return it. */
struct held_lock_text {
	char text[LOCK_NAME_SIZE + 32];
};

struct held_lock_text held_lock__place(const struct held_lock_record *record);
struct held_lock_text held_lock__name(const struct held_lock_record *record,
				      const struct held_lock_name *name);
bool held_lock__has_own_name(const struct held_lock_record *record,
			     const struct held_lock_name *name);
struct held_lock_text held_lock__instance(const struct held_lock_name *name);
int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record,
		      const struct held_lock_name *name, bool rt, struct strlist *names);
int held_locks__fprintf_names(const struct held_locks *list, FILE *out);
char *held_lock__json_instance(const struct held_lock *lock);
int held_locks__fprintf(const struct held_locks *list, FILE *out);
const char *held_locks__innermost(const struct held_locks *list);

#endif /* PERF_LOCK_REPORT_LIST_H */
