// SPDX-License-Identifier: GPL-2.0
/* perf report --page-sizes: for each mapping, how the sampled memory is backed. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/debug.h"

#include "folio-summary.h"

enum backing { MAPPED_HUGE, CONTIGUOUS, SMALL, NO_SIZE, NR_BACKINGS };

/* Only x86 samples folios. */
#define BASE_PAGE	4096

/* A row: one mapping of one process, under one event. A mapping that grows keeps its row. */
struct mapping {
	struct rb_node node;
	int event;
	const char *event_name;
	pid_t pid;
	u64 start;
	u64 end;
	char *name;
	char comm[16];
	u64 samples;
	u64 backed[NR_BACKINGS];
};

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

/* Ranges that overlap are one mapping. */
static int by_identity(const struct mapping *a, const struct mapping *b)
{
	return COMPARE(a->event, b->event) ?: COMPARE(a->pid, b->pid) ?:
	       strcmp(a->name, b->name) ?: (a->start >= b->end) - (b->start >= a->end);
}

static struct mapping *find_or_add(struct folio_summary *summary, const struct mapping *key)
{
	struct rb_node **link = &summary->mappings.rb_node, *parent = NULL;
	struct mapping *mapping;

	while (*link) {
		int order;

		parent = *link;
		mapping = rb_entry(parent, struct mapping, node);
		order = by_identity(key, mapping);
		if (!order)
			return mapping;
		link = order < 0 ? &parent->rb_left : &parent->rb_right;
	}

	mapping = malloc(sizeof(*mapping) + strlen(key->name) + 1);
	if (!mapping)
		return NULL;
	*mapping = *key;
	mapping->name = memcpy(mapping + 1, key->name, strlen(key->name) + 1);
	rb_link_node(&mapping->node, parent, link);
	rb_insert_color(&mapping->node, &summary->mappings);
	summary->nr_mappings++;
	return mapping;
}

static enum backing backing_of(u64 page, u64 folio)
{
	if (page > BASE_PAGE)
		return MAPPED_HUGE;
	if (!page || !folio)
		return NO_SIZE;
	return folio > page ? CONTIGUOUS : SMALL;
}

int folio_summary__add(struct folio_summary *summary, const struct folio_sample *sample)
{
	struct mapping *mapping = find_or_add(summary, &(struct mapping){
		.event = sample->event,
		.event_name = sample->event_name,
		.pid = sample->pid,
		.start = sample->start,
		.end = sample->end,
		.name = (char *)sample->mapping,
	});

	if (!mapping)
		return -ENOMEM;
	mapping->start = min(mapping->start, sample->start);
	mapping->end = max(mapping->end, sample->end);
	if (sample->tid == sample->pid || !mapping->comm[0])
		scnprintf(mapping->comm, sizeof(mapping->comm), "%s", sample->comm);
	mapping->samples++;
	mapping->backed[backing_of(sample->page_size, sample->folio_size)]++;
	return 0;
}

static int by_samples(const void *left, const void *right)
{
	const struct mapping *a = *(struct mapping * const *)left;
	const struct mapping *b = *(struct mapping * const *)right;

	return COMPARE(a->event, b->event) ?:
	       COMPARE(b->samples, a->samples) ?: by_identity(a, b);
}

static void print_mapping(FILE *out, const struct mapping *mapping)
{
	fprintf(out, "%9" PRIu64, mapping->samples);
	for (int i = 0; i < NR_BACKINGS; i++)
		fprintf(out, " %9.1f%%", 100.0 * mapping->backed[i] / mapping->samples);
	fprintf(out, " %7d  %-15s  ", mapping->pid, mapping->comm);
	if (mapping->end)
		fprintf(out, "%" PRIx64 "-%" PRIx64 " ", mapping->start, mapping->end);
	fprintf(out, "%s\n", mapping->name);
}

/* Print a table for each event, and forget the samples. */
int folio_summary__print(struct folio_summary *summary, FILE *out)
{
	struct mapping **sorted = calloc(summary->nr_mappings + 1, sizeof(*sorted));
	size_t nr = 0;

	if (!sorted)
		return -ENOMEM;
	for (struct rb_node *node = rb_first(&summary->mappings); node; node = rb_next(node))
		sorted[nr++] = rb_entry(node, struct mapping, node);
	qsort(sorted, nr, sizeof(*sorted), by_samples);
	if (!nr)
		pr_warning("No sample has a folio size.\n");

	for (size_t i = 0; i < nr; i++) {
		if (!i || sorted[i]->event != sorted[i - 1]->event)
			fprintf(out, "%s# Event '%s'\n# %7s %10s %10s %10s %10s %7s  %-15s  %s\n",
				i ? "\n" : "", sorted[i]->event_name, "Samples", "Huge",
				"Contiguous", "Small", "No size", "Pid", "Command", "Mapping");
		print_mapping(out, sorted[i]);
	}

	while (nr--)
		free(sorted[nr]);
	free(sorted);
	*summary = (struct folio_summary){};
	return 0;
}
