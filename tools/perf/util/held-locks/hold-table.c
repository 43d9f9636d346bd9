// SPDX-License-Identifier: GPL-2.0
/* The table of perf lock hold: one row for each name and type of lock. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "util/debug.h"
#include "util/hashmap.h"

#include "held-locks.h"
#include "hold-table.h"

#define TOP_FUNCTIONS	3

/* Times are in nanoseconds. @told is the time for which @awaited could be known. */
struct row {
	const char *name;
	const char *type;
	u64 held;
	u64 told;
	u64 awaited;
	u64 switches;
	/* From a function's name to its time. */
	struct hashmap *functions;
};

static struct hashmap *rows;

static size_t hash_row(long key, void *ctx __maybe_unused)
{
	return (size_t)((struct row *)key)->name;
}

static bool same_row(long left, long right, void *ctx __maybe_unused)
{
	const struct row *a = (void *)left, *b = (void *)right;

	return a->name == b->name && a->type == b->type;
}

static size_t hash_name(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool same_name(long left, long right, void *ctx __maybe_unused)
{
	return !strcmp((const char *)left, (const char *)right);
}

static struct row *row_of(const struct held_lock *lock)
{
	struct row key = { .name = lock->name, .type = lock->type }, *row;

	if (!rows)
		rows = hashmap__new(hash_row, same_row, NULL);
	if (IS_ERR(rows))
		return NULL;
	if (hashmap__find(rows, &key, &row))
		return row;

	key.functions = hashmap__new(hash_name, same_name, NULL);
	row = IS_ERR(key.functions) ? NULL : memdup(&key, sizeof(key));
	if (row && !hashmap__add(rows, row, row))
		return row;
	hashmap__free(key.functions);
	free(row);
	return NULL;
}

/* @function must last until the table is printed. */
int hold_table__add_time(const struct held_lock *lock, const char *function, u64 ns)
{
	struct row *row = row_of(lock);
	long before = 0;

	if (!row)
		return -ENOMEM;
	row->held += ns;
	row->told += lock->flags & HELD_LOCK_MUTE ? 0 : ns;
	row->awaited += lock->flags & HELD_LOCK_AWAITED ? ns : 0;
	hashmap__find(row->functions, function, &before);
	return hashmap__set(row->functions, function, before + (long)ns, NULL, NULL);
}

int hold_table__add_switches(const struct held_lock *lock, u64 count)
{
	struct row *row = row_of(lock);

	if (!row)
		return -ENOMEM;
	row->switches += count;
	return 0;
}

/* Take the function with the most time out of @row. */
static const char *next_function(struct row *row, double *share)
{
	struct hashmap_entry *entry, *best = NULL;
	const char *name;
	size_t bucket;

	hashmap__for_each_entry(row->functions, entry, bucket) {
		if (!best || entry->value > best->value)
			best = entry;
	}
	if (!best)
		return NULL;
	name = best->pkey;
	*share = 100.0 * best->value / (row->held ?: 1);
	hashmap__delete(row->functions, name, NULL, NULL);
	return name;
}

static void print_text(FILE *out, struct row *row, const char *switches)
{
	const char *function;
	double share;

	fprintf(out, "%9.1f ms ", (double)row->held / NSEC_PER_MSEC);
	if (row->told)
		fprintf(out, "%7.1f%%", 100.0 * row->awaited / row->told);
	else
		fprintf(out, "%8s", "-");
	fprintf(out, " %9s  %-14s  %s\n", *switches ? switches : "-", row->type, row->name);
	for (int i = 0; i < TOP_FUNCTIONS && (function = next_function(row, &share)); i++)
		fprintf(out, "%54.1f%%  %s\n", share, function);
}

/* Every line has all the fields. Those that are not known are empty. */
static void print_csv(FILE *out, struct row *row, const char *switches, const char *sep)
{
	fprintf(out, "%s%s%s%s%" PRIu64 "%s", row->name, sep, row->type, sep, row->held, sep);
	if (row->told)
		fprintf(out, "%.1f", 100.0 * row->awaited / row->told);
	fprintf(out, "%s%s", sep, switches);
	for (int i = 0; i < TOP_FUNCTIONS; i++) {
		double share;
		const char *function = next_function(row, &share);

		if (function)
			fprintf(out, "%s%s%s%.1f", sep, function, sep, share);
		else
			fprintf(out, "%s%s", sep, sep);
	}
	fputc('\n', out);
}

static void print_header(FILE *out, const char *sep)
{
	if (!sep) {
		fprintf(out, "%12s %8s %9s  %-14s  %s\n\n", "held on CPU", "awaited", "switched",
			"type", "lock, and the top functions under it");
		return;
	}
	fprintf(out, "lock%stype%sheld_ns%sawaited_percent%sswitched_out", sep, sep, sep, sep);
	for (int i = 1; i <= TOP_FUNCTIONS; i++)
		fprintf(out, "%sfunction%d%spercent%d", sep, i, sep, i);
	fputc('\n', out);
}

static int by_time(const void *left, const void *right)
{
	const struct row *a = *(struct row * const *)left, *b = *(struct row * const *)right;

	if (a->held != b->held)
		return a->held < b->held ? 1 : -1;
	if (a->switches != b->switches)
		return a->switches < b->switches ? 1 : -1;
	return strcmp(a->name, b->name) ?: strcmp(a->type, b->type);
}

/* Print the @max_rows that were held longest, as CSV if there is a @separator, and forget all. */
int hold_table__print(FILE *out, int max_rows, const char *separator, bool have_switches)
{
	size_t nr = 0, bucket;
	struct row **sorted = calloc(rows ? hashmap__size(rows) + 1 : 1, sizeof(*sorted));
	struct hashmap_entry *entry;

	if (!sorted)
		return -ENOMEM;
	if (rows) {
		hashmap__for_each_entry(rows, entry, bucket)
			sorted[nr++] = entry->pvalue;
	}
	qsort(sorted, nr, sizeof(*sorted), by_time);

	if (!nr)
		pr_warning("No sample found such a lock held.\n");
	if (!quiet)
		print_header(out, separator);
	for (size_t i = 0; i < nr; i++) {
		char switches[24] = "";

		if (have_switches)
			scnprintf(switches, sizeof(switches), "%" PRIu64, sorted[i]->switches);
		if (i < (size_t)max_rows && separator)
			print_csv(out, sorted[i], switches, separator);
		else if (i < (size_t)max_rows)
			print_text(out, sorted[i], switches);
		hashmap__free(sorted[i]->functions);
		free(sorted[i]);
	}
	free(sorted);
	hashmap__free(rows);
	rows = NULL;
	return 0;
}
