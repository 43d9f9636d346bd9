/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two waits that the kernel has no tracepoint for. Each is recognised by its lock, whose address
 * the waiter has in a register or on its stack. These functions run with interrupts off.
 */
#ifndef PERF_BPF_SKEL_STALL_UNTRACED_H
#define PERF_BPF_SKEL_STALL_UNTRACED_H

#include "traced.h"

/* The frames of the scheduler, and of percpu_down_write(), are within this many words. */
#define SLEEPER_WORDS	64

/* Close the innermost wait of @slot, which is untraced and ended at @end. */
static __always_inline void untraced_wait_ends(struct task_slot *slot, struct open_wait *wait,
					       __u64 end)
{
	note_event(wait, slot->task, wait->flags & WAIT_FAILED ? EVENT_FAILED : EVENT_ACQUIRED,
		   end);
	if (is_stall(wait, end))
		send_stall(slot, end);
	pop_wait(slot);
}

static __always_inline bool is_in(const volatile struct stall_range *range, __u64 addr)
{
	return addr - range->start < range->end - range->start;
}

__noinline int is_safe_to_read(__u64 addr)
{
	return is_memory(NULL, &config.layout.paging, addr);
}

__noinline int is_own_percpu_rwsem(__u64 word, __u64 task)
{
	return is_safe_to_read(word) && waits_for_percpu_readers(NULL, &config.layout, word, task);
}

/* The percpu-rwsem whose readers the sleeping @task waits for, or 0. */
__noinline __u64 find_percpu_rwsem(__u64 task)
{
	__u64 stack = saved_stack_pointer(task), word;
	int i = 0;

	while (!is_in(&config.percpu_write,
		      as_return_address(&config.layout.paging,
					read_u64(stack + i * sizeof(word))))) {
		if (++i == SLEEPER_WORDS)
			return 0;
	}
	for (i = 0; i < SLEEPER_WORDS; i++) {
		word = read_u64(stack + i * sizeof(word));
		if (is_own_percpu_rwsem(word, task))
			return word;
	}
	return 0;
}

/*
 * The writer of a percpu-rwsem is traced only if it has had to wait for another writer, and not
 * if it waits for readers alone. So when any @task is woken from a long uninterruptible sleep, see
 * whether that was such a wait. If so, open it as from the start of the sleep.
 */
static __always_inline void notice_percpu_writer(struct task_slot *slot, void *task, __u64 now)
{
	struct sighting seen = { .waiter = slot->task, .event = EVENT_WAITS };
	struct stall_clocks *clocks = &slot->history.clocks;
	struct queue_slot *queue;
	struct open_wait *wait;
	__u64 lock;

	seen.now = clocks->since ?: started;
	if (now - seen.now < config.threshold / 2 || clocks->running ||
	    !config.layout.percpu_writer)
		return;
	lock = find_percpu_rwsem(slot->task);
	wait = lock ? push_wait(slot, QUEUE_PERCPU_READERS, lock, WAIT_UNTRACED, seen.now) : NULL;
	if (!wait)
		return;
	bpf_get_task_stack(task, slot->wait_frames.kernel, sizeof(slot->wait_frames.kernel), 0);
	slot->wait_frames.user[0] = 0;

	/* The last reader may be gone by now, but there was one when the writer went to sleep. */
	join_queue(wait, seen.now);
	queue = queue_of(wait);
	if (queue && lock_queue(queue)) {
		seen.state = (struct stall_holder_state){ HOLDER_READERS, .wakes = true };
		follow_lock(queue, wait, &seen);
		unlock_queue(queue);
	}
}

/*
 * If the registers at @regs are of a task that spins for an rwsem, return its stack pointer plus
 * the number of the function that it is in. Otherwise return 0.
 */
static __always_inline __u64 spinning_place(__u64 regs)
{
	for (int i = 0; i < sizeof(config.rwsem_spins) / sizeof(*config.rwsem_spins); i++) {
		if (is_in(&config.rwsem_spins[i], instruction_pointer(regs)))
			return stack_pointer_of(regs) + i;
	}
	return 0;
}

/*
 * Ticks cannot always tell one long spin from many short ones. But most kernels give each system
 * call a random offset on the stack, so one function at two stack pointers is two waits.
 */
static __always_inline bool is_another_spin(struct open_wait *wait, __u64 place)
{
	return place != wait->stack_pointer && !((place ^ wait->stack_pointer) % sizeof(__u64));
}

/* Is there an rwsem at @lock that has spinners, and a writer that is on a CPU and is not @task? */
__noinline int has_running_writer(__u64 lock, __u64 task)
{
	struct stall_holder_state state = {};

	if (!is_safe_to_read(lock) ||
	    read_u32(lock + config.layout.rwsem_osq) - 1 >= config.layout.nr_cpus)
		return false;
	read_lock_state(&state, QUEUE_RWSEM, lock);
	/* Until its slot shows that the holder is a task, it can be the address of a device. */
	return holder_is_task(state.holder) && state.holder != task &&
	       slot_of(state.holder, false) && task_at(state.holder)->on_cpu == 1;
}

/*
 * A writer spins for an rwsem before it queues and is traced, for as long as the holder runs. A
 * tick has found @task doing so, with the registers at @regs. Return the rwsem, or 0.
 */
__noinline __u64 find_spun_rwsem(__u64 regs, __u64 task)
{
	for (int i = 0; i < NR_GENERAL_REGISTERS; i++) {
		__u64 word = read_u64(regs + i * sizeof(word));

		if (has_running_writer(word, task))
			return word;
		if (has_running_writer(word - config.layout.rwsem_osq, task))
			return word - config.layout.rwsem_osq;
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_STALL_UNTRACED_H */
