/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Works out which lock terms (see query.h) are true for a sample, by asking the sources (see
 * sources.h). This runs in a filter: in any context up to NMI. It writes only this CPU's struct
 * lock_sample, struct lock_seen, and stale entries in the hooks' lists.
 */
#ifndef PERF_BPF_SKEL_LOCK_SAMPLE_H
#define PERF_BPF_SKEL_LOCK_SAMPLE_H

#include "sample-map.h"
#include "source-owner.h"
#include "source-rcu.h"
#include "source-tracker.h"
#include "source-hooks.h"
#include "terms.h"

/* Ask the sources that answer a term directly whether term @i is true. */
static __always_inline bool sources_match(__u32 i, __u32 sampler)
{
	if (owner_source_matches(i))
		return true;
	if (rcu_source_matches(i, sampler))
		return true;
	return false;
}

/* Ask the sources that keep a list of held locks to put it in @sample. */
static __always_inline void sources_list(struct lock_sample *sample, __u32 sampler)
{
	tracker_source_list(sample, sampler);
	hooks_source_list(sampler);
}

struct list_matching {
	struct lock_sample *sample;
	__u64 ignored_holds;
};

static long match_step(__u64 i, struct list_matching *matching)
{
	struct lock_sample *sample = matching->sample;
	__u64 lock, namesake = 0;
	__u32 hold;

	if (i >= LOCK_MAX_HELD)
		return 1;
	hold = sample->holds[i].hold % LOCK_NR_HOLDS;
	lock = sample->holds[i].lock;
	if (matching->ignored_holds >> hold & 1)
		return 0;
	if (lock_query.by_namesake)
		namesake = namesake_of(member_of_hold(hold, lock), lock_class_of(hold, lock), lock,
				       sample->ips[i]);
	sample->terms |= lock_terms_of(hold, lock, time_held(sample, i), namesake);
	return 0;
}

/* Fill in the list of held locks of @sample, without the @sampler_lock on top of it. */
static __always_inline void read_list(struct lock_sample *sample, __u32 sampler, __u64 sampler_lock)
{
	__u64 last;

	sources_list(sample, sampler);
	last = sample->nr - 1ULL;
	if (sampler_lock && last < LOCK_MAX_HELD && sample->holds[last].lock == sampler_lock)
		sample->nr = last;
}

/* Set the terms of @sample that its list makes true. The @direct terms are true without it. */
static __always_inline void match_list(struct lock_sample *sample, struct lock_seen *seen,
				       __u32 sampler, __u32 direct)
{
	__u32 ignored_holds = sampler & SAMPLER_OFF_CPU ? lock_layouts.spinning : 0;
	struct list_matching matching = { sample, ignored_holds };

	bpf_loop(sample->nr, match_step, &matching, 0);
	sample->unlisted = direct & ~sample->terms;
	set_bits(&seen->in_list, sample->terms);
}

/**
 * lock_terms_true - fill in this CPU's struct lock_sample
 * @sampler: SAMPLER_* flags
 * @sampler_lock: a lock that the sampler holds and the sampled code does not, or 0
 *
 * Return: the terms that are true.
 */
__noinline int lock_terms_true(__u32 sampler, __u64 sampler_lock)
{
	struct lock_sample *sample = get_lock_sample();
	struct lock_seen *seen = get_seen();
	__u32 direct = 0;

	if (!sample || !seen)
		return 0;
	sample->nr = 0;
	sample->terms = 0;
	sample->unlisted = 0;
	if (sampler & SAMPLER_WAS_IN_USER)
		return 0;
	if (lock_query.from_lists)
		read_list(sample, sampler, sampler_lock);
	/*
	 * If the task is in user space, do not read @sample again. The program of a uprobe or a
	 * system call is preemptible, so another task's sample may have replaced it by now.
	 */
	if (sampler & SAMPLER_IN_USER)
		return 0;

	for (__u32 i = 0; i < LOCK_MAX_TERMS && i < lock_query.nr_terms; i++) {
		if (sources_match(i, sampler))
			direct |= 1 << i;
	}
	if (lock_query.from_lists)
		match_list(sample, seen, sampler, direct);
	sample->terms |= direct;
	set_bits(&seen->held, sample->terms);
	return sample->terms;
}

#endif /* PERF_BPF_SKEL_LOCK_SAMPLE_H */
