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
#include <linux/err.h>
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

/* Gets a PERF_RECORD_CGROUP for each mkdir. */
static struct evlist *births;
/* From id to last path component, until that has been asked for. */
static struct hashmap *names;
static int top_fd;

static size_t id_hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool id_equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/* An empty map that is keyed by cgroup id, or NULL. */
struct hashmap *cgroup_id_map__new(void)
{
	struct hashmap *map = hashmap__new(id_hash, id_equal, NULL);

	return IS_ERR(map) ? NULL : map;
}

static void remember(u64 id, const char *name)
{
	char *copy = strdup(name);

	if (copy && hashmap__add(names, id, copy))
		free(copy);
}

static void read_births(void)
{
	for (int i = 0; i < births->core.nr_mmaps; i++) {
		struct perf_mmap *map = &births->mmap[i].core;
		union perf_event *event;

		if (perf_mmap__read_init(map) < 0)
			continue;
		while ((event = perf_mmap__read_event(map))) {
			if (event->header.type == PERF_RECORD_CGROUP &&
			    strchr(event->cgroup.path, '/'))
				remember(event->cgroup.id, strrchr(event->cgroup.path, '/') + 1);
			perf_mmap__consume(map);
		}
		perf_mmap__read_done(map);
	}
}

/* Remember all that is below @fd, and close it. A cgroup's id is its inode number. */
static void read_tree(int fd, bool recurse)
{
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		remember(entry->d_ino, entry->d_name);
		if (recurse)
			read_tree(openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY), true);
	}
	closedir(dir);
}

/* Learn the cgroups under @mount_fd now, and those that are created from now on. */
int cgroup_names__start(int mount_fd)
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

	top_fd = mount_fd;
	names = cgroup_id_map__new();
	births = evlist__new();
	evsel = names && births ? evsel__new(&attr) : NULL;
	if (!evsel)
		return -ENOMEM;
	evlist__add(births, evsel);
	if (evlist__create_maps(births, &target) || evlist__open(births) ||
	    evlist__mmap(births, RING_PAGES))
		return -errno;
	read_tree(openat(top_fd, ".", O_RDONLY | O_DIRECTORY), true);
	return 0;
}

/**
 * cgroup_names__path - the path of a cgroup, as --for-each-cgroup spells it
 * @id: which is asked for only once
 * @parent_path: what this returned for its parent, or "/"
 * @unsure: that may be a higher ancestor, so believe only the directory
 *
 * Return: a string to free. It ends in "#id" if the name cannot be had, as when
 * the cgroup is gone and its record did not fit in the ring.
 */
char *cgroup_names__path(u64 id, const char *parent_path, bool unsure)
{
	bool at_top = !strcmp(parent_path, "/");
	char *name = NULL, *path, number[24];

	if (!hashmap__find(names, id, NULL))
		read_births();
	if (unsure && hashmap__delete(names, id, NULL, &name))
		zfree(&name);
	if (!hashmap__find(names, id, NULL))
		read_tree(openat(top_fd, at_top ? "." : parent_path, O_DIRECTORY), false);
	hashmap__delete(names, id, NULL, &name);

	snprintf(number, sizeof(number), "#%" PRIu64, id);
	if (asprintf(&path, "%s%s%s", at_top ? "" : parent_path, at_top ? "" : "/",
		     name ?: number) < 0)
		path = NULL;
	free(name);
	return path;
}

void cgroup_names__stop(void)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (names) {
		hashmap__for_each_entry(names, entry, bucket)
			free(entry->pvalue);
	}
	hashmap__free(names);
	names = NULL;
	evlist__delete(births);
	births = NULL;
}
