// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks on the kernel's lock functions, which keep the lists in lock-list.h.
 * They run wherever a lock is taken. See there for what protects the data.
 *
 * Each row of the table has two programs, of which at most one is loaded. lh_* runs from a
 * trampoline, and lists a lock when the function returns with it. But the kernel
 * skips such a program while a task that was running it is preempted. So under
 * full preemption lk_* runs from kprobe.multi, which is not preempted, and lists
 * the lock early: on entry, as return probes are few and cost as much again.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#define HAVE_LOCK_MAPS	true
#include "lock-list-edit.h"

/*
 * The holds that nest on one lock as a matter of course, as does a read trylock. For
 * any other, finding it listed means that a release was missed or one lock function
 * called another.
 */
#define NESTING_HOLDS	(LOCK_READS(1 << LOCK_RWLOCK) | LOCK_BOTH(LOCK_RCU_KINDS))

/* How many ended holds an acquisition takes off the top. A sweep gets the rest. */
#define MAX_POPS	3

/* In the flags of the contention_begin tracepoint. */
#define CONTENDS_TO_READ	2

/* Only an rwlock's nature depends on the kernel. The rest need not be looked up. */
#define ALWAYS_SPINS	LOCK_WRITES(1 << LOCK_RAW_SPINLOCK)
#define MAY_SPIN	(ALWAYS_SPINS | LOCK_BOTH(1 << LOCK_RWLOCK))
#define MAY_BE_OWNED	(LOCK_WRITES(LOCK_REAL_KINDS) & ~ALWAYS_SPINS & ~LOOSE_HOLDS)
#define RT_SPINNING	LOCK_WRITES(1 << LOCK_RT_SPINLOCK | 1 << LOCK_RWLOCK)

