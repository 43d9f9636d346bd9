/* SPDX-License-Identifier: GPL-2.0 */
/* Tells which CPUs have come online, from the kernel's uevents. */
#ifndef PERF_UTIL_CPU_ONLINE_H
#define PERF_UTIL_CPU_ONLINE_H

int cpu_online__listen(void);
int cpu_online__next(int fd);

#endif /* PERF_UTIL_CPU_ONLINE_H */
