// SPDX-License-Identifier: GPL-2.0
/*
 * usage: cgroups switch CGROUP CGROUP   nanoseconds per switch between the two
 *        cgroups read                   nanoseconds per read() of a group of four
 *        cgroups memory                 the kernel memory of cgroup "opener" with it open
 * Under -icount, nanoseconds are instructions.
 */
#define _GNU_SOURCE
#include <err.h>

#include "../../tools/testing/selftests/perf_cgroup_counts/counts.h"
#include "median.h"

static int there[2], back[2], leader;

static void round_trip(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "ping");
}

static long switch_cost(const char *here, const char *other)
{
	char byte;

	if (pipe(there) || pipe(back) || !move_to(other, 0))
		err(1, "%s", other);
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	if (!move_to(here, 0))
		err(1, "%s", here);
	return median_time(round_trip, 2001) / 2;
}

static void read_all(void)
{
	static char buffer[4 << 20];

	if (read(leader, buffer, sizeof(buffer)) <= 0)
		err(1, "read");
}

int main(int argc, char **argv)
{
	if (argc == 4) {
		printf("%ld\n", switch_cost(argv[2], argv[3]));
		return 0;
	}
	leader = open_four(NULL, 0, NULL);
	if (leader < 0)
		errx(1, "perf_event_open: %s", strerror(-leader));
	if (argc == 2 && !strcmp(argv[1], "read"))
		printf("%ld\n", median_time(read_all, 5));
	else
		return system("sleep 3; grep '^kernel ' " MOUNT "/opener/memory.stat");
	return 0;
}
