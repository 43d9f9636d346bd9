/* SPDX-License-Identifier: GPL-2.0 */
/* What lock_tracker.c offers to lock_tracker_perf.c. */
#ifndef _KERNEL_LOCKING_LOCK_TRACKER_H
#define _KERNEL_LOCKING_LOCK_TRACKER_H

#include <linux/types.h>

/* The loose holds that the machine has room for, and one task. */
#define LOCK_TRACKER_LOOSE	128
#define LOCK_TRACKER_OWN_LOOSE	32

/**
 * struct lock_tracker_hold - one held lock, as a BPF program gets it
 * @lock: its address, or 0 for an RCU that has only one domain
 * @hold: an enum lock_hold
 */
struct lock_tracker_hold {
	u64 lock;
	u64 hold;
};

unsigned int lock_tracker_read(struct lock_tracker_hold *holds, unsigned int max);
u64 lock_tracker_overflows(void);
void lock_tracker_on(void);
void lock_tracker_off(void);
int bpf_lock_tracker_read(void *holds, u32 holds__sz);

#endif /* _KERNEL_LOCKING_LOCK_TRACKER_H */
