/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source of perf lock snapshot: every task at one moment, and the lock that each is blocked
 * on. It needs nothing to have been running before, and takes no lock of any other task, cgroup or
 * device. To load BPF does take text_mutex and pack_mutex, and to read BTF sysfs's kernfs_rwsem.
 *
 *   snapshot.c       reads the tasks through bpf_skel/lock_snapshot.bpf.c
 *   snapshot-lock.c  finds the lock of each from its stack
 */
#ifndef PERF_LOCK_SOURCE_SNAPSHOT_H
#define PERF_LOCK_SOURCE_SNAPSHOT_H

#include "util/lock/kernel/stalls.h"
#include "util/bpf_skel/stall/dump.h"

/**
 * struct snapshot_lock - a lock that tasks are blocked on
 * @next: in the list of the snapshot
 * @key: as in struct stall_wait_record
 * @queue: which of its waiters these are
 * @kind: an enum lock_kind, or LOCK_PTHREAD_MUTEX
 * @address: of the lock, or 0 if it could not be found
 * @name: of the lock
 * @state: who holds it, as far as the lock itself says
 * @hint: the task in the owner field of an rwsem that readers hold; it may have let go
 * @first_waiter: the task at the head of the queue, or 0 if that is not known
 */
struct snapshot_lock {
	struct snapshot_lock *next;
	u64 key;
	enum stall_queue queue;
	int kind;
	u64 address;
	struct stall_lock name;
	struct stall_holder_state state;
	u64 hint;
	u64 first_waiter;
};

/**
 * struct snapshot_task - one task
 * @dump: what was read of it
 * @function: the lock function that it is in, or NULL
 * @lock: that it is blocked on, or NULL
 * @called_it: @function is known from a call instruction, and not from the words of its stack
 * @unchanged: it did not run while the locks were read, so all of that was true at once
 */
struct snapshot_task {
	struct stall_dump *dump;
	const struct wait_function *function;
	struct snapshot_lock *lock;
	bool called_it;
	bool unchanged;
};

/**
 * struct lock_snapshot - all tasks
 * @tasks: in the order of their addresses
 * @nr_tasks: of @tasks
 * @locks: that some are blocked on
 * @has_holds: the kernel's lock tracker is on, so each dump has the locks that its task holds
 * @has_tracker: the kernel has such a tracker
 * @partial: perf is in a nested PID namespace, and @tasks are only those of that
 */
struct lock_snapshot {
	struct snapshot_task *tasks;
	size_t nr_tasks;
	struct snapshot_lock *locks;
	bool has_holds;
	bool has_tracker;
	bool partial;
};

#define for_each_snapshot_task(task, snapshot)					\
	for (struct snapshot_task *task = (snapshot)->tasks;			\
	     task != (snapshot)->tasks + (snapshot)->nr_tasks; task++)

/* Is @task asleep for a lock, and was it all through the snapshot? */
static inline bool snapshot_task__is_blocked(const struct snapshot_task *task)
{
	return task->lock && task->unchanged && task->dump->head.state == STALL_ASLEEP;
}

/* snapshot.c */
int lock_snapshot__take(struct lock_snapshot *snapshot, struct address_names *names,
			const char *who, u64 least_ns);

/* snapshot-lock.c */
struct snapshot_task *lock_snapshot__task(const struct lock_snapshot *snapshot, u64 address);
int lock_snapshot__find_locks(struct lock_snapshot *snapshot, struct address_names *names,
			      const struct stall_layout *layout);
void lock_snapshot__exit(struct lock_snapshot *snapshot);

#endif /* PERF_LOCK_SOURCE_SNAPSHOT_H */
