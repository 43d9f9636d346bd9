/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tasks and locks as reports have them: with names, and no kernel addresses that need looking up.
 * So they mean the same on any machine.
 */
#ifndef PERF_LOCK_REPORT_NAMED_H
#define PERF_LOCK_REPORT_NAMED_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/kinds.h"
#include "util/bpf_skel/lock/record.h"
#include "util/bpf_skel/lock/task-record.h"

#include "arena.h"

/* A number that is not known. A string or a struct that is not known is NULL. */
#define LOCK_UNKNOWN		(-1)
#define UNKNOWN_FUNCTION	"[unknown]"
#define MAX_RT_PRIO		100

/* Function names, innermost first. With @nr 0 the stack is not known. */
struct lock_stack {
	s64 nr;
	const char **names;
};

/**
 * struct lock_task - a task
 * @id: tells it from every other task of the run
 * @comm: its name, which may have any bytes in it
 * @cgroup: its path on the default hierarchy; likewise
 * @pid: its process
 * @tid: its thread
 * @policy: SCHED_FIFO and so on
 * @prio: as the kernel has it: -1 for a deadline, up to 99 for real time, and 120 for nice 0
 * @stack: where it was
 */
struct lock_task {
	s64 id;
	const char *comm;
	const char *cgroup;
	s64 pid;
	s64 tid;
	s64 policy;
	s64 prio;
	struct lock_stack stack;
};

/**
 * struct named_lock - a lock, in the mode in which a task holds or wants it
 * @name: see held_lock__name()
 * @place: see held_lock__place()
 * @instance: which lock of its name it is, if there is more to say than @address
 * @type: as a filter spells it
 * @kind: an enum lock_kind, or LOCK_PTHREAD_MUTEX
 * @mode: an enum lock_mode
 * @spins: its holder stays on its CPU
 * @address: 0 if it is not known
 */
struct named_lock {
	const char *name;
	const char *place;
	const char *instance;
	const char *type;
	s64 kind;
	s64 mode;
	s64 spins;
	s64 address;
};

/**
 * struct lock_namer - names addresses. Each function returns NULL for one that it does not know.
 * @function: a function of the kernel
 * @user_function: a function of the process @pid
 * @cgroup: the path of a task's cgroup
 * @variable: a symbol of the kernel, with the offset in it
 * @cache: a slab cache
 * @member: the struct and member that BPF has given the namesake of
 * @rt: the kernel is PREEMPT_RT
 */
struct lock_namer {
	const char *(*function)(struct lock_namer *namer, u64 addr);
	const char *(*user_function)(struct lock_namer *namer, u32 pid, u64 addr);
	const char *(*cgroup)(struct lock_namer *namer, u64 cgroup, u64 id);
	const char *(*variable)(struct lock_namer *namer, u64 addr);
	const char *(*cache)(struct lock_namer *namer, u64 addr);
	const char *(*member)(struct lock_namer *namer, u64 namesake);
	bool rt;
};

struct lock_address_text {
	char text[24];
};

s64 lock_task_record__id(const struct lock_task_record *record);
void lock_task__name(struct lock_task *task, struct lock_arena *arena, struct lock_namer *namer,
		     const struct lock_task_record *record);
const char *lock_task__policy(const struct lock_task *task);
int lock_task__rt_priority(const struct lock_task *task);
int lock_task__nice(const struct lock_task *task);

void named_lock__set_kind(struct named_lock *lock, bool rt, int kind, enum lock_mode mode);
void named_lock__set_hold(struct named_lock *lock, bool rt, unsigned int hold);
void named_lock__name(struct named_lock *lock, struct lock_arena *arena,
		      const struct held_lock_record *record, const struct held_lock_name *name);
void named_lock__copy_texts(struct named_lock *lock, struct lock_arena *arena);
const char *named_lock__instance(const struct named_lock *lock, struct lock_address_text *buffer);
bool named_lock__has_readers(const struct named_lock *lock);

#endif /* PERF_LOCK_REPORT_NAMED_H */
