/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PERF_SAMPLE_DATA_FOLIO: find the size and type of the folio that is mapped by the
 * leaf entry at which perf_get_pgtable_size()'s page-table walk ends.
 *
 * All of this runs with IRQs off, in any context up to NMI. That keeps the page
 * tables from being freed, but nothing pins the folio: a reference would make a split
 * or a migration fail, and dropping it could free the folio from NMI. So only the
 * memmap is read, and the result is used if neither the page's compound head nor the
 * page-table entry has changed afterwards.
 *
 * A CPU that flushes the kernel's mappings with no IPI, as with AMD's INVLPGB, can free
 * a kernel page table under the walk. The page size is then wrong as well as the folio,
 * and pfn_valid() keeps the memmap from being overrun.
 *
 * The functions are inline so that they compile away where the walk's @folio is NULL.
 */
#ifndef _KERNEL_EVENTS_DATA_FOLIO_H
#define _KERNEL_EVENTS_DATA_FOLIO_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/pgtable.h>
#include <linux/sizes.h>
#include <linux/unaligned.h>
#include <linux/compat-6.12.h>
#include <uapi/linux/perf_data_folio.h>

#ifdef CONFIG_ARM64
#include <asm/perf_data_folio.h>
#else
static __always_inline unsigned long arch_perf_folio_address(unsigned long addr, u64 *folio)
{
	return addr;
}
#endif

#ifdef CONFIG_PERF_DATA_FOLIO

#define PERF_SAMPLE_EXTRA	PERF_SAMPLE_DATA_FOLIO

/* Tests raw @flags, as folio_test_*() can BUG on a page that has just become a tail page. */
static __always_inline u64 perf_folio_type(const struct folio *folio, unsigned long flags)
{
	unsigned long mapping = (unsigned long)READ_ONCE(folio->mapping);

	/* folio_test_hugetlb() is safe: it reads page_type, and asserts nothing. */
	if (folio_test_hugetlb(folio))
		return PERF_FOLIO_HUGETLB;
	/* A shared DAX page has FOLIO_MAPPING_ANON's bit for another reason. */
	if (data_race(is_zone_device_page(&folio->page)))
		return PERF_FOLIO_OTHER;
	if (mapping & FOLIO_MAPPING_ANON)
		return PERF_FOLIO_ANON;
	if (!mapping || mapping & FOLIO_MAPPING_FLAGS)
		return is_huge_zero_folio(folio) ? PERF_FOLIO_ZERO : PERF_FOLIO_OTHER;
	return flags & BIT(PG_swapbacked) ? PERF_FOLIO_SHMEM : PERF_FOLIO_FILE;
}

/*
 * The direct map also covers offline memory, whose memmap is garbage and can go at
 * any time. pfn_to_online_page() may take a reference, and so will not do.
 */
static __always_inline bool perf_folio_is_online(unsigned long pfn)
{
#ifdef CONFIG_MEMORY_HOTPLUG
	struct mem_section *section = __pfn_to_section(pfn);

	return online_section(section) && !online_device_section(section);
#else
	return true;
#endif
}

/*
 * Return the size of @page's folio, ORed with its enum perf_folio_type. @user says
 * that @page is mapped to user space, and so was in a folio a moment ago. A kernel
 * mapping does not keep its page allocated, so that page can be anything.
 */
static __always_inline u64 perf_folio_of_page(const struct page *page, bool user)
{
	const struct folio *folio = page_folio(page);
	unsigned long flags = perf_folio_flags(folio), order;
	u64 type = user ? perf_folio_type(folio, flags) : PERF_FOLIO_OTHER;

	/* A base page joins a large folio only after being freed, which changes its PTE. */
	if (&folio->page == page && !(flags & BIT(PG_head)))
		return PAGE_SIZE | type;
	order = READ_ONCE(folio->_flags_1) & 0xff;

	/* A split gives the tails their new heads before it changes the old head. */
	smp_rmb();
	if (unlikely(page_folio(page) != folio || !(perf_folio_flags(folio) & BIT(PG_head))))
		return PERF_FOLIO_UNKNOWN;
	/*
	 * A user mapping is removed before a split begins, which the caller sees when it reads
	 * the entry again. A kernel mapping stays, so check that the order makes sense.
	 */
	if (!user && (order >= BITS_PER_LONG - PAGE_SHIFT || (page - &folio->page) >> order))
		return PERF_FOLIO_UNKNOWN;
	return PAGE_SIZE << (order % BITS_PER_LONG) | type;
}

static noinline u64 perf_folio_of_kernel_pfn(unsigned long pfn)
{
	if (!pfn_valid(pfn) || !perf_folio_is_online(pfn))
		return PERF_FOLIO_OTHER;
	return perf_folio_of_page(pfn_to_page(pfn), false);
}

/* The walk ignores the top bits, so a non-canonical address can lead into the kernel too. */
static __always_inline bool perf_is_kernel_address(unsigned long addr)
{
	return unlikely(addr >= TASK_SIZE_MAX);
}

/* An entry in user space that is not special has a struct page. */
static __always_inline u64 perf_folio_of_pfn(unsigned long pfn, unsigned long addr)
{
	if (perf_is_kernel_address(addr))
		return perf_folio_of_kernel_pfn(pfn);
	return perf_folio_of_page(pfn_to_page(pfn), true);
}

/*
 * Set *@folio from @pte, which was read from @ptep. As in vm_normal_page(), the struct page of a
 * special entry, if there is one, must not be looked at.
 */
