/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_LOCK_RUN_PLAN_H
#define PERF_LOCK_RUN_PLAN_H

#include "util/lock/query/term.h"
#include "util/lock/source/source.h"

int lock_plan__make(struct lock_plan *plan, struct lock_sources *sources,
		    struct lock_kernel *kernel, const struct lock_query *query);
int lock_plan__find_locks(struct lock_kernel *kernel, const struct lock_term *term,
			  struct lock_bpf_term *out);

#endif /* PERF_LOCK_RUN_PLAN_H */
