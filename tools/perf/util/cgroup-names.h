/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_CGROUP_NAMES_H
#define PERF_UTIL_CGROUP_NAMES_H

#include <stdbool.h>
#include <linux/types.h>

struct cgroup_names;
struct hashmap;
struct perf_stat_config;

struct hashmap *cgroup_id_map__new(void);

struct cgroup_names *cgroup_names__new(int top_fd);
char *cgroup_names__path(struct cgroup_names *names, u64 id, const char *parent_path, bool unsure);
void cgroup_names__delete(struct cgroup_names *names);

char *cgroup_name__printable(const char *name, const struct perf_stat_config *config);

#endif /* PERF_UTIL_CGROUP_NAMES_H */
