// SPDX-License-Identifier: GPL-2.0
/*
 * perf lock hold -i on a file of perf record --held-locks: adds up the lists of held locks that
 * come with its samples of a clock and of context switches. See hold.h.
 */
#include <errno.h>
#include <string.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <sys/stat.h>

#include "util/addr_location.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/header.h"
#include "util/map.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/tool.h"
#include "util/lock/kernel/own-functions.h"
#include "util/compat-6.12.h"

#include "held-locks.h"
#include "hold.h"

/* The most functions of a call chain that --folded has. */
#define MAX_FRAMES	256

/**
 * struct recording - the reading of one file
 * @tool: gets its records
 * @output: gets the rows
 * @clock_event: the event whose samples are time
 * @switch_event: the one whose samples are context switches, or NULL
 */
struct recording {
	struct perf_tool tool;
	struct hold_output *output;
	struct evsel *clock_event;
	struct evsel *switch_event;
};

/* Is the file @name from perf record, and not from --save? A pipe cannot be looked into. */
bool hold__is_recording(const char *name)
{
	struct stat status;
	u64 magic = 0;
	FILE *file;

	if (stat(name, &status) || !S_ISREG(status.st_mode))
		return !stat(name, &status) && S_ISDIR(status.st_mode);
	file = fopen(name, "r");
	if (!file)
		return false;
	if (!fread(&magic, sizeof(magic), 1, file))
		magic = 0;
	fclose(file);
	return is_perf_magic(magic);
}

/* A file may have several events of each sort, or none. The first counts. */
static int find_events(struct recording *recording, struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry_reverse(evlist, evsel) {
		if (evsel__is_clock(evsel))
			recording->clock_event = evsel;
		else if (evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES))
			recording->switch_event = evsel;
	}
	recording->output->run.no_switches = !recording->switch_event;
	if (recording->clock_event)
		return 0;
	pr_err("Time is taken from cpu-clock or task-clock, and this file has neither.\n"
	       "Record with --held-locks -e cpu-clock, and not into a pipe.\n");
	return -EINVAL;
}

/* @function is NULL for our own code. */
static int add_list(struct hold_output *output, const struct perf_sample *sample,
		    const struct lock_task *task, bool switched, const char *function)
{
	const struct held_locks *list = sample->held_locks;
	int err = 0;

	for (const struct held_lock *lock = list->locks; !err && lock < list->locks + list->nr;
	     lock++) {
		struct hold_key key = {
			.lock = { lock->name, lock->place, lock->instance, .address = lock->addr },
			.task = *task,
		};
		struct hold_row *row;

		named_lock__set_hold(&key.lock, lock->rt, lock->hold);
		if ((switched && lock->flags & HELD_LOCK_SPINS) ||
		    !hold_output__chooses(output, &key.lock))
			continue;
		row = hold_table__row(&output->table, &key);
		if (!row)
			return -ENOMEM;
		row->sums[switched ? SUM_SWITCHES : SUM_HELD] += sample->period;
		if (switched)
			continue;
		err = hold_row__add_sample(row, function, lock->flags, sample->period);
		hold_key__fold(&key, output->table.by, output->files.pictures.folded, &task->stack,
			       NULL, sample->period);
	}
	return err;
}

/* Add the functions of the call chain of @sample to @stack, which has room for MAX_FRAMES. */
static void name_call_chain(struct lock_stack *stack, struct thread *thread,
			    const struct perf_sample *sample)
{
	u8 cpumode = sample->cpumode;

	for (u64 i = 0; i < sample->callchain->nr && stack->nr < MAX_FRAMES; i++) {
		u64 ip = sample->callchain->ips[i];
		struct addr_location al;

		if (ip >= PERF_CONTEXT_MAX) {
			cpumode = ip == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL :
							      PERF_RECORD_MISC_USER;
			continue;
		}
		addr_location__init(&al);
		thread__find_symbol(thread, cpumode, ip - !!stack->nr, &al);
		stack->names[stack->nr++] = al.sym ? al.sym->name : NULL;
		addr_location__exit(&al);
	}
}

static int process_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample, struct machine *machine)
{
	struct recording *recording = container_of(tool, struct recording, tool);
	const char *frames[MAX_FRAMES];
	struct lock_task task = {
		.id = sample->tid, .pid = sample->pid, .tid = sample->tid, .policy = LOCK_UNKNOWN,
		.stack.names = frames,
	};
	bool switched = sample->evsel == recording->switch_event;
	const char *function = UNKNOWN_FUNCTION;
	struct addr_location al;
	int err;

	if (!sample->held_locks || !(switched || sample->evsel == recording->clock_event))
		return 0;
	/* A module with no file on disk gets its symbols only when the kernel's are loaded. */
	if (machine__kernel_map(machine))
		map__load(machine__kernel_map(machine));
	addr_location__init(&al);
	if (machine__resolve(machine, &al, sample) >= 0) {
		task.comm = thread__comm_str(al.thread);
		if (al.sym && sample->cpumode == PERF_RECORD_MISC_KERNEL)
			function = al.sym->name;
		if (sample->callchain && sample->held_locks->nr &&
		    recording->output->files.pictures.folded)
			name_call_chain(&task.stack, al.thread, sample);
	}
	if (!task.stack.nr)
		frames[task.stack.nr++] = function;
	function = hold_table__intern(&recording->output->table, function);
	err = function ? 0 : -ENOMEM;
	if (function && own_function__flags(function) & (OWN_WITH_CALLEES | OWN_ALONE))
		function = NULL;
	err = err ?: add_list(recording->output, sample, &task, switched, function);
	addr_location__exit(&al);
	return err;
}

static int check_options(const struct hold_output *output, const char *name)
{
	if (output->run.exact)
		return lock__error(HOLD,
				   "%s has samples, and no counts or lengths of holds. Use --exact --save in place of perf record.",
				   name);
	if (output->interval || output->run.by == HOLD_BY_CGROUP)
		return lock__error(HOLD,
				   "-I and --lock-cgroup need a file of --save, and %s is from perf record.",
				   name);
	return 0;
}

int hold__read_recording(struct hold_output *output, const char *name, bool force)
{
	struct perf_data data = { .path = name, .mode = PERF_DATA_MODE_READ, .force = force };
	struct recording recording = { .output = output };
	struct perf_session *session;
	int err;

	if (check_options(output, name))
		return -EINVAL;
	perf_tool__init(&recording.tool, /*ordered_events=*/true);
	recording.tool.sample = process_sample;
	recording.tool.mmap = perf_event__process_mmap;
	recording.tool.mmap2 = perf_event__process_mmap2;
	recording.tool.comm = perf_event__process_comm;
	recording.tool.fork = perf_event__process_fork;
	session = perf_session__new(&data, &recording.tool);
	if (IS_ERR(session))
		return PTR_ERR(session);

	symbol_conf.allow_aliases = true;
	output->run.on_cpu_only = true;
	err = symbol__init(&session->header.env) ?: held_locks__require(session, true) ?:
	      find_events(&recording, session->evlist) ?:
	      picture_files__open(&output->files, HOLD) ?: perf_session__process_events(session) ?:
	      hold_output__flush(output, LOCK_UNKNOWN) ?: hold_output__finish(output);
	if (!err)
		pr_warning("perf record's samples do not have the time off a CPU, nor that with interrupts off. Use --save for those.\n");
	perf_session__delete(session);
	return err;
}
