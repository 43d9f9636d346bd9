/* SPDX-License-Identifier: GPL-2.0 */
/* What a filter is told of its event, and what it finds out. For both user space and BPF. */
#ifndef PERF_BPF_SKEL_LOCK_RESULTS_H
#define PERF_BPF_SKEL_LOCK_RESULTS_H

/* The most locks that one sample can be found to hold. */
#define LOCK_MAX_HELD	64

/*
 * The sampler is the kernel code between the sampled instruction and the filter, such as a
 * timer interrupt or a tracepoint. These flags describe an event's sampler. User space works
 * them out from the event's attr. BPF cannot, because the kernel rewrites attr.type.
 */
/* The number of RCU read sections that the sampler has entered, which must not count. */
#define SAMPLER_RCU_DEPTH	0xff
/* The task is in user space, or entering or leaving it, and so holds no lock. */
#define SAMPLER_IN_USER		0x100
/* The sample describes an earlier moment, at which the task was in user space. */
#define SAMPLER_WAS_IN_USER	0x200
/* SAMPLER_IN_USER and SAMPLER_WAS_IN_USER apply only if the sample's IP is a user address. */
#define SAMPLER_IF_USER_IP	0x400
/* The sampler is a tracepoint, which can deliver a sample to another task's event. */
#define SAMPLER_TRACEPOINT	0x800
/* The task is leaving its CPU, so the spinning locks, which stay behind, do not count. */
#define SAMPLER_OFF_CPU		0x1000
/* The sampler is in a context switch, and so holds the runqueue lock at every sample. */
#define SAMPLER_IN_SWITCH	0x2000

/**
 * struct lock_seen - bit masks of lock terms, shared by all programs; bits are only ever set
 * @held: the terms whose lock was seen held
 * @not_raw: the terms whose lock was seen held as a kind other than a raw spinlock
 * @in_list: the terms whose lock a sample has found in a list of held locks
 */
struct lock_seen {
	__u64 held;
	__u64 not_raw;
	__u64 in_list;
};

/* One held lock. The kernel's struct lock_tracker_hold has the same layout. */
struct lock_sample_hold {
	__u64 lock;
	__u64 hold;
};

/* How long one lock has been held. The kernel's struct lock_tracker_time says more. */
struct lock_sample_time {
	__u64 start;
	__u64 ns;
};

/**
 * struct lock_sample - what a filter has found out about the latest sample on its CPU
 * @terms: the lock terms that are true, as a bit mask
 * @nr: of @holds
 * @holds: the list of held locks, outermost first
 * @unlisted: the terms that are true although their lock is not in @holds
 * @times: for each of @holds, if the query is timed
 * @ips: where each of @holds was acquired, if the query asks for that and it is known; else 0
 */
struct lock_sample {
	__u32 terms;
	__u32 nr;
	struct lock_sample_hold holds[LOCK_MAX_HELD];
	__u32 unlisted;
	struct lock_sample_time times[LOCK_MAX_HELD];
	__u64 ips[LOCK_MAX_HELD];
};

#endif /* PERF_BPF_SKEL_LOCK_RESULTS_H */
