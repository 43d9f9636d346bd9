// SPDX-License-Identifier: GPL-2.0
/* Names come from the cgroup file system, and for new cgroups from PERF_RECORD_CGROUP. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/rbtree.h>
#include <linux/zalloc.h>
#include <perf/mmap.h>

#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/compat-6.12.h"

#include "names.h"

/* Per CPU. Room for some thousands of new cgroups between two reads. */
#define RING_PAGES	128

/* The last component of a cgroup's path. It is @old once cgroup_names__expire() has seen it. */
struct cgroup_name {
	struct rb_node node;
	u64 id;
	bool old;
	char text[];
};

#define name_of(at)	rb_entry(at, struct cgroup_name, node)

/**
 * struct cgroup_names - the names that have been learned lately
 * @by_id: each struct cgroup_name
 * @mkdirs: an event that gets a PERF_RECORD_CGROUP for each new cgroup
 * @top_fd: the directory of the top cgroup
 */
struct cgroup_names {
	struct rb_root by_id;
	struct evlist *mkdirs;
	int top_fd;
};

static int compare_id(const void *key, const struct rb_node *node)
{
	u64 id = *(const u64 *)key;

	return (id > name_of(node)->id) - (id < name_of(node)->id);
}

static int compare_names(struct rb_node *a, const struct rb_node *b)
{
	return compare_id(&name_of(a)->id, b);
}

static void remember(struct cgroup_names *names, u64 id, const char *text)
{
	struct cgroup_name *name = zalloc(sizeof(*name) + strlen(text) + 1);

	if (!name)
		return;
	name->id = id;
	memcpy(name->text, text, strlen(text));
	if (rb_find_add(&name->node, &names->by_id, compare_names))
		free(name);
}

static void read_mkdirs(struct cgroup_names *names)
{
	if (!names->mkdirs || !evlist__mmap(names->mkdirs))
		return;
	for (int i = 0; i < evlist__core(names->mkdirs)->nr_mmaps; i++) {
		struct perf_mmap *map = &evlist__mmap(names->mkdirs)[i].core;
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

/* Remember the cgroups in the directory @path of @at. A cgroup's id is its inode number. */
static void read_tree(struct cgroup_names *names, int at, const char *path, bool recurse)
{
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
			read_tree(names, fd, entry->d_name, true);
	}
	closedir(dir);
}

/* Learn the names of the cgroups in @path, which is relative to the top. */
void cgroup_names__read_dir(struct cgroup_names *names, const char *path)
{
	read_tree(names, names->top_fd, path, false);
}

/* Watch for new cgroups on the CPUs that are online now. Return 0, or an error with errno set. */
int cgroup_names__watch(struct cgroup_names *names)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.cgroup = 1,
		/* Some kernels send side band only to events that ask for some other kind too. */
		.ksymbol = 1,
	};
	struct evsel *evsel;

	/* There may not be enough locked memory for two sets of rings. */
	read_mkdirs(names);
	evlist__put(names->mkdirs);
	names->mkdirs = evlist__new();
	evsel = names->mkdirs ? evsel__new(&attr) : NULL;
	if (!evsel)
		return -ENOMEM;
	evlist__add(names->mkdirs, evsel);
	/* An evlist with no maps is opened on every online CPU. */
	return evlist__open(names->mkdirs) ?: evlist__do_mmap(names->mkdirs, RING_PAGES);
}

/* Learn the names of present and future cgroups below @top_fd. On failure, NULL with errno set. */
struct cgroup_names *cgroup_names__new(int top_fd)
{
	struct cgroup_names *names = zalloc(sizeof(*names));

	if (!names || cgroup_names__watch(names)) {
		int err = errno;

		cgroup_names__delete(names);
		errno = err;
		return NULL;
	}
	names->top_fd = top_fd;
	read_tree(names, top_fd, ".", true);
	return names;
}

/* The name of the cgroup @id, which lasts until cgroup_names__expire(); or NULL. */
const char *cgroup_names__find(struct cgroup_names *names, u64 id)
{
	struct rb_node *node = rb_find(&id, &names->by_id, compare_id);

	if (!node) {
		read_mkdirs(names);
		node = rb_find(&id, &names->by_id, compare_id);
	}
	return node ? name_of(node)->text : NULL;
}

static void forget_old(struct cgroup_names *names)
{
	for (struct rb_node *node = rb_first(&names->by_id); node; ) {
		struct cgroup_name *name = name_of(node);

		node = rb_next(node);
		if (!name->old) {
			name->old = true;
			continue;
		}
		rb_erase(&name->node, &names->by_id);
		free(name);
	}
}

/*
 * Call this after each read of all counts. It empties the rings, and forgets the names that were
 * known at the last call. Their cgroups were made before this read, so they have been asked for
 * now if they ever will be.
 */
void cgroup_names__expire(struct cgroup_names *names)
{
	read_mkdirs(names);
	forget_old(names);
}

void cgroup_names__delete(struct cgroup_names *names)
{
	if (!names)
		return;
	while (!RB_EMPTY_ROOT(&names->by_id))
		forget_old(names);
	evlist__put(names->mkdirs);
	free(names);
}
