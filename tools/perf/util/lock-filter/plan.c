// SPDX-License-Identifier: GPL-2.0
/* Picks the cheapest right way to answer each term, or says why there is none. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/capability.h>
#include <linux/kernel.h>

#include "util/cap.h"
#include "util/debug.h"

#include "internal.h"

#ifndef CAP_BPF
#define CAP_BPF	39
#endif

#define READABLE_KINDS	(1 << LOCK_RWSEM | 1 << LOCK_RWLOCK | 1 << LOCK_PERCPU_RWSEM | \
			 LOCK_RCU_KINDS)
#define INLINE_HOLDS	LOCK_READS(1 << LOCK_PERCPU_RWSEM)
#define KINDS_NAME_SIZE	128

static bool privileged(void)
{
	bool root;

	return perf_cap__capable(CAP_SYS_ADMIN, &root) ||
	       (perf_cap__capable(CAP_BPF, &root) && perf_cap__capable(CAP_PERFMON, &root));
}

/*
 * With ftrace off, a hook attaches and never runs. Removing it then makes the
 * kernel warn, and give up on ftrace until it is rebooted.
 */
static bool ftrace_is_off(void)
{
	int enabled;

	return !sysctl__read_int("kernel/ftrace_enabled", &enabled) && !enabled;
}

/* Find the lock that @term names, and the kinds that it can be. */
static int identify(const struct lock_kernel *kernel, const struct lock_term *term,
		    u64 *addr, u32 *kinds)
{
	char is[KINDS_NAME_SIZE];
	struct lock_object object;
	u64 site;
	u32 word;
	int err;

	err = lock_symbols__resolve(term, &object);
	if (err)
		return err;
	*addr = object.addr;
	if (*addr % sizeof(word))
		return lock_term__error(term,
					"no lock can be at %#" PRIx64 ", as it is not aligned.",
					*addr);
	if (lock_peek__read(*addr, &word, sizeof(word)))
		return lock_term__error(term, "no kernel memory is mapped at %#" PRIx64 ".", *addr);

	*kinds = object.symbol ? lock_evidence__code(*addr, object.symbol->module, &site) : 0;
	if (*kinds) {
		pr_debug("%s: locked in %s\n", term->text, lock_symbols__name_at(site));
	} else if (term->kinds == 1 << LOCK_SRCU) {
		*kinds = term->kinds;
	} else {
		*kinds = lock_evidence__bytes(kernel, &object, !term->kinds);
		if (*kinds && !term->kinds && !(*kinds & 1 << LOCK_RAW_SPINLOCK))
			pr_warning("%s: taken to be a %s, going by its bytes. If it is not, state its type after a colon.\n",
				   term->text, lock_kinds__name(*kinds, is, sizeof(is)));
	}
	if (!*kinds)
		return lock_term__error(term, "that variable is too small to be a lock.");
	if (term->kinds && !(*kinds & term->kinds))
		return lock_term__error(term, "that is not its type. It can only be: %s.",
					lock_kinds__name(*kinds, is, sizeof(is)));
	if (term->kinds)
		*kinds &= term->kinds;
	return 0;
}

/* A hold whose owner field serves for the writers of all of @kinds, or -1. */
static int common_owner(const struct lock_kernel *kernel, u32 kinds)
{
	int owned = -1;

	for_each_lock_kind(kind, kinds) {
		int hold = LOCK_HOLD(kind, LOCK_MODE_WRITE);

		if (!kernel->probes[hold].owner_mask)
			return -1;
		if (owned >= 0 && memcmp(&kernel->probes[hold], &kernel->probes[owned],
					 sizeof(struct lock_probe)))
			return -1;
		owned = hold;
	}
	return owned;
}

static u32 kinds_of(u32 holds)
{
	return (holds | holds >> LOCK_READ_BIT) & LOCK_ALL_KINDS;
}

/* Where spinlock_t is a raw spinlock, and beside it, "spinlock" says it all. */
static const char *name_of(const struct lock_kernel *kernel, u32 kinds)
{
	const u32 raw = 1 << LOCK_RAW_SPINLOCK, rt = 1 << LOCK_RT_SPINLOCK;
	static char name[KINDS_NAME_SIZE];

	if (kinds & raw && (!kernel->rt || kinds & rt))
		kinds = (kinds & ~raw) | rt;
	return lock_kinds__name(kinds, name, sizeof(name));
}

