// SPDX-License-Identifier: GPL-2.0
/* How held locks are shown: their names, perf script's field, and the sort key held_lock. */
#include <errno.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "util/hist.h"
#include "util/lock-filter/names.h"
#include "util/sort.h"
#include "util/strlist.h"

#include "held-locks.h"

#define UNKNOWN		"[unknown]"
#define NONE		"[none]"

#define KINDS_WITH_READERS	(1 << LOCK_RWSEM | 1 << LOCK_PERCPU_RWSEM | 1 << LOCK_RWLOCK)

static const char *intern(const char *name)
{
	static struct strlist *names;
	struct str_node *node;

	if (!names)
		names = strlist__new(NULL, NULL);
	node = names ? strlist__find(names, name) : NULL;
	if (!node && names && !strlist__add(names, name))
		node = strlist__find(names, name);
	return node ? node->s : NULL;
}

static const char *class_name(u32 class)
{
	const struct keyword *keyword = classes;

	while (keyword->name && keyword->bits != class)
		keyword++;
	return keyword->name;
}

static const char *type_name(unsigned int hold)
{
	u32 kind = 1 << hold % LOCK_READ_BIT;
	const struct keyword *keyword = types;
	char name[32];

	if (hold >= LOCK_NR_HOLDS ||
	    !(1U << hold & (LOCK_WRITES(LOCK_REAL_KINDS) | LOCK_READS(KINDS_WITH_READERS))))
		return "unknown";
	while (!(keyword->bits & kind))
		keyword++;
	if (!(kind & KINDS_WITH_READERS))
		return keyword->name;
	scnprintf(name, sizeof(name), "%s:%c", keyword->name, hold < LOCK_READ_BIT ? 'W' : 'R');
	return intern(name);
}

/* From "name+0x0/0x20 [module]" to "name". */
static void trim_symbol(char *name)
{
	char *offset;

	name[strcspn(name, "/ ")] = '\0';
	offset = strrchr(name, '+');
	if (offset && !strcmp(offset, "+0x0"))
		*offset = '\0';
}

/* Names are spelled much as in a filter, and are fit to print whatever the file holds. */
int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record, bool rt)
{
	int len = strnlen(record->name, sizeof(record->name)), hold = record->hold;
	char name[HELD_LOCK_NAME_SIZE + 16];

	if (class_name(record->class)) {
		scnprintf(name, sizeof(name), "%s", class_name(record->class));
	} else if (record->flags & HELD_LOCK_IN_CACHE) {
		scnprintf(name, sizeof(name), "&%.*s+0x%x", len, record->name, record->offset);
	} else if (len) {
		scnprintf(name, sizeof(name), "%.*s", len, record->name);
		trim_symbol(name);
	} else {
		scnprintf(name, sizeof(name), "%#llx", (unsigned long long)record->addr);
	}
	for (char *c = name; *c; c++) {
		if (!isgraph(*c) || !isascii(*c) || strchr(",;", *c))
			*c = '_';
	}

	if (hold == LOCK_RAW_SPINLOCK && !rt)
		hold = LOCK_RT_SPINLOCK;
	lock->type = type_name(hold);
	lock->name = intern(name);
	lock->targets = record->targets;
	lock->flags = record->flags;
	return lock->name && lock->type ? 0 : -ENOMEM;
}

/* One word, with a space before it. */
int held_locks__fprintf(const struct held_locks *list, FILE *out)
{
	int printed = 0;

	if (!list || !list->nr)
		return fprintf(out, " %s", list ? NONE : UNKNOWN);
	for (int i = 0; i < list->nr; i++)
		printed += fprintf(out, "%c%s:%s", i ? ',' : ' ', list->locks[i].name,
				   list->locks[i].type);
	return printed;
}

const char *held_locks__innermost(const struct held_locks *list)
{
	return !list ? UNKNOWN : list->nr ? list->locks[list->nr - 1].name : NONE;
}

bool held_locks__sorted_by(void)
{
	return strstr(sort_order ?: "", "held") || strstr(field_order ?: "", "held");
}

/* For a command that has no lists. */
int held_locks__refuse_sorting(void)
{
	if (!held_locks__sorted_by())
		return 0;
	pr_err("The sort key held_lock needs a file. Use perf record --held-locks, and perf report.\n");
	return -EINVAL;
}

static int64_t held_lock_cmp(struct hist_entry *left, struct hist_entry *right)
{
	return strcmp(right->held_lock ?: UNKNOWN, left->held_lock ?: UNKNOWN);
}

static int held_lock_snprintf(struct hist_entry *he, char *buf, size_t size, unsigned int width)
{
	return scnprintf(buf, size, "%-*.*s", width, width, he->held_lock ?: UNKNOWN);
}

struct sort_entry sort_held_lock = {
	.se_header	= "Held Lock",
	.se_cmp		= held_lock_cmp,
	.se_snprintf	= held_lock_snprintf,
	.se_width_idx	= HISTC_HELD_LOCK,
};
