/* SPDX-License-Identifier: GPL-2.0 */
/* What the lock tracker needs of x86-64. */
#ifndef _ASM_X86_LOCK_TRACKER_H
#define _ASM_X86_LOCK_TRACKER_H

#include <linux/compiler_attributes.h>
#include <linux/static_call_types.h>
#include <asm/asm.h>

/* The clocksource that counts as get_cycles() does, and its rate. */
#define LOCK_TRACKER_CYCLES_ID	CSID_X86_TSC
#define lock_tracker_cycles_khz	tsc_khz

/*
 * A calling convention in which the callee preserves all registers. An ordinary call would make
 * the compiler save registers on entry to each lock function, even while the tracker is off and
 * the call is skipped.
 */
#if __has_attribute(__no_caller_saved_registers__)

#if __has_attribute(__zero_call_used_regs__)
#define __lock_tracker_abi \
	__attribute__((__no_caller_saved_registers__, __zero_call_used_regs__("skip")))
#else
#define __lock_tracker_abi	__no_caller_saved_registers
#endif

/* Make the static call @name with LOCK_TRACKER_ENTRY(@lock, @hold). @hold must be a constant. */
#define arch_lock_tracker_call(name, lock, hold)					\
({											\
	__STATIC_CALL_ADDRESSABLE(name);						\
	asm volatile("push %%rdi\n\t"							\
		     "lea %c[bits](, %%rdi, %c[scale]), %%rdi\n\t"			\
		     "call " STATIC_CALL_TRAMP_STR(name) "\n\t"				\
		     "pop %%rdi"							\
		     : ASM_CALL_CONSTRAINT						\
		     : "D" (lock), [bits] "i" (hold), [scale] "i" (1 << LOCK_TRACKER_SHIFT)	\
		     : "cc", "memory");							\
})

/*
 * Make the static call @name with @entry and @ip. A lock function has no more use for the lock's
 * address by then, so that is not kept. Clang's callee does not preserve its arguments.
 */
#define arch_lock_tracker_call_ip(name, entry, ip)					\
({											\
	unsigned long __entry = (entry), __ip = (ip);					\
											\
	__STATIC_CALL_ADDRESSABLE(name);						\
	asm volatile("call " STATIC_CALL_TRAMP_STR(name)				\
		     : ASM_CALL_CONSTRAINT, "+D" (__entry), "+S" (__ip)			\
		     : : "cc", "memory");						\
})

#endif /* __no_caller_saved_registers__ */

#endif /* _ASM_X86_LOCK_TRACKER_H */
