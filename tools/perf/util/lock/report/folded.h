/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks as flamegraph.pl and speedscope read them: a line for each, with its frames from the root
 * on and semicolons between them, and then its nanoseconds. The root is the name of a lock.
 */
#ifndef PERF_LOCK_REPORT_FOLDED_H
#define PERF_LOCK_REPORT_FOLDED_H

#include <stdio.h>

#include "util/hashmap.h"
#include "util/strbuf.h"

#include "named.h"

/* These end a stack whose time is measured, and not told from samples. */
#define FOLDED_ASLEEP		"[asleep]"
#define FOLDED_PREEMPTED	"[preempted]"
/*
 * Where a root's whole time is measured, add that to this frame, and take all other lines' off it.
 * If less than nothing is left, the root's samples are shrunk to fit.
 */
#define FOLDED_NOT_SAMPLED	"[not sampled]"

/**
 * struct lock_folded - stacks, in bounded memory; all 0 is none
 * @lines: from the text of a stack to its time
 * @bytes: that @lines takes
 * @dropped_ns: the time whose stack there was no room for, and which has only its root
 * @err: 0, or -ENOMEM if some time is missing
 */
struct lock_folded {
	struct hashmap lines;
	size_t bytes;
	s64 dropped_ns;
	int err;
};

/* A line is made in a struct strbuf. These return 0 or an error. */
int folded_line__add(struct strbuf *line, const char *frame);
int folded_line__add_stack(struct strbuf *line, const struct lock_stack *stack);

void lock_folded__add(struct lock_folded *folded, const struct strbuf *line, const char *leaf,
		      s64 ns);
void lock_folded__take(struct lock_folded *folded, const struct strbuf *root,
		       struct lock_folded *other);
int lock_folded__print(struct lock_folded *folded, FILE *out);
void lock_folded__exit(struct lock_folded *folded);

#endif /* PERF_LOCK_REPORT_FOLDED_H */
