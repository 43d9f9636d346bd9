// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks on the kernel's lock functions, which keep the lists of lock/hook-lists.h. They run
 * wherever a lock is acquired or released. See there for what protects the data.
 *
 * Each row of lock/function-table.h has a fentry or fexit program here for each enum hook_variant:
 * lh_NAME_ROLE, lhi_NAME_ROLE and lht_NAME_ROLE. User space loads only those that the run needs.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#define LOCK_MAPS_ALWAYS_CREATED
#include "lock/hook-fast-paths.h"
#include "lock/hook-on-entry.h"
#include "lock/hook-trampolines.h"

static __always_inline int return_value(void *ctx)
{
	__u64 value;

	bpf_get_func_ret(ctx, &value);
	return value;
}

/*
 * The return address of the function that a fexit program is on. @offset is the program's own, and
 * keeps the distance from @ctx. Each CPU that works that out gets the same answer.
 */
static __always_inline __u64 fexit_return_address(void *ctx, __u64 *offset)
{
	__u64 at = *offset;

	if (__builtin_expect(!at, false)) {
		at = fexit_return_offset(ctx);
		*offset = at;
	}
	return read_u64(as_number((__u64)ctx) + at);
}

/* The functions of RCU and of RCU Tasks Trace have no lock among their arguments. */
static __always_inline __u64 lock_argument(__u64 *ctx, __u32 hold, enum lock_role role)
{
	if (hold == LOCK_RCU || hold == LOCK_RCU_TRACE)
		return 0;
	return as_number(ctx[role == LOCK_ACQUIRE_2ND_IF_1]);
}

/*
 * For a function that acquires and releases a lock, of which only the acquisition may have a
 * hook. When it @begins, list a marker that never counts as held. When it ends, take that off,
 * and any entry for the same lock that is left above it.
 */
static __always_inline void bracket_inner_hold(__u32 hold, __u64 lock, bool begins)
{
	__u64 entry = ENTRY(lock, hold), marker = entry | ENTRY_WAITS, at;
	__u32 index;

	if (!is_wanted(hold, lock, false))
		return;
	if (begins) {
		lock_list_add(marker, true, 0);
		return;
	}
	index = list_for(entry, false);
	at = lock_list_find(index, marker, ~0ULL);
	if (at && lock_list_find(index, entry, ~0ULL) > at)
		lock_list_remove(entry);
	if (at)
		lock_list_remove(entry);
}

/* @offset is for fexit_return_address(). */
static __always_inline void from_trampoline(void *ctx, __u32 hold, enum lock_role role,
					    enum hook_variant variant, __u64 *offset)
{
	bool timed = variant == TIMED;

	if (role == LOCK_INNER_BEGIN || role == LOCK_INNER_END) {
		bracket_inner_hold(hold, lock_argument(ctx, hold, role), role == LOCK_INNER_BEGIN);
		return;
	}
	if (role == LOCK_FAILED_IF_0) {
		__u64 lock = lock_argument(ctx, hold, role);

		if (swap_in_trylock(hold, lock, false) && !return_value(ctx))
			released(hold, lock, false);
		return;
	}
	if (LOCK_ROLE_RELEASES(role)) {
		released(hold, lock_argument(ctx, hold, role), timed && role == LOCK_RELEASE);
	} else if (role == LOCK_ENTER) {
		acquired(hold, lock_argument(ctx, hold, role), role, 0, timed);
	} else if (role == LOCK_ACQUIRE ||
		   (role == LOCK_ACQUIRE_IF_0 ? !return_value(ctx) : return_value(ctx))) {
		__u64 lock = lock_argument(ctx, hold, role);
		__u64 ip = needs_ip(lock, variant) ? fexit_return_address(ctx, offset) : 0;

		acquired(hold, lock, role, ip, timed);
	}
}

/* A waiter is no holder: a lock is held from the return of acquire to the call of release. */
#define AT_ACQUIRE		"?fexit/"
#define AT_ACQUIRE_IF_0		"?fexit/"
#define AT_ACQUIRE_IF_1		"?fexit/"
#define AT_ACQUIRE_2ND_IF_1	"?fexit/"
#define AT_ACQUIRE_LAST_IF_1	"?fexit/"
#define AT_OTHER_KIND		"?fexit/"
#define AT_RELEASE		"?fentry/"
#define AT_ENTER		"?fentry/"
#define AT_INNER_BEGIN		"?fentry/"
#define AT_INNER_END		"?fexit/"
#define AT_LEAVE		"?fexit/"
#define AT_FAILED_IF_0		"?fexit/"

#define LOCK_FUNCTION(name, kind, mode, role, ...)					\
	SEC(AT_##role #name)								\
	int lh_##name##_##role(void *ctx)						\
	{										\
		static __u64 offset;							\
											\
		from_trampoline(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
				LOCK_##role, BARE, &offset);				\
		return 0;								\
	}										\
	SEC(AT_##role #name)								\
	int lhi_##name##_##role(void *ctx)						\
	{										\
		static __u64 offset;							\
											\
		from_trampoline(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
				LOCK_##role, WITH_IP, &offset);				\
		return 0;								\
	}										\
	SEC(AT_##role #name)								\
	int lht_##name##_##role(void *ctx)						\
	{										\
		static __u64 offset;							\
											\
		from_trampoline(ctx, LOCK_HOLD(LOCK_##kind, LOCK_MODE_##mode),		\
				LOCK_##role, TIMED, &offset);				\
		return 0;								\
	}
#include "lock/function-table.h"

/* Free a task's list. This runs from RCU, just before the task_struct can be reused. */
SEC("?raw_tp/sched_process_free")
int lh_sched_process_free(struct bpf_raw_tracepoint_args *ctx)
{
	struct hook_list *list = list_at(lock_list_of(ctx->args[0], false));

	if (!list)
		return 0;
	if (lock_sources.hooks.holds & NON_OWNER_HOLDS)
		lock_slot_find(ctx->args[0], 0, true);
	list->depth = 0;
	list->in_trylock = 0;
	__sync_val_compare_and_swap(&list->task, ctx->args[0], 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
