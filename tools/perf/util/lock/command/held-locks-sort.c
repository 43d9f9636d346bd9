// SPDX-License-Identifier: GPL-2.0
/* The sort key held_lock, which is the innermost lock of a sample. */
#include <string.h>
#include <linux/kernel.h>

#include "util/debug.h"
#include "util/hist.h"
#include "util/sort.h"

#include "held-locks.h"

/* Is held_lock a sort key or a field? A key can be abbreviated, and no other contains "held". */
bool held_locks__sorted_by(void)
{
	return strstr(sort_order ?: "", "held") || strstr(field_order ?: "", "held");
}

/* Refuse the sort key held_lock, in a command that has no lists of held locks. */
int held_locks__refuse_sorting(void)
{
	if (!held_locks__sorted_by())
		return 0;
	pr_err("The sort key held_lock needs a file. Use perf record --held-locks, and perf report.\n");
	return -EINVAL;
}

static const char *lock_of(const struct hist_entry *he)
{
	return he->held_lock ?: HELD_LOCKS_UNKNOWN;
}

static int64_t held_lock_cmp(struct hist_entry *left, struct hist_entry *right)
{
	return strcmp(lock_of(right), lock_of(left));
}

static int held_lock_snprintf(struct hist_entry *he, char *buf, size_t size, unsigned int width)
{
	return scnprintf(buf, size, "%-*.*s", width, width, lock_of(he));
}

struct sort_entry sort_held_lock = {
	.se_header	= "Held Lock",
	.se_cmp		= held_lock_cmp,
	.se_snprintf	= held_lock_snprintf,
	.se_width_idx	= HISTC_HELD_LOCK,
};
