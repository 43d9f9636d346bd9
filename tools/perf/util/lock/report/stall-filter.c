// SPDX-License-Identifier: GPL-2.0
/* See stall-filter.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/cpumap.h>

#include "util/debug.h"
#include "util/intlist.h"
#include "util/strlist.h"
#include "util/lock/kernel/stalls.h"

#include "list.h"
#include "stall-filter.h"

/* Add the items of -L, or with @types of -Y. Return 0, or an error that has been reported. */
int stall_choices__parse(struct stall_choices *choices, const char *list, bool types)
{
	do {
		int len = strcspn(list, ",");
		struct stall_choice *choice;

		choice = reallocarray(choices->all, choices->nr + 1, sizeof(*choice));
		if (!choice)
			return -ENOMEM;
		choices->all = choice;
		choice += choices->nr;
		*choice = (struct stall_choice){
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

void stall_choices__exit(struct stall_choices *choices)
{
	while (choices->nr)
		lock_term__exit(&choices->all[--choices->nr].term);
	free(choices->all);
}

static bool is_of_type(const struct lock_term *term, const struct stall_lock *lock)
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
	return lock->kind != STALL_UNKNOWN && type->kinds >> lock->kind & 1;
}

/* Is @name the symbol @symbol plus @offset? */
static bool is_at(const char *name, const char *symbol, u64 offset)
{
	char rest[24] = "";

	if (offset)
		scnprintf(rest, sizeof(rest), "+%#" PRIx64, offset);
	return strstarts(name, symbol) && !strcmp(name + strlen(symbol), rest);
}

static bool is_named(const struct lock_term *term, const struct stall_lock *lock)
{
	const char *name = lock->name ?: "";

	if (term->class)
		return !strcmp(name, lock_classes[term->class].name);
	/* As in a filter, &NAME is a variable if it is no slab cache. */
	if (term->cache)
		return is_at(name, term->cache, 0) ||
		       (*name == '&' && strstarts(name + 1, term->cache) &&
			name[1 + strlen(term->cache)] == '+');
	if (term->symbol)
		return is_at(name, term->symbol, term->offset);
	return term->any_lock || term->offset == (u64)lock->address;
}

static bool is_chosen(const struct stall_choices *choices, const struct stall_lock *lock)
{
	for (const struct stall_choice *choice = choices->all; choice != choices->all + choices->nr;
	     choice++) {
		if (choice->pthread ? lock->kind == LOCK_PTHREAD_MUTEX :
		    is_of_type(&choice->term, lock) && is_named(&choice->term, lock))
			return true;
	}
	return !choices->nr;
}

static bool is_below(const char *path, struct strlist *cgroups)
{
	struct str_node *node;

	path += *path == '/';
	strlist__for_each_entry(node, cgroups) {
		size_t len = strlen(node->s);

		if (!len || (!strncmp(path, node->s, len) && (!path[len] || path[len] == '/')))
			return true;
	}
	return false;
}

bool stall_filter__matches(struct stall_filter *filter, const struct stall *stall)
{
	const struct stall_task *waiter = &stall->waiter;

	if ((stall->wait.ns != STALL_UNKNOWN && (u64)stall->wait.ns < filter->longer_than) ||
	    (filter->pids && !intlist__has_entry(filter->pids, waiter->pid)) ||
	    (filter->tids && !intlist__has_entry(filter->tids, waiter->tid)) ||
	    (filter->cpus && !perf_cpu_map__has(filter->cpus, (struct perf_cpu){ stall->cpu })) ||
	    (filter->in_command && !(stall->flags & WAIT_IN_COMMAND)) ||
	    !is_chosen(&filter->locks, &stall->wait.lock) ||
	    !is_chosen(&filter->types, &stall->wait.lock))
		return false;
	if (!filter->cgroups)
		return true;
	filter->nr_unknown_cgroups += !waiter->cgroup;
	return waiter->cgroup && is_below(waiter->cgroup, filter->cgroups);
}
