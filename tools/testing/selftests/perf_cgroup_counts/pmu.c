// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_FORMAT_CGROUPS on a hardware PMU. Two workers in cgroups of their own take turns on CPU 0,
 * and run a known number of instructions each. read_counts() checks every sum. QEMU counts
 * instructions only with -icount, and then those of all CPUs together, so give it one CPU.
 */
#define _GNU_SOURCE
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../kselftest_harness.h"
#include "counts.h"

#define TOP		MOUNT "/counts_pmu"
#define MILLION		1000000LL
/* What a worker runs in user space beside its loop, at most. */
#define BESIDE_LOOP	5000
/* More than any PMU has counters for. */
#define CROWD		24
#define LONG_TEST	300

static const char * const cgroups[] = { TOP "/a", TOP "/b" };

static void run_instructions(long long nr)
{
	nr /= 2;
#if defined(__aarch64__)
	asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r" (nr) : : "cc");
#elif defined(__x86_64__)
	asm volatile("1: dec %0; jnz 1b" : "+r" (nr) : : "cc");
#endif
}

/* The second worker runs twice as many @instructions as the first. */
static bool run_workers(long long instructions)
{
	int status, failed = 0;

	for (int i = 0; i < 2; i++) {
		char procs[64];
		int fd;

		snprintf(procs, sizeof(procs), "%s/cgroup.procs", cgroups[i]);
		fd = open(procs, O_WRONLY);
		if (!fork()) {
			failed = write(fd, "0", 1) != 1;
			run_instructions(instructions << i);
			_exit(failed);
		}
		close(fd);
	}
	while (wait(&status) > 0)
		failed |= status;
	return !failed;
}

static struct perf_event_attr hardware(__u64 config, bool user_only)
{
	struct perf_event_attr attr = shared(PERF_TYPE_HARDWARE, config);

	attr.exclude_kernel = user_only;
	attr.exclude_hv = 1;
	return attr;
}

#define USER_INSTRUCTIONS	hardware(PERF_COUNT_HW_INSTRUCTIONS, true)

/* The values that are the own of worker @i's cgroup. */
static const __u64 *values_of(const struct perf_cgroup_header *header, int i)
{
	struct stat st;

	for (size_t row = 0; !stat(cgroups[i], &st) && row < header->nr_rows; row++) {
		if (row_at(header, row)->id == st.st_ino)
			return row_at(header, row)->values;
	}
	abort();
}

/* Did the first event of @fd count just what run_workers(@instructions) ran? */
static bool is_exact(int fd, long long instructions)
{
	struct perf_cgroup_header *header = read_counts(fd);
	bool exact = true;

	for (int i = 0; i < 2; i++) {
		long long more = values_of(header, i)[FIRST] - (instructions << i);

		printf("# %s: %lld and %lld more\n", cgroups[i], instructions << i, more);
		exact &= more >= 0 && more < BESIDE_LOOP;
	}
	return exact;
}

static bool is_near(double got, double want, double error)
{
	if (got >= want * (1 - error) && got <= want * (1 + error) && got > 0)
		return true;
	printf("# got %.0f for %.0f\n", got, want);
	return false;
}

FIXTURE(pmu) {
};

FIXTURE_SETUP(pmu)
{
	int fd = open_event(USER_INSTRUCTIONS, NULL, 0, -1);

#if !defined(__aarch64__) && !defined(__x86_64__)
	SKIP(return, "has no loop for this architecture");
#endif
	if (fd < 0 || pin(0))
		SKIP(return,
		     "needs root, CONFIG_PERF_CGROUP_COUNTS and a PMU that counts instructions");
	close(fd);
	remove_tree(TOP);
	ASSERT_EQ(mkdir(TOP, 0755) || mkdir(cgroups[0], 0755) || mkdir(cgroups[1], 0755), 0);
}

FIXTURE_TEARDOWN(pmu)
{
	remove_tree(TOP);
}

TEST_F(pmu, each_cgroup_gets_its_instructions)
{
	int fd = open_event(USER_INSTRUCTIONS, NULL, 0, -1);

	ASSERT_TRUE(run_workers(100 * MILLION));
	EXPECT_TRUE(is_exact(fd, 100 * MILLION));
}

