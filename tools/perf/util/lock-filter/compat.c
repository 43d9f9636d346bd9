// SPDX-License-Identifier: GPL-2.0
/*
 * Every difference between kernels that user space settles for lock terms. Each is told
 * by what the running kernel has, never by its version. The versions below are those
 * known to need a case. bpf_skel/compat.h has the differences that BPF programs must know
 * of, and bpf_skel/lock-functions.h the lock functions that come and go.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include <linux/kernel.h>
#include <sys/utsname.h>

#include "internal.h"

#ifdef __x86_64__
#include "arch/x86/util/cpuid.h"
#endif

/* preempt_dynamic_full, from which on a running task can be preempted anywhere. */
#define FULL_PREEMPTION	2

/**
 * lock_compat__check_machine - refuse an architecture whose addresses we would misread
 * @term: in whose name errors are reported
 *
 * We take an address to be the kernel's if its top bit is set, and pack one into a word
 * by dropping top bits that are all alike. On ppc64 and LoongArch kernel addresses start
 * with 0xc0 or 0x90, and on s390 with 0x00.
 */
int lock_compat__check_machine(const struct lock_term *term)
{
	static const char * const machines[] = { "x86_64", "aarch64", "riscv64" };
	struct utsname uts = {};

	uname(&uts);
	for (size_t i = 0; sizeof(long) == 8 && i < ARRAY_SIZE(machines); i++) {
		if (!strcmp(uts.machine, machines[i]))
			return 0;
	}
	return lock_term__error(term,
				"lock terms do not know the kernel addresses of a %zu-bit perf on %s.\n"
				"They need a 64-bit perf on x86_64, aarch64 or riscv64. Here, use perf lock contention.",
				8 * sizeof(long), uts.machine);
}

/* Refuse a kernel that lacks what every lock term needs. */
int lock_compat__check_kernel(const struct lock_kernel *kernel, const struct lock_term *term)
{
	if (!lock_kernel__has_function(kernel, "bpf_cast_to_kern_ctx"))
		return lock_term__error(term,
					"this kernel lacks bpf_cast_to_kern_ctx(), which BPF filters need.\n"
					"Boot Linux 6.2 or later.");
	if (!lock_kernel__has_function(kernel, "bpf_probe_read_kernel"))
		return lock_term__error(term,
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

/* The offset of what compound_head_of() takes in a struct page, or -1. 7.3 has a new name. */
int lock_compat__compound_info(const struct lock_kernel *kernel)
{
	return max(lock_kernel__offset(kernel, "page", "compound_head"),
		   lock_kernel__offset(kernel, "page", "compound_info"));
}

/*
 * The offset of the pointer to the first waiter in struct @type, or -1. On 7.3, a
 * mutex, an rwsem and a semaphore have that in place of a wait_list.
 */
int lock_compat__first_waiter(const struct lock_kernel *kernel, const char *type)
{
	return lock_kernel__offset(kernel, type, "first_waiter");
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

/* Can a hook be preempted, which makes the kernel skip it, and is there kprobe.multi? */
bool lock_compat__wants_kprobes(const struct lock_kernel *kernel)
{
	u64 mode;

	if (!lock_kernel__has_function(kernel, "preempt_schedule") ||
	    !lock_kernel__has_function(kernel, "register_fprobe_ips") ||
	    lock_kernel__offset(kernel, "pt_regs", "di") < 0)
		return false;
	mode = kernel->rt ? 0 : lock_symbols__variable("preempt_dynamic_mode");
	return !mode || (s32)lock_peek__word(mode, sizeof(s32)) >= FULL_PREEMPTION;
}

/*
 * On 6.18 and 7.3, fprobe, which is behind kprobe.multi too, runs from the function graph
 * tracer. Some of those kernels call its handlers in an RCU read section and some do not.
 */
bool lock_compat__fprobe_may_use_rcu(const struct lock_kernel *kernel)
{
	return lock_kernel__size(kernel, "fprobe_hlist");
}

static bool is_x86_guest(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	cpuid(1, 0, &eax, &ebx, &ecx, &edx);
	return ecx >> 31;
#else
	return false;
#endif
}

/* Why a spinlock cannot be trusted to show its waiters here, or NULL if it can. */
const char *lock_compat__spinners_hide(void)
{
	u64 key = lock_symbols__variable("virt_spin_lock_key");

	if (!lock_symbols__variable("init_task") && is_x86_guest())
		return "in a guest that depends on virt_spin_lock_key, which cannot be read.\n"
		       NEEDS_KALLSYMS;
	if (key && lock_peek__word(key, sizeof(s32)))
		return "under virt_spin_lock_key, as in this guest, its waiters leave no mark";
	return NULL;
}

/*
 * On 7.3, a program on a syscalls: tracepoint may sleep, and so can be preempted.
 * The kernel then skips it for the other tasks of that CPU, and keeps their events.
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
	/* Any other error leaves the question open. */
	return program != -EINVAL;
}
