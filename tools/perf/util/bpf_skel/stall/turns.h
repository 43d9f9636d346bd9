/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a lock from one holder to the next while it has waiters. No lock function is hooked.
 * The lock is looked at whenever something happens to one of its waiters.
 *
 * A lock with an owner field names its holder at once. Any other names it when it wakes a waiter,
 * as the waker is the one who let go. But a timer, a signal, or another waiter can wake one too, so
 * a wake-up counts only if the lock itself shows that its holder is gone.
 *
 * These functions run in any context but NMI. A queue slot has a lock of its own, which is given
 * up on after some tries, as its holder may have been interrupted or preempted.
 */
#ifndef PERF_BPF_SKEL_STALL_TURNS_H
#define PERF_BPF_SKEL_STALL_TURNS_H

#include "send.h"

#define USERS_BITS	24
#define USERS_MASK	((1ULL << USERS_BITS) - 1)
#define JOIN_TRIES	8
#define LOCK_TRIES	4096

/* Why a waiter's lock is looked at. */
enum wait_event {
	/* The waiter is queued, and about to sleep or to spin. */
	EVENT_WAITS,
	/* A tick found the waiter spinning. */
	EVENT_SPINS,
	/* The current task, or an interrupt, is waking the waiter. */
	EVENT_WOKEN,
	/* The wait has ended with the lock, or without it. */
	EVENT_ACQUIRED,
	EVENT_FAILED,
};

/* Count a waiter in slot @index, if that is @tag's, or if it is free and we may @claim it. */
__noinline int try_to_join(__u32 index, __u64 tag, int claim)
{
	struct queue_slot *queue = element(&queue_slots, index);

	for (int i = 0; queue && i < JOIN_TRIES; i++) {
		__u64 users = ONCE(queue->users), nr = users & USERS_MASK;

		if (nr ? users - nr != tag : !claim)
			break;
		if (__sync_val_compare_and_swap(&queue->users, users, tag + nr + 1) != users)
			continue;
		if (!nr)
			ONCE(queue->stale) = true;
		return true;
	}
	return false;
}

/* Count @wait in the slot of its queue, unless it is already. */
__noinline int join_queue(struct open_wait *wait, __u64 now)
{
	__u32 first;
	__u64 tag;

	if (!wait || wait->queue_slot)
		return 0;
	first = hash_below(wait->key, config.nr_queues - WINDOW);
	tag = (wait->key ^ wait->key >> 40) << USERS_BITS;
	for (int i = 0; i < 2 * WINDOW; i++) {
		if (try_to_join(first + i % WINDOW, tag, i >= WINDOW)) {
			wait->queue_slot = first + i % WINDOW + 1;
			wait->joined = now;
			__sync_fetch_and_add(&all_waits, as_one_wait(now));
			return 0;
		}
	}
	count_loss(LOSS_LOCKS);
	return 0;
}

static __always_inline struct queue_slot *queue_of(struct open_wait *wait)
{
	return element(&queue_slots, wait->queue_slot - 1);
}

static __always_inline void leave_queue(struct open_wait *wait)
{
	struct queue_slot *queue = queue_of(wait);

	if (!queue)
		return;
	wait->queue_slot = 0;
	__sync_fetch_and_add(&queue->users, -1);
	__sync_fetch_and_add(&all_waits, -as_one_wait(wait->joined));
}

struct queue_locker {
	struct queue_slot *queue;
	__u64 locked;
};

static long try_to_lock(__u64 try, struct queue_locker *locker)
{
	locker->locked = !ONCE(locker->queue->locked) &&
			 !__sync_val_compare_and_swap(&locker->queue->locked, 0, 1);
	return locker->locked != 0;
}

__noinline int lock_queue(struct queue_slot *queue)
{
	struct queue_locker locker = { queue };

	if (!queue)
		return false;
	if (!try_to_lock(0, &locker))
		bpf_loop(LOCK_TRIES, try_to_lock, &locker, 0);
	if (!locker.locked)
		count_loss(LOSS_BUSY);
	return locker.locked;
}

