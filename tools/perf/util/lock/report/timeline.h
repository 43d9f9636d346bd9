/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A timeline in Chrome's Trace Event Format, which Perfetto opens: a track for each thread, with
 * slices of time on it, and arrows between those. Slices may come in any order, and more than once.
 */
#ifndef PERF_LOCK_REPORT_TIMELINE_H
#define PERF_LOCK_REPORT_TIMELINE_H

#include <stdio.h>

#include "util/hashmap.h"

#include "named.h"

/* What a slice shows. Of two that are equally long, the earlier here is drawn above the later. */
enum slice_type {
	SLICE_HOLD,
	SLICE_WAIT,
	/* The thread has been woken to take a lock, and does not have it yet. */
	SLICE_WOKEN,
	/* What a holder does. It is drawn only below a hold. */
	SLICE_STATE,
};

/**
 * struct timeline_slice - something that a thread did, as it is added
 * @task: the thread, with its stack if that is known
 * @type: what it did
 * @lock: that is held or awaited; NULL for a state
 * @state: its name
 * @start_ns: by CLOCK_MONOTONIC
 * @end_ns: likewise
 */
struct timeline_slice {
	const struct lock_task *task;
	enum slice_type type;
	const struct named_lock *lock;
	const char *state;
	s64 start_ns;
	s64 end_ns;
};

/**
 * struct lock_timeline - all of that, in bounded memory
 * @items: slices and arrows
 * @nr: of @items
 * @threads: from an id to the track of that task
 * @texts: the strings that the two point to
 * @bytes: that @texts takes
 * @nr_dropped: the slices and arrows that there was no room for
 * @err: 0 or -ENOMEM
 */
struct lock_timeline {
	struct timeline_item *items;
	size_t nr;
	struct hashmap threads;
	struct hashmap texts;
	size_t bytes;
	u64 nr_dropped;
	int err;
};

void lock_timeline__init(struct lock_timeline *timeline);
void lock_timeline__add(struct lock_timeline *timeline, const struct timeline_slice *slice);
void lock_timeline__add_arrow(struct lock_timeline *timeline, const struct lock_task *from,
			      s64 released_ns, const struct lock_task *to, s64 woken_ns);
int lock_timeline__print(struct lock_timeline *timeline, FILE *out);
void lock_timeline__exit(struct lock_timeline *timeline);

#endif /* PERF_LOCK_REPORT_TIMELINE_H */
