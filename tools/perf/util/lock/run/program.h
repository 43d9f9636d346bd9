/* SPDX-License-Identifier: GPL-2.0 */
/* The programs of sample_filter.bpf.c, and the events that they are for. */
#ifndef PERF_LOCK_RUN_PROGRAM_H
#define PERF_LOCK_RUN_PROGRAM_H

#include <stdbool.h>
#include <linux/types.h>

struct evlist;
struct evsel;
struct perf_bpf_filter_entry;
struct record_opts;
struct sample_filter_bpf;

/* The config1 of the bpf-output event of witness.c: "WIT1". Its samples reach no file. */
#define FILTER_WITNESS_FORMAT	0x31544957

/* Where a filter runs. */
enum filter_program {
	/* In the overflow handler of its own event. */
	FILTER_ON_EVENT,
	/* On the event's tracepoint, for all who listen to it. */
	FILTER_ON_TRACEPOINT,
	/* On the event's kprobe or uprobe, likewise. */
	FILTER_ON_PROBE,
	/* As FILTER_ON_TRACEPOINT, but it also marks each hit that it keeps; see witness.c. */
	FILTER_WITH_WITNESS,
	/* At each context switch. */
	FILTER_ON_SWITCH,
};

/* In bpf-filter.c. */
int perf_bpf_filter__entries(struct evsel *evsel, struct perf_bpf_filter_entry *entry);

/* program.c */
struct sample_filter_bpf *perf_bpf_filter__open(void);
int perf_bpf_filter__verify(struct sample_filter_bpf *skel, const char *name);
struct sample_filter_bpf *perf_bpf_filter__load_copy(struct evsel *evsel,
						     enum filter_program which);
int perf_bpf_filter__load_program(struct evsel *evsel, enum filter_program which);
int perf_bpf_filter__load(struct evsel *evsel);
int perf_bpf_filter__attach_program(struct evsel *evsel, int program);
int perf_bpf_filter__attach(struct evsel *evsel);
int perf_bpf_filter__connect(struct evlist *evlist);
u64 perf_bpf_filter__misses(struct evsel *evsel);
bool evsel__writes_lists(struct evsel *evsel);
bool evsel__needs_locks(struct evsel *evsel);

/* pin.c */
int perf_bpf_filter__pin_all(struct sample_filter_bpf *skel, const char *path);
int perf_bpf_filter__unpin_all(struct sample_filter_bpf *skel, const char *path);

/* sampler.c */
bool evsel__is_in_system(struct evsel *evsel, const char *system);
bool evsel__will_overwrite(struct evsel *evsel, const struct record_opts *opts);
int evsel__set_sampler(struct evsel *evsel, struct sample_filter_bpf *skel);

#endif /* PERF_LOCK_RUN_PROGRAM_H */
