// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a term's lock in /proc/kallsyms. perf's own symbol tables will not do:
 * they merge aliases, and drop per-CPU variables, which deserve their own error.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>

#include "util/debug.h"

#include "internal.h"

#define MAX_LISTED	20

#define for_each_symbol(sym) \
	for (const struct lock_symbol *sym = symbols; sym < symbols + nr_symbols; sym++)

static struct lock_symbol *symbols;
static size_t nr_symbols, max_symbols;
/* kptr_restrict shows every address as 0. */
static bool have_addresses;

static int add_symbol(void *arg __maybe_unused, const char *name, char type, u64 addr)
{
	struct lock_symbol *sym;
	char *tab;

	if (nr_symbols == max_symbols) {
		sym = reallocarray(symbols, 2 * max_symbols + 4096, sizeof(*sym));
		if (!sym)
			return -ENOMEM;
		symbols = sym;
		max_symbols = 2 * max_symbols + 4096;
	}
	sym = &symbols[nr_symbols];
	sym->name = strdup(name);
	if (!sym->name)
		return -ENOMEM;
	tab = strchr(sym->name, '\t');
	if (tab)
		*tab = '\0';
	sym->module = tab ? tab + 1 : "";
	sym->addr = addr;
	sym->function = kallsyms__is_function(type);
	have_addresses |= addr != 0;
	nr_symbols++;
	return 0;
}

void lock_symbols__free(void)
{
	while (nr_symbols)
		free(symbols[--nr_symbols].name);
	zfree(&symbols);
	max_symbols = 0;
	have_addresses = false;
}

static const struct lock_symbol *in_vmlinux(const char *name)
{
	for_each_symbol(sym) {
		if (sym->name[0] == name[0] && !*sym->module && !strcmp(sym->name, name))
			return sym;
	}
	return NULL;
}

u64 lock_symbols__function(const char *name)
{
	const struct lock_symbol *sym = in_vmlinux(name);

	return sym && sym->function ? sym->addr : 0;
}

/* Of the kernel's own symbols, only those in its text are functions, whatever their type. */
static void find_variables(void)
{
	const struct lock_symbol *start[NR_TEXT_RANGES], *end[NR_TEXT_RANGES];
	size_t nr = 0;

	for (size_t i = 0; i < ARRAY_SIZE(start); i++) {
		start[nr] = in_vmlinux(lock_compat__text[i][0]);
		end[nr] = in_vmlinux(lock_compat__text[i][1]);
		nr += start[nr] && end[nr];
	}
	for (struct lock_symbol *sym = symbols; nr && sym < symbols + nr_symbols; sym++) {
		bool in_text = *sym->module;

		for (size_t i = 0; i < nr; i++)
			in_text |= sym->addr >= start[i]->addr && sym->addr <= end[i]->addr;
		sym->function &= in_text;
	}
}

static int load_symbols(void)
{
	if (nr_symbols)
		return 0;
	if (kallsyms__parse("/proc/kallsyms", NULL, add_symbol)) {
		lock_symbols__free();
		return -EIO;
	}
	find_variables();
	return 0;
}

/* The address of a variable of the kernel's own, or 0. */
u64 lock_symbols__variable(const char *name)
{
	const struct lock_symbol *sym = load_symbols() ? NULL : in_vmlinux(name);

	return sym && !sym->function ? sym->addr : 0;
}

/* The last symbol at or below @addr. Set *@next to the first address above, or 0. */
static const struct lock_symbol *around(u64 addr, u64 *next)
{
	const struct lock_symbol *below = NULL;

	*next = 0;
	for_each_symbol(sym) {
		if (sym->addr <= addr && (!below || sym->addr > below->addr))
			below = sym;
		if (sym->addr > addr && (!*next || sym->addr < *next))
			*next = sym->addr;
	}
	return below;
}

const char *lock_symbols__name_at(u64 addr)
{
	u64 next;
	const struct lock_symbol *sym = around(addr, &next);

	return sym ? sym->name : "?";
}

/* The range that the functions of @module, or of the kernel for "", lie in. */
void lock_symbols__text(const char *module, u64 *start, u64 *end)
{
	*start = *end = 0;
	if (!*module) {
		const struct lock_symbol *first = in_vmlinux("_stext");
		const struct lock_symbol *last = in_vmlinux("_etext");

		if (first && last) {
			*start = first->addr;
			*end = last->addr;
		}
		return;
	}
	for_each_symbol(sym) {
		if (!sym->function || strcmp(sym->module, module))
			continue;
		if (!*start || sym->addr < *start)
			*start = sym->addr;
		/* The size of the last function is not known. */
		*end = max(*end, sym->addr + 4 * LOCK_PEEK_PAGE);
	}
}

/* Such a symbol is an offset, or on later kernels the address of an unused copy. */
static bool is_percpu(u64 addr)
{
	const struct lock_symbol *start = in_vmlinux("__per_cpu_start");
	const struct lock_symbol *end = in_vmlinux("__per_cpu_end");

	return !is_kernel_address(addr) ||
	       (start && end && addr >= start->addr && addr < end->addr);
}

