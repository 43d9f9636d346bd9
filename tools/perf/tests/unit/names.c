// SPDX-License-Identifier: GPL-2.0
/* How the name and the instance of a lock are spelt, and the table that has the members' names. */
#include "util/lock/kernel/members.h"
#include "util/lock/report/list.h"
#include "util/bpf_skel/lock/classes.h"

#include "unit.h"
#include "kselftest_harness.h"

static const struct held_lock_record in_cache = {
	0xffff888000001058, 0x58, .flags = HELD_LOCK_IN_CACHE, .name = "dentry",
};
static struct held_lock_text spelt;

#define NAME(record, ...) \
	(spelt = held_lock__name(record, &(struct held_lock_name){ __VA_ARGS__ }), spelt.text)
#define INSTANCE(...) \
	(spelt = held_lock__instance(&(struct held_lock_name){ .instance = { __VA_ARGS__ } }), \
	 spelt.text)

TEST(a_name_is_a_member_or_a_function_or_the_place)
{
	EXPECT_STREQ("dentry.d_lock", NAME(&in_cache, "dentry.d_lock"));
	EXPECT_STREQ("dput()", NAME(&in_cache, "dput [module]", true));
	EXPECT_STREQ("a_b_c", NAME(&in_cache, "a,b\nc"));
	EXPECT_STREQ("&dentry+0x58", NAME(&in_cache, ""));
	EXPECT_STREQ("&dentry+0x58", NAME(&in_cache, "0xffffffffc0001000", true));
	EXPECT_STREQ("&dentry+0x58", NAME(&in_cache, "bpf_trampoline_6442", true));
	EXPECT_STREQ("&dentry+0x58", NAME(&in_cache, "return_to_handler", true));
}

TEST(a_class_keeps_its_spelling_in_a_file_that_has_no_names)
{
	const struct held_lock_record zone = { .class = LOCK_CLASS_ZONE_LOCK };

	EXPECT_STREQ("zone.lock", NAME(&zone, ""));
	spelt = held_lock__name(&zone, NULL);
	EXPECT_STREQ("zone_lock", spelt.text);
}

TEST(instances)
{
	EXPECT_STREQ("a b.log", INSTANCE(0, LOCK_OF_FILE, "a b.log"));
	EXPECT_STREQ("db 217", INSTANCE(217, LOCK_OF_PROCESS, "db"));
	EXPECT_STREQ("db", INSTANCE(0, LOCK_OF_PROCESS, "db"));
	EXPECT_STREQ("CPU 0", INSTANCE(0, LOCK_OF_CPU));
	EXPECT_STREQ("node 1 Normal", INSTANCE(1, LOCK_OF_ZONE, "Normal"));
	EXPECT_STREQ("", INSTANCE(1, 200, "x"));
}

/* The name that the first member with @key has, as BPF would find it. */
static const char *name_at(const struct lock_members *members, u64 key)
{
	u32 at = lock_member_chain(key, LOCK_MEMBER_CHAINS);

	while (at && members->cells[at].member.key != key)
		at = members->cells[at].member.next;
	return lock_members__name(members, at ? members->cells[at].member.name : 0) ?: "(none)";
}

TEST(a_lock_that_fits_two_names_gets_neither)
{
	const struct lock_member mutex = { 1, .kinds = 1 << LOCK_MUTEX };
	struct lock_members members = {};
	u32 kinds = 0;

	/* These keys are all in one chain. */
	lock_members__add(&members, mutex, "s.a");
	lock_members__add(&members, (struct lock_member){ 2, .kinds = 1 << LOCK_RWSEM }, "s.a");
	lock_members__add(&members, mutex, "s.a");
	EXPECT_STREQ("s.a", name_at(&members, 1));
	lock_members__add(&members, mutex, "s.b");
	lock_members__add(&members, mutex, "s.a");
	EXPECT_STREQ("(none)", name_at(&members, 1));
	EXPECT_STREQ("s.a", name_at(&members, 2));
	EXPECT_NE(0, lock_members__lookup(&members, "s.a", &kinds));
	EXPECT_EQ(1 << LOCK_MUTEX | 1 << LOCK_RWSEM, kinds);
	EXPECT_EQ(0, lock_members__lookup(&members, "s.c", &kinds));
	lock_members__exit(&members);
}

TEST_HARNESS_MAIN
