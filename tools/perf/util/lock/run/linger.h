/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To remove a hook takes the kernel grace periods, one hook after another, and the last close() of
 * each waits for that. So can the close() of a perf event. perf need not wait too.
 */
#ifndef PERF_LOCK_RUN_LINGER_H
#define PERF_LOCK_RUN_LINGER_H

int lock_linger__begin(void);
void lock_linger__end(int handle);
void lock_linger__wait(void);

#endif /* PERF_LOCK_RUN_LINGER_H */
