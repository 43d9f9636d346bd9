// SPDX-License-Identifier: GPL-2.0
/* See options.h. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include <sys/stat.h>

#include "util/cpumap.h"
#include "util/debug.h"
#include "util/intlist.h"
#include "util/namespaces.h"
#include "util/strlist.h"

#include "options.h"

int lock_option__duration(const struct option *opt, const char *text, int unset __maybe_unused)
{
	const char *end = text;

	if (lock_word__duration(&end, opt->value) && !*end)
		return 0;
	pr_err("'%s': give " LOCK_DURATION_HINT ".\n", text);
	return -1;
}

int lock_option__ids(const struct option *opt, const char *list, int unset __maybe_unused)
{
	struct intlist **ids = opt->value;
	const char *item = list;
	char *end;

	*ids = *ids ?: intlist__new(NULL);
	do {
		long id = strtol(item, &end, 10);

		if (id <= 0 || id > INT_MAX || (*end && *end != ',')) {
			pr_err("'%s': give numbers, with commas between them.\n", list);
			return -1;
		}
		if (!*ids || !intlist__findnew(*ids, id))
			return -ENOMEM;
		item = end + 1;
	} while (*end);
	return 0;
}

int lock_option__cpus(const struct option *opt, const char *list, int unset __maybe_unused)
{
	struct perf_cpu_map **cpus = opt->value;

	perf_cpu_map__put(*cpus);
	*cpus = isdigit(*list) ? perf_cpu_map__new(list) : NULL;
	if (!*cpus)
		pr_err("'%s': give a list of CPUs, such as 0,2-3.\n", list);
	return *cpus ? 0 : -1;
}

/* A cgroup can be given by its path in the hierarchy, or in the file system. */
int lock_option__cgroups(const struct option *opt, const char *list, int unset __maybe_unused)
{
	const char *mount = "/sys/fs/cgroup/";
	struct strlist **cgroups = opt->value;
	char path[PATH_MAX];

	*cgroups = *cgroups ?: strlist__new(NULL, NULL);
	do {
		const char *end = strchrnul(list, ',');
		int len;

		if (end == list) {
			pr_err("A cgroup's path is empty. The root's is /.\n");
			return -1;
		}
		list += strstarts(list, mount) ? strlen(mount) : strspn(list, "/");
		for (len = end - list; len && list[len - 1] == '/';)
			len--;
		scnprintf(path, sizeof(path), "%.*s", len, list);
		if (!*cgroups || strlist__add(*cgroups, path) == -ENOMEM)
			return -ENOMEM;
		list = end;
	} while (*list++);
	return 0;
}

int lock_option__locks(const struct option *opt, const char *list, int unset __maybe_unused)
{
	return lock_choices__parse(opt->value, list, opt->short_name == 'Y') ? -1 : 0;
}

static int check_ids(const char *who, struct intlist *ids, const char *what)
{
	for (struct int_node *id = ids ? intlist__first(ids) : NULL; id; id = intlist__next(id)) {
		if (kill(id->i, 0) && errno == ESRCH)
			return lock__error(who, "there is no %s %lu.", what, id->i);
	}
	return 0;
}

/* As in perf record, -p of any thread means its process. */
static int add_leaders(const char *who, struct intlist *pids)
{
	for (struct int_node *id = pids ? intlist__first(pids) : NULL; id; id = intlist__next(id)) {
		struct nsinfo *task = nsinfo__new(id->i);
		bool added = task && intlist__findnew(pids, nsinfo__tgid(task));

		nsinfo__put(task);
		if (!added)
			return lock__error(who, "out of memory.");
	}
	return 0;
}

/* Return the id of the @cgroup of a target, or report an error about @who and return 0. */
u64 lock_targets__cgroup_id(const char *who, const char *cgroup)
{
	char mount[PATH_MAX], path[2 * PATH_MAX];
	struct stat directory;

	/* No hierarchy of version 1 has such a controller, so this finds the default one. */
	if (cgroupfs_find_mountpoint(mount, sizeof(mount), "cgroup2")) {
		lock__error(who, "-G needs the cgroup2 file system, which is not mounted.");
		return 0;
	}
	scnprintf(path, sizeof(path), "%s/%s/", mount, cgroup);
	if (!stat(path, &directory))
		return directory.st_ino;
	lock__error(who, "there is no cgroup %s in %s.", cgroup, mount);
	return 0;
}

/**
 * lock_targets__settle - complete the targets, and refuse those that are not there
 * @targets: as the options have left them
 * @who: for errors
 * @all_cpus: -a
 * @command: NULL-terminated. It is the target if there is no other.
 *
 * A target that is not there would give an empty result, which looks like good news.
 *
 * Return: 0, or an error that has been reported.
 */
int lock_targets__settle(struct lock_targets *targets, const char *who, bool all_cpus,
			 const char **command)
{
	struct str_node *cgroup = targets->cgroups ? strlist__first(targets->cgroups) : NULL;

	targets->in_command = *command && !all_cpus && !lock_targets__any(targets);
	if (targets->cpus && perf_cpu_map__max(targets->cpus).cpu >= cpu__max_cpu().cpu)
		return lock__error(who, "there is no CPU %d.",
				   perf_cpu_map__max(targets->cpus).cpu);
	for (; cgroup; cgroup = strlist__next(cgroup)) {
		if (!lock_targets__cgroup_id(who, cgroup->s))
			return -EINVAL;
	}
	return check_ids(who, targets->pids, "process") ?:
	       check_ids(who, targets->tids, "thread") ?:
	       add_leaders(who, targets->pids);
}

void lock_targets__exit(struct lock_targets *targets)
{
	intlist__delete(targets->pids);
	intlist__delete(targets->tids);
	perf_cpu_map__put(targets->cpus);
	strlist__delete(targets->cgroups);
}

/* Refuse what -L can mean only on the machine that has the locks. */
int lock_choices__check_for_file(const struct lock_choices *locks, const char *who)
{
	for_each_lock_choice(choice, locks) {
		if (choice->term.nth && (choice->term.offset || choice->term.function))
			return lock__error(who,
					   "a file has no symbol table to pick a #%u from. Give the lock's address.",
					   choice->term.nth);
	}
	return 0;
}

bool lock_choices__have_pthread(const struct lock_choices *choices)
{
	for_each_lock_choice(choice, choices) {
		if (choice->pthread)
			return true;
	}
	return false;
}
