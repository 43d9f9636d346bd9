/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a hook, the BPF program on a lock function, does when a lock is acquired or released. A
 * "hold" is a kind of lock in one mode (see kinds.h). It is a constant in each hook, so most
 * tests here fold away. This runs in any context; hook-lists.h describes the lists of held
 * locks and what protects them.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_FAST_PATHS_H
#define PERF_BPF_SKEL_LOCK_HOOK_FAST_PATHS_H

#include "../hold/hooks.h"
#include "functions.h"
#include "hook-slow-paths.h"

/*
 * The holds that a task may acquire recursively. A read trylock may be recursive too. If any
 * other hold is in the list already, a release was missed or one lock function has called
 * another.
 */
#define NESTING_HOLDS	(LOCK_READS(lock_kinds_with(KIND_READERS_NEST)) | LOCK_BOTH(LOCK_RCU_KINDS))

/* The most stale entries that an acquisition pops off a list. compact_list() drops the rest. */
#define MAX_POPS	3

/* The holds that spin on every kernel, and those for which lock_layouts.spinning must be read. */
#define ALWAYS_SPIN	LOCK_WRITES(lock_kinds_with(KIND_SPINS))
#define MAY_SPIN	LOCK_BOTH(lock_kinds_with(KIND_SPINS_UNLESS_RT) & ~(1 << LOCK_RT_SPINLOCK))
/* The holds that have an owner field on some kernel. */
#define MAY_HAVE_OWNER	LOCK_WRITES(LOCK_ALL_KINDS & ~lock_kinds_with(KIND_RCU | KIND_SPINS | \
				    KIND_NON_OWNER | KIND_READERS_ONLY))
/* Of MAY_HAVE_OWNER, what a PREEMPT_RT task may acquire on its way to blocking on another lock. */
#define RT_SPINLOCKS	LOCK_WRITES(lock_kinds_with(KIND_SPINS_UNLESS_RT))

