// SPDX-License-Identifier: GPL-2.0
/*
 * usage: fuzz-filter SEED N
 * Parse N filters that are grown from the grammar, half of them then damaged, as those
 * of a clock and of a tracepoint. The sanitizers watch the memory. Beyond that, an error
 * must point into the text, a whole filter must be accepted unless it is too large, and
 * a lock term must never reach the kernel's field filter.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/list.h>

#include "util/debug.h"
#include "util/evsel.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-expr.h"
#include "util/bpf-filter-split.h"
#include "util/lock-filter/lock-filter.h"

#define PICK(array)	((array)[rand() % ARRAY_SIZE(array)])

static const char * const tests[] = {
	"lock_held(mutex)", "lock_held(uts_sem:R)", "lock_contended(mmap_lock:W)",
	"lock_held(&dentry:spinlock)", "lock_held_write(a.1#2+0x40:rwsem)", "lock_held(rcu:W)",
	"lock_held(0xffff888000001230)", "uid == 0", "period > 1000", "d_foliosz >= 65536",
	"mem_op == load", "cpu != 1",
};

static const char * const scraps[] = {
	"(", ")", "!", "&", "&&", "||", "|", ",", "\"", "'", "{", "}", ":", "#", "+", " ", "\n",
	"\xff", "0x", "99999999999999999999", "lock_held", "lock_held(", "comm == \"a) || b\"",
	"common_pid & 2", "cgroup == /", "((((((((((((((((((((((((((((((((((",
};

static char text[8192];

static void grow(int depth)
{
	const char *op = rand() % 3 ? (rand() % 2 ? " && " : "||") : ", ";

	for (int n = 1 + rand() % 3; n; n--) {
		strcat(text, rand() % 5 ? "" : "!");
		if (depth && rand() % 3 == 0) {
			strcat(text, "(");
			grow(depth - 1);
			strcat(text, ")");
		} else {
			strcat(text, PICK(tests));
		}
		strcat(text, n > 1 ? op : "");
	}
}

static void damage(void)
{
	size_t len = strlen(text), at = rand() % (len + 1), cut = rand() % (len - at + 1);
	const char *scrap = rand() % 4 ? PICK(scraps) : "";

	cut = rand() % 8 ? cut % 3 : cut;
	memmove(text + at + strlen(scrap), text + at + cut, len - at - cut + 1);
	memcpy(text + at, scrap, strlen(scrap));
}

static void release(struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr, *next;

	list_for_each_entry_safe(expr, next, filters, list) {
		release(&expr->groups);
		list_del(&expr->list);
		free(expr);
	}
}

/* On the heap and of the exact size, so that a byte too far is seen. */
static bool parses(bool split, bool whole)
{
	struct evsel evsel = { .bpf_filters = LIST_HEAD_INIT(evsel.bpf_filters) };
	char *copy = strdup(text);
	struct filter_error error;
	int refused = split ? filter__split(&evsel, copy, &error) :
			      perf_bpf_filter__parse_expr(&evsel.bpf_filters, copy, &error);

	if (refused && (error.at < copy || error.at > copy + strlen(copy) || !*error.message))
		errx(1, "a bad error for: %s", text);
	if (refused && whole && !strstr(error.message, "too many terms"))
		errx(1, "%s, for: %s", error.message, text);
	if (!refused && whole && evsel.filter && strstr(evsel.filter, "lock_"))
		errx(1, "the kernel would get %s, from: %s", evsel.filter, text);

	release(&evsel.bpf_filters);
	lock_terms__clear();
	free(evsel.filter);
	free(copy);
	return !refused;
}

int main(int argc, char **argv)
{
	long accepted = 0, total = argc == 3 ? atol(argv[2]) : 0;

	if (!total)
		errx(1, "usage: fuzz-filter SEED N");
	srand(atoi(argv[1]));
	perf_quiet_option();
	for (long i = 0; i < total; i++) {
		bool whole = i % 2;

		text[0] = '\0';
		grow(3);
		for (int n = whole ? 0 : 1 + rand() % 3; n; n--)
			damage();
		accepted += parses(false, whole) + parses(true, whole);
	}
	printf("%ld of %ld accepted\n", accepted, 2 * total);
	return accepted < total / 2 || accepted > total * 3 / 2;
}
