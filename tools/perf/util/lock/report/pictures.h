/* SPDX-License-Identifier: GPL-2.0 */
/* What --folded and --timeline collect, and how stalls get into that. */
#ifndef PERF_LOCK_REPORT_PICTURES_H
#define PERF_LOCK_REPORT_PICTURES_H

#include "folded.h"
#include "timeline.h"

struct stall;

/* Each is NULL unless it is asked for. */
struct lock_pictures {
	struct lock_folded *folded;
	struct lock_timeline *timeline;
};

/* stall-pictures.c */
void lock_pictures__add_stall(const struct lock_pictures *pictures, const struct stall *stall);

#endif /* PERF_LOCK_REPORT_PICTURES_H */