/* An ordinary event in the same group has a counter of its own, which runs at the same times. */
TEST_F(pmu, the_sum_is_the_cpus_count)
{
	const __u64 configs[] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS };

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		struct perf_event_attr attr = hardware(configs[i], false);
		int fd, ordinary;
		__u64 count;

		attr.disabled = 1;
		fd = open_event(attr, NULL, 0, -1);
		attr.disabled = 0;
		attr.read_format = 0;
		ordinary = open_event(attr, NULL, 0, fd);
		ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
		ASSERT_TRUE(run_workers(50 * MILLION));
		ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0), 0);
		ASSERT_EQ(read(ordinary, &count, sizeof(count)), sizeof(count));
		EXPECT_TRUE(is_near(read_counts(fd)->values[FIRST], count, 0.0001));
		close(ordinary);
		close(fd);
	}
}

/* The count of @column in worker @i's cgroup, scaled by that cgroup's own times. */
static double scaled(const struct perf_cgroup_header *header, int i, int column)
{
	const __u64 *values = values_of(header, i);

	return (double)values[FIRST + column] * values[PERF_CGROUP_TIME_ENABLED] /
	       values[PERF_CGROUP_TIME_RUNNING];
}

TEST_F_TIMEOUT(pmu, more_events_than_counters, LONG_TEST)
{
	int fds[CROWD];

	for (int n = 0; n < CROWD; n++)
		fds[n] = open_event(USER_INSTRUCTIONS, NULL, 0, -1);
	ASSERT_TRUE(run_workers(1000 * MILLION));
	for (int n = 0; n < CROWD; n++) {
		struct perf_cgroup_header *h = read_counts(fds[n]);

		EXPECT_LT(h->values[PERF_CGROUP_TIME_RUNNING], h->values[PERF_CGROUP_TIME_ENABLED]);
		for (int i = 0; i < 2; i++)
			EXPECT_TRUE(is_near(scaled(h, i, 0), 1000 * MILLION << i, 0.05));
	}
}

/* The members of a group take their turns together, so the two that count instructions agree. */
TEST_F_TIMEOUT(pmu, more_groups_than_counters, LONG_TEST)
{
	int fds[CROWD / 3];

	for (int n = 0; n < CROWD / 3; n++) {
		fds[n] = open_event(USER_INSTRUCTIONS, NULL, 0, -1);
		ASSERT_GE(open_event(hardware(PERF_COUNT_HW_CPU_CYCLES, true), NULL, 0, fds[n]), 0);
		ASSERT_GE(open_event(USER_INSTRUCTIONS, NULL, 0, fds[n]), 0);
	}
	ASSERT_TRUE(run_workers(1000 * MILLION));
	for (int n = 0; n < CROWD / 3; n++) {
		struct perf_cgroup_header *h = read_counts(fds[n]);

		EXPECT_LT(h->values[PERF_CGROUP_TIME_RUNNING], h->values[PERF_CGROUP_TIME_ENABLED]);
		for (int i = 0; i < 2; i++) {
			EXPECT_TRUE(is_near(scaled(h, i, 0), 1000 * MILLION << i, 0.05));
			EXPECT_EQ(values_of(h, i)[FIRST + 2], values_of(h, i)[FIRST]);
		}
		EXPECT_TRUE(is_near(scaled(h, 1, 1), 2 * scaled(h, 0, 1), 0.1));
	}
}

/* Together they run more than a counter of 32 bits holds, and the second does so alone. */
TEST_F_TIMEOUT(pmu, across_overflow, LONG_TEST)
{
	int fd = open_event(USER_INSTRUCTIONS, NULL, 0, -1);

	ASSERT_TRUE(run_workers(2200 * MILLION));
	EXPECT_TRUE(is_exact(fd, 2200 * MILLION));
}

/* The handler of a PMU's interrupt stops all its counters for a while, and updates some. */
TEST_F_TIMEOUT(pmu, beside_a_sampling_event, LONG_TEST)
{
	struct perf_event_attr attr = hardware(PERF_COUNT_HW_CPU_CYCLES, false);
	int fd = open_event(USER_INSTRUCTIONS, NULL, 0, -1), sampler;
	struct perf_event_mmap_page *ring;

	attr.read_format = 0;
	attr.sample_period = 200003;
	sampler = open_event(attr, NULL, 0, -1);
	ring = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, sampler, 0);
	ASSERT_NE(ring, MAP_FAILED);
	ASSERT_TRUE(run_workers(200 * MILLION));
	EXPECT_TRUE(is_exact(fd, 200 * MILLION));
	EXPECT_GT(ring->data_head / sizeof(struct perf_event_header), 1000);
}

TEST_HARNESS_MAIN
