/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the latest records of perf lock blame in a fixed amount of memory, and finds them again. */
#ifndef PERF_LOCK_REPORT_STALL_RECORDS_H
#define PERF_LOCK_REPORT_STALL_RECORDS_H

#include <stddef.h>

#include "stall-history.h"

#define STALL_NR_RECORD_TYPES	(STALL_RECORD_STACK + 1)

/**
 * struct record_ring - the records of one type. Each has a number, which counts up from 1.
 * @records: record N is at index N modulo the ring's length
 * @earlier: at the same index, the number of the last record before it whose key has its hash
 * @latest: for each hash of a key, the number of the last record with that
 * @nr: how many records there have been
 */
struct record_ring {
	void *records;
	u64 *earlier;
	u64 *latest;
	u64 nr;
};

/* A turn's key is that of its queue. The key of any other record is the id of its task. */
struct stall_records {
	struct record_ring rings[STALL_NR_RECORD_TYPES];
};

int stall_records__init(struct stall_records *records);
size_t stall_records__memory(void);
void stall_records__add(struct stall_records *records, enum stall_record_type type,
			const void *record);
const void *stall_records__at(const struct stall_records *records, enum stall_record_type type,
			      u64 number);
const void *stall_records__earlier(const struct stall_records *records,
				   enum stall_record_type type, u64 key, u64 *number);
void stall_records__exit(struct stall_records *records);

/* Set @record to each of @type that has @key, the latest first. */
#define for_each_stall_record(record, records, type, key) \
	for (u64 __number = 0; (record = stall_records__earlier(records, type, key, &__number));)

#endif /* PERF_LOCK_REPORT_STALL_RECORDS_H */
