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

#define READABLE_KINDS	(1 << LOCK_RWSEM | 1 << LOCK_RWLOCK | 1 << LOCK_PERCPU_RWSEM)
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

	if (lock_peek__open())
		return lock_term__error(term,
					"BPF cannot read kernel memory: %m.\n"
					"That needs CONFIG_BPF_EVENTS=y, and a kernel that is not locked down.");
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

static int cannot_hook(const struct lock_term *term, const struct lock_function *hidden,
		       u32 kinds)
{
	const char *way_out = "Use a kernel that does not inline it: see CONFIG_PREEMPT_DYNAMIC.";
	char name[KINDS_NAME_SIZE];

	if (!term->any_lock && kinds != 1U << hidden->kind)
		way_out = "If the lock is of another type, state it, as in lock_held(LOCK:mutex).";
	return lock_term__error(term, "cannot track a %s, as this kernel has no %s() to hook.\n%s",
				lock_kinds__name(1 << hidden->kind, name, sizeof(name)),
				hidden->name, way_out);
}

static int plan_term(struct lock_plan *plan, const struct lock_kernel *kernel, int index)
{
	const struct lock_term *term = &lock_terms[index];
	struct lock_target *target = &plan->targets[index];
	const u32 percpu = 1 << LOCK_PERCPU_RWSEM, raw = 1 << LOCK_RAW_SPINLOCK;
	u32 kinds = term->kinds & kernel->kinds;
	const struct lock_function *hidden;
	char name[KINDS_NAME_SIZE];
	u64 addr = 0;

	if (!term->any_lock && identify(kernel, term, &addr, &kinds))
		return -EINVAL;
	if (!kinds)
		return lock_term__error(term, "this kernel has no lock of that type.");
	/* Where spinlock_t is a raw spinlock, and for the type, "spinlock" says it all. */
	if (kinds & raw && (!kernel->rt || (term->any_lock && kinds != raw)))
		lock_kinds__name((kinds & ~raw) | 1 << LOCK_RT_SPINLOCK, name, sizeof(name));
	else
		lock_kinds__name(kinds, name, sizeof(name));

	if (term->modes == 1 << LOCK_MODE_READ && !(kinds & READABLE_KINDS))
		return lock_term__error(term, "a %s has no read mode.", name);
	if (term->modes == 1 << LOCK_MODE_READ && (kinds & READABLE_KINDS) == percpu)
		return lock_term__error(term,
					"the kernel inlines percpu-rwsem readers, so hooks cannot see them.\n"
					"Use :W for the writer.");

	target->addr = addr;
	target->owned = -1;
	if (term->modes & 1 << LOCK_MODE_WRITE) {
		target->owned = addr ? common_owner(kernel, kinds) : -1;
		if (target->owned < 0)
			target->listed |= LOCK_WRITES(kinds);
	}
	if (term->modes & 1 << LOCK_MODE_READ)
		target->listed |= LOCK_READS(kinds & READABLE_KINDS & ~percpu);

	hidden = lock_kernel__hidden(kernel, target->listed);
	if (hidden)
		return cannot_hook(term, hidden, kinds);
	if (target->listed && ftrace_is_off())
		return lock_term__error(term,
					"this needs hooks, and ftrace is turned off.\n"
					"Set sysctl kernel.ftrace_enabled=1.");

	if (kinds & percpu && term->modes == LOCK_ANY_MODE)
		pr_warning("%s: %s writers of a percpu-rwsem are seen, as the kernel inlines its readers.\n",
			   term->text, kinds == percpu ? "only the" : "if this is one, only the");
	if (addr && kinds & (kinds - 1))
		plan->untyped |= 1 << index;
	plan->listed |= target->listed;
	pr_debug("%s: %s, answered by %s\n", term->text, name,
		 !target->listed ? "its owner field" :
		 target->owned < 0 ? "hooks" : "its owner field and hooks for readers");
	return 0;
}

/* Fill in @plan for all of lock_terms, of which there is at least one. */
int lock_plan__make(struct lock_plan *plan)
{
	struct lock_kernel kernel;
	int err;

	if (!privileged())
		return lock_term__error(lock_terms,
					"lock terms need root, or CAP_BPF and CAP_PERFMON.\n"
					"The filter that --setup-filter pins cannot serve them.");
	err = lock_kernel__read(&kernel, lock_terms);
	if (err)
		return err;

	memset(plan, 0, sizeof(*plan));
	memcpy(plan->probes, kernel.probes, sizeof(plan->probes));
	plan->spinning = kernel.spinning;
	plan->nr_targets = nr_lock_terms;
	for (int i = 0; !err && i < nr_lock_terms; i++)
		err = plan_term(plan, &kernel, i);

	lock_symbols__free();
	lock_peek__close();
	return err;
}
