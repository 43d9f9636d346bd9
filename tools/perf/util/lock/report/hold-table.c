// SPDX-License-Identifier: GPL-2.0
/* See hold-table.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "hold-table.h"
#include "text-map.h"

/* At this many rows that can be folded, the half with the least time are. */
#define MAX_FOLDABLE	2048

static size_t hash_name(const char *name)
{
	return text_map__hash((long)name, NULL);
}

static bool same_name(const char *left, const char *right)
{
	return text_map__equal((long)left, (long)right, NULL);
}

/* What keeps the rows of one name apart, other than a cgroup. */
static s64 number_of(const struct hold_key *key, enum hold_by by)
{
	return by == HOLD_BY_INSTANCE ? key->lock.address : key->task.id;
}

static size_t hash_key(long address, void *table)
{
	const struct hold_key *key = (void *)address;
	enum hold_by by = ((struct hold_table *)table)->by;

	return hash_name(key->lock.name) + hash_name(key->lock.place) + number_of(key, by) +
	       (by == HOLD_BY_CGROUP ? hash_name(key->task.cgroup) : 0);
}

static bool same_key(long left, long right, void *table)
{
	const struct hold_key *a = (void *)left, *b = (void *)right;
	enum hold_by by = ((struct hold_table *)table)->by;

	return a->folded == b->folded && a->lock.mode == b->lock.mode &&
	       number_of(a, by) == number_of(b, by) &&
	       same_name(a->lock.name, b->lock.name) && same_name(a->lock.place, b->lock.place) &&
	       same_name(a->lock.type, b->lock.type) &&
	       (by != HOLD_BY_INSTANCE || same_name(a->lock.instance, b->lock.instance)) &&
	       (by != HOLD_BY_CGROUP || same_name(a->task.cgroup, b->task.cgroup));
}

void hold_table__init(struct hold_table *table, enum hold_by by)
{
	*table = (struct hold_table){ .by = by };
	hashmap__init(&table->rows, hash_key, same_key, table);
	text_map__init(&table->names);
}

/* The table's one copy of @name, or NULL if memory runs out. */
const char *hold_table__intern(struct hold_table *table, const char *name)
{
	return text_map__intern(&table->names, name);
}

static bool is_address(const char *name)
{
	return name && strstarts(name, "0x");
}

/* There are only so many names, but no end to addresses, threads and cgroups. */
static bool is_foldable(const struct hold_table *table, const struct hold_key *key)
{
	return key->lock.name && !key->folded &&
	       (table->by != HOLD_BY_NAME || is_address(key->lock.name) ||
		is_address(key->lock.place));
}

/* @key without what @table does not keep apart. */
static struct hold_key narrowed(const struct hold_table *table, struct hold_key key)
{
	struct lock_task nobody = { .pid = LOCK_UNKNOWN, .tid = LOCK_UNKNOWN,
				    .policy = LOCK_UNKNOWN };

	if (!table->by_place)
		key.lock.place = NULL;
	if (table->by == HOLD_BY_NAME)
		key.folded = false;
	if (table->by == HOLD_BY_CGROUP && !key.folded)
		nobody.cgroup = key.task.cgroup;
	if (table->by != HOLD_BY_THREAD || key.folded)
		key.task = nobody;
	return key;
}

static void delete_row(struct hold_row *row)
{
	hold_row__exit(row);
	free(row);
}

static struct hold_row *find_or_add(struct hold_table *table, struct hold_key key)
{
	struct hold_row *row;

	key = narrowed(table, key);
	if (hashmap__find(&table->rows, &key, &row)) {
		if (row->key.lock.address != key.lock.address)
			row->key.lock.address = 0;
		if (!same_name(row->key.lock.instance, key.lock.instance))
			row->key.lock.instance = NULL;
		return row;
	}
	row = zalloc(sizeof(*row));
	if (!row)
		return NULL;
	if (hold_row__set_key(row, &key) || hashmap__add(&table->rows, &row->key, row)) {
		delete_row(row);
		return NULL;
	}
	table->nr_foldable += is_foldable(table, &key);
	return row;
}

