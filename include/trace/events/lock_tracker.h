/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM lock_tracker

#if !defined(_TRACE_LOCK_TRACKER_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_LOCK_TRACKER_H

#include <linux/tracepoint.h>
#include <linux/compat-6.12.h>

/*
 * A lock is about to be released, while the lock tracker times holds. IRQs are off. That lock is
 * still held, and any other may be. So a probe must take no lock, not even that of a BPF ring
 * buffer, and this has no trace event.
 *
 * @entry is the lock's LOCK_TRACKER_ENTRY(). @start and @ns are as in struct lock_tracker_time.
 * struct lock_tracker_list says how a probe can learn where the lock was acquired.
 */
DECLARE_TRACE(lock_hold_end,
	      TP_PROTO(unsigned long entry, u64 start, u64 ns),
	      TP_ARGS(entry, start, ns));

/*
 * The same for a non-owner hold, which any task may end. @holder is the address of the task that
 * acquired the lock. That task may have been freed.
 */
DECLARE_TRACE(lock_hold_end_non_owner,
	      TP_PROTO(unsigned long entry, u64 start, u64 ns, unsigned long holder),
	      TP_ARGS(entry, start, ns, holder));

#endif /* _TRACE_LOCK_TRACKER_H */

#include <trace/define_trace.h>
