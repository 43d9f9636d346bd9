// SPDX-License-Identifier: GPL-2.0
/*
 * The source that keeps lists of held locks with BPF programs on the kernel's lock functions.
 * Those programs are the "hooks". They need no kernel patch, and cost the most. This file plans
 * them, and hooks-attach.c runs them. source.h defines "source" and "hold".
 */
#include <errno.h>

#include "util/debug.h"
#include "util/lock/kernel/compat.h"

#include "hooks.h"

#define INLINE_HOLDS	LOCK_READS(1 << LOCK_PERCPU_RWSEM)
#define VMA_HOLDS	LOCK_READS(1 << LOCK_VMA)

/* A lock function that is needed to track @holds, but that this kernel has inlined; or NULL. */
static const struct lock_function *missing_function(const struct lock_kernel *kernel, u32 holds)
{
	enum lock_need here = kernel->layouts.rt ? LOCK_NEED_RT : LOCK_NEED_NOT_RT;

	for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
		if (holds >> fn->hold & 1 && (fn->need == LOCK_NEED_ALWAYS || fn->need == here) &&
		    !lock_kernel__has_function(kernel, fn->name))
			return fn;
	}
	return NULL;
}

/* Take per-VMA locks, which are inline, out of *@holds, if the term can do without them. */
static int drop_vma_locks(struct lock_source *source, const struct lock_question *question,
			  u32 *holds)
{
	if (question->holds == VMA_HOLDS)
		return lock__error(question->who,
				   "the kernel inlines per-VMA locks, so hooks cannot see them.\n"
				   "Use the tracker of a kernel with CONFIG_LOCK_TRACKER.");
	if (*holds & VMA_HOLDS && !source->plan->told_of_vma_locks)
		pr_warning("%s: per-VMA locks are not seen, as the kernel inlines them.\n",
			   question->who);
	source->plan->told_of_vma_locks |= !!(*holds & VMA_HOLDS);
	*holds &= ~VMA_HOLDS;
	return 0;
}

/* Take the readers that call no function out of *@holds, if the term can do without them. */
static int drop_inline_readers(struct lock_source *source, const struct lock_question *question,
			       u32 *holds)
{
	bool certain = LOCK_KINDS_OF(question->holds) == 1 << LOCK_PERCPU_RWSEM ||
		       question->any_kind;

	if (question->holds == INLINE_HOLDS)
		return lock__error(question->who,
				   "the kernel inlines percpu-rwsem readers, so hooks cannot see them.\n"
				   "Use :W for the writer, or the tracker of a kernel with CONFIG_LOCK_TRACKER.");
	/* Of the terms that ask for every type, one warning is enough. */
	if (question->any_kind && source->plan->told_of_inline_readers)
		*holds &= ~INLINE_HOLDS;
	source->plan->told_of_inline_readers |= certain && *holds & INLINE_HOLDS;
	if (*holds & INLINE_HOLDS && question->any_mode)
		pr_warning("%s: %s writers of a percpu-rwsem are seen, as the kernel inlines its readers.\n",
			   question->who, certain ? "only the" : "if this is one, only the");
	else if (*holds & INLINE_HOLDS)
		pr_warning("%s: the readers of a percpu-rwsem are not seen, as the kernel inlines them.\n",
			   question->who);
	*holds &= ~INLINE_HOLDS;
	return 0;
}

/* Take the kinds that this kernel has inlined out of *@holds, if the term can do without them. */
static int drop_inlined_kinds(const struct lock_kernel *kernel,
			      const struct lock_question *question, u32 *holds)
{
	const char *way_out = "It was inlined or merged. CONFIG_LOCK_TRACKER needs no hook.";
	u32 kinds = LOCK_KINDS_OF(question->holds);
	const struct lock_function *missing;

	while ((missing = missing_function(kernel, *holds)) && question->any_kind) {
		pr_warning("%s: a %s never counts, as this kernel has no %s() to hook.\n",
			   question->who, lock_kernel__kinds_name(kernel, 1 << missing->kind).text,
			   missing->name);
		*holds &= ~LOCK_BOTH(1U << missing->kind);
	}
	if (!missing)
		return 0;
	if (missing->kind == LOCK_RAW_SPINLOCK || missing->kind == LOCK_RWLOCK)
		way_out = "Use a kernel that does not inline it: see CONFIG_PREEMPT_DYNAMIC.\n"
			  "Or use one with CONFIG_LOCK_TRACKER, which needs no hook.";
	if (question->addr && kinds & (kinds - 1))
		way_out = "If the lock is of another type, state it, as in lock_held(LOCK:mutex).";
	return lock__error(question->who,
			   "cannot track a %s, as this kernel has no %s() to hook.\n%s",
			   lock_kernel__kinds_name(kernel, 1 << missing->kind).text, missing->name,
			   way_out);
}

