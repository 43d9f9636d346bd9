// SPDX-License-Identifier: GPL-2.0
/* Loads and attaches the programs of perf lock blame, and reads their ring. See waits.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <asm/barrier.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/perf_event.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <sys/mman.h>

#include "perf-sys.h"
#include "util/debug.h"
#include "util/lock/kernel/quiet-libbpf.h"

#include "waits.h"
#include "util/bpf_skel/lock_blame.skel.h"

/* There are slots for this many tasks, or for twice as many as there are at the start. */
#define MIN_TASKS		4096
#define TASKS_PER_QUEUE		8
#define MIN_QUEUES		64
/* The ongoing stalls of this many task slots always fit in the ring. */
#define SLOTS_AT_ONCE		32

/* The timer of one CPU. @link owns @event, and is NULL if there is none. */
struct tick {
	int event;
	struct bpf_link *link;
	u64 count;
};

/**
 * struct lock_waits - the source while it runs
 * @skel: its programs and maps
 * @ring: mapped
 * @fn: gets the records
 * @arg: for @fn
 * @nr_cpus: that are possible
 * @ticks: for each of them
 */
struct lock_waits {
	struct lock_blame_bpf *skel;
	struct stall_ring *ring;
	lock_waits_fn fn;
	void *arg;
	int nr_cpus;
	struct tick ticks[];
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
	lock_kernel__stall_symbols(kernel, config);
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
	bpf_map__set_max_entries(skel->maps.cpu_slots, waits->nr_cpus);
	bpf_program__set_autoload(skel->progs.lock_blame_tick, config.tick);

	print = quiet_libbpf();
	err = lock_blame_bpf__load(skel);
	libbpf_set_print(print);
	if (err == -ENOMEM)
		return lock__error(who, "there is no memory for %u tasks. Give fewer with -M.",
				   config.nr_tasks);
	if (err)
		return lock__error(who,
				   "the kernel refuses its BPF programs: %s.\n"
				   "They need Linux 6.12 or later. Use -v to see why.",
				   strerror(-err));

	waits->ring = mmap(NULL, sizeof(*waits->ring), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(skel->maps.ring), 0);
	return waits->ring == MAP_FAILED ? lock__error(who, "cannot map its ring: %m.") : 0;
}

/* Has the timer of a CPU run since the last call? It stops for good when the CPU goes offline. */
static bool is_ticking(struct tick *tick)
{
	u64 before = tick->count;

	return tick->link && read(tick->event, &tick->count, sizeof(tick->count)) > 0 &&
	       tick->count != before;
}

/* Start a timer on each CPU that is online and has none. Return 0, or an error with errno set. */
int lock_waits__start_ticks(struct lock_waits *waits)
{
	struct bpf_program *program = waits->skel->progs.lock_blame_tick;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = waits->skel->rodata->config.tick,
		.exclude_idle = 1,
	};

	for (int cpu = 0; attr.sample_period && cpu < waits->nr_cpus; cpu++) {
		struct tick *tick = &waits->ticks[cpu];

		if (is_ticking(tick))
			continue;
		bpf_link__destroy(tick->link);
		*tick = (struct tick){};
		tick->event = sys_perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (tick->event < 0 && errno == ENODEV)
			continue;
		if (tick->event < 0)
			return -1;
		tick->link = bpf_program__attach_perf_event(program, tick->event);
		if (!tick->link) {
			close(tick->event);
			return -1;
		}
	}
	return 0;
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
				     const struct lock_waits_options *options, lock_waits_fn fn,
				     void *arg)
{
	int nr_cpus = max(libbpf_num_possible_cpus(), 1);
	struct lock_waits *waits = zalloc(sizeof(*waits) + nr_cpus * sizeof(*waits->ticks));
	int err;

	if (!waits) {
		lock__error(who, "out of memory.");
		return NULL;
	}
	*waits = (struct lock_waits){
		.ring = MAP_FAILED, .fn = fn, .arg = arg, .nr_cpus = nr_cpus,
	};
	err = load(waits, kernel, who, options);
	if (!err && lock_waits__start_ticks(waits))
		err = lock__error(who, "cannot start a timer on each CPU: %m.\n"
				       "Use --no-sample to do without.");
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
	struct stall_ring *ring = waits->ring;
	u64 head = READ_ONCE(ring->head), first = ring->tail, tail = first;

	while (tail != head) {
		struct stall_ring_header *header = (void *)ring->data + tail % STALL_RING_SIZE;

		/* Pairs with finish_record(). A record still being written ends the round. */
		if (smp_load_acquire(&header->stamp) != tail + 1)
			break;
		waits->fn(waits->arg, header->type, header + 1);
		tail += header->size;
	}
	/* The records must have been read before their space is given back. */
	smp_store_release(&ring->tail, tail);
	return tail - first > STALL_RING_SIZE / 8;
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

/* How often the kernel did not run @program, as it was running already on that CPU. */
static u64 skipped_runs(struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	bpf_prog_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

/* Set those of @losses that the kernel counts. */
void lock_waits__losses(const struct lock_waits *waits, u64 losses[STALL_NR_LOSSES])
{
	for (int loss = 0; loss < LOSS_CGROUP; loss++)
		losses[loss] = READ_ONCE(waits->ring->losses[loss]);
	losses[LOSS_UNPAIRED] += skipped_runs(waits->skel->progs.lock_blame_begin);
}

void lock_waits__stop(struct lock_waits *waits)
{
	if (!waits)
		return;
	for (int cpu = 0; cpu < waits->nr_cpus; cpu++)
		bpf_link__destroy(waits->ticks[cpu].link);
	if (waits->ring != MAP_FAILED)
		munmap(waits->ring, sizeof(*waits->ring));
	lock_blame_bpf__destroy(waits->skel);
	free(waits);
}
