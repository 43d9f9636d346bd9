// SPDX-License-Identifier: GPL-2.0
/* The slices and arrows of --timeline. */
#include "util/lock/report/pictures.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

#define US	1000

static struct lock_timeline timeline;
static const struct lock_task task = { 1, "t", "/", 7, 7 };

FIXTURE(timeline)
{
};

FIXTURE_SETUP(timeline)
{
	lock_timeline__init(&timeline);
}

FIXTURE_TEARDOWN(timeline)
{
	lock_timeline__exit(&timeline);
}

static void hold(const char *name, s64 address, int from, int to)
{
	struct named_lock lock = { name, .kind = LOCK_MUTEX, .address = address };

	lock_timeline__add(&timeline, &(struct timeline_slice){
		&task, SLICE_HOLD, &lock, NULL, from * US, to * US,
	});
}

static void state(const char *name, int from, int to)
{
	lock_timeline__add(&timeline, &(struct timeline_slice){
		&task, SLICE_STATE, NULL, name, from * US, to * US,
	});
}

static double number_after(const char *line, const char *key)
{
	return strtod(strstr(line, key) + strlen(key), NULL);
}

/* Each slice as "TID NAME FROM-TO", and each end of an arrow as "TID s TIME" or "TID f TIME". */
static const char *outline(void)
{
	char *text, *next, phase, name[64];
	FILE *out;

	lock_timeline__print(&timeline, example__out());
	text = next = strdup(example__text());
	out = example__out();
	for (char *line; (line = strsep(&next, "\n"));) {
		if (sscanf(line, "{\"ph\":\"%c\",\"name\":\"%63[^\"]", &phase, name) != 2 ||
		    phase == 'M')
			continue;
		fprintf(out, "%g ", number_after(line, "\"tid\":"));
		if (phase == 'X')
			fprintf(out, "%s %g-%g\n", name, number_after(line, "\"ts\":"),
				number_after(line, "\"ts\":") + number_after(line, "\"dur\":"));
		else
			fprintf(out, "%c %g\n", phase, number_after(line, "\"ts\":"));
	}
	free(text);
	return example__text();
}

TEST_F(timeline, a_hold_that_outlasts_an_outer_one_is_cut_there)
{
	hold("b", 2, 20, 50);
	state("asleep", 30, 45);
	hold("a", 1, 10, 40);
	state("asleep", 60, 70);
	EXPECT_STREQ("7 holds a 10-40\n7 holds b 20-40\n7 asleep 30-39.998\n"
		     "7 holds b 40-50\n7 asleep 40-44.998\n", outline());
}

TEST_F(timeline, parts_of_one_hold_become_one_under_its_function)
{
	hold("&c+0x8", 1, 9, 30);
	hold("f()", 1, 10, 40);
	hold("&c+0x8", 1, 20, 40);
	hold("g()", 1, 41, 42);
	EXPECT_STREQ("7 holds f() 9-40\n7 holds g() 41-42\n", outline());
}

TEST_F(timeline, a_stall_has_an_arrow_from_the_release_to_the_waiter)
{
	struct stall *stall = example__stall("w", 1, "g()", 30 * US);
	struct stall_holder *holder, *woken;

	stall->start_ns = 10 * US;
	stall->wait.lock.place = "&c+0x8";
	holder = example__holder(stall, &stall->wait, "h", 2, 25 * US, STALL_ASLEEP);
	holder->spans = (struct holder_span[]){
		{ SPAN_OF_HOLD, 10 * US, 35 * US }, { STALL_ASLEEP, 12 * US, 30 * US },
	};
	holder->nr_spans = 2;
	woken = example__holder(stall, &stall->wait, "w", 1, 5 * US, LOCK_UNKNOWN);
	woken->role = ROLE_WOKEN;
	woken->spans = &(struct holder_span){ SPAN_OF_HOLD, 35 * US, 40 * US };
	woken->nr_spans = 1;
	lock_pictures__add_stall(&(struct lock_pictures){ .timeline = &timeline }, stall);
	stall__delete(stall);
	EXPECT_STREQ("1 waits for g() 10-40\n1 woken for &c+0x8 35-40\n"
		     "2 holds &c+0x8 10-35\n2 asleep 12-29.998\n2 s 34.999\n1 f 35\n", outline());
}

TEST_F(timeline, slices_that_do_not_fit_are_counted)
{
	for (int i = 0; i < (1 << 19) + 3; i++)
		hold("a", 1, i, i + 1);
	EXPECT_EQ(3, timeline.nr_dropped);
}

TEST_HARNESS_MAIN
