/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all unit tests share. A test program includes this and then kselftest_harness.h, which
 * runs each test in a process of its own. A test fails if it leaks memory.
 */
#ifndef PERF_TESTS_UNIT_H
#define PERF_TESTS_UNIT_H

#include <stdbool.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/types.h>

/*
 * What pr_err() and pr_warning() have printed since the last call, which lasts until the next.
 * It has the text of pr_debug() too if the test has set perf's variable "verbose".
 */
const char *unit__messages(void);

/* Every test gets the same numbers on every run, unless UNIT_SEED is in the environment. */
u64 unit__random(void);

static inline unsigned int unit__below(unsigned int limit)
{
	return unit__random() % limit;
}

#define UNIT_PICK(array)	((array)[unit__below(ARRAY_SIZE(array))])

/* Like the harness's EXPECT_STREQ(), but @part need only be somewhere in @text. */
#define EXPECT_CONTAINS(text, part) do {					\
	const char *__text = (text), *__part = (part);				\
										\
	EXPECT_TRUE(!!strstr(__text, __part))					\
		TH_LOG("\"%s\" is not in \"%s\"", __part, __text);		\
} while (0)

#endif /* PERF_TESTS_UNIT_H */
