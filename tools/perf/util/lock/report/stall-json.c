// SPDX-License-Identifier: GPL-2.0
/* A stall as one line of JSON. Documentation/holdfast/stalls.rst lists the fields. */
#include "json.h"
#include "stall.h"

static void put_state(struct json *json, const struct stall_holder *holder)
{
	json__string(json, "state",
		   holder->state == LOCK_UNKNOWN ? NULL : stall_state_names[holder->state]);
	json__task(json, "preempted_by", holder->preempted_by);
	json__begin(json, "functions", "[");
	for (int i = 0; i < STALL_TOP_FUNCTIONS && holder->functions[i].name; i++) {
		json__begin(json, NULL, "{");
		json__string(json, "name", holder->functions[i].name);
		json__number(json, "percent", holder->functions[i].percent);
		json__end(json, "}");
	}
	json__end(json, "]");
}

static void put_wait_members(struct json *json, const struct stall_wait *wait);

static void put_holder(struct json *json, const struct stall_holder *holder)
{
	json__begin(json, NULL, "{");
	json__task_members(json, &holder->task);
	json__string(json, "mode", holder->role == ROLE_WOKEN ? NULL :
				 holder->role == ROLE_READER ? "R" : "W");
	json__number(json, "readers", holder->readers);
	json__number(json, "held_ns", holder->held_ns);
	json__number(json, "running_ns", holder->ns[STALL_RUNNING]);
	json__number(json, "runnable_ns", holder->ns[STALL_RUNNABLE]);
	json__number(json, "throttled_ns", holder->ns[STALL_THROTTLED]);
	json__number(json, "asleep_ns", holder->ns[STALL_ASLEEP]);
	put_state(json, holder);
	if (holder->waiting_for) {
		json__begin(json, "waiting_for", "{");
		put_wait_members(json, holder->waiting_for);
		json__end(json, "}");
	} else {
		json__word(json, "waiting_for", "null");
	}
	json__end(json, "}");
}

static void put_holders(struct json *json, const char *key, const struct stall_wait *wait,
			bool woken)
{
	json__begin(json, key, "[");
	for_each_stall_holder(holder, wait) {
		if ((holder->role == ROLE_WOKEN) == woken)
			put_holder(json, holder);
	}
	json__end(json, "]");
}

static void put_wait_members(struct json *json, const struct stall_wait *wait)
{
	json__number(json, "wait_ns", wait->ns);
	json__lock(json, &wait->lock);
	put_holders(json, "holders", wait, false);
	put_holders(json, "woken", wait, true);
	json__number(json, "unknown_ns", wait->unknown_ns);
	json__string(json, "unknown_why", stall_wait__why_unknown(wait));
	json__task(json, "behind", wait->behind);
	json__task(json, "hint", wait->hint);
}

/* Return 0 or -ENOMEM. An error in writing is left in @out. */
int stall__print_json(const struct stall *stall, FILE *out)
{
	const struct stall_holder *cause = stall__cause(stall);
	struct json json = { .out = out, .first = true };

	json__begin(&json, NULL, "{");
	json__number(&json, "start_ns", stall->start_ns);
	json__bool(&json, "ongoing", stall->flags & WAIT_ONGOING);
	json__bool(&json, "deadlock", stall->deadlock);
	json__bool(&json, "gave_up", stall->flags & WAIT_FAILED);
	json__bool(&json, "in_interrupt", stall->flags & WAIT_IN_INTERRUPT);
	json__bool(&json, "sampled", stall->flags & WAIT_SAMPLED);
	json__number(&json, "cpu", stall->cpu);
	json__task(&json, "waiter", &stall->waiter);
	put_wait_members(&json, &stall->wait);
	if (cause) {
		json__begin(&json, "cause", "{");
		json__task_members(&json, &cause->task);
		put_state(&json, cause);
		json__bool(&json, "priority_inversion", stall__is_inversion(stall, cause));
		json__end(&json, "}");
	} else {
		json__word(&json, "cause", "null");
	}
	json__end(&json, "}\n");
	return json.err;
}
