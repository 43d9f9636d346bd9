/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels that the BPF programs behind lock terms must know of.
 * Each is detected by feature, never by kernel version. The versions below are those
 * known to need a case. util/lock/kernel/compat.c has the differences that user space settles.
 */
#ifndef PERF_BPF_SKEL_LOCK_COMPAT_H
#define PERF_BPF_SKEL_LOCK_COMPAT_H

/**
 * compound_head_of - the first struct page of the allocation that @page is in
 * @page: the address of a struct page
 * @info: its compound_head field, or on 7.3 its compound_info
 *
 * Bit 0 of @info marks a tail page. The rest is the address of the head, or on 7.3 with
 * CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP a mask that makes @page into it. Such a mask has
 * its upper 32 bits set, which no address in the vmemmap has. User space calls this too.
 */
static __always_inline __u64 compound_head_of(__u64 page, __u64 info)
{
	if (!(info & 1))
		return page;
	return info >> 32 == ~0U ? page & info : info - 1;
}

#ifdef __bpf__

#include <bpf/bpf_core_read.h>

/* The kernel's macros are not in BTF. These are the same from 6.1 to 7.3. */
#define PF_VCPU		1
#define PF_KTHREAD	0x00200000
#define LCB_F_READ	2

/* Only a kernel with CONFIG_LOCK_TRACKER has these. */
extern int bpf_lock_tracker_read(void *holds, __u32 holds__sz) __ksym __weak;
extern int bpf_lock_tracker_read_task(struct task_struct *task, void *holds,
				      __u32 holds__sz) __ksym __weak;
extern int bpf_lock_tracker_read_times(struct task_struct *task, void *holds, __u32 holds__sz,
				       void *times, __u32 times__sz) __ksym __weak;

/*
 * Look up @key in @map, which user space has created only if the constant @created is true.
 * Kernels before 6.8 verify a global function even if nothing calls it, so the test has to
 * be at each lookup. An object that always has its maps defines LOCK_MAPS_ALWAYS_CREATED.
 */
static __always_inline void *lookup_if(bool created, void *map, __u32 key)
{
	return created ? bpf_map_lookup_elem(map, &key) : NULL;
}

/* The constant is volatile, so to evaluate it would cost each hook a load. */
#ifdef LOCK_MAPS_ALWAYS_CREATED
#define lookup_if(created, map, key)	lookup_if(true || (created), map, key)
#endif

/* Kernels without CONFIG_RT_MUTEXES, and older ones, lack this bit. */
struct task_struct___rt {
	unsigned int sched_rt_mutex:1;
} __attribute__((preserve_access_index));

/* Is the current task between rt_mutex_pre_schedule() and rt_mutex_post_schedule()? */
static __always_inline bool current_schedules_for_rt_mutex(void)
{
	struct task_struct___rt *task = (void *)bpf_get_current_task();

	return bpf_core_field_exists(task->sched_rt_mutex) &&
	       BPF_CORE_READ_BITFIELD_PROBED(task, sched_rt_mutex);
}

#endif /* __bpf__ */
#endif /* PERF_BPF_SKEL_LOCK_COMPAT_H */
