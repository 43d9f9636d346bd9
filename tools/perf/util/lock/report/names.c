// SPDX-License-Identifier: GPL-2.0
/* The names and types of recorded locks, and a list as text. */
#include <errno.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/ctype.h>
#include <linux/kernel.h>

#include "util/strlist.h"
#include "util/bpf_skel/lock/classes.h"

#include "list.h"

#define NO_LOCK		"[none]"

/* The copy of @name in @names, or NULL if memory runs out. */
static const char *intern(struct strlist *names, const char *name)
{
	struct str_node *node = strlist__find(names, name);

	if (!node && !strlist__add(names, name))
		node = strlist__find(names, name);
	return node ? node->s : NULL;
}

/* @hold comes from a file, and may be any number. */
static const char *type_name(unsigned int hold, struct strlist *names)
{
	bool reader = hold >= LOCK_READ_BIT;
	char name[32];

	for (int i = 0; hold < LOCK_NR_HOLDS && i < LOCK_NR_KINDS; i++) {
		const struct lock_kind_info *info = &lock_kinds[i];
		bool has_readers = info->flags & KIND_READERS;

		if (info->kind != hold % LOCK_READ_BIT || info->flags & KIND_RCU ||
		    (reader && !has_readers))
			continue;
		scnprintf(name, sizeof(name), "%s%s", info->name,
			  !has_readers ? "" : reader ? ":R" : ":W");
		return intern(names, name);
	}
	return intern(names, "unknown");
}

/* From "name+0x0/0x20 [module]", as %pS prints it, to "name". */
static void trim_symbol(char *name)
{
	char *offset;

	name[strcspn(name, "/ ")] = '\0';
	offset = strrchr(name, '+');
	if (offset && !strcmp(offset, "+0x0"))
		*offset = '\0';
}

/* Set @name to that of @record. It is spelt much as in a filter, and nothing in it ends a field. */
void held_lock__name(const struct held_lock_record *record, char name[HELD_LOCK_FULL_NAME_SIZE])
{
	const size_t size = HELD_LOCK_FULL_NAME_SIZE;
	int len = strnlen(record->name, sizeof(record->name));

	if (record->class && record->class < LOCK_NR_CLASSES) {
		scnprintf(name, size, "%s", lock_classes[record->class].name);
	} else if (record->flags & HELD_LOCK_IN_CACHE) {
		scnprintf(name, size, "&%.*s+0x%x", len, record->name, record->offset);
	} else if (len) {
		scnprintf(name, size, "%.*s", len, record->name);
		trim_symbol(name);
	} else {
		scnprintf(name, size, "%#llx", (unsigned long long)record->addr);
	}
	for (char *c = name; *c; c++) {
		if (!isgraph(*c) || !isascii(*c) || strchr(",;", *c))
			*c = '_';
	}
}

/**
 * held_lock__decode - name one lock of a recorded list
 * @lock: filled in
 * @record: from a file, and so not to be trusted
 * @rt: it was recorded on PREEMPT_RT
 * @names: keeps the strings that @lock points to
 *
 * Return: 0 or -ENOMEM.
 */
int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record, bool rt,
		      struct strlist *names)
{
	char name[HELD_LOCK_FULL_NAME_SIZE];
	int hold = record->hold;

	held_lock__name(record, name);
	/* Without PREEMPT_RT most raw spinlocks are a spinlock_t, and none can be told apart. */
	if (hold == LOCK_RAW_SPINLOCK && !rt)
		hold = LOCK_RT_SPINLOCK;
	lock->type = type_name(hold, names);
	lock->name = intern(names, name);
	lock->terms = record->terms;
	lock->flags = record->flags;
	return lock->name && lock->type ? 0 : -ENOMEM;
}

/* Print @list, which is NULL if it was lost, as one word with a space before it. */
int held_locks__fprintf(const struct held_locks *list, FILE *out)
{
	int printed = 0;

	if (!list || !list->nr)
		return fprintf(out, " %s", held_locks__innermost(list));
	for (int i = 0; i < list->nr; i++)
		printed += fprintf(out, "%c%s:%s", i ? ',' : ' ', list->locks[i].name,
				   list->locks[i].type);
	return printed;
}

const char *held_locks__innermost(const struct held_locks *list)
{
	return !list ? HELD_LOCKS_UNKNOWN : list->nr ? list->locks[list->nr - 1].name : NO_LOCK;
}
