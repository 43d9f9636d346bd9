// SPDX-License-Identifier: GPL-2.0
/* The clock by which holds are timed, and the tracepoints that tell of their ends. */
#include <linux/clocksource_ids.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>
#include <asm/lock_tracker.h>

#include "lock_tracker_times.h"

#define CREATE_TRACE_POINTS
#include <trace/events/lock_tracker.h>

DEFINE_STATIC_KEY_FALSE(lock_tracker_times);
DEFINE_STATIC_KEY_TRUE(lock_tracker_cycles);
u64 lock_tracker_mult __read_mostly;

/* Any context. This is out of line so that its callers need not save registers for the call. */
noinline __lock_tracker_abi u64 lock_tracker_monotonic(void)
{
	return ktime_get_mono_fast_ns();
}

/* Any context. End the current task's hold of @entry, if it is anywhere in its list. */
noinline __lock_tracker_abi bool __lock_tracker_end_listed(unsigned long entry)
{
	u64 start;

	guard(irqsave)();
	if (!timed_list_remove(&current->lock_tracker, entry, &start))
		return false;
	trace_hold(entry, start);
	return true;
}

/* The rate of get_cycles() if all CPUs agree on that, or else 0. */
static unsigned int cycles_khz(void)
{
	struct system_time_snapshot now;

	ktime_get_snapshot_id(CLOCK_MONOTONIC, &now);
	return now.cs_id == LOCK_TRACKER_CYCLES_ID ? lock_tracker_cycles_khz : 0;
}

/*
 * Reading the cycle counter takes far fewer instructions than CLOCK_MONOTONIC does. This sleeps,
 * and runs under times_mutex before holds are timed.
 */
void lock_tracker_choose_clock(void)
{
	unsigned int khz = cycles_khz();

	WRITE_ONCE(lock_tracker_mult,
		   div_u64((u64)NSEC_PER_MSEC << CLOCK_SHIFT, khz ?: NSEC_PER_MSEC));
	if (khz)
		static_branch_enable(&lock_tracker_cycles);
	else
		static_branch_disable(&lock_tracker_cycles);
}