/* It asks for whatever kinds there are, so one that cannot be had is only left out. */
static bool is_broad(const struct lock_term *term)
{
	return term->kinds == LOCK_REAL_KINDS || (term->cache && !term->kinds);
}

/* Fill in which locks @target is about, and set the @kinds that those can be. */
static int find_locks(struct lock_plan *plan, const struct lock_kernel *kernel,
		      struct lock_term *term, struct lock_target *target, u32 *kinds)
{
	u64 addr = 0;
	int err = 0;

	/* &uts_sem, as C spells a lock. */
	if (term->cache && !lock_cache__exists(kernel, term->cache) &&
	    lock_symbols__has_variable(term->cache)) {
		term->symbol = term->cache;
		term->cache = NULL;
		term->any_lock = false;
	}
	if (term->spinlock_t && kernel->rt)
		term->kinds = 1 << LOCK_RT_SPINLOCK;

	*kinds = (term->kinds ?: LOCK_REAL_KINDS) & kernel->kinds;
	if (term->class) {
		target->class = term->class;
		*kinds = lock_class__kinds(kernel, term->class);
		err = lock_class__plan(kernel, plan, term);
	} else if (term->cache) {
		err = lock_cache__plan(kernel, plan, term, &addr);
		target->cache = addr;
	} else if (!term->any_lock) {
		err = identify(kernel, term, &addr, kinds);
		target->addr = addr;
	}
	if (term->sleeping)
		*kinds &= ~kinds_of(kernel->spinning);
	if (!err && !*kinds)
		return lock_term__error(term, "this kernel has no lock of that type.");
	return err;
}

/* Where RCU Tasks Trace is an SRCU domain, make rcu-trace:W the wait for that one. */
static int follow_rcu_trace(const struct lock_kernel *kernel, const struct lock_term *term,
			    struct lock_target *target)
{
	const char *domain = lock_compat__rcu_trace_domain(kernel);

	if (!domain || target->holds != LOCK_WRITES(1 << LOCK_RCU_TRACE))
		return 0;
	target->holds = LOCK_WRITES(1 << LOCK_SRCU);
	target->addr = lock_symbols__variable(domain);
	if (!target->addr)
		return lock_term__error(term, "cannot find %s.\n" NEEDS_KALLSYMS, domain);
	return 0;
}

/* Waiting for a grace period counts only if it is asked for. */
static u32 holds_of(const struct lock_term *term, u32 kinds)
{
	if (term->modes == 1 << LOCK_MODE_WRITE)
		return LOCK_WRITES(kinds);
	if (term->modes == 1 << LOCK_MODE_READ)
		return LOCK_READS(kinds & READABLE_KINDS);
	return LOCK_WRITES(kinds & LOCK_REAL_KINDS) | LOCK_READS(kinds & READABLE_KINDS);
}

static bool shows_waiters(const struct lock_kernel *kernel, int hold)
{
	const struct lock_probe *probe = &kernel->probes[hold];

	if (hold == LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE) && lock_compat__spinners_hide())
		return false;
	return probe->waiter_list || probe->waiters[0].mask;
}

static int keep_awaitable(const struct lock_kernel *kernel, const struct lock_term *term,
			  struct lock_target *target)
{
	const char *why = "this kernel's does not show its waiters";
	u32 mute = 0;

	for (int hold = 0; hold < LOCK_NR_HOLDS; hold++) {
		if (target->holds >> hold & 1 && !shows_waiters(kernel, hold))
			mute |= 1U << hold;
	}
	if (kinds_of(mute) & LOCK_RCU_KINDS)
		why = "RCU keeps nobody out, so it has no waiters";
	else if (mute == 1 << LOCK_RAW_SPINLOCK && lock_compat__spinners_hide())
		why = lock_compat__spinners_hide();

	target->contended = true;
	target->holds &= ~mute;
	if (!target->holds)
		return lock_term__error(term,
					"cannot tell if a %s is awaited: %s.\nUse lock_held().",
					name_of(kernel, kinds_of(mute)), why);
	if (mute)
		pr_warning("%s: a %s never counts: %s.\n", term->text,
			   name_of(kernel, kinds_of(mute)), why);
	return 0;
}

/* A task counts its own read sections of RCU. */
static int use_nesting(const struct lock_kernel *kernel, const struct lock_term *term,
		       struct lock_target *target)
{
	bool trace = target->holds == LOCK_READS(1 << LOCK_RCU_TRACE);
	int offset = lock_kernel__offset(kernel, "task_struct",
					 trace ? "trc_reader_nesting" : "rcu_read_lock_nesting");

