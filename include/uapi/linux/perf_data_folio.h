/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The folio behind a sample's data address. See Documentation/holdfast/abi.rst. */
#ifndef _UAPI_LINUX_PERF_DATA_FOLIO_H
#define _UAPI_LINUX_PERF_DATA_FOLIO_H

/*
 * For perf_event_attr.sample_type, together with PERF_SAMPLE_DATA_PAGE_SIZE. It
 * adds a u64 at the very end of PERF_RECORD_SAMPLE: the folio's size in bytes,
 * ORed with an enum perf_folio_type. The macros below take it apart.
 */
#define PERF_SAMPLE_DATA_FOLIO		(1ULL << 63)

#define PERF_FOLIO_SIZE(value)		((value) & ~0xfffULL)
#define PERF_FOLIO_TYPE(value)		((value) & 0xff)
/* The kernel's base page size, if the folio has a size. Bits 8 to 11 are its order above 4K. */
#define PERF_FOLIO_BASE_PAGE(value)	(4096ULL << ((value) >> 8 & 0xf))

/**
 * enum perf_folio_type - what is mapped at the address
 * @PERF_FOLIO_NONE: nothing: it is unmapped, untouched, swapped out or being
 *		     migrated, or the sample has no address. The size is 0.
 * @PERF_FOLIO_UNKNOWN: the mapping or the folio changed during the lookup. The size is 0.
 * @PERF_FOLIO_ANON: anonymous memory
 * @PERF_FOLIO_FILE: the page cache, or a driver's page that poses as part of it
 * @PERF_FOLIO_SHMEM: tmpfs or shared anonymous memory
 * @PERF_FOLIO_HUGETLB: a hugetlb page, private or shared
 * @PERF_FOLIO_ZERO: the zero page, small or huge
 * @PERF_FOLIO_OTHER: a kernel address, or a driver's or device's memory. The size
 *		      is 0 if the mapping has no folio behind it, and for a kernel
 *		      address unless exclude_kernel is clear and the sample is from kernel mode.
 *		      On arm64, a kernel address has neither this size nor a page size.
 */
enum perf_folio_type {
	PERF_FOLIO_NONE		= 0,
	PERF_FOLIO_UNKNOWN	= 1,
	PERF_FOLIO_ANON		= 2,
	PERF_FOLIO_FILE		= 3,
	PERF_FOLIO_SHMEM	= 4,
	PERF_FOLIO_HUGETLB	= 5,
	PERF_FOLIO_ZERO		= 6,
	PERF_FOLIO_OTHER	= 7,
};

#endif /* _UAPI_LINUX_PERF_DATA_FOLIO_H */
