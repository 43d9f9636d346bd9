// SPDX-License-Identifier: GPL-2.0
/*
 * The architectures on which lock terms work. We take an address to be the kernel's if its
 * top bit is set, and pack one into a word by dropping top bits that are all alike. That is
 * wrong on ppc64 and LoongArch, whose kernel addresses start with 0xc0 or 0x90, and on s390.
 */
#include <string.h>
#include <linux/kernel.h>

#include "kernel.h"

static const struct lock_arch * const arches[] = {
	&lock_arch_x86,
	&lock_arch_arm64,
	&(const struct lock_arch){ .machine = "riscv64" },
};

/* The architecture that uname(2) calls @machine. If there is none, report that and return NULL. */
const struct lock_arch *lock_arch__find(const char *machine, const char *who)
{
	for (size_t i = 0; sizeof(long) == 8 && i < ARRAY_SIZE(arches); i++) {
		if (!strcmp(machine, arches[i]->machine))
			return arches[i];
	}
	lock__error(who,
		    "lock terms do not know the kernel addresses of a %zu-bit perf on %s.\n"
		    "They need a 64-bit perf on x86_64, aarch64 or riscv64. Here, use perf lock contention.",
		    8 * sizeof(long), machine);
	return NULL;
}

/* The map of @kernel's memory, which is worked out when it is first needed. */
const struct lock_memory_map *lock_kernel__memory(struct lock_kernel *kernel)
{
	if (!kernel->memory.page_shift && kernel->arch->find_memory)
		kernel->arch->find_memory(kernel, &kernel->memory);
	return &kernel->memory;
}
