/* SPDX-License-Identifier: GPL-2.0 */
/* What the program of perf lock snapshot writes for each task. */
#ifndef PERF_BPF_SKEL_STALL_DUMP_H
#define PERF_BPF_SKEL_STALL_DUMP_H

#include "../lock/results.h"
#include "records.h"

/* The scheduler's frames and a lock function's are within this many words of a stack. */
#define DUMP_WORDS	160

/**
 * struct stall_dump_head - the part that every pass over the tasks has
 * @task: which it is
 * @switches: how often it has left a CPU
 * @state: an enum stall_state
 * @exiting: it has exited, and is only waiting to be reaped
 * @is_perf: it is the one that takes the snapshot
 */
struct stall_dump_head {
	struct lock_task_record task;
	__u64 switches;
	__u32 state;
	__u16 exiting;
	__u16 is_perf;
};

/**
 * struct stall_dump - a task in full
 * @head: see above
 * @cpu: the CPU that it is on, or was last
 * @rtlock: it sleeps for PREEMPT_RT's spinlock_t or rwlock_t
 * @nr_holds: of @holds
 * @rt_mutex: the one that it is queued on, or 0
 * @blocker: the lock that it waits for, if the hung task detector has noted that; or 0
 * @stack_pointer: the address of @words; 0 if the task is on a CPU
 * @frames: where it is, less the functions of the scheduler and most lock functions
 * @words: the innermost of its stack, as they are
 * @holds: its locks, if the kernel's lock tracker is on. Only @nr_holds of them are written.
 */
struct stall_dump {
	struct stall_dump_head head;
	__u32 cpu;
	__u16 rtlock;
	__u16 nr_holds;
	__u64 rt_mutex;
	__u64 blocker;
	__u64 stack_pointer;
	__u64 frames[STALL_KERNEL_FRAMES];
	__u64 words[DUMP_WORDS];
	struct lock_sample_hold holds[LOCK_MAX_HELD];
};

/* What the program lock_snapshot_name is asked. It fills in @name. */
struct stall_name_request {
	__u64 lock;
	__u64 kinds;
	struct stall_lock name;
};

#endif /* PERF_BPF_SKEL_STALL_DUMP_H */
