// SPDX-License-Identifier: GPL-2.0
/*
 * How user space gets at the lock tracker. It is on while an event of the
 * "lock_tracker" PMU is open, so it goes off however its user ends. Such an event
 * counts the acquisitions that did not fit. BPF programs read the lists.
 */
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/capability.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/rcupdate.h>
#include <linux/workqueue.h>

#include "lock_tracker.h"

/*
 * Turning the tracker off takes grace periods of RCU Tasks, which last for as long as
 * any task stays in the kernel without sleeping. Nobody waits for those: the last
 * close() starts one, and a worker carries on after it.
 */
static DEFINE_MUTEX(users_mutex);
/* These three are under that mutex. */
static unsigned int users;
/* A grace period has been started, and try_off() has not yet run for it. */
static bool off_pending;
/* The tracker has been on since that grace period started. */
static bool reopened;

static void try_off(struct work_struct *work);
static DECLARE_WORK(off_work, try_off);

/* An RCU callback. */
static void queue_off_work(struct rcu_head *head)
{
	queue_work(system_unbound_wq, &off_work);
}

static void start_grace_period(void)
{
	static struct rcu_head head;

	lockdep_assert_held(&users_mutex);
	off_pending = true;
	reopened = false;
	call_rcu_tasks(&head, queue_off_work);
}

/* In a worker. */
static void try_off(struct work_struct *work)
{
	guard(mutex)(&users_mutex);
	off_pending = false;
	if (!users && (reopened || !lock_tracker_try_off()))
		start_grace_period();
}

/* Sleeps, with no perf lock held. */
static void tracker_event_destroy(struct perf_event *event)
{
	guard(mutex)(&users_mutex);
	if (--users)
		return;
	lock_tracker_stop_acquires();
	if (!off_pending)
		start_grace_period();
}

/* Sleeps. An inherited event would keep the tracker on for the children. */
static int tracker_event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.config || event->attr.inherit || is_sampling_event(event))
		return -EINVAL;
	if (!perfmon_capable())
		return -EACCES;

	guard(mutex)(&users_mutex);
	if (!users++)
		lock_tracker_on();
	reopened = true;
	local64_set(&event->hw.prev_count, lock_tracker_overflows());
	event->destroy = tracker_event_destroy;
	return 0;
}

/* Any context. The count is the machine's since the open, wherever the event runs. */
static void tracker_event_read(struct perf_event *event)
{
	u64 now = lock_tracker_overflows();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

/* These run with IRQs off at each context switch, and so do not sum over the CPUs. */
static int tracker_event_add(struct perf_event *event, int flags)
{
	return 0;
}

static void tracker_event_nop(struct perf_event *event, int flags)
{
}

static struct pmu tracker_pmu = {
	.task_ctx_nr	= perf_sw_context,
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT,
	.event_init	= tracker_event_init,
	.add		= tracker_event_add,
	.del		= tracker_event_nop,
	.start		= tracker_event_nop,
	.stop		= tracker_event_nop,
	.read		= tracker_event_read,
};

__bpf_kfunc_start_defs();

/**
 * bpf_lock_tracker_read - the locks that the current context holds
 * @holds: an array of struct lock_tracker_hold, filled in outermost first
 * @holds__sz: its size in bytes; 64 holds are always enough
 *
 * Context: any. The caller needs an event of the PMU open for as long as it asks.
 * Return: the number of holds.
 */
__bpf_kfunc int bpf_lock_tracker_read(void *holds, u32 holds__sz)
{
	return lock_tracker_read(holds, holds__sz / sizeof(struct lock_tracker_hold));
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(tracker_kfunc_ids)
BTF_ID_FLAGS(func, bpf_lock_tracker_read)
BTF_KFUNCS_END(tracker_kfunc_ids)

static const struct btf_kfunc_id_set tracker_kfuncs = {
	.owner	= THIS_MODULE,
	.set	= &tracker_kfunc_ids,
};

static int __init lock_tracker_perf_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_PERF_EVENT, &tracker_kfuncs) ?:
	       perf_pmu_register(&tracker_pmu, "lock_tracker", -1);
}
late_initcall(lock_tracker_perf_init);
