// SPDX-License-Identifier: GPL-2.0
/* Loads and attaches the programs of perf lock blame, and reads their ring. See waits.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "util/debug.h"
#include "util/lock/kernel/quiet-libbpf.h"

#include "ticks.h"
#include "waits.h"
#include "util/bpf_skel/lock_blame.skel.h"

/* There are slots for this many tasks, or for twice as many as there are at the start. */
#define MIN_TASKS		4096
#define TASKS_PER_QUEUE		8
#define MIN_QUEUES		64

_Static_assert(sizeof(struct lock_ring_header) + sizeof(struct stall_history_record) <=
	       LOCK_RING_MAX_RECORD, "the longest record must fit");

/* The ongoing stalls of this many task slots always fit in the ring. */
#define SLOTS_AT_ONCE		32

/**
 * struct lock_waits - the source while it runs
 * @skel: its programs and maps
 * @ring: that they write
 * @ticks: on each CPU
 */
struct lock_waits {
	struct lock_blame_bpf *skel;
	struct lock_ring_reader ring;
	struct lock_ticks ticks;
};

static int configure(struct stall_config *config, struct lock_kernel *kernel, const char *who,
		     const struct lock_waits_options *options)
{
	/* A stall gets four samples, and its holder's history eight lines or more. */
	u64 tick = min(max(options->threshold / 4, (u64)NSEC_PER_MSEC), 10 * (u64)NSEC_PER_MSEC);
	u64 unit = min_t(u64, max(options->threshold / 8, 16 * (u64)NSEC_PER_USEC), NSEC_PER_SEC);
	int err = lock_kernel__stall_layout(kernel, who, &config->layout);

	if (err)
		return err;
	if (lock_kernel__fact(kernel, LOCK_FACT_SIZE, "btf_trace_contention_begin") < 0 ||
	    !lock_kernel__has_function(kernel, "bpf_task_from_pid"))
		return lock__error(who, "this kernel lacks the tracepoint lock:contention_begin.\n"
					"Boot Linux 6.12 or later with CONFIG_BPF_EVENTS=y.");
	if (options->spinlocks &&
	    !lock_kernel__has_function(kernel, "queued_spin_release_traced") &&
	    !lock_kernel__has_function(kernel, "native_queued_spin_unlock_traced"))
		return lock__error(who,
				   "this kernel's spinlocks lack the tracepoint lock:contended_release.\n"
				   "Leave out --spinlocks, or boot Linux 7.3 with CONFIG_PARAVIRT_SPINLOCKS\n"
				   "or CONFIG_QUEUED_SPINLOCKS_TRACE_CONTENDED_RELEASE.");
	lock_kernel__stall_symbols(kernel, config);
	config->spinlocks = options->spinlocks;
	config->threshold = options->threshold;
	config->tick = options->sample ? tick : 0;
	config->unit_shift = ilog2(unit);
	config->nr_tasks = options->nr_tasks ?:
			   max(2 * lock_kernel__count_threads(), (u32)MIN_TASKS);
	config->nr_queues = max(config->nr_tasks / TASKS_PER_QUEUE, (u32)MIN_QUEUES);
	config->futex = options->futex;
	return 0;
}

static int load(struct lock_waits *waits, struct lock_kernel *kernel, const char *who,
		const struct lock_waits_options *options)
{
	struct lock_blame_bpf *skel = lock_blame_bpf__open();
	struct stall_config config = {};
	libbpf_print_fn_t print;
	int err;

	waits->skel = skel;
	if (!skel)
		return lock__error(who, "cannot open its BPF programs: %m.");
	err = configure(&config, kernel, who, options);
	if (err)
		return err;
	skel->rodata->config = config;
	skel->rodata->lock_layouts = kernel->layouts;
	bpf_map__set_max_entries(skel->maps.task_slots, config.nr_tasks);
	bpf_map__set_max_entries(skel->maps.queue_slots, config.nr_queues);
	bpf_map__set_max_entries(skel->maps.cpu_slots, libbpf_num_possible_cpus());
	bpf_map__set_value_size(skel->maps.lock_ring, lock_ring__value_size(STALL_RING_SIZE));
	bpf_program__set_autoload(skel->progs.lock_blame_tick, config.tick);
	bpf_program__set_autoload(skel->progs.lock_blame_release, config.spinlocks);
	waits->ticks.program = skel->progs.lock_blame_tick;
	waits->ticks.period = config.tick;

	print = quiet_libbpf();
	err = lock_members__share(&kernel->members, skel->obj) ? -errno :
								 lock_blame_bpf__load(skel);
	libbpf_set_print(print);
	if (err == -ENOMEM)
		return lock__error(who,
				   "there is no memory for %u tasks. perf lock blame takes fewer with -M.",
				   config.nr_tasks);
	if (err)
		return lock__error(who,
				   "the kernel refuses its BPF programs: %s.\n"
				   "They need Linux 6.12 or later. Use -v to see why.",
				   strerror(-err));

	if (lock_ring__map(&waits->ring, skel->maps.lock_ring))
		return lock__error(who, "cannot map its ring: %m.");
	return 0;
}

