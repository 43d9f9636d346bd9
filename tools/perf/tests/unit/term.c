// SPDX-License-Identifier: GPL-2.0
/* The text of a lock term, the words in it, and the numbering of the terms of a run. */
#include "util/lock/query/term.h"

#include "unit.h"
#include "kselftest_harness.h"

#define R		(1 << LOCK_MODE_READ)
#define W		(1 << LOCK_MODE_WRITE)
#define KIND(kind)	(1 << LOCK_##kind)
#define SPINLOCKS	(KIND(RAW_SPINLOCK) | KIND(RT_SPINLOCK))
#define ALL_BUT_RCU	(KIND(MUTEX) | KIND(RT_MUTEX) | KIND(RWSEM) | KIND(PERCPU_RWSEM) | \
			 KIND(SEMAPHORE) | SPINLOCKS | KIND(RWLOCK) | KIND(VMA))

static void expect_term(struct __test_metadata *_metadata, const struct lock_term *want)
{
	const char *at = want->text;
	struct filter_error error;
	struct lock_term term;

	ASSERT_TRUE(lock_term__starts(at))
		TH_LOG("%s", want->text);
	ASSERT_EQ(0, lock_term__parse(&term, &at, &error))
		TH_LOG("%s: %s", want->text, error.message);
	EXPECT_STREQ("", at);
	EXPECT_STREQ(want->text, term.text);
	EXPECT_STREQ(want->symbol ?: "(none)", term.symbol ?: "(none)");
	EXPECT_STREQ(want->cache ?: "(none)", term.cache ?: "(none)");
	EXPECT_EQ(want->function, term.function);
	EXPECT_EQ(want->nth, term.nth);
	EXPECT_EQ(want->offset, term.offset);
	EXPECT_EQ(want->class, term.class);
	EXPECT_EQ(want->type.kinds, term.type.kinds);
	EXPECT_EQ(want->type.sleeping, term.type.sleeping);
	EXPECT_EQ(want->type.spinlock_t, term.type.spinlock_t);
	EXPECT_EQ(want->modes ?: R | W, term.modes);
	EXPECT_EQ(!want->symbol && !want->offset, term.any_lock);
	EXPECT_EQ(want->contended, term.contended);
	EXPECT_EQ(want->min_ns, term.min_ns);
	EXPECT_EQ(want->max_ns, term.max_ns);
	EXPECT_EQ(want->min_ns || want->max_ns, term.timed);
	EXPECT_FALSE(term.for_lists);
	ASSERT_TRUE(__test_passed(_metadata))
		TH_LOG("%s", want->text);
	lock_term__exit(&term);
}

/* The arguments are a term's text and then its other fields. No .modes means both. */
#define EXPECT_TERM(...)	expect_term(_metadata, &(struct lock_term){ __VA_ARGS__ })

/* The term is @before and then @after, and the error is where they meet. */
static void expect_error(struct __test_metadata *_metadata, const char *before, const char *after,
			 const char *message)
{
	struct filter_error error;
	struct lock_term term;
	char text[128];
	const char *at = text;

	scnprintf(text, sizeof(text), "%s%s", before, after);
	ASSERT_EQ(-EINVAL, lock_term__parse(&term, &at, &error))
		TH_LOG("%s", text);
	EXPECT_STREQ(after, error.at);
	EXPECT_STREQ(message, error.message);
	lock_term__exit(&term);
}

#define EXPECT_ERROR(...)	expect_error(_metadata, __VA_ARGS__)

/* The number that @query gives to the term @text, or an error. */
static int add(struct lock_query *query, const char *text)
{
	struct filter_error error;
	struct lock_term term;
	int ret = lock_term__parse(&term, &text, &error) ?: lock_query__add(query, &term);

	lock_term__exit(&term);
	return ret;
}

static int add_address(struct lock_query *query, int address)
{
	char text[32];

	scnprintf(text, sizeof(text), "lock_held(0x%x)", address);
	return add(query, text);
}

