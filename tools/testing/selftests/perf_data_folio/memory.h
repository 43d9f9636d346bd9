/* SPDX-License-Identifier: GPL-2.0 */
/* Getting memory with the folios that a test wants. */
#ifndef MEMORY_H
#define MEMORY_H

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>

#define KB		1024UL
#define MB		(1024 * KB)
#define SMALL		(4 * KB)
#define HUGE		(2 * MB)
#define THP		"/sys/kernel/mm/transparent_hugepage"

/* What the MMU maps of a large folio under PTEs, if nothing has set some of them apart. */
#ifdef __aarch64__
#define PTE_RUN		(64 * KB)
#else
#define PTE_RUN		SMALL
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE	25
#endif

static struct { char path[96], value[32]; } saved[64];
static int nr_saved;

static inline bool write_file(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	bool ok = write(fd, value, strlen(value)) > 0;

	close(fd);
	return ok;
}

static inline void restore_settings(void)
{
	while (nr_saved) {
		nr_saved--;
		write_file(saved[nr_saved].path, saved[nr_saved].value);
	}
}

/* Change a file in /sys until restore_settings(). It has a number, or a [choice]. */
static inline bool set(const char *path, const char *value)
{
	char old[128] = "", *choice;
	int fd = open(path, O_RDONLY);

	if (read(fd, old, sizeof(old) - 1) <= 0)
		return false;
	close(fd);
	choice = strchr(old, '[');
	if (sscanf(choice ? choice + 1 : old, "%31[^]\n]", saved[nr_saved].value) != 1)
		return false;
	snprintf(saved[nr_saved++].path, sizeof(saved->path), "%s", path);
	return write_file(path, value);
}

/* Let MADV_HUGEPAGE give anonymous folios of the sizes in the bit mask, and no others. */
static inline bool allow_thp(size_t sizes)
{
	for (size_t size = 16 * KB; size <= HUGE; size *= 2) {
		char path[96];

		sprintf(path, THP "/hugepages-%zukB/enabled", size / KB);
		if (!set(path, sizes & size ? "madvise" : "never") && sizes & size)
			return false;
	}
	return true;
}

/* At a huge page's boundary, with nothing around it. */
static inline char *map_aligned(size_t size, int flags, int fd)
{
	char *space = mmap(NULL, size + 2 * HUGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *at = (char *)(((uintptr_t)space + HUGE) & -HUGE);

	if (space == MAP_FAILED ||
	    mmap(at, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd, 0) != at)
		err(1, "mmap");
	madvise(at, size, MADV_HUGEPAGE);
	return at;
}

static inline char *map_anon(size_t size)
{
	return map_aligned(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

#endif /* MEMORY_H */
