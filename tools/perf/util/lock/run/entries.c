// SPDX-License-Identifier: GPL-2.0
/* Gives a filter to its event: as entries for the BPF program, and as text for the kernel. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/list.h>

#include "util/bpf-filter.h"
#include "util/cgroup.h"
#include "util/debug.h"
#include "util/evsel.h"
#include "util/compat-6.12.h"

#include "entries.h"

static bool has_field(void *event __maybe_unused, const char *name)
{
#ifdef HAVE_LIBTRACEEVENT
	struct evsel *evsel = event;

	return evsel__tp_format(evsel) && evsel__field(evsel, name);
#else
	/* The fields are unknown. Leave every test to the kernel's filter, but that of the user. */
	return strcmp(name, "uid");
#endif
}

/* filter_tree__parse(), with the fields of @evsel if it is a tracepoint. */
int evsel__parse_filter(struct evsel *evsel, const char *text, struct filter_tree *tree,
			struct filter_error *error)
{
	const struct filter_fields fields = { has_field, evsel };
	bool tracepoint = evsel->core.attr.type == PERF_TYPE_TRACEPOINT;

	return filter_tree__parse(tree, text, tracepoint ? &fields : NULL, error);
}

/* Make the value of @leaf the id of its cgroup, or 0 if there is no such cgroup. */
static int look_up_cgroup(struct filter_comparison *leaf)
{
	char *path = strndup(leaf->cgroup, leaf->cgroup_len);
	struct cgroup *cgrp;

	if (!path)
		return -ENOMEM;
	cgrp = cgroup__new(path, /*do_open=*/false);
	if (cgrp && !read_cgroup_id(cgrp))
		leaf->entry.value = cgrp->id;
	if (!leaf->entry.value)
		pr_warning("filter: there is no cgroup %s, so no sample is in it.\n", path);
	cgroup__put(cgrp);
	free(path);
	return 0;
}

/* Add the OR of @leaves, which is a set of those of @clauses, to the list @filters. */
static int append_clause(struct list_head *filters, const struct filter_clauses *clauses,
			 u64 leaves)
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
	for (int i = 0; i < clauses->nr_leaves; i++) {
		const struct perf_bpf_filter_entry *entry = &clauses->leaves[i].entry;

		if (!(leaves >> i & 1))
			continue;
		expr = perf_bpf_filter_expr__new(entry->term, entry->part, entry->op, entry->value);
		if (!expr)
			return -ENOMEM;
		list_add_tail(&expr->list, filters);
	}
	return 0;
}

/* The arguments of evsel__add_filter(), for its parts. */
struct addition {
	struct evsel *evsel;
	struct lock_query *query;
	struct filter_error *error;
};

/* An error that is about the whole of @node points to @text. */
static int add_entries(struct addition *add, struct filter_node *node, const char *text)
{
	struct list_head *filters = &add->evsel->bpf_filters;
	struct perf_bpf_filter_expr *expr;
	struct filter_clauses clauses;
	int room = MAX_FILTERS, err = 0;

	list_for_each_entry(expr, filters, list)
		room -= filter_clause__entries(expr->op == PBF_OP_GROUP_BEGIN ? expr->val : 1);
	if (filter_clauses__make(&clauses, node, add->query, room, text, add->error))
		return -EINVAL;

	for (int i = 0; !err && i < clauses.nr_leaves; i++) {
		if (clauses.leaves[i].cgroup)
			err = look_up_cgroup(&clauses.leaves[i]);
	}
	for (int i = 0; !err && i < clauses.nr; i++)
		err = append_clause(filters, &clauses, clauses.clauses[i]);
	return err ? filter_error__set(add->error, text, "out of memory") : 0;
}

static int add_part(void *arg, struct filter_node *part, bool for_kernel)
{
	struct addition *add = arg;
	char *text;
	int err;

	if (!for_kernel)
		return add_entries(add, part, part->start);
	text = strndup(part->start, part->end - part->start);
	err = !text || evsel__append_tp_filter(add->evsel, text);
	free(text);
	return err ? filter_error__set(add->error, part->start, "out of memory") : 0;
}

/**
 * evsel__add_filter - add a filter to those that an event has
 * @evsel: the event
 * @text: the filter
 * @tree: what evsel__parse_filter() made of @text
 * @query: numbers its lock terms; may be NULL if it has none
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int evsel__add_filter(struct evsel *evsel, const char *text, struct filter_tree *tree,
		      struct lock_query *query, struct filter_error *error)
{
	struct addition add = { evsel, query, error };

	if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
		return filter_node__split(tree->root, add_part, &add, error);
	return add_entries(&add, tree->root, text);
}

/* The set of enum perf_bpf_filter_term that @filters have. */
static u64 terms_in(struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr;
	u64 terms = 0;

	list_for_each_entry(expr, filters, list)
		terms |= expr->op == PBF_OP_GROUP_BEGIN ? terms_in(&expr->groups) :
			 1ULL << expr->term;
	return terms;
}

/* Is there a lock term in the filter that the user gave @evsel? */
bool evsel__filter_names_lock(struct evsel *evsel)
{
	return terms_in(&evsel->bpf_filters) & 1ULL << PBF_TERM_LOCK_HELD;
}

/* Does the filter of @evsel test more than locks, uid and gid, which need no sample? */
bool evsel__filter_needs_sample(struct evsel *evsel)
{
	return terms_in(&evsel->bpf_filters) &
	       ~(1ULL << PBF_TERM_LOCK_HELD | 1ULL << PBF_TERM_UID | 1ULL << PBF_TERM_GID);
}
