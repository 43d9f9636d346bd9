// SPDX-License-Identifier: GPL-2.0
/* From a snapshot to stalls and deadlocks. example-stall.h explains the outlines. */
#include <stdlib.h>

#include "util/lock/report/stall-snapshot.h"

#include "example-names.h"
#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

#define CROWD	10000
#define ADDRESS(tid)	(example__task(tid).address)

/* Each task is at the index of its tid. */
static struct snapshot_task tasks[CROWD + 1];
static struct snapshot_lock locks[CROWD + 1];
static struct lock_snapshot snapshot = { tasks };
static struct stall_graph graph;
static struct stall *stall;
static size_t nr_lookups;

/* This stands in for the one of source/snapshot-lock.c, to count the steps of the search. */
struct snapshot_task *lock_snapshot__task(const struct lock_snapshot *all, u64 address)
{
	u64 tid = (address - ADDRESS(0)) / (ADDRESS(1) - ADDRESS(0));

	nr_lookups++;
	return tid < all->nr_tasks ? &tasks[tid] : NULL;
}

/* Start afresh, with tasks up to the tid @last that are asleep, and mutexes that are free. */
static void start(int last)
{
	static struct stall_dump dumps[CROWD + 1];

	snapshot.nr_tasks = last + 1;
	for (int i = 0; i <= last; i++) {
		dumps[i] = (struct stall_dump){ { example__task(i), .state = STALL_ASLEEP } };
		tasks[i] = (struct snapshot_task){ &dumps[i], .unchanged = true };
		locks[i] = (struct snapshot_lock){ .key = 64 * (i + 1), .address = 64 * (i + 1) };
	}
}

static void block(int tid, int lock, u64 holder)
{
	tasks[tid].lock = &locks[lock];
	locks[lock].state.holder = holder;
}

static void add_reader(int tid, int lock)
{
	struct stall_dump *dump = tasks[tid].dump;

	dump->holds[dump->nr_holds++] = (struct lock_sample_hold){
		locks[lock].address, LOCK_HOLD(LOCK_RWSEM, LOCK_MODE_READ)
	};
	locks[lock].state.readers++;
}

static void analyse(void)
{
	stall_graph__exit(&graph);
	stall_graph__init(&graph, &snapshot, &example_namer);
}

static const char *stall_of(int tid)
{
	stall__delete(stall);
	stall = stall_graph__stall(&graph, &tasks[tid]);
	return example__outline(&stall->wait);
}

TEST(a_chain_to_a_task_that_wants_a_cpu)
{
	start(6);
	block(1, 1, ADDRESS(2));
	block(2, 2, ADDRESS(3));
	tasks[3].dump->head.state = STALL_RUNNABLE;
	for (int tid = 4; tid <= 6; tid++)
		tasks[tid].dump->head.state = STALL_RUNNING;
	tasks[4].dump->cpu = 1;
	tasks[5].dump->head.is_perf = true;
	analyse();
	EXPECT_STREQ("2(3)", stall_of(1));
	EXPECT_EQ(STALL_RUNNABLE, stall__cause(stall)->state);
	EXPECT_EQ(6, stall__cause(stall)->preempted_by->tid);

	/* A task that ran meanwhile may have its lock by now. */
	tasks[2].unchanged = false;
	analyse();
	EXPECT_STREQ("2", stall_of(1));
	tasks[2].dump->head.exiting = true;
	analyse();
	EXPECT_STREQ("?", stall_of(1));
	EXPECT_EQ(ROLE_EXITED, stall->wait.why);
}

