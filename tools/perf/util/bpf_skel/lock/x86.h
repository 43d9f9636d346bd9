/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF programs behind lock terms know of x86-64. */
#ifndef PERF_BPF_SKEL_LOCK_X86_H
#define PERF_BPF_SKEL_LOCK_X86_H

struct pt_regs___x86 {
	unsigned long di, si, sp;
} __attribute__((preserve_access_index));

/* The first or the @second argument of the function that a kprobe is on. */
static __always_inline __u64 kprobe_argument(void *ctx, bool second)
{
	struct pt_regs___x86 *regs = ctx;

	return second ? regs->si : regs->di;
}

/* Where that function has its return address. */
static __always_inline __u64 kprobe_return_slot(void *ctx)
{
	return ((struct pt_regs___x86 *)ctx)->sp;
}

/* All code of the kernel and its modules is in the top 2 GB. */
static __always_inline __u64 code_address(__u32 low_half)
{
	return (__s32)low_half;
}

#endif /* PERF_BPF_SKEL_LOCK_X86_H */
