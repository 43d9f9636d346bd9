// SPDX-License-Identifier: GPL-2.0
/* The file of perf lock hold --save: whole, cut short, and damaged. */
#include "util/lock/report/hold-file.h"
#include "util/lock/report/record-file.h"

#include "example-hold.h"
#include "unit.h"
#include "kselftest_harness.h"

static const struct hold_run saved_run = {
	true, HOLD_BY_THREAD, 3, 4, 5, true, 7, 8, { 1, 2, 3, 4, 5, 6, 7, 8, 9 },
};
static const struct hold_format json = { .run = &saved_run, .json = true, .histogram = true };

static struct hold_table table;
static struct hold_run run;
static char bytes[1 << 14], printed[1 << 12];
static long size;
static s64 interval[2];

FIXTURE(file)
{
};

FIXTURE_SETUP(file)
{
	FILE *file = fmemopen(bytes, sizeof(bytes), "w");
	struct hold_run begun = saved_run;

	begun.end_ns = 0;
	hold_table__init(&table, HOLD_BY_THREAD);
	example__add_row(&table);
	ASSERT_EQ(0, hold_file__start(file, &begun));
	ASSERT_EQ(0, hold_file__write_table(file, &table, 11, 12));
	ASSERT_EQ(0, hold_file__write_run(file, &saved_run));
	size = ftell(file);
	fclose(file);
	scnprintf(printed, sizeof(printed), "%s", example__print(&table, json));
}

FIXTURE_TEARDOWN(file)
{
	hold_table__exit(&table);
}

static int start(struct hold_reading *reading)
{
	return 0;
}

static int keep_interval(struct hold_reading *reading, s64 start_ns, s64 end_ns)
{
	interval[0] = start_ns;
	interval[1] = end_ns;
	return 0;
}

static int keep_row(struct hold_reading *reading, struct hold_row *row)
{
	return hold_row__take(hold_table__row(&table, &row->key), row);
}

static int load(size_t length)
{
	struct hold_reading reading = { &run, &table, start, keep_interval, keep_row };
	FILE *file = fmemopen(bytes, length, "r");
	int err = hold_file__read(file, "f", &reading);

	fclose(file);
	return err;
}

TEST_F(file, all_comes_back)
{
	ASSERT_EQ(0, load(size));
	EXPECT_STREQ("", unit__messages());
	EXPECT_EQ(0, memcmp(&saved_run, &run, offsetof(struct hold_run, on_cpu_only)));
	EXPECT_EQ(11, interval[0]);
	EXPECT_EQ(12, interval[1]);
	EXPECT_CONTAINS(printed, "\"thread\":{\"comm\":\"t\"");
	EXPECT_STREQ(printed, example__print(&table, json));
}

/* The run as it was saved while it had 11 losses. */
static void code_older_run(struct coder *coder, void *unused)
{
	s64 numbers[] = { true, HOLD_BY_THREAD, 3, 4, 5, true, 7, 8,
			  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		code_number(coder, &numbers[i]);
}

TEST_F(file, a_run_with_fewer_losses_is_read)
{
	const u64 record_run = 1;
	FILE *file = fmemopen(bytes + size, sizeof(bytes) - size, "w");

	ASSERT_EQ(0, record_file__write(file, record_run, code_older_run, NULL));
	size += ftell(file);
	fclose(file);
	ASSERT_EQ(0, load(size));
	EXPECT_STREQ("", unit__messages());
	EXPECT_EQ(11, run.losses[HOLD_LOSS_GUESSED]);
	EXPECT_EQ(0, run.losses[HOLD_LOSS_REHOOKED]);
}

TEST_F(file, a_cut_is_told_of_and_loses_only_what_follows_it)
{
	bool has_row = false;

	for (long length = 1; length < size; length++) {
		load(length);
		ASSERT_STRNE("", unit__messages());
		has_row |= !!hashmap__size(&table.rows);
		ASSERT_STREQ(has_row ? printed : "", example__print(&table, json));
	}
	EXPECT_TRUE(has_row);
}

TEST_F(file, any_damage_is_told_of_and_gives_no_other_row)
{
	for (long at = 0; at < size; at++) {
		char bit = 1 << unit__below(8);
		const char *text;

		bytes[at] ^= bit;
		load(size);
		bytes[at] ^= bit;
		ASSERT_STRNE("", unit__messages());
		text = example__print(&table, json);
		ASSERT_STREQ(*text ? printed : "", text);
	}
}

TEST_HARNESS_MAIN
