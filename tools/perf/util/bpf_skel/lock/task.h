/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a task_struct. These functions run in any context and take no lock. A task that has
 * been freed gives nonsense, but no fault.
 */
#ifndef PERF_BPF_SKEL_LOCK_TASK_H
#define PERF_BPF_SKEL_LOCK_TASK_H

#include "memory.h"
#include "name-record.h"
#include "task-record.h"

#define TASK_INTERRUPTIBLE	0x1
#define TASK_UNINTERRUPTIBLE	0x2
#define TASK_DEAD		0x80
#define TASK_WAKEKILL		0x100
#define TASK_RTLOCK_WAIT	0x1000
#define MAX_RT_PRIO		100
#define SIGKILL_MASK		(1UL << 8)
/* The low bits of an XArray's entry that points to a node, and how many nodes lead to a PID. */
#define XA_NODE_TAG		2
#define PID_LEVELS		6

struct seq_file;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hlist_head___stall {
	void *first;
};

struct hlist_node___stall {
	void *next;
};

struct xa_node___stall {
	unsigned char shift;
	void *slots[64];
};

struct pid_namespace___stall {
	struct idr___stall {
		struct xarray___stall {
			void *xa_head;
		} idr_rt;
	} idr;
};

struct upid___stall {
	int nr;
	void *ns;
};

struct pid___stall {
	unsigned int level;
	struct hlist_head___stall tasks[1];
	struct upid___stall numbers[];
};

typedef struct {
	unsigned long sig[1];
} sigset_t___stall;

struct sigpending___stall {
	sigset_t___stall signal;
};

struct cfs_rq___stall {
	__u64 throttled_clock_self;
	__u64 throttled_clock_self_time;
};

struct task_struct___stall {
	struct thread_info___stall {
		__u32 cpu;
	} thread_info;
	unsigned int __state;
	void *stack;
	/* These are an int on 6.12 and a u8 on 7.3. libbpf can narrow only an unsigned load. */
	unsigned int on_cpu;
	unsigned int on_rq;
	int prio;
	int normal_prio;
	unsigned int policy;
	unsigned long blocker;
	struct sched_entity___stall {
		struct cfs_rq___stall *cfs_rq;
	} se;
	struct task_group___stall {
		void *cfs_rq;
	} *sched_task_group;
	bool throttled;
	void *mm;
	int pid;
	int tgid;
	struct task_struct___stall *real_parent;
	struct task_struct___stall *group_leader;
	struct pid___stall *thread_pid;
	struct hlist_node___stall pid_links[1];
	struct signal_struct___stall {
		int nr_threads;
		struct sigpending___stall shared_pending;
	} *signal;
	struct sigpending___stall pending;
	sigset_t___stall blocked;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
	char comm[16];
	struct rt_mutex_waiter___stall {
		void *lock;
	} *pi_blocked_on;
	struct css_set *cgroups;
	struct files_struct___stall {
		struct fdtable___stall {
			void *fd;
		} *fdt;
	} *files;
};

struct bpf_iter__task___stall {
	struct bpf_iter_meta___stall {
		struct seq_file *seq;
	} *meta;
	struct task_struct *task;
};

struct file___stall {
	void *private_data;
};

struct bpf_prog___stall {
	void *stats;
};

struct bpf_prog_stats___stall {
	struct {
		/* clang 19 crashes on the offset of an empty struct. */
		__u64 unused;
	} misses;
};

#pragma clang attribute pop

#define task_at(address)	struct_at(address, struct task_struct___stall)

/*
 * perf's PID namespace, and how deep that is nested. See note_own_namespace(). They are in a map of
 * their own, which objects can share.
 */
__u64 own_namespace SEC(".data.pid_ns");
__u32 own_level SEC(".data.pid_ns");

static __always_inline __u64 upid_at(__u64 pid, __u64 level)
{
	return pid + bpf_core_field_offset(struct pid___stall, numbers) +
	       level * bpf_core_type_size(struct upid___stall);
}

#define upid_of(pid, level)	struct_at(upid_at(pid, level), struct upid___stall)
#define level_of(address)	(struct_at(address, struct pid___stall)->level)

/* Call this in perf's own context, before any task is described. */
static __always_inline void note_own_namespace(void)
{
	__u64 pid = as_number((__u64)task_at(bpf_get_current_task())->thread_pid);

	own_level = level_of(pid);
	own_namespace = as_number((__u64)upid_of(pid, own_level)->ns);
}

