/* SPDX-License-Identifier: GPL-2.0 */
/* The lock terms of a run as BPF programs get them. */
#ifndef PERF_BPF_SKEL_LOCK_QUERY_H
#define PERF_BPF_SKEL_LOCK_QUERY_H

/* A term is one lock_held() or lock_contended(). A set of terms is a bit mask. */
#define LOCK_MAX_TERMS	16

/**
 * struct lock_bpf_term - which held locks make a term true
 * @addr: only the lock at this address; 0 for any
 * @cache: only locks in the slab cache at this address; 0 for any
 * @holds: only these holds
 * @class: only locks of this enum lock_class_id; 0 for any
 * @contended: only while some task waits for the lock
 */
struct lock_bpf_term {
	__u64 addr;
	__u64 cache;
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
 */
struct lock_bpf_query {
	struct lock_bpf_term terms[LOCK_MAX_TERMS];
	__u32 nr_terms;
	__u32 untyped;
	__u32 from_lists;
};

#endif /* PERF_BPF_SKEL_LOCK_QUERY_H */
