/* SPDX-License-Identifier: GPL-2.0 */
/* The running machine, as the perf lock commands ask it for names. */
#ifndef PERF_LOCK_COMMAND_MACHINE_H
#define PERF_LOCK_COMMAND_MACHINE_H

#include "util/lock/kernel/stalls.h"
#include "util/lock/report/named.h"

/**
 * struct lock_machine - the machine
 * @namer: asks the members below
 * @kernel: the running one
 * @names: of its functions and cgroups
 * @user: the names of functions in user space, or NULL; the caller sets this, and it is freed here
 */
struct lock_machine {
	struct lock_namer namer;
	struct lock_kernel kernel;
	struct address_names names;
	struct user_symbols *user;
};

int lock_machine__open(struct lock_machine *machine, const char *who);
int lock_machine__open_for_stalls(struct lock_machine *machine, const char *who);
void lock_machine__close(struct lock_machine *machine);

#endif /* PERF_LOCK_COMMAND_MACHINE_H */
