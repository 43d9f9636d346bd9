// SPDX-License-Identifier: GPL-2.0
/* How perf lock hold makes rows of BPF's records. */
#include "util/strlist.h"
#include "util/lock/report/hold-tally.h"

#include "example-hold.h"
#include "example-names.h"
#include "unit.h"
#include "kselftest_harness.h"

#define LOCK		0xffffffff82000000ULL
#define START		(1000 * MS)
/* A stack is these names, innermost first. */
#define STACK(...)	((const char *[]){ __VA_ARGS__, NULL })

static struct hold_run run = { .period = MS, .start_ns = START };
static struct lock_namer namer;
static struct hold_table table;
static struct hold_tally tally;
/* From when a hold's length is taken to when its record gets its time. */
static s64 record_delay;
/* The functions of the made-up kernel, 16 bytes each. */
static const char *functions[32];

static const char *name_function(struct lock_namer *namer, u64 addr)
{
	return functions[addr / 16 - 1];
}

static const char *name_variable(struct lock_namer *namer, u64 addr)
{
	return "m";
}

static u64 address_in(const char *function)
{
	int i = 0;

	while (functions[i] && strcmp(functions[i], function))
		i++;
	functions[i] = function;
	return 16 * (i + 1) + 8;
}

FIXTURE(tally)
{
};

FIXTURE_SETUP(tally)
{
	namer = example_namer;
	namer.function = name_function;
	namer.variable = name_variable;
	hold_table__init(&table, HOLD_BY_NAME);
	hold_tally__init(&tally, &run, &table, &namer, NULL);
}

FIXTURE_TEARDOWN(tally)
{
	strlist__delete(tally.stacks.wanted);
	hold_tally__exit(&tally);
	hold_table__exit(&table);
}

/* At @now, the mutex has been held since @began. Both are from the start of the run. */
static void add(enum hold_record_type type, s64 began, s64 now, s64 ns, u32 flags,
		const char **stack)
{
	struct {
		struct hold_event event;
		struct hold_lock lock;
		u64 frames[HOLD_MAX_FRAMES];
	} record = {
		{ example__task(7), START + now + record_delay, ns, ns, flags, 1, HOLD_MAX_FRAMES },
		{ .addr = LOCK, .time = { START + began, now - began }, .hold = LOCK_MUTEX },
	};

	for (int i = 0; stack[i]; i++)
		record.frames[i] = address_in(stack[i]);
	hold_tally__add(&tally, type, &record);
}

static void sample(s64 began, s64 now, const char **stack)
{
	add(HOLD_RECORD_SAMPLE, began, now, MS, 0, stack);
}

static void end(s64 began, s64 now)
{
	add(HOLD_RECORD_END, began, now, 0, 0,
	    STACK("bpf_prog_1_hold_send_end", "bpf_trace_run4", "__lock_tracker_release_timed",
		  "mutex_unlock", "caller"));
}

static const char *print(void)
{
	return example__print(&table, (struct hold_format){ .run = &run, .json = true });
}

TEST_F(tally, samples_and_sleeps_add_up)
{
	const char *text;

	sample(0, MS, STACK("work"));
	add(HOLD_RECORD_OFF_CPU, 0, 7 * MS, 6 * MS, HOLD_EVENT_SWITCHED, STACK("nap", "caller"));
	add(HOLD_RECORD_OFF_CPU, 0, 9 * MS, 2 * MS, HOLD_EVENT_SWITCHED | HOLD_EVENT_PREEMPTED,
	    STACK("irqentry_exit", "asm_sysvec_apic_timer_interrupt", "work"));
	text = print();
	EXPECT_CONTAINS(text, "\"held_ns\":9000000,\"on_cpu_ns\":1000000,\"off_cpu_ns\":8000000,");
	EXPECT_CONTAINS(text, "\"switched\":2,\"count\":null");
	EXPECT_CONTAINS(text, "\"slept_in\":[{\"stack\":[\"nap\",\"caller\"],\"percent\":75.0}]");
	EXPECT_CONTAINS(text, "\"preempted_in\":[{\"stack\":[\"work\"],\"percent\":25.0}]");
}

TEST_F(tally, our_own_code_is_overhead_but_an_interrupt_on_top_of_it_is_not)
{
	const char *text;

	sample(0, 0, STACK("__bpf_prog_enter_recur", "bpf_trampoline_1", "mutex_unlock"));
	sample(0, 0, STACK("ktime_get_mono_fast_ns", "bpf_prog_1_lht_mutex_unlock_RELEASE"));
	sample(0, 0, STACK("__lock_tracker_release", "mutex_unlock"));
	sample(0, 0, STACK("work", "asm_common_interrupt", "__lock_tracker_release"));
	text = print();
	EXPECT_CONTAINS(text, "\"overhead_ns\":3000000,");
	EXPECT_CONTAINS(text, "\"functions\":[{\"name\":\"work\",\"percent\":25.0}]");
}

