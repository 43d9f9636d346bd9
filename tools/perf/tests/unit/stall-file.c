// SPDX-License-Identifier: GPL-2.0
/* The file of perf lock blame --save: whole, cut short, damaged, and of another kind. */
#include <endian.h>

#include "util/lock/report/stall-file.h"
#include "util/lock/report/stall-text.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

static const struct stall_run saved_run = { 10, 20, 30, { 1, 2, 3, 4, 5, 6, 7, 8 } };
static char bytes[1 << 14];
/* Where the file's magic and each of its records end: a run, two stalls, and the run again. */
static long ends[5] = { 8 };

static struct stall_run run;
static struct stall *stalls[4];
static int nr_stalls;

static void save(const struct stall *stall)
{
	FILE *file = fmemopen(bytes, sizeof(bytes), "w");

	stall_file__start(file, &(struct stall_run){ 10, 20 });
	for (int i = 1; i <= 2; i++) {
		ends[i] = ftell(file);
		stall_file__write(file, stall);
	}
	ends[3] = ftell(file);
	stall_file__write_run(file, &saved_run);
	ends[4] = ftell(file);
	fclose(file);
}

static void save_example(void)
{
	struct stall *stall = example__full(NULL);

	save(stall);
	stall__delete(stall);
}

static int keep(void *arg, struct stall *stall)
{
	stalls[nr_stalls++] = stall;
	return 0;
}

static int load(const void *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	int err;

	while (nr_stalls)
		stall__delete(stalls[--nr_stalls]);
	err = stall_file__read(file, "f", &run, keep, NULL);
	fclose(file);
	return err;
}

static const char *json_of(const struct stall *stall)
{
	stall__print_json(stall, example__out());
	return example__text();
}

TEST(round_trip)
{
	struct stall *stall = example__full(NULL);
	static char expected[1 << 12];

	stall->deadlock = stall->wait.lock.spins = stall->wait.holders->closes_cycle = true;
	stall->flags |= WAIT_IN_COMMAND;
	stall->wait.hint->comm = HOSTILE;
	stall->wait.hint->cgroup = NULL;
	stall->wait.behind->comm = "";
	save(stall);
	scnprintf(expected, sizeof(expected), "%s", json_of(stall));
	stall__delete(stall);

	ASSERT_EQ(0, load(bytes, ends[4]));
	ASSERT_EQ(2, nr_stalls);
	EXPECT_STREQ("", unit__messages());
	EXPECT_EQ(0, memcmp(&saved_run, &run, sizeof(run)));
	EXPECT_STREQ(expected, json_of(stalls[1]));
	/* These are the fields that JSON does not have. */
	EXPECT_EQ(1001, stalls[1]->waiter.id);
	EXPECT_EQ(WAIT_ONGOING | WAIT_IN_COMMAND, stalls[1]->flags);
	EXPECT_EQ(2, stalls[1]->wait.lock.kind);
	EXPECT_TRUE(stalls[1]->wait.lock.spins && stalls[1]->wait.holders->closes_cycle);
}

/* Files have these numbers of the BPF headers, so those must not change. */
TEST(numbers_that_files_have)
{
	fprintf(example__out(), "%d%d%d%d %d%d%d%d%d%d%d%d%d%d %d%d%d%d%d%d%d%d %d,%d,%d,%d,%d",
		STALL_RUNNING, STALL_ASLEEP, STALL_THROTTLED, STALL_RUNNABLE,
		ROLE_OWNER, ROLE_READER, ROLE_WOKEN, ROLE_STILL_HELD, ROLE_STILL_READ,
		ROLE_INTERRUPT, ROLE_EXITED, ROLE_UNSEEN, ROLE_SPINS, ROLE_NOT_LISTED,
		LOSS_RECORDS, LOSS_TASKS, LOSS_LOCKS, LOSS_NESTED, LOSS_BUSY, LOSS_UNPAIRED,
		LOSS_EARLY, LOSS_CGROUP,
		WAIT_ONGOING, WAIT_FAILED, WAIT_IN_COMMAND, WAIT_IN_INTERRUPT, WAIT_SAMPLED);
	EXPECT_STREQ("0123 0123456789 01234567 2,8,16,64,256", example__text());
}

