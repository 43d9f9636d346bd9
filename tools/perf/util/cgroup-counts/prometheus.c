// SPDX-License-Identifier: GPL-2.0
/* See prometheus.h. Dashboards depend on the names of the metrics and of their labels. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/time64.h>
#include <sys/stat.h>

#include "util/printable.h"

#include "prometheus.h"
#include "table.h"

enum family { COUNT, ENABLED, RUNNING, LOSSES };

static const struct {
	const char *name;
	const char *help;
} families[] = {
	[COUNT] = { "perf_cgroup_events_total",
		    "Events in the cgroup and its descendants, not scaled for multiplexing." },
	[ENABLED] = { "perf_cgroup_time_enabled_seconds_total",
		      "CPU time of the cgroup and its descendants while the event was enabled." },
	[RUNNING] = { "perf_cgroup_time_running_seconds_total",
		      "The part of the time enabled in which the event had a counter." },
	[LOSSES] = { "perf_cgroup_losses_total",
		     "Cgroups, CPUs or intervals whose counts are incomplete, by cause." },
};

static const char * const causes[NR_CGROUP_LOSSES] = {
	[LOSS_FOLDED]	= "removed_unread",
	[LOSS_MERGED]	= "no_memory",
	[LOSS_UNNAMED]	= "unnamed",
	[LOSS_CPU]	= "cpu_online",
	[LOSS_READ]	= "read_failed",
	[LOSS_WRITE]	= "write_failed",
};

static void print_family(FILE *out, enum family family)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s counter\n", families[family].name,
		families[family].help, families[family].name);
}

/* One value that is not UTF-8 would make the collector reject the whole file. */
static int print_label(FILE *out, const char *before, const char *value)
{
	char *safe = printable_name(value, /*json=*/false, NULL);

	if (!safe)
		return -ENOMEM;
	fputs(before, out);
	for (const char *c = safe; *c; c++) {
		if (*c == '\\' || *c == '"')
			fputc('\\', out);
		fputc(*c, out);
	}
	free(safe);
	return 0;
}

/* The total of @family over all CPUs. */
static u64 total_of(const struct cgroup_table *table, const struct counted_cgroup *cgroup,
		    int event, enum family family)
{
	u64 sum = 0;

	for (int cpu_idx = 0; cpu_idx < table->nr_cpus; cpu_idx++) {
		const struct cgroup_count *count =
			&cgroup->cells[cgroup_table__cell(table, event, cpu_idx)].total;

		sum += family == COUNT ? count->val : family == ENABLED ? count->ena : count->run;
	}
	return sum;
}

static int print_series(const struct cgroup_metrics *metrics, FILE *out, enum family family,
			const struct counted_cgroup *cgroup, int event)
{
	u64 value = total_of(metrics->table, cgroup, event, family);

	/* A path starts with a slash here, as it does in /proc/PID/cgroup and for cAdvisor. */
	fputs(families[family].name, out);
	if (print_label(out, "{cgroup=\"/", cgroup->depth ? cgroup->path : "") ||
	    print_label(out, "\",event=\"", metrics->events[event].name) ||
	    print_label(out, "\",pmu=\"", metrics->events[event].pmu))
		return -ENOMEM;
	if (family == COUNT)
		fprintf(out, "\"} %" PRIu64 "\n", value);
	else
		fprintf(out, "\"} %" PRIu64 ".%09" PRIu64 "\n", (u64)(value / NSEC_PER_SEC),
			(u64)(value % NSEC_PER_SEC));
	return 0;
}

/* An event can be in several groups, but a series may be written only once. */
static bool is_written(const struct cgroup_metrics_event *events, int event)
{
	if (!events[event].name)
		return false;
	for (int i = 0; i < event; i++) {
		if (events[i].name && !strcmp(events[i].name, events[event].name) &&
		    !strcmp(events[i].pmu, events[event].pmu))
			return false;
	}
	return true;
}

/* Fill in @chosen, which has room for all cgroups, and return how many to write. */
static size_t choose(const struct cgroup_metrics *metrics, struct ranked_cgroup *chosen)
{
	const struct cgroup_table *table = metrics->table;
	struct counted_cgroup *cgroup;
	size_t nr = 0;
	int first = 0;

	while (first < table->nr_events && !metrics->events[first].name)
		first++;
	if (first == table->nr_events)
		return 0;
	cgroup_table__for_each(table, cgroup) {
		if (cgroup->nr_rows)
			chosen[nr++] = (struct ranked_cgroup){
				cgroup, total_of(table, cgroup, first, COUNT)
			};
	}
	return ranked_cgroups__top(chosen, nr, metrics->top);
}

/* Return 0 or -ENOMEM. An error of @out is left in it. */
int cgroup_metrics__print(const struct cgroup_metrics *metrics, FILE *out)
{
	struct ranked_cgroup *chosen = calloc(metrics->table->nr_cgroups + 1, sizeof(*chosen));
	size_t nr;
	int err = 0;

	if (!chosen)
		return -ENOMEM;
	nr = choose(metrics, chosen);
	for (enum family family = COUNT; family < LOSSES; family++) {
		print_family(out, family);
		for (int event = 0; event < metrics->table->nr_events; event++) {
			if (!is_written(metrics->events, event))
				continue;
			for (size_t i = 0; !err && i < nr; i++)
				err = print_series(metrics, out, family, chosen[i].cgroup, event);
		}
	}
	print_family(out, LOSSES);
	for (int loss = 0; loss < NR_CGROUP_LOSSES; loss++)
		fprintf(out, "%s{cause=\"%s\"} %" PRIu64 "\n", families[LOSSES].name, causes[loss],
			metrics->losses[loss]);
	free(chosen);
	return err;
}

/* Print to @fd and close it. */
static int write_to(const struct cgroup_metrics *metrics, int fd, mode_t mode)
{
	FILE *out = fchmod(fd, mode) ? NULL : fdopen(fd, "w");
	int err = out ? cgroup_metrics__print(metrics, out) : -errno;

	if (!out) {
		close(fd);
		return err;
	}
	if (!err && (fflush(out) || ferror(out)))
		err = -errno ?: -EIO;
	return fclose(out) ? err ?: -errno : err;
}

/*
 * Replace the file @path, so that a reader gets all of the old one or all of the new. On an error,
 * which is returned, the old one stays. The collector reads only names that end in .prom, and so
 * not the temporary file.
 */
int cgroup_metrics__write(const struct cgroup_metrics *metrics, const char *path, mode_t mode)
{
	char *temporary;
	int fd, err;

	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		return -ENOMEM;
	fd = mkostemp(temporary, O_CLOEXEC);
	err = fd < 0 ? -errno : write_to(metrics, fd, mode);
	if (!err && rename(temporary, path))
		err = -errno;
	if (err && fd >= 0)
		unlink(temporary);
	free(temporary);
	return err;
}
