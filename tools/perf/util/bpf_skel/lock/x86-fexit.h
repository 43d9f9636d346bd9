/* SPDX-License-Identifier: GPL-2.0 */
/* What the hooks know of the frame of x86-64's BPF trampoline. This runs in any context. */
#ifndef PERF_BPF_SKEL_LOCK_X86_FEXIT_H
#define PERF_BPF_SKEL_LOCK_X86_FEXIT_H

#include "memory.h"

/* An ENDBR and a call: this far into a function, its trampoline may return to it. */
#define PAST_FENTRY	9

/*
 * The return address of the function that a fexit program is on. Its trampoline keeps the result
 * and the frame pointer after the arguments. Then comes the return address, if the function has
 * jumped to the trampoline, as on 7.3. If it has called it, that call's comes first.
 *
 * @offset is the program's own, and keeps the distance from @ctx. Each CPU that works that out
 * gets the same answer.
 */
static __always_inline __u64 fexit_return_address(void *ctx, __u64 *offset)
{
	__u64 at = *offset;

	if (__builtin_expect(!at, false)) {
		at = (bpf_get_func_arg_cnt(ctx) + 2) * sizeof(__u64);
		if (read_u64(as_number((__u64)ctx) + at) - bpf_get_func_ip(ctx) <= PAST_FENTRY)
			at += sizeof(__u64);
		*offset = at;
	}
	return read_u64(as_number((__u64)ctx) + at);
}

#endif /* PERF_BPF_SKEL_LOCK_X86_FEXIT_H */
