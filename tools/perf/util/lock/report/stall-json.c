// SPDX-License-Identifier: GPL-2.0
/* A stall as one line of JSON. Documentation/holdfast/stalls.rst lists the fields. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/compiler.h>

#include "util/printable.h"
#include "util/bpf_skel/lock/kinds.h"

#include "stall.h"

/**
 * struct json - an object or array that is being printed
 * @out: where
 * @first: no comma is due
 * @err: 0 or -ENOMEM
 */
struct json {
	FILE *out;
	bool first;
	int err;
};

/* Start the member called @key, or with NULL an element. */
static void put_key(struct json *json, const char *key)
{
	if (!json->first)
		fputc(',', json->out);
	json->first = false;
	if (key)
		fprintf(json->out, "\"%s\":", key);
}

static void put_word(struct json *json, const char *key, const char *word)
{
	put_key(json, key);
	fputs(word, json->out);
}

static void begin(struct json *json, const char *key, const char *bracket)
{
	put_word(json, key, bracket);
	json->first = true;
}

static void end(struct json *json, const char *bracket)
{
	fputs(bracket, json->out);
	json->first = false;
}

static void put_bool(struct json *json, const char *key, bool value)
{
	put_word(json, key, value ? "true" : "false");
}

static void put_signed(struct json *json, const char *key, s64 value)
{
	put_key(json, key);
	fprintf(json->out, "%" PRId64, value);
}

static void put_number(struct json *json, const char *key, s64 value)
{
	if (value == STALL_UNKNOWN)
		put_word(json, key, "null");
	else
		put_signed(json, key, value);
}

static void put_string(struct json *json, const char *key, const char *value)
{
	char *safe = value ? printable_name(value, true, NULL) : NULL;

	if (value && !safe)
		json->err = -ENOMEM;
	put_key(json, key);
	fprintf(json->out, safe ? "\"%s\"" : "%s", safe ?: "null");
	free(safe);
}

static void put_task_members(struct json *json, const struct stall_task *task)
{
	put_string(json, "comm", task->comm);
	put_number(json, "pid", task->pid);
	put_number(json, "tid", task->tid);
	put_string(json, "cgroup", task->cgroup);
	put_string(json, "policy", stall_task__policy(task));
	put_signed(json, "priority", stall_task__rt_priority(task));
	put_signed(json, "nice", stall_task__nice(task));
	if (!task->stack.nr) {
		put_word(json, "stack", "null");
		return;
	}
	begin(json, "stack", "[");
	for (int i = 0; i < task->stack.nr; i++)
		put_string(json, NULL, task->stack.names[i]);
	end(json, "]");
}

static void put_task(struct json *json, const char *key, const struct stall_task *task)
{
	if (!task) {
		put_word(json, key, "null");
		return;
	}
	begin(json, key, "{");
	put_task_members(json, task);
	end(json, "}");
}

static void put_lock(struct json *json, const struct stall_lock *lock)
{
	char address[24];

	/* As a number, an address would lose its low digits in most parsers. */
	snprintf(address, sizeof(address), "%#" PRIx64, (u64)lock->address);
	begin(json, "lock", "{");
	put_string(json, "name", lock->name);
	put_string(json, "type", lock->type);
	put_string(json, "mode", lock->mode == LOCK_MODE_READ ? "R" : "W");
	put_string(json, "address", lock->address ? address : NULL);
	put_string(json, "instance", NULL);
	end(json, "}");
}

static void put_state(struct json *json, const struct stall_holder *holder)
{
	put_string(json, "state",
		   holder->state == STALL_UNKNOWN ? NULL : stall_state_names[holder->state]);
	put_task(json, "preempted_by", holder->preempted_by);
	begin(json, "functions", "[");
	for (int i = 0; i < STALL_TOP_FUNCTIONS && holder->functions[i].name; i++) {
		begin(json, NULL, "{");
		put_string(json, "name", holder->functions[i].name);
		put_number(json, "percent", holder->functions[i].percent);
		end(json, "}");
	}
	end(json, "]");
}

static void put_wait_members(struct json *json, const struct stall_wait *wait);

static void put_holder(struct json *json, const struct stall_holder *holder)
{
	begin(json, NULL, "{");
	put_task_members(json, &holder->task);
	put_string(json, "mode", holder->role == ROLE_WOKEN ? NULL :
				 holder->role == ROLE_READER ? "R" : "W");
	put_number(json, "readers", holder->readers);
	put_number(json, "held_ns", holder->held_ns);
	put_number(json, "running_ns", holder->ns[STALL_RUNNING]);
	put_number(json, "runnable_ns", holder->ns[STALL_RUNNABLE]);
	put_number(json, "throttled_ns", holder->ns[STALL_THROTTLED]);
	put_number(json, "asleep_ns", holder->ns[STALL_ASLEEP]);
	put_state(json, holder);
	if (holder->waiting_for) {
		begin(json, "waiting_for", "{");
		put_wait_members(json, holder->waiting_for);
		end(json, "}");
	} else {
		put_word(json, "waiting_for", "null");
	}
	end(json, "}");
}

static void put_holders(struct json *json, const char *key, const struct stall_wait *wait,
			bool woken)
{
	begin(json, key, "[");
	for_each_stall_holder(holder, wait) {
		if ((holder->role == ROLE_WOKEN) == woken)
			put_holder(json, holder);
	}
	end(json, "]");
}

static void put_wait_members(struct json *json, const struct stall_wait *wait)
{
	put_number(json, "wait_ns", wait->ns);
	put_lock(json, &wait->lock);
	put_holders(json, "holders", wait, false);
	put_holders(json, "woken", wait, true);
	put_number(json, "unknown_ns", wait->unknown_ns);
	put_string(json, "unknown_why", stall_wait__why_unknown(wait));
	put_task(json, "behind", wait->behind);
	put_task(json, "hint", wait->hint);
}

/* Return 0 or -ENOMEM. An error in writing is left in @out. */
int stall__print_json(const struct stall *stall, FILE *out)
{
	const struct stall_holder *cause = stall__cause(stall);
	struct json json = { .out = out, .first = true };

	begin(&json, NULL, "{");
	put_number(&json, "start_ns", stall->start_ns);
	put_bool(&json, "ongoing", stall->flags & WAIT_ONGOING);
	put_bool(&json, "deadlock", stall->deadlock);
	put_bool(&json, "gave_up", stall->flags & WAIT_FAILED);
	put_bool(&json, "in_interrupt", stall->flags & WAIT_IN_INTERRUPT);
	put_bool(&json, "sampled", stall->flags & WAIT_SAMPLED);
	put_number(&json, "cpu", stall->cpu);
	put_task(&json, "waiter", &stall->waiter);
	put_wait_members(&json, &stall->wait);
	if (cause) {
		begin(&json, "cause", "{");
		put_task_members(&json, &cause->task);
		put_state(&json, cause);
		put_bool(&json, "priority_inversion", stall__is_inversion(stall, cause));
		end(&json, "}");
	} else {
		put_word(&json, "cause", "null");
	}
	end(&json, "}\n");
	return json.err;
}
