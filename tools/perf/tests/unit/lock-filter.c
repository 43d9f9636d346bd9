// SPDX-License-Identifier: GPL-2.0
/* Lock terms in a filter: in its tree, in its clauses, and in its split on a tracepoint. */
#include "expression.h"
#include "kselftest_harness.h"

static const struct known_test lock_tests[] = {
	{ "lock_held(a)", FLAG_A }, { "lock_held( b:R )", FLAG_B },
	{ "lock_contended(c)", FLAG_C }, { "lock_held_write(d#1+8)", FLAG_D },
	{ "cpu >= 2", ON_CPU(2) | ON_CPU(3) },
	{ }
};

static const struct known_test field_tests[] = {
	{ "prev_pid & 1", ON_CPU(1) | ON_CPU(3) }, { "prev_comm == \"lock_held(a)\"", FLAG_D },
	{ "cpu >= 2", ON_CPU(2) | ON_CPU(3) },
	{ }
};

/* @condition is C, in which cpu and lock_held() are those of one sample after another. */
#define lock_held(lock)		(sample >> (2 + #lock[0] - 'a') & 1)
#define EXPECT_MEANS(text, condition) do {						\
	const struct outcome *outcome = expression__apply(CLOCK, text, NULL);		\
	u64 truth = 0;									\
											\
	for (unsigned int sample = 0; sample < NR_SAMPLES; sample++) {			\
		unsigned int cpu __maybe_unused = sample % 4;				\
											\
		truth |= (u64)!!(condition) << sample;					\
	}										\
	EXPECT_STREQ("", outcome->error);						\
	EXPECT_EQ(truth, outcome->bpf_truth);						\
} while (0)
#define EXPECT_AS_IN_C(condition)	EXPECT_MEANS(#condition, condition)

TEST(logic_means_what_it_does_in_c)
{
	EXPECT_AS_IN_C(!lock_held(a));
	EXPECT_AS_IN_C(!!lock_held(a));
	EXPECT_AS_IN_C(lock_held(a) && !lock_held(b) && cpu == 1);
	EXPECT_AS_IN_C(lock_held(a) || !lock_held(b) || cpu > 1);
	EXPECT_AS_IN_C((lock_held(a) && lock_held(b)) || (lock_held(c) && lock_held(d)));
	EXPECT_AS_IN_C(lock_held(a) && (lock_held(b) || (lock_held(c) && cpu != 2)));
	EXPECT_AS_IN_C(!(lock_held(a) || !(lock_held(b) && lock_held(c))));
	EXPECT_AS_IN_C(!(cpu < 1) && !(cpu > 2));
	EXPECT_AS_IN_C(!(cpu <= 1 || cpu >= 3) || !(cpu != 0) || !(cpu == 3 || lock_held(a)));
}

TEST(a_comma_is_an_and_that_binds_loosely)
{
	EXPECT_MEANS("lock_held(a), lock_held(b) || lock_held(c)",
		     lock_held(a) && (lock_held(b) || lock_held(c)));
	EXPECT_MEANS("lock_held(a)&&cpu==1,lock_held(b)||cpu>2",
		     lock_held(a) && cpu == 1 && (lock_held(b) || cpu > 2));
	EXPECT_MEANS("!(lock_held(a), lock_held(b))", !(lock_held(a) && lock_held(b)));
}

TEST(terms_are_numbered_across_the_filters_of_a_run)
{
	struct lock_query run = {}, other = {};

	EXPECT_STREQ("term0 == 1 || term1 != 1, term0 == 1",
		     expression__apply(CLOCK, " lock_held(b) || !lock_held(a), lock_held( b )\n",
				       &run)->bpf);
	EXPECT_STREQ("term0 == 1", expression__apply(CLOCK, "lock_held(c)", &other)->bpf);
	EXPECT_STREQ("term2 == 1, term1 == 1",
		     expression__apply(TRACEPOINT, "lock_held(c) && lock_held(a)", &run)->bpf);

	/* The terms outlast their filters' text. */
	ASSERT_EQ(3, run.nr_terms);
	EXPECT_STREQ("lock_held(b)", run.terms[0].text);
	EXPECT_STREQ("c", run.terms[2].symbol);
	lock_query__exit(&run);
	lock_query__exit(&other);
}

