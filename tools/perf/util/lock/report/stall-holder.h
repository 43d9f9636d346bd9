/* SPDX-License-Identifier: GPL-2.0 */
/* Says what one holder did while it kept a waiter waiting. */
#ifndef PERF_LOCK_REPORT_STALL_HOLDER_H
#define PERF_LOCK_REPORT_STALL_HOLDER_H

#include "stall-names.h"
#include "stall-records.h"

/* The @period of a wait that is within one @turn of its lock. */
struct stall_share {
	struct stall_period period;
	struct stall_turn_record turn;
};

/**
 * struct stall_maker - what a stall is made from
 * @stall: the one that is being made
 * @records: of the run
 * @namer: names addresses
 * @stack_flags: STACK_WITH_USER if the stall is for a pthread mutex
 */
struct stall_maker {
	struct stall *stall;
	const struct stall_records *records;
	struct lock_namer *namer;
	int stack_flags;
};

struct stall_holder *stall_holder__make(const struct stall_maker *maker,
					const struct stall_share *shares, size_t nr);

#endif /* PERF_LOCK_REPORT_STALL_HOLDER_H */
