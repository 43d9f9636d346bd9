/* SPDX-License-Identifier: GPL-2.0 */
/* The lock terms of a run as BPF programs get them. */
#ifndef PERF_BPF_SKEL_LOCK_QUERY_H
#define PERF_BPF_SKEL_LOCK_QUERY_H

/* A term is one lock_held() or its like. A set of terms is a bit mask. */
#define LOCK_MAX_TERMS	16
/* The most functions of one name that a term can stand for. */
#define LOCK_MAX_NAMESAKES	4

/* The numbers from @first on, of which there are @count. */
struct lock_range {
	__u64 first;
	__u64 count;
};

/**
 * struct lock_bpf_term - which held locks make a term true
 * @addr: only the lock at this address; 0 for any
 * @cache: only locks in the slab cache at this address; 0 for any
 * @min_ns: only once the lock has been held for this long
 * @max_ns: only until it has been held for this long; 0 for ever
 * @namesakes: only locks whose namesake_of() is in one of these; all 0 for any
 * @offset: with @cache, only locks at 1 less than this offset in their object; 0 for any
 * @holds: only these holds
 * @class: only locks of this enum lock_class_id; 0 for any
 * @contended: only while some task waits for the lock
 */
struct lock_bpf_term {
	__u64 addr;
	__u64 cache;
	__u64 min_ns;
	__u64 max_ns;
	struct lock_range namesakes[LOCK_MAX_NAMESAKES];
	__u32 offset;
	__u32 holds;
	__u32 class;
	__u32 contended;
};

/**
 * struct lock_bpf_query - the terms, as load-time constants
 * @terms: indexed by the part of a PBF_TERM_LOCK_HELD entry
 * @nr_terms: 0 in a filter that has no lock term
 * @untyped: the terms that name a lock whose kind is known only to be one of several
 * @from_lists: the terms that are answered from a list of the locks that are held
 * @timed: the lists say when each lock was acquired
 * @timed_since: that is known for the locks acquired after this, by CLOCK_MONOTONIC
 * @ips_below: the lists say where the locks at lower addresses were acquired; 0 for none
 * @code_start: if so, the lowest address that the code of the kernel or a module can have
 * @by_namesake: the terms that have namesakes
 */
struct lock_bpf_query {
	struct lock_bpf_term terms[LOCK_MAX_TERMS];
	__u32 nr_terms;
	__u32 untyped;
	__u32 from_lists;
	__u32 timed;
	__u64 timed_since;
	__u64 ips_below;
	__u64 code_start;
	__u32 by_namesake;
};

#endif /* PERF_BPF_SKEL_LOCK_QUERY_H */
