// SPDX-License-Identifier: GPL-2.0
/* The stacks of --folded: how they are spelt, how a stall is shared out, and their bounds. */
#include "util/lock/report/pictures.h"

#include "example-stall.h"
#include "unit.h"
#include "kselftest_harness.h"

static struct lock_folded folded;

static void add(const char *root, const char *leaf, s64 ns)
{
	struct strbuf line = STRBUF_INIT;

	folded_line__add(&line, root);
	lock_folded__add(&folded, &line, leaf, ns);
	strbuf_release(&line);
}

static const char *print(void)
{
	lock_folded__print(&folded, example__out());
	lock_folded__exit(&folded);
	return example__text();
}

TEST(equal_stacks_add_up_and_a_name_stays_one_frame)
{
	add("b", "f", 1);
	add("a;\n", NULL, 2);
	add("b", "f", 3);
	add(NULL, "g", INT64_MAX);
	add(NULL, "g", INT64_MAX);
	EXPECT_STREQ("[unknown];g 9223372036854775807\na\\073\\012 2\nb;f 4\n", print());
}

TEST(samples_shrink_to_the_time_that_was_measured)
{
	/* a was held for 1,040 and slept for 1,000 of that. */
	add("a", FOLDED_NOT_SAMPLED, 1040 - 1000 - 3000 - 1000);
	add("a", "f;" FOLDED_ASLEEP, 1000);
	add("a", "A", 3000);
	add("a", "g", 1000);
	add("ab", "f", 7);
	EXPECT_STREQ("a;A 30\na;f;[asleep] 1000\na;g 10\nab;f 7\n", print());
}

TEST(a_stall_is_shared_out_along_its_chain)
{
	struct stall *stall = example__full(NULL);

	lock_pictures__add_stall(&(struct lock_pictures){ &folded }, stall);
	stall__delete(stall);
	EXPECT_STREQ("mmap_lock;[holder not known] 80000000\n"
		     "mmap_lock;[woken] next;[state not known] 120000000\n"
		     "mmap_lock;backup;[asleep] 100000000\n"
		     "mmap_lock;backup;[waits for rtnl_mutex];ip;[asleep] 25000000\n"
		     "mmap_lock;backup;[waits for rtnl_mutex];ip;[running] 50000000\n"
		     "mmap_lock;backup;[waits for rtnl_mutex];ip;[state not known] 50000000\n"
		     "mmap_lock;backup;[waits for rtnl_mutex];ip;[throttled] 100000000\n"
		     "mmap_lock;backup;[waits for rtnl_mutex];ip;walk;[runnable] 275000000\n",
		     print());
}

TEST(stacks_that_do_not_fit_keep_their_root_and_their_time)
{
	static char leaf[1 << 20];
	char other[64];

	memset(leaf, 'x', sizeof(leaf) - 1);
	for (int i = 0; i < 50; i++) {
		leaf[i] = 'y';
		add("a", leaf, 1);
	}
	EXPECT_EQ(50 - 32, folded.dropped_ns);
	scnprintf(other, sizeof(other), "a;[other] %d\n", 50 - 32);
	EXPECT_EQ(0, strncmp(other, print(), strlen(other)));
}

TEST_HARNESS_MAIN
