// SPDX-License-Identifier: GPL-2.0
/*
 * Times holds, while somebody asks for that. The annotations then call other functions, which note
 * when each lock was acquired and trace its release. So where static calls are patched in, as on
 * x86-64, the tracker costs no more while nobody does.
 */
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/static_call.h>

#include "lock_tracker_times.h"

static DEFINE_MUTEX(times_mutex);
/* How many want holds timed. times_mutex protects this, the clock and the key. */
static unsigned int times_users;

/* Any context, under any lock. */
static __lock_tracker_abi void __lock_tracker_acquire_timed(unsigned long entry, unsigned long ip)
{
	/* See hold_start(). */
	guard(preempt_notrace)();
	timed_list_push(&current->lock_tracker, entry, ip, lock_tracker_clock());
}

/* Any context, under any lock. */
static __lock_tracker_abi void __lock_tracker_release_timed(unsigned long entry)
{
	if (unlikely(!end_innermost_hold(entry)))
		__lock_tracker_end_listed(entry);
}

/* The rest sleeps. Starts that are left from the last time are not those of the present entries. */
static void clear_starts(struct task_struct *task)
{
	for (int i = 0; i < LOCK_TRACKER_DEPTH; i++) {
		if (READ_ONCE(task->lock_tracker.starts[i]))
			WRITE_ONCE(task->lock_tracker.starts[i], 0);
	}
}

static void times_on(void)
{
	struct task_struct *process, *task;
	int cpu;

	lock_tracker_choose_clock();
	scoped_guard(rcu) {
		for_each_process_thread(process, task)
			clear_starts(task);
	}
	for_each_possible_cpu(cpu) {
		if (idle_task(cpu))
			clear_starts(idle_task(cpu));
	}
	non_owner_holds_clear_starts();

	/*
	 * The calls are not all patched at once. Until they are, an entry can get the start of
	 * another, but both are then from before this function returned.
	 */
	static_branch_enable(&lock_tracker_times);
	static_call_update(lock_tracker_release, __lock_tracker_release_timed);
	static_call_update(lock_tracker_release_rwsem, __lock_tracker_release_rwsem_timed);
	static_call_update(lock_tracker_acquire, __lock_tracker_acquire_timed);
	static_call_update(lock_tracker_acquire_rwsem, __lock_tracker_acquire_rwsem_timed);
}

static void times_off(void)
{
	static_call_update(lock_tracker_release, __lock_tracker_release);
	static_call_update(lock_tracker_release_rwsem, __lock_tracker_release_rwsem);
	static_call_update(lock_tracker_acquire, __lock_tracker_acquire);
	static_call_update(lock_tracker_acquire_rwsem, __lock_tracker_acquire_rwsem);
	static_branch_disable(&lock_tracker_times);
}

/* Time holds until lock_tracker_put_times(). */
void lock_tracker_get_times(void)
{
	guard(mutex)(&times_mutex);
	if (!times_users++)
		times_on();
}

void lock_tracker_put_times(void)
{
	guard(mutex)(&times_mutex);
	if (!--times_users)
		times_off();
}
