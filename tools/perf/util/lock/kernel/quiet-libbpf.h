/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the verifier's log off the screen, where perf explains a failure to load by itself. */
#ifndef PERF_LOCK_KERNEL_QUIET_LIBBPF_H
#define PERF_LOCK_KERNEL_QUIET_LIBBPF_H

#include <bpf/libbpf.h>

#include "util/debug.h"

/* Silence libbpf, unless the user gave -v. To undo it, pass the result to libbpf_set_print(). */
static inline libbpf_print_fn_t quiet_libbpf(void)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);

	if (verbose > 0)
		libbpf_set_print(print);
	return print;
}

#endif /* PERF_LOCK_KERNEL_QUIET_LIBBPF_H */
