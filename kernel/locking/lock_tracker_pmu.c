// SPDX-License-Identifier: GPL-2.0
/*
 * The lock tracker is on while an event of the "lock_tracker" PMU is open, so it goes off even
 * if the process that uses it is killed. Such an event counts overflows: the acquisitions that
 * were not recorded because the task's list, or the table of non-owner holds, was full. With
 * EVENT_TIMES in its config, it also has holds timed.
 */
#include <linux/capability.h>
#include <linux/perf_event.h>

#include "lock_tracker.h"

#define EVENT_TIMES	1ULL

/* The acquisitions since boot that were not recorded. Any context. */
u64 lock_tracker_count_overflows(void)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(lock_tracker_overflows, cpu));
	return sum;
}

/* Sleeps, with no perf lock held. */
static void tracker_event_destroy(struct perf_event *event)
{
	if (event->attr.config & EVENT_TIMES)
		lock_tracker_put_times();
	lock_tracker_put();
}

/* Sleeps. Inheritance is refused, as a child could otherwise keep the tracker on. */
static int tracker_event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.config & ~EVENT_TIMES || event->attr.inherit || is_sampling_event(event))
		return -EINVAL;
	if (!perfmon_capable())
		return -EACCES;

	lock_tracker_get();
	if (event->attr.config & EVENT_TIMES)
		lock_tracker_get_times();
	local64_set(&event->hw.prev_count, lock_tracker_count_overflows());
	event->destroy = tracker_event_destroy;
	return 0;
}

/* Any context. The count is of overflows on all CPUs since the open, wherever the event runs. */
static void tracker_event_read(struct perf_event *event)
{
	u64 now = lock_tracker_count_overflows();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

/*
 * ->add() and ->del() run with IRQs off at each context switch, where summing over all CPUs would
 * cost too much. So they do nothing, and only ->read() updates the count.
 */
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

static int __init lock_tracker_pmu_init(void)
{
	return lock_tracker_register_kfunc() ?: perf_pmu_register(&tracker_pmu, "lock_tracker", -1);
}
late_initcall(lock_tracker_pmu_init);
