// SPDX-License-Identifier: GPL-2.0
/* Loads an event's own copy of the filter program, with its entries as constants. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <bpf/bpf.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <perf/cpumap.h>

#include "util/debug.h"
#include "util/evsel.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-load.h"
#include "util/lock-filter/lock-filter.h"

#include "bpf_skel/sample_filter.skel.h"

/* x86 counters interrupt by NMI, whose handlers run under rcu_read_lock(). */
#if defined(__x86_64__)
#define PMI_RCU_DEPTH	1
#else
#define PMI_RCU_DEPTH	0
#endif

/* Under --held-locks that is each event whose samples go past BPF. */
bool perf_bpf_filter__writes_lists(struct evsel *evsel)
{
	return lock_terms__want_lists() && !evsel__is_dummy_event(evsel) &&
	       !evsel__is_bpf_output(evsel) && !evsel__is_aux_event(evsel);
}

bool perf_bpf_filter__has_lock_term(struct evsel *evsel)
{
	struct perf_bpf_filter_expr *expr, *member;

	if (perf_bpf_filter__writes_lists(evsel))
		return true;
	list_for_each_entry(expr, &evsel->bpf_filters, list) {
		if (expr->term == PBF_TERM_LOCK_HELD)
			return true;
		list_for_each_entry(member, &expr->groups, list) {
			if (member->term == PBF_TERM_LOCK_HELD)
				return true;
		}
	}
	return false;
}

static void use_lock_maps(struct sample_filter_bpf *skel, bool use)
{
	bpf_map__set_autocreate(skel->maps.lock_lists, use);
	bpf_map__set_autocreate(skel->maps.lock_shared, use);
	bpf_map__set_autocreate(skel->maps.lock_sample, use);
}

static void write_lists(struct sample_filter_bpf *skel, bool write)
{
	skel->rodata->write_held_locks = write;
	bpf_map__set_autocreate(skel->maps.held_output, write);
	bpf_map__set_autocreate(skel->maps.held_record, write);
}

/* Without the lock maps, so that what is pinned is what every other perf pins. */
struct sample_filter_bpf *perf_bpf_filter__open(void)
{
	struct sample_filter_bpf *skel = sample_filter_bpf__open();

	if (skel) {
		use_lock_maps(skel, false);
		write_lists(skel, false);
	}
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

#define PINNED_PROGRAM	"%s/perf_sample_filter"

/* bpf_object__pin() would stop at the programs that are not loaded. */
int perf_bpf_filter__pin_all(struct sample_filter_bpf *skel, const char *path)
{
	int err = bpf_object__pin_maps(skel->obj, path);
	char file[PATH_MAX];

	if (err)
		return err;
	scnprintf(file, sizeof(file), PINNED_PROGRAM, path);
	err = bpf_program__pin(skel->progs.perf_sample_filter, file);
	if (err)
		perf_bpf_filter__unpin_all(skel, path);
	return err;
}

/* bpf_object__unpin() would stop at what was left out. */
int perf_bpf_filter__unpin_all(struct sample_filter_bpf *skel, const char *path)
{
	char file[PATH_MAX];
	struct bpf_map *map;
	int err;

	scnprintf(file, sizeof(file), PINNED_PROGRAM, path);
	err = bpf_program__unpin(skel->progs.perf_sample_filter, file);
	bpf_object__for_each_map(map, skel->obj) {
		if (!bpf_map__autocreate(map))
			continue;
		scnprintf(file, sizeof(file), "%s/%s", path, bpf_map__name(map));
		/* bpffs takes no dots, so libbpf pins "x.rodata" as "x_rodata". */
		for (char *dot = file + strlen(path); (dot = strchr(dot, '.')); )
			*dot = '_';
		err = bpf_map__unpin(map, file) ?: err;
	}
	return err;
}

/* Not by bpf_program__attach_perf_event(), which would also enable the event. */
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

/* Load one of the skeleton's programs for @evsel, in place of any other. Return its descriptor. */
int perf_bpf_filter__load_program(struct evsel *evsel, const char *name)
{
	struct sample_filter_bpf *skel = perf_bpf_filter__open();
	int err = skel ? perf_bpf_filter__entries(evsel, skel->rodata->fixed_filter) : -errno;
	struct bpf_program *program = NULL;

	if (!err) {
		program = bpf_object__find_program_by_name(skel->obj, name);
		bpf_program__set_autoload(skel->progs.perf_sample_filter, false);
		bpf_program__set_autoload(program, true);
		skel->rodata->pmi_rcu_depth = PMI_RCU_DEPTH;
	}
	if (!err && perf_bpf_filter__has_lock_term(evsel)) {
		use_lock_maps(skel, true);
		write_lists(skel, perf_bpf_filter__writes_lists(evsel));
		err = lock_tracker__share(&skel->rodata->lock_plan, skel->maps.lock_lists,
					  skel->maps.lock_shared);
	}
	err = err ?: perf_bpf_filter__verify(skel, evsel__name(evsel));
	if (err) {
		sample_filter_bpf__destroy(skel);
		errno = -err;
		pr_err("Failed to load perf sample-filter BPF skeleton for %s: %m\n"
		       "A filter needs root, and Linux 6.2 or later with BTF.\n",
		       evsel__name(evsel));
		return err;
	}
	sample_filter_bpf__destroy(evsel->bpf_skel);
	evsel->bpf_skel = skel;
	return bpf_program__fd(program);
}

/**
 * perf_bpf_filter__load - load the program for an event that is not open yet
 * @evsel: which has BPF filters
 *
 * evsel__open() then attaches it to each descriptor at once. That matters, as a
 * thread that inherits the event before then is never filtered.
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__load(struct evsel *evsel)
{
	int program = perf_bpf_filter__load_program(evsel, "perf_sample_filter");

	if (program < 0)
		return program;
	evsel->bpf_fd = program;
	return 0;
}

/* The samples that the kernel dropped without running @evsel's program, if it counts them. */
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

/* If @evsel's program writes lists of held locks, let them go to @output, which is open. */
int perf_bpf_filter__write_lists_to(struct evsel *evsel, struct evsel *output)
{
	struct sample_filter_bpf *skel = evsel->bpf_skel;
	struct perf_cpu cpu;
	int index;

	if (!skel || !skel->rodata->write_held_locks)
		return 0;
	perf_cpu_map__for_each_cpu(cpu, index, output->core.cpus) {
		if (bpf_map_update_elem(bpf_map__fd(skel->maps.held_output), &cpu.cpu,
					xyarray__entry(output->core.fd, index, 0), BPF_ANY))
			return -errno;
	}
	return 0;
}

/* See that @evsel, which is open, has its own program. */
int perf_bpf_filter__attach(struct evsel *evsel)
{
	int err;

	lock_tracker__in_use();
	if (evsel->bpf_skel)
		return 0;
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
