/* SPDX-License-Identifier: GPL-2.0 */
/* What PERF_SAMPLE_DATA_FOLIO needs of arm64. */
#ifndef __ASM_PERF_DATA_FOLIO_H
#define __ASM_PERF_DATA_FOLIO_H

#include <linux/efi.h>
#include <linux/sched.h>
#include <uapi/linux/perf_data_folio.h>
#include <asm/memory.h>
#include <asm/processor.h>

/*
 * Return what to look up in the page tables for the data address @addr, or 0 for nothing. Any
 * context.
 *
 * User space and the kernel have separate tables, and a walk ignores the bits that choose between
 * them. It would find a user's page for a kernel address, and in a kernel thread the reverse. Nor
 * is it safe to walk the kernel's tables: they are freed with no IPI and no grace period, so having
 * IRQs off does not keep them. So all that *@folio says of a kernel address is that it is one.
 */
static __always_inline unsigned long arch_perf_folio_address(unsigned long addr, u64 *folio)
{
	if (is_ttbr1_addr(addr)) {
		*folio = PERF_FOLIO_OTHER;
		return 0;
	}
	addr = untagged_addr(addr);
	/* EFI's tables map devices with entries that are not special. */
	return current->mm && !mm_is_efi(current->mm) && is_ttbr0_addr(addr) ? addr : 0;
}

#endif /* __ASM_PERF_DATA_FOLIO_H */