TEST(only_a_whole_function_name_starts_a_term)
{
	EXPECT_TRUE(lock_term__starts("lock_held"));
	EXPECT_TRUE(lock_term__starts("Lock-Held ("));
	EXPECT_FALSE(lock_term__starts(""));
	EXPECT_FALSE(lock_term__starts("lock_hel(a)"));
	EXPECT_FALSE(lock_term__starts("lock_held2(a)"));
	EXPECT_FALSE(lock_term__starts("lock_hold(a)"));
}

TEST(a_term_ends_at_its_parenthesis)
{
	const char *at = "lock_held( a ) || b)";
	struct filter_error error;
	struct lock_term term;

	ASSERT_EQ(0, lock_term__parse(&term, &at, &error));
	EXPECT_STREQ("lock_held( a )", term.text);
	EXPECT_STREQ(" || b)", at);
	lock_term__exit(&term);
}

TEST(functions_and_modes)
{
	EXPECT_TERM("lock_held(uts_sem)", "uts_sem");
	EXPECT_TERM("lock_held ( uts_sem : r\n)", "uts_sem", .modes = R);
	EXPECT_TERM("lock_held(uts_sem:read)", "uts_sem", .modes = R);
	EXPECT_TERM("lock_held(uts_sem:W:write)", "uts_sem", .modes = W);
	EXPECT_TERM("lock_held_read(uts_sem)", "uts_sem", .modes = R);
	EXPECT_TERM("lock_held_shared(uts_sem:R)", "uts_sem", .modes = R);
	EXPECT_TERM("lock_held_write(uts_sem)", "uts_sem", .modes = W);
	EXPECT_TERM("lock_held_exclusive(uts_sem)", "uts_sem", .modes = W);
	EXPECT_TERM("lock_contended(uts_sem)", "uts_sem", .contended = true);
	EXPECT_TERM("lock_contended(uts_sem:W)", "uts_sem", .modes = W, .contended = true);
}

TEST(members_and_takers)
{
	EXPECT_TERM("lock_held(inode.i_rwsem:W)", "inode.i_rwsem", .modes = W);
	EXPECT_TERM("lock_held(f())", "f", .function = true);
	EXPECT_TERM("lock_held(f.isra.0():R)", "f.isra.0", .modes = R, .function = true);
}

TEST(times)
{
	EXPECT_TERM("lock_held_for(a) > 5ms", "a", .min_ns = 5000001);
	EXPECT_TERM("lock_held_for(a:R)>=1.5 us", "a", .modes = R, .min_ns = 1500);
	EXPECT_TERM("lock_held_for(a) < 2s", "a", .max_ns = 2000000000);
	EXPECT_TERM("lock_held_for(a) <= 1000ns", "a", .max_ns = 1001);
	EXPECT_ERROR("lock_held_for(a) ", "== 5ms", "expected > or < and a time, as in > 5ms");
	EXPECT_ERROR("lock_held_for(a) > ", "5", "expected " LOCK_DURATION_HINT);
	EXPECT_ERROR("lock_held_for(a) > ", "-5ms", "expected " LOCK_DURATION_HINT);
	EXPECT_ERROR("lock_held_for(a) > ", "nan s", "expected " LOCK_DURATION_HINT);
	EXPECT_ERROR("lock_held_for(a) > ", "1e30s", "expected " LOCK_DURATION_HINT);
	EXPECT_ERROR("lock_held_for(a) > ", "5msec", "expected " LOCK_DURATION_HINT);
}

TEST(the_types_of_perf_lock_contention)
{
	EXPECT_TERM("lock_held(rtmutex)", .type.kinds = KIND(RT_MUTEX));
	EXPECT_TERM("lock_held(rwlock-rt:R)", .type = { KIND(RWLOCK), .sleeping = true },
		    .modes = R);
	EXPECT_TERM("lock_held(mutex:spin)", .type.kinds = KIND(MUTEX));
	EXPECT_TERM("lock_held(mutex-spin)", .type.kinds = KIND(MUTEX));
}

