// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks on the kernel's lock functions, which keep the lists in lock-list.h.
 * They run wherever a lock is taken. See there for what protects the data.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "lock-list.h"

/* From this position on, an acquisition sweeps out its holder's stale entries. */
#define SWEEP_POSITION	(LOCK_LIST_SIZE / 2)

/*
 * The holds that nest on one lock as a matter of course. For any other, finding
 * it listed means that a release was missed or one lock function called another.
 */
#define COUNTED_HOLDS	LOCK_READS(1 << LOCK_RWLOCK)

static __always_inline __u64 holder_of(__u32 hold)
{
	return lock_plan.spinning >> hold & 1 ? cpu_holder() : bpf_get_current_task();
}

/* The helper gives a number, where reading the context would give a pointer. */
static __always_inline __u64 argument(void *ctx, __u32 n)
{
	__u64 value = 0;

	bpf_get_func_arg(ctx, n, &value);
	return value;
}

static __always_inline int result(void *ctx)
{
	__u64 value = 0;

	bpf_get_func_ret(ctx, &value);
	return value;
}

static __always_inline void acquired(__u32 hold, __u64 lock)
{
	__u32 targets = targets_of(hold, lock);
	struct lock_stats *stats;
	__u64 holder, tag;
	int position;

	if (!targets)
		return;
	stats = get_lock_stats();
	if (!stats)
		return;
	set_bits(&stats->seen, targets);
	if (lock_plan.untyped && hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
		set_bits(&stats->seen_outer, targets);

	holder = holder_of(hold);
	tag = holder | hold;
	if (!(COUNTED_HOLDS >> hold & 1))
		lock_list_remove(holder, tag, ~0ULL, lock);
	if (TWINNED_HOLDS >> hold & 1)
		lock_list_remove(lock, tag | TAG_TWIN, ~0ULL, lock);
	position = lock_list_add(holder, tag, lock);
	if (position && TWINNED_HOLDS >> hold & 1 && !lock_list_add(lock, tag | TAG_TWIN, lock)) {
		lock_list_remove(holder, tag, ~0ULL, lock);
		position = 0;
	}
	if (!position)
		__sync_fetch_and_add(&stats->overflows, 1);
	if (!position || position >= SWEEP_POSITION)
		lock_list_review(holder, 0);
}

static __always_inline void released(__u32 hold, __u64 lock)
{
	__u64 holder, twin;

	if (!targets_of(hold, lock))
		return;
	holder = holder_of(hold);
	if (!(TWINNED_HOLDS >> hold & 1)) {
		lock_list_remove(holder, holder | hold, ~0ULL, lock);
		return;
	}

	/* The caller's own hold if it has one, or else anybody's. */
	twin = lock_list_remove(lock, holder | TAG_TWIN | hold, ~0ULL, lock) ?:
	       lock_list_remove(lock, TAG_TWIN | hold, ~TAG_HOLDER, lock);
	if (twin)
		lock_list_remove(twin & TAG_HOLDER, twin & ~TAG_TWIN, ~0ULL, lock);
}

static __always_inline void on_TAKE(void *ctx, __u32 hold)
{
	acquired(hold, argument(ctx, 0));
}

static __always_inline void on_TAKE_IF_0(void *ctx, __u32 hold)
{
	if (!result(ctx))
		acquired(hold, argument(ctx, 0));
}

static __always_inline void on_TAKE_IF_1(void *ctx, __u32 hold)
{
	if (result(ctx))
		acquired(hold, argument(ctx, 0));
}

static __always_inline void on_TAKE_2ND_IF_1(void *ctx, __u32 hold)
{
	if (result(ctx))
		acquired(hold, argument(ctx, 1));
}

/* The write hold needs no hook: the owner field contradicts it from here on. */
#define on_DOWNGRADE on_TAKE

static __always_inline void on_RELEASE(void *ctx, __u32 hold)
{
	released(hold, argument(ctx, 0));
}

/* PREEMPT_RT's ww_mutex is a mutex to its users, and never calls rt_mutex_unlock(). */
#define on_DISGUISE on_RELEASE

/* Waiting is not holding: a hold starts on return, and ends when release is called. */
#define AT_TAKE			"?fexit/"
#define AT_TAKE_IF_0		"?fexit/"
#define AT_TAKE_IF_1		"?fexit/"
#define AT_TAKE_2ND_IF_1	"?fexit/"
#define AT_DOWNGRADE		"?fexit/"
#define AT_DISGUISE		"?fexit/"
#define AT_RELEASE		"?fentry/"

#define LOCK_FUNCTION(name, kind, mode, role, need)			\
	SEC(AT_##role #name)						\
	int lh_##name##_##role(void *ctx)				\
	{								\
		on_##role(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode));	\
		return 0;						\
	}
#include "lock-functions.h"

/* Runs from RCU just before the task's address can be given to a new one. */
SEC("?raw_tp/sched_process_free")
int lh_task_freed(struct bpf_raw_tracepoint_args *ctx)
{
	lock_list_review(ctx->args[0], LOCK_ALL_HOLDS);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
