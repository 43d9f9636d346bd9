// SPDX-License-Identifier: GPL-2.0
/* perf record --held-locks: the event that the filters write their lists to. */
#include <errno.h>
#include <linux/stringify.h>

#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/record.h"
#include "util/bpf-filter-load.h"
#include "util/lock-filter/lock-filter.h"

#include "held-locks.h"

#define LIST_EVENT	"bpf-output/config1=" __stringify(HELD_LOCKS_FORMAT) \
			",name=held-locks,period=1,no-inherit,call-graph=no,branch_type=no/"

/* Call this once the events are known, and before filter_option__start(). */
int held_locks__prepare_record(struct record_opts *opts, struct evlist *evlist)
{
	if (!opts->held_locks)
		return 0;
	if (opts->target.per_thread) {
		pr_err("--held-locks needs a buffer for each CPU. Leave --per-thread out.\n");
		return -EINVAL;
	}
	if (lock_terms__add_for_lists() || parse_event(evlist, LIST_EVENT))
		return -EINVAL;

	/* BPF writes only to an event of its own CPU, and must find it on whenever it runs. */
	evlist__last(evlist)->core.system_wide = true;
	evlist__last(evlist)->immediate = true;
	/* These join a list to its sample. */
	opts->sample_time = true;
	opts->sample_time_set = true;
	opts->sample_cpu = true;
	return 0;
}

/* Call this once the events are open, and before they are enabled. */
int held_locks__connect(struct evlist *evlist)
{
	struct evsel *output, *evsel;

	evlist__for_each_entry(evlist, output) {
		if (!evsel__is_held_locks(output))
			continue;
		evlist__for_each_entry(evlist, evsel) {
			if (perf_bpf_filter__write_lists_to(evsel, output)) {
				pr_err("--held-locks: cannot give %s its output: %m\n",
				       evsel__name(evsel));
				return -EINVAL;
			}
		}
		lock_tracker__in_use();
	}
	return 0;
}
