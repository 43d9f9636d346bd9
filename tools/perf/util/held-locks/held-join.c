// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each sample its list of held locks. A list is written just before its sample,
 * but has a later timestamp of its own. So it is taken out of the stream before that
 * is sorted, and waits for the sample whose time, CPU and thread it names. Order alone
 * is never trusted, as either of the two can be lost. It decides only between samples
 * that a coarse clock has given one time, and only if no loss can have come between them.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample-compat.h"
#include "util/session.h"

#include "held-locks.h"

#define HASH_BITS	16
/* As the @nr of a list: it only marks a time at which records were lost. */
#define LOSS		(-1)
#define HEADER_SIZE	offsetof(struct held_locks_record, locks)

/**
 * struct held_locks_join - the state of one session
 * @nr_evsels: how many it had when @recorded was worked out; a pipe brings them late
 * @recorded: one of them has lists
 * @overwrites: one of them was recorded with --overwrite
 * @required: the user asked to see them
 * @out_of_memory: a list or a mark of loss could not be kept, so none can be trusted
 * @last_loss: the time of the latest PERF_RECORD_LOST in the file
 * @unknown: samples that found no list
 * @waiting: lists and marks of loss by the hash of their time, or NULL before the first
 */
struct held_locks_join {
	int nr_evsels;
	bool recorded;
	bool overwrites;
	bool required;
	bool out_of_memory;
	u64 last_loss;
	u64 unknown;
	struct list_head *waiting;
};

bool evsel__is_held_locks(const struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;

	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
	       attr->config1 == HELD_LOCKS_FORMAT;
}

static bool has_lists(struct perf_session *session)
{
	struct held_locks_join *join = session->held_locks;
	struct evsel *evsel;

	if (join && join->nr_evsels != session->evlist->core.nr_entries) {
		join->nr_evsels = session->evlist->core.nr_entries;
		evlist__for_each_entry(session->evlist, evsel) {
			join->recorded |= evsel__is_held_locks(evsel);
			join->overwrites |= evsel->core.attr.write_backward;
		}
	}
	return join && join->recorded;
}

/*
 * From now on @session delivers lists with their samples, and not as samples of their own.
 * Each session that reads a file does. One that copies it calls held_locks__finish() first.
 */
int held_locks__join(struct perf_session *session)
{
	session->held_locks = zalloc(sizeof(*session->held_locks));
	return session->held_locks ? 0 : -ENOMEM;
}

/* If lists are @required, report an error if @session has none, and count the missing ones. */
int held_locks__require(struct perf_session *session, bool required)
{
	session->held_locks->required = required;
	if (!required || has_lists(session) || perf_data__is_pipe(session->data))
		return 0;
	pr_err("These samples have no held locks. Record with --held-locks.\n");
	return -EINVAL;
}

static struct list_head *bucket_of(struct held_locks_join *join, u64 time)
{
	if (!join->waiting) {
		join->waiting = calloc(1 << HASH_BITS, sizeof(*join->waiting));
		for (int i = 0; join->waiting && i < 1 << HASH_BITS; i++)
			INIT_LIST_HEAD(&join->waiting[i]);
	}
	return join->waiting ? &join->waiting[hash_64(time, HASH_BITS)] : NULL;
}

/* Or NULL if @data is no whole list, or memory runs out. Raw data is not aligned. */
static struct held_locks *decode(struct held_locks_join *join, const void *data, size_t size)
{
	struct held_locks_record record;
	struct held_locks *list;

	if (size < HEADER_SIZE)
		return NULL;
	memcpy(&record, data, min(size, sizeof(record)));
	if (record.format != HELD_LOCKS_FORMAT || record.nr > LOCK_MAX_HELD ||
	    size < HEADER_SIZE + record.nr * sizeof(*record.locks))
		return NULL;

	list = malloc(sizeof(*list) + record.nr * sizeof(*list->locks));
	join->out_of_memory |= !list;
	if (!list)
		return NULL;
	*list = (struct held_locks){ .time = record.time, .cpu = record.cpu, .tid = record.tid };
	for (int i = 0; i < record.nr; i++) {
		bool again = false;

		/* Hooks can have a stale entry further out for a lock that is held anew. */
		for (int j = i + 1; j < record.nr; j++)
			again |= record.locks[j].addr == record.locks[i].addr &&
				 record.locks[j].hold == record.locks[i].hold;
		if (!again && held_lock__decode(&list->locks[list->nr++], &record.locks[i],
						record.rt)) {
			join->out_of_memory = true;
			free(list);
			return NULL;
		}
	}
	return list;
}

