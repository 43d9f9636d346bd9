// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and attaches the hooks, the programs of lock_hooks.bpf.c, that a plan (see source.h)
 * needs, and reports what they missed. Nothing is pinned, so the hooks go away with perf's
 * descriptors however perf ends.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/zalloc.h>
#include <sys/mman.h>

#include "util/debug.h"

#include "hold-maps.h"
#include "hooks.h"
#include "util/bpf_skel/lock/hook-maps.h"
#include "util/bpf_skel/lock_hooks.skel.h"

#define MIN_TASK_LISTS	32768
/* The most lock functions that can share one kprobe.multi program. */
#define MAX_ALIKE	16
/* Removing more hooks than this is slow enough that perf tells the user. */
#define SLOW_TO_REMOVE	8
/* A writer of an rwsem spins in this function, which PREEMPT_RT does not have. */
#define RWSEM_WRITE_SLOWPATH	"rwsem_down_write_slowpath"
/* See bpf_skel/lock/hook-trampolines.h. */
#define TRAMPOLINE_UPDATE	"bpf_trampoline_update"

/**
 * struct hook - one program and its link
 * @function: the first function that it is on, or NULL for one that is not in the table
 * @names: of the functions or the tracepoint
 * @nr_names: of @names
 * @program: which is loaded
 * @link: once it is attached
 * @kprobe: it is a kprobe.multi program, which serves all functions of one role and hold
 */
struct hook {
	const struct lock_function *function;
	const char *names[MAX_ALIKE];
	int nr_names;
	struct bpf_program *program;
	struct bpf_link *link;
	bool kprobe;
};

/* The source's private data. */
struct hooks {
	const struct lock_plan *plan;
	struct lock_hooks_bpf *skel;
	struct hook *all;
	int nr;
};

#define for_each_hook(hook, hooks) \
	for (struct hook *hook = (hooks)->all; hook != (hooks)->all + (hooks)->nr; hook++)

/* A hook that is not from the table adds no lock to a list, and so counts as a release. */
static bool is_release(const struct hook *hook)
{
	return !hook->function || LOCK_ROLE_RELEASES(hook->function->role);
}

/* Add the program PREFIX_NAME, for @function or else for the tracepoint or function @name. */
static int add_hook(struct hooks *hooks, const struct lock_function *function, const char *name,
		    bool kprobe)
{
	struct hook *hook = reallocarray(hooks->all, hooks->nr + 1, sizeof(*hook));
	char program[128];

	if (!hook)
		return -ENOMEM;
	hooks->all = hook;
	hook += hooks->nr++;
	scnprintf(program, sizeof(program), "%s%s_%s", kprobe ? "lk" : "lh",
		  !function ? "" : hooks->plan->query.timed ? "t" :
		  hooks->plan->query.ips_below ? "i" : "", name);
	*hook = (struct hook){
		.function = function,
		.names = { function ? function->name : name },
		.nr_names = 1,
		.program = bpf_object__find_program_by_name(hooks->skel->obj, program),
		.kprobe = kprobe,
	};
	return bpf_program__set_autoload(hook->program, true);
}

/* Functions share a program where they can, as each link takes a grace period or two to remove. */
static int add_kprobe(struct hooks *hooks, const struct lock_function *fn)
{
	for_each_hook(hook, hooks) {
		if (hook->kprobe && hook->function->hold == fn->hold &&
		    hook->function->role == fn->role && hook->nr_names < MAX_ALIKE) {
			hook->names[hook->nr_names++] = fn->name;
			return 0;
		}
	}
	return add_hook(hooks, fn, fn->program, true);
}

static int add_function(struct hooks *hooks, const struct lock_hooks_config *config,
			const struct lock_function *fn)
{
	bool on_entry = config->on_entry >> fn->hold & 1;

	/* An owner field shows that a hold has ended, but not when. */
	if (fn->role == LOCK_RELEASE && config->has_owner >> fn->hold & 1 &&
	    !hooks->plan->query.timed)
		return 0;
	if (fn->role == LOCK_FAILED_IF_0 && !on_entry)
		return 0;
	if (on_entry && LOCK_ROLE_WORKS_ON_ENTRY(fn->role))
		return add_kprobe(hooks, fn);
	return add_hook(hooks, fn, fn->program, false);
}

