// SPDX-License-Identifier: GPL-2.0
/*
 * --filter in the commands that sample, which are perf record and perf top. Their options give
 * the evlist a struct lock_run. In any other command it has none, and lock terms are refused.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <subcmd/parse-options.h>

#include "ui/ui.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/lock/run/entries.h"
#include "util/lock/run/program.h"
#include "util/lock/run/run.h"
#include "util/compat-6.12.h"

#include "filter-option.h"

/* The run of @evlist, which is made on first use; or NULL if memory runs out. */
struct lock_run *filter_option__run(struct evlist *evlist)
{
	if (!evlist__lock_run(evlist))
		evlist__set_lock_run(evlist, lock_run__new());
	return evlist__lock_run(evlist);
}

/* Like parse_filter(), but allows lock terms, and a filter for the default event. */
int parse_sample_filter(const struct option *opt, const char *str, int unset)
{
	struct evlist *evlist = *(struct evlist **)opt->value;
	struct lock_run *run = filter_option__run(evlist);
	const char **more;

	if (!str || !run)
		return -EINVAL;
	if (evlist__nr_entries(evlist))
		return parse_filter(opt, str, unset);

	more = reallocarray(run->early_filters, run->nr_early_filters + 1, sizeof(*more));
	if (!more)
		return -ENOMEM;
	run->early_filters = more;
	run->early_filters[run->nr_early_filters++] = str;
	return 0;
}

int parse_lock_hooks(const struct option *opt, const char *str __maybe_unused, int unset)
{
	struct lock_run *run = filter_option__run(*(struct evlist **)opt->value);

	if (!run)
		return -ENOMEM;
	run->plan.no_tracker = !unset;
	return 0;
}

static bool any_name(void *event __maybe_unused, const char *name __maybe_unused)
{
	return true;
}

/* The first lock term in @str, whose other tests may have any syntax; or NULL. */
static const char *find_lock_term(const char *str)
{
	struct filter_error ignored;
	struct filter_tree tree;

	filter_tree__parse(&tree, str ?: "", &(struct filter_fields){ .has = any_name }, &ignored);
	filter_tree__exit(&tree);
	return tree.first_lock;
}

static int wrong_command(const char *term)
{
	pr_err("%.*s() filters samples, so it works only in perf record and perf top.\n",
	       (int)lock_word__length(term), term);
	return -EINVAL;
}

/* Refuse a lock term in a command that would not answer it. @evlist may be NULL. */
int filter_option__check_command(struct evlist *evlist, const char *str)
{
	const char *term = evlist && evlist__lock_run(evlist) ? NULL : find_lock_term(str);

	return term ? wrong_command(term) : 0;
}

/* Refuse a lock term for @evsel, which takes address filters. */
int filter_option__check_address_filter(struct evsel *evsel, const char *str)
{
	const char *term = find_lock_term(str);

	if (!term)
		return 0;
	pr_err("%.*s() does not work on %s, whose filters are address ranges.\n"
	       "Use an event that takes samples.\n", (int)lock_word__length(term), term,
	       evsel__name(evsel));
	return -EINVAL;
}

/* Is there a test in @str that the kernel's own filter cannot do for the tracepoint @evsel? */
bool filter_option__needs_bpf(struct evsel *evsel, const char *str)
{
	struct filter_error ignored;
	struct filter_tree tree;

	evsel__parse_filter(evsel, str, &tree, &ignored);
	filter_tree__exit(&tree);
	return tree.first_bpf;
}

/* Print @error, and below it the filter @str with a caret under the place. */
static void show_error(const char *str, const struct filter_error *error)
{
	int column = error->at - str + 1;
	char *line = strdup(str);

	/* A tab or a newline would move the text away from the caret. */
	for (char *c = line; c && *c; c++) {
		if (isspace(*c))
			*c = ' ';
	}
	pr_err("filter, column %d: %s.\n  %s\n  %*s\n", column, error->message, line ?: str,
	       column, "^");
	free(line);
}

