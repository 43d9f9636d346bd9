// SPDX-License-Identifier: GPL-2.0
/* See stall-holder.h. */
#include <string.h>
#include <linux/kernel.h>

#include "stall-holder.h"

/* The earliest, and so most detailed, history of the task @id that goes up to @time; or NULL. */
static const struct stall_history_record *history_at(const struct stall_maker *maker, s64 id,
						     u64 time)
{
	const struct stall_history_record *history, *found = NULL;

	for_each_stall_record(history, maker->records, STALL_RECORD_HISTORY, id) {
		if (history->now.start + stall_ns_sum(history->now.ns) < time)
			break;
		found = history;
	}
	return found;
}

/*
 * The turn and the history each give the least time that a state can have had. They can disagree
 * on when the task was throttled, as BPF works that out afresh for each. Then only the history,
 * which is the later of the two, counts.
 */
static void add_times(struct stall_holder *holder, const struct stall_share *share,
		      const struct stall_history_record *history)
{
	struct stall_period turn = { share->turn.start, share->turn.end };
	u64 by_turn[STALL_NR_STATES] = {}, by_history[STALL_NR_STATES] = {}, sum = 0;

	stall_times__within(by_turn, share->turn.ns, turn, share->period);
	if (history)
		stall_history__times(history, share->period, by_history);
	for (int state = 0; state < STALL_NR_STATES; state++)
		sum += max(by_turn[state], by_history[state]);
	if (sum > share->period.end - share->period.start)
		memset(by_turn, 0, sizeof(by_turn));
	for (int state = 0; state < STALL_NR_STATES; state++)
		holder->ns[state] += max(by_turn[state], by_history[state]);
}

struct spanning {
	struct stall_holder *holder;
	struct stall *stall;
};

/* A stall_span_fn. */
static void add_span(void *arg, enum stall_state state, struct stall_period span)
{
	struct spanning *to = arg;

	stall_holder__add_span(to->holder, to->stall, state, span.start, span.end);
}

static void add_spans(struct spanning to, const struct stall_share *share,
		      const struct stall_history_record *history)
{
	const struct stall_turn_record *turn = &share->turn;

	stall_holder__add_span(to.holder, to.stall, SPAN_OF_HOLD, share->period.start,
			       share->period.end);
	for (int state = 0; state < STALL_NR_STATES; state++) {
		if (turn->ns[state] == turn->end - turn->start) {
			add_span(&to, state, share->period);
			return;
		}
	}
	if (history)
		stall_history__spans(history, share->period, add_span, &to);
}

/* Choose the state of @holder, or forget its times if they tell of less than half of its share. */
static void choose_state(struct stall_holder *holder)
{
	s64 sum = 0;

	holder->state = 0;
	for (int state = 0; state < STALL_NR_STATES; state++) {
		sum += holder->ns[state];
		if (holder->ns[state] > holder->ns[holder->state])
			holder->state = state;
	}
	if (sum && sum >= holder->held_ns / 2)
		return;
	holder->state = LOCK_UNKNOWN;
	for (int state = 0; state < STALL_NR_STATES; state++)
		holder->ns[state] = LOCK_UNKNOWN;
}

/**
 * struct best_place - where a holder spent most time in its state, of the places seen so far
 * @frames: its stack there
 * @ns: for how long
 * @rival: the task that had the CPU for longest while the holder was runnable
 * @rival_ns: for how long
 */
struct best_place {
	struct stall_frames frames;
	u64 ns;
	const struct lock_task_record *rival;
	u64 rival_ns;
};

static void weigh_place(struct best_place *best, const struct stall_place *place,
			enum stall_state state, struct stall_period period)
{
	u64 ns = stall_place__time_in(place, state, period);
	u64 runnable = stall_place__time_in(place, STALL_RUNNABLE, period);
	/* This much of the rival's time may have been outside the period. */
	u64 outside = place->ns[STALL_RUNNABLE] - runnable;

	if (ns > best->ns && (place->frames.kernel[0] || place->frames.user[0])) {
		best->frames = place->frames;
		best->ns = ns;
	}
	if (place->rival_ns > outside + best->rival_ns) {
		best->rival = &place->rival;
		best->rival_ns = place->rival_ns - outside;
	}
}

