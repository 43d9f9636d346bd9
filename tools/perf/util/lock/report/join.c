// SPDX-License-Identifier: GPL-2.0
/*
 * Matches each sample with its list of held locks. A list is written just before its sample,
 * and has that sample's time, CPU and thread. Order alone is never trusted, as either record
 * can be lost. Order decides only between samples to which a coarse clock has given the same
 * time, and only if no records can have been lost between them.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/hash.h>
#include <linux/kernel.h>

#include "util/strlist.h"

#include "join.h"

#define HASH_BITS	16
/* As the @nr of a struct held_locks: this is no list, but a time at which records were lost. */
#define LOSS		(-1)
/* As the @cpu of a loss: its event does not sample the CPU. */
#define ANY_CPU		((u32)-1)
#define HEADER_SIZE	offsetof(struct held_locks_record, locks)

/* Return false if memory has run out, now or before. */
static bool prepare(struct held_join *join)
{
	if (!join->buckets && !join->out_of_memory) {
		join->names = strlist__new(NULL, NULL);
		join->buckets = calloc(1 << HASH_BITS, sizeof(*join->buckets));
		for (int i = 0; join->buckets && i < 1 << HASH_BITS; i++)
			INIT_LIST_HEAD(&join->buckets[i]);
		join->out_of_memory = !join->names || !join->buckets;
	}
	return !join->out_of_memory;
}

static struct list_head *bucket_of(struct held_join *join, u64 time)
{
	return &join->buckets[hash_64(time, HASH_BITS)];
}

/* Is lock @i listed again later? The BPF hooks can leave a stale entry for a reacquired lock. */
static bool comes_again(const struct held_locks_record *record, int i)
{
	for (int j = i + 1; j < record->nr; j++) {
		if (record->locks[j].addr == record->locks[i].addr &&
		    record->locks[j].hold == record->locks[i].hold)
			return true;
	}
	return false;
}

/* Return NULL if @data, which need not be aligned, is no whole list, or if memory runs out. */
static struct held_locks *decode(struct held_join *join, const void *data, size_t size)
{
	struct held_locks_record record;
	struct held_lock_name names[LOCK_MAX_HELD];
	struct held_locks *list;
	size_t names_at;
	bool has_names;
	int err = 0;

	if (size < HEADER_SIZE)
		return NULL;
	memcpy(&record, data, min(size, sizeof(record)));
	if (record.format != HELD_LOCKS_FORMAT || record.nr > LOCK_MAX_HELD ||
	    size < HEADER_SIZE + record.nr * sizeof(*record.locks))
		return NULL;
	names_at = HEADER_SIZE + record.nr * sizeof(*record.locks);
	has_names = size - names_at >= record.nr * sizeof(*names);
	if (has_names)
		memcpy(names, data + names_at, record.nr * sizeof(*names));

	list = malloc(sizeof(*list) + record.nr * sizeof(*list->locks));
	if (list)
		*list = (struct held_locks){ .time = record.time, .cpu = record.cpu,
					     .tid = record.tid };
	for (int i = 0; list && !err && i < record.nr; i++) {
		if (!comes_again(&record, i))
			err = held_lock__decode(&list->locks[list->nr++], &record.locks[i],
						has_names ? &names[i] : NULL, record.rt,
						join->names);
	}
	if (list && !err)
		return list;
	join->out_of_memory = true;
	free(list);
	return NULL;
}

/* A loss goes before the lists in its bucket, so that find() meets it first. */
static void mark_loss(struct held_join *join, u64 time, u32 cpu)
{
	struct held_locks *loss = prepare(join) ? malloc(sizeof(*loss)) : NULL;

	if (!loss) {
		join->out_of_memory = true;
		return;
	}
	*loss = (struct held_locks){ .time = time, .cpu = cpu, .nr = LOSS };
	list_add(&loss->node, bucket_of(join, time));
}

/* The first pending list with this time, CPU and thread; NULL if records were lost there then. */
static struct held_locks *find(struct held_join *join, u64 time, u32 cpu, u32 tid)
{
	struct held_locks *list;

	if (!prepare(join))
		return NULL;
	list_for_each_entry(list, bucket_of(join, time), node) {
		if (list->time != time)
			continue;
		if (list->nr == LOSS && (list->cpu == cpu || list->cpu == ANY_CPU))
			return NULL;
		if (list->cpu == cpu && list->tid == tid)
			return list;
	}
	return NULL;
}

/**
 * held_join__add_list - keep a list until its sample comes
 * @join: which gets the lists and losses of each CPU in the order of their ring
 * @data: a struct held_locks_record; anything else is ignored
 * @size: of @data
 * @written: the time at which the list was written, which can be after that of its sample
 */
void held_join__add_list(struct held_join *join, const void *data, size_t size, u64 written)
{
	struct held_locks *list = prepare(join) ? decode(join, data, size) : NULL;

	if (!list)
		return;
	/*
	 * If a list with this time, CPU and thread is pending, and records were lost between
	 * the two lists, their samples cannot be told apart. Such a loss is stamped @written,
	 * which can be later than the sample's time. A ring that overwrites itself can have
	 * lost anything.
	 */
	if ((written == join->last_loss || join->overwrites) &&
	    find(join, list->time, list->cpu, list->tid))
		mark_loss(join, list->time, list->cpu);
	list_add_tail(&list->node, bucket_of(join, list->time));
}

/* Records of @cpu were lost. @time is that of the next record that fitted in the ring. */
void held_join__add_loss(struct held_join *join, u64 time, u32 cpu)
{
	join->last_loss = time;
	mark_loss(join, time, cpu);
}

/* The list of a sample, for the caller to free before held_join__exit(); or NULL if not known. */
struct held_locks *held_join__take(struct held_join *join, u64 time, u32 cpu, u32 tid)
{
	struct held_locks *list = find(join, time, cpu, tid);

	if (list)
		list_del(&list->node);
	return list;
}

void held_join__exit(struct held_join *join)
{
	struct held_locks *list, *next;

	for (int i = 0; join->buckets && i < 1 << HASH_BITS; i++) {
		list_for_each_entry_safe(list, next, &join->buckets[i], node)
			free(list);
	}
	free(join->buckets);
	strlist__delete(join->names);
}
