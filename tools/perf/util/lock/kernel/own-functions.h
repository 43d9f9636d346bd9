/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the code that follows locks for perf from the code that it measures, by name. */
#ifndef PERF_LOCK_KERNEL_OWN_FUNCTIONS_H
#define PERF_LOCK_KERNEL_OWN_FUNCTIONS_H

/* Flags of a function. This one: it is ours, and so is all that it calls. */
#define OWN_WITH_CALLEES	1
/* It is ours, but it can call a lock function, or the slow path of one. */
#define OWN_ALONE		2
/* It is where a release enters our code. */
#define OWN_ENTRY		4
/* It is not ours, but the lock function that calls ours. */
#define OWN_CALLER		8

int own_function__flags(const char *name);

#endif /* PERF_LOCK_KERNEL_OWN_FUNCTIONS_H */
