/* SPDX-License-Identifier: GPL-2.0 */
/* What perf lock blame and perf lock snapshot know of the running kernel, beyond kernel.h. */
#ifndef PERF_LOCK_KERNEL_STALLS_H
#define PERF_LOCK_KERNEL_STALLS_H

#include <stdbool.h>
#include <linux/types.h>

#include "util/hashmap.h"
#include "util/bpf_skel/stall/config.h"
#include "util/bpf_skel/stall/layout.h"

#include "kernel.h"

/* stall-layout.c */

int lock_kernel__stall_layout(struct lock_kernel *kernel, const char *who,
			      struct stall_layout *layout);
void lock_kernel__stall_symbols(struct lock_kernel *kernel, struct stall_config *config);

/* wait-functions.c */

/* The kind of a pthread mutex, which is not among the kernel's. Saved stalls have this number. */
#define LOCK_PTHREAD_MUTEX	31

/**
 * struct wait_function - a function that is on the stack of a task which waits for a lock
 * @pattern: its name, as for fnmatch()
 * @kind: the enum lock_kind that it waits for, or -1 if it serves several
 * @mode: an enum lock_mode
 */
struct wait_function {
	const char *pattern;
	int kind;
	enum lock_mode mode;
};

const struct wait_function *wait_function__find(const char *name);
bool wait_function__is_interrupt_entry(const char *name);

/* address-names.c */

/**
 * struct address_names - the names of kernel functions and cgroups, which are asked for as needed
 * @kernel: whose they are
 * @functions: from an address to its symbol, or to NULL
 * @variables: likewise, with the offset
 * @caches: from the address of a slab cache to its name
 * @cgroups: from an id to the cgroup's path
 * @at: the offsets of the fields of a cgroup and of its kernfs_node that lead to that path
 */
struct address_names {
	struct lock_kernel *kernel;
	struct hashmap functions;
	struct hashmap variables;
	struct hashmap caches;
	struct hashmap cgroups;
	struct {
		int parent, node, name, id, count;
	} at;
};

void address_names__init(struct address_names *names, struct lock_kernel *kernel);
const char *address_names__function(struct address_names *names, u64 addr);
const char *address_names__variable(struct address_names *names, u64 addr);
const char *address_names__cache(struct address_names *names, u64 addr);
const char *address_names__cgroup(struct address_names *names, u64 cgroup, u64 id);
void address_names__age(struct address_names *names);
void address_names__exit(struct address_names *names);

#endif /* PERF_LOCK_KERNEL_STALLS_H */
