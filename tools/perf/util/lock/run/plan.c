// SPDX-License-Identifier: GPL-2.0
/*
 * The planner. It looks each lock term up in the kernel, and finds the cheapest sources that
 * answer the term correctly, or says why there are none. It starts no source. source/source.h
 * defines "term", "source" and "hold".
 */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "util/lock/kernel/compat.h"

#include "plan.h"

/* Find the one lock that @term names, and the @kinds that it can be. */
static int find_named(struct lock_kernel *kernel, const struct lock_term *term,
		      struct lock_bpf_term *out, u32 *kinds)
{
	struct lock_location location;
	int err;

	if (term->symbol)
		err = lock_location__by_name(kernel, term->text, term->symbol, term->nth,
					     term->offset, &location);
	else
		err = lock_location__by_address(kernel, term->text, term->offset, &location);
	if (err)
		return err;
	out->addr = location.addr;
	return lock_location__kinds(kernel, term->text, &location, term->type.kinds, kinds);
}

static int find_class(struct lock_kernel *kernel, const struct lock_term *term,
		      struct lock_bpf_term *out, u32 *kinds)
{
	out->class = term->class;
	*kinds = lock_class__kinds(kernel, term->class);
	if (lock_class__find(kernel, term->class))
		return 0;
	return lock_slabs__unknown(kernel, term->text, "tell which locks these are");
}

static int find_cache(struct lock_kernel *kernel, const struct lock_term *term,
		      struct lock_bpf_term *out)
{
	u64 cache = 0;
	int err = lock_cache__find(kernel, term->text, term->cache, &cache);

	out->cache = cache;
	out->offset = term->may_be_cache ? min_t(u64, term->offset, INT32_MAX) + 1 : 0;
	return err;
}

/* Does @term have a name that is no variable's, or only that of a per-CPU one? */
static bool may_be_member(struct lock_kernel *kernel, const struct lock_term *term)
{
	const struct lock_symbol *sym;

	if (!term->symbol || term->any_lock || term->nth || term->offset)
		return false;
	if (!lock_symbols__has_variable(kernel, term->symbol))
		return true;
	sym = lock_symbols__next_variable(kernel, term->symbol, NULL);
	return sym && lock_location__is_percpu(kernel, sym->addr);
}

static int find_member(struct lock_kernel *kernel, const struct lock_term *term,
		       struct lock_bpf_term *out, u32 *kinds)
{
	u32 name, of_name;

	if (lock_members__find(kernel, term->text))
		return -EINVAL;
	name = lock_members__lookup(&kernel->members, term->symbol, &of_name);
	/* This says what is wrong with the name. */
	if (!name)
		return find_named(kernel, term, out, kinds);
	out->namesakes[0] = (struct lock_range){ name, 1 };
	*kinds &= of_name;
	return *kinds ? 0 : lock__error(term->text, "that is not its type. It is a %s.",
					lock_kernel__kinds_name(kernel, of_name).text);
}

static int find_by_function(struct lock_kernel *kernel, const struct lock_term *term,
			    struct lock_bpf_term *out)
{
	if (!kernel->arch->find_memory)
		return lock__error(term->text,
				   "perf cannot tell who takes a lock on %s. Give its address or its type.",
				   kernel->arch->machine);
	if (!lock_kernel__memory(kernel)->statics)
		return lock__error(term->text,
				   "perf cannot tell who takes a lock, as it does not find where modules go.\n"
				   NEEDS_KALLSYMS " On arm64 it needs Linux 6.5.");
	return lock_location__of_function(kernel, term->text, term->symbol, term->nth,
					  out->namesakes) ?: lock_members__find(kernel, term->text);
}

/* Fill in which locks @out is about, and set the @kinds that those can be. */
static int find_locks(struct lock_kernel *kernel, const struct lock_term *term,
		      struct lock_bpf_term *out, u32 *kinds)
{
	*kinds = (term->type.kinds ?: LOCK_BLOCKING_KINDS) & kernel->kinds;
	if (term->function)
		return find_by_function(kernel, term, out);
	if (may_be_member(kernel, term))
		return find_member(kernel, term, out, kinds);
	if (!term->any_lock)
		return find_named(kernel, term, out, kinds);
	if (term->class)
		return find_class(kernel, term, out, kinds);
	if (term->cache)
		return find_cache(kernel, term, out);
	return 0;
}

/* Resolve the parts of @term that depend on the kernel, which the parser had to leave open. */
static struct lock_term on_this_kernel(struct lock_kernel *kernel, struct lock_term term)
{
	/* &NAME is a variable, as in C, if no slab cache has that name. */
	if (term.cache && !lock_cache__exists(kernel, term.cache) &&
	    lock_symbols__has_variable(kernel, term.cache)) {
		term.symbol = term.cache;
		term.cache = NULL;
		term.any_lock = false;
	}
	if (term.may_be_cache && lock_cache__exists(kernel, term.symbol)) {
		term.cache = term.symbol;
		term.any_lock = true;
	}
	if (term.type.spinlock_t && kernel->layouts.rt)
		term.type.kinds = 1 << LOCK_RT_SPINLOCK;
	return term;
}

