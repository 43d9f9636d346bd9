// SPDX-License-Identifier: GPL-2.0
/* Recorded lists of held locks: how they find their samples, and how their locks are named. */
#include "util/lock/report/join.h"
#include "util/bpf_skel/lock/kinds.h"

#include "unit.h"
#include "kselftest_harness.h"

/* The sizes that perf.data files have. */
#define HEADER_SIZE	24
#define LOCK_SIZE	64

#define READER(kind)	(16 + (kind))

FIXTURE(join)
{
	struct held_join join;
};

FIXTURE_SETUP(join)
{
}

FIXTURE_TEARDOWN(join)
{
	EXPECT_FALSE(self->join.out_of_memory);
	held_join__exit(&self->join);
}

/* Pass on @size bytes of @record as a file would: not aligned, and with nothing after them. */
static void add_bytes(struct held_join *join, const struct held_locks_record *record, size_t size,
		      u64 written)
{
	char *copy = calloc(1, 1 + size);

	memcpy(copy + 1, record, min(size, sizeof(*record)));
	held_join__add_list(join, copy + 1, size, written);
	free(copy);
}

/* A list that has one mutex, @name. */
static void add(struct held_join *join, u64 time, u32 cpu, u32 tid, u64 written, const char *name)
{
	struct held_locks_record record = { HELD_LOCKS_FORMAT, 1, 0, time, cpu, tid };

	scnprintf(record.locks[0].name, HELD_LOCK_NAME_SIZE, "%s", name);
	add_bytes(join, &record, HEADER_SIZE + LOCK_SIZE, written);
}

/* The name of the innermost lock of a sample. */
static const char *take(struct held_join *join, u64 time, u32 cpu, u32 tid)
{
	struct held_locks *list = held_join__take(join, time, cpu, tid);
	const char *name = held_locks__innermost(list);

	free(list);
	return name;
}

/* The list of a sample as perf script prints it. The result lasts until the next call. */
static const char *take_text(struct held_join *join, u64 time)
{
	struct held_locks *list = held_join__take(join, time, 0, 0);
	static char text[8192];
	FILE *out = fmemopen(text, sizeof(text), "w");
	int printed = held_locks__fprintf(list, out);

	fclose(out);
	free(list);
	return printed == strlen(text) ? text : "(wrong length)";
}

static const char *shown(struct held_join *join, struct held_locks_record *record)
{
	record->format = HELD_LOCKS_FORMAT;
	add_bytes(join, record, HEADER_SIZE + record->nr * LOCK_SIZE, 1);
	return take_text(join, record->time);
}

/* The text of a list of one lock. The arguments are that lock's fields. */
#define ONE_LOCK(...) \
	shown(&self->join, &(struct held_locks_record){ .nr = 1, .locks = { { __VA_ARGS__ } } })

TEST_F(join, a_list_goes_to_the_sample_that_it_names)
{
	struct held_join *join = &self->join;

	EXPECT_STREQ("[unknown]", take(join, 10, 1, 100));
	add(join, 10, 1, 100, 11, "a");
	add(join, 10, 2, 100, 11, "b");
	add(join, 10, 1, 200, 11, "c");
	add(join, 20, 1, 100, 21, "d");
	add(join, 30, 1, 100, 31, "never taken");
	EXPECT_STREQ("[unknown]", take(join, 11, 1, 100));
	EXPECT_STREQ("[unknown]", take(join, 10, 2, 200));
	EXPECT_STREQ("d", take(join, 20, 1, 100));
	EXPECT_STREQ("c", take(join, 10, 1, 200));
	EXPECT_STREQ("b", take(join, 10, 2, 100));
	EXPECT_STREQ("a", take(join, 10, 1, 100));
	EXPECT_STREQ("[unknown]", take(join, 10, 1, 100));
}

/* Among so many times, some must share a hash with that of a list. */
TEST_F(join, no_other_time_finds_a_list)
{
	int found = 0;

	for (u64 time = 1; time <= 1000; time++)
		add(&self->join, time, 0, 0, time, "a");
	for (int i = 0; i < 5000; i++)
		found += *take(&self->join, unit__random() | 1ULL << 63, 0, 0) == 'a';
	EXPECT_EQ(0, found);
}

TEST_F(join, samples_of_one_time_get_their_lists_in_order)
{
	add(&self->join, 10, 1, 100, 10, "first");
	add(&self->join, 10, 1, 100, 11, "second");
	EXPECT_STREQ("first", take(&self->join, 10, 1, 100));
	EXPECT_STREQ("second", take(&self->join, 10, 1, 100));
}

