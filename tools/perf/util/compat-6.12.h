/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that include this are written for the perf of Linux 7.3. It gives them that perf's
 * interfaces in terms of those of 6.12. The series for 7.3 has neither this file nor the lines
 * that include it.
 */
#ifndef PERF_UTIL_COMPAT_6_12_H
#define PERF_UTIL_COMPAT_6_12_H

/* These come first, as macros below have the names of functions that they declare. */
#include <perf/cpumap.h>
#include "cap.h"
#include "cgroup.h"
#include "evlist.h"
#include "sample.h"

/* In 7.3 an evlist is counted by reference, and its fields are reached through functions. */
#define evlist__put(evlist)		evlist__delete(evlist)
#define evlist__core(evlist)		(&(evlist)->core)
#define evlist__nr_entries(evlist)	((evlist)->core.nr_entries)
#define evlist__enabled(evlist)		((evlist)->enabled)
#define evlist__id_pos(evlist)		((evlist)->id_pos)
#define evlist__is_pos(evlist)		((evlist)->is_pos)
#define evlist__mmap(evlist)		((evlist)->mmap)
#define evlist__do_mmap(evlist, pages)	((evlist__mmap)(evlist, pages))

/* In 7.3 a tracepoint's format is read on first use, and more PMUs are not the kernel's. */
#define evsel__tp_format(evsel)				((evsel)->tp_format)
#define evsel__is_non_perf_event_open_pmu(evsel)	evsel__is_tool(evsel)

#define evlist__expand_cgroup(evlist, cgroups, open) \
	evlist__expand_cgroup(evlist, cgroups, /*metric_events=*/NULL, open)
#define perf_cap__capable(cap)		perf_cap__capable(cap, /*used_root=*/&(bool){ false })
#define perf_cpu_map__nr(cpus)		((unsigned int)perf_cpu_map__nr(cpus))

/* In 7.3 the sample handler of a perf_tool finds the evsel in the sample. */
#define process_sample(tool, event, sample, machine) \
	process_sample(tool, event, sample, struct evsel *unused __maybe_unused, machine)

/* A sample owns memory only in the later releases of 6.12, which have util/sample.c. */
#if !__has_include("sample.c")
#define perf_sample__init(sample, all)	do { } while (0)
#define perf_sample__exit(sample)	do { } while (0)
#endif

#endif /* PERF_UTIL_COMPAT_6_12_H */