/* The holds on @kinds in @modes. Waiting for a grace period counts only if it is asked for. */
static u32 holds_of(u32 kinds, u32 modes)
{
	u32 readers = LOCK_READS(kinds & lock_kinds_with(KIND_READERS));
	u32 writers = LOCK_WRITES(kinds & ~lock_kinds_with(KIND_READERS_ONLY));

	if (modes == LOCK_ANY_MODE)
		return (writers & LOCK_BLOCKING_KINDS) | readers;
	return modes == 1 << LOCK_MODE_WRITE ? writers : readers;
}

/* Where RCU Tasks Trace is an SRCU domain, make rcu-trace:W the wait for that domain. */
static int follow_rcu_trace(struct lock_kernel *kernel, const char *who, struct lock_bpf_term *out)
{
	const char *domain;

	if (out->holds != LOCK_WRITES(1 << LOCK_RCU_TRACE))
		return 0;
	domain = lock_compat__rcu_trace_domain(kernel);
	if (!domain)
		return 0;
	out->holds = LOCK_WRITES(1 << LOCK_SRCU);
	out->addr = lock_symbols__variable(kernel, domain);
	return out->addr ? 0 : lock__error(who, "cannot find %s.\n" NEEDS_KALLSYMS, domain);
}

/* For lock_contended(), leave out the holds whose locks do not show whether a task waits. */
static int require_waiters(struct lock_kernel *kernel, const char *who, struct lock_bpf_term *out)
{
	const char *why = "on this kernel its fields do not show waiters";
	struct lock_kinds_name name;
	u32 hidden = 0;

	for (int hold = 0; hold < LOCK_NR_HOLDS; hold++) {
		if (out->holds >> hold & 1 && !lock_kernel__shows_waiters(kernel, hold))
			hidden |= 1U << hold;
	}
	if (LOCK_KINDS_OF(hidden) & LOCK_RCU_KINDS)
		why = "RCU keeps nobody out, so it has no waiters";
	else if (hidden == LOCK_WRITES(1 << LOCK_RAW_SPINLOCK))
		why = lock_compat__why_spinners_hide(kernel) ?: why;

	out->contended = true;
	out->holds &= ~hidden;
	name = lock_kernel__kinds_name(kernel, LOCK_KINDS_OF(hidden));
	if (!out->holds)
		return lock__error(who,
				   "cannot tell whether a lock of type %s has waiters: %s.\nUse lock_held().",
				   name.text, why);
	if (hidden)
		pr_warning("%s: a %s never counts: %s.\n", who, name.text, why);
	return 0;
}

/* Ask the sources, cheapest first, until each hold of @question has one. */
static int choose_sources(struct lock_sources *sources, struct lock_kernel *kernel,
			  struct lock_question *question, u32 kinds)
{
	char names[256];
	int len = 0;

	for_each_lock_source(source, sources) {
		u32 open = question->open;

		if (open && source->ops->accept(source, kernel, question))
			return -EINVAL;
		if (question->open == open)
			continue;
		source->terms |= 1 << question->number;
		if (source->ops->keeps_lists)
			source->plan->query.from_lists |= 1 << question->number;
		len += scnprintf(names + len, sizeof(names) - len, "%s%s%s", len ? " and " : "",
				 source->ops->name,
				 len && !(open & LOCK_WRITES(LOCK_ALL_KINDS)) ?
				 " for readers" : "");
	}
	if (question->open)
		return lock__error(question->who, "perf has no way to tell who holds such a lock.");
	pr_debug("%s: %s, answered by %s\n", question->who,
		 lock_kernel__kinds_name(kernel, kinds).text, names);
	return 0;
}

/*
 * Look the locks of @term up, for a caller that needs no source. Set the address, class, cache
 * or namesakes of @out. Return 0, or a reported error.
 */
int lock_plan__find_locks(struct lock_kernel *kernel, const struct lock_term *term,
			  struct lock_bpf_term *out)
{
	struct lock_term here = on_this_kernel(kernel, *term);
	u32 kinds;

	return find_locks(kernel, &here, out, &kinds);
}

/* The holds that the terms of -Y leave. They come first in @query, and have been planned. */
static u32 narrowed_holds(const struct lock_plan *plan, const struct lock_query *query)
{
	u32 holds = query->terms[0].narrows ? 0 : ~0U;

	for (int i = 0; i < query->nr_terms && query->terms[i].narrows; i++)
		holds |= plan->query.terms[i].holds;
	return holds;
}

static int plan_term(struct lock_plan *plan, struct lock_sources *sources,
		     struct lock_kernel *kernel, const struct lock_query *query, int number)
{
	struct lock_term here = on_this_kernel(kernel, query->terms[number]), *term = &here;
	struct lock_bpf_term *out = &plan->query.terms[number];
	u32 kinds;

