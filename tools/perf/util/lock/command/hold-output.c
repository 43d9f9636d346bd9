// SPDX-License-Identifier: GPL-2.0
/* Prints and saves the tables of perf lock hold, and says what is not in them. See hold.h. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/debug.h"
#include "util/lock/report/hold-file.h"

#include "hold.h"

/* The count goes between the two. */
static const struct {
	const char *what;
	const char *way_out;
} loss_messages[HOLD_NR_LOSSES] = {
	[HOLD_LOSS_RECORDS] = {
		"Samples, sleeps and holds lost, as they came faster than perf could read them",
		" Raise -m, or choose fewer locks with -L or -Y."
	},
	[HOLD_LOSS_SLEEPERS] = {
		"Sleeps not timed, as their task had no slot",
		" Start perf once the threads are there."
	},
	[HOLD_LOSS_LOCKS] = {
		"Locks left out of a sample or a sleep, as its task held over 16",
		" Choose fewer with -L or -Y."
	},
	[HOLD_LOSS_TARGETS] = {
		"New tasks not followed, as there was no room for them",
		" Use -G."
	},
	[HOLD_LOSS_RELEASED] = {
		"Sleeps not timed, as another task released their semaphore meanwhile",
		" Use --exact."
	},
	[HOLD_LOSS_SKIPPED] = {
		"Acquisitions and releases, of any lock, for which the kernel skipped our program",
		""
	},
	[HOLD_LOSS_UNLISTED] = {
		"Holds not seen, as they did not fit in a list of held locks",
		""
	},
	[HOLD_LOSS_UNENDED] = { "Holds left out, as their end was not seen", "" },
	[HOLD_LOSS_FOLDED] = { "Rows with little time that were folded into " HOLD_OTHER,
			       " Choose fewer with -L or -Y, or print sooner with -I." },
	[HOLD_LOSS_SUMS] = { "CPUs whose last short holds could not be read", "" },
	[HOLD_LOSS_GUESSED] = {
		"Read holds that another task ended, whose lengths may be mixed up",
		""
	},
	[HOLD_LOSS_REHOOKED] = {
		"Changes by another tracer to a hooked function, which hide the holds then waited for",
		" Start and stop other tracers of locks while perf is not running."
	},
};

static void show_new_losses(struct hold_output *output)
{
	for (int loss = 0; loss < HOLD_NR_LOSSES; loss++) {
		s64 count = output->run.losses[loss];

		if (loss == HOLD_LOSS_FOLDED)
			count = max(count, (s64)output->table.nr_folded);
		if (count > output->shown_losses[loss])
			pr_warning("%s: %" PRId64 ".%s\n", loss_messages[loss].what, count,
				   loss_messages[loss].way_out);
		output->shown_losses[loss] = count;
	}
}

static int print_header(struct hold_output *output)
{
	const struct hold_format *format = &output->format;

	if (format->json || (format->separator && (quiet || output->nr_tables)))
		return 0;
	if (format->separator)
		return hold_header__print_csv(format);
	if (output->interval)
		fprintf(format->printer.out, "%s# From %.3f s to %.3f s\n",
			output->nr_tables ? "\n" : "",
			(double)(format->start_ns - output->run.start_ns) / NSEC_PER_SEC,
			(double)(format->end_ns - output->run.start_ns) / NSEC_PER_SEC);
	if (!quiet)
		hold_header__print_text(format);
	return 0;
}

/* Save and print the table, which is of the time up to @end_ns, and start the next. */
int hold_output__flush(struct hold_output *output, s64 end_ns)
{
	struct hold_format *format = &output->format;
	struct lock_save *save = &output->save;
	int err = 0;

	format->end_ns = end_ns;
	if (save->file)
		lock_save__check(save, hold_file__write_table(save->file, &output->table,
							      format->start_ns, end_ns) ?:
				 hold_file__write_run(save->file, &output->run) ?:
				 fflush(save->file));
	if (hashmap__size(&output->table.rows)) {
		err = print_header(output) ?: hold_table__print(&output->table, format);
		output->nr_tables++;
	}
	format->start_ns = end_ns;
	if (err)
		return lock__error(HOLD, "out of memory.");
	err = lock_output__flush(format->printer.out);
	show_new_losses(output);
	return err;
}