	if (offset < 0)
		return lock_term__error(term,
					"this kernel keeps no count of RCU readers.\n"
					"Boot one that has CONFIG_PREEMPT_DYNAMIC or CONFIG_PREEMPT.");
	target->nesting = offset;
	return 0;
}

/* Take out of @target what the hooks cannot see, if the term can do without that. */
static int keep_hookable(const struct lock_kernel *kernel, const struct lock_term *term,
			 struct lock_target *target)
{
	const char *way_out = "Use a kernel that does not inline it: see CONFIG_PREEMPT_DYNAMIC.";
	u32 kinds = kinds_of(target->holds);
	const struct lock_function *hidden;

	if (target->holds == INLINE_HOLDS)
		return lock_term__error(term,
					"the kernel inlines percpu-rwsem readers, so hooks cannot see them.\n"
					"Use :W for the writer, or the tracker of a kernel with CONFIG_LOCK_TRACKER.");
	if (target->holds & INLINE_HOLDS && term->modes == LOCK_ANY_MODE)
		pr_warning("%s: %s writers of a percpu-rwsem are seen, as the kernel inlines its readers.\n",
			   term->text, kinds == 1 << LOCK_PERCPU_RWSEM || is_broad(term) ?
			   "only the" : "if this is one, only the");
	target->listed &= ~INLINE_HOLDS;

	while ((hidden = lock_kernel__hidden(kernel, target->listed)) && is_broad(term)) {
		pr_warning("%s: a %s never counts, as this kernel has no %s() to hook.\n",
			   term->text, name_of(kernel, 1 << hidden->kind), hidden->name);
		target->listed &= ~LOCK_BOTH(1U << hidden->kind);
	}
	if (hidden && hidden->kind != LOCK_RAW_SPINLOCK && hidden->kind != LOCK_RWLOCK)
		way_out = "It was inlined or merged. CONFIG_LOCK_TRACKER needs no hook.";
	if (!term->any_lock && kinds & (kinds - 1))
		way_out = "If the lock is of another type, state it, as in lock_held(LOCK:mutex).";
	if (hidden)
		return lock_term__error(term,
					"cannot track a %s, as this kernel has no %s() to hook.\n%s",
					name_of(kernel, 1 << hidden->kind), hidden->name, way_out);
	if (target->listed && ftrace_is_off())
		return lock_term__error(term,
					"this needs hooks, and ftrace is turned off.\n"
					"Set sysctl kernel.ftrace_enabled=1.");
	return 0;
}

static const char *source_of(const struct lock_plan *plan, const struct lock_target *target)
{
	if (target->nesting)
		return "the task's own count";
	if (!target->listed)
		return "its owner field";
	if (target->owned >= 0)
		return plan->in_kernel ? "its owner field and the kernel's tracker for readers" :
					 "its owner field and hooks for readers";
	return plan->in_kernel ? "the kernel's tracker" : "hooks";
}

static int plan_term(struct lock_plan *plan, const struct lock_kernel *kernel, int index)
{
	struct lock_term *term = &lock_terms[index];
	struct lock_target *target = &plan->targets[index];
	u32 kinds;
	int err = find_locks(plan, kernel, term, target, &kinds);

	if (err)
		return err;
	target->holds = holds_of(term, kinds);
	if (!target->holds)
		return lock_term__error(term, "a %s has no read mode.", name_of(kernel, kinds));
	if (follow_rcu_trace(kernel, term, target))
		return -EINVAL;
	if (term->contended && keep_awaitable(kernel, term, target))
		return -EINVAL;

	target->owned = target->addr ? common_owner(kernel, target->holds & LOCK_ALL_KINDS) : -1;
	if (target->holds & LOCK_READS(1 << LOCK_RCU | 1 << LOCK_RCU_TRACE))
		err = use_nesting(kernel, term, target);
	else
		target->listed = target->holds & (target->owned < 0 ? ~0U : ~LOCK_ALL_KINDS);
	if (!err && !plan->in_kernel)
		err = keep_hookable(kernel, term, target);
	if (err)
		return err;

	if (target->addr && kinds & (kinds - 1))
		plan->untyped |= 1 << index;
	plan->listed |= target->listed;
	if (!target->addr)
		plan->unnamed |= target->listed;
	pr_debug("%s: %s, answered by %s\n", term->text, name_of(kernel, kinds),
		 source_of(plan, target));
	return 0;
}

