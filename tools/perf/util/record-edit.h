/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_RECORD_EDIT_H
#define PERF_UTIL_RECORD_EDIT_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/list.h>

struct evlist;
struct mmap;
union perf_event;

/**
 * struct record_editor - sees each record on its way from a ring buffer to perf.data
 * @node: in its evlist's @editors
 * @edit: may change @event but not its size, and returns false to leave it out. With
 *	  --threads it runs in several threads at once, each with rings of its own.
 * @free: called when the evlist is deleted
 */
struct record_editor {
	struct hlist_node node;
	bool (*edit)(struct record_editor *editor, struct mmap *map, union perf_event *event);
	void (*free)(struct record_editor *editor);
};

void record_editor__add(struct record_editor *editor, struct evlist *evlist);
void record_editors__free(struct evlist *evlist);
int record_editors__push(struct evlist *evlist, struct mmap *map, void *to,
			 int push(struct mmap *map, void *to, void *buf, size_t size));

#endif /* PERF_UTIL_RECORD_EDIT_H */
