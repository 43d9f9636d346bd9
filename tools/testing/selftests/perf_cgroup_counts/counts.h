/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of PERF_FORMAT_CGROUPS share. They run as root, in cgroup2's mount. */
#ifndef SELFTESTS_PERF_CGROUP_COUNTS_H
#define SELFTESTS_PERF_CGROUP_COUNTS_H

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/perf_cgroup_counts.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MOUNT		"/sys/fs/cgroup"
#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
#define FIRST		PERF_CGROUP_FIRST_COUNT

static inline bool write_text(const char *dir, const char *file, const char *text)
{
	char path[512];
	bool done;
	int fd;

	snprintf(path, sizeof(path), "%s%s", dir, file);
	fd = open(path, O_WRONLY);
	done = write(fd, text, strlen(text)) > 0;
	close(fd);
	return done;
}

static inline bool move_to(const char *cgroup, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	return write_text(cgroup, "/cgroup.procs", text);
}

static inline int pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static inline int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return type == FTW_DP && rmdir(path);
}

static inline int remove_tree(const char *path)
{
	return nftw(path, remove_one, 32, FTW_DEPTH);
}

static inline struct perf_event_attr shared(__u32 type, __u64 config)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.read_format = PERF_FORMAT_CGROUPS | PERF_FORMAT_GROUP,
	};
}

/* For the subtree at @top, or the machine if that is NULL. Return the fd, or -errno. */
static inline int open_event(struct perf_event_attr attr, const char *top, int cpu, int leader)
{
	int dir = top ? open(top, O_RDONLY) : -1;
	int fd = syscall(SYS_perf_event_open, &attr, dir, cpu, leader,
			 top ? PERF_FLAG_PID_CGROUP : 0);

	if (fd < 0)
		fd = -errno;
	close(dir);
	return fd;
}

/* Page faults, and three more. Return the leader. @members may be NULL. */
static inline int open_four(const char *top, int cpu, int *members)
{
	static const __u64 others[] = {
		PERF_COUNT_SW_CPU_CLOCK,
		PERF_COUNT_SW_CONTEXT_SWITCHES,
		PERF_COUNT_SW_PAGE_FAULTS_MIN,
	};
	struct perf_event_attr faults = shared(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	int leader = open_event(faults, top, cpu, -1);

	for (int i = 0; leader >= 0 && i < 3; i++) {
		int fd = open_event(shared(PERF_TYPE_SOFTWARE, others[i]), top, cpu, leader);

		if (members)
			members[i] = fd;
	}
	return leader;
}

static inline size_t set_size(const struct perf_cgroup_header *header)
{
	return FIRST + header->nr_counts;
}

static inline struct perf_cgroup_row *row_at(const struct perf_cgroup_header *header, size_t i)
{
	size_t set = set_size(header);

	return (void *)&header->values[set + i * (sizeof(struct perf_cgroup_row) / 8 + 2 * set)];
}

/* The rows add up to the event, and the top's total is all that was not outside. */
static inline bool adds_up(const struct perf_cgroup_header *header)
{
	size_t set = set_size(header);

	for (size_t value = 0; value < set; value++) {
		__u64 sum = 0, inside = row_at(header, 1)->values[set + value];

		for (size_t i = 0; i < header->nr_rows; i++)
			sum += row_at(header, i)->values[value];
		if (sum != header->values[value] ||
		    sum != row_at(header, 0)->values[value] + inside) {
			printf("# value %zu: rows have %llu, the event %llu\n", value, sum,
			       header->values[value]);
			return false;
		}
	}
	return (void *)row_at(header, header->nr_rows) == (void *)header + header->size;
}

/* Return what read() gives, in a buffer that the next call reuses. Exit if it is wrong. */
static inline struct perf_cgroup_header *read_counts(int fd)
{
	static __thread struct perf_cgroup_header *header;
	static __thread size_t size = sizeof(*header);
	ssize_t got;

	for (;; size = header->size) {
		header = realloc(header, size);
		got = read(fd, header, size);
		if (got >= 0 || errno != ENOSPC)
			break;
	}
	if (got <= 0 || got != header->size || !adds_up(header)) {
		printf("# bad read: %zd, %m\n", got);
		exit(1);
	}
	return header;
}

#endif /* SELFTESTS_PERF_CGROUP_COUNTS_H */
