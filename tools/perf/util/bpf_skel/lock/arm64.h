/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF programs know of arm64. x86.h says what each name is for. */
#ifndef PERF_BPF_SKEL_LOCK_ARM64_H
#define PERF_BPF_SKEL_LOCK_ARM64_H

/*
 * The kernel takes a BPF program's load from a user address, such as NULL, for an ordinary page
 * fault. Unless it knows that the context is atomic, it then sleeps for mmap_lock, even under the
 * runqueue's lock. This bit chooses the kernel's page tables, where a fault goes straight to the
 * exception handler. With it, a user address is one that nothing maps.
 */
#define TTBR1_BIT		(1ULL << 55)
/* No field that is read is this far into its struct. */
#define MAX_FIELD_OFFSET	(1 << 16)

/* Left to itself, clang would keep the constant on the stack, of which there is little. */
static __always_inline __u64 guard_word(__u64 addr)
{
	__u64 bit;

	asm ("%1 = %2 ll; %0 |= %1" : "+r" (addr), "=&r" (bit) : "i" (TTBR1_BIT));
	return addr;
}

/* container_of(NULL) is just below 0, from where an offset would lead back to user space. */
static __always_inline __u64 guard_struct(__u64 addr)
{
	__s64 is_kernel = (__s64)((addr & (addr + MAX_FIELD_OFFSET)) << 8) >> 63;

	/* A branch for each struct would multiply the paths that the verifier walks. */
	barrier_var(is_kernel);
	return guard_word(addr & is_kernel);
}

#define follow(pointer)		struct_at(as_number((__u64)(pointer)), typeof(*(pointer)))

/* BPF has no barrier instruction, but an exchange is a full one. */
static __always_inline void order_memory(void)
{
	volatile __u64 unused = 0;

	__sync_lock_test_and_set(&unused, 0);
}

/* bpf_tracing.h has the suffix ___arm64. */
struct pt_regs___aarch64 {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	int syscallno;
} __attribute__((preserve_access_index));

static __always_inline __u64 kprobe_argument(void *ctx, bool second)
{
	struct pt_regs___aarch64 *regs = ctx;

	return second ? regs->regs[1] : regs->regs[0];
}

/* A function signs its link register only after it has called ftrace. */
static __always_inline __u64 kprobe_return_address(void *ctx)
{
	return ((struct pt_regs___aarch64 *)ctx)->regs[30];
}

/*
 * After the arguments, the trampoline keeps the result, x19 and x20, and maybe a word of padding.
 * Then come two frame records, the function's and its caller's, and the first points to the second.
 */
static __always_inline __u64 fexit_return_offset(void *ctx)
{
	__u64 start = as_number((__u64)ctx), record = 2 * sizeof(__u64);
	__u64 frame = start + (bpf_get_func_arg_cnt(ctx) + 3) * sizeof(__u64);

	frame += frame % record;
	/* Later kernels may keep more. */
	if (read_u64(frame) != frame + record)
		frame += record;
	return frame + record + sizeof(__u64) - start;
}

static __always_inline __u64 code_address(__u32 low_half, __u64 start)
{
	return low_half ? start + (__u32)(low_half - start) : 0;
}

#define NR_GENERAL_REGISTERS	29

#define preempt_count_base()	bpf_get_current_task()

static __always_inline __u64 instruction_pointer(__u64 regs)
{
	return struct_at(regs, struct pt_regs___aarch64)->pc;
}

static __always_inline __u64 stack_pointer_of(__u64 regs)
{
	return struct_at(regs, struct pt_regs___aarch64)->sp;
}

struct task_struct___arm64 {
	struct thread_struct___arm64 {
		struct cpu_context___arm64 {
			unsigned long sp;
		} __attribute__((preserve_access_index)) cpu_context;
	} __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

/* __schedule() uses the callee-saved registers, and so has put those of its callers above this. */
static __always_inline __u64 saved_stack_pointer(__u64 task)
{
	return struct_at(task, struct task_struct___arm64)->thread.cpu_context.sp;
}

static __always_inline bool read_futex_call(__u64 regs, __u64 *uaddr, __u32 *op, __u32 *value)
{
	struct pt_regs___aarch64 *fields = struct_at(regs, struct pt_regs___aarch64);
	const int nr_futex = 98, psr_mode32_bit = 0x10;

	if (fields->syscallno != nr_futex || fields->pstate & psr_mode32_bit)
		return false;
	*uaddr = fields->orig_x0;
	*op = fields->regs[1];
	*value = fields->regs[2];
	return true;
}

#endif /* PERF_BPF_SKEL_LOCK_ARM64_H */
