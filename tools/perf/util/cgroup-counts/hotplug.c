// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel ends a CPU's events for good when it goes offline. When the CPU is back, the last
 * counts of each group are read, and a new group takes over the old one's descriptors.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <perf/cpumap.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "perf-sys.h"
#include "util/cgroup.h"
#include "util/cpu-online.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/stat.h"
#include "util/compat-6.12.h"

#include "names.h"
#include "state.h"

static bool is_online(struct perf_cpu cpu)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	bool has = perf_cpu_map__has(online, cpu);

	perf_cpu_map__put(online);
	return has;
}

/* Open the events of a group, disabled, into @fds. Return how many, or an error. */
static int open_group(struct evsel *leader, int cpu_idx, int fds[PERF_CGROUP_MAX_COUNTS])
{
	int cpu = perf_cpu_map__cpu(evsel__cpus(leader), cpu_idx).cpu, nr = 0, err = 0;
	struct evsel *evsel;

	for_each_group_evsel(evsel, leader) {
		int fd;

		if (err || shared_event__fd(evsel, cpu_idx) < 0 || nr == PERF_CGROUP_MAX_COUNTS)
			continue;
		fd = sys_perf_event_open(&evsel->core.attr, evsel->cgrp->fd, cpu, nr ? fds[0] : -1,
					 PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP);
		if (fd >= 0)
			fds[nr++] = fd;
		if (fd < 0 ||
		    (evsel->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter)))
			err = -errno;
	}
	while (err && nr)
		close(fds[--nr]);
	return err ?: nr;
}

/* Enable or disable a group as it is on the other CPUs. */
static void follow_other_cpus(struct evsel *leader, int cpu_idx)
{
	ioctl(shared_event__fd(leader, cpu_idx),
	      READ_ONCE(leader->disabled) ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

/* Replace a stopped group, whose last counts have been read. -ENODEV if its CPU is offline. */
static int reopen_group(struct shared_counters *shared, struct evsel *leader, int cpu_idx)
{
	int fds[PERF_CGROUP_MAX_COUNTS], nr = open_group(leader, cpu_idx, fds), i = 0;
	struct evsel *evsel;

	if (nr < 0)
		return nr;
	for_each_group_evsel(evsel, leader) {
		int cell = cgroup_table__cell(&shared->table, evsel->core.idx, cpu_idx);

		if (shared_event__fd(evsel, cpu_idx) < 0 || i == nr)
			continue;
		dup3(fds[i], shared_event__fd(evsel, cpu_idx), O_CLOEXEC);
		close(fds[i++]);
		cgroup_table__restart_cell(&shared->table, cell);
	}
	*shared_group__state(shared, leader, cpu_idx) = (struct group_state){
		.reopened = true,
		.nr_folded = shared->losses[LOSS_FOLDED],
		.nr_merged = shared->losses[LOSS_MERGED],
	};
	follow_other_cpus(leader, cpu_idx);
	return 0;
}

/* Count @cpu again if it has stopped and is online. With @read, find out whether it has stopped. */
static bool rejoin(struct shared_counters *shared, struct perf_cpu cpu, bool read)
{
	struct evsel *leader;
	bool any = false;

	evlist__for_each_entry(shared->evlist, leader) {
		int cpu_idx = perf_cpu_map__idx(evsel__cpus(leader), cpu), err;
		struct group_state *group;

		if (cpu_idx < 0 || !evsel__is_group_leader(leader) ||
		    shared_event__fd(leader, cpu_idx) < 0 ||
		    (read && shared_group__read(shared, leader, cpu_idx)))
			continue;
		group = shared_group__state(shared, leader, cpu_idx);
		/* The main thread may have enabled the old group while the watcher replaced it. */
		if (!read && group->reopened) {
			follow_other_cpus(leader, cpu_idx);
			group->reopened = false;
		}
		/* The kernel makes a row for every cgroup before it finds that a CPU is offline. */
		if (!group->stopped || !is_online(cpu))
			continue;
		err = reopen_group(shared, leader, cpu_idx);
		any |= !err;
		if (err && err != -ENODEV && !group->warned) {
			errno = -err;
			pr_warning("Cannot count %s again on CPU %d: %m. perf will keep trying.\n",
				   evsel__name(leader), cpu.cpu);
			group->warned = true;
			shared->losses[LOSS_CPU]++;
		}
	}
	if (any && read)
		pr_warning("CPU %d is back online. perf has missed its first moments.\n", cpu.cpu);
	else if (any)
		pr_warning("CPU %d is back online. It was not counted from then until this read.\n",
			   cpu.cpu);
	shared->losses[LOSS_CPU] += any;
	return any;
}

/* The event that tells of new cgroups has ended on that CPU too. */
static void watch_names_again(struct shared_counters *shared)
{
	if (shared->names && cgroup_names__watch(shared->names))
		pr_warning("Cannot watch for new cgroups again: %m. Short-lived ones may go by their ids.\n");
}

/* Call this after all counts have been read, under the lock. No uevent reaches some containers. */
void shared_counters__rejoin_cpus(struct shared_counters *shared)
{
	struct perf_cpu cpu;
	bool any = false;
	unsigned int idx;

	perf_cpu_map__for_each_cpu_skip_any(cpu, idx, evlist__core(shared->evlist)->all_cpus)
		any |= rejoin(shared, cpu, /*read=*/false);
	if (any)
		watch_names_again(shared);
}

/* The socket has uevents. They tell of many CPUs at once when SMT is turned on. */
static void rejoin_announced(struct shared_counters *shared)
{
	int cpus[64];
	size_t nr = 0;

	while (nr < ARRAY_SIZE(cpus) && (cpus[nr] = cpu_online__next(shared->uevents)) >= 0)
		nr++;
	mutex_lock(&shared->lock);
	watch_names_again(shared);
	for (size_t i = 0; i < nr; i++) {
		struct perf_cpu cpu = { .cpu = cpus[i] };

		if (perf_cpu_map__has(evlist__core(shared->evlist)->all_cpus, cpu)) {
			rejoin(shared, cpu, /*read=*/true);
		} else if (shared->config->system_wide) {
			pr_warning("CPU %d was offline when perf started, and is not counted. Start perf again.\n",
				   cpu.cpu);
			shared->losses[LOSS_CPU]++;
		}
	}
	mutex_unlock(&shared->lock);
}

static void *watch(void *data)
{
	struct shared_counters *shared = data;
	struct pollfd fds[] = {
		{ .fd = shared->wake, .events = POLLIN },
		{ .fd = shared->uevents, .events = POLLIN },
	};

	while (!fds[0].revents && (poll(fds, ARRAY_SIZE(fds), -1) > 0 || errno == EINTR)) {
		if (fds[1].revents)
			rejoin_announced(shared);
	}
	return NULL;
}

/* Start the watcher. Without it, a CPU is counted again from the next read on. */
void shared_counters__watch_cpus(struct shared_counters *shared)
{
	sigset_t all, old;

	shared->wake = shared->uevents < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
	if (shared->wake < 0)
		return;
	/* perf stat counts on its signals to interrupt the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&shared->watcher, NULL, watch, shared)) {
		close(shared->wake);
		shared->wake = -1;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* End the watcher, if there is one. Without the lock. */
void shared_counters__unwatch_cpus(struct shared_counters *shared)
{
	if (!shared || shared->wake < 0)
		return;
	eventfd_write(shared->wake, 1);
	pthread_join(shared->watcher, NULL);
	close(shared->wake);
	shared->wake = -1;
}
