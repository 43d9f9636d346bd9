// SPDX-License-Identifier: GPL-2.0
/*
 * Saves and loads stalls. One set of functions does both, so that the two cannot differ. Files
 * outlive this code: a new field goes at the end of a record, where an older perf passes over it.
 *
 * A file is MAGIC and then records. A record is its type, the size of its body, its checksum, and
 * that body. Every number has 64 bits and is little-endian.
 */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "util/debug.h"

#include "stall-file.h"

#define FORMAT_NAME	"HLSTALL"
#define MAGIC		FORMAT_NAME "1"
#define MAX_RECORD	(64 << 20)

enum record_type {
	RECORD_RUN = 1,
	RECORD_STALL = 2,
};

struct record_head {
	u64 type;
	u64 size;
	u64 checksum;
};

/**
 * struct coder - one record that is being written or read
 * @file: has the record alone
 * @size: of the record that is read
 * @stall: gets the memory of what is read; NULL when writing
 * @depth: of the wait that is being read
 * @bad: the record is damaged, or memory has run out
 */
struct coder {
	FILE *file;
	s64 size;
	struct stall *stall;
	int depth;
	bool bad;
};

static void code_bytes(struct coder *coder, void *bytes, size_t size)
{
	if (size && !(coder->stall ? fread(bytes, size, 1, coder->file) :
				     fwrite(bytes, size, 1, coder->file)))
		coder->bad = true;
}

static void code_number(struct coder *coder, s64 *number)
{
	u64 word = htole64(*number);

	code_bytes(coder, &word, sizeof(word));
	if (coder->stall)
		*number = coder->bad ? 0 : le64toh(word);
}

/* A number that the printers count on to be from @least to @most. */
static void code_within(struct coder *coder, s64 *number, s64 least, s64 most)
{
	code_number(coder, number);
	if (coder->stall && (*number < least || *number > most)) {
		coder->bad = true;
		*number = 0;
	}
}

/* Times are added up, so keep them far from overflowing. */
static void code_time(struct coder *coder, s64 *ns)
{
	code_within(coder, ns, STALL_UNKNOWN, 1LL << 60);
}

static void *allocate(struct coder *coder, size_t size)
{
	void *memory = coder->bad ? NULL : stall__alloc(coder->stall, size);

	coder->bad = !memory;
	return memory;
}

static void code_string(struct coder *coder, const char **string)
{
	s64 len = *string ? (s64)strlen(*string) : STALL_UNKNOWN;

	code_within(coder, &len, STALL_UNKNOWN, coder->size);
	if (coder->stall && len != STALL_UNKNOWN)
		*string = allocate(coder, len + 1);
	if (*string)
		code_bytes(coder, (char *)*string, len);
}

/* Code whether there is a struct of @size at @pointer, and return it. */
static void *code_pointer(struct coder *coder, void *pointer, size_t size)
{
	s64 present = !!pointer;

	code_within(coder, &present, false, true);
	return coder->stall && present ? allocate(coder, size) : pointer;
}

static void code_task(struct coder *coder, struct stall_task *task)
{
	code_number(coder, &task->id);
	code_string(coder, &task->comm);
	code_string(coder, &task->cgroup);
	code_number(coder, &task->pid);
	code_number(coder, &task->tid);
	code_number(coder, &task->policy);
	code_within(coder, &task->prio, INT32_MIN, INT32_MAX);
	code_within(coder, &task->stack.nr, 0, coder->size / sizeof(s64));
	if (coder->stall)
		task->stack.names = allocate(coder, task->stack.nr * sizeof(*task->stack.names));
	for (int i = 0; !coder->bad && i < task->stack.nr; i++)
		code_string(coder, &task->stack.names[i]);
}

static void code_other_task(struct coder *coder, struct stall_task **task)
{
	*task = code_pointer(coder, *task, sizeof(**task));
	if (*task)
		code_task(coder, *task);
}

static void code_wait(struct coder *coder, struct stall_wait *wait);

static void code_holder(struct coder *coder, struct stall_holder *holder)
{
	code_task(coder, &holder->task);
	code_within(coder, &holder->role, ROLE_OWNER, ROLE_WOKEN);
	code_number(coder, &holder->readers);
	code_time(coder, &holder->held_ns);
	for (int state = 0; state < STALL_NR_STATES; state++)
		code_time(coder, &holder->ns[state]);
	code_within(coder, &holder->state, STALL_UNKNOWN, STALL_NR_STATES - 1);
	code_other_task(coder, &holder->preempted_by);
	for (int i = 0; i < STALL_TOP_FUNCTIONS; i++) {
		code_string(coder, &holder->functions[i].name);
		code_number(coder, &holder->functions[i].percent);
	}
	code_number(coder, &holder->closes_cycle);
	holder->waiting_for = code_pointer(coder, holder->waiting_for, sizeof(struct stall_wait));
	if (holder->waiting_for)
		code_wait(coder, holder->waiting_for);
}

static void code_wait(struct coder *coder, struct stall_wait *wait)
{
	struct stall_holder **link = &wait->holders;

	coder->bad |= ++coder->depth > STALL_MAX_DEPTH;
	code_string(coder, &wait->lock.name);
	code_string(coder, &wait->lock.type);
	code_within(coder, &wait->lock.kind, STALL_UNKNOWN, 31);
	code_within(coder, &wait->lock.mode, 0, 1);
	code_number(coder, &wait->lock.spins);
	code_number(coder, &wait->lock.address);
	code_time(coder, &wait->ns);
	code_time(coder, &wait->unknown_ns);
	code_number(coder, &wait->why);
	code_other_task(coder, &wait->behind);
	code_other_task(coder, &wait->hint);
	for (; (*link = code_pointer(coder, *link, sizeof(**link))); link = &(*link)->next)
		code_holder(coder, *link);
	coder->depth--;
}