TEST_F(tally, every_variant_of_a_hook_is_overhead)
{
	sample(0, 0, STACK("bpf_prog_1_lh_down_ACQUIRE"));
	sample(0, 0, STACK("bpf_prog_1_lhi_down_ACQUIRE"));
	sample(0, 0, STACK("bpf_prog_1_lki_down_ACQUIRE"));
	sample(0, 0, STACK("bpf_prog_1_lkt_down_ACQUIRE"));
	EXPECT_CONTAINS(print(), "\"overhead_ns\":4000000,");
}

TEST_F(tally, an_exact_hold_has_its_length_and_the_stack_of_its_release)
{
	const char *text;

	run.exact = true;
	sample(MS, 2 * MS, STACK("work"));
	add(HOLD_RECORD_OFF_CPU, MS, 7 * MS, 4 * MS, HOLD_EVENT_SWITCHED, STACK("nap"));
	end(MS, 8 * MS + 1);
	text = print();
	EXPECT_CONTAINS(text, "\"held_ns\":7000001,\"on_cpu_ns\":3000001,\"off_cpu_ns\":4000000,");
	EXPECT_CONTAINS(text, "\"count\":1,\"ongoing\":0,\"mean_ns\":7000001,\"max_ns\":7000001,");
	EXPECT_CONTAINS(text,
			"\"stack\":[\"caller\"],\"start_ns\":1001000000,\"held_ns\":7000001,");
	EXPECT_EQ(0, hashmap__size(&tally.open));
}

TEST_F(tally, what_was_done_in_a_short_hold_is_left_out_with_it)
{
	const char *text;

	run.exact = true;
	run.longer_than = 5 * MS;
	sample(MS, 2 * MS, STACK("quick"));
	end(MS, 3 * MS);
	sample(4 * MS, 5 * MS, STACK("slow"));
	end(4 * MS, 9 * MS);
	text = print();
	EXPECT_CONTAINS(text, "\"count\":1,");
	EXPECT_CONTAINS(text, "\"functions\":[{\"name\":\"slow\",\"percent\":100.0}]");
}

TEST_F(tally, a_hold_counts_whole_if_any_of_its_stacks_is_wanted)
{
	run.exact = true;
	tally.stacks.wanted = strlist__new("ant", NULL);
	sample(MS, 2 * MS, STACK("work"));
	end(MS, 3 * MS);
	sample(4 * MS, 5 * MS, STACK("work", "wanted"));
	end(4 * MS, 9 * MS);
	EXPECT_CONTAINS(print(), "\"count\":1,\"ongoing\":0,\"mean_ns\":5000000,");
}

TEST_F(tally, an_open_hold_gives_its_time_to_each_interval_and_its_count_to_the_last)
{
	const char *text;

	run.exact = true;
	add(HOLD_RECORD_OFF_CPU, -50 * MS, 100 * MS, 100 * MS, HOLD_EVENT_ONGOING, STACK("nap"));
	ASSERT_EQ(0, hold_tally__settle(&tally, START + 100 * MS, SETTLE_INTERVAL));
	text = print();
	EXPECT_CONTAINS(text, "\"held_ns\":100000000,\"on_cpu_ns\":0,");
	EXPECT_CONTAINS(text, "\"count\":0,\"ongoing\":1,");
	EXPECT_CONTAINS(text, "\"start_ns\":null,\"held_ns\":100000000,");
	EXPECT_CONTAINS(text, "\"instance\":\"0xffffffff82000000\",\"ongoing\":true}");
	end(-50 * MS, 130 * MS);
	text = print();
	EXPECT_CONTAINS(text, "\"held_ns\":30000000,\"on_cpu_ns\":30000000,");
	EXPECT_CONTAINS(text, "\"count\":1,\"ongoing\":0,\"mean_ns\":130000000,");
}

TEST_F(tally, a_hold_whose_end_is_lost_is_counted_as_that)
{
	run.exact = true;
	sample(MS, 2 * MS, STACK("work"));
	ASSERT_EQ(0, hold_tally__settle(&tally, START + 30000 * MS, SETTLE_INTERVAL));
	EXPECT_EQ(0, tally.nr_unended);
	ASSERT_EQ(0, hold_tally__settle(&tally, START + 61000 * MS, SETTLE_UPKEEP));
	EXPECT_EQ(1, tally.nr_unended);
	EXPECT_EQ(0, hashmap__size(&tally.open));
	EXPECT_STREQ("", print());
}

