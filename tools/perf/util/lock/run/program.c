// SPDX-License-Identifier: GPL-2.0
/* Loads an event's own copy of the filter program, with its entries as constants. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <bpf/bpf.h>
#include <internal/xyarray.h>
#include <linux/string.h>
#include <perf/cpumap.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/bpf_skel/lock/record.h"
#include "util/compat-6.12.h"

#include "entries.h"
#include "program.h"
#include "run.h"
#include "skel.h"

/* Does @evsel write lists of held locks? Under --held-locks, each does that can run a filter. */
bool evsel__writes_lists(struct evsel *evsel)
{
	struct lock_run *run = evlist__lock_run(evsel->evlist);

	return run && lock_query__has_lists(&run->query) && !evsel__is_dummy_event(evsel) &&
	       !evsel__is_bpf_output(evsel) && !evsel__is_aux_event(evsel);
}

/* Must the program of @evsel know which locks are held? */
bool evsel__needs_locks(struct evsel *evsel)
{
	if (evsel__writes_lists(evsel))
		return true;
	return evsel__filter_names_lock(evsel);
}

/*
 * Open the skeleton. A map whose name starts with lock_ is created only for a filter that needs
 * it, so --setup-filter pins the same maps as a perf without lock terms does.
 */
struct sample_filter_bpf *perf_bpf_filter__open(void)
{
	struct sample_filter_bpf *skel = sample_filter_bpf__open();
	struct bpf_map *map;

	if (!skel)
		return NULL;
	bpf_object__for_each_map(map, skel->obj)
		bpf_map__set_autocreate(map, !strstarts(bpf_map__name(map), "lock_"));
	return skel;
}

/* Load @skel, and with -v say how much work that was for the verifier. */
int perf_bpf_filter__verify(struct sample_filter_bpf *skel, const char *name)
{
	int err = sample_filter_bpf__load(skel);
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	if (!err && bpf_program__autoload(skel->progs.perf_sample_filter) &&
	    !bpf_obj_get_info_by_fd(bpf_program__fd(skel->progs.perf_sample_filter), &info, &size))
		pr_debug("bpf-filter: %s verified in %u instructions\n", name, info.verified_insns);
	return err;
}

static struct bpf_program *program_of(struct sample_filter_bpf *skel, enum filter_program which)
{
	struct bpf_program *programs[] = {
		[FILTER_ON_EVENT] = skel->progs.perf_sample_filter,
		[FILTER_ON_TRACEPOINT] = skel->progs.perf_tracepoint_filter,
		[FILTER_ON_PROBE] = skel->progs.perf_probe_filter,
		[FILTER_WITH_WITNESS] = skel->progs.perf_tracepoint_filter,
		[FILTER_ON_SWITCH] = skel->progs.perf_switch_filter,
	};

	return programs[which];
}

/* Set the constants of @skel, and choose its program and maps. */
static int configure(struct sample_filter_bpf *skel, struct evsel *evsel, enum filter_program which)
{
	bpf_program__set_autoload(skel->progs.perf_sample_filter, false);
	bpf_program__set_autoload(program_of(skel, which), true);

	if (which == FILTER_WITH_WITNESS) {
		skel->rodata->witness = evsel->core.attr.config;
		bpf_map__set_autocreate(skel->maps.lock_output, true);
	}
	if (which == FILTER_ON_SWITCH)
		bpf_map__set_autocreate(skel->maps.lock_verdict, true);
	if (which == FILTER_ON_EVENT && evsel__writes_lists(evsel)) {
		skel->rodata->write_held_locks = true;
		bpf_map__set_autocreate(skel->maps.lock_record, true);
		bpf_map__set_autocreate(skel->maps.lock_output, true);
	}
	if (evsel__needs_locks(evsel) && lock_run__share(evlist__lock_run(evsel->evlist), skel))
		return -errno;
	return perf_bpf_filter__entries(evsel, skel->rodata->fixed_filter);
}

/* Load one program with the filter of @evsel. Return its skeleton, or report and return NULL. */
struct sample_filter_bpf *perf_bpf_filter__load_copy(struct evsel *evsel, enum filter_program which)
{
	struct sample_filter_bpf *skel = perf_bpf_filter__open();
	int err = skel ? configure(skel, evsel, which) : -errno;

	err = err ?: perf_bpf_filter__verify(skel, evsel__name(evsel));
	err = err ?: evsel__set_sampler(evsel, skel);
	if (!err)
		return skel;
	sample_filter_bpf__destroy(skel);
	errno = -err;
	pr_err("Failed to load perf sample-filter BPF skeleton for %s: %m\n"
	       "A filter needs root, and Linux 6.2 or later with BTF.\n", evsel__name(evsel));
	return NULL;
}

