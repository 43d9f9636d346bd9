// SPDX-License-Identifier: GPL-2.0
/* Measures the running kernel for perf lock hold, until a signal or the end of its command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/time64.h>
#include <internal/lib.h>

#include "util/cpumap.h"
#include "util/debug.h"
#include "util/strlist.h"
#include "util/lock/report/hold-file.h"
#include "util/lock/report/hold-tally.h"

#include "blame.h"
#include "hold.h"
#include "options.h"
#include "watch.h"

/* How often the CPUs' sums and the sleeping holders are read, and new CPUs get their timer. */
#define UPKEEP_NS	NSEC_PER_SEC
/*
 * To read the sleeping holders takes a walk over all tasks, which gets at most this part of the
 * time.
 */
#define SWEEP_PART	50
/* How many upkeeps it takes for names to be looked up afresh. */
#define NAMES_UPKEEPS	30

/* Without --longer-than, a timeline has the holds and the waits of this length. */
#define USUALLY_DRAWN_NS	NSEC_PER_MSEC

#define RING_PER_CPU	(512 << 10)
#define MIN_RING	(64 << 10)
#define USUAL_MIN_RING	(4 << 20)
#define USUAL_MAX_RING	(64 << 20)
#define MAX_RING	(256 << 20)

/**
 * struct live - one run
 * @output: gets its tables
 * @machine: that it is on
 * @holds: measures that
 * @tally: adds up the records
 * @stalls: for a timeline, gets the waits
 * @blame: finds those, if it has an output
 * @watch: says when to end
 * @next_sweep: the earliest time at which upkeep reads the sleeping holders
 * @nr_upkeeps: so far
 */
struct live {
	struct hold_output *output;
	struct lock_machine machine;
	struct lock_holds *holds;
	struct hold_tally tally;
	struct blame_output stalls;
	struct blame_live blame;
	struct lock_watch watch;
	u64 next_sweep;
	u64 nr_upkeeps;
};

/* Add the terms of -L, or of -Y if they @narrow, to @query. Messages call each by its option. */
static int add_choices(struct lock_query *query, struct lock_choices *choices, bool narrow)
{
	for_each_lock_choice(choice, choices) {
		struct lock_term *term = &choice->term;
		const char *item = strchr(term->text, '(') + 1;
		char *text;

		if (asprintf(&text, "%s %.*s", narrow ? "-Y" : "-L", (int)strlen(item) - 1,
			     item) < 0)
			return lock__error(HOLD, "out of memory.");
		free(term->text);
		term->text = text;
		term->narrows = narrow;
		if (lock_query__add(query, term) < 0)
			return lock__error(text, "too many: -L and -Y can have %d locks and types.",
					   LOCK_MAX_TERMS - 1);
	}
	return 0;
}

static int make_query(struct lock_query *query, struct hold_output *output)
{
	int err = add_choices(query, &output->types, true) ?:
		  add_choices(query, &output->locks, false);

	if (!err && !output->locks.nr)
		err = lock_query__add_lists(query, HOLD);
	for (int i = 0; i < query->nr_terms; i++)
		query->terms[i].timed = output->run.exact;
	return err;
}

static u32 ring_size(unsigned int pages)
{
	u64 cpus = cpu__max_present_cpu().cpu;
	u64 wanted = pages ? cpus * pages * page_size : cpus * RING_PER_CPU;
	u64 least = pages ? MIN_RING : USUAL_MIN_RING, most = pages ? MAX_RING : USUAL_MAX_RING;

	return roundup_pow_of_two(min(max(wanted, least), most));
}

static int add_cgroups(struct hold_config *config, struct strlist *cgroups)
{
	for (struct str_node *cgroup = cgroups ? strlist__first(cgroups) : NULL; cgroup;
	     cgroup = strlist__next(cgroup)) {
		if (config->nr_cgroups == HOLD_MAX_CGROUPS)
			return lock__error(HOLD,
					   "-G takes up to %d cgroups. Give a parent of some.",
					   HOLD_MAX_CGROUPS);
		config->cgroups[config->nr_cgroups] = lock_targets__cgroup_id(HOLD, cgroup->s);
		if (!config->cgroups[config->nr_cgroups++])
			return -EINVAL;
	}
	return 0;
}

