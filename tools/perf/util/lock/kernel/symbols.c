// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's symbols. perf's own symbol tables will not do: they merge aliases, and drop
 * per-CPU variables, which deserve an error of their own.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <symbol/kallsyms.h>

#include "compat.h"
#include "kernel.h"

static int add_symbol(void *arg, const char *name, char type, u64 addr)
{
	struct lock_symbols *symbols = arg;
	struct lock_symbol *sym;
	char *tab;

	/* In a module for arm64, $x and $d mark where code and data start. */
	if (*name == '$')
		return 0;
	if (symbols->nr == symbols->room) {
		sym = reallocarray(symbols->all, 2 * symbols->room + 4096, sizeof(*sym));
		if (!sym)
			return -ENOMEM;
		symbols->all = sym;
		symbols->room = 2 * symbols->room + 4096;
	}
	sym = &symbols->all[symbols->nr];
	sym->name = strdup(name);
	if (!sym->name)
		return -ENOMEM;
	tab = strchr(sym->name, '\t');
	if (tab)
		*tab = '\0';
	sym->module = tab ? tab + 1 : "";
	sym->addr = addr;
	sym->function = kallsyms__is_function(type);
	symbols->have_addresses |= addr != 0;
	if (symbols->nr_sorted == symbols->nr && (!symbols->nr || sym[-1].addr <= addr))
		symbols->nr_sorted++;
	symbols->nr++;
	return 0;
}

void lock_symbols__exit(struct lock_symbols *symbols)
{
	while (symbols->nr)
		free(symbols->all[--symbols->nr].name);
	free(symbols->all);
	*symbols = (struct lock_symbols){};
}

/* The symbol called @name that is not in a module, or NULL. The symbols must be loaded. */
const struct lock_symbol *lock_symbols__in_vmlinux(struct lock_kernel *kernel, const char *name)
{
	for_each_lock_symbol(sym, kernel) {
		if (sym->name[0] == name[0] && !*sym->module && !strcmp(sym->name, name))
			return sym;
	}
	return NULL;
}

/* Outside modules, only what is in the kernel's text is a function, whatever its type says. */
static void mend_types(struct lock_kernel *kernel)
{
	const struct lock_symbol *start[NR_TEXT_RANGES], *end[NR_TEXT_RANGES];
	size_t nr = 0;

	for (size_t i = 0; i < NR_TEXT_RANGES; i++) {
		start[nr] = lock_symbols__in_vmlinux(kernel, lock_compat__text[i][0]);
		end[nr] = lock_symbols__in_vmlinux(kernel, lock_compat__text[i][1]);
		nr += start[nr] && end[nr];
	}
	for_each_lock_symbol(sym, kernel) {
		bool in_text = *sym->module || !nr;

		for (size_t i = 0; i < nr; i++)
			in_text |= sym->addr >= start[i]->addr && sym->addr <= end[i]->addr;
		sym->function &= in_text;
	}
}

/* Read the symbols, unless that has been done. After an error there are none. */
int lock_symbols__load(struct lock_kernel *kernel)
{
	int err;

	if (kernel->symbols.nr)
		return 0;
	err = kernel->reader->symbols(kernel->reader, add_symbol, &kernel->symbols);
	if (err)
		lock_symbols__exit(&kernel->symbols);
	mend_types(kernel);
	return err;
}

/* The address of a variable that is not in a module, or 0. */
u64 lock_symbols__variable(struct lock_kernel *kernel, const char *name)
{
	const struct lock_symbol *sym;

	lock_symbols__load(kernel);
	sym = lock_symbols__in_vmlinux(kernel, name);
	return sym && !sym->function ? sym->addr : 0;
}

/* The value of such a variable, which has @size bytes; or 0. */
u64 lock_symbols__value(struct lock_kernel *kernel, const char *name, size_t size)
{
	return lock_kernel__read(kernel, lock_symbols__variable(kernel, name), size);
}

