// SPDX-License-Identifier: GPL-2.0
/* The figures of one row of perf lock hold. */
#include <stdlib.h>
#include <linux/zalloc.h>

#include "util/lock/report/hold-row.h"

#include "unit.h"
#include "kselftest_harness.h"

static const struct hold_run exact = { .exact = true }, sampled;
static struct hold_row row;

FIXTURE(row)
{
};

FIXTURE_SETUP(row)
{
}

FIXTURE_TEARDOWN(row)
{
	hold_row__exit(&row);
}

static int by_value(const void *left, const void *right)
{
	return (*(s64 *)left > *(s64 *)right) - (*(s64 *)left < *(s64 *)right);
}

/* A bucket is an eighth of its start wide, and its middle stands for it. */
static bool is_near(s64 got, s64 want)
{
	return llabs(got - want) <= want / 16 + 2;
}

TEST_F(row, random_holds_agree_with_a_sorted_list)
{
	static s64 holds[500];

	for (int round = 0; round < 200; round++) {
		int nr = 1 + unit__below(ARRAY_SIZE(holds));
		s64 by_log2[64] = {};
		struct hold_figures figures;

		for (int i = 0; i < nr; i++) {
			holds[i] = unit__random() >> (20 + unit__below(44));
			by_log2[63 - __builtin_clzll(holds[i] | 2)]++;
			ASSERT_EQ(0, hold_row__count(&row, hold_bucket(holds[i]), 1));
		}
		qsort(holds, nr, sizeof(*holds), by_value);
		row.max_ns = holds[nr - 1];
		figures = hold_row__figures(&row, &exact);
		ASSERT_EQ(nr, figures.count);
		ASSERT_TRUE(is_near(figures.p50_ns, holds[(nr * 50 + 99) / 100 - 1]));
		ASSERT_TRUE(is_near(figures.p90_ns, holds[(nr * 90 + 99) / 100 - 1]));
		ASSERT_TRUE(is_near(figures.p99_ns, holds[(nr * 99 + 99) / 100 - 1]));
		ASSERT_LE(figures.p99_ns, figures.max_ns);
		for (int log2 = 1; log2 < 50; log2++)
			ASSERT_EQ(by_log2[log2], hold_row__count_from(&row, log2));
		hold_row__exit(&row);
	}
}

TEST_F(row, samples_give_no_count)
{
	struct hold_figures figures;

	row.sums[SUM_HELD] = 10;
	row.sums[SUM_OFF_CPU] = 7;
	figures = hold_row__figures(&row, &sampled);
	EXPECT_EQ(3, figures.on_cpu_ns);
	EXPECT_EQ(7, figures.off_cpu_ns);
	EXPECT_EQ(LOCK_UNKNOWN, figures.count);
	EXPECT_EQ(LOCK_UNKNOWN, figures.max_ns);
	EXPECT_EQ(LOCK_UNKNOWN, figures.awaited_ns);
}

TEST_F(row, perf_data_gives_the_whole_time_only_of_a_spinning_lock)
{
	const struct hold_run recorded = { .on_cpu_only = true, .no_switches = true };

	row.sums[SUM_HELD] = 10;
	EXPECT_EQ(LOCK_UNKNOWN, hold_row__figures(&row, &recorded).held_ns);
	EXPECT_EQ(LOCK_UNKNOWN, hold_row__figures(&row, &recorded).switched);
	EXPECT_EQ(10, hold_row__figures(&row, &recorded).on_cpu_ns);
	row.key.lock.spins = true;
	EXPECT_EQ(10, hold_row__figures(&row, &recorded).held_ns);
}

TEST_F(row, awaited_is_a_share_of_the_time_in_which_it_was_known)
{
	row.sums[SUM_HELD] = 100;
	hold_row__add_sample(&row, "f", HELD_LOCK_AWAITED, 1);
	hold_row__add_sample(&row, "f", 0, 3);
	hold_row__add_sample(&row, "f", HELD_LOCK_WAITERS_UNKNOWN, 96);
	EXPECT_EQ(25, hold_row__figures(&row, &sampled).awaited_ns);
}

/* The product of two such times has more digits than a double. */
TEST_F(row, a_share_that_is_the_whole_loses_no_nanosecond)
{
	for (s64 ns = 3367888000; ns < 3367889000; ns++) {
		row.sums[SUM_HELD] = ns;
		row.sums[SUM_AWAITED_ON_CPU] = row.sums[SUM_KNOWN_ON_CPU] = ns - 12345;
		row.sums[SUM_OVERHEAD] = row.sums[SUM_SAMPLED] = ns - 54321;
		ASSERT_EQ(ns, hold_row__figures(&row, &sampled).awaited_ns);
		ASSERT_EQ(ns, hold_row__figures(&row, &sampled).overhead_ns);
	}
}

TEST_F(row, of_many_functions_the_greatest_stay)
{
	static char names[5000];
	const struct hold_shares *shares = &row.shares[SHARE_FUNCTIONS];

	for (size_t i = 1; i < sizeof(names); i++) {
		hold_row__add_sample(&row, &names[i], 0, 1);
		hold_row__add_sample(&row, names, 0, 2);
	}
	hold_row__sort_shares(&row);
	EXPECT_LE(shares->nr, 128);
	EXPECT_EQ(2 * 4999, shares->all[0].ns);
	EXPECT_EQ(3 * 4999, row.sums[SUM_SAMPLED]);
}

static void add_example(s64 id, s64 held_ns)
{
	struct hold_example *example = zalloc(sizeof(*example));

	*example = (struct hold_example){ .id = id, .held_ns = held_ns };
	hold_row__add_example(&row, example);
}

TEST_F(row, the_longest_holds_are_kept_and_each_once)
{
	s64 lengths[12] = {}, sorted[ARRAY_SIZE(lengths)];

	for (size_t id = 0; id < ARRAY_SIZE(lengths); id++)
		add_example(id, 0);
	for (int step = 0; step < 1000; step++) {
		int id = unit__below(ARRAY_SIZE(lengths));

		/* A hold that has not ended comes again, and is then no shorter. */
		lengths[id] += unit__below(50);
		add_example(id, lengths[id]);
		memcpy(sorted, lengths, sizeof(sorted));
		qsort(sorted, ARRAY_SIZE(sorted), sizeof(*sorted), by_value);
		for (int i = 0; i < HOLD_LONGEST; i++)
			ASSERT_EQ(sorted[ARRAY_SIZE(sorted) - 1 - i], row.longest[i]->held_ns);
	}
}

TEST_HARNESS_MAIN
