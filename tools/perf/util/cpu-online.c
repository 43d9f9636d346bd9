// SPDX-License-Identifier: GPL-2.0
/* See cpu-online.h. */
#include <stdio.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <uapi/linux/filter.h>

#include "util/cpu-online.h"

/* The multicast group on which the kernel itself sends uevents. */
#define KERNEL_UEVENTS	1
#define UEVENT_ROOM	(16 << 20)

/*
 * Return a socket to poll, or -1 with errno set. It gets only the uevents that start with "onli",
 * so that a flood of others drowns none.
 */
int cpu_online__listen(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'o' << 24 | 'n' << 16 | 'l' << 8 | 'i', 0, 1),
		BPF_STMT(BPF_RET | BPF_K, ~0U),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { .len = ARRAY_SIZE(code), .filter = code };
	struct sockaddr_nl from = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);
	int on = 1, room = UEVENT_ROOM;

	if (fd < 0)
		return -1;
	/* This takes CAP_NET_ADMIN. The default has room for about a hundred CPUs at once. */
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room));
	/* POLLERR, which an overflow would give, ends perf record. */
	if (!setsockopt(fd, SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) &&
	    !bind(fd, (struct sockaddr *)&from, sizeof(from)))
		return fd;
	close(fd);
	return -1;
}

/* The next CPU that has come online, or -1 if the socket @fd has no more for now. */
int cpu_online__next(int fd)
{
	char text[128];
	ssize_t len;
	int cpu, end;

	/* A uevent starts with the string ACTION@PATH. The rest is cut off. */
	while ((len = recv(fd, text, sizeof(text) - 1, 0)) > 0) {
		text[len] = '\0';
		if (sscanf(text, "online@/devices/system/cpu/cpu%d%n", &cpu, &end) == 1 &&
		    !text[end])
			return cpu;
	}
	return -1;
}