static __always_inline void unlock_queue(struct queue_slot *queue)
{
	__sync_lock_test_and_set(&queue->locked, 0);
}

/* On PREEMPT_RT a reader that has had to wait owns the lock's rt_mutex for a moment. */
static __always_inline enum stall_role role_of_owner(__u64 task, __u64 lock)
{
	struct task_slot *slot = lock_layouts.rt ? slot_of(task, false) : NULL;

	return slot && slot->rt_reading + config.layout.rwbase_rt_mutex == lock ? ROLE_READER :
										  ROLE_OWNER;
}

/* Start a turn of @holder at @start. If the lock is free, the turn is of the woken waiter. */
__noinline int start_turn(struct queue_slot *queue, struct stall_holder_state *state, __u64 start)
{
	struct stall_turn_record *turn;
	__u64 task;

	if (!queue || !state)
		return 0;
	task = state->holder ?: queue->woken;
	if (!task)
		return 0;
	turn = &queue->turn;
	queue->holder = state->holder;
	queue->has_clocks = false;
	turn->start = turn->end = start;
	turn->readers = state->readers;
	turn->task.address = 0;

	if (!holder_is_task(task)) {
		turn->role = task == HOLDER_READERS ? ROLE_STILL_READ : ROLE_STILL_HELD;
	} else if (task_at(task)->__state & TASK_DEAD) {
		turn->role = ROLE_EXITED;
	} else {
		turn->role = state->holder ? role_of_owner(task, turn->key) : ROLE_WOKEN;
		describe_task(&turn->task, task);
		queue->has_clocks = read_clocks(task, start, (struct stall_times *)turn->ns);
	}
	return 0;
}

/* Make @out, a copy of a queue's present turn, into the record of a turn that goes up to @end. */
__noinline int cut_turn(struct stall_turn_record *out, int has_clocks, __u64 end)
{
	struct stall_times times = {};
	struct task_slot *slot;
	bool ran;

	if (!out)
		return 0;
	out->end = end;
	slot = out->task.address ? slot_of(out->task.address, false) : NULL;
	ran = slot && slot->history.clocks.running && slot->history.clocks.since <= out->start;
	if (!ran && has_clocks)
		has_clocks = read_clocks(out->task.address, end, &times);
	for (int state = 0; state < STALL_NR_STATES; state++)
		out->ns[state] = !ran && has_clocks ? times.ns[state] - out->ns[state] : 0;
	if (ran)
		out->ns[STALL_RUNNING] = end - out->start;
	return 0;
}

/*
 * End the present turn at @end. If it has no task yet, @releaser is that task; or that is 0, and
 * @role says why. A turn of ROLE_UNSEEN is not kept, as a gap between turns says the same.
 */
__noinline int end_turn(struct queue_slot *queue, __u64 end, __u64 releaser, __u32 role)
{
	struct stall_turn_record *out;

	if (!queue)
		return 0;
	if (queue->turn.role != ROLE_STILL_READ && queue->turn.role != ROLE_STILL_HELD)
		role = queue->turn.role;
	else if (releaser)
		role = queue->turn.role == ROLE_STILL_READ ? ROLE_READER : ROLE_OWNER;
	else if (role == ROLE_UNSEEN && queue->turn.role == ROLE_STILL_READ &&
		 (end - queue->turn.start) >> config.unit_shift)
		role = ROLE_STILL_READ;

	if (role != ROLE_UNSEEN && end > queue->turn.start) {
		out = &queue->turns[queue->nr_turns % QUEUE_TURNS];
		*out = queue->turn;
		out->role = role;
		if (releaser)
			describe_task(&out->task, releaser);
		cut_turn(out, queue->has_clocks, end);
		/* This is a full barrier, so that send_ended_turns() finds the turn whole. */
		__sync_lock_test_and_set(&queue->nr_turns, queue->nr_turns + 1);
	}
	queue->turn.start = 0;
	return 0;
}