TEST(a_run_has_room_for_16_terms)
{
	char text[MAX_TEXT];
	int len = 0;

	for (int i = 0; i < 16; i++)
		len += scnprintf(text + len, sizeof(text) - len, "lock_held(a+%d), ", i);
	scnprintf(text + len, sizeof(text) - len, "!lock_held(a+15), ");
	EXPECT_REFUSED(CLOCK, text, "lock_held(b)", "one run can ask about 16 locks or types");
}

TEST(errors)
{
	EXPECT_REFUSED(CLOCK, "lock_held(a), ", "", "expected a term");
	EXPECT_REFUSED(CLOCK, "", "lock_hold(a)", "'lock_hold' is neither a sample field");
	EXPECT_REFUSED(CLOCK, "lock_held ", "a", "expected '('");
	EXPECT_REFUSED(CLOCK, "cpu == 1 && !lock_held(a:", "X)", "expected R, W");
	EXPECT_REFUSED(CLOCK, "lock_held(a) ", "== 1", "or the end");
	EXPECT_REFUSED(CLOCK, "lock_held(a) ", "lock_held(b)", "or the end");
	EXPECT_REFUSED(CLOCK, "(lock_held(a)", "", "expected ')'");
	EXPECT_REFUSED(TRACEPOINT, "pid == 1 && lock_held(a+", "x)", "expected an offset");
	EXPECT_REFUSED(TRACEPOINT, "pid == 1, lock_held(a) && cpu == 1 ", "|| lock_held(b)",
		       "needs parentheses");
	EXPECT_REFUSED(TRACEPOINT, "lock_held(a) || ", "prev_pid == 1",
		       "the kernel tests the field 'prev_pid' and a BPF program 'lock_held'");
}

TEST(split_keeps_lock_terms_from_the_kernel)
{
	EXPECT_SPLIT(TRACEPOINT, "lock_held(a)", "", "term0 == 1");
	EXPECT_SPLIT(TRACEPOINT, "pid == 1 && !lock_held (a) && (cpu == 2 || lock_held(b))",
		     "(pid == 1)", "term0 != 1, cpu == 2 || term1 == 1");
	/* The tracepoint has a field that is called lock_held. */
	EXPECT_SPLIT(TRACEPOINT, "lock_held == 1, uid == 0", "(lock_held == 1)", "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "lock_held == 1, lock_held(a)", "(lock_held == 1)", "term0 == 1");
}

/* What follows the start of the first lock term in a filter of the tracepoint. */
static const char *first_lock(const char *text)
{
	struct filter_error error;
	struct filter_tree tree;

	filter_tree__parse(&tree, text, &tracepoint_fields, &error);
	filter_tree__exit(&tree);
	return tree.first_lock ?: "(none)";
}

TEST(tree_tells_whether_there_is_a_lock_term)
{
	EXPECT_STREQ("(none)", first_lock("uid == 0 && lock_held == 1"));
	EXPECT_STREQ("(none)", first_lock("prev_comm == \"a && lock_held(a)\""));
	EXPECT_STREQ("lock_held(a)), lock_held(b)",
		     first_lock("uid == 0 || !(lock_held(a)), lock_held(b)"));
	EXPECT_STREQ("lock_held(", first_lock("pid == 1 && lock_held("));
}

TEST(random_clauses_mean_the_same_as_their_filter)
{
	EXPECT_TRUE(expression__clauses_mean_the_same(lock_tests));
}

TEST(random_halves_mean_the_same_as_their_filter)
{
	EXPECT_TRUE(expression__halves_mean_the_same(lock_tests, field_tests));
}

TEST(random_damage_is_survived)
{
	static const struct known_test tests[] = {
		{ "lock_held(mutex)" }, { "lock_held(uts_sem:R)" }, { "lock_held(rcu:W)" },
		{ "lock_contended(mmap_lock:W)" }, { "lock_held(&dentry:struct mutex)" },
		{ "lock_held_write(a.1#2+0x40:rwsem)" }, { "lock_held(0xffff888000001230)" },
		{ "cpu != 1" }, { "prev_pid == 1" }, { }
	};

	EXPECT_TRUE(expression__survives_damage(tests));
}

TEST_HARNESS_MAIN
