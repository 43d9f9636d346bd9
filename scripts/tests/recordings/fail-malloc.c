// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD. It fails one allocation: the first of the size of a struct held_locks with
 * no lock, which a mark of loss has too, after the join's hash table has been allocated.
 */
#include <stdbool.h>
#include <stddef.h>

#define JOIN_BUCKETS	(1 << 16)
#define EMPTY_LIST	40

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nr, size_t size);

static bool joining, failed;

void *calloc(size_t nr, size_t size)
{
	joining |= nr == JOIN_BUCKETS;
	return __libc_calloc(nr, size);
}

void *malloc(size_t size)
{
	if (!joining || failed || size != EMPTY_LIST)
		return __libc_malloc(size);
	failed = true;
	return NULL;
}
