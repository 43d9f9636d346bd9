// SPDX-License-Identifier: GPL-2.0
/* perf report --page-sizes: finds the mapping that a sample's data address is in. */
#include "util/addr_location.h"
#include "util/dso.h"
#include "util/evsel.h"
#include "util/map.h"
#include "util/sample.h"
#include "util/thread.h"
#include "util/vdso.h"

#include "data-folio.h"

/* page-faults is not one of these. It fires before the folio that the fault brings in is there. */
static bool counts_finished_faults(struct evsel *evsel)
{
	return evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS_MIN) ||
	       evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS_MAJ);
}

/* Add @sample to @summary, if @evsel samples folios. */
int data_folio__summarise(struct folio_summary *summary, struct evsel *evsel, struct thread *thread,
			  struct perf_sample *sample)
{
	struct folio_sample found = {
		.event = evsel->core.idx,
		.event_name = evsel__name(evsel),
		.pid = sample->pid,
		.tid = thread__tid(thread),
		.comm = thread__comm_str(thread),
		.mapping = "[unknown]",
		.addr = sample->addr,
		.page_size = sample->data_page_size,
		.folio = sample->data_folio,
		.faults = counts_finished_faults(evsel) ? sample->period : 0,
	};
	struct addr_location al;
	int err;

	if (!(evsel->core.attr.sample_type & PERF_SAMPLE_DATA_FOLIO))
		return 0;

	/* The kernel touches user memory too, so the sample's own mode does not tell. */
	addr_location__init(&al);
	if (!sample->addr) {
		found.mapping = "[no address]";
	} else if ((s64)sample->addr < 0) {
		found.mapping = "[kernel]";
	} else if (thread__find_map(thread, PERF_RECORD_MISC_USER, sample->addr, &al)) {
		/* The long name of the vDSO is that of a temporary copy. */
		found.mapping = dso__is_vdso(map__dso(al.map)) ? VDSO__MAP_NAME :
				dso__long_name(map__dso(al.map));
		found.start = map__start(al.map);
		found.end = map__end(al.map);
	}
	err = folio_summary__add(summary, &found);
	addr_location__exit(&al);
	return err;
}
