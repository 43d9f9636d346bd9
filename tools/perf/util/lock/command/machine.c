// SPDX-License-Identifier: GPL-2.0
/* See machine.h. */
#include <errno.h>
#include <linux/kernel.h>
#include <sys/utsname.h>

#include "util/debug.h"
#include "util/lock/run/run.h"
#include "util/lock/source/user-symbols.h"

#include "machine.h"

static struct lock_machine *machine_of(struct lock_namer *namer)
{
	return container_of(namer, struct lock_machine, namer);
}

static const char *name_function(struct lock_namer *namer, u64 addr)
{
	return address_names__function(&machine_of(namer)->names, addr);
}

static const char *name_user_function(struct lock_namer *namer, u32 pid, u64 addr)
{
	struct user_symbols *user = machine_of(namer)->user;

	return user && (s32)pid > 0 ? user_symbols__function(user, pid, addr) : NULL;
}

static const char *name_cgroup(struct lock_namer *namer, u64 cgroup, u64 id)
{
	return address_names__cgroup(&machine_of(namer)->names, cgroup, id);
}

static const char *name_variable(struct lock_namer *namer, u64 addr)
{
	return address_names__variable(&machine_of(namer)->names, addr);
}

static const char *name_cache(struct lock_namer *namer, u64 addr)
{
	return address_names__cache(&machine_of(namer)->names, addr);
}

static const char *name_member(struct lock_namer *namer, u64 namesake)
{
	return lock_members__name(&machine_of(namer)->kernel.members, namesake);
}

/* Return 0, or an error about @who that has been reported. Only success needs a close. */
int lock_machine__open(struct lock_machine *machine, const char *who)
{
	const struct lock_arch *arch;
	struct lock_reader *reader;
	struct utsname uts = {};

	uname(&uts);
	arch = lock_arch__find(uts.machine, who);
	if (!arch)
		return -EINVAL;
	if (!lock_run__is_privileged())
		return lock__error(who, "this needs root, or CAP_BPF, CAP_PERFMON and CAP_SYSLOG.");
	reader = lock_reader__open_live(who);
	if (!reader)
		return -EINVAL;
	*machine = (struct lock_machine){
		.namer.function = name_function,
		.namer.user_function = name_user_function,
		.namer.cgroup = name_cgroup,
		.namer.variable = name_variable,
		.namer.cache = name_cache,
		.namer.member = name_member,
	};
	if (lock_kernel__init(&machine->kernel, reader, arch, who)) {
		lock_kernel__exit(&machine->kernel);
		return -EINVAL;
	}
	machine->namer.rt = machine->kernel.layouts.rt;
	address_names__init(&machine->names, &machine->kernel);
	return 0;
}

/* The same, for a command that follows waits. */
int lock_machine__open_for_stalls(struct lock_machine *machine, const char *who)
{
	if (lock_machine__open(machine, who))
		return -EINVAL;
	if (machine->kernel.arch->find_paging)
		return 0;
	lock_machine__close(machine);
	return lock__error(who, "this knows the registers and stacks of x86-64 and arm64 alone.\n"
				"Here, use perf lock contention.");
}

void lock_machine__close(struct lock_machine *machine)
{
	user_symbols__delete(machine->user);
	address_names__exit(&machine->names);
	lock_kernel__exit(&machine->kernel);
}
