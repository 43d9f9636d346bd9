// SPDX-License-Identifier: GPL-2.0
/* The table of perf report --page-sizes: its rows, their sums, their order and their text. */
#include "util/data-folio/folio-summary.h"

#include "unit.h"
#include "kselftest_harness.h"

#define KB	1024
#define MB	(1024 * KB)

#define HEADER(event)	"# Event '" event "'\n" \
	"# Samples       Huge Contiguous      Small    No size     Pid  Command          Mapping\n"
/* The shares of a row whose samples have no sizes. */
#define NO_SIZES	"       0.0%       0.0%       0.0%     100.0%"
/* The rest of the row of the usual sample. */
#define CAT_HEAP	"       1  cat              1000-2000 [heap]\n"

static struct folio_summary summary;

/* Add @count samples. The other arguments are the fields in which they differ from these. */
#define ADD(count, ...) do {								\
	const struct folio_sample sample = {						\
		.event_name = "loads", .pid = 1, .tid = 1, .comm = "cat",		\
		.mapping = "[heap]", .start = 0x1000, .end = 0x2000, __VA_ARGS__	\
	};										\
											\
	for (int nr = 0; nr < (count); nr++)						\
		ASSERT_EQ(0, folio_summary__add(&summary, &sample));		\
} while (0)

/* The result lasts until the next call. */
static const char *print(void)
{
	static char text[1 << 16];
	FILE *out = fmemopen(text, sizeof(text), "w");

	*text = '\0';
	if (folio_summary__print(&summary, out))
		fputs("(failed)", out);
	fclose(out);
	return text;
}

TEST(each_sample_counts_under_its_backing)
{
	ADD(3, .page_size = 2 * MB, .folio_size = 2 * MB);
	ADD(1, .page_size = 2 * MB);
	ADD(3, .page_size = 4 * KB, .folio_size = 64 * KB);
	ADD(3, .page_size = 4 * KB, .folio_size = 2 * MB);
	ADD(8, .page_size = 4 * KB, .folio_size = 4 * KB);
	ADD(1, .page_size = 4 * KB);
	ADD(1, .folio_size = 4 * KB);
	EXPECT_STREQ(HEADER("loads")
		     "       20      20.0%      30.0%      40.0%      10.0%" CAT_HEAP,
		     print());
	EXPECT_STREQ("", unit__messages());
}

TEST(a_mapping_that_grows_keeps_its_row)
{
	ADD(1, .start = 0x3000, .end = 0x4000);
	ADD(1, .start = 0x3000, .end = 0x6000);
	ADD(1, .start = 0x2000, .end = 0x4000);
	/* These only touch it. */
	ADD(1, .start = 0x6000, .end = 0x7000);
	ADD(1, .start = 0x1000, .end = 0x2000);
	EXPECT_STREQ(HEADER("loads")
		     "        3" NO_SIZES "       1  cat              2000-6000 [heap]\n"
		     "        1" NO_SIZES CAT_HEAP
		     "        1" NO_SIZES "       1  cat              6000-7000 [heap]\n",
		     print());
}

TEST(samples_in_no_mapping_share_a_row)
{
	ADD(2, .mapping = "[unknown]", .start = 0, .end = 0);
	EXPECT_STREQ(HEADER("loads") "        2" NO_SIZES "       1  cat              [unknown]\n",
		     print());
}

TEST(order_is_by_event_then_samples_then_process_then_name)
{
	ADD(9, .event = 1, .event_name = "stores");
	ADD(1, .pid = 2, .mapping = "/a");
	ADD(1, .mapping = "/c");
	ADD(1, .mapping = "/b");
	ADD(2, .pid = 3);
	EXPECT_STREQ(HEADER("loads")
		     "        2" NO_SIZES "       3  cat              1000-2000 [heap]\n"
		     "        1" NO_SIZES "       1  cat              1000-2000 /b\n"
		     "        1" NO_SIZES "       1  cat              1000-2000 /c\n"
		     "        1" NO_SIZES "       2  cat              1000-2000 /a\n"
		     "\n" HEADER("stores")
		     "        9" NO_SIZES CAT_HEAP,
		     print());
}

TEST(a_process_is_named_after_its_main_thread_if_that_was_sampled)
{
	ADD(1, .tid = 2, .comm = "worker");
	ADD(1, .tid = 3, .comm = "helper");
	EXPECT_CONTAINS(print(), " worker ");

	ADD(1, .tid = 2, .comm = "worker");
	ADD(1, .comm = "main");
	ADD(1, .tid = 3, .comm = "helper");
	EXPECT_CONTAINS(print(), " main ");
}

TEST(names_are_copied_and_are_not_formats)
{
	char name[] = "/%s%n";

	ADD(1, .event_name = "%n", .comm = "%n%s-and-far-too-long", .mapping = name);
	name[1] = '\0';
	EXPECT_STREQ(HEADER("%n")
		     "        1" NO_SIZES "       1  %n%s-and-far-to  1000-2000 /%s%n\n",
		     print());
}

TEST(printing_empties_the_table_and_an_empty_one_says_so)
{
	ADD(1);
	print();
	EXPECT_STREQ("", print());
	EXPECT_STREQ("No sample has a folio size.\n", unit__messages());
}

#define NR_PIDS		10
#define NR_RANGES	20

TEST(random_samples_add_up)
{
	static int counts[NR_PIDS][NR_RANGES];
	int samples, pid, above = 5000;
	unsigned int start;
	const char *line;

	for (int i = 0; i < 5000; i++) {
		u64 range = unit__below(NR_RANGES);

		pid = unit__below(NR_PIDS);
		ADD(1, .pid = pid, .start = range * MB, .end = range * MB + 1 + unit__below(MB));
		counts[pid][range]++;
	}

	for (line = print() + strlen(HEADER("loads")); *line; line = strchr(line, '\n') + 1) {
		int nr = sscanf(line, "%d %*s %*s %*s %*s %d cat %x-", &samples, &pid, &start);

		ASSERT_EQ(3, nr);
		ASSERT_EQ(counts[pid][start / MB], samples);
		ASSERT_LE(samples, above);
		counts[pid][start / MB] = 0;
		above = samples;
	}
	for (int i = 0; i < NR_PIDS * NR_RANGES; i++)
		EXPECT_EQ(0, counts[i / NR_RANGES][i % NR_RANGES]);
}

TEST_HARNESS_MAIN
