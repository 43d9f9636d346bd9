// SPDX-License-Identifier: GPL-2.0
/*
 * The one source of held locks of a perf run, which is the kernel's tracker or our
 * hooks; the maps that each event's filter shares; and the closing report. Nothing is
 * pinned, so all of it goes with perf's descriptors however perf ends.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "perf-sys.h"
#include "util/debug.h"

#include "internal.h"
#include "util/bpf_skel/lock_tracker.skel.h"

#define MIN_TASK_LISTS	32768

bool lock_tracker__force_hooks;

static struct lock_tracker_bpf *skel;
static struct lock_plan plan;
/* An event of the lock_tracker PMU, which keeps the kernel's tracker on. */
static int kernel_tracker = -1;
static bool in_use;

static int kernel_tracker_type(void)
{
	int type;

	if (lock_tracker__force_hooks ||
	    sysfs__read_int("bus/event_source/devices/lock_tracker/type", &type))
		return -1;
	return type;
}

static int start_kernel_tracker(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = kernel_tracker_type() };

	kernel_tracker = sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (kernel_tracker >= 0)
		return 0;
	pr_err("lock_held: cannot turn the kernel's lock tracker on: %m.\n"
	       "Use --lock-hooks to do without it.\n");
	return -EINVAL;
}

static u32 count_threads(void)
{
	char *text;
	size_t size;
	u32 threads;

	if (procfs__read_str("loadavg", &text, &size))
		return 0;
	if (sscanf(text, "%*s %*s %*s %*u/%u", &threads) != 1)
		threads = 0;
	free(text);
	return threads;
}

/* A task keeps its list for life, and there is room for twice the threads that there are. */
static u32 size_lists(int cpus)
{
	u32 tasks = 0;

	if (plan.listed & ~plan.spinning) {
		tasks = roundup_pow_of_two(max(2 * count_threads(), (u32)MIN_TASK_LISTS));
		plan.list_mask = tasks - 1;
		plan.cpu_lists = tasks + LOCK_LIST_PROBES;
	}
	pr_debug("lock_held: lists for %u tasks and %d CPUs take %u KiB\n", tasks, cpus,
		 (plan.cpu_lists + cpus) * bpf_map__value_size(skel->maps.lock_lists) / 1024);
	return plan.cpu_lists + cpus;
}

static int load(void)
{
	int cpus = libbpf_num_possible_cpus(), err = 0;

	if (cpus < 0)
		return cpus;
	skel = lock_tracker_bpf__open();
	if (!skel)
		return -errno;
	if (plan.listed && !plan.in_kernel)
		err = bpf_map__set_max_entries(skel->maps.lock_lists, size_lists(cpus)) ?:
		      lock_hooks__choose(skel->obj, &plan);
	skel->rodata->lock_plan = plan;
	return err ?: lock_tracker_bpf__load(skel);
}

/**
 * lock_tracker__start - plan all of lock_terms and start what they need
 *
 * Return: 0, also if there are no terms, or an error that has been reported.
 */
int lock_tracker__start(void)
{
	int err;

	if (!nr_lock_terms)
		return 0;
	err = lock_plan__make(&plan, kernel_tracker_type() >= 0);
	if (!err) {
		err = load();
		errno = -err;
		if (err)
			pr_err("lock_held: cannot load the lock hooks: %m.\n"
			       "They need CONFIG_BPF_JIT=y and CONFIG_FUNCTION_TRACER=y. Use -v to see why.\n");
	}
	if (!err)
		err = plan.in_kernel ? start_kernel_tracker() : lock_hooks__attach();
	if (err)
		lock_tracker__stop();
	return err;
}

/* Set up the constants and maps of a filter that is open but not yet loaded. */
int lock_tracker__share(struct lock_plan *copy, struct bpf_map *lists, struct bpf_map *shared)
{
	if (!skel)
		return -EOPNOTSUPP;
	*copy = plan;
	return bpf_map__reuse_fd(lists, bpf_map__fd(skel->maps.lock_lists)) ?:
	       bpf_map__reuse_fd(shared, bpf_map__fd(skel->maps.lock_shared));
}

