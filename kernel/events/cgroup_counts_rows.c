// SPDX-License-Identifier: GPL-2.0
/*
 * Adds and removes a table's rows as cgroups are created and removed, so that a context switch
 * never has to allocate. cgroup_counts.h defines the terms. All of this is preemptible and, unless
 * noted otherwise, under perf_cgroup_counts_mutex.
 */
#include <linux/cgroup.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/compat-6.12.h>

#include "cgroup_counts.h"

#define MIN_SLOTS	64
#define SPARE_ROWS	32

static LIST_HEAD(all_tables);

/*
 * Allocate up to @nr rows of @width cells onto @rows, accounted to the memcg of the task that
 * opened the event. At that memcg's limit this stops short, and does not invoke the OOM killer.
 * Under the mutex @gfp must not allow direct reclaim, as every cgroup mkdir waits for the mutex.
 */
static void alloc_rows(struct perf_cgroup_table *table, struct list_head *rows, unsigned int nr,
		       unsigned int width, gfp_t gfp)
{
	struct mem_cgroup *memcg = table->objcg ? get_mem_cgroup_from_objcg(table->objcg) : NULL;
	struct mem_cgroup *old = set_active_memcg(memcg);
	struct cgroup_row *row;

	gfp |= __GFP_NOWARN | (memcg ? __GFP_ACCOUNT : 0);
	while (nr--) {
		row = kzalloc_node(struct_size(row, cells, width), gfp, cpu_to_node(table->cpu));
		if (!row)
			break;
		list_add(&row->node, rows);
		cond_resched();
	}
	set_active_memcg(old);
	mem_cgroup_put(memcg);
}

/*
 * The slots take 8 bytes for each cgroup. They are not accounted to the opener's memcg: at its
 * limit, the allocation would reclaim from that memcg, under the mutex, before it failed.
 */
static struct cgroup_row **alloc_slots(struct perf_cgroup_table *table, unsigned int nr)
{
	return kvcalloc_node(nr, sizeof(*table->slots), GFP_KERNEL | __GFP_NOWARN,
			     cpu_to_node(table->cpu));
}

/* Add up to @nr rows to @spare. Not under the mutex, as this reclaims the opener's memory. */
void perf_cgroup_rows_reserve(struct perf_cgroup_table *table, struct list_head *spare,
			      unsigned int nr, unsigned int width)
{
	lockdep_assert_not_held(&perf_cgroup_counts_mutex);
	alloc_rows(table, spare, nr, width, GFP_KERNEL | __GFP_RETRY_MAYFAIL);
}

/* Needs no mutex, as nothing else has @rows. */
void perf_cgroup_rows_free(struct list_head *rows)
{
	struct cgroup_row *row, *next;

	list_for_each_entry_safe(row, next, rows, node) {
		kfree(row);
		cond_resched();
	}
}

/* In a worker, with no mutex held. The table is freed only after this is cancelled. */
static void refill_spare_rows(struct work_struct *work)
{
	struct perf_cgroup_table *table = container_of(work, struct perf_cgroup_table, refill);
	unsigned int nr, width;
	LIST_HEAD(rows);

	scoped_guard(mutex, &perf_cgroup_counts_mutex) {
		nr = SPARE_ROWS - list_count_nodes(&table->spare);
		width = table->width;
	}
	perf_cgroup_rows_reserve(table, &rows, nr, width);
	scoped_guard(mutex, &perf_cgroup_counts_mutex) {
		/* If the rows have been widened meanwhile, this has been queued again. */
		if (width == table->width)
			list_splice_init(&rows, &table->spare);
	}
	perf_cgroup_rows_free(&rows);
}

/* Needs no mutex, as nothing else has @table yet. */
void perf_cgroup_rows_init(struct perf_cgroup_table *table)
{
	INIT_LIST_HEAD(&table->node);
	INIT_LIST_HEAD(&table->live);
	INIT_LIST_HEAD(&table->removed);
	INIT_LIST_HEAD(&table->spare);
	INIT_WORK(&table->refill, refill_spare_rows);
}

/*
 * The lock that keeps context switches from using @table. None uses it before
 * perf_cgroup_table_start() has set table->ctx, so until then a dummy lock will do.
 */
static raw_spinlock_t *switch_lock(struct perf_cgroup_table *table)
{
	static DEFINE_RAW_SPINLOCK(not_joined);

	return table->ctx ? &table->ctx->lock : &not_joined;
}

/* Make the slots as long as the power of two that has room for @id. None above is in use. */
static int resize_slots(struct perf_cgroup_table *table, unsigned int id)
{
	unsigned int nr = max_t(unsigned int, roundup_pow_of_two(id + 1), MIN_SLOTS);
	struct cgroup_row **slots = alloc_slots(table, nr);

	if (!slots)
		return -ENOMEM;
	if (table->slots)
		memcpy(slots, table->slots, min(nr, table->nr_slots) * sizeof(*slots));

	raw_spin_lock_irq(switch_lock(table));
	swap(table->slots, slots);
	table->nr_slots = nr;
	raw_spin_unlock_irq(switch_lock(table));
	kvfree(slots);
	return 0;
}

