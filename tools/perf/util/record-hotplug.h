/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_RECORD_HOTPLUG_H
#define PERF_UTIL_RECORD_HOTPLUG_H

struct evlist;

#ifdef HAVE_BPF_SKEL
int record_hotplug__watch(struct evlist *evlist);
void record_hotplug__process(struct evlist *evlist);
#else
#define record_hotplug__watch(...)	0
#define record_hotplug__process(...)	do { } while (0)
#endif

#endif /* PERF_UTIL_RECORD_HOTPLUG_H */
