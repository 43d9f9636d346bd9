// SPDX-License-Identifier: GPL-2.0
/* See named.h. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/lock/kernel/stalls.h"

#include "list.h"
#include "named.h"

#define NICE_0_PRIO	120

/* A task_struct's address can be reused, but not by a task that starts in the same nanosecond. */
s64 lock_task_record__id(const struct lock_task_record *record)
{
	return record->address * 0x61c8864680b583ebULL + record->start_time;
}

/* Fill in all of @task but its stack. */
void lock_task__name(struct lock_task *task, struct lock_arena *arena, struct lock_namer *namer,
		      const struct lock_task_record *record)
{
	const char *cgroup = namer->cgroup(namer, record->cgroup, record->cgroup_id);
	char comm[sizeof(record->comm) + 1] = "";

	memcpy(comm, record->comm, sizeof(record->comm));
	task->id = lock_task_record__id(record);
	task->comm = lock_arena__strdup(arena, comm);
	task->cgroup = lock_arena__strdup(arena, cgroup);
	task->pid = record->pid ?: (s64)LOCK_UNKNOWN;
	task->tid = record->tid ?: (s64)LOCK_UNKNOWN;
	task->policy = record->policy;
	task->prio = record->prio;
}

/* As chrt(1) has it, or NULL. */
const char *lock_task__policy(const struct lock_task *task)
{
	static const char * const names[] = {
		"OTHER", "FIFO", "RR", "BATCH", NULL, "IDLE", "DEADLINE", "EXT",
	};

	return (u64)task->policy < ARRAY_SIZE(names) ? names[task->policy] : NULL;
}

/* From 1 to 99 for FIFO and RR, and otherwise 0. */
int lock_task__rt_priority(const struct lock_task *task)
{
	return task->prio >= 0 && task->prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - task->prio : 0;
}

int lock_task__nice(const struct lock_task *task)
{
	return task->prio >= MAX_RT_PRIO ? task->prio - NICE_0_PRIO : 0;
}

/* Fill in all of @lock but its names and address. @kind may be LOCK_UNKNOWN. */
void named_lock__set_kind(struct named_lock *lock, bool rt, int kind, enum lock_mode mode)
{
	/* Without PREEMPT_RT most raw spinlocks are a spinlock_t, and none can be told apart. */
	int named_as = kind == LOCK_RAW_SPINLOCK && !rt ? LOCK_RT_SPINLOCK : kind;

	lock->type = kind == LOCK_PTHREAD_MUTEX ? "pthread-mutex" : NULL;
	lock->kind = kind;
	lock->mode = mode;
	lock->spins = kind == LOCK_RAW_SPINLOCK || (kind == LOCK_RWLOCK && !rt);
	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		if ((int)lock_kinds[i].kind == named_as)
			lock->type = lock_kinds[i].name;
	}
}

/* The same for a lock that is held as @hold, which can be any number. */
void named_lock__set_hold(struct named_lock *lock, bool rt, unsigned int hold)
{
	bool known = hold < LOCK_NR_HOLDS && hold % LOCK_READ_BIT < LOCK_NR_KINDS;

	named_lock__set_kind(lock, rt, known ? (int)hold % LOCK_READ_BIT : LOCK_UNKNOWN,
			     known ? hold / LOCK_READ_BIT : LOCK_MODE_WRITE);
}

/* Fill in the rest. */
void named_lock__name(struct named_lock *lock, struct lock_arena *arena,
		      const struct held_lock_record *record, const struct held_lock_name *name)
{
	bool is_found = record->addr || record->class || record->flags & HELD_LOCK_IN_CACHE ||
			*name->text;
	struct held_lock_text instance = held_lock__instance(name);

	lock->name = is_found ? lock_arena__strdup(arena, held_lock__name(record, name).text) :
				NULL;
	lock->place = is_found ? lock_arena__strdup(arena, held_lock__place(record).text) : NULL;
	lock->instance = *instance.text ? lock_arena__strdup(arena, instance.text) : NULL;
	lock->address = record->addr;
}

/* Make @lock point to copies of its strings. */
void named_lock__copy_texts(struct named_lock *lock, struct lock_arena *arena)
{
	lock->name = lock_arena__strdup(arena, lock->name);
	lock->place = lock_arena__strdup(arena, lock->place);
	lock->instance = lock_arena__strdup(arena, lock->instance);
	lock->type = lock_arena__strdup(arena, lock->type);
}

/* The instance of @lock, or else its address, which is put in @buffer; or NULL. */
const char *named_lock__instance(const struct named_lock *lock, struct lock_address_text *buffer)
{
	scnprintf(buffer->text, sizeof(buffer->text), "%#" PRIx64, (u64)lock->address);
	return lock->instance ?: lock->address ? buffer->text : NULL;
}

bool named_lock__has_readers(const struct named_lock *lock)
{
	return (u64)lock->kind < LOCK_NR_KINDS && lock_kinds_with(KIND_READERS) >> lock->kind & 1;
}
