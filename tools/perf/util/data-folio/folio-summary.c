// SPDX-License-Identifier: GPL-2.0
/* perf report --page-sizes: for each mapping, how the sampled memory is backed. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/rbtree.h>

#include "util/addr_location.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/evsel.h"
#include "util/map.h"
#include "util/sample.h"
#include "util/thread.h"
#include "util/vdso.h"

#include "data-folio.h"

enum backing { MAPPED_HUGE, CONTIGUOUS, SMALL, NO_SIZE, NR_BACKINGS };

/* Only x86 samples folios. */
#define BASE_PAGE	4096

/* One mapping of one process, under one event. It keeps its row as it grows. */
struct mapping {
	struct rb_node node;
	struct evsel *evsel;
	pid_t pid;
	u64 start;
	u64 end;
	char *name;
	char comm[16];
	u64 samples;
	u64 backed[NR_BACKINGS];
};

static struct rb_root mappings;
static size_t nr_mappings;

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

/* Ranges that overlap are one mapping. */
static int by_identity(const struct mapping *a, const struct mapping *b)
{
	return COMPARE(a->evsel->core.idx, b->evsel->core.idx) ?: COMPARE(a->pid, b->pid) ?:
	       strcmp(a->name, b->name) ?: (a->start >= b->end) - (b->start >= a->end);
}

static struct mapping *find_or_add(const struct mapping *key)
{
	struct rb_node **link = &mappings.rb_node, *parent = NULL;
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
	rb_insert_color(&mapping->node, &mappings);
	nr_mappings++;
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

int folio_summary__add(struct evsel *evsel, struct thread *thread, struct perf_sample *sample)
{
	struct mapping key = { .evsel = evsel, .pid = sample->pid }, *mapping;
	struct addr_location al;
	const char *name;

	if (!(evsel->core.attr.sample_type & PERF_SAMPLE_DATA_FOLIO))
		return 0;

	/* The kernel touches user memory too, so the sample's own mode does not tell. */
	addr_location__init(&al);
	if (!sample->addr) {
		name = "[no address]";
	} else if ((s64)sample->addr < 0) {
		name = "[kernel]";
	} else if (thread__find_map(thread, PERF_RECORD_MISC_USER, sample->addr, &al)) {
		/* The long name of the vDSO is that of a temporary copy. */
		name = dso__is_vdso(map__dso(al.map)) ? VDSO__MAP_NAME :
		       dso__long_name(map__dso(al.map));
		key.start = map__start(al.map);
		key.end = map__end(al.map);
	} else {
		name = "[unknown]";
	}
	key.name = (char *)name;
	mapping = find_or_add(&key);
	addr_location__exit(&al);
	if (!mapping)
		return -ENOMEM;

	mapping->start = min(mapping->start, key.start);
	mapping->end = max(mapping->end, key.end);
	if (thread__tid(thread) == key.pid || !mapping->comm[0])
		scnprintf(mapping->comm, sizeof(mapping->comm), "%s", thread__comm_str(thread));
	mapping->samples++;
	mapping->backed[backing_of(sample->data_page_size, PERF_FOLIO_SIZE(sample->data_folio))]++;
	return 0;
}

static int by_samples(const void *left, const void *right)
{
	const struct mapping *a = *(struct mapping * const *)left;
	const struct mapping *b = *(struct mapping * const *)right;

	return COMPARE(a->evsel->core.idx, b->evsel->core.idx) ?:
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
int folio_summary__print(FILE *out)
{
	struct mapping **sorted = calloc(nr_mappings + 1, sizeof(*sorted));
	size_t nr = 0;

	if (!sorted)
		return -ENOMEM;
	for (struct rb_node *node = rb_first(&mappings); node; node = rb_next(node))
		sorted[nr++] = rb_entry(node, struct mapping, node);
	qsort(sorted, nr, sizeof(*sorted), by_samples);
	if (!nr)
		pr_warning("No sample has a folio size.\n");

	for (size_t i = 0; i < nr; i++) {
		if (!i || sorted[i]->evsel != sorted[i - 1]->evsel)
			fprintf(out, "%s# Event '%s'\n# %7s %10s %10s %10s %10s %7s  %-15s  %s\n",
				i ? "\n" : "", evsel__name(sorted[i]->evsel), "Samples", "Huge",
				"Contiguous", "Small", "No size", "Pid", "Command", "Mapping");
		print_mapping(out, sorted[i]);
	}

	while (nr--)
		free(sorted[nr]);
	free(sorted);
	mappings = RB_ROOT;
	nr_mappings = 0;
	return 0;
}