	plan->names[number] = term->text;
	if (find_locks(kernel, term, out, &kinds))
		return -EINVAL;
	if (term->type.sleeping)
		kinds &= ~LOCK_KINDS_OF(kernel->layouts.spinning);
	if (!kinds && term->narrows) {
		pr_warning("%s: this kernel has no lock of that type.\n", term->text);
		return 0;
	}
	if (!kinds)
		return lock__error(term->text, "this kernel has no lock of that type.%s",
				   term->type.kinds != 1 << LOCK_VMA ? "" :
				   "\nIf it has per-VMA locks, they are the rwsems vma_lock.lock.");
	out->holds = holds_of(kinds, term->modes);
	if (!out->holds && kinds == 1 << LOCK_VMA)
		return lock__error(term->text,
				   "a VMA stays locked for writing while its mmap_lock does.\nUse mmap_lock:W.");
	if (!out->holds)
		return lock__error(term->text, "a %s has no read mode.",
				   lock_kernel__kinds_name(kernel, kinds).text);
	if (follow_rcu_trace(kernel, term->text, out))
		return -EINVAL;
	if (term->contended && require_waiters(kernel, term->text, out))
		return -EINVAL;
	out->min_ns = term->min_ns;
	out->max_ns = term->max_ns;
	if (out->namesakes[0].count)
		plan->query.by_namesake |= 1 << number;
	if (!term->narrows)
		out->holds &= narrowed_holds(plan, query);
	if (term->narrows || !out->holds)
		return 0;
	if (out->addr && kinds & (kinds - 1))
		plan->query.untyped |= 1 << number;

	return choose_sources(sources, kernel, &(struct lock_question){
		.number = number,
		.who = term->text,
		.addr = out->addr,
		.holds = out->holds,
		.open = out->holds,
		.any_kind = term->type.kinds == LOCK_BLOCKING_KINDS ||
			    ((term->cache || term->function) && !term->type.kinds),
		.any_mode = term->modes == LOCK_ANY_MODE,
		.timed = term->timed,
		.needs_ip = term->function,
	}, kinds);
}

/* Are all locks of the terms variables, which need no other name? */
static bool has_only_variables(const struct lock_plan *plan, const struct lock_query *query)
{
	for (int i = 0; i < query->nr_terms; i++) {
		const struct lock_term *term = &query->terms[i];

		if (!term->narrows &&
		    (!plan->query.terms[i].addr || !term->symbol || term->offset || term->nth))
			return false;
	}
	return true;
}

/* Have the lists note where each lock that is in no symbol was acquired. */
static void plan_ips(struct lock_plan *plan, const struct lock_kernel *kernel)
{
	u64 statics = kernel->layouts.members.statics;

	plan->query.code_start = kernel->memory.statics;
	/* Only where the symbols are in the top 2 GB is every other lock below them. */
	if (plan->query.code_start)
		plan->query.ips_below = statics >= (u64)INT_MIN ? statics : ~0ULL;
}

/* Look up what names locks. */
static int plan_names(struct lock_plan *plan, struct lock_kernel *kernel,
		      const struct lock_query *query)
{
	const int raw = LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE);

	if (!has_only_variables(plan, query)) {
		if (lock_members__find(kernel, lock_plan__who(plan)))
			return -EINVAL;
		if (!kernel->layouts.slabs.direct_map)
			pr_warning("Locks in slab objects will not be named by their struct, as perf cannot work out this kernel's slab layout.\n");
		plan_ips(plan, kernel);
	}
	/* Make recorded locks say that their waiters are unknown, not that there are none. */
	if (!lock_kernel__shows_waiters(kernel, raw))
		kernel->layouts.holds[raw].waiters[0].mask = 0;
	return 0;
}

/**
 * lock_plan__make - work out how to answer each term of a query
 * @plan: filled in; all 0 but for its options. It points into @query.
 * @sources: filled in
 * @kernel: the one that the run is on
 * @query: the terms
 *
 * Return: 0, or an error that has been reported.
 */
int lock_plan__make(struct lock_plan *plan, struct lock_sources *sources,
		    struct lock_kernel *kernel, const struct lock_query *query)
{
	lock_sources__init(sources, plan);
	plan->query.nr_terms = query->nr_terms;
	for (int i = 0; i < query->nr_terms; i++)
		plan->query.timed |= query->terms[i].timed;
	for (int i = 0; i < query->nr_terms; i++) {
		if (plan_term(plan, sources, kernel, query, i))
			return -EINVAL;
		if (query->terms[i].function)
			plan_ips(plan, kernel);
	}
	if ((plan->hold || lock_query__has_lists(query)) && plan_names(plan, kernel, query))
		return -EINVAL;
	plan->layouts = kernel->layouts;

	for_each_lock_source(source, sources) {
		if (source->terms && source->ops->tune)
			source->ops->tune(source, kernel);
	}
	return 0;
}
