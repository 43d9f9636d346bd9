/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files of --save. One is 8 bytes of magic and then records. A record is its type, the size of
 * its body, its checksum, and that body. Every number has 64 bits and is little-endian.
 *
 * One function both writes and reads a body, so that the two cannot differ. Files outlive this
 * code: a new field goes at the end of a record, where an older perf passes over it.
 */
#ifndef PERF_LOCK_REPORT_RECORD_FILE_H
#define PERF_LOCK_REPORT_RECORD_FILE_H

#include <stdio.h>

#include "named.h"

/**
 * struct coder - one record that is being written or read
 * @file: has the record alone
 * @size: of the record that is read
 * @arena: gets the memory of what is read; NULL when writing
 * @version: of the file that is read, from its magic; 0 when writing, which is always the latest
 * @depth: of nesting, for a record that has any
 * @bad: the record is damaged, or memory has run out
 */
struct coder {
	FILE *file;
	s64 size;
	struct lock_arena *arena;
	char version;
	int depth;
	bool bad;
};

/**
 * struct record_format - one sort of file
 * @magic: its name in 7 bytes, and its latest version in one. Those from '1' on are read.
 * @command: that saves it, for messages
 * @contents: what it has, for messages
 * @decode: uses one record. It sets @coder->arena first. Returns 0 or an error.
 * @is_whole: has the last record been decoded?
 */
struct record_format {
	const char *magic;
	const char *command;
	const char *contents;
	int (*decode)(void *arg, u64 type, struct coder *coder);
	bool (*is_whole)(void *arg);
};

void code_number(struct coder *coder, s64 *number);
void code_within(struct coder *coder, s64 *number, s64 least, s64 most);
void code_time(struct coder *coder, s64 *ns);
void *coder__allocate(struct coder *coder, size_t size);
void code_string(struct coder *coder, const char **string);
void *code_pointer(struct coder *coder, void *pointer, size_t size);
void code_task(struct coder *coder, struct lock_task *task);
void code_lock(struct coder *coder, struct named_lock *lock);
int coder__error(const struct coder *coder);

int record_file__write(FILE *file, u64 type, void (*code)(struct coder *, void *),
		       const void *record);
int record_file__read(FILE *file, const char *name, const struct record_format *format, void *arg);

#endif /* PERF_LOCK_REPORT_RECORD_FILE_H */
