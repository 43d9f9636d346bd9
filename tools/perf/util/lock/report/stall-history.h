/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a copy of a task's history. bpf_skel/stall/history.h says what that has. */
#ifndef PERF_LOCK_REPORT_STALL_HISTORY_H
#define PERF_LOCK_REPORT_STALL_HISTORY_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/stall/history.h"

/* The time from @start up to @end. */
struct stall_period {
	u64 start;
	u64 end;
};

static inline struct stall_period stall_period__clip(struct stall_period a, struct stall_period b)
{
	u64 start = a.start > b.start ? a.start : b.start, end = a.end < b.end ? a.end : b.end;

	return (struct stall_period){ start, end > start ? end : start };
}

static inline u64 stall_period__overlap(struct stall_period a, struct stall_period b)
{
	a = stall_period__clip(a, b);
	return a.end - a.start;
}

typedef void (*stall_span_fn)(void *arg, enum stall_state state, struct stall_period span);

void stall_times__within(u64 known[STALL_NR_STATES], const __u64 ns[STALL_NR_STATES],
			 struct stall_period whole, struct stall_period part);
void stall_history__times(const struct stall_history_record *record, struct stall_period period,
			  u64 known[STALL_NR_STATES]);
void stall_history__spans(const struct stall_history_record *record, struct stall_period period,
			  stall_span_fn fn, void *arg);
u64 stall_place__time_in(const struct stall_place *place, enum stall_state state,
			 struct stall_period period);
const struct stall_sample *stall_history__samples(const struct stall_history_record *record,
						  u64 since);

#endif /* PERF_LOCK_REPORT_STALL_HISTORY_H */
