// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_FORMAT_CGROUPS against getrusage(). A worker on CPU 1 takes page faults when
 * it is told to, and says how many it has had. read_counts() checks every sum.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../kselftest_harness.h"
#include "counts.h"

#define TOP		MOUNT "/counts_test"
#define MAX_PAGES	5000
#define LONG_TEST	300

/* Shared with the worker. */
struct worker {
	pid_t pid;
	bool spins;
	long order;
	long faults;
};

static void work(struct worker *w)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, MAX_PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rusage usage;
	long pages;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	madvise(memory, MAX_PAGES * page, MADV_NOHUGEPAGE);
	pin(1);
	/* Each round runs all of this, however soon its order comes, so no code faults in late. */
	for (;;) {
		do {
			if (!w->spins)
				usleep(1000);
			pages = __atomic_load_n(&w->order, __ATOMIC_ACQUIRE);
		} while (!pages);
		for (long i = 0; i < pages; i++)
			__atomic_store_n(&memory[i * page], 1, __ATOMIC_RELAXED);
		madvise(memory, pages * page, MADV_DONTNEED);
		getrusage(RUSAGE_SELF, &usage);
		w->faults = usage.ru_minflt + usage.ru_majflt;
		__atomic_store_n(&w->order, 0, __ATOMIC_RELEASE);
	}
}

/* Have it touch @pages, and return the faults that getrusage() says that took. */
static long fault(struct worker *w, long pages)
{
	long before = w->faults;

	__atomic_store_n(&w->order, pages, __ATOMIC_RELEASE);
	while (__atomic_load_n(&w->order, __ATOMIC_ACQUIRE))
		usleep(1000);
	return w->faults - before;
}

/* It has had all the faults of its own code by the time that it is in @cgroup. */
static struct worker *worker_in(const char *cgroup, bool spins)
{
	struct worker *w = mmap(NULL, sizeof(*w), PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid;

	w->spins = spins;
	pid = fork();
	if (!pid)
		work(w);
	w->pid = pid;
	fault(w, 1);
	fault(w, 1);
	return move_to(cgroup, pid) ? w : NULL;
}

static void dismiss(struct worker *w)
{
	kill(w->pid, SIGKILL);
	waitpid(w->pid, NULL, 0);
}

/* Return the faults of a worker that comes to @cgroup for just that. */
static long fault_in(const char *cgroup, long pages)
{
	struct worker *w = worker_in(cgroup, false);
	long faults = fault(w, pages);

	dismiss(w);
	return faults;
}

static __u64 make(const char *cgroup)
{
	struct stat st;

	return mkdir(cgroup, 0755) || stat(cgroup, &st) ? 0 : st.st_ino;
}

static struct perf_cgroup_row *row_of(const struct perf_cgroup_header *header, __u64 id)
{
	for (size_t i = 0; i < header->nr_rows; i++) {
		if (row_at(header, i)->id == id)
			return row_at(header, i);
	}
	return NULL;
}

static long own(const struct perf_cgroup_header *header, __u64 id)
{
	return row_of(header, id) ? row_of(header, id)->values[FIRST] : -1;
}

static long total(const struct perf_cgroup_header *header, __u64 id)
{
	return row_of(header, id) ? row_of(header, id)->values[set_size(header) + FIRST] : -1;
}

/* The number after @key at the start of a line of a file, or -1. */
static long number_in(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	char line[128];
	long number = -1;

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key)))
			number = atol(line + strlen(key));
	}
	if (file)
		fclose(file);
	return number;
}

/* Removed cgroups are freed in the background, if nothing pins them. */
static bool removals_finish(void)
{
	for (int i = 0; i < 3000 && number_in(TOP "/cgroup.stat", "nr_dying_descendants "); i++)
		usleep(100000);
	return !number_in(TOP "/cgroup.stat", "nr_dying_descendants ");
}

static int pmu_type(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", name);
	return number_in(path, "");
}

FIXTURE(cgroups) {
	__u64 top, a, b, a1;
	int fd, members[3];
};

