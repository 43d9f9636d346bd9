// SPDX-License-Identifier: GPL-2.0
/*
 * See timeline.h. A viewer needs the slices of a track to nest, and locks need not be released in
 * order. So a slice that outlasts one above it is cut there, and goes on as another.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "util/strbuf.h"
#include "util/lock/kernel/number-map.h"

#include "json.h"
#include "text-map.h"
#include "timeline.h"

#define MAX_ITEMS	(1 << 19)
#define MAX_BYTES	(32 << 20)
#define MAX_DEPTH	128
/* As the type of an item. */
#define ARROW		(SLICE_STATE + 1)
/* The numbers from here on are no task's, and serve those of another PID namespace. */
#define NO_SUCH_PID	(1 << 23)

struct track {
	s64 pid;
	s64 tid;
	const char *comm;
};

/**
 * struct timeline_item - a slice, or an arrow. Its strings are the timeline's, or NULL.
 * @track: that it is on, or starts from
 * @target: that an arrow ends on
 * @type: an enum slice_type, or ARROW
 * @reads: its lock is held or wanted for reading
 * @start: by CLOCK_MONOTONIC
 * @end: likewise
 * @address: of its lock
 * @name: its label
 * @instance: of its lock
 * @stack: innermost first, as one text
 */
struct timeline_item {
	const struct track *track;
	const struct track *target;
	int type;
	bool reads;
	s64 start;
	s64 end;
	s64 address;
	const char *name;
	const char *instance;
	const char *stack;
};

void lock_timeline__init(struct lock_timeline *timeline)
{
	*timeline = (struct lock_timeline){};
	number_map__init(&timeline->threads);
	text_map__init(&timeline->texts);
}

static const char *intern(struct lock_timeline *timeline, const char *text)
{
	size_t before = hashmap__size(&timeline->texts);
	const char *copy = text ? text_map__intern(&timeline->texts, text) : NULL;

	if (text && !copy)
		timeline->err = -ENOMEM;
	if (hashmap__size(&timeline->texts) > before)
		timeline->bytes += strlen(text);
	return copy;
}

static const struct track *track_of(struct lock_timeline *timeline, const struct lock_task *task)
{
	s64 spare = NO_SUCH_PID + hashmap__size(&timeline->threads);
	struct track *track;

	if (!hashmap__find(&timeline->threads, task->id, &track)) {
		track = zalloc(sizeof(*track));
		if (!track || hashmap__add(&timeline->threads, task->id, track)) {
			timeline->err = -ENOMEM;
			free(track);
			return NULL;
		}
		track->pid = task->pid == LOCK_UNKNOWN ? spare : task->pid;
		track->tid = task->tid == LOCK_UNKNOWN ? spare : task->tid;
	}
	track->comm = intern(timeline, task->comm ?: UNKNOWN_FUNCTION);
	return track;
}

/* A new item for @task, or NULL. */
static struct timeline_item *new_item(struct lock_timeline *timeline, const struct lock_task *task)
{
	struct timeline_item *items = timeline->items;
	size_t nr = timeline->nr;

	if (nr == MAX_ITEMS || timeline->bytes > MAX_BYTES) {
		timeline->nr_dropped++;
		return NULL;
	}
	if (!(nr & (nr - 1)))
		items = reallocarray(items, nr ? 2 * nr : 1, sizeof(*items));
	if (!items) {
		timeline->err = -ENOMEM;
		return NULL;
	}
	timeline->items = items;
	items[nr] = (struct timeline_item){ .track = track_of(timeline, task) };
	return &items[timeline->nr++];
}

static const char *intern_stack(struct lock_timeline *timeline, const struct lock_stack *stack)
{
	struct strbuf text = STRBUF_INIT;
	const char *copy;

	for (int i = 0; i < stack->nr; i++) {
		if (strbuf_addf(&text, "%s%s", i ? " < " : "", stack->names[i] ?: UNKNOWN_FUNCTION))
			timeline->err = -ENOMEM;
	}
	copy = stack->nr ? intern(timeline, text.buf) : NULL;
	strbuf_release(&text);
	return copy;
}

