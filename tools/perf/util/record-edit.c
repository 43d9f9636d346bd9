// SPDX-License-Identifier: GPL-2.0
/* perf record copies its ring buffers in bulk. This lets code change or drop records first. */
#include <string.h>
#include <perf/event.h>

#include "util/evlist.h"
#include "util/mmap.h"
#include "util/record-edit.h"
#include "util/strbuf.h"

/* The editor that was added last sees a record first. */
void record_editor__add(struct record_editor *editor, struct evlist *evlist)
{
	hlist_add_head(&editor->node, evlist__editors(evlist));
}

void record_editors__free(struct evlist *evlist)
{
	struct record_editor *editor;
	struct hlist_node *next;

	hlist_for_each_entry_safe(editor, next, evlist__editors(evlist), node)
		editor->free(editor);
	INIT_HLIST_HEAD(evlist__editors(evlist));
}

/* Copy the records out, as a ring is mapped read-only and a record can wrap around its end. */
static int collect(struct mmap *map __maybe_unused, void *copy, void *buf, size_t size)
{
	return strbuf_add(copy, buf, size);
}

static bool is_kept(struct evlist *evlist, struct mmap *map, union perf_event *event)
{
	struct record_editor *editor;

	hlist_for_each_entry(editor, evlist__editors(evlist), node) {
		if (!editor->edit(editor, map, event))
			return false;
	}
	return true;
}

/* Return the size of what is left. Bytes that are no whole record stay as they are. */
static size_t edit_all(struct evlist *evlist, struct mmap *map, char *records, size_t size)
{
	size_t from = 0, to = 0;

	while (size - from >= sizeof(struct perf_event_header)) {
		union perf_event *event = (void *)records + from;
		size_t len = event->header.size;

		if (len < sizeof(event->header) || len > size - from)
			break;
		if (is_kept(evlist, map, event)) {
			memmove(records + to, event, len);
			to += len;
		}
		from += len;
	}
	memmove(records + to, records + from, size - from);
	return to + size - from;
}

/* perf_mmap__push(), through the editors of @evlist. Return 1 if there was nothing to push. */
int record_editors__push(struct evlist *evlist, struct mmap *map, void *to,
			 int push(struct mmap *map, void *to, void *buf, size_t size))
{
	struct strbuf copy = STRBUF_INIT;
	size_t size;
	int ret;

	if (hlist_empty(evlist__editors(evlist)))
		return perf_mmap__push(map, to, push);

	/* Take a reference, or the ring of an event that has ended is unmapped once empty. */
	perf_mmap__get(&map->core);
	ret = perf_mmap__push(map, &copy, collect);
	if (!ret) {
		size = edit_all(evlist, map, copy.buf, copy.len);
		ret = !size ? 1 : push(map, to, copy.buf, size) < 0 ? -1 : 0;
	}
	perf_mmap__put(&map->core);
	strbuf_release(&copy);
	return ret;
}
