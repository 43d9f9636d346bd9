/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the tasks and stacks of a stall from BPF's records. */
#ifndef PERF_LOCK_REPORT_STALL_NAMES_H
#define PERF_LOCK_REPORT_STALL_NAMES_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "stall.h"

#define UNKNOWN_FUNCTION	"[unknown]"

/* The flags of stall_stack__name(). This one: leave out the lock functions that it starts with. */
#define STACK_OF_WAITER		1
/* Its first address is that of an instruction that was interrupted, and no return address. */
#define STACK_OF_SAMPLE		2
/* Include the frames in user space. */
#define STACK_WITH_USER		4
/* The task was asleep, perhaps in a lock function. */
#define STACK_OF_SLEEPER	8

struct lock_task *lock_task__new(struct stall *stall, struct lock_namer *namer,
				   const struct lock_task_record *record);
void stall_stack__name(struct lock_task *task, struct stall *stall, struct lock_namer *namer,
		       const struct stall_frames *frames, int flags);
void stall_lock__name(struct named_lock *lock, struct stall *stall, struct lock_namer *namer,
		      const struct stall_lock *found, const __u64 frames[STALL_KERNEL_FRAMES]);

#endif /* PERF_LOCK_REPORT_STALL_NAMES_H */
