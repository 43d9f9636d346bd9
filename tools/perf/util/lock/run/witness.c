// SPDX-License-Identifier: GPL-2.0
/*
 * Drops the samples that the kernel kept without running their filter.
 *
 * Some kernels skip the program of a syscalls: tracepoint while another task of that CPU
 * is preempted in it, and keep the event. So there the program writes a witness whenever
 * it keeps one: a bpf-output sample, to the same CPU's ring. A sample goes into perf.data
 * only if a witness for its tracepoint came before it, with no context switch in between.
 * That is exact, because it takes a switch to get from a run of the program to a skip.
 * Witnesses, and the records of those switches, are left out of the file.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/stringify.h>
#include <linux/zalloc.h>
#include <perf/event.h>

#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/parse-events.h"
#include "util/record-edit.h"
#include "util/sample.h"
#include "util/compat-6.12.h"

#include "program.h"
#include "run.h"
#include "skel.h"

#define WITNESS_EVENT	"bpf-output/config1=" __stringify(FILTER_WITNESS_FORMAT)	\
			",name=filter-witness,period=1,no-inherit,no-overwrite,"	\
			"call-graph=no,branch_type=no/"

/**
 * struct witness_check - what is needed to match samples with witnesses
 * @editor: sees each record on its way to perf.data
 * @output: the event that witnesses are written to
 * @last: for each CPU, the tracepoint of the witness that came last, or 0 once that is used up
 */
struct witness_check {
	struct record_editor editor;
	struct evsel *output;
	u32 last[];
};

static bool writes_witnesses(struct evsel *evsel)
{
	struct sample_filter_bpf *skel = evsel ? evsel->bpf_skel : NULL;

	return skel && skel->rodata->witness;
}

/* The id of the tracepoint that @witness is for. */
static u32 tracepoint_in(union perf_event *witness, struct evsel *output)
{
	struct perf_sample sample;
	u32 id = 0;

	perf_sample__init(&sample, /*all=*/false);
	if (!evsel__parse_sample(output, witness, &sample) &&
	    sample.raw_size >= sizeof(id))
		id = *(u32 *)sample.raw_data;
	perf_sample__exit(&sample);
	return id;
}

static bool check_record(struct record_editor *editor, struct mmap *map, union perf_event *event)
{
	struct witness_check *check = container_of(editor, struct witness_check, editor);
	u32 *last = &check->last[map->core.cpu.cpu], type = event->header.type;
	struct evsel *evsel;
	bool judged;

	/* A loss or a switch voids the last witness. --switch-events gives either type. */
	if (type == PERF_RECORD_LOST || type == PERF_RECORD_SWITCH ||
	    type == PERF_RECORD_SWITCH_CPU_WIDE)
		*last = 0;
	if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_SWITCH_CPU_WIDE)
		return true;

	evsel = evlist__event2evsel(check->output->evlist, event);
	if (evsel == check->output) {
		if (type == PERF_RECORD_SAMPLE)
			*last = tracepoint_in(event, evsel);
		return false;
	}
	if (type != PERF_RECORD_SAMPLE || !writes_witnesses(evsel))
		return true;

	judged = *last == evsel->core.attr.config;
	*last = 0;
	if (!judged)
		__atomic_fetch_add(&evsel->unjudged_samples, 1, __ATOMIC_RELAXED);
	return judged;
}

static void free_check(struct record_editor *editor)
{
	free(container_of(editor, struct witness_check, editor));
}

/* Add the event for witnesses to @evlist, unless it is there. Errors are reported. */
int lock_witnesses__add(struct evlist *evlist)
{
	struct witness_check *check;

	if (evlist__lock_run(evlist)->tracing.has_witnesses)
		return 0;
	check = zalloc(sizeof(*check) + cpu__max_cpu().cpu * sizeof(*check->last));
	if (!check || parse_event(evlist, WITNESS_EVENT)) {
		pr_err("Cannot add the event by which a filter marks the samples that it has seen.\n");
		free(check);
		return -ENOMEM;
	}
	check->output = evlist__last(evlist);
	check->output->core.system_wide = true;
	check->output->immediate = true;
	check->output->serves_filters = true;
	check->output->core.attr.context_switch = 1;
	check->editor.edit = check_record;
	check->editor.free = free_check;
	record_editor__add(&check->editor, evlist);
	evlist__lock_run(evlist)->tracing.has_witnesses = true;
	return 0;
}