/* If @addr is a lock function, the kind of the lock in its first argument, as a bit; or 0. */
u32 lock_symbols__kind_of_argument(struct lock_kernel *kernel, u64 addr)
{
	for_each_lock_symbol(sym, kernel) {
		if (sym->addr != addr || !sym->function || *sym->module)
			continue;
		/* A kernel that inlines the lock functions calls only these. */
		if (!strcmp(sym->name, "queued_spin_lock_slowpath"))
			return 1 << LOCK_RAW_SPINLOCK;
		if (!strcmp(sym->name, "queued_read_lock_slowpath") ||
		    !strcmp(sym->name, "queued_write_lock_slowpath"))
			return 1 << LOCK_RWLOCK;
		for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
			if (!strcmp(fn->name, sym->name) && fn->kind <= LOCK_SRCU &&
			    fn->role != LOCK_ACQUIRE_2ND_IF_1 && fn->role != LOCK_OTHER_KIND)
				return 1 << fn->kind;
		}
	}
	return 0;
}

/* The address of the symbol called @name, or 0 if the kernel and modules have none or several. */
u64 lock_symbols__only(struct lock_kernel *kernel, const char *name)
{
	u64 addr = 0;

	for_each_lock_symbol(sym, kernel) {
		if (sym->name[0] != name[0] || strcmp(sym->name, name))
			continue;
		if (addr)
			return 0;
		addr = sym->addr;
	}
	return addr;
}

/* The variable called @name that comes next after @prev, which may be NULL. */
const struct lock_symbol *lock_symbols__next_variable(struct lock_kernel *kernel, const char *name,
						      const struct lock_symbol *prev)
{
	const struct lock_symbol *next = NULL;

	for_each_lock_symbol(sym, kernel) {
		if (sym->function || (prev && !lock_symbol__precedes(prev, sym)) ||
		    (next && !lock_symbol__precedes(sym, next)))
			continue;
		if (!strcmp(sym->name, name))
			next = sym;
	}
	return next;
}

/*
 * Does the kernel or a module have a variable called @name? If kallsyms hides addresses, only
 * vmlinux is searched, and a function may pass for a variable.
 */
bool lock_symbols__has_variable(struct lock_kernel *kernel, const char *name)
{
	lock_symbols__load(kernel);
	return kernel->symbols.have_addresses ? lock_symbols__next_variable(kernel, name, NULL) :
						lock_symbols__in_vmlinux(kernel, name);
}

/* The index of the first of the sorted symbols that is above @addr, or their number. */
static size_t first_above(const struct lock_symbols *symbols, u64 addr)
{
	size_t low = 0, high = symbols->nr_sorted;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->all[middle].addr > addr)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The last symbol at or below @addr, or NULL. Set *@next to the first address above, or 0. */
const struct lock_symbol *lock_symbols__around(struct lock_kernel *kernel, u64 addr, u64 *next)
{
	const struct lock_symbols *symbols = &kernel->symbols;
	size_t above = first_above(symbols, addr);
	const struct lock_symbol *below = above ? &symbols->all[above - 1] : NULL;

	/* Of several names for one address, the first. */
	while (below && below > symbols->all && below[-1].addr == below->addr)
		below--;
	*next = above < symbols->nr_sorted ? symbols->all[above].addr : 0;
	for (size_t i = symbols->nr_sorted; i < symbols->nr; i++) {
		const struct lock_symbol *sym = &symbols->all[i];

		if (sym->addr <= addr && (!below || sym->addr > below->addr))
			below = sym;
		if (sym->addr > addr && (!*next || sym->addr < *next))
			*next = sym->addr;
	}
	return below;
}

const char *lock_symbols__name_at(struct lock_kernel *kernel, u64 addr)
{
	u64 next;
	const struct lock_symbol *sym = lock_symbols__around(kernel, addr, &next);

	return sym ? sym->name : "?";
}

/* The range that the functions of @module, or of the kernel itself for "", lie in. */
void lock_symbols__text(struct lock_kernel *kernel, const char *module, u64 *start, u64 *end)
{
	*start = *end = 0;
	if (!*module) {
		const struct lock_symbol *first = lock_symbols__in_vmlinux(kernel, "_stext");
		const struct lock_symbol *last = lock_symbols__in_vmlinux(kernel, "_etext");

		if (first && last) {
			*start = first->addr;
			*end = last->addr;
		}
		return;
	}
	for_each_lock_symbol(sym, kernel) {
		if (!sym->function || strcmp(sym->module, module))
			continue;
		if (!*start || sym->addr < *start)
			*start = sym->addr;
		/* The size of the last function is not known. */
		*end = max(*end, sym->addr + 4 * LOCK_PAGE_SIZE);
	}
}
