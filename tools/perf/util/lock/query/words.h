/* SPDX-License-Identifier: GPL-2.0 */
/* The words for types and classes of lock, and the errors that all parts report. */
#ifndef PERF_LOCK_QUERY_WORDS_H
#define PERF_LOCK_QUERY_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/classes.h"
#include "util/bpf_skel/lock/kinds.h"

#define LOCK_DURATION_HINT	"a time from 1us to a day, with its unit: us, ms or s"

/* The first of @kinds that is not below @from, or -1. */
static inline int next_lock_kind(u32 kinds, int from)
{
	return __builtin_ffs(kinds & LOCK_ALL_KINDS & ~0U << from) - 1;
}

#define for_each_lock_kind(kind, kinds) \
	for (int kind = next_lock_kind(kinds, 0); kind >= 0; kind = next_lock_kind(kinds, kind + 1))

/**
 * struct lock_type - what the name of a type, such as "spinlock" or "any", stands for
 * @kinds: the bit mask of enum lock_kind that the name covers; 0 if the name is no type
 * @sleeping: only those of @kinds count whose holder can be switched out
 * @spinlock_t: on PREEMPT_RT, raw spinlocks do not count
 */
struct lock_type {
	u32 kinds;
	bool sleeping;
	bool spinlock_t;
};

/* The known name that is most like a misspelt one so far, and their edit distance. */
struct lock_suggestion {
	const char *name;
	int distance;
};

/* Such as "mutex or rwsem". It is a struct so that a function can return it. */
struct lock_kinds_name {
	char text[160];
};

size_t lock_word__length(const char *text);
bool lock_word__is(const char *text, const char *name);
struct lock_type lock_word__type(const char *text);
enum lock_class_id lock_word__class(const char *text);
bool lock_word__duration(const char **text, u64 *ns);

int lock_name__distance(const char *typed, const char *name);
struct lock_suggestion lock_name__suggest_word(const char *typed);
struct lock_kinds_name lock_kinds__name(u32 kinds);

int lock__error(const char *who, const char *fmt, ...) __printf(2, 3);

#endif /* PERF_LOCK_QUERY_WORDS_H */