/**
 * struct sighting - one look at a lock
 * @state: what the lock says
 * @now: the time
 * @waiter: the task that @event happened to
 * @detail: as in struct queue_slot
 * @event: an enum wait_event
 * @unlocks_futex: for EVENT_WOKEN, the waker is unlocking this pthread mutex
 */
struct sighting {
	struct stall_holder_state state;
	__u64 now;
	__u64 waiter;
	__u64 detail;
	__u32 event;
	__u32 unlocks_futex;
};

/* Does the waiter have to try for the lock once it is woken? If not, it has been given the lock. */
static __always_inline bool must_try(struct open_wait *wait)
{
	return wait->queue == QUEUE_MUTEX || wait->queue == QUEUE_RT_MUTEX ||
	       wait->queue == QUEUE_PI_FUTEX ||
	       (wait->queue == QUEUE_RWSEM && !(wait->flags & WAIT_READ));
}

/* The present turn has a task. End it if the lock is no longer that task's. */
static __always_inline void check_named_turn(struct queue_slot *queue, struct sighting *seen)
{
	__u64 end = queue->turn.end;
	struct task_slot *slot;

	if (seen->state.holder == queue->holder && (queue->holder || queue->woken))
		return;
	/*
	 * The release was just now if it had to wake somebody, or the holder is the waker. A
	 * spinner notices it at once, so it was within a tick of the last sighting. Otherwise it
	 * is not known when it was, and the turn is credited only up to that sighting.
	 */
	if (queue->watched || !queue->holder ||
	    (seen->event == EVENT_WOKEN && bpf_get_current_task() == queue->holder))
		end = seen->now;
	else if ((seen->event == EVENT_SPINS || seen->event == EVENT_ACQUIRED) &&
		 seen->now - end <= config.tick)
		end = seen->now;

	/* A release wakes nobody if the first waiter is awake already. But it takes a CPU. */
	slot = queue->holder && seen->event != EVENT_WOKEN ? slot_of(queue->holder, false) : NULL;
	if (slot && !slot->history.clocks.running && slot->history.clocks.since < end)
		end = slot->history.clocks.since > queue->turn.end ? slot->history.clocks.since :
								     queue->turn.end;
	end_turn(queue, end, 0, 0);
}

/* Is the current task waiting for the lock of @wait? It then wakes others to pass it on. */
static __always_inline bool waker_waits_too(struct open_wait *wait)
{
	struct task_slot *slot = slot_of(bpf_get_current_task(), false);

	return slot && slot->depth && slot->waits[0].key == wait->key;
}

/* The lock of the present turn records no holder, and a waiter is being woken. */
static __always_inline void check_wake_up(struct queue_slot *queue, struct open_wait *wait,
					  struct sighting *seen)
{
	bool released = seen->state.holder != queue->holder;

	if (wait->queue == QUEUE_RWSEM) {
		/*
		 * Readers wake only a writer. After any wake-up, other readers can come to hold the
		 * lock, and the last of them must not be taken to have had it all along.
		 */
		if (!released || wait->flags & WAIT_READ || !queue->watched) {
			end_turn(queue, seen->now, 0, ROLE_UNSEEN);
			return;
		}
	} else if (wait->queue == QUEUE_SEMAPHORE) {
		/* up() has taken the first waiter off the list. */
		released = seen->detail != queue->detail;
	} else if (wait->queue == QUEUE_FUTEX) {
		released = seen->unlocks_futex;
	} else if (wait->queue == QUEUE_PERCPU_RWSEM) {
		/* This wait takes no timeout or signal. The next writer may have the lock. */
		released = true;
	}
	if (!released)
		return;
	if (wait->queue != QUEUE_FUTEX && in_interrupt())
		end_turn(queue, seen->now, 0, config.interrupt_mask ? ROLE_INTERRUPT : ROLE_UNSEEN);
	else
		end_turn(queue, seen->now, waker_waits_too(wait) ? 0 : bpf_get_current_task(),
			 ROLE_UNSEEN);
}

