/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of perf lock blame's programs: a slot for each task, each queue of waiters and each
 * CPU. All of it is in arrays that exist from the start, as a hash map would take a spinlock,
 * and the programs run inside the scheduler and the lock functions.
 *
 * The functions in this directory that are not static are global so that the verifier walks each
 * of them once. It takes their pointer arguments to be possibly NULL.
 */
#ifndef PERF_BPF_SKEL_STALL_STATE_H
#define PERF_BPF_SKEL_STALL_STATE_H

#include "../lock/task.h"
#include "config.h"
#include "holder.h"

#define RING_SIZE	STALL_RING_SIZE
#include "../lock/ring.h"

const volatile struct stall_config config;

/* When all programs had been attached. They do nothing while this is 0. */
__u64 started;
/* The process id of perf. */
__u32 own_tgid;
/* The per-CPU address of the kernel's count of the times that it has skipped lock_blame_end. */
__u64 end_misses;

/**
 * struct open_wait - a wait that has not ended
 * @key: as in struct stall_wait_record
 * @lock: what read_holder() takes
 * @uaddr: of a futex, and otherwise 0
 * @start: of the wait
 * @seen: when an untraced wait was last known to go on
 * @stack_pointer: at contention_begin, or the last spinning_place() of an untraced wait
 * @first_holder: of a mutex, when the task began to spin for it
 * @joined: when the wait was counted in its queue slot
 * @queue_slot: the index of that slot plus 1, or 0
 * @cpu: on which the wait began
 * @queue: an enum stall_queue
 * @flags: WAIT_*
 */
struct open_wait {
	__u64 key;
	__u64 lock;
	__u64 uaddr;
	__u64 start;
	__u64 seen;
	__u64 stack_pointer;
	__u64 first_holder;
	__u64 joined;
	__u32 queue_slot;
	__u32 cpu;
	__u32 queue;
	__u32 flags;
};

/* A lock function can take another lock as it queues, or as it flushes block I/O to sleep. */
#define MAX_NESTED_WAITS	2

/**
 * struct task_slot - one task
 * @task: its address, or 0 if the slot is free; claimed by cmpxchg
 * @depth: how many of @waits are in use
 * @busy: the task is in a program that changes @waits, so one that interrupts it must not
 * @cfs_rq: whose throttling stops the task from running; or 0
 * @throttle_clock: the throttled time of @cfs_rq when the task became runnable on it
 * @throttled: the task's throttled time on the CPUs that it has been moved from meanwhile
 * @history: see history.h
 * @last_throttled: how long it was throttled before it last got a CPU
 * @moved: when it was last moved while runnable
 * @moved_from: the CPU that it was moved from
 * @ticks: how many samples it has had
 * @history_sent: when @history was last sent to user space; whoever sends it writes this
 * @stack_sent: the same for its stack
 * @rt_reading: the rwsem or rwlock of PREEMPT_RT that it is about to wait for as a reader
 * @skipped_ends: skipped_ends() when it last began a traced wait, or got a CPU in one
 * @waits: outermost first
 * @wait_frames: where it is in the wait that is being recorded
 * @user_frames: with --futex, where it was in user space when it last left its CPU
 *
 * The task itself, and the scheduler as it switches the task, write the slot. Its waker does too,
 * which holds its pi_lock. Others only read.
 */
struct task_slot {
	__u64 task;
	__u32 depth;
	__u32 busy;
	__u64 cfs_rq;
	__u64 throttle_clock;
	__u64 throttled;
	struct stall_history history;
	__u64 last_throttled;
	__u64 moved;
	__u32 moved_from;
	__u32 ticks;
	__u64 history_sent;
	__u64 stack_sent;
	__u64 rt_reading;
	__u64 skipped_ends;
	struct open_wait waits[MAX_NESTED_WAITS];
	struct stall_frames wait_frames;
	__u64 user_frames[STALL_USER_FRAMES];
};

/* The turns that a queue remembers until a stall makes them worth sending. */
#define QUEUE_TURNS	32

/**
 * struct queue_slot - the waiters of one lock, while there are any
 * @users: a hash of the queue's key, and in the low bits how many waits use the slot; atomic
 * @locked: a lock for the fields below, taken by cmpxchg
 * @stale: something has happened that was not recorded, so forget @turn; not under @locked
 * @holder: as in struct stall_holder_state, for @turn
 * @detail: what changes when a lock that records no holder changes hands: a semaphore's first
 *	    waiter, or the tid in a pthread mutex
 * @woken: the waiter that has been woken to try for the lock, and has not yet done so; or 0
 * @watched: @holder cannot release the lock without a wake-up that we would see
 * @turn: the present turn, if its start is not 0. Its end is when it was last seen to go on, and
 *	  its ns are the holder's clocks at its start.
 * @has_clocks: those clocks are known
 * @nr_turns: how many turns have ended in this slot
 * @nr_sent: how many of those user space has had, or will never have; atomic
 * @turns: the last of them
 */
struct queue_slot {
	__u64 users;
	__u64 locked;
	__u64 stale;
	__u64 holder;
	__u64 detail;
	__u64 woken;
	__u32 watched;
	__u32 has_clocks;
	struct stall_turn_record turn;
	__u64 nr_turns;
	__u64 nr_sent;
	struct stall_turn_record turns[QUEUE_TURNS];
};

#define CPU_RUNS	4
#define CPU_SPINS	64

