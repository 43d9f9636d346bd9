// SPDX-License-Identifier: GPL-2.0
/* The parsing of BPF filters. It needs no privilege, and loads nothing. */
#include <linux/kernel.h>

#include "tests.h"

#ifdef HAVE_BPF_SKEL
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/list.h>

#include "util/debug.h"
#include "util/strbuf.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-expr.h"
#include "util/lock-filter/lock-filter.h"

static noinline void release(struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr, *next;

	list_for_each_entry_safe(expr, next, filters, list) {
		release(&expr->groups);
		list_del(&expr->list);
		free(expr);
	}
	lock_terms__clear();
}

static noinline void dump(struct list_head *filters, struct strbuf *out)
{
	struct perf_bpf_filter_expr *expr;

	list_for_each_entry(expr, filters, list) {
		strbuf_addf(out, "%d.%d %d %lu {", expr->term, expr->part, expr->op, expr->val);
		dump(&expr->groups, out);
		strbuf_addstr(out, "} ");
	}
}

/* What the grammar in bpf-filter.y accepts must come out just as it does there. */
static int test__comparisons(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char * const filters[] = {
		"period > 1000",
		"period > 1000, cpu == 1",
		"  ip >= 0xffffffff00000000,pid != 010 , tid <= 7,weight2 < 3",
		"mem_op == load || mem_op == store, mem_lvl > l1",
		"cpu == 0, mem_dtlb & l1_miss || uid == 0 || gid == 0, data_pgsz == 4096",
		"cpu == 1 || cpu == 1, cpu == 1",
		"cgroup == /",
		"cgroup != /no(such&&||group), cpu == 2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		struct strbuf old = STRBUF_INIT, new = STRBUF_INIT;
		struct filter_error error;
		LIST_HEAD(list);

		pr_debug("%s\n", filters[i]);
		TEST_ASSERT_VAL("grammar refuses", !perf_bpf_filter__parse(&list, filters[i]));
		dump(&list, &old);
		release(&list);
		TEST_ASSERT_VAL("refused", !perf_bpf_filter__parse_expr(&list, filters[i], &error));
		dump(&list, &new);
		release(&list);
		TEST_ASSERT_VAL("differs", !strcmp(old.buf, new.buf));
		strbuf_release(&old);
		strbuf_release(&new);
	}
	return TEST_OK;
}

/* Bit 0 of @state is lock_held(a) and so on to d, and the rest is the CPU. */
static bool holds(struct perf_bpf_filter_expr *expr, unsigned int state)
{
	struct perf_bpf_filter_expr *member;
	unsigned long value = state >> 4;
	bool any = false;

	if (expr->term == PBF_TERM_LOCK_HELD)
		value = state >> (lock_terms[expr->part].symbol[0] - 'a') & 1;
	list_for_each_entry(member, &expr->groups, list)
		any |= holds(member, state);

	return any || (expr->op == PBF_OP_EQ && value == expr->val) ||
	       (expr->op == PBF_OP_NEQ && value != expr->val) ||
	       (expr->op == PBF_OP_GT && value > expr->val) ||
	       (expr->op == PBF_OP_GE && value >= expr->val) ||
	       (expr->op == PBF_OP_LT && value < expr->val) ||
	       (expr->op == PBF_OP_LE && value <= expr->val);
}

static bool keeps(const char *filter, unsigned int state)
{
	struct perf_bpf_filter_expr *expr;
	struct filter_error error;
	LIST_HEAD(list);
	bool all = !perf_bpf_filter__parse_expr(&list, filter, &error);

	list_for_each_entry(expr, &list, list)
		all &= holds(expr, state);
	release(&list);
	return all;
}

