// SPDX-License-Identifier: GPL-2.0
/* Runs a test on each of a set of saved kernels (see saved.h). */
#include <stdio.h>
#include <stdlib.h>

#include "util/lock/kernel/compat.h"

#include "each-kernel.h"

/* In the order of their bits. */
static const char * const names[] = {
	"stock", "stock-rt", "stock-6.18", "stock-7.3", "stock-7.3-rt", "plain", "rt-debug",
};

int test_kernel__reload(struct test_kernel *k)
{
	lock_symbols__exit(&k->kernel.symbols);
	return lock_kernel__init(&k->kernel, &k->saved->reader, &lock_arch_x86, "test");
}

bool test_kernel__next(struct test_kernel *k, unsigned int kernels)
{
	if (k->id) {
		lock_kernel__exit(&k->kernel);
		kernels &= ~(2 * k->id - 1);
	}
	if (!kernels)
		return false;
	k->id = 1U << __builtin_ctz(kernels);
	k->saved = saved__open(names[__builtin_ctz(kernels)]);
	if (test_kernel__reload(k)) {
		fprintf(stderr, "# kernels/%s is refused: %s", k->saved->name, unit__messages());
		abort();
	}
	/* symbols.c looks these up in calls of its own, which the checks below do not see. */
	for (int i = 0; i < NR_TEXT_RANGES; i++) {
		saved__symbol(k->saved, lock_compat__text[i][0]);
		saved__symbol(k->saved, lock_compat__text[i][1]);
	}
	unit__messages();
	return true;
}

/*
 * A reader hands over all its symbols at once, so it cannot tell that perf then looks for one
 * which was not saved. The Makefile has the linker send each lookup by name through one of the
 * functions below, in which saved__symbol() aborts the test in that case.
 */
typeof(lock_symbols__in_vmlinux) __real_lock_symbols__in_vmlinux;
typeof(lock_symbols__next_variable) __real_lock_symbols__next_variable;
typeof(lock_symbols__variable) __real_lock_symbols__variable;
typeof(lock_symbols__has_variable) __real_lock_symbols__has_variable;

const struct lock_symbol *__wrap_lock_symbols__in_vmlinux(struct lock_kernel *kernel,
							  const char *name)
{
	saved__symbol(saved_of(kernel->reader), name);
	return __real_lock_symbols__in_vmlinux(kernel, name);
}

const struct lock_symbol *__wrap_lock_symbols__next_variable(struct lock_kernel *kernel,
							     const char *name,
							     const struct lock_symbol *prev)
{
	saved__symbol(saved_of(kernel->reader), name);
	return __real_lock_symbols__next_variable(kernel, name, prev);
}

u64 __wrap_lock_symbols__variable(struct lock_kernel *kernel, const char *name)
{
	saved__symbol(saved_of(kernel->reader), name);
	return __real_lock_symbols__variable(kernel, name);
}

bool __wrap_lock_symbols__has_variable(struct lock_kernel *kernel, const char *name)
{
	saved__symbol(saved_of(kernel->reader), name);
	return __real_lock_symbols__has_variable(kernel, name);
}
