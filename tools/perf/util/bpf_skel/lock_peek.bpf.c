// SPDX-License-Identifier: GPL-2.0
/*
 * Copies kernel memory for perf, as /proc/kcore is not in every kernel. It is
 * never attached: it runs in perf's own bpf() call, on data that perf alone has.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "lock-filter.h"

__u64 peek_addr;
__u32 peek_pages;
char peek_data[LOCK_PEEK_SIZE];

/* Return a bit for each page that is not mapped, and so reads as zeros. */
SEC("raw_tp")
int lock_peek(void *ctx)
{
	__u32 failed = 0;

	for (__u32 i = 0; i < LOCK_PEEK_SIZE / LOCK_PEEK_PAGE && i < peek_pages; i++) {
		__u64 err = bpf_probe_read_kernel(peek_data + i * LOCK_PEEK_PAGE, LOCK_PEEK_PAGE,
						  (void *)peek_addr + i * LOCK_PEEK_PAGE);

		failed |= err >> 63 << i;
	}
	return failed;
}

char LICENSE[] SEC("license") = "GPL";