TEST_F(join, a_loss_spoils_only_its_own_time_and_cpu)
{
	struct held_join *join = &self->join;

	add(join, 10, 1, 100, 10, "a");
	add(join, 10, 2, 200, 10, "b");
	held_join__add_loss(join, 10, 1);
	add(join, 20, 1, 100, 20, "c");
	EXPECT_STREQ("[unknown]", take(join, 10, 1, 100));
	EXPECT_STREQ("b", take(join, 10, 2, 200));
	EXPECT_STREQ("c", take(join, 20, 1, 100));

	/* An event that does not sample the CPU reports its loss on CPU -1. */
	add(join, 30, 2, 200, 30, "d");
	held_join__add_loss(join, 30, -1);
	EXPECT_STREQ("[unknown]", take(join, 30, 2, 200));
}

TEST_F(join, a_loss_between_two_lists_of_one_time_spoils_both)
{
	add(&self->join, 10, 1, 100, 10, "its sample is lost");
	held_join__add_loss(&self->join, 11, 1);
	add(&self->join, 10, 1, 100, 11, "second");
	EXPECT_STREQ("[unknown]", take(&self->join, 10, 1, 100));
}

TEST_F(join, order_is_not_trusted_in_a_ring_that_overwrites)
{
	self->join.overwrites = true;
	add(&self->join, 10, 1, 100, 10, "a");
	add(&self->join, 10, 1, 100, 10, "b");
	add(&self->join, 20, 1, 100, 20, "c");
	EXPECT_STREQ("[unknown]", take(&self->join, 10, 1, 100));
	EXPECT_STREQ("c", take(&self->join, 20, 1, 100));
}

#define NR_RINGS		3
#define NR_SAMPLES	20000

/**
 * struct recording - a model of the rings of perf record, under a coarse clock
 * @join: gets the lists and losses that reach the file
 * @now: the clock
 * @full: the ring of this CPU drops what is written to it
 * @unreported: it has dropped a record since the last one that fitted
 * @loss_at: a loss was reported at this time, on some CPU
 * @samples: all that were taken; the list of each has a lock that is named after its index
 */
struct recording {
	struct held_join *join;
	u64 now;
	bool full[NR_RINGS];
	bool unreported[NR_RINGS];
	bool loss_at[2 * NR_SAMPLES + 3];
	struct model_sample {
		u64 time;
		u32 cpu, tid;
		bool in_file;
	} samples[NR_SAMPLES];
};

/* Does a record of @time fit? As in the kernel, the first that does brings news of the loss. */
static bool fits(struct recording *rec, u32 cpu, u64 time)
{
	rec->full[cpu] = !unit__below(rec->full[cpu] ? 2 : 20);
	if (!rec->full[cpu] && rec->unreported[cpu]) {
		held_join__add_loss(rec->join, time, cpu);
		rec->loss_at[time] = true;
	}
	rec->unreported[cpu] = rec->full[cpu];
	return !rec->full[cpu];
}

static void record_sample(struct recording *rec, int index)
{
	struct model_sample *sample = &rec->samples[index];
	char name[16];

	rec->now += !unit__below(6);
	sample->time = rec->now;
	sample->cpu = unit__below(NR_RINGS);
	sample->tid = unit__below(2);
	/* The clock can tick before the list is written. */
	rec->now += !unit__below(6);
	scnprintf(name, sizeof(name), "%d", index);
	if (fits(rec, sample->cpu, rec->now))
		add(rec->join, sample->time, sample->cpu, sample->tid, rec->now, name);
	sample->in_file = fits(rec, sample->cpu, sample->time);
}

/* No sample gets another's list, and one goes without only if a loss was within a tick of it. */
TEST_F(join, random_losses_never_give_a_wrong_list)
{
	static struct recording rec = { .now = 1 };
	int known = 0, unknown = 0;

	rec.join = &self->join;
	for (int i = 0; i < NR_SAMPLES; i++)
		record_sample(&rec, i);

	for (int i = 0; i < NR_SAMPLES; i++) {
		const struct model_sample *sample = &rec.samples[i];
		const char *name;

		if (!sample->in_file)
			continue;
		name = take(rec.join, sample->time, sample->cpu, sample->tid);
		if (strcmp(name, "[unknown]")) {
			ASSERT_EQ(i, atoi(name));
			known++;
		} else {
			ASSERT_TRUE(rec.loss_at[sample->time] || rec.loss_at[sample->time + 1]);
			unknown++;
		}
	}
	EXPECT_GT(known, NR_SAMPLES / 2);
	EXPECT_GT(unknown, NR_SAMPLES / 100);
}

TEST_F(join, what_is_no_whole_list_is_ignored)
{
	struct held_locks_record record = { .format = HELD_LOCKS_FORMAT, .nr = 1, .time = 10 };

	for (size_t size = 0; size < HEADER_SIZE + LOCK_SIZE; size++)
		add_bytes(&self->join, &record, size, 10);
	record.nr = 65;
	add_bytes(&self->join, &record, HEADER_SIZE + 65 * LOCK_SIZE, 10);
	record.nr = 1;
	record.format++;
	add_bytes(&self->join, &record, HEADER_SIZE + LOCK_SIZE, 10);
	EXPECT_STREQ(" [unknown]", take_text(&self->join, 10));

	/* The kernel pads raw data. */
	record.format--;
	record.nr = 0;
	add_bytes(&self->join, &record, sizeof(record) + 4, 10);
	EXPECT_STREQ(" [none]", take_text(&self->join, 10));
}

