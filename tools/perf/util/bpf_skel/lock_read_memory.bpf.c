// SPDX-License-Identifier: GPL-2.0
/*
 * Copies kernel memory for perf, as not every kernel has /proc/kcore. The programs are never
 * attached: perf runs them with BPF_PROG_TEST_RUN, and nothing else uses their variables.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "lock/layout.h"

__u64 read_addr;
__u64 read_size;
char read_data[LOCK_PAGE_SIZE];

/* Memory that is not mapped reads as zeros, and gives an error. */
SEC("raw_tp")
int lock_read_memory(void *ctx)
{
	__u64 size = read_size;

	if (size > sizeof(read_data))
		return -1;
	return bpf_probe_read_kernel(read_data, size, (void *)read_addr);
}

/* The kernel always knows its present modules, and needs no time to read a symbol table. */
SEC("raw_tp")
int lock_name_address(void *ctx)
{
	static const char format[] = "%pS";
	__u64 addr = read_addr;

	return bpf_snprintf(read_data, sizeof(read_data), format, &addr, sizeof(addr)) < 0;
}

char LICENSE[] SEC("license") = "GPL";
