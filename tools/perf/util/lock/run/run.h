/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run is the state of one evlist's BPF filters, from option parsing until perf exits. A
 * source is one way to tell which locks are held; see source/source.h.
 *
 *   plan.c        chooses the sources for each term
 *   run.c         starts and stops those, and says what they missed
 *   entries.c     a filter's text -> an event's list of BPF entries
 *   program.c     loads an event's own copy of the filter program
 *   sampler.c     what the program must know of its event
 *   events.c      starts the filters of all events, and says what they missed
 *
 * The other files are for one sort of event or option each.
 */
#ifndef PERF_LOCK_RUN_RUN_H
#define PERF_LOCK_RUN_RUN_H

#include "util/strbuf.h"
#include "util/lock/query/term.h"

#include "plan.h"

struct evlist;
struct evsel;
struct record_opts;
struct sample_filter_bpf;

/**
 * struct lock_tracing - the filters of tracepoints, kprobes and uprobes
 * @per_event: the kernel has been seen to let such an event have a program of its own
 * @syscalls_checked: @syscalls_fail_open has been worked out
 * @syscalls_fail_open: the kernel keeps a system call's event if it skips the program
 * @has_witnesses: the event that witnesses are written to has been added
 * @holders: the descriptors of the events that keep our programs on their tracepoints
 * @nr_holders: of @holders
 */
struct lock_tracing {
	bool per_event;
	bool syscalls_checked;
	bool syscalls_fail_open;
	bool has_witnesses;
	int *holders;
	int nr_holders;
};

/**
 * struct lock_run - all state of one run; its evlist points to it
 * @early_filters: the texts of the filters that came before any event; they are in argv
 * @nr_early_filters: the number of @early_filters
 * @query: the lock terms of all events
 * @arch: of the running kernel, once the sources have started
 * @plan: how the terms are answered
 * @sources: what answers them
 * @seen_map: the descriptor of the map lock_seen while the sources run; or -1
 * @in_use: an open event has a filter, so there will be something to report
 * @event_losses: the part of the closing report that is about events
 * @tracing: see tracepoint.c
 * @off_cpu: the copy of the filter that runs at each context switch, or NULL
 * @hotplug: see hotplug.c; it belongs to the evlist
 */
struct lock_run {
	const char **early_filters;
	int nr_early_filters;
	struct lock_query query;
	const struct lock_arch *arch;
	struct lock_plan plan;
	struct lock_sources sources;
	int seen_map;
	bool in_use;
	struct strbuf event_losses;
	struct lock_tracing tracing;
	struct sample_filter_bpf *off_cpu;
	struct lock_hotplug *hotplug;
};

/* run.c */
struct lock_run *lock_run__new(void);
bool lock_run__is_privileged(void);
int lock_run__start_planned(struct lock_run *run, struct lock_kernel *kernel);
int lock_run__start_sources(struct lock_run *run);
int lock_run__share_maps(struct lock_run *run, struct bpf_object *object);
int lock_run__share(struct lock_run *run, struct sample_filter_bpf *skel);
void lock_run__delete(struct lock_run *run);

/* events.c */
int lock_run__start(struct evlist *evlist, const struct record_opts *opts);
void lock_run__note_event_losses(struct evlist *evlist);
void lock_run__finish(struct lock_run *run);

/* tracepoint.c */
int lock_tracing__load(struct evsel *evsel, const struct record_opts *opts);
bool lock_tracing__fails_open(struct evsel *evsel);
void lock_tracing__exit(struct lock_tracing *tracing);

/* witness.c */
int lock_witnesses__add(struct evlist *evlist);

/* hotplug.c */
int lock_hotplug__watch(struct evlist *evlist);
void lock_hotplug__process(struct lock_hotplug *hotplug);

#endif /* PERF_LOCK_RUN_RUN_H */
