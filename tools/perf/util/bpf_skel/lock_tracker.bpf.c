// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks on the kernel's lock functions, which keep the lists in lock-list.h.
 * They run wherever a lock is taken. See there for what protects the data.
 *
 * Each function has two programs, of which at most one is loaded. lh_* runs from a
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
 * The holds that nest on one lock as a matter of course. For any other, finding
 * it listed means that a release was missed or one lock function called another.
 */
#define NESTING_HOLDS	(LOCK_READS(1 << LOCK_RWLOCK) | LOCK_BOTH(LOCK_RCU_KINDS))

/* How many ended holds an acquisition takes off the top. A sweep gets the rest. */
#define MAX_POPS	3

/* In the flags of the contention_begin tracepoint. */
#define CONTENDS_TO_READ	2

/* The acquire hooks that ran, to put those that were skipped in proportion. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
	__uint(max_entries, 1);
} lock_calls SEC(".maps");

static __always_inline void count_call(void)
{
	__u32 zero = 0;
	__u64 *calls = bpf_map_lookup_elem(&lock_calls, &zero);

	if (calls)
		(*calls)++;
}

/* The targets that ask for @hold on this very @lock. */
static __always_inline __u32 named_by(__u32 hold, __u64 lock)
{
	__u32 targets = 0;

	for (__u32 i = 0; i < LOCK_MAX_TARGETS && i < lock_plan.nr_targets; i++) {
		if (lock_plan.targets[i].listed >> hold & 1 && lock_plan.targets[i].addr &&
		    lock_plan.targets[i].addr == lock)
			targets |= 1 << i;
	}
	return targets;
}

__noinline int lock_note_taken(__u32 targets, __u32 hold)
{
	struct lock_shared *shared = get_shared();

	if (!shared)
		return 0;
	set_bits(&shared->stats.seen, targets);
	if (hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
		set_bits(&shared->stats.seen_outer, targets);
	return 0;
}

/* The list for @hold, unless that takes a search. */
static __always_inline struct held_list *near_list(__u32 hold, __u64 *task)
{
	struct held_list *list;

	if (LOOSE_HOLDS >> hold & 1)
		return NULL;
	if (lock_plan.spinning >> hold & 1)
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

static __always_inline void acquired(__u32 hold, __u64 lock)
{
	bool nests = NESTING_HOLDS >> hold & 1;
	__u64 entry = ENTRY(lock, hold), task = 0, top;
	struct held_list *list;
	__u32 targets;

	if (!(lock_plan.unnamed >> hold & 1)) {
		targets = named_by(hold, lock);
		if (!targets)
			return;
		lock_note_taken(targets, hold);
	}

	list = near_list(hold, &task);
	if (!list)
		goto slowly;
	for (int i = 0; i < MAX_POPS; i++) {
		top = ONCE(list->depth) - 1ULL;
		if (top >= SWEEP_DEPTH)
			break;
		if (!nests && ONCE(list->entries[top]) == entry)
			return;
		if (!(lock_plan.owned >> hold & 1) || !has_ended(ONCE(list->entries[top]), task))
			break;
		list_pop(list, top);
	}
	top = ONCE(list->depth);
	if (top < SWEEP_DEPTH) {
		list_push(list, top, entry);
		return;
	}
slowly:
	lock_list_add(entry, nests);
}

static __always_inline void released(__u32 hold, __u64 lock)
{
	__u64 entry = ENTRY(lock, hold), task, top;
	struct held_list *list;

	if (!(lock_plan.unnamed >> hold & 1) && !named_by(hold, lock))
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

/* The helpers give a number, where reading the context would give a pointer. */
static __always_inline __u64 argument(void *ctx, __u32 n)
{
	__u64 value;

	bpf_get_func_arg(ctx, n, &value);
	return value;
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

static __always_inline void from_trampoline(void *ctx, __u32 hold, enum lock_role role)
{
	if (LOCK_RELEASES(role)) {
		released(hold, lock_of(ctx, hold, role));
		return;
	}
	count_call();
	if (role == LOCK_TAKE || role == LOCK_ENTER ||
	    (role == LOCK_TAKE_IF_0 ? !result(ctx) : result(ctx)))
		acquired(hold, lock_of(ctx, hold, role));
}

struct pt_regs___x86 {
	unsigned long di, si;
} __attribute__((preserve_access_index));

/*
 * A waiter or a failed trylock is listed too. The owner field tells those from a
 * holder. A reader has none, so its trylock is foreseen, and its wait is marked.
 */
static __always_inline void from_kprobe(struct pt_regs___x86 *regs, __u32 hold, enum lock_role role)
{
	__u64 lock = role == LOCK_TAKE_2ND_IF_1 ? regs->si : regs->di;

	if (LOCK_RELEASES(role)) {
		released(hold, lock);
		return;
	}
	count_call();
	if (role != LOCK_TAKE_IF_1 || hold < LOCK_READ_BIT || !word_is_true(&probe_of(hold)->busy, lock))
		acquired(hold, lock);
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
#define AT_LEAVE		"?fexit/"

#define LOCK_FUNCTION(name, kind, mode, role, need)					\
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
	__u64 at = lock_list_find(index, ENTRY(lock, LOCK_READ_BIT), ~(ENTRY_WAITS | (LOCK_READ_BIT - 1)));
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
	__builtin_memset(list->entries, 0, sizeof(list->entries));
	__sync_val_compare_and_swap(&list->task, ctx->args[0], 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
