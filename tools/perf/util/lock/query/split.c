// SPDX-License-Identifier: GPL-2.0
/*
 * Splits a tracepoint's filter in two. The kernel's own filter gets the tests of the event's
 * fields, and a BPF program the lock terms and sample fields. A sample must pass both, so the
 * tree can be cut only at the ANDs that are at its top.
 */
#include "filter.h"

/* The first node at or below @node whose type is in the bit mask @types, or NULL. */
static const struct filter_node *find(const struct filter_node *node, unsigned int types)
{
	const struct filter_node *found = types >> node->type & 1 ? node : NULL;

	for (node = node->child; node && !found; node = node->sibling)
		found = find(node, types);
	return found;
}

/**
 * filter_node__split - hand each part of a tracepoint's filter to the side that can test it
 * @node: the root
 * @add_part: called for each part, in order; it returns 0, or fills in @error
 * @arg: for @add_part
 * @error: filled in on failure
 *
 * Return: 0 or -EINVAL.
 */
int filter_node__split(struct filter_node *node, filter_part_fn add_part, void *arg,
		       struct filter_error *error)
{
	const struct filter_node *bpf, *field;
	int err = 0;

	if (node->type == FILTER_AND) {
		for (node = node->child; node && !err; node = node->sibling)
			err = filter_node__split(node, add_part, arg, error);
		return err;
	}

	bpf = find(node, 1 << FILTER_LOCK | 1 << FILTER_SAMPLE);
	field = find(node, 1 << FILTER_FIELD | !bpf << FILTER_SAMPLE_OR_FIELD);
	if (bpf && field)
		return filter_error__set(error, field->start,
					 "the kernel tests the field '%.*s' and a BPF program '%.*s', and a sample must pass both, so || or ! cannot span them; record the event twice, with a filter each",
					 filter__name_length(field->start), field->start,
					 filter__name_length(bpf->start), bpf->start);
	return add_part(arg, node, field);
}
