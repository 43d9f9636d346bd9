// SPDX-License-Identifier: GPL-2.0
/* Hands the table's counts to perf stat's printing code, one cgroup at a time, or to a file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/cgroup.h"
#include "util/counts.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/pmu.h"
#include "util/printable.h"
#include "util/stat.h"
#include "util/tool_pmu.h"

#include "state.h"

/* What has the counts of @evsel for @cgroup. Those of a tool event are the same for all. */
static struct counted_cgroup *holder_of(struct shared_counters *shared,
					struct counted_cgroup *cgroup, struct evsel *evsel)
{
	return evsel__is_tool(evsel) ? cgroup_table__find_row(&shared->tools, 0)->cgroup : cgroup;
}

/* The unscaled count of one event and CPU of @cgroup, in this run or in this @interval. */
static struct perf_counts_values count_of(struct shared_counters *shared,
					  struct counted_cgroup *cgroup, struct evsel *evsel,
					  int cpu_idx, bool interval)
{
	int cell = cgroup_table__cell(&shared->table, evsel->core.idx, cpu_idx);
	struct cgroup_count count;

	count = counted_cgroup__count(holder_of(shared, cgroup, evsel), cell, interval);
	return (struct perf_counts_values){ .val = count.val, .ena = count.ena, .run = count.run };
}

/* The same, scaled and added up over the CPUs. */
static u64 sum_of(struct shared_counters *shared, struct counted_cgroup *cgroup,
		  struct evsel *evsel, bool interval)
{
	u64 sum = 0;

	for (int idx = 0; idx < evsel__nr_cpus(evsel); idx++) {
		struct perf_counts_values count = count_of(shared, cgroup, evsel, idx, interval);

		perf_counts_values__scale(&count, shared->config->scale, NULL);
		sum += count.val;
	}
	return sum;
}

/* Add this run to the statistics of @cgroup. If it is new, it counted 0 in the earlier runs. */
static void add_run(struct shared_counters *shared, struct counted_cgroup *cgroup)
{
	struct evsel *evsel;

	if (!cgroup->runs)
		cgroup->runs = calloc(shared->table.nr_events, sizeof(*cgroup->runs));
	if (!cgroup->runs) {
		pr_err("Not enough memory to average a cgroup's runs. Its last run is shown.\n");
		return;
	}
	evlist__for_each_entry(shared->evlist, evsel) {
		struct stats *runs = &cgroup->runs[evsel->core.idx];

		/* Zeroed statistics are those of any number of zeros. */
		if (!runs->n)
			runs->n = shared->nr_runs;
		if (!evsel->err)
			update_stats(runs, sum_of(shared, cgroup, evsel, /*interval=*/false));
	}
}

/* For -r. perf stat averages only the sums over all CPUs, and otherwise shows the last run. */
void shared_counters__end_run(struct shared_counters *shared)
{
	struct perf_stat_config *config = shared->config;
	struct counted_cgroup *cgroup;

	if (config->run_count == 1 || config->aggr_mode != AGGR_GLOBAL ||
	    (config->interval && !config->summary))
		return;
	cgroup_table__for_each(&shared->table, cgroup)
		add_run(shared, cgroup);
	cgroup_table__for_each(&shared->tools, cgroup)
		add_run(shared, cgroup);
	shared->nr_runs++;
}

/* Make the events look as if they had counted for @cgroup alone. */
static void load(struct shared_counters *shared, struct counted_cgroup *cgroup)
{
	struct perf_stat_config *config = shared->config;
	struct evsel *evsel;

	evlist__reset_stats(shared->evlist);
	/* The table has taken the differences between intervals. */
	evlist__reset_prev_raw_counts(shared->evlist);
	evlist__for_each_entry(shared->evlist, evsel) {
		struct stats *runs = holder_of(shared, cgroup, evsel)->runs;

		/* Without this, an event that could not be read would seem to have counted 0. */
		evsel->counts->scaled = evsel->err ? -1 : 0;
		if (evsel->err)
			continue;
		for (int idx = 0; idx < evsel__nr_cpus(evsel); idx++)
			*perf_counts(evsel->counts, idx, 0) = count_of(shared, cgroup, evsel, idx,
								       config->interval);
		if (perf_stat_process_counter(config, evsel))
			pr_warning("failed to process counter %s\n", evsel__name(evsel));
		if (!runs)
			continue;
		evsel->stats->res_stats = runs[evsel->core.idx];
		/* perf stat rounds the mean down, and that of 100, 0, 0 and 0 is 24.99999... */
		evsel->stats->res_stats.mean += 1e-6;
	}
	if (cgroup->runs)
		evlist__copy_res_stats(config, shared->evlist);
	perf_stat_merge_counters(config, shared->evlist);
	perf_stat_process_percore(config, shared->evlist);
}

