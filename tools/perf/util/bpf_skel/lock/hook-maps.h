/* SPDX-License-Identifier: GPL-2.0 */
/* The map values of hook-lists.h. User space sizes the maps, and reads the counts. */
#ifndef PERF_BPF_SKEL_LOCK_HOOK_MAPS_H
#define PERF_BPF_SKEL_LOCK_HOOK_MAPS_H

/* A struct hook_list ends after this many bytes, unless the query needs its ips or its times. */
#define HOOK_LIST_BYTES		256
#define HOOK_LIST_SIZE		29
/* A task's list is among this many in a row, starting where the task's address hashes to. */
#define HOOK_LIST_CHOICES	16
#define HOOK_NON_OWNER_SLOTS	128
/* More than function-table.h has rows. */
#define HOOK_MAX_FEXITS		256

/**
 * struct hook_list - the locks that the hooks have seen one task, or one CPU, acquire
 * @task: the task that has claimed this list, or 0
 * @acquisitions: how many locks were added to this list, for the report when perf exits
 * @depth: the number of @entries in use
 * @compacting: 0, or while compact_list() runs, 1 more than the entries that it has kept
 * @in_trylock: the task is in a read trylock, which was listed on entry and may yet fail
 * @entries: outermost first; see ENTRY() in hook-lists.h
 * @ips: only if the query asks: the low half of the address where each of @entries was acquired
 * @starts: only if the query is timed: when each of @entries was acquired, by CLOCK_MONOTONIC
 * @caller: likewise: the return address of the last lock function that a kprobe listed a reader in
 * @preempted: likewise: the task is off its CPU in that call, and the top entry is marked as
 *	waiting
 */
struct hook_list {
	__u64 task;
	__u64 acquisitions;
	__u32 depth;
	__u16 compacting;
	__u16 in_trylock;
	__u64 entries[HOOK_LIST_SIZE];
	__u32 ips[32];
	__u64 starts[HOOK_LIST_SIZE];
	__u64 caller;
	__u64 preempted;
} __attribute__((aligned(64)));

/**
 * struct hook_non_owner_slot - a held lock that another task may release, such as a semaphore
 * @task: the holder; a free slot is claimed by cmpxchg of this from 0
 * @entry: as in struct hook_list; a release clears this by cmpxchg
 * @start: likewise
 */
struct hook_non_owner_slot {
	__u64 task;
	__u64 entry;
	__u64 start;
};

/**
 * struct hook_shared - what the hooks keep for the whole machine
 * @overflows: acquisitions that found their list, or @slots, full
 * @no_list: acquisitions by a task for which no list was free
 * @rehooked: the changes to our fexit hooks' trampolines; see hook-trampolines.h
 * @nr_slots: the @slots from this one on have never been claimed
 * @slots: the held locks that another task may release; see hook-non-owner.h
 */
struct hook_shared {
	__u64 overflows;
	__u64 no_list;
	__u64 rehooked;
	__u64 nr_slots;
	struct hook_non_owner_slot slots[HOOK_NON_OWNER_SLOTS];
};

#endif /* PERF_BPF_SKEL_LOCK_HOOK_MAPS_H */
