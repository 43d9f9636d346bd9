/* SPDX-License-Identifier: GPL-2.0 */
/* Where a lock says who holds it, and what it can say. holder.h reads that. */
#ifndef PERF_BPF_SKEL_STALL_LAYOUT_H
#define PERF_BPF_SKEL_STALL_LAYOUT_H

/**
 * struct stall_paging - how the kernel maps its addresses; see paging.h
 * @statics: as in struct lock_member_layout
 * @statics_size: likewise
 * @direct_map: where all memory is mapped
 * @direct_map_size: 0 if that is not known
 * @frame_0: what is added to a physical address to find it there
 * @top_table: the kernel's top page table, or 0 if that is not known
 * @address_mask: the bits of an address that the tables translate
 * @frame_mask: the bits of an entry that are a physical address
 * @signature_mask: the bits of a return address that pointer authentication may have replaced
 * @top_shift: the lowest bit of an address that is part of its index in @top_table
 * @page_shift: the same for the last table
 * @leaf_mask: the bits of an entry in another table that tell whether it maps a huge page
 * @leaf_bits: their value if so
 * @device_mask: an entry for a device has one of these bits, and one for memory has none
 */
struct stall_paging {
	__u64 statics;
	__u64 statics_size;
	__u64 direct_map;
	__u64 direct_map_size;
	__u64 frame_0;
	__u64 top_table;
	__u64 address_mask;
	__u64 frame_mask;
	__u64 signature_mask;
	__u32 top_shift;
	__u32 page_shift;
	__u32 leaf_mask;
	__u32 leaf_bits;
	__u32 device_mask;
};

/**
 * struct stall_layout - the offsets of the fields that tell of holders and waiters
 * @per_cpu_offset: the address of __per_cpu_offset, or 0 if that is not known
 * @paging: see above
 * @nr_cpus: that are possible
 * @mutex_owner: in struct mutex
 * @rwsem_count: in struct rw_semaphore
 * @rwsem_owner: likewise
 * @rwsem_osq: likewise, the tail of its queue of spinners; 0 if there is none
 * @rt_mutex_owner: in struct rt_mutex_base
 * @rt_mutex_waiters: likewise
 * @rwbase_readers: in struct rwbase_rt, which an rwsem and an rwlock start with on PREEMPT_RT
 * @rwbase_rt_mutex: likewise
 * @percpu_count: in struct percpu_rw_semaphore, read_count
 * @percpu_writer: likewise, the writer that waits for readers
 * @percpu_block: likewise
 * @percpu_waiters: likewise, the list of the others that wait
 * @semaphore_first: in struct semaphore, the pointer to its first waiter
 */
struct stall_layout {
	__u64 per_cpu_offset;
	struct stall_paging paging;
	__u32 nr_cpus;
	__u32 mutex_owner;
	__u32 rwsem_count;
	__u32 rwsem_owner;
	__u32 rwsem_osq;
	__u32 rt_mutex_owner;
	__u32 rt_mutex_waiters;
	__u32 rwbase_readers;
	__u32 rwbase_rt_mutex;
	__u32 percpu_count;
	__u32 percpu_writer;
	__u32 percpu_block;
	__u32 percpu_waiters;
	__u32 semaphore_first;
};

/* What stands for the holder where there is no task to name. */
#define HOLDER_NONE		0
#define HOLDER_READERS		1
#define HOLDER_UNRECORDED	2
/* A writer is just acquiring or releasing the rwsem. */
#define HOLDER_CHANGING		3

/**
 * struct stall_holder_state - what a lock says of itself
 * @holder: the address of a task, or HOLDER_*
 * @readers: how many hold it, or are about to queue; 0 if that is not known
 * @wakes: a waiter is queued, so whoever releases the lock will try to wake it
 */
struct stall_holder_state {
	__u64 holder;
	__u32 readers;
	__u32 wakes;
};

static __always_inline bool holder_is_task(__u64 holder)
{
	return holder > HOLDER_CHANGING;
}

#endif /* PERF_BPF_SKEL_STALL_LAYOUT_H */
