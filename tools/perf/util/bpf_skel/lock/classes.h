/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The classes of lock that perf knows by name, for both user space and BPF. As in lockdep,
 * a class is one field of one structure, in every instance of that structure.
 */
#ifndef PERF_BPF_SKEL_LOCK_CLASSES_H
#define PERF_BPF_SKEL_LOCK_CLASSES_H

#include "kinds.h"

/* perf.data files have these numbers, so a new class goes at the end. */
enum lock_class_id {
	LOCK_CLASS_NONE,
	LOCK_CLASS_MMAP_LOCK,
	LOCK_CLASS_SIGLOCK,
	LOCK_CLASS_RQ_LOCK,
	LOCK_CLASS_ZONE_LOCK,
	LOCK_NR_CLASSES,
};

/* Where the instances of a structure are, which is how BPF recognises one. */
enum lock_placement {
	/* In a slab cache, but for one static instance. */
	LOCK_IN_SLAB,
	/* In a per-CPU variable. Each has its CPU's number. */
	LOCK_PER_CPU,
	/* In the array at the start of a NUMA node's pglist_data. Each points to its node. */
	LOCK_IN_NODE,
};

/**
 * struct lock_class_info - what holds for a class of lock on every kernel
 * @name: as filters and reports spell it
 * @old_name: another spelling that filters accept, or ""
 * @kind: of its locks; LOCK_RT_SPINLOCK stands for spinlock_t
 * @placement: of its structures
 * @c_type: the structure
 * @field: the lock in the structure
 * @link: the field that has the structure's CPU or node, or ""
 * @base: the variable that points to the slab cache, or the table of per-CPU offsets
 * @instance: the static instance, or the per-CPU variable
 */
struct lock_class_info {
	char name[16];
	char old_name[16];
	enum lock_kind kind;
	enum lock_placement placement;
	char c_type[24];
	char field[16];
	char link[16];
	char base[24];
	char instance[16];
};

static const struct lock_class_info lock_classes[LOCK_NR_CLASSES] = {
	[LOCK_CLASS_MMAP_LOCK] = { "mmap_lock", "mmap_sem", LOCK_RWSEM, LOCK_IN_SLAB,
				   "mm_struct", "mmap_lock", "", "mm_cachep", "init_mm" },
	[LOCK_CLASS_SIGLOCK]   = { "siglock", "", LOCK_RT_SPINLOCK, LOCK_IN_SLAB, "sighand_struct",
				   "siglock", "", "sighand_cachep", "init_sighand" },
	[LOCK_CLASS_RQ_LOCK]   = { "rq_lock", "", LOCK_RAW_SPINLOCK, LOCK_PER_CPU,
				   "rq", "__lock", "cpu", "__per_cpu_offset", "runqueues" },
	[LOCK_CLASS_ZONE_LOCK] = { "zone_lock", "", LOCK_RT_SPINLOCK, LOCK_IN_NODE,
				   "zone", "lock", "zone_pgdat", "", "" },
};

#endif /* PERF_BPF_SKEL_LOCK_CLASSES_H */
