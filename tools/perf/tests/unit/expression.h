/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs filters through the parser, the split and the clauses, and says what they mean.
 *
 * The meaning of a filter is its "truth": a bit mask of those of 64 made-up samples that it
 * keeps. The samples have every combination of a CPU from 0 to 3 and four flags, A to D.
 * Bits 0 and 1 of a sample's number are its CPU, and bits 2 to 5 the flags. Each flag says
 * whether the lock of its letter is held. C is the sample's period too, and D its uid.
 */
#ifndef PERF_TESTS_UNIT_EXPRESSION_H
#define PERF_TESTS_UNIT_EXPRESSION_H

#include "util/lock/query/filter.h"

#include "unit.h"

#define NR_SAMPLES	64
#define ON_CPU(cpu)	(0x1111111111111111ULL << (cpu))
#define FLAG_A		0xf0f0f0f0f0f0f0f0ULL
#define FLAG_B		0xff00ff00ff00ff00ULL
#define FLAG_C		0xffff0000ffff0000ULL
#define FLAG_D		0xffffffff00000000ULL

#define MAX_TEXT	8192

/* The tracepoint has the fields prev_pid, prev_comm, pid and lock_held. */
enum event { CLOCK, TRACEPOINT };

/* A test that random filters are made of. A table of them ends with a NULL @text. */
struct known_test {
	const char *text;
	u64 truth;
};

/**
 * struct outcome - what became of a filter
 * @error: why it was refused, or ""
 * @column: of that error, from 0
 * @kernel: the parts for the kernel's filter, as "(part) && (part)"
 * @bpf: the clauses, as "cpu == 1 || term0 == 1, uid != 0"; a rare field is "term.part"
 * @bpf_truth: of the clauses
 */
struct outcome {
	char error[256];
	long column;
	char kernel[MAX_TEXT];
	char bpf[MAX_TEXT];
	u64 bpf_truth;
};

extern const struct filter_fields tracepoint_fields;

/* The result lasts until the next call. If @query is NULL, the filter has a run to itself. */
const struct outcome *expression__apply(enum event event, const char *text,
					struct lock_query *query);

/* Each of these tries many random filters. It prints the first that fails, and returns false. */
bool expression__clauses_mean_the_same(const struct known_test *tests);
bool expression__halves_mean_the_same(const struct known_test *bpf_tests,
				      const struct known_test *field_tests);
bool expression__survives_damage(const struct known_test *tests);

#define EXPECT_SPLIT(event, text, for_kernel, for_bpf) do {				\
	const struct outcome *__outcome = expression__apply(event, text, NULL);	\
											\
	EXPECT_STREQ("", __outcome->error);						\
	EXPECT_STREQ(for_kernel, __outcome->kernel);					\
	EXPECT_STREQ(for_bpf, __outcome->bpf);						\
} while (0)

#define EXPECT_CLAUSES(text, clauses)	EXPECT_SPLIT(CLOCK, text, "", clauses)

/* The filter is @before and then @after, and the error is where they meet. */
#define EXPECT_REFUSED(event, before, after, message) do {				\
	const struct outcome *__outcome;						\
	char __filter[MAX_TEXT];							\
	const char *__before = (before);						\
											\
	scnprintf(__filter, sizeof(__filter), "%s%s", __before, after);			\
	__outcome = expression__apply(event, __filter, NULL);				\
	EXPECT_CONTAINS(__outcome->error, message);					\
	EXPECT_EQ(strlen(__before), __outcome->column);					\
} while (0)

#endif /* PERF_TESTS_UNIT_EXPRESSION_H */
