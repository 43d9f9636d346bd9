// SPDX-License-Identifier: GPL-2.0
/* Saves and loads stalls, in the way of record-file.h. */
#include <errno.h>

#include "record-file.h"
#include "stall-file.h"

#define MAGIC	"HLSTALL2"

enum record_type {
	RECORD_RUN = 1,
	RECORD_STALL = 2,
};

static void code_other_task(struct coder *coder, struct lock_task **task)
{
	*task = code_pointer(coder, *task, sizeof(**task));
	if (*task)
		code_task(coder, *task);
}

static void code_spans(struct coder *coder, struct stall_holder *holder)
{
	code_within(coder, &holder->nr_spans, 0, coder->size / sizeof(*holder->spans));
	if (coder->arena)
		holder->spans = coder__allocate(coder, holder->nr_spans * sizeof(*holder->spans));
	for (int i = 0; !coder->bad && i < holder->nr_spans; i++) {
		code_within(coder, &holder->spans[i].state, 0, SPAN_OF_WAIT);
		code_time(coder, &holder->spans[i].start_ns);
		code_time(coder, &holder->spans[i].end_ns);
		coder->bad |= holder->spans[i].start_ns < 0;
	}
}

static void code_wait(struct coder *coder, struct stall_wait *wait);

static void code_holder(struct coder *coder, struct stall_holder *holder)
{
	code_task(coder, &holder->task);
	code_within(coder, &holder->role, ROLE_OWNER, ROLE_WOKEN);
	code_number(coder, &holder->readers);
	code_time(coder, &holder->held_ns);
	for (int state = 0; state < STALL_NR_STATES; state++)
		code_time(coder, &holder->ns[state]);
	code_within(coder, &holder->state, LOCK_UNKNOWN, STALL_NR_STATES - 1);
	code_other_task(coder, &holder->preempted_by);
	for (int i = 0; i < STALL_TOP_FUNCTIONS; i++) {
		code_string(coder, &holder->functions[i].name);
		code_number(coder, &holder->functions[i].percent);
	}
	code_number(coder, &holder->closes_cycle);
	if (coder->version != '1')
		code_spans(coder, holder);
	holder->waiting_for = code_pointer(coder, holder->waiting_for, sizeof(struct stall_wait));
	if (holder->waiting_for)
		code_wait(coder, holder->waiting_for);
}

static void code_wait(struct coder *coder, struct stall_wait *wait)
{
	struct stall_holder **link = &wait->holders;

	coder->bad |= ++coder->depth > STALL_MAX_DEPTH;
	code_lock(coder, &wait->lock);
	code_time(coder, &wait->ns);
	code_time(coder, &wait->unknown_ns);
	code_number(coder, &wait->why);
	code_other_task(coder, &wait->behind);
	code_other_task(coder, &wait->hint);
	for (; (*link = code_pointer(coder, *link, sizeof(**link))); link = &(*link)->next)
		code_holder(coder, *link);
	coder->depth--;
}

static void code_stall(struct coder *coder, void *record)
{
	struct stall *stall = record;

	code_time(coder, &stall->start_ns);
	code_number(coder, &stall->flags);
	code_number(coder, &stall->deadlock);
	code_number(coder, &stall->cpu);
	code_task(coder, &stall->waiter);
	code_wait(coder, &stall->wait);
}

static void code_run(struct coder *coder, void *record)
{
	struct stall_run *run = record;

	code_time(coder, &run->threshold);
	code_time(coder, &run->start_ns);
	code_time(coder, &run->end_ns);
	for (int loss = 0; loss < STALL_NR_LOSSES; loss++)
		code_number(coder, &run->losses[loss]);
}

/* Write what is known of @run so far. The last of these counts. Return 0 or an error. */
int stall_file__write_run(FILE *file, const struct stall_run *run)
{
	return record_file__write(file, RECORD_RUN, code_run, run);
}

int stall_file__start(FILE *file, const struct stall_run *run)
{
	return fputs(MAGIC, file) < 0 ? -errno : stall_file__write_run(file, run);
}

int stall_file__write(FILE *file, const struct stall *stall)
{
	return record_file__write(file, RECORD_STALL, code_stall, stall);
}

/* The arguments of stall_file__read(). */
struct reading {
	struct stall_run *run;
	stall_fn fn;
	void *arg;
};

static int decode(void *arg, u64 type, struct coder *coder)
{
	struct stall *stall = stall__new();
	struct reading *reading = arg;
	struct stall_run run = {};
	int err;

	if (!stall)
		return -ENOMEM;
	coder->arena = &stall->memory;
	if (type == RECORD_STALL)
		code_stall(coder, stall);
	if (type == RECORD_RUN)
		code_run(coder, &run);
	err = coder__error(coder);
	if (!err && type == RECORD_STALL)
		return reading->fn(reading->arg, stall);
	if (!err && type == RECORD_RUN)
		*reading->run = run;
	stall__delete(stall);
	return err;
}

static bool is_whole(void *reading)
{
	return ((struct reading *)reading)->run->end_ns;
}

/**
 * stall_file__read - read a saved run
 * @file: at its start
 * @name: of @file, for messages
 * @run: filled in, before the first call of @fn and again at the end
 * @fn: is given each stall
 * @arg: for @fn
 *
 * A file that is cut short or damaged gives its stalls up to that point, and a warning.
 *
 * Return: 0, -ENOMEM, an error of @fn's, or one that has been reported.
 */
int stall_file__read(FILE *file, const char *name, struct stall_run *run, stall_fn fn, void *arg)
{
	const struct record_format format = { MAGIC, "perf lock blame", "stalls", decode,
					      is_whole };

	*run = (struct stall_run){};
	return record_file__read(file, name, &format, &(struct reading){ run, fn, arg });
}
