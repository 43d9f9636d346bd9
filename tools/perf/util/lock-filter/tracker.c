// SPDX-License-Identifier: GPL-2.0
/*
 * The one lock tracker of a perf run: its hooks, the maps that each event's
 * filter shares with them, and the closing report. Nothing is pinned, so all of
 * it goes with perf's descriptors however perf ends.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "util/debug.h"

#include "internal.h"
#include "util/bpf_skel/lock_tracker.skel.h"

#define SLOW_TO_REMOVE	8

struct hook {
	const char *name;
	struct bpf_program *program;
	struct bpf_link *link;
	bool releases;
};

static struct lock_tracker_bpf *skel;
static struct lock_plan plan;
static struct hook *hooks;
static int nr_hooks;
static bool in_use;

static int add_hook(const char *name, struct bpf_program *program, bool releases)
{
	struct hook *more = reallocarray(hooks, nr_hooks + 1, sizeof(*hooks));

	if (!more)
		return -ENOMEM;
	hooks = more;
	hooks[nr_hooks++] = (struct hook){ .name = name, .program = program, .releases = releases };
	return bpf_program__set_autoload(program, true);
}

static int load(void)
{
	int cpus = libbpf_num_possible_cpus(), err = 0;

	if (cpus < 0)
		return cpus;
	skel = lock_tracker_bpf__open();
	if (!skel)
		return -errno;
	skel->rodata->lock_plan = plan;

	for (const struct lock_function *fn = lock_functions; !err && fn->name; fn++) {
		if (fn->present && plan.listed >> LOCK_HOLD(fn->kind, fn->mode) & 1)
			err = add_hook(fn->name,
				       bpf_object__find_program_by_name(skel->obj, fn->program),
				       fn->releases);
	}
	if (!err && plan.listed & ~plan.spinning)
		err = add_hook("sched_process_free", skel->progs.lh_task_freed, true);
	if (!err && plan.listed)
		err = bpf_map__set_max_entries(skel->maps.lock_lists, LOCK_TASK_LISTS + cpus);
	return err ?: lock_tracker_bpf__load(skel);
}

static int attach(bool releases)
{
	for (struct hook *hook = hooks; hook < hooks + nr_hooks; hook++) {
		if (hook->releases != releases)
			continue;
		hook->link = bpf_program__attach(hook->program);
		if (!hook->link) {
			pr_err("lock_held: cannot hook %s: %m.\n"
			       "Hooks need CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS=y.\n"
			       "A named mutex or rwsem writer needs no hook.\n", hook->name);
			return -EINVAL;
		}
		pr_debug("lock_held: hooked %s\n", hook->name);
	}
	return 0;
}

/**
 * lock_tracker__start - plan all of lock_terms and attach the hooks they need
 *
 * Return: 0, also if there are no terms, or an error that has been reported.
 */
int lock_tracker__start(void)
{
	int err;

	if (!nr_lock_terms)
		return 0;
	err = lock_plan__make(&plan);
	if (!err) {
		err = load();
		errno = -err;
		if (err)
			pr_err("lock_held: cannot load the lock hooks: %m.\n"
			       "They need CONFIG_BPF_JIT=y and CONFIG_FUNCTION_TRACER=y. Use -v to see why.\n");
	}
	/* Releases first, or a lock could be listed and its release missed. */
	if (!err)
		err = attach(true) ?: attach(false);
	if (err)
		lock_tracker__stop();
	return err;
}

/* Set up the constants and maps of a filter that is open but not yet loaded. */
int lock_tracker__share(struct lock_plan *copy, struct bpf_map *lists, struct bpf_map *stats)
{
	if (!skel)
		return -EOPNOTSUPP;
	*copy = plan;
	return bpf_map__reuse_fd(lists, bpf_map__fd(skel->maps.lock_lists)) ?:
	       bpf_map__reuse_fd(stats, bpf_map__fd(skel->maps.lock_stats));
}

static int count_skips(bool releases, u64 *skips)
{
	*skips = 0;
	for (struct hook *hook = hooks; hook < hooks + nr_hooks; hook++) {
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (hook->releases != releases)
			continue;
		if (bpf_obj_get_info_by_fd(bpf_program__fd(hook->program), &info, &size))
			return -errno;
		*skips += info.recursion_misses;
	}
	return 0;
}

static void report_losses(void)
{
	struct lock_stats stats;
	u64 acquires, releases;
	u32 zero = 0;

	if (count_skips(false, &acquires) || count_skips(true, &releases) ||
	    bpf_map_lookup_elem(bpf_map__fd(skel->maps.lock_stats), &zero, &stats)) {
		pr_warning("lock_held: cannot tell what the hooks missed: %m\n");
		return;
	}

	if (acquires || releases)
		pr_warning("lock_held: the kernel skipped %" PRIu64 " acquire and %" PRIu64 " release hooks, on any lock of the hooked types.\n"
			   "  After a skipped acquire that hold counts as not held. After a skipped release a\n"
			   "  lock with no owner field can count as held for too long.\n",
			   acquires, releases);
	if (stats.overflows)
		pr_warning("lock_held: %" PRIu64 " acquisitions did not fit in a list of %d held locks.\n"
			   "  Those holds count as not held. Naming the lock keeps the lists short.\n",
			   (u64)stats.overflows, LOCK_LIST_SIZE);

	for (int i = 0; i < nr_lock_terms; i++) {
		if (stats.seen >> i & 1)
			continue;
		if (plan.targets[i].listed)
			pr_warning("%s: never seen taken, so the term was false in every sample.\n"
				   "  It was idle, was taken before perf started, or is not a lock.\n",
				   lock_terms[i].text);
		else
			pr_warning("%s: no sample found it held by the sampled task.\n",
				   lock_terms[i].text);
	}
}

/* An open event has a filter, so that there will be something to report. */
void lock_tracker__in_use(void)
{
	in_use = skel;
}

void lock_tracker__stop(void)
{
	if (in_use)
		report_losses();
	/* The kernel waits for an RCU Tasks grace period or two per hook. */
	if (in_use && nr_hooks > SLOW_TO_REMOVE)
		pr_info("[ lock_held: removing %d hooks, which takes some seconds ]\n", nr_hooks);
	while (nr_hooks)
		bpf_link__destroy(hooks[--nr_hooks].link);
	zfree(&hooks);
	lock_tracker_bpf__destroy(skel);
	skel = NULL;
	in_use = false;
	lock_terms__clear();
}
