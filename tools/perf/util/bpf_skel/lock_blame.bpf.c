// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of perf lock blame. stall/records.h has the terms, and stall/state.h says what
 * protects the data. Only lock_blame_release makes a lock's fast path slower.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "stall/futex.h"
#include "stall/spins.h"

/* Run once by perf, when the others are attached, with its descriptor for lock_blame_end. */
SEC("syscall")
int lock_blame_start(__u32 *end_program)
{
	end_misses = misses_of_program(*end_program);
	note_own_namespace();
	own_tgid = task_at(bpf_get_current_task())->tgid;
	ONCE(started) = bpf_ktime_get_ns();
	return 0;
}

static long send_if_stalled(__u64 i, struct stall_slot_range *range)
{
	struct task_slot *slot = element(&task_slots, range->first + i);

	if (slot)
		send_ongoing(slot, 0, range->time);
	return 0;
}

/* Run by perf, in its own context. Send the stalls that have not ended. */
SEC("syscall")
int lock_blame_ongoing(struct stall_slot_range *ctx)
{
	struct stall_slot_range range = *ctx;

	bpf_loop(range.nr, send_if_stalled, &range, 0);
	return 0;
}

/* Any context. The arguments are the lock and its LCB_F_* flags. */
SEC("tp_btf/contention_begin")
int lock_blame_begin(__u64 *ctx)
{
	__u64 lock = as_number(ctx[0]);
	struct task_slot *slot;
	struct cpu_slot *cpu;
	__u32 flags = ctx[1];

	if (!ONCE(started))
		return 0;
	if ((flags & (LCB_F_SPIN | LCB_F_MUTEX)) == LCB_F_SPIN) {
		cpu = element(&cpu_slots, bpf_get_smp_processor_id());
		if (cpu)
			spin_begins(cpu, lock, flags);
		return 0;
	}
	slot = slot_of(bpf_get_current_task(), true);
	if (slot) {
		ONCE(slot->busy) = true;
		wait_begins(slot, lock, flags, as_number((__u64)ctx));
		ONCE(slot->busy) = false;
	}
	return 0;
}

/* Any context. The arguments are the lock, and 0 or an error. */
SEC("tp_btf/contention_end")
int lock_blame_end(__u64 *ctx)
{
	struct cpu_slot *cpu = element(&cpu_slots, bpf_get_smp_processor_id());
	__u64 lock = as_number(ctx[0]);
	struct task_slot *slot;

	if (!ONCE(started) || !cpu || spin_ends(ctx, cpu, lock))
		return 0;
	slot = slot_of(bpf_get_current_task(), false);
	if (slot && !slot->busy) {
		ONCE(slot->busy) = true;
		wait_ends(ctx, slot, lock, ctx[1]);
		ONCE(slot->busy) = false;
	}
	return 0;
}

/* Any context. The argument is the lock. While this is attached, each spin_unlock() is a call. */
SEC("?tp_btf/contended_release")
int lock_blame_release(__u64 *ctx)
{
	note_release(as_number(ctx[0]));
	return 0;
}

/* The task of @slot is being woken in the innermost of its waits. */
__noinline int waiter_is_woken(struct task_slot *slot, __u64 now)
{
	struct open_wait *wait = slot ? wait_of(slot) : NULL;
	struct sighting seen = { .now = now, .event = EVENT_WOKEN };

	if (!wait)
		return 0;
	seen.waiter = slot->task;
	if (config.futex && wait->queue == QUEUE_FUTEX)
		seen.unlocks_futex = unlocks_futex(wait, slot->task);
	look_at_lock(wait, &seen);
	wait->seen = now;

	/* A futex has no tracepoint that would say so. */
	if (config.futex && wait->uaddr &&
	    (wait->queue == QUEUE_FUTEX ? !seen.unlocks_futex : seen.state.holder != HOLDER_NONE))
		wait->flags |= WAIT_FAILED;
	/* The holder may exit, and the queue's memory is short, so send the turns now. */
	if (is_stall(wait, now))
		send_ended_turns(queue_of(wait));
	return 0;
}

