/* SPDX-License-Identifier: GPL-2.0 */
/* A lock term is one lock_held() or its like. A query is all the terms of a run. */
#ifndef PERF_LOCK_QUERY_TERM_H
#define PERF_LOCK_QUERY_TERM_H

#include <linux/types.h>

#include "util/bpf_skel/lock/query.h"

#include "words.h"

#define LOCK_ANY_MODE	(1 << LOCK_MODE_WRITE | 1 << LOCK_MODE_READ)

/**
 * struct lock_term - one term, parsed but not yet looked up in the kernel
 * @text: as it was typed, for messages
 * @symbol: the lock's name, which may be a struct and its member; or NULL
 * @nth: which of the symbols of that name, from 1 in address order; or 0
 * @offset: from @symbol, or with no @symbol the lock's address
 * @cache: the slab cache that the lock is in, or NULL
 * @class: that the lock is of, or LOCK_CLASS_NONE
 * @type: the type of lock that the term states, if any
 * @modes: a bit for each enum lock_mode that counts
 * @min_ns: for lock_held_for(), how long the lock must have been held
 * @max_ns: how long it may have been held, plus 1; or 0
 * @function: @symbol is the function that takes the locks, which have no other name
 * @may_be_cache: @symbol had & before it, and so is a slab cache if it is no variable
 * @any_lock: the term has no name or address, and so is about many locks
 * @contended: this is lock_contended()
 * @timed: the start of each hold must be known
 * @narrows: the term is from -Y. It needs no source, and leaves out the other terms' other types.
 * @for_lists: the user did not type this term; --held-locks adds it to track every lock
 */
struct lock_term {
	char *text;
	char *symbol;
	unsigned int nth;
	u64 offset;
	char *cache;
	enum lock_class_id class;
	struct lock_type type;
	u32 modes;
	u64 min_ns;
	u64 max_ns;
	bool function;
	bool may_be_cache;
	bool any_lock;
	bool contended;
	bool timed;
	bool narrows;
	bool for_lists;
};

/* The distinct terms in the filters of all events, numbered in the order in which they came. */
struct lock_query {
	struct lock_term terms[LOCK_MAX_TERMS];
	int nr_terms;
};

/* Why a filter's text was refused, and where in it. */
struct filter_error {
	const char *at;
	char message[256];
};

int filter_error__set(struct filter_error *error, const char *at, const char *fmt, ...)
	__printf(3, 4);

bool lock_term__starts(const char *text);
int lock_term__parse(struct lock_term *term, const char **text, struct filter_error *error);
int lock_term__parse_item(struct lock_term *term, const char *item, int len, bool types);
void lock_term__exit(struct lock_term *term);

int lock_query__add(struct lock_query *query, struct lock_term *term);
int lock_query__add_lists(struct lock_query *query, const char *who);
bool lock_query__has_lists(const struct lock_query *query);
void lock_query__exit(struct lock_query *query);

#endif /* PERF_LOCK_QUERY_TERM_H */
