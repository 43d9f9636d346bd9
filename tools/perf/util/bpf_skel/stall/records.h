/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs of perf lock blame and perf lock snapshot tell user space. The structs
 * are never stored, so they can change. The numbers of states, roles, flags and losses are in saved
 * files, so a new one goes last.
 *
 * A "wait" is one task's wait for one lock, and a "stall" is a wait that lasted longer than the
 * threshold. A "turn" is a stretch of time in which the lock had waiters and did not change
 * hands. Times are those of CLOCK_MONOTONIC, in nanoseconds.
 */
#ifndef PERF_BPF_SKEL_STALL_RECORDS_H
#define PERF_BPF_SKEL_STALL_RECORDS_H

#include "../lock/record.h"
#include "../lock/ring-format.h"
#include "../lock/task-record.h"

#define STALL_KERNEL_FRAMES	32
#define STALL_USER_FRAMES	16

/* What a task does with its time. One that leaves its CPU goes through the last three in turn. */
enum stall_state {
	STALL_RUNNING,
	STALL_ASLEEP,
	STALL_THROTTLED,
	STALL_RUNNABLE,
	STALL_NR_STATES,
};

/* The ways to wait. Each has its own way to tell who holds the lock; see holder.h. */
enum stall_queue {
	/* A struct mutex, without PREEMPT_RT. */
	QUEUE_MUTEX,
	/* A struct rw_semaphore, without PREEMPT_RT. */
	QUEUE_RWSEM,
	/* An rt_mutex. On PREEMPT_RT, mutexes, rwsems, spinlocks and rwlocks are made of one. */
	QUEUE_RT_MUTEX,
	/* The writer of PREEMPT_RT's rwsem or rwlock has its rt_mutex, and waits for readers. */
	QUEUE_RT_READERS,
	/* A reader or a writer of a percpu-rwsem waits for a writer. */
	QUEUE_PERCPU_RWSEM,
	/* The writer of a percpu-rwsem has shut others out, and waits for readers. */
	QUEUE_PERCPU_READERS,
	QUEUE_SEMAPHORE,
	/* A pthread mutex, without and with priority inheritance. */
	QUEUE_FUTEX,
	QUEUE_PI_FUTEX,
	/* The locks that never sleep. */
	QUEUE_SPINLOCK,
	QUEUE_RWLOCK,
	STALL_NR_QUEUES,
};

/* Writers who wait for a lock's readers are a queue of their own, with this in its key. */
#define STALL_KEY_READERS	1ULL

/* Return addresses, innermost first. Each array ends at a 0 unless it is full. */
struct stall_frames {
	__u64 kernel[STALL_KERNEL_FRAMES];
	__u64 user[STALL_USER_FRAMES];
};

enum stall_record_type {
	STALL_RECORD_WAIT,
	STALL_RECORD_TURN,
	STALL_RECORD_HISTORY,
	STALL_RECORD_STACK,
};

/* The flags of a wait. This one: it is a reader's. */
#define WAIT_READ		0x01
/* It had not ended when the record was made. */
#define WAIT_ONGOING		0x02
/* The record is there only because the waiter holds a lock that another record is about. */
#define WAIT_IN_CHAIN		0x04
/* It ended without the lock, as on a signal or a timeout. */
#define WAIT_FAILED		0x08
/* The waiter descends from perf. */
#define WAIT_IN_COMMAND		0x10
/* It is for PREEMPT_RT's spinlock_t or rwlock_t. */
#define WAIT_RTLOCK		0x20
/* The waiter is an interrupt handler, and not the task that is named. */
#define WAIT_IN_INTERRUPT	0x40
/* No tracepoint tells of its start and end. */
#define WAIT_UNTRACED		0x80
/* Ticks found it spinning. It may be several shorter waits, one right after the other. */
#define WAIT_SAMPLED		0x100

/* A lock that is waited for: where it is, and what it is called. */
struct stall_lock {
	struct held_lock_record at;
	struct held_lock_name name;
};

/**
 * struct stall_wait_record - a stall
 * @task: the waiter
 * @key: stands for the queue of waiters, and is what the turns of the lock have too
 * @start: of the wait
 * @end: of the wait, or the time of the record if it is ongoing
 * @woken: the waiter's last wake-up in this wait, or @end if it had none
 * @ran: when the waiter got a CPU after @woken
 * @throttled: how much of the time from @woken to @ran it was throttled
 * @queue: an enum stall_queue
 * @flags: WAIT_*
 * @cpu: on which the wait began
 * @lock: the lock's name, or for a futex only its address
 * @outer: for QUEUE_RT_MUTEX on PREEMPT_RT, the name of the rwsem or rwlock that the rt_mutex
 *	   would be in. Only the stack tells whether it is.
 * @frames: where the waiter is
 */
struct stall_wait_record {
	struct lock_task_record task;
	__u64 key;
	__u64 start;
	__u64 end;
	__u64 woken;
	__u64 ran;
	__u64 throttled;
	__u16 queue;
	__u16 flags;
	__u32 cpu;
	struct stall_lock lock;
	struct stall_lock outer;
	struct stall_frames frames;
};

/* What the task of a turn has to do with the lock; or, if there is no task, why not. */
enum stall_role {
	/* It held the lock alone. */
	ROLE_OWNER,
	/* It was a reader, and of several the last to let go. */
	ROLE_READER,
	/* The lock was free, and this waiter had been woken to take it, but had not yet run. */
	ROLE_WOKEN,
	/* The lock records no holder, and its holder had not let go when the record was made. */
	ROLE_STILL_HELD,
	/* Readers held it, and the last of them was not seen to let go. */
	ROLE_STILL_READ,
	/* The lock records no holder, and an interrupt handler released it. */
	ROLE_INTERRUPT,
	/* The task in the lock's owner field has exited. */
	ROLE_EXITED,
	/* The lock changed hands without a wake-up, or the record of that is lost. */
	ROLE_UNSEEN,
	/* The lock is one that spins, and records no holder. */
	ROLE_SPINS,
	/* The task in the lock's owner field is not among those of a snapshot. */
	ROLE_NOT_LISTED,
	STALL_NR_ROLES,
};

/**
 * struct stall_turn_record - who had a lock for a stretch of time
 * @task: the holder, for the first three roles
 * @key: as in struct stall_wait_record
 * @start: of the turn
 * @end: of the turn, or the time of the record if the turn has not ended
 * @ns: the task's time in each state from @start to @end; all 0 if that is not known
 * @role: an enum stall_role
 * @readers: how many readers there were at @start; 0 if that is not known
 */
struct stall_turn_record {
	struct lock_task_record task;
	__u64 key;
	__u64 start;
	__u64 end;
	__u64 ns[STALL_NR_STATES];
	__u32 role;
	__u32 readers;
};

/* Where a task was at @time, having been off its CPU from @since; that is 0 for all the run. */
struct stall_stack_record {
	struct lock_task_record task;
	__u64 since;
	__u64 time;
	struct stall_frames frames;
};

/* What perf lock blame could not record. */
enum stall_loss {
	LOSS_RECORDS = LOCK_RING_FULL,
	LOSS_TASKS,
	LOSS_LOCKS,
	LOSS_NESTED,
	LOSS_BUSY,
	LOSS_UNPAIRED,
	LOSS_EARLY,
	/* User space counts this one. */
	LOSS_CGROUP,
	STALL_NR_LOSSES,
};

#endif /* PERF_BPF_SKEL_STALL_RECORDS_H */