/* Names for recorded lists. What cannot be found leaves its locks with their addresses. */
static void plan_names(struct lock_plan *plan, const struct lock_kernel *kernel)
{
	if (!lock_slabs__find(kernel, &plan->slabs))
		pr_warning("Locks in slab objects will be shown by address, as the way to their slab is not known.\n");
	for (int class = LOCK_CLASS_NONE + 1; class < LOCK_NR_CLASSES; class++)
		lock_class__find(kernel, plan, class);
	if (!shows_waiters(kernel, LOCK_RAW_SPINLOCK))
		plan->probes[LOCK_RAW_SPINLOCK].waiters[0].mask = 0;
}

/* The bits that all the locks have in common that are named for @hold. */
static struct lock_sieve sieve_for(const struct lock_plan *plan, int hold)
{
	struct lock_sieve sieve = { .mask = plan->unnamed >> hold & 1 ? 0 : ~0ULL };

	for (u32 i = 0; i < plan->nr_targets; i++) {
		if (!(plan->targets[i].listed >> hold & 1))
			continue;
		sieve.bits = sieve.bits ?: plan->targets[i].addr;
		sieve.mask &= ~(sieve.bits ^ plan->targets[i].addr);
	}
	sieve.bits &= sieve.mask;
	return sieve;
}

static void plan_hooks(struct lock_plan *plan, const struct lock_kernel *kernel)
{
	u32 preemptible, trampolines;

	for (int hold = 0; hold < LOCK_NR_HOLDS; hold++)
		plan->sieves[hold] = sieve_for(plan, hold);
	for_each_lock_kind(kind, kernel->kinds)
		plan->owned |= !!kernel->probes[kind].owner_mask << kind;

	/* The rest run with preemption off, or are rare and must see their function return. */
	preemptible = plan->listed & (plan->owned | LOCK_READS(LOCK_ALL_KINDS)) & ~plan->spinning;
	if (preemptible && lock_compat__wants_kprobes(kernel))
		plan->early = preemptible;

	/* A reader that is listed early still has one, on its trylock. */
	trampolines = plan->listed & (~plan->early | LOCK_READS(LOCK_REAL_KINDS));
	if (lock_compat__fprobe_may_use_rcu(kernel))
		trampolines = plan->listed;
	for (int i = 0; i < nr_lock_terms; i++) {
		if (plan->targets[i].holds & LOCK_READS(1 << LOCK_RCU) && trampolines)
			pr_warning("%s: hooks run in an RCU read section, so a sample in one counts.\n",
				   lock_terms[i].text);
	}
}

/* Even a type needs BPF to read kernel memory, which is all that lock_peek does. */
static int check_peeking(const struct lock_term *term)
{
	int err = lock_peek__open();

	if (err == -EINVAL)
		return lock_term__error(term,
					"the kernel does not let BPF read its memory, as under lockdown=confidentiality.\n"
					"See /sys/kernel/security/lockdown. Lock terms work with lockdown=integrity.");
	if (err)
		return lock_term__error(term,
					"cannot load a BPF program: %s.\nThat needs CONFIG_BPF_SYSCALL=y. Use -v to see why.",
					strerror(-err));
	return 0;
}

/* Fill in @plan for all of lock_terms, of which there is at least one. */
int lock_plan__make(struct lock_plan *plan, bool have_tracker)
{
	struct lock_kernel kernel;
	int err;

	if (lock_compat__check_machine(lock_terms))
		return -EINVAL;
	if (!privileged())
		return lock_term__error(lock_terms,
					"lock terms need root, or CAP_BPF and CAP_PERFMON.\n"
					"The filter that --setup-filter pins cannot serve them.");
	err = lock_kernel__read(&kernel, lock_terms);
	if (err)
		return err;

	err = lock_compat__check_kernel(&kernel, lock_terms) ?: check_peeking(lock_terms);
	memset(plan, 0, sizeof(*plan));
	memcpy(plan->probes, kernel.probes, sizeof(plan->probes));
	plan->spinning = kernel.spinning;
	plan->nr_targets = nr_lock_terms;
	plan->in_kernel = have_tracker;
	for (int i = 0; !err && i < nr_lock_terms; i++) {
		err = plan_term(plan, &kernel, i);
		if (!err && lock_terms[i].for_lists)
			plan_names(plan, &kernel);
	}
	if (!plan->listed)
		plan->in_kernel = false;
	else if (!err && !plan->in_kernel)
		plan_hooks(plan, &kernel);

	lock_kernel__free(&kernel);
	lock_symbols__free();
	lock_peek__close();
	return err;
}
