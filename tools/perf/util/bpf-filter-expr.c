// SPDX-License-Identifier: GPL-2.0
/*
 * The boolean structure of a BPF filter:
 *
 *   list  = chain {"," chain}
 *   chain = unary {"&&" unary} | unary {"||" unary}
 *   unary = "!" unary | "(" list ")" | lock term | FIELD OPERATOR VALUE
 *
 * The BPF program runs only an AND of ORs, so that is what this builds. Fields
 * and values are left to bpf-filter.l and bpf-filter.y.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/string.h>

#include "util/debug.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-expr.h"
#include "util/lock-filter/lock-filter.h"
#include <util/bpf-filter-flex.h>
#include <util/bpf-filter-bison.h>

#define MAX_NESTING	32

struct parser {
	const char *at;
	struct filter_error *error;
	int open_parens;
	int nr_leaves;
	struct perf_bpf_filter_expr leaves[MAX_FILTERS];
};

/* All the clauses must hold. Each is a set of leaves of which one must. */
struct clauses {
	int nr;
	u64 leaves[MAX_FILTERS];
};

static int too_many(struct parser *p, const char *at)
{
	return filter_error__set(p->error, at,
				 "too many terms: an event has room for %d once the filter is multiplied out, and each || group takes 2 more",
				 MAX_FILTERS);
}

static bool take(struct parser *p, const char *token)
{
	p->at = skip_spaces(p->at);
	if (!strstarts(p->at, token))
		return false;
	p->at += strlen(token);
	return true;
}

static size_t word_length(const char *s)
{
	size_t len = 0;

	while (isalnum(s[len]) || s[len] == '_')
		len++;
	return len;
}

/* A path ends at white space or a comma, or where it closes our parentheses. */
static size_t path_length(const struct parser *p)
{
	size_t len = strcspn(p->at, " \t\n,");
	int depth = 0;

	for (size_t i = 0; p->open_parens && i < len; i++) {
		depth += (p->at[i] == '(') - (p->at[i] == ')');
		if (depth < 0)
			return i;
	}
	return len;
}

/* The token that the lexer makes of @len bytes at @s. */
static int token_of(const char *s, size_t len)
{
	YY_BUFFER_STATE buffer = perf_bpf_filter__scan_bytes(s, len);
	int token;

	/* So that an unknown word is a path, and the lexer prints no error of its own. */
	perf_bpf_filter_needs_path = 1;
	token = perf_bpf_filter_lex();
	perf_bpf_filter__delete_buffer(buffer);
	perf_bpf_filter_lex_destroy();
	return token;
}

/* Does @text start with the name of a sample field, or with uid, gid or cgroup? */
bool perf_bpf_filter__starts_with_term(const char *text)
{
	int token = word_length(text) ? token_of(text, word_length(text)) : 0;

	return token == BFT_SAMPLE || token == BFT_SAMPLE_PATH;
}

static int parse_comparison(struct parser *p, struct perf_bpf_filter_expr *leaf)
{
	const char *field = p->at, *op, *value;
	int field_len = word_length(field), op_len, value_len;
	int token = token_of(field, field_len), err;
	bool cgroup = token == BFT_SAMPLE_PATH;
	struct perf_bpf_filter_expr *expr;
	LIST_HEAD(parsed);
	char *text;

	if (!field_len)
		return filter_error__set(p->error, field,
					 "expected a term, such as lock_held(mutex) or cpu == 1");
	if (token != BFT_SAMPLE && !cgroup)
		return filter_error__set(p->error, field,
					 "'%.*s' is neither a sample field, nor a field of the event, nor a lock term; perf-record(1) lists them",
					 field_len, field);

	op = skip_spaces(field + field_len);
	op_len = strspn(op, "=!<>&");
	if (token_of(op, op_len) != BFT_OP)
		return filter_error__set(p->error, op, "expected ==, !=, <, <=, >, >= or &");
	if (cgroup && !strstarts(op, "==") && !strstarts(op, "!="))
		return filter_error__set(p->error, op, "cgroup takes only == or !=");

	p->at = skip_spaces(op + op_len);
	value = p->at;
	value_len = cgroup ? path_length(p) : word_length(value);
	if (token_of(value, value_len) != (cgroup ? BFT_PATH : BFT_NUM))
		return filter_error__set(p->error, value, "expected %s",
					 cgroup ? "a cgroup's path, such as /system.slice" :
						  "a 64-bit number or one of the field's constants");
	p->at += value_len;

	if (asprintf(&text, "%.*s %.*s %.*s", field_len, field, op_len, op, value_len, value) < 0)
		return filter_error__set(p->error, field, "out of memory");
	err = perf_bpf_filter__parse(&parsed, text);
	free(text);
	if (err)
		return filter_error__set(p->error, field, "cannot parse this comparison");
	expr = list_first_entry(&parsed, struct perf_bpf_filter_expr, list);
	*leaf = *expr;
	free(expr);

	if (cgroup && !leaf->val)
		pr_warning("filter: there is no cgroup %.*s, so no sample is in it.\n",
			   value_len, value);
	return 0;
}

