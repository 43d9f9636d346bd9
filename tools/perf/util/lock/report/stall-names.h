/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the tasks, locks and stacks of a stall from BPF's records. */
#ifndef PERF_LOCK_REPORT_STALL_NAMES_H
#define PERF_LOCK_REPORT_STALL_NAMES_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/kinds.h"

#include "stall.h"

#define UNKNOWN_FUNCTION	"[unknown]"

/**
 * struct stall_namer - names addresses. Each function returns NULL for one that it does not know.
 * @function: a function of the kernel
 * @user_function: a function of the process @pid
 * @cgroup: the path of a task's cgroup
 * @rt: the kernel is PREEMPT_RT
 */
struct stall_namer {
	const char *(*function)(struct stall_namer *namer, u64 addr);
	const char *(*user_function)(struct stall_namer *namer, u32 pid, u64 addr);
	const char *(*cgroup)(struct stall_namer *namer, u64 cgroup, u64 id);
	bool rt;
};

/* The flags of stall_stack__name(). This one: leave out the lock functions that it starts with. */
#define STACK_OF_WAITER		1
/* Its first address is that of an instruction that was interrupted, and no return address. */
#define STACK_OF_SAMPLE		2
/* Include the frames in user space. */
#define STACK_WITH_USER		4
/* The task was asleep, perhaps in a lock function. */
#define STACK_OF_SLEEPER	8

s64 stall_task_record__id(const struct stall_task_record *record);
void stall_task__name(struct stall_task *task, struct stall *stall, struct stall_namer *namer,
		      const struct stall_task_record *record);
struct stall_task *stall_task__new(struct stall *stall, struct stall_namer *namer,
				   const struct stall_task_record *record);
void stall_stack__name(struct stall_task *task, struct stall *stall, struct stall_namer *namer,
		       const struct stall_frames *frames, int flags);
void stall_lock__name(struct stall_lock *lock, struct stall *stall, struct stall_namer *namer,
		      const struct held_lock_record *record, int kind, enum lock_mode mode);

#endif /* PERF_LOCK_REPORT_STALL_NAMES_H */
