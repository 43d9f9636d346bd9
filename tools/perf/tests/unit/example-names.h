/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up machine, for the tests that turn BPF's records into stalls. */
#ifndef PERF_TESTS_UNIT_EXAMPLE_NAMES_H
#define PERF_TESTS_UNIT_EXAMPLE_NAMES_H

#include "util/lock/report/stall-names.h"

/* An address in the kernel's function "a", "b" or "c", for @n of 0, 1 or 2. */
#define EXAMPLE_IP(n)	(0xffffffff81000008ULL + 16 * (n))

extern struct lock_namer example_namer;

/* An ordinary task. Its address grows with its @tid. */
struct lock_task_record example__task(u32 tid);

#endif /* PERF_TESTS_UNIT_EXAMPLE_NAMES_H */
