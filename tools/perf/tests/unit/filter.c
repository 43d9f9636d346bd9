// SPDX-License-Identifier: GPL-2.0
/* Filters that have no lock term: their tree, their clauses, and their split on a tracepoint. */
#include <linux/perf_event.h>

#include "expression.h"
#include "kselftest_harness.h"

static const struct known_test sample_tests[] = {
	{ "cpu == 1", ON_CPU(1) }, { "cpu!=2", ~ON_CPU(2) }, { "cpu > 2", ON_CPU(3) },
	{ "cpu >= 2", ON_CPU(2) | ON_CPU(3) }, { "cpu < 1", ON_CPU(0) },
	{ "period > 0", FLAG_C }, { "period<1", ~FLAG_C },
	{ "uid == 0", ~FLAG_D }, { "uid >= 1", FLAG_D }, { "uid <= 0x0", ~FLAG_D },
	{ }
};

static const struct known_test field_tests[] = {
	{ "cpu == 1", ON_CPU(1) }, { "cpu!=2", ~ON_CPU(2) }, { "cpu > 2", ON_CPU(3) },
	{ "cpu >= 2", ON_CPU(2) | ON_CPU(3) }, { "cpu < 1", ON_CPU(0) },
	{ "prev_pid & 1", FLAG_A }, { "prev_comm ~ \"a) || b, (\"", FLAG_B },
	{ "common_pid == 1", ~FLAG_A }, { "cpu & CPUS{0,3}", ON_CPU(0) | ON_CPU(3) },
	{ }
};

/* @nr copies of @text, and then @last. The result lasts until the next call. */
static const char *repeat(const char *text, int nr, const char *last)
{
	static char all[MAX_TEXT];
	char *end = all;

	while (nr--)
		end = stpcpy(end, text);
	stpcpy(end, last);
	return all;
}

/* Print an operator as "and(a; b)", and a test as its type and its text. */
static void print_node(FILE *out, const struct filter_node *node)
{
	static const char * const types[] = {
		[FILTER_AND] = "and", [FILTER_OR] = "or", [FILTER_NOT] = "not",
		[FILTER_SAMPLE] = "sample", [FILTER_SAMPLE_OR_FIELD] = "either",
		[FILTER_FIELD] = "field", [FILTER_UNKNOWN] = "unknown",
	};

	fprintf(out, "%s(", types[node->type]);
	if (!node->child)
		fprintf(out, "%.*s", (int)(node->end - node->start), node->start);
	for (node = node->child; node; node = node->sibling) {
		print_node(out, node);
		fputs(node->sibling ? "; " : "", out);
	}
	fputc(')', out);
}

/* The tree of @text, or else the error. The result lasts until the next call. */
static const char *tree_of(const struct filter_fields *fields, const char *text)
{
	static char printed[MAX_TEXT];
	FILE *out = fmemopen(printed, sizeof(printed), "w");
	struct filter_error error;
	struct filter_tree tree;

	if (filter_tree__parse(&tree, text, fields, &error))
		fputs(error.message, out);
	else
		print_node(out, tree.root);
	fclose(out);
	filter_tree__exit(&tree);
	return printed;
}

TEST(tree_has_the_shape_of_the_text)
{
	EXPECT_STREQ("sample(cpu == 1)", tree_of(NULL, " (( cpu == 1 ))\n"));
	EXPECT_STREQ("and(sample(ip>1); or(sample(ip>2); sample(ip>3); sample(ip>4)))",
		     tree_of(NULL, "ip>1, ip>2 || ip>3||ip>4"));
	EXPECT_STREQ("or(not(sample(ip>1)); not(and(sample(ip>2); sample(ip>3))))",
		     tree_of(NULL, "!ip>1 || !(ip>2 && ip>3)"));
}

TEST(tree_tells_who_can_do_each_test)
{
	const struct filter_fields *fields = &tracepoint_fields;

	EXPECT_STREQ("and(field(prev_pid == 1); sample(uid == 0); either(cpu < 2); unknown(x))",
		     tree_of(fields, "prev_pid == 1 , uid == 0, cpu < 2, x"));
	EXPECT_STREQ("and(field(common_flags & 1); field(COMM == a); field(CPU == 1))",
		     tree_of(fields, "common_flags & 1, COMM == a, CPU == 1"));
	EXPECT_STREQ("field(cpu & CPUS{1,3})", tree_of(fields, "cpu & CPUS{1,3}"));
	/* A field of the event hides the sample field of its name. */
	EXPECT_STREQ("and(field(pid == 1); sample(tid == 1))",
		     tree_of(fields, "pid == 1, tid == 1"));
}

/* What follows the start of the first test that needs BPF on the tracepoint. */
static const char *first_bpf(const char *text)
{
	struct filter_error error;
	struct filter_tree tree;

	filter_tree__parse(&tree, text, &tracepoint_fields, &error);
	filter_tree__exit(&tree);
	return tree.first_bpf ?: "(none)";
}