/* Looking up the terms of -L and -Y changes them, so each who does that needs a @copy. */
static int copy_choices(struct lock_choices *copy, const struct lock_choices *choices, bool types)
{
	for_each_lock_choice(choice, choices) {
		char *item = strdup(strchr(choice->term.text, '(') + 1);
		int err = -ENOMEM;

		if (item) {
			item[strlen(item) - 1] = '\0';
			err = lock_choices__parse(copy, item, types);
		}
		free(item);
		if (err)
			return err;
	}
	return 0;
}

static bool has_function(const struct lock_choices *choices)
{
	for_each_lock_choice(choice, choices) {
		if (choice->term.function)
			return true;
	}
	return false;
}

/* A timeline has the waits for the locks too, whoever waits, as perf lock blame finds them. */
static int watch_waits(struct live *live)
{
	struct stall_filter *filter = &live->stalls.filter;
	struct hold_output *output = live->output;
	int err = 0;

	if (!output->files.timeline_file.name)
		return 0;
	live->tally.drawn_from = output->run.longer_than ?: USUALLY_DRAWN_NS;
	if (!live->machine.kernel.arch->find_paging) {
		pr_warning("The timeline will have no waits, which perf can follow only on x86-64 and arm64.\n");
		return 0;
	}
	live->stalls.for_hold = true;
	live->blame = (struct blame_live){ &live->stalls, &live->machine, .who = HOLD };
	/* A waiter cannot tell which function has taken its lock. */
	if (!has_function(&output->locks))
		err = copy_choices(&filter->locks, &output->locks, false);
	return err ?: copy_choices(&filter->types, &output->types, true) ?:
	       blame_live__start(&live->blame, &(struct lock_waits_options){
			.threshold = live->tally.drawn_from, .sample = true,
	       });
}

static int open_holds(struct live *live, const struct hold_live_options *options)
{
	const struct hold_run *run = &live->output->run;
	struct lock_holds_options wanted = {
		.config = {
			.period = run->period,
			.longer_than = run->longer_than,
			.drawn_from = live->tally.drawn_from,
			.ring_size = ring_size(options->pages),
			.exact = run->exact,
			.all_stacks = !!options->functions,
			.whole_stacks = options->functions ||
					live->output->files.folded_file.name ||
					live->output->files.timeline_file.name,
			.by_address = live->output->table.by_place,
			.by = run->by,
		},
		.pids = options->targets.pids,
		.tids = options->targets.tids,
		.cpus = options->targets.cpus,
		.children = options->targets.in_command,
		.no_tracker = options->no_tracker,
	};

	if (!add_cgroups(&wanted.config, options->targets.cgroups) &&
	    !make_query(&wanted.query, live->output))
		live->holds = lock_holds__open(&live->machine.kernel, &wanted, hold_tally__add,
					       &live->tally);
	lock_query__exit(&wanted.query);
	/* From here on the kernel is asked for each name, so its symbol table is of no more use. */
	lock_symbols__exit(&live->machine.kernel.symbols);
	return live->holds ? 0 : -EINVAL;
}

static int cannot_read(void)
{
	return lock__error(HOLD, "cannot run its BPF programs: %m.");
}

static int start(struct live *live)
{
	struct hold_output *output = live->output;
	struct hold_run *run = &output->run;
	bool busy = false;

	if (lock_save__open(&output->save, HOLD) || picture_files__open(&output->files, HOLD))
		return -EINVAL;
	/* Throw away the waits from before the run. */
	if (live->blame.output && blame_live__read(&live->blame, &busy))
		return -ENOMEM;
	live->tally.pictures = output->files.pictures;
	live->stalls.files.pictures.timeline = output->files.pictures.timeline;
	run->has_spinning = lock_holds__has_spinning(live->holds);
	run->interval = output->interval;
	run->start_ns = output->format.start_ns = lock_watch__now();
	if (lock_holds__start(live->holds, run->start_ns))
		return cannot_read();
	if (output->save.file)
		lock_save__check(&output->save, hold_file__start(output->save.file, run) ?:
				 fflush(output->save.file));
	if (output->save.failed)
		return -EIO;
	pr_warning("Measuring has begun: %s.\n",
		   run->exact ? "each hold is timed" :
		   "time on a CPU is sampled, and time off one is timed");
	return lock_watch__start(&live->watch);
}

