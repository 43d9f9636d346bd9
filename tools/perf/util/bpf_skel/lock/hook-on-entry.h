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
 * predicted from the lock's count. If holds are timed, the end of a wait sets the start again, and
 * so does that of a preemption in the lock function.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H
#define PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H

#include "hook-fast-paths.h"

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
static __always_inline void from_kprobe(void *ctx, __u32 hold, enum lock_role role,
					enum hook_variant variant)
{
	__u64 lock = kprobe_argument(ctx, role == LOCK_ACQUIRE_2ND_IF_1);
	bool timed = variant == TIMED, fails;

	if (LOCK_ROLE_RELEASES(role)) {
		released(hold, lock, timed);
		return;
	}
	/* A trylock by the lock's own holder must not start its hold again. */
	if (timed && MAY_HAVE_OWNER >> hold & 1 && role == LOCK_ACQUIRE_IF_1 &&
	    lock_may_be_held(hold, lock, bpf_get_current_task()))
		return;
	fails = is_read_trylock(hold, role) && test_bits(&layout_of(hold)->busy, lock);
	if (!fails) {
		__u64 ip = needs_ip(lock, variant) ? kprobe_return_address(ctx) : 0;
		struct hook_list *list = acquired(hold, lock, role, ip, timed);

		if (timed && hold >= LOCK_READ_BIT && list)
			list->caller = kprobe_return_address(ctx);
	}
	if (is_read_trylock(hold, role))
		swap_in_trylock(hold, lock, !fails);
}

