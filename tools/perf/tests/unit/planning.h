/* SPDX-License-Identifier: GPL-2.0 */
/* Plans lock terms on a saved kernel, for the tests of the planner and of each source. */
#ifndef PERF_TESTS_UNIT_PLANNING_H
#define PERF_TESTS_UNIT_PLANNING_H

#include "util/lock/run/plan.h"

#include "each-kernel.h"

/* The sources, as perf -v and the manual name them. */
#define OWNER		"its owner field"
#define RCU_COUNT	"the task's own count"
#define TRACKER		"the kernel's tracker"
#define HOOKS		"hooks"

/**
 * struct planning - the arguments and results of one lock_plan__make()
 * @query: the terms
 * @plan: for them
 * @sources: of @plan
 * @refused: it returned an error
 * @messages: its errors and warnings
 */
struct planning {
	struct lock_query query;
	struct lock_plan plan;
	struct lock_sources sources;
	bool refused;
	char messages[8192];
};

/*
 * Plan the terms in @words, which have spaces between them. A word may also be one of perf's
 * options for lock terms. @p must be all 0, or an earlier planning. Return @p->plan.
 */
const struct lock_plan *planning__make(struct planning *p, struct test_kernel *k,
				       const char *words);
/* The sources of a term, with " and " between them, or "refused". Lasts until the next call. */
const char *planning__sources(const struct planning *p, int term);

/* Most tests need one planning at a time. The macros below use this one. */
extern struct planning planned;

#define PLAN(k, words)	planning__make(&planned, k, words)

/* The first term has these @sources, and there is no warning. */
#define EXPECT_ANSWERED(k, words, sources) do {			\
	PLAN(k, words);						\
	EXPECT_STREQ(sources, planning__sources(&planned, 0));	\
	EXPECT_STREQ("", planned.messages);			\
} while (0)

/* The terms are accepted, with a warning that has @part in it. */
#define EXPECT_WARNED(k, words, part) do {			\
	PLAN(k, words);						\
	EXPECT_FALSE(planned.refused);				\
	EXPECT_CONTAINS(planned.messages, part);		\
} while (0)

#define EXPECT_REFUSED(k, words, part) do {			\
	PLAN(k, words);						\
	EXPECT_TRUE(planned.refused);				\
	EXPECT_CONTAINS(planned.messages, part);		\
} while (0)

#endif /* PERF_TESTS_UNIT_PLANNING_H */
