// SPDX-License-Identifier: GPL-2.0
/* The struct lock_reader that answers from a saved description of a kernel. See saved.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/zalloc.h>

#include "util/hashmap.h"

#include "saved.h"

#define MAX_ROWS	512
#define MAX_TEXT	128
#define MAX_LINE	1024
#define MAX_BYTES	48
#define MAX_SITES	48

static const char * const fact_words[] = {
	[LOCK_FACT_SIZE] = "size",
	[LOCK_FACT_OFFSET] = "offset",
	[LOCK_FACT_ENUM] = "enum",
	[LOCK_FACT_FUNCTION] = "function",
	[LOCK_FACT_SYSFS] = "sysfs",
	[LOCK_FACT_SYSCTL] = "sysctl",
	[LOCK_FACT_GUEST] = "guest",
};

/* @name ends in "\t[module]" if the symbol is in one. */
struct saved_symbol {
	u64 addr;
	char type;
	char name[MAX_TEXT];
};

struct saved_alias {
	char name[MAX_TEXT];
	char directory[MAX_TEXT];
};

struct saved_memory {
	u64 start, end;
	bool mapped;
	u8 bytes[MAX_BYTES];
};

/* @sites ends with 0. */
struct saved_search {
	u8 bytes[MAX_BYTES];
	size_t size;
	u64 start, end;
	u64 sites[MAX_SITES + 1];
};

/* @values has the facts, under keys like "offset mutex:owner", and "symbol NAME" for each name. */
struct description {
	struct saved_reader saved;
	struct hashmap values;
	struct saved_symbol symbols[MAX_ROWS];
	struct saved_alias aliases[MAX_ROWS];
	struct saved_memory memory[MAX_ROWS];
	struct saved_search searches[MAX_ROWS];
	int nr_symbols, nr_aliases, nr_memory, nr_searches;
};

static struct description *description_of(struct lock_reader *reader)
{
	return container_of(saved_of(reader), struct description, saved);
}

static void __noreturn __printf(2, 3) fail(struct description *desc, const char *fmt, ...)
{
	va_list args;

	fprintf(stderr, "# kernels/%s: ", desc->saved.name);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fprintf(stderr, ". See saved.h and save-kernel.py.\n");
	abort();
}

static int next_row(struct description *desc, int *nr)
{
	if (*nr == MAX_ROWS)
		fail(desc, "more than %d lines of one kind", MAX_ROWS);
	return (*nr)++;
}

static void set_value(struct description *desc, const char *word, const char *name, long value)
{
	char *key, *old_key;

	if (asprintf(&key, "%s %s", word, name) < 0 ||
	    hashmap__set(&desc->values, key, value, &old_key, NULL))
		fail(desc, "out of memory");
	free(old_key);
}

static long get_value(struct description *desc, const char *word, const char *name,
		      const char *member)
{
	char key[MAX_TEXT];
	long value;

	scnprintf(key, sizeof(key), "%s %s%s%s", word, name, *member ? ":" : "", member);
	if (!hashmap__find(&desc->values, key, &value))
		fail(desc, "\"%s\" was not saved", key);
	return value;
}

/* Is @type known to have no member with the name that @path starts with? */
static bool lacks_member(struct description *desc, const char *type, const char *path)
{
	char listed[MAX_TEXT], member[MAX_TEXT], offset[MAX_TEXT];

	scnprintf(listed, sizeof(listed), "members %s", type);
	scnprintf(member, sizeof(member), "%s %.*s", listed, (int)strcspn(path, "."), path);
	scnprintf(offset, sizeof(offset), "offset %s:%s", type, path);
	return hashmap__find(&desc->values, listed, NULL) &&
	       !hashmap__find(&desc->values, member, NULL) &&
	       !hashmap__find(&desc->values, offset, NULL);
}

static int saved_fact(struct lock_reader *reader, enum lock_fact fact, const char *name,
		      const char *member)
{
	if (fact == LOCK_FACT_OFFSET && lacks_member(description_of(reader), name, member))
		return -1;
	return get_value(description_of(reader), fact_words[fact], name, member);
}

u64 saved__symbol(struct saved_reader *saved, const char *name)
{
	return get_value(description_of(&saved->reader), "symbol", name, "");
}

