// SPDX-License-Identifier: GPL-2.0
/* See holds.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "util/debug.h"
#include "util/intlist.h"
#include "util/lock/kernel/quiet-libbpf.h"
#include "util/lock/source/hold-maps.h"
#include "util/lock/source/ticks.h"

#include "holds.h"
#include "linger.h"
#include "run.h"
#include "util/bpf_skel/lock_hold.skel.h"
#include "util/compat-6.12.h"

/*
 * There are slots for this many tasks that are off their CPU with locks, or four for each thread.
 */
#define MIN_SLEEPERS	16384
/* How often a CPU that is found in the middle of a hook is asked again, a moment apart. */
#define FLUSH_TRIES	100
#define MOMENT_US	200

/**
 * struct lock_holds - one run
 * @run: its query, plan and sources
 * @config: for the programs
 * @skel: the programs
 * @ring: that they write
 * @ticks: on each CPU
 * @nr_unread_cpus: that could not be made to send their sums, the last time
 * @nr_lost_cpus: the same, once there will be no next time
 * @nr_lost_early: the locks that were held at the start, and did not fit in hold_early[]
 */
struct lock_holds {
	struct lock_run *run;
	struct hold_config config;
	struct lock_hold_bpf *skel;
	struct lock_ring_reader ring;
	struct lock_ticks ticks;
	int nr_unread_cpus;
	int nr_lost_cpus;
	int nr_lost_early;
};

static void configure(struct hold_config *config, const struct lock_run *run,
		      const struct lock_holds_options *options)
{
	u32 slots = max(4 * lock_kernel__count_threads(), (u32)MIN_SLEEPERS);
	struct perf_cpu cpu;
	unsigned int index;

	*config = options->config;
	for (int i = 0; i < run->query.nr_terms; i++) {
		const struct lock_term *term = &run->query.terms[i];

		if (!term->narrows)
			config->holds |= run->plan.query.terms[i].holds;
		if (term->narrows)
			config->types |= 1 << i;
		else if (!term->for_lists)
			config->locks |= 1 << i;
	}
	config->sleeper_mask = roundup_pow_of_two(slots) / HOLD_SLEEPER_CHOICES - 1;
	config->some_tasks = options->pids || options->tids || options->children;
	config->some_cpus = !!options->cpus;
	for (index = 0; options->cpus && index < perf_cpu_map__nr(options->cpus); index++) {
		cpu = perf_cpu_map__cpu(options->cpus, index);
		config->cpus[cpu.cpu % HOLD_MAX_CPUS / 8] |= 1 << cpu.cpu % 8;
	}
	for (size_t i = 0; i < ARRAY_SIZE(config->buckets); i++)
		config->buckets[i] = hold_bucket(4 * i);
}

static u32 count_ids(const struct lock_holds_options *options)
{
	return (options->pids ? intlist__nr_entries(options->pids) : 0) +
	       (options->tids ? intlist__nr_entries(options->tids) : 0);
}

static int load(struct lock_holds *holds, const struct lock_holds_options *options)
{
	const struct hold_config *config = &holds->config;
	const struct lock_plan *plan = &holds->run->plan;
	bool from_tracker = config->exact && plan->configs.tracker.terms;
	struct lock_hold_bpf *skel = lock_hold_bpf__open();
	libbpf_print_fn_t print;
	int err;

	holds->skel = skel;
	if (!skel)
		return -errno;
	skel->rodata->lock_query = plan->query;
	skel->rodata->lock_layouts = plan->layouts;
	skel->rodata->lock_sources = plan->configs;
	skel->rodata->hold_config = *config;
	bpf_program__set_autoload(skel->progs.lock_hold_end, from_tracker);
	bpf_program__set_autoload(skel->progs.lock_hold_end_non_owner, from_tracker);
	bpf_program__set_autoload(skel->progs.lock_hold_flush, config->exact);
	bpf_program__set_autoload(skel->progs.lock_hold_fork, config->some_tasks);
	bpf_program__set_autoload(skel->progs.lock_hold_free, config->some_tasks);
	bpf_map__set_max_entries(skel->maps.hold_ids, count_ids(options) + 1);

	print = quiet_libbpf();
	err = hold_maps__size(skel->obj, config) ?: lock_run__share_maps(holds->run, skel->obj) ?:
	      lock_hold_bpf__load(skel);
	libbpf_set_print(print);
	return err;
}

static int add_ids(struct lock_holds *holds, struct intlist *ids, bool are_tids)
{
	for (struct int_node *id = ids ? intlist__first(ids) : NULL; id; id = intlist__next(id)) {
		u32 key = HOLD_ID(id->i, are_tids);

		if (bpf_map_update_elem(bpf_map__fd(holds->skel->maps.hold_ids), &key, &key,
					BPF_ANY))
			return -1;
	}
	return 0;
}