static int make_slot(struct perf_cgroup_table *table, unsigned int id)
{
	return id < table->nr_slots ? 0 : resize_slots(table, id);
}

/*
 * Shorten the slots if no more than their first quarter is in use. A new cgroup gets the lowest
 * free css->id, so that is the case when a burst of cgroups has gone. If memory runs out, they
 * stay as they are.
 */
void perf_cgroup_rows_trim(struct perf_cgroup_table *table)
{
	unsigned int id = table->nr_slots - 1;

	/* The root's slot is never empty. */
	while (!table->slots[id])
		id--;
	if (table->nr_slots > MIN_SLOTS && id < table->nr_slots / 4)
		resize_slots(table, id);
}

static void set_slot(struct perf_cgroup_table *table, unsigned int id, struct cgroup_row *row)
{
	raw_spin_lock_irq(switch_lock(table));
	table->slots[id] = row;
	raw_spin_unlock_irq(switch_lock(table));
}

static struct cgroup_row *add_row(struct perf_cgroup_table *table, u64 id,
				  struct cgroup_row *parent, struct list_head *spare)
{
	struct cgroup_row *row;

	if (list_empty(spare))
		alloc_rows(table, spare, 1, table->width, GFP_NOWAIT);
	if (list_empty(spare)) {
		spare = &table->spare;
		queue_work(system_dfl_wq, &table->refill);
	}
	row = list_first_entry_or_null(spare, struct cgroup_row, node);
	if (row) {
		row->id = id;
		row->parent = parent;
		list_move_tail(&row->node, &table->live);
		table->nr_live++;
	}
	return row;
}

/*
 * Give @css a row of its own, or point its slot at the outside row if it is not in the subtree.
 * @css is neither the root nor the top, and its parent has been added before it.
 */
static int add_cgroup(struct perf_cgroup_table *table, struct cgroup_subsys_state *css,
		      struct list_head *spare)
{
	struct cgroup_row *row = table_row_of(table, css->parent);

	if (make_slot(table, css->id))
		return -ENOMEM;
	if (row != table_outside(table))
		row = add_row(table, cgroup_id(css->cgroup), row, spare);
	if (!row)
		return -ENOMEM;
	set_slot(table, css->id, row);
	return 0;
}

/* Make the rows of a new table. Also under cgroup_mutex, so that no cgroup is missed. */
int perf_cgroup_rows_create(struct perf_cgroup_table *table, struct cgroup_subsys_state *top,
			    struct list_head *spare)
{
	struct cgroup_subsys_state *root = top, *css;

	if (!(top->flags & CSS_ONLINE))
		return -ENOENT;
	while (root->parent)
		root = root->parent;
	if (!add_row(table, 0, NULL, spare) ||
	    !add_row(table, cgroup_id(top->cgroup), NULL, spare) ||
	    make_slot(table, max(root->id, top->id)))
		return -ENOMEM;
	table_outside(table)->flags = PERF_CGROUP_ROW_OUTSIDE;
	set_slot(table, root->id, table_outside(table));
	set_slot(table, top->id, table_top(table));

	css_for_each_descendant_pre(css, root) {
		if (css != root && css != top && css->flags & CSS_ONLINE &&
		    add_cgroup(table, css, spare))
			return -ENOMEM;
		cond_resched();
	}
	list_add(&table->node, &all_tables);
	queue_work(system_dfl_wq, &table->refill);
	return 0;
}

/* With no mutex held. Neither an event nor a mkdir can find @table any more. */
void perf_cgroup_rows_destroy(struct perf_cgroup_table *table)
{
	cancel_work_sync(&table->refill);
	perf_cgroup_rows_free(&table->spare);
	perf_cgroup_rows_free(&table->live);
	perf_cgroup_rows_free(&table->removed);
	kvfree(table->slots);
}

/*
 * Add the values of the oldest removed row to its parent, and free the row. It has no children
 * left, and context switches no longer charge it.
 */
void perf_cgroup_rows_fold_oldest(struct perf_cgroup_table *table)
{
	struct cgroup_row *row = list_first_entry(&table->removed, struct cgroup_row, node);

	for (int column = 0; column < table->nr_columns; column++) {
		struct cgroup_cell *cell = &row->cells[column];

		row->parent->cells[column].settled += cell->settled + cell->bank[0] + cell->bank[1];
	}
	row->parent->flags |= row->flags & PERF_CGROUP_ROW_MERGED;
	list_del(&row->node);
	table->nr_removed--;
	kfree(row);
}

