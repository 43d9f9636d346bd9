// SPDX-License-Identifier: GPL-2.0
/* The words for types and classes of lock, and the errors that all parts report. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "util/debug.h"
#include "util/levenshtein.h"

#include "words.h"

/* The type names that are not in lock_kinds[]. A row with no @kinds covers every kind but RCU. */
static const struct {
	const char *name;
	struct lock_type type;
} other_types[] = {
	{ "pcpu-sem",	{ .kinds = 1 << LOCK_PERCPU_RWSEM } },
	{ "rtmutex",	{ .kinds = 1 << LOCK_RT_MUTEX } },
	{ "rwlock-rt",	{ .kinds = 1 << LOCK_RWLOCK, .sleeping = true } },
	{ "mutex-spin",	{ .kinds = 1 << LOCK_MUTEX } },
	{ "any",	{ } },
	{ "sleeping",	{ .sleeping = true } },
};

/* A member has a dot in its name, as has a function's static variable. One cache is page->ptl. */
size_t lock_word__length(const char *text)
{
	size_t len = 0;

	while (isalnum(text[len]) || (text[len] && strchr("_-.", text[len])) ||
	       (len && strstarts(text + len - 1, "->")))
		len++;
	return len;
}

static char fold(char c)
{
	return c == '_' ? '-' : tolower(c);
}

/* Is @name the word that @text starts with? Case, and '-' or '_', make no difference. */
bool lock_word__is(const char *text, const char *name)
{
	size_t len = lock_word__length(text), i = 0;

	while (i < len && fold(text[i]) == fold(name[i]))
		i++;
	return len && i == len && !name[i];
}

/* "spinlock" covers raw spinlocks too, as most kernels cannot tell the two apart. */
static u32 kinds_named_by(const struct lock_kind_info *info)
{
	return 1 << info->kind | (info->kind == LOCK_RT_SPINLOCK) << LOCK_RAW_SPINLOCK;
}

/* The type that @text starts with. */
struct lock_type lock_word__type(const char *text)
{
	struct lock_type type = {};

	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		bool as_in_c = lock_word__is(text, lock_kinds[i].c_type);

		if (as_in_c || lock_word__is(text, lock_kinds[i].name)) {
			type.kinds = kinds_named_by(&lock_kinds[i]);
			type.spinlock_t = as_in_c && lock_kinds[i].kind == LOCK_RT_SPINLOCK;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_types); i++) {
		if (lock_word__is(text, other_types[i].name)) {
			type = other_types[i].type;
			type.kinds = type.kinds ?: LOCK_BLOCKING_KINDS;
		}
	}
	return type;
}

/* The class that @text starts with, or LOCK_CLASS_NONE. */
enum lock_class_id lock_word__class(const char *text)
{
	for (int id = LOCK_CLASS_NONE + 1; id < LOCK_NR_CLASSES; id++) {
		const struct lock_class_info *class = &lock_classes[id];
		char member[sizeof(class->c_type) + sizeof(class->field)];

		scnprintf(member, sizeof(member), "%s.%s", class->c_type, class->field);
		if (lock_word__is(text, class->name) || lock_word__is(text, class->old_name) ||
		    lock_word__is(text, member))
			return id;
	}
	return LOCK_CLASS_NONE;
}

/* If *@text starts with a time such as "1.5ms", set *@ns, move past it, and return true. */
bool lock_word__duration(const char **text, u64 *ns)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	/* perf record sets the user's locale, whose decimal point may be a comma. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char *unit;
	double value = strtod_l(*text, &unit, plain);

	freelocale(plain);
	unit = skip_spaces(unit);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++, value *= 1000) {
		if (lock_word__is(unit, units[i]) && value >= NSEC_PER_USEC &&
		    value <= 24 * 3600 * NSEC_PER_SEC) {
			*ns = value + 0.5;
			*text = unit + strlen(units[i]);
			return true;
		}
	}
	return false;
}

int lock_name__distance(const char *typed, const char *name)
{
	return levenshtein(typed, name, 1, 1, 1, 1);
}

static void consider(struct lock_suggestion *best, const char *typed, const char *name)
{
	int distance = lock_name__distance(typed, name);

	if (*name && distance < best->distance)
		*best = (struct lock_suggestion){ name, distance };
}

/* The type or class that is spelt most like @typed. Of equals, the usual spelling wins. */
struct lock_suggestion lock_name__suggest_word(const char *typed)
{
	struct lock_suggestion best = { .distance = INT_MAX };

	for (int i = 0; i < LOCK_NR_KINDS; i++)
		consider(&best, typed, lock_kinds[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(other_types); i++)
		consider(&best, typed, other_types[i].name);
	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		if (!lock_word__is(lock_kinds[i].c_type, lock_kinds[i].name))
			consider(&best, typed, lock_kinds[i].c_type);
	}
	for (int id = 0; id < LOCK_NR_CLASSES; id++) {
		consider(&best, typed, lock_classes[id].name);
		consider(&best, typed, lock_classes[id].old_name);
	}
	return best;
}

struct lock_kinds_name lock_kinds__name(u32 kinds)
{
	struct lock_kinds_name name = {};
	size_t len = 0;

	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		if (kinds >> lock_kinds[i].kind & 1)
			len += scnprintf(name.text + len, sizeof(name.text) - len, "%s%s",
					 len ? " or " : "", lock_kinds[i].name);
	}
	return name;
}

/* Report an error about @who, which is a term as the user typed it. Return -EINVAL. */
int lock__error(const char *who, const char *fmt, ...)
{
	char message[1024];
	va_list args;

	va_start(args, fmt);
	vscnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	pr_err("%s: %s\n", who, message);
	return -EINVAL;
}
