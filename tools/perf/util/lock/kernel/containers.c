// SPDX-License-Identifier: GPL-2.0
/*
 * What perf knows of the kernel's structs that BTF does not tell. See members.h. A row that does
 * not fit the running kernel is passed over, and its locks are then named by who takes them.
 */
#include <string.h>
#include <linux/kernel.h>

#include "members.h"

/*
 * The structs that are not alone in a slab cache of their own name; member-find.c finds those by
 * itself. A test must fail for any other struct, so it leads back to where it started, or to a
 * symbol that only this struct refers to. It should stay true for as long as the lock can be held.
 * Several rows for one struct are alternatives.
 */
const struct lock_container lock_containers[] = {
	/* Files */
	{ "inode", .tests = { "i_data.host == self" }, .flags = CONTAINER_ANYWHERE },
	{ "dentry", .tests = { "d_sb == d_sb->s_root->d_sb" }, .cache = "dentry_cache" },
	{ "file", .tests = { "f_inode == f_inode->i_data.host" }, .cache = "filp_cachep" },
	{ "files_struct", .tests = { "fdtab.fd == &fd_array" }, .cache = "files_cachep",
	  .variable = "init_files" },
	{ "fs_struct", .tests = { "root.mnt->mnt_sb == root.dentry->d_sb" }, .cache = "fs_cachep",
	  .variable = "init_fs" },
	{ "super_block", .tests = { "s_shrink->private_data == self" } },
	{ "super_block", .tests = { "s_root->d_sb == self" } },
	{ "pipe_inode_info",
	  .tests = { "*user->uidhash_node.pprev == &user->uidhash_node", "bufs",
		     "wr_wait.head.next" } },
	{ "eventpoll", .tests = { "file->private_data == self", "file->f_op == @eventpoll_fops" } },
	{ "kernfs_root", .tests = { "kn->dir.root == self" } },
	{ "bdi_writeback", .tests = { "dwork.work.func == @wb_workfn" },
	  .flags = CONTAINER_ANYWHERE },
	{ "journal_s", .tests = { "j_commit_timer.function == @commit_timeout" } },
	{ "ext4_sb_info", .tests = { "s_sb->s_fs_info == self", "s_sb->s_op == @ext4_sops" } },
	{ "io_ring_ctx", .tests = { "fallback_work.work.func == @io_fallback_req_func" } },
	{ "tty_struct", .tests = { "hangup_work.func == @do_tty_hangup" } },

	/* Block devices */
	{ "request_queue", .tests = { "disk->queue == self" } },
	{ "gendisk", .tests = { "queue->disk == self" } },
	{ "blk_mq_hw_ctx", .tests = { "run_work.work.func == @blk_mq_run_work_fn" } },

	/* Tasks */
	{ "task_struct", .tests = { "signal == group_leader->signal" },
	  .cache = "task_struct_cachep", .variable = "init_task", .flags = CONTAINER_RESIZED },
	{ "signal_struct", .tests = { "real_timer.function == @it_real_fn" },
	  .cache = "signal_cachep", .variable = "init_signals" },
	{ "sighand_struct", .cache = "sighand_cachep", .variable = "init_sighand" },
	{ "pid", .tests = { "numbers.ns == @init_pid_ns" }, .flags = CONTAINER_AT_START },
	{ "pid_namespace", .variable = "init_pid_ns" },
	{ "cgroup", .tests = { "self.cgroup == self", "kn->priv == self" },
	  .flags = CONTAINER_AT_START },
	{ "cgroup_root", .variable = "cgrp_dfl_root" },
	{ "worker_pool", .tests = { "idle_timer.function == @idle_worker_timeout" } },
	{ "perf_event_context", .tests = { "task->perf_event_ctxp == self" } },

	/* Memory */
	{ "mm_struct", .tests = { "mmlist.next->prev == &mmlist", "pgd" }, .cache = "mm_cachep",
	  .variable = "init_mm", .flags = CONTAINER_RESIZED },
	{ "anon_vma", .cache = "anon_vma_cachep" },
	{ "vma_lock", .cache = "vma_lock_cachep" },
	{ "vm_area_struct", .cache = "vm_area_cachep" },
	{ "mem_cgroup", .tests = { "css.ss == @memory_cgrp_subsys" }, .flags = CONTAINER_AT_START },
	{ "lruvec", .tests = { "pgdat == pgdat->node_zones.zone_pgdat", "lists.next" },
	  .flags = CONTAINER_ANYWHERE },

	/* Sockets. The kernel can replace a socket's skc_prot, and an orphan has no sk_socket. */
	{ "sock",
	  .tests = { "sk_prot_creator == __sk_common.skc_prot",
		     "sk_prot_creator->node.next->prev == &sk_prot_creator->node" },
	  .flags = CONTAINER_AT_START },
	{ "sock", .tests = { "sk_socket->sk == self" }, .flags = CONTAINER_AT_START },
	{ "socket_alloc", .cache = "sock_inode_cachep" },
	{ "sockfs_inode", .cache = "sock_inode_cachep" },
	{ "unix_sock", .tests = { "sk.sk_prot_creator == @unix_stream_proto" } },
	{ "unix_sock", .tests = { "sk.sk_prot_creator == @unix_dgram_proto" } },
	{ "tcp_sock", .tests = { "inet_conn.icsk_inet.sk.sk_prot_creator == @tcp_prot" } },
	{ "tcp_sock", .tests = { "inet_conn.icsk_inet.sk.sk_prot_creator == @tcpv6_prot" } },
	{ "udp_sock", .tests = { "inet.sk.sk_prot_creator == @udp_prot" } },
	{ "udp_sock", .tests = { "inet.sk.sk_prot_creator == @udpv6_prot" } },
	{ "netlink_sock", .tests = { "sk.sk_prot_creator == @netlink_proto" } },
	{ "net", .tests = { "loopback_dev->nd_net.net == self" }, .cache = "net_cachep",
	  .variable = "init_net" },
	{ "net_device", .tests = { "_tx->dev == self" }, .flags = CONTAINER_AT_START },
	{ "Qdisc", .tests = { "dev_queue->qdisc_sleeping == self" }, .flags = CONTAINER_AT_START },
	{ }
};

/* Is @type a tool that many structs use, so that a lock in it is better named after those? */
bool lock_container__is_wrapper(const char *type)
{
	static const char * const wrappers[] = {
		"completion", "fprop_local_percpu", "ida", "idr", "klist", "lockref", "maple_tree",
		"percpu_counter", "ptr_ring", "ratelimit_state", "rcu_sync", "seqlock",
		"sk_buff_head", "skb_array", "slock_owned", "swait_queue_head", "wait_queue_head",
		"ww_mutex", "xarray",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		if (!strcmp(type, wrappers[i]))
			return true;
	}
	return false;
}

/* What tells one @type from another, for the locks anywhere in it. */
enum lock_instance_type lock_container__instance(const char *type)
{
	if (!strcmp(type, "inode"))
		return LOCK_OF_FILE;
	if (!strcmp(type, "mm_struct"))
		return LOCK_OF_PROCESS;
	return !strcmp(type, "zone") ? LOCK_OF_ZONE : LOCK_OF_NOTHING;
}