/* Bring the table up to @time, which is just before the sleeping holders were read. */
static int settle(struct live *live, u64 time, enum hold_settling settling)
{
	struct hold_run *run = &live->output->run;

	if (hold_tally__settle(&live->tally, time, settling))
		return lock__error(HOLD, "out of memory.");
	if (settling == SETTLE_UPKEEP)
		return 0;
	if (lock_holds__losses(live->holds, run->losses))
		return lock__error(HOLD, "cannot tell what was lost: %m.");
	run->losses[HOLD_LOSS_UNENDED] = live->tally.nr_unended;
	run->losses[HOLD_LOSS_GUESSED] = live->tally.nr_guessed;
	run->losses[HOLD_LOSS_FOLDED] = live->output->table.nr_folded;
	return hold_output__flush(live->output, time);
}

static int keep_up(struct live *live, u64 time, bool new_interval)
{
	int nr_cpus = lock_holds__start_ticks(live->holds);
	u64 sweep_start;

	if (nr_cpus > 0)
		pr_warning("A CPU is back online. perf has missed its first moments.\n");
	if (nr_cpus < 0 || lock_holds__read_sums(live->holds, new_interval))
		return cannot_read();
	if (++live->nr_upkeeps % NAMES_UPKEEPS == 0) {
		address_names__age(&live->machine.names);
		hold_stacks__forget(&live->tally.stacks);
	}
	if (!new_interval && time < live->next_sweep)
		return 0;
	sweep_start = lock_watch__now();
	if (lock_holds__read_sleepers(live->holds))
		return cannot_read();
	live->next_sweep = time + (lock_watch__now() - sweep_start) * SWEEP_PART;
	return settle(live, time, new_interval ? SETTLE_INTERVAL : SETTLE_UPKEEP);
}

static int measure(struct live *live)
{
	const struct hold_output *output = live->output;
	u64 first = output->run.start_ns, upkeep = first, interval = output->interval;
	bool busy = false;
	int err = 0;

	while (!err && lock_watch__goes_on(&live->watch, busy)) {
		u64 time = lock_watch__now();
		bool new_interval = interval && (time - first) / interval !=
						(output->format.start_ns - first) / interval;

		busy = lock_holds__read(live->holds);
		if (live->blame.output)
			err = blame_live__read(&live->blame, &busy);
		if (!err && (new_interval || time - upkeep >= UPKEEP_NS)) {
			err = keep_up(live, time, new_interval);
			upkeep = time;
		}
	}
	return err;
}

static int finish(struct live *live)
{
	u64 time = lock_watch__now();
	int err;

	if (lock_holds__stop(live->holds))
		return cannot_read();
	live->output->run.end_ns = time;
	err = settle(live, time, SETTLE_LAST);
	if (err)
		return err;
	if (live->blame.output)
		err = blame_live__finish(&live->blame);
	return hold_output__finish(live->output) ?: err;
}

/* @command is NULL-terminated, and may be empty. */
int hold__run_live(struct hold_output *output, const struct hold_live_options *options,
		   const char **command)
{
	struct live live = { .output = output };
	int err;

	if (lock_watch__init(&live.watch, HOLD, &options->targets, command, output->interval) ||
	    lock_machine__open(&live.machine, HOLD))
		return -EINVAL;
	hold_tally__init(&live.tally, &output->run, &output->table, &live.machine.namer,
			 options->functions);
	err = watch_waits(&live) ?: open_holds(&live, options) ?: start(&live) ?: measure(&live) ?:
	      finish(&live);
	if (err == -ENOMEM)
		lock__error(HOLD, "out of memory.");
	blame_live__exit(&live.blame);
	lock_choices__exit(&live.stalls.filter.locks);
	lock_choices__exit(&live.stalls.filter.types);
	lock_watch__exit(&live.watch);
	hold_tally__exit(&live.tally);
	lock_machine__close(&live.machine);
	lock_holds__close(live.holds);
	return err;
}
