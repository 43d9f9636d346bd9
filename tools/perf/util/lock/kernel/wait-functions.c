// SPDX-License-Identifier: GPL-2.0
/*
 * The functions between the caller of a lock function and the place where its wait is seen. They
 * are cut from the waiter's stack, and the outermost that has a kind tells what it waits for.
 * That is the only way on PREEMPT_RT, where every sleeping lock is traced as an rt_mutex.
 */
#include <fnmatch.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "stalls.h"

/* The first match counts. A compiler can add to a name, as in __mutex_lock.constprop.0. */
static const struct wait_function wait_functions[] = {
	{ "mutex_lock*",		LOCK_MUTEX,		LOCK_MODE_WRITE },
	{ "_mutex_lock*",		LOCK_MUTEX,		LOCK_MODE_WRITE },
	{ "__mutex_lock*",		LOCK_MUTEX,		LOCK_MODE_WRITE },
	{ "ww_mutex_lock*",		LOCK_MUTEX,		LOCK_MODE_WRITE },
	{ "__ww_*mutex_lock*",		LOCK_MUTEX,		LOCK_MODE_WRITE },
	{ "rt_mutex_lock*",		LOCK_RT_MUTEX,		LOCK_MODE_WRITE },
	{ "_rt_mutex_lock*",		LOCK_RT_MUTEX,		LOCK_MODE_WRITE },
	{ "rt_mutex_wait_proxy_lock",	LOCK_PTHREAD_MUTEX,	LOCK_MODE_WRITE },
	{ "down_read*",			LOCK_RWSEM,		LOCK_MODE_READ },
	{ "__down_read*",		LOCK_RWSEM,		LOCK_MODE_READ },
	{ "rwsem_down_read*",		LOCK_RWSEM,		LOCK_MODE_READ },
	{ "down_write*",		LOCK_RWSEM,		LOCK_MODE_WRITE },
	{ "_down_write*",		LOCK_RWSEM,		LOCK_MODE_WRITE },
	{ "__down_write*",		LOCK_RWSEM,		LOCK_MODE_WRITE },
	{ "rwsem_down_write*",		LOCK_RWSEM,		LOCK_MODE_WRITE },
	/* These two serve PREEMPT_RT's rwlock_t as well, whose waiter has a state of its own. */
	{ "__rwbase_read_lock*",	LOCK_RWSEM,		LOCK_MODE_READ },
	{ "rwbase_write_lock*",		LOCK_RWSEM,		LOCK_MODE_WRITE },
	{ "rt_read_lock",		LOCK_RWLOCK,		LOCK_MODE_READ },
	{ "rt_write_lock*",		LOCK_RWLOCK,		LOCK_MODE_WRITE },
	{ "rt_spin_lock*",		LOCK_RT_SPINLOCK,	LOCK_MODE_WRITE },
	{ "__percpu_down_read",		LOCK_PERCPU_RWSEM,	LOCK_MODE_READ },
	{ "percpu_down_write",		LOCK_PERCPU_RWSEM,	LOCK_MODE_WRITE },
	{ "down",			LOCK_SEMAPHORE,		LOCK_MODE_WRITE },
	{ "down_interruptible",		LOCK_SEMAPHORE,		LOCK_MODE_WRITE },
	{ "down_killable",		LOCK_SEMAPHORE,		LOCK_MODE_WRITE },
	{ "down_timeout",		LOCK_SEMAPHORE,		LOCK_MODE_WRITE },
	{ "__down*",			LOCK_SEMAPHORE,		LOCK_MODE_WRITE },
	/*
	 * On PREEMPT_RT, mutex_lock() and rt_mutex_lock() are the same code, and can jump here and
	 * leave no frame. Their locks are then the same thing too, which is called a mutex.
	 */
	{ "*rt_mutex_slowlock*",	LOCK_MUTEX,		LOCK_MODE_WRITE },

	{ "rt_mutex_schedule",		-1,			LOCK_MODE_WRITE },
	{ "rtlock_slowlock*",		-1,			LOCK_MODE_WRITE },
	{ "*_spin_on_owner*",		-1,			LOCK_MODE_WRITE },
	{ "*_optimistic_spin*",		-1,			LOCK_MODE_WRITE },
	{ "osq_lock",			-1,			LOCK_MODE_WRITE },
	{ "percpu_rwsem_wait*",		-1,			LOCK_MODE_WRITE },
	{ "*_raw_*_lock*",		-1,			LOCK_MODE_WRITE },
	{ "*queued_*_lock_slowpath",	-1,			LOCK_MODE_WRITE },
	{ "__lock_tracker_*_lock",	-1,			LOCK_MODE_WRITE },
	{ "schedule",			-1,			LOCK_MODE_WRITE },
	{ "schedule_preempt_disabled",	-1,			LOCK_MODE_WRITE },
	{ "schedule_rtlock",		-1,			LOCK_MODE_WRITE },
	{ "schedule_timeout",		-1,			LOCK_MODE_WRITE },
	{ "__schedule",			-1,			LOCK_MODE_WRITE },
	/* On the way from a tracepoint to our program. */
	{ "bpf_prog_*_lock_blame_*",	-1,			LOCK_MODE_WRITE },
	{ "bpf_trace_run?",		-1,			LOCK_MODE_WRITE },
	{ "__bpf_trace_*",		-1,			LOCK_MODE_WRITE },
	{ "__traceiter_*",		-1,			LOCK_MODE_WRITE },
	{ "trace_contention_*",		-1,			LOCK_MODE_WRITE },
};

/* The row of the function called @name, which may be NULL; or NULL. */
const struct wait_function *wait_function__find(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(wait_functions); i++) {
		if (!fnmatch(wait_functions[i].pattern, name, 0))
			return &wait_functions[i];
	}
	return NULL;
}

/* Is this where an interrupt enters? The frames inside it are then not the task's own work. */
bool wait_function__is_interrupt_entry(const char *name)
{
	return name && (strstarts(name, "asm_sysvec_") || !strcmp(name, "asm_common_interrupt") ||
			!fnmatch("el[01][ht]_[36][24]_[if][ri]q", name, 0));
}