static void code_stall(struct coder *coder, void *record)
{
	struct stall *stall = record;

	code_time(coder, &stall->start_ns);
	code_number(coder, &stall->flags);
	code_number(coder, &stall->deadlock);
	code_number(coder, &stall->cpu);
	code_task(coder, &stall->waiter);
	code_wait(coder, &stall->wait);
}

static void code_run(struct coder *coder, void *record)
{
	struct stall_run *run = record;

	code_time(coder, &run->threshold);
	code_time(coder, &run->start_ns);
	code_time(coder, &run->end_ns);
	for (int loss = 0; loss < STALL_NR_LOSSES; loss++)
		code_number(coder, &run->losses[loss]);
}

/* FNV-1a of the body, begun from its usual value plus the type. Any one wrong byte changes it. */
static u64 checksum(u64 type, const char *body, size_t size)
{
	u64 sum = 0xcbf29ce484222325ULL + type;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ (u8)body[i]) * 0x100000001b3ULL;
	return sum;
}

/* Return 0 or an error, which errno has too. */
static int write_record(FILE *file, u64 type, void (*code)(struct coder *, void *),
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

/* Write what is known of @run so far. The last of these counts. Return 0 or an error. */
int stall_file__write_run(FILE *file, const struct stall_run *run)
{
	return write_record(file, RECORD_RUN, code_run, run);
}

int stall_file__start(FILE *file, const struct stall_run *run)
{
	return fputs(MAGIC, file) < 0 ? -errno : stall_file__write_run(file, run);
}

int stall_file__write(FILE *file, const struct stall *stall)
{
	return write_record(file, RECORD_STALL, code_stall, stall);
}

/* Use the @body of a record of @type. Return 0, -EILSEQ if it is damaged, or another error. */
static int decode_record(u64 type, char *body, s64 size, struct stall_run *run, stall_fn fn,
			 void *arg)
{
	struct coder coder = {
		.file = fmemopen(body, size, "r"), .size = size, .stall = stall__new(),
	};
	struct stall_run read = {};
	int err = coder.file && coder.stall ? 0 : -ENOMEM;

	if (!err && type == RECORD_STALL)
		code_stall(&coder, coder.stall);
	if (!err && type == RECORD_RUN)
		code_run(&coder, &read);
	if (coder.bad)
		err = coder.stall->out_of_memory ? -ENOMEM : -EILSEQ;
	if (coder.file)
		fclose(coder.file);
	if (!err && type == RECORD_STALL)
		return fn(arg, coder.stall);
	if (!err && type == RECORD_RUN)
		*run = read;
	stall__delete(coder.stall);
	return err;
}

/* The same for the record that starts with @head, or -ENODATA if @file does not have it all. */
static int read_record(FILE *file, const struct record_head *head, struct stall_run *run,
		       stall_fn fn, void *arg)
{
	u64 type = le64toh(head->type), size = le64toh(head->size);
	char *body;
	int err;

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
		err = decode_record(type, body, size, run, fn, arg);
	free(body);
	return err;
}

/* Return 0 if @file starts with MAGIC, and otherwise an error that has been reported. */
static int read_magic(FILE *file, const char *name)
{
	char magic[sizeof(MAGIC)] = "";
	size_t len = fread(magic, 1, strlen(MAGIC), file);

	if (!strcmp(magic, MAGIC))
		return 0;
	if (ferror(file))
		pr_err("Cannot read %s: %m.\n", name);
	else if (!memcmp(magic, MAGIC, len))
		pr_err("%s is empty, or cut short at its start. Make another with --save.\n", name);
	else if (strstarts(magic, FORMAT_NAME))
		pr_err("%s has another version of the format. Use the perf that saved it.\n", name);
	else if (strstarts(magic, "PERFILE"))
		pr_err("%s is from perf record, not from --save. Read it with perf report.\n",
		       name);
	else if (*magic == '{')
		pr_err("%s is JSON, which -i does not read. Make a file with --save.\n", name);
	else
		pr_err("%s is not a file of perf lock blame. Make one with --save.\n", name);
	return -EINVAL;
}

/**
 * stall_file__read - read a saved run
 * @file: at its start
 * @name: of @file, for messages
 * @run: filled in, before the first call of @fn and again at the end
 * @fn: is given each stall
 * @arg: for @fn
 *
 * A file that is cut short or damaged gives its stalls up to that point, and a warning.
 *
 * Return: 0, -ENOMEM, an error of @fn's, or one that has been reported.
 */
int stall_file__read(FILE *file, const char *name, struct stall_run *run, stall_fn fn, void *arg)
{
	u64 offset = strlen(MAGIC);
	struct record_head head;
	const char *trouble;
	size_t len;
	int err;

	*run = (struct stall_run){};
	err = read_magic(file, name);
	if (err)
		return err;
	while (!err && (len = fread(&head, 1, sizeof(head), file))) {
		err = len < sizeof(head) ? -ENODATA : read_record(file, &head, run, fn, arg);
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
	else if (!err && !run->end_ns)
		trouble = "is cut short, or its run has not ended";
	else
		return err;
	pr_warning("%s %s. These are its stalls up to byte %" PRIu64 ".\n", name, trouble, offset);
	return 0;
}
