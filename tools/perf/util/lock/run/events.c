// SPDX-License-Identifier: GPL-2.0
/* Starts the filters of all events of a run, says which samples they missed, and ends the run. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"

#include "entries.h"
#include "program.h"
#include "run.h"
#include "skel.h"

/* Some hardware writes its data without running the filter. Prevent that, or refuse. */
static int filter_every_sample(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	if (evsel__is_aux_event(evsel)) {
		pr_err("lock_held() does not work on %s, whose hardware trace bypasses BPF filters.\n"
		       "Use an event that takes samples.\n", evsel__name(evsel));
		return -EINVAL;
	}
	/* Intel batches precise samples past the filter, unless wakeup_events is set. */
	if ((attr->precise_ip || evsel->precise_max) && !attr->wakeup_events)
		attr->wakeup_events = INT_MAX;
	return 0;
}

/* With :S, a sample stands for all that has been counted since the last one that was kept. */
static int check_sample_read(struct evsel *evsel)
{
	if (!evsel->sample_read || list_empty(&evsel->bpf_filters))
		return 0;
	pr_err("%s: with :S, what is counted up to a sample that the filter drops goes to the next one that it keeps.\n"
	       "Leave :S out, so that each event takes samples of its own.\n", evsel__name(evsel));
	/* Scripts rely on :S with a filter that has no lock term, so that only gets a warning. */
	return evsel__filter_names_lock(evsel) ? -EINVAL : 0;
}

static int load_filter(struct evsel *evsel, const struct record_opts *opts __maybe_unused)
{
	if (list_empty(&evsel->bpf_filters) && !evsel__needs_locks(evsel))
		return 0;
	if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
		return lock_tracing__load(evsel, opts);
	/* A user other than root may get the pinned program, once the events are open. */
	if (geteuid() && !evsel__needs_locks(evsel))
		return 0;
	return perf_bpf_filter__load(evsel);
}

/**
 * lock_run__start - start what the lock terms of @evlist need, and load its filters
 * @evlist: which has a run, and is not open yet
 * @opts: of perf record, or NULL in another command
 *
 * Return: 0, or an error that has been reported.
 */
int lock_run__start(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel;
	int err = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (check_sample_read(evsel))
			return -EINVAL;
		if (evsel__needs_locks(evsel) && filter_every_sample(evsel))
			return -EINVAL;
	}
	err = lock_run__start_sources(evlist__lock_run(evlist));
	evlist__for_each_entry(evlist, evsel)
		err = err ?: load_filter(evsel, opts);
	return err;
}

static void note_losses(struct evsel *evsel, struct strbuf *report)
{
	unsigned long long misses = perf_bpf_filter__misses(evsel);

	if (evsel->unjudged_samples)
		strbuf_addf(report,
			    "%s: perf dropped %llu samples that the filter may not have seen, as this kernel\n"
			    "  skips it while another task is preempted in it.\n",
			    evsel__name(evsel), (unsigned long long)evsel->unjudged_samples);
	/* A kernel that fails open keeps the sample when it skips the program. */
	if (lock_tracing__fails_open(evsel))
		return;
	if (misses)
		strbuf_addf(report,
			    "%s: the kernel dropped %llu samples without running the filter, as they\n"
			    "  came inside a BPF program, such as a lock hook, or a BPF map call.\n",
			    evsel__name(evsel), misses);
}

/* Call this while the events are still there. lock_run__finish() reports what it finds. */
void lock_run__note_event_losses(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->bpf_skel)
			note_losses(evsel, &evlist__lock_run(evlist)->event_losses);
	}
}

/* Give the closing report, take every program off, and free @run. Its evlist may be gone. */
void lock_run__finish(struct lock_run *run)
{
	if (run->event_losses.len)
		pr_warning("%s", run->event_losses.buf);
	lock_tracing__exit(&run->tracing);
	sample_filter_bpf__destroy(run->off_cpu);
	lock_run__delete(run);
}
