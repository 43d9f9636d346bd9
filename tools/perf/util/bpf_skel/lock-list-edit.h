/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks' slow paths: whatever is more than the top of a list that is in its
 * first place. Any context; lock-list.h says what protects the data.
 */
#ifndef PERF_UTIL_BPF_SKEL_LOCK_LIST_EDIT_H
#define PERF_UTIL_BPF_SKEL_LOCK_LIST_EDIT_H

#include "lock-list.h"

/* From this depth on, an acquisition first sweeps out the entries that have ended. */
#define SWEEP_DEPTH	(LOCK_LIST_SIZE / 2)

static __always_inline __u32 list_for(__u64 entry, bool claim)
{
	if (lock_plan.spinning >> (entry & ENTRY_HOLD) & 1)
		return cpu_list();
	return lock_list_of(bpf_get_current_task(), claim);
}

/* Before for a sample that comes in between, and after for a hook that has used the slot. */
static __always_inline void list_push(struct held_list *list, __u64 depth, __u64 entry)
{
	ONCE(list->entries[depth]) = entry;
	ONCE(list->depth) = depth + 1;
	ONCE(list->entries[depth]) = entry;
}

static __always_inline void list_pop(struct held_list *list, __u64 top)
{
	ONCE(list->depth) = top;
}

struct list_edit {
	struct held_list *list;
	__u64 mask;
	__u64 entry;
	__u64 at;
};

static long sweep_step(__u64 i, struct list_edit *edit)
{
	__u64 entry, to = edit->list->sweeping - 1ULL;

	if (i >= LOCK_LIST_SIZE || to >= LOCK_LIST_SIZE)
		return 1;
	entry = ONCE(edit->list->entries[i]);
	if (entry == ENTRY_DEAD || !(entry & ENTRY_WAITS || lock_entry_is_true(entry))) {
		ONCE(edit->list->entries[i]) = 0;
		return 0;
	}
	ONCE(edit->list->entries[to]) = entry;
	if (to != i)
		ONCE(edit->list->entries[i]) = 0;
	edit->list->sweeping++;
	return 0;
}

/* @sweeping is 1 more than the entries kept so far, and keeps an interrupt's sweep out. */
static __always_inline void sweep(struct held_list *list)
{
	struct list_edit edit = { list };

	if (ONCE(list->sweeping) || waits_for_rt_mutex())
		return;
	ONCE(list->sweeping) = 1;
	bpf_loop(ONCE(list->depth), sweep_step, &edit, 0);
	ONCE(list->depth) = list->sweeping - 1;
	ONCE(list->sweeping) = 0;
}

static long claim_step(__u64 i, struct loose_search *search)
{
	struct loose_hold *hold;

	if (i >= MAX_LOOSE)
		return 1;
	hold = &search->shared->loose[i];
	if (ONCE(hold->task) || __sync_val_compare_and_swap(&hold->task, 0, search->task))
		return 0;
	/* This only grows, as each slot below is in use or has been. */
	__sync_val_compare_and_swap(&search->shared->nr_loose, i, i + 1);
	if (ONCE(search->shared->nr_loose) <= i)
		ONCE(search->shared->nr_loose) = MAX_LOOSE;
	ONCE(hold->entry) = search->entry;
	search->found = 1;
	return 1;
}

/* List @entry. Unless the hold @nests, being on top already will do. */
__noinline int lock_list_add(__u64 entry, int nests)
{
	struct held_list *list = list_at(list_for(entry, true));
	struct loose_search search = { get_shared(), bpf_get_current_task(), entry };
	__u64 depth;

	if (!search.shared)
		return 0;
	if (!list)
		return __sync_fetch_and_add(&search.shared->stats.homeless, 1);
	list->calls++;
	if (ONCE(list->depth) >= SWEEP_DEPTH)
		sweep(list);

	if (lock_plan.listed & LOOSE_HOLDS && LOOSE_HOLDS >> (entry & ENTRY_HOLD) & 1) {
		bpf_loop(MAX_LOOSE, claim_step, &search, 0);
		if (!search.found)
			return __sync_fetch_and_add(&search.shared->stats.overflows, 1);
	}

	depth = ONCE(list->depth) - 1ULL;
	if (!nests && depth < LOCK_LIST_SIZE && ONCE(list->entries[depth]) == entry)
		return 0;
	depth = ONCE(list->depth);
	if (depth >= LOCK_LIST_SIZE)
		return __sync_fetch_and_add(&search.shared->stats.overflows, 1);
	list_push(list, depth, entry);
	return 0;
}

static long find_step(__u64 i, struct list_edit *edit)
{
	__u64 at = ONCE(edit->list->depth) - 1 - i;

	if (at >= LOCK_LIST_SIZE)
		return 1;
	if ((ONCE(edit->list->entries[at]) ^ edit->entry) & edit->mask)
		return 0;
	edit->at = at + 1;
	return 1;
}

/* The position, from 1, of the innermost entry that is @entry under @mask; or 0. */
__noinline __u64 lock_list_find(__u32 index, __u64 entry, __u64 mask)
{
	struct list_edit edit = { list_at(index), mask, entry };

	if (edit.list)
		bpf_loop(LOCK_LIST_SIZE, find_step, &edit, 0);
	return edit.at;
}

/* End the hold that @entry claims, which need not be listed. */
__noinline int lock_list_remove(__u64 entry)
{
	__u32 index = list_for(entry, false);
	__u64 at = lock_list_find(index, entry, ~ENTRY_WAITS) - 1;
	struct held_list *list = list_at(index);

	if (list && at < LOCK_LIST_SIZE) {
		if (at + 1 == ONCE(list->depth))
			list_pop(list, at);
		else
			ONCE(list->entries[at]) = ENTRY_DEAD;
	}

	/* The caller's own if it has one, or else anybody's. */
	if (lock_plan.listed & LOOSE_HOLDS && LOOSE_HOLDS >> (entry & ENTRY_HOLD) & 1 &&
	    !lock_loose_find(bpf_get_current_task(), entry, true))
		lock_loose_find(0, entry, true);
	return 0;
}

#endif /* PERF_UTIL_BPF_SKEL_LOCK_LIST_EDIT_H */
