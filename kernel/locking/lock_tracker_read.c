// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a sample's BPF program the locks held by the current task and by the handlers that
 * interrupted it. This runs in any context, and writes only its caller's buffer.
 */
#include <linux/bitops.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/sched.h>
#include <linux/compat-6.12.h>

#include "lock_tracker_times.h"

/*
 * Where a list is copied to. There is room for @max holds, and for their @times unless it is NULL.
 */
struct list_copy {
	struct lock_tracker_hold *holds;
	struct lock_tracker_time *times;
	unsigned int nr;
	unsigned int max;
};

/*
 * Append @entry to @copy. Skip an entry that is 0 or repeats the last one, as a list that is being
 * updated can show both.
 */
static __always_inline void put_hold(struct list_copy *copy, unsigned long entry, const u64 *start)
{
	u64 lock = (long)(entry & ~ENTRY_HOLD_MASK) >> LOCK_TRACKER_SHIFT;
	struct lock_tracker_hold *next = copy->holds + copy->nr;
	u64 hold = entry & ENTRY_HOLD_MASK;

	if (!entry || copy->nr == copy->max ||
	    (copy->nr && next[-1].lock == lock && next[-1].hold == hold))
		return;
	if (copy->times) {
		u64 began = READ_ONCE(*start);

		if (began == START_OF_STAND_IN)
			return;
		copy->times[copy->nr] = (struct lock_tracker_time){ began, hold_age(began) };
	}
	*next = (struct lock_tracker_hold){ .lock = lock, .hold = hold };
	copy->nr++;
}

/* The links of @list that are not 0, as a bit mask. Most are 0, so test a word of them at once. */
static unsigned long links_in_use(struct lock_tracker_list *list)
{
	const int per_word = sizeof(long) / sizeof(*list->links);
	unsigned long links = 0;

	for (int first = 0; first < LOCK_TRACKER_LINKS; first += per_word) {
		if (!READ_ONCE(*(unsigned long *)&list->links[first]))
			continue;
		for (int n = first; n < first + per_word; n++) {
			if (READ_ONCE(list->links[n]))
				__set_bit(n, &links);
		}
	}
	return links;
}

/*
 * Make a @copy of @list, outermost first, and return the number of holds. The task's non-owner
 * holds are kept apart from its entries. Each is merged in at the depth that the list had when
 * that lock was acquired.
 */
static __always_inline unsigned int read_list(struct lock_tracker_list *list, struct list_copy copy)
{
	unsigned long depth = READ_ONCE(list->depth);
	unsigned long links = links_in_use(list), entry, link_depth;
	unsigned int n;
	u64 start;

	for (unsigned long i = 0; i <= depth; i++) {
		for_each_set_bit(n, &links, LOCK_TRACKER_LINKS) {
			entry = non_owner_hold_read(list, n, &link_depth, &start);
			if (min(link_depth, depth) == i)
				put_hold(&copy, entry, &start);
		}
		entry = i < depth ? READ_ONCE(list->entries[i]) : 0;
		if (entry && !rwsem_entry_is_stale(entry))
			put_hold(&copy, entry, &list->starts[i]);
	}
	return copy.nr;
}

/*
 * Copy the list of any @task, which the caller keeps from being freed. If the task is running on
 * another CPU, a lock that it holds throughout can be missed as it releases an outer one.
 */
unsigned int lock_tracker_read_task(struct task_struct *task, struct lock_tracker_hold *holds,
				    unsigned int max)
{
	return read_list(&task->lock_tracker, (struct list_copy){ .holds = holds, .max = max });
}

__bpf_kfunc_start_defs();

/**
 * bpf_lock_tracker_read - the locks that the current context holds
 * @holds: an array of struct lock_tracker_hold, filled in outermost first; consecutive
 *	   acquisitions of one lock in one mode are reported once
 * @holds__sz: its size in bytes; 64 holds are always enough
 *
 * Context: any. The result is valid only while the tracker is on.
 * Return: the number of holds.
 */
__bpf_kfunc int bpf_lock_tracker_read(void *holds, u32 holds__sz)
{
	return lock_tracker_read_task(current, holds, holds__sz / sizeof(struct lock_tracker_hold));
}

/**
 * bpf_lock_tracker_read_task - the locks that a task holds
 * @task: any task. Its list is exact only while it is off its CPU.
 * @holds: as for bpf_lock_tracker_read()
 * @holds__sz: likewise
 *
 * Context: any. The result is valid only while the tracker is on.
 * Return: the number of holds.
 */
__bpf_kfunc int bpf_lock_tracker_read_task(struct task_struct *task, void *holds, u32 holds__sz)
{
	return lock_tracker_read_task(task, holds, holds__sz / sizeof(struct lock_tracker_hold));
}

/**
 * bpf_lock_tracker_read_times - the locks that a task holds, and for how long it has
 * @task: the current one, or as for bpf_lock_tracker_read_task()
 * @holds: as for bpf_lock_tracker_read()
 * @holds__sz: likewise
 * @times: an array that gets a struct lock_tracker_time for each of @holds
 * @times__sz: its size in bytes
 *
 * Context: any. The result is valid only while holds are timed.
 * Return: the number of holds.
 */
__bpf_kfunc int bpf_lock_tracker_read_times(struct task_struct *task, void *holds, u32 holds__sz,
					    void *times, u32 times__sz)
{
	return read_list(&task->lock_tracker, (struct list_copy){
		.holds = holds,
		.times = times,
		.max = min(holds__sz / sizeof(struct lock_tracker_hold),
			   times__sz / sizeof(struct lock_tracker_time)),
	});
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(tracker_kfunc_ids)
BTF_ID_FLAGS(func, bpf_lock_tracker_read)
BTF_ID_FLAGS(func, bpf_lock_tracker_read_task)
BTF_ID_FLAGS(func, bpf_lock_tracker_read_times)
BTF_KFUNCS_END(tracker_kfunc_ids)

static const struct btf_kfunc_id_set tracker_kfuncs = {
	.owner	= THIS_MODULE,
	.set	= &tracker_kfunc_ids,
};

int __init lock_tracker_register_kfunc(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_PERF_EVENT, &tracker_kfuncs);
}
