/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_LOCK_REPORT_JOIN_H
#define PERF_LOCK_REPORT_JOIN_H

#include "list.h"

/**
 * struct held_join - the lists of one recording that wait for their samples; starts as all 0
 * @overwrites: set by the caller if a ring overwrote itself, which reports no loss
 * @out_of_memory: a list or a loss could not be kept, so no list can be trusted
 * @last_loss: the time of the latest loss, or 0
 * @buckets: lists and losses by the hash of their time; NULL before the first
 * @names: the strings that the lists point to; NULL before the first
 */
struct held_join {
	bool overwrites;
	bool out_of_memory;
	u64 last_loss;
	struct list_head *buckets;
	struct strlist *names;
};

void held_join__add_list(struct held_join *join, const void *data, size_t size, u64 written);
void held_join__add_loss(struct held_join *join, u64 time, u32 cpu);
struct held_locks *held_join__take(struct held_join *join, u64 time, u32 cpu, u32 tid);
void held_join__exit(struct held_join *join);

#endif /* PERF_LOCK_REPORT_JOIN_H */