/* Does a target ask for @hold on this very @lock? If it is being @taken, note that. */
__noinline int lock_is_named(__u32 hold, __u64 lock, int taken)
{
	struct lock_shared *shared = get_shared();
	int named = 0;

	hold %= LOCK_NR_HOLDS;
	for (__u32 i = 0; shared && i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		if (!(lock_plan.targets[i].listed >> hold & 1) || lock_plan.targets[i].addr != lock)
			continue;
		named = 1;
		if (taken)
			set_bits(&shared->stats.seen, 1 << i);
		if (taken && hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
			set_bits(&shared->stats.seen_outer, 1 << i);
	}
	return named;
}

static __always_inline bool is_wanted(__u32 hold, __u64 lock, bool taken)
{
	__u64 mask = lock_plan.sieves[hold].mask;

	return !mask || ((lock & mask) == lock_plan.sieves[hold].bits &&
			 lock_is_named(hold, lock, taken));
}

/* The list for @hold, unless that takes a search. */
static __always_inline struct held_list *near_list(__u32 hold, __u64 *task)
{
	struct held_list *list;

	if (LOOSE_HOLDS >> hold & 1)
		return NULL;
	if (ALWAYS_SPINS >> hold & 1 || (MAY_SPIN >> hold & 1 && lock_plan.spinning >> hold & 1))
		return list_at(cpu_list());
	*task = bpf_get_current_task();
	list = list_at(first_list(*task));
	return list && list->task == *task ? list : NULL;
}

/* Nothing hooks the release of a lock that has an owner, so see if that has happened. */
static __always_inline bool has_ended(__u64 entry, __u64 task)
{
	return entry == ENTRY_DEAD || (lock_plan.owned >> (entry & ENTRY_HOLD) & 1 &&
				       !is_owner(entry & ENTRY_HOLD, ENTRY_LOCK(entry), task));
}

static __always_inline bool is_read_trylock(__u32 hold, enum lock_role role)
{
	return role == LOCK_TAKE_IF_1 && hold >= LOCK_READ_BIT;
}

static __always_inline void acquired(__u32 hold, __u64 lock, enum lock_role role)
{
	bool nests = NESTING_HOLDS >> hold & 1 || is_read_trylock(hold, role);
	__u64 entry = ENTRY(lock, hold), task = 0, depth;
	struct held_list *list;

	if (!is_wanted(hold, lock, true))
		return;
	list = near_list(hold, &task);
	if (!list)
		goto slowly;
	depth = ONCE(list->depth);
	if (depth >= SWEEP_DEPTH)
		goto slowly;
	list->calls++;
	for (int i = 0; i < MAX_POPS && depth; i++) {
		__u64 top = ONCE(list->entries[depth - 1]);

		if (!nests && top == entry)
			return;
		if (!(MAY_BE_OWNED >> hold & 1) || !has_ended(top, task))
			break;
		if (RT_SPINNING >> hold & 1 && !(RT_SPINNING >> (top & ENTRY_HOLD) & 1) &&
		    waits_for_rt_mutex())
			break;
		list_pop(list, --depth);
		/* Or the compiler keeps copies whose bounds the verifier cannot follow. */
		barrier_var(depth);
	}
	list_push(list, depth, entry);
	return;
slowly:
	lock_list_add(entry, nests);
}

static __always_inline void released(__u32 hold, __u64 lock)
{
	__u64 entry = ENTRY(lock, hold), task, top;
	struct held_list *list;

	if (!is_wanted(hold, lock, false))
		return;
	list = near_list(hold, &task);
	if (list) {
		top = ONCE(list->depth) - 1ULL;
		if (top < LOCK_LIST_SIZE && ONCE(list->entries[top]) == entry) {
			list_pop(list, top);
			return;
		}
	}
	lock_list_remove(entry);
}

/*
 * Note whether a read trylock is listed, and return whether one was. A trylock that
 * fails must not take off the entry of a hold that its caller had already. An
 * interrupt's own trylock clears the note, which counts as if the fexit were skipped.
 */
static __always_inline bool set_trying(__u32 hold, __u64 lock, bool trying)
{
	struct held_list *list;
	__u64 task;
	bool was;

	if (!is_wanted(hold, lock, false))
		return false;
	list = near_list(hold, &task) ?: list_at(list_for(ENTRY(lock, hold), false));
	if (!list)
		return false;
	was = ONCE(list->trying);
	ONCE(list->trying) = trying;
	return was;
}

static __always_inline __u64 argument(__u64 *ctx, __u32 n)
{
	return as_number(ctx[n]);
}

static __always_inline int result(void *ctx)
{
	__u64 value;

	bpf_get_func_ret(ctx, &value);
	return value;
}

/* RCU's own functions have no lock to name. */
static __always_inline __u64 lock_of(void *ctx, __u32 hold, enum lock_role role)
{
	if (hold == LOCK_RCU || hold == LOCK_RCU_TRACE)
		return 0;
	return argument(ctx, role == LOCK_TAKE_2ND_IF_1);
}

/* Put down a mark at the start of a function, and at its end drop what is left above that. */
static __always_inline void inner_use(__u32 hold, __u64 lock, bool begins)
{
	__u64 entry = ENTRY(lock, hold), mark = entry | ENTRY_WAITS, at;
	__u32 index;

	if (!is_wanted(hold, lock, false))
		return;
	if (begins) {
		lock_list_add(mark, true);
		return;
	}
	index = list_for(entry, false);
	at = lock_list_find(index, mark, ~0ULL);
	if (at && lock_list_find(index, entry, ~0ULL) > at)
		lock_list_remove(entry);
	if (at)
		lock_list_remove(entry);
}

static __always_inline void from_trampoline(void *ctx, __u32 hold, enum lock_role role)
{
	if (role == LOCK_INNER_BEGIN || role == LOCK_INNER_END) {
		inner_use(hold, argument(ctx, 0), role == LOCK_INNER_BEGIN);
		return;
	}
	if (LOCK_RELEASES(role)) {
		__u64 lock = lock_of(ctx, hold, role);

		if (role != LOCK_FAIL_IF_0 || (set_trying(hold, lock, false) && !result(ctx)))
			released(hold, lock);
		return;
	}
	if (role == LOCK_TAKE || role == LOCK_ENTER ||
	    (role == LOCK_TAKE_IF_0 ? !result(ctx) : result(ctx)))
		acquired(hold, lock_of(ctx, hold, role), role);
}

struct pt_regs___x86 {
	unsigned long di, si;
} __attribute__((preserve_access_index));

/*
 * A waiter or a failed trylock is listed too. The owner field tells those from a
 * holder. A reader has none, so its wait is marked, and its trylock is foreseen. If
 * that fails after all, a trampoline takes it off again, unless that is skipped too.
 */
static __always_inline void from_kprobe(struct pt_regs___x86 *regs, __u32 hold, enum lock_role role)
{
	__u64 lock = role == LOCK_TAKE_2ND_IF_1 ? regs->si : regs->di;
	bool fails;

	if (LOCK_RELEASES(role)) {
		released(hold, lock);
		return;
	}
	fails = is_read_trylock(hold, role) && word_is_true(&probe_of(hold)->busy, lock);
	if (!fails)
		acquired(hold, lock, role);
	if (is_read_trylock(hold, role))
		set_trying(hold, lock, !fails);
}

/* Waiting is not holding: a hold starts on return, and ends when release is called. */
#define AT_TAKE			"?fexit/"
#define AT_TAKE_IF_0		"?fexit/"
#define AT_TAKE_IF_1		"?fexit/"
#define AT_TAKE_2ND_IF_1	"?fexit/"
#define AT_TAKE_LAST_IF_1	"?fexit/"
#define AT_DISGUISE		"?fexit/"
#define AT_RELEASE		"?fentry/"
#define AT_ENTER		"?fentry/"
#define AT_INNER_BEGIN		"?fentry/"
#define AT_INNER_END		"?fexit/"
#define AT_LEAVE		"?fexit/"
#define AT_FAIL_IF_0		"?fexit/"

#define LOCK_FUNCTION(name, kind, mode, role, ...)					\
	SEC(AT_##role #name)								\
	int lh_##name##_##role(void *ctx)						\
	{										\
		from_trampoline(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode), LOCK_##role); \
		return 0;								\
	}										\
	SEC("?kprobe.multi")								\
	int lk_##name##_##role(struct pt_regs___x86 *regs)				\
	{										\
		from_kprobe(regs, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode), LOCK_##role);	\
		return 0;								\
	}
#include "lock-functions.h"

/* The entry of a task that has come for @lock to read it, as whichever kind. */
static __always_inline __u64 *reader_entry(__u64 lock)
{
	__u32 index = lock_list_of(bpf_get_current_task(), false);
	__u64 at = lock_list_find(index, ENTRY(lock, LOCK_READ_BIT),
				  ~(ENTRY_WAITS | (LOCK_READ_BIT - 1)));
	struct held_list *list = list_at(index);

	at--;
	barrier_var(at);
	return list && at < LOCK_LIST_SIZE ? &list->entries[at] : NULL;
}

SEC("?raw_tp/contention_begin")
int lh_wait_begins(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *entry = ctx->args[1] & CONTENDS_TO_READ ? reader_entry(ctx->args[0]) : NULL;

	if (entry)
		ONCE(*entry) |= ENTRY_WAITS;
	return 0;
}

SEC("?raw_tp/contention_end")
int lh_wait_ends(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 *entry = reader_entry(ctx->args[0]);

	if (entry && ONCE(*entry) & ENTRY_WAITS)
		ONCE(*entry) = (int)ctx->args[1] ? ENTRY_DEAD : ONCE(*entry) & ~ENTRY_WAITS;
	return 0;
}

/* Runs from RCU just before the task's address can be given to a new one. */
SEC("?raw_tp/sched_process_free")
int lh_task_freed(struct bpf_raw_tracepoint_args *ctx)
{
	struct held_list *list = list_at(lock_list_of(ctx->args[0], false));

	if (!list)
		return 0;
	if (lock_plan.listed & LOOSE_HOLDS)
		lock_loose_find(ctx->args[0], 0, true);
	list->depth = 0;
	list->trying = 0;
	__sync_val_compare_and_swap(&list->task, ctx->args[0], 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