/* Load a program for @evsel, replacing any that it has. Return its descriptor, or an error. */
int perf_bpf_filter__load_program(struct evsel *evsel, enum filter_program which)
{
	struct sample_filter_bpf *skel = perf_bpf_filter__load_copy(evsel, which);

	if (!skel)
		return -EINVAL;
	sample_filter_bpf__destroy(evsel->bpf_skel);
	evsel->bpf_skel = skel;
	return bpf_program__fd(program_of(skel, which));
}

/**
 * perf_bpf_filter__load - load an event's program, preferably before the event is opened
 * @evsel: which has BPF filters
 *
 * evsel__open() then attaches it to each descriptor at once. That matters, as a thread
 * that inherits the event before then is never filtered.
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__load(struct evsel *evsel)
{
	int program = perf_bpf_filter__load_program(evsel, FILTER_ON_EVENT);

	if (program < 0)
		return program;
	evsel->bpf_fd = program;
	return 0;
}

/* bpf_program__attach_perf_event() would also enable the event, which breaks --delay. */
int perf_bpf_filter__attach_program(struct evsel *evsel, int program)
{
	for (int x = 0; x < xyarray__max_x(evsel->core.fd); x++) {
		for (int y = 0; y < xyarray__max_y(evsel->core.fd); y++) {
			int *fd = xyarray__entry(evsel->core.fd, x, y);

			if (*fd >= 0 && ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program))
				return -errno;
		}
	}
	return 0;
}

/* See that @evsel, which is open, has its own program. Errors are reported. */
int perf_bpf_filter__attach(struct evsel *evsel)
{
	int err;

	if (evlist__lock_run(evsel->evlist))
		evlist__lock_run(evsel->evlist)->in_use = true;
	if (evsel->bpf_skel)
		return evsel__set_sampler(evsel, evsel->bpf_skel);
	err = perf_bpf_filter__load(evsel);
	if (err)
		return err;
	err = perf_bpf_filter__attach_program(evsel, evsel->bpf_fd);
	if (err)
		pr_err("Failed to attach perf sample-filter program to %s: %s\n"
		       "The event must be one that samples, and have no other program.\n",
		       evsel__name(evsel), strerror(-err));
	return err;
}

/* If the program of @evsel writes its lists or witnesses to @output, give it the descriptors. */
static int connect_output(struct evsel *evsel, struct evsel *output)
{
	struct sample_filter_bpf *skel = evsel->bpf_skel;
	u64 format = FILTER_WITNESS_FORMAT;
	struct perf_cpu cpu;
	unsigned int index;

	if (skel->rodata->write_held_locks)
		format = HELD_LOCKS_FORMAT;
	if (!bpf_map__autocreate(skel->maps.lock_output) || !evsel__is_bpf_output(output) ||
	    output->core.attr.config1 != format ||
	    output->core.attr.write_backward != evsel->core.attr.write_backward)
		return 0;
	perf_cpu_map__for_each_cpu(cpu, index, output->core.cpus) {
		u32 key = cpu.cpu;

		if (bpf_map_update_elem(bpf_map__fd(skel->maps.lock_output), &key,
					xyarray__entry(output->core.fd, index, 0), BPF_ANY))
			return -errno;
	}
	return 0;
}

/**
 * perf_bpf_filter__connect - give each program its event's final flags and its output events
 * @evlist: whose events are open, and not yet enabled; it has a run
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__connect(struct evlist *evlist)
{
	struct evsel *output;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		int err;

		if (!evsel->bpf_skel)
			continue;
		evlist__lock_run(evlist)->in_use = true;
		err = evsel__set_sampler(evsel, evsel->bpf_skel);
		evlist__for_each_entry(evlist, output)
			err = err ?: connect_output(evsel, output);
		if (err) {
			pr_err("Cannot set up the filter of %s: %m\n", evsel__name(evsel));
			return -EINVAL;
		}
	}
	return 0;
}

/* The number of samples for which the kernel did not run the program of @evsel, if it counts. */
u64 perf_bpf_filter__misses(struct evsel *evsel)
{
	struct sample_filter_bpf *skel = evsel->bpf_skel;
	struct bpf_program *program;

	if (!skel)
		return 0;
	bpf_object__for_each_program(program, skel->obj) {
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			return info.recursion_misses;
	}
	return 0;
}
