/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a lock's own fields tell: its owner, and whether it is held or has waiters.
 * These functions only read, and run in any context. The lock may have been freed. A "hold" is
 * a kind of lock in one mode, such as an rwsem for reading; see kinds.h.
 */
#ifndef PERF_BPF_SKEL_LOCK_FIELDS_H
#define PERF_BPF_SKEL_LOCK_FIELDS_H

#include "common.h"

static __always_inline const volatile struct lock_layout *layout_of(__u64 hold)
{
	return &lock_layouts.holds[hold % LOCK_NR_HOLDS];
}

static __always_inline bool test_bits(const volatile struct lock_bits *bits, __u64 lock)
{
	return bits->mask && (read_u32(lock + bits->offset) ^ bits->idle) & bits->mask;
}

static __always_inline bool is_owner(__u64 hold, __u64 lock, __u64 task)
{
	const volatile struct lock_layout *layout = layout_of(hold);

	return (read_u64(lock + layout->owner_offset) & layout->owner_mask) == task;
}

/* Do the fields of @lock allow that @task holds it, in the kind and mode @hold? */
__noinline int lock_may_be_held(__u64 hold, __u64 lock, __u64 task)
{
	if (layout_of(hold)->owner_mask && !is_owner(hold, lock, task))
		return 0;
	return !layout_of(hold)->held.mask || test_bits(&layout_of(hold)->held, lock);
}

/* Does any task wait or spin for @lock, on which the caller has @hold? */
__noinline int lock_has_waiters(__u64 hold, __u64 lock)
{
	const volatile struct lock_layout *layout = layout_of(hold);
	__u64 head = lock + layout->wait_list;

	if (layout->wait_list)
		return read_u64(head) != head;
	return test_bits(&layout->waiters[0], lock) || test_bits(&layout->waiters[1], lock);
}

#endif /* PERF_BPF_SKEL_LOCK_FIELDS_H */
