// SPDX-License-Identifier: GPL-2.0
/*
 * Prints who holds what, for a hung task's report and SysRq-d, on a kernel that has no lockdep to
 * do so. This runs in any context, under RCU alone, and dereferences no lock.
 */
#include <linux/debug_locks.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/printk.h>
#include <linux/sched/signal.h>
#include <linux/string_choices.h>

#include "lock_tracker.h"

static const char * const kind_names[HOLD_READ] = {
	[HOLD_MUTEX]		= "mutex",
	[HOLD_RT_MUTEX]		= "rt-mutex",
	[HOLD_RWSEM]		= "rwsem",
	[HOLD_PERCPU_RWSEM]	= "percpu-rwsem",
	[HOLD_SEMAPHORE]	= "semaphore",
	[HOLD_RAW_SPINLOCK]	= IS_ENABLED(CONFIG_PREEMPT_RT) ? "raw-spinlock" : "spinlock",
	[HOLD_RT_SPINLOCK]	= "spinlock",
	[HOLD_RWLOCK]		= "rwlock",
	[HOLD_SRCU]		= "srcu",
	[HOLD_RCU]		= "rcu",
	[HOLD_RCU_TRACE]	= "rcu-trace",
	[HOLD_VMA]		= "vma",
};

static void show_hold(unsigned int nr, const struct lock_tracker_hold *hold)
{
	const char *kind = kind_names[hold->hold % HOLD_READ];
	unsigned long addr = hold->lock;
	const char *how = "";

	if (hold->hold & HOLD_READ)
		how = ", for reading";
	else if (hold->hold >= HOLD_SRCU)
		how = ", waiting for a grace period";

	/* This is no debug kernel, so print no address. A lock has the same hash in every line. */
	if (!addr)
		pr_warn(" #%u: (%s%s)\n", nr, kind, how);
	else if (IS_ENABLED(CONFIG_KALLSYMS_ALL) && (is_ksym_addr(addr) || is_module_address(addr)))
		pr_warn(" #%u: %pS (%s%s)\n", nr, (void *)addr, kind, how);
	else
		pr_warn(" #%u: %p (%s%s)\n", nr, (void *)addr, kind, how);
}

static void show_task(struct task_struct *task)
{
	struct lock_tracker_hold holds[LOCK_TRACKER_DEPTH + LOCK_TRACKER_LINKS];
	unsigned int nr = lock_tracker_read_task(task, holds, ARRAY_SIZE(holds));

	if (!nr)
		return;
	pr_warn("%u lock%s held by %s/%d:\n", nr, str_plural(nr), task->comm, task_pid_nr(task));
	for (unsigned int i = 0; i < nr; i++)
		show_hold(i, &holds[i]);
	touch_nmi_watchdog();
	touch_all_softlockup_watchdogs();
}

void debug_show_all_locks(void)
{
	u64 overflows = lock_tracker_count_overflows();
	struct task_struct *process, *task;

	if (!static_key_enabled(&lock_tracker_acquires)) {
		pr_info("Held locks are not known. Boot with lock_tracker=on, or set kernel.lock_tracker.\n");
		return;
	}
	pr_warn("Showing all locks held in the system:\n");
	if (overflows)
		pr_warn("Some may be missing: %llu acquisitions since boot found no room.\n",
			overflows);
	guard(rcu)();
	for_each_process_thread(process, task)
		show_task(task);
}
