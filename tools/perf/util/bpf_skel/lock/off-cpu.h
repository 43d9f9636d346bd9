/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the filter at each context switch, for perf record --off-cpu. */
#ifndef PERF_BPF_SKEL_LOCK_OFF_CPU_H
#define PERF_BPF_SKEL_LOCK_OFF_CPU_H

#include "sample.h"
#include "switch-verdict.h"

/*
 * Interrupts are off, so the kernel never skips this program. The 1 below is the RCU read
 * section that the program runs in; see SAMPLER_RCU_DEPTH.
 */
SEC("?tp_btf/sched_switch")
int perf_switch_filter(void *ctx)
{
	__u32 *verdict = get_switch_verdict();

	if (verdict)
		*verdict = fixed_filter_passes(NULL, lock_terms_true(1 | SAMPLER_OFF_CPU, 0));
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_OFF_CPU_H */