/* A row, and what it is put in order by. */
struct ranked {
	struct hold_row *row;
	s64 value;
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked *one = left, *other = right;
	const struct hold_row *a = one->row, *b = other->row;

	if (one->value != other->value)
		return one->value < other->value ? 1 : -1;
	if (a->sums[SUM_HELD] != b->sums[SUM_HELD])
		return a->sums[SUM_HELD] < b->sums[SUM_HELD] ? 1 : -1;
	if (a->sums[SUM_SWITCHES] != b->sums[SUM_SWITCHES])
		return a->sums[SUM_SWITCHES] < b->sums[SUM_SWITCHES] ? 1 : -1;
	return strcmp(a->key.lock.name ?: "", b->key.lock.name ?: "") ?:
	       strcmp(a->key.lock.type ?: "", b->key.lock.type ?: "") ?:
	       (int)(b->key.lock.mode - a->key.lock.mode) ?:
	       strcmp(a->key.task.cgroup ?: "", b->key.task.cgroup ?: "") ?:
	       (a->key.task.tid > b->key.task.tid) - (a->key.task.tid < b->key.task.tid) ?:
	       (a->key.lock.address > b->key.lock.address) -
	       (a->key.lock.address < b->key.lock.address);
}

static s64 value_of(const struct hold_row *row, const struct hold_format *format)
{
	struct hold_figures figures = hold_row__figures(row, format->run);
	const s64 values[HOLD_NR_ORDERS] = {
		[ORDER_HELD] = row->sums[SUM_HELD],
		[ORDER_CPU] = figures.on_cpu_ns,
		[ORDER_MAX] = figures.max_ns,
		[ORDER_COUNT] = figures.count,
		[ORDER_AWAITED] = figures.awaited_ns,
	};

	return values[format->order];
}

/* All rows in the order of @format, or with NULL by their time. The caller frees the array. */
static struct ranked *rank(struct hold_table *table, const struct hold_format *format)
{
	struct ranked *all = calloc(hashmap__size(&table->rows) + 1, sizeof(*all));
	struct hashmap_entry *entry;
	size_t nr = 0, bucket;

	if (!all)
		return NULL;
	for_each_hold_row(entry, bucket, table)
		all[nr++] = (struct ranked){ entry->pvalue,
					     format ? value_of(entry->pvalue, format) : 0 };
	qsort(all, nr, sizeof(*all), by_rank);
	return all;
}

/* Add @row to the one of its name that is for the rest, and delete it. */
static int fold_row(struct hold_table *table, struct hold_row *row)
{
	struct hold_key key = row->key;
	struct hold_row *rest;
	int err;

	key.folded = true;
	key.lock.address = 0;
	key.lock.instance = NULL;
	if (is_address(key.lock.name))
		key.lock.name = HOLD_OTHER;
	if (is_address(key.lock.place))
		key.lock.place = HOLD_OTHER;
	rest = find_or_add(table, key);
	if (!rest)
		return -ENOMEM;
	err = hold_row__take(rest, row);
	hashmap__delete(&table->rows, &row->key, NULL, NULL);
	delete_row(row);
	table->nr_foldable--;
	table->nr_folded++;
	return err;
}

static int fold(struct hold_table *table)
{
	struct ranked *all = rank(table, NULL);
	int err = all ? 0 : -ENOMEM;
	size_t kept = 0;

	for (struct ranked *at = all; !err && at->row; at++) {
		if (is_foldable(table, &at->row->key) && ++kept > MAX_FOLDABLE / 2)
			err = fold_row(table, at->row);
	}
	free(all);
	return err;
}

/* The row of @key, which is added if it is new; or NULL. It lasts until the next call. */
struct hold_row *hold_table__row(struct hold_table *table, const struct hold_key *key)
{
	if (table->nr_foldable >= MAX_FOLDABLE && fold(table))
		return NULL;
	return find_or_add(table, *key);
}