FIXTURE_SETUP(cgroups)
{
	if (geteuid() || pin(1) || pin(0) || !write_text(MOUNT, "/cgroup.subtree_control", "+pids"))
		SKIP(return, "needs root, two CPUs, and cgroup2 at " MOUNT);
	remove_tree(TOP);
	self->top = make(TOP);
	self->a = make(TOP "/a");
	self->b = make(TOP "/b");
	self->a1 = make(TOP "/a/1");
	self->fd = open_four(TOP, 1, self->members);
	if (self->fd == -EINVAL)
		SKIP(return, "needs CONFIG_PERF_CGROUP_COUNTS");
	ASSERT_GE(self->fd, 0);
}

FIXTURE_TEARDOWN(cgroups)
{
	move_to(MOUNT, 0);
	remove_tree(TOP);
}

TEST_F(cgroups, leaves_and_ancestors)
{
	long a = fault_in(TOP "/a", 300), a1 = fault_in(TOP "/a/1", 500);
	long b = fault_in(TOP "/b", 700), elsewhere = fault_in(MOUNT, 1100);
	struct perf_cgroup_header *h = read_counts(self->fd);

	ASSERT_EQ(h->nr_counts, 4);
	EXPECT_EQ(h->nr_rows, 5);
	EXPECT_GE(a, 300);
	EXPECT_EQ(own(h, self->a), a);
	EXPECT_EQ(total(h, self->a), a + a1);
	EXPECT_EQ(own(h, self->top), 0);
	EXPECT_EQ(total(h, self->top), a + a1 + b);
	EXPECT_EQ(row_of(h, self->b)->values[FIRST + 3], b);
	EXPECT_EQ(row_of(h, self->a1)->parent, self->a);
	EXPECT_EQ(row_at(h, 0)->flags, PERF_CGROUP_ROW_OUTSIDE);
	EXPECT_GE(own(h, 0), elsewhere);
}

TEST_F(cgroups, whole_machine)
{
	int fd = open_four(NULL, 1, NULL);
	long b = fault_in(TOP "/b", 700);
	struct perf_cgroup_header *h = read_counts(fd);

	EXPECT_EQ(own(h, self->b), b);
	EXPECT_EQ(row_at(h, 0)->values[PERF_CGROUP_TIME_ENABLED], 0);
}