/* The last table has been flushed. */
int hold_output__finish(struct hold_output *output)
{
	const struct hold_run *run = &output->run;
	int err = 0;

	if (!output->nr_tables && run->longer_than)
		pr_warning("No such lock was held for %s.\n",
			   lock_time__text(run->longer_than).text);
	else if (!output->nr_tables)
		pr_warning("%s\n", run->exact ? "No such lock was held." :
						"No sample found such a lock held.");
	if (!output->nr_tables && !output->interval)
		err = print_header(output) ?: lock_output__flush(output->format.printer.out);
	if (run->has_spinning && !run->exact)
		pr_warning("A lock that is held with interrupts off cannot be seen by samples. Use --exact for those.\n");
	if (output->nr_unaddressed)
		pr_warning("Rows left out, as they are of several locks and -L has an address: %llu. Save with -l.\n",
			   (unsigned long long)output->nr_unaddressed);
	err = picture_files__write(&output->files) ?: err;
	return lock_save__close(&output->save) ?: err;
}

/* Is @lock, which is from a file, one of those of -L and -Y? */
bool hold_output__chooses(struct hold_output *output, const struct named_lock *lock)
{
	if (!lock_choices__have(&output->types, lock))
		return false;
	if (lock_choices__have(&output->locks, lock))
		return true;
	for_each_lock_choice(choice, &output->locks) {
		if (!lock->address && !choice->term.any_lock && !choice->term.symbol) {
			output->nr_unaddressed++;
			break;
		}
	}
	return false;
}

/**
 * struct replay - the reading of a saved file
 * @reading: its functions are those below
 * @output: gets the rows
 * @name: of the file
 * @asked: what the options need the run to have been
 * @end_ns: of the last interval so far
 */
struct replay {
	struct hold_reading reading;
	struct hold_output *output;
	const char *name;
	struct hold_run asked;
	s64 end_ns;
};

static int replay_start(struct hold_reading *reading)
{
	static const char * const options[] = {
		[HOLD_BY_INSTANCE] = "-l",
		[HOLD_BY_THREAD] = "-t",
		[HOLD_BY_CGROUP] = "--lock-cgroup",
	};
	struct replay *replay = container_of(reading, struct replay, reading);
	const struct hold_run *asked = &replay->asked, *run = reading->run;

	if (asked->exact && !run->exact)
		return lock__error(HOLD, "%s has no counts or lengths of holds. Save with --exact.",
				   replay->name);
	if (asked->by && asked->by != run->by)
		return lock__error(HOLD, "the rows of %s cannot be split that way. Save with %s.",
				   replay->name, options[asked->by]);
	if (replay->output->interval && !run->interval)
		return lock__error(HOLD, "%s has no intervals. Save with -I.", replay->name);
	if (asked->longer_than && asked->longer_than != run->longer_than)
		return lock__error(HOLD,
				   "the holds of %s have been added up. Give --longer-than when you save.",
				   replay->name);
	replay->output->format.start_ns = replay->end_ns = run->start_ns;
	return 0;
}

/* Saved intervals are put together until they are as long as that of -I. */
static int replay_interval(struct hold_reading *reading, s64 start_ns, s64 end_ns)
{
	struct replay *replay = container_of(reading, struct replay, reading);
	struct hold_output *output = replay->output;
	s64 first = output->run.start_ns, interval = output->interval;
	struct hashmap_entry *entry;
	size_t bucket;

	replay->end_ns = end_ns;
	if (interval &&
	    (start_ns - first) / interval != (output->format.start_ns - first) / interval)
		return hold_output__flush(output, start_ns);
	/* A hold that had not ended comes again. */
	for_each_hold_row(entry, bucket, &output->table)
		((struct hold_row *)entry->pvalue)->sums[SUM_ONGOING] = 0;
	return 0;
}

static int replay_row(struct hold_reading *reading, struct hold_row *saved)
{
	struct hold_output *output = container_of(reading, struct replay, reading)->output;
	struct hold_row *row;

	if (!hold_output__chooses(output, &saved->key.lock))
		return 0;
	row = hold_table__row(&output->table, &saved->key);
	return row ? hold_row__take(row, saved) : -ENOMEM;
}

/* Print the run that is saved in the file @name. */
int hold_output__replay(struct hold_output *output, const char *name)
{
	FILE *file = strcmp(name, "-") ? fopen(name, "r") : stdin;
	struct replay replay = {
		{ &output->run, &output->table, replay_start, replay_interval, replay_row },
		output, name, output->run, LOCK_UNKNOWN,
	};
	int err;

	if (!file)
		return lock__error(HOLD, "cannot open %s: %m.", name);
	err = hold_file__read(file, name, &replay.reading);
	fclose(file);
	if (err == -ENOMEM)
		lock__error(HOLD, "out of memory.");
	return err ?: hold_output__flush(output, replay.end_ns) ?: hold_output__finish(output);
}