TEST(types)
{
	EXPECT_TERM("lock_held(mutex)", .type.kinds = KIND(MUTEX));
	EXPECT_TERM("lock_held_read(RWSEM)", .type.kinds = KIND(RWSEM), .modes = R);
	EXPECT_TERM("lock_held(rw_semaphore:R)", .type.kinds = KIND(RWSEM), .modes = R);
	EXPECT_TERM("lock_held(struct rw_semaphore)", .type.kinds = KIND(RWSEM));
	EXPECT_TERM("lock_held_write(rt_mutex)", .type.kinds = KIND(RT_MUTEX), .modes = W);
	EXPECT_TERM("lock_held(pcpu-sem:W)", .type.kinds = KIND(PERCPU_RWSEM), .modes = W);
	EXPECT_TERM("lock_held(percpu-rwsem)", .type.kinds = KIND(PERCPU_RWSEM));
	EXPECT_TERM("lock_held(percpu_rw_semaphore)", .type.kinds = KIND(PERCPU_RWSEM));
	EXPECT_TERM("lock_held(semaphore)", .type.kinds = KIND(SEMAPHORE));
	EXPECT_TERM("lock_held(rwlock)", .type.kinds = KIND(RWLOCK));
	EXPECT_TERM("lock_held(rwlock_t)", .type.kinds = KIND(RWLOCK));
	EXPECT_TERM("lock_held(raw-spinlock)", .type.kinds = KIND(RAW_SPINLOCK));
	EXPECT_TERM("lock_held(raw_spinlock_t)", .type.kinds = KIND(RAW_SPINLOCK));
	EXPECT_TERM("lock_held(spinlock)", .type.kinds = SPINLOCKS);
	EXPECT_TERM("lock_held(spinlock_t)", .type = { SPINLOCKS, .spinlock_t = true });
	EXPECT_TERM("lock_held(rcu)", .type.kinds = KIND(RCU));
	EXPECT_TERM("lock_held(rcu_trace)", .type.kinds = KIND(RCU_TRACE));
	EXPECT_TERM("lock_held(srcu)", .type.kinds = KIND(SRCU));
	EXPECT_TERM("lock_held(struct srcu_struct)", .type.kinds = KIND(SRCU));
	EXPECT_TERM("lock_held(any)", .type.kinds = ALL_BUT_RCU);
	EXPECT_TERM("lock_held(sleeping)", .type = { ALL_BUT_RCU, .sleeping = true });
}

TEST(symbols)
{
	EXPECT_TERM("lock_held(lock.3#2 + 0x40)", "lock.3", .nth = 2, .offset = 64);
	EXPECT_TERM("lock_held(a:struct mutex)", "a", .type.kinds = KIND(MUTEX));
	/* A leading 0 does not mean octal. */
	EXPECT_TERM("lock_held(init_mm+010:rwsem:w)", "init_mm", .offset = 10,
		    .type.kinds = KIND(RWSEM), .modes = W);
	/* These look like a type, a keyword and a number. */
	EXPECT_TERM("lock_held(mutex+0)", "mutex");
	EXPECT_TERM("lock_held(mutex#1)", "mutex", .nth = 1);
	EXPECT_TERM("lock_held(struct)", "struct");
	EXPECT_TERM("lock_held(dead)", "dead");
}

TEST(addresses)
{
	EXPECT_TERM("lock_held(0xffff888000001230)", .offset = 0xffff888000001230);
	EXPECT_TERM("lock_held(FFFF888000001230:W)", .offset = 0xffff888000001230, .modes = W);
	EXPECT_TERM("lock_held(1230:mutex)", .offset = 0x1230, .type.kinds = KIND(MUTEX));
}

