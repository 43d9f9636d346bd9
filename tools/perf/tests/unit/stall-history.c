// SPDX-License-Identifier: GPL-2.0
/* What a history says of a task, against a made-up task of which every nanosecond is known. */
#include "util/lock/report/stall-history.h"

#include "unit.h"
#include "kselftest_harness.h"

#define FIRST	1000
#define NR_KEPT	(HISTORY_LEVELS * HISTORY_LINES)

static struct stall_history_record record;
/* The task's state in each nanosecond from FIRST up to @now. */
static u8 truth[1 << 14];
static u64 now;

static u64 spend(int state)
{
	u64 length = 1 + unit__below(40);

	memset(truth + now, state, length);
	now += length;
	return length;
}

/* Live through @nr spans. If there is no room for them all, each replaces a random one. */
static void live(int nr)
{
	struct stall_clocks *clocks = &record.history.clocks;

	/* What is not replaced is left over from an earlier task. */
	for (int i = 0; i < NR_KEPT; i++)
		record.history.spans[i] = (struct stall_span){ FIRST - i, 4 * 9, { 9, 9, 9 } };
	*clocks = (struct stall_clocks){ .first = FIRST };
	now = FIRST;
	for (int i = 0; i < nr; i++) {
		int state = unit__below(STALL_NR_STATES);
		u64 length = spend(state);

		clocks->ns[state] += length;
		record.history.spans[nr > NR_KEPT ? unit__below(NR_KEPT) : i] = (struct stall_span){
			now, length * STALL_NR_STATES + state,
			{ clocks->ns[0], clocks->ns[1], clocks->ns[2] }
		};
	}
	record.now.start = clocks->since = now;
	for (int state = STALL_ASLEEP; state < STALL_NR_STATES; state++)
		record.now.ns[state] = spend(state);
}

static void expect_truth(struct __test_metadata *_metadata, u64 start, u64 end, bool exact)
{
	u64 known[STALL_NR_STATES] = {}, real[STALL_NR_STATES] = {};

	stall_history__times(&record, (struct stall_period){ start, end }, known);
	for (u64 time = start > FIRST ? start : FIRST; time < min(end, now); time++)
		real[truth[time]]++;
	for (int state = 0; state < STALL_NR_STATES; state++) {
		ASSERT_LE(known[state], real[state]);
		ASSERT_GE(known[state], exact ? real[state] : 0);
	}
}

/* The periods can start before the task did, and end after its history was copied. */
static void try_periods(struct __test_metadata *_metadata, bool exact)
{
	for (int i = 0; i < 20; i++) {
		u64 start = FIRST - 50 + unit__below(now - FIRST + 50);

		expect_truth(_metadata, start, start + unit__below(now + 50 - start), exact);
	}
}

TEST(exact_if_every_span_is_remembered)
{
	for (int round = 0; round < 200; round++) {
		live(round % (NR_KEPT + 1));
		try_periods(_metadata, true);
	}
}

TEST(never_more_than_the_truth)
{
	for (int round = 0; round < 200; round++) {
		live(NR_KEPT + 1 + round);
		try_periods(_metadata, false);
		/* The sums are kept across every gap. */
		expect_truth(_metadata, FIRST, now, true);
	}
}

/* One forgotten span between two others is known all the same, so nothing is lost here. */
TEST(a_torn_span_is_left_out)
{
	for (int round = 0; round < 200; round++) {
		struct stall_span *span = &record.history.spans[unit__below(30)];

		live(30);
		if (round % 2)
			span->length_state += STALL_NR_STATES * (now - FIRST);
		else
			span->ns[unit__below(STALL_NR_STATES - 1)] += now - FIRST;
		try_periods(_metadata, true);
	}
}

TEST(torn_clocks_give_no_more_time_than_there_was)
{
	const struct stall_period whole = { 0, 100 };
	u64 known[STALL_NR_STATES] = {};

	stall_times__within(known, (__u64[]){ 50, -10, 60, 0 }, whole, whole);
	EXPECT_EQ(0, known[0] + known[2]);
	/* The 20 that are too many can be in either state. */
	stall_times__within(known, (__u64[]){ 90, 30, 0, 0 }, whole, whole);
	EXPECT_EQ(70, known[0]);
	EXPECT_EQ(10, known[1]);
}

TEST_HARNESS_MAIN