/* An ordinary event in the group reads the events' counts and times the ordinary way. */
TEST_F(cgroups, header_is_the_events_own)
{
	struct perf_event_attr attr = shared(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_cgroup_header *h;
	__u64 plain[3 + 5];
	int fd;

	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			   PERF_FORMAT_TOTAL_TIME_RUNNING;
	fd = open_event(attr, NULL, 1, self->fd);
	fault_in(TOP "/a", 300);
	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	ASSERT_EQ(read(fd, plain, sizeof(plain)), sizeof(plain));
	h = read_counts(self->fd);
	for (int i = 0; i < FIRST + 4; i++)
		EXPECT_EQ(h->values[i], plain[1 + i]);
}

TEST_F(cgroups, created_later_and_deep)
{
	char path[256] = TOP "/b";
	__u64 leaf = 0;
	long faults;

	for (int depth = 0; depth < 20; depth++)
		leaf = make(strcat(path, "/d"));
	faults = fault_in(path, 400);
	EXPECT_EQ(own(read_counts(self->fd), leaf), faults);
	EXPECT_EQ(total(read_counts(self->fd), self->b), faults);
}

TEST_F(cgroups, moved_while_running)
{
	struct worker *w = worker_in(TOP "/a", true);
	long a = fault(w, 5000), b;

	/* Current as of the call, though the worker has not left its CPU. */
	EXPECT_EQ(own(read_counts(self->fd), self->a), a);
	a += fault(w, 1000);
	ASSERT_TRUE(move_to(TOP "/b", w->pid));
	b = fault(w, 3000);
	EXPECT_EQ(own(read_counts(self->fd), self->a), a);
	EXPECT_EQ(own(read_counts(self->fd), self->b), b);
	dismiss(w);
}

TEST_F(cgroups, removed_is_read_once_and_not_pinned)
{
	long a = fault_in(TOP "/a", 300), a1 = fault_in(TOP "/a/1", 500);
	struct perf_cgroup_header *h;
	__u64 size = 0;

	ASSERT_EQ(remove_tree(TOP "/a"), 0);
	ASSERT_TRUE(removals_finish());

	/* Reads that fail lose nothing. */
	EXPECT_EQ(read(self->fd, &size, sizeof(size)), -1);
	EXPECT_EQ(errno, ENOSPC);
	EXPECT_EQ(read(self->fd, mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       size), -1);
	EXPECT_EQ(errno, EFAULT);

	h = read_counts(self->fd);
	EXPECT_EQ(h->size, size);
	ASSERT_EQ(own(h, self->a1), a1);
	ASSERT_EQ(total(h, self->a), a + a1);
	EXPECT_EQ(row_of(h, self->a)->flags, PERF_CGROUP_ROW_REMOVED);
	h = read_counts(self->fd);
	EXPECT_EQ(h->nr_rows, 3);
	EXPECT_EQ(h->nr_folded, 0);
	EXPECT_EQ(total(h, self->top), a + a1);
}

/* A zombie keeps pointing at its cgroup, and the top may go too. */
TEST_F(cgroups, removed_under_an_exiting_task)
{
	struct worker *w = worker_in(TOP "/b", true);
	long faults = fault(w, 600);
	struct perf_cgroup_header *h;

	kill(w->pid, SIGKILL);
	while (remove_tree(TOP))
		sched_yield();
	do
		h = read_counts(self->fd);
	while (!(row_at(h, 1)->flags & PERF_CGROUP_ROW_REMOVED) && !usleep(10000));
	EXPECT_EQ(total(read_counts(self->fd), self->top), faults);
	dismiss(w);
}

TEST_F_TIMEOUT(cgroups, too_many_removed_are_folded, LONG_TEST)
{
	long faults = fault_in(TOP "/b", 200);
	struct perf_cgroup_header *h;

	ASSERT_EQ(rmdir(TOP "/b"), 0);
	ASSERT_TRUE(removals_finish());
	for (int i = 0; i < PERF_CGROUP_MAX_REMOVED + 9; i++)
		ASSERT_EQ(mkdir(TOP "/b", 0755) || rmdir(TOP "/b"), 0);
	ASSERT_TRUE(removals_finish());
	h = read_counts(self->fd);
	EXPECT_EQ(h->nr_folded, 10);
	EXPECT_EQ(h->nr_rows, 4 + PERF_CGROUP_MAX_REMOVED);
	EXPECT_EQ(own(h, self->b), -1);
	EXPECT_EQ(own(h, self->top), faults);
}

TEST_F(cgroups, disable_enable_reset)
{
	struct worker *w = worker_in(TOP "/a", false);
	long first = fault(w, 100), second;
	struct perf_cgroup_header *h;

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	fault(w, 200);
	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	second = fault(w, 400);
	EXPECT_EQ(own(read_counts(self->fd), self->a), first + second);

	first += second + fault(w, 50);
	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_RESET, 0), 0);
	second = fault(w, 800);
	h = read_counts(self->fd);
	EXPECT_EQ(own(h, self->a), second);
	EXPECT_EQ(row_of(h, self->a)->values[FIRST + 3], first + second);

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP), 0);
	EXPECT_EQ(row_of(read_counts(self->fd), self->a)->values[FIRST + 3], 0);
	dismiss(w);
}

TEST_F(cgroups, members_come_and_go)
{
	struct perf_event_attr attr = shared(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	long first = fault_in(TOP "/a/1", 100), second;
	struct perf_cgroup_header *h;
	int late;

	ASSERT_EQ(rmdir(TOP "/a/1"), 0);
	ASSERT_TRUE(removals_finish());
	late = open_event(attr, TOP, 1, self->fd);
	close(self->members[0]);
	second = fault_in(TOP "/a", 200);
	h = read_counts(self->fd);
	ASSERT_EQ(h->nr_counts, 4);
	EXPECT_EQ(own(h, self->a1), first);
	EXPECT_EQ(total(h, self->a), first + second);

	close(self->fd);
	fault_in(TOP "/a", 400);
	h = read_counts(late);
	ASSERT_EQ(h->nr_counts, 3);
	EXPECT_EQ(h->flags, PERF_CGROUP_STOPPED);
	EXPECT_EQ(row_of(h, self->a)->values[FIRST + 2], second);
}

TEST_F(cgroups, cpu_offline)
{
	long faults = fault_in(TOP "/a", 300);
	struct perf_cgroup_header *h;

	if (!write_text(CPU1_ONLINE, "", "0"))
		SKIP(return, "CPU 1 cannot go offline");
	h = read_counts(self->fd);
	EXPECT_EQ(h->nr_counts, 4);
	EXPECT_EQ(h->flags, PERF_CGROUP_STOPPED);
	EXPECT_EQ(own(h, self->a), faults);
	ASSERT_TRUE(write_text(CPU1_ONLINE, "", "1"));
	EXPECT_EQ(own(read_counts(self->fd), self->a), faults);
}

/* Count how often the caller reclaims for a memory cgroup. */
static int count_own_reclaims(void)
{
	FILE *id = fopen("/sys/kernel/tracing/events/vmscan/mm_vmscan_memcg_reclaim_begin/id", "r");
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT };
	bool known = id && fscanf(id, "%llu", &attr.config) == 1;

	if (id)
		fclose(id);
	return known ? syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) : -1;
}

