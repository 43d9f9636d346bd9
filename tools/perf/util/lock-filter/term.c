// SPDX-License-Identifier: GPL-2.0
/*
 * The text of a lock term. Nothing here looks at the running kernel.
 *
 *   term = FUNCTION "(" lock {":" (TYPE | MODE)} ")"
 *   lock = TYPE | CLASS | "&" CACHE | ["&"] SYMBOL ["#" N] ["+" OFFSET] | ADDRESS
 *
 * A type may have "struct" before it. "&NAME" is taken for a cache here, and the planner
 * makes it a symbol if there is no such cache.
 */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "util/debug.h"
#include "util/levenshtein.h"

#include "internal.h"
#include "names.h"

struct lock_term lock_terms[LOCK_MAX_TARGETS];
int nr_lock_terms;

/* Beside the modes of a function. */
#define CONTENDED	(1U << 31)

static const struct keyword functions[] = {
	{ "lock_held",		 LOCK_ANY_MODE },
	{ "lock_held_read",	 1 << LOCK_MODE_READ },
	{ "lock_held_shared",	 1 << LOCK_MODE_READ },
	{ "lock_held_write",	 1 << LOCK_MODE_WRITE },
	{ "lock_held_exclusive", 1 << LOCK_MODE_WRITE },
	{ "lock_contended",	 LOCK_ANY_MODE | CONTENDED },
	{ }
};

static const struct keyword modes[] = {
	{ "R",		1 << LOCK_MODE_READ },
	{ "W",		1 << LOCK_MODE_WRITE },
	{ "read",	1 << LOCK_MODE_READ },
	{ "write",	1 << LOCK_MODE_WRITE },
	{ }
};

int filter_error__set(struct filter_error *error, const char *at, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vscnprintf(error->message, sizeof(error->message), fmt, args);
	va_end(args);
	error->at = at;
	return -EINVAL;
}

int lock_term__error(const struct lock_term *term, const char *fmt, ...)
{
	char message[1024];
	va_list args;

	va_start(args, fmt);
	vscnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	pr_err("%s: %s\n", term->text, message);
	return -EINVAL;
}

/* Write "mutex or rwsem" for those two. */
const char *lock_kinds__name(u32 kinds, char *buf, size_t size)
{
	size_t len = 0;

	buf[0] = '\0';
	for (const struct keyword *type = types; type->name; type++) {
		if (kinds & type->bits)
			len += scnprintf(buf + len, size - len, "%s%s", len ? " or " : "",
					 type->name);
		kinds &= ~type->bits;
	}
	return buf;
}

int lock_name__distance(const char *typed, const char *name)
{
	return levenshtein(typed, name, 1, 1, 1, 1);
}

/* The type or class that is spelled most like @name. */
const char *lock_types__nearest(const char *name, int *distance)
{
	const struct keyword *tables[] = { types, classes };
	const char *nearest = NULL;

	*distance = INT_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct keyword *word = tables[i]; word->name; word++) {
			int d = lock_name__distance(name, word->name);

			if (d < *distance) {
				*distance = d;
				nearest = word->name;
			}
		}
	}
	return nearest;
}

/* The compiler puts dots in the names of a function's static variables. */
static size_t word_length(const char *s)
{
	size_t len = 0;

	while (isalnum(s[len]) || (s[len] && strchr("_-.", s[len])))
		len++;
	return len;
}

static char fold(char c)
{
	return c == '_' ? '-' : tolower(c);
}

/* The bits of the keyword at @s, or 0. Case, and '-' or '_', make no difference. */
static u32 lookup(const struct keyword *table, const char *s)
{
	size_t len = word_length(s);

	for (; table->name; table++) {
		size_t i = 0;

		while (i < len && fold(s[i]) == fold(table->name[i]))
			i++;
		if (i == len && !table->name[i])
			return table->bits;
	}
	return 0;
}

static const char *after_word(const char *s)
{
	return skip_spaces(s + word_length(s));
}

/* Take a whole word as a number, in @base unless it starts with 0x. */
static bool take_number(const char **s, int base, u64 *value)
{
	char *end;

	if (!isxdigit(**s))
		return false;
	errno = 0;
	*value = strtoull(*s, &end, strncasecmp(*s, "0x", 2) ? base : 16);
	if (errno || end != *s + word_length(*s))
		return false;
	*s = skip_spaces(end);
	return true;
}

/* No symbol starts with a digit, but "dead" could be one. */
static bool is_address(const char *s)
{
	return isdigit(*s) || (word_length(s) == 16 && strspn(s, "0123456789abcdefABCDEF") == 16);
}

static const char *after_struct(const char *s)
{
	return word_length(s) == strlen("struct") && strstarts(s, "struct") &&
	       lookup(types, after_word(s)) ? after_word(s) : s;
}

static void take_type(struct lock_term *term, const char *s)
{
	term->kinds = lookup(types, s) & LOCK_ALL_KINDS;
	term->spinlock_t = lookup(types, s) & SPINLOCK_T;
	term->sleeping = lookup(types, s) & SLEEPING;
}

static int parse_cache(struct lock_term *term, const char **s, struct filter_error *error)
{
	term->any_lock = true;
	term->cache = strndup(*s, word_length(*s));
	if (!term->cache)
		return filter_error__set(error, *s, "out of memory");
	*s = after_word(*s);
	return 0;
}