TEST(errors)
{
	const char *no_lock = "expected a lock: a symbol, an address, or a type such as mutex";
	const char *both = "this asks for both read and write; leave the mode out to get either";
	const char *offset = "expected an offset, in decimal or with 0x";
	const char *one_lock = "expected ')'; each term takes one lock";
	const char *nth = "expected a number from 1 up after '#'";

	EXPECT_ERROR("lock_held ", "a", "expected '(' and a lock");
	EXPECT_ERROR("lock_held(", ")", no_lock);
	EXPECT_ERROR("lock_held( ", "", no_lock);
	EXPECT_ERROR("lock_held(a", "", one_lock);
	EXPECT_ERROR("lock_held(a", ", b)", one_lock);
	EXPECT_ERROR("lock_held(struct ", "inode)", one_lock);
	EXPECT_ERROR("lock_held(0x10", "+8)", one_lock);
	EXPECT_ERROR("lock_held(a:", "X)", "expected R, W or a type such as mutex after ':'");
	EXPECT_ERROR("lock_held(a:", "", "expected R, W or a type such as mutex after ':'");
	EXPECT_ERROR("lock_held(mutex:", "rwsem)", "expected R or W after ':'");
	EXPECT_ERROR("lock_held_read(a:", "W)", both);
	EXPECT_ERROR("lock_held(a:W:", "R)", both);
	EXPECT_ERROR("lock_held(a+", "1f)", offset);
	EXPECT_ERROR("lock_held(a+", "-1)", offset);
	EXPECT_ERROR("lock_held(a+", "18446744073709551616)", offset);
	EXPECT_ERROR("lock_held(a#", "0)", nth);
	EXPECT_ERROR("lock_held(a# ", "2147483648)", nth);
	EXPECT_ERROR("lock_held(", "0x1ffff888000001230)", "not a 64-bit hexadecimal address");
	EXPECT_ERROR("lock_held(", "12g)", "not a 64-bit hexadecimal address");
}

TEST(classes)
{
	struct lock_query query = {};

	EXPECT_TERM("lock_held(mmap_lock:W)", .class = LOCK_CLASS_MMAP_LOCK, .modes = W);
	EXPECT_TERM("lock_held(mmap_sem)", .class = LOCK_CLASS_MMAP_LOCK);
	EXPECT_TERM("lock_held(siglock)", .class = LOCK_CLASS_SIGLOCK);
	EXPECT_TERM("lock_held(rq-lock)", .class = LOCK_CLASS_RQ_LOCK);
	EXPECT_TERM("lock_held(zone_lock)", .class = LOCK_CLASS_ZONE_LOCK);
	EXPECT_TERM("lock_held(siglock+0)", "siglock");
	EXPECT_ERROR("lock_held(mmap_lock:", "rwsem)", "expected R or W after ':'");
	EXPECT_STREQ("mmap_lock", lock_name__suggest_word("mmap_lok").name);

	EXPECT_EQ(0, add(&query, "lock_held(mmap_lock)"));
	EXPECT_EQ(1, add(&query, "lock_held(siglock)"));
	EXPECT_EQ(0, add(&query, "lock_held(mmap_sem)"));
	lock_query__exit(&query);
}

TEST(caches)
{
	struct lock_query query = {};

	EXPECT_TERM("lock_held(&dentry)", .cache = "dentry");
	EXPECT_TERM("lock_held(& kmalloc-64 :mutex)", .cache = "kmalloc-64",
		    .type.kinds = KIND(MUTEX));
	EXPECT_TERM("lock_held(&init_mm+16)", "init_mm", .offset = 16);
	EXPECT_ERROR("lock_held(&", ")", "expected a slab cache, such as &dentry, or a symbol");

	EXPECT_EQ(0, add(&query, "lock_held(&dentry)"));
	EXPECT_EQ(1, add(&query, "lock_held(&filp)"));
	EXPECT_EQ(0, add(&query, "lock_held(& dentry)"));
	lock_query__exit(&query);
}

