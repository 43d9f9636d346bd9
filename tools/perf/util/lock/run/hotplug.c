// SPDX-License-Identifier: GPL-2.0
/*
 * Goes on recording on a CPU that has been offline, in a run with lock terms.
 *
 * The kernel ends a CPU's own events for good when it goes offline, among them the one that
 * lists of held locks are written to. When a uevent says that the CPU is back, each is opened
 * anew, and takes the place of the old descriptor and the old ring. perf.data has listed the
 * ids of its events by then, so records of a new event are given the id of the old one.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/event.h>
#include <perf/threadmap.h>
#include <sys/ioctl.h>

#include "perf-sys.h"
#include "util/cgroup.h"
#include "util/cpu-online.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/pmu.h"
#include "util/record-edit.h"
#include "util/compat-6.12.h"

#include "program.h"
#include "run.h"

/* The id of an event that was opened anew, and the id that perf.data knows it by. */
struct id_alias {
	struct id_alias *next;
	u64 id;
	u64 known_as;
};

/**
 * struct lock_hotplug - what is needed to open the events of a CPU anew
 * @editor: rewrites the ids in records on their way to perf.data
 * @evlist: the events
 * @uevents: a netlink socket
 * @aliases: newest first. The main thread adds to them, and any thread reads them.
 */
struct lock_hotplug {
	struct record_editor editor;
	struct evlist *evlist;
	int uevents;
	struct id_alias *aliases;
};

/* If *@id is that of an event that was opened anew, make it the one that perf.data knows. */
static void rename_id(struct lock_hotplug *hotplug, __u64 *id)
{
	struct id_alias *alias = __atomic_load_n(&hotplug->aliases, __ATOMIC_ACQUIRE);

	/* The kernel's ids only grow. */
	while (alias && alias->id > *id)
		alias = alias->next;
	if (alias && alias->id == *id)
		*id = alias->known_as;
}

static bool rename_ids(struct record_editor *editor, struct mmap *map __maybe_unused,
		       union perf_event *event)
{
	struct lock_hotplug *hotplug = container_of(editor, struct lock_hotplug, editor);
	int words = (event->header.size - sizeof(event->header)) / sizeof(u64);
	int at = evlist__id_pos(hotplug->evlist), from_end = evlist__is_pos(hotplug->evlist);

	if (event->header.type != PERF_RECORD_SAMPLE)
		at = from_end > 0 ? words - from_end : -1;
	if (at >= 0 && at < words)
		rename_id(hotplug, &event->sample.array[at]);

	if (event->header.type == PERF_RECORD_LOST) {
		rename_id(hotplug, &event->lost.id);
	} else if (event->header.type == PERF_RECORD_THROTTLE ||
		   event->header.type == PERF_RECORD_UNTHROTTLE) {
		rename_id(hotplug, &event->throttle.id);
		rename_id(hotplug, &event->throttle.stream_id);
	}
	return true;
}

static int add_alias(struct lock_hotplug *hotplug, int old_fd, int new_fd)
{
	struct id_alias *alias = zalloc(sizeof(*alias));
	__u64 old_id;

	if (!alias || ioctl(old_fd, PERF_EVENT_IOC_ID, &old_id) ||
	    ioctl(new_fd, PERF_EVENT_IOC_ID, &alias->id)) {
		free(alias);
		return -1;
	}
	rename_id(hotplug, &old_id);
	alias->known_as = old_id;
	alias->next = hotplug->aliases;
	__atomic_store_n(&hotplug->aliases, alias, __ATOMIC_RELEASE);
	return 0;
}

/* The descriptor of @evsel on @cpu if that event ends with the CPU, or else -1. */
static int cpu_event_fd(struct evsel *evsel, struct perf_cpu cpu)
{
	int index = perf_cpu_map__idx(evsel->core.cpus, cpu);

	/* A task's events come back by themselves, and an uncore PMU moves its own. */
	if (index < 0 || !evsel->core.fd || (evsel->pmu && evsel->pmu->is_uncore) ||
	    (!evsel->core.system_wide && perf_thread_map__pid(evsel->core.threads, 0) != -1))
		return -1;
	return *(int *)xyarray__entry(evsel->core.fd, index, 0);
}

