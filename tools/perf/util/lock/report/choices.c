// SPDX-License-Identifier: GPL-2.0
/* See choices.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/lock/kernel/stalls.h"

#include "choices.h"

/* Add the items of -L, or with @types of -Y. Return 0, or an error that has been reported. */
int lock_choices__parse(struct lock_choices *choices, const char *list, bool types)
{
	do {
		int len = strcspn(list, ",");
		struct lock_choice *choice;

		choice = reallocarray(choices->all, choices->nr + 1, sizeof(*choice));
		if (!choice)
			return -ENOMEM;
		choices->all = choice;
		choice += choices->nr;
		*choice = (struct lock_choice){
			.pthread = (size_t)len == lock_word__length(list) &&
				   lock_word__is(list, "pthread-mutex"),
		};
		if (!choice->pthread && lock_term__parse_item(&choice->term, list, len, types))
			return -EINVAL;
		choices->nr++;
		list += len;
	} while (*list++);
	return 0;
}

void lock_choices__exit(struct lock_choices *choices)
{
	while (choices->nr)
		lock_term__exit(&choices->all[--choices->nr].term);
	free(choices->all);
}

static bool is_of_type(const struct lock_term *term, const struct named_lock *lock)
{
	const struct lock_type *type = &term->type;

	if (!(term->modes >> lock->mode & 1))
		return false;
	if (!type->kinds)
		return true;
	if (type->sleeping && lock->spins)
		return false;
	/* These two are about every lock, even one whose kind is not known. */
	if (type->kinds == LOCK_BLOCKING_KINDS)
		return true;
	if (type->spinlock_t && lock->type && !strcmp(lock->type, "raw-spinlock"))
		return false;
	return lock->kind != LOCK_UNKNOWN && type->kinds >> lock->kind & 1;
}

/* Is @name, which may be NULL, @prefix and then @symbol and @suffix? */
static bool is_spelt(const char *name, const char *prefix, const char *symbol, const char *suffix)
{
	return name && strstarts(name, prefix) && strstarts(name += strlen(prefix), symbol) &&
	       !strcmp(name + strlen(symbol), suffix);
}

static bool has_symbol(const struct lock_term *term, const struct named_lock *lock)
{
	char suffix[32] = "";

	if (term->may_be_cache) {
		scnprintf(suffix, sizeof(suffix), "+0x%" PRIx64, term->offset);
		if (is_spelt(lock->place, "&", term->symbol, suffix))
			return true;
	}
	if (term->function)
		return is_spelt(lock->name, "", term->symbol, "()");
	if (term->nth)
		scnprintf(suffix, sizeof(suffix), "#%u", term->nth);
	else if (term->offset)
		scnprintf(suffix, sizeof(suffix), "+%#" PRIx64, term->offset);
	else
		*suffix = '\0';
	return is_spelt(lock->name, "", term->symbol, suffix) ||
	       is_spelt(lock->place, "", term->symbol, suffix);
}

static bool is_named(const struct lock_term *term, const struct named_lock *lock)
{
	const char *place = lock->place ?: "";

	if (term->class)
		return !strcmp(place, lock_classes[term->class].name);
	/* As in a filter, &NAME is a variable if it is no slab cache. */
	if (term->cache)
		return !strcmp(place, term->cache) ||
		       (*place == '&' && strstarts(place + 1, term->cache) &&
			place[1 + strlen(term->cache)] == '+');
	if (term->symbol)
		return has_symbol(term, lock);
	return term->any_lock || term->offset == (u64)lock->address;
}

/* Is @lock one of @choices, or are there none? */
bool lock_choices__have(const struct lock_choices *choices, const struct named_lock *lock)
{
	for_each_lock_choice(choice, choices) {
		if (choice->pthread ? lock->kind == LOCK_PTHREAD_MUTEX :
		    is_of_type(&choice->term, lock) && is_named(&choice->term, lock))
			return true;
	}
	return !choices->nr;
}