/*
 * Move what @row has to the row of its name in @merged. Programs count on CSV having one row for
 * each place, and that in its first column, so there the place stands in for the name.
 */
static int merge_row(struct hold_table *merged, struct hold_row *row, bool for_csv)
{
	struct hold_share share = { { hold_table__intern(merged, row->key.lock.name) },
				    row->sums[SUM_HELD] };
	struct hold_key key = row->key;
	struct hold_row *whole;

	if (for_csv && key.lock.place)
		key.lock.name = key.lock.place;
	whole = find_or_add(merged, key);
	if (!whole || !share.names[0])
		return -ENOMEM;
	return hold_row__add_share(whole, SHARE_NAMES, &share) ?: hold_row__take(whole, row);
}

/* Move what @row has to the row of its thread or cgroup in @holders, as one of that's locks. */
static int add_to_holder(struct hold_table *holders, struct hold_row *row)
{
	const struct named_lock *lock = &row->key.lock;
	struct hold_share share = { { lock->name, lock->type }, row->sums[SUM_HELD] };
	struct hold_key key = { .task = row->key.task, .folded = row->key.folded };
	struct hold_row *holder = find_or_add(holders, key);

	if (!holder)
		return -ENOMEM;
	share.names[2] = !named_lock__has_readers(lock) ? NULL : lock->mode ? "R" : "W";
	return hold_row__add_share(holder, SHARE_LOCKS, &share) ?: hold_row__take(holder, row);
}

/* The row of a thread or cgroup that has held only one name of lock gets that name. */
static void name_single_locks(struct hold_table *holders, struct hold_table *table)
{
	struct hashmap_entry *entry;
	struct hold_row *holder;
	size_t bucket;

	for_each_hold_row(entry, bucket, table) {
		struct hold_row *row = entry->pvalue;
		struct hold_key key = { .task = row->key.task, .folded = row->key.folded };

		if (hashmap__find(&holders->rows, &key, &holder) &&
		    holder->shares[SHARE_LOCKS].nr == 1)
			holder->key.lock = row->key.lock;
	}
}

static int print_rows(struct hold_table *table, const struct hold_format *format)
{
	struct ranked *all = rank(table, format);
	int err = all ? 0 : -ENOMEM;

	for (size_t i = 0; !err && all[i].row && i < format->max_rows; i++) {
		hold_row__sort_shares(all[i].row);
		if (format->json)
			err = hold_row__print_json(all[i].row, format);
		else if (format->separator)
			err = hold_row__print_csv(all[i].row, format);
		else
			err = hold_row__print_text(all[i].row, format);
	}
	free(all);
	return err;
}

/* Print the rows, with no header, and clear the table. Return 0 or -ENOMEM. */
int hold_table__print(struct hold_table *table, const struct hold_format *format)
{
	bool by_holder = table->by == HOLD_BY_THREAD || table->by == HOLD_BY_CGROUP;
	struct hashmap_entry *entry;
	struct hold_table merged, holders;
	size_t bucket;
	int err = 0;

	hold_table__init(&merged, table->by);
	hold_table__init(&holders, table->by);
	for_each_hold_row(entry, bucket, table)
		err = err ?: merge_row(&merged, entry->pvalue, format->separator);
	if (by_holder) {
		for_each_hold_row(entry, bucket, &merged)
			err = err ?: add_to_holder(&holders, entry->pvalue);
		name_single_locks(&holders, &merged);
	}
	err = err ?: print_rows(by_holder ? &holders : &merged, format);
	hold_table__exit(&holders);
	hold_table__exit(&merged);
	hold_table__clear(table);
	return err;
}

/* Delete all rows. The names stay. */
void hold_table__clear(struct hold_table *table)
{
	struct hashmap_entry *entry;
	size_t bucket;

	for_each_hold_row(entry, bucket, table)
		delete_row(entry->pvalue);
	hashmap__clear(&table->rows);
	table->nr_foldable = 0;
}

void hold_table__exit(struct hold_table *table)
{
	hold_table__clear(table);
	text_map__exit(&table->names);
}
