/* SPDX-License-Identifier: GPL-2.0 */
/* The values in the columns of function-table.h. */
#ifndef PERF_BPF_SKEL_LOCK_FUNCTIONS_H
#define PERF_BPF_SKEL_LOCK_FUNCTIONS_H

/* What a function does to its lock, which is its first argument. The order matters. */
enum lock_role {
	/* The function has acquired the lock when it returns. */
	LOCK_ACQUIRE,
	/* The function has acquired the lock if it returns 0. */
	LOCK_ACQUIRE_IF_0,
	/* The function has acquired the lock if it returns anything but 0. */
	LOCK_ACQUIRE_IF_1,
	/* As LOCK_ACQUIRE_IF_1, but the lock is its second argument. */
	LOCK_ACQUIRE_2ND_IF_1,
	/* As LOCK_ACQUIRE_IF_1, but it calls other lock functions first. */
	LOCK_ACQUIRE_LAST_IF_1,
	/* The lock counts as held during the call. The function has a LOCK_LEAVE row too. */
	LOCK_ENTER,
	/*
	 * The function acquires and releases the lock, and the compiler may have inlined just
	 * one of the two. It has both rows, so that the lock never counts as held after the
	 * call.
	 */
	LOCK_INNER_BEGIN,
	LOCK_INNER_END,
	LOCK_LEAVE,
	/* The function acquires a lock of another kind by calling a lock function of this kind. */
	LOCK_OTHER_KIND,
	/* The function releases the lock. */
	LOCK_RELEASE,
	/* A trylock that returns 0 on failure. Undoes the kprobe of hook-on-entry.h. */
	LOCK_FAILED_IF_0,
};

/* The hook (BPF program) for this role takes an entry off a list of held locks. */
#define LOCK_ROLE_RELEASES(role)	((role) >= LOCK_INNER_END)
/* The hook for this role can be a kprobe on entry, and need not see the function return. */
#define LOCK_ROLE_WORKS_ON_ENTRY(role)	((role) <= LOCK_ACQUIRE_2ND_IF_1 || (role) == LOCK_RELEASE)

/*
 * Which kernels are expected to have a function. If such a kernel lacks the function, the
 * compiler has inlined it, and hooks cannot track that kind of lock in that mode.
 */
enum lock_need {
	/* The name comes and goes with lockdep or the kernel's version. */
	LOCK_NEED_MAYBE,
	LOCK_NEED_ALWAYS,
	LOCK_NEED_RT,
	LOCK_NEED_NOT_RT,
};

#endif /* PERF_BPF_SKEL_LOCK_FUNCTIONS_H */
