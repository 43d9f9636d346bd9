/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hooks for a fully preemptible kernel. The kernel skips a fentry or fexit program while a task
 * that was running it is preempted. A kprobe.multi program is never preempted, so those are used
 * instead. They list a lock on entry to its lock function, because return probes are few and
 * cost as much again. Any context; hook-lists.h says what protects the data.
 *
 * So a lock is listed even if the task must wait, or its trylock fails. For a writer, the owner
 * field shows whether the task got the lock. For a reader it does not, so the contention
 * tracepoints mark a reader's entry while it waits, and the result of a read trylock is
 * predicted from the lock's count.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H
#define PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H

#include "hook-fast-paths.h"
#include "x86.h"

/*
 * Set in_trylock in the list to @listed, and return its old value. The flag says that the
 * current read trylock has added an entry. Without it, a trylock that fails could remove the
 * entry of an earlier acquisition of the same lock. A trylock in an interrupt clears the flag,
 * with the same result as a skipped fexit program.
 */
static __always_inline bool swap_in_trylock(__u32 hold, __u64 lock, bool listed)
{
	struct hook_list *list;
	__u64 task;
	bool old;

	if (!is_wanted(hold, lock, false))
		return false;
	list = list_without_search(hold, &task) ?: list_at(list_for(ENTRY(lock, hold), false));
	if (!list)
		return false;
	old = ONCE(list->in_trylock);
	ONCE(list->in_trylock) = listed;
	return old;
}

/* If a read trylock fails although it was predicted to succeed, a fexit program drops its entry. */
static __always_inline void from_kprobe(void *ctx, __u32 hold, enum lock_role role)
{
	__u64 lock = kprobe_argument(ctx, role == LOCK_ACQUIRE_2ND_IF_1);
	bool fails;

	if (LOCK_ROLE_RELEASES(role)) {
		released(hold, lock);
		return;
	}
	fails = is_read_trylock(hold, role) && test_bits(&layout_of(hold)->busy, lock);
	if (!fails)
		acquired(hold, lock, role);
	if (is_read_trylock(hold, role))
		swap_in_trylock(hold, lock, !fails);
}

#define LOCK_FUNCTION(name, kind, mode, role, ...)					\
	SEC("?kprobe.multi")								\
	int lk_##name##_##role(void *ctx)						\
	{										\
		from_kprobe(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode), LOCK_##role);	\
		return 0;								\
	}
#include "function-table.h"
#undef LOCK_FUNCTION

/* The current task's entry for reading @lock, of whichever kind that is; or NULL. */
static __always_inline __u64 *reader_entry(__u64 lock)
{
	__u32 index = lock_list_of(bpf_get_current_task(), false);
	__u64 at = lock_list_find(index, ENTRY(lock, LOCK_READ_BIT),
				  ~(ENTRY_WAITS | (LOCK_READ_BIT - 1)));
	struct hook_list *list = list_at(index);

	at--;
	barrier_var(at);
	return list && at < HOOK_LIST_SIZE ? &list->entries[at] : NULL;
}

SEC("?raw_tp/contention_begin")
int lh_contention_begin(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *entry = ctx->args[1] & LCB_F_READ ? reader_entry(ctx->args[0]) : NULL;

	if (entry)
		ONCE(*entry) |= ENTRY_WAITS;
	return 0;
}

/* The second argument is the error with which the wait has ended, or 0. */
SEC("?raw_tp/contention_end")
int lh_contention_end(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *entry = reader_entry(ctx->args[0]);

	if (entry && ONCE(*entry) & ENTRY_WAITS)
		ONCE(*entry) = (int)ctx->args[1] ? ENTRY_ENDED : ONCE(*entry) & ~ENTRY_WAITS;
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H */
