// SPDX-License-Identifier: GPL-2.0
/* The table of counts by cgroup, as cgroups come and go and events are opened anew. */
#include "util/cgroup-counts/table.h"

#include "unit.h"
#include "kselftest_harness.h"

FIXTURE(table) {
	struct cgroup_table table;
};

FIXTURE_SETUP(table)
{
	cgroup_table__init(&self->table, 2, 3);
}

FIXTURE_TEARDOWN(table)
{
	cgroup_table__exit(&self->table);
}

/* The kernel gives @val for the cgroup @id, which has @path. */
static struct counted_cgroup *reads(struct cgroup_table *table, u64 id, const char *path, int cell,
				    u64 val)
{
	struct cgroup_row *row = cgroup_table__find_row(table, id);

	if (!row)
		row = cgroup_table__add_row(table, id, cgroup_table__find(table, path) ?:
							cgroup_table__add(table, path, 1));
	cgroup_row__update(row, cell, (struct cgroup_count){ val, 10 * val, 5 * val });
	return row->cgroup;
}

TEST_F(table, an_interval_has_what_is_new)
{
	struct counted_cgroup *a = reads(&self->table, 1, "a", 5, 30);

	cgroup_table__end_interval(&self->table);
	reads(&self->table, 1, "a", 5, 42);
	EXPECT_EQ(12, counted_cgroup__count(a, 5, true).val);
	EXPECT_EQ(120, counted_cgroup__count(a, 5, true).ena);
	EXPECT_EQ(60, counted_cgroup__count(a, 5, true).run);
	EXPECT_EQ(42, counted_cgroup__count(a, 5, false).val);
	EXPECT_EQ(0, counted_cgroup__count(a, 4, false).val);
	EXPECT_STREQ("a", a->path);
}

TEST_F(table, a_path_that_is_made_again_goes_on_counting)
{
	struct counted_cgroup *a = reads(&self->table, 1, "a", 0, 30);

	cgroup_table__prune(&self->table, false);
	reads(&self->table, 1, "a", 0, 35);
	EXPECT_EQ(a, reads(&self->table, 2, "a", 0, 7));
	cgroup_table__prune(&self->table, false);
	reads(&self->table, 2, "a", 0, 8);
	cgroup_table__prune(&self->table, false);
	EXPECT_EQ(NULL, cgroup_table__find_row(&self->table, 1));
	EXPECT_EQ(43, counted_cgroup__count(a, 0, false).val);
}

TEST_F(table, a_removed_cgroup_stays_for_the_read_that_gave_it_last)
{
	reads(&self->table, 1, "a", 0, 1);
	cgroup_table__prune(&self->table, false);
	EXPECT_EQ(1, self->table.nr_cgroups);
	cgroup_table__prune(&self->table, true);
	EXPECT_EQ(0, cgroup_table__find(&self->table, "a")->nr_rows);
	cgroup_table__prune(&self->table, false);
	EXPECT_EQ(0, self->table.nr_cgroups);
	EXPECT_EQ(NULL, cgroup_table__find(&self->table, "a"));
}

TEST_F(table, an_event_that_is_opened_anew_adds_to_the_total)
{
	struct counted_cgroup *a = reads(&self->table, 1, "a", 1, 100);

	reads(&self->table, 1, "a", 2, 50);
	cgroup_table__restart_cell(&self->table, 1);
	reads(&self->table, 1, "a", 1, 3);
	reads(&self->table, 1, "a", 2, 51);
	EXPECT_EQ(103, counted_cgroup__count(a, 1, false).val);
	EXPECT_EQ(51, counted_cgroup__count(a, 2, false).val);

	cgroup_table__restart(&self->table);
	reads(&self->table, 1, "a", 2, 4);
	EXPECT_EQ(0, counted_cgroup__count(a, 1, false).val);
	EXPECT_EQ(4, counted_cgroup__count(a, 2, true).val);
}

TEST_F(table, an_id_can_have_several_rows)
{
	int nr = 0;

	for (int i = 0; i < 30; i++)
		cgroup_table__add_row(&self->table, i % 3, cgroup_table__add(&self->table, "a", 0));
	for (struct cgroup_row *row = cgroup_table__find_row(&self->table, 1); row;
	     row = cgroup_row__twin(row))
		nr += row->id;
	EXPECT_EQ(10, nr);
}

TEST_F(table, the_largest_come_first_and_of_equals_the_parent)
{
	struct ranked_cgroup all[] = {
		{ cgroup_table__add(&self->table, "small", 1), 1 },
		{ cgroup_table__add(&self->table, "a/child", 2), 1ULL << 40 },
		{ cgroup_table__add(&self->table, "b", 1), 1ULL << 40 },
		{ cgroup_table__add(&self->table, "largest", 3), 1ULL << 63 },
	};

	EXPECT_EQ(4, ranked_cgroups__top(all, 4, 0));
	EXPECT_STREQ("small", all[0].cgroup->path);
	EXPECT_EQ(3, ranked_cgroups__top(all, 4, 3));
	EXPECT_STREQ("largest", all[0].cgroup->path);
	EXPECT_STREQ("b", all[1].cgroup->path);
	EXPECT_STREQ("a/child", all[2].cgroup->path);
	EXPECT_EQ(4, ranked_cgroups__top(all, 4, 9));
}

TEST_HARNESS_MAIN