/* The acquisitions that the hooks listed. */
static int count_calls(u64 *sum)
{
	size_t nr = bpf_map__max_entries(skel->maps.lock_lists);
	struct held_list *lists = mmap(NULL, nr * sizeof(*lists), PROT_READ, MAP_SHARED,
				       bpf_map__fd(skel->maps.lock_lists), 0);

	if (lists == MAP_FAILED)
		return -errno;
	for (size_t i = 0; i < nr; i++)
		*sum += lists[i].calls;
	return munmap(lists, nr * sizeof(*lists));
}

static void report_hook_losses(const struct lock_stats *stats)
{
	u64 acquires, releases, calls = 0;

	if (lock_hooks__skipped(&acquires, &releases) || count_calls(&calls)) {
		pr_warning("lock_held: cannot tell what the hooks missed: %m\n");
		return;
	}
	calls += acquires;

	/* The kernel does not say which locks it skipped hooks for, so a named one has a bound. */
	if (acquires || releases)
		pr_warning("lock_held: the kernel skipped %llu acquire and %llu release hooks, on any lock of the hooked types.\n"
			   "  %s %.3f%% of the holds were missed, and at most %.3f%% lasted too long.\n",
			   (unsigned long long)acquires, (unsigned long long)releases,
			   plan.listed == plan.unnamed ? "About" : "At most",
			   100.0 * acquires / max(calls, (u64)1),
			   100.0 * releases / max(calls, releases ?: 1));
	if (plan.early & plan.listed & LOCK_READS(LOCK_REAL_KINDS))
		pr_warning("lock_held: this kernel is preemptible, so readers were listed as they came for the lock.\n"
			   "  Up to 1%% of the answers about readers may be wrong.\n");
	if (stats->homeless)
		pr_warning("lock_held: %llu acquisitions were by tasks for which no list was left.\n"
			   "  Those holds count as not held. Start perf once the threads are there.\n",
			   (unsigned long long)stats->homeless);
}

static void report_idle_terms(const struct lock_stats *stats)
{
	for (int i = 0; i < nr_lock_terms; i++) {
		const struct lock_target *target = &plan.targets[i];

		if (stats->seen >> i & 1 || lock_terms[i].for_lists)
			continue;
		if (target->addr && target->listed & ~plan.unnamed && !plan.in_kernel)
			pr_warning("%s: never seen taken, so the term was false in every sample.\n"
				   "  It was idle, was taken before perf started, or is not a lock.\n",
				   lock_terms[i].text);
		else
			pr_warning("%s: no sample found it held by the sampled task%s.\n",
				   lock_terms[i].text, target->contended ? " and awaited" : "");
	}
}

static void report(void)
{
	struct lock_stats *stats = mmap(NULL, sizeof(*stats), PROT_READ, MAP_SHARED,
					bpf_map__fd(skel->maps.lock_shared), 0);
	u64 overflows;

	if (stats == MAP_FAILED ||
	    (plan.in_kernel && read(kernel_tracker, &overflows, sizeof(overflows)) < 0)) {
		pr_warning("lock_held: cannot tell what was missed: %m\n");
		return;
	}
	if (!plan.in_kernel) {
		overflows = stats->overflows;
		report_hook_losses(stats);
	}
	if (overflows)
		pr_warning("lock_held: %llu acquisitions did not fit in their list of held locks.\n"
			   "  Those holds count as not held.\n", (unsigned long long)overflows);
	report_idle_terms(stats);
	munmap(stats, sizeof(*stats));
}

/* An open event has a filter, so that there will be something to report. */
void lock_tracker__in_use(void)
{
	in_use = skel;
}

void lock_tracker__stop(void)
{
	if (in_use)
		report();
	lock_hooks__remove(in_use);
	if (kernel_tracker >= 0)
		close(kernel_tracker);
	kernel_tracker = -1;
	lock_tracker_bpf__destroy(skel);
	skel = NULL;
	in_use = false;
	lock_terms__clear();
}