TEST(readers_and_hints)
{
	static const struct wait_function down_read = { .mode = LOCK_MODE_READ };

	start(5);
	block(1, 1, HOLDER_READERS);
	block(2, 1, HOLDER_READERS);
	tasks[2].function = &down_read;
	locks[1].queue = QUEUE_RWSEM;
	locks[1].first_waiter = ADDRESS(1);
	locks[1].hint = ADDRESS(5);
	analyse();
	EXPECT_STREQ("^1 ?", stall_of(2));
	EXPECT_EQ(5, stall->wait.hint->tid);
	EXPECT_EQ(NULL, stall__cause(stall));

	add_reader(3, 1);
	add_reader(4, 1);
	add_reader(4, 1);
	tasks[3].dump->head.state = STALL_RUNNING;
	analyse();
	EXPECT_STREQ("4r 3r", stall_of(1));
	EXPECT_EQ(NULL, stall->wait.hint);

	/* One more reader is not listed, and the first waiter is no writer. */
	locks[1].state.readers++;
	tasks[1].function = &down_read;
	EXPECT_STREQ("4r 3r ?", stall_of(2));
}

TEST(a_reader_that_deadlocks_with_itself_behind_a_writer)
{
	start(2);
	block(1, 1, HOLDER_READERS);
	locks[1].key |= STALL_KEY_READERS;
	block(2, 2, ADDRESS(1));
	locks[2].address = locks[1].address;
	add_reader(2, 1);
	analyse();
	EXPECT_STREQ("^1 2r!", stall_of(2));
	EXPECT_TRUE(stall->deadlock);
}

/* Warshall's algorithm says who leads to whom. */
TEST(deadlocks_in_random_graphs)
{
	enum { NR = 8 };

	for (int round = 0; round < 500; round++) {
		u32 holders[NR] = {}, leads[NR] = {};

		start(NR - 1);
		for (int lock = 0; lock < NR; lock++) {
			bool shared = unit__below(2);

			for (int i = 0; i < (shared ? 2 : 1); i++) {
				int tid = unit__below(NR);

				holders[lock] |= 1 << tid;
				locks[lock].state.holder = shared ? HOLDER_READERS : ADDRESS(tid);
				if (shared)
					add_reader(tid, lock);
			}
		}
		locks[0].kind = LOCK_SEMAPHORE;
		for (int tid = 1; tid < NR; tid++) {
			int lock = unit__below(NR);

			tasks[tid].lock = &locks[lock];
			leads[tid] = lock ? holders[lock] : 0;
		}
		for (int i = 0; i < NR * NR; i++)
			leads[i % NR] |= leads[i % NR] >> (i / NR) & 1 ? leads[i / NR] : 0;

		analyse();
		for (int tid = 1; tid < NR; tid++) {
			const struct stall_holder *first;

			stall_of(tid);
			first = stall->wait.holders;
			ASSERT_EQ(leads[tid] >> tid & 1, stall->deadlock);
			/* The first holder is the one that keeps the deadlock going. */
			ASSERT_TRUE(!stall->deadlock ||
				    (first->task.tid > 0 && leads[first->task.tid] >> tid & 1));
		}
	}
}

TEST(a_chain_of_all_tasks)
{
	start(CROWD);
	for (int tid = 1; tid < CROWD; tid++)
		block(tid, tid, ADDRESS(tid + 1));
	analyse();
	EXPECT_LE(nr_lookups, 2 * CROWD);
	stall_of(CROWD - STALL_MAX_DEPTH + 1);
	EXPECT_EQ(CROWD, stall__cause(stall)->task.tid);
	stall_of(CROWD - STALL_MAX_DEPTH);
	EXPECT_EQ(NULL, stall__cause(stall));

	block(CROWD, CROWD, ADDRESS(2));
	analyse();
	stall_of(1);
	EXPECT_FALSE(stall->deadlock);
	stall_of(2);
	EXPECT_TRUE(stall->deadlock);
}

TEST(thousands_wait_for_thousands)
{
	start(CROWD);
	for (int tid = 1; tid <= CROWD / 2; tid++) {
		block(tid, 1, HOLDER_READERS);
		add_reader(CROWD / 2 + tid, 1);
	}
	analyse();
	EXPECT_EQ(CROWD / 2, example__count(stall_of(1), "r"));
	EXPECT_EQ(LOCK_UNKNOWN, stall->wait.why);
	EXPECT_EQ(32, example__count(stall_of(2), "r"));
	EXPECT_EQ(STALL_TOO_MANY, stall->wait.why);
}

TEST_HARNESS_MAIN
