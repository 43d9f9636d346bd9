// SPDX-License-Identifier: GPL-2.0
/* See record-file.h. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/debug.h"

#include "record-file.h"

#define MAGIC_SIZE	8
#define MAX_RECORD	(64 << 20)

struct record_head {
	u64 type;
	u64 size;
	u64 checksum;
};

static void code_bytes(struct coder *coder, void *bytes, size_t size)
{
	if (size && !(coder->arena ? fread(bytes, size, 1, coder->file) :
				     fwrite(bytes, size, 1, coder->file)))
		coder->bad = true;
}

void code_number(struct coder *coder, s64 *number)
{
	u64 word = htole64(*number);

	code_bytes(coder, &word, sizeof(word));
	if (coder->arena)
		*number = coder->bad ? 0 : le64toh(word);
}

/* A number that the printers count on to be from @least to @most. */
void code_within(struct coder *coder, s64 *number, s64 least, s64 most)
{
	code_number(coder, number);
	if (coder->arena && (*number < least || *number > most)) {
		coder->bad = true;
		*number = 0;
	}
}

/* Times are added up, so keep them far from overflowing. */
void code_time(struct coder *coder, s64 *ns)
{
	code_within(coder, ns, LOCK_UNKNOWN, 1LL << 60);
}

void *coder__allocate(struct coder *coder, size_t size)
{
	void *memory = coder->bad ? NULL : lock_arena__alloc(coder->arena, size);

	coder->bad = !memory;
	return memory;
}

void code_string(struct coder *coder, const char **string)
{
	s64 len = *string ? (s64)strlen(*string) : LOCK_UNKNOWN;

	code_within(coder, &len, LOCK_UNKNOWN, coder->size);
	if (coder->arena && len != LOCK_UNKNOWN)
		*string = coder__allocate(coder, len + 1);
	if (*string)
		code_bytes(coder, (char *)*string, len);
}

/* Code whether there is a struct of @size at @pointer, and return it. */
void *code_pointer(struct coder *coder, void *pointer, size_t size)
{
	s64 present = !!pointer;

	code_within(coder, &present, false, true);
	return coder->arena && present ? coder__allocate(coder, size) : pointer;
}

void code_task(struct coder *coder, struct lock_task *task)
{
	code_number(coder, &task->id);
	code_string(coder, &task->comm);
	code_string(coder, &task->cgroup);
	code_number(coder, &task->pid);
	code_number(coder, &task->tid);
	code_number(coder, &task->policy);
	code_within(coder, &task->prio, INT32_MIN, INT32_MAX);
	code_within(coder, &task->stack.nr, 0, coder->size / sizeof(s64));
	if (coder->arena)
		task->stack.names = coder__allocate(coder, task->stack.nr * sizeof(char *));
	for (int i = 0; !coder->bad && i < task->stack.nr; i++)
		code_string(coder, &task->stack.names[i]);
}

void code_lock(struct coder *coder, struct named_lock *lock)
{
	code_string(coder, &lock->name);
	code_string(coder, &lock->type);
	code_within(coder, &lock->kind, LOCK_UNKNOWN, 31);
	code_within(coder, &lock->mode, 0, 1);
	code_number(coder, &lock->spins);
	code_number(coder, &lock->address);
	if (coder->version == '1') {
		lock->place = lock->name;
		return;
	}
	code_string(coder, &lock->place);
	code_string(coder, &lock->instance);
}

/* 0 if what has been read is good, -EILSEQ if it is damaged, or -ENOMEM. */
int coder__error(const struct coder *coder)
{
	return coder->arena->out_of_memory ? -ENOMEM : coder->bad ? -EILSEQ : 0;
}

/* FNV-1a of the body, begun from its usual value plus the type. Any one wrong byte changes it. */
static u64 checksum(u64 type, const char *body, size_t size)
{
	u64 sum = 0xcbf29ce484222325ULL + type;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ (u8)body[i]) * 0x100000001b3ULL;
	return sum;
}

