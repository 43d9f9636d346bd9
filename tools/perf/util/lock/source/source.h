/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source is one way to tell which locks are held. A lock term is one lock_held() or
 * its like. A hold is a kind of lock in one mode, such as an rwsem for reading.
 *
 * For each term, the planner (run/plan.c) asks the sources in order of cost, until every hold
 * that the term is about has a source. A source knows nothing of the other sources, nor of how
 * the term was spelt.
 */
#ifndef PERF_LOCK_SOURCE_SOURCE_H
#define PERF_LOCK_SOURCE_SOURCE_H

#include "util/lock/kernel/kernel.h"
#include "util/bpf_skel/lock/sources.h"

struct bpf_object;
struct hold_config;
struct lock_source;

/**
 * struct lock_plan - how the terms of a run are answered
 * @query: what is asked; BPF programs get this as lock_query
 * @layouts: where the kernel keeps things; they get this as lock_layouts
 * @configs: how each source works; they get this as lock_sources
 * @names: each term as it was typed, for messages
 * @watched: the terms for which struct lock_seen has every acquisition of the lock, and not
 *	     only those that a sample fell into
 * @told_of_inline_readers: the user knows that hooks do not see those of a percpu-rwsem
 * @told_of_vma_locks: likewise, that hooks do not see per-VMA locks
 * @no_tracker: set beforehand; do not use the kernel's lock tracker even if it is there
 * @members_map: while the sources run, the map of the names of locks if @layouts has any
 * @hold: set beforehand by perf lock hold, whose constants these are; otherwise NULL
 */
struct lock_plan {
	struct lock_bpf_query query;
	struct lock_layouts layouts;
	struct lock_source_configs configs;
	const char *names[LOCK_MAX_TERMS];
	u32 watched;
	bool told_of_inline_readers;
	bool told_of_vma_locks;
	bool no_tracker;
	int members_map;
	const struct hold_config *hold;
};

/**
 * struct lock_question - one term, as the sources are asked about it
 * @number: of the term in the plan's query, which also says whether the lock must be of some
 *	    class or cache, or have waiters. A source that keeps no lists must test that itself.
 * @who: what a message about it starts with
 * @addr: the lock, or 0 if the term is about many
 * @holds: the set of holds that the term is about
 * @open: those of @holds that no source has dealt with yet
 * @any_kind: the term asks for whatever kinds there are, so one may be left out, with a warning
 * @any_mode: the term states no mode
 * @timed: the source must know when each hold began
 * @needs_ip: it must know where
 */
struct lock_question {
	int number;
	const char *who;
	u64 addr;
	u32 holds;
	u32 open;
	bool any_kind;
	bool any_mode;
	bool timed;
	bool needs_ip;
};

/*
 * The acquisitions and releases that the kernel @skipped a hook for, and those that were @unlisted.
 * How often another tracer has @rehooked a function, after which the kernel skips hooks uncounted.
 */
struct lock_source_losses {
	u64 skipped;
	u64 unlisted;
	u64 rehooked;
};

/**
 * struct lock_source_ops - one source. Only @name and @accept are required.
 * @name: what follows "answered by" in the output of -v
 * @cost: about how many instructions it adds to each lock and unlock on the machine
 * @keeps_lists: it lists the locks that are held, and does not answer terms one by one
 * @accept: takes the holds that it will answer out of @question->open, and notes them in its
 *	    part of the plan's configs. Returns 0, or a reported error that refuses the term.
 * @tune: completes its config, once all terms have been planned
 * @start: sets it going. @seen_map is the run's lock_seen. Returns 0 or a reported error.
 * @share: gives its maps to a @filter that is open and not yet loaded. Returns 0 or an error.
 * @report_losses: warns of what it has missed, and adds to *@overflows the acquisitions that
 *		   did not fit in a list. Returns 0, or an error with errno set.
 * @count_losses: adds what it has missed to @losses, and says nothing. Returns as @report_losses.
 * @stop: undoes @start, also if that failed half-way. If that is slow, it may @announce so.
 *
 * All but @accept are called only if the source has accepted some term.
 */
struct lock_source_ops {
	const char *name;
	int cost;
	bool keeps_lists;
	int (*accept)(struct lock_source *source, struct lock_kernel *kernel,
		      struct lock_question *question);
	void (*tune)(struct lock_source *source, struct lock_kernel *kernel);
	int (*start)(struct lock_source *source, struct lock_kernel *kernel, int seen_map);
	int (*share)(struct lock_source *source, struct bpf_object *filter);
	int (*report_losses)(struct lock_source *source, u64 *overflows);
	int (*count_losses)(struct lock_source *source, struct lock_source_losses *losses);
	void (*stop)(struct lock_source *source, bool announce);
};

/**
 * struct lock_source - one source in one run
 * @ops: which it is
 * @plan: of the run
 * @terms: the terms for which this source has accepted some hold
 * @priv: the source's private data, from @ops->start to @ops->stop
 */
struct lock_source {
	const struct lock_source_ops *ops;
	struct lock_plan *plan;
	u32 terms;
	void *priv;
};

#define LOCK_MAX_SOURCES	8

/* What a message about all of a run starts with. */
static inline const char *lock_plan__who(const struct lock_plan *plan)
{
	return plan->hold ? "perf lock hold" : "lock_held";
}

/* All sources of one run, cheapest first. */
struct lock_sources {
	struct lock_source all[LOCK_MAX_SOURCES];
	int nr;
};

#define for_each_lock_source(source, sources)					\
	for (struct lock_source *source = (sources)->all;			\
	     source < (sources)->all + (sources)->nr; source++)

extern const struct lock_source_ops lock_source_owner;
extern const struct lock_source_ops lock_source_rcu;
extern const struct lock_source_ops lock_source_tracker;
extern const struct lock_source_ops lock_source_hooks;

void lock_sources__init(struct lock_sources *sources, struct lock_plan *plan);

#endif /* PERF_LOCK_SOURCE_SOURCE_H */
