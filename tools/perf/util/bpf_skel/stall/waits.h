/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opens and closes a task's waits for sleeping locks, and sends those that were stalls. state.h
 * says who may change a task's waits. The functions that send an ongoing wait only read them.
 */
#ifndef PERF_BPF_SKEL_STALL_WAITS_H
#define PERF_BPF_SKEL_STALL_WAITS_H

#include "turns.h"

/* How many holders, each waiting for the next, are sent for a wait that is given up. */
#define MAX_CHAIN	8

static __always_inline bool is_stall(struct open_wait *wait, __u64 end)
{
	return (__s64)(end - wait->start) >= (__s64)config.threshold;
}

/* Open a wait for @lock. Return NULL if the task of @slot has too many. */
static __always_inline struct open_wait *push_wait(struct task_slot *slot, __u32 queue, __u64 lock,
						   __u32 flags, __u64 start)
{
	__u64 depth = slot->depth;
	struct open_wait *wait = depth ? &slot->waits[1] : &slot->waits[0];

	if (depth >= MAX_NESTED_WAITS) {
		count_loss(LOSS_NESTED);
		return NULL;
	}
	*wait = (struct open_wait){
		.key = lock,
		.lock = lock,
		.start = start,
		.seen = start,
		.cpu = task_at(slot->task)->thread_info.cpu,
		.queue = queue,
		.flags = flags,
	};
	if (queue == QUEUE_RT_READERS || queue == QUEUE_PERCPU_READERS)
		wait->key |= STALL_KEY_READERS;
	/* Pairs with send_ongoing(), which would take an earlier wait's start for this one's. */
	order_memory();
	ONCE(slot->depth) = depth + 1;
	return wait;
}

/* Forget the innermost wait of @slot. */
__noinline int pop_wait(struct task_slot *slot)
{
	struct open_wait *wait = slot ? wait_of(slot) : NULL;

	if (wait) {
		ONCE(slot->depth)--;
		leave_queue(wait);
	}
	return 0;
}

/*
 * The kernel skips a program that is already running on this CPU, where it has been interrupted or
 * on 7.3 preempted. So a wait's end can be missed. Forget the innermost wait of @slot for that.
 */
static __always_inline void drop_unpaired_wait(struct task_slot *slot)
{
	struct open_wait *wait = wait_of(slot);
	struct queue_slot *queue = wait ? queue_of(wait) : NULL;

	if (queue)
		ONCE(queue->stale) = true;
	count_loss(LOSS_UNPAIRED);
	pop_wait(slot);
}

/* Forget the traced waits of the current task, which has @slot, if one may have ended unseen. */
__noinline int check_skipped_ends(struct task_slot *slot)
{
	struct open_wait *wait;

	if (!slot || slot->skipped_ends == skipped_ends())
		return 0;
	for (int i = 0; i < MAX_NESTED_WAITS; i++) {
		wait = wait_of(slot);
		if (wait && !(wait->flags & WAIT_UNTRACED))
			drop_unpaired_wait(slot);
	}
	return 0;
}

/*
 * Send the turn that has not ended of the lock that @waiter has @wait for, as far as @end. Return
 * the task of that turn, or 0.
 */
__noinline __u64 send_present_turn(struct open_wait *wait, __u64 waiter, __u64 end)
{
	struct queue_slot *queue = wait ? queue_of(wait) : NULL;
	struct stall_holder_state state = {};
	struct stall_turn_record *turn;
	__u64 position, tid, owner;
	bool valid, has_clocks;

	turn = queue ? start_record(STALL_RECORD_TURN, sizeof(*turn), &position) : NULL;
	if (!turn)
		return 0;
	if (!lock_queue(queue)) {
		finish_turn(turn, position, false);
		return 0;
	}
	*turn = queue->turn;
	has_clocks = queue->has_clocks;
	tid = queue->detail;
	read_lock_state(&state, wait->queue, wait->lock);
	valid = !queue->stale && turn->key == wait->key && turn->start && turn->start < end &&
		state.holder == queue->holder;
	unlock_queue(queue);

	owner = valid && wait->queue == QUEUE_FUTEX && tid ? find_thread(waiter, tid) : 0;
	if (owner) {
		turn->role = ROLE_OWNER;
		describe_task(&turn->task, owner);
	} else if (turn->role == ROLE_OWNER && task_at(turn->task.address)->__state & TASK_DEAD) {
		turn->role = ROLE_EXITED;
		turn->task.address = 0;
	}
	cut_turn(turn, has_clocks, end);
	owner = valid ? turn->task.address : 0;
	finish_turn(turn, position, valid);
	return owner;
}