static int choose_hooks(struct hooks *hooks, const struct lock_hooks_config *config,
			const struct lock_kernel *kernel)
{
	u32 timed_on_entry = hooks->plan->query.timed ? config->on_entry : 0;
	int err = 0;

	for (const struct lock_function *fn = lock_functions; !err && fn->name; fn++) {
		if (config->holds >> fn->hold & 1 && lock_kernel__has_function(kernel, fn->name))
			err = add_function(hooks, config, fn);
	}
	if (!err && config->holds & ~kernel->layouts.spinning)
		err = add_hook(hooks, NULL, "sched_process_free", false);
	if (!err && timed_on_entry & LOCK_WRITES(1 << LOCK_RWSEM) &&
	    lock_kernel__has_function(kernel, RWSEM_WRITE_SLOWPATH))
		err = add_hook(hooks, NULL, RWSEM_WRITE_SLOWPATH, false);
	if (!err && timed_on_entry)
		err = add_hook(hooks, NULL, "sched_switch", false);
	if (!err && (timed_on_entry || lock_hooks__list_waiting_readers(config)))
		err = add_hook(hooks, NULL, "contention_end", false) ?:
		      add_hook(hooks, NULL, "contention_begin", false);
	return err;
}

static bool is_fexit(const struct hook *hook)
{
	return bpf_program__expected_attach_type(hook->program) == BPF_TRACE_FEXIT;
}

/* The function is static, so it can be in BTF although the compiler has given it another name. */
static int watch_trampolines(struct hooks *hooks, struct lock_kernel *kernel)
{
	bool has_fexit = false;

	for_each_hook(hook, hooks)
		has_fexit |= is_fexit(hook);
	if (!has_fexit)
		return 0;
	if (lock_kernel__has_function(kernel, TRAMPOLINE_UPDATE) && !lock_symbols__load(kernel) &&
	    lock_symbols__in_vmlinux(kernel, TRAMPOLINE_UPDATE))
		return add_hook(hooks, NULL, TRAMPOLINE_UPDATE, false);
	pr_warning("%s: on this kernel perf cannot tell if another tracer makes it miss a hold.\n",
		   lock_plan__who(hooks->plan));
	return 0;
}

/* A task keeps its list for life. Make room for twice the threads that there are, and each CPU. */
static int size_lists(struct lock_hooks_bpf *skel, struct lock_plan *plan)
{
	struct lock_hooks_config *config = &plan->configs.hooks;
	int cpus = libbpf_num_possible_cpus();
	size_t size = plan->query.timed ? sizeof(struct hook_list) :
		      plan->query.ips_below ? offsetof(struct hook_list, starts) : HOOK_LIST_BYTES;
	u32 tasks = 0;

	if (cpus < 0)
		return cpus;
	if (config->holds & ~plan->layouts.spinning) {
		tasks = max(2 * lock_kernel__count_threads(), (u32)MIN_TASK_LISTS);
		tasks = roundup_pow_of_two(tasks);
		config->task_hash_mask = tasks - 1;
		config->first_cpu_list = tasks + HOOK_LIST_CHOICES;
	}
	pr_debug("lock_held: lists for %u tasks and %d CPUs take %zu KiB\n", tasks, cpus,
		 (config->first_cpu_list + cpus) * size / 1024);
	return bpf_map__set_value_size(skel->maps.lock_hook_lists, size) ?:
	       bpf_map__set_max_entries(skel->maps.lock_hook_lists, config->first_cpu_list + cpus);
}

/* Do the hooks pass each hold on to perf lock hold --exact? */
static bool ends_holds(const struct lock_plan *plan)
{
	return plan->hold && plan->hold->exact;
}