static int hooks_accept(struct lock_source *source, struct lock_kernel *kernel,
			struct lock_question *question)
{
	struct lock_hooks_config *config = &source->plan->configs.hooks;
	u32 holds = question->open;

	if (drop_vma_locks(source, question, &holds) ||
	    drop_inline_readers(source, question, &holds) ||
	    drop_inlined_kinds(kernel, question, &holds))
		return -EINVAL;
	/*
	 * With ftrace off, a hook attaches and never runs. Removing it then makes the kernel
	 * warn, and give up on ftrace until it is rebooted.
	 */
	if (!lock_kernel__fact(kernel, LOCK_FACT_SYSCTL, "kernel/ftrace_enabled"))
		return lock__error(question->who,
				   "this needs hooks, and ftrace is turned off.\n"
				   "Set sysctl kernel.ftrace_enabled=1.");

	config->term_holds[question->number] = holds;
	config->holds |= holds;
	if (!question->addr)
		config->any_address |= holds;
	question->open = 0;
	return 0;
}

/* The address bits that are common to all locks that the terms name for @hold. */
static struct lock_address_test address_test(const struct lock_plan *plan, int hold)
{
	const struct lock_hooks_config *config = &plan->configs.hooks;
	struct lock_address_test test = { .mask = config->any_address >> hold & 1 ? 0 : ~0ULL };

	for (u32 i = 0; i < plan->query.nr_terms; i++) {
		if (!(config->term_holds[i] >> hold & 1))
			continue;
		test.bits = test.bits ?: plan->query.terms[i].addr;
		test.mask &= ~(test.bits ^ plan->query.terms[i].addr);
	}
	test.bits &= test.mask;
	return test;
}

/* Choose the holds that kprobes track on function entry; see bpf_skel/lock/hook-on-entry.h. */
static void choose_kprobes(struct lock_hooks_config *config, struct lock_kernel *kernel)
{
	/* Other holds run with preemption off, or are rare and need a hook on return. */
	u32 preemptible = config->holds & (config->has_owner | LOCK_READS(LOCK_ALL_KINDS)) &
			  ~kernel->layouts.spinning;

	if (preemptible && lock_compat__wants_kprobes(kernel))
		config->on_entry = preemptible;
}

/* A fentry or fexit program runs in an RCU read section, which lock_held(rcu) then sees. */
static void warn_of_rcu(const struct lock_plan *plan, const struct lock_kernel *kernel)
{
	const struct lock_hooks_config *config = &plan->configs.hooks;
	bool in_rcu = config->holds & ~config->on_entry;

	/* A reader that a kprobe tracks still has a fexit program, on its trylock. */
	if (lock_hooks__list_waiting_readers(config) || lock_compat__fprobe_may_use_rcu(kernel))
		in_rcu = true;
	for (u32 i = 0; in_rcu && i < plan->query.nr_terms; i++) {
		if (plan->query.terms[i].holds & LOCK_READS(1 << LOCK_RCU))
			pr_warning("%s: hooks run in an RCU read section, so a sample in one counts.\n",
				   plan->names[i]);
	}
}

static void hooks_tune(struct lock_source *source, struct lock_kernel *kernel)
{
	struct lock_plan *plan = source->plan;
	struct lock_hooks_config *config = &plan->configs.hooks;

	for (int hold = 0; hold < LOCK_NR_HOLDS; hold++) {
		config->address_tests[hold] = address_test(plan, hold);
		if (kernel->layouts.holds[hold].owner_mask)
			config->has_owner |= 1U << hold;
	}
	/* A hook compares addresses only for a hold that is not listed for every lock. */
	for (u32 i = 0; i < plan->query.nr_terms; i++) {
		if (config->term_holds[i] & ~config->any_address)
			plan->watched |= 1 << i;
	}
	choose_kprobes(config, kernel);
	warn_of_rcu(plan, kernel);
}

const struct lock_source_ops lock_source_hooks = {
	.name		= "hooks",
	.cost		= 400,
	.keeps_lists	= true,
	.accept		= hooks_accept,
	.tune		= hooks_tune,
	.start		= lock_hooks__start,
	.share		= lock_hooks__share,
	.report_losses	= lock_hooks__report_losses,
	.count_losses	= lock_hooks__count_losses,
	.stop		= lock_hooks__stop,
};
