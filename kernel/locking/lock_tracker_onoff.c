// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the lock tracker on and off. These functions sleep, but wait for no other task. They
 * run under users_mutex.
 *
 * A lock that is in a task's list when releases stop being tracked would stay there, and be
 * reported as held the next time that the tracker is on. So the tracker goes off in two steps.
 * First it stops tracking acquisitions. It stops tracking releases only when all lists are empty
 * and nothing can add to them. It can be turned on again at any point.
 */
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/workqueue.h>
#include <linux/compat-6.12.h>

#include "lock_tracker.h"

/* Turn the tracker on. It may be off, or between the two steps of going off. */
static void lock_tracker_on(void)
{
	static_branch_enable(&lock_tracker_releases);
	static_branch_enable(&lock_tracker_acquires);
	rwsem_marks_start();
}

/* The first step of going off. The second is lock_tracker_try_off(). */
static void lock_tracker_stop_acquires(void)
{
	rwsem_marks_stop();
	static_branch_disable(&lock_tracker_acquires);
}

/*
 * Empty @task's list, and return whether there was anything in it. @task may be releasing a lock
 * at the same time, and so write an entry back as it closes the gap. Such an entry is for a lock
 * that is still held, and the release then stores a depth that covers it.
 */
static bool clear_list(struct task_struct *task)
{
	struct lock_tracker_list *list = &task->lock_tracker;
	bool found = xchg(&list->depth, 0);

	for (int i = 0; i < LOCK_TRACKER_DEPTH; i++) {
		if (READ_ONCE(list->entries[i])) {
			WRITE_ONCE(list->entries[i], 0);
			found = true;
		}
	}
	return found;
}

/**
 * lock_tracker_try_off - empty the lists, and if they were empty, stop tracking releases
 *
 * The caller must let an RCU Tasks grace period pass after lock_tracker_stop_acquires(), and
 * between calls of this function. A task can be preempted in the tracker but never sleeps there,
 * so after such a grace period no task is still about to write an entry into a list.
 *
 * Return: true if the tracker is off.
 */
static bool lock_tracker_try_off(void)
{
	struct task_struct *process, *task;
	bool found = false;
	int cpu;

	rcu_read_lock();
	for_each_process_thread(process, task)
		found |= clear_list(task);
	rcu_read_unlock();
	for_each_possible_cpu(cpu) {
		if (idle_task(cpu))
			found |= clear_list(idle_task(cpu));
	}
	if (found)
		return false;

	non_owner_holds_end_all();
	static_branch_disable(&lock_tracker_releases);
	rwsem_marks_clear();
	return true;
}

/*
 * Turning the tracker off takes grace periods of RCU Tasks, which last for as long as
 * any task stays in the kernel without sleeping. Nobody waits for those: the last
 * user starts one as it leaves, and a worker carries on after it.
 */
static DEFINE_MUTEX(users_mutex);
/* The number of users. users_mutex protects this and the two flags below. */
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
	queue_work(system_dfl_wq, &off_work);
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

/* Keep the tracker on until lock_tracker_put(). */
void lock_tracker_get(void)
{
	guard(mutex)(&users_mutex);
	if (!users++)
		lock_tracker_on();
	reopened = true;
}

void lock_tracker_put(void)
{
	guard(mutex)(&users_mutex);
	if (--users)
		return;
	lock_tracker_stop_acquires();
	if (!off_pending)
		start_grace_period();
}
