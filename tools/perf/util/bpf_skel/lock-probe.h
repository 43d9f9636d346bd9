/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What can be read from a lock itself: its owner, and whether it is held or awaited.
 * Any context. The lock may have been freed, and what is not mapped reads as 0.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_PROBE_H
#define PERF_UTIL_BPF_SKEL_LOCK_PROBE_H

#include <bpf/bpf_core_read.h>

#include "compat.h"
#include "lock-filter.h"

const volatile struct lock_plan lock_plan;

/* A load with an exception handler, for a fraction of bpf_probe_read_kernel()'s cost. */
#define kernel_word(addr)	bpf_core_cast((void *)(addr), struct timespec64)
#define read_u64(addr)		(*(volatile __u64 *)kernel_word(addr))
#define read_u32(addr)		(*(volatile __u32 *)kernel_word(addr))

/* The verifier allows no arithmetic on a pointer, but takes its negation for a number. */
static __always_inline __u64 as_number(__u64 pointer)
{
	asm ("%0 = -%0; %0 = -%0" : "+r" (pointer));
	return pointer;
}

static __always_inline const volatile struct lock_probe *probe_of(__u64 hold)
{
	return &lock_plan.probes[hold % LOCK_NR_HOLDS];
}

static __always_inline bool word_is_true(const volatile struct lock_word *word, __u64 lock)
{
	return word->mask && (read_u32(lock + word->offset) ^ word->idle) & word->mask;
}

static __always_inline bool is_owner(__u64 hold, __u64 lock, __u64 task)
{
	return (read_u64(lock + probe_of(hold)->owner_offset) & probe_of(hold)->owner_mask) == task;
}

/*
 * The functions that are not static, here and in the other lock-*.h, are global so
 * that the verifier walks each once, and not once for every path that leads to it.
 */

/* Can the current task have @hold on @lock, going by the lock itself? */
__noinline int lock_probe_agrees(__u64 hold, __u64 lock)
{
	if (probe_of(hold)->owner_mask && !is_owner(hold, lock, bpf_get_current_task()))
		return 0;
	return !probe_of(hold)->held.mask || word_is_true(&probe_of(hold)->held, lock);
}

/* Does anybody wait or spin for @lock, on which the caller has @hold? */
__noinline int lock_probe_contended(__u64 hold, __u64 lock)
{
	const volatile struct lock_probe *probe = probe_of(hold);
	__u64 head = lock + probe->waiter_list;

	if (probe->waiter_list)
		return read_u64(head) != head;
	return word_is_true(&probe->waiters[0], lock) || word_is_true(&probe->waiters[1], lock);
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_PROBE_H */
