// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the rows of one event of perf report --page-sizes. In text, a line that does not start
 * with '#' is a mapping's shares. Programs count on that, and in CSV on the place of each column.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/printable.h"

#include "folio-rows.h"

/**
 * struct gain - what some faults have brought in
 * @faults: all of them
 * @whole: those that brought in a whole folio. Of the others, samples do not tell.
 * @pages: the base pages in those folios
 * @base_page: the size of one
 *
 * Each of @whole has touched a page, and the rest of its folio may or may not be used later. So
 * base pages would have taken from @whole to @pages faults, and as many pages.
 */
struct gain {
	u64 faults;
	u64 whole;
	u64 pages;
	u64 base_page;
};

static struct gain gain_of(const struct folio_faults *faults)
{
	struct gain gain = { faults->no_size, .base_page = ORDER_0 << faults->base_order };

	for (int order = 0; order < NR_ORDERS; order++) {
		gain.faults += faults->whole[order] + faults->other[order];
		gain.whole += faults->whole[order];
		gain.pages += faults->whole[order] << order >> faults->base_order;
	}
	return gain;
}

/* @safe is from printable.h, and is freed. */
static int put_name(FILE *out, int width, char *safe)
{
	if (!safe)
		return -ENOMEM;
	fprintf(out, "%-*s", width, safe);
	free(safe);
	return 0;
}

/* The end of a line of text: which process and mapping @row is. */
static int print_identity(FILE *out, const struct folio_row *row)
{
	int err;

	fprintf(out, "%7d  ", row->pid);
	err = put_name(out, sizeof(row->comm) - 1, printable_name(row->comm, false, NULL));
	fputs("  ", out);
	if (row->end)
		fprintf(out, "%" PRIx64 "-%" PRIx64 " ", row->start, row->end);
	err = err ?: put_name(out, 0, printable_name(row->name, false, NULL));
	fputc('\n', out);
	return err;
}

static int print_shares(FILE *out, const struct folio_row *row)
{
	fprintf(out, "%9" PRIu64, row->samples);
	for (int i = 0; i < NR_BACKINGS; i++)
		fprintf(out, " %9.1f%%", 100.0 * row->backed[i] / row->samples);
	fputc(' ', out);
	return print_identity(out, row);
}

/* Of the @nr @rows, print those that have the contiguous bit in a sample. */
static int print_contiguous_bits(FILE *out, struct folio_row * const *rows, size_t nr)
{
	bool started = false;
	int err = 0;

	for (size_t i = 0; !err && i < nr; i++) {
		if (!rows[i]->contiguous_bit)
			continue;
		if (!started)
			fprintf(out,
				"#\n# Huge includes what is mapped with the contiguous bit. Contiguous is mapped without it.\n"
				"# %7s %10s %7s  %-15s  %s\n",
				"Samples", "With bit", "Pid", "Command", "Mapping");
		started = true;
		fprintf(out, "# %7" PRIu64 " %9.1f%% ", rows[i]->samples,
			100.0 * rows[i]->contiguous_bit / rows[i]->samples);
		err = print_identity(out, rows[i]);
	}
	return err;
}

/* The start of a line in the table of faults. */
static void print_gain(FILE *out, struct gain gain)
{
	const u64 kib = gain.base_page / 1024;

	fprintf(out, "# %7" PRIu64, gain.faults);
	if (gain.whole)
		fprintf(out, " %11" PRIu64 "K %11" PRIu64 "K %13" PRIu64 "  ", gain.pages * kib,
			gain.whole * kib, gain.pages - gain.whole);
	else
		fprintf(out, " %12s %12s %13s  ", "-", "-", "-");
}

static void print_order(FILE *out, struct gain gain, int order, const char *memory)
{
	int shift = order + __builtin_ctzll(ORDER_0);

	if (!gain.faults)
		return;
	print_gain(out, gain);
	fprintf(out, "%d%c folios, %s\n", 1 << shift % 10, " KMG"[shift / 10], memory);
}

/* Add up the faults of all @rows, and print them by folio size, and then for the first @shown. */
static int print_faults(FILE *out, struct folio_row * const *rows, size_t nr, size_t shown,
			u64 samples)
{
	struct folio_faults sum = {};
	int err = 0;

	for (size_t i = 0; i < nr; i++) {
		for (int order = 0; order < NR_ORDERS; order++) {
			sum.whole[order] += rows[i]->faults.whole[order];
			sum.other[order] += rows[i]->faults.other[order];
		}
		sum.no_size += rows[i]->faults.no_size;
		sum.repeats += rows[i]->faults.repeats;
		sum.base_order = max(sum.base_order, rows[i]->faults.base_order);
	}
	if (!gain_of(&sum).faults)
		return 0;

	fprintf(out,
		"#\n# Base pages would have needed at least the memory shown, and at most so many more faults.\n");
	if (gain_of(&sum).faults != samples)
		fprintf(out,
			"# Not every fault was sampled, so these are estimates. Record with -c 1.\n");
	if (sum.repeats)
		fprintf(out,
			"# %llu faults came back to the address of a large folio. Unless it was freed in between, it counts twice.\n",
			(unsigned long long)sum.repeats);
	fprintf(out, "# %7s %12s %12s %13s  %s\n", "Faults", "Brought in", "Base pages",
		"Faults saved", "In");
	for (int order = NR_ORDERS - 1; order >= 0; order--) {
		u64 faults = sum.whole[order];
		struct gain gain = {
			.faults = faults,
			.whole = faults,
			.pages = faults << order >> sum.base_order,
			.base_page = ORDER_0 << sum.base_order,
		};

		print_order(out, gain, order, "anonymous or hugetlb");
	}
	for (int order = NR_ORDERS - 1; order >= 0; order--) {
		struct gain gain = { .faults = sum.other[order] };

		print_order(out, gain, order, "of other types");
	}
	if (sum.no_size) {
		print_gain(out, (struct gain){ .faults = sum.no_size });
		fputs("no folio\n", out);
	}
	print_gain(out, gain_of(&sum));
	fputs("total\n", out);

	for (size_t i = 0; !err && i < shown; i++) {
		struct gain gain = gain_of(&rows[i]->faults);

		if (gain.pages == gain.whole)
			continue;
		print_gain(out, gain);
		fputs("pid", out);
		err = print_identity(out, rows[i]);
	}
	return err;
}