/* The same, for any other event. End the turn if there is a sign that its release was missed. */
static __always_inline void check_unnamed_turn(struct queue_slot *queue, struct open_wait *wait,
					       struct sighting *seen)
{
	struct task_slot *slot = slot_of(seen->waiter, false);
	bool missed = !queue->watched;

	if (wait->queue == QUEUE_RWSEM)
		missed |= seen->state.holder != queue->holder;
	else if (wait->queue == QUEUE_FUTEX)
		missed = seen->detail && queue->detail && seen->detail != queue->detail;

	/* A waiter that got the lock was woken before the present turn began. */
	if (seen->event == EVENT_ACQUIRED && slot && wait->queue != QUEUE_FUTEX)
		missed |= slot->history.clocks.woken > queue->turn.start;
	if (missed)
		end_turn(queue, seen->now, 0, ROLE_UNSEEN);
}

/* Bring the turns of @queue up to date. The caller has locked it. */
__noinline int follow_lock(struct queue_slot *queue, struct open_wait *wait, struct sighting *seen)
{
	if (!queue || !wait || !seen)
		return 0;
	if (queue->stale || queue->turn.key != wait->key) {
		queue->stale = false;
		queue->turn.key = wait->key;
		queue->turn.start = 0;
		queue->woken = 0;
	}
	if (seen->event != EVENT_WOKEN && queue->woken == seen->waiter)
		queue->woken = 0;
	if (seen->state.holder == HOLDER_CHANGING && seen->event != EVENT_WOKEN)
		return 0;

	/* A waiter that a signal wakes only leaves, and the readers keep the lock. */
	if (seen->event == EVENT_WOKEN && wait->queue == QUEUE_RWSEM &&
	    seen->state.holder == HOLDER_READERS && is_signalled(seen->waiter))
		return 0;

	if (queue->turn.start) {
		if (queue->holder != HOLDER_READERS && queue->holder != HOLDER_UNRECORDED)
			check_named_turn(queue, seen);
		else if (seen->event == EVENT_WOKEN)
			check_wake_up(queue, wait, seen);
		else
			check_unnamed_turn(queue, wait, seen);
	}

	if (seen->event == EVENT_WOKEN && must_try(wait))
		queue->woken = seen->waiter;
	queue->watched = seen->state.wakes && !queue->woken;
	if (!queue->turn.start || seen->detail)
		queue->detail = seen->detail;
	if (queue->turn.start)
		queue->turn.end = seen->now;
	else if (seen->state.holder != HOLDER_CHANGING)
		start_turn(queue, &seen->state, seen->now);
	return 0;
}

__noinline int read_lock_state(struct stall_holder_state *state, __u32 queue, __u64 lock)
{
	if (state)
		read_holder(NULL, &config.layout, queue, lock, state);
	return 0;
}

/* Look at the lock of @wait. @seen has the time, event and waiter, and for a futex the rest. */
__noinline int look_at_lock(struct open_wait *wait, struct sighting *seen)
{
	struct queue_slot *queue = wait ? queue_of(wait) : NULL;

	if (!queue || !seen)
		return 0;
	if (!lock_queue(queue)) {
		ONCE(queue->stale) = true;
		return 0;
	}
	read_lock_state(&seen->state, wait->queue, wait->lock);
	if (wait->queue == QUEUE_SEMAPHORE)
		seen->detail = read_u64(wait->lock + config.layout.semaphore_first);
	/* Another CPU may have read the clock later, and still have got here first. */
	if (seen->now < queue->turn.end && queue->turn.key == wait->key)
		seen->now = queue->turn.end;
	follow_lock(queue, wait, seen);
	unlock_queue(queue);
	return 0;
}

static __always_inline void note_event(struct open_wait *wait, __u64 waiter, enum wait_event event,
				       __u64 now)
{
	struct sighting seen = { .now = now, .waiter = waiter, .event = event };

	look_at_lock(wait, &seen);
}

#endif /* PERF_BPF_SKEL_STALL_TURNS_H */