TEST(tree_tells_whether_a_tracepoint_needs_bpf)
{
	EXPECT_STREQ("(none)", first_bpf("prev_pid == 1 && cpu == 1 || pid == 2"));
	EXPECT_STREQ("(none)", first_bpf("prev_comm == \"a, uid == 0\" && nonsense ("));
	EXPECT_STREQ("uid == 0), gid == 0", first_bpf("pid == 1 && !(uid == 0), gid == 0"));
	EXPECT_STREQ("uid = 0", first_bpf("pid == 1 && uid = 0"));
}

TEST(comparisons)
{
	char want[128];

	EXPECT_CLAUSES("period>1000", "period > 1000");
	EXPECT_CLAUSES("cpu==1,cpu!=2,cpu>3,cpu>=4,cpu<5,cpu<=6,cpu&7",
		       "cpu == 1, cpu != 2, cpu > 3, cpu >= 4, cpu < 5, cpu <= 6, cpu & 7");
	EXPECT_CLAUSES("uid == 010, uid == 0XffffFFFF", "uid == 10, uid == 4294967295");

	scnprintf(want, sizeof(want), "%d.0 == 1, %d.1 == 2, %d.1 == %d", PBF_TERM_TID,
		  PBF_TERM_TID, PBF_TERM_DATA_SRC, PERF_MEM_OP_STORE);
	EXPECT_CLAUSES("tid == 1, pid == 2, mem_op == store", want);
}

TEST(a_cgroup_path_may_have_operators_in_it)
{
	EXPECT_CLAUSES("cgroup == /", "cgroup == '/'");
	EXPECT_CLAUSES("cgroup != /a(b&&||c)), cpu == 2", "cgroup != '/a(b&&||c))', cpu == 2");
	EXPECT_CLAUSES("!(cgroup == /a(b))", "cgroup != '/a(b)'");
	EXPECT_CLAUSES("cgroup==/a&&b", "cgroup == '/a&&b'");
	EXPECT_SPLIT(TRACEPOINT, "cgroup==/a(&&)&&pid==1", "(pid==1)", "cgroup == '/a(&&)'");
}

TEST(clauses_are_multiplied_out)
{
	EXPECT_CLAUSES("cpu == 1 || cpu == 1, cpu == 1", "cpu == 1 || cpu == 1, cpu == 1");
	EXPECT_CLAUSES("(cpu == 1 && uid == 2) || period == 3",
		       "cpu == 1 || period == 3, uid == 2 || period == 3");
	EXPECT_CLAUSES("!(cpu == 1, uid > 2)", "cpu != 1 || uid <= 2");
	EXPECT_CLAUSES("!(cpu != 1 || cpu >= 2 || cpu < 3 || cpu <= 4)",
		       "cpu == 1, cpu < 2, cpu >= 3, cpu > 4");
	EXPECT_CLAUSES("!!cpu & 1, !(!(cpu & 2))", "cpu & 1, cpu & 2");
}

TEST(errors)
{
	EXPECT_REFUSED(CLOCK, "", "", "expected a term");
	EXPECT_REFUSED(CLOCK, "cpu == 1, ", "", "expected a term");
	EXPECT_REFUSED(CLOCK, "!(", ")", "expected a term");
	EXPECT_REFUSED(CLOCK, "cpu == 1, ", "prev_pid == 1", "'prev_pid' is neither a sample");
	EXPECT_REFUSED(CLOCK, "cpu == 1 ", "cpu == 2", "expected ',', || or &&, or the end");
	EXPECT_REFUSED(CLOCK, "cpu == 1", ")", "or the end");
	EXPECT_REFUSED(CLOCK, "(cpu == 1 ", "", "expected ')', ',', || or &&");
	EXPECT_REFUSED(CLOCK, "cpu == 1 || cpu == 2 ", "&& cpu == 3", "needs parentheses");
	EXPECT_REFUSED(CLOCK, "cpu == 1 && cpu == 2 ", "|| cpu == 3 && ip > 1", "parentheses");
	EXPECT_REFUSED(CLOCK, "cpu ", "= 1", "expected ==, !=, <, <=, >, >= or &");
	EXPECT_REFUSED(CLOCK, "cpu == ", "one", "expected a 64-bit number");
	EXPECT_REFUSED(CLOCK, "cpu == ", "99999999999999999999", "expected a 64-bit number");
	EXPECT_REFUSED(CLOCK, "cgroup ", "> /", "cgroup takes only == or !=");
	EXPECT_REFUSED(CLOCK, "cgroup == ", "", "expected a cgroup's path");
	EXPECT_REFUSED(CLOCK, "!(", "addr & 8)", "cannot be negated");
}

