// SPDX-License-Identifier: GPL-2.0
/*
 * Every difference between kernels that user space handles for lock terms. Each is detected by
 * feature, never by kernel version. The versions below are those known to need a case.
 * bpf_skel/lock/compat.h has the differences that BPF programs must know of, and
 * bpf_skel/lock/function-table.h the lock functions that only some kernels have.
 */
#include <errno.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include <linux/kernel.h>

#include "compat.h"
#include "kernel.h"

/* Refuse a kernel that lacks what every lock term needs. */
int lock_compat__check(const struct lock_kernel *kernel, const char *who)
{
	if (!lock_kernel__has_function(kernel, "bpf_cast_to_kern_ctx"))
		return lock__error(who,
				   "this kernel lacks bpf_cast_to_kern_ctx(), which BPF filters need.\n"
				   "Boot Linux 6.2 or later.");
	if (!lock_kernel__has_function(kernel, "bpf_probe_read_kernel"))
		return lock__error(who,
				   "this kernel lacks bpf_probe_read_kernel().\n"
				   "Boot one that has CONFIG_BPF_EVENTS=y.");
	return 0;
}

/*
 * The symbols at the start and end of each range of the kernel's own code. On 6.18 and
 * later, kallsyms can give the type T to variables, so only the address tells code from
 * data. The symbols of modules have the right types.
 */
const char * const lock_compat__text[NR_TEXT_RANGES][2] = {
	{ "_stext", "_etext" }, { "_sinittext", "_einittext" },
};

/*
 * The offset of the pointer to the first waiter in struct @type, or -1. On 7.3, a
 * mutex, an rwsem and a semaphore have that in place of a wait_list.
 */
int lock_compat__first_waiter(const struct lock_kernel *kernel, const char *type)
{
	return lock_kernel__offset(kernel, type, "first_waiter");
}

/*
 * An x86 guest without paravirt spinlocks spins with test-and-set, and never queues. Return
 * why a spinlock cannot be trusted to show its waiters on this kernel, or NULL if it can.
 */
const char *lock_compat__why_spinners_hide(struct lock_kernel *kernel)
{
	u64 key = lock_symbols__variable(kernel, "virt_spin_lock_key");

	if (!lock_symbols__variable(kernel, "init_task") &&
	    lock_kernel__fact(kernel, LOCK_FACT_GUEST, "") > 0)
		return "in a guest that depends on virt_spin_lock_key, which cannot be read.\n"
		       NEEDS_KALLSYMS;
	if (key && lock_kernel__read(kernel, key, sizeof(s32)))
		return "this guest uses test-and-set spinlocks (virt_spin_lock_key), "
		       "which do not record their waiters";
	return NULL;
}

/*
 * On 7.3, RCU Tasks Trace is an SRCU domain, and synchronize_rcu_tasks_trace() is an
 * inline call of synchronize_srcu(). Return the name of that domain, or NULL.
 */
const char *lock_compat__rcu_trace_domain(const struct lock_kernel *kernel)
{
	return lock_kernel__offset(kernel, "task_struct", "trc_reader_scp") < 0 ? NULL :
	       "rcu_tasks_trace_srcu_struct";
}

/* The offset of what compound_head_of() takes in a struct page, or -1. 7.3 has a new name. */
int lock_compat__compound_info(const struct lock_kernel *kernel)
{
	return max(lock_kernel__offset(kernel, "page", "compound_head"),
		   lock_kernel__offset(kernel, "page", "compound_info"));
}

/* Can a fentry program be preempted, which makes the kernel skip it, and is there kprobe.multi? */
bool lock_compat__wants_kprobes(struct lock_kernel *kernel)
{
	/* The kernel's enum is anonymous. From this mode on, a task is preemptible anywhere. */
	const int preempt_dynamic_full = 2;
	u64 mode;

	if (!lock_kernel__has_function(kernel, "preempt_schedule") ||
	    !lock_kernel__has_function(kernel, "register_fprobe_ips") ||
	    !kernel->arch->has_kprobe_hooks)
		return false;
	mode = kernel->layouts.rt ? 0 : lock_symbols__variable(kernel, "preempt_dynamic_mode");
	return !mode || (s32)lock_kernel__read(kernel, mode, sizeof(s32)) >= preempt_dynamic_full;
}

/*
 * On 6.18 and 7.3, fprobe, which is behind kprobe.multi too, runs from the function graph
 * tracer. Some of those kernels call its handlers in an RCU read section and some do not.
 */
bool lock_compat__fprobe_may_use_rcu(const struct lock_kernel *kernel)
{
	return lock_kernel__fact(kernel, LOCK_FACT_SIZE, "fprobe_hlist") > 0;
}

/*
 * On 7.3, a program on a syscalls: tracepoint may sleep, and so can be preempted. The kernel
 * then skips it for the other tasks of that CPU, and keeps their events. Only the running
 * kernel can be asked this, as it takes loading such a program.
 */
bool lock_compat__syscall_filters_fail_open(void)
{
	const struct bpf_insn keep[] = { BPF_MOV64_IMM(BPF_REG_0, 1), BPF_EXIT_INSN() };
	int program;

	LIBBPF_OPTS(bpf_prog_load_opts, opts, .prog_flags = BPF_F_SLEEPABLE);

	program = bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NULL, "GPL", keep, ARRAY_SIZE(keep),
				&opts);
	if (program >= 0)
		close(program);
	/* Any other error leaves the question open, so assume the worse. */
	return program != -EINVAL;
}

/*
 * Return the offset of the preempt count in a task, or else its per-CPU address, or 0. Set
 * *@interrupt_mask to its bits that are set in a handler of an NMI, an interrupt or a softirq.
 * On x86, 6.12 has the count in pcpu_hot. 7.3 counts the disabling of interrupts in it, and has the
 * bits of the handlers above that.
 */
u64 lock_compat__preempt_count(struct lock_kernel *kernel, u32 *interrupt_mask)
{
	int offset = lock_kernel__offset(kernel, "pcpu_hot", "preempt_count");
	int in_task = lock_kernel__offset(kernel, "thread_info", "preempt_count");
	u64 count = lock_symbols__variable(kernel, offset < 0 ? "__preempt_count" : "pcpu_hot");

	*interrupt_mask = lock_symbols__variable(kernel, "local_interrupt_disable_state") ?
			  0x1f000100 : 0x00ff0100;
	if (in_task > 0)
		return in_task;
	return count ? count + max(offset, 0) : 0;
}

/* Where a dentry is on its inode's list. On 7.3 the union that has that member has no name. */
int lock_compat__d_alias(const struct lock_kernel *kernel)
{
	return max(lock_kernel__offset(kernel, "dentry", "d_u.d_alias"),
		   lock_kernel__offset(kernel, "dentry", "d_alias"));
}

/* A slab cache's pointers to per-CPU structs. 6.12 has the first, 6.18 both, and 7.3 the second. */
const char * const lock_compat__per_cpu_slabs[] = { "cpu_slab", "cpu_sheaves", NULL };
