// SPDX-License-Identifier: GPL-2.0
/*
 * usage: tenant faults CGROUP CPU N   take exactly N page faults in that cgroup, on that CPU
 *        tenant churn DIR N BURST     make and remove N cgroups in DIR, BURST at a time
 */
#define _GNU_SOURCE
#include <err.h>
#include <sys/mman.h>

#include "counts.h"

static void fault_in(const char *cgroup, long nr)
{
	long page = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, (nr + 1) * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, (nr + 1) * page, MADV_NOHUGEPAGE);
	if (!move_to(cgroup, 0))
		err(1, "%s", cgroup);
	for (long i = 0; i < nr; i++)
		__atomic_store_n(memory + i * page, 1, __ATOMIC_RELAXED);
	if (!move_to(MOUNT, 0))
		err(1, MOUNT);
}

static void churn(long nr, long burst)
{
	for (long first = 0; first < nr; first += burst) {
		for (long i = 0; i < 2 * burst; i++) {
			char name[24];

			snprintf(name, sizeof(name), "c%ld", first + i % burst);
			if (i < burst ? mkdir(name, 0755) : rmdir(name))
				err(1, "%s", name);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "faults") && !pin(atoi(argv[3]))) {
		/* The first time, the code and the stack fault too. */
		fault_in(MOUNT, 1);
		fault_in(argv[2], atol(argv[4]));
	} else if (argc == 5 && !strcmp(argv[1], "churn") && !chdir(argv[2])) {
		churn(atol(argv[3]), atol(argv[4]));
	} else {
		errx(2, "bad arguments");
	}
	return 0;
}
