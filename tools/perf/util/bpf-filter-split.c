// SPDX-License-Identifier: GPL-2.0
/*
 * Splits a tracepoint's filter in two. The kernel's field filter gets the tests of
 * the event's fields, and a BPF program the lock terms and sample fields. A sample
 * must pass both, so the text can be cut only where it says "and".
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/string.h>

#include "util/evsel.h"
#include "util/bpf-filter-expr.h"
#include "util/bpf-filter-split.h"
#include "util/lock-filter/lock-filter.h"

#define MAX_NESTING	32
#define MAX_FIELD	64

/* The character after the one at @s, or after the string that starts there. */
static const char *step(const char *s, const char *end)
{
	const char *close = *s == '"' || *s == '\'' ? memchr(s + 1, *s, end - s - 1) : s;

	return close ? close + 1 : end;
}

/* The first @token in the text that is in no string and no brackets, or @end. */
static const char *find(const char *s, const char *end, const char *token)
{
	for (int depth = 0; s < end; s = step(s, end)) {
		if (!depth && (size_t)(end - s) >= strlen(token) && strstarts(s, token))
			return s;
		depth += (*s == '(' || *s == '{') - (*s == ')' || *s == '}');
	}
	return end;
}

static bool is_lock_term(const char *s)
{
	return lock_term__starts(s) && *skip_spaces(s + strcspn(s, " \t\n(")) == '(';
}

/* The next word from @s on that starts a test, or @end. @s is where a test can start. */
static const char *next_test(const char *s, const char *end)
{
	while (s < end && (isspace(*s) || strchr("!(),&|", *s)))
		s++;
	return s;
}

/* Where the test that starts at @s ends. A single & is an operator within one. */
static const char *end_of_test(const char *s, const char *end)
{
	for (int depth = 0; s < end; s = step(s, end)) {
		if (!depth && (*s == ',' || *s == ')' || strstarts(s, "&&") || strstarts(s, "||")))
			break;
		depth += (*s == '(' || *s == '{') - (*s == ')' || *s == '}');
	}
	return s;
}

#define for_each_test(test, s, end) \
	for (const char *test = next_test(s, end); test < (end); \
	     test = next_test(end_of_test(step(test, end), end), end))

static const char *find_lock_term_in(const char *s, const char *end)
{
	for_each_test(test, s, end) {
		if (is_lock_term(test))
			return test;
	}
	return NULL;
}

/* The first lock term in @text, which may be in the kernel's syntax, or NULL. */
const char *filter__find_lock_term(const char *text)
{
	return text ? find_lock_term_in(text, text + strlen(text)) : NULL;
}

static int name_length(const char *s)
{
	int len = 0;

	while (isalnum(s[len]) || s[len] == '_')
		len++;
	return len;
}

/* Can the kernel's filter do @test? Both sides know "cpu", which counts only with @or_cpu. */
static bool is_field(struct evsel *evsel __maybe_unused, const char *test, bool or_cpu)
{
	char name[MAX_FIELD] = "";

	if (name_length(test) < MAX_FIELD)
		memcpy(name, test, name_length(test));
#ifdef HAVE_LIBTRACEEVENT
	if (evsel->tp_format && evsel__field(evsel, name))
		return true;
#endif
	return strstarts(name, "common_") || !strcasecmp(name, "comm") || !strcmp(name, "CPU") ||
	       (or_cpu && !strcmp(name, "cpu"));
}

static const char *find_field(struct evsel *evsel, const char *s, const char *end, bool or_cpu)
{
	for_each_test(test, s, end) {
		if (is_field(evsel, test, or_cpu))
			return test;
	}
	return NULL;
}

static const char *find_bpf_term(struct evsel *evsel, const char *s, const char *end)
{
	for_each_test(test, s, end) {
		if (is_lock_term(test) ||
		    (!is_field(evsel, test, true) && perf_bpf_filter__starts_with_term(test)))
			return test;
	}
	return NULL;
}

/* The first test in @text that only a BPF program can do for the tracepoint @evsel, or NULL. */
const char *filter__find_bpf_term(struct evsel *evsel, const char *text)
{
	return find_bpf_term(evsel, text, text + strlen(text));
}

/* Give a part that has no "and" at its top to one side. */
static int add_part(struct evsel *evsel, const char *s, const char *end, struct filter_error *error)
{
	const char *bpf = find_bpf_term(evsel, s, end), *field = find_field(evsel, s, end, !bpf);
	char *text;
	int err;

	if (bpf && field)
		return filter_error__set(error, field,
					 "the kernel tests the field '%.*s' and a BPF program '%.*s', and a sample must pass both, so || or ! cannot span them; record the event twice, with a filter each",
					 name_length(field), field, name_length(bpf), bpf);
	text = strndup(s, end - s);
	if (!text || (field && evsel__append_tp_filter(evsel, text))) {
		free(text);
		return filter_error__set(error, s, "out of memory");
	}
	err = field ? 0 : perf_bpf_filter__parse_expr(&evsel->bpf_filters, text, error);
	if (err)
		error->at = s + (error->at - text);
	free(text);
	return err;
}

static int split(struct evsel *evsel, const char *s, const char *end, int depth,
		 struct filter_error *error)
{
	const char *and = find(s, end, ",") < end ? "," : find(s, end, "||") < end ? NULL : "&&";
	const char *cut = and ? find(s, end, and) : end;
	int err = 0;

	if (cut == end) {
		while (s < end && isspace(*s))
			s++;
		while (s < end && isspace(end[-1]))
			end--;
		if (s < end && *s == '(' && end[-1] == ')' && find(s + 1, end, ")") == end - 1 &&
		    depth < MAX_NESTING)
			return split(evsel, s + 1, end - 1, depth + 1, error);
		return add_part(evsel, s, end, error);
	}

	for (; !err && cut < end; s = cut + strlen(and), cut = find(s, end, and))
		err = split(evsel, s, cut, depth, error);
	return err ?: split(evsel, s, end, depth, error);
}

/**
 * filter__split - add a filter that needs BPF to a tracepoint event
 * @evsel: the event
 * @text: the filter
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int filter__split(struct evsel *evsel, const char *text, struct filter_error *error)
{
	return split(evsel, text, text + strlen(text), 0, error);
}
