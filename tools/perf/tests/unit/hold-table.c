// SPDX-License-Identifier: GPL-2.0
/* The table of perf lock hold: its rows, their order, and their text, CSV and JSON. */
#include "example-hold.h"
#include "unit.h"
#include "kselftest_harness.h"

static const struct hold_run exact = { .exact = true };
static struct hold_table table;

FIXTURE(hold)
{
};

FIXTURE_SETUP(hold)
{
	hold_table__init(&table, HOLD_BY_NAME);
}

FIXTURE_TEARDOWN(hold)
{
	hold_table__exit(&table);
}

/* The arguments are members of a struct hold_format. */
#define PRINT(...)	example__print(&table, (struct hold_format){ .run = &exact, __VA_ARGS__ })

static struct hold_row *add(const char *name, s64 address, s64 tid, s64 ns)
{
	struct hold_key key = example__mutex(name, address, tid);
	struct hold_row *row = hold_table__row(&table, &key);

	example__add_hold(row, ns);
	return row;
}

/* The first letter of each line. */
static const char *initials(const char *text)
{
	static char letters[16];
	int nr = 0;

	for (; *text; text = strchr(text, '\n') + 1)
		letters[nr++] = *text;
	letters[nr] = '\0';
	return letters;
}

TEST_F(hold, text)
{
	example__add_row(&table);
	EXPECT_STREQ("   100 ms   20.0 ms   80.0 ms          4   25.0 ms   91.0 ms    30.0%"
		     "         7  rwsem:W         a\n"
		     "              60.0%  asleep     nap < f\n"
		     "              20.0%  preempted  loop\n"
		     "              12.0%  running    first\n"
		     "               6.0%  running    second\n"
		     "               2.0%  overhead   of following locks\n"
		     "            3.01 ms  median; 90% up to 91.0 ms, 99% up to 91.0 ms\n"
		     "            91.0 ms  held by    t 7  /odd  from 1.500000\n"
		     "                                f < g\n", PRINT());
	example__add_row(&table);
	EXPECT_CONTAINS(PRINT(.histogram = true),
			"            2.10 ms  to 4.19 ms          3 ########################################\n"
			"            4.19 ms  to 8.39 ms          0\n");
}

/*
 * The first eleven columns are those of the first release, in which held_ns is the time on a CPU.
 */
TEST_F(hold, csv)
{
	static char header[1024];
	FILE *out = fmemopen(header, sizeof(header), "w");

	hold_header__print_csv(&(struct hold_format){ { out }, &exact, .separator = "," });
	fclose(out);
	EXPECT_STREQ("lock,type,held_ns,awaited_percent,switched_out,"
		     "function1,percent1,function2,percent2,function3,percent3,"
		     "elapsed_ns,off_cpu_ns,overhead_ns,awaited_ns,slept_in,slept_percent,"
		     "count,ongoing,mean_ns,max_ns,p50_ns,p90_ns,p99_ns,histogram,"
		     "address,pid,tid,comm,cgroup,start_ns,end_ns,name,instance\n", header);
	example__add_row(&table);
	EXPECT_STREQ("a,rwsem:W,20000000,30.0,7,first,60.0,second,30.0,,,"
		     "100000000,80000000,2000000,30000000,nap,75.0,"
		     "4,0,25000000,91000000,3014656,91000000,91000000,2097152=3 67108864=1,"
		     "0x1000,,,,,1,2,a,0x1000\n",
		     PRINT(.separator = ",", .histogram = true, .start_ns = 1, .end_ns = 2));
}

TEST_F(hold, any_separator_gives_34_fields)
{
	static const char * const separators[] = { ":", " ", "=", "a", "x", "::", "%d", "W" };

	for (size_t i = 0; i < ARRAY_SIZE(separators); i++) {
		const char *text;
		int fields = 1;

		example__add_row(&table);
		text = PRINT(.separator = separators[i], .histogram = true);
		for (; (text = strstr(text, separators[i])); text += strlen(separators[i]))
			fields++;
		EXPECT_EQ(34, fields)
			TH_LOG("-x '%s'", separators[i]);
	}
}

