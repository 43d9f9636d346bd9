// SPDX-License-Identifier: GPL-2.0
/* Spells the names of locks, for every command; and a list of them as text. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/printable.h"
#include "util/strlist.h"
#include "util/bpf_skel/lock/classes.h"
#include "util/lock/kernel/members.h"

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

/* Nothing in a name may end a field. */
static struct held_lock_text as_one_word(struct held_lock_text name)
{
	for (char *c = name.text; *c; c++) {
		if (!isgraph(*c) || !isascii(*c) || strchr(",;", *c))
			*c = '_';
	}
	return name;
}

/*
 * Where a lock is: its class, its slab cache and offset, its symbol, or its address. Programs count
 * on this spelling in the script field held_locks and in the first column of CSV.
 */
struct held_lock_text held_lock__place(const struct held_lock_record *record)
{
	int len = strnlen(record->name, sizeof(record->name));
	struct held_lock_text place;
	const size_t size = sizeof(place.text);

	if (record->class && record->class < LOCK_NR_CLASSES) {
		scnprintf(place.text, size, "%s", lock_classes[record->class].name);
	} else if (record->flags & HELD_LOCK_IN_CACHE) {
		scnprintf(place.text, size, "&%.*s+0x%x", len, record->name, record->offset);
	} else if (len) {
		scnprintf(place.text, size, "%.*s", len, record->name);
		trim_symbol(place.text);
	} else {
		scnprintf(place.text, size, "%#llx", (unsigned long long)record->addr);
	}
	return as_one_word(place);
}

/* Does a lock have a class, a member or a symbol to be called after? */
bool held_lock__has_own_name(const struct held_lock_record *record,
			     const struct held_lock_name *name)
{
	return record->class || (*name->text && !name->is_function) ||
	       (*record->name && *record->name != '0' && !(record->flags & HELD_LOCK_IN_CACHE));
}

/* Another tracer on a lock function makes that return to one of these, and not to its caller. */
static bool is_trampoline(const char *function)
{
	return strstarts(function, "bpf_trampoline_") || strstarts(function, "return_to_handler") ||
	       strstarts(function, "arch_rethook_trampoline");
}

/* What a lock is called. A lock term takes that as it is. @name is NULL if a file lacks it. */
struct held_lock_text held_lock__name(const struct held_lock_record *record,
				      const struct held_lock_name *name)
{
	const struct lock_class_info *class = &lock_classes[record->class % LOCK_NR_CLASSES];
	int len = name ? strnlen(name->text, sizeof(name->text)) : 0;
	struct held_lock_text out;
	char member[sizeof(out.text)];

	if (name && record->class && record->class < LOCK_NR_CLASSES) {
		scnprintf(member, sizeof(member), "%s.%s", class->c_type, class->field);
		scnprintf(out.text, sizeof(out.text), "%s", lock_container__usual_name(member));
		return out;
	}
	if (!len)
		return held_lock__place(record);
	/* A function has its module after it. One that is cut short or a number will not do. */
	if (name->is_function) {
		len = (const char *)(memchr(name->text, ' ', len) ?: name->text + len) - name->text;
		if (len >= LOCK_NAME_SIZE - 1 || isdigit(*name->text) || is_trampoline(name->text))
			return held_lock__place(record);
	}
	scnprintf(out.text, sizeof(out.text), "%.*s%s", len, name->text,
		  name->is_function ? "()" : "");
	return as_one_word(out);
}

/* Which lock of its name one is, or "" if only its address tells. Any bytes can be in that. */
struct held_lock_text held_lock__instance(const struct held_lock_name *name)
{
	const struct lock_instance *instance = name ? &name->instance : NULL;
	int len = instance ? strnlen(instance->text, sizeof(instance->text)) : 0;
	struct held_lock_text out = {};
	const size_t size = sizeof(out.text);

	switch (instance ? instance->type : LOCK_OF_NOTHING) {
	case LOCK_OF_FILE:
		scnprintf(out.text, size, "%.*s%s", len, instance->text,
			  len >= LOCK_INSTANCE_SIZE - 1 ? "..." : "");
		break;
	case LOCK_OF_PROCESS:
		/* It has no number in perf's PID namespace if it is outside that. */
		scnprintf(out.text, size, "%.*s%s%.0u", len, instance->text,
			  instance->number ? " " : "", instance->number);
		break;
	case LOCK_OF_CPU:
		scnprintf(out.text, size, "CPU %u", instance->number);
		break;
	case LOCK_OF_ZONE:
		scnprintf(out.text, size, "node %u %.*s", instance->number, len, instance->text);
		break;
	default:
		break;
	}
	return out;
}

/**
 * held_lock__decode - name one lock of a recorded list
 * @lock: filled in
 * @record: from a file, and so not to be trusted
 * @name: likewise, or NULL if the file has none
 * @rt: it was recorded on PREEMPT_RT
 * @names: keeps the strings that @lock points to
 *
 * Return: 0 or -ENOMEM.
 */
int held_lock__decode(struct held_lock *lock, const struct held_lock_record *record,
		      const struct held_lock_name *name, bool rt, struct strlist *names)
{
	struct held_lock_text instance = held_lock__instance(name);
	int hold = record->hold;

	/* Without PREEMPT_RT most raw spinlocks are a spinlock_t, and none can be told apart. */
	if (hold == LOCK_RAW_SPINLOCK && !rt)
		hold = LOCK_RT_SPINLOCK;
	lock->type = type_name(hold, names);
	lock->name = intern(names, held_lock__name(record, name).text);
	lock->place = intern(names, held_lock__place(record).text);
	lock->instance = *instance.text ? intern(names, instance.text) : NULL;
	lock->addr = record->addr;
	lock->hold = record->hold;
	lock->rt = rt;
	lock->flags = record->flags;
	return lock->name && lock->place && lock->type && (lock->instance || !*instance.text) ?
	       0 : -ENOMEM;
}

/* Print @list, which is NULL if it was lost, as one word with a space before it. */
int held_locks__fprintf(const struct held_locks *list, FILE *out)
{
	int printed = 0;

	if (!list || !list->nr)
		return fprintf(out, " %s", held_locks__innermost(list));
	for (int i = 0; i < list->nr; i++)
		printed += fprintf(out, "%c%s:%s", i ? ',' : ' ', list->locks[i].place,
				   list->locks[i].type);
	return printed;
}

/* The instance of @lock, or else its address, for between the quotes of JSON. Free it. */
char *held_lock__json_instance(const struct held_lock *lock)
{
	char address[24] = "";

	if (lock->addr)
		scnprintf(address, sizeof(address), "%#" PRIx64, lock->addr);
	return printable_name(lock->instance ?: address, true, NULL);
}

/* As held_locks__fprintf(), but by the locks' names, and with their instances in quotes. */
int held_locks__fprintf_names(const struct held_locks *list, FILE *out)
{
	int printed = 0;

	if (!list || !list->nr)
		return held_locks__fprintf(list, out);
	for (int i = 0; i < list->nr; i++) {
		char *instance = held_lock__json_instance(&list->locks[i]);

		printed += fprintf(out, "%c%s:%s=\"%s\"", i ? ',' : ' ', list->locks[i].name,
				   list->locks[i].type, instance ?: "");
		free(instance);
	}
	return printed;
}

const char *held_locks__innermost(const struct held_locks *list)
{
	return !list ? HELD_LOCKS_UNKNOWN : list->nr ? list->locks[list->nr - 1].name : NO_LOCK;
}