static int load(struct hooks *hooks, struct lock_plan *plan, struct lock_kernel *kernel,
		int seen_map)
{
	struct lock_hooks_bpf *skel = lock_hooks_bpf__open();
	int err;

	if (!skel)
		return -errno;
	hooks->skel = skel;
	hooks->plan = plan;
	err = size_lists(skel, plan) ?: choose_hooks(hooks, &plan->configs.hooks, kernel) ?:
	      watch_trampolines(hooks, kernel) ?: bpf_map__reuse_fd(skel->maps.lock_seen, seen_map);
	if (ends_holds(plan)) {
		skel->rodata->hold_config = *plan->hold;
		err = err ?: hold_maps__size(skel->obj, plan->hold);
		if (!err && plan->layouts.members.nr_chains &&
		    lock_members__use_map(skel->obj, plan->members_map))
			err = -errno;
	}
	skel->rodata->lock_query = plan->query;
	skel->rodata->lock_layouts = plan->layouts;
	skel->rodata->lock_sources = plan->configs;
	return err ?: lock_hooks_bpf__load(skel);
}

static int attach(struct hook *hook, const char *who)
{
	LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .syms = hook->names, .cnt = hook->nr_names);

	if (hook->kprobe)
		hook->link = bpf_program__attach_kprobe_multi_opts(hook->program, NULL, &opts);
	else
		hook->link = bpf_program__attach(hook->program);
	if (!hook->link) {
		pr_err("%s: cannot hook %s: %m.\n"
		       "Hooks need CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS=y.\n"
		       "A named mutex or rwsem writer needs no hook, unless it is timed.\n", who,
		       hook->names[0]);
		return -EINVAL;
	}
	for (int i = 0; i < hook->nr_names; i++)
		pr_debug("lock_held: hooked %s%s\n", hook->names[i],
			 hook->kprobe ? ", by kprobe" : "");
	return 0;
}

/* All hooks are attached, so from now on a change to a trampoline is somebody else's. */
static int name_fexit_targets(struct hooks *hooks, const char *who)
{
	int nr = 0;

	for_each_hook(hook, hooks) {
		struct bpf_link_info link = {};
		u32 size = sizeof(link);

		if (!is_fexit(hook) || nr == HOOK_MAX_FEXITS)
			continue;
		if (bpf_obj_get_info_by_fd(bpf_link__fd(hook->link), &link, &size))
			return lock__error(who, "cannot ask about the hook on %s: %m.",
					   hook->names[0]);
		hooks->skel->bss->fexit_targets[nr++] = link.tracing.target_btf_id;
	}
	return 0;
}

int lock_hooks__start(struct lock_source *source, struct lock_kernel *kernel, int seen_map)
{
	struct hooks *hooks = zalloc(sizeof(*hooks));
	const char *who = lock_plan__who(source->plan);
	int err = hooks ? load(hooks, source->plan, kernel, seen_map) : -ENOMEM;

	source->priv = hooks;
	if (err) {
		errno = -err;
		pr_err("%s: cannot load the lock hooks: %m.\n"
		       "They need CONFIG_BPF_JIT=y and CONFIG_FUNCTION_TRACER=y. Use -v to see why.\n",
		       who);
		return err;
	}
	/* Releases first, or a lock could be listed and its release missed. */
	for (int releases = 1; releases >= 0; releases--) {
		for_each_hook(hook, hooks) {
			if (is_release(hook) == releases && attach(hook, who))
				return -EINVAL;
		}
	}
	return name_fexit_targets(hooks, who);
}

static int share_map(struct bpf_map *ours, struct bpf_object *filter)
{
	struct bpf_map *theirs = bpf_object__find_map_by_name(filter, bpf_map__name(ours));

	return bpf_map__set_autocreate(theirs, true) ?:
	       bpf_map__reuse_fd(theirs, bpf_map__fd(ours));
}

int lock_hooks__share(struct lock_source *source, struct bpf_object *filter)
{
	struct hooks *hooks = source->priv;

	if (ends_holds(source->plan) && hold_maps__share(hooks->skel->obj, filter))
		return -errno;
	return share_map(hooks->skel->maps.lock_hook_lists, filter) ?:
	       share_map(hooks->skel->maps.lock_hook_shared, filter);
}