/* Does a lock term name @lock by address, for @hold? If @acquired, record that in lock_seen. */
__noinline int lock_is_named(__u32 hold, __u64 lock, int acquired)
{
	struct lock_seen *seen = get_seen();
	int named = 0;

	hold %= LOCK_NR_HOLDS;
	for (__u32 i = 0; seen && i < LOCK_MAX_TERMS && i < lock_query.nr_terms; i++) {
		if (!(lock_sources.hooks.term_holds[i] >> hold & 1) ||
		    lock_query.terms[i].addr != lock)
			continue;
		named = 1;
		if (acquired && !lock_query.terms[i].min_ns && !lock_query.terms[i].max_ns)
			set_bits(&seen->held, 1 << i);
		if (acquired && hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
			set_bits(&seen->not_raw, 1 << i);
	}
	return named;
}

/* Does any lock term need @hold on @lock to be in the lists of held locks? */
static __always_inline bool is_wanted(__u32 hold, __u64 lock, bool acquired)
{
	__u64 mask = lock_sources.hooks.address_tests[hold].mask;

	return !mask || ((lock & mask) == lock_sources.hooks.address_tests[hold].bits &&
			 lock_is_named(hold, lock, acquired));
}

static __always_inline bool is_in_cpu_list(__u32 hold)
{
	return ALWAYS_SPIN >> hold & 1 ||
	       (MAY_SPIN >> hold & 1 && lock_layouts.spinning >> hold & 1);
}

/* The list for @hold, or NULL if that takes a search. For a task's list, set *@task too. */
static __always_inline struct hook_list *list_without_search(__u32 hold, __u64 *task)
{
	struct hook_list *list;

	if (NON_OWNER_HOLDS >> hold & 1)
		return NULL;
	if (is_in_cpu_list(hold))
		return list_at(cpu_list());
	*task = bpf_get_current_task();
	list = list_at(hash_task(*task));
	return list && list->task == *task ? list : NULL;
}

/* Is @entry stale? A lock with an owner field has no release hook, so check its owner. */
static __always_inline bool has_ended(__u64 entry, __u64 task)
{
	return entry == ENTRY_ENDED || (lock_sources.hooks.has_owner >> (entry & ENTRY_HOLD) & 1 &&
					!is_owner(entry & ENTRY_HOLD, ENTRY_LOCK(entry), task));
}

static __always_inline bool is_read_trylock(__u32 hold, enum lock_role role)
{
	return role == LOCK_ACQUIRE_IF_1 && hold >= LOCK_READ_BIT;
}

/*
 * Pop the spinning locks whose release hook the kernel has skipped, and return the new @depth. If
 * it then skipped such a lock's next acquire hook too, the two holds would look like one.
 */
static __always_inline __u64 pop_ended_spinning(struct hook_list *list, __u64 depth)
{
	for (int i = 0; i < MAX_POPS && depth; i++) {
		__u64 top = ONCE(list->entries[depth - 1]);
		const volatile struct lock_bits *held = &layout_of(top & ENTRY_HOLD)->held;

		if (top != ENTRY_ENDED && (!held->mask || test_bits(held, ENTRY_LOCK(top))))
			break;
		list_pop(list, --depth);
		barrier_var(depth);
	}
	return depth;
}

/*
 * @timed is lock_query.timed, but known to the compiler, so that it costs nothing if it is false.
 * If it is true, return the list that the lock is in, if any.
 */
static __always_inline struct hook_list *acquired(__u32 hold, __u64 lock, enum lock_role role,
						  __u64 ip, bool timed)
{
	bool nests = NESTING_HOLDS >> hold & 1 || is_read_trylock(hold, role);
	__u64 entry = ENTRY(lock, hold), task = 0, depth;
	struct hook_list *list;

	if (!is_wanted(hold, lock, true))
		return NULL;
	list = list_without_search(hold, &task);
	if (!list)
		goto slow_path;
	depth = ONCE(list->depth);
	if (depth >= COMPACT_DEPTH)
		goto slow_path;
	list->acquisitions++;
	if (timed && is_in_cpu_list(hold))
		depth = pop_ended_spinning(list, depth);
	for (int i = 0; i < MAX_POPS && depth; i++) {
		__u64 top = ONCE(list->entries[depth - 1]);

		if (!nests && top == entry) {
			list_note(list, depth - 1, ip, timed, timed ? bpf_ktime_get_ns() : 0);
			return list;
		}
		if (!(MAY_HAVE_OWNER >> hold & 1) || !has_ended(top, task))
			break;
		if (RT_SPINLOCKS >> hold & 1 && !(RT_SPINLOCKS >> (top & ENTRY_HOLD) & 1) &&
		    waits_for_rt_mutex())
			break;
		list_pop(list, --depth);
		/* Without this, clang keeps copies whose bounds the verifier cannot follow. */
		barrier_var(depth);
	}
	/* This hook has no ip, and must not leave that of the slot's last entry. */
	if (role == LOCK_ENTER && lock_query.ips_below && depth < HOOK_LIST_SIZE)
		ONCE(list->ips[depth]) = 0;
	list_push(list, depth, entry, ip, timed, timed ? bpf_ktime_get_ns() : 0);
	return list;
slow_path:
	lock_list_add(entry, nests, ip);
	return timed && hold >= LOCK_READ_BIT ? list_at(list_for(entry, false)) : NULL;
}

/* With @timed, this is the end of a hold, and not only of an entry. */
static __always_inline void released(__u32 hold, __u64 lock, bool timed)
{
	__u64 entry = ENTRY(lock, hold), task, top;
	struct hook_list *list;

	if (!is_wanted(hold, lock, false))
		return;
	list = list_without_search(hold, &task);
	if (list) {
		top = ONCE(list->depth) - 1ULL;
		if (top < HOOK_LIST_SIZE && ONCE(list->entries[top]) == entry) {
			if (timed && hold_config.exact)
				return end_top_hold(list, top, hold, lock);
			list_pop(list, top);
			return;
		}
	}
	if (timed && hold_config.exact)
		return (void)hold_end_listed(hold, lock);
	lock_list_remove(entry);
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_FAST_PATHS_H */
