// SPDX-License-Identifier: GPL-2.0
/* Reads kernel memory, through lock_peek.bpf.c. */
#include <errno.h>
#include <string.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>

#include "util/debug.h"

#include "internal.h"
#include "util/bpf_skel/lock_peek.skel.h"

static struct lock_peek_bpf *skel;

/* The caller says why this failed. The verifier's log is for -v. */
int lock_peek__open(void)
{
	libbpf_print_fn_t print;

	if (skel)
		return 0;
	print = libbpf_set_print(NULL);
	if (verbose > 0)
		libbpf_set_print(print);
	skel = lock_peek_bpf__open_and_load();
	libbpf_set_print(print);
	return skel ? 0 : -errno;
}

/* Fill all of @buf. What is not mapped reads as zeros, and gives -EFAULT. */
int lock_peek__read(u64 addr, void *buf, size_t size)
{
	int ret = lock_peek__open();

	if (ret)
		memset(buf, 0, size);
	while (skel && size) {
		LIBBPF_OPTS(bpf_test_run_opts, run);
		size_t len = min(size, (size_t)(LOCK_PEEK_PAGE - addr % LOCK_PEEK_PAGE));

		skel->bss->peek_addr = addr;
		skel->bss->peek_size = len;
		if (bpf_prog_test_run_opts(bpf_program__fd(skel->progs.lock_peek), &run)) {
			memset(buf, 0, size);
			return -errno;
		}
		if (run.retval)
			ret = -EFAULT;
		memcpy(buf, skel->bss->peek_data, len);
		addr += len;
		buf += len;
		size -= len;
	}
	return ret;
}

/* A number of @size bytes, or 0. */
u64 lock_peek__word(u64 addr, size_t size)
{
	u64 value = 0;

	lock_peek__read(addr, &value, size);
	return value;
}

void lock_peek__close(void)
{
	lock_peek_bpf__destroy(skel);
	skel = NULL;
}