/* Count the hooks that the kernel did not run. On 7.x those on tracepoints can be skipped too. */
static int count_skipped(struct hooks *hooks, u64 *acquires, u64 *releases)
{
	for_each_hook(hook, hooks) {
		struct bpf_prog_info program = {};
		struct bpf_link_info link = {};
		u32 program_size = sizeof(program), link_size = sizeof(link);

		if (bpf_obj_get_info_by_fd(bpf_program__fd(hook->program), &program, &program_size))
			return -errno;
		if (hook->kprobe &&
		    bpf_obj_get_info_by_fd(bpf_link__fd(hook->link), &link, &link_size))
			return -errno;
		*(is_release(hook) ? releases : acquires) +=
			program.recursion_misses + link.kprobe_multi.missed;
	}
	return 0;
}

/* Count the acquisitions that the hooks listed. */
static int count_listed(struct bpf_map *map, u64 *sum)
{
	size_t nr = bpf_map__max_entries(map), size = bpf_map__value_size(map);
	void *lists = mmap(NULL, nr * size, PROT_READ, MAP_SHARED, bpf_map__fd(map), 0);

	if (lists == MAP_FAILED)
		return -errno;
	for (size_t i = 0; i < nr; i++)
		*sum += ((struct hook_list *)(lists + i * size))->acquisitions;
	return munmap(lists, nr * size);
}

static int read_shared(struct hooks *hooks, struct hook_shared *shared)
{
	return bpf_map_lookup_elem(bpf_map__fd(hooks->skel->maps.lock_hook_shared), &(u32){ 0 },
				   shared);
}

int lock_hooks__count_losses(struct lock_source *source, struct lock_source_losses *losses)
{
	struct hook_shared shared;

	if (count_skipped(source->priv, &losses->skipped, &losses->skipped) ||
	    read_shared(source->priv, &shared))
		return -errno;
	losses->unlisted += shared.no_list + shared.overflows;
	losses->rehooked += shared.rehooked;
	return 0;
}

int lock_hooks__report_losses(struct lock_source *source, u64 *overflows)
{
	const struct lock_hooks_config *config = &source->plan->configs.hooks;
	u64 acquires = 0, releases = 0, calls = 0;
	struct hooks *hooks = source->priv;
	struct hook_shared shared;

	if (count_skipped(hooks, &acquires, &releases) || read_shared(hooks, &shared) ||
	    count_listed(hooks->skel->maps.lock_hook_lists, &calls))
		return -errno;
	calls += acquires;

	/* The kernel does not say for which locks it skipped, so a named lock gets only a bound. */
	if (acquires || releases)
		pr_warning("lock_held: the kernel skipped %llu acquire and %llu release hooks, on any lock of the hooked types.\n"
			   "  %s %.3f%% of the holds were missed, and at most %.3f%% lasted too long.\n",
			   (unsigned long long)acquires, (unsigned long long)releases,
			   config->holds == config->any_address ? "About" : "At most",
			   100.0 * acquires / max(calls, (u64)1),
			   100.0 * releases / max(calls, releases ?: 1));
	if (lock_hooks__list_waiting_readers(config))
		pr_warning("lock_held: this kernel is preemptible, so readers were recorded on entry to the lock function,\n"
			   "  before they had the lock. Up to 1%% of the answers about readers may be wrong.\n");
	if (shared.rehooked)
		pr_warning("lock_held: another tracer changed what is attached to a hooked function %llu times.\n"
			   "  The holds that tasks were waiting for at those moments count as not held.\n",
			   (unsigned long long)shared.rehooked);
	if (shared.no_list)
		pr_warning("lock_held: %llu acquisitions were by tasks for which no list was left.\n"
			   "  Those holds count as not held. Start perf once the threads are there.\n",
			   (unsigned long long)shared.no_list);
	*overflows += shared.overflows;
	return 0;
}

void lock_hooks__stop(struct lock_source *source, bool announce)
{
	struct hooks *hooks = source->priv;

	if (!hooks)
		return;
	if (announce && hooks->nr > SLOW_TO_REMOVE)
		pr_info("[ lock_held: removing %d hooks, which takes some seconds ]\n", hooks->nr);
	while (hooks->nr)
		bpf_link__destroy(hooks->all[--hooks->nr].link);
	lock_hooks_bpf__destroy(hooks->skel);
	free(hooks->all);
	zfree(&source->priv);
}