static int parse_lock(struct lock_term *term, const char **s, struct filter_error *error)
{
	u64 nth;

	if (**s == '&') {
		*s = skip_spaces(*s + 1);
		if (!word_length(*s))
			return filter_error__set(error, *s,
						 "expected a slab cache, such as &dentry, or a symbol");
		if (*after_word(*s) != '#' && *after_word(*s) != '+')
			return parse_cache(term, s, error);
	}
	*s = after_struct(*s);
	if (!word_length(*s))
		return filter_error__set(error, *s,
					 "expected a lock: a symbol, an address, or a type such as mutex");
	if (is_address(*s)) {
		if (!take_number(s, 16, &term->offset))
			return filter_error__set(error, *s, "not a 64-bit hexadecimal address");
		return 0;
	}

	/* A symbol that is spelled like a type can be had as mutex#1 or mutex+0. */
	if (*after_word(*s) != '#' && *after_word(*s) != '+') {
		take_type(term, *s);
		term->class = lookup(classes, *s);
	}
	term->any_lock = term->kinds || term->class;
	if (!term->any_lock) {
		term->symbol = strndup(*s, word_length(*s));
		if (!term->symbol)
			return filter_error__set(error, *s, "out of memory");
	}
	*s = after_word(*s);

	if (**s == '#') {
		const char *number = skip_spaces(*s + 1);

		*s = number;
		if (!take_number(s, 10, &nth) || !nth || nth > INT_MAX)
			return filter_error__set(error, number,
						 "expected a number from 1 up after '#'");
		term->nth = nth;
	}
	if (**s == '+') {
		*s = skip_spaces(*s + 1);
		if (!take_number(s, 10, &term->offset))
			return filter_error__set(error, *s,
						 "expected an offset, in decimal or with 0x");
	}
	return 0;
}

static int parse_suffix(struct lock_term *term, const char *s, struct filter_error *error)
{
	if (lookup(modes, s)) {
		term->modes &= lookup(modes, s);
		if (!term->modes)
			return filter_error__set(error, s,
						 "this asks for both read and write; leave the mode out to get either");
		return 0;
	}
	if (term->kinds || term->class)
		return filter_error__set(error, s, "expected R or W after ':'");
	take_type(term, s);
	if (!term->kinds)
		return filter_error__set(error, s,
					 "expected R, W or a type such as mutex after ':'");
	return 0;
}

static bool same_term(const struct lock_term *a, const struct lock_term *b)
{
	return !strcmp(a->symbol ?: "", b->symbol ?: "") && a->nth == b->nth &&
	       a->offset == b->offset && a->any_lock == b->any_lock &&
	       a->kinds == b->kinds && a->modes == b->modes && a->class == b->class &&
	       !strcmp(a->cache ?: "", b->cache ?: "") && a->sleeping == b->sleeping &&
	       a->spinlock_t == b->spinlock_t && a->contended == b->contended;
}

bool lock_term__starts(const char *text)
{
	return lookup(functions, text);
}

/**
 * lock_term__parse - parse the term at *@text and move past it
 * @text: for which lock_term__starts() is true
 * @error: filled in on failure
 *
 * Return: the term's index in lock_terms, or -EINVAL.
 */
int lock_term__parse(const char **text, struct filter_error *error)
{
	struct lock_term term = {
		.modes = lookup(functions, *text) & ~CONTENDED,
		.contended = lookup(functions, *text) & CONTENDED,
	};
	const char *start = *text, *s = after_word(start);
	int ret;

	if (*s != '(')
		return filter_error__set(error, s, "expected '(' and a lock");
	s = skip_spaces(s + 1);
	ret = parse_lock(&term, &s, error);
	while (!ret && *s == ':') {
		s = after_struct(skip_spaces(s + 1));
		ret = parse_suffix(&term, s, error);
		s = after_word(s);
	}
	if (!ret && *s != ')')
		ret = filter_error__set(error, s, "expected ')'; each term takes one lock");
	if (ret)
		goto out;
	*text = s + 1;

	for (ret = 0; ret < nr_lock_terms; ret++) {
		if (same_term(&term, &lock_terms[ret]))
			goto out;
	}
	if (ret == LOCK_MAX_TARGETS) {
		ret = filter_error__set(error, start,
					"too many terms: one run can ask about %d locks or types",
					LOCK_MAX_TARGETS);
		goto out;
	}
	term.text = strndup(start, *text - start);
	if (term.text) {
		lock_terms[nr_lock_terms++] = term;
		return ret;
	}
	ret = filter_error__set(error, start, "out of memory");
out:
	free(term.symbol);
	free(term.cache);
	return ret;
}

/* Have every lock listed and named, for --held-locks. */
int lock_terms__add_for_lists(void)
{
	struct lock_term term = {
		.any_lock = true,
		.for_lists = true,
		.kinds = LOCK_REAL_KINDS,
		.modes = LOCK_ANY_MODE,
	};

	term.text = nr_lock_terms < LOCK_MAX_TARGETS ? strdup("--held-locks") : NULL;
	if (!term.text) {
		pr_err("--held-locks counts as a lock term, and one run can have %d.\n",
		       LOCK_MAX_TARGETS);
		return -EINVAL;
	}
	lock_terms[nr_lock_terms++] = term;
	return 0;
}

bool lock_terms__want_lists(void)
{
	return nr_lock_terms && lock_terms[nr_lock_terms - 1].for_lists;
}

void lock_terms__clear(void)
{
	while (nr_lock_terms) {
		nr_lock_terms--;
		zfree(&lock_terms[nr_lock_terms].text);
		zfree(&lock_terms[nr_lock_terms].symbol);
		zfree(&lock_terms[nr_lock_terms].cache);
	}
}
