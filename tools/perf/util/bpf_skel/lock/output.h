/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's bpf-output event, to which a filter writes just before a sample that it keeps. */
#ifndef PERF_BPF_SKEL_LOCK_OUTPUT_H
#define PERF_BPF_SKEL_LOCK_OUTPUT_H

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} lock_output SEC(".maps");

#endif /* PERF_BPF_SKEL_LOCK_OUTPUT_H */
