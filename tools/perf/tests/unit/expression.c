// SPDX-License-Identifier: GPL-2.0
/* Runs filters through the parser, the split and the clauses, and says what they mean. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/bitops.h>
#include <linux/string.h>

#include "expression.h"

#define ROUNDS	500

static __printf(2, 3) void append(char *text, const char *fmt, ...)
{
	size_t len = strlen(text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(text + len, MAX_TEXT - len, fmt, args);
	va_end(args);
}

static bool has_field(void *event, const char *name)
{
	return !strcmp(name, "prev_pid") || !strcmp(name, "prev_comm") || !strcmp(name, "pid") ||
	       !strcmp(name, "lock_held");
}

const struct filter_fields tracepoint_fields = { .has = has_field };

/* One call of expression__apply(). @room is the entries that the BPF program has left. */
struct job {
	struct outcome *outcome;
	struct lock_query *query;
	struct filter_error error;
	int room;
};

static u64 value_in(unsigned int sample, const struct perf_bpf_filter_entry *entry,
		    const struct lock_query *query)
{
	unsigned int flag = entry->term == PBF_TERM_PERIOD ? 2 : 3;

	if (entry->term == PBF_TERM_CPU)
		return sample % 4;
	if (entry->term == PBF_TERM_LOCK_HELD)
		flag = *(query->terms[entry->part].symbol ?: "a") - 'a';
	return sample >> (2 + flag % 4) & 1;
}

/* Print @leaf into the outcome, and return its truth. */
static u64 add_leaf(struct job *job, const struct filter_comparison *leaf)
{
	static const char * const operators[] = {
		[PBF_OP_EQ] = "==", [PBF_OP_NEQ] = "!=", [PBF_OP_GT] = ">", [PBF_OP_GE] = ">=",
		[PBF_OP_LT] = "<", [PBF_OP_LE] = "<=", [PBF_OP_AND] = "&",
	};
	static const char * const fields[] = {
		[PBF_TERM_CPU] = "cpu", [PBF_TERM_PERIOD] = "period", [PBF_TERM_UID] = "uid",
		[PBF_TERM_CGROUP] = "cgroup",
	};
	const struct perf_bpf_filter_entry *entry = &leaf->entry;
	const char *operator = operators[entry->op];
	char *text = job->outcome->bpf;
	u64 truth = 0;

	if (entry->term == PBF_TERM_LOCK_HELD)
		append(text, "term%u", entry->part);
	else if (entry->term < ARRAY_SIZE(fields) && fields[entry->term])
		append(text, "%s", fields[entry->term]);
	else
		append(text, "%d.%u", entry->term, entry->part);
	if (leaf->cgroup)
		append(text, " %s '%.*s'", operator, leaf->cgroup_len, leaf->cgroup);
	else
		append(text, " %s %llu", operator, (unsigned long long)entry->value);

	for (unsigned int sample = 0; sample < NR_SAMPLES; sample++) {
		u64 left = value_in(sample, entry, job->query), right = entry->value;
		const bool result[] = {
			[PBF_OP_EQ] = left == right, [PBF_OP_NEQ] = left != right,
			[PBF_OP_GT] = left > right, [PBF_OP_GE] = left >= right,
			[PBF_OP_LT] = left < right, [PBF_OP_LE] = left <= right,
			[PBF_OP_AND] = left & right,
		};

		truth |= (u64)result[entry->op] << sample;
	}
	return truth;
}

static int add_clauses(struct job *job, struct filter_node *node, const char *text)
{
	struct filter_clauses clauses;

	if (filter_clauses__make(&clauses, node, job->query, job->room, text, &job->error))
		return -1;
	for (int i = 0; i < clauses.nr; i++) {
		const char *separator = *job->outcome->bpf ? ", " : "";
		u64 truth = 0;

		for (int leaf = 0; leaf < clauses.nr_leaves; leaf++) {
			if (!(clauses.clauses[i] >> leaf & 1))
				continue;
			append(job->outcome->bpf, "%s", separator);
			truth |= add_leaf(job, &clauses.leaves[leaf]);
			separator = " || ";
		}
		job->outcome->bpf_truth &= truth;
		job->room -= filter_clause__entries(hweight64(clauses.clauses[i]));
	}
	return 0;
}

