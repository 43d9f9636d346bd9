/* SPDX-License-Identifier: GPL-2.0 */
/* The names of types and classes, as a filter spells them and as perf shows them. */
#ifndef PERF_UTIL_LOCK_FILTER_NAMES_H
#define PERF_UTIL_LOCK_FILTER_NAMES_H

#include <linux/types.h>

#include "util/bpf_skel/lock-filter.h"

/* Each table ends with a NULL name, and gives the usual spelling first. */
struct keyword {
	const char *name;
	u32 bits;
};

/* Beside the kinds of a type. */
#define SLEEPING	(1U << 31)
#define SPINLOCK_T	(1U << 30)

static const struct keyword types[] = {
	{ "mutex",	  1 << LOCK_MUTEX },
	{ "raw-spinlock", 1 << LOCK_RAW_SPINLOCK },
	{ "spinlock",	  1 << LOCK_RAW_SPINLOCK | 1 << LOCK_RT_SPINLOCK },
	{ "rwsem",	  1 << LOCK_RWSEM },
	{ "rwlock",	  1 << LOCK_RWLOCK },
	{ "rt-mutex",	  1 << LOCK_RT_MUTEX },
	{ "percpu-rwsem", 1 << LOCK_PERCPU_RWSEM },
	{ "semaphore",	  1 << LOCK_SEMAPHORE },
	{ "pcpu-sem",	  1 << LOCK_PERCPU_RWSEM },
	{ "srcu",	  1 << LOCK_SRCU },
	{ "rcu",	  1 << LOCK_RCU },
	{ "rcu-trace",	  1 << LOCK_RCU_TRACE },
	{ "any",	  LOCK_REAL_KINDS },
	{ "sleeping",	  LOCK_REAL_KINDS | SLEEPING },
	/* As C spells them, where that is different. */
	{ "rw_semaphore",	 1 << LOCK_RWSEM },
	{ "percpu_rw_semaphore", 1 << LOCK_PERCPU_RWSEM },
	{ "raw_spinlock_t",	 1 << LOCK_RAW_SPINLOCK },
	{ "spinlock_t",		 1 << LOCK_RAW_SPINLOCK | 1 << LOCK_RT_SPINLOCK | SPINLOCK_T },
	{ "rwlock_t",		 1 << LOCK_RWLOCK },
	{ "srcu_struct",	 1 << LOCK_SRCU },
	{ }
};

static const struct keyword classes[] = {
	{ "mmap_lock",	LOCK_CLASS_MMAP_LOCK },
	{ "mmap_sem",	LOCK_CLASS_MMAP_LOCK },
	{ "siglock",	LOCK_CLASS_SIGLOCK },
	{ "rq_lock",	LOCK_CLASS_RQ_LOCK },
	{ "zone_lock",	LOCK_CLASS_ZONE_LOCK },
	{ }
};

#endif /* PERF_UTIL_LOCK_FILTER_NAMES_H */
