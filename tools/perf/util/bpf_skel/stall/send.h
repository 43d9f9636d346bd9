/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends records to user space, which happens only for a stall. These functions run in any
 * context but NMI. They take no lock and wake nobody: user space polls the ring.
 */
#ifndef PERF_BPF_SKEL_STALL_SEND_H
#define PERF_BPF_SKEL_STALL_SEND_H

#include "clocks.h"
#include "name.h"

#define MAX_ANCESTORS	64

extern struct task_struct *bpf_task_from_pid(__s32 pid) __ksym;
extern void bpf_task_release(struct task_struct *task) __ksym;

/* Send the history of the task that @who describes, unless user space has it as far as @until. */
__noinline int send_history(struct lock_task_record *who, __u64 until)
{
	struct stall_history_record *record;
	struct task_slot *slot;
	__u64 position, now;

	if (!who || task_at(who->address)->start_time != who->start_time)
		return 0;
	slot = slot_of(who->address, !(task_at(who->address)->__state & TASK_DEAD));
	if (!slot || slot->history_sent >= until)
		return 0;
	record = start_record(STALL_RECORD_HISTORY, sizeof(*record), &position);
	if (!record)
		return 0;
	record->task = *who;
	bpf_probe_read_kernel(&record->history, sizeof(record->history), &slot->history);
	now = bpf_ktime_get_ns();
	slot->history_sent = now;
	time_since_switch(&record->history.clocks, slot, who->address, now,
			  (struct stall_times *)record->now.ns);
	record->now.start = record->history.clocks.since;
	record->now.frames.kernel[0] = 0;
	__builtin_memcpy(record->now.frames.user, slot->user_frames, sizeof(slot->user_frames));
	find_rival(&record->now, slot, who->address);
	finish_record(record, position);
	return 0;
}

/*
 * Finish the record @turn, or make it empty unless it is @valid. If the turn is long enough for
 * that to tell more, send the history of its task too.
 */
static __always_inline void finish_turn(struct stall_turn_record *turn, __u64 position, bool valid)
{
	if (!valid)
		turn->start = turn->end = turn->key = 0;
	if (turn->task.address && (turn->end - turn->start) >> config.unit_shift)
		send_history(&turn->task, turn->end);
	finish_record(turn, position);
}

/* Send the turns that have ended in @queue, and have not been sent. */
__noinline int send_ended_turns(struct queue_slot *queue)
{
	struct stall_turn_record *turn;
	__u64 position;

	for (int i = 0; queue && i < QUEUE_TURNS; i++) {
		__u64 sent = ONCE(queue->nr_sent), nr = ONCE(queue->nr_turns);
		/* The oldest entry may be being overwritten. */
		__u64 next = nr - sent < QUEUE_TURNS ? sent : nr - QUEUE_TURNS + 1;

		if (sent >= nr)
			break;
		if (__sync_val_compare_and_swap(&queue->nr_sent, sent, next + 1) != sent)
			continue;
		turn = start_record(STALL_RECORD_TURN, sizeof(*turn), &position);
		if (!turn)
			break;
		*turn = queue->turns[next % QUEUE_TURNS];
		/* Pairs with the exchange in end_turn(): copy, and then see that it was whole. */
		order_memory();
		finish_turn(turn, position, ONCE(queue->nr_turns) - next < QUEUE_TURNS);
	}
	return 0;
}

/*
 * Set @frames to where @task is now, or to nothing if it is on a CPU. The reference that this takes
 * can be the last, which queues an RCU callback, so do not call it from the scheduler.
 */
__noinline int read_frames(struct stall_frames *frames, __u64 task)
{
	struct task_slot *slot = slot_of(task, false);
	struct task_struct *found;

	if (!frames)
		return 0;
	frames->kernel[0] = 0;
	/* A read from NULL fills in zeros. */
	bpf_probe_read_kernel(frames->user, sizeof(frames->user), slot ? slot->user_frames : NULL);
	found = bpf_task_from_pid(task_at(task)->pid);
	if (!found)
		return 0;
	if (as_number((__u64)found) == task && !task_at(task)->on_cpu)
		bpf_get_task_stack(found, frames->kernel, sizeof(frames->kernel), 0);
	bpf_task_release(found);
	return 0;
}

