// SPDX-License-Identifier: GPL-2.0
/* See hold-tally.h. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "util/lock/kernel/number-map.h"

#include "hold-tally.h"

#define MAX_OPEN	32768
/* A timeline has this many of the sleeps that a hold has before it is known to be drawn. */
#define MAX_NAPS	64
/* The holder of an open hold is in a record at least this often, unless interrupts are off. */
#define SEEN_LATELY_NS	NSEC_PER_SEC
/* If it has been in none for this long, the record of the hold's end has been lost. */
#define GIVE_UP_NS	(60 * NSEC_PER_SEC)

/* A time for which a holder was off its CPU. */
struct nap {
	const char *state;
	s64 end_ns;
	s64 ns;
	struct hold_stack stack;
};

/**
 * struct open_hold - a hold that has been in an event, and has not ended
 * @id: see id_of()
 * @part: what is known of it, and is not yet in the table
 * @folded: the same, for --folded. It is by name, as the rest of the key can change.
 * @naps: the same, for --timeline
 * @nr_naps: of those, with the ones that there was no room for
 * @napped: when the first of those began, or 0
 * @task: its holder, when it was last seen
 * @stack: where that was
 * @seen: when
 * @ns: how long it had lasted then
 * @added_ns: how much of that is in the table
 * @wanted: one of its stacks has matched -S
 * @unlisted: there will be no record of its end
 * @asleep: its holder has not had a CPU since @seen
 */
struct open_hold {
	u64 id;
	struct hold_row part;
	struct lock_folded folded;
	struct nap *naps;
	int nr_naps;
	u64 napped;
	struct lock_task_record task;
	struct hold_stack stack;
	u64 seen;
	u64 ns;
	u64 added_ns;
	bool wanted;
	bool unlisted;
	bool asleep;
};

/* @functions is -S, or NULL. */
void hold_tally__init(struct hold_tally *tally, const struct hold_run *run,
		      struct hold_table *table, struct lock_namer *namer,
		      struct strlist *functions)
{
	*tally = (struct hold_tally){ .run = run, .table = table, .namer = namer };
	hold_stacks__init(&tally->stacks, namer, table, functions);
	number_map__init(&tally->open);
}

/* A number that tells one hold from all others. */
static u64 id_of(const struct hold_lock *lock, const struct lock_task_record *task)
{
	const u64 odd = 0x61c8864680b583ebULL;

	return ((lock->addr + lock->hold) * odd + lock->time.start) * odd + task->address;
}

/* Fill in the @key of the row for @lock as @task holds it. It points into @memory. */
static int make_key(struct hold_tally *tally, struct hold_key *key, struct lock_arena *memory,
		    const struct hold_lock *lock, const struct lock_task_record *task)
{
	struct held_lock_record record = { lock->addr, lock->offset, .class = lock->class };
	struct held_lock_name called = { .is_function = !lock->member, .instance = lock->instance };
	struct lock_namer *namer = tally->namer;
	const char *name = NULL;

	if (lock->cache) {
		record.flags = HELD_LOCK_IN_CACHE;
		name = namer->cache(namer, lock->cache) ?: "unknown";
	} else if (!lock->class && lock->addr) {
		name = namer->variable(namer, lock->addr);
	}
	scnprintf(record.name, sizeof(record.name), "%s", name ?: "");
	if (lock->namesake) {
		name = lock->member ? namer->member(namer, lock->namesake) :
				      namer->function(namer, lock->namesake - 1);
		scnprintf(called.text, sizeof(called.text), "%s", name ?: "");
	}
	*key = (struct hold_key){};
	named_lock__set_hold(&key->lock, namer->rt, lock->hold);
	named_lock__name(&key->lock, memory, &record, &called);
	/* The sums of several locks that code with no symbol has taken. */
	if (!key->lock.name)
		key->lock.name = HOLD_OTHER;
	if (tally->table->by == HOLD_BY_THREAD || tally->table->by == HOLD_BY_CGROUP)
		lock_task__name(&key->task, memory, namer, task);
	return memory->out_of_memory ? -ENOMEM : 0;
}

/* The row of @key, or NULL. If its task is as it is @now, a new name of that counts. */
static struct hold_row *row_of(struct hold_tally *tally, const struct hold_key *key, bool now)
{
	struct hold_row *row = hold_table__row(tally->table, key);
	struct hold_key renamed;