static int unknown_name(const struct lock_term *term)
{
	int len = strlen(term->symbol), best;
	const char *nearest = lock_types__nearest(term->symbol, &best);
	int limit = len < 6 ? 1 : len < 12 ? 2 : 3;

	if (best > limit && !in_vmlinux("init_task"))
		return lock_term__error(term,
					"this kernel lists no variables in /proc/kallsyms.\n"
					"Give the lock's address, or boot a kernel that has CONFIG_KALLSYMS_ALL=y.");

	for_each_symbol(sym) {
		int distance;

		if (sym->function)
			continue;
		/* A function's static variable is name.N, and wrong case is no distance. */
		if (!strncasecmp(sym->name, term->symbol, len) &&
		    (!sym->name[len] || sym->name[len] == '.'))
			distance = 0;
		else if (abs((int)strlen(sym->name) - len) <= min(limit, best))
			distance = lock_name__distance(term->symbol, sym->name);
		else
			continue;
		if (distance < best) {
			best = distance;
			nearest = sym->name;
		}
	}
	if (best <= limit)
		return lock_term__error(term, "no such kernel symbol. Did you mean %s?", nearest);
	return lock_term__error(term,
				"no such kernel symbol or lock type.\n"
				"A lock in a module needs the module loaded. For one inside a structure,\n"
				"give symbol+offset, its address, or a type such as mutex.");
}

/* The variable called @name that comes next in address order after @prev. */
static const struct lock_symbol *next_variable(const char *name, const struct lock_symbol *prev)
{
	const struct lock_symbol *next = NULL;

	for_each_symbol(sym) {
		if (sym->function || (prev && sym->addr <= prev->addr) ||
		    (next && sym->addr >= next->addr))
			continue;
		if (!strcmp(sym->name, name))
			next = sym;
	}
	return next;
}

/* In the kernel or a module. If addresses are hidden, a function may pass for one. */
bool lock_symbols__has_variable(const char *name)
{
	return !load_symbols() && (have_addresses ? next_variable(name, NULL) : in_vmlinux(name));
}

static int ambiguous_name(const struct lock_term *term)
{
	const struct lock_symbol *sym = NULL;
	int n = 0;

	lock_term__error(term, "%s Pick one by number or by address:",
			 term->nth ? "there are not that many symbols of this name." :
				     "several symbols have this name.");
	while ((sym = next_variable(term->symbol, sym))) {
		u64 site = 0;

		if (++n > MAX_LISTED) {
			pr_err("  and more, which /proc/kallsyms lists\n");
			break;
		}
		lock_evidence__code(sym->addr + term->offset, sym->module, &site);
		pr_err("  %s#%d  %#" PRIx64 "%s%s%s%s\n", sym->name, n, sym->addr,
		       *sym->module ? "  " : "", sym->module,
		       site ? "  locked in " : "", site ? lock_symbols__name_at(site) : "");
	}
	return -EINVAL;
}

static int not_a_lock(const struct lock_term *term, const struct lock_symbol *function)
{
	return lock_term__error(term, "%s is a function. Name the lock that it takes, or a type.",
				function->name);
}

static int resolve_name(const struct lock_term *term, struct lock_object *object)
{
	const struct lock_symbol *sym;
	u64 next;

	if (!have_addresses)
		return lock_term__error(term,
					"/proc/kallsyms hides the kernel's addresses.\n"
					"Set sysctl kernel.kptr_restrict=1 and run with CAP_SYSLOG, or give an address or a type.");

	sym = next_variable(term->symbol, NULL);
	if (!sym) {
		for_each_symbol(function) {
			if (!strcmp(function->name, term->symbol))
				return not_a_lock(term, function);
		}
		return unknown_name(term);
	}
	for (unsigned int n = 1; sym && n < term->nth; n++)
		sym = next_variable(term->symbol, sym);
	if (!sym || (!term->nth && next_variable(term->symbol, sym)))
		return ambiguous_name(term);

	if (is_percpu(sym->addr))
		return lock_term__error(term,
					"%s is a per-CPU variable, so it is not one lock.\n"
					"Give the address of one CPU's copy, or a type.",
					sym->name);

	around(sym->addr, &next);
	if (next && term->offset >= next - sym->addr)
		return lock_term__error(term,
					"the offset is past the end of %s, which has at most %lu bytes.",
					sym->name, (unsigned long)(next - sym->addr));
	object->symbol = sym;
	object->addr = sym->addr + term->offset;
	object->room = next ? next - object->addr : 0;
	return 0;
}

static int resolve_address(const struct lock_term *term, struct lock_object *object)
{
	const struct lock_symbol *sym;
	u64 next, after;

	object->addr = term->offset;
	if (!is_kernel_address(object->addr))
		return lock_term__error(term,
					"that is a user-space address, and only kernel locks are seen.\n"
					"Give all 16 digits of a kernel address; one that %%p printed is hashed.");

	/* It is in a symbol only if the next one is of the same kernel or module. */
	sym = around(object->addr, &next);
	if (!sym || !is_kernel_address(sym->addr) ||
	    (sym->addr != object->addr &&
	     (!next || strcmp(sym->module, around(next, &after)->module))))
		return 0;
	if (!sym->function) {
		object->symbol = sym;
		object->room = next ? next - object->addr : 0;
	} else if (in_vmlinux("init_task")) {
		/* Without variables in the list, the last function seems to cover them. */
		return not_a_lock(term, sym);
	}
	return 0;
}

int lock_symbols__resolve(const struct lock_term *term, struct lock_object *object)
{
	memset(object, 0, sizeof(*object));
	if (load_symbols() && term->symbol)
		return lock_term__error(term,
					"cannot read /proc/kallsyms. Give an address or a type.");
	return term->symbol ? resolve_name(term, object) : resolve_address(term, object);
}
