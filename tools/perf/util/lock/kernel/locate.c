// SPDX-License-Identifier: GPL-2.0
/*
 * Finds one lock by its name or address, and tells its kind. The name does not tell, and the
 * BTF of distribution kernels has no variables. But code that passes the lock to a lock
 * function tells for sure, and failing that, the lock's bytes rule some kinds out.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>

#include "util/debug.h"

#include "kernel.h"

/* The most symbols of one name that an error lists. */
#define MAX_LISTED	20

/*
 * Search for code that passes @lock, which lies in the variable @sym, to a lock function.
 * Return that function's kind of lock as a bit, and set *@site to the code; or return 0.
 */
static u32 find_caller(struct lock_kernel *kernel, const struct lock_symbol *sym, u64 lock,
		       u64 *site)
{
	u64 start, end;

	if (!sym || !kernel->arch->find_caller)
		return 0;
	lock_symbols__text(kernel, sym->module, &start, &end);
	return kernel->arch->find_caller(kernel, lock, start, end, site);
}

/* A per-CPU symbol's address is an offset, or on later kernels the address of an unused copy. */
bool lock_location__is_percpu(struct lock_kernel *kernel, u64 addr)
{
	const struct lock_symbol *start = lock_symbols__in_vmlinux(kernel, "__per_cpu_start");
	const struct lock_symbol *end = lock_symbols__in_vmlinux(kernel, "__per_cpu_end");

	return !is_kernel_address(addr) ||
	       (start && end && addr >= start->addr && addr < end->addr);
}

static int is_a_function(const char *who, const char *name)
{
	return lock__error(who,
			   "%s is a function. Name the lock that it takes, or a type.\n"
			   "If that lock has no name, write %s().", name, name);
}

static int no_such_variable(struct lock_kernel *kernel, const char *who, const char *name)
{
	struct lock_suggestion best = lock_name__suggest_word(name);
	int len = strlen(name), limit = len < 6 ? 1 : len < 12 ? 2 : 3;

	for_each_lock_symbol(sym, kernel) {
		if (!strcmp(sym->name, name))
			return is_a_function(who, name);
	}
	if (best.distance > limit && !lock_symbols__in_vmlinux(kernel, "init_task"))
		return lock__error(who,
				   "this kernel lists no variables in /proc/kallsyms.\n"
				   "Give the lock's address, or boot a kernel that has CONFIG_KALLSYMS_ALL=y.");

	for_each_lock_symbol(sym, kernel) {
		int distance;

		if (sym->function)
			continue;
		/* NAME.N, a function's static variable, and a change of case have distance 0. */
		if (!strncasecmp(sym->name, name, len) &&
		    (!sym->name[len] || sym->name[len] == '.'))
			distance = 0;
		else if (abs((int)strlen(sym->name) - len) <= min(limit, best.distance))
			distance = lock_name__distance(name, sym->name);
		else
			continue;
		if (distance < best.distance)
			best = (struct lock_suggestion){ sym->name, distance };
	}
	best.name = lock_members__nearest(&kernel->members, name, &best.distance) ?: best.name;
	if (best.distance <= limit)
		return lock__error(who, "no such kernel symbol. Did you mean %s?", best.name);
	if (strchr(name, '.') && !isdigit(strrchr(name, '.')[1]))
		return lock__error(who,
				   "no lock has that name here. The struct has no such lock, or perf cannot tell it from others.\n"
				   "perf lock hold shows what each lock is called.");
	return lock__error(who,
			   "no such kernel symbol or lock type.\n"
			   "A lock in a module needs the module loaded. For one inside a structure,\n"
			   "give struct.member, symbol+offset, its address, or a type such as mutex.");
}

/* List the variables called @name, each with a function that locks it. */
static int which_variable(struct lock_kernel *kernel, const char *who, const char *name,
			  unsigned int nth, u64 offset)
{
	const struct lock_symbol *sym = NULL;
	int n = 0;

	lock__error(who, "%s Pick one by number or by address:",
		    nth ? "there are not that many symbols of this name." :
			  "several symbols have this name.");
	while ((sym = lock_symbols__next_variable(kernel, name, sym))) {
		u64 site = 0;

		if (++n > MAX_LISTED) {
			pr_err("  and more, which /proc/kallsyms lists\n");
			break;
		}
		find_caller(kernel, sym, sym->addr + offset, &site);
		pr_err("  %s#%d  %#" PRIx64 "%s%s%s%s\n", sym->name, n, sym->addr,
		       *sym->module ? "  " : "", sym->module, site ? "  locked in " : "",
		       site ? lock_symbols__name_at(kernel, site) : "");
	}
	return -EINVAL;
}

static int load_symbols(struct lock_kernel *kernel, const char *who)
{
	if (lock_symbols__load(kernel))
		return lock__error(who, "cannot read /proc/kallsyms. Give an address or a type.");
	if (!kernel->symbols.have_addresses)
		return lock__error(who,
				   "/proc/kallsyms hides the kernel's addresses.\n"
				   "Set sysctl kernel.kptr_restrict=1 and run with CAP_SYSLOG, or give an address or a type.");
	return 0;
}

/*
 * Set @code to the return addresses that are in the functions called @name, or in the @nth of
 * those that /proc/kallsyms lists. Return 0, or an error that has been reported.
 */
