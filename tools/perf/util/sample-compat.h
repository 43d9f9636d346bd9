/* SPDX-License-Identifier: GPL-2.0 */
/* Later 6.12 releases have util/sample.c, as a sample owns memory. Stubs for earlier ones. */
#ifndef PERF_UTIL_SAMPLE_COMPAT_H
#define PERF_UTIL_SAMPLE_COMPAT_H

#include "util/sample.h"

#if !__has_include("sample.c")
static inline void perf_sample__init(struct perf_sample *sample __maybe_unused,
				     bool all __maybe_unused)
{
}

static inline void perf_sample__exit(struct perf_sample *sample __maybe_unused)
{
}
#endif

#endif /* PERF_UTIL_SAMPLE_COMPAT_H */