static __always_inline void perf_folio_of_pte(u64 *folio, pte_t *ptep, pte_t pte,
					      unsigned long addr)
{
	unsigned long pfn = pte_pfn(pte);
	pte_t now;

	if (!folio || !pte_present(pte))
		return;
	if (unlikely(pte_special(pte))) {
		*folio = is_zero_pfn(pfn) ? PAGE_SIZE | PERF_FOLIO_ZERO : PERF_FOLIO_OTHER;
		return;
	}
	*folio = perf_folio_of_pfn(pfn, addr);

	/* Read the memmap before rereading the PTE, whose accessed and dirty bits may change. */
	smp_rmb();
	now = ptep_get_lockless(ptep);
	if (unlikely(!pte_same(now, pte)) && (!pte_present(now) || pte_pfn(now) != pfn))
		*folio = PERF_FOLIO_UNKNOWN;
}

static __always_inline void perf_folio_of_pmd(u64 *folio, pmd_t *pmdp, pmd_t pmd,
					      unsigned long addr)
{
	unsigned long pfn = pmd_pfn(pmd);
	pmd_t now;

	if (!folio)
		return;
	if (unlikely(pmd_special(pmd))) {
		*folio = is_huge_zero_pmd(pmd) ? PMD_SIZE | PERF_FOLIO_ZERO : PERF_FOLIO_OTHER;
		return;
	}
	*folio = perf_folio_of_pfn(pfn + PHYS_PFN(addr & ~PMD_MASK), addr);

	/* As for a PTE. */
	smp_rmb();
	now = pmdp_get_lockless(pmdp);
	if (unlikely(!pmd_same(now, pmd)) &&
	    (!pmd_present(now) || !pmd_leaf(now) || pmd_pfn(now) != pfn))
		*folio = PERF_FOLIO_UNKNOWN;
}

static __always_inline void perf_folio_of_pud(u64 *folio, pud_t *pudp, pud_t pud,
					      unsigned long addr)
{
	unsigned long pfn = pud_pfn(pud);
	pud_t now;

	if (!folio)
		return;
	if (unlikely(pud_special(pud))) {
		*folio = PERF_FOLIO_OTHER;
		return;
	}
	*folio = perf_folio_of_pfn(pfn + PHYS_PFN(addr & ~PUD_MASK), addr);

	/* As for a PTE. */
	smp_rmb();
	now = pudp_get(pudp);
	if (unlikely(!pud_same(now, pud)) &&
	    (!pud_present(now) || !pud_leaf(now) || pud_pfn(now) != pfn))
		*folio = PERF_FOLIO_UNKNOWN;
}

/*
 * Must the folio's size be withheld? Folio sizes in the direct map would tell an
 * unprivileged process where in physical memory its own pages are. Events may
 * share one perf_sample_data, so a size found for one event can reach another that
 * has exclude_kernel. Hence the test of the registers as well as of the event.
 */
static __always_inline bool perf_folio_is_secret(struct perf_event *event, struct pt_regs *regs,
						 unsigned long addr)
{
	return perf_is_kernel_address(addr) && (event->attr.exclude_kernel || user_mode(regs));
}

#else /* !CONFIG_PERF_DATA_FOLIO */

#define PERF_SAMPLE_EXTRA	0ULL

static inline void perf_folio_of_pte(u64 *folio, pte_t *ptep, pte_t pte, unsigned long addr) { }
static inline void perf_folio_of_pmd(u64 *folio, pmd_t *pmdp, pmd_t pmd, unsigned long addr) { }
static inline void perf_folio_of_pud(u64 *folio, pud_t *pudp, pud_t pud, unsigned long addr) { }

static inline bool perf_folio_is_secret(struct perf_event *event, struct pt_regs *regs,
					unsigned long addr)
{
	return true;
}

#endif /* CONFIG_PERF_DATA_FOLIO */

/* Nonzero if @sample_type has PERF_SAMPLE_DATA_FOLIO; always 0 without CONFIG_PERF_DATA_FOLIO. */
#define perf_wants_folio(sample_type)	((sample_type) & PERF_SAMPLE_EXTRA)

/* The folio comes from the walk for the page size, and of the same address. */
static inline bool perf_folio_sample_type_is_valid(u64 sample_type)
{
	return !perf_wants_folio(sample_type) || sample_type & PERF_SAMPLE_DATA_PAGE_SIZE;
}

static __always_inline u64 __perf_get_page_size(unsigned long addr, u64 *folio);

/* Fill in data_page_size and data_folio from a single page-table walk. Any context. */
static noinline void perf_sample_save_folio(struct perf_sample_data *data,
					    struct perf_event *event, struct pt_regs *regs)
{
	u64 folio = PERF_FOLIO_NONE;
	unsigned long addr = arch_perf_folio_address(data->addr, &folio);

	data->data_page_size = __perf_get_page_size(addr, &folio);
	if (data->data_page_size && (!folio || perf_folio_is_secret(event, regs, addr)))
		folio = PERF_FOLIO_OTHER;
	if (!IS_ENABLED(CONFIG_PAGE_SIZE_4KB) && PERF_FOLIO_SIZE(folio))
		folio |= ilog2(PAGE_SIZE / SZ_4K) << 8;
	data->data_folio = folio;
	data->sample_flags |= PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_DATA_FOLIO;
}

/* perf_output_put() calls memcpy(), which would cost as much as finding the folio. */
static __always_inline void perf_output_folio(struct perf_output_handle *handle, u64 folio)
{
	if (unlikely(handle->size <= sizeof(folio))) {
		perf_output_put(handle, folio);
		return;
	}
	put_unaligned(folio, (u64 *)handle->addr);
	handle->addr += sizeof(folio);
	handle->size -= sizeof(folio);
}

#endif /* _KERNEL_EVENTS_DATA_FOLIO_H */
