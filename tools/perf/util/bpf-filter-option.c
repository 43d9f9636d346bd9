// SPDX-License-Identifier: GPL-2.0
/* The life of --filter in the commands that sample: perf record and perf top. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <subcmd/parse-options.h>

#include "ui/ui.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/strbuf.h"
#include "util/bpf-filter-expr.h"
#include "util/bpf-filter-load.h"
#include "util/bpf-filter-option.h"
#include "util/bpf-filter-split.h"
#include "util/lock-filter/lock-filter.h"

/* The command will call filter_option__start(). */
static bool sampling;

/* The filters that came before any event. They point into argv. */
static const char **early;
static int nr_early;

/* Like parse_filter(), but allows lock terms, and a filter for the default event. */
int parse_sample_filter(const struct option *opt, const char *str, int unset)
{
	struct evlist *evlist = *(struct evlist **)opt->value;
	const char **more;

	if (!str)
		return -EINVAL;
	sampling = true;
	if (evlist->core.nr_entries)
		return parse_filter(opt, str, unset);

	more = reallocarray(early, nr_early + 1, sizeof(*early));
	if (!more)
		return -ENOMEM;
	early = more;
	early[nr_early++] = str;
	return 0;
}

int parse_lock_hooks(const struct option *opt __maybe_unused, const char *str __maybe_unused,
		     int unset)
{
	lock_tracker__force_hooks = !unset;
	return 0;
}

static int name_length(const char *term)
{
	return strcspn(term, " \t\n(=!<>&");
}

/* Is there a test in @str that the kernel's own filter cannot do for the tracepoint @evsel? */
bool filter_option__needs_bpf(struct evsel *evsel, const char *str)
{
	return filter__find_bpf_term(evsel, str);
}

/* Refuse a lock term in a command that would not answer it. */
int filter_option__check_command(const char *str)
{
	const char *term = sampling ? NULL : filter__find_lock_term(str);

	if (!term)
		return 0;
	pr_err("%.*s() filters samples, so it works only in perf record and perf top.\n",
	       name_length(term), term);
	return -EINVAL;
}

/* Refuse a lock term for @evsel, which takes address filters. */
int filter_option__check_address_filter(struct evsel *evsel, const char *str)
{
	const char *term = filter__find_lock_term(str);

	if (!term)
		return 0;
	pr_err("%.*s() does not work on %s, whose filters are address ranges.\n"
	       "Use an event that takes samples.\n", name_length(term), term, evsel__name(evsel));
	return -EINVAL;
}

/* Add a filter that needs BPF to @evsel, or show what is wrong with it and where. */
int filter_option__add(struct evsel *evsel, const char *str)
{
	struct filter_error error;
	int column, err;
	char *line;

	if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT && !sampling) {
		const char *term = filter__find_bpf_term(evsel, str);

		pr_err("%s has no field '%.*s'. As a test of samples, that works only in perf record and perf top.\n",
		       evsel__name(evsel), name_length(term), term);
		return -EINVAL;
	}
	if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
		err = filter__split(evsel, str, &error);
	else
		err = perf_bpf_filter__parse_expr(&evsel->bpf_filters, str, &error);
	if (!err)
		return 0;

	/* Keep the caret under its column. */
	line = strdup(str);
	for (char *c = line; c && *c; c++) {
		if (isspace(*c))
			*c = ' ';
	}
	column = error.at - str + 1;
	pr_err("filter, column %d: %s.\n  %s\n  %*s\n", column, error.message, line ?: str,
	       column, "^");
	free(line);
	return -EINVAL;
}

/* Give the early filters to the default event, which is all that @evlist has. */
int filter_option__set_default(struct evlist *evlist)
{
	const struct option opt = { .value = &evlist };
	int err = 0;

	for (int i = 0; !err && i < nr_early; i++)
		err = parse_filter(&opt, early[i], 0);
	zfree(&early);
	nr_early = 0;
	return err ? -EINVAL : 0;
}