void folio_rows__print_csv_header(const struct folio_format *format)
{
	static const char * const columns[] = {
		"event", "samples", "huge", "contiguous", "small", "no_size", "pid", "comm",
		"start", "end", "mapping", "faults", "brought_in_bytes", "base_page_bytes",
		"faults_saved", "repeats", "faults_by_folio_size", "contiguous_bit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		fprintf(format->out, "%s%s", i ? format->separator : "", columns[i]);
	fputc('\n', format->out);
}

/* Such as "4096=7 65536=2". @text has room for every order. */
static void format_sizes(const struct folio_faults *faults, char *text, size_t size)
{
	size_t len = 0;

	*text = '\0';
	for (int order = 0; order < NR_ORDERS; order++) {
		u64 nr = faults->whole[order] + faults->other[order];

		if (nr)
			len += scnprintf(text + len, size - len, "%s%llu=%" PRIu64, len ? " " : "",
					 ORDER_0 << order, nr);
	}
}

/* A separator, and @value if it is @known. */
static void put_number(const struct folio_format *format, bool known, u64 value)
{
	fputs(format->separator, format->out);
	if (known)
		fprintf(format->out, "%" PRIu64, value);
}

static int print_csv(const struct folio_format *format, const struct folio_row *row)
{
	struct gain gain = gain_of(&row->faults);
	const char *separator = format->separator;
	FILE *out = format->out;
	char sizes[NR_ORDERS * 34];
	int err;

	err = put_name(out, 0, printable_field(row->event_name, separator));
	put_number(format, true, row->samples);
	for (int i = 0; i < NR_BACKINGS; i++)
		put_number(format, true, row->backed[i]);
	put_number(format, row->pid >= 0, row->pid);
	fputs(separator, out);
	err = err ?: put_name(out, 0, printable_field(row->comm, separator));
	if (row->end)
		fprintf(out, "%s%#" PRIx64 "%s%#" PRIx64 "%s", separator, row->start, separator,
			row->end, separator);
	else
		fprintf(out, "%s%s%s", separator, separator, separator);
	err = err ?: put_name(out, 0, printable_field(row->name, separator));
	put_number(format, gain.faults, gain.faults);
	put_number(format, gain.whole, gain.pages * gain.base_page);
	put_number(format, gain.whole, gain.whole * gain.base_page);
	put_number(format, gain.whole, gain.pages - gain.whole);
	put_number(format, gain.whole, row->faults.repeats);
	fputs(separator, out);
	format_sizes(&row->faults, sizes, sizeof(sizes));
	err = err ?: put_name(out, 0, printable_field(sizes, separator));
	put_number(format, true, row->contiguous_bit);
	fputc('\n', out);
	return err;
}

/* Print the @nr @rows of one event, which come with the most samples first. 0 or -ENOMEM. */
int folio_rows__print(struct folio_row * const *rows, size_t nr, const struct folio_format *format)
{
	FILE *out = format->out;
	size_t shown = 0;
	u64 samples = 0;
	int err = 0;

	for (size_t i = 0; i < nr; i++)
		samples += rows[i]->samples;
	while (shown < nr && (float)(100.0 * rows[shown]->samples / samples) >= format->min_percent)
		shown++;

	if (format->separator) {
		for (size_t i = 0; !err && i < shown; i++)
			err = print_csv(format, rows[i]);
		return err;
	}

	fputs("# Event '", out);
	err = put_name(out, 0, printable_name(rows[0]->event_name, false, NULL));
	fprintf(out, "'\n# %7s %10s %10s %10s %10s %7s  %-15s  %s\n", "Samples", "Huge",
		"Contiguous", "Small", "No size", "Pid", "Command", "Mapping");
	for (size_t i = 0; !err && i < shown; i++)
		err = print_shares(out, rows[i]);
	if (shown < nr)
		fprintf(out, "# %zu more, each with less than %g%% of the samples\n", nr - shown,
			format->min_percent);
	err = err ?: print_contiguous_bits(out, rows, shown);
	return err ?: print_faults(out, rows, nr, shown, samples);
}
