// SPDX-License-Identifier: GPL-2.0
/*
 * usage: pass_map NAME
 * Write "map FD" to standard output, with a descriptor of the newest BPF map of that name.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

static int bpf(int command, union bpf_attr *attr)
{
	return syscall(SYS_bpf, command, attr, sizeof(*attr));
}

int main(int argc, char **argv)
{
	static union bpf_attr next, by_id, query;
	int found = -1;

	while (argc == 2 && !bpf(BPF_MAP_GET_NEXT_ID, &next)) {
		struct bpf_map_info info = {};

		by_id.map_id = next.start_id = next.next_id;
		query.info.bpf_fd = bpf(BPF_MAP_GET_FD_BY_ID, &by_id);
		query.info.info = (uintptr_t)&info;
		query.info.info_len = sizeof(info);
		if (!bpf(BPF_OBJ_GET_INFO_BY_FD, &query) && !strcmp(info.name, argv[1]))
			found = query.info.bpf_fd;
	}
	if (found < 0)
		errx(1, "no such map");
	return dprintf(STDOUT_FILENO, "map %d\n", found) < 0;
}