/* Run the iterator over all tasks. Return 0, or an error with errno set. */
static int sweep(struct lock_holds *holds, enum hold_sweep what)
{
	int iterator = bpf_iter_create(bpf_link__fd(holds->skel->links.lock_hold_sweep));
	ssize_t result;
	char none;

	if (iterator < 0)
		return -1;
	holds->skel->bss->sweep = what;
	do {
		lock_ring__read(&holds->ring);
		result = read(iterator, &none, sizeof(none));
	} while (result < 0 && (errno == EAGAIN || errno == EINTR));
	close(iterator);
	return result < 0 ? -1 : 0;
}

static int attach(struct lock_holds *holds, const struct lock_holds_options *options)
{
	struct lock_hold_bpf *skel = holds->skel;
	u64 children = options->children;

	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &children, .ctx_size_in = sizeof(children));

	if (lock_ring__map(&holds->ring, skel->maps.lock_ring) ||
	    add_ids(holds, options->pids, false) || add_ids(holds, options->tids, true) ||
	    bpf_prog_test_run_opts(bpf_program__fd(skel->progs.lock_hold_start), &run) ||
	    lock_hold_bpf__attach(skel))
		return -1;
	holds->ticks.program = skel->progs.lock_hold_tick;
	holds->ticks.period = holds->config.period;
	holds->ticks.cpus = options->cpus;
	return count_ids(options) ? sweep(holds, HOLD_SWEEP_TARGETS) : 0;
}

/* A lock_owned_fn. */
static void add_early(void *arg, u64 lock, int hold, u64 task)
{
	struct lock_holds *holds = arg;
	struct lock_hold_bpf__bss *bss = holds->skel->bss;

	for (u32 i = 0; i < bss->hold_nr_early; i++) {
		if (bss->hold_early[i].lock == lock)
			return;
	}
	if (bss->hold_nr_early < HOLD_MAX_EARLY)
		bss->hold_early[bss->hold_nr_early++] = (struct hold_early){ task, lock, hold };
	else
		holds->nr_lost_early++;
}

/* Find the locks that were acquired before the sources started, as far as owner fields tell. */
static void find_early(struct lock_holds *holds, struct lock_kernel *kernel)
{
	const struct lock_run *run = holds->run;
	u32 of_any_variable = 0;

	for (int i = 0; i < run->query.nr_terms; i++) {
		const struct lock_bpf_term *term = &run->plan.query.terms[i];

		if (run->query.terms[i].narrows || term->class || term->cache ||
		    term->namesakes[0].count)
			continue;
		if (term->addr)
			lock_kernel__find_owner(kernel, term->addr, term->holds, add_early, holds);
		else
			of_any_variable |= term->holds;
	}
	if (of_any_variable)
		lock_kernel__find_owned_variables(kernel, of_any_variable, add_early, holds);
}

static int prepare(struct lock_holds *holds, struct lock_kernel *kernel,
		   const struct lock_holds_options *options)
{
	struct lock_run *run = holds->run;
	int err;

	run->plan.no_tracker = options->no_tracker;
	run->plan.hold = &holds->config;
	if (lock_plan__make(&run->plan, &run->sources, kernel, &run->query))
		return -EINVAL;
	configure(&holds->config, run, options);
	if (lock_run__start_planned(run, kernel))
		return -EINVAL;
	err = load(holds, options);
	if (err)
		return lock__error(HOLD,
				   "the kernel refuses its BPF programs: %s. Use -v to see why.",
				   strerror(-err));
	if (attach(holds, options))
		return lock__error(HOLD, "cannot attach its BPF programs: %m.");
	if (lock_ticks__start(&holds->ticks) < 0)
		return lock__error(HOLD, "cannot start a timer on each CPU: %m.");
	find_early(holds, kernel);
	return 0;
}

/* Get ready to measure, and to pass what is read to @fn. Or report an error and return NULL. */
struct lock_holds *lock_holds__open(struct lock_kernel *kernel, struct lock_holds_options *options,
				    lock_ring_fn fn, void *arg)
{
	struct lock_holds *holds = zalloc(sizeof(*holds));

	if (holds)
		holds->run = lock_run__new();
	if (!holds || !holds->run) {
		lock__error(HOLD, "out of memory.");
		free(holds);
		return NULL;
	}
	holds->run->query = options->query;
	options->query.nr_terms = 0;
	holds->ring = (struct lock_ring_reader){ options->config.ring_size, fn, arg, NULL };
	if (!prepare(holds, kernel, options))
		return holds;
	lock_holds__close(holds);
	return NULL;
}

/* Are some of the locks that are measured of a type that can be held with interrupts off? */
bool lock_holds__has_spinning(const struct lock_holds *holds)
{
	return holds->config.holds & holds->run->plan.layouts.spinning;
}

