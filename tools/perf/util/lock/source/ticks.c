// SPDX-License-Identifier: GPL-2.0
/* See ticks.h. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "perf-sys.h"
#include "util/rlimit.h"

#include "ticks.h"

/* perf has no more descriptors than this beside the timers', with every hook. */
#define OTHER_FILES	512

/* The timer of one CPU. @link owns @event, and is NULL if there is none. */
struct lock_tick {
	int event;
	struct bpf_link *link;
	u64 count;
};

/* Has the timer of a CPU run since the last call? It stops for good when the CPU goes offline. */
static bool is_ticking(struct lock_tick *tick)
{
	u64 before = tick->count;

	return tick->link && read(tick->event, &tick->count, sizeof(tick->count)) > 0 &&
	       tick->count != before;
}

/*
 * Start a timer on each CPU that is online and has none. Return how many that were, or an error
 * with errno set.
 */
int lock_ticks__start(struct lock_ticks *ticks)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = ticks->period,
		.exclude_idle = ticks->exclude_idle,
	};
	int started = 0;

	ticks->nr_cpus = max(libbpf_num_possible_cpus(), 1);
	/*
	 * Each timer takes two descriptors. A command inherits the limit, so leave it if that will
	 * do.
	 */
	if (!ticks->all && sysconf(_SC_OPEN_MAX) < 2 * ticks->nr_cpus + OTHER_FILES)
		rlimit__increase_nofile(&(enum rlimit_action){ NO_CHANGE });
	ticks->all = ticks->all ?: calloc(ticks->nr_cpus, sizeof(*ticks->all));
	if (!ticks->all)
		return -1;
	for (int cpu = 0; ticks->period && cpu < ticks->nr_cpus; cpu++) {
		struct lock_tick *tick = &ticks->all[cpu];

		if ((ticks->cpus && !perf_cpu_map__has(ticks->cpus, (struct perf_cpu){ cpu })) ||
		    is_ticking(tick))
			continue;
		bpf_link__destroy(tick->link);
		*tick = (struct lock_tick){};
		tick->event = sys_perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (tick->event < 0 && errno == ENODEV)
			continue;
		if (tick->event < 0)
			return -1;
		tick->link = bpf_program__attach_perf_event(ticks->program, tick->event);
		if (!tick->link) {
			close(tick->event);
			return -1;
		}
		started++;
	}
	return started;
}

void lock_ticks__stop(struct lock_ticks *ticks)
{
	for (int cpu = 0; ticks->all && cpu < ticks->nr_cpus; cpu++)
		bpf_link__destroy(ticks->all[cpu].link);
	zfree(&ticks->all);
}
