/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Works out the SAMPLER_* flags of one sample. results.h defines the sampler and its flags.
 * This runs in the sample's filter, and only reads.
 */
#ifndef PERF_BPF_SKEL_LOCK_SAMPLER_H
#define PERF_BPF_SKEL_LOCK_SAMPLER_H

#include "sample.h"

struct perf_event___lock {
	struct perf_event_context___lock {
		raw_spinlock_t lock;
		struct task_struct *task;
	} __attribute__((preserve_access_index)) *ctx;
} __attribute__((preserve_access_index));

/* The event's SAMPLER_* flags. They are not a constant, as perf may fall back to another event. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} lock_sampler SEC(".maps");

static __always_inline __u32 event_sampler(void)
{
	__u32 *sampler = lookup_if(lock_query.nr_terms, &lock_sampler, 0);

	return sampler ? *sampler : 0;
}

/* The flags of this sample. Set *@sampler_lock if the sampler itself holds a lock. */
static __always_inline __u32 sampler_of(struct bpf_perf_event_data_kern *kctx, __u64 *sampler_lock)
{
	struct perf_event___lock *event = (void *)kctx->event;
	struct task_struct *task = bpf_get_current_task_btf(), *target;
	__u32 sampler = event_sampler();

	/* The address of a sample in a KVM guest can look like one in user space. */
	if (sampler & SAMPLER_IF_USER_IP && ((__s64)kctx->data->ip <= 0 || task->flags & PF_VCPU))
		sampler &= ~(SAMPLER_IN_USER | SAMPLER_WAS_IN_USER);
	if (!(sampler & SAMPLER_TRACEPOINT))
		return sampler;

	/*
	 * perf_tp_event() also delivers a wake-up to the events of the task that is woken. It
	 * does so under the lock of that task's context, and in one more RCU read section.
	 */
	target = event->ctx->task;
	if (!target || target == task)
		return sampler;
	*sampler_lock = as_number((__u64)&event->ctx->lock);
	return read_u32(*sampler_lock) ? 2 : 1;
}

/* The lock terms that are true for the sample of an event. */
static __always_inline __u32 terms_of_sample(struct bpf_perf_event_data_kern *kctx)
{
	__u64 sampler_lock = 0;
	__u32 sampler = sampler_of(kctx, &sampler_lock);

	return lock_terms_true(sampler, sampler_lock);
}

#endif /* PERF_BPF_SKEL_LOCK_SAMPLER_H */
