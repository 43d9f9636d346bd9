/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a test on each of a set of saved kernels (see saved.h). */
#ifndef PERF_TESTS_UNIT_EACH_KERNEL_H
#define PERF_TESTS_UNIT_EACH_KERNEL_H

#include "util/lock/kernel/kernel.h"

#include "saved.h"
#include "unit.h"

/* A set of kernels is a bit mask. All were saved as x86-64 guests of QEMU. */
enum {
	/* Debian's 6.12: preempt=voluntary, paravirt spinlocks, KASLR, merged slab caches. */
	STOCK		= 1 << 0,
	/* The same with PREEMPT_RT. */
	STOCK_RT	= 1 << 1,
	/* Debian's 6.18 and 7.3, with preempt=lazy, and its 7.3 with PREEMPT_RT. */
	STOCK_6_18	= 1 << 2,
	STOCK_7_3	= 1 << 3,
	STOCK_7_3_RT	= 1 << 4,
	/* A small 6.12 with CONFIG_LOCK_TRACKER and preempt=voluntary, and none of those others. */
	PLAIN		= 1 << 5,
	/* The same with PREEMPT_RT, and with lockdep, which makes every lock larger. */
	RT_DEBUG	= 1 << 6,

	DEBIAN		= STOCK | STOCK_RT | STOCK_6_18 | STOCK_7_3 | STOCK_7_3_RT,
	WITH_TRACKER	= PLAIN | RT_DEBUG,
	ALL_KERNELS	= DEBIAN | WITH_TRACKER,
	LINUX_7_3	= STOCK_7_3 | STOCK_7_3_RT,
	RT		= STOCK_RT | STOCK_7_3_RT | RT_DEBUG,
	NOT_RT		= ALL_KERNELS & ~RT,
};

/* Short names for sets of kinds and of holds, as in READS(RWSEM) | WRITES(MUTEX). */
#define KIND(kind)	(1U << LOCK_##kind)
#define WRITES(kind)	LOCK_WRITES(KIND(kind))
#define READS(kind)	LOCK_READS(KIND(kind))
#define BOTH(kind)	LOCK_BOTH(KIND(kind))

/**
 * struct test_kernel - the kernel that a test is on
 * @id: its bit in a set of kernels
 * @saved: its description
 * @kernel: what perf has learnt from that
 */
struct test_kernel {
	unsigned int id;
	struct saved_reader *saved;
	struct lock_kernel kernel;
};

/* Close @k unless it is all 0, and open the next of @kernels. Return false if there is none. */
bool test_kernel__next(struct test_kernel *k, unsigned int kernels);
/* Have perf learn the kernel anew, once a test has changed @k->saved. Returns 0 or an error. */
int test_kernel__reload(struct test_kernel *k);

/* The kind of a spinlock_t, as a bit. */
static inline u32 test_kernel__spinlock(const struct test_kernel *k)
{
	return k->id & RT ? KIND(RT_SPINLOCK) : KIND(RAW_SPINLOCK);
}

/* As the harness's TEST(). The body is run for each of @kernels, which it gets as "k". */
#define TEST_ON(kernels, test)									\
	static void test##_on(struct __test_metadata *_metadata, struct test_kernel *k);	\
	TEST(test)										\
	{											\
		struct test_kernel k = {};							\
												\
		while (test_kernel__next(&k, kernels)) {					\
			test##_on(_metadata, &k);						\
			ASSERT_TRUE(__test_passed(_metadata))					\
				TH_LOG("That was on kernels/%s.", k.saved->name);		\
		}										\
	}											\
	static void test##_on(struct __test_metadata *_metadata, struct test_kernel *k)

#endif /* PERF_TESTS_UNIT_EACH_KERNEL_H */