/* Write @record with the function @code. Return 0 or an error, which errno has too. */
int record_file__write(FILE *file, u64 type, void (*code)(struct coder *, void *),
		       const void *record)
{
	struct coder coder = {};
	struct record_head head;
	char *body = NULL;
	size_t size = 0;
	int err = 0;

	coder.file = open_memstream(&body, &size);
	if (!coder.file)
		return -errno;
	code(&coder, (void *)record);
	if (fclose(coder.file) || coder.bad) {
		err = ENOMEM;
	} else {
		head.type = htole64(type);
		head.size = htole64(size);
		head.checksum = htole64(checksum(type, body, size));
		if (!fwrite(&head, sizeof(head), 1, file) || !fwrite(body, size, 1, file))
			err = errno ?: EIO;
	}
	free(body);
	errno = err;
	return -err;
}

/* Use the record that starts with @head. Return 0, -EILSEQ, -ENODATA or another error. */
static int read_record(FILE *file, const struct record_head *head, char version,
		       const struct record_format *format, void *arg)
{
	u64 type = le64toh(head->type), size = le64toh(head->size);
	struct coder coder = { .size = size, .version = version };
	char *body;
	int err = 0;

	if (!size || size > MAX_RECORD)
		return -EILSEQ;
	body = malloc(size);
	if (!body)
		return -ENOMEM;
	if (!fread(body, size, 1, file))
		err = -ENODATA;
	else if (checksum(type, body, size) != le64toh(head->checksum))
		err = -EILSEQ;
	else
		coder.file = fmemopen(body, size, "r");
	if (coder.file) {
		err = format->decode(arg, type, &coder);
		fclose(coder.file);
	}
	free(body);
	return err ?: coder.file ? 0 : -ENOMEM;
}

/* Return the version in the magic that @file starts with, or an error that has been reported. */
static int read_magic(FILE *file, const char *name, const struct record_format *format)
{
	char magic[MAGIC_SIZE + 1] = "";
	size_t len = fread(magic, 1, MAGIC_SIZE, file);

	if (!memcmp(magic, format->magic, MAGIC_SIZE - 1) && magic[MAGIC_SIZE - 1] >= '1' &&
	    magic[MAGIC_SIZE - 1] <= format->magic[MAGIC_SIZE - 1])
		return magic[MAGIC_SIZE - 1];
	if (ferror(file))
		pr_err("Cannot read %s: %m.\n", name);
	else if (!memcmp(magic, format->magic, len))
		pr_err("%s is empty, or cut short at its start. Make another with --save.\n", name);
	else if (!memcmp(magic, format->magic, MAGIC_SIZE - 1))
		pr_err("%s has another version of the format. Use the perf that saved it.\n", name);
	else if (strstarts(magic, "PERFILE"))
		pr_err("%s is from perf record, not from --save. Read it with perf report.\n",
		       name);
	else if (*magic == '{')
		pr_err("%s is JSON, which -i does not read. Make a file with --save.\n", name);
	else
		pr_err("%s is not a file of %s. Make one with --save.\n", name, format->command);
	return -EINVAL;
}

/**
 * record_file__read - decode each record of a file
 * @file: at its start
 * @name: of @file, for messages
 * @format: that it must have
 * @arg: for the functions of @format
 *
 * A file that is cut short or damaged gives its records up to that point, and a warning.
 *
 * Return: 0, -ENOMEM, an error of @format->decode, or one that has been reported.
 */
int record_file__read(FILE *file, const char *name, const struct record_format *format, void *arg)
{
	int version = read_magic(file, name, format), err = 0;
	struct record_head head;
	u64 offset = MAGIC_SIZE;
	const char *trouble;
	size_t len;

	if (version < 0)
		return version;
	while (!err && (len = fread(&head, 1, sizeof(head), file))) {
		err = len < sizeof(head) ? -ENODATA :
		      read_record(file, &head, version, format, arg);
		if (!err)
			offset += sizeof(head) + le64toh(head.size);
	}
	if (ferror(file)) {
		pr_err("Cannot read %s: %m.\n", name);
		return -EIO;
	}
	if (err == -EILSEQ)
		trouble = "is damaged";
	else if (err == -ENODATA)
		trouble = "is cut short or damaged";
	else if (!err && !format->is_whole(arg))
		trouble = "is cut short, or its run has not ended";
	else
		return err;
	pr_warning("%s %s. These are its %s up to byte %" PRIu64 ".\n", name, trouble,
		   format->contents, offset);
	return 0;
}