static int saved_symbols(struct lock_reader *reader, lock_symbol_fn fn, void *arg)
{
	struct description *desc = description_of(reader);
	struct saved_reader *saved = &desc->saved;
	u64 start = saved__symbol(saved, "_stext"), end = saved__symbol(saved, "_etext");
	int err = saved->symbols_error;

	for (int i = 0; !err && i < desc->nr_symbols; i++) {
		const struct saved_symbol *sym = &desc->symbols[i];

		if (!saved->hide_variables || (sym->addr >= start && sym->addr <= end))
			err = fn(arg, sym->name, sym->type, saved->hide_addresses ? 0 : sym->addr);
	}
	return err;
}

static void saved_slab_aliases(struct lock_reader *reader, lock_slab_alias_fn fn, void *arg)
{
	struct description *desc = description_of(reader);

	for (int i = 0; i < desc->nr_aliases; i++)
		fn(arg, desc->aliases[i].name, desc->aliases[i].directory);
}

static const struct saved_memory *memory_at(struct description *desc, u64 addr)
{
	for (int i = desc->nr_memory - 1; i >= 0; i--) {
		if (addr >= desc->memory[i].start && addr < desc->memory[i].end)
			return &desc->memory[i];
	}
	fail(desc, "the byte at %" PRIx64 " was not saved", addr);
}

static int saved_read(struct lock_reader *reader, u64 addr, void *buf, size_t size)
{
	int err = saved_of(reader)->read_error;

	memset(buf, 0, size);
	for (size_t i = 0; !err && i < size; i++) {
		const struct saved_memory *memory = memory_at(description_of(reader), addr + i);

		if (memory->mapped)
			((u8 *)buf)[i] = memory->bytes[addr + i - memory->start];
		else
			err = -EFAULT;
	}
	return err;
}

static u64 saved_search(struct lock_reader *reader, u64 start, u64 end, const void *bytes,
			size_t size)
{
	struct description *desc = description_of(reader);

	for (int i = desc->nr_searches - 1; i >= 0; i--) {
		const struct saved_search *search = &desc->searches[i];

		if (search->size != size || memcmp(search->bytes, bytes, size) ||
		    start < search->start)
			continue;
		for (const u64 *site = search->sites; *site; site++) {
			if (*site >= start && *site + size <= end)
				return *site;
		}
		if (end <= search->end)
			return 0;
	}
	fail(desc, "this search from %" PRIx64 " to %" PRIx64 " was not saved", start, end);
}

static void saved_close(struct lock_reader *reader)
{
	struct description *desc = description_of(reader);
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&desc->values), entry, bucket)
		free((void *)entry->pkey);
	hashmap__clear(&desc->values);
	free(desc);
}

/* The take_*() functions take the next word of a *@line, which is NULL after the last. */
static char *take_word(struct description *desc, char **line)
{
	if (!*line)
		fail(desc, "a line is too short");
	return strsep(line, " ");
}

static u64 take_address(struct description *desc, char **line)
{
	char *word = take_word(desc, line), *end;
	u64 addr = strtoull(word, &end, 16);

	if (*end)
		fail(desc, "\"%s\" is no address", word);
	return addr;
}

static size_t take_bytes(struct description *desc, char **line, u8 *bytes)
{
	char *word = take_word(desc, line);
	size_t size = 0;

	for (const char *at = word; *at; at += 2) {
		if (size == MAX_BYTES || !at[1] || sscanf(at, "%2hhx", &bytes[size++]) != 1)
			fail(desc, "\"%s\" is not up to %d bytes", word, MAX_BYTES);
	}
	return size;
}

static void take_fact(struct description *desc, char **line, const char *word)
{
	char *value = take_word(desc, line), *name = strsep(&value, "=");

	if (!value)
		fail(desc, "\"%s %s\" has no value", word, name);
	set_value(desc, word, name, strtol(value, NULL, 10));
}

static void parse_symbol(struct description *desc, char *line)
{
	struct saved_symbol *sym = &desc->symbols[next_row(desc, &desc->nr_symbols)];
	char key[MAX_TEXT], *name;

	sym->addr = take_address(desc, &line);
	sym->type = *take_word(desc, &line);
	name = take_word(desc, &line);
	scnprintf(sym->name, sizeof(sym->name), "%s%s%s", name, line ? "\t" : "", line ?: "");
	scnprintf(key, sizeof(key), "symbol %s", name);
	if (!hashmap__find(&desc->values, key, NULL))
		set_value(desc, "symbol", name, sym->addr);
}