int lock_location__of_function(struct lock_kernel *kernel, const char *who, const char *name,
			       unsigned int nth, struct lock_range code[LOCK_MAX_NAMESAKES])
{
	unsigned int nr = 0, found = 0;
	u64 end;

	if (load_symbols(kernel, who))
		return -EINVAL;
	for_each_lock_symbol(sym, kernel) {
		if (!sym->function || strcmp(sym->name, name) || (++nr != nth && nth))
			continue;
		if (found == LOCK_MAX_NAMESAKES)
			return lock__error(who,
					   "over %d functions have this name. Pick one by its place in /proc/kallsyms, as in %s#1().",
					   LOCK_MAX_NAMESAKES, name);
		lock_symbols__around(kernel, sym->addr, &end);
		code[found++] = (struct lock_range){ sym->addr + 1, (end ?: ~0ULL) - sym->addr };
	}
	if (!found)
		return lock__error(who, "%s",
				   nr ? "there are not that many functions of this name." :
					"no such kernel function. One that is inlined takes locks in the name of its caller.");
	return 0;
}

/**
 * lock_location__by_name - find the lock that is in a variable
 * @kernel: where to look
 * @who: for errors
 * @name: of the variable
 * @nth: which of those with that name, from 1 in address order but with modules last; or 0 if there
 *	 must be only one
 * @offset: of the lock in the variable
 * @found: filled in
 *
 * Return: 0, or an error that has been reported.
 */
int lock_location__by_name(struct lock_kernel *kernel, const char *who, const char *name,
			   unsigned int nth, u64 offset, struct lock_location *found)
{
	const struct lock_symbol *sym;
	u64 next;

	if (load_symbols(kernel, who))
		return -EINVAL;
	sym = lock_symbols__next_variable(kernel, name, NULL);
	if (!sym)
		return no_such_variable(kernel, who, name);
	for (unsigned int n = 1; sym && n < nth; n++)
		sym = lock_symbols__next_variable(kernel, name, sym);
	if (!sym || (!nth && lock_symbols__next_variable(kernel, name, sym)))
		return which_variable(kernel, who, name, nth, offset);

	if (lock_location__is_percpu(kernel, sym->addr))
		return lock__error(who,
				   "%s is a per-CPU variable, so it is not one lock.\n"
				   "Give struct.member for all copies, one copy's address, or a type.",
				   name);
	lock_symbols__around(kernel, sym->addr, &next);
	if (next && offset >= next - sym->addr)
		return lock__error(who,
				   "the offset is past the end of %s, which has at most %lu bytes.",
				   name, (unsigned long)(next - sym->addr));
	found->symbol = sym;
	found->addr = sym->addr + offset;
	found->room = next ? next - found->addr : 0;
	return 0;
}

/* As lock_location__by_name(), for the lock at @addr. This works without symbols too. */
int lock_location__by_address(struct lock_kernel *kernel, const char *who, u64 addr,
			      struct lock_location *found)
{
	const struct lock_symbol *sym;
	u64 next, after;

	*found = (struct lock_location){ .addr = addr };
	if (!is_kernel_address(addr))
		return lock__error(who,
				   "that is a user-space address, and only kernel locks are seen.\n"
				   "Give all 16 digits of a kernel address; one that %%p printed is hashed.");

	/* @addr is inside a symbol only if the next one is of the same kernel or module. */
	lock_symbols__load(kernel);
	sym = lock_symbols__around(kernel, addr, &next);
	if (!sym || !is_kernel_address(sym->addr) ||
	    (sym->addr != addr &&
	     (!next || strcmp(sym->module, lock_symbols__around(kernel, next, &after)->module))))
		return 0;
	/* If kallsyms has no variables, the last function seems to cover them all. */
	if (sym->function)
		return lock_symbols__in_vmlinux(kernel, "init_task") ?
		       is_a_function(who, sym->name) : 0;
	found->symbol = sym;
	found->room = next ? next - addr : 0;
	return 0;
}

/**
 * lock_location__kinds - tell which kinds a lock can be
 * @kernel: where the lock is
 * @who: for messages
 * @location: of the lock
 * @stated: the kinds that the user says it is one of, or 0
 * @kinds: set to the answer, which is one kind if that can be known
 *
 * Return: 0, or an error that has been reported.
 */
int lock_location__kinds(struct lock_kernel *kernel, const char *who,
			 const struct lock_location *location, u32 stated, u32 *kinds)
{
	u64 addr = location->addr, site;
	u32 word;

	if (addr % sizeof(word))
		return lock__error(who, "no lock can be at %#" PRIx64 ", as it is not aligned.",
				   addr);
	if (kernel->reader->read(kernel->reader, addr, &word, sizeof(word)))
		return lock__error(who, "no kernel memory is mapped at %#" PRIx64 ".", addr);

	*kinds = find_caller(kernel, location->symbol, addr, &site);
	if (*kinds) {
		pr_debug("%s: locked in %s\n", who, lock_symbols__name_at(kernel, site));
	} else if (stated == 1 << LOCK_SRCU) {
		/* The bytes can neither confirm nor rule out a srcu_struct. */
		*kinds = stated;
	} else {
		*kinds = lock_location__kinds_by_bytes(kernel, location, !stated);
		if (*kinds && !stated && !(*kinds & 1 << LOCK_RAW_SPINLOCK))
			pr_warning("%s: taken to be a %s, going by its bytes. If it is not, state its type after a colon.\n",
				   who, lock_kinds__name(*kinds).text);
	}
	if (!*kinds)
		return lock__error(who, "that variable is too small to be a lock.");
	if (stated && !(*kinds & stated))
		return lock__error(who, "that is not its type. It can only be: %s.",
				   lock_kinds__name(*kinds).text);
	*kinds &= stated ?: *kinds;
	return 0;
}
