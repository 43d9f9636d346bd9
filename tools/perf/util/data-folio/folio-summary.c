// SPDX-License-Identifier: GPL-2.0
/* perf report --page-sizes: for each mapping, how the sampled memory is backed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/perf_data_folio.h>

#include "util/debug.h"
#include "util/intlist.h"

#include "folio-rows.h"

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

/* Ranges that overlap are one mapping. */
static int by_identity(const struct folio_row *a, const struct folio_row *b)
{
	return COMPARE(a->event, b->event) ?: COMPARE(a->pid, b->pid) ?:
	       strcmp(a->name, b->name) ?: (a->start >= b->end) - (b->start >= a->end);
}

static struct folio_row *find_or_add(struct folio_summary *summary, const struct folio_row *key)
{
	struct rb_node **link = &summary->mappings.rb_node, *parent = NULL;
	struct folio_row *mapping;

	while (*link) {
		int order;

		parent = *link;
		mapping = rb_entry(parent, struct folio_row, node);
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
	/* Without a folio the base page is not known, but no kernel has one above 64K. */
	if (page > (PERF_FOLIO_SIZE(folio) ? PERF_FOLIO_BASE_PAGE(folio) : 16 * ORDER_0))
		return MAPPED_HUGE;
	if (!page || !PERF_FOLIO_SIZE(folio))
		return NO_SIZE;
	return PERF_FOLIO_SIZE(folio) > page ? CONTIGUOUS : SMALL;
}

/* A @page size that no one entry of any level has is that of a run with the contiguous bit. */
static bool has_contiguous_bit(u64 page, u64 folio)
{
	int base_shift = ilog2(PERF_FOLIO_BASE_PAGE(folio));

	return PERF_FOLIO_SIZE(folio) && page >> base_shift &&
	       (ilog2(page) - base_shift) % (base_shift - ilog2(sizeof(u64)));
}

static int note_large_folio(struct folio_row *row, const struct folio_sample *sample, int order)
{
	unsigned long key = (sample->addr & -(ORDER_0 << order)) + order;

	row->folios = row->folios ?: intlist__new(NULL);
	if (!row->folios)
		return -ENOMEM;
	if (!intlist__has_entry(row->folios, key))
		return intlist__add(row->folios, key);
	row->faults.repeats += sample->faults;
	return 0;
}

static int add_faults(struct folio_row *row, const struct folio_sample *sample)
{
	u64 pages = PERF_FOLIO_SIZE(sample->folio) / ORDER_0;
	u64 base = PERF_FOLIO_BASE_PAGE(sample->folio) / ORDER_0;
	u64 type = PERF_FOLIO_TYPE(sample->folio);

	if (pages >> NR_ORDERS || pages < base || !is_power_of_2(pages)) {
		row->faults.no_size += sample->faults;
	} else if (type != PERF_FOLIO_ANON && type != PERF_FOLIO_HUGETLB) {
		row->faults.other[ilog2(pages)] += sample->faults;
	} else {
		row->faults.whole[ilog2(pages)] += sample->faults;
		row->faults.base_order = ilog2(base);
		if (pages > base)
			return note_large_folio(row, sample, ilog2(pages));
	}
	return 0;
}

int folio_summary__add(struct folio_summary *summary, const struct folio_sample *sample)
{
	struct folio_row *mapping = find_or_add(summary, &(struct folio_row){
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
	mapping->backed[backing_of(sample->page_size, sample->folio)]++;
	mapping->contiguous_bit += has_contiguous_bit(sample->page_size, sample->folio);
	return sample->faults ? add_faults(mapping, sample) : 0;
}

static int by_samples(const void *left, const void *right)
{
	const struct folio_row *a = *(struct folio_row * const *)left;
	const struct folio_row *b = *(struct folio_row * const *)right;

	return COMPARE(a->event, b->event) ?:
	       COMPARE(b->samples, a->samples) ?: by_identity(a, b);
}

/* Print a table for each event, and forget the samples. */
int folio_summary__print(struct folio_summary *summary, const struct folio_format *format)
{
	struct folio_row **sorted = calloc(summary->nr_mappings + 1, sizeof(*sorted));
	size_t nr = 0;
	int err = 0;

	if (!sorted)
		return -ENOMEM;
	for (struct rb_node *node = rb_first(&summary->mappings); node; node = rb_next(node))
		sorted[nr++] = rb_entry(node, struct folio_row, node);
	qsort(sorted, nr, sizeof(*sorted), by_samples);
	if (!nr)
		pr_warning("No sample has a folio size.\n");
	else if (format->separator)
		folio_rows__print_csv_header(format);

	for (size_t first = 0, end = 0; !err && first < nr; first = end) {
		while (end < nr && sorted[end]->event == sorted[first]->event)
			end++;
		if (first && !format->separator)
			fputc('\n', format->out);
		err = folio_rows__print(sorted + first, end - first, format);
	}

	while (nr--) {
		intlist__delete(sorted[nr]->folios);
		free(sorted[nr]);
	}
	free(sorted);
	*summary = (struct folio_summary){};
	if (!err && (fflush(format->out) || ferror(format->out))) {
		pr_err("Cannot write the table: %m\n");
		err = -EIO;
	}
	return err;
}
