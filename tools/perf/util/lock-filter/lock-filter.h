/* SPDX-License-Identifier: GPL-2.0 */
/*
 * lock_held() filter terms.
 *
 *   term.c      the text of a term
 *   symbol.c    a name -> an address
 *   kernel.c    the running kernel's lock layouts and functions, from its BTF
 *   compat.c    the differences between kernels
 *   evidence.c  an address -> the kinds of lock that it can be
 *   class.c     a slab cache or a class of lock -> how to recognise its members
 *   plan.c      each term -> a field to read, or a list of held locks to search
 *   hooks.c     the programs that keep such lists where the kernel does not
 *   tracker.c   one source of lists for the whole run, and the closing report
 */
#ifndef PERF_UTIL_LOCK_FILTER_H
#define PERF_UTIL_LOCK_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/lock-filter.h"

struct bpf_map;

/**
 * struct lock_term - one lock_held(), parsed but not yet looked up
 * @text: as it was typed, for messages
 * @symbol: the lock's name, or NULL
 * @nth: which of the symbols of that name, from 1 in address order; or 0
 * @offset: from @symbol, or else the address
 * @cache: the slab cache that the lock is in, or NULL
 * @class: an enum known_lock
 * @any_lock: there is no name or address
 * @sleeping: only the kinds whose holder can be switched out count
 * @spinlock_t: on PREEMPT_RT, raw spinlocks do not count
 * @contended: this is lock_contended()
 * @for_lists: nobody typed it; it is there so that all locks are listed, by name
 * @kinds: those that the stated type covers, or 0 if none was stated
 * @modes: a bit for each enum lock_mode that counts
 */
struct lock_term {
	char *text;
	char *symbol;
	unsigned int nth;
	u64 offset;
	char *cache;
	int class;
	bool any_lock;
	bool sleeping;
	bool spinlock_t;
	bool contended;
	bool for_lists;
	u32 kinds;
	u32 modes;
};

#define LOCK_ANY_MODE	(1 << LOCK_MODE_WRITE | 1 << LOCK_MODE_READ)

/* Why text was refused, and where in it. */
struct filter_error {
	const char *at;
	char message[256];
};

int filter_error__set(struct filter_error *error, const char *at, const char *fmt, ...)
	__printf(3, 4);

/* The distinct terms of this run, in all its events' filters. */
extern struct lock_term lock_terms[LOCK_MAX_TARGETS];
extern int nr_lock_terms;

bool lock_term__starts(const char *text);
int lock_term__parse(const char **text, struct filter_error *error);
void lock_terms__clear(void);
int lock_terms__add_for_lists(void);
bool lock_terms__want_lists(void);

bool lock_compat__syscall_filters_fail_open(void);

/* Do not use the kernel's tracker even if it is there. */
extern bool lock_tracker__force_hooks;

int lock_tracker__start(void);
int lock_tracker__share(struct lock_plan *plan, struct bpf_map *lists, struct bpf_map *shared);
void lock_tracker__in_use(void);
void lock_tracker__stop(void);

#endif /* PERF_UTIL_LOCK_FILTER_H */