/* The C compiler says what each filter should mean. */
static int test__logic(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
#define lock_held(lock)		(state >> (#lock[0] - 'a') & 1)
#define MEANS(text, ...)	TEST_ASSERT_VAL(text, keeps(text, state) == !!(__VA_ARGS__))
#define AS_IN_C(...)		MEANS(#__VA_ARGS__, __VA_ARGS__)
	for (unsigned int state = 0; state < 16 * 4; state++) {
		unsigned int cpu = state >> 4;

		AS_IN_C(!lock_held(a));
		AS_IN_C(!!lock_held(a));
		AS_IN_C(lock_held(a) && !lock_held(b) && cpu == 1);
		AS_IN_C(lock_held(a) || !lock_held(b) || cpu > 1);
		AS_IN_C((lock_held(a) && lock_held(b)) || (lock_held(c) && lock_held(d)));
		AS_IN_C(lock_held(a) && (lock_held(b) || (lock_held(c) && cpu != 2)));
		AS_IN_C(!(lock_held(a) || !(lock_held(b) && lock_held(c))));
		AS_IN_C(!(cpu < 1) && !(cpu > 2));
		AS_IN_C(!(cpu <= 1 || cpu >= 3) || !(cpu != 0) || !(cpu == 3 || lock_held(a)));
		MEANS("lock_held(a), lock_held(b) || lock_held(c)",
		      lock_held(a) && (lock_held(b) || lock_held(c)));
		MEANS("lock_held(a)&&cpu==1,lock_held(b)||cpu>2",
		      lock_held(a) && cpu == 1 && (lock_held(b) || cpu > 2));
		MEANS("!(lock_held(a), lock_held(b))", !(lock_held(a) && lock_held(b)));
	}
	return TEST_OK;
}

static int test__spellings(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	const u32 R = 1 << LOCK_MODE_READ, W = 1 << LOCK_MODE_WRITE, rwsem = 1 << LOCK_RWSEM;
	const struct {
		const char *text, *symbol;
		u64 offset;
		u32 modes, kinds, nth;
	} terms[] = {
		{ "lock_held(uts_sem)", "uts_sem", .modes = R | W },
		{ " lock_held ( uts_sem : r )\n", "uts_sem", .modes = R },
		{ "lock_held_shared(uts_sem:R)", "uts_sem", .modes = R },
		{ "lock_held_exclusive(uts_sem)", "uts_sem", .modes = W },
		{ "lock_held_read(RWSEM)", .modes = R, .kinds = rwsem },
		{ "lock_held_write(rt_mutex)", .modes = W, .kinds = 1 << LOCK_RT_MUTEX },
		{ "lock_held(pcpu-sem:W)", .modes = W, .kinds = 1 << LOCK_PERCPU_RWSEM },
		{ "lock_held(lock.3#2 + 0x40)", "lock.3", 64, R | W, .nth = 2 },
		{ "lock_held(init_mm+010:rwsem:w)", "init_mm", 10, W, .kinds = rwsem },
		{ "lock_held(mutex+0)", "mutex", .modes = R | W },
		{ "lock_held(rw_semaphore:R)", .modes = R, .kinds = rwsem },
		{ "lock_held(struct rw_semaphore)", .modes = R | W, .kinds = rwsem },
		{ "lock_held(a:struct mutex)", "a", .modes = R | W, .kinds = 1 << LOCK_MUTEX },
		{ "lock_held(raw_spinlock_t)", .modes = R | W, .kinds = 1 << LOCK_RAW_SPINLOCK },
		{ "lock_held(&init_mm+16)", "init_mm", 16, .modes = R | W },
		{ "lock_held(struct)", "struct", .modes = R | W },
		{ "lock_held(dead)", "dead", .modes = R | W },
		{ "lock_held(0xffff888000001230)", NULL, 0xffff888000001230, .modes = R | W },
		{ "lock_held(FFFF888000001230:W)", NULL, 0xffff888000001230, .modes = W },
	};

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		const struct lock_term *term = lock_terms;
		struct filter_error error;
		LIST_HEAD(list);

		pr_debug("%s\n", terms[i].text);
		TEST_ASSERT_VAL("refused",
				!perf_bpf_filter__parse_expr(&list, terms[i].text, &error));
		TEST_ASSERT_VAL("symbol", !strcmp(term->symbol ?: "", terms[i].symbol ?: ""));
		TEST_ASSERT_VAL("place", term->offset == terms[i].offset);
		TEST_ASSERT_VAL("nth", term->nth == terms[i].nth);
		TEST_ASSERT_VAL("any lock", term->any_lock == (!term->symbol && !term->offset));
		TEST_ASSERT_VAL("modes", term->modes == terms[i].modes);
		TEST_ASSERT_VAL("kinds", term->kinds == terms[i].kinds);
		release(&list);
	}
	return TEST_OK;
}

