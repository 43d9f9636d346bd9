// SPDX-License-Identifier: GPL-2.0
/*
 * perf record --off-cpu under a lock filter: only the time of a task that was switched
 * out while the filter was true counts. A copy of the filter runs on sched_switch, and
 * leaves its verdict for off_cpu.bpf.c, which is attached later and so runs after it.
 */
#include <errno.h>
#include <string.h>
#include <bpf/libbpf.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/off_cpu.h"

#include "entries.h"
#include "program.h"
#include "run.h"
#include "skel.h"

static bool same_filter(struct evsel *a, struct evsel *b)
{
	struct perf_bpf_filter_entry left[MAX_FILTERS] = {}, right[MAX_FILTERS] = {};

	return !perf_bpf_filter__entries(a, left) && !perf_bpf_filter__entries(b, right) &&
	       !memcmp(left, right, sizeof(left));
}

/* Set *@found to an event that has the run's one lock filter, or leave it NULL. */
static int find_filter(struct evlist *evlist, struct evsel **found)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__filter_names_lock(evsel))
			continue;
		if (evsel__filter_needs_sample(evsel)) {
			pr_err("--off-cpu follows the lock filter of %s, and can test only locks, uid and gid.\n"
			       "Take the sample fields out of that filter.\n", evsel__name(evsel));
			return -EINVAL;
		}
		if (*found && !same_filter(*found, evsel)) {
			pr_err("--off-cpu follows the lock filter, but %s and %s have different ones.\n"
			       "Give them the same, or use two runs.\n", evsel__name(*found),
			       evsel__name(evsel));
			return -EINVAL;
		}
		*found = evsel;
	}
	return 0;
}

/**
 * off_cpu_filter__start - judge each context switch by the lock filter of @evlist
 * @evlist: whose filters have been started
 * @verdicts: the map lock_verdict of an off_cpu skeleton that is not loaded yet
 *
 * The filter stays on until the run of @evlist ends.
 *
 * Return: 1, or 0 if there is no lock filter, or an error that has been reported.
 */
int off_cpu_filter__start(struct evlist *evlist, struct bpf_map *verdicts)
{
	struct sample_filter_bpf *skel;
	struct evsel *evsel = NULL;
	int err = find_filter(evlist, &evsel);

	if (err || !evsel)
		return err;
	skel = perf_bpf_filter__load_copy(evsel, FILTER_ON_SWITCH);
	if (!skel)
		return -EINVAL;
	evlist__lock_run(evlist)->off_cpu = skel;
	skel->links.perf_switch_filter = bpf_program__attach(skel->progs.perf_switch_filter);
	if (skel->links.perf_switch_filter &&
	    !bpf_map__reuse_fd(verdicts, bpf_map__fd(skel->maps.lock_verdict)))
		return 1;
	pr_err("--off-cpu: cannot put the lock filter on sched_switch: %m\n");
	return -EINVAL;
}
