/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lock tracker and perf's optional features are written for Linux 7.3. This gives them its
 * interfaces in terms of those of 6.12. The series for 7.3 has neither this file nor the lines
 * that include it.
 */
#ifndef _LINUX_COMPAT_6_12_H
#define _LINUX_COMPAT_6_12_H

#include <linux/btf_ids.h>
#include <linux/module.h>

/* In 7.3 a kfunc takes only trusted pointers, with no flag to say so. */
#undef BTF_ID_FLAGS
#define BTF_ID_FLAGS(prefix, name)		__BTF_ID_FLAGS(prefix, name, KF_TRUSTED_ARGS)

#define system_dfl_wq				system_unbound_wq

#define FOLIO_MAPPING_ANON			PAGE_MAPPING_ANON
#define FOLIO_MAPPING_FLAGS			PAGE_MAPPING_FLAGS

/* Only the clocksource's id is read, which is the same for every clock. */
#define ktime_get_snapshot_id(clock, snapshot)	ktime_get_snapshot(snapshot)

/* In 7.3, DECLARE_TRACE() adds this suffix. BPF programs attach by these names on both. */
#define lock_hold_end				lock_hold_end_tp
#define lock_hold_end_non_owner			lock_hold_end_non_owner_tp

/* In 7.3 these two fields are structs, and the series adds functions that read them. */
#define perf_event_ctx_time(ctx, event)		((ctx)->time)
#define perf_folio_flags(folio)			READ_ONCE((folio)->flags)

/*
 * Its arguments differ between the releases of 6.12. This is its first test, without the LSM's,
 * so core.c, which includes this file too, must keep the real one.
 */
#ifdef _KERNEL_EVENTS_CGROUP_COUNTS_H
#define perf_allow_cpu() \
	(READ_ONCE(sysctl_perf_event_paranoid) > 0 && !perfmon_capable() ? -EACCES : 0)
#endif

/* The rest is for the modules of the selftests. */
#define hrtimer_setup(timer, callback, clock, mode)	\
do {							\
	hrtimer_init(timer, clock, mode);		\
	(timer)->function = callback;			\
} while (0)

#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(name)			MODULE_INFO(import_ns, name)

/* In 7.3, RCU Tasks Trace is an SRCU domain. Of this one, only the address of dep_map is good. */
#define rcu_tasks_trace_srcu_struct \
	(*container_of(&rcu_trace_lock_map, struct srcu_struct, dep_map))

#endif /* _LINUX_COMPAT_6_12_H */
