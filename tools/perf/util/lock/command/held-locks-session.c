// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a perf_session deliver each list of held locks with its sample. A list is recorded as a
 * sample of its own, with a later timestamp, so it is taken out before the records are sorted.
 */
#include <inttypes.h>
#include <linux/zalloc.h>

#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/lock/report/join.h"
#include "util/compat-6.12.h"

#include "held-locks.h"

/**
 * struct held_locks_session - the lists of one session
 * @join: the lists that wait for their samples
 * @nr_evsels: the number of events when @recorded was worked out; a pipe brings them late
 * @recorded: the session has an event whose samples are lists
 * @required: the user asked to see held locks
 * @unknown: the samples that found no list
 */
struct held_locks_session {
	struct held_join join;
	int nr_evsels;
	bool recorded;
	bool required;
	u64 unknown;
};

/* Is @evsel the event whose samples are lists? */
bool evsel__is_held_locks(const struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;

	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
	       attr->config1 == HELD_LOCKS_FORMAT;
}

static bool has_lists(struct perf_session *session)
{
	struct held_locks_session *lists = session->held_locks;
	struct evsel *evsel;

	if (lists && lists->nr_evsels != evlist__nr_entries(session->evlist)) {
		lists->nr_evsels = evlist__nr_entries(session->evlist);
		evlist__for_each_entry(session->evlist, evsel) {
			lists->recorded |= evsel__is_held_locks(evsel);
			lists->join.overwrites |= evsel->core.attr.write_backward;
		}
	}
	return lists && lists->recorded;
}

/*
 * From now on @session delivers lists with their samples, and not as samples of their own.
 * Every session that reads a file calls this. One that copies the file undoes it first, with
 * held_locks__finish().
 */
int held_locks__join(struct perf_session *session)
{
	session->held_locks = zalloc(sizeof(*session->held_locks));
	return session->held_locks ? 0 : -ENOMEM;
}

/* If @required, fail if @session has no lists, and report at its end the samples that lack one. */
int held_locks__require(struct perf_session *session, bool required)
{
	session->held_locks->required = required;
	if (!required || has_lists(session) || perf_data__is_pipe(session->data))
		return 0;
	pr_err("These samples have no held locks. Record with --held-locks.\n");
	return -EINVAL;
}

/* Look at @event before it is sorted. Return true if it is a list, and is not to be delivered. */
bool held_locks__take_list(struct perf_session *session, union perf_event *event)
{
	bool lost = event->header.type == PERF_RECORD_LOST;
	struct perf_sample sample;
	struct evsel *evsel;

	if (!has_lists(session) || !(lost || event->header.type == PERF_RECORD_SAMPLE))
		return false;
	evsel = evlist__event2evsel(session->evlist, event);
	if (!evsel || !(lost || evsel__is_held_locks(evsel)))
		return false;

	perf_sample__init(&sample, /*all=*/false);
	if (!evsel__parse_sample(evsel, event, &sample)) {
		if (lost)
			held_join__add_loss(&session->held_locks->join, sample.time, sample.cpu);
		else
			held_join__add_list(&session->held_locks->join, sample.raw_data,
					    sample.raw_size, sample.time);
	}
	perf_sample__exit(&sample);
	return !lost && !dump_trace;
}

/* Set @sample->held_locks until held_locks__detach(). It stays NULL if the list was lost. */
void held_locks__attach(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample)
{
	struct held_locks_session *lists = session->held_locks;

	sample->held_locks = NULL;
	if (event->header.type != PERF_RECORD_SAMPLE || !lists)
		return;
	if (has_lists(session))
		sample->held_locks = held_join__take(&lists->join, sample->time, sample->cpu,
						     sample->tid);
	if (!sample->held_locks)
		lists->unknown++;
}

void held_locks__detach(struct perf_sample *sample)
{
	zfree(&sample->held_locks);
}

static const char *why_unknown(const struct held_locks_session *lists)
{
	if (!lists->recorded)
		return "record with --held-locks";
	if (lists->join.out_of_memory)
		return "perf ran out of memory for them";
	if (lists->join.last_loss)
		return "their lists were lost to a full buffer (see -m)";
	if (lists->join.overwrites)
		return "their lists were overwritten";
	return "their event has no lists, or their CPU had been offline";
}

/* Say how many samples had no list, and free the lists and the names of their locks. */
void held_locks__finish(struct perf_session *session)
{
	struct held_locks_session *lists = session->held_locks;

	if (!lists)
		return;
	if (lists->required && lists->unknown && !dump_trace)
		fprintf(stderr, "The held locks of %" PRIu64 " samples are unknown: %s.\n",
			lists->unknown, why_unknown(lists));
	held_join__exit(&lists->join);
	zfree(&session->held_locks);
}
