// SPDX-License-Identifier: GPL-2.0
/* See example-names.h. */
#include "example-names.h"

static const char *name_function(struct lock_namer *namer, u64 addr)
{
	static const char * const names[] = { "a", "b", "c" };
	u64 n = addr / 16 - EXAMPLE_IP(0) / 16;

	return n < 3 ? names[n] : NULL;
}

static const char *name_cgroup(struct lock_namer *namer, u64 cgroup, u64 id)
{
	return "/";
}

struct lock_namer example_namer = { .function = name_function, .cgroup = name_cgroup };

struct lock_task_record example__task(u32 tid)
{
	return (struct lock_task_record){
		.address = 0xffff888000000000ULL + 0x1000ULL * tid, .start_time = 1,
		.pid = tid, .tid = tid, .prio = 120, .comm = "t",
	};
}
