/* SPDX-License-Identifier: GPL-2.0 */
/* From a cgroup's id to its name, even if the cgroup is gone. */
#ifndef PERF_UTIL_CGROUP_COUNTS_NAMES_H
#define PERF_UTIL_CGROUP_COUNTS_NAMES_H

#include <linux/types.h>

struct cgroup_names;

struct cgroup_names *cgroup_names__new(int top_fd);
int cgroup_names__watch(struct cgroup_names *names);
void cgroup_names__read_dir(struct cgroup_names *names, const char *path);
const char *cgroup_names__find(struct cgroup_names *names, u64 id);
void cgroup_names__expire(struct cgroup_names *names);
void cgroup_names__delete(struct cgroup_names *names);

#endif /* PERF_UTIL_CGROUP_COUNTS_NAMES_H */
