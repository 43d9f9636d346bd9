// SPDX-License-Identifier: GPL-2.0
/* From BPF's waits and turns to stalls. example-stall.h explains the outlines that are expected. */
#include "util/lock/report/stall-join.h"

#include "example-names.h"
#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

/* Lock N is at this address, which is also its key. */
#define LOCK(n)	(0x1000ULL * (n))

static struct stall_join join = { .namer = &example_namer };
/* The last stall that was made, and how many have been. */
static struct stall *stall;
static int nr_stalls;

FIXTURE(join)
{
};

FIXTURE_SETUP(join)
{
	stall_records__init(&join.records);
}

FIXTURE_TEARDOWN(join)
{
	stall__delete(stall);
	stall_records__exit(&join.records);
}

/* Send a record. The last arguments set more of its fields. The lock is a mutex unless they say. */
#define TURN(tid, n, from, to, ...)							\
	stall_records__add(&join.records, STALL_RECORD_TURN, &(struct stall_turn_record){ \
		example__task(tid), LOCK(n), from, to, __VA_ARGS__ })
#define WAIT(tid, n, from, to, ...)							\
	stall_records__add(&join.records, STALL_RECORD_WAIT, &(struct stall_wait_record){ \
		example__task(tid), LOCK(n), from, to, to, to, .lock.at.addr = LOCK(n), \
		__VA_ARGS__ })

static int keep(void *arg, struct stall *new)
{
	stall__delete(stall);
	stall = new;
	nr_stalls++;
	return 0;
}

static const char *last_stall(void)
{
	return stall_join__flush(&join, keep, NULL) || !stall ? "" : example__outline(&stall->wait);
}

static s64 cause(void)
{
	return stall__cause(stall) ? stall__cause(stall)->task.tid : LOCK_UNKNOWN;
}

TEST_F(join, a_lock_that_changed_hands)
{
	TURN(9, 1, 10, 90);
	TURN(2, 1, 90, 120);
	TURN(2, 1, 170, 190);
	/* This one comes late, as it was sent from another CPU. */
	TURN(3, 1, 120, 170);
	TURN(9, 2, 100, 200);
	TURN(1, 1, 190, 250);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("3:50 2:40 1w:10", last_stall());
	EXPECT_EQ(100, stall->wait.ns);
	EXPECT_EQ(3, cause());
}

TEST_F(join, a_chain_is_followed_only_within_the_wait)
{
	TURN(9, 2, 20, 100);
	TURN(3, 2, 100, 180);
	WAIT(2, 2, 20, 180, .frames.kernel = { EXAMPLE_IP(1) });
	TURN(2, 1, 10, 200);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("2:100(3:80)", last_stall());
	EXPECT_STREQ("b", stall->wait.holders->task.stack.names[0]);
	EXPECT_EQ(3, cause());

	/* A wait that took little of the holder's time gives neither the cause nor the stack. */
	WAIT(4, 1, 175, 200);
	EXPECT_STREQ("2:25(3:5)", last_stall());
	EXPECT_EQ(0, stall->wait.holders->task.stack.nr);
	EXPECT_EQ(2, cause());
}

TEST_F(join, a_waiter_is_its_own_holder_only_in_a_deadlock)
{
	TURN(1, 1, 50, 120);
	TURN(2, 1, 120, 200);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("2:80 ?:20", last_stall());

	TURN(1, 2, 300, 400);
	WAIT(1, 2, 300, 400, .flags = WAIT_ONGOING);
	EXPECT_STREQ("1!:100", last_stall());
	EXPECT_TRUE(stall->deadlock);
}

TEST_F(join, a_holder_that_was_handed_the_lock_does_not_wait_for_it)
{
	TURN(3, 1, 50, 110);
	WAIT(2, 1, 50, 190);
	TURN(2, 1, 110, 200);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("2:90 3:10", last_stall());
	EXPECT_EQ(2, cause());
}

TEST_F(join, a_reader_behind_a_waiting_writer)
{
	TURN(3, 1, 50, 180, .role = ROLE_READER);
	WAIT(2, 1, 50, 180, .queue = QUEUE_RWSEM);
	TURN(2, 1, 180, 195);
	WAIT(1, 1, 100, 200, .queue = QUEUE_RWSEM, .flags = WAIT_READ, .woken = 195);
	EXPECT_STREQ("^2 3r:80 2:15 1w:5", last_stall());
}

TEST_F(join, a_writer_that_has_shut_others_out_but_waits_for_readers)
{
	TURN(3, 1, 50, 180, .key = LOCK(1) | STALL_KEY_READERS, .role = ROLE_READER);
	WAIT(2, 1, 50, 180, .key = LOCK(1) | STALL_KEY_READERS, .queue = QUEUE_PERCPU_READERS);
	TURN(2, 1, 100, 200);
	WAIT(1, 1, 100, 200, .queue = QUEUE_PERCPU_RWSEM, .flags = WAIT_READ);
	EXPECT_STREQ("^2 3r:80 2:20", last_stall());
}

TEST_F(join, a_deadlock)
{
	TURN(1, 2, 110, 200);
	TURN(2, 1, 100, 200);
	WAIT(2, 2, 110, 200, .flags = WAIT_ONGOING);
	WAIT(1, 1, 100, 200, .flags = WAIT_ONGOING);
	EXPECT_STREQ("2:100(1!:90)", last_stall());
	EXPECT_TRUE(stall->deadlock);

	WAIT(3, 1, 150, 200, .flags = WAIT_ONGOING);
	EXPECT_STREQ("2:50(1:50(2!:50))", last_stall());
	EXPECT_FALSE(stall->deadlock);
}