/* libbpf does not map a variable's map into our memory if that is the hooks'. */
static int set_started(struct lock_holds *holds, u64 time)
{
	return bpf_map_update_elem(bpf_map__fd(holds->skel->maps.data_hold), &(u32){ 0 }, &time,
				   BPF_ANY);
}

/* Measure from @time on, which is now. This and those below return 0, or an error in errno. */
int lock_holds__start(struct lock_holds *holds, u64 time)
{
	return set_started(holds, time & ~1ULL) ?: lock_holds__read_sums(holds, false) ?:
	       sweep(holds, HOLD_SWEEP_START);
}

/* Start a timer on each CPU that has come online. Return how many there were, or an error. */
int lock_holds__start_ticks(struct lock_holds *holds)
{
	return lock_ticks__start(&holds->ticks);
}

/* As lock_ring__read(). */
bool lock_holds__read(struct lock_holds *holds)
{
	return lock_ring__read(&holds->ring);
}

/* Pass on the time of the tasks that are off their CPU with locks just now. */
int lock_holds__read_sleepers(struct lock_holds *holds)
{
	int err = sweep(holds, HOLD_SWEEP_SLEEPERS);

	lock_ring__read(&holds->ring);
	return err;
}

static int read_cpu(struct lock_holds *holds, int cpu, bool new_interval)
{
	int program = bpf_program__fd(holds->skel->progs.lock_hold_flush), tries = 0;
	struct hold_flush request = { cpu, 0, new_interval };

	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	while (request.first < HOLD_ROWS && tries < FLUSH_TRIES) {
		if (bpf_prog_test_run_opts(program, &run)) {
			if (errno != ENXIO || !run.flags)
				return -1;
			/* The CPU is offline, so its sums can be read from any. */
			run.flags = run.cpu = 0;
			continue;
		}
		lock_ring__read(&holds->ring);
		if (run.retval == request.first) {
			tries++;
			usleep(MOMENT_US);
		}
		request.first = run.retval;
	}
	holds->nr_unread_cpus += request.first < HOLD_ROWS;
	return 0;
}

/* With --exact, pass on what each CPU has added up. A @new_interval has its own longest holds. */
int lock_holds__read_sums(struct lock_holds *holds, bool new_interval)
{
	int err = 0;

	holds->nr_unread_cpus = 0;
	for (int cpu = 0; !err && holds->config.exact && cpu < holds->ticks.nr_cpus; cpu++) {
		if (!holds->ticks.cpus ||
		    perf_cpu_map__has(holds->ticks.cpus, (struct perf_cpu){ cpu }))
			err = read_cpu(holds, cpu, new_interval);
	}
	return err;
}

/*
 * Stop measuring, and pass on all that is left. Each CPU is asked for its sums before the end too,
 * which waits for a lock that is held with interrupts off.
 */
int lock_holds__stop(struct lock_holds *holds)
{
	int err = lock_holds__read_sums(holds, false) ?: lock_holds__read_sleepers(holds) ?:
		  set_started(holds, 0) ?: lock_holds__read_sums(holds, false);

	holds->nr_lost_cpus = holds->nr_unread_cpus;
	lock_ring__read(&holds->ring);
	return err;
}

/* Set those of @losses that the kernel counts. */
int lock_holds__losses(struct lock_holds *holds, s64 losses[HOLD_NR_LOSSES])
{
	struct lock_source_losses of_sources = {};
	struct lock_hold_bpf *skel = holds->skel;

	for_each_lock_source(source, &holds->run->sources) {
		if (source->terms && source->ops->count_losses &&
		    source->ops->count_losses(source, &of_sources))
			return -1;
	}
	if (bpf_program__autoload(skel->progs.lock_hold_end))
		of_sources.skipped += lock_program__skipped_runs(skel->progs.lock_hold_end) +
			lock_program__skipped_runs(skel->progs.lock_hold_end_non_owner);
	for (int loss = 0; loss < HOLD_LOSS_SKIPPED; loss++)
		losses[loss] = lock_ring__losses(&holds->ring, loss);
	losses[HOLD_LOSS_SKIPPED] = of_sources.skipped;
	losses[HOLD_LOSS_UNLISTED] = of_sources.unlisted + holds->nr_lost_early;
	losses[HOLD_LOSS_REHOOKED] = of_sources.rehooked;
	losses[HOLD_LOSS_SUMS] = holds->nr_lost_cpus;
	return 0;
}

/* Take everything off. The kernel may go on removing hooks after this has returned. */
void lock_holds__close(struct lock_holds *holds)
{
	int linger;

	if (!holds)
		return;
	linger = lock_linger__begin();
	lock_ticks__stop(&holds->ticks);
	lock_ring__unmap(&holds->ring);
	lock_hold_bpf__destroy(holds->skel);
	lock_run__delete(holds->run);
	lock_linger__end(linger);
	free(holds);
}
