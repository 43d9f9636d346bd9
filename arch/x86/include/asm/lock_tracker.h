/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A calling convention for the lock tracker in which the callee preserves all
 * registers. An ordinary call would make the compiler save registers on entry
 * to each lock function, even while the tracker is off and the call is skipped.
 */
#ifndef _ASM_X86_LOCK_TRACKER_H
#define _ASM_X86_LOCK_TRACKER_H

#include <linux/compiler_attributes.h>
#include <linux/stringify.h>
#include <asm/asm.h>

#if __has_attribute(__zero_call_used_regs__)
#define __lock_tracker_abi \
	__attribute__((__no_caller_saved_registers__, __zero_call_used_regs__("skip")))
#else
#define __lock_tracker_abi	__no_caller_saved_registers
#endif

/* Call @function(LOCK_TRACKER_ENTRY(@lock, @hold)). @hold must be a compile-time constant. */
#define arch_lock_tracker_call(function, lock, hold)					\
({											\
	asm volatile("push %%rdi\n\t"							\
		     "lea %c[bits](, %%rdi, %c[scale]), %%rdi\n\t"			\
		     "call " __stringify(function) "\n\t"				\
		     "pop %%rdi"							\
		     : ASM_CALL_CONSTRAINT						\
		     : "D" (lock), [bits] "i" (hold), [scale] "i" (1 << LOCK_TRACKER_SHIFT)	\
		     : "cc", "memory");							\
})

#endif /* _ASM_X86_LOCK_TRACKER_H */
