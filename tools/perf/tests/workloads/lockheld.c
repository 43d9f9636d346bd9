// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w lockheld faults|rcu
 * Does things under locks that are known from the kernel's source. It changes nothing
 * outside its own process.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <linux/compiler.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "../tests.h"
#include "lockheld.h"

/* SIOCGIFCONF copies only addresses. In a new namespace, lo gets one as it comes up. */
static int socket_with_address(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	bool own_namespace = !unshare(CLONE_NEWNET);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (own_namespace)
		ioctl(fd, SIOCSIFFLAGS, &lo);
	return fd;
}

static int take_faults(void)
{
	size_t page = getpagesize();
	char *area = mmap((void *)LOCKHELD_AREA, LOCKHELD_NR_PAGES * page, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ifconf addresses = { .ifc_len = page, .ifc_buf = area + LOCKHELD_RTNL * page };
	int pipe_fds[2];

	if (area != (void *)LOCKHELD_AREA || pipe(pipe_fds))
		return 1;
	madvise(area, LOCKHELD_NR_PAGES * page, MADV_NOHUGEPAGE);
	WRITE_ONCE(area[LOCKHELD_USER * page], 1);
	return !getcwd(area + LOCKHELD_NO_LOCK * page, page) ||
	       write(pipe_fds[1], area + LOCKHELD_PIPE * page, 1) != 1 ||
	       getdents64(open("/proc", O_RDONLY), area + LOCKHELD_DIRECTORY * page, 64) <= 0 ||
	       ioctl(socket_with_address(), SIOCGIFCONF, &addresses) || !addresses.ifc_len;
}

/* getpriority(PRIO_USER) walks every thread, in one RCU read section. */
static void in_rcu(int fd __maybe_unused)
{
	for (int i = 0; i < 100; i++)
		getpriority(PRIO_USER, 0);
}

static void in_kernel(int dev_zero)
{
	static char buffer[1 << 20];

	if (read(dev_zero, buffer, sizeof(buffer)) < 0)
		_exit(1);
}

static void in_user(int fd __maybe_unused)
{
	for (int i = 0; i < 1000000; i++)
		barrier();
}

static void phase(const char *name, void (*work)(int fd), int fd)
{
	clock_t end;

	/* Run once before the phase starts, to get the page faults out of the way. */
	work(fd);
	prctl(PR_SET_NAME, name);
	for (end = clock() + LOCKHELD_PHASE_MS * (CLOCKS_PER_SEC / 1000); clock() < end; )
		work(fd);
	prctl(PR_SET_NAME, "perf");
}

static int lockheld(int argc, const char **argv)
{
	int fd = open("/dev/zero", O_RDONLY);

	if (argc < 1 || strcmp(argv[0], "rcu"))
		return take_faults();
	phase(LOCKHELD_IN_RCU, in_rcu, fd);
	phase(LOCKHELD_IN_KERNEL, in_kernel, fd);
	phase(LOCKHELD_IN_USER, in_user, fd);
	return 0;
}

DEFINE_WORKLOAD(lockheld);
