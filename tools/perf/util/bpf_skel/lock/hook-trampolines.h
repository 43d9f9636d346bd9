/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whenever a fentry or fexit program is put on a function or taken off it, the kernel makes a new
 * trampoline. A task that is in the function then, as one that waits for a lock is, runs none of
 * the old one's fexit programs; see bpf_tramp_image_put(). The kernel does not count that, so this
 * counts the changes. It runs in a task, preemptible, and adds atomically.
 */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_TRAMPOLINES_H
#define PERF_BPF_SKEL_LOCK_HOOK_TRAMPOLINES_H

#include "hook-lists.h"

/* With this bit, the low half of a trampoline's key is the BTF id of a function of the kernel's. */
#define KEY_IS_KERNEL	0x80000000

struct bpf_trampoline___hook {
	__u64 key;
} __attribute__((preserve_access_index));

/* The BTF ids of the functions with a fexit hook. User space sets them once those are attached. */
__u32 fexit_targets[HOOK_MAX_FEXITS];

SEC("?fentry/bpf_trampoline_update")
int lh_bpf_trampoline_update(__u64 *ctx)
{
	__u32 key = ((struct bpf_trampoline___hook *)ctx[0])->key;
	struct hook_shared *shared = get_shared();

	for (int i = 0; shared && i < HOOK_MAX_FEXITS && fexit_targets[i]; i++) {
		if (key == (fexit_targets[i] | KEY_IS_KERNEL)) {
			__sync_fetch_and_add(&shared->rehooked, 1);
			break;
		}
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_HOOK_TRAMPOLINES_H */
