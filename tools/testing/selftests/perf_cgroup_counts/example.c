// SPDX-License-Identifier: GPL-2.0
/* Print each cgroup's page faults on CPU 0, while a command runs. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/perf_cgroup_counts.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.read_format = PERF_FORMAT_CGROUPS,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	size_t size = sizeof(struct perf_cgroup_header), set;
	struct perf_cgroup_header *header = malloc(size);
	struct perf_cgroup_row *row;

	if (fd < 0)
		err(1, "perf_event_open");
	if (argc != 2 || system(argv[1]))
		errx(1, "give one shell command that succeeds");

	while (header && read(fd, header, size) < 0) {
		if (errno != ENOSPC)
			err(1, "read");
		size = header->size;
		header = realloc(header, size);
	}
	if (!header)
		err(1, "malloc");

	set = PERF_CGROUP_FIRST_COUNT + header->nr_counts;
	row = (void *)&header->values[set];
	for (__u32 i = 0; i < header->nr_rows; i++) {
		printf("cgroup %llu: %llu own, %llu with descendants\n", row->id,
		       row->values[PERF_CGROUP_FIRST_COUNT],
		       row->values[set + PERF_CGROUP_FIRST_COUNT]);
		row = (void *)&row->values[2 * set];
	}
	return 0;
}