void lock_timeline__add(struct lock_timeline *timeline, const struct timeline_slice *slice)
{
	static const char * const verbs[] = {
		[SLICE_HOLD] = "holds", [SLICE_WAIT] = "waits for", [SLICE_WOKEN] = "woken for",
	};
	const struct named_lock *lock = slice->lock;
	struct timeline_item *item;
	char name[256];

	item = slice->start_ns < slice->end_ns ? new_item(timeline, slice->task) : NULL;
	if (!item)
		return;
	item->reads = lock && named_lock__has_readers(lock) && lock->mode == LOCK_MODE_READ;
	if (lock)
		scnprintf(name, sizeof(name), "%s %s%s", verbs[slice->type], lock->name ?: "a lock",
			  item->reads ? ":R" : "");
	item->type = slice->type;
	item->start = slice->start_ns;
	item->end = slice->end_ns;
	item->address = lock ? lock->address : 0;
	item->name = intern(timeline, lock ? name : slice->state);
	item->instance = lock ? intern(timeline, lock->instance) : NULL;
	item->stack = intern_stack(timeline, &slice->task->stack);
}

/* The task @from has released a lock, and so woken the task @to. Both have a slice there. */
void lock_timeline__add_arrow(struct lock_timeline *timeline, const struct lock_task *from,
			      s64 released_ns, const struct lock_task *to, s64 woken_ns)
{
	struct timeline_item *item = new_item(timeline, from);

	if (!item)
		return;
	item->type = ARROW;
	item->target = track_of(timeline, to);
	/* An arrow starts from the slice that its time is in, and a hold's end is not. */
	item->start = max_t(s64, released_ns - 1, 0);
	item->end = woken_ns;
}

#define compare(a, b)	(((a) > (b)) - ((a) < (b)))

static int by_track(const struct timeline_item *a, const struct timeline_item *b)
{
	return compare(a->track->tid, b->track->tid) ?: compare(a->track, b->track);
}

/* This is 0 for two that are of the same thing, if they overlap. */
static int by_subject(const struct timeline_item *a, const struct timeline_item *b)
{
	return by_track(a, b) ?: compare(a->type, b->type) ?: compare(a->address, b->address) ?:
	       (a->address ? compare(a->reads, b->reads) : compare(a->name, b->name)) ?:
	       compare(a->target, b->target);
}

static int by_subject_and_time(const void *left, const void *right)
{
	const struct timeline_item *a = left, *b = right;

	return by_subject(a, b) ?: compare(a->start, b->start);
}

static int outermost_first(const void *left, const void *right)
{
	const struct timeline_item *a = left, *b = right;

	return by_track(a, b) ?: compare(a->start, b->start) ?:
	       compare(a->type == SLICE_STATE, b->type == SLICE_STATE) ?: compare(b->end, a->end) ?:
	       compare(a->type, b->type);
}

/* Each waiter of a lock has brought its part of the same holds. Make those one. */
static void merge_items(struct lock_timeline *timeline)
{
	struct timeline_item *last = timeline->items;

	qsort(timeline->items, timeline->nr, sizeof(*last), by_subject_and_time);
	for (struct timeline_item *item = last + 1; item < timeline->items + timeline->nr; item++) {
		if (by_subject(last, item) || item->start > last->end) {
			*++last = *item;
			continue;
		}
		last->end = last->type == ARROW ? last->end : max(last->end, item->end);
		last->stack = last->stack ?: item->stack;
		/* Only the hold's own record knows which function has taken the lock. */
		if (item->name && strstr(item->name, "()"))
			last->name = item->name;
	}
	timeline->nr = last + 1 - timeline->items;
}

/* The format has microseconds. */
static void put_time(struct json *json, const char *key, s64 ns)
{
	char text[32];

	scnprintf(text, sizeof(text), "%" PRId64 ".%03d", (s64)(ns / NSEC_PER_USEC),
		  (int)(ns % NSEC_PER_USEC));
	json__word(json, key, text);
}

static void begin_event(struct json *json, const char *phase, const char *name,
			const struct track *track)
{
	json__begin(json, NULL, "\n{");
	json__string(json, "ph", phase);
	json__string(json, "name", name);
	json__number(json, "pid", track->pid);
	json__number(json, "tid", track->tid);
}

static void put_track_name(struct json *json, const char *what, const struct track *track)
{
	begin_event(json, "M", what, track);
	json__begin(json, "args", "{");
	json__string(json, "name", track->comm);
	json__end(json, "}}");
}

static void put_arrow(struct json *json, const struct timeline_item *arrow, s64 id)
{
	for (int is_head = 0; is_head < 2; is_head++) {
		begin_event(json, is_head ? "f" : "s", "wakes",
			    is_head ? arrow->target : arrow->track);
		json__string(json, "cat", "wake-up");
		json__number(json, "id", id);
		json__string(json, "bp", "e");
		put_time(json, "ts", is_head ? arrow->end : arrow->start);
		json__end(json, "}");
	}
}

