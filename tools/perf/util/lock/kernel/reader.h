/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface through which perf learns about a kernel. live.c queries the running kernel,
 * and the unit tests answer from saved descriptions of other kernels.
 */
#ifndef PERF_LOCK_KERNEL_READER_H
#define PERF_LOCK_KERNEL_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct btf;
struct lock_btf;
struct lock_kernel;

/* The questions whose answer is a number, which is -1 if the kernel has no such thing. */
enum lock_fact {
	/* The size of the struct or typedef @name. */
	LOCK_FACT_SIZE,
	/* The offset in the struct or typedef @name of @member, which may be "a.b.c". */
	LOCK_FACT_OFFSET,
	/* The value of @member in the enum @name. */
	LOCK_FACT_ENUM,
	/* 1 if BTF has the function @name, which means that it was not inlined away. */
	LOCK_FACT_FUNCTION,
	/* The number in the file @name, below /sys. */
	LOCK_FACT_SYSFS,
	/* The number in the file @name, below /proc/sys. */
	LOCK_FACT_SYSCTL,
	/* 1 if the CPU says that it runs under a hypervisor. */
	LOCK_FACT_GUEST,
};

/* As for kallsyms__parse(). The @name of a module's symbol ends in "\t[module]". */
typedef int (*lock_symbol_fn)(void *arg, const char *name, char type, u64 addr);
/* @name is a symbolic link in /sys/kernel/slab, and leads to @directory there. */
typedef void (*lock_slab_alias_fn)(void *arg, const char *name, const char *directory);

/**
 * struct lock_reader - a way to ask one kernel
 * @fact: answers an enum lock_fact; @name and @member are "" where it takes none
 * @symbols: calls @fn for each line of /proc/kallsyms; returns 0 or an error
 * @slab_aliases: calls @fn for each name of a slab cache that is merged with others
 * @slab_caches: opens a file that has the address of each slab cache, from the kernel's iterator.
 *		 Reading it takes slab_mutex. Returns -1 if the kernel has none. May be NULL.
 * @read: copies kernel memory. What is not mapped reads as zeros and gives -EFAULT. A @size
 *	  of 0 only tells whether memory can be read at all.
 * @search: the address of the first @size bytes from @start to @end that are @bytes, or 0
 * @name: sets @buf to the symbol that @addr is in, and "+0x" and the offset. Returns 0 or an error.
 * @members: fills in the names of @kernel's locks; see members.h. May be NULL.
 * @close: frees the reader
 */
struct lock_reader {
	int (*fact)(struct lock_reader *reader, enum lock_fact fact, const char *name,
		    const char *member);
	int (*symbols)(struct lock_reader *reader, lock_symbol_fn fn, void *arg);
	void (*slab_aliases)(struct lock_reader *reader, lock_slab_alias_fn fn, void *arg);
	int (*slab_caches)(struct lock_reader *reader);
	int (*read)(struct lock_reader *reader, u64 addr, void *buf, size_t size);
	u64 (*search)(struct lock_reader *reader, u64 start, u64 end, const void *bytes,
		      size_t size);
	int (*name)(struct lock_reader *reader, u64 addr, char *buf, size_t size);
	void (*members)(struct lock_reader *reader, struct lock_kernel *kernel);
	void (*close)(struct lock_reader *reader);
};

struct lock_reader *lock_reader__open_live(const char *who);

struct lock_btf *lock_btf__open(const char *path);
void lock_btf__close(struct lock_btf *btf);
bool lock_btf__has_function(const struct lock_btf *btf, const char *name);
const struct btf *lock_btf__types(const struct lock_btf *btf);
int lock_btf__type(const struct lock_btf *btf, const char *name);
int lock_btf__member(const struct btf *btf, int *id, const char *path);
int lock_btf__size(const struct lock_btf *btf, const char *type);
int lock_btf__offset(const struct lock_btf *btf, const char *type, const char *path);
int lock_btf__enum(const struct lock_btf *btf, const char *type, const char *enumerator);

#endif /* PERF_LOCK_KERNEL_READER_H */
