// SPDX-License-Identifier: GPL-2.0
/* See stall-machine.h. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <sys/utsname.h>

#include "util/debug.h"
#include "util/lock/run/run.h"
#include "util/lock/source/user-symbols.h"

#include "stall-machine.h"

static struct stall_machine *machine_of(struct stall_namer *namer)
{
	return container_of(namer, struct stall_machine, namer);
}

static const char *name_function(struct stall_namer *namer, u64 addr)
{
	return address_names__function(&machine_of(namer)->names, addr);
}

static const char *name_user_function(struct stall_namer *namer, u32 pid, u64 addr)
{
	struct user_symbols *user = machine_of(namer)->user;

	return user && (s32)pid > 0 ? user_symbols__function(user, pid, addr) : NULL;
}

static const char *name_cgroup(struct stall_namer *namer, u64 cgroup, u64 id)
{
	return address_names__cgroup(&machine_of(namer)->names, cgroup, id);
}

/* Return 0, or an error about @who that has been reported. Only success needs a close. */
int stall_machine__open(struct stall_machine *machine, const char *who)
{
	struct lock_reader *reader;
	struct utsname uts = {};

	uname(&uts);
	if (strcmp(uts.machine, lock_arch_x86.machine) || sizeof(long) != sizeof(u64))
		return lock__error(who, "this knows the registers and stacks of x86-64 alone.\n"
					"Here, use perf lock contention.");
	if (!lock_run__is_privileged())
		return lock__error(who, "this needs root, or CAP_BPF, CAP_PERFMON and CAP_SYSLOG.");
	reader = lock_reader__open_live(who);
	if (!reader)
		return -EINVAL;
	*machine = (struct stall_machine){
		.namer.function = name_function,
		.namer.user_function = name_user_function,
		.namer.cgroup = name_cgroup,
	};
	if (lock_kernel__init(&machine->kernel, reader, &lock_arch_x86, who)) {
		lock_kernel__exit(&machine->kernel);
		return -EINVAL;
	}
	machine->namer.rt = machine->kernel.layouts.rt;
	address_names__init(&machine->names, &machine->kernel);
	return 0;
}

void stall_machine__close(struct stall_machine *machine)
{
	user_symbols__delete(machine->user);
	address_names__exit(&machine->names);
	lock_kernel__exit(&machine->kernel);
}

/* Return 0, or a reported error if any of what was printed to @out could not be written. */
int stall_output__flush(FILE *out)
{
	if (!fflush(out) && !ferror(out))
		return 0;
	pr_err("Cannot write the result: %m.\n");
	return -EIO;
}
