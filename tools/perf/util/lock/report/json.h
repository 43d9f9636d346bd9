/* SPDX-License-Identifier: GPL-2.0 */
/* Prints JSON. A @key is that of a member of an object, or NULL for an element of an array. */
#ifndef PERF_LOCK_REPORT_JSON_H
#define PERF_LOCK_REPORT_JSON_H

#include <stdio.h>

#include "named.h"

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

void json__word(struct json *json, const char *key, const char *word);
void json__begin(struct json *json, const char *key, const char *bracket);
void json__end(struct json *json, const char *bracket);
void json__bool(struct json *json, const char *key, bool value);
void json__signed(struct json *json, const char *key, s64 value);
void json__number(struct json *json, const char *key, s64 value);
void json__string(struct json *json, const char *key, const char *value);
void json__stack(struct json *json, const struct lock_stack *stack);
void json__task_members(struct json *json, const struct lock_task *task);
void json__task(struct json *json, const char *key, const struct lock_task *task);
void json__lock(struct json *json, const struct named_lock *lock);

#endif /* PERF_LOCK_REPORT_JSON_H */