/* In the waker, which holds the task's pi_lock. The task may still be on its CPU. */
SEC("tp_btf/sched_waking")
int lock_blame_waking(__u64 *ctx)
{
	struct task_struct___stall *task = (void *)ctx[0];
	struct task_slot *slot;
	__u64 now;

	slot = ONCE(started) ? slot_of(as_number((__u64)task), true) : NULL;
	if (!slot)
		return 0;
	now = bpf_ktime_get_ns();
	ONCE(slot->history.clocks.woken) = now;
	if (!THROTTLES_BY_TASK)
		becomes_runnable(slot, task);
	if (!slot->depth && task->__state == TASK_UNINTERRUPTIBLE && !task->on_cpu)
		notice_percpu_writer(slot, task, now);
	if (slot->depth)
		waiter_is_woken(slot, now);
	return 0;
}

/* Under the task's pi_lock or its runqueue's lock. The arguments are the task and its new CPU. */
SEC("tp_btf/sched_migrate_task")
int lock_blame_migrate(__u64 *ctx)
{
	struct task_struct___stall *task = (void *)ctx[0];
	struct task_slot *slot = slot_of(as_number((__u64)task), false);
	__u64 cfs_rqs;

	if (!slot)
		return 0;
	if (task->on_rq) {
		slot->moved = bpf_ktime_get_ns();
		slot->moved_from = task->thread_info.cpu;
	}
	if (!CAN_THROTTLE || THROTTLES_BY_TASK || !slot->cfs_rq)
		return 0;
	if (as_number((__u64)task->se.cfs_rq) == slot->cfs_rq)
		slot->throttled += cfs_rq_at(slot->cfs_rq)->throttled_clock_self_time -
				   slot->throttle_clock;
	cfs_rqs = as_number((__u64)task->sched_task_group->cfs_rq);
	watch_throttling(slot, read_u64(cfs_rqs + (__u32)ctx[1] * sizeof(__u64)));
	return 0;
}

/* The current task is leaving its CPU in a wait. */
static __always_inline void waiter_leaves(void *ctx, struct task_slot *slot, __u64 now)
{
	struct open_wait *wait;

	if (slot->busy)
		return;
	check_skipped_ends(slot);
	wait = wait_of(slot);
	if (!wait)
		return;
	if (!(wait->flags & WAIT_UNTRACED)) {
		/* One that gives up an rt_mutex leaves its queue, and may then be preempted. */
		if (!slot->history.clocks.slept)
			return;
		if (wait_is_over(wait, slot->task))
			drop_unpaired_wait(slot);
		else
			waiter_sleeps(ctx, slot, wait, now);
	} else if (wait->queue == QUEUE_RWSEM || wait_is_over(wait, slot->task)) {
		untraced_wait_ends(slot, wait, wait->seen);
	}
}

static __always_inline void task_leaves(void *ctx, struct task_struct___stall *task, __u64 state,
					__u64 now)
{
	struct task_slot *slot = slot_of(as_number((__u64)task), true);
	struct stall_clocks *clocks;

	if (!slot)
		return;
	clocks = &slot->history.clocks;
	if (!clocks->since)
		start_clocks(clocks, slot->task, now, true);
	if (now > clocks->since)
		add_span(slot, STALL_RUNNING, now - clocks->since);
	clocks->running = false;
	clocks->slept = state != 0;
	if (!state || THROTTLES_BY_TASK)
		becomes_runnable(slot, task);
	if (slot->depth)
		waiter_leaves(ctx, slot, now);

	if (config.futex) {
		if (state && !slot->depth && !slot->busy)
			notice_futex_wait(slot, now);
		/* Once another task runs, this one's user stack cannot be read. */
		slot->user_frames[0] = 0;
		if (task->signal->nr_threads > 1 || (slot->depth && slot->waits[0].uaddr))
			bpf_get_stack(ctx, slot->user_frames, sizeof(slot->user_frames),
				      BPF_F_USER_STACK);
	}

	if (state & TASK_DEAD) {
		for (int i = 0; i < MAX_NESTED_WAITS; i++)
			pop_wait(slot);
		clocks->since = clocks->woken = 0;
		slot->cfs_rq = slot->rt_reading = slot->user_frames[0] = 0;
		__sync_lock_test_and_set(&slot->task, 0);
	}
}