/* Send where @task is now, unless that has been sent since @until. Contexts: see read_frames(). */
__noinline int send_stack(__u64 task, __u64 until)
{
	struct task_slot *slot = slot_of(task, false);
	struct stall_stack_record *record;
	__u64 position;

	if (!task || (slot && slot->stack_sent >= until))
		return 0;
	record = start_record(STALL_RECORD_STACK, sizeof(*record), &position);
	if (!record)
		return 0;
	describe_task(&record->task, task);
	read_frames(&record->frames, task);
	record->time = bpf_ktime_get_ns();
	record->since = slot ? slot->history.clocks.since : 0;
	if (slot)
		slot->stack_sent = record->time;
	finish_record(record, position);
	return 0;
}

__noinline int descends_from_perf(__u64 address)
{
	struct task_struct___stall *task = task_at(address);

	for (int i = 0; i < MAX_ANCESTORS && task->tgid; i++) {
		task = follow(task->real_parent);
		if (task->tgid == own_tgid)
			return true;
	}
	return false;
}

/* The kinds of lock that @queue can be of. */
static __always_inline __u32 kinds_of_queue(enum stall_queue queue)
{
	switch (queue) {
	case QUEUE_MUTEX:
		return 1 << LOCK_MUTEX;
	case QUEUE_RWSEM:
	case QUEUE_RT_READERS:
	case QUEUE_RWLOCK:
		return 1 << LOCK_RWSEM | 1 << LOCK_RWLOCK;
	case QUEUE_RT_MUTEX:
		return 1 << LOCK_MUTEX | 1 << LOCK_RT_MUTEX | 1 << LOCK_RT_SPINLOCK;
	case QUEUE_PERCPU_RWSEM:
	case QUEUE_PERCPU_READERS:
		return 1 << LOCK_PERCPU_RWSEM;
	case QUEUE_SEMAPHORE:
		return 1 << LOCK_SEMAPHORE;
	case QUEUE_SPINLOCK:
		return 1 << LOCK_RAW_SPINLOCK;
	default:
		return 0;
	}
}

/* Fill in all of @record but its frames, for a @wait of @task that is cut off at @end. */
__noinline int describe_wait(struct stall_wait_record *record, struct open_wait *wait, __u64 task,
			     __u64 end)
{
	struct task_slot *slot = slot_of(task, false);

	if (!record || !wait)
		return 0;
	describe_task(&record->task, task);
	record->key = wait->key;
	record->start = wait->start;
	record->end = record->woken = record->ran = end;
	record->throttled = 0;
	record->queue = wait->queue;
	record->flags = wait->flags | (descends_from_perf(task) ? WAIT_IN_COMMAND : 0);
	record->cpu = wait->cpu;
	if (slot && slot->history.clocks.running && slot->history.clocks.woken > wait->start &&
	    slot->history.clocks.woken < slot->history.clocks.since &&
	    slot->history.clocks.since <= end) {
		record->woken = slot->history.clocks.woken;
		record->ran = slot->history.clocks.since;
		record->throttled = slot->last_throttled;
	}

	name_awaited_lock(&record->lock, kinds_of_queue(wait->queue), wait->uaddr ?: wait->lock);
	if (wait->queue == QUEUE_RT_MUTEX && lock_layouts.rt)
		name_awaited_lock(&record->outer, kinds_of_queue(QUEUE_RT_READERS),
				  wait->lock - config.layout.rwbase_rt_mutex);
	else
		record->outer.at.addr = 0;
	return 0;
}

#endif /* PERF_BPF_SKEL_STALL_SEND_H */
