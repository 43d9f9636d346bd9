// SPDX-License-Identifier: GPL-2.0
/* Sets up a struct lock_kernel, and refuses a kernel on which no lock term can work. */
#include <errno.h>
#include <string.h>

#include "compat.h"
#include "kernel.h"

/* Every lock term has BPF read kernel memory, so fail early, and with the true cause. */
static int check_reading(struct lock_kernel *kernel, const char *who)
{
	char none;
	int err = kernel->reader->read(kernel->reader, 0, &none, 0);

	if (err == -EINVAL)
		return lock__error(who,
				   "the kernel does not let BPF read its memory, as under lockdown=confidentiality.\n"
				   "See /sys/kernel/security/lockdown. Lock terms work with lockdown=integrity.");
	if (err)
		return lock__error(who,
				   "cannot load a BPF program: %s.\nThat needs CONFIG_BPF_SYSCALL=y. Use -v to see why.",
				   strerror(-err));
	return 0;
}

/**
 * lock_kernel__init - learn a kernel's locks
 * @kernel: filled in; it needs lock_kernel__exit(), also after an error
 * @reader: how to query the kernel; lock_kernel__exit() closes it
 * @arch: the kernel's architecture
 * @who: for errors
 *
 * Return: 0, or a reported error if no lock term can work on this kernel.
 */
int lock_kernel__init(struct lock_kernel *kernel, struct lock_reader *reader,
		      const struct lock_arch *arch, const char *who)
{
	*kernel = (struct lock_kernel){ .reader = reader, .arch = arch };
	lock_kernel__read_layouts(kernel);
	return lock_compat__check(kernel, who) ?: check_reading(kernel, who);
}

void lock_kernel__exit(struct lock_kernel *kernel)
{
	lock_members__exit(&kernel->members);
	lock_symbols__exit(&kernel->symbols);
	kernel->reader->close(kernel->reader);
}
