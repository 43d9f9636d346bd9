/* SPDX-License-Identifier: GPL-2.0 */
/* Names the functions of user stacks for perf lock blame --futex, also after their process ends. */
#ifndef PERF_LOCK_SOURCE_USER_SYMBOLS_H
#define PERF_LOCK_SOURCE_USER_SYMBOLS_H

#include <linux/types.h>
#include <sys/types.h>

struct user_symbols;

struct user_symbols *user_symbols__new(void);
void user_symbols__read_maps(struct user_symbols *symbols, pid_t pid);
void user_symbols__update(struct user_symbols *symbols);
const char *user_symbols__function(struct user_symbols *symbols, pid_t pid, u64 addr);
void user_symbols__delete(struct user_symbols *symbols);

#endif /* PERF_LOCK_SOURCE_USER_SYMBOLS_H */
