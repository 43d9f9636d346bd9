/* SPDX-License-Identifier: GPL-2.0 */
/* Where perf's commands call into the lists of held locks that --held-locks records. */
#ifndef PERF_LOCK_COMMAND_HELD_LOCKS_H
#define PERF_LOCK_COMMAND_HELD_LOCKS_H

#include "util/lock/report/list.h"

#include "filter-option.h"

struct evlist;
struct evsel;
struct perf_sample;
struct perf_session;
struct record_opts;
struct sort_entry;
union perf_event;

/* held-locks-record.c */
#ifdef HAVE_BPF_SKEL
int held_locks__prepare_record(struct record_opts *opts, struct evlist *evlist);
#else
#define held_locks__prepare_record(opts, ...) \
	((opts)->held_locks ? filter_option__unsupported("--held-locks") : 0)
#endif

/* held-locks-session.c */
bool evsel__is_held_locks(const struct evsel *evsel);
int held_locks__join(struct perf_session *session);
int held_locks__require(struct perf_session *session, bool required);
bool held_locks__take_list(struct perf_session *session, union perf_event *event);
void held_locks__attach(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample);
void held_locks__detach(struct perf_sample *sample);
void held_locks__finish(struct perf_session *session);

/* held-locks-sort.c */
bool held_locks__sorted_by(void);
int held_locks__refuse_sorting(void);

extern struct sort_entry sort_held_lock;

#endif /* PERF_LOCK_COMMAND_HELD_LOCKS_H */