	if (!row || !now || !row->key.task.comm || !strcmp(row->key.task.comm, key->task.comm))
		return row;
	renamed = row->key;
	renamed.task = key->task;
	return hold_row__set_key(row, &renamed) ? NULL : row;
}

static int add_sleep(struct hold_row *row, const struct hold_event *event, u32 flags,
		     const struct hold_stack *stack)
{
	struct hold_share place = { .ns = event->stack_ns };

	row->sums[SUM_OFF_CPU] += event->ns;
	row->sums[SUM_KNOWN_OFF_CPU] += flags & HELD_LOCK_WAITERS_UNKNOWN ? 0 : event->ns;
	row->sums[SUM_AWAITED_OFF_CPU] += flags & HELD_LOCK_AWAITED ? event->ns : 0;
	row->sums[SUM_SWITCHES] += !!(event->flags & HOLD_EVENT_SWITCHED);
	row->sums[SUM_PLACED] += event->stack_ns;
	if (!event->stack_ns)
		return 0;
	memcpy(place.names, stack->names, min(stack->nr, HOLD_PLACE_NAMES) * sizeof(*stack->names));
	return hold_row__add_share(row, event->flags & HOLD_EVENT_PREEMPTED ? SHARE_PREEMPTED :
				   SHARE_ASLEEP, &place);
}

/* Add to @row what the holder of @lock has done, on a CPU or off one. */
static int add_doing(struct hold_row *row, enum hold_record_type type,
		     const struct hold_event *event, const struct hold_lock *lock,
		     const struct hold_stack *stack)
{
	const char *function = stack->nr ? stack->names[0] : UNKNOWN_FUNCTION;

	if (type == HOLD_RECORD_OFF_CPU)
		return add_sleep(row, event, lock->flags, stack);
	return hold_row__add_sample(row, stack->in_own_code ? NULL : function, lock->flags,
				    event->ns);
}

/* Add the stack of a sample or a sleep under the lock of @key to @folded. */
static void fold_doing(struct hold_tally *tally, struct lock_folded *folded,
		       const struct hold_key *key, enum hold_record_type type,
		       const struct hold_event *event, struct hold_stack *stack)
{
	enum hold_by by = tally->run->exact ? HOLD_BY_NAME : tally->table->by;
	const char *leaf = stack->in_own_code ? "[overhead]" : NULL;
	struct lock_stack frames = { stack->nr, stack->names };

	if (!tally->pictures.folded)
		return;
	if (type != HOLD_RECORD_SAMPLE)
		leaf = event->flags & HOLD_EVENT_PREEMPTED ? FOLDED_PREEMPTED : FOLDED_ASLEEP;
	else if (!leaf && !frames.nr)
		leaf = UNKNOWN_FUNCTION;
	hold_key__fold(key, by, folded, &frames, leaf, event->ns);
	if (tally->run->exact)
		hold_key__fold(key, by, folded, NULL, FOLDED_NOT_SAMPLED, -event->ns);
}

/* Put on the timeline what @task did with @lock, or in @state, in the @ns before @end_ns. */
static int draw(struct hold_tally *tally, const struct lock_task_record *task,
		struct hold_stack *stack, const struct named_lock *lock, const char *state,
		s64 end_ns, s64 ns)
{
	struct lock_task named = { .stack = { stack->nr, stack->names } };
	struct lock_arena memory = {};
	bool out_of_memory;

	lock_task__name(&named, &memory, tally->namer, task);
	lock_timeline__add(tally->pictures.timeline, &(struct timeline_slice){
		&named, lock ? SLICE_HOLD : SLICE_STATE, lock, state, end_ns - ns, end_ns,
	});
	out_of_memory = memory.out_of_memory;
	lock_arena__exit(&memory);
	return out_of_memory ? -ENOMEM : 0;
}

