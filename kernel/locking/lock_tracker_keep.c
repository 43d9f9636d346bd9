// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the lock tracker on with no perf event, so that the holders of a lock are known when the
 * machine turns out to be stuck: lock_tracker=on at boot, or the sysctl kernel.lock_tracker.
 * These functions sleep.
 */
#include <linux/init.h>
#include <linux/kstrtox.h>
#include <linux/mutex.h>
#include <linux/sysctl.h>

#include "lock_tracker.h"

static DEFINE_MUTEX(keep_mutex);
/* This file is one of the tracker's users. keep_mutex protects this. */
static bool kept_on;
static bool on_at_boot __initdata;

static void keep_on(bool on)
{
	guard(mutex)(&keep_mutex);
	if (on == kept_on)
		return;
	if (on)
		lock_tracker_get();
	else
		lock_tracker_put();
	WRITE_ONCE(kept_on, on);
}

static int __init lock_tracker_setup(char *value)
{
	if (kstrtobool(value, &on_at_boot))
		pr_warn("lock_tracker=%s is ignored. It takes on or off.\n", value);
	return 1;
}
__setup("lock_tracker=", lock_tracker_setup);

#ifdef CONFIG_SYSCTL
static int keep_sysctl(const struct ctl_table *table, int write, void *buffer, size_t *lenp,
		       loff_t *ppos)
{
	struct ctl_table copy = *table;
	int on = READ_ONCE(kept_on);
	int err;

	copy.data = &on;
	err = proc_dointvec_minmax(&copy, write, buffer, lenp, ppos);
	if (!err && write)
		keep_on(on);
	return err;
}

static struct ctl_table keep_sysctls[] = {
	{
		.procname	= "lock_tracker",
		.maxlen		= sizeof(int),
		.mode		= 0644,
		.proc_handler	= keep_sysctl,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
};
#endif

/* A lock that is acquired before this is in no list, so it comes before any driver's. */
static int __init lock_tracker_keep_init(void)
{
	keep_on(on_at_boot);
#ifdef CONFIG_SYSCTL
	register_sysctl_init("kernel", keep_sysctls);
#endif
	return 0;
}
core_initcall(lock_tracker_keep_init);