/* Some hardware writes its data without going past the filter. */
static int filter_every_sample(struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->core.attr;

	if (evsel__is_aux_event(evsel)) {
		pr_err("lock_held() does not work on %s, whose trace goes past BPF.\n"
		       "Use an event that takes samples.\n", evsel__name(evsel));
		return -EINVAL;
	}
	/* Intel batches precise samples, unless the event counts them towards a wake-up. */
	if ((attr->precise_ip || evsel->precise_max) && !attr->wakeup_events)
		attr->wakeup_events = INT_MAX;
	return 0;
}

/* With :S, a sample stands for all that has been counted since the last one that was kept. */
static int check_sample_read(struct evsel *evsel)
{
	if (!evsel->sample_read || list_empty(&evsel->bpf_filters))
		return 0;
	pr_err("%s: with :S, what is counted up to a sample that the filter drops goes to the next one that it keeps.\n"
	       "Leave :S out, so that each event takes samples of its own.\n", evsel__name(evsel));
	/* Without a lock term this is upstream's filter, and gets only the warning. */
	return perf_bpf_filter__names_lock(evsel) ? -EINVAL : 0;
}

/**
 * filter_option__start - load the filters of @evlist, and start what their lock terms need
 * @evlist: which is not open yet
 * @opts: of perf record, or NULL in another command
 *
 * This can take seconds. Call it before any output file is touched, and before the threads
 * of a target are listed, as those that start in the meantime would be missed.
 *
 * Return: 0, or an error that has been reported.
 */
int filter_option__start(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel;
	int err;

	if (nr_early) {
		pr_err("--filter '%s' comes before its event. Put it after the -e that it is for.\n",
		       early[0]);
		return -EINVAL;
	}

	evlist__for_each_entry(evlist, evsel) {
		if (check_sample_read(evsel) ||
		    (perf_bpf_filter__has_lock_term(evsel) && filter_every_sample(evsel)))
			return -EINVAL;
	}
	err = lock_tracker__start();

	/* Other users may be served by the pinned program, which needs the events open. */
	evlist__for_each_entry(evlist, evsel) {
		if (err ||
		    (list_empty(&evsel->bpf_filters) && !perf_bpf_filter__writes_lists(evsel)))
			continue;
		if (evsel->core.attr.type == PERF_TYPE_TRACEPOINT)
			err = perf_bpf_filter__load_tracing(evsel, opts);
		else if (!geteuid() || perf_bpf_filter__has_lock_term(evsel))
			err = perf_bpf_filter__load(evsel);
	}
	if (err)
		filter_option__finish();
	return err;
}

/* Call this in perf record once the events are open, and before they are enabled. */
int filter_option__connect(struct evlist *evlist)
{
	return perf_bpf_filter__connect(evlist);
}

static struct strbuf report = STRBUF_INIT;

/* Call this while the events are still there. filter_option__finish() reports them. */
void filter_option__note_misses(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		unsigned long long misses = perf_bpf_filter__misses(evsel);

		if (evsel->unjudged_samples)
			strbuf_addf(&report,
				    "%s: perf dropped %llu samples that the filter may not have seen, as this kernel\n"
				    "  skips it while another task is preempted in it.\n",
				    evsel__name(evsel),
				    (unsigned long long)evsel->unjudged_samples);
		if (misses && !perf_bpf_filter__fails_open(evsel))
			strbuf_addf(&report,
				    "%s: the kernel dropped %llu samples without running the filter, as they\n"
				    "  came inside a BPF program, such as a lock hook, or a BPF map call.\n",
				    evsel__name(evsel), misses);
	}
}

void filter_option__finish(void)
{
	if (report.len)
		pr_warning("%s", report.buf);
	strbuf_release(&report);
	perf_bpf_filter__leave_tracepoints();
	lock_tracker__stop();
}

static void finish_without_browser(void)
{
	/* It has gone, and its lock with it, but messages would still be sent there. */
	use_browser = 0;
	filter_option__finish();
}

/* For a command with a browser, which has to leave the screen before the report. */
void filter_option__finish_at_exit(void)
{
	atexit(finish_without_browser);
}
