/* SPDX-License-Identifier: GPL-2.0 */
/* How BPF programs read the kernel's memory, and the constants that say where things are in it. */
#ifndef PERF_BPF_SKEL_LOCK_MEMORY_H
#define PERF_BPF_SKEL_LOCK_MEMORY_H

#include <bpf/bpf_core_read.h>

#include "compat.h"
#include "layout.h"

const volatile struct lock_layouts lock_layouts;

/* Like READ_ONCE(), and on the left of an assignment like WRITE_ONCE(). */
#define ONCE(place)	(*(volatile typeof(place) *)&(place))

/*
 * Read kernel memory at any address; what is not mapped reads as 0. The cast makes this a
 * load with an exception handler, for a fraction of bpf_probe_read_kernel()'s cost. Such a pointer
 * is made only by these macros, or by follow(), as some architectures have to guard the address.
 */
#define struct_at(addr, type)	bpf_core_cast((void *)guard_struct(addr), type)
#define kernel_word(addr)	bpf_core_cast((void *)guard_word(addr), struct timespec64)
#define read_u64(addr)		(*(volatile __u64 *)kernel_word(addr))
#define read_u32(addr)		(*(volatile __u32 *)kernel_word(addr))

/* The verifier allows no arithmetic on a pointer, but takes its negation for a number. */
static __always_inline __u64 as_number(__u64 pointer)
{
	asm ("%0 = -%0; %0 = -%0" : "+r" (pointer));
	return pointer;
}

/* x86.h compiles anywhere. Other architectures use nothing of it but the guards. */
#ifdef __TARGET_ARCH_arm64
#include "arm64.h"
#else
#include "x86.h"
#endif

/* The time from @start to @now. The clock of BPF can seem to go back a little. */
static __always_inline __u64 time_since(__u64 start, __u64 now)
{
	return (__s64)(now - start) < 0 ? 0 : now - start;
}

#endif /* PERF_BPF_SKEL_LOCK_MEMORY_H */
