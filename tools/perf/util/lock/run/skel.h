/* SPDX-License-Identifier: GPL-2.0 */
/* The skeleton of sample_filter.bpf.c, after the types of its constants. */
#ifndef PERF_LOCK_RUN_SKEL_H
#define PERF_LOCK_RUN_SKEL_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/sample-filter.h"
#include "util/bpf_skel/lock/sources.h"

#include "util/bpf_skel/sample_filter.skel.h"

#endif /* PERF_LOCK_RUN_SKEL_H */