/*
 * A task that is in a wait is about to run. That is how an untraced one ends. Inline, this would
 * add to the stack of all that lock_blame_switch() calls.
 */
static __noinline void waiter_arrives(struct task_slot *slot, void *task, __u64 now)
{
	struct open_wait *wait = wait_of(slot);
	struct stall_holder_state state = {};

	slot->skipped_ends = skipped_ends();
	if (!wait || !(wait->flags & WAIT_UNTRACED) || !slot->history.clocks.slept)
		return;
	wait->seen = now;
	if (wait->queue == QUEUE_PERCPU_READERS) {
		read_lock_state(&state, wait->queue, wait->lock);
		if (state.holder != HOLDER_NONE)
			return;
	} else if (is_stall(wait, now)) {
		bpf_get_task_stack(task, slot->wait_frames.kernel, sizeof(slot->wait_frames.kernel),
				   0);
		__builtin_memcpy(slot->wait_frames.user, slot->user_frames,
				 sizeof(slot->user_frames));
	}
	untraced_wait_ends(slot, wait, now);
}

static __always_inline void task_arrives(void *task, __u64 now)
{
	struct task_slot *slot = slot_of(as_number((__u64)task), true);
	struct stall_clocks *clocks;
	struct stall_place *place;
	struct stall_times times;
	__u64 left;

	if (!slot)
		return;
	clocks = &slot->history.clocks;
	if (!clocks->since)
		start_clocks(clocks, slot->task, now, false);
	left = clocks->since;
	if (now > left) {
		split_off_cpu(clocks, slot, now, true, times.ns);
		add_span(slot, STALL_ASLEEP, times.ns[STALL_ASLEEP]);
		add_span(slot, STALL_THROTTLED, times.ns[STALL_THROTTLED]);
		add_span(slot, STALL_RUNNABLE, times.ns[STALL_RUNNABLE]);
		slot->last_throttled = times.ns[STALL_THROTTLED];

		/* Its stack is still as it was when it left. */
		if (crosses_line(left, now) && somebody_waits(now)) {
			place = add_place(slot, left, &times);
			bpf_get_task_stack(task, place->frames.kernel, sizeof(place->frames.kernel),
					   0);
		}
	}
	clocks->running = true;
	if (slot->depth)
		waiter_arrives(slot, task, now);
}

/* Under the runqueue's lock. The arguments are preempt, prev, next and prev's state. */
SEC("tp_btf/sched_switch")
int lock_blame_switch(__u64 *ctx)
{
	struct task_struct___stall *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct cpu_slot *cpu = element(&cpu_slots, bpf_get_smp_processor_id());
	__u64 now;

	if (!ONCE(started) || !cpu)
		return 0;
	now = bpf_ktime_get_ns();
	if (prev->pid) {
		task_leaves(ctx, prev, ctx[0] ? 0 : (__u32)ctx[3], now);
		if (!cpu->since) {
			cpu->task = as_number((__u64)prev);
			cpu->since = started;
		}
		if (crosses_line(cpu->since, now) && somebody_waits(now))
			keep_run(cpu, now);
	}
	if (next->pid)
		task_arrives(next, now);
	cpu->task = next->pid ? as_number((__u64)next) : 0;
	cpu->since = now;
	return 0;
}

