/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the BPF programs of perf lock hold tell user space. The structs are never stored, so they
 * can change. A "hold" here is one acquisition of a lock, until its release.
 */
#ifndef PERF_BPF_SKEL_HOLD_RECORDS_H
#define PERF_BPF_SKEL_HOLD_RECORDS_H

#include "../lock/record.h"
#include "../lock/ring-format.h"
#include "../lock/task-record.h"

/* The most locks that a record has, and the most functions. */
#define HOLD_MAX_LOCKS		16
#define HOLD_MAX_FRAMES		40
/* This many of each lock's longest holds are kept. */
#define HOLD_LONGEST		5

enum hold_record_type {
	/* A record that was given up. */
	HOLD_RECORD_NONE,
	/* These three are a struct hold_event. A timer has found a task running under locks. */
	HOLD_RECORD_SAMPLE,
	/* A task has been off its CPU with locks. */
	HOLD_RECORD_OFF_CPU,
	/* With --exact, one hold has ended, and is in no struct hold_sums. */
	HOLD_RECORD_END,
	HOLD_RECORD_SUMS,
};

/*
 * Beside HELD_LOCK_*: only the owner field shows this hold, so there will be no record of its end.
 */
#define HOLD_LOCK_UNLISTED	0x80

/**
 * struct hold_lock - a held lock
 * @addr: where it is; 0 if this stands for all locks of its name
 * @cache: the slab cache that it is in, or 0
 * @time: with --exact, when the hold began and how long it has lasted; see lock/results.h
 * @namesake: see namesake_of() in lock/member.h
 * @member: from lock_member_of()
 * @offset: in its object of @cache
 * @hold: as in struct held_lock_record
 * @class: likewise
 * @flags: HELD_LOCK_* and HOLD_LOCK_UNLISTED
 * @instance: which lock of its name this is
 */
struct hold_lock {
	__u64 addr;
	__u64 cache;
	struct lock_sample_time time;
	__u64 namesake;
	__u32 member;
	__u32 offset;
	__u8 hold;
	__u8 class;
	__u16 flags;
	struct lock_instance instance __attribute__((aligned(8)));
};

/* The flags of an event. This one: the task's time off its CPU began with a switch that we saw. */
#define HOLD_EVENT_SWITCHED	1
/* It did not go to sleep, but was preempted. */
#define HOLD_EVENT_PREEMPTED	2
/* It has not got a CPU yet. */
#define HOLD_EVENT_ONGOING	4
/*
 * The hold has been ended by another task. The event's time off a CPU is the holder's until then.
 */
#define HOLD_EVENT_FOREIGN	8
/* The hold has ended outside the targets, and so counts only if it has been in an event. */
#define HOLD_EVENT_UNWATCHED	16
/* What may have been in an event as a hold was still the wait for the lock, and does not count. */
#define HOLD_EVENT_RETRACTED	32

/**
 * struct hold_event - something that a task did with locks
 * @task: the holder
 * @time: of the event, by CLOCK_MONOTONIC
 * @ns: the time on or off a CPU that the event stands for
 * @stack_ns: the time that its stack stands for, as not every short sleep has one
 * @flags: HOLD_EVENT_*
 * @nr_locks: of @locks
 * @nr_frames: the return addresses that follow @locks, innermost first. A 0 ends them early.
 * @locks: those that the user has asked for
 */
struct hold_event {
	struct lock_task_record task;
	__u64 time;
	__u64 ns;
	__u64 stack_ns;
	__u32 flags;
	__u16 nr_locks;
	__u16 nr_frames;
	struct hold_lock locks[];
};

/* A histogram has this many buckets for each power of two. */
#define HOLD_BUCKET_BITS	3
/* Holds that are shorter than this are added up in the kernel, in so many buckets. */
#define HOLD_SHORT_NS		(1 << 20)
#define HOLD_SHORT_BUCKETS	128

/* The bucket of a hold of @ns. Below 32 ns, each has 4. */
static __always_inline __u32 hold_bucket(__u64 ns)
{
	int shift = ns < 32 ? 2 : 63 - __builtin_clzll(ns) - HOLD_BUCKET_BITS;

	return ((shift - 2) << HOLD_BUCKET_BITS) + (ns >> shift);
}

/**
 * struct hold_sums - short holds of one name on one CPU
 * @task: one of their holders. With -t or --lock-cgroup, all have its thread or cgroup.
 * @lock: their name
 * @total: their nanoseconds
 * @buckets: how many there were, by hold_bucket()
 */
struct hold_sums {
	struct lock_task_record task;
	struct hold_lock lock;
	__u64 total;
	__u32 buckets[HOLD_SHORT_BUCKETS];
};

/* What perf lock hold could not record. Saved files have these numbers, so a new one goes last. */
enum hold_loss {
	HOLD_LOSS_RECORDS = LOCK_RING_FULL,
	HOLD_LOSS_SLEEPERS,
	HOLD_LOSS_LOCKS,
	HOLD_LOSS_TARGETS,
	HOLD_LOSS_RELEASED,
	/* User space counts those from here on. */
	HOLD_LOSS_SKIPPED,
	HOLD_LOSS_UNLISTED,
	HOLD_LOSS_UNENDED,
	HOLD_LOSS_FOLDED,
	HOLD_LOSS_SUMS,
	HOLD_LOSS_GUESSED,
	HOLD_LOSS_REHOOKED,
	HOLD_NR_LOSSES,
};

#endif /* PERF_BPF_SKEL_HOLD_RECORDS_H */
