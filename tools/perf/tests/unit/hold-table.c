// SPDX-License-Identifier: GPL-2.0
/* The table of perf lock hold: its sums, its order and its text. */
#include <limits.h>

#include "util/debug.h"
#include "util/lock/report/hold-table.h"

#include "unit.h"
#include "kselftest_harness.h"

#define MS	1000000ULL

#define TEXT_HEADER \
	" held on CPU  awaited  switched  type            lock, and the top functions under it\n"
#define CSV_FUNCTIONS	"function1;percent1;function2;percent2;function3;percent3"

/* The table compares names and types by their address. */
static const char mutex[] = "mutex", reader[] = "rwsem:R", writer[] = "rwsem:W";
static const char a[] = "a", b[] = "b", c[] = "c", d[] = "d";

static struct hold_table table;

FIXTURE(hold)
{
};

FIXTURE_SETUP(hold)
{
	hold_table__init(&table);
	quiet = true;
}

FIXTURE_TEARDOWN(hold)
{
	hold_table__exit(&table);
}

/* The last arguments are the fields of a struct held_lock. */
#define ADD_TIME(ns, function, ...) \
	ASSERT_EQ(0, hold_table__add_time(&table, &(struct held_lock){ __VA_ARGS__ }, function, ns))
#define ADD_SWITCHES(count, ...) \
	ASSERT_EQ(0, hold_table__add_switches(&table, &(struct held_lock){ __VA_ARGS__ }, count))

static const char *print(int max_rows, const char *separator, bool have_switches)
{
	const struct hold_format format = { max_rows, separator, have_switches };
	static char text[1 << 16];
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (hold_table__print(&table, out, &format))
		fputs("(failed)", out);
	fclose(out);
	return text;
}

static void add_example(struct __test_metadata *_metadata)
{
	ADD_TIME(MS / 2, "poll", "&filp+0x10", mutex, .flags = HELD_LOCK_WAITERS_UNKNOWN);
	ADD_TIME(1 * MS, "fourth", a, writer);
	ADD_TIME(2 * MS, "third", a, writer);
	ADD_TIME(12 * MS, "first", a, writer);
	ADD_TIME(5 * MS, "second", a, writer, .flags = HELD_LOCK_AWAITED);
	ADD_SWITCHES(7, a, writer);
}

TEST_F(hold, text)
{
	quiet = false;
	add_example(_metadata);
	EXPECT_STREQ(TEXT_HEADER "\n"
		     "     20.0 ms    25.0%         7  rwsem:W         a\n"
		     "                                                  60.0%  first\n"
		     "                                                  25.0%  second\n"
		     "                                                  10.0%  third\n"
		     "      0.5 ms        -         0  mutex           &filp+0x10\n"
		     "                                                 100.0%  poll\n",
		     print(INT_MAX, NULL, true));
	EXPECT_STREQ("", unit__messages());
}

TEST_F(hold, csv_has_every_field_on_every_line)
{
	quiet = false;
	add_example(_metadata);
	EXPECT_STREQ("lock;type;held_ns;awaited_percent;switched_out;" CSV_FUNCTIONS "\n"
		     "a;rwsem:W;20000000;25.0;7;first;60.0;second;25.0;third;10.0\n"
		     "&filp+0x10;mutex;500000;;0;poll;100.0;;;;\n",
		     print(INT_MAX, ";", true));
}

TEST_F(hold, switches_that_were_not_recorded_are_not_0)
{
	ADD_TIME(MS, "f", a, mutex);
	EXPECT_CONTAINS(print(INT_MAX, NULL, false), "0.0%         -  mutex");
}

TEST_F(hold, awaited_is_a_share_of_the_time_in_which_it_was_known)
{
	ADD_TIME(1, "f", a, mutex, .flags = HELD_LOCK_AWAITED);
	ADD_TIME(3, "f", a, mutex);
	ADD_TIME(96, "f", a, mutex, .flags = HELD_LOCK_WAITERS_UNKNOWN);
	EXPECT_STREQ("a,mutex,100,25.0,,f,100.0,,,,\n", print(INT_MAX, ",", false));
}

