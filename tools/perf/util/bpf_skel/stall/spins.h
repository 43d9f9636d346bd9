/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The waits for spinlocks and rwlocks that never sleep. They are traced too, but belong to a CPU,
 * as an interrupt handler can have one. These functions run with preemption off, in any context.
 */
#ifndef PERF_BPF_SKEL_STALL_SPINS_H
#define PERF_BPF_SKEL_STALL_SPINS_H

#include "traced.h"

/* A queued rwlock's waiters line up on a spinlock that follows its counts. */
#define QRWLOCK_WAIT_LOCK	4
#define NR_HANDOVERS		256

/*
 * A spinlock records no holder. But its waiters get it in order, so each that has queued is the
 * holder for the next. This is the last of them, by a hash of the lock. The lock itself protects
 * the entry; @check catches a write for another lock that has the same hash.
 */
static struct handover {
	__u64 time;
	__u64 task;
	__u64 check;
} __attribute__((__aligned__(64))) handovers[NR_HANDOVERS];

/*
 * Two holders come before the first in a spinlock's queue: the one that had the lock, and the one
 * that spun for it untraced. The tracepoint contended_release tells of them. These are the last
 * two releases, the later first, by a hash of the lock. They are protected as a handover is.
 */
static struct release {
	__u64 acquired;
	__u64 time;
	__u64 task;
	__u64 check;
} __attribute__((__aligned__(32))) releases[NR_HANDOVERS][2];

static __always_inline struct release *releases_of(__u64 lock)
{
	return releases[hash_below(lock, NR_HANDOVERS) % NR_HANDOVERS];
}

static __always_inline __u64 check_of(struct release *release, __u64 lock)
{
	return lock ^ release->acquired ^ release->time ^ release->task;
}

/* The current task or interrupt is about to let go of @lock, which has waiters. */
static __always_inline void note_release(__u64 lock)
{
	struct release *last = releases_of(lock);

	last[1] = last[0];
	/* If that release was another lock's, the last of this lock came earlier still. */
	last->acquired = last[1].time;
	last->time = bpf_ktime_get_ns();
	last->task = in_interrupt() ? 0 : bpf_get_current_task();
	last->check = check_of(last, lock);
}

static __always_inline struct cpu_spin *spin_of(struct cpu_slot *cpu, __u64 lock)
{
	return &cpu->spins[hash_below(lock, CPU_SPINS) % CPU_SPINS];
}

/* The lock that @spin goes on for, or 0. One from before the last switch has ended unseen. */
static __always_inline __u64 spun_lock(struct cpu_slot *cpu, struct cpu_spin *spin)
{
	return spin->start < cpu->since ? 0 : spin->lock;
}

static __always_inline void spin_begins(struct cpu_slot *cpu, __u64 lock, __u32 flags)
{
	struct cpu_spin *spin = spin_of(cpu, lock - QRWLOCK_WAIT_LOCK);

	if (spun_lock(cpu, spin) == lock - QRWLOCK_WAIT_LOCK && spin->flags != LCB_F_SPIN)
		return;
	spin = spin_of(cpu, lock);
	/* An interrupt's lock has the hash of the one that was being waited for. */
	if (spun_lock(cpu, spin) && spin->lock != lock) {
		count_loss(LOSS_NESTED);
		return;
	}
	spin->start = bpf_ktime_get_ns();
	spin->flags = flags;
	ONCE(spin->lock) = lock;
}

/* Send a turn of @task on the spinlock @lock. */
__noinline int send_spinlock_turn(__u64 lock, __u64 task, __u64 start, __u64 end)
{
	struct stall_turn_record *turn;
	__u64 position;

	if (!task || end <= start)
		return 0;
	turn = start_record(STALL_RECORD_TURN, sizeof(*turn), &position);
	if (!turn)
		return 0;
	*turn = (struct stall_turn_record){
		.key = lock,
		.start = start,
		.end = end,
		.ns[STALL_RUNNING] = end - start,
		.role = ROLE_OWNER,
	};
	describe_task(&turn->task, task);
	finish_turn(turn, position, true);
	return 0;
}

/* Send the turn of the spinner before the one in @wait; or if none was, those of the releases. */
static __always_inline void send_last_turns(struct open_wait *wait, struct handover *last,
					    __u64 now)
{
	if (last->check == (wait->lock ^ last->time ^ last->task) && last->time >= wait->start) {
		send_spinlock_turn(wait->lock, last->task, last->time, now);
		return;
	}
	for (int i = 1; config.spinlocks && i >= 0; i--) {
		struct release release = releases_of(wait->lock)[i];

		if (release.check == check_of(&release, wait->lock))
			send_spinlock_turn(wait->lock, release.task,
					   release.acquired > wait->start ? release.acquired :
									    wait->start,
					   release.time);
	}
}

static __always_inline void send_spin(void *ctx, struct cpu_spin *spin, struct handover *last,
				      __u64 now)
{
	struct open_wait wait = {
		.key = spin->lock,
		.lock = spin->lock,
		.start = spin->start,
		.cpu = bpf_get_smp_processor_id(),
		.queue = spin->flags == LCB_F_SPIN ? QUEUE_SPINLOCK : QUEUE_RWLOCK,
		.flags = spin->flags & LCB_F_READ ? WAIT_READ : 0,
	};
	struct stall_wait_record *record;
	__u64 position;

	if (config.interrupt_mask && in_interrupt())
		wait.flags |= WAIT_IN_INTERRUPT;
	if (wait.queue == QUEUE_SPINLOCK)
		send_last_turns(&wait, last, now);
	record = start_record(STALL_RECORD_WAIT, sizeof(*record), &position);
	if (!record)
		return;
	describe_wait(record, &wait, bpf_get_current_task(), now);
	bpf_get_stack(ctx, record->frames.kernel, sizeof(record->frames.kernel), 0);
	record->frames.user[0] = 0;
	finish_record(record, position);
}

/*
 * Return false if this CPU does not spin for @lock. This has to be asked first: the spinlock inside
 * an rt_mutex or a semaphore has the address of the whole, and contention_end has no flags.
 */
static __always_inline bool spin_ends(void *ctx, struct cpu_slot *cpu, __u64 lock)
{
	struct handover *last = &handovers[hash_below(lock, NR_HANDOVERS) % NR_HANDOVERS];
	struct cpu_spin *spin = spin_of(cpu, lock);
	__u64 now, task;

	if (spun_lock(cpu, spin) != lock)
		return false;
	now = bpf_ktime_get_ns();
	if (now - spin->start >= config.threshold)
		send_spin(ctx, spin, last, now);
	task = in_interrupt() ? 0 : bpf_get_current_task();
	last->time = now;
	last->task = task;
	last->check = lock ^ now ^ task;
	ONCE(spin->lock) = 0;
	return true;
}

#endif /* PERF_BPF_SKEL_STALL_SPINS_H */
