// SPDX-License-Identifier: GPL-2.0
/* The text of perf lock blame: its lines, its groups and their order. */
#include <limits.h>

#include "util/lock/report/stall-text.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

static struct stall_table table;

static const char *print(int max_groups)
{
	stall_table__print(&table, &(struct lock_printer){ example__out(), 6 }, max_groups);
	stall_table__clear(&table);
	return example__text();
}

static void add(const char *waiter, const char *lock, s64 ns, const char *holder, int state)
{
	struct stall *stall = example__stall(waiter, 1, lock, ns);

	example__holder(stall, &stall->wait, holder, 2, ns, state);
	stall_table__add(&table, stall);
}

#define STATES	"runnable 55%, throttled by its cgroup 20%, running 10%, asleep 5%, not known 10%"
#define WHY	"readers had it, and the kernel does not record who they are"

TEST(every_line)
{
	stall_table__add(&table, example__full(NULL));
	EXPECT_STREQ("1 stall, 800 ms, ongoing, on mmap_lock (rwsem, to read)\n"
		     "  waiter  db 1  /app  FIFO 90     inner < outer\n"
		     "  behind  writer 2  /, a writer that is queued first\n"
		     "  holder  backup 4  /, the last of 7 readers, for 75% of the wait\n"
		     "          asleep 100%\n"
		     "          waiting 83% for rtnl_mutex (mutex)\n"
		     "    holder  ip 5  /  nice 5\n"
		     "            " STATES "\n"
		     "            priority inversion: the CPU went to hog 6  /  RR 50\n"
		     "            in copy 75%\n"
		     "            walk\n"
		     "  woken   next 7  /, to take the lock, for 15% of the wait\n"
		     "          it is not known what it was doing\n"
		     "  holder  not known for 10% of the wait: " WHY "\n"
		     "  hint    last 3  / was the last to take it, and may have let go\n\n",
		     print(INT_MAX));
}

TEST(hostile_names)
{
	const char *text;

	stall_table__add(&table, example__full(HOSTILE));
	text = print(INT_MAX);
	EXPECT_EQ(15, example__count(text, HOSTILE_AS_TEXT));
	EXPECT_EQ(16, example__count(text, "\n"));
}

TEST(worst_group_first_and_shown_by_its_longest)
{
	add("db", "a", 900 * MS, "h", STALL_ASLEEP);
	add("kworker/0:1", "b", 400 * MS, "h", STALL_ASLEEP);
	add("kworker/12:3", "b", 803 * MS, "h", STALL_ASLEEP);
	add("db", "c", 20 * MS, "h", STALL_ASLEEP);
	add("kworker/1:1", "b", 7 * MS, "h", STALL_ASLEEP);
	add("db", "d", LOCK_UNKNOWN, "h", STALL_RUNNING);
	EXPECT_STREQ("1 stall, of unknown length, on d (mutex)\n"
		     "  waiter  db 1  /\n  holder  h 2  /\n          running\n\n"
		     "3 stalls, 1.21 s in all, longest 803 ms, on b (mutex)\n"
		     "  waiter  kworker/12:3 1  /\n  holder  h 2  /\n          asleep 100%\n\n"
		     "2 more stalls, 920 ms in all\n\n", print(2));
}

TEST(stalls_that_differ_stay_apart)
{
	add("db", "Aa", MS, "h", STALL_ASLEEP);
	/* The usual hash of a string is the same for these two names. */
	add("db", "BB", MS, "h", STALL_ASLEEP);
	add("web", "Aa", MS, "h", STALL_ASLEEP);
	add("db", "Aa", MS, "other", STALL_ASLEEP);
	add("db", "Aa", MS, "h", STALL_THROTTLED);
	EXPECT_EQ(5, example__count(print(INT_MAX), "1 stall, 1.00 ms,"));
}

TEST(a_full_table_keeps_the_worst_and_counts_the_rest)
{
	static char names[2000][8];
	const char *text;

	/* This gives each length from 1 to 2000 ms once, in a mixed order. */
	for (int i = 0; i < 2000; i++) {
		sprintf(names[i], "l%d", i * 7 % 2000 + 1);
		add("db", names[i], (i * 7 % 2000 + 1) * MS, "h", STALL_ASLEEP);
	}
	text = print(INT_MAX);
	EXPECT_EQ(1024, example__count(text, "1 stall, "));
	EXPECT_CONTAINS(text, "977 ms, on l977 ");
	EXPECT_CONTAINS(text, "\n976 more stalls, 477 s in all\n");
}

TEST(minor_holders_share_a_line)
{
	struct stall *stall = example__stall("db", 1, "a", 100 * MS);

	for (int i = 0; i < 10; i++)
		example__holder(stall, &stall->wait, "h", 2 + i, 10 * MS, STALL_RUNNING);
	stall_table__add(&table, stall);
	EXPECT_CONTAINS(print(INT_MAX), "h 4  /, for 10% of the wait\n          running 100%\n"
					"  others  7 more, for 70% of the wait\n\n");
}

TEST(a_group_of_several_instances_says_so)
{
	static const char * const files[] = { "a.log", "a.log", "b.log" };

	for (int nr = 2; nr <= 3; nr++) {
		struct stall_table table = {};

		for (int i = 0; i < nr; i++) {
			struct stall *stall = example__stall("db", 1, "m", (9 - i) * MS);

			stall->wait.lock.instance = files[i];
			stall_table__add(&table, stall);
		}
		stall_table__print(&table, &(struct lock_printer){ example__out(), 6 }, 9);
		stall_table__clear(&table);
		EXPECT_CONTAINS(example__text(), nr == 2 ? "of a.log\n" : "of a.log and others\n");
	}
}

TEST_HARNESS_MAIN
