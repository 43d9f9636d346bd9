/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for libbpf under source/hooks-attach.c, and notes which hooks that file attaches.
 * Nothing reaches the kernel. A link that is never destroyed fails the test as a leak.
 */
#ifndef PERF_TESTS_UNIT_FAKE_BPF_H
#define PERF_TESTS_UNIT_FAKE_BPF_H

#include "planning.h"

/**
 * struct fake_bpf - what a test can make go wrong
 * @load_error: what loading fails with, or 0
 * @cannot_attach: the name of a program that cannot be attached, or NULL
 */
extern struct fake_bpf {
	int load_error;
	const char *cannot_attach;
} fake_bpf;

/*
 * Plan @words into "planned", start the hooks, and stop them again. Return the programs that
 * were attached, in that order and each on a line of its own, or "failed". A kprobe.multi
 * program is followed by its functions, as in "lk_a_ACQUIRE(a,b)".
 */
const char *fake_bpf__hooks(struct test_kernel *k, const char *words);

#endif /* PERF_TESTS_UNIT_FAKE_BPF_H */