/* The first @size bytes are read, of which the first @good are as they were saved. */
static void expect_start(struct __test_metadata *_metadata, long size, long good, const char *word)
{
	int err = load(bytes, size), last = 0;
	const char *message = unit__messages();
	char place[32];

	while (last < 4 && ends[last + 1] <= good)
		last++;
	sprintf(place, "up to byte %ld.", ends[last]);
	ASSERT_EQ((good >= ends[2]) + (good >= ends[3]), nr_stalls);
	ASSERT_EQ(good < ends[0] ? -EINVAL : 0, err);
	ASSERT_TRUE(strstr(message, word) && (err || strstr(message, place)))
		TH_LOG("at byte %ld: %s", good, message);
}

TEST(cut_short_at_every_byte)
{
	save_example();
	for (long size = 0; size < ends[4]; size++)
		expect_start(_metadata, size, size, "cut short");
}

TEST(damaged_at_every_byte)
{
	save_example();
	for (long at = ends[0]; at < ends[4]; at++) {
		char flip = 1 + unit__below(255);

		bytes[at] ^= flip;
		expect_start(_metadata, ends[4], at, "damaged");
		bytes[at] ^= flip;
	}
}

static void put_number(long at, u64 number)
{
	memcpy(bytes + at, &(u64){ htole64(number) }, sizeof(number));
}

/* Write the head of a record that goes from @start to @end, as another program might. */
static void put_head(u64 type, long start, long end)
{
	u64 sum = 14695981039346656037ULL + type;

	for (long at = start + 24; at < end; at++)
		sum = (sum ^ (u8)bytes[at]) * 1099511628211ULL;
	put_number(start, type);
	put_number(start + 8, end - start - 24);
	put_number(start + 16, sum);
}

TEST(new_records_and_new_fields_are_passed_over)
{
	save_example();
	put_head(99, ends[1], ends[2]);
	put_head(1, ends[3], ends[4] + 8);
	EXPECT_EQ(0, load(bytes, ends[4] + 8));
	EXPECT_EQ(1, nr_stalls);
	EXPECT_EQ(30, run.end_ns);
	EXPECT_STREQ("", unit__messages());
}

/* Nonsense with a good checksum is refused or printed, and the sanitizers find no fault in that. */
TEST(nonsense)
{
	static const s64 numbers[] = { -2, -1, 0, 1, 4, 32, 1LL << 60, INT64_MAX, INT64_MIN };

	for (int round = 0; round < 3000; round++) {
		struct stall_table table = {};

		save_example();
		put_number(ends[2] + 24 + unit__below(ends[3] - ends[2] - 31), UNIT_PICK(numbers));
		put_head(2, ends[2], ends[3]);
		ASSERT_EQ(0, load(bytes, ends[4]));
		ASSERT_EQ(strstr(unit__messages(), "f is damaged") ? 1 : 2, nr_stalls);
		ASSERT_EQ(1, example__count(json_of(stalls[nr_stalls - 1]), "\n"));
		stall_table__add(&table, stalls[--nr_stalls]);
		stall_table__print(&table, &(struct lock_printer){ example__out(), 6 }, 1);
		stall_table__clear(&table);
		ASSERT_EQ(1, example__count(example__text(), "\n\n"));
	}
}

TEST(other_files_are_refused)
{
	static const char * const rows[][2] = {
		{ "HLSTALL3",
		  "f has another version of the format. Use the perf that saved it.\n" },
		{ "PERFILE2",
		  "f is from perf record, not from --save. Read it with perf report.\n" },
		{ "{\"cpu\":3", "f is JSON, which -i does not read. Make a file with --save.\n" },
		{ "1 stall,", "f is not a file of perf lock blame. Make one with --save.\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		EXPECT_EQ(-EINVAL, load(rows[i][0], 8));
		EXPECT_STREQ(rows[i][1], unit__messages());
	}
}

TEST_HARNESS_MAIN