/* The opener's cgroup is at its limit, but full of pages that can be reclaimed. */
TEST_F_TIMEOUT(cgroups, mkdir_never_reclaims_for_the_opener, LONG_TEST)
{
	const size_t size = 16 << 20;
	char path[64], *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd, reclaims;
	FILE *usage;
	__u64 count;

	if (!write_text(MOUNT, "/cgroup.subtree_control", "+memory"))
		SKIP(return, "needs the memory controller");
	ASSERT_TRUE(write_text(TOP, "/cgroup.subtree_control", "+memory"));
	ASSERT_TRUE(move_to(TOP "/b", 0));
	fd = open_four(TOP "/a", 1, NULL);
	madvise(pages, size, MADV_NOHUGEPAGE);
	memset(pages, 1, size);
	ASSERT_EQ(madvise(pages, size, MADV_FREE), 0);
	ASSERT_TRUE(move_to(MOUNT, 0));
	ASSERT_TRUE(write_text(TOP "/b", "/memory.max", "8M"));
	/* That may have reclaimed more than it had to. */
	usage = fopen(TOP "/b/memory.current", "r");
	ASSERT_NE(fgets(path, sizeof(path), usage), NULL);
	ASSERT_TRUE(write_text(TOP "/b", "/memory.max", path));

	reclaims = count_own_reclaims();
	if (reclaims < 0)
		SKIP(return, "needs tracefs");
	for (int n = 0; n < 2000; n++) {
		snprintf(path, sizeof(path), TOP "/a/1/%d", n);
		ASSERT_NE(make(path), 0);
		usleep(1000);
	}
	ASSERT_EQ(read(reclaims, &count, sizeof(count)), sizeof(count));
	EXPECT_EQ(count, 0);
	EXPECT_EQ(read_counts(fd)->nr_merged, 0);
}

/* The opener has left its cgroup, whose limit is then set to nothing. */
TEST_F_TIMEOUT(cgroups, opener_pays_and_mkdir_never_fails, LONG_TEST)
{
	struct perf_cgroup_header *h;
	char path[64];
	long faults;
	__u64 id;
	int fd, n = 0;

	if (!write_text(MOUNT, "/cgroup.subtree_control", "+memory"))
		SKIP(return, "needs the memory controller");
	ASSERT_TRUE(write_text(TOP, "/cgroup.subtree_control", "+memory"));
	ASSERT_TRUE(move_to(TOP "/b", 0));
	fd = open_four(TOP "/a", 1, NULL);
	ASSERT_TRUE(move_to(MOUNT, 0));
	ASSERT_TRUE(write_text(TOP "/b", "/memory.max", "0"));

	do {
		ASSERT_LT(n, 3000);
		snprintf(path, sizeof(path), TOP "/a/1/%d", n++);
		id = make(path);
		ASSERT_NE(id, 0);
	} while (!read_counts(fd)->nr_merged);

	faults = fault_in(path, 300);
	h = read_counts(fd);
	EXPECT_EQ(own(h, id), -1);
	EXPECT_EQ(own(h, self->a1), faults);
	EXPECT_EQ(row_of(h, self->a1)->flags, PERF_CGROUP_ROW_MERGED);
	/* Another opener is not affected. */
	EXPECT_EQ(own(read_counts(self->fd), id), faults);
}

