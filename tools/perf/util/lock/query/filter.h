/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The text of --filter, as a tree.
 *
 *   parse.c    text -> tree
 *   split.c    a tracepoint's tree -> the parts for the kernel's filter, and those for BPF
 *   clauses.c  tree -> the AND of ORs that the BPF program runs
 */
#ifndef PERF_LOCK_QUERY_FILTER_H
#define PERF_LOCK_QUERY_FILTER_H

#include <linux/types.h>

#include "util/bpf_skel/sample-filter.h"

#include "term.h"

enum filter_node_type {
	/* These have children. */
	FILTER_AND,
	FILTER_OR,
	FILTER_NOT,
	/* A lock term: one lock_held() or lock_contended(). */
	FILTER_LOCK,
	/* A comparison of a sample field, such as "period > 1000", or of uid, gid or cgroup. */
	FILTER_SAMPLE,
	/* A comparison of "cpu", which both BPF and a tracepoint's own filter can test. */
	FILTER_SAMPLE_OR_FIELD,
	/* A test of a tracepoint's field. Only the kernel knows its syntax, so it stays text. */
	FILTER_FIELD,
	/* A test on a tracepoint that is none of the above. It stays text too. */
	FILTER_UNKNOWN,
};

/**
 * struct filter_comparison - one entry of the BPF program
 * @entry: for a lock term, its part is the term's number
 * @cgroup: the path of the cgroup whose id is to be the entry's value, or NULL
 * @cgroup_len: of that path, which lies in the filter's text
 */
struct filter_comparison {
	struct perf_bpf_filter_entry entry;
	const char *cgroup;
	int cgroup_len;
};

/**
 * struct filter_node - a test, or an operator and its operands
 * @type: what it is
 * @start: of its text, inside any parentheses around it
 * @end: of its text
 * @operator: the ",", "&&" or "||" before it, if it is not the first child
 * @mixed: in FILTER_OR, where "&&" and "||" first meet with no parentheses; or NULL
 * @negates: in FILTER_NOT, the number of "!" is odd
 * @child: the first
 * @sibling: the next child of its parent
 * @allocated_before: the next in the list of all nodes of its tree
 * @lock: in FILTER_LOCK
 * @comparison: in FILTER_SAMPLE and FILTER_SAMPLE_OR_FIELD
 */
struct filter_node {
	enum filter_node_type type;
	const char *start;
	const char *end;
	const char *operator;
	const char *mixed;
	bool negates;
	struct filter_node *child;
	struct filter_node *sibling;
	struct filter_node *allocated_before;
	struct lock_term lock;
	struct filter_comparison comparison;
};

/**
 * struct filter_tree - one filter; it points into the filter's text
 * @root: NULL if the text was refused
 * @first_lock: the text of the first lock term, also if the parser failed after its start
 * @first_bpf: as @first_lock, for the first test that only a BPF program can do
 * @nodes: all of them, newest first
 */
struct filter_tree {
	struct filter_node *root;
	const char *first_lock;
	const char *first_bpf;
	struct filter_node *nodes;
};

/**
 * struct filter_fields - the fields of the tracepoint that a filter is for
 * @has: is @name one of them?
 * @event: for @has
 */
struct filter_fields {
	bool (*has)(void *event, const char *name);
	void *event;
};

/**
 * struct filter_clauses - a filter as the BPF program runs it
 * @nr: of @clauses
 * @clauses: all must be true; each is a bit mask of @leaves, and is true if any of those is
 * @nr_leaves: of @leaves
 * @leaves: the comparisons
 */
struct filter_clauses {
	int nr;
	u64 clauses[MAX_FILTERS];
	int nr_leaves;
	struct filter_comparison leaves[MAX_FILTERS];
};

/* In bpf-filter.y. While this is set, the lexer takes an unknown word for a path. */
extern int perf_bpf_filter_needs_path;

int filter__name_length(const char *test);
int filter__unknown_test(const char *test, struct filter_error *error);
int filter_tree__parse(struct filter_tree *tree, const char *text,
		       const struct filter_fields *fields, struct filter_error *error);
void filter_tree__exit(struct filter_tree *tree);

typedef int (*filter_part_fn)(void *arg, struct filter_node *part, bool for_kernel);
int filter_node__split(struct filter_node *node, filter_part_fn add_part, void *arg,
		       struct filter_error *error);

int filter_clause__entries(int nr_leaves);
int filter_clauses__make(struct filter_clauses *out, struct filter_node *node,
			 struct lock_query *query, int room, const char *text,
			 struct filter_error *error);

#endif /* PERF_LOCK_QUERY_FILTER_H */
