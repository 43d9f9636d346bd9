// SPDX-License-Identifier: GPL-2.0
/* See json.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "util/printable.h"

#include "json.h"

static void put_key(struct json *json, const char *key)
{
	if (!json->first)
		fputc(',', json->out);
	json->first = false;
	if (key)
		fprintf(json->out, "\"%s\":", key);
}

void json__word(struct json *json, const char *key, const char *word)
{
	put_key(json, key);
	fputs(word, json->out);
}

void json__begin(struct json *json, const char *key, const char *bracket)
{
	json__word(json, key, bracket);
	json->first = true;
}

void json__end(struct json *json, const char *bracket)
{
	fputs(bracket, json->out);
	json->first = false;
}

void json__bool(struct json *json, const char *key, bool value)
{
	json__word(json, key, value ? "true" : "false");
}

void json__signed(struct json *json, const char *key, s64 value)
{
	put_key(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json__number(struct json *json, const char *key, s64 value)
{
	if (value == LOCK_UNKNOWN)
		json__word(json, key, "null");
	else
		json__signed(json, key, value);
}

void json__string(struct json *json, const char *key, const char *value)
{
	char *safe = value ? printable_name(value, true, NULL) : NULL;

	if (value && !safe)
		json->err = -ENOMEM;
	put_key(json, key);
	fprintf(json->out, safe ? "\"%s\"" : "%s", safe ?: "null");
	free(safe);
}

void json__stack(struct json *json, const struct lock_stack *stack)
{
	if (!stack->nr) {
		json__word(json, "stack", "null");
		return;
	}
	json__begin(json, "stack", "[");
	for (int i = 0; i < stack->nr; i++)
		json__string(json, NULL, stack->names[i]);
	json__end(json, "]");
}

void json__task_members(struct json *json, const struct lock_task *task)
{
	json__string(json, "comm", task->comm);
	json__number(json, "pid", task->pid);
	json__number(json, "tid", task->tid);
	json__string(json, "cgroup", task->cgroup);
	json__string(json, "policy", lock_task__policy(task));
	if (task->policy == LOCK_UNKNOWN) {
		json__word(json, "priority", "null");
		json__word(json, "nice", "null");
	} else {
		json__signed(json, "priority", lock_task__rt_priority(task));
		json__signed(json, "nice", lock_task__nice(task));
	}
	json__stack(json, &task->stack);
}

void json__task(struct json *json, const char *key, const struct lock_task *task)
{
	if (!task) {
		json__word(json, key, "null");
		return;
	}
	json__begin(json, key, "{");
	json__task_members(json, task);
	json__end(json, "}");
}

void json__lock(struct json *json, const struct named_lock *lock)
{
	struct lock_address_text address;
	const char *instance;

	if (!lock) {
		json__word(json, "lock", "null");
		return;
	}
	/* As a number, an address would lose its low digits in most parsers. */
	instance = named_lock__instance(lock, &address);
	json__begin(json, "lock", "{");
	json__string(json, "name", lock->name);
	json__string(json, "type", lock->type);
	json__string(json, "mode", lock->mode == LOCK_MODE_READ ? "R" : "W");
	json__string(json, "address", lock->address ? address.text : NULL);
	json__string(json, "instance", instance);
	json__end(json, "}");
}
