/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between kernels. compat.c describes each. */
#ifndef PERF_LOCK_KERNEL_COMPAT_H
#define PERF_LOCK_KERNEL_COMPAT_H

#include <stdbool.h>
#include <linux/types.h>

struct lock_kernel;

#define NR_TEXT_RANGES	2

extern const char * const lock_compat__text[NR_TEXT_RANGES][2];
extern const char * const lock_compat__per_cpu_slabs[];

int lock_compat__check(const struct lock_kernel *kernel, const char *who);
int lock_compat__first_waiter(const struct lock_kernel *kernel, const char *type);
const char *lock_compat__why_spinners_hide(struct lock_kernel *kernel);
const char *lock_compat__rcu_trace_domain(const struct lock_kernel *kernel);
int lock_compat__compound_info(const struct lock_kernel *kernel);
int lock_compat__d_alias(const struct lock_kernel *kernel);
bool lock_compat__wants_kprobes(struct lock_kernel *kernel);
bool lock_compat__fprobe_may_use_rcu(const struct lock_kernel *kernel);
bool lock_compat__syscall_filters_fail_open(void);
u64 lock_compat__preempt_count(struct lock_kernel *kernel, u32 *interrupt_mask);

#endif /* PERF_LOCK_KERNEL_COMPAT_H */