static bool has_counts(struct evsel *evsel)
{
	return !evsel->err && !evsel__is_tool(evsel);
}

/* The size by which --cgroup-top ranks: what is shown for the first event that has counts. */
static u64 size_of(struct shared_counters *shared, struct counted_cgroup *cgroup)
{
	struct evsel *evsel;

	evlist__for_each_entry(shared->evlist, evsel) {
		if (!has_counts(evsel))
			continue;
		if (cgroup->runs)
			return avg_stats(&cgroup->runs[evsel->core.idx]);
		return sum_of(shared, cgroup, evsel, shared->config->interval);
	}
	return 0;
}

static char *printable_path(const char *path, const struct perf_stat_config *config)
{
	if (config->csv_output)
		return printable_field(path, config->csv_sep);
	return printable_name(path, config->json_output, NULL);
}

/* In place of evlist__print_counters(), whose arguments these are. */
void shared_counters__print(struct shared_counters *shared, struct target *target,
			    struct timespec *ts, int argc, const char **argv)
{
	struct perf_stat_config *config = shared->config;
	char *top_name = shared->top->name;
	struct counted_cgroup *cgroup;
	struct ranked_cgroup *chosen;
	size_t nr = 0, i;

	mutex_lock(&shared->lock);
	chosen = calloc(shared->table.nr_cgroups, sizeof(*chosen));
	cgroup_table__for_each(&shared->table, cgroup) {
		if (chosen)
			chosen[nr++] = (struct ranked_cgroup){
				cgroup, config->cgroup_top > 0 ? size_of(shared, cgroup) : 0
			};
	}
	nr = chosen ? ranked_cgroups__top(chosen, nr, max(config->cgroup_top, 0)) : 0;

	for (i = 0; i < nr; i++) {
		shared->top->name = printable_path(chosen[i].cgroup->path, config);
		if (!shared->top->name)
			break;
		load(shared, chosen[i].cgroup);
		config->omit_header = i > 0;
		config->omit_footer = i + 1 < nr;
		evlist__print_counters(shared->evlist, config, target, ts, argc, argv);
		free(shared->top->name);
	}
	if (!chosen || i < nr)
		pr_err("Not enough memory to print the counts of all cgroups.\n");
	shared->top->name = top_name;
	cgroup_table__end_interval(&shared->table);
	cgroup_table__end_interval(&shared->tools);
	mutex_unlock(&shared->lock);
	free(chosen);
}

/* Replace the file of --prometheus, under the lock. Return 0 or an error. */
int shared_counters__write_metrics(struct shared_counters *shared)
{
	struct cgroup_metrics_event *events = calloc(shared->table.nr_events, sizeof(*events));
	const struct cgroup_metrics metrics = {
		.table = &shared->table,
		.events = events,
		.top = max(shared->config->cgroup_top, 0),
		.losses = shared->losses,
	};
	struct evsel *evsel;
	int err = 0;

	if (!events)
		return -ENOMEM;
	evlist__for_each_entry(shared->evlist, evsel) {
		const struct perf_pmu *pmu = evsel__find_pmu(evsel);
		char **label = &shared->labels[evsel->core.idx];

		if (!evsel->supported || !has_counts(evsel))
			continue;
		*label = *label ?: strdup(evsel__name(evsel));
		if (!*label)
			err = -ENOMEM;
		events[evsel->core.idx].name = *label;
		events[evsel->core.idx].pmu = pmu ? pmu->name : "";
	}
	err = err ?: cgroup_metrics__write(&metrics, shared->config->prometheus, shared->file_mode);
	free(events);
	return err;
}
