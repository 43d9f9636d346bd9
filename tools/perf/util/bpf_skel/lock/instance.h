/* SPDX-License-Identifier: GPL-2.0 */
/* Tells which file, process, CPU or zone a lock is of. This runs in any context; see member.h. */
#ifndef PERF_BPF_SKEL_LOCK_INSTANCE_H
#define PERF_BPF_SKEL_LOCK_INSTANCE_H

#include "member.h"

#define instance_layout	lock_layouts.members

static __always_inline bool copy_text(struct lock_instance *out, __u64 string)
{
	return bpf_probe_read_kernel_str(out->text, sizeof(out->text), (void *)string) > 1;
}

/* We have no lock on the inode's list of dentries, so see afterwards that this one is still its. */
static __always_inline bool describe_file(struct lock_instance *out, __u64 inode)
{
	__u64 alias = read_u64(inode + instance_layout.i_dentry);
	__u64 dentry = alias - instance_layout.d_alias;

	return alias && copy_text(out, read_u64(dentry + instance_layout.d_name)) &&
	       read_u64(dentry + instance_layout.d_inode) == inode;
}

/* A task that uses @mm, or 0. Without CONFIG_MEMCG an mm has no owner. */
static __always_inline __u64 user_of(__u64 mm)
{
	__u64 task = instance_layout.mm_owner ? read_u64(mm + instance_layout.mm_owner) : 0;

	if (task)
		return task;
	task = bpf_get_current_task();
	return read_u64(task + instance_layout.task_mm) == mm &&
	       !(read_u32(task + instance_layout.task_flags) & PF_KTHREAD) ? task : 0;
}

/**
 * lock_describe_instance - fill in which of the locks of its name one is
 * @out: which is zeroed; it stays so if there is no more to say than the lock's address
 * @index: from lock_member_of()
 * @lock: its address
 *
 * Return: for a process, the address of its first thread; otherwise 0.
 */
__noinline __u64 lock_describe_instance(struct lock_instance *out, __u32 index, __u64 lock)
{
	struct lock_member *member = member_at(index);
	__u64 object, leader = 0;
	bool known = false;

	if (!out || !member)
		return 0;
	object = lock - member->instance_offset;
	if (member->instance == LOCK_OF_FILE) {
		known = describe_file(out, object);
	} else if (member->instance == LOCK_OF_PROCESS) {
		leader = read_u64(user_of(object) + instance_layout.group_leader);
		out->number = read_u32(leader + instance_layout.tgid);
		known = leader && copy_text(out, leader + instance_layout.comm);
	} else if (member->instance == LOCK_OF_CPU) {
		out->number = cpu_of(lock, member->per_cpu);
		known = true;
	} else if (member->instance == LOCK_OF_ZONE) {
		out->number = read_u32(read_u64(object + instance_layout.zone_pgdat) +
				       instance_layout.node_id);
		known = copy_text(out, read_u64(object + instance_layout.zone_name));
	}
	if (!known) {
		__builtin_memset(out, 0, sizeof(*out));
		return 0;
	}
	out->type = member->instance;
	return leader;
}

#endif /* PERF_BPF_SKEL_LOCK_INSTANCE_H */
