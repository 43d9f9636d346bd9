/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs that explain stalls know of x86-64. These functions only read. */
#ifndef PERF_BPF_SKEL_STALL_X86_H
#define PERF_BPF_SKEL_STALL_X86_H

#include "../lock/memory.h"

#define NR_FUTEX		202
#define USER64_CS		0x33
/* A struct pt_regs starts with the general registers. */
#define NR_GENERAL_REGISTERS	15

struct pt_regs___stall {
	unsigned long dx, si, di, orig_ax, ip, sp;
} __attribute__((preserve_access_index));

struct task_struct___x86 {
	struct thread_struct___x86 {
		unsigned long sp;
	} __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

#define regs_at(address)	bpf_core_cast((void *)(address), struct pt_regs___stall)

/* The stack pointer of a task that is off its CPU. Its callee-saved registers lie above that. */
static __always_inline __u64 saved_stack_pointer(__u64 task)
{
	return bpf_core_cast((void *)task, struct task_struct___x86)->thread.sp;
}

static __always_inline __u64 instruction_pointer(__u64 regs)
{
	return regs_at(regs)->ip;
}

/* The first arguments of futex(2). */
struct futex_call {
	__u64 uaddr;
	__u32 op;
	__u32 value;
};

/* Do a task's user registers, at @regs, say that it is in the futex(2) of a 64-bit program? */
static __always_inline bool read_futex_call(__u64 regs, struct futex_call *call)
{
	struct pt_regs___stall *fields = regs_at(regs);

	if (fields->orig_ax != NR_FUTEX)
		return false;
	call->uaddr = fields->di;
	call->op = fields->si;
	call->value = fields->dx;
	/* Later kernels have cs in a union. It always follows ip. */
	regs += bpf_core_field_offset(fields->ip) + sizeof(fields->ip);
	return (__u16)read_u32(regs) == USER64_CS;
}

#endif /* PERF_BPF_SKEL_STALL_X86_H */