/*
 * Send the stall that the innermost wait of @slot has been, up to @end, after the turns that it
 * waited through. @slot->wait_frames has the waiter's stack.
 */
__noinline int send_stall(struct task_slot *slot, __u64 end)
{
	struct open_wait *wait = slot ? wait_of(slot) : NULL;
	struct stall_wait_record *record;
	__u64 position;

	if (!wait)
		return 0;
	send_ended_turns(queue_of(wait));
	if (wait->flags & WAIT_FAILED)
		send_present_turn(wait, slot->task, end);
	record = start_record(STALL_RECORD_WAIT, sizeof(*record), &position);
	if (!record)
		return 0;
	describe_wait(record, wait, slot->task, end);
	record->frames = slot->wait_frames;
	/* If it was long in getting a CPU after its wake-up, its own history says why. */
	if ((record->ran - record->woken) >> config.unit_shift)
		send_history(&record->task, end);
	finish_record(record, position);
	return 0;
}

/* Is an untraced @wait of @task over, or a traced one that is for an rt_mutex? */
__noinline int wait_is_over(struct open_wait *wait, __u64 task)
{
	struct stall_holder_state state = {};

	if (!wait)
		return false;
	if (wait->queue == QUEUE_RT_MUTEX || wait->queue == QUEUE_PI_FUTEX)
		return rt_mutex_blocking(task) != wait->lock;
	if (!(wait->flags & WAIT_UNTRACED))
		return false;
	if (wait->queue == QUEUE_PERCPU_READERS)
		return !waits_for_percpu_readers(NULL, &config.layout, wait->lock, task);
	if (wait->queue != QUEUE_RWSEM)
		return false;
	read_lock_state(&state, QUEUE_RWSEM, wait->lock);
	return state.holder == task || !task_at(task)->on_cpu;
}

/*
 * If the task of @slot, which may be any, is in a stall, send that as ongoing with the @flags
 * given. Return the lock's present holder, or 0. See read_frames() for the context.
 */
static __always_inline __u64 send_ongoing(struct task_slot *slot, __u32 flags, __u64 now)
{
	struct open_wait *open = wait_of(slot), wait;
	__u64 position, holder, task = slot->task;
	struct stall_wait_record *record;

	if (!open || !task)
		return 0;
	/* Pairs with push_wait(). */
	order_memory();
	wait = *open;
	if (!is_stall(&wait, now) || wait_is_over(&wait, task))
		return 0;
	wait.flags |= WAIT_ONGOING | flags;
	send_ended_turns(queue_of(&wait));
	holder = send_present_turn(&wait, task, now);
	send_stack(holder, now);

	record = start_record(STALL_RECORD_WAIT, sizeof(*record), &position);
	if (!record)
		return 0;
	describe_wait(record, &wait, task, now);
	read_frames(&record->frames, task);
	finish_record(record, position);
	return holder;
}

/*
 * A stall has been given up while @holder had the lock. Send where that is, and what it waits for
 * in turn, as none of this has ended and been sent. See read_frames() for the context.
 */
__noinline int send_chain(__u64 holder, __u64 now)
{
	struct task_slot *slot;

	for (int i = 0; holder && i < MAX_CHAIN; i++) {
		slot = slot_of(holder, false);
		if (!slot)
			break;
		holder = send_ongoing(slot, WAIT_IN_CHAIN, now);
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_STALL_WAITS_H */