TEST_F(cgroups, refusals)
{
	const struct perf_event_attr good = shared(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	struct perf_event_attr attr = good;

	attr.sample_period = 1;
	EXPECT_EQ(open_event(attr, NULL, 0, -1), -EINVAL);
	attr = good;
	attr.inherit = 1;
	EXPECT_EQ(open_event(attr, NULL, 0, -1), -EINVAL);
	attr = good;
	EXPECT_EQ(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), -1);
	EXPECT_EQ(errno, EINVAL);

	/* A member that is read alone, another subtree than the leader's, an ordinary leader. */
	attr.read_format = PERF_FORMAT_CGROUPS;
	EXPECT_EQ(open_event(attr, TOP, 1, self->fd), -EINVAL);
	EXPECT_EQ(open_event(good, TOP "/a", 1, self->fd), -EINVAL);
	attr.read_format = 0;
	EXPECT_EQ(open_event(good, NULL, 0, open_event(attr, NULL, 0, -1)), -EINVAL);

	ASSERT_EQ(seteuid(65534), 0);
	attr = good;
	attr.exclude_kernel = 1;
	EXPECT_EQ(open_event(attr, NULL, 0, -1), -EACCES);
	ASSERT_EQ(seteuid(0), 0);
}

TEST_F(cgroups, uncore_is_refused)
{
	struct perf_event_attr attr = shared(pmu_type("test_uncore"), 0);
	int leader = open_event(shared(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK), NULL, 0, -1);

	if (pmu_type("test_uncore") < 0)
		SKIP(return, "needs narrow_pmu.ko");
	EXPECT_EQ(open_event(attr, NULL, 0, -1), -EINVAL);
	attr.read_format = 0;
	EXPECT_GE(open_event(attr, NULL, 0, -1), 0);

	/* As an ordinary member, it would take the leader along to another CPU at hotplug. */
	ASSERT_GE(leader, 0);
	EXPECT_EQ(open_event(attr, NULL, 0, leader), -EINVAL);
}

/* Three events on two counters that tick every 1024 ns, with an NMI after each reading. */
TEST_F_TIMEOUT(cgroups, multiplexing_and_nmis, LONG_TEST)
{
	const char *nmis = "/sys/module/narrow_pmu/parameters/nmis";
	long before = number_in(nmis, "");
	struct worker *a, *b;
	int fds[3];

	if (pmu_type("test_narrow") < 0)
		SKIP(return, "needs narrow_pmu.ko");
	a = worker_in(TOP "/a", false);
	b = worker_in(TOP "/b", false);
	for (int i = 0; i < 3; i++)
		fds[i] = open_event(shared(pmu_type("test_narrow"), 0), TOP, 1, -1);
	for (int round = 0; round < 30; round++) {
		fault(a, 2000);
		fault(b, 1000);
		read_counts(fds[round % 3]);
	}
	dismiss(a);
	dismiss(b);
	EXPECT_GT(number_in(nmis, "") - before, 200);

	for (int i = 0; i < 3; i++) {
		struct perf_cgroup_header *h = read_counts(fds[i]);
		const __u64 ids[] = { self->a, self->b };

		for (int j = 0; j < 2; j++) {
			const __u64 *values = row_of(h, ids[j])->values;
			__u64 running = values[PERF_CGROUP_TIME_RUNNING];

			EXPECT_LT(running, values[PERF_CGROUP_TIME_ENABLED]);
			EXPECT_GT(values[FIRST] * 1024, running * 3 / 4);
			EXPECT_LT(values[FIRST] * 1024, running * 5 / 4);
		}
	}
}

TEST_F(cgroups, a_count_that_goes_back_is_not_charged)
{
	int fd = open_event(shared(pmu_type("test_narrow"), 1), TOP, 1, -1);

	if (pmu_type("test_narrow") < 0)
		SKIP(return, "needs narrow_pmu.ko");
	for (int round = 0; round < 10; round++) {
		struct perf_cgroup_header *h;

		fault_in(round % 2 ? TOP "/a" : TOP "/b", 100);
		h = read_counts(fd);
		for (size_t i = 0; i < h->nr_rows; i++)
			ASSERT_LT(row_at(h, i)->values[FIRST], 1ULL << 31);
	}
	EXPECT_GT(read_counts(fd)->values[FIRST], 0);
}

TEST_HARNESS_MAIN
