// SPDX-License-Identifier: GPL-2.0
/* The file of perf stat --prometheus: its text, and how it is replaced. */
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "util/cgroup-counts/prometheus.h"
#include "util/cgroup-counts/table.h"

#include "unit.h"
#include "kselftest_harness.h"

static struct cgroup_table table;
static u64 losses[NR_CGROUP_LOSSES];
static struct cgroup_metrics_event events[3] = { { "cs", "software" } };
static struct cgroup_metrics metrics = { &table, events, 0, losses };

/* Add a cgroup in which each event has counted @val on each of two CPUs. */
static void add(const char *path, unsigned int depth, u64 val)
{
	struct cgroup_row *row;

	if (!table.nr_events)
		cgroup_table__init(&table, ARRAY_SIZE(events), 2);
	row = cgroup_table__add_row(&table, val, cgroup_table__add(&table, path, depth));
	for (int cell = 0; cell < table.nr_events * table.nr_cpus; cell++)
		cgroup_row__update(row, cell, (struct cgroup_count){ val, 1500000001, 25 });
}

/* The lines that start with @prefix. The result lasts until the next call. */
static const char *lines(const char *prefix)
{
	static char found[4096];
	char text[4096], *rest = text, *line;
	FILE *out = fmemopen(text, sizeof(text), "w");

	cgroup_metrics__print(&metrics, out);
	fclose(out);
	out = fmemopen(found, sizeof(found), "w");
	*found = '\0';
	while ((line = strsep(&rest, "\n"))) {
		if (!strncmp(line, prefix, strlen(prefix)))
			fprintf(out, "%s\n", line + strlen(prefix));
	}
	fclose(out);
	return found;
}

#define CS	"\",event=\"cs\",pmu=\"software\"} "

TEST(counts_and_times_are_added_up_over_cpus)
{
	add("/", 0, 1ULL << 62);
	add("a/b", 2, 3);
	losses[LOSS_MERGED] = 7;
	EXPECT_STREQ("{cgroup=\"/" CS "9223372036854775808\n{cgroup=\"/a/b" CS "6\n",
		     lines("perf_cgroup_events_total"));
	EXPECT_STREQ(CS "3.000000002\n",
		     lines("perf_cgroup_time_enabled_seconds_total{cgroup=\"/a/b"));
	EXPECT_STREQ(CS "0.000000050\n",
		     lines("perf_cgroup_time_running_seconds_total{cgroup=\"/a/b"));
	EXPECT_STREQ("7\n", lines("perf_cgroup_losses_total{cause=\"no_memory\"} "));
}

TEST(a_name_cannot_end_its_label)
{
	add("a\"} 1\\x\xff\t", 1, 1);
	EXPECT_STREQ("{cgroup=\"/a\\\"} 1\\\\x\\\\377\\\\011" CS "2\n",
		     lines("perf_cgroup_events_total"));
}

TEST(no_series_comes_twice)
{
	events[1] = events[0];
	events[2] = (struct cgroup_metrics_event){ "cs", "other" };
	add("a", 1, 1);
	EXPECT_STREQ("software\"} 2\nother\"} 2\n",
		     lines("perf_cgroup_events_total{cgroup=\"/a\",event=\"cs\",pmu=\""));
}

TEST(only_the_largest_of_those_that_are_left)
{
	add("gone", 1, 9);
	cgroup_table__prune(&table, true);
	add("small", 1, 1);
	add("large", 1, 2);
	cgroup_table__prune(&table, true);
	metrics.top = 1;
	EXPECT_STREQ("{cgroup=\"/large" CS "4\n", lines("perf_cgroup_events_total"));
}

TEST(a_failed_write_leaves_the_old_file_and_no_other)
{
	char dir[] = "/tmp/metrics.XXXXXX";
	struct rlimit limit, old_limit;
	struct stat old, new;
	glob_t files;
	int err;

	ASSERT_NE(NULL, mkdtemp(dir));
	ASSERT_EQ(0, chdir(dir));
	add("a", 1, 1);
	ASSERT_EQ(0, cgroup_metrics__write(&metrics, "x.prom", 0644));
	stat("x.prom", &old);
	EXPECT_EQ(0644, old.st_mode & 0777);

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old_limit);
	limit = (struct rlimit){ 100, old_limit.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	err = cgroup_metrics__write(&metrics, "x.prom", 0644);
	setrlimit(RLIMIT_FSIZE, &old_limit);
	EXPECT_EQ(-EFBIG, err);
	stat("x.prom", &new);
	EXPECT_EQ(old.st_ino, new.st_ino);
	EXPECT_EQ(old.st_size, new.st_size);
	glob("*", 0, NULL, &files);
	EXPECT_EQ(1, files.gl_pathc);
	globfree(&files);

	EXPECT_EQ(-ENOENT, cgroup_metrics__write(&metrics, "none/x.prom", 0644));
	unlink("x.prom");
	rmdir(dir);
}

TEST_HARNESS_MAIN
