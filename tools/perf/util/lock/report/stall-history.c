// SPDX-License-Identifier: GPL-2.0
/*
 * Works out what a task did in some period from its history. That has gaps, for which only the sum
 * of each state is known. Nothing is estimated: a state is credited with the least that it can have
 * had, so the states can add up to less than the period.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "stall-history.h"

/* The clocks of the task at one @time. */
struct point {
	u64 time;
	__u64 ns[STALL_NR_STATES];
};

/* The ends of each span, the start of the clocks, and the ends of the states that it is in now. */
#define MAX_POINTS	(2 * HISTORY_LEVELS * HISTORY_LINES + 2 + STALL_NR_STATES)

/* A task spent @ns of @whole in each state. Add to @known the least of that which is in @part. */
void stall_times__within(u64 known[STALL_NR_STATES], const __u64 ns[STALL_NR_STATES],
			 struct stall_period whole, struct stall_period part)
{
	u64 length = whole.end - whole.start, outside;

	/* Another CPU's clocks can be read while they change, and then have too much time. */
	for (int state = 0; state < STALL_NR_STATES; state++) {
		if (ns[state] > length)
			return;
	}
	outside = max(length, (u64)stall_ns_sum(ns)) - stall_period__overlap(whole, part);
	for (int state = 0; state < STALL_NR_STATES; state++) {
		if (ns[state] > outside)
			known[state] += ns[state] - outside;
	}
}

static int by_time(const void *left, const void *right)
{
	u64 a = ((const struct point *)left)->time, b = ((const struct point *)right)->time;

	return (a > b) - (a < b);
}

/* Can a task have had the clocks of @point before it had @clocks? A negative time is huge here. */
static bool is_possible(const struct point *point, const struct stall_clocks *clocks)
{
	for (int state = 0; state < STALL_NR_STATES; state++) {
		if (point->ns[state] > clocks->ns[state])
			return false;
	}
	return true;
}

/* Fill in @points, earliest first, and return how many there are. */
static int list_points(const struct stall_history_record *record, struct point *points)
{
	const struct stall_clocks *clocks = &record->history.clocks;
	struct point point = { .time = clocks->first };
	int nr = 0;

	points[nr++] = point;
	for (size_t i = 0; i < ARRAY_SIZE(record->history.spans); i++) {
		const struct stall_span *span = &record->history.spans[i];
		u64 length = span->length_state / STALL_NR_STATES;
		struct point start;

		if (span->end <= clocks->first || span->end > clocks->since)
			continue;
		point = (struct point){ .time = span->end };
		memcpy(point.ns, span->ns, sizeof(span->ns));
		point.ns[STALL_NR_STATES - 1] = span->end - clocks->first - stall_ns_sum(point.ns);
		start = point;
		start.time -= length;
		start.ns[span->length_state % STALL_NR_STATES] -= length;
		/* The span may have been copied while it was being replaced. */
		if (is_possible(&start, clocks) && is_possible(&point, clocks)) {
			points[nr++] = start;
			points[nr++] = point;
		}
	}

	point.time = clocks->since;
	memcpy(point.ns, clocks->ns, sizeof(point.ns));
	points[nr++] = point;
	for (int state = 0; state < STALL_NR_STATES; state++) {
		point.time += record->now.ns[state];
		point.ns[state] += record->now.ns[state];
		points[nr++] = point;
	}
	qsort(points, nr, sizeof(*points), by_time);
	return nr;
}

/* Add to @known what the task of @record is known to have spent of @period in each state. */
void stall_history__times(const struct stall_history_record *record, struct stall_period period,
			  u64 known[STALL_NR_STATES])
{
	struct point points[MAX_POINTS];
	int nr = list_points(record, points);

	for (const struct point *point = points + 1; point < points + nr; point++) {
		struct stall_period gap = { point[-1].time, point->time };
		__u64 ns[STALL_NR_STATES];

		for (int state = 0; state < STALL_NR_STATES; state++)
			ns[state] = point->ns[state] - point[-1].ns[state];
		if (stall_ns_sum(ns) == gap.end - gap.start)
			stall_times__within(known, ns, gap, period);
	}
}

/* Call @fn for each stretch of @period that the task is known to have spent in one state. */
void stall_history__spans(const struct stall_history_record *record, struct stall_period period,
			  stall_span_fn fn, void *arg)
{
	struct point points[MAX_POINTS];
	int nr = list_points(record, points);

	for (const struct point *point = points + 1; point < points + nr; point++) {
		struct stall_period gap = { point[-1].time, point->time };

		for (int state = 0; stall_period__overlap(gap, period) && state < STALL_NR_STATES;
		     state++) {
			if (point->ns[state] - point[-1].ns[state] == gap.end - gap.start)
				fn(arg, state, stall_period__clip(gap, period));
		}
	}
}

/* For how much of @period the task was at @place, and in @state. */
u64 stall_place__time_in(const struct stall_place *place, enum stall_state state,
			 struct stall_period period)
{
	struct stall_period span = { .end = place->start };

	for (int i = 0; i <= (int)state; i++)
		span = (struct stall_period){ span.end, span.end + place->ns[i] };
	/* A sample stands for the time before it, but is of the task's last moment in that time. */
	if (state == STALL_RUNNING && span.end > period.end)
		return 0;
	return stall_period__overlap(span, period);
}

/* The densest ring of samples that goes back to @since, or else the one that goes furthest. */
const struct stall_sample *stall_history__samples(const struct stall_history_record *record,
						  u64 since)
{
	int ring;

	for (ring = 0; ring < HISTORY_SAMPLE_RINGS - 1; ring++) {
		for (int i = 0; i < HISTORY_SAMPLES; i++) {
			if (record->history.samples[ring][i].time <= since)
				return record->history.samples[ring];
		}
	}
	return record->history.samples[ring];
}
