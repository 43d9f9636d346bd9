// SPDX-License-Identifier: GPL-2.0
/* The table of perf report --page-sizes: its rows, their sums, their order and their text. */
#include <linux/perf_data_folio.h>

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
static const char *print_as(const char *separator, float min_percent)
{
	static char text[1 << 16];
	FILE *out = fmemopen(text, sizeof(text), "w");

	*text = '\0';
	if (folio_summary__print(&summary, &(struct folio_format){ out, separator, min_percent }))
		fputs("(failed)", out);
	fclose(out);
	return text;
}

static const char *print(void)
{
	return print_as(NULL, 0);
}

TEST(each_sample_counts_under_its_backing)
{
	ADD(3, .page_size = 2 * MB, .folio = 2 * MB);
	ADD(1, .page_size = 2 * MB);
	ADD(3, .page_size = 4 * KB, .folio = 64 * KB);
	ADD(3, .page_size = 4 * KB, .folio = 2 * MB);
	ADD(8, .page_size = 4 * KB, .folio = 4 * KB);
	ADD(1, .page_size = 4 * KB);
	ADD(1, .folio = 4 * KB);
	EXPECT_STREQ(HEADER("loads")
		     "       20      20.0%      30.0%      40.0%      10.0%" CAT_HEAP,
		     print());
	EXPECT_STREQ("", unit__messages());
}

TEST(the_contiguous_bit_is_told_from_a_huge_entry)
{
	ADD(4, .page_size = 64 * KB, .folio = 64 * KB);
	ADD(1, .page_size = 32 * MB, .folio = 32 * MB);
	ADD(2, .page_size = 4 * KB, .folio = 64 * KB);
	ADD(2, .page_size = 2 * MB, .folio = 2 * MB);
	ADD(1, .page_size = 1024 * MB, .folio = 1024 * MB);
	EXPECT_CONTAINS(print(),
			"       10      80.0%      20.0%       0.0%       0.0%" CAT_HEAP "#\n"
			"# Huge includes what is mapped with the contiguous bit. Contiguous is mapped without it.\n"
			"# Samples   With bit     Pid  Command          Mapping\n"
			"#      10      50.0%" CAT_HEAP);
}

TEST(a_base_page_of_64k_is_small)
{
	const u64 anon = 4 << 8 | PERF_FOLIO_ANON;

	ADD(2, .page_size = 64 * KB, .folio = 64 * KB | anon, .faults = 1);
	ADD(1, .page_size = 2 * MB, .folio = 2 * MB | anon, .faults = 1);
	ADD(1, .page_size = 512 * MB, .folio = 512 * MB | anon);
	EXPECT_CONTAINS(print_as(";", 0),
			"loads;4;2;0;2;0;1;cat;0x1000;0x2000;[heap];3;2228224;196608;31;0;65536=2 2097152=1;1\n");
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

#define FAULT(count, size, type, ...) \
	ADD(count, .faults = 1, .page_size = 4 * KB, .folio = (size) | PERF_FOLIO_##type, \
	    __VA_ARGS__)

TEST(faults_are_weighed_by_what_they_bring_in)
{
	FAULT(1, 1024 * MB, HUGETLB, .mapping = "/big");
	FAULT(3, 64 * KB, ANON);
	FAULT(4, 4 * KB, ANON);
	FAULT(2, 2 * MB, FILE, .mapping = "/file");
	FAULT(1, 2 * MB, ZERO);
	FAULT(1, 0, UNKNOWN);
	EXPECT_STREQ("#  Faults   Brought in   Base pages  Faults saved  In\n"
		     "#       1     1048576K           4K        262143  1G folios, anonymous or hugetlb\n"
		     "#       3         192K          12K            45  64K folios, anonymous or hugetlb\n"
		     "#       4          16K          16K             0  4K folios, anonymous or hugetlb\n"
		     "#       3            -            -             -  2M folios, of other types\n"
		     "#       1            -            -             -  no folio\n"
		     "#      12     1048784K          32K        262188  total\n"
		     "#       9         208K          28K            45  pid      1  cat              1000-2000 [heap]\n"
		     "#       1     1048576K           4K        262143  pid      1  cat              1000-2000 /big\n",
		     strstr(print(), "#  Faults") ?: "");
}

TEST(a_sample_stands_for_its_period)
{
	const char *text;

	FAULT(2, 64 * KB, ANON, .faults = 10);
	text = print();
	EXPECT_CONTAINS(text, "estimates");
	EXPECT_CONTAINS(text, "#      20        1280K          80K           300  total\n");
	FAULT(2, 64 * KB, ANON);
	EXPECT_EQ(NULL, strstr(print(), "estimates"));
}

TEST(a_second_fault_in_a_large_folio_is_pointed_out)
{
	FAULT(1, 64 * KB, ANON, .addr = 0x10000);
	FAULT(1, 64 * KB, ANON, .addr = 0x20000);
	FAULT(1, 2 * MB, ANON, .addr = 0x20000);
	FAULT(5, 4 * KB, ANON, .addr = 0x1000);
	FAULT(2, 64 * KB, ANON, .addr = 0x1ffff);
	EXPECT_CONTAINS(print(), "# 2 faults came back");
}

TEST(a_damaged_size_is_none)
{
	FAULT(1, 12 * KB, ANON);
	FAULT(1, 1ULL << 35, ANON);
	FAULT(1, 1ULL << 63, ANON);
	EXPECT_CONTAINS(print(), "#       3            -            -             -  no folio\n");
}

TEST(the_limit_hides_rows_and_leaves_the_totals)
{
	const char *text;

	FAULT(7, 4 * KB, ANON);
	FAULT(2, 4 * KB, ANON, .mapping = "/at-the-limit");
	FAULT(1, 64 * KB, ANON, .mapping = "/below");
	text = print_as(NULL, 20);
	EXPECT_CONTAINS(text, "/at-the-limit\n# 1 more, each with less than 20% of the samples\n");
	EXPECT_CONTAINS(text, "#      10         100K          40K            15  total\n");
	EXPECT_EQ(NULL, strstr(text, "/below"));
}

TEST(csv_has_one_header_and_every_column)
{
	FAULT(3, 64 * KB, ANON, .comm = "=a;b");
	FAULT(1, 4 * KB, ANON, .comm = "=a;b");
	FAULT(1, 4 * KB, FILE, .mapping = "-\n");
	ADD(1, .event = 1, .event_name = "stores", .mapping = "[unknown]", .start = 0, .end = 0);
	EXPECT_STREQ("event;samples;huge;contiguous;small;no_size;pid;comm;start;end;mapping;"
		     "faults;brought_in_bytes;base_page_bytes;faults_saved;repeats;faults_by_folio_size;"
		     "contiguous_bit\n"
		     "loads;4;0;3;1;0;1;\\075a\\073b;0x1000;0x2000;[heap];4;200704;16384;45;2;4096=1 65536=3;0\n"
		     "loads;1;0;0;1;0;1;cat;0x1000;0x2000;\\055\\012;1;;;;;4096=1;0\n"
		     "stores;1;0;0;0;1;1;cat;;;[unknown];;;;;;;0\n",
		     print_as(";", 0));
}

TEST(names_cannot_steer_a_terminal)
{
	FAULT(1, 64 * KB, ANON, .comm = "\033[2J", .mapping = "/\033[2J", .event_name = "\033");
	EXPECT_EQ(NULL, strchr(print(), '\033'));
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
