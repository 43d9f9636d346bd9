// SPDX-License-Identifier: GPL-2.0
/* See folded.h. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/printable.h"

#include "folded.h"
#include "text-map.h"

#define MAX_BYTES	(32 << 20)
/* About what a line takes beside its text. */
#define BYTES_PER_LINE	64

/* @frame may be NULL, or have any bytes in it. */
int folded_line__add(struct strbuf *line, const char *frame)
{
	char *safe = printable_name(frame && *frame ? frame : UNKNOWN_FUNCTION, false, ";");
	int err = safe ? strbuf_addf(line, "%s%s", line->len ? ";" : "", safe) : -ENOMEM;

	free(safe);
	return err;
}

int folded_line__add_stack(struct strbuf *line, const struct lock_stack *stack)
{
	int err = 0;

	for (int i = stack->nr; !err && i--;)
		err = folded_line__add(line, stack->names[i]);
	return err;
}

/* Add @ns to the line @text, which is taken over. */
static void add_text(struct lock_folded *folded, char *text, s64 ns)
{
	long sum = 0;
	char *old = NULL;

	if (!folded->bytes)
		text_map__init(&folded->lines);
	if (text && !hashmap__find(&folded->lines, text, &sum) && folded->bytes > MAX_BYTES) {
		char *whole = text;

		/* A lock can go by its address, and there is no end to those. */
		if (asprintf(&text, "%.*s;[other]",
			     strncmp(whole, "0x", 2) ? (int)strcspn(whole, ";") : 2, whole) < 0)
			text = NULL;
		free(whole);
		folded->dropped_ns += ns > 0 ? ns : 0;
		if (text)
			hashmap__find(&folded->lines, text, &sum);
	}
	if (__builtin_add_overflow(sum, ns, &sum))
		sum = LONG_MAX;
	if (!text || hashmap__set(&folded->lines, text, sum, &old, NULL)) {
		folded->err = -ENOMEM;
		free(text);
		return;
	}
	folded->bytes += old ? 0 : strlen(text) + BYTES_PER_LINE;
	free(old);
}

/* Add @ns to the stack that is @line and then @leaf, which may be NULL. */
void lock_folded__add(struct lock_folded *folded, const struct strbuf *line, const char *leaf,
		      s64 ns)
{
	char *text;

	if (!ns)
		return;
	if (asprintf(&text, "%s%s%s", line->buf, leaf ? ";" : "", leaf ?: "") < 0)
		text = NULL;
	add_text(folded, text, ns);
}

/* Move all of @other to @folded, with @root in the place of the first frame of each line. */
void lock_folded__take(struct lock_folded *folded, const struct strbuf *root,
		       struct lock_folded *other)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&other->lines), entry, bucket) {
		const char *rest = strchr(entry->pkey, ';');

		lock_folded__add(folded, root, rest ? rest + 1 : NULL, entry->value);
	}
	folded->err = folded->err ?: other->err;
	folded->dropped_ns += other->dropped_ns;
	lock_folded__exit(other);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct hashmap_entry *)left)->pkey,
		      ((const struct hashmap_entry *)right)->pkey);
}

static bool is_timed(const char *line)
{
	const char *leaf = strrchr(line, ';');

	return leaf && (!strcmp(leaf + 1, FOLDED_ASLEEP) || !strcmp(leaf + 1, FOLDED_PREEMPTED));
}

/*
 * The samples under one root stand for more time than there was, by as much as @excess is below 0.
 * Shrink them to fit. They are around it in the sorted lines from @all to @end.
 */
static void shrink_samples(struct hashmap_entry *all, struct hashmap_entry *end,
			   struct hashmap_entry *excess)
{
	int len = strrchr(excess->pkey, ';') + 1 - (const char *)excess->pkey;
	struct hashmap_entry *first = excess, *last = excess, *line;
	long sampled = 0, over = -excess->value;

	excess->value = 0;
	while (first > all && !strncmp(first[-1].pkey, excess->pkey, len))
		first--;
	while (last + 1 < end && !strncmp(last[1].pkey, excess->pkey, len))
		last++;
	for (line = first; line <= last; line++)
		sampled += is_timed(line->pkey) ? 0 : line->value;
	for (line = first; sampled > 0 && line <= last; line++) {
		long cut = (double)line->value / sampled * over;

		if (is_timed(line->pkey))
			continue;
		sampled -= line->value;
		over -= cut;
		line->value -= cut;
	}
}

/* Return 0 or -ENOMEM. */
int lock_folded__print(struct lock_folded *folded, FILE *out)
{
	struct hashmap_entry *all = calloc(hashmap__size(&folded->lines) + 1, sizeof(*all));
	struct hashmap_entry *end = all, *entry;
	size_t bucket;

	if (!all)
		return -ENOMEM;
	hashmap__for_each_entry((&folded->lines), entry, bucket)
		*end++ = *entry;
	qsort(all, end - all, sizeof(*all), by_text);
	for (entry = all; entry < end; entry++) {
		if (entry->value < 0)
			shrink_samples(all, end, entry);
	}
	for (entry = all; entry < end; entry++) {
		if (entry->value > 0)
			fprintf(out, "%s %ld\n", (const char *)entry->pkey, entry->value);
	}
	free(all);
	return folded->err;
}

void lock_folded__exit(struct lock_folded *folded)
{
	text_map__exit(&folded->lines);
	*folded = (struct lock_folded){};
}
