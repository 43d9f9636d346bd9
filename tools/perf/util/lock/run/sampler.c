// SPDX-License-Identifier: GPL-2.0
/* What sort of event a filter is for. bpf_skel/lock/results.h explains the SAMPLER_* flags. */
#include <string.h>
#include <bpf/bpf.h>
#ifdef HAVE_LIBTRACEEVENT
#include <event-parse.h>
#endif

#include "util/evlist.h"
#include "util/evsel.h"
#include "util/evsel_config.h"
#include "util/pmu.h"
#include "util/record.h"
#include "util/bpf_skel/lock/results.h"
#include "util/compat-6.12.h"

#include "program.h"
#include "run.h"
#include "skel.h"

/* Is @evsel a tracepoint of @system, such as "syscalls"? */
bool evsel__is_in_system(struct evsel *evsel __maybe_unused, const char *system __maybe_unused)
{
#ifdef HAVE_LIBTRACEEVENT
	const struct tep_event *format = evsel__tp_format(evsel);

	return format && !strcmp(format->system, system);
#else
	return false;
#endif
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

/*
 * bpf_overflow_handler() runs the program in one RCU read section, and do_perf_sw_event()
 * enters another. A user address does not always mean user space: a page fault's sample has
 * one while the fault is handled.
 */
static u32 sampler_of(struct evsel *evsel, const struct lock_arch *arch)
{
	const u32 by_ip = SAMPLER_IF_USER_IP | SAMPLER_IN_USER;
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
		/* A precise sample, or another PMU's, can come after the task has moved on. */
		if (attr->precise_ip ||
		    (attr->type >= PERF_TYPE_MAX && !(evsel->pmu && evsel->pmu->is_core)))
			return (1 + arch->pmi_rcu_depth) | SAMPLER_IF_USER_IP | SAMPLER_WAS_IN_USER;
		return (1 + arch->pmi_rcu_depth) | by_ip;
	}
}

/* Is every sample of @evsel taken in the middle of a context switch? */
static bool is_in_switch(struct evsel *evsel)
{
#ifdef HAVE_LIBTRACEEVENT
	if (evsel__is_in_system(evsel, "sched"))
		return !strcmp(evsel__tp_format(evsel)->name, "sched_switch");
#endif
	return evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES) ||
	       evsel__match(evsel, SOFTWARE, SW_CGROUP_SWITCHES) ||
	       evsel__match(evsel, SOFTWARE, SW_CPU_MIGRATIONS);
}

/* Give the loaded @skel the SAMPLER_* flags for the current attr of @evsel. */
int evsel__set_sampler(struct evsel *evsel, struct sample_filter_bpf *skel)
{
	u32 zero = 0, sampler;

	if (!bpf_map__autocreate(skel->maps.lock_sampler))
		return 0;
	sampler = sampler_of(evsel, evlist__lock_run(evsel->evlist)->arch);
	if (is_in_switch(evsel))
		sampler |= SAMPLER_IN_SWITCH;
	return bpf_map_update_elem(bpf_map__fd(skel->maps.lock_sampler), &zero, &sampler, BPF_ANY);
}