/* Put @wider in the place of @row in its list, and @row on @old. The cells are copied later. */
static void replace_row(struct cgroup_row *row, struct cgroup_row *wider, struct list_head *old)
{
	list_del(&wider->node);
	wider->id = row->id;
	wider->flags = row->flags;
	wider->parent = row->parent ? row->parent->wider : NULL;
	list_replace(&row->node, &wider->node);
	list_add(&row->node, old);
	row->wider = wider;
}

/* Make context switches charge the wider rows, and hand back the old slots. Under ctx->lock. */
static void use_slots(struct perf_cgroup_table *table, void *slots)
{
	swap(table->slots, *(struct cgroup_row ***)slots);
	table->running = table->running->wider;
}

/**
 * perf_cgroup_rows_widen - make room in every row for one more event
 * @table: one that perf_cgroup_table_start() has started
 * @spare: wider rows, which this adds to if they are too few
 *
 * Switches go on charging the old rows until all the new ones are ready.
 *
 * Return: 0, or -ENOMEM with nothing changed.
 */
int perf_cgroup_rows_widen(struct perf_cgroup_table *table, struct list_head *spare)
{
	size_t needed = table->nr_live + table->nr_removed;
	struct cgroup_row **slots, *row, *next;
	LIST_HEAD(old);

	alloc_rows(table, spare, needed - min(needed, list_count_nodes(spare)), table->width + 1,
		   GFP_NOWAIT);
	if (list_count_nodes(spare) < needed)
		return -ENOMEM;
	slots = alloc_slots(table, table->nr_slots);
	if (!slots)
		return -ENOMEM;

	/* Parents first, so that each row finds its parent's replacement. */
	list_for_each_entry_safe(row, next, &table->live, node)
		replace_row(row, list_first_entry(spare, struct cgroup_row, node), &old);
	list_for_each_entry_safe_reverse(row, next, &table->removed, node)
		replace_row(row, list_first_entry(spare, struct cgroup_row, node), &old);
	for (unsigned int id = 0; id < table->nr_slots; id++)
		slots[id] = table->slots[id] ? table->slots[id]->wider : NULL;
	perf_cgroup_table_charge(table, use_slots, &slots);

	list_for_each_entry(row, &old, node) {
		for (int column = 0; column < table->nr_columns; column++) {
			struct cgroup_cell *cell = &row->cells[column];

			row->wider->cells[column].settled = cell->settled + cell->bank[0] +
							    cell->bank[1];
		}
	}
	table->width++;
	list_splice_init(&table->spare, &old);
	queue_work(system_dfl_wq, &table->refill);
	perf_cgroup_rows_free(&old);
	kvfree(slots);
	return 0;
}

/*
 * Add a new cgroup to every table. Under cgroup_mutex, before any task can be in @css. This cannot
 * fail: a cgroup that gets no row is charged to its nearest ancestor that has one.
 */
void perf_cgroup_counts_online(struct cgroup_subsys_state *css)
{
	struct perf_cgroup_table *table;
	LIST_HEAD(spare);

	/* The root comes online at boot, before mutexes can be used. */
	if (!css->parent)
		return;

	guard(mutex)(&perf_cgroup_counts_mutex);
	list_for_each_entry(table, &all_tables, node) {
		struct cgroup_row *ancestor = table_row_of(table, css->parent);

		if (add_cgroup(table, css, &spare) && ancestor != table_outside(table)) {
			ancestor->flags |= PERF_CGROUP_ROW_MERGED;
			table->nr_merged++;
		}
	}
}

static void remove_cgroup(struct perf_cgroup_table *table, unsigned int id)
{
	struct cgroup_row *row = table->slots[id];
	bool running;

	raw_spin_lock_irq(switch_lock(table));
	table->slots[id] = NULL;
	running = table->running == row;
	raw_spin_unlock_irq(switch_lock(table));
	if (row == table_outside(table))
		return;

	/* An exiting task of the removed cgroup is on the CPU. Charge the parent from now on. */
	if (running)
		perf_cgroup_table_charge(table, NULL, NULL);
	row->flags |= PERF_CGROUP_ROW_REMOVED;
	if (row == table_top(table))
		return;

	list_move_tail(&row->node, &table->removed);
	table->nr_live--;
	if (++table->nr_removed > PERF_CGROUP_MAX_REMOVED) {
		perf_cgroup_rows_fold_oldest(table);
		table->nr_folded++;
	}
}

/* Remove a cgroup from every table. Under cgroup_mutex, after its children have gone offline. */
void perf_cgroup_counts_offline(struct cgroup_subsys_state *css)
{
	struct perf_cgroup_table *table;

	guard(mutex)(&perf_cgroup_counts_mutex);
	list_for_each_entry(table, &all_tables, node) {
		if (css->id < table->nr_slots && table->slots[css->id])
			remove_cgroup(table, css->id);
	}
}