/* Start a timer on each CPU that is online and has none. Return 0, or an error with errno set. */
int lock_waits__start_ticks(struct lock_waits *waits)
{
	return min(lock_ticks__start(&waits->ticks), 0);
}

static int run_program(struct bpf_program *program, const void *ctx, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = ctx, .ctx_size_in = size);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run);
}

static int attach(struct lock_blame_bpf *skel)
{
	u32 end_program = bpf_program__fd(skel->progs.lock_blame_end);

	return lock_blame_bpf__attach(skel) ?:
	       run_program(skel->progs.lock_blame_start, &end_program, sizeof(end_program));
}

/* Start to watch, and pass what is read to @fn. On failure, report an error and return NULL. */
struct lock_waits *lock_waits__start(struct lock_kernel *kernel, const char *who,
				     const struct lock_waits_options *options, lock_ring_fn fn,
				     void *arg)
{
	struct lock_waits *waits = zalloc(sizeof(*waits));
	int err;

	if (!waits) {
		lock__error(who, "out of memory.");
		return NULL;
	}
	waits->ring = (struct lock_ring_reader){ STALL_RING_SIZE, fn, arg, NULL };
	waits->ticks.exclude_idle = true;
	err = load(waits, kernel, who, options);
	if (!err && lock_waits__start_ticks(waits))
		err = lock__error(who, "cannot start a timer on each CPU: %m.\n"
				       "perf lock blame --no-sample does without.");
	if (!err && attach(waits->skel))
		err = lock__error(who, "cannot attach its BPF programs: %m.");
	if (!err)
		return waits;
	lock_waits__stop(waits);
	return NULL;
}

/* The bytes of kernel memory that the source has. They do not change while it runs. */
size_t lock_waits__memory(const struct lock_waits *waits)
{
	struct bpf_map *map;
	size_t size = 0;

	bpf_object__for_each_map(map, waits->skel->obj)
		size += (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	return size;
}

/* Pass on the records that are in the ring. Return true if they had filled much of it. */
bool lock_waits__read(struct lock_waits *waits)
{
	return lock_ring__read(&waits->ring);
}

/* Pass on the stalls that have not ended, as far as @time. Return 0, or an error with errno set. */
int lock_waits__read_ongoing(struct lock_waits *waits, u64 time)
{
	struct stall_slot_range range = { .time = time, .nr = SLOTS_AT_ONCE };

	for (; range.first < waits->skel->rodata->config.nr_tasks; range.first += range.nr) {
		lock_waits__read(waits);
		if (run_program(waits->skel->progs.lock_blame_ongoing, &range, sizeof(range)))
			return -errno;
	}
	lock_waits__read(waits);
	return 0;
}

/* Set those of @losses that the kernel counts. */
void lock_waits__losses(const struct lock_waits *waits, u64 losses[STALL_NR_LOSSES])
{
	for (int loss = 0; loss < LOSS_CGROUP; loss++)
		losses[loss] = lock_ring__losses(&waits->ring, loss);
	losses[LOSS_UNPAIRED] += lock_program__skipped_runs(waits->skel->progs.lock_blame_begin);
}

void lock_waits__stop(struct lock_waits *waits)
{
	if (!waits)
		return;
	lock_ticks__stop(&waits->ticks);
	lock_ring__unmap(&waits->ring);
	lock_blame_bpf__destroy(waits->skel);
	free(waits);
}