/* Take over @list, which may be NULL. Marks go first, for list_for() to meet them first. */
static void keep(struct held_locks_join *join, struct held_locks *list)
{
	struct list_head *bucket = list ? bucket_of(join, list->time) : NULL;

	join->out_of_memory |= list && !bucket;
	if (!bucket)
		free(list);
	else if (list->nr == LOSS)
		list_add(&list->node, bucket);
	else
		list_add_tail(&list->node, bucket);
}

static void mark_loss(struct held_locks_join *join, u64 time, u32 cpu)
{
	struct held_locks *mark = malloc(sizeof(*mark));

	join->out_of_memory |= !mark;
	if (mark)
		*mark = (struct held_locks){ .time = time, .cpu = cpu, .nr = LOSS };
	keep(join, mark);
}

/* The kernel writes PERF_RECORD_LOST with the first record that fits again, and its time. */
static void note_lost_record(struct perf_session *session, union perf_event *event)
{
	struct perf_sample sample;

	perf_sample__init(&sample, /*all=*/false);
	if (!evlist__parse_sample(session->evlist, event, &sample)) {
		session->held_locks->last_loss = sample.time;
		mark_loss(session->held_locks, sample.time, sample.cpu);
	}
	perf_sample__exit(&sample);
}

/* The first list that waits for such a sample, unless records were lost there and then. */
static struct held_locks *list_for(struct held_locks_join *join, u64 time, u32 cpu, u32 tid)
{
	struct list_head *bucket = bucket_of(join, time);
	struct held_locks *list;

	if (!bucket || join->out_of_memory)
		return NULL;
	list_for_each_entry(list, bucket, node) {
		if (list->time != time)
			continue;
		/* An event that does not sample the CPU gives -1. */
		if (list->nr == LOSS && (list->cpu == cpu || list->cpu == (u32)-1))
			return NULL;
		if (list->cpu == cpu && list->tid == tid)
			return list;
	}
	return NULL;
}

/* If @event, which has not been sorted yet, is a list: keep it, and return true. */
bool held_locks__take_list(struct perf_session *session, union perf_event *event)
{
	struct held_locks_join *join = session->held_locks;
	struct held_locks *list = NULL;
	struct perf_sample sample;
	struct evsel *evsel;

	if (!has_lists(session))
		return false;
	if (event->header.type == PERF_RECORD_LOST)
		note_lost_record(session, event);
	if (event->header.type != PERF_RECORD_SAMPLE)
		return false;
	evsel = evlist__event2evsel(session->evlist, event);
	if (!evsel || !evsel__is_held_locks(evsel))
		return false;

	perf_sample__init(&sample, /*all=*/false);
	if (!evsel__parse_sample(evsel, event, &sample))
		list = decode(join, sample.raw_data, sample.raw_size);
	/*
	 * A second list of one time, just after a loss: the clock can have moved on before
	 * that was reported. And a buffer that overwrites itself reports none.
	 */
	if (list && (sample.time == join->last_loss || join->overwrites) &&
	    list_for(join, list->time, list->cpu, list->tid))
		mark_loss(join, list->time, list->cpu);
	perf_sample__exit(&sample);

	keep(join, list);
	return !dump_trace;
}

/* Set @sample->held_locks until held_locks__detach(). It stays NULL if the list was lost. */
void held_locks__attach(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample)
{
	struct held_locks_join *join = session->held_locks;

	sample->held_locks = NULL;
	if (event->header.type != PERF_RECORD_SAMPLE || !join)
		return;
	if (has_lists(session))
		sample->held_locks = list_for(join, sample->time, sample->cpu, sample->tid);
	if (sample->held_locks)
		list_del(&sample->held_locks->node);
	else
		join->unknown++;
}

void held_locks__detach(struct perf_sample *sample)
{
	zfree(&sample->held_locks);
}

static const char *why_unknown(const struct held_locks_join *join)
{
	if (!join->recorded)
		return "record with --held-locks";
	if (join->out_of_memory)
		return "perf ran out of memory for them";
	if (join->last_loss)
		return "their lists were lost to a full buffer (see -m)";
	if (join->overwrites)
		return "their lists were overwritten";
	return "their event has no lists, or their CPU had been offline";
}

void held_locks__finish(struct perf_session *session)
{
	struct held_locks_join *join = session->held_locks;
	struct held_locks *list, *next;

	if (!join)
		return;
	if (join->required && join->unknown && !dump_trace)
		fprintf(stderr, "The held locks of %" PRIu64 " samples are unknown: %s.\n",
			join->unknown, why_unknown(join));
	for (int i = 0; join->waiting && i < 1 << HASH_BITS; i++) {
		list_for_each_entry_safe(list, next, &join->waiting[i], node)
			free(list);
	}
	free(join->waiting);
	zfree(&session->held_locks);
}