TEST_F(hold, json)
{
	example__add_row(&table);
	EXPECT_STREQ("{\"lock\":{\"name\":\"a\",\"type\":\"rwsem\",\"mode\":\"W\","
		     "\"address\":\"0x1000\",\"instance\":\"0x1000\"},"
		     "\"held_ns\":100000000,\"on_cpu_ns\":20000000,\"off_cpu_ns\":80000000,"
		     "\"overhead_ns\":2000000,\"awaited_ns\":30000000,\"switched\":7,"
		     "\"count\":4,\"ongoing\":0,\"mean_ns\":25000000,\"max_ns\":91000000,"
		     "\"p50_ns\":3014656,\"p90_ns\":91000000,\"p99_ns\":91000000,"
		     "\"functions\":[{\"name\":\"first\",\"percent\":60.0},"
		     "{\"name\":\"second\",\"percent\":30.0}],"
		     "\"slept_in\":[{\"stack\":[\"nap\",\"f\"],\"percent\":75.0}],"
		     "\"preempted_in\":[{\"stack\":[\"loop\"],\"percent\":25.0}],"
		     "\"longest\":[{\"comm\":\"t\",\"pid\":7,\"tid\":7,\"cgroup\":\"/odd\","
		     "\"policy\":\"OTHER\",\"priority\":0,\"nice\":0,\"stack\":[\"f\",\"g\"],"
		     "\"start_ns\":1500000000,\"held_ns\":91000000,\"instance\":null,"
		     "\"ongoing\":false}],"
		     "\"start_ns\":1,\"end_ns\":2}\n",
		     PRINT(.json = true, .start_ns = 1, .end_ns = 2));
}

TEST_F(hold, names_stay_text)
{
	add("=%n\033\n", 1, 1, 1);
	EXPECT_CONTAINS(PRINT(.separator = ","), "\\075%n\\033\\012,mutex,");
	add("a:", 1, 1, 1);
	EXPECT_CONTAINS(PRINT(.separator = "::"), "a\\072::mutex::");
	add("=%n\033\n", 1, 1, 1);
	EXPECT_CONTAINS(PRINT(), "mutex           =%n\\033\\012\n");
}

TEST_F(hold, each_order_has_its_own_first_row)
{
	static const char * const orders[HOLD_NR_ORDERS] = {
		[ORDER_HELD] = "hmwcn", [ORDER_CPU] = "cwnhm", [ORDER_MAX] = "mhwcn",
		[ORDER_COUNT] = "nhmwc", [ORDER_AWAITED] = "whmcn",
	};

	for (int order = 0; order < HOLD_NR_ORDERS; order++) {
		struct hold_row *awaited = add("w", 1, 1, 450);

		awaited->sums[SUM_OFF_CPU] = 400;
		hold_row__add_sample(awaited, "f", HELD_LOCK_AWAITED, 1);
		add("h", 2, 1, 500);
		add("h", 2, 1, 500)->sums[SUM_OFF_CPU] = 1000;
		add("m", 3, 1, 900)->sums[SUM_OFF_CPU] = 900;
		add("c", 4, 1, 400);
		for (int i = 0; i < 3; i++)
			add("n", 5, 1, 10);
		EXPECT_STREQ(orders[order], initials(PRINT(.separator = ",", .order = order)));
	}
}

TEST_F(hold, only_the_top_rows_are_printed)
{
	add("a", 1, 1, 1);
	add("b", 2, 1, 3LL << 32);
	add("c", 3, 1, 2);
	EXPECT_STREQ("bc", initials(PRINT(.separator = ",", .max_rows = 2)));
}

TEST_F(hold, a_row_of_several_locks_has_no_address)
{
	EXPECT_EQ(1, add("a", 1, 1, 5)->key.lock.address);
	EXPECT_EQ(0, add("a", 2, 1, 5)->key.lock.address);
	EXPECT_EQ(0, add("a", 2, 1, 5)->key.lock.address);
}

TEST_F(hold, a_cgroup_shows_its_locks)
{
	const char *text;

	table.by = HOLD_BY_CGROUP;
	add("a", 1, 1, 10);
	add("b", 2, 3, 30);
	add("a", 1, 2, 5);
	text = PRINT();
	EXPECT_CONTAINS(text, "  /odd\n"
			      "              75.0%  holding    b  mutex\n"
			      "              25.0%  holding    a  mutex\n");
	EXPECT_CONTAINS(text, "  /even\n             100.0%  holding    a  mutex\n");
}

TEST_F(hold, rows_stay_few_and_their_sum_stays_right)
{
	for (int by = HOLD_BY_NAME; by <= HOLD_BY_THREAD; by++) {
		struct hashmap_entry *entry;
		s64 held = 0, count = 0;
		char name[32];
		size_t bucket;

		table.by = by;
		add("0x0", 0, 0, MS);
		for (int i = 1; i <= 20000; i++) {
			scnprintf(name, sizeof(name), by == HOLD_BY_NAME ? "0x%x" : "a", i);
			add(name, i, i, 3);
			ASSERT_LE(hashmap__size(&table.rows), 2050);
		}
		for_each_hold_row(entry, bucket, &table) {
			held += hold_row__figures(entry->pvalue, &exact).held_ns;
			count += hold_row__figures(entry->pvalue, &exact).count;
		}
		EXPECT_EQ(MS + 3 * 20000, held);
		EXPECT_EQ(20001, count);
		EXPECT_CONTAINS(PRINT(.separator = ",", .max_rows = 1), "0x0,mutex,1000000,");
	}
}

TEST_HARNESS_MAIN