/**
 * struct cpu_slot - one CPU. Only that CPU writes it.
 * @task: that runs on it; 0 while it is idle, or that is not known
 * @since: when @task got it
 * @runs: some earlier tasks that had it for long
 * @spins: the spinlocks that it waits for, by a hash of their address; interrupts nest in these
 */
struct cpu_slot {
	__u64 task;
	__u64 since;
	struct cpu_run {
		__u64 start;
		__u64 end;
		struct lock_task_record task;
	} runs[CPU_RUNS];
	struct cpu_spin {
		__u64 lock;
		__u64 start;
		__u64 flags;
	} spins[CPU_SPINS];
};

/* User space sets the number of entries. */
#define STALL_ARRAY(name, value_type)				\
struct {							\
	__uint(type, BPF_MAP_TYPE_ARRAY);			\
	__uint(key_size, sizeof(__u32));			\
	__uint(value_size, sizeof(value_type));			\
	__uint(max_entries, 1);					\
} name SEC(".maps")

STALL_ARRAY(task_slots, struct task_slot);
STALL_ARRAY(queue_slots, struct queue_slot);
STALL_ARRAY(cpu_slots, struct cpu_slot);

static __always_inline void *element(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

#define GOLDEN_RATIO_64	0x61c8864680b583ebULL

/* A number below @limit. */
static __always_inline __u32 hash_below(__u64 key, __u64 limit)
{
	return (key * GOLDEN_RATIO_64 >> 32) * limit >> 32;
}

/* A task or a queue is in one of this many slots, from the one that it hashes to. */
#define WINDOW		16
#define NO_SLOT		(~0U)

/* The index of @task's slot. If it has none, @claim one or return NO_SLOT. */
__noinline __u32 find_task_slot(__u64 task, int claim)
{
	__u32 first = hash_below(task, config.nr_tasks - WINDOW);
	struct task_slot *slot;
	__u64 found;

	for (int i = 0; i < WINDOW; i++) {
		slot = element(&task_slots, first + i);
		if (slot && slot->task == task)
			return first + i;
	}
	if (!claim)
		return NO_SLOT;
	/* Two who claim for one task at once try the same slots in the same order. */
	for (int i = 0; i < WINDOW; i++) {
		slot = element(&task_slots, first + i);
		if (!slot)
			break;
		found = __sync_val_compare_and_swap(&slot->task, 0, task);
		if (!found || found == task)
			return first + i;
	}
	count_loss(LOSS_TASKS);
	return NO_SLOT;
}

/* The slot of @task, or NULL. A slot is freed at its task's last switch, so @claim only before. */
static __always_inline struct task_slot *slot_of(__u64 task, bool claim)
{
	struct task_slot *slot = element(&task_slots, hash_below(task, config.nr_tasks - WINDOW));

	if (slot && slot->task == task)
		return slot;
	return element(&task_slots, find_task_slot(task, claim));
}

/* The innermost wait of a task, or NULL. */
static __always_inline struct open_wait *wait_of(struct task_slot *slot)
{
	__u64 depth = ONCE(slot->depth);

	return depth == 1 ? &slot->waits[0] : depth == 2 ? &slot->waits[1] : NULL;
}

static __always_inline __u64 this_cpu_offset(void)
{
	return read_u64(config.layout.per_cpu_offset + bpf_get_smp_processor_id() * sizeof(__u64));
}

/* Is this CPU in an interrupt handler? Say that it is if that cannot be known. */
static __always_inline bool in_interrupt(void)
{
	return !config.interrupt_mask ||
	       read_u32(preempt_count_base() + config.preempt_count) & config.interrupt_mask;
}

/* How often the kernel has not told us of a wait's end on this CPU; 0 if that cannot be known. */
static __always_inline __u64 skipped_ends(void)
{
	return config.layout.per_cpu_offset ? read_u64(this_cpu_offset() + end_misses) : 0;
}

/* The low bits count the waits in all queues, and the others add up when they joined. */
__u64 all_waits __attribute__((__aligned__(128)));
#define ALL_WAITS_BITS	20

static __always_inline __u64 as_one_wait(__u64 time)
{
	return (time >> config.unit_shift << ALL_WAITS_BITS) + 1;
}

/*
 * Might some task have been waiting for a lock since before the last line (see history.h)? Only
 * then can a stack trace help to explain a stall, and be worth its cost. The sum of all waits'
 * ages is never less than the greatest.
 */
static __always_inline bool somebody_waits(__u64 now)
{
	__u64 all = ONCE(all_waits), nr = all & ((1 << ALL_WAITS_BITS) - 1);

	return nr * as_one_wait(now) != all;
}

static __always_inline __u64 holder_read(void *ctx, __u64 addr)
{
	return read_u64(addr);
}

struct per_cpu_sum {
	__u64 counter;
	__u32 sum;
};

static long add_cpu(__u64 cpu, struct per_cpu_sum *sum)
{
	sum->sum += read_u32(sum->counter +
			     read_u64(config.layout.per_cpu_offset + cpu * sizeof(__u64)));
	return 0;
}

static __always_inline __u32 holder_sum_per_cpu(void *ctx, __u64 counter)
{
	struct per_cpu_sum sum = { counter };

	bpf_loop(config.layout.nr_cpus, add_cpu, &sum, 0);
	return sum.sum;
}

#endif /* PERF_BPF_SKEL_STALL_STATE_H */
