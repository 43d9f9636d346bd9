// SPDX-License-Identifier: GPL-2.0
/* Prints and saves the stalls of perf lock blame, and says what was lost. See blame.h. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "util/debug.h"

#include "blame.h"

/* The count goes between the two. */
static const struct {
	const char *what;
	const char *way_out;
} loss_messages[STALL_NR_LOSSES] = {
	[LOSS_RECORDS] = { "Records lost, as stalls came faster than perf could read them",
			   " Raise --longer-than." },
	[LOSS_TASKS] = { "Events of tasks that had no slot, and whose stalls are missing",
			 " Raise -M." },
	[LOSS_LOCKS] = { "Waits for a lock that had no slot, and whose holders are not known",
			 " Raise -M." },
	[LOSS_NESTED] = { "Waits not timed, as they were inside others", "" },
	[LOSS_BUSY] = { "Holders not known, as two CPUs looked at their lock at once", "" },
	[LOSS_UNPAIRED] = { "Waits not timed, as the kernel did not tell of their start or end",
			    "" },
	[LOSS_EARLY] = { "Waits not shown, as they had begun before perf started", "" },
	[LOSS_CGROUP] = { "Stalls left out, as their cgroup was gone before it could be named",
			  "" },
};

/* The threshold and the start of @output->run are set. */
void blame_output__start(struct blame_output *output)
{
	if (output->save.file)
		lock_save__check(&output->save, stall_file__start(output->save.file, &output->run));
}

/* A stall_fn. */
int blame_output__add(void *arg, struct stall *stall)
{
	struct blame_output *output = arg;
	int err = 0;

	if (stall_filter__matches(&output->filter, stall)) {
		output->nr_stalls++;
		if (output->save.file)
			lock_save__check(&output->save,
					 stall_file__write(output->save.file, stall));
		lock_pictures__add_stall(&output->files.pictures, stall);
		if (output->json)
			err = stall__print_json(stall, output->printer.out);
		else if (output->printer.out)
			return stall_table__add(&output->table, stall);
	}
	stall__delete(stall);
	return err;
}

/* The same, but an ongoing stall is only for this interval's table, as it will come again. */
int blame_output__add_provisional(void *arg, struct stall *stall)
{
	struct blame_output *output = arg;

	if (!(stall->flags & WAIT_ONGOING))
		return blame_output__add(output, stall);
	if (stall_filter__matches(&output->filter, stall))
		return stall_table__add(&output->table, stall);
	stall__delete(stall);
	return 0;
}

/* Has an interval, whose table has not been printed, ended by @time? */
bool blame_output__is_due(const struct blame_output *output, u64 time)
{
	return output->interval && !output->json && time > (u64)output->run.start_ns &&
	       (time - output->run.start_ns) / output->interval > output->nr_intervals;
}

static void print_table(struct blame_output *output)
{
	if (output->interval && output->table.nr)
		fprintf(output->printer.out, "# From %.3f s\n",
			(double)output->nr_intervals * output->interval / NSEC_PER_SEC);
	stall_table__print(&output->table, &output->printer,
			   min_t(u32, output->max_groups, INT_MAX));
	stall_table__clear(&output->table);
}

/* Write out what is due by @time. Return 0, or an error that has been reported. */
int blame_output__flush(struct blame_output *output, u64 time)
{
	if (blame_output__is_due(output, time)) {
		print_table(output);
		output->nr_intervals = (time - output->run.start_ns) / output->interval;
	}
	if (output->save.file)
		lock_save__check(&output->save, fflush(output->save.file));
	return output->printer.out ? lock_output__flush(output->printer.out) : 0;
}

/* All of @output->run is set. Return 0, or an error that has been reported. */
int blame_output__finish(struct blame_output *output)
{
	struct stall_run *run = &output->run;
	int err = 0;

	if (output->printer.out) {
		print_table(output);
		err = lock_output__flush(output->printer.out);
	}
	if (output->printer.out && !output->nr_stalls)
		pr_warning("No such wait for a lock lasted %g ms.\n",
			   (double)max_t(u64, run->threshold, output->filter.longer_than) /
			   NSEC_PER_MSEC);

	run->losses[LOSS_CGROUP] += output->filter.nr_unknown_cgroups;
	for (int loss = 0; loss < STALL_NR_LOSSES; loss++) {
		if (run->losses[loss])
			pr_warning("%s: %" PRIu64 ".%s\n", loss_messages[loss].what,
				   (u64)run->losses[loss],
				   output->for_hold ? "" : loss_messages[loss].way_out);
	}
	if (output->save.file)
		lock_save__check(&output->save, stall_file__write_run(output->save.file, run));
	err = picture_files__write(&output->files) ?: err;
	return lock_save__close(&output->save) ?: err;
}

/* A stall belongs to the interval that it ended in. */
static int replay_stall(void *arg, struct stall *stall)
{
	struct blame_output *output = arg;
	u64 end = stall->start_ns + stall->wait.ns;
	int err = 0;

	if (stall->start_ns != LOCK_UNKNOWN && blame_output__is_due(output, end))
		err = blame_output__flush(output, end);
	if (!err)
		return blame_output__add(output, stall);
	stall__delete(stall);
	return err;
}

/* Print the run that is saved in the file @name. Return 0, or an error that has been reported. */
int blame_output__replay(struct blame_output *output, const char *name)
{
	FILE *file = strcmp(name, "-") ? fopen(name, "r") : stdin;
	int err;

	if (!file)
		return lock__error(BLAME, "cannot open %s: %m.", name);
	err = picture_files__open(&output->files, BLAME) ?:
	      stall_file__read(file, name, &output->run, replay_stall, output);
	fclose(file);
	if (err == -ENOMEM)
		lock__error(BLAME, "out of memory.");
	if (!err && output->filter.longer_than &&
	    output->filter.longer_than < (u64)output->run.threshold)
		pr_warning("%s has only the waits of %g ms and more.\n", name,
			   (double)output->run.threshold / NSEC_PER_MSEC);
	return err ?: blame_output__finish(output);
}
