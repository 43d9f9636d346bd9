// SPDX-License-Identifier: GPL-2.0
/* The simple questions to a kernel, which wrap the calls of its reader (see reader.h). */
#include <stdio.h>
#include <stdlib.h>
#include <api/fs/fs.h>

#include "kernel.h"

const struct lock_function lock_functions[] = {
#define LOCK_FUNCTION(name_, kind_, mode, role_, need_)			\
	{								\
		.name = #name_,						\
		.program = #name_ "_" #role_,				\
		.kind = LOCK_##kind_,					\
		.hold = LOCK_HOLD(LOCK_##kind_, LOCK_MODE_##mode),	\
		.role = LOCK_##role_,					\
		.need = LOCK_NEED_##need_,				\
	},
#include "util/bpf_skel/lock/function-table.h"
	{ }
};

/* The answer to a question that takes one @name, or -1. */
int lock_kernel__fact(const struct lock_kernel *kernel, enum lock_fact fact, const char *name)
{
	return kernel->reader->fact(kernel->reader, fact, name, "");
}

/* The offset of "a.b.c" in the struct or typedef @type, or -1. @path may be NULL. */
int lock_kernel__offset(const struct lock_kernel *kernel, const char *type, const char *path)
{
	return path ? kernel->reader->fact(kernel->reader, LOCK_FACT_OFFSET, type, path) : -1;
}

bool lock_kernel__has_function(const struct lock_kernel *kernel, const char *name)
{
	return lock_kernel__fact(kernel, LOCK_FACT_FUNCTION, name) > 0;
}

/* Read an integer of @size bytes, at most 8, at @addr. Return 0 if that is not mapped. */
u64 lock_kernel__read(const struct lock_kernel *kernel, u64 addr, size_t size)
{
	u64 value = 0;

	kernel->reader->read(kernel->reader, addr, &value, size);
	return value;
}

/* As lock_kinds__name(), but raw spinlocks are named only where they differ from the others. */
struct lock_kinds_name lock_kernel__kinds_name(const struct lock_kernel *kernel, u32 kinds)
{
	const u32 raw = 1 << LOCK_RAW_SPINLOCK, spinlock = 1 << LOCK_RT_SPINLOCK;

	if (kinds & raw && (!kernel->layouts.rt || kinds & spinlock))
		kinds = (kinds & ~raw) | spinlock;
	return lock_kinds__name(kinds);
}

/* The threads of the running kernel, or 0 if that is not known. */
u32 lock_kernel__count_threads(void)
{
	char *text;
	size_t size;
	u32 threads;

	if (procfs__read_str("loadavg", &text, &size))
		return 0;
	if (sscanf(text, "%*s %*s %*s %*u/%u", &threads) != 1)
		threads = 0;
	free(text);
	return threads;
}
