// SPDX-License-Identifier: GPL-2.0
/* Converts a filter's tree to an AND of ORs, the only form that the BPF program can run. */
#include <errno.h>
#include <string.h>
#include <linux/bitops.h>

#include "filter.h"

/* An AND of ORs. Each clause is a set of the leaves in struct builder. */
struct conjunction {
	int nr;
	u64 clauses[MAX_FILTERS];
};

struct builder {
	struct filter_clauses *out;
	struct lock_query *query;
	struct filter_error *error;
};

static int too_many(struct builder *b, const char *at)
{
	return filter_error__set(b->error, at,
				 "too many terms: an event has room for %d once the filter is multiplied out, and each || group takes 2 more",
				 MAX_FILTERS);
}

static int add_lock_term(struct builder *b, struct filter_node *node,
			 struct perf_bpf_filter_entry *entry)
{
	int number = lock_query__add(b->query, &node->lock);

	if (number < 0)
		return filter_error__set(b->error, node->start,
					 "too many terms: one run can ask about %d locks or types",
					 LOCK_MAX_TERMS);
	*entry = (struct perf_bpf_filter_entry){
		.term = PBF_TERM_LOCK_HELD, .part = number, .op = PBF_OP_EQ, .value = 1,
	};
	return 0;
}

static int from_test(struct builder *b, struct filter_node *node, bool negate,
		     struct conjunction *out)
{
	static const enum perf_bpf_filter_op opposite[] = {
		[PBF_OP_EQ] = PBF_OP_NEQ, [PBF_OP_NEQ] = PBF_OP_EQ,
		[PBF_OP_GT] = PBF_OP_LE,  [PBF_OP_LE] = PBF_OP_GT,
		[PBF_OP_LT] = PBF_OP_GE,  [PBF_OP_GE] = PBF_OP_LT,
	};
	struct filter_comparison leaf = node->comparison;

	if (b->out->nr_leaves == MAX_FILTERS)
		return too_many(b, node->start);
	if (node->type == FILTER_FIELD || node->type == FILTER_UNKNOWN)
		return filter__unknown_test(node->start, b->error);
	if (node->type == FILTER_LOCK && add_lock_term(b, node, &leaf.entry))
		return -EINVAL;

	if (negate && leaf.entry.op == PBF_OP_AND)
		return filter_error__set(b->error, node->start,
					 "a test with & cannot be negated; compare with == or != instead");
	if (negate)
		leaf.entry.op = opposite[leaf.entry.op];
	out->nr = 1;
	out->clauses[0] = 1ULL << b->out->nr_leaves;
	b->out->leaves[b->out->nr_leaves++] = leaf;
	return 0;
}

/* Make @left into "@left and @right" if @both, or else into "@left or @right". */
static bool combine(struct conjunction *left, const struct conjunction *right, bool both)
{
	struct conjunction old = *left;

	if ((both ? old.nr + right->nr : old.nr * right->nr) > MAX_FILTERS)
		return false;
	if (!both)
		left->nr = 0;
	for (int j = 0; j < right->nr; j++) {
		if (both)
			left->clauses[left->nr++] = right->clauses[j];
		for (int i = 0; !both && i < old.nr; i++)
			left->clauses[left->nr++] = old.clauses[i] | right->clauses[j];
	}
	return true;
}

/* To @negate a node is to swap "and" with "or" in it, and to negate its tests. */
static int from_node(struct builder *b, struct filter_node *node, bool negate,
		     struct conjunction *out)
{
	struct filter_node *child = node->child;
	struct conjunction next;
	int err;

	if (!child)
		return from_test(b, node, negate, out);
	if (node->mixed)
		return filter_error__set(b->error, node->mixed,
					 "a mix of && and || needs parentheses: (a && b) || c, or a && (b || c)");

	err = from_node(b, child, negate != node->negates, out);
	while (!err && (child = child->sibling)) {
		err = from_node(b, child, negate, &next);
		if (!err && !combine(out, &next, (node->type == FILTER_AND) != negate))
			err = too_many(b, child->operator);
	}
	return err;
}

/* The BPF entries that a clause takes. An OR also needs a GROUP_BEGIN and a GROUP_END entry. */
int filter_clause__entries(int nr_leaves)
{
	return nr_leaves > 1 ? nr_leaves + 2 : 1;
}

/**
 * filter_clauses__make - multiply out a filter, or the part of one that is for BPF
 * @out: filled in
 * @node: the filter; its new lock terms are moved to @query
 * @query: numbers the lock terms
 * @room: the entries that the event has left in its program
 * @text: where an error about the filter as a whole points
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int filter_clauses__make(struct filter_clauses *out, struct filter_node *node,
			 struct lock_query *query, int room, const char *text,
			 struct filter_error *error)
{
	struct builder b = { .out = out, .query = query, .error = error };
	struct conjunction all;

	out->nr_leaves = 0;
	if (from_node(&b, node, false, &all))
		return -EINVAL;
	for (out->nr = 0; out->nr < all.nr; out->nr++) {
		out->clauses[out->nr] = all.clauses[out->nr];
		room -= filter_clause__entries(hweight64(all.clauses[out->nr]));
	}
	return room < 0 ? too_many(&b, text) : 0;
}