TEST(each_distinct_term_gets_the_next_number)
{
	static const char * const terms[] = {
		"lock_held(a)", "lock_held(b)", "lock_held(a#1)", "lock_held(a+8)",
		"lock_held(a:R)", "lock_held(a:mutex)", "lock_contended(a)", "lock_held(mutex)",
		"lock_held(0:mutex)", "lock_held(any)", "lock_held(sleeping)",
		"lock_held(spinlock)", "lock_held(spinlock_t)",
	};
	struct lock_query query = {};

	for (int i = 0; i < 2 * ARRAY_SIZE(terms); i++)
		EXPECT_EQ(i % ARRAY_SIZE(terms), add(&query, terms[i % ARRAY_SIZE(terms)]));
	EXPECT_EQ(ARRAY_SIZE(terms), query.nr_terms);
	lock_query__exit(&query);
	EXPECT_EQ(0, query.nr_terms);
}

TEST(spellings_of_one_term_share_a_number)
{
	struct lock_query query = {};

	EXPECT_EQ(0, add(&query, "lock_held(a+16:rwsem:R)"));
	EXPECT_EQ(0, add(&query, "lock_held_shared( a + 0x10 : struct rw_semaphore )"));
	EXPECT_STREQ("lock_held(a+16:rwsem:R)", query.terms[0].text);
	lock_query__exit(&query);
}

TEST(a_full_query_takes_only_terms_that_it_has)
{
	struct lock_query query = {};

	for (int i = 0; i < 16; i++)
		EXPECT_EQ(i, add_address(&query, i));
	EXPECT_EQ(-E2BIG, add(&query, "lock_held(a)"));
	EXPECT_EQ(15, add_address(&query, 15));
	lock_query__exit(&query);
}

TEST(lists_take_a_term_of_their_own)
{
	struct lock_query query = {};

	EXPECT_FALSE(lock_query__has_lists(&query));
	EXPECT_EQ(0, add(&query, "lock_held(any)"));
	EXPECT_FALSE(lock_query__has_lists(&query));
	EXPECT_EQ(0, lock_query__add_lists(&query, "--held-locks"));
	EXPECT_TRUE(lock_query__has_lists(&query));
	ASSERT_EQ(2, query.nr_terms);
	EXPECT_EQ(ALL_BUT_RCU, query.terms[1].type.kinds);
	lock_query__exit(&query);

	for (int i = 0; i < 16; i++)
		add_address(&query, i);
	EXPECT_EQ(-EINVAL, lock_query__add_lists(&query, "--held-locks"));
	EXPECT_STREQ("--held-locks counts as a lock term, and one run can have 16.\n",
		     unit__messages());
	lock_query__exit(&query);
}

TEST(a_misspelt_type_gets_a_suggestion)
{
	EXPECT_STREQ("mutex", lock_name__suggest_word("mutx").name);
	EXPECT_EQ(1, lock_name__suggest_word("mutx").distance);
	EXPECT_STREQ("rwsem", lock_name__suggest_word("rwesm").name);
	EXPECT_STREQ("sleeping", lock_name__suggest_word("sleping").name);
	EXPECT_STREQ("rw_semaphore", lock_name__suggest_word("rw_semafore").name);
	/* This is one edit from spinlock_t too. */
	EXPECT_STREQ("spinlock", lock_name__suggest_word("spinlockt").name);
}

TEST(messages_name_the_term_and_the_kinds)
{
	struct lock_kinds_name all = lock_kinds__name(LOCK_ALL_KINDS);
	struct lock_kinds_name two = lock_kinds__name(KIND(RWSEM) | KIND(MUTEX));

	EXPECT_CONTAINS(all.text, "mutex or raw-spinlock or spinlock or rwsem or rwlock or rt-");
	EXPECT_CONTAINS(all.text, "percpu-rwsem or semaphore or vma or srcu or rcu or rcu-trace");
	EXPECT_EQ(-EINVAL, lock__error("lock_held(%s)", "it is a %s.", two.text));
	EXPECT_STREQ("lock_held(%s): it is a mutex or rwsem.\n", unit__messages());
}

TEST_HARNESS_MAIN
