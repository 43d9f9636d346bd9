/* SPDX-License-Identifier: GPL-2.0 */
/* What user space tells the programs of perf lock hold, and the memory that it sizes for them. */
#ifndef PERF_BPF_SKEL_HOLD_CONFIG_H
#define PERF_BPF_SKEL_HOLD_CONFIG_H

#include "records.h"

#define HOLD_MAX_CGROUPS	32
#define HOLD_MAX_CPUS		8192
#define HOLD_MAX_EARLY		32
/* The table of buckets has an entry for each 4 ns up to this. */
#define HOLD_TABLE_NS		65536

/* What the rows of a report are. Saved files have these numbers. */
enum hold_by {
	HOLD_BY_NAME,
	HOLD_BY_INSTANCE,
	HOLD_BY_THREAD,
	HOLD_BY_CGROUP,
};

/**
 * struct hold_config - load-time constants. They are all 0 in the hooks of another command.
 * @period: at which each CPU is sampled
 * @longer_than: with @exact, shorter holds are left out
 * @drawn_from: with @exact, each hold of this length is sent alone, for a timeline; or 0
 * @ring_size: in bytes
 * @exact: time every hold
 * @all_stacks: the user picks by stack, so each hold needs one
 * @whole_stacks: each sample and sleep needs all of its stack
 * @by_address: keep the locks that are in no slab apart, even if they have the same name
 * @by: an enum hold_by
 * @holds: the set of holds (see lock/kinds.h) that are asked for
 * @locks: a lock must make one of these terms true, unless this is 0
 * @types: likewise
 * @sleeper_mask: the bits of a task's hash that make the index of its struct hold_sleepers
 * @some_tasks: only the tasks in the map hold_targets count
 * @some_cpus: only @cpus count
 * @nr_cgroups: if it is not 0, only the tasks in or below @cgroups count
 * @cgroups: their ids
 * @cpus: a bit for each
 * @buckets: hold_bucket() of 4 times the index, as BPF has no instruction for a logarithm
 */
struct hold_config {
	__u64 period;
	__u64 longer_than;
	__u64 drawn_from;
	__u32 ring_size;
	__u32 exact;
	__u32 all_stacks;
	__u32 whole_stacks;
	__u32 by_address;
	__u32 by;
	__u32 holds;
	__u32 locks;
	__u32 types;
	__u32 sleeper_mask;
	__u32 some_tasks;
	__u32 some_cpus;
	__u32 nr_cgroups;
	__u64 cgroups[HOLD_MAX_CGROUPS];
	__u8 cpus[HOLD_MAX_CPUS / 8];
	__u8 buckets[HOLD_TABLE_NS / 4];
};

/* A lock that @task had before perf started, by its owner field. @task is 0 once it has let go. */
struct hold_early {
	__u64 task;
	__u64 lock;
	__u64 hold;
};

/* A key of the map hold_ids, which has -p and --tid. */
#define HOLD_ID(number, is_tid)	((number) * 2 + (is_tid))

/* What the iterator over all tasks does. */
enum hold_sweep {
	/* Fill in hold_targets. */
	HOLD_SWEEP_TARGETS,
	/* Find the tasks that are off their CPU with locks as perf starts. */
	HOLD_SWEEP_START,
	/* Send the time of those that still are. */
	HOLD_SWEEP_SLEEPERS,
};

/* The locks of one task. */
struct hold_locks {
	__u64 nr;
	struct hold_lock all[HOLD_MAX_LOCKS];
};

#define HOLD_SLEEPER_CHOICES	8

/**
 * struct hold_sleepers - some of the tasks that are off their CPU with locks
 * @tasks: their addresses, or 0; claimed by cmpxchg
 * @slots: for each of @tasks
 * @slots.since: from when its time has yet to be sent, or 0; whoever swaps this sends that time
 * @slots.switches: how many context switches it has had, which shows if the slot is stale
 * @slots.flags: HOLD_EVENT_*, for the next record
 * @slots.non_owner: how many of its locks another task may release
 */
struct hold_sleepers {
	__u64 tasks[HOLD_SLEEPER_CHOICES];
	struct hold_sleeper {
		__u64 since;
		__u32 switches;
		__u16 flags;
		__u16 non_owner;
	} slots[HOLD_SLEEPER_CHOICES];
};

/*
 * The low bit of a slot's @since says that some of this sleep has been sent, and with that its
 * switch. So one swap settles who sends which.
 */
#define SINCE_WAS_SENT	1ULL

#define HOLD_ROW_BITS		9
#define HOLD_ROWS		(1 << HOLD_ROW_BITS)
#define HOLD_ALIAS_BITS		10

/**
 * struct hold_cpu_row - with --exact, one name on one CPU
 * @serial: changes when the row goes to another name
 * @limit: a hold that is shorter is just added to @sums; see add_quickly()
 * @claimed: the row has got its name since @sums were last sent, so it may not go to another yet
 * @group: as in struct hold_cpu
 * @longest: the longest holds so far, each plus 1, the longest first
 * @sums: that have yet to be sent
 */
struct hold_cpu_row {
	__u64 serial;
	__u16 limit;
	__u16 claimed;
	__u64 group;
	__u64 longest[HOLD_LONGEST];
	struct hold_sums sums;
};

/**
 * struct hold_alias - leads from a lock to its row, as naming it at each release would cost
 *	too much
 * @entry: the lock's HOLD_ENTRY(); for a lock that is called after a function, see alias_key()
 * @check_at: the address of a word that changes if the lock's memory goes to another struct
 * @check: that word, the row's serial and the CPU's state, in one. The alias is good while it
 *	matches.
 * @row_at: the offset of the row in its struct hold_cpu. Row 0 is for the locks that are not
 *	asked for
 */
struct hold_alias {
	__u64 entry;
	__u64 check_at;
	__u64 check;
	__u64 row_at;
};

/**
 * struct hold_cpu - one CPU. Only that CPU writes it. Without --exact it ends before @aliases.
 * @group_hash: of @group
 * @unused: is 0
 * @watched: the holds of the current task count
 * @busy: a program is changing @aliases or @rows, so one that interrupts it must not
 * @state: all of the above at once
 * @group: stands for the current thread with -t, or its cgroup with --lock-cgroup; else 0
 * @reported: no hold that began after this has been in an event of this CPU
 * @stackless_ns: the time off a CPU that has been sent since the last with a stack
 * @zero: is always that
 * @locks: for the timer's program and that of the scheduler, which never nest
 * @aliases: by a hash of their entry
 * @rows: by a hash of their name
 * @slack: lets the verifier allow any byte as the index of a bucket, so that none need be tested
 */
struct hold_cpu {
	union {
		struct {
			__u32 group_hash;
			__u16 unused;
			__u8 watched;
			__u8 busy;
		};
		__u64 state;
	};
	__u64 group;
	__u64 reported;
	__u64 stackless_ns;
	__u64 zero;
	struct hold_locks locks;
	struct hold_alias aliases[1 << HOLD_ALIAS_BITS];
	struct hold_cpu_row rows[HOLD_ROWS];
	__u32 slack[256 - HOLD_SHORT_BUCKETS];
};

/* The arguments of the program lock_hold_flush. It returns the row to go on from, or HOLD_ROWS. */
struct hold_flush {
	__u64 cpu;
	__u64 first;
	__u64 new_interval;
};

#endif /* PERF_BPF_SKEL_HOLD_CONFIG_H */
