// SPDX-License-Identifier: GPL-2.0
/*
 * The part of the filter grammar that is inside a lock term:
 *
 *   term = FUNCTION "(" lock {":" (TYPE | MODE)} ")" [COMPARISON TIME]
 *   lock = TYPE | CLASS | STRUCT "." MEMBER | "&" CACHE ["+" OFFSET] | ADDRESS |
 *          ["&"] SYMBOL ["#" N] ["+" OFFSET] | SYMBOL ["#" N] "()"
 *
 * Only lock_held_for() has the comparison. A type may have "struct" before it. "&NAME" is taken for
 * a slab cache here, and the planner (run/plan.c) makes it a symbol if the kernel has no such
 * cache. A member, and a cache with an offset, are taken for a symbol until the planner finds none.
 */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "util/debug.h"

#include "term.h"

/* A function or a mode. Each table ends with a NULL name. */
struct keyword {
	const char *name;
	u32 modes;
	bool contended;
	bool timed;
};

static const struct keyword functions[] = {
	{ "lock_held",		 .modes = LOCK_ANY_MODE },
	{ "lock_held_read",	 .modes = 1 << LOCK_MODE_READ },
	{ "lock_held_shared",	 .modes = 1 << LOCK_MODE_READ },
	{ "lock_held_write",	 .modes = 1 << LOCK_MODE_WRITE },
	{ "lock_held_exclusive", .modes = 1 << LOCK_MODE_WRITE },
	{ "lock_contended",	 .modes = LOCK_ANY_MODE, .contended = true },
	{ "lock_held_for",	 .modes = LOCK_ANY_MODE, .timed = true },
	{ }
};

static const struct keyword modes[] = {
	{ "R",		.modes = 1 << LOCK_MODE_READ },
	{ "W",		.modes = 1 << LOCK_MODE_WRITE },
	{ "read",	.modes = 1 << LOCK_MODE_READ },
	{ "write",	.modes = 1 << LOCK_MODE_WRITE },
	{ }
};

/* Fill in @error with a message about the text at @at. Return -EINVAL. */
int filter_error__set(struct filter_error *error, const char *at, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vscnprintf(error->message, sizeof(error->message), fmt, args);
	va_end(args);
	error->at = at;
	return -EINVAL;
}

/* The row for the word at @s, or the one that ends @table. */
static const struct keyword *lookup(const struct keyword *table, const char *s)
{
	while (table->name && !lock_word__is(s, table->name))
		table++;
	return table;
}

static const char *after_word(const char *s)
{
	return skip_spaces(s + lock_word__length(s));
}

/* Take a whole word as a number, in @base unless it starts with 0x. */
static bool take_number(const char **s, int base, u64 *value)
{
	char *end;

	if (!isxdigit(**s))
		return false;
	errno = 0;
	*value = strtoull(*s, &end, strncasecmp(*s, "0x", 2) ? base : 16);
	if (errno || end != *s + lock_word__length(*s))
		return false;
	*s = skip_spaces(end);
	return true;
}

static int take_name(const char **s, char **name, struct filter_error *error)
{
	*name = strndup(*s, lock_word__length(*s));
	if (!*name)
		return filter_error__set(error, *s, "out of memory");
	*s = after_word(*s);
	return 0;
}

/*
 * A word that starts with a digit is an address, as no symbol does. A word that starts with a
 * letter is an address only if it has all 16 hex digits, so that "dead" is a symbol.
 */
static bool is_address(const char *s)
{
	return isdigit(*s) ||
	       (lock_word__length(s) == 16 && strspn(s, "0123456789abcdefABCDEF") == 16);
}

static const char *after_struct(const char *s)
{
	return lock_word__length(s) == strlen("struct") && strstarts(s, "struct") &&
	       lock_word__type(after_word(s)).kinds ? after_word(s) : s;
}

/* "#N", "+OFFSET" or "()" makes a word a symbol, even if a type has that name: mutex#1. */
static bool must_be_symbol(const char *s)
{
	return *after_word(s) == '#' || *after_word(s) == '+' || *after_word(s) == '(';
}

