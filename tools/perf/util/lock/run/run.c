// SPDX-License-Identifier: GPL-2.0
/*
 * Starts the sources that a run's lock terms need, reports what they missed, and stops them.
 * run.h defines "run", and source/source.h defines "source" and "term".
 */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/capability.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "util/cap.h"
#include "util/debug.h"
#include "util/bpf_skel/lock/results.h"
#include "util/compat-6.12.h"

#include "linger.h"
#include "run.h"
#include "skel.h"

#ifndef CAP_BPF
#define CAP_BPF	39
#endif

struct lock_run *lock_run__new(void)
{
	struct lock_run *run = zalloc(sizeof(*run));

	if (run) {
		run->seen_map = -1;
		run->plan.members_map = -1;
		run->event_losses = (struct strbuf)STRBUF_INIT;
	}
	return run;
}

bool lock_run__is_privileged(void)
{
	return perf_cap__capable(CAP_SYS_ADMIN) ||
	       (perf_cap__capable(CAP_BPF) && perf_cap__capable(CAP_PERFMON));
}

/* Start the sources of @run, which has been planned on @kernel. Errors are reported. */
int lock_run__start_planned(struct lock_run *run, struct lock_kernel *kernel)
{
	struct timespec now;

	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);

	run->seen_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "lock_seen", sizeof(u32),
				       sizeof(struct lock_seen), 1, &opts);
	if (run->seen_map < 0) {
		pr_err("%s: cannot create a BPF map: %m.\n", lock_plan__who(&run->plan));
		return -EINVAL;
	}
	if (run->plan.layouts.members.nr_chains) {
		run->plan.members_map = lock_members__new_map(&kernel->members);
		if (run->plan.members_map < 0)
			return lock__error(lock_plan__who(&run->plan),
					   "cannot create a BPF map: %m.");
	}
	if (run->plan.configs.hooks.holds) /* Only hooks are upset by a process that lingers. */
		lock_linger__wait();
	for_each_lock_source(source, &run->sources) {
		if (source->terms && source->ops->start &&
		    source->ops->start(source, kernel, run->seen_map))
			return -EINVAL;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	run->plan.query.timed_since = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
	return 0;
}

/* Plan the lock terms, if there are any, and start their sources. Errors are reported. */
int lock_run__start_sources(struct lock_run *run)
{
	/* An error that is about no term in particular is given for the first. */
	const char *who = run->query.terms[0].text;
	struct lock_reader *reader;
	struct lock_kernel kernel;
	struct utsname uts = {};
	int err;

	if (!run->query.nr_terms)
		return 0;
	uname(&uts);
	run->arch = lock_arch__find(uts.machine, who);
	if (!run->arch)
		return -EINVAL;
	if (!lock_run__is_privileged())
		return lock__error(who,
				   "lock terms need root, or CAP_BPF and CAP_PERFMON.\n"
				   "The filter that --setup-filter pins cannot serve them.");
	reader = lock_reader__open_live(who);
	if (!reader)
		return -EINVAL;

	err = lock_kernel__init(&kernel, reader, run->arch, who) ?:
	      lock_plan__make(&run->plan, &run->sources, &kernel, &run->query) ?:
	      lock_run__start_planned(run, &kernel);
	lock_kernel__exit(&kernel);
	return err;
}

/* Give the maps of @run to an @object that is open and not yet loaded. */
int lock_run__share_maps(struct lock_run *run, struct bpf_object *object)
{
	int err = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "lock_seen"),
				    run->seen_map);

	if (!err && run->plan.members_map >= 0 &&
	    lock_members__use_map(object, run->plan.members_map))
		err = -errno;
	for_each_lock_source(source, &run->sources) {
		if (!err && source->terms && source->ops->share)
			err = source->ops->share(source, object);
	}
	return err;
}

/* The same for a filter, which gets the constants too. */
int lock_run__share(struct lock_run *run, struct sample_filter_bpf *skel)
{
	bpf_map__set_autocreate(skel->maps.lock_seen, true);
	bpf_map__set_autocreate(skel->maps.lock_sample, true);
	bpf_map__set_autocreate(skel->maps.lock_sampler, true);
	skel->rodata->lock_query = run->plan.query;
	skel->rodata->lock_layouts = run->plan.layouts;
	skel->rodata->lock_sources = run->plan.configs;
	return lock_run__share_maps(run, skel->obj);
}

static void report_source_losses(struct lock_run *run)
{
	u64 overflows = 0;

	for_each_lock_source(source, &run->sources) {
		if (source->terms && source->ops->report_losses &&
		    source->ops->report_losses(source, &overflows))
			pr_warning("lock_held: cannot tell what %s missed: %m\n",
				   source->ops->name);
	}
	if (overflows)
		pr_warning("lock_held: %llu acquisitions did not fit in their list of held locks.\n"
			   "  Those holds count as not held.\n", (unsigned long long)overflows);
}

/* A term that was never true may not name the lock that the user meant. */
static void report_idle_terms(struct lock_run *run)
{
	struct lock_seen *seen = mmap(NULL, sizeof(*seen), PROT_READ, MAP_SHARED, run->seen_map, 0);

	if (seen == MAP_FAILED) {
		pr_warning("lock_held: cannot tell which terms were never true: %m\n");
		return;
	}
	for (int i = 0; i < run->query.nr_terms; i++) {
		const struct lock_term *term = &run->query.terms[i];

		if (seen->held >> i & 1 || term->for_lists)
			continue;
		if (term->timed)
			pr_warning("%s: no sample found it held for such a time.\n"
				   "  A hold that began before perf has no start time.\n",
				   term->text);
		else if (run->plan.watched >> i & 1)
			pr_warning("%s: never seen taken, so the term was false in every sample.\n"
				   "  It was idle, was taken before perf started, or is not a lock.\n",
				   term->text);
		else
			pr_warning("%s: no sample found it held by the sampled task%s.\n",
				   term->text, term->contended ? " and awaited" : "");
	}
	munmap(seen, sizeof(*seen));
}

/* Say what the sources of @run have missed, stop them, and free it. */
void lock_run__delete(struct lock_run *run)
{
	bool report = run->in_use && run->seen_map >= 0;

	if (report) {
		report_source_losses(run);
		report_idle_terms(run);
	}
	for_each_lock_source(source, &run->sources) {
		if (source->terms && source->ops->stop)
			source->ops->stop(source, report);
	}
	if (run->seen_map >= 0)
		close(run->seen_map);
	if (run->plan.members_map >= 0)
		close(run->plan.members_map);
	strbuf_release(&run->event_losses);
	lock_query__exit(&run->query);
	free(run->early_filters);
	free(run);
}
