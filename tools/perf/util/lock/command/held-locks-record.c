// SPDX-License-Identifier: GPL-2.0
/* perf record --held-locks: adds the bpf-output event that the lists of held locks go to. */
#include <errno.h>
#include <linux/stringify.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/record.h"
#include "util/lock/run/program.h"
#include "util/lock/run/run.h"

#include "filter-option.h"
#include "held-locks.h"

#define LIST_EVENT	"bpf-output/config1=" __stringify(HELD_LOCKS_FORMAT) \
			",name=held-locks,period=1,no-inherit,call-graph=no,branch_type=no,"

/* Add the output event for those events of @evlist whose overwrite mode equals @overwrite. */
static int add_list_event(struct evlist *evlist, struct record_opts *opts, bool overwrite)
{
	struct evsel *evsel;
	bool needed = false;

	evlist__for_each_entry(evlist, evsel) {
		needed |= evsel__writes_lists(evsel) &&
			  evsel__will_overwrite(evsel, opts) == overwrite;
	}
	if (!needed)
		return 0;
	if (parse_event(evlist, overwrite ? LIST_EVENT "overwrite/" : LIST_EVENT "no-overwrite/"))
		return -EINVAL;

	/* BPF writes only to an event of its own CPU, which must be enabled whenever BPF runs. */
	evlist__last(evlist)->core.system_wide = true;
	evlist__last(evlist)->immediate = true;
	evlist__last(evlist)->serves_filters = true;
	return 0;
}

/* Call this once the events are known, and before filter_option__start(). */
int held_locks__prepare_record(struct record_opts *opts, struct evlist *evlist)
{
	if (!opts->held_locks)
		return 0;
	if (!filter_option__run(evlist))
		return -ENOMEM;
	if (opts->target.per_thread) {
		pr_err("--held-locks needs a buffer for each CPU. Leave --per-thread out.\n");
		return -EINVAL;
	}
	/* A list is joined to its sample by time, CPU and thread. */
	opts->sample_time = true;
	opts->sample_time_set = true;
	opts->sample_cpu = true;

	/* A list goes to the same ring as its sample, and so lasts no longer. */
	return lock_query__add_lists(&evlist__lock_run(evlist)->query, "--held-locks") ?:
	       add_list_event(evlist, opts, false) ?: add_list_event(evlist, opts, true);
}
