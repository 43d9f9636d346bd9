// SPDX-License-Identifier: GPL-2.0
/* What is said of one holder: its state, its stack, who had its CPU, and its functions. */
#include "util/lock/report/stall-holder.h"

#include "example-names.h"
#include "unit.h"
#include "kselftest_harness.h"

static struct stall_records records;
static struct stall_maker maker = { .records = &records, .namer = &example_namer };
/* The holder had the lock from 1000 to 2000, and the wait was for the second half of that. */
static struct stall_share share = { { 1500, 2000 }, { .start = 1000, .end = 2000 } };
static struct stall_history_record history = { .history.clocks = { .first = 100 } };

FIXTURE(holder)
{
};

FIXTURE_SETUP(holder)
{
	stall_records__init(&records);
	maker.stall = stall__new();
	history.task = share.turn.task = example__task(2);
}

FIXTURE_TEARDOWN(holder)
{
	stall__delete(maker.stall);
	stall_records__exit(&records);
}

/* Send a history in which the holder ran until @since, and has been in @state until @end. */
static const struct stall_holder *with_history(u64 since, int state, u64 end)
{
	history.now.start = history.history.clocks.since = since;
	history.history.clocks.ns[STALL_RUNNING] = since - 100;
	history.now.ns[state] = end - since;
	stall_records__add(&records, STALL_RECORD_HISTORY, &history);
	return stall_holder__make(&maker, &share, 1);
}

static const char *innermost(const struct stall_holder *holder)
{
	return holder->task.stack.nr ? holder->task.stack.names[0] : "";
}

TEST_F(holder, the_turn_alone_gives_the_least_that_is_certain)
{
	share.turn.ns[STALL_THROTTLED] = 900;
	share.turn.ns[STALL_RUNNING] = 100;
	EXPECT_EQ(400, stall_holder__make(&maker, &share, 1)->ns[STALL_THROTTLED]);
	share.turn.ns[STALL_THROTTLED] = 600;
	share.turn.ns[STALL_RUNNING] = 400;
	EXPECT_EQ(LOCK_UNKNOWN, stall_holder__make(&maker, &share, 1)->state);
}

TEST_F(holder, stale_history_is_not_used)
{
	EXPECT_EQ(LOCK_UNKNOWN, with_history(1000, STALL_ASLEEP, 1400)->state);
	history.task.start_time++;
	EXPECT_EQ(LOCK_UNKNOWN, with_history(1000, STALL_ASLEEP, 2000)->state);
}

TEST_F(holder, sources_that_disagree_are_not_added_up)
{
	const struct stall_holder *holder;

	share.turn.ns[STALL_THROTTLED] = 1000;
	holder = with_history(1000, STALL_RUNNABLE, 2000);
	EXPECT_EQ(500, holder->ns[STALL_RUNNABLE]);
	EXPECT_EQ(0, holder->ns[STALL_THROTTLED]);
}

TEST_F(holder, the_stack_is_of_this_sleep)
{
	struct stall_stack_record stack = { history.task, 900, 950, { { EXAMPLE_IP(0) } } };
	const struct stall_holder *holder;

	stall_records__add(&records, STALL_RECORD_STACK, &stack);
	holder = with_history(1600, STALL_ASLEEP, 2100);
	EXPECT_EQ(100, holder->ns[STALL_RUNNING]);
	EXPECT_EQ(400, holder->ns[STALL_ASLEEP]);
	EXPECT_STREQ("", innermost(holder));
	stack = (struct stall_stack_record){ history.task, 1600, 2100, { { EXAMPLE_IP(1) } } };
	stall_records__add(&records, STALL_RECORD_STACK, &stack);
	EXPECT_STREQ("b", innermost(stall_holder__make(&maker, &share, 1)));
}

TEST_F(holder, the_place_and_the_rival_are_of_this_wait)
{
	const struct stall_holder *holder;

	/* The first is the longer, but most of it was before the wait. */
	history.history.places[0] = (struct stall_place){
		200, { [STALL_RUNNABLE] = 1400 }, example__task(8), 1400, { { EXAMPLE_IP(0) } }
	};
	history.history.places[1] = (struct stall_place){
		1600, { [STALL_RUNNABLE] = 400 }, example__task(9), 300, { { EXAMPLE_IP(1) } }
	};
	share.turn.ns[STALL_RUNNABLE] = 1000;
	history.history.clocks.ns[STALL_RUNNABLE] = 1800;
	holder = with_history(2000, STALL_RUNNING, 2000);
	EXPECT_STREQ("b", innermost(holder));
	EXPECT_EQ(9, holder->preempted_by->tid);
}

TEST_F(holder, top_functions)
{
	const struct stall_holder *holder;

	/* Of these ticks, the first six are before the wait. */
	for (int i = 0; i < HISTORY_SAMPLES; i++) {
		history.history.samples[0][i].time = 1200 + 50 * i;
		history.history.samples[0][i].ip = EXAMPLE_IP(i < 6 ? 0 : i < 9 ? 1 : 2);
	}
	holder = with_history(1000, STALL_RUNNING, 2000);
	EXPECT_STREQ("c", holder->functions[0].name);
	EXPECT_EQ(70, holder->functions[0].percent);
	EXPECT_STREQ("b", holder->functions[1].name);
	EXPECT_EQ(NULL, holder->functions[2].name);
}

TEST_HARNESS_MAIN