static int add_part(void *arg, struct filter_node *part, bool for_kernel)
{
	struct job *job = arg;
	char *kernel = job->outcome->kernel;

	if (!for_kernel)
		return add_clauses(job, part, part->start);
	append(kernel, "%s(%.*s)", *kernel ? " && " : "", (int)(part->end - part->start),
	       part->start);
	return 0;
}

const struct outcome *expression__apply(enum event event, const char *text,
					struct lock_query *query)
{
	static struct outcome outcome;
	struct lock_query own = {};
	struct job job = { &outcome, query ?: &own, .room = MAX_FILTERS };
	/* This copy has nothing after its end, so the sanitizer sees a read of one byte more. */
	char *copy = strdup(text);
	struct filter_tree tree;
	int err;

	outcome = (struct outcome){ .bpf_truth = ~0ULL };
	err = filter_tree__parse(&tree, copy, event == TRACEPOINT ? &tracepoint_fields : NULL,
				 &job.error);
	if (!err && event == TRACEPOINT)
		err = filter_node__split(tree.root, add_part, &job, &job.error);
	else if (!err)
		err = add_clauses(&job, tree.root, copy);
	if (err) {
		/* A refusal with no message must not pass for success. */
		if (!*job.error.message)
			abort();
		memcpy(outcome.error, job.error.message, sizeof(outcome.error));
		outcome.column = job.error.at - copy;
	}
	filter_tree__exit(&tree);
	lock_query__exit(&own);
	free(copy);
	return &outcome;
}

static const struct known_test *pick(const struct known_test *tests)
{
	int nr = 0;

	while (tests[nr].text)
		nr++;
	return &tests[unit__below(nr)];
}

/* Append a random filter to @text, with parentheses @depth deep at most. Return its truth. */
static u64 grow(char *text, const struct known_test *tests, int depth)
{
	static const char * const operators[] = { " || ", "||", " && ", "&&", " , " };
	static const char * const prefixes[] = { "", "", "", "", " ", "!", "! ", "!!" };
	const char *operator = UNIT_PICK(operators);
	bool any = strchr(operator, '|');
	u64 truth = any ? 0 : ~0ULL;

	for (int left = 1 + unit__below(3); left; left--) {
		const char *prefix = UNIT_PICK(prefixes);
		u64 operand;

		append(text, "%s", prefix);
		if (depth && !unit__below(3)) {
			append(text, "(");
			operand = grow(text, tests, depth - 1);
			append(text, ")");
		} else {
			const struct known_test *test = pick(tests);

			append(text, "%s", test->text);
			operand = test->truth;
		}
		for (; *prefix; prefix++)
			operand = *prefix == '!' ? ~operand : operand;
		truth = any ? truth | operand : truth & operand;
		append(text, "%s", left > 1 ? operator : "");
	}
	return truth;
}

static bool failed(const char *text, const struct outcome *outcome)
{
	fprintf(stderr, "# filter: %s\n# error: %s, at %ld\n# kernel: %s\n# BPF: %s\n", text,
		outcome->error, outcome->column, outcome->kernel, outcome->bpf);
	return false;
}

static bool too_large(const struct outcome *outcome)
{
	return strstarts(outcome->error, "too many terms");
}

/* A random filter may be too large, but a test proves little if most of them are. */
static bool enough(int accepted)
{
	if (accepted < ROUNDS / 2)
		fprintf(stderr, "# only %d of %d filters were accepted\n", accepted, ROUNDS);
	return accepted >= ROUNDS / 2;
}

bool expression__clauses_mean_the_same(const struct known_test *tests)
{
	int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char text[MAX_TEXT] = "";
		u64 truth = grow(text, tests, 3);
		const struct outcome *outcome = expression__apply(CLOCK, text, NULL);

		if (too_large(outcome))
			continue;
		if (*outcome->error || outcome->bpf_truth != truth)
			return failed(text, outcome);
		accepted++;
	}
	return enough(accepted);
}

static bool take(const char **at, const char *token)
{
	*at = skip_spaces(*at);
	if (!strstarts(*at, token))
		return false;
	*at += strlen(token);
	return true;
}

/*
 * The truth of the text at *@at, as the kernel's filter would read it; but "," is allowed,
 * and means "and". A chain of grow() has one operator only, so none binds tighter here.
 */
