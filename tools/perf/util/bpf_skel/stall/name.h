/* SPDX-License-Identifier: GPL-2.0 */
/* Names the lock that a task waits for. This runs in any context; see lock/container.h. */
#ifndef PERF_BPF_SKEL_STALL_NAME_H
#define PERF_BPF_SKEL_STALL_NAME_H

#include "../lock/name.h"
#include "../lock/task.h"
#include "records.h"

/* Fill in @out for @lock, which is of one of @kinds. The waiter's stack tells who takes it. */
__noinline int name_awaited_lock(struct stall_lock *out, __u32 kinds, __u64 lock)
{
	__u32 member = lock_member_of(kinds, lock), kind = LOCK_RWSEM;

	if (!out)
		return 0;
	/* Each class is a spinlock or an rwsem. */
	if (kinds >> LOCK_RT_SPINLOCK & 1)
		kind = LOCK_RT_SPINLOCK;
	else if (kinds >> LOCK_RAW_SPINLOCK & 1)
		kind = LOCK_RAW_SPINLOCK;
	__builtin_memset(out, 0, sizeof(*out));
	locate_lock(&out->at, kind, lock);
	number_instance(&out->name.instance,
			name_lock(&out->name, lock, member, namesake_of(member, 0, lock, 0)));
	return 0;
}

#endif /* PERF_BPF_SKEL_STALL_NAME_H */
