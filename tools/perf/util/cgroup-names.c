// SPDX-License-Identifier: GPL-2.0
/* From a cgroup's id to its name, even if the cgroup is gone. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/zalloc.h>
#include <perf/mmap.h>

#include "util/cgroup-names.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/hashmap.h"
#include "util/mmap.h"
#include "util/target.h"

/* Per CPU. Room for some thousands of new cgroups between two reads. */
#define RING_PAGES	128

/**
 * struct cgroup_names - the names of the cgroups that have not been asked for yet
 * @by_id: from a cgroup's id to the last component of its path
 * @mkdirs: an event that gets a PERF_RECORD_CGROUP for each new cgroup
 * @top_fd: the directory of the top cgroup
 */
struct cgroup_names {
	struct hashmap *by_id;
	struct evlist *mkdirs;
	int top_fd;
};

static void remember(struct cgroup_names *names, u64 id, const char *name)
{
	char *copy = strdup(name);

	if (copy && hashmap__add(names->by_id, id, copy))
		free(copy);
}

static void read_mkdirs(struct cgroup_names *names)
{
	for (int i = 0; i < names->mkdirs->core.nr_mmaps; i++) {
		struct perf_mmap *map = &names->mkdirs->mmap[i].core;
		union perf_event *event;

		if (perf_mmap__read_init(map) < 0)
			continue;
		while ((event = perf_mmap__read_event(map))) {
			if (event->header.type == PERF_RECORD_CGROUP &&
			    strchr(event->cgroup.path, '/'))
				remember(names, event->cgroup.id,
					 strrchr(event->cgroup.path, '/') + 1);
			perf_mmap__consume(map);
		}
		perf_mmap__read_done(map);
	}
}

/* Remember the cgroups in the directory @fd, and close it. A cgroup's id is its inode number. */
static void read_tree(struct cgroup_names *names, int fd, bool recurse)
{
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		remember(names, entry->d_ino, entry->d_name);
		if (recurse)
			read_tree(names, openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY), true);
	}
	closedir(dir);
}

/* Return 0, or an error with errno set. */
static int watch_mkdirs(struct cgroup_names *names)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.cgroup = 1,
		/* The kernel sends side band only to events that ask for some other kind too. */
		.ksymbol = 1,
	};
	struct target target = { .system_wide = true, .uses_mmap = true, .uid = UINT_MAX };
	struct evsel *evsel;

	names->mkdirs = evlist__new();
	evsel = names->mkdirs ? evsel__new(&attr) : NULL;
	if (!evsel)
		return -ENOMEM;
	evlist__add(names->mkdirs, evsel);
	return evlist__create_maps(names->mkdirs, &target) ?: evlist__open(names->mkdirs) ?:
	       evlist__mmap(names->mkdirs, RING_PAGES);
}

/* Learn the names of present and future cgroups below @top_fd. On failure, NULL with errno set. */
struct cgroup_names *cgroup_names__new(int top_fd)
{
	struct cgroup_names *names = zalloc(sizeof(*names));
	int err;

	if (!names)
		return NULL;
	names->top_fd = top_fd;
	names->by_id = cgroup_id_map__new();
	if (names->by_id && !watch_mkdirs(names)) {
		read_tree(names, openat(top_fd, ".", O_RDONLY | O_DIRECTORY), true);
		return names;
	}
	err = errno;
	cgroup_names__delete(names);
	errno = err;
	return NULL;
}

/**
 * cgroup_names__path - the path of a cgroup, as --for-each-cgroup spells it
 * @names: of the hierarchy
 * @id: the cgroup; its name is forgotten afterwards, so ask only once
 * @parent_path: what this returned for its parent, or "/"
 * @unsure: @parent_path may be a higher ancestor's, so accept only a name found in that directory
 *
 * Return: a string to free. It ends in "#id" if the name cannot be had, as when
 * the cgroup is gone and its record did not fit in the ring.
 */
char *cgroup_names__path(struct cgroup_names *names, u64 id, const char *parent_path, bool unsure)
{
	bool at_top = !strcmp(parent_path, "/");
	char *name = NULL, *path, number[24];

	if (!hashmap__find(names->by_id, id, NULL))
		read_mkdirs(names);
	if (unsure && hashmap__delete(names->by_id, id, NULL, &name))
		zfree(&name);
	if (!hashmap__find(names->by_id, id, NULL))
		read_tree(names, openat(names->top_fd, at_top ? "." : parent_path, O_DIRECTORY),
			  false);
	hashmap__delete(names->by_id, id, NULL, &name);

	snprintf(number, sizeof(number), "#%" PRIu64, id);
	if (asprintf(&path, "%s%s%s", at_top ? "" : parent_path, at_top ? "" : "/",
		     name ?: number) < 0)
		path = NULL;
	free(name);
	return path;
}

void cgroup_names__delete(struct cgroup_names *names)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!names)
		return;
	if (names->by_id) {
		hashmap__for_each_entry(names->by_id, entry, bucket)
			free(entry->pvalue);
	}
	hashmap__free(names->by_id);
	evlist__delete(names->mkdirs);
	free(names);
}