static int parse_symbol(struct lock_term *term, const char **s, struct filter_error *error)
{
	u64 nth;

	if (take_name(s, &term->symbol, error))
		return -EINVAL;
	if (**s == '#') {
		const char *number = skip_spaces(*s + 1);

		*s = number;
		if (!take_number(s, 10, &nth) || !nth || nth > INT_MAX)
			return filter_error__set(error, number,
						 "expected a number from 1 up after '#'");
		term->nth = nth;
	}
	if (**s == '(') {
		*s = skip_spaces(*s + 1);
		if (**s != ')')
			return filter_error__set(error, *s,
						 "expected ')'; a function is written as name()");
		*s = skip_spaces(*s + 1);
		term->function = true;
	} else if (**s == '+') {
		*s = skip_spaces(*s + 1);
		if (!take_number(s, 10, &term->offset))
			return filter_error__set(error, *s,
						 "expected an offset, in decimal or with 0x");
	}
	return 0;
}

static int parse_lock(struct lock_term *term, const char **s, struct filter_error *error)
{
	if (**s == '&') {
		*s = skip_spaces(*s + 1);
		if (!lock_word__length(*s))
			return filter_error__set(error, *s,
						 "expected a slab cache, such as &dentry, or a symbol");
		term->any_lock = !must_be_symbol(*s);
		term->may_be_cache = *after_word(*s) == '+';
		if (term->any_lock)
			return take_name(s, &term->cache, error);
	}
	*s = after_struct(*s);
	if (!lock_word__length(*s))
		return filter_error__set(error, *s,
					 "expected a lock: a symbol, an address, or a type such as mutex");
	if (is_address(*s)) {
		if (!take_number(s, 16, &term->offset))
			return filter_error__set(error, *s, "not a 64-bit hexadecimal address");
		return 0;
	}

	if (!must_be_symbol(*s)) {
		term->type = lock_word__type(*s);
		term->class = lock_word__class(*s);
	}
	term->any_lock = term->type.kinds || term->class;
	if (!term->any_lock)
		return parse_symbol(term, s, error);
	*s = after_word(*s);
	return 0;
}

/* The mode or the type after a colon. */
static int parse_suffix(struct lock_term *term, const char *s, struct filter_error *error)
{
	if (lookup(modes, s)->name) {
		term->modes &= lookup(modes, s)->modes;
		if (!term->modes)
			return filter_error__set(error, s,
						 "this asks for both read and write; leave the mode out to get either");
		return 0;
	}
	/* perf lock contention has this type, for those who spin. They spin for a mutex. */
	if (term->type.kinds == 1 << LOCK_MUTEX && lock_word__is(s, "spin"))
		return 0;
	if (term->type.kinds || term->class)
		return filter_error__set(error, s, "expected R or W after ':'");
	term->type = lock_word__type(s);
	if (!term->type.kinds)
		return filter_error__set(error, s,
					 "expected R, W or a type such as mutex after ':'");
	return 0;
}

/* The comparison after lock_held_for(). Times are whole nanoseconds, so "> N" is ">= N + 1". */
static int parse_limit(struct lock_term *term, const char **text, struct filter_error *error)
{
	const char *sign = skip_spaces(*text), *s;
	bool or_equal;
	u64 ns;

	if (*sign != '>' && *sign != '<')
		return filter_error__set(error, sign, "expected > or < and a time, as in > 5ms");
	or_equal = sign[1] == '=';
	s = skip_spaces(sign + 1 + or_equal);
	if (!lock_word__duration(&s, &ns))
		return filter_error__set(error, s, "expected " LOCK_DURATION_HINT);
	if (*sign == '>')
		term->min_ns = ns + !or_equal;
	else
		term->max_ns = ns + or_equal;
	term->timed = true;
	*text = s;
	return 0;
}

/* Does @text start with a name in functions[], such as lock_held? */
bool lock_term__starts(const char *text)
{
	return lookup(functions, text)->name;
}

