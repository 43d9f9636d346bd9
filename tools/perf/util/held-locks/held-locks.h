/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The locks that were held at each sample.
 *
 *   held-record.c  perf record --held-locks
 *   held-join.c    gives each sample of a file its list
 *   held-show.c    names, the field of perf script, and the sort key
 */
#ifndef PERF_UTIL_HELD_LOCKS_H
#define PERF_UTIL_HELD_LOCKS_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/compiler.h>
#include <linux/list.h>
#include <linux/types.h>

#include "util/bpf_skel/lock-record.h"

struct evlist;
struct evsel;
struct perf_sample;
struct perf_session;
struct record_opts;
struct sort_entry;
union perf_event;

/**
 * struct held_lock - one lock of a list
 * @name: the same pointer for the same name, for as long as perf runs
 * @type: likewise, as a filter would spell it, with ":R" for a reader
 * @targets: as in struct held_lock_record
 * @flags: likewise
 */
struct held_lock {
	const char *name;
	const char *type;
	u16 targets;
	u8 flags;
};

/* Outermost first. The rest is for held-join.c. */
struct held_locks {
	struct list_head node;
	u64 time;
	u32 cpu;
	u32 tid;
	int nr;
	struct held_lock locks[];
};

#ifdef HAVE_BPF_SKEL
int held_locks__prepare_record(struct record_opts *opts, struct evlist *evlist);
#else
#define held_locks__prepare_record(opts, ...)	((opts)->held_locks ? -EOPNOTSUPP : 0)
#endif

bool evsel__is_held_locks(const struct evsel *evsel);
int held_locks__join(struct perf_session *session);
int held_locks__require(struct perf_session *session, bool required);
bool held_locks__take_list(struct perf_session *session, union perf_event *event);
void held_locks__attach(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample);
void held_locks__detach(struct perf_sample *sample);
void held_locks__finish(struct perf_session *session);

int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record, bool rt);
int held_locks__fprintf(const struct held_locks *list, FILE *out);
const char *held_locks__innermost(const struct held_locks *list);
bool held_locks__sorted_by(void);
int held_locks__refuse_sorting(void);

extern struct sort_entry sort_held_lock;

#endif /* PERF_UTIL_HELD_LOCKS_H */