TEST(parentheses_nest_32_deep)
{
	char text[128];

	scnprintf(text, sizeof(text), "%s", repeat("(", 32, "cpu == 1"));
	strcat(text, repeat(")", 32, " && (uid == 0)"));
	EXPECT_CLAUSES(text, "cpu == 1, uid == 0");
	EXPECT_REFUSED(CLOCK, repeat("(", 32, ""), "(cpu == 1", "nest at most 32 deep");
}

TEST(an_event_has_room_for_64_entries)
{
	const char *full = "too many terms: an event has room for 64";

	EXPECT_CLAUSES(repeat("cpu == 1, ", 63, "cpu == 1"), repeat("cpu == 1, ", 63, "cpu == 1"));
	EXPECT_REFUSED(CLOCK, repeat("cpu == 1, ", 64, ""), "cpu == 1", full);
	/* An OR takes two more than its tests. */
	EXPECT_CLAUSES(repeat("uid > 1 || ", 61, "uid > 1"), repeat("uid > 1 || ", 61, "uid > 1"));
	EXPECT_REFUSED(CLOCK, "", repeat("uid > 1 || ", 62, "uid > 1"), full);
	/* These are 18 clauses of 3, and then 81 clauses. */
	EXPECT_REFUSED(CLOCK, "", "(ip>1&&ip>2&&ip>3)||(ip<1&&ip<2&&ip<3)||(id>1&&id>2)", full);
	EXPECT_REFUSED(CLOCK, repeat("(ip>1,ip>2,ip>3)||", 2, "(ip>1,ip>2,ip>3)"),
		       "||(ip>1,ip>2,ip>3)", full);
	/* The parts of a tracepoint's filter share the room. */
	EXPECT_REFUSED(TRACEPOINT, repeat("uid > 1, ", 61, ""), "uid > 1 || uid > 2", full);
}

TEST(split_cuts_at_each_and_at_the_top)
{
	EXPECT_SPLIT(TRACEPOINT, "prev_pid == 1 && uid == 0", "(prev_pid == 1)", "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "((uid == 0, pid == 1 ) && !(pid == 2 || pid == 3)), period > 4",
		     "(pid == 1) && (!(pid == 2 || pid == 3))", "uid == 0, period > 4");
}

TEST(split_leaves_the_kernel_its_own_syntax)
{
	EXPECT_SPLIT(TRACEPOINT, "prev_comm == \"a) && uid == 1, '\" && uid == 0",
		     "(prev_comm == \"a) && uid == 1, '\")", "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "prev_comm ~ '\",*', uid == 0", "(prev_comm ~ '\",*')",
		     "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "pid == 1 && pid == 2 || !(pid & 4), uid == 0",
		     "(pid == 1 && pid == 2 || !(pid & 4))", "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "pid == 1 || typo == 2, uid == 0", "(pid == 1 || typo == 2)",
		     "uid == 0");
}

TEST(split_gives_cpu_to_the_side_that_needs_it)
{
	EXPECT_SPLIT(TRACEPOINT, "cpu == 1, uid == 0", "(cpu == 1)", "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "cpu == 1 || pid == 2, uid == 0", "(cpu == 1 || pid == 2)",
		     "uid == 0");
	EXPECT_SPLIT(TRACEPOINT, "cpu == 1 || uid == 0", "", "cpu == 1 || uid == 0");
}

TEST(split_errors)
{
	EXPECT_REFUSED(TRACEPOINT, "uid == 0 || ", "prev_pid == 1",
		       "the kernel tests the field 'prev_pid' and a BPF program 'uid'");
	EXPECT_REFUSED(TRACEPOINT, "!(", "pid == 1 && uid == 0)", "cannot span them");
	EXPECT_REFUSED(TRACEPOINT, "uid == 0 && ", "pid == 1 || pid == 2", "cannot span them");
	EXPECT_REFUSED(TRACEPOINT, "uid == 0 && ", "prev_pdi == 1", "'prev_pdi' is neither");
	EXPECT_REFUSED(TRACEPOINT, "uid == 0 && ", "", "expected a term");
	EXPECT_REFUSED(TRACEPOINT, "pid == 1 && uid == ", "root", "expected a 64-bit number");
}

TEST(random_clauses_mean_the_same_as_their_filter)
{
	EXPECT_TRUE(expression__clauses_mean_the_same(sample_tests));
}

TEST(random_halves_mean_the_same_as_their_filter)
{
	EXPECT_TRUE(expression__halves_mean_the_same(sample_tests, field_tests));
}

TEST(random_damage_is_survived)
{
	static const struct known_test tests[] = {
		{ "uid == 0" }, { "period > 1000" }, { "mem_op == load" }, { "cpu != 1" },
		{ "addr & 0xfff" }, { "cgroup != /a(b)" }, { "prev_comm ~ \"a)*\"" },
		{ "cpu & CPUS{0,3}" }, { }
	};

	EXPECT_TRUE(expression__survives_damage(tests));
}

TEST_HARNESS_MAIN