/* A tick has found the task of @slot in the kernel, or in @user space, with the registers @regs. */
static __always_inline void check_spinning(void *ctx, struct task_slot *slot, __u64 regs, bool user,
					   __u64 now)
{
	__u64 place = spinning_place(regs), lock;
	struct open_wait *wait = wait_of(slot);

	if (wait && !(wait->flags & WAIT_UNTRACED)) {
		if (user)
			drop_unpaired_wait(slot);
		else
			join_and_look(wait, slot->task, EVENT_SPINS, now);
		return;
	}
	lock = place ? find_spun_rwsem(regs, slot->task) : 0;
	if (wait) {
		/* The spinner calls other functions too, so one tick may miss it. */
		if (user || wait_is_over(wait, slot->task) ||
		    (wait->queue == QUEUE_RWSEM &&
		     (lock == wait->lock ? is_another_spin(wait, place) :
					   now - wait->seen > config.tick * 3 / 2))) {
			untraced_wait_ends(slot, wait, wait->seen);
		} else if (wait->queue != QUEUE_RWSEM || lock == wait->lock) {
			wait->seen = now;
			wait->stack_pointer = place;
			note_event(wait, slot->task, EVENT_SPINS, now);
		}
		return;
	}

	wait = lock ? push_wait(slot, QUEUE_RWSEM, lock, WAIT_UNTRACED | WAIT_SAMPLED, now) : NULL;
	if (wait) {
		wait->stack_pointer = place;
		join_and_look(wait, slot->task, EVENT_SPINS, now);
	} else if (config.futex && !user) {
		notice_futex_wait(slot, now);
	}
	if (!slot->depth)
		return;
	bpf_get_stack(ctx, slot->wait_frames.kernel, sizeof(slot->wait_frames.kernel), 0);
	slot->wait_frames.user[0] = 0;
	if (config.futex)
		bpf_get_stack(ctx, slot->wait_frames.user, sizeof(slot->wait_frames.user),
			      BPF_F_USER_STACK);
}

struct bpf_perf_event_data_kern___stall {
	void *regs;
} __attribute__((preserve_access_index));

extern void *bpf_cast_to_kern_ctx(void *ctx) __ksym;

/* In a timer interrupt. This is how a holder that runs, or a waiter that spins, is seen. */
SEC("perf_event")
int lock_blame_tick(void *ctx)
{
	struct bpf_perf_event_data_kern___stall *data = bpf_cast_to_kern_ctx(ctx);
	struct cpu_slot *cpu = element(&cpu_slots, bpf_get_smp_processor_id());
	__u64 task = bpf_get_current_task(), regs = as_number((__u64)data->regs), ip, now;
	struct stall_times times = { .ns[STALL_RUNNING] = config.tick };
	struct stall_place *place;
	struct task_slot *slot;

	slot = ONCE(started) && task_at(task)->pid ? slot_of(task, true) : NULL;
	if (!slot || !cpu)
		return 0;
	now = bpf_ktime_get_ns();
	if (!slot->history.clocks.since)
		start_clocks(&slot->history.clocks, task, now, true);
	if (!cpu->since) {
		cpu->task = task;
		cpu->since = started;
	}
	ip = instruction_pointer(regs);
	/* The task is in one of these programs, which is not its own work. */
	if (slot->busy)
		return 0;
	if (slot->depth)
		check_skipped_ends(slot);
	check_spinning(ctx, slot, regs, (__s64)ip >= 0, now);

	/* A task in user space holds no lock of the kernel's. */
	if ((__s64)ip >= 0 && !config.futex)
		return 0;
	add_sample(slot, now, ip);
	if (now - config.tick < slot->history.clocks.first || !somebody_waits(now))
		return 0;
	place = add_place(slot, now - config.tick, &times);
	bpf_get_stack(ctx, place->frames.kernel, sizeof(place->frames.kernel), 0);
	if (config.futex)
		bpf_get_stack(ctx, place->frames.user, sizeof(place->frames.user),
			      BPF_F_USER_STACK);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