TEST_F(join, a_list_keeps_its_order_and_drops_stale_entries)
{
	struct held_locks_record record = { HELD_LOCKS_FORMAT, .nr = 4, .locks = {
		{ .addr = 8, .name = "a" },
		{ .addr = 16, .name = "b", .hold = LOCK_RWSEM },
		{ .addr = 16, .name = "b", .hold = READER(LOCK_RWSEM) },
		{ .addr = 8, .name = "a", .terms = 0x8001, .flags = HELD_LOCK_AWAITED },
	} };
	struct held_locks *list;

	EXPECT_STREQ(" b:rwsem:W,b:rwsem:R,a:mutex", shown(&self->join, &record));

	add_bytes(&self->join, &record, sizeof(record), 1);
	list = held_join__take(&self->join, 0, 0, 0);
	ASSERT_NE(NULL, list);
	EXPECT_STREQ("a", held_locks__innermost(list));
	EXPECT_EQ(HELD_LOCK_AWAITED, list->locks[2].flags);
	/* Reports compare names by their address. */
	EXPECT_EQ(list->locks[0].name, list->locks[1].name);
	free(list);
}

TEST_F(join, names)
{
	EXPECT_STREQ(" cgroup_mutex:mutex", ONE_LOCK(.name = "cgroup_mutex+0x0/0x20"));
	EXPECT_STREQ(" table+0x40:mutex", ONE_LOCK(.name = "table+0x40/0x1000 [xfs]"));
	EXPECT_STREQ(" &dentry+0x58:mutex",
		     ONE_LOCK(.name = "dentry", .offset = 88, .flags = HELD_LOCK_IN_CACHE));
	EXPECT_STREQ(" 0xffff888000001230:mutex", ONE_LOCK(.addr = 0xffff888000001230));
	EXPECT_STREQ(" 0x10:mutex", ONE_LOCK(.addr = 16, .class = 255));
	/* Files have these numbers. */
	EXPECT_STREQ(" mmap_lock:mutex", ONE_LOCK(.class = 1));
	EXPECT_STREQ(" siglock:mutex", ONE_LOCK(.class = 2));
	EXPECT_STREQ(" rq_lock:mutex", ONE_LOCK(.class = 3));
	EXPECT_STREQ(" zone_lock:mutex", ONE_LOCK(.class = 4));
}

TEST_F(join, types)
{
	/* Files have these numbers. */
	static const char * const types[256] = {
		"mutex", "rt-mutex", "rwsem:W", "percpu-rwsem:W", "semaphore", "raw-spinlock",
		"spinlock", "rwlock:W", [18] = "rwsem:R", "percpu-rwsem:R", [23] = "rwlock:R",
		[11] = "vma:W", [27] = "vma:R",
	};

	for (int hold = 0; hold < ARRAY_SIZE(types); hold++) {
		struct held_locks_record record = {
			.nr = 1, .rt = true, .locks = { { .name = "a", .hold = hold } },
		};

		EXPECT_STREQ(types[hold] ?: "unknown", shown(&self->join, &record) + strlen(" a:"));
	}
	/* Without PREEMPT_RT, a raw spinlock is most likely a spinlock_t. */
	EXPECT_STREQ(" a:spinlock", ONE_LOCK(.name = "a", .hold = LOCK_RAW_SPINLOCK));
}

TEST_F(join, a_hostile_name_stays_one_word_of_text)
{
	EXPECT_STREQ(" a_b_c__[2J__%s%n:mutex", ONE_LOCK(.name = "a,b;c\n\033[2J\x7f\xe9%s%n"));
	EXPECT_STREQ(" &a_b+0x0:mutex", ONE_LOCK(.name = "a b", .flags = HELD_LOCK_IN_CACHE));
	/* This name fills its field, and so has no end. */
	EXPECT_STREQ(" &0123456789012345678901234567890123456789012345+0xffffffff:mutex",
		     ONE_LOCK(.name = "0123456789012345678901234567890123456789012345",
			      .offset = ~0U, .flags = HELD_LOCK_IN_CACHE));
}

TEST_F(join, random_bytes_give_one_field_for_each_lock)
{
	for (int round = 0; round < 100; round++) {
		struct held_locks_record record = { .nr = 1 + unit__below(LOCK_MAX_HELD) };
		const char *text;
		int fields = 1;

		for (int i = 0; i < record.nr * LOCK_SIZE; i++)
			((u8 *)record.locks)[i] = unit__random();
		text = shown(&self->join, &record);
		for (const char *c = text + 1; *c; c++) {
			if (*c <= ' ' || *c > '~' || *c == ';')
				ASSERT_STREQ("", c);
			fields += *c == ',';
		}
		ASSERT_EQ(record.nr, fields);
	}
}

TEST_HARNESS_MAIN