/* The number that perf's namespace has for the struct pid at @pid, or 0. */
static __always_inline __u32 number_here(__u64 pid)
{
	struct upid___stall *upid = upid_of(pid, own_level);

	return own_level <= level_of(pid) && (__u64)upid->ns == own_namespace ? upid->nr : 0;
}

/* If @instance is the process of the thread @leader, give it that number. */
static __always_inline void number_instance(struct lock_instance *instance, __u64 leader)
{
	if (leader)
		instance->number = number_here(as_number((__u64)task_at(leader)->thread_pid));
}

/* The tid that @task itself knows. */
static __always_inline __u32 own_tid_of(__u64 task)
{
	__u64 pid = as_number((__u64)task_at(task)->thread_pid);

	return upid_of(pid, level_of(pid))->nr;
}

/* The thread of @task's process that knows itself by @tid, or 0. This walks the IDR of PIDs. */
__noinline __u64 find_thread(__u64 task, __u64 tid)
{
	__u64 entry = as_number((__u64)task_at(task)->thread_pid);
	struct xa_node___stall *node;

	entry = as_number((__u64)upid_of(entry, level_of(entry))->ns);
	entry = (__u64)struct_at(entry, struct pid_namespace___stall)->idr.idr_rt.xa_head;
	entry = as_number(entry);
	for (int i = 0; i < PID_LEVELS && entry % 4 == XA_NODE_TAG; i++) {
		entry -= XA_NODE_TAG;
		node = struct_at(entry, struct xa_node___stall);
		entry = read_u64(entry + bpf_core_field_offset(node->slots) +
				 (tid >> node->shift) * sizeof(entry) %
				 bpf_core_field_size(node->slots));
	}
	entry = read_u64(entry + bpf_core_field_offset(struct pid___stall, tasks)) -
		bpf_core_field_offset(struct task_struct___stall, pid_links);
	return task_at(entry)->tgid == task_at(task)->tgid && own_tid_of(entry) == tid ? entry : 0;
}

/* The rt_mutex that @task is queued on, or 0. */
static __always_inline __u64 rt_mutex_blocking(__u64 task)
{
	struct task_struct___stall *fields = task_at(task);

	return bpf_core_field_exists(fields->pi_blocked_on) && fields->pi_blocked_on ?
	       as_number((__u64)follow(fields->pi_blocked_on)->lock) : 0;
}

/* Has the sleeping task at @address been sent a signal that ends its sleep? */
static __always_inline bool is_signalled(__u64 address)
{
	struct task_struct___stall *task = task_at(address);
	__u64 pending = task->pending.signal.sig[0];

	if (task->__state & TASK_WAKEKILL)
		return pending & SIGKILL_MASK;
	pending |= follow(task->signal)->shared_pending.signal.sig[0];
	return task->__state & TASK_INTERRUPTIBLE && pending & ~task->blocked.sig[0];
}

/* The per-CPU address of the count of skipped runs of the program that is open as @fd. */
static __always_inline __u64 misses_of_program(__u32 fd)
{
	__u64 at = as_number((__u64)task_at(bpf_get_current_task())->files->fdt->fd);

	at = read_u64(at + fd * sizeof(at));
	at = read_u64(at + bpf_core_field_offset(struct file___stall, private_data));
	at = read_u64(at + bpf_core_field_offset(struct bpf_prog___stall, stats));
	return at + bpf_core_field_offset(struct bpf_prog_stats___stall, misses);
}

__noinline int describe_task(struct lock_task_record *out, __u64 address)
{
	struct task_struct___stall *task = task_at(address);
	struct cgroup *cgroup;

	if (!out)
		return 0;
	out->address = address;
	out->start_time = task->start_time;
	out->policy = task->policy;
	out->prio = task->normal_prio;
	out->pid = task->tgid;
	out->tid = task->pid;
	if (own_level) {
		out->pid = number_here(as_number((__u64)follow(task->group_leader)->thread_pid));
		out->tid = number_here(as_number((__u64)task->thread_pid));
	}
	address += bpf_core_field_offset(task->comm);
	((__u64 *)out->comm)[0] = read_u64(address);
	((__u64 *)out->comm)[1] = read_u64(address + sizeof(__u64));

	out->cgroup = 0;
	out->cgroup_id = 0;
	if (bpf_core_field_exists(task->cgroups)) {
		cgroup = follow(task->cgroups)->dfl_cgrp;
		out->cgroup = as_number((__u64)cgroup);
		out->cgroup_id = follow(follow(cgroup)->kn)->id;
	}
	return 0;
}

#endif /* PERF_BPF_SKEL_LOCK_TASK_H */
