/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The waits for sleeping locks that the tracepoints contention_begin and contention_end tell of.
 * These functions run in the waiter, which has set the busy flag of its slot.
 */
#ifndef PERF_BPF_SKEL_STALL_TRACED_H
#define PERF_BPF_SKEL_STALL_TRACED_H

#include "waits.h"

/* The kernel's macros are not in BTF. These are the same from 6.1 to 7.3, as LCB_F_READ is. */
#define LCB_F_SPIN	0x01
#define LCB_F_WRITE	0x04
#define LCB_F_RT	0x08
#define LCB_F_PERCPU	0x10
#define LCB_F_MUTEX	0x20

static __always_inline enum stall_queue queue_for(__u32 flags)
{
	if (flags & LCB_F_MUTEX)
		return QUEUE_MUTEX;
	if (flags & LCB_F_RT)
		return flags & LCB_F_WRITE ? QUEUE_RT_READERS : QUEUE_RT_MUTEX;
	if (flags & LCB_F_PERCPU)
		return QUEUE_PERCPU_RWSEM;
	return flags ? QUEUE_RWSEM : QUEUE_SEMAPHORE;
}

/* Count @wait in its queue. If its mutex has the owner it had at the start, so does the turn. */
static __always_inline void join_and_look(struct open_wait *wait, __u64 task, enum wait_event event,
					  __u64 now)
{
	struct stall_holder_state state = {};

	if (!wait->queue_slot) {
		join_queue(wait, now);
		if (wait->first_holder) {
			read_lock_state(&state, wait->queue, wait->lock);
			if (state.holder == wait->first_holder)
				note_event(wait, task, event, wait->start);
		}
	}
	note_event(wait, task, event, now);
}

/* @stack_pointer tells a wait that is nested in the last one from one that comes after it. */
__noinline int wait_begins(struct task_slot *slot, __u64 lock, __u32 flags, __u64 stack_pointer)
{
	struct stall_holder_state state = {};
	struct open_wait *wait;
	__u32 own_flags;
	__u64 now;

	if (!slot)
		return 0;
	/* On PREEMPT_RT a reader goes on to wait for the lock's rt_mutex, which is traced too. */
	if (flags == (LCB_F_RT | LCB_F_READ)) {
		slot->rt_reading = lock;
		return 0;
	}
	now = bpf_ktime_get_ns();

	if (slot->depth)
		check_skipped_ends(slot);
	slot->skipped_ends = skipped_ends();

	/* A mutex is traced each time that its waiter starts or stops to spin. */
	wait = wait_of(slot);
	if (wait && wait->lock == lock &&
	    (wait->queue == QUEUE_MUTEX ||
	     (wait->queue == QUEUE_RWSEM && wait->flags & WAIT_UNTRACED &&
	      flags == LCB_F_WRITE))) {
		if (wait->flags & WAIT_SAMPLED && now - wait->start < config.threshold / 2)
			wait->flags &= ~WAIT_SAMPLED;
		wait->flags &= ~WAIT_UNTRACED;
		wait->stack_pointer = stack_pointer;
		join_and_look(wait, slot->task, EVENT_WAITS, now);
		return 0;
	}
	if (wait && !(wait->flags & WAIT_UNTRACED) && wait->stack_pointer <= stack_pointer)
		drop_unpaired_wait(slot);

	/* The writer that waits for readers is traced with the address that a reader has. */
	if (lock == slot->rt_reading)
		slot->rt_reading = 0;
	own_flags = task_at(slot->task)->__state & TASK_RTLOCK_WAIT ? WAIT_RTLOCK : 0;
	if (flags & LCB_F_READ ||
	    (flags == LCB_F_RT && lock == slot->rt_reading + config.layout.rwbase_rt_mutex))
		own_flags |= WAIT_READ;
	wait = push_wait(slot, queue_for(flags), lock, own_flags, now);
	if (!wait)
		return 0;
	wait->stack_pointer = stack_pointer;

	/* Most waits for a mutex end in a spin, and are not worth a write to shared memory. */
	if (flags & LCB_F_SPIN) {
		read_lock_state(&state, QUEUE_MUTEX, lock);
		wait->first_holder = state.holder;
	} else {
		join_and_look(wait, slot->task, EVENT_WAITS, now);
	}
	return 0;
}

/* The waiter has given up. Return the present holder of its lock, after sending where that is. */
static __always_inline __u64 send_holder_stack(struct open_wait *wait, __u64 now)
{
	struct queue_slot *queue = queue_of(wait);
	__u64 holder = queue && ONCE(queue->turn.start) ? ONCE(queue->turn.task.address) : 0;

	send_stack(holder, now);
	return holder;
}

static __always_inline void wait_ends(void *ctx, struct task_slot *slot, __u64 lock, int ret)
{
	struct open_wait *wait;
	__u64 now;

	if (lock == slot->rt_reading) {
		slot->rt_reading = 0;
		return;
	}
	if (slot->depth)
		check_skipped_ends(slot);
	wait = wait_of(slot);
	/* A task that has not run since perf started was waiting already. It may be this reader. */
	if (!wait && slot->history.clocks.slept && !slot->history.clocks.ns[STALL_RUNNING]) {
		count_loss(LOSS_EARLY);
		if (lock_layouts.rt)
			slot->rt_reading = lock - config.layout.rwbase_rt_mutex;
	}
	if (wait && wait->lock != lock && slot->waits[0].lock == lock) {
		drop_unpaired_wait(slot);
		wait = wait_of(slot);
	}
	if (!wait || wait->lock != lock || wait->flags & WAIT_UNTRACED)
		return;

	now = bpf_ktime_get_ns();
	if (wait->queue_slot)
		note_event(wait, slot->task, ret ? EVENT_FAILED : EVENT_ACQUIRED, now);
	if (is_stall(wait, now)) {
		if (ret) {
			wait->flags |= WAIT_FAILED;
			send_chain(send_holder_stack(wait, now), now);
		}
		bpf_get_stack(ctx, slot->wait_frames.kernel, sizeof(slot->wait_frames.kernel), 0);
		slot->wait_frames.user[0] = 0;
		send_stall(slot, now);
	}
	pop_wait(slot);
}

/*
 * The task of @slot is leaving its CPU, in the innermost of its waits, which is traced. A writer of
 * a percpu-rwsem has one traced wait, in which it can go from one queue to the other.
 */
static __always_inline void waiter_sleeps(void *ctx, struct task_slot *slot, struct open_wait *wait,
					  __u64 now)
{
	__u64 lock = wait->lock, stack_pointer = wait->stack_pointer;

	if (wait->queue == QUEUE_PERCPU_RWSEM &&
	    waits_for_percpu_readers(NULL, &config.layout, lock, slot->task)) {
		note_event(wait, slot->task, EVENT_ACQUIRED, now);
		if (is_stall(wait, now)) {
			bpf_get_stack(ctx, slot->wait_frames.kernel,
				      sizeof(slot->wait_frames.kernel), 0);
			slot->wait_frames.user[0] = 0;
			send_stall(slot, now);
		}
		pop_wait(slot);
		wait = push_wait(slot, QUEUE_PERCPU_READERS, lock, 0, now);
		if (!wait)
			return;
		wait->stack_pointer = stack_pointer;
	}
	join_and_look(wait, slot->task, EVENT_WAITS, now);
}

#endif /* PERF_BPF_SKEL_STALL_TRACED_H */