/* Add a filter that needs BPF to @evsel, or show what is wrong with it and where. */
int filter_option__add(struct evsel *evsel, const char *str)
{
	struct lock_run *run = evlist__lock_run(evsel->evlist);
	struct filter_error error;
	struct filter_tree tree;
	int err = evsel__parse_filter(evsel, str, &tree, &error);

	if (!run && tree.first_lock) {
		err = wrong_command(tree.first_lock);
	} else if (!run && evsel->core.attr.type == PERF_TYPE_TRACEPOINT) {
		pr_err("%s has no field '%.*s'. As a test of samples, that works only in perf record and perf top.\n",
		       evsel__name(evsel), filter__name_length(tree.first_bpf), tree.first_bpf);
		err = -EINVAL;
	} else {
		err = err ?: evsel__add_filter(evsel, str, &tree, run ? &run->query : NULL, &error);
		if (err)
			show_error(str, &error);
	}
	filter_tree__exit(&tree);
	return err;
}

/* Give the filters that came before any event to the default one, which is all that @evlist has. */
int filter_option__set_default(struct evlist *evlist)
{
	const struct option opt = { .value = &evlist };
	struct lock_run *run = evlist__lock_run(evlist);
	struct evsel *evsel;
	int err = 0;

	if (!run)
		return 0;
	/* With several kinds of core there is one for each, and a filter must reach them all. */
	evlist__for_each_entry(evlist, evsel)
		evsel->cmdline_group_boundary = evsel == evlist__last(evlist);
	for (int i = 0; !err && i < run->nr_early_filters; i++)
		err = parse_filter(&opt, run->early_filters[i], 0);
	run->nr_early_filters = 0;
	return err ? -EINVAL : 0;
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
	struct lock_run *run = evlist__lock_run(evlist);
	int err = -EINVAL;

	if (!run)
		return 0;
	if (run->nr_early_filters)
		pr_err("--filter '%s' comes before its event. Put it after the -e that it is for.\n",
		       run->early_filters[0]);
	else
		err = lock_run__start(evlist, opts);
	if (err)
		filter_option__finish(evlist);
	return err;
}

/* Call this in perf record before the events are opened. */
int filter_option__watch_cpus(struct evlist *evlist)
{
	return evlist__lock_run(evlist) ? lock_hotplug__watch(evlist) : 0;
}

/* Call this in perf record once the events are open, and before they are enabled. */
int filter_option__connect(struct evlist *evlist)
{
	return evlist__lock_run(evlist) ? perf_bpf_filter__connect(evlist) : 0;
}

/* Call this from the main loop of perf record. */
void filter_option__check_cpus(struct evlist *evlist)
{
	if (evlist__lock_run(evlist) && evlist__lock_run(evlist)->hotplug)
		lock_hotplug__process(evlist__lock_run(evlist)->hotplug);
}

/* Call this when sampling has ended, while the events are still there. */
void filter_option__note_losses(struct evlist *evlist)
{
	if (evlist__lock_run(evlist))
		lock_run__note_event_losses(evlist);
}

/* Say what the filters of @evlist have missed, and take them off. */
void filter_option__finish(struct evlist *evlist)
{
	if (evlist__lock_run(evlist))
		lock_run__finish(evlist__lock_run(evlist));
	evlist__set_lock_run(evlist, NULL);
}

/* atexit() passes no argument. */
static struct lock_run *run_at_exit;

static void finish_without_browser(void)
{
	/* The TUI and its mutex are gone, but messages would still be sent to the TUI. */
	use_browser = 0;
	lock_run__finish(run_at_exit);
}

/* In place of filter_option__finish(), for a command that must leave its browser first. */
void filter_option__finish_at_exit(struct evlist *evlist)
{
	run_at_exit = evlist__lock_run(evlist);
	if (run_at_exit)
		atexit(finish_without_browser);
}