/* The part of @slice that starts at @start, and ends at @end. */
static void put_slice(struct json *json, const struct timeline_item *slice, s64 start, s64 end)
{
	static const char * const categories[] = { "hold", "wait", "wait", "state" };
	struct named_lock lock = { .address = slice->address, .instance = slice->instance };
	struct lock_address_text buffer;

	begin_event(json, "X", slice->name, slice->track);
	json__string(json, "cat", categories[slice->type]);
	put_time(json, "ts", start);
	/* A viewer gives an arrow to the innermost slice, which should be the hold that ends. */
	put_time(json, "dur", max_t(s64, end - start - (slice->type == SLICE_STATE ? 2 : 0), 0));
	json__begin(json, "args", "{");
	if (named_lock__instance(&lock, &buffer))
		json__string(json, "instance", named_lock__instance(&lock, &buffer));
	if (slice->stack)
		json__string(json, "stack", slice->stack);
	if (start != slice->start || end != slice->end)
		json__number(json, "whole_ns", slice->end - slice->start);
	json__end(json, "}}");
}

/* The slices of one track that have begun and not ended, outermost first. Each has a @limit. */
struct nesting {
	struct {
		const struct timeline_item *slice;
		s64 limit;
	} open[MAX_DEPTH];
	int depth;
};

/* Draw @slice from @start on, as far as it fits below the open ones. */
static void open_slice(struct json *json, struct nesting *nesting,
		       const struct timeline_item *slice, s64 start)
{
	int depth = nesting->depth++;
	s64 limit = depth ? min(slice->end, nesting->open[depth - 1].limit) : slice->end;

	nesting->open[depth].slice = slice;
	nesting->open[depth].limit = limit;
	put_slice(json, slice, start, limit);
}

/* Close the slices that have ended by @time, and go on with those that were cut. */
static void close_slices(struct json *json, struct nesting *nesting, s64 time)
{
	while (nesting->depth && nesting->open[nesting->depth - 1].limit <= time) {
		int depth = nesting->depth;
		s64 limit = nesting->open[depth - 1].limit;

		while (nesting->depth && nesting->open[nesting->depth - 1].limit == limit)
			nesting->depth--;
		for (int i = nesting->depth; i < depth; i++) {
			if (nesting->open[i].slice->end > limit)
				open_slice(json, nesting, nesting->open[i].slice, limit);
		}
	}
}

static void put_items(struct json *json, struct lock_timeline *timeline)
{
	struct nesting nesting = {};

	for (size_t i = 0; i < timeline->nr; i++) {
		const struct timeline_item *item = &timeline->items[i];

		close_slices(json, &nesting, i && item->track != item[-1].track ? INT64_MAX :
										  item->start);
		if (item->type == ARROW)
			put_arrow(json, item, i);
		else if (nesting.depth == MAX_DEPTH)
			timeline->nr_dropped++;
		else if (nesting.depth || item->type != SLICE_STATE)
			open_slice(json, &nesting, item, item->start);
	}
	close_slices(json, &nesting, INT64_MAX);
}

/* Return 0 or -ENOMEM. */
int lock_timeline__print(struct lock_timeline *timeline, FILE *out)
{
	struct json json = { .out = out, .first = true };
	struct hashmap_entry *entry;
	size_t bucket;

	if (timeline->err)
		return timeline->err;
	json__begin(&json, NULL, "{");
	json__begin(&json, "traceEvents", "[");
	hashmap__for_each_entry((&timeline->threads), entry, bucket) {
		const struct track *track = entry->pvalue;

		put_track_name(&json, "thread_name", track);
		if (track->pid == track->tid)
			put_track_name(&json, "process_name", track);
	}
	if (timeline->nr) {
		merge_items(timeline);
		qsort(timeline->items, timeline->nr, sizeof(*timeline->items), outermost_first);
		put_items(&json, timeline);
	}
	json__end(&json, "\n]}\n");
	return json.err;
}

void lock_timeline__exit(struct lock_timeline *timeline)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&timeline->threads), entry, bucket)
		free(entry->pvalue);
	hashmap__clear(&timeline->threads);
	text_map__exit(&timeline->texts);
	zfree(&timeline->items);
}
