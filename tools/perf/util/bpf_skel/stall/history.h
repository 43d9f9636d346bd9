/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a task has done lately, in a fixed amount of memory. BPF keeps this for every task, as a
 * lock's reader is known only once it lets go, and user space gets a copy of a holder's. A
 * "span" is a stretch of time that the task spent in one enum stall_state.
 *
 * Detail fades with age. Think of time as a ruler, with a line at each multiple of a short
 * unit, and a longer line at each multiple of 2, 4, 8 and so on of it. That exponent is the
 * line's level. A span is remembered if it crosses a line, and each level remembers the spans
 * across its last four lines. So the gaps are never longer than a quarter of their age.
 */
#ifndef PERF_BPF_SKEL_STALL_HISTORY_H
#define PERF_BPF_SKEL_STALL_HISTORY_H

#include "records.h"

#define HISTORY_LEVELS		14
#define HISTORY_LINES		4
#define HISTORY_PLACES		5
/* Ring N of the samples keeps every (4 ^ N)th. */
#define HISTORY_SAMPLE_RINGS	4
#define HISTORY_SAMPLES		16

/**
 * struct stall_clocks - a task's time by state, up to the start of what it is doing now
 * @since: when it last got or left a CPU; 0 if it has done neither since perf started
 * @ns: its time in each state from @first to @since
 * @first: when it was created, or perf started
 * @woken: its last wake-up
 * @running: it is on a CPU
 * @slept: it last left its CPU to sleep
 */
struct stall_clocks {
	__u64 since;
	__u64 ns[STALL_NR_STATES];
	__u64 first;
	__u64 woken;
	__u32 running;
	__u32 slept;
};

/**
 * struct stall_span - a span that crossed a line
 * @end: of the span
 * @length_state: its length times STALL_NR_STATES, plus its state
 * @ns: the task's clocks at @end, but for the last state. That has the rest of the time.
 */
struct stall_span {
	__u64 end;
	__u64 length_state;
	__u64 ns[STALL_NR_STATES - 1];
};

/**
 * struct stall_place - where a task was for a while
 * @start: when it left its CPU, or the start of the period that a sample stands for
 * @ns: how long it was then in each state, in their order
 * @rival: a task that had the CPU while this one was runnable
 * @rival_ns: for how long, at least
 * @frames: where it was
 */
struct stall_place {
	__u64 start;
	__u64 ns[STALL_NR_STATES];
	struct lock_task_record rival;
	__u64 rival_ns;
	struct stall_frames frames;
};

struct stall_sample {
	__u64 time;
	__u64 ip;
};

/**
 * struct stall_history - all that is remembered of a task
 * @clocks: its time by state
 * @spans: in no order. Those that ended before @clocks.first are of some earlier task.
 * @places: likewise. They are taken only while some task has been waiting for a lock.
 * @samples: likewise; where it was at the ticks that found it running
 */
struct stall_history {
	struct stall_clocks clocks;
	struct stall_span spans[HISTORY_LEVELS * HISTORY_LINES];
	struct stall_place places[HISTORY_PLACES];
	struct stall_sample samples[HISTORY_SAMPLE_RINGS][HISTORY_SAMPLES];
};

/**
 * struct stall_history_record - a copy of a task's history
 * @task: whose it is
 * @now: what the task has done since @history.clocks.since, with no kernel frames
 * @history: the copy. It can be torn, as the task may have been switched meanwhile.
 */
struct stall_history_record {
	struct lock_task_record task;
	struct stall_place now;
	struct stall_history history;
};

static __always_inline __u64 stall_ns_sum(const __u64 *ns)
{
	return ns[STALL_RUNNING] + ns[STALL_ASLEEP] + ns[STALL_THROTTLED] + ns[STALL_RUNNABLE];
}

#endif /* PERF_BPF_SKEL_STALL_HISTORY_H */
