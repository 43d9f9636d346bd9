/* SPDX-License-Identifier: GPL-2.0 */
/* A task, as BPF programs describe it to user space. */
#ifndef PERF_BPF_SKEL_LOCK_TASK_RECORD_H
#define PERF_BPF_SKEL_LOCK_TASK_RECORD_H

/**
 * struct lock_task_record - a task at one moment
 * @address: of its task_struct; 0 for no task
 * @start_time: with @address, this tells tasks apart; a tid can be reused
 * @cgroup: the address of its cgroup on the default hierarchy, which may have been freed since
 * @cgroup_id: of that cgroup
 * @pid: in perf's PID namespace; 0 if it has none there
 * @tid: likewise
 * @policy: SCHED_FIFO and so on
 * @prio: its normal_prio, which leaves out a boost by priority inheritance
 * @comm: its name
 */
struct lock_task_record {
	__u64 address;
	__u64 start_time;
	__u64 cgroup;
	__u64 cgroup_id;
	__u32 pid;
	__u32 tid;
	__u32 policy;
	__s32 prio;
	char comm[16];
};

#endif /* PERF_BPF_SKEL_LOCK_TASK_RECORD_H */
