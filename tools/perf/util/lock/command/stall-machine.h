/* SPDX-License-Identifier: GPL-2.0 */
/* The running machine, as perf lock blame and perf lock snapshot ask it for names. */
#ifndef PERF_LOCK_COMMAND_STALL_MACHINE_H
#define PERF_LOCK_COMMAND_STALL_MACHINE_H

#include "util/lock/kernel/stalls.h"
#include "util/lock/report/stall-names.h"

/**
 * struct stall_machine - the machine
 * @namer: asks the members below
 * @kernel: the running one
 * @names: of its functions and cgroups
 * @user: the names of functions in user space, or NULL; the caller sets this, and it is freed here
 */
struct stall_machine {
	struct stall_namer namer;
	struct lock_kernel kernel;
	struct address_names names;
	struct user_symbols *user;
};

int stall_machine__open(struct stall_machine *machine, const char *who);
void stall_machine__close(struct stall_machine *machine);
int stall_output__flush(FILE *out);

#endif /* PERF_LOCK_COMMAND_STALL_MACHINE_H */