#define LOCK_FUNCTION(name, kind, mode, role, ...)					\
	SEC("?kprobe.multi")								\
	int lk_##name##_##role(void *ctx)						\
	{										\
		from_kprobe(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
			    LOCK_##role, BARE);						\
		return 0;								\
	}										\
	SEC("?kprobe.multi")								\
	int lki_##name##_##role(void *ctx)						\
	{										\
		from_kprobe(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
			    LOCK_##role, WITH_IP);					\
		return 0;								\
	}										\
	SEC("?kprobe.multi")								\
	int lkt_##name##_##role(void *ctx)						\
	{										\
		from_kprobe(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
			    LOCK_##role, TIMED);					\
		return 0;								\
	}
#include "function-table.h"
#undef LOCK_FUNCTION

/* Entry @at of @list, or NULL. The barriers keep clang from making the pointer before the test. */
static __always_inline __u64 *entry_at(struct hook_list *list, __u64 at)
{
	barrier_var(at);
	if (!list || at >= HOOK_LIST_SIZE)
		return NULL;
	barrier_var(at);
	return &list->entries[at];
}

/* The current task's entry for reading @lock, of whichever kind that is; or NULL. */
static __always_inline __u64 *reader_entry(__u64 lock)
{
	__u32 index = lock_list_of(bpf_get_current_task(), false);
	__u64 at = lock_list_find(index, ENTRY(lock, LOCK_READ_BIT),
				  ~(ENTRY_WAITS | (LOCK_READ_BIT - 1)));

	return entry_at(list_at(index), at - 1);
}

/* PREEMPT_RT traces a writer's wait by the rt_mutex that is this near the start of its lock. */
#define INNER_LOCK_REACH	16

/* If holds are timed, the top entry of @list if a kprobe has listed that; otherwise NULL. */
static __always_inline __u64 *top_from_kprobe(struct hook_list *list)
{
	__u64 *top = lock_query.timed && list ? entry_at(list, ONCE(list->depth) - 1ULL) : NULL;

	return top && lock_sources.hooks.on_entry >> (ONCE(*top) & ENTRY_HOLD) & 1 ? top : NULL;
}

/* If holds are timed, the entry of the current task for the write lock around @lock; or NULL. */
static __always_inline __u64 *writer_entry(__u64 lock)
{
	__u64 *entry;

	if (!lock_query.timed)
		return NULL;
	entry = top_from_kprobe(list_at(lock_list_of(bpf_get_current_task(), false)));
	return entry && !(*entry & LOCK_READ_BIT) && lock - ENTRY_LOCK(*entry) < INNER_LOCK_REACH ?
	       entry : NULL;
}

/* @entry is in the list of @task, which is on this CPU and is still in the lock function. */
static __always_inline void mark_waiting(__u64 *entry, __u64 task)
{
	if (ONCE(*entry) & ENTRY_WAITS)
		return;
	ONCE(*entry) |= ENTRY_WAITS;
	/* Only now can no further sample have it. */
	if (hold_config.exact)
		hold_retract(task, ONCE(*entry));
}

/* The hold of @entry, which is in a list and marked as waiting, begins now. */
static __always_inline void wait_has_ended(__u64 *entry)
{
	const int to_start = offsetof(struct hook_list, starts) -
			     offsetof(struct hook_list, entries);

	if (lock_query.timed)
		ONCE(entry[to_start / sizeof(*entry)]) = bpf_ktime_get_ns();
	ONCE(*entry) &= ~ENTRY_WAITS;
}

SEC("?raw_tp/contention_begin")
int lh_contention_begin(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *entry = ctx->args[1] & LCB_F_READ ? reader_entry(ctx->args[0]) :
						   writer_entry(ctx->args[0]);

	if (entry)
		mark_waiting(entry, bpf_get_current_task());
	return 0;
}

/*
 * The second argument is the error with which the wait has ended, or 0. A writer's entry need not
 * be marked any more, as a spin for the wait_lock inside its lock is traced too.
 */
SEC("?raw_tp/contention_end")
int lh_contention_end(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *writer = writer_entry(ctx->args[0]), *entry = writer ?: reader_entry(ctx->args[0]);

	if (!entry || !(writer || ONCE(*entry) & ENTRY_WAITS))
		return 0;
	mark_waiting(entry, bpf_get_current_task());
	if ((int)ctx->args[1])
		ONCE(*entry) = ENTRY_ENDED;
	else
		wait_has_ended(entry);
	return 0;
}

/* No tracepoint tells of a writer that gets an rwsem by spinning. */
SEC("?fexit/rwsem_down_write_slowpath")
int lh_rwsem_down_write_slowpath(__u64 *ctx)
{
	__u64 *entry = writer_entry(as_number(ctx[0]));

	if (!entry)
		return 0;
	mark_waiting(entry, bpf_get_current_task());
	wait_has_ended(entry);
	return 0;
}

/* From the scheduler, by way of an interrupt and a kprobe, to the caller of a lock function. */
#define FRAMES_TO_CALLER	24

/* Is the current task in the call that would return to @caller? */
static __noinline bool is_in_call(void *ctx, __u64 caller)
{
	__u64 frames[FRAMES_TO_CALLER] = {};

	bpf_get_stack(ctx, frames, sizeof(frames), 0);
	for (int i = 0; caller && i < FRAMES_TO_CALLER; i++) {
		if (frames[i] == caller)
			return true;
	}
	return false;
}

/*
 * The end of a kprobe is a likely place to be preempted, and the task does not have the lock yet.
 * For a writer the owner field shows that, and for a reader only the stack. The arguments are
 * preempt, prev and next.
 */
SEC("?raw_tp/sched_switch")
int lh_sched_switch(struct bpf_raw_tracepoint_args *ctx)
{
	bool preempt = ctx->args[0];
	struct hook_list *list = preempt ? list_at(lock_list_of(ctx->args[1], false)) : NULL;
	__u64 *entry = top_from_kprobe(list);

	if (entry && !(*entry & ENTRY_WAITS) &&
	    (*entry & LOCK_READ_BIT ? is_in_call(ctx, list->caller) :
				      !lock_entry_is_held(*entry, ctx->args[1]))) {
		mark_waiting(entry, ctx->args[1]);
		list->preempted = true;
	}

	list = list_at(lock_list_of(ctx->args[2], false));
	entry = top_from_kprobe(list);
	if (entry && list->preempted) {
		list->preempted = false;
		wait_has_ended(entry);
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_ON_ENTRY_H */