/* Bring @hold up to date with an @event that has its @lock. */
static void see(struct hold_tally *tally, struct open_hold *hold, const struct hold_event *event,
		const struct hold_lock *lock, const struct hold_stack *stack)
{
	u64 of_run = max((s64)event->time - tally->run->start_ns, (s64)0);

	hold->id = id_of(lock, &event->task);
	hold->task = event->task;
	hold->seen = event->time;
	hold->unlisted = lock->flags & HOLD_LOCK_UNLISTED;
	hold->asleep = event->flags & HOLD_EVENT_ONGOING;
	hold->ns = hold->unlisted ? of_run : min_t(u64, lock->time.ns, of_run);
	hold->wanted |= stack->wanted;
	if (stack->nr)
		hold->stack = *stack;
}

static int add_example(struct hold_tally *tally, struct hold_row *row, const struct open_hold *hold,
		       bool ongoing)
{
	struct hold_example *example = zalloc(sizeof(*example));
	struct lock_address_text address;
	const char *instance = named_lock__instance(&hold->part.key.lock, &address);
	struct lock_stack *stack;

	if (!example)
		return -ENOMEM;
	*example = (struct hold_example){
		.id = hold->id, .start_ns = hold->seen - hold->ns, .held_ns = hold->ns,
		.ongoing = ongoing,
	};
	if (example->start_ns <= tally->run->start_ns)
		example->start_ns = LOCK_UNKNOWN;
	lock_task__name(&example->task, &example->memory, tally->namer, &hold->task);
	example->instance = lock_arena__strdup(&example->memory, instance);
	stack = &example->task.stack;
	stack->nr = hold->stack.nr;
	stack->names = lock_arena__alloc(&example->memory, stack->nr * sizeof(*stack->names));
	if (example->memory.out_of_memory) {
		hold_example__delete(example);
		return -ENOMEM;
	}
	memcpy(stack->names, hold->stack.names, stack->nr * sizeof(*stack->names));
	hold_row__add_example(row, example);
	return 0;
}

static bool counts(const struct hold_tally *tally, const struct open_hold *hold)
{
	return hold->wanted && (s64)hold->ns >= tally->run->longer_than;
}

static bool is_drawn(const struct hold_tally *tally, const struct open_hold *hold)
{
	return tally->pictures.timeline && counts(tally, hold) &&
	       (s64)hold->ns >= tally->drawn_from;
}

static int draw_naps(struct hold_tally *tally, struct open_hold *hold)
{
	int nr = min(hold->nr_naps, MAX_NAPS), err = 0;

	for (struct nap *nap = hold->naps; !err && nr && nap < hold->naps + nr; nap++)
		err = draw(tally, &hold->task, &nap->stack, NULL, nap->state, nap->end_ns, nap->ns);
	tally->pictures.timeline->nr_dropped += hold->nr_naps - nr;
	hold->nr_naps = 0;
	return err;
}

/*
 * A record gets its time after the hold's length was taken, and an interrupt can come in between.
 * The hold then seems to begin late, and a timeline would leave out a sleep that begins before it.
 */
static int draw_hold(struct hold_tally *tally, struct open_hold *hold)
{
	s64 since_nap = hold->napped ? hold->seen - hold->napped : 0;
	s64 ns = max_t(s64, since_nap, hold->ns);

	return draw_naps(tally, hold) ?:
	       draw(tally, &hold->task, &hold->stack, &hold->part.key.lock, NULL, hold->seen, ns);
}

/* Most holds are too short to be drawn, and their sleeps would soon fill a timeline. */
static int add_nap(struct hold_tally *tally, struct open_hold *hold, const struct hold_event *event,
		   struct hold_stack *stack)
{
	const char *state = event->flags & HOLD_EVENT_PREEMPTED ? "preempted" : "asleep";
	struct nap *naps;

	hold->napped = hold->napped ?: event->time - event->ns;
	if (is_drawn(tally, hold))
		return draw(tally, &hold->task, stack, NULL, state, event->time, event->ns);
	if (hold->nr_naps < MAX_NAPS) {
		naps = reallocarray(hold->naps, hold->nr_naps + 1, sizeof(*naps));
		if (!naps)
			return -ENOMEM;
		naps[hold->nr_naps] = (struct nap){ state, event->time, event->ns, *stack };
		hold->naps = naps;
	}
	hold->nr_naps += hold->nr_naps < INT_MAX;
	return 0;
}

