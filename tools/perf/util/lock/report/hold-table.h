/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of perf lock hold, in bounded memory. hold-row.h has an overview. */
#ifndef PERF_LOCK_REPORT_HOLD_TABLE_H
#define PERF_LOCK_REPORT_HOLD_TABLE_H

#include "util/hashmap.h"

#include "hold-row.h"
#include "text.h"

/**
 * struct hold_table - rows, each of one name of lock and of whatever else @by keeps apart
 * @by: an enum hold_by
 * @by_place: keep the locks of one name apart by their place too, as CSV and a file need
 * @rows: from a struct hold_key to its row
 * @names: the strings that shares point to
 * @nr_foldable: the rows of a sort that there can be no end to
 * @nr_folded: how many such rows have been folded into others
 */
struct hold_table {
	enum hold_by by;
	bool by_place;
	struct hashmap rows;
	struct hashmap names;
	size_t nr_foldable;
	u64 nr_folded;
};

/* What rows are put in order by. */
enum hold_order {
	ORDER_HELD,
	ORDER_CPU,
	ORDER_MAX,
	ORDER_COUNT,
	ORDER_AWAITED,
	HOLD_NR_ORDERS,
};

/**
 * struct hold_format - how to print a table
 * @printer: where to
 * @run: that the table is of
 * @order: of the rows
 * @by: as in the table; the printers use it
 * @max_rows: print only this many, from the top
 * @separator: print CSV with this between fields, unless it is NULL
 * @json: print that
 * @histogram: print those
 * @start_ns: of the time that the table is of, by CLOCK_MONOTONIC; or LOCK_UNKNOWN
 * @end_ns: likewise
 */
struct hold_format {
	struct lock_printer printer;
	const struct hold_run *run;
	enum hold_order order;
	enum hold_by by;
	unsigned int max_rows;
	const char *separator;
	bool json;
	bool histogram;
	s64 start_ns;
	s64 end_ns;
};

#define for_each_hold_row(entry, bucket, table) \
	hashmap__for_each_entry((&(table)->rows), entry, bucket)

void hold_table__init(struct hold_table *table, enum hold_by by);
const char *hold_table__intern(struct hold_table *table, const char *name);
struct hold_row *hold_table__row(struct hold_table *table, const struct hold_key *key);
int hold_table__print(struct hold_table *table, const struct hold_format *format);
void hold_table__clear(struct hold_table *table);
void hold_table__exit(struct hold_table *table);

/* hold-text.c, hold-csv.c and hold-json.c. A row's shares are in order. */

#define HOLD_TOP_SHARES		3
/* The @log2 of hold_row__count_from() is in this range. */
#define for_each_hold_log2(log2)	for (int log2 = 1; log2 < 59; log2++)

void hold_header__print_text(const struct hold_format *format);
int hold_row__print_text(const struct hold_row *row, const struct hold_format *format);
int hold_header__print_csv(const struct hold_format *format);
int hold_row__print_csv(const struct hold_row *row, const struct hold_format *format);
int hold_row__print_json(const struct hold_row *row, const struct hold_format *format);

#endif /* PERF_LOCK_REPORT_HOLD_TABLE_H */
