/* SPDX-License-Identifier: GPL-2.0 */
/* What the lock tracker's files offer to each other. */
#ifndef _KERNEL_LOCKING_LOCK_TRACKER_H
#define _KERNEL_LOCKING_LOCK_TRACKER_H

#include <linux/types.h>

struct lock_tracker_list;

/* The bits of an entry that are its enum lock_hold. */
#define LOCK_TRACKER_HOLD_BITS	5

/**
 * struct lock_tracker_hold - one held lock, as a BPF program gets it
 * @lock: its address, or 0 for an RCU that has only one domain
 * @hold: an enum lock_hold
 */
struct lock_tracker_hold {
	u64 lock;
	u64 hold;
};

/* lock_tracker.c */
unsigned int lock_tracker_read(struct lock_tracker_hold *holds, unsigned int max);
u64 lock_tracker_overflows(void);
void lock_tracker_on(void);
void lock_tracker_stop_acquires(void);
bool lock_tracker_try_off(void);

/* lock_tracker_loose.c */
bool loose_hold_add(struct lock_tracker_list *list, unsigned long entry);
bool loose_hold_end_own(struct lock_tracker_list *list, unsigned long entry);
void loose_hold_end_any(unsigned long entry);
unsigned long loose_hold_read(struct lock_tracker_list *list, int i, unsigned long *depth);
void loose_holds_end_task(struct lock_tracker_list *list);
void loose_holds_end_all(void);

/* lock_tracker_perf.c */
int bpf_lock_tracker_read(void *holds, u32 holds__sz);

#endif /* _KERNEL_LOCKING_LOCK_TRACKER_H */