TEST_F(tally, the_sums_of_a_cpu)
{
	struct hold_sums sums = { .lock = { .addr = LOCK }, .total = 2 * 100 + 1000 };

	run.exact = true;
	sums.buckets[hold_bucket(100)] = 2;
	sums.buckets[hold_bucket(1000)] = 1;
	hold_tally__add(&tally, HOLD_RECORD_SUMS, &sums);
	EXPECT_CONTAINS(print(), "\"count\":3,\"ongoing\":0,\"mean_ns\":400,");
}

TEST_F(tally, a_hold_that_another_task_ends_has_its_holders_last_sleep)
{
	run.exact = true;
	add(HOLD_RECORD_END, MS, 9 * MS, 6 * MS, HOLD_EVENT_FOREIGN | HOLD_EVENT_SWITCHED,
	    STACK("up"));
	EXPECT_CONTAINS(print(),
			"\"held_ns\":8000000,\"on_cpu_ns\":2000000,\"off_cpu_ns\":6000000,");
}

TEST_F(tally, a_hold_that_ends_outside_the_targets_counts_only_if_it_was_seen)
{
	run.exact = true;
	sample(MS, 2 * MS, STACK("work"));
	add(HOLD_RECORD_END, MS, 4 * MS, 0, HOLD_EVENT_UNWATCHED, STACK("caller"));
	add(HOLD_RECORD_END, 5 * MS, 9 * MS, 0, HOLD_EVENT_UNWATCHED, STACK("caller"));
	EXPECT_CONTAINS(print(), "\"count\":1,\"ongoing\":0,\"mean_ns\":3000000,");
}

TEST_F(tally, a_wait_that_was_sampled_as_a_hold_is_taken_back)
{
	run.exact = true;
	sample(0, 2 * MS, STACK("slowpath"));
	add(HOLD_RECORD_END, 0, 3 * MS, 0, HOLD_EVENT_RETRACTED, STACK("slowpath"));
	add(HOLD_RECORD_END, MS, 3 * MS, 0, HOLD_EVENT_RETRACTED, STACK("slowpath"));
	end(3 * MS, 7 * MS);
	hold_tally__settle(&tally, 8 * MS, SETTLE_LAST);
	EXPECT_CONTAINS(print(), "\"count\":1,\"ongoing\":0,\"mean_ns\":4000000,");
}

TEST_F(tally, a_lock_is_as_wide_as_it_was_held_whatever_was_sampled)
{
	struct lock_folded folded = {};
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	run.exact = true;
	tally.pictures.folded = &folded;
	sample(0, 10, STACK("work"));
	add(HOLD_RECORD_OFF_CPU, 0, 520, 500, HOLD_EVENT_SWITCHED, STACK("nap"));
	end(0, 540);
	lock_folded__print(&folded, out);
	lock_folded__exit(&folded);
	fclose(out);
	EXPECT_STREQ("m;nap;[asleep] 500\nm;work 40\n", text);
}

TEST_F(tally, a_timeline_has_the_sleeps_of_only_the_holds_that_it_has)
{
	struct lock_timeline timeline;

	lock_timeline__init(&timeline);
	run.exact = true;
	tally.pictures.timeline = &timeline;
	tally.drawn_from = 5 * MS;
	add(HOLD_RECORD_OFF_CPU, 0, 2 * MS, MS, HOLD_EVENT_SWITCHED, STACK("nap"));
	end(0, 3 * MS);
	EXPECT_EQ(0, timeline.nr);
	add(HOLD_RECORD_OFF_CPU, 4 * MS, 6 * MS, MS, HOLD_EVENT_SWITCHED, STACK("nap"));
	add(HOLD_RECORD_OFF_CPU, 4 * MS, 12 * MS, 5 * MS, HOLD_EVENT_SWITCHED, STACK("nap"));
	end(4 * MS, 13 * MS);
	EXPECT_EQ(3, timeline.nr);
	lock_timeline__exit(&timeline);
}

TEST_F(tally, a_hold_whose_record_was_made_late_is_drawn_around_its_sleep)
{
	struct lock_timeline timeline;
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	lock_timeline__init(&timeline);
	run.exact = true;
	tally.pictures.timeline = &timeline;
	add(HOLD_RECORD_OFF_CPU, 0, 6 * MS, 5 * MS, HOLD_EVENT_SWITCHED, STACK("nap"));
	record_delay = 2 * MS;
	end(0, 7 * MS);
	lock_timeline__print(&timeline, out);
	fclose(out);
	EXPECT_CONTAINS(text, "\"cat\":\"hold\",\"ts\":1001000.000,\"dur\":8000.000,");
	EXPECT_CONTAINS(text, "\"cat\":\"state\",\"ts\":1001000.000,");
	EXPECT_CONTAINS(print(), "\"held_ns\":7000000,");
	lock_timeline__exit(&timeline);
}

TEST_HARNESS_MAIN
