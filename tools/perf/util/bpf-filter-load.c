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
#ifdef HAVE_LIBTRACEEVENT
#include <traceevent/event-parse.h>
#endif

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/evsel_config.h"
#include "util/pmu.h"
#include "util/record.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-load.h"
#include "util/lock-filter/lock-filter.h"

#include "bpf_skel/lock-record.h"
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

bool perf_bpf_filter__writes_witnesses(struct evsel *evsel)
{
	struct sample_filter_bpf *skel = evsel->bpf_skel;

	return skel && skel->rodata->witness;
}

/* Is there a lock term in the filter that the user gave @evsel? */
bool perf_bpf_filter__names_lock(struct evsel *evsel)
{
	struct perf_bpf_filter_expr *expr, *member;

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

bool perf_bpf_filter__has_lock_term(struct evsel *evsel)
{
	return perf_bpf_filter__writes_lists(evsel) || perf_bpf_filter__names_lock(evsel);
}

static bool needs_sample(struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr;

	list_for_each_entry(expr, filters, list) {
		if (expr->op == PBF_OP_GROUP_BEGIN ? needs_sample(&expr->groups) :
		    expr->term != PBF_TERM_LOCK_HELD && expr->term != PBF_TERM_UID &&
		    expr->term != PBF_TERM_GID)
			return true;
	}
	return false;
}

/* Does the filter of @evsel test more than locks, uid and gid, which the task alone tells? */
bool perf_bpf_filter__needs_sample(struct evsel *evsel)
{
	return needs_sample(&evsel->bpf_filters);
}

/* What evsel__config() will set attr.write_backward to. */
bool evsel__will_overwrite(struct evsel *evsel, const struct record_opts *opts)
{
	struct evsel_config_term *term;
	bool overwrite = opts->overwrite;

	list_for_each_entry(term, &evsel->config_terms, list) {
		if (term->type == EVSEL__CONFIG_TERM_OVERWRITE)
			overwrite = term->val.overwrite;
	}
	return overwrite;
}

/* Is @evsel a tracepoint of @system, such as "syscalls"? */
bool evsel__is_in_system(struct evsel *evsel __maybe_unused, const char *system __maybe_unused)
{
#ifdef HAVE_LIBTRACEEVENT
	return evsel->tp_format && !strcmp(evsel->tp_format->system, system);
#else
	return false;
#endif
}

/*
 * The SAMPLER_* flags of @evsel. The program runs in an RCU read section of its own. User
 * registers do not always mean user space: a page fault has them while it is handled.
 */
static u32 sampler_of(struct evsel *evsel)
{
	const u32 by_ip = SAMPLER_GO_BY_IP | SAMPLER_IN_USER;
	struct perf_event_attr *attr = &evsel->core.attr;

	switch (attr->type) {
	case PERF_TYPE_SOFTWARE:
		return evsel__is_clock(evsel) ? 1 | by_ip : 2;
	case PERF_TYPE_BREAKPOINT:
		return 2 | by_ip;
	case PERF_TYPE_TRACEPOINT:
		if (evsel__is_in_system(evsel, "syscalls") ||
		    evsel__is_in_system(evsel, "raw_syscalls"))
			return SAMPLER_IN_USER;
		return 1 | by_ip | SAMPLER_TRACEPOINT;
	default:
		/* Of a precise sample, and of another PMU's, the task may have moved on. */
		if (attr->precise_ip ||
		    (attr->type >= PERF_TYPE_MAX && !(evsel->pmu && evsel->pmu->is_core)))
			return (1 + PMI_RCU_DEPTH) | SAMPLER_GO_BY_IP | SAMPLER_WAS_IN_USER;
		return (1 + PMI_RCU_DEPTH) | by_ip;
	}
}

static int set_sampler(struct sample_filter_bpf *skel, struct evsel *evsel)
{
	u32 zero = 0, sampler = sampler_of(evsel);

	if (!bpf_map__autocreate(skel->maps.lock_sampler))
		return 0;
	return bpf_map_update_elem(bpf_map__fd(skel->maps.lock_sampler), &zero, &sampler, BPF_ANY);
}

static void use_lock_maps(struct sample_filter_bpf *skel, bool use)
{
	bpf_map__set_autocreate(skel->maps.lock_lists, use);
	bpf_map__set_autocreate(skel->maps.lock_shared, use);
	bpf_map__set_autocreate(skel->maps.lock_sample, use);
	bpf_map__set_autocreate(skel->maps.lock_sampler, use);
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
		bpf_map__set_autocreate(skel->maps.switch_verdict, false);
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

static struct bpf_program *program_of(struct sample_filter_bpf *skel, enum filter_program which)
{
	switch (which) {
	case FILTER_ON_TRACEPOINT:
	case FILTER_WITH_WITNESS:
		return skel->progs.perf_tracepoint_filter;
	case FILTER_ON_PROBE:
		return skel->progs.perf_probe_filter;
	case FILTER_ON_SWITCH:
		return skel->progs.perf_switch_filter;
	case FILTER_ON_EVENT:
	default:
		return skel->progs.perf_sample_filter;
	}
}

/* Load one program with the filter of @evsel. Return its skeleton, or report and return NULL. */
struct sample_filter_bpf *perf_bpf_filter__load_copy(struct evsel *evsel, enum filter_program which)
{
	struct sample_filter_bpf *skel = perf_bpf_filter__open();
	int err = skel ? perf_bpf_filter__entries(evsel, skel->rodata->fixed_filter) : -errno;

	if (!err) {
		bpf_program__set_autoload(skel->progs.perf_sample_filter, false);
		bpf_program__set_autoload(program_of(skel, which), true);
		bpf_map__set_autocreate(skel->maps.switch_verdict, which == FILTER_ON_SWITCH);
	}
	if (!err && perf_bpf_filter__has_lock_term(evsel)) {
		use_lock_maps(skel, true);
		write_lists(skel, which == FILTER_ON_EVENT && perf_bpf_filter__writes_lists(evsel));
		err = lock_tracker__share(&skel->rodata->lock_plan, skel->maps.lock_lists,
					  skel->maps.lock_shared);
	}
	if (!err && which == FILTER_WITH_WITNESS) {
		skel->rodata->witness = evsel->core.attr.config;
		bpf_map__set_autocreate(skel->maps.held_output, true);
	}
	err = err ?: perf_bpf_filter__verify(skel, evsel__name(evsel)) ?: set_sampler(skel, evsel);
	if (!err)
		return skel;
	sample_filter_bpf__destroy(skel);
	errno = -err;
	pr_err("Failed to load perf sample-filter BPF skeleton for %s: %m\n"
	       "A filter needs root, and Linux 6.2 or later with BTF.\n", evsel__name(evsel));
	return NULL;
}

/* The same for @evsel itself, in place of any other. Return the program's descriptor. */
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
	int program = perf_bpf_filter__load_program(evsel, FILTER_ON_EVENT);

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

/* If @output is where the program of @evsel writes its lists or witnesses, tell it so. */
static int connect_output(struct evsel *evsel, struct evsel *output)
{
	struct sample_filter_bpf *skel = evsel->bpf_skel;
	struct perf_cpu cpu;
	int index;

	if (!bpf_map__autocreate(skel->maps.held_output) || !evsel__is_bpf_output(output) ||
	    output->core.attr.write_backward != evsel->core.attr.write_backward ||
	    output->core.attr.config1 !=
	    (skel->rodata->witness ? FILTER_WITNESS_FORMAT : HELD_LOCKS_FORMAT))
		return 0;
	perf_cpu_map__for_each_cpu(cpu, index, output->core.cpus) {
		if (bpf_map_update_elem(bpf_map__fd(skel->maps.held_output), &cpu.cpu,
					xyarray__entry(output->core.fd, index, 0), BPF_ANY))
			return -errno;
	}
	return 0;
}

/**
 * perf_bpf_filter__connect - tell the programs what their events have turned out to be
 * @evlist: whose events are open, and not yet enabled
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__connect(struct evlist *evlist)
{
	struct evsel *evsel, *output;

	evlist__for_each_entry(evlist, evsel) {
		int err;

		if (!evsel->bpf_skel)
			continue;
		lock_tracker__in_use();
		err = set_sampler(evsel->bpf_skel, evsel);
		evlist__for_each_entry(evlist, output)
			err = err ?: connect_output(evsel, output);
		if (err) {
			pr_err("Cannot set up the filter of %s: %m\n", evsel__name(evsel));
			return -EINVAL;
		}
	}
	return 0;
}

/* See that @evsel, which is open, has its own program. */
int perf_bpf_filter__attach(struct evsel *evsel)
{
	int err;

	lock_tracker__in_use();
	if (evsel->bpf_skel)
		return set_sampler(evsel->bpf_skel, evsel);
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
