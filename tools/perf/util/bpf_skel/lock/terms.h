/* SPDX-License-Identifier: GPL-2.0 */
/* Tells which lock terms (see query.h) one held lock makes true. This runs in any context. */
#ifndef PERF_BPF_SKEL_LOCK_TERMS_H
#define PERF_BPF_SKEL_LOCK_TERMS_H

#include "container.h"
#include "fields.h"
#include "member.h"

/* This is set in the length of a hold that began before holds were timed. */
#define NS_OR_MORE	(1ULL << 63)

/* For how long lock @i of @sample has been held, or 0 if the query is not timed. */
static __always_inline __u64 time_held(struct lock_sample *sample, __u64 i)
{
	__u64 known;

	if (!lock_query.timed)
		return 0;
	known = bpf_ktime_get_ns() - lock_query.timed_since;
	return sample->times[i].ns > known ? known | NS_OR_MORE : sample->times[i].ns;
}

static __always_inline bool has_namesake(const volatile struct lock_bpf_term *term, __u64 namesake)
{
	for (int i = 0; i < LOCK_MAX_NAMESAKES && term->namesakes[i].count; i++) {
		if (namesake - term->namesakes[i].first < term->namesakes[i].count)
			return true;
	}
	return false;
}

/* Is term @i true if the sampled context has @hold on @lock, and has had for @ns? */
static __always_inline bool term_matches(__u32 i, __u32 hold, __u64 lock, __u64 ns, __u64 namesake)
{
	const volatile struct lock_bpf_term *term = &lock_query.terms[i];

	if (!(term->holds >> hold & 1) || (term->addr && term->addr != lock))
		return false;
	if (lock_query.timed && ((ns & ~NS_OR_MORE) < term->min_ns || ns > term->max_ns - 1))
		return false;
	if (term->class && lock_class_of(hold, lock) != term->class)
		return false;
	if (term->cache && lock_cache_of(lock) != term->cache)
		return false;
	if (term->offset && lock_offset_in(term->cache, lock) != term->offset - 1)
		return false;
	if (lock_query.by_namesake >> i & 1 && !has_namesake(term, namesake))
		return false;
	return !term->contended || lock_has_waiters(hold, lock);
}

/*
 * The first field of a sleeping lock can be its wait_lock, a raw spinlock, so both have one
 * address. A term is "untyped" if perf could not tell the kind of the lock at its address. Once
 * that lock has been seen held as another kind, the raw spinlock no longer makes the term true.
 * Return @terms without such terms.
 */
__noinline int lock_ignore_wait_lock(__u32 terms, __u32 hold)
{
	struct lock_seen *seen = get_seen();

	if (seen && hold != LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE))
		set_bits(&seen->not_raw, terms & lock_query.untyped);
	else if (seen)
		terms &= ~(lock_query.untyped & seen->not_raw);
	return terms;
}

/*
 * The terms that @hold on @lock for @ns makes true. Nothing here may branch on that set, or
 * the verifier walks the loop once for each value that the set can have.
 */
__noinline int lock_terms_of(__u32 hold, __u64 lock, __u64 ns, __u64 namesake)
{
	__u32 terms = 0;

	hold %= LOCK_NR_HOLDS;
	for (__u32 i = 0; i < LOCK_MAX_TERMS && i < lock_query.nr_terms; i++) {
		if (term_matches(i, hold, lock, ns, namesake))
			terms |= 1 << i;
	}
	return lock_query.untyped ? lock_ignore_wait_lock(terms, hold) : terms;
}

#endif /* PERF_BPF_SKEL_LOCK_TERMS_H */