TEST_F(join, a_cycle_that_a_timeout_broke_is_no_deadlock)
{
	TURN(1, 2, 110, 190);
	WAIT(2, 2, 110, 190, .flags = WAIT_FAILED);
	TURN(2, 1, 100, 200);
	WAIT(1, 1, 100, 200, .flags = WAIT_ONGOING);
	EXPECT_STREQ("2:100(1!:80)", last_stall());
	EXPECT_FALSE(stall->deadlock);
}

TEST_F(join, a_wait_that_is_sent_again_counts_once)
{
	TURN(3, 2, 100, 210);
	WAIT(2, 2, 100, 200, .flags = WAIT_ONGOING);
	WAIT(2, 2, 100, 210, .flags = WAIT_ONGOING | WAIT_IN_CHAIN);
	WAIT(2, 2, 100, 210, .flags = WAIT_ONGOING | WAIT_IN_CHAIN);
	TURN(2, 1, 100, 150);
	WAIT(1, 1, 100, 150, .flags = WAIT_ONGOING);
	TURN(2, 1, 100, 210);
	WAIT(1, 1, 100, 210, .flags = WAIT_FAILED);
	EXPECT_STREQ("2:110(3:110)", last_stall());
	EXPECT_EQ(2, nr_stalls);
}

TEST_F(join, a_new_task_with_the_same_tid_and_address_is_another)
{
	struct stall_turn_record turn = { example__task(2), LOCK(1), 170, 200 };

	turn.task.start_time = 160;
	TURN(9, 2, 100, 150);
	WAIT(2, 2, 100, 150);
	TURN(2, 1, 100, 160);
	stall_records__add(&join.records, STALL_RECORD_TURN, &turn);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("2:60(9:50) 2:30 ?:10", last_stall());
}

TEST_F(join, lost_turns_are_unknown_and_go_to_no_neighbour)
{
	for (u64 start = 1000; start < 300000; start += 1000) {
		s64 expected[6] = {};

		/* Turn after turn of 10 ns, of which those of "task 0" are lost. */
		for (u64 time = start - 50; time < start + 250; time += 10) {
			int tid = unit__below(6);

			if (tid)
				TURN(10 + tid, 1, time, time + 10);
			expected[tid] += time >= start && time < start + 200 ? 10 : 0;
		}
		WAIT(1, 1, start, start + 200);
		last_stall();
		ASSERT_EQ(200, stall->wait.ns);
		ASSERT_EQ(expected[0], stall->wait.unknown_ns);
		for_each_stall_holder(holder, &stall->wait)
			ASSERT_EQ(expected[holder->task.tid - 10], holder->held_ns);
	}
}

TEST_F(join, no_cause_if_most_of_the_wait_has_no_holder)
{
	struct stall_turn_record turn = { {}, LOCK(1), 100, 160, .role = ROLE_EXITED };

	stall_records__add(&join.records, STALL_RECORD_TURN, &turn);
	TURN(2, 1, 170, 200);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("2:30 ?:70", last_stall());
	EXPECT_EQ(ROLE_EXITED, stall->wait.why);
	EXPECT_EQ(LOCK_UNKNOWN, cause());
}

TEST_F(join, priority_inversion)
{
	/* The waiter's priority as the kernel has it, the hog's, and whether that is one. */
	static const int rows[][3] = { { 9, 49, 1 }, { 49, 49, 0 }, { 49, 9, 0 }, { 100, 120, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		u64 start = 1000 * (i + 1);
		struct stall_history_record history = {
			example__task(2),
			{ start, { [STALL_RUNNABLE] = 100 }, example__task(3), 90 },
			.history.clocks = { .since = start, .first = start },
		};

		history.now.rival.prio = rows[i][1];
		stall_records__add(&join.records, STALL_RECORD_HISTORY, &history);
		TURN(2, 1, start, start + 100);
		WAIT(1, 1, start, start + 100);
		EXPECT_STREQ("2:100", last_stall());
		stall->waiter.prio = rows[i][0];
		EXPECT_EQ(3, stall__cause(stall)->preempted_by->tid);
		EXPECT_EQ(rows[i][2], stall__is_inversion(stall, stall__cause(stall)));
	}
}

TEST_F(join, a_chain_that_is_too_long_has_no_cause)
{
	for (int tid = 100; tid > 0; tid--) {
		TURN(tid + 1, tid, 100, 200);
		WAIT(tid, tid, 100, 200);
		last_stall();
		ASSERT_EQ(101 - tid < STALL_MAX_DEPTH ? 101 : LOCK_UNKNOWN, cause());
	}
}

TEST_F(join, a_crowd_of_minor_holders_does_not_hide_the_cause)
{
	for (int tid = 1000; tid < 2000; tid++) {
		TURN(tid, 1, tid, tid + 1);
		WAIT(tid, 3, tid, tid + 1);
	}
	TURN(3, 2, 2000, 9000);
	WAIT(2, 2, 2000, 9000);
	TURN(2, 1, 2000, 9000);
	WAIT(1, 1, 1000, 9000);
	last_stall();
	EXPECT_EQ(3, cause());
	EXPECT_EQ(1001 - 256, stall->wait.unknown_ns);
	EXPECT_EQ(STALL_TOO_MANY, stall->wait.why);
}

TEST_F(join, old_records_make_room_and_the_loss_is_counted)
{
	TURN(2, 1, 100, 200);
	for (int i = 0; i < 1 << 16; i++)
		TURN(9, 2 + i % 1000, i, i + 1);
	for (int i = 0; i < (1 << 14) + 4; i++)
		WAIT(10 + i, 5000, 100, 200);
	WAIT(1, 1, 100, 200);
	EXPECT_STREQ("?:100", last_stall());
	EXPECT_EQ(5, join.nr_overwritten);
	EXPECT_EQ(1 << 14, nr_stalls);
}

TEST_HARNESS_MAIN
