/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A struct lock_reader that answers from the description of a kernel in kernels/NAME, which
 * the script save-kernel.py wrote on that kernel. A description has only what the tests need. If
 * the reader is asked anything else, it says so and aborts the test.
 *
 * These are the lines of a description. Addresses and bytes are in hexadecimal, and where two
 * lines disagree, the later one counts.
 *
 *   FACT [NAME[:MEMBER]]=VALUE...   Answers to an enum lock_fact; -1 if there is no such thing.
 *                                   FACT is size, offset, enum, function, sysfs, sysctl or guest.
 *   members TYPE NAME...            All members of a struct. Any other has the offset -1.
 *   symbol ADDR TYPE NAME [MODULE]  A line of /proc/kallsyms.
 *   no-symbol NAME...               Names that /proc/kallsyms does not have.
 *   aliases DIRECTORY NAME...       The names of a merged slab cache, in /sys/kernel/slab.
 *   bytes ADDR BYTES                Memory.
 *   unmapped START END              Addresses that cannot be read.
 *   search BYTES START END ADDR...  All places from START to END that have these bytes.
 *
 * The kernel's list of slab caches is cut down to a few, and relinked.
 */
#ifndef PERF_TESTS_UNIT_SAVED_H
#define PERF_TESTS_UNIT_SAVED_H

#include <linux/compiler.h>
#include <linux/kernel.h>

#include "util/lock/kernel/reader.h"

/**
 * struct saved_reader - a saved kernel. A test may set the fields after @name.
 * @reader: its operations
 * @name: of the description
 * @hide_addresses: all symbols are at 0, as under kptr_restrict
 * @hide_variables: only the symbols of code are listed, as without CONFIG_KALLSYMS_ALL
 * @symbols_error: what the reading of symbols fails with, or 0
 * @read_error: what the reading of memory fails with, or 0
 */
struct saved_reader {
	struct lock_reader reader;
	const char *name;
	bool hide_addresses;
	bool hide_variables;
	int symbols_error;
	int read_error;
};

static inline struct saved_reader *saved_of(struct lock_reader *reader)
{
	return container_of(reader, struct saved_reader, reader);
}

struct saved_reader *saved__open(const char *name);

/* Add a line to the description, to make a kernel that differs from the saved one. */
void saved__amend(struct saved_reader *saved, const char *fmt, ...) __printf(2, 3);
/* Change the kernel's memory, as a "bytes" line does. */
void saved__write(struct saved_reader *saved, u64 addr, const void *bytes, size_t size);

/* The address of the first symbol called @name, or 0 if the kernel is known to have none. */
u64 saved__symbol(struct saved_reader *saved, const char *name);

#endif /* PERF_TESTS_UNIT_SAVED_H */