/* Move what is known of @hold to its row. If that is the @last of it, count it too. */
static int add_hold(struct hold_tally *tally, struct open_hold *hold, bool ongoing, bool last)
{
	const struct hold_key *key = &hold->part.key;
	struct hold_row *row = row_of(tally, key, !ongoing);
	int err = row ? hold_row__take(row, &hold->part) : -ENOMEM;

	if (err)
		return err;
	hold->ns = max(hold->ns, hold->added_ns);
	row->sums[SUM_HELD] += hold->ns - hold->added_ns;
	hold_key__refold(key, tally->table->by, tally->pictures.folded, &hold->folded);
	hold_key__fold(key, tally->table->by, tally->pictures.folded, NULL, FOLDED_NOT_SAMPLED,
		       hold->ns - hold->added_ns);
	hold->added_ns = hold->ns;
	row->sums[SUM_ONGOING] += ongoing;
	row->max_ns = max_t(s64, row->max_ns, hold->ns);
	if (last) {
		row->sums[SUM_COUNTED] += hold->ns;
		err = hold_row__count(row, hold_bucket(hold->ns), 1);
	}
	if (!err && hold_row__wants_example(row, hold->ns))
		err = add_example(tally, row, hold, ongoing);
	return err || !last || !is_drawn(tally, hold) ? err : draw_hold(tally, hold);
}

static void clear_hold(struct open_hold *hold)
{
	hold_row__exit(&hold->part);
	lock_folded__exit(&hold->folded);
	free(hold->naps);
}

static void close_hold(struct hold_tally *tally, struct open_hold *hold)
{
	hashmap__delete(&tally->open, hold->id, NULL, NULL);
	clear_hold(hold);
	free(hold);
}

static int add_end(struct hold_tally *tally, const struct hold_event *event,
		   struct hold_stack *stack)
{
	struct open_hold alone = {}, *hold = &alone;
	const struct hold_lock *lock = event->locks;
	bool was_open = hashmap__find(&tally->open, id_of(lock, &event->task), &hold);
	int err;

	if (!was_open && event->flags & (HOLD_EVENT_UNWATCHED | HOLD_EVENT_RETRACTED))
		return 0;
	if (event->flags & HOLD_EVENT_RETRACTED) {
		close_hold(tally, hold);
		return 0;
	}
	see(tally, hold, event, lock, stack);
	err = make_key(tally, &hold->part.key, &hold->part.memory, lock, &event->task);
	if (!err && event->flags & HOLD_EVENT_FOREIGN) {
		tally->nr_guessed += lock->hold >= LOCK_READ_BIT && lock->hold < LOCK_NR_HOLDS;
		fold_doing(tally, &hold->folded, &hold->part.key, HOLD_RECORD_OFF_CPU, event,
			   stack);
		err = add_sleep(&hold->part, event, HELD_LOCK_WAITERS_UNKNOWN, stack);
	}
	if (!err && counts(tally, hold))
		err = add_hold(tally, hold, false, true);
	if (was_open)
		close_hold(tally, hold);
	else
		clear_hold(hold);
	return err;
}

static int add_to_open(struct hold_tally *tally, enum hold_record_type type,
		       const struct hold_event *event, const struct hold_lock *lock,
		       struct hold_stack *stack)
{
	u64 id = id_of(lock, &event->task);
	struct open_hold *hold;

	if (!hashmap__find(&tally->open, id, &hold)) {
		if (hashmap__size(&tally->open) >= MAX_OPEN) {
			tally->nr_unended++;
			return 0;
		}
		hold = zalloc(sizeof(*hold));
		if (!hold || hashmap__add(&tally->open, id, hold)) {
			free(hold);
			return -ENOMEM;
		}
		if (make_key(tally, &hold->part.key, &hold->part.memory, lock, &event->task))
			return -ENOMEM;
	}
	see(tally, hold, event, lock, stack);
	fold_doing(tally, &hold->folded, &hold->part.key, type, event, stack);
	if (type == HOLD_RECORD_OFF_CPU && tally->pictures.timeline &&
	    add_nap(tally, hold, event, stack))
		return -ENOMEM;
	return add_doing(&hold->part, type, event, lock, stack);
}

