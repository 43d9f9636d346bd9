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

/* Send the turn that ends @wait, if the spinner before this one is known. */
__noinline int send_last_turn(struct open_wait *wait, struct handover *last, __u64 now)
{
	struct stall_turn_record *turn;
	__u64 position;

	if (!wait || !last || !last->task ||
	    last->check != (wait->lock ^ last->time ^ last->task) ||
	    last->time < wait->start)
		return 0;
	turn = start_record(STALL_RECORD_TURN, sizeof(*turn), &position);
	if (!turn)
		return 0;
	*turn = (struct stall_turn_record){
		.key = wait->key,
		.start = last->time,
		.end = now,
		.ns[STALL_RUNNING] = now - last->time,
		.role = ROLE_OWNER,
	};
	describe_task(&turn->task, last->task);
	finish_turn(turn, position, true);
	return 0;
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
		send_last_turn(&wait, last, now);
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
