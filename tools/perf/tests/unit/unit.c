// SPDX-License-Identifier: GPL-2.0
/* What all unit tests share: a stand-in for util/debug.c, random numbers and a leak check. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sanitizer/lsan_interface.h>
#include <api/fs/fs.h>

#include "util/debug.h"

#include "unit.h"

int verbose;
bool quiet;

static char messages[1 << 16];
static size_t messages_len;

/* pr_err() and its like come here. */
int eprintf(int level, int var, const char *fmt, ...)
{
	va_list args;
	int len;

	if (var < level)
		return 0;
	va_start(args, fmt);
	len = vscnprintf(messages + messages_len, sizeof(messages) - messages_len, fmt, args);
	va_end(args);
	messages_len += len;
	return len;
}

const char *unit__messages(void)
{
	static char taken[sizeof(messages)];

	memcpy(taken, messages, messages_len);
	taken[messages_len] = '\0';
	messages_len = 0;
	return taken;
}

/* The seed is printed at once, as a test that crashes could not print it later. */
u64 unit__random(void)
{
	static unsigned short state[3];
	static bool seeded;
	u64 high;

	if (!seeded) {
		u32 seed = strtoul(getenv("UNIT_SEED") ?: "1", NULL, 0);

		fprintf(stderr, "# UNIT_SEED=%u\n", seed);
		state[1] = seed;
		state[2] = seed >> 16;
		seeded = true;
	}
	high = (u32)jrand48(state);
	return high << 32 | (u32)jrand48(state);
}

void __noreturn __real__exit(int status);

/* The harness ends each test with _exit(), which would skip the sanitizer's search for leaks. */
void __noreturn __wrap__exit(int status)
{
	__real__exit(__lsan_do_recoverable_leak_check() ? EXIT_FAILURE : status);
}

/* For libperf, which then asks sysconf() for the number of CPUs. */
int sysfs__read_str(const char *entry, char **buf, size_t *sizep)
{
	return -1;
}