static u64 read_chain(const char **at, const struct known_test *tests);

static u64 read_operand(const char **at, const struct known_test *tests)
{
	if (take(at, "!"))
		return ~read_operand(at, tests);
	if (take(at, "(")) {
		u64 truth = read_chain(at, tests);

		if (take(at, ")"))
			return truth;
	}
	for (; tests->text; tests++) {
		if (take(at, tests->text))
			return tests->truth;
	}
	fprintf(stderr, "# the kernel's filter cannot test: %s\n", *at);
	abort();
}

static u64 read_chain(const char **at, const struct known_test *tests)
{
	u64 truth = read_operand(at, tests);

	for (;;) {
		if (take(at, "||"))
			truth |= read_operand(at, tests);
		else if (take(at, "&&") || take(at, ","))
			truth &= read_operand(at, tests);
		else
			return truth;
	}
}

/* Append an AND, perhaps of more ANDs, of filters that are each made from one of @sides. */
static u64 grow_splittable(char *text, const struct known_test * const sides[2], int depth)
{
	const char *operator = unit__below(2) ? " && " : ", ";
	u64 truth = ~0ULL;

	for (int left = 1 + unit__below(3); left; left--) {
		append(text, "(");
		truth &= depth && !unit__below(4) ? grow_splittable(text, sides, depth - 1) :
						    grow(text, sides[unit__below(2)], 1);
		append(text, ")%s", left > 1 ? operator : "");
	}
	return truth;
}

/* Both sides can test the CPU, so @field_tests must have any such test that @bpf_tests has. */
bool expression__halves_mean_the_same(const struct known_test *bpf_tests,
				      const struct known_test *field_tests)
{
	const struct known_test * const sides[] = { bpf_tests, field_tests };
	int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char text[MAX_TEXT] = "";
		u64 truth = grow_splittable(text, sides, 2), kernel_truth;
		const struct outcome *outcome = expression__apply(TRACEPOINT, text, NULL);
		const char *at = outcome->kernel;

		if (too_large(outcome))
			continue;
		kernel_truth = *at ? read_chain(&at, field_tests) : ~0ULL;
		if (*outcome->error || *at || (kernel_truth & outcome->bpf_truth) != truth)
			return failed(text, outcome);
		accepted++;
	}
	return enough(accepted);
}

/* Replace a random stretch of @text with a scrap of syntax, or with a random byte. */
static void damage(char *text)
{
	static const char * const scraps[] = {
		"", "", "(", ")", "!", "&", "&&", "||", "|", ",", "\"", "'", "{", "}", ":", "#",
		"+", " ", "\n", "\xff", "0x", "99999999999999999999", "struct ", "lock_held",
		"lock_held(", "comm == \"a) || b\"", "common_pid & 2", "cgroup == /",
		"((((((((((((((((((((((((((((((((((",
		"a_name_that_is_longer_than_the_name_of_any_field_of_any_tracepoint",
	};
	size_t len = strlen(text), at = unit__below(len + 1), cut = unit__below(len - at + 1);
	const char byte[] = { unit__below(256), '\0' };
	const char *scrap = unit__below(8) ? UNIT_PICK(scraps) : byte;

	cut = unit__below(8) ? cut % 3 : cut;
	memmove(text + at + strlen(scrap), text + at + cut, len - at - cut + 1);
	memcpy(text + at, scrap, strlen(scrap));
}

/* The sanitizers watch the memory. Beyond that, an error must point into the text. */
bool expression__survives_damage(const struct known_test *tests)
{
	int accepted = 0, rounds = 10 * ROUNDS;

	for (int round = 0; round < rounds; round++) {
		char text[MAX_TEXT] = "";
		const struct outcome *outcome;

		/* Some texts are nothing but scraps. */
		if (round % 8)
			grow(text, tests, round % 3);
		for (int left = 1 + unit__below(4); left; left--)
			damage(text);
		outcome = expression__apply(unit__below(2) ? CLOCK : TRACEPOINT, text, NULL);
		if (outcome->column < 0 || outcome->column > strlen(text))
			return failed(text, outcome);
		accepted += !*outcome->error;
	}
	fprintf(stderr, "# %d of %d damaged filters were accepted\n", accepted, rounds);
	return accepted && accepted < rounds / 2;
}
