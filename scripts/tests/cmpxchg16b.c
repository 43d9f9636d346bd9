// SPDX-License-Identifier: GPL-2.0
/*
 * Succeed if this CPU has no cmpxchg16b, or one that leaves the trap flag alone.
 * QEMU 7.2's takes the flags from an operand of the compare before it.
 */
#include <cpuid.h>
#include <asm/processor-flags.h>

int main(void)
{
	static unsigned __int128 word;
	unsigned long flags, low = 0, high = 0;
	unsigned int eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_CMPXCHG16B))
		return 0;
	asm volatile("pushf; popf; cmp %[trap], %%rbx; cmpxchg16b %[word]; pushf; pop %[flags]"
		     : [flags] "=r" (flags), [word] "+m" (word), "+a" (low), "+d" (high)
		     : [trap] "i" (X86_EFLAGS_TF), "b" (0UL), "c" (0UL) : "cc");
	return !!(flags & X86_EFLAGS_TF);
}
