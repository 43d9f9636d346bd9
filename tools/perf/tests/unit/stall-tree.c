// SPDX-License-Identifier: GPL-2.0
/* The text of perf lock snapshot: trees, cycles, and their sizes. */
#include "util/lock/report/stall-text.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

#define DEEP	100000

static struct stall *stalls[DEEP];
static size_t nr;

/* The task @tid waits for @lock, whose letter is its address. With @holder 0 that is not known. */
static struct stall *add(int tid, const char *lock, int holder)
{
	struct stall *stall = example__stall("t", tid, lock, LOCK_UNKNOWN);

	stall->wait.lock.address = lock ? *lock : 0;
	if (holder)
		example__holder(stall, &stall->wait, "t", holder, LOCK_UNKNOWN, STALL_ASLEEP);
	else
		stall->wait.why = ROLE_EXITED;
	stalls[nr++] = stall;
	return stall;
}

static const char *print(void)
{
	stall_trees__print(stalls, nr, &(struct lock_printer){ example__out(), 8 });
	while (nr)
		stall__delete(stalls[--nr]);
	return example__text();
}

#define NO_HOLDER	"  holder not known: its owner has exited without releasing it\n"

TEST(trees)
{
	add(5, "c", 2);
	add(4, "b", 1);
	add(3, "a", 1);
	add(2, "a", 1);
	add(8, "e", 6);
	add(7, "d", 0);
	add(6, "d", 0);
	EXPECT_STREQ("d (mutex)\n" NO_HOLDER
		     "  waiter  t 6  /\n"
		     "    holds e (mutex)\n"
		     "      waiter  t 8  /\n"
		     "  waiter  t 7  /\n\n"
		     "t 1  /, asleep\n"
		     "  holds a (mutex)\n"
		     "    waiter  t 2  /\n"
		     "      holds c (mutex)\n"
		     "        waiter  t 5  /\n"
		     "    waiter  t 3  /\n"
		     "  holds b (mutex)\n"
		     "    waiter  t 4  /\n\n", print());
}

TEST(locks_that_were_not_found_are_not_taken_for_one)
{
	add(1, NULL, 0);
	add(2, NULL, 0);
	EXPECT_EQ(2, example__count(print(), "[unknown] (mutex)\n" NO_HOLDER));
}

/* Tasks 1 and 2 only hang from the cycle, and come first in the order of their ids. */
TEST(a_cycle_is_printed_once_from_one_of_its_tasks)
{
	for (int deadlock = 0; deadlock <= 1; deadlock++) {
		const char *text;

		add(1, "c", 2);
		add(2, "b", 3);
		add(3, "a", 4)->deadlock = deadlock;
		add(4, "b", 3)->deadlock = deadlock;
		add(6, "d", 0);
		text = print();
		EXPECT_EQ(deadlock, !strncmp(text, "DEADLOCK  t ", 12));
		EXPECT_EQ(deadlock, example__count(text, "/, in the deadlock"));
		EXPECT_EQ(5, example__count(text, "waiter  "));
		EXPECT_EQ(1, example__count(text, "closes the cycle"));
		EXPECT_CONTAINS(text, deadlock ? "t 4  /, waiting for b (mutex)\n  holds a" :
						 "t 3  /, waiting for a (mutex)\n  holds b");
	}
}

TEST(all_holders_are_shown_though_only_one_stall_has_them)
{
	struct stall *stall;

	add(1, "a", 8)->wait.why = STALL_TOO_MANY;
	stall = add(2, "a", 8);
	example__holder(stall, &stall->wait, "t", 9, LOCK_UNKNOWN, STALL_RUNNING);
	EXPECT_CONTAINS(print(), "holds a (mutex)\n    also held by t 9  /, running\n    waiter");
}

TEST(hints_and_hostile_names)
{
	const char *text;

	stalls[nr++] = example__full(HOSTILE);
	text = print();
	EXPECT_CONTAINS(text, "hint: " HOSTILE_AS_TEXT " 3  / was the last to take it");
	EXPECT_CONTAINS(text, ", to read, behind the writer 2\n");
	EXPECT_EQ(10, example__count(text, HOSTILE_AS_TEXT));
	EXPECT_EQ(0, example__count(text, "\033"));
}

/* Neither the stack nor the length of a line may grow with the depth. */
TEST(a_very_deep_chain)
{
	const char *text;

	for (int tid = 1; tid <= DEEP; tid++)
		add(tid, "a", tid + 1);
	text = print();
	EXPECT_EQ(DEEP, example__count(text, "waiter  "));
	EXPECT_EQ(1, example__count(text, "\n\n"));
	EXPECT_LT(strlen(text), 120 * DEEP);
}

TEST_HARNESS_MAIN
