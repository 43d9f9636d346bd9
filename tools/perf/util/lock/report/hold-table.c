// SPDX-License-Identifier: GPL-2.0
/* The table of perf lock hold: one row for each name and type of lock. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "util/debug.h"

#include "hold-table.h"

#define TOP_FUNCTIONS	3

/**
 * struct row - all locks of one name and type
 * @name: as in struct held_lock
 * @type: likewise
 * @held: the nanoseconds for which one was held on a CPU
 * @known: the part of @held in which the lock's fields showed whether it had waiters
 * @awaited: the part of @known in which the lock had waiters
 * @switches: how often a holder was switched out
 * @functions: from the name of a function to its part of @held
 */
struct row {
	const char *name;
	const char *type;
	u64 held;
	u64 known;
	u64 awaited;
	u64 switches;
	struct hashmap functions;
};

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

void hold_table__init(struct hold_table *table)
{
	hashmap__init(&table->rows, hash_row, same_row, NULL);
}

/* The row of @lock, which is added if it is new; or NULL if memory runs out. */
static struct row *row_of(struct hold_table *table, const struct held_lock *lock)
{
	struct row key = { .name = lock->name, .type = lock->type }, *row;

	if (hashmap__find(&table->rows, &key, &row))
		return row;
	hashmap__init(&key.functions, hash_name, same_name, NULL);
	row = memdup(&key, sizeof(key));
	if (row && !hashmap__add(&table->rows, row, row))
		return row;
	free(row);
	return NULL;
}

/* @lock was held for @ns, in which its holder ran @function. */
int hold_table__add_time(struct hold_table *table, const struct held_lock *lock,
			 const char *function, u64 ns)
{
	struct row *row = row_of(table, lock);
	long before = 0;

	if (!row)
		return -ENOMEM;
	row->held += ns;
	row->known += lock->flags & HELD_LOCK_WAITERS_UNKNOWN ? 0 : ns;
	row->awaited += lock->flags & HELD_LOCK_AWAITED ? ns : 0;
	hashmap__find(&row->functions, function, &before);
	return hashmap__set(&row->functions, function, before + (long)ns, NULL, NULL);
}

/* The holder of @lock was switched out @count times. */
int hold_table__add_switches(struct hold_table *table, const struct held_lock *lock, u64 count)
{
	struct row *row = row_of(table, lock);

	if (!row)
		return -ENOMEM;
	row->switches += count;
	return 0;
}

/* Take the function with the most time out of @row, and set its @share in percent. */
static const char *next_function(struct row *row, double *share)
{
	struct hashmap_entry *entry, *best = NULL;
	const char *name;
	size_t bucket;

	hashmap__for_each_entry((&row->functions), entry, bucket) {
		if (!best || entry->value > best->value)
			best = entry;
	}
	if (!best)
		return NULL;
	name = best->pkey;
	*share = 100.0 * best->value / (row->held ?: 1);
	hashmap__delete(&row->functions, name, NULL, NULL);
	return name;
}

static void print_text(FILE *out, struct row *row, const char *switches)
{
	const char *function;
	double share;

	fprintf(out, "%9.1f ms ", (double)row->held / NSEC_PER_MSEC);
	if (row->known)
		fprintf(out, "%7.1f%%", 100.0 * row->awaited / row->known);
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
	if (row->known)
		fprintf(out, "%.1f", 100.0 * row->awaited / row->known);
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

static void print_row(FILE *out, struct row *row, const struct hold_format *format)
{
	char switches[24] = "";

	if (format->have_switches)
		scnprintf(switches, sizeof(switches), "%" PRIu64, row->switches);
	if (format->separator)
		print_csv(out, row, switches, format->separator);
	else
		print_text(out, row, switches);
}

/* Print the rows, the longest held first. This removes functions from the rows, so call it once. */
int hold_table__print(struct hold_table *table, FILE *out, const struct hold_format *format)
{
	struct row **sorted = calloc(hashmap__size(&table->rows) + 1, sizeof(*sorted));
	struct hashmap_entry *entry;
	size_t nr = 0, bucket;

	if (!sorted)
		return -ENOMEM;
	hashmap__for_each_entry((&table->rows), entry, bucket)
		sorted[nr++] = entry->pvalue;
	qsort(sorted, nr, sizeof(*sorted), by_time);

	if (!nr)
		pr_warning("No sample found such a lock held.\n");
	if (!quiet)
		print_header(out, format->separator);
	for (size_t i = 0; i < nr && i < (size_t)format->max_rows; i++)
		print_row(out, sorted[i], format);
	free(sorted);
	return 0;
}

void hold_table__exit(struct hold_table *table)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&table->rows), entry, bucket) {
		struct row *row = entry->pvalue;

		hashmap__clear(&row->functions);
		free(row);
	}
	hashmap__clear(&table->rows);
}
