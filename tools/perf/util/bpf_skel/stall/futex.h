/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The waits for glibc's pthread mutexes, for --futex. No system call is hooked: a task's user
 * registers say what it is doing when it sleeps or wakes another. A wait is one such sleep. These
 * functions run with interrupts off.
 */
#ifndef PERF_BPF_SKEL_STALL_FUTEX_H
#define PERF_BPF_SKEL_STALL_FUTEX_H

#include "untraced.h"

#define FUTEX_WAIT		0
#define FUTEX_WAKE		1
#define FUTEX_LOCK_PI		6
#define FUTEX_WAIT_BITSET	9
#define FUTEX_LOCK_PI2		13
#define FUTEX_CMD_MASK		0x7f
#define FUTEX_PRIVATE_FLAG	0x80
#define FUTEX_WAITERS		0x80000000
#define PID_MAX_LIMIT		(4 << 20)

/* The start of a pthread_mutex_t. Its static initializers make this layout part of glibc's ABI. */
struct glibc_mutex {
	__u32 lock;
	__u32 count;
	__u32 owner;
	__u32 nusers;
	__u32 kind;
};

/* The type, robustness, protocol, sharing and elision. */
#define GLIBC_MUTEX_KINDS	0x3f3
#define GLIBC_MUTEX_ROBUST	0x10
/* The lock word of a mutex that is not robust, when it may have waiters. */
#define GLIBC_MUTEX_CONTENDED	2

/* The first arguments of futex(2). */
struct futex_call {
	__u64 uaddr;
	__u32 op;
	__u32 value;
};

static __always_inline bool is_in_futex_call(struct futex_call *call)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return read_futex_call(as_number(bpf_task_pt_regs(task)), &call->uaddr, &call->op,
			       &call->value);
}

/*
 * The tid of the owner of the mutex that @call waits for, or 0 if that is not a mutex. A condition
 * variable, a semaphore and a barrier wait in the same way, on memory that does not look like this.
 */
static __always_inline __u32 glibc_mutex_owner(struct futex_call *call)
{
	struct glibc_mutex mutex;

	if (bpf_probe_read_user(&mutex, sizeof(mutex), (void *)call->uaddr) ||
	    mutex.kind & ~GLIBC_MUTEX_KINDS || !mutex.nusers || mutex.owner >= PID_MAX_LIMIT)
		return 0;
	if (mutex.kind & GLIBC_MUTEX_ROBUST)
		return call->value == (mutex.owner | FUTEX_WAITERS) ? mutex.owner : 0;
	return call->value == GLIBC_MUTEX_CONTENDED ? mutex.owner : 0;
}

/* A key that is no kernel address. Processes that share a mutex get a queue each. */
static __always_inline __u64 futex_key(__u64 task, __u64 uaddr)
{
	return (as_number((__u64)task_at(task)->mm) * GOLDEN_RATIO_64 + uaddr) << 2 >> 1;
}

/* Open a wait if the current task, which has @slot and no wait, sleeps or spins for a mutex. */
__noinline int notice_futex_wait(struct task_slot *slot, __u64 now)
{
	struct sighting seen = { .now = now, .event = EVENT_WAITS };
	struct open_wait *wait = NULL;
	struct futex_call call;
	__u64 rt_mutex;
	__u32 command;

	if (!slot || !is_in_futex_call(&call))
		return 0;
	command = call.op & FUTEX_CMD_MASK;
	rt_mutex = rt_mutex_blocking(slot->task);
	if ((command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) && rt_mutex) {
		wait = push_wait(slot, QUEUE_PI_FUTEX, rt_mutex,
				 WAIT_UNTRACED | (slot->history.clocks.running ? WAIT_SAMPLED : 0),
				 now);
	} else if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
		   !slot->history.clocks.running) {
		seen.detail = glibc_mutex_owner(&call);
		if (seen.detail)
			wait = push_wait(slot, QUEUE_FUTEX, futex_key(slot->task, call.uaddr),
					 WAIT_UNTRACED, now);
	}
	if (!wait)
		return 0;
	wait->uaddr = call.uaddr;
	seen.waiter = slot->task;
	join_queue(wait, now);
	return look_at_lock(wait, &seen);
}

/* Is the current task unlocking the mutex of @waiter's @wait, having held it all the turn? */
__noinline int unlocks_futex(struct open_wait *wait, __u64 waiter)
{
	__u64 task = bpf_get_current_task();
	struct queue_slot *queue;
	struct futex_call call;

	queue = wait ? queue_of(wait) : NULL;
	if (!queue || !is_in_futex_call(&call) || (call.op & FUTEX_CMD_MASK) != FUTEX_WAKE ||
	    (config.interrupt_mask && in_interrupt()))
		return false;
	/* Another process has the mutex at another address, and its hand-overs are not seen. */
	if (task_at(task)->mm != task_at(waiter)->mm)
		return !(call.op & FUTEX_PRIVATE_FLAG) && own_tid_of(task) == queue->detail;
	return call.uaddr == wait->uaddr && (!queue->detail || own_tid_of(task) == queue->detail);
}

#endif /* PERF_BPF_SKEL_STALL_FUTEX_H */
