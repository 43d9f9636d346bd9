// SPDX-License-Identifier: GPL-2.0
/* See stall-records.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/hash.h>

#include "stall-names.h"
#include "stall-records.h"

/* Each ring has room for more than the kernel's ring can hand over at once. */
static const struct {
	size_t size;
	unsigned int bits;
} shapes[STALL_NR_RECORD_TYPES] = {
	[STALL_RECORD_WAIT]	= { sizeof(struct stall_wait_record), 14 },
	[STALL_RECORD_TURN]	= { sizeof(struct stall_turn_record), 16 },
	[STALL_RECORD_HISTORY]	= { sizeof(struct stall_history_record), 11 },
	[STALL_RECORD_STACK]	= { sizeof(struct stall_stack_record), 11 },
};

#define LENGTH(type)	(1UL << shapes[type].bits)

/* Return 0 or -ENOMEM. Either way, call stall_records__exit(). */
int stall_records__init(struct stall_records *records)
{
	int err = 0;

	for (int type = 0; type < STALL_NR_RECORD_TYPES; type++) {
		struct record_ring *ring = &records->rings[type];

		*ring = (struct record_ring){
			.records = calloc(LENGTH(type), shapes[type].size),
			.earlier = calloc(LENGTH(type), sizeof(u64)),
			.latest = calloc(LENGTH(type), sizeof(u64)),
		};
		if (!ring->records || !ring->earlier || !ring->latest)
			err = -ENOMEM;
	}
	return err;
}

size_t stall_records__memory(void)
{
	size_t size = 0;

	for (int type = 0; type < STALL_NR_RECORD_TYPES; type++)
		size += LENGTH(type) * (shapes[type].size + 2 * sizeof(u64));
	return size;
}

/* Every record starts with its task. */
static u64 key_of(enum stall_record_type type, const void *record)
{
	return type == STALL_RECORD_TURN ? ((const struct stall_turn_record *)record)->key :
					   (u64)lock_task_record__id(record);
}

static void *record_at(const struct stall_records *records, enum stall_record_type type, u64 number)
{
	const struct record_ring *ring = &records->rings[type];

	if (!number || number > ring->nr || ring->nr - number >= LENGTH(type))
		return NULL;
	return ring->records + number % LENGTH(type) * shapes[type].size;
}

/* The record of @type that has @number, or NULL if it has not come or has been overwritten. */
const void *stall_records__at(const struct stall_records *records, enum stall_record_type type,
			      u64 number)
{
	return record_at(records, type, number);
}

/* The last record with @key before *@number, or of all if that is 0; or NULL. Update *@number. */
const void *stall_records__earlier(const struct stall_records *records,
				   enum stall_record_type type, u64 key, u64 *number)
{
	const struct record_ring *ring = &records->rings[type];
	const void *record;

	do {
		*number = *number ? ring->earlier[*number % LENGTH(type)] :
				    ring->latest[hash_64(key, shapes[type].bits)];
		record = record_at(records, type, *number);
	} while (record && key_of(type, record) != key);
	return record;
}

void stall_records__add(struct stall_records *records, enum stall_record_type type,
			const void *record)
{
	struct record_ring *ring = &records->rings[type];
	u64 key = key_of(type, record), number = 0;
	u64 *latest = &ring->latest[hash_64(key, shapes[type].bits)];

	/* A turn that has not ended is sent for each of its waiters, and again when it has. */
	if (type == STALL_RECORD_TURN) {
		const struct stall_turn_record *turn = record, *last;

		if (turn->start == turn->end)
			return;
		last = stall_records__earlier(records, type, key, &number);
		if (last && last->start == turn->start) {
			if (turn->end >= last->end)
				memcpy(record_at(records, type, number), turn, sizeof(*turn));
			return;
		}
	}
	number = ++ring->nr;
	ring->earlier[number % LENGTH(type)] = *latest;
	*latest = number;
	memcpy(record_at(records, type, number), record, shapes[type].size);
}

void stall_records__exit(struct stall_records *records)
{
	for (int type = 0; type < STALL_NR_RECORD_TYPES; type++) {
		free(records->rings[type].records);
		free(records->rings[type].earlier);
		free(records->rings[type].latest);
	}
}
