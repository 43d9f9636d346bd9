// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of perf lock snapshot. perf runs them, one at a time, in its own context. They
 * read every task and take no lock that a task can sleep with.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "stall/dump.h"
#include "stall/name.h"

/* The bits of task_struct.blocker that tell the type of the lock. */
#define BLOCKER_TYPE_MASK	3UL

/* The kernel's lock tracker is on. */
const volatile bool read_holds;
/* Write only each task's struct stall_dump_head. */
bool heads_only;

struct stall_dump dump;

static __always_inline enum stall_state state_of(struct task_struct___stall *task)
{
	if (task->on_cpu)
		return STALL_RUNNING;
	if (task->__state)
		return STALL_ASLEEP;
	if (!bpf_core_field_exists(struct cfs_rq___stall, throttled_clock_self))
		return STALL_RUNNABLE;
	/* See THROTTLES_BY_TASK. */
	if (bpf_core_field_exists(task->throttled))
		return task->throttled ? STALL_THROTTLED : STALL_RUNNABLE;
	return task->prio >= MAX_RT_PRIO && follow(task->se.cfs_rq)->throttled_clock_self ?
	       STALL_THROTTLED : STALL_RUNNABLE;
}

SEC("iter/task")
int lock_snapshot_tasks(struct bpf_iter__task___stall *ctx)
{
	struct task_struct *task = ctx->task;
	struct task_struct___stall *fields;
	__u64 address, size, nr = 0;

	if (!task)
		return 0;
	note_own_namespace();
	address = as_number((__u64)task);
	fields = task_at(address);
	describe_task(&dump.head.task, address);
	dump.head.switches = fields->nvcsw + fields->nivcsw;
	dump.head.state = state_of(fields);
	dump.head.exiting = !!(fields->__state & TASK_DEAD);
	dump.head.is_perf = address == bpf_get_current_task();
	if (heads_only) {
		bpf_seq_write(ctx->meta->seq, &dump.head, sizeof(dump.head));
		return 0;
	}

	dump.cpu = fields->thread_info.cpu;
	dump.rtlock = !!(fields->__state & TASK_RTLOCK_WAIT);
	dump.rt_mutex = rt_mutex_blocking(address);
	dump.blocker = bpf_core_field_exists(fields->blocker) ?
		       fields->blocker & ~BLOCKER_TYPE_MASK : 0;
	dump.stack_pointer = 0;
	dump.frames[0] = 0;
	if (dump.head.state != STALL_RUNNING && !dump.head.exiting) {
		bpf_get_task_stack(task, dump.frames, sizeof(dump.frames), 0);
		dump.stack_pointer = saved_stack_pointer(address);
		/* The words past the end of the stack, in its guard page, read as 0. */
		for (int i = 0; i < DUMP_WORDS; i++)
			dump.words[i] = read_u64(dump.stack_pointer + i * sizeof(__u64));
	}
	if (read_holds && bpf_ksym_exists(bpf_lock_tracker_read_task))
		nr = bpf_lock_tracker_read_task(task, dump.holds, sizeof(dump.holds));
	dump.nr_holds = nr;
	size = sizeof(dump) - (LOCK_MAX_HELD - nr) * sizeof(*dump.holds);
	barrier_var(size);
	if (size <= sizeof(dump))
		bpf_seq_write(ctx->meta->seq, &dump, size);
	return 0;
}

struct stall_name_request request;

SEC("syscall")
int lock_snapshot_name(void *ctx)
{
	name_awaited_lock(&request.name, request.kinds, request.lock);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
