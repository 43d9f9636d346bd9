/* SPDX-License-Identifier: GPL-2.0 */
/* Makes stalls from the records of perf lock blame. bpf_skel/stall/records.h has the terms. */
#ifndef PERF_LOCK_REPORT_STALL_JOIN_H
#define PERF_LOCK_REPORT_STALL_JOIN_H

#include "stall-holder.h"

struct lock_snapshot;

/**
 * struct stall_join - the records so far
 * @records: add to these
 * @namer: names addresses
 * @snapshot: if this is set, it tells what kind of lock an ongoing wait is for
 * @nr_joined: how many of the waits have been made into stalls, or passed over
 * @nr_overwritten: how many were lost, as too many came at once
 */
struct stall_join {
	struct stall_records records;
	struct lock_namer *namer;
	const struct lock_snapshot *snapshot;
	u64 nr_joined;
	u64 nr_overwritten;
};

int stall_join__flush(struct stall_join *join, stall_fn fn, void *arg);
bool stall_join__has_wait(const struct stall_join *join, s64 id, u64 time);

#endif /* PERF_LOCK_REPORT_STALL_JOIN_H */
