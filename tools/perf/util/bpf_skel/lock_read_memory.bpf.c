// SPDX-License-Identifier: GPL-2.0
/*
 * Copies kernel memory for perf, as not every kernel has /proc/kcore. perf runs the programs
 * itself, in its own context, and nothing else uses their variables.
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

struct bpf_iter__kmem_cache___lock {
	struct bpf_iter_meta___lock {
		void *seq;
	} __attribute__((preserve_access_index)) *meta;
	void *s;
} __attribute__((preserve_access_index));

/* Write the address of each slab cache. The iterator has a reference on it meanwhile. */
SEC("?iter/kmem_cache")
int lock_list_caches(struct bpf_iter__kmem_cache___lock *ctx)
{
	__u64 cache = (__u64)ctx->s;

	if (cache)
		bpf_seq_write(ctx->meta->seq, &cache, sizeof(cache));
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