/* Without --exact, the time of a sample or a sleep is that of its locks. */
static int add_to_row(struct hold_tally *tally, enum hold_record_type type,
		      const struct hold_event *event, const struct hold_lock *lock,
		      struct hold_stack *stack)
{
	struct lock_arena memory = {};
	struct hold_row *row = NULL;
	struct hold_key key;

	if (!make_key(tally, &key, &memory, lock, &event->task))
		row = row_of(tally, &key, true);
	if (row) {
		row->sums[SUM_HELD] += event->ns;
		fold_doing(tally, tally->pictures.folded, &key, type, event, stack);
	}
	lock_arena__exit(&memory);
	return row ? add_doing(row, type, event, lock, stack) : -ENOMEM;
}

static int add_event(struct hold_tally *tally, enum hold_record_type type,
		     const struct hold_event *event)
{
	struct hold_stack stack;
	int err = 0;

	hold_stacks__name(&tally->stacks, type, event, &stack);
	if (type == HOLD_RECORD_END)
		return add_end(tally, event, &stack);
	for (const struct hold_lock *lock = event->locks;
	     !err && lock < event->locks + event->nr_locks; lock++) {
		if (tally->run->exact)
			err = add_to_open(tally, type, event, lock, &stack);
		else if (stack.wanted)
			err = add_to_row(tally, type, event, lock, &stack);
	}
	return err;
}

static int add_sums(struct hold_tally *tally, const struct hold_sums *sums)
{
	struct lock_arena memory = {};
	struct hold_row *row = NULL;
	struct hold_key key;
	int err;

	if (!make_key(tally, &key, &memory, &sums->lock, &sums->task))
		row = row_of(tally, &key, false);
	if (row) {
		row->sums[SUM_HELD] += sums->total;
		row->sums[SUM_COUNTED] += sums->total;
		hold_key__fold(&key, tally->table->by, tally->pictures.folded, NULL,
			       FOLDED_NOT_SAMPLED, sums->total);
	}
	lock_arena__exit(&memory);
	err = row ? 0 : -ENOMEM;
	for (int bucket = 0; !err && bucket < HOLD_SHORT_BUCKETS; bucket++)
		err = hold_row__count(row, bucket, sums->buckets[bucket]);
	return err;
}

/* A lock_ring_fn. */
void hold_tally__add(void *arg, u32 type, const void *record)
{
	struct hold_tally *tally = arg;

	if (tally->err || type == HOLD_RECORD_NONE)
		return;
	tally->err = type == HOLD_RECORD_SUMS ? add_sums(tally, record) :
						add_event(tally, type, record);
	if (tally->stacks.out_of_memory)
		tally->err = -ENOMEM;
}

static int settle_one(struct hold_tally *tally, struct open_hold *hold, u64 time,
		      enum hold_settling settling)
{
	s64 unseen = time - hold->seen;
	bool ongoing = unseen < SEEN_LATELY_NS + 2 * tally->run->period, last;
	int err = 0;

	/* At the last moment, it is better to take a holder that has been missed to have let go. */
	if (hold->unlisted && settling == SETTLE_LAST && !hold->asleep)
		ongoing = unseen < SEEN_LATELY_NS / 10 + 2 * tally->run->period;
	last = settling == SETTLE_LAST || (!ongoing && (hold->unlisted || unseen > GIVE_UP_NS));
	if (!ongoing && !hold->unlisted)
		tally->nr_unended += last;
	else if (counts(tally, hold) && (last || settling == SETTLE_INTERVAL))
		err = add_hold(tally, hold, ongoing, last);
	if (last)
		close_hold(tally, hold);
	return err;
}

/**
 * hold_tally__settle - deal with the open holds
 * @tally: that has them
 * @time: each holder that has been off its CPU since before this has been in a record since
 * @settling: how
 *
 * Return: @tally->err.
 */
int hold_tally__settle(struct hold_tally *tally, u64 time, enum hold_settling settling)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe((&tally->open), entry, next, bucket)
		tally->err = tally->err ?: settle_one(tally, entry->pvalue, time, settling);
	return tally->err;
}

void hold_tally__exit(struct hold_tally *tally)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&tally->open), entry, bucket) {
		clear_hold(entry->pvalue);
		free(entry->pvalue);
	}
	hashmap__clear(&tally->open);
	hold_stacks__forget(&tally->stacks);
}