static int parse_leaf(struct parser *p, bool negate, struct clauses *out)
{
	static const enum perf_bpf_filter_op opposite[] = {
		[PBF_OP_EQ] = PBF_OP_NEQ, [PBF_OP_NEQ] = PBF_OP_EQ,
		[PBF_OP_GT] = PBF_OP_LE,  [PBF_OP_LE] = PBF_OP_GT,
		[PBF_OP_LT] = PBF_OP_GE,  [PBF_OP_GE] = PBF_OP_LT,
	};
	struct perf_bpf_filter_expr *leaf = &p->leaves[p->nr_leaves];
	const char *start = p->at;
	int ret;

	if (p->nr_leaves == MAX_FILTERS)
		return too_many(p, start);
	if (lock_term__starts(start)) {
		ret = lock_term__parse(&p->at, p->error);
		leaf->term = PBF_TERM_LOCK_HELD;
		leaf->part = ret;
		leaf->op = PBF_OP_EQ;
		leaf->val = 1;
	} else {
		ret = parse_comparison(p, leaf);
	}
	if (ret < 0)
		return ret;

	if (negate && leaf->op == PBF_OP_AND)
		return filter_error__set(p->error, start,
					 "a test with & cannot be negated; compare with == or != instead");
	if (negate)
		leaf->op = opposite[leaf->op];
	out->nr = 1;
	out->leaves[0] = 1ULL << p->nr_leaves++;
	return 0;
}

/* Make @a into "@a and @b", or into "@a or @b". */
static int combine(struct parser *p, struct clauses *a, const struct clauses *b, bool both,
		   const char *at)
{
	struct clauses old = *a;

	if ((both ? a->nr + b->nr : a->nr * b->nr) > MAX_FILTERS)
		return too_many(p, at);
	if (!both)
		a->nr = 0;
	for (int j = 0; j < b->nr; j++) {
		if (both)
			a->leaves[a->nr++] = b->leaves[j];
		for (int i = 0; !both && i < old.nr; i++)
			a->leaves[a->nr++] = old.leaves[i] | b->leaves[j];
	}
	return 0;
}

/* Under @negate these swap "and" with "or", and negate the leaves. */
static int parse_list(struct parser *p, bool negate, struct clauses *out);

static int parse_unary(struct parser *p, bool negate, struct clauses *out)
{
	int err;

	while (take(p, "!"))
		negate = !negate;
	if (!take(p, "("))
		return parse_leaf(p, negate, out);

	if (++p->open_parens > MAX_NESTING)
		return filter_error__set(p->error, p->at - 1, "parentheses nest at most %d deep",
					 MAX_NESTING);
	err = parse_list(p, negate, out);
	if (!err && !take(p, ")"))
		err = filter_error__set(p->error, p->at, "expected ')', ',', || or &&");
	p->open_parens--;
	return err;
}

static int parse_chain(struct parser *p, bool negate, struct clauses *out)
{
	int err = parse_unary(p, negate, out);
	bool seen_and = false, seen_or = false;

	while (!err) {
		const char *op = skip_spaces(p->at);
		struct clauses next;

		if (take(p, "&&"))
			seen_and = true;
		else if (take(p, "||"))
			seen_or = true;
		else
			break;
		if (seen_and && seen_or)
			return filter_error__set(p->error, op,
						 "a mix of && and || needs parentheses: (a && b) || c, or a && (b || c)");
		err = parse_unary(p, negate, &next) ?:
		      combine(p, out, &next, seen_and != negate, op);
	}
	return err;
}

static int parse_list(struct parser *p, bool negate, struct clauses *out)
{
	int err = parse_chain(p, negate, out);

	while (!err && take(p, ",")) {
		const char *op = p->at - 1;
		struct clauses next;

		err = parse_chain(p, negate, &next) ?: combine(p, out, &next, !negate, op);
	}
	return err;
}

/* The BPF entries that a clause takes: a group has one at each end. */
static int entries_for(int nr_leaves)
{
	return nr_leaves > 1 ? nr_leaves + 2 : 1;
}

static int append_clause(struct parser *p, u64 leaves, struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr;

	if (hweight64(leaves) > 1) {
		expr = perf_bpf_filter_expr__new(PBF_TERM_NONE, 0, PBF_OP_GROUP_BEGIN,
						 hweight64(leaves));
		if (!expr)
			return -ENOMEM;
		list_add_tail(&expr->list, filters);
		filters = &expr->groups;
	}
	for (int i = 0; i < p->nr_leaves; i++) {
		const struct perf_bpf_filter_expr *leaf = &p->leaves[i];

		if (!(leaves >> i & 1))
			continue;
		expr = perf_bpf_filter_expr__new(leaf->term, leaf->part, leaf->op, leaf->val);
		if (!expr)
			return -ENOMEM;
		list_add_tail(&expr->list, filters);
	}
	return 0;
}

/**
 * perf_bpf_filter__parse_expr - add a filter to those that an event has
 * @filters: the event's list of struct perf_bpf_filter_expr
 * @text: the filter
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int perf_bpf_filter__parse_expr(struct list_head *filters, const char *text,
				struct filter_error *error)
{
	struct parser p = { .at = text, .error = error };
	struct perf_bpf_filter_expr *expr;
	struct clauses clauses;
	int err, entries = 0;

	err = parse_list(&p, false, &clauses);
	if (err)
		return err;
	if (*p.at)
		return filter_error__set(error, p.at, "expected ',', || or &&, or the end");

	list_for_each_entry(expr, filters, list)
		entries += entries_for(expr->op == PBF_OP_GROUP_BEGIN ? expr->val : 1);
	for (int i = 0; i < clauses.nr; i++)
		entries += entries_for(hweight64(clauses.leaves[i]));
	if (entries > MAX_FILTERS)
		return too_many(&p, text);

	for (int i = 0; i < clauses.nr; i++) {
		if (append_clause(&p, clauses.leaves[i], filters))
			return filter_error__set(error, text, "out of memory");
	}
	return 0;
}
