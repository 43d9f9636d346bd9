/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of held locks that a task other than the holder may release, such as semaphores.
 * The releasing task cannot write the holder's list (see hook-lists.h). So such a lock has a
 * slot in this global table as well as an entry in the list, and the entry counts only while
 * the slot exists. This runs in any context; slots change by cmpxchg.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_NON_OWNER_H
#define PERF_BPF_SKEL_LOCK_HOOK_NON_OWNER_H

#include "hook-lists.h"

#define NON_OWNER_HOLDS		LOCK_WRITES(lock_kinds_with(KIND_NON_OWNER))

/* The first test is a constant, which lets the verifier drop this code from most runs. */
static __always_inline bool is_non_owner(__u64 entry)
{
	return lock_sources.hooks.holds & NON_OWNER_HOLDS &&
	       NON_OWNER_HOLDS >> (entry & ENTRY_HOLD) & 1;
}

struct slot_search {
	struct hook_shared *shared;
	__u64 task;
	__u64 entry;
	__u64 end;
	__u64 found;
	__u64 start;
};

static long find_slot_step(__u64 i, struct slot_search *search)
{
	struct hook_non_owner_slot *slot;
	__u64 entry, holder;

	if (i >= HOOK_NON_OWNER_SLOTS || i >= search->shared->nr_slots)
		return 1;
	slot = &search->shared->slots[i];
	entry = ONCE(slot->entry);
	if (!entry || (search->entry && entry != search->entry) ||
	    (search->task && ONCE(slot->task) != search->task))
		return 0;
	/* Pairs with claim_slot_step(). */
	order_memory();
	search->start = ONCE(slot->start);
	holder = ONCE(slot->task);
	if (search->end) {
		if (__sync_val_compare_and_swap(&slot->entry, entry, 0) != entry)
			return 0;
		ONCE(slot->task) = 0;
	}
	search->found = holder;
	return !!search->entry;
}

/**
 * lock_slot_find - find a held lock in the table
 * @task: its holder, or 0 for any task
 * @entry: the lock and its hold, as made by ENTRY(); or 0 for all slots of @task
 * @end: free the slots that are found
 *
 * Return: whether there was one.
 */
__noinline int lock_slot_find(__u64 task, __u64 entry, int end)
{
	struct slot_search search = { get_shared(), task, entry, end };

	if (search.shared)
		bpf_loop(HOOK_NON_OWNER_SLOTS, find_slot_step, &search, 0);
	return !!search.found;
}

static long claim_slot_step(__u64 i, struct slot_search *search)
{
	struct hook_non_owner_slot *slot;

	if (i >= HOOK_NON_OWNER_SLOTS)
		return 1;
	slot = &search->shared->slots[i];
	if (ONCE(slot->task) || __sync_val_compare_and_swap(&slot->task, 0, search->task))
		return 0;
	/*
	 * Raise nr_slots past this slot. If the claim of an earlier slot has yet to raise it,
	 * set it to the maximum, so that searches cover the whole table.
	 */
	__sync_val_compare_and_swap(&search->shared->nr_slots, i, i + 1);
	if (ONCE(search->shared->nr_slots) <= i)
		ONCE(search->shared->nr_slots) = HOOK_NON_OWNER_SLOTS;
	ONCE(slot->start) = search->start;
	/* Pairs with find_slot_step(). */
	order_memory();
	ONCE(slot->entry) = search->entry;
	search->found = 1;
	return 1;
}

/* Give the current task a slot for @entry. Return false if the table is full. */
static __always_inline bool claim_slot(struct hook_shared *shared, __u64 entry, __u64 start)
{
	struct slot_search search = { shared, bpf_get_current_task(), entry, .start = start };

	bpf_loop(HOOK_NON_OWNER_SLOTS, claim_slot_step, &search, 0);
	return search.found;
}

/* Who had a lock that has been released, since when and from where. All 0 if it was not listed. */
struct ended_hold {
	__u64 holder;
	__u64 start;
	__u64 ip;
};

/* Free the current task's slot for @entry or, if it has none, another task's. */
__noinline int lock_slot_release(__u64 entry, struct ended_hold *ended)
{
	struct slot_search search = { get_shared(), bpf_get_current_task(), entry, true };

	if (!search.shared || !ended)
		return 0;
	bpf_loop(HOOK_NON_OWNER_SLOTS, find_slot_step, &search, 0);
	search.task = 0;
	if (!search.found)
		bpf_loop(HOOK_NON_OWNER_SLOTS, find_slot_step, &search, 0);
	ended->holder = search.found;
	ended->start = search.start;
	return 0;
}

/* Does @task still hold the lock of @entry, which comes from its list or from its CPU's? */
__noinline int lock_entry_is_held(__u64 entry, __u64 task)
{
	if (!entry || entry & ENTRY_WAITS)
		return 0;
	if (is_non_owner(entry))
		return lock_slot_find(task, entry, false);
	return lock_may_be_held(entry & ENTRY_HOLD, ENTRY_LOCK(entry), task);
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_NON_OWNER_H */
