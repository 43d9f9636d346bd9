/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_CGROUP_NAMES_H
#define PERF_UTIL_CGROUP_NAMES_H

#include <stdbool.h>
#include <linux/types.h>

struct hashmap;
struct perf_stat_config;

struct hashmap *cgroup_id_map__new(void);

int cgroup_names__start(int mount_fd);
char *cgroup_names__path(u64 id, const char *parent_path, bool unsure);
void cgroup_names__stop(void);

char *cgroup_name__printable(const char *name, const struct perf_stat_config *config);

#endif /* PERF_UTIL_CGROUP_NAMES_H */
