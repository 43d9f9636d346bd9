// SPDX-License-Identifier: GPL-2.0
/*
 * Copies kernel memory for perf, as /proc/kcore is not in every kernel. It is
 * never attached: it runs in perf's own bpf() call, on data that perf alone has.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "lock-filter.h"

__u64 peek_addr;
__u64 peek_size;
char peek_data[LOCK_PEEK_PAGE];

/* What is not mapped reads as zeros, and gives an error. */
SEC("raw_tp")
int lock_peek(void *ctx)
{
	__u64 size = peek_size;

	if (size > sizeof(peek_data))
		return -1;
	return bpf_probe_read_kernel(peek_data, size, (void *)peek_addr);
}

char LICENSE[] SEC("license") = "GPL";
