// SPDX-License-Identifier: GPL-2.0
/* Chooses, loads and attaches the programs of lock_tracker.bpf.c that a plan needs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "util/debug.h"

#include "internal.h"

/* The most functions that have one role for one hold. */
#define MAX_ALIKE	16
#define SLOW_TO_REMOVE	8

/**
 * struct hook - one program and its link
 * @function: the first function that it is on, or NULL for a tracepoint
 * @names: of all of them; a kprobe.multi program serves all that are alike
 * @nr_names: of @names
 * @program: which is loaded
 * @link: once it is attached
 * @early: it is a kprobe.multi program
 */
struct hook {
	const struct lock_function *function;
	const char *names[MAX_ALIKE];
	int nr_names;
	struct bpf_program *program;
	struct bpf_link *link;
	bool early;
};

static struct hook *hooks;
static int nr_hooks;

#define for_each_hook(hook)	for (struct hook *hook = hooks; hook < hooks + nr_hooks; hook++)

/* The tracepoints only ever end holds, or the doubt about them. */
static bool ends_holds(const struct hook *hook)
{
	return !hook->function || LOCK_RELEASES(hook->function->role);
}

static int add_hook(struct hook hook)
{
	struct hook *more = reallocarray(hooks, nr_hooks + 1, sizeof(*hooks));

	if (!more)
		return -ENOMEM;
	hooks = more;
	hook.nr_names = 1;
	hooks[nr_hooks++] = hook;
	return bpf_program__set_autoload(hook.program, true);
}

static int add_function(struct bpf_object *object, const struct lock_plan *plan,
			const struct lock_function *fn)
{
	bool early = plan->early >> fn->hold & 1 && LOCK_CAN_BE_EARLY(fn->role);
	char program[128];

	if (!fn->present || !(plan->listed >> fn->hold & 1) ||
	    (fn->role == LOCK_RELEASE && plan->owned >> fn->hold & 1) ||
	    (fn->role == LOCK_FAIL_IF_0 && !(plan->early >> fn->hold & 1)))
		return 0;

	/* Each link takes the kernel a grace period or two to remove. */
	for_each_hook(hook) {
		if (early && hook->early && hook->function->hold == fn->hold &&
		    hook->function->role == fn->role && hook->nr_names < MAX_ALIKE) {
			hook->names[hook->nr_names++] = fn->name;
			return 0;
		}
	}
	scnprintf(program, sizeof(program), "%s_%s", early ? "lk" : "lh", fn->program);
	return add_hook((struct hook){
		.function = fn,
		.names = { fn->name },
		.program = bpf_object__find_program_by_name(object, program),
		.early = early,
	});
}

static int add_tracepoint(struct bpf_object *object, const char *name, const char *program)
{
	return add_hook((struct hook){
		.names = { name },
		.program = bpf_object__find_program_by_name(object, program),
	});
}

/* Mark the programs of @object, which is open, to be loaded. */
int lock_hooks__choose(struct bpf_object *object, const struct lock_plan *plan)
{
	int err = 0;

	for (const struct lock_function *fn = lock_functions; !err && fn->name; fn++)
		err = add_function(object, plan, fn);
	if (!err && plan->listed & ~plan->spinning)
		err = add_tracepoint(object, "sched_process_free", "lh_task_freed");
	if (!err && plan->early & plan->listed & LOCK_READS(LOCK_REAL_KINDS))
		err = add_tracepoint(object, "contention_end", "lh_wait_ends") ?:
		      add_tracepoint(object, "contention_begin", "lh_wait_begins");
	return err;
}

static int attach(struct hook *hook)
{
	LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .syms = hook->names, .cnt = hook->nr_names);

	if (hook->early)
		hook->link = bpf_program__attach_kprobe_multi_opts(hook->program, NULL, &opts);
	else
		hook->link = bpf_program__attach(hook->program);
	if (!hook->link) {
		pr_err("lock_held: cannot hook %s: %m.\n"
		       "Hooks need CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS=y.\n"
		       "A named mutex or rwsem writer needs no hook.\n", hook->names[0]);
		return -EINVAL;
	}
	for (int i = 0; i < hook->nr_names; i++)
		pr_debug("lock_held: hooked %s%s\n", hook->names[i], hook->early ? ", early" : "");
	return 0;
}

/* Releases first, or a lock could be listed and its release missed. */
int lock_hooks__attach(void)
{
	for (int first = 1; first >= 0; first--) {
		for_each_hook(hook) {
			if (ends_holds(hook) == first && attach(hook))
				return -EINVAL;
		}
	}
	return 0;
}

/* Count the hooks that the kernel did not run. On 7.x those on tracepoints can be skipped too. */
int lock_hooks__skipped(u64 *acquires, u64 *releases)
{
	*acquires = *releases = 0;
	for_each_hook(hook) {
		struct bpf_prog_info program = {};
		struct bpf_link_info link = {};
		u32 program_size = sizeof(program), link_size = sizeof(link);

		if (bpf_obj_get_info_by_fd(bpf_program__fd(hook->program), &program,
					   &program_size) ||
		    (hook->early &&
		     bpf_obj_get_info_by_fd(bpf_link__fd(hook->link), &link, &link_size)))
			return -errno;
		*(ends_holds(hook) ? releases : acquires) +=
			program.recursion_misses + link.kprobe_multi.missed;
	}
	return 0;
}

void lock_hooks__remove(bool announce)
{
	if (announce && nr_hooks > SLOW_TO_REMOVE)
		pr_info("[ lock_held: removing %d hooks, which takes some seconds ]\n", nr_hooks);
	while (nr_hooks)
		bpf_link__destroy(hooks[--nr_hooks].link);
	zfree(&hooks);
}