TEST_F(hold, order_is_by_time_then_switches_then_name_then_type)
{
	ADD_SWITCHES(1, b, writer);
	ADD_SWITCHES(1, b, reader);
	ADD_SWITCHES(1, a, writer);
	ADD_SWITCHES(1ULL << 32, c, mutex);
	ADD_TIME(1ULL << 32, "f", d, mutex);
	EXPECT_STREQ("d,mutex,4294967296,0.0,0,f,100.0,,,,\n"
		     "c,mutex,0,,4294967296,,,,,,\n"
		     "a,rwsem:W,0,,1,,,,,,\n"
		     "b,rwsem:R,0,,1,,,,,,\n"
		     "b,rwsem:W,0,,1,,,,,,\n",
		     print(INT_MAX, ",", true));
}

TEST_F(hold, only_the_top_rows_are_printed)
{
	ADD_SWITCHES(1, a, mutex);
	ADD_SWITCHES(3, b, mutex);
	ADD_SWITCHES(2, c, mutex);
	EXPECT_STREQ("b,mutex,0,,3,,,,,,\nc,mutex,0,,2,,,,,,\n", print(2, ",", true));
}

TEST_F(hold, functions_of_one_name_are_one)
{
	char again[] = "f";

	ADD_TIME(3, "f", a, mutex);
	ADD_TIME(4, "g", a, mutex);
	ADD_TIME(3, again, a, mutex);
	EXPECT_STREQ("a,mutex,10,0.0,,f,60.0,g,40.0,,\n", print(INT_MAX, ",", false));
}

TEST_F(hold, a_sample_of_no_time_divides_by_no_zero)
{
	ADD_TIME(0, "f", a, mutex);
	EXPECT_STREQ("a,mutex,0,,,f,0.0,,,,\n", print(INT_MAX, ",", false));
}

TEST_F(hold, names_are_not_formats)
{
	ADD_TIME(1, "%n%s", "%s%n", mutex);
	EXPECT_STREQ("%s%n%dmutex%d1%d0.0%d%d%n%s%d100.0%d%d%d%d\n",
		     print(INT_MAX, "%d", false));
}

TEST_F(hold, an_empty_table_says_so)
{
	EXPECT_STREQ("", print(INT_MAX, NULL, true));
	EXPECT_STREQ("No sample found such a lock held.\n", unit__messages());
}

#define NR_LOCKS	100

TEST_F(hold, random_samples_add_up)
{
	static const char * const types[] = { reader, writer };
	static const char * const functions[] = { "f", "g", "h", "i", "j" };
	static struct {
		u64 held, switches;
	} sums[NR_LOCKS][2];
	static char names[NR_LOCKS][4];
	unsigned long long held, switches, above = ULLONG_MAX;
	int lock, rows = 0;
	char mode;

	for (int i = 0; i < 2 * NR_LOCKS + 5000; i++) {
		/* The first samples give every lock both of its rows. */
		int row = i < 2 * NR_LOCKS ? i : unit__below(2 * NR_LOCKS);
		u64 ns = 1 + unit__random() % (10000 * MS), count = unit__below(3);

		scnprintf(names[row / 2], sizeof(*names), "%d", row / 2);
		ADD_TIME(ns, UNIT_PICK(functions), names[row / 2], types[row % 2]);
		ADD_SWITCHES(count, names[row / 2], types[row % 2]);
		sums[row / 2][row % 2].held += ns;
		sums[row / 2][row % 2].switches += count;
	}

	for (const char *line = print(INT_MAX, ",", true); *line; rows++) {
		int nr = sscanf(line, "%d,rwsem:%c,%llu,0.0,%llu,", &lock, &mode, &held, &switches);

		ASSERT_EQ(4, nr);
		ASSERT_EQ(sums[lock][mode == 'W'].held, held);
		ASSERT_EQ(sums[lock][mode == 'W'].switches, switches);
		ASSERT_LE(held, above);
		above = held;
		line = strchr(line, '\n') + 1;
	}
	EXPECT_EQ(2 * NR_LOCKS, rows);
}

TEST_HARNESS_MAIN
