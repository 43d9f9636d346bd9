/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads who holds a lock from the lock itself, for both user space and BPF. This takes no lock
 * and works in any context. The lock can change at any moment.
 */
#ifndef PERF_BPF_SKEL_STALL_HOLDER_H
#define PERF_BPF_SKEL_STALL_HOLDER_H

#include "layout.h"
#include "paging.h"
#include "records.h"

/* The file that includes this one defines this, and the holder_read() of paging.h. */
static __always_inline __u32 holder_sum_per_cpu(void *ctx, __u64 counter);

/* The low bits of an owner field are flags. Of a mutex and an rt_mutex, bit 0 means waiters. */
#define OWNER_FLAGS		7ULL
#define RWSEM_WRITER_LOCKED	1
#define RWSEM_FLAG_WAITERS	2
#define RWSEM_READER_OWNED	1
#define RWSEM_READER_SHIFT	8
/* One of READER_BIAS and WRITER_BIAS is set, unless a writer waits for the readers. */
#define RWBASE_BIASES		(3U << 30)
/* As PID_MAX_LIMIT. */
#define MAX_READERS		(4U << 20)

static __always_inline void read_rwsem_holder(void *ctx, const volatile struct stall_layout *at,
					      __u64 lock, struct stall_holder_state *state)
{
	__u64 count = holder_read(ctx, lock + at->rwsem_count), owner;

	state->wakes = !!(count & RWSEM_FLAG_WAITERS);
	if (!(count & RWSEM_WRITER_LOCKED)) {
		state->readers = count >> RWSEM_READER_SHIFT;
		state->holder = state->readers ? HOLDER_READERS : HOLDER_NONE;
		return;
	}
	owner = holder_read(ctx, lock + at->rwsem_owner);
	if (owner & RWSEM_READER_OWNED || !(owner & ~OWNER_FLAGS))
		state->holder = HOLDER_CHANGING;
	else
		state->holder = owner & ~OWNER_FLAGS;
}

/* Fill in @state for the waiters that are in @queue of the lock at @lock. */
static __always_inline void read_holder(void *ctx, const volatile struct stall_layout *at,
					__u32 queue, __u64 lock, struct stall_holder_state *state)
{
	__u64 word;

	state->holder = HOLDER_UNRECORDED;
	state->readers = 0;
	state->wakes = true;

	if (queue == QUEUE_MUTEX || queue == QUEUE_RT_MUTEX || queue == QUEUE_PI_FUTEX) {
		word = queue == QUEUE_MUTEX ? at->mutex_owner : at->rt_mutex_owner;
		word = holder_read(ctx, lock + word);
		state->holder = word & ~OWNER_FLAGS;
		state->wakes = word & 1;
	} else if (queue == QUEUE_RWSEM) {
		read_rwsem_holder(ctx, at, lock, state);
	} else if (queue == QUEUE_RT_READERS) {
		word = (__u32)holder_read(ctx, lock + at->rwbase_readers);
		state->readers = word & RWBASE_BIASES ? 0 : word;
		state->holder = state->readers ? HOLDER_READERS : HOLDER_NONE;
	} else if (queue == QUEUE_PERCPU_READERS) {
		if (at->per_cpu_offset)
			state->readers = holder_sum_per_cpu(ctx,
					holder_read(ctx, lock + at->percpu_count));
		state->holder = state->readers || !at->per_cpu_offset ? HOLDER_READERS :
									HOLDER_NONE;
	} else if (queue == QUEUE_PERCPU_RWSEM) {
		if (!(__u32)holder_read(ctx, lock + at->percpu_block))
			state->holder = HOLDER_NONE;
	}
}

/* Is @lock a percpu-rwsem whose writer, @task, waits for its readers? @lock may be any memory. */
static __always_inline bool waits_for_percpu_readers(void *ctx,
						     const volatile struct stall_layout *at,
						     __u64 lock, __u64 task)
{
	__u64 list = lock + at->percpu_waiters, first;

	if (holder_read(ctx, lock + at->percpu_writer) != task ||
	    (__u32)holder_read(ctx, lock + at->percpu_block) != 1)
		return false;
	first = holder_read(ctx, list);
	return first == list ||
	       (is_memory(ctx, &at->paging, first) &&
		holder_read(ctx, first + sizeof(__u64)) == list);
}

/* The same for an rwsem or rwlock of PREEMPT_RT. Many other structs point to a task too. */
static __always_inline bool waits_for_rt_readers(void *ctx, const volatile struct stall_layout *at,
						 __u64 lock, __u64 task)
{
	__u64 rt_mutex = lock + at->rwbase_rt_mutex, root, leftmost;
	__u64 owner = holder_read(ctx, rt_mutex + at->rt_mutex_owner);

	if ((owner & ~1ULL) != task ||
	    (__u32)holder_read(ctx, lock + at->rwbase_readers) - 1 >= MAX_READERS)
		return false;
	root = holder_read(ctx, rt_mutex + at->rt_mutex_waiters);
	leftmost = holder_read(ctx, rt_mutex + at->rt_mutex_waiters + sizeof(root));
	return root || leftmost ? owner & 1 && (__s64)(root & leftmost) < 0 : true;
}

#endif /* PERF_BPF_SKEL_STALL_HOLDER_H */
