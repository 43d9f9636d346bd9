/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a hook on a release passes the hold on to perf lock hold --exact. This runs in any context;
 * lock/hook-lists.h says what protects the lists.
 */
#ifndef PERF_BPF_SKEL_HOLD_HOOKS_H
#define PERF_BPF_SKEL_HOLD_HOOKS_H

#include "../lock/hook-slow-paths.h"
#include "sums.h"

/* @hold on @lock has ended, and is entry @top of @list, which is its last. */
static __always_inline void end_top_hold(struct hook_list *list, __u64 top, __u32 hold, __u64 lock)
{
	__u64 start = ONCE(list->starts[top]), ip = ip_at(list, top);

	list_pop(list, top);
	hold_ended(&(struct hold_end){ HOLD_ENTRY(lock, hold), start,
				       time_since(start, bpf_ktime_get_ns()) }, &ip);
}

/* The same for a hold that is anywhere in any list, or in none. */
__noinline int hold_end_listed(__u32 hold, __u64 lock)
{
	__u64 now = bpf_ktime_get_ns();
	struct ended_hold ended = {};

	lock_list_end(ENTRY(lock, hold), &ended);
	if (ended.holder)
		hold_ended_slowly(HOLD_ENTRY(lock, hold), ended.start, time_since(ended.start, now),
				  ended.holder, ended.ip);
	return 0;
}

/*
 * @entry in the list of @task, which is on this CPU, turns out not to be held yet, and will get a
 * later start. If a sample has had it, that would be a second hold which never ends.
 */
__noinline int hold_retract(__u64 task, __u64 entry)
{
	__u32 index = lock_list_of(task, false);
	__u64 at = lock_list_find(index, entry, ~0ULL) - 1;
	struct hook_list *list = list_at(index);
	struct hold_cpu *cpu = get_hold_cpu();

	if (cpu && list && at < HOOK_LIST_SIZE && list->starts[at] <= cpu->reported)
		hold_send_end(&(struct hold_whole){
			HOLD_ENTRY(ENTRY_LOCK(entry), entry & ENTRY_HOLD), list->starts[at],
			.ip = ip_at(list, at),
		}, task, HOLD_EVENT_RETRACTED);
	return 0;
}

#endif /* PERF_BPF_SKEL_HOLD_HOOKS_H */
