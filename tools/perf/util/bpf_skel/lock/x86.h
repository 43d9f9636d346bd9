/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs know of x86-64. arm64.h has the same names, and memory.h includes one of
 * the two. These functions only read, and run in any context.
 */
#ifndef PERF_BPF_SKEL_LOCK_X86_H
#define PERF_BPF_SKEL_LOCK_X86_H

/*
 * What to load from in place of @addr, which may be anything, so that a fault has no other effect
 * than a result of 0. The second is for a struct, to which the load adds an offset. The kernel
 * sees to that here.
 */
#define guard_word(addr)	(addr)
#define guard_struct(addr)	(addr)

/* The same for a @pointer that has been read from such a struct, as in follow(task->mm)->owner. */
#define follow(pointer)		(pointer)

/* As smp_rmb() and smp_wmb() together. */
#define order_memory()		barrier()

struct pt_regs___x86 {
	unsigned long dx, si, di, orig_ax, ip, sp;
} __attribute__((preserve_access_index));

/* The first or the @second argument of the function that a kprobe is on. */
static __always_inline __u64 kprobe_argument(void *ctx, bool second)
{
	struct pt_regs___x86 *regs = ctx;

	return second ? regs->si : regs->di;
}

/* The return address of that function. */
static __always_inline __u64 kprobe_return_address(void *ctx)
{
	return read_u64(((struct pt_regs___x86 *)ctx)->sp);
}

/* An ENDBR and a call: this far into a function, its trampoline may return to it. */
#define PAST_FENTRY	9

/*
 * How far above the @ctx of a fexit program the return address of its function is. The trampoline
 * keeps the result and the frame pointer after the arguments. Then comes the return address, if the
 * function has jumped to the trampoline, as on 7.3. If it has called it, that call's comes first.
 */
static __always_inline __u64 fexit_return_offset(void *ctx)
{
	__u64 at = (bpf_get_func_arg_cnt(ctx) + 2) * sizeof(__u64);

	if (read_u64(as_number((__u64)ctx) + at) - bpf_get_func_ip(ctx) <= PAST_FENTRY)
		at += sizeof(__u64);
	return at;
}

/* The address of some code, or 0, from its @low_half. All code is in the 2 GB from @start. */
static __always_inline __u64 code_address(__u32 low_half, __u64 start)
{
	return (__s32)low_half;
}

/* A struct pt_regs starts with the general registers. */
#define NR_GENERAL_REGISTERS	15

/* What the address of the preempt count is relative to. */
#define preempt_count_base()	this_cpu_offset()

static __always_inline __u64 instruction_pointer(__u64 regs)
{
	return struct_at(regs, struct pt_regs___x86)->ip;
}

static __always_inline __u64 stack_pointer_of(__u64 regs)
{
	return struct_at(regs, struct pt_regs___x86)->sp;
}

struct task_struct___x86 {
	struct thread_struct___x86 {
		unsigned long sp;
	} __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

/* The stack pointer of a task that is off its CPU. Its callee-saved registers lie above that. */
static __always_inline __u64 saved_stack_pointer(__u64 task)
{
	return struct_at(task, struct task_struct___x86)->thread.sp;
}

/* Do a task's user registers, at @regs, say that it is in the futex(2) of a 64-bit program? */
static __always_inline bool read_futex_call(__u64 regs, __u64 *uaddr, __u32 *op, __u32 *value)
{
	struct pt_regs___x86 *fields = struct_at(regs, struct pt_regs___x86);
	const int nr_futex = 202, user64_cs = 0x33;

	if (fields->orig_ax != nr_futex)
		return false;
	*uaddr = fields->di;
	*op = fields->si;
	*value = fields->dx;
	/* Later kernels have cs in a union. It always follows ip. */
	regs += bpf_core_field_offset(fields->ip) + sizeof(fields->ip);
	return (__u16)read_u32(regs) == user64_cs;
}

#endif /* PERF_BPF_SKEL_LOCK_X86_H */