/* Each filter is in two parts, and the error is where they meet. */
static int test__errors(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char * const errors[][3] = {
		{ "", "", "expected a term" },
		{ "lock_held(a), ", "", "expected a term" },
		{ "", "lock_hold(a)", "neither a sample field" },
		{ "lock_held ", "a", "expected '('" },
		{ "lock_held(", ")", "expected a lock" },
		{ "lock_held(a", "", "expected ')'" },
		{ "lock_held(a", ", b)", "one lock" },
		{ "lock_held(a:", "X)", "expected R, W" },
		{ "lock_held(mutex:", "rwsem)", "expected R or W" },
		{ "lock_held_read(a:", "W)", "both read and write" },
		{ "lock_held(a+", "1f)", "expected an offset" },
		{ "lock_held(a#", "0)", "from 1 up" },
		{ "lock_held(", "0x1ffff888000001230)", "64-bit" },
		{ "lock_held(a) ", "== 1", "or the end" },
		{ "lock_held(a) ", "lock_held(b)", "or the end" },
		{ "(lock_held(a)", "", "expected ')'" },
		{ "cpu == 1 || cpu == 2 ", "&& cpu == 3", "needs parentheses" },
		{ "cpu == 1 && cpu == 2 ", "|| cpu == 3", "needs parentheses" },
		{ "cpu ", "= 1", "expected ==" },
		{ "cpu == ", "one", "number" },
		{ "cpu == ", "99999999999999999999", "number" },
		{ "cgroup ", "> /", "only == or !=" },
		{ "!(", "addr & 8)", "cannot be negated" },
		{ "((((((((((((((((((((((((((((((((", "(cpu == 1", "nest at most" },
		{ "", "(ip>1&&ip>2&&ip>3)||(ip<1&&ip<2&&ip<3)||(id>1&&id>2)", "too many terms" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		struct filter_error error;
		LIST_HEAD(list);
		char text[128];

		scnprintf(text, sizeof(text), "%s%s", errors[i][0], errors[i][1]);
		pr_debug("%s\n", text);
		TEST_ASSERT_VAL("accepted", perf_bpf_filter__parse_expr(&list, text, &error));
		TEST_ASSERT_EQUAL("column", (int)(error.at - text), (int)strlen(errors[i][0]));
		TEST_ASSERT_VAL(error.message, strstr(error.message, errors[i][2]));
		TEST_ASSERT_VAL("half added", list_empty(&list));
		release(&list);
	}
	return TEST_OK;
}

static struct test_case tests__bpf_filter[] = {
	TEST_CASE("Comparisons parse as the grammar has them", comparisons),
	TEST_CASE("Logic means what it does in C", logic),
	TEST_CASE("Lock terms in each spelling", spellings),
	TEST_CASE("Errors point at their column", errors),
	{ .name = NULL, }
};
#else
static int test__no_bpf(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return TEST_SKIP;
}

static struct test_case tests__bpf_filter[] = {
	TEST_CASE_REASON("BPF filter parsing", no_bpf, "built without BPF skeletons"),
	{ .name = NULL, }
};
#endif

struct test_suite suite__bpf_filter = {
	.desc = "BPF filter parsing",
	.test_cases = tests__bpf_filter,
};
