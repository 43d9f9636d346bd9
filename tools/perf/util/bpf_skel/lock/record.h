/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A list of held locks as perf.data has it: the raw data of a bpf-output sample.
 * Files outlive this code, so another layout needs another HELD_LOCKS_FORMAT. More can be added
 * after the list, where an older reader passes over it.
 */
#ifndef PERF_BPF_SKEL_LOCK_RECORD_H
#define PERF_BPF_SKEL_LOCK_RECORD_H

#include "name-record.h"
#include "results.h"

/* "HLK1". The bpf-output event has it as its config1, and each list starts with it. */
#define HELD_LOCKS_FORMAT	0x314b4c48
#define HELD_LOCK_NAME_SIZE	46

/* The flags of a struct held_lock_record. */
/* Some task waits for the lock. */
#define HELD_LOCK_AWAITED		1
/* The lock's fields do not show whether any task waits. */
#define HELD_LOCK_WAITERS_UNKNOWN	2
/* The lock's holder cannot be switched out. */
#define HELD_LOCK_SPINS			4
/* The name is that of the slab cache that the lock is in. */
#define HELD_LOCK_IN_CACHE		8

/**
 * struct held_lock_record - one held lock
 * @addr: where it is
 * @offset: in its object, with HELD_LOCK_IN_CACHE
 * @terms: the lock terms that this lock makes true. A run's distinct terms are numbered from
 *	   bit 0, in the order in which they first come on perf record's command line.
 * @hold: an enum lock_kind, plus LOCK_READ_BIT for a reader; or LOCK_NR_HOLDS if not known
 * @flags: HELD_LOCK_*
 * @class: an enum lock_class_id; if it is not 0, there is no @name
 * @reserved: 0
 * @name: a slab cache, or what the kernel's %pS makes of @addr; it may be cut short
 */
struct held_lock_record {
	__u64 addr;
	__u32 offset;
	__u16 terms;
	__u8 hold;
	__u8 flags;
	__u8 class;
	__u8 reserved;
	char name[HELD_LOCK_NAME_SIZE];
};

/**
 * struct held_locks_record - the locks that were held at one sample
 * @format: HELD_LOCKS_FORMAT
 * @nr: of @locks; the rest of that array is not written
 * @rt: the kernel is PREEMPT_RT, where a raw spinlock is not a spinlock_t
 * @time: of that sample
 * @cpu: of that sample
 * @tid: of that sample
 * @locks: outermost first. Right after the last that is written comes a struct held_lock_name
 *	   for each, except in the files of a perf that did not have those yet.
 */
struct held_locks_record {
	__u32 format;
	__u16 nr;
	__u16 rt;
	__u64 time;
	__u32 cpu;
	__u32 tid;
	struct held_lock_record locks[LOCK_MAX_HELD];
};

#endif /* PERF_BPF_SKEL_LOCK_RECORD_H */