static void weigh_history(struct best_place *best, const struct stall_maker *maker,
			  const struct stall_history_record *history,
			  const struct stall_holder *holder, struct stall_period period)
{
	struct stall_place now = history->now;
	const struct stall_stack_record *stack;

	for (int i = 0; i < HISTORY_PLACES; i++) {
		if (history->history.places[i].start >= history->history.clocks.first)
			weigh_place(best, &history->history.places[i], holder->state, period);
	}
	if (now.ns[STALL_RUNNING])
		return;

	/* The task was still off its CPU, so its stack came in a record of its own. */
	for_each_stall_record(stack, maker->records, STALL_RECORD_STACK, holder->task.id) {
		if (stack->time >= now.start && stack->since <= now.start &&
		    (stack->since == now.start || now.start == history->history.clocks.first))
			now.frames = stack->frames;
	}
	weigh_place(best, &now, holder->state, period);
	if (best->rival == &now.rival)
		best->rival = &history->now.rival;
}

static bool is_in_shares(u64 time, const struct stall_share *shares, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		if (time >= shares[i].period.start && time < shares[i].period.end)
			return true;
	}
	return false;
}

/* Fill in the functions that the samples in @shares found @holder in most often. */
static void count_functions(struct stall_holder *holder, const struct stall_maker *maker,
			    const struct stall_history_record *history,
			    const struct stall_share *shares, size_t nr)
{
	const struct stall_sample *samples = stall_history__samples(history, shares->period.start);
	struct lock_namer *namer = maker->namer;
	const char *names[HISTORY_SAMPLES];
	int counts[HISTORY_SAMPLES] = {}, nr_names = 0, total = 0, n;

	for (int i = 0; i < HISTORY_SAMPLES; i++) {
		const char *name = NULL;

		if (!is_in_shares(samples[i].time, shares, nr))
			continue;
		if ((s64)samples[i].ip < 0)
			name = namer->function(namer, samples[i].ip);
		else if (maker->stack_flags & STACK_WITH_USER)
			name = namer->user_function(namer, holder->task.pid, samples[i].ip);
		names[nr_names] = name ?: UNKNOWN_FUNCTION;
		for (n = 0; strcmp(names[n], names[nr_names]); n++)
			;
		nr_names += n == nr_names;
		counts[n]++;
		total++;
	}
	for (int rank = 0; rank < STALL_TOP_FUNCTIONS && rank < nr_names; rank++) {
		int top = 0;

		for (n = 0; n < nr_names; n++)
			top = counts[n] > counts[top] ? n : top;
		holder->functions[rank].name = stall__strdup(maker->stall, names[top]);
		holder->functions[rank].percent = 100 * counts[top] / total;
		counts[top] = 0;
	}
}

/*
 * Describe the task that had the @nr @shares, earliest first, of a wait. This leaves out what the
 * task itself waited for. Return NULL if memory runs out.
 */
struct stall_holder *stall_holder__make(const struct stall_maker *maker,
					const struct stall_share *shares, size_t nr)
{
	struct stall_holder *holder = stall__new_holder(maker->stall, shares->turn.role);
	const struct stall_history_record *history = NULL;
	struct best_place best = {};

	if (!holder)
		return NULL;
	lock_task__name(&holder->task, &maker->stall->memory, maker->namer,
			&shares[nr - 1].turn.task);
	holder->held_ns = 0;
	memset(holder->ns, 0, sizeof(holder->ns));
	for (const struct stall_share *share = shares; share < shares + nr; share++) {
		holder->held_ns += share->period.end - share->period.start;
		if (share->turn.role == ROLE_READER && share->turn.readers)
			holder->readers = max(holder->readers, (s64)share->turn.readers);
		history = history_at(maker, holder->task.id, share->period.end);
		add_times(holder, share, history);
		add_spans((struct spanning){ holder, maker->stall }, share, history);
	}
	history = NULL;
	choose_state(holder);
	if (holder->state == LOCK_UNKNOWN)
		return holder;

	for (const struct stall_share *share = shares; share < shares + nr; share++) {
		history = history_at(maker, holder->task.id, share->period.end) ?: history;
		if (history)
			weigh_history(&best, maker, history, holder, share->period);
	}
	if (best.ns)
		stall_stack__name(&holder->task, maker->stall, maker->namer, &best.frames,
				  maker->stack_flags |
				  (holder->state == STALL_RUNNING ? STACK_OF_SAMPLE : 0) |
				  (holder->state == STALL_ASLEEP ? STACK_OF_SLEEPER : 0));
	if (best.rival && holder->state == STALL_RUNNABLE)
		holder->preempted_by = lock_task__new(maker->stall, maker->namer, best.rival);
	if (history && holder->state == STALL_RUNNING)
		count_functions(holder, maker, history, shares, nr);
	return holder;
}