/**
 * lock_term__parse - parse the term at *@text, and move past it
 * @term: filled in; it needs lock_term__exit(), also after an error
 * @text: for which lock_term__starts() is true
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int lock_term__parse(struct lock_term *term, const char **text, struct filter_error *error)
{
	const char *start = *text, *s = after_word(start);
	const struct keyword *function = lookup(functions, start);
	int err;

	*term = (struct lock_term){ .modes = function->modes, .contended = function->contended };
	if (*s != '(')
		return filter_error__set(error, s, "expected '(' and a lock");
	s = skip_spaces(s + 1);
	err = parse_lock(term, &s, error);
	while (!err && *s == ':') {
		s = after_struct(skip_spaces(s + 1));
		err = parse_suffix(term, s, error);
		s = after_word(s);
	}
	if (err)
		return err;
	if (*s != ')')
		return filter_error__set(error, s, "expected ')'; each term takes one lock");

	*text = s + 1;
	if (function->timed && parse_limit(term, text, error))
		return -EINVAL;
	term->text = strndup(start, *text - start);
	return term->text ? 0 : filter_error__set(error, start, "out of memory");
}

/*
 * Parse the first @len bytes of @item, which is from the list of a perf lock command's -L, or with
 * @types its -Y, as a lock_held() term. Return 0, or an error that has been reported.
 */
int lock_term__parse_item(struct lock_term *term, const char *item, int len, bool types)
{
	struct filter_error error;
	const char *rest;
	char *text;
	int err;

	if (asprintf(&text, "lock_held(%.*s)", len, item) < 0)
		return -ENOMEM;
	rest = text;
	err = lock_term__parse(term, &rest, &error);
	if (!err && *rest)
		err = filter_error__set(&error, rest,
					"only the name of a function has parentheses, as in name()");
	if (!err && types && !term->type.kinds)
		err = filter_error__set(&error, rest,
					"that is no type of lock, such as mutex or rwsem:R; -L takes names");
	if (!err && term->type.kinds & LOCK_RCU_KINDS)
		err = filter_error__set(&error, rest, "RCU is not in the lists; use lock_held()");
	if (err) {
		pr_err("'%.*s': %s.\n", len, item, error.message);
		lock_term__exit(term);
	}
	free(text);
	return err;
}

void lock_term__exit(struct lock_term *term)
{
	zfree(&term->text);
	zfree(&term->symbol);
	zfree(&term->cache);
}

static bool same_term(const struct lock_term *a, const struct lock_term *b)
{
	return !strcmp(a->symbol ?: "", b->symbol ?: "") && a->nth == b->nth &&
	       a->offset == b->offset && !strcmp(a->cache ?: "", b->cache ?: "") &&
	       a->class == b->class && a->type.kinds == b->type.kinds &&
	       a->type.sleeping == b->type.sleeping && a->type.spinlock_t == b->type.spinlock_t &&
	       a->function == b->function && a->may_be_cache == b->may_be_cache &&
	       a->modes == b->modes && a->any_lock == b->any_lock &&
	       a->contended == b->contended && a->for_lists == b->for_lists &&
	       a->min_ns == b->min_ns && a->max_ns == b->max_ns && a->narrows == b->narrows;
}

/* Return the number of @term in @query, or -E2BIG. A new term is moved there. */
int lock_query__add(struct lock_query *query, struct lock_term *term)
{
	for (int i = 0; i < query->nr_terms; i++) {
		if (same_term(term, &query->terms[i]))
			return i;
	}
	if (query->nr_terms == LOCK_MAX_TERMS)
		return -E2BIG;
	query->terms[query->nr_terms] = *term;
	*term = (struct lock_term){};
	return query->nr_terms++;
}

/* Add a last term that matches every lock but RCU, and is called @who. Errors are reported. */
int lock_query__add_lists(struct lock_query *query, const char *who)
{
	struct lock_term term = {
		.text = strdup(who),
		.type.kinds = LOCK_BLOCKING_KINDS,
		.modes = LOCK_ANY_MODE,
		.any_lock = true,
		.for_lists = true,
	};

	if (term.text && lock_query__add(query, &term) >= 0)
		return 0;
	lock_term__exit(&term);
	pr_err("%s counts as a lock term, and one run can have %d.\n", who, LOCK_MAX_TERMS);
	return -EINVAL;
}

bool lock_query__has_lists(const struct lock_query *query)
{
	return query->nr_terms && query->terms[query->nr_terms - 1].for_lists;
}

void lock_query__exit(struct lock_query *query)
{
	while (query->nr_terms)
		lock_term__exit(&query->terms[--query->nr_terms]);
}