/* Open @evsel again on @cpu, as @old_fd. A group leader starts disabled. Sets errno on failure. */
static int reopen(struct lock_hotplug *hotplug, struct evsel *evsel, struct perf_cpu cpu,
		  int old_fd)
{
	int leader = evsel__is_group_leader(evsel) ? -1 : cpu_event_fd(evsel__leader(evsel), cpu);
	struct perf_event_attr attr = evsel->core.attr;
	int fd, err;

	/* An AUX event has a ring of its own, and PERF_SAMPLE_READ puts more ids in a sample. */
	errno = EOPNOTSUPP;
	if (evsel__is_aux_event(evsel) || attr.sample_type & PERF_SAMPLE_READ)
		return -1;

	attr.disabled = leader < 0;
	attr.enable_on_exec = 0;
	fd = sys_perf_event_open(&attr, evsel->cgrp ? evsel->cgrp->fd : -1, cpu.cpu, leader,
				 PERF_FLAG_FD_CLOEXEC | (evsel->cgrp ? PERF_FLAG_PID_CGROUP : 0));
	if (fd < 0)
		return -1;
	/* The old event is still alive if it was opened just after the CPU came back. */
	err = ioctl(old_fd, PERF_EVENT_IOC_DISABLE, 0) ||
	      (evsel->bpf_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, evsel->bpf_fd)) ||
	      (evsel->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter)) ||
	      add_alias(hotplug, old_fd, fd) || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, old_fd) ||
	      dup3(fd, old_fd, O_CLOEXEC) < 0;
	close(fd);
	return -err;
}

/* Open the events of @cpu anew, and enable those that should be on. */
static void rejoin(struct lock_hotplug *hotplug, struct perf_cpu cpu)
{
	struct evlist *evlist = hotplug->evlist;
	struct evsel *evsel;
	int fd;

	if (!perf_cpu_map__has(evlist__core(evlist)->all_cpus, cpu)) {
		pr_warning("CPU %d has come online, and is not among those that are recorded.\n",
			   cpu.cpu);
		return;
	}
	evlist__for_each_entry(evlist, evsel) {
		fd = cpu_event_fd(evsel, cpu);
		if (fd >= 0 && reopen(hotplug, evsel, cpu, fd))
			pr_warning("%s has ended on CPU %d, which was offline: %m. Start perf again.\n",
				   evsel__name(evsel), cpu.cpu);
	}
	if (perf_bpf_filter__connect(evlist))
		return;

	/* Backwards, as the events that filters write to come last. */
	evlist__for_each_entry_reverse(evlist, evsel) {
		fd = cpu_event_fd(evsel, cpu);
		if (fd >= 0 && evsel__is_group_leader(evsel) && !evsel->disabled &&
		    (evsel->immediate || evlist__enabled(evlist)))
			ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	pr_warning("CPU %d is back online. perf has missed its first moments.\n", cpu.cpu);
}

static void free_hotplug(struct record_editor *editor)
{
	struct lock_hotplug *hotplug = container_of(editor, struct lock_hotplug, editor);

	for (struct id_alias *alias = hotplug->aliases, *next; alias; alias = next) {
		next = alias->next;
		free(alias);
	}
	close(hotplug->uevents);
	free(hotplug);
}

/* Call this once the run of @evlist has started, and before the events are opened. */
int lock_hotplug__watch(struct evlist *evlist)
{
	struct lock_hotplug *hotplug;
	int fd;

	if (!evlist__lock_run(evlist)->query.nr_terms)
		return 0;
	fd = cpu_online__listen();
	if (fd < 0) {
		pr_warning("Cannot listen for uevents: %m. A CPU that goes offline is lost for good.\n");
		return 0;
	}

	hotplug = zalloc(sizeof(*hotplug));
	if (!hotplug) {
		close(fd);
		return -ENOMEM;
	}
	hotplug->editor.edit = rename_ids;
	hotplug->editor.free = free_hotplug;
	hotplug->evlist = evlist;
	hotplug->uevents = fd;
	record_editor__add(&hotplug->editor, evlist);
	evlist__lock_run(evlist)->hotplug = hotplug;
	return min(0, perf_evlist__add_pollfd(evlist__core(evlist), fd, NULL, POLLIN,
					      fdarray_flag__nonfilterable |
					      fdarray_flag__non_perf_event));
}

/* Resume recording on the CPUs that have come online since the last call. */
void lock_hotplug__process(struct lock_hotplug *hotplug)
{
	int cpu;

	while ((cpu = cpu_online__next(hotplug->uevents)) >= 0)
		rejoin(hotplug, (struct perf_cpu){ .cpu = cpu });
}
