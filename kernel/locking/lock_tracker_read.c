// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a sample's BPF program the locks held by the current task and by the handlers that
 * interrupted it. This runs in any context, and writes only its caller's buffer.
 */
#include <linux/bitops.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/sched.h>

#include "lock_tracker.h"

/*
 * Append @entry to @holds, which has @nr elements and room for @max, and return the new number.
 * Skip an entry that is 0 or repeats the last one, as a list that is being updated can show both.
 */
static unsigned int put_hold(struct lock_tracker_hold *holds, unsigned int nr, unsigned int max,
			     unsigned long entry)
{
	u64 lock = (long)(entry & ~ENTRY_HOLD_MASK) >> LOCK_TRACKER_SHIFT;
	u64 hold = entry & ENTRY_HOLD_MASK;

	if (!entry || nr == max || (nr && holds[nr - 1].lock == lock && holds[nr - 1].hold == hold))
		return nr;
	holds[nr] = (struct lock_tracker_hold){ .lock = lock, .hold = hold };
	return nr + 1;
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
 * Copy @list to @holds, outermost first, and return how many were copied. The task's non-owner
 * holds are kept apart from its entries. Each is merged in at the depth that the list had when
 * that lock was acquired.
 */
static unsigned int read_list(struct lock_tracker_list *list, struct lock_tracker_hold *holds,
			      unsigned int max)
{
	unsigned long depth = READ_ONCE(list->depth);
	unsigned long links = links_in_use(list), entry, link_depth;
	unsigned int nr = 0, n;

	for (unsigned long i = 0; i <= depth; i++) {
		for_each_set_bit(n, &links, LOCK_TRACKER_LINKS) {
			entry = non_owner_hold_read(list, n, &link_depth);
			if (min(link_depth, depth) == i)
				nr = put_hold(holds, nr, max, entry);
		}
		entry = i < depth ? READ_ONCE(list->entries[i]) : 0;
		if (!rwsem_entry_is_stale(entry))
			nr = put_hold(holds, nr, max, entry);
	}
	return nr;
}

/*
 * Copy the list of any @task, which the caller keeps from being freed. If the task is running on
 * another CPU, a lock that it holds throughout can be missed as it releases an outer one.
 */
unsigned int lock_tracker_read_task(struct task_struct *task, struct lock_tracker_hold *holds,
				    unsigned int max)
{
	return read_list(&task->lock_tracker, holds, max);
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
	return read_list(&current->lock_tracker, holds,
			 holds__sz / sizeof(struct lock_tracker_hold));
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

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(tracker_kfunc_ids)
BTF_ID_FLAGS(func, bpf_lock_tracker_read)
BTF_ID_FLAGS(func, bpf_lock_tracker_read_task, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(tracker_kfunc_ids)

static const struct btf_kfunc_id_set tracker_kfuncs = {
	.owner	= THIS_MODULE,
	.set	= &tracker_kfunc_ids,
};

int __init lock_tracker_register_kfunc(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_PERF_EVENT, &tracker_kfuncs);
}
