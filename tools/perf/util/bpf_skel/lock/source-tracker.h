/* SPDX-License-Identifier: GPL-2.0 */
/* The source that reads the list of CONFIG_LOCK_TRACKER. It runs in a filter. */
#ifndef PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H
#define PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H

#include "common.h"

/* As in the kernel's <linux/lock_tracker_types.h>. */
#define TRACKER_DEPTH			31
#define TRACKER_ENTRY(lock, hold)	(((lock) << 3) + (hold))

struct task_struct___tracker {
	struct lock_tracker_list___lock {
		unsigned long depth;
		unsigned long entries[TRACKER_DEPTH];
		unsigned long ips[TRACKER_DEPTH + 1];
	} __attribute__((preserve_access_index)) lock_tracker;
} __attribute__((preserve_access_index));

#define TRACKER_AT(field) bpf_core_field_offset(struct task_struct___tracker, lock_tracker.field)

/* The tracker of an earlier release does not note where a lock is acquired. */
static __always_inline bool tracker_has_ips(void)
{
	return lock_query.ips_below &&
	       bpf_core_field_exists(struct task_struct___tracker, lock_tracker.ips);
}

/* In the tracepoint lock_hold_end_tp: where the hold that has ended began, or 0. */
static __always_inline __u64 tracker_ended_ip(void)
{
	__u64 task;

	if (!tracker_has_ips())
		return 0;
	task = bpf_get_current_task();
	return read_u64(task + TRACKER_AT(ips) + read_u64(task + TRACKER_AT(depth)) * sizeof(long));
}

struct ip_search {
	struct lock_sample *sample;
	__u64 task;
	__u64 entry;
	__u64 ip;
};

/* Of equal entries, the innermost counts. */
static long entry_step(__u64 i, struct ip_search *search)
{
	__u64 slot = search->task + i * sizeof(long);

	if (read_u64(slot + TRACKER_AT(entries)) == search->entry)
		search->ip = read_u64(slot + TRACKER_AT(ips));
	return 0;
}

/* Where @task acquired the lock of @entry. That is not known for a non-owner hold, which gets 0. */
__noinline __u64 lock_tracker_ip_of(__u64 task, __u64 entry)
{
	struct ip_search search = { .task = task, .entry = entry };

	if (tracker_has_ips())
		bpf_loop(read_u64(task + TRACKER_AT(depth)), entry_step, &search, 0);
	return search.ip;
}

static long ip_step(__u64 i, struct ip_search *search)
{
	struct lock_sample *sample = search->sample;

	if (i >= LOCK_MAX_HELD)
		return 1;
	sample->ips[i] = lock_tracker_ip_of(search->task, TRACKER_ENTRY(sample->holds[i].lock,
									sample->holds[i].hold));
	return 0;
}

/* Put the list of @task in @sample. */
static __always_inline void tracker_read(struct lock_sample *sample, struct task_struct *task,
					 bool is_current)
{
	struct ip_search search = { sample, as_number((__u64)task) };

	if (lock_query.timed)
		sample->nr = bpf_lock_tracker_read_times(task, sample->holds, sizeof(sample->holds),
							 sample->times, sizeof(sample->times));
	else if (is_current)
		sample->nr = bpf_lock_tracker_read(sample->holds, sizeof(sample->holds));
	else
		sample->nr = bpf_lock_tracker_read_task(task, sample->holds, sizeof(sample->holds));
	if (tracker_has_ips() && sample->nr)
		bpf_loop(sample->nr, ip_step, &search, 0);
}

/* Fill in the list of held locks of @sample. */
static __always_inline void tracker_source_list(struct lock_sample *sample, __u32 sampler)
{
	if (lock_sources.tracker.terms && !(sampler & SAMPLER_IN_USER))
		tracker_read(sample, bpf_get_current_task_btf(), true);
}

#endif /* PERF_BPF_SKEL_LOCK_SOURCE_TRACKER_H */