static void parse_members(struct description *desc, char *line)
{
	const char *type = take_word(desc, &line);
	char listed[MAX_TEXT];

	scnprintf(listed, sizeof(listed), "members %s", type);
	set_value(desc, "members", type, 1);
	while (line)
		set_value(desc, listed, take_word(desc, &line), 1);
}

static void parse_aliases(struct description *desc, char *line)
{
	const char *directory = take_word(desc, &line);

	while (line) {
		struct saved_alias *alias = &desc->aliases[next_row(desc, &desc->nr_aliases)];

		scnprintf(alias->directory, sizeof(alias->directory), "%s", directory);
		scnprintf(alias->name, sizeof(alias->name), "%s", take_word(desc, &line));
	}
}

static void parse_memory(struct description *desc, char *line, bool mapped)
{
	struct saved_memory *memory = &desc->memory[next_row(desc, &desc->nr_memory)];

	memory->mapped = mapped;
	memory->start = take_address(desc, &line);
	memory->end = mapped ? memory->start + take_bytes(desc, &line, memory->bytes) :
			       take_address(desc, &line);
}

static void parse_search(struct description *desc, char *line)
{
	struct saved_search *search = &desc->searches[next_row(desc, &desc->nr_searches)];

	search->size = take_bytes(desc, &line, search->bytes);
	search->start = take_address(desc, &line);
	search->end = take_address(desc, &line);
	for (int i = 0; line; i++) {
		if (i == MAX_SITES)
			fail(desc, "a search has more than %d results", MAX_SITES);
		search->sites[i] = take_address(desc, &line);
	}
}

static bool is_fact(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(fact_words); i++) {
		if (!strcmp(word, fact_words[i]))
			return true;
	}
	return false;
}

static void parse_line(struct description *desc, char *line)
{
	const char *word = take_word(desc, &line);

	if (is_fact(word)) {
		while (line)
			take_fact(desc, &line, word);
	} else if (!strcmp(word, "members")) {
		parse_members(desc, line);
	} else if (!strcmp(word, "no-symbol")) {
		while (line)
			set_value(desc, "symbol", take_word(desc, &line), 0);
	} else if (!strcmp(word, "symbol")) {
		parse_symbol(desc, line);
	} else if (!strcmp(word, "aliases")) {
		parse_aliases(desc, line);
	} else if (!strcmp(word, "bytes") || !strcmp(word, "unmapped")) {
		parse_memory(desc, line, !strcmp(word, "bytes"));
	} else if (!strcmp(word, "search")) {
		parse_search(desc, line);
	} else if (strcmp(word, "#")) {
		fail(desc, "no line can start with \"%s\"", word);
	}
}

void saved__amend(struct saved_reader *saved, const char *fmt, ...)
{
	char line[MAX_LINE];
	va_list args;

	va_start(args, fmt);
	vscnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	parse_line(description_of(&saved->reader), line);
}

void saved__write(struct saved_reader *saved, u64 addr, const void *bytes, size_t size)
{
	struct description *desc = description_of(&saved->reader);

	for (size_t at = 0; at < size; at += MAX_BYTES) {
		struct saved_memory *memory = &desc->memory[next_row(desc, &desc->nr_memory)];

		memory->mapped = true;
		memory->start = addr + at;
		memory->end = addr + min(size, at + MAX_BYTES);
		memcpy(memory->bytes, bytes + at, memory->end - memory->start);
	}
}

static size_t hash_key(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool same_key(long left, long right, void *ctx __maybe_unused)
{
	return !strcmp((const char *)left, (const char *)right);
}

struct saved_reader *saved__open(const char *name)
{
	struct description *desc = zalloc(sizeof(*desc));
	char text[MAX_LINE];
	FILE *file;

	if (!desc)
		abort();
	desc->saved.name = name;
	desc->saved.reader = (struct lock_reader){
		.fact = saved_fact,
		.symbols = saved_symbols,
		.slab_aliases = saved_slab_aliases,
		.read = saved_read,
		.search = saved_search,
		.close = saved_close,
	};
	hashmap__init(&desc->values, hash_key, same_key, NULL);

	scnprintf(text, sizeof(text), "kernels/%s", name);
	file = fopen(text, "r");
	if (!file)
		fail(desc, "%m");
	while (fgets(text, sizeof(text), file)) {
		text[strcspn(text, "\n")] = '\0';
		parse_line(desc, text);
	}
	fclose(file);
	return &desc->saved;
}
