// SPDX-License-Identifier: GPL-2.0
/*
 * Go down a known call chain once, then sleep and spin there by turns. A child on
 * the same CPU makes other calls meanwhile. So a sample in the spin has the chain
 * only if it survived a context switch.
 */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <linux/compiler.h>

#include "../tests.h"

#define NAPS	20

static noinline void deepsleep_spin(void)
{
	for (int i = 0; i < 2000000; i++)
		barrier();
}

static noinline void deepsleep_bottom(void)
{
	for (int i = 0; i < NAPS; i++) {
		usleep(5000);
		deepsleep_spin();
	}
}

/* Six of these and a sleep fit in the smallest LBR. The barrier prevents a tail call. */
#define LINK(name, next) static noinline void name(void) { next(); barrier(); }
LINK(deepsleep_6, deepsleep_bottom)
LINK(deepsleep_5, deepsleep_6)
LINK(deepsleep_4, deepsleep_5)
LINK(deepsleep_3, deepsleep_4)
LINK(deepsleep_2, deepsleep_3)
LINK(deepsleep_1, deepsleep_2)

static noinline void other_calls(int depth)
{
	if (depth)
		other_calls(depth - 1);
	barrier();
}

static int deepsleep(int argc __maybe_unused, const char **argv __maybe_unused)
{
	cpu_set_t here;
	pid_t child;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		return 1;

	child = fork();
	if (child < 0)
		return 1;
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			other_calls(64);
	}
	deepsleep_1();
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return 0;
}

DEFINE_WORKLOAD(deepsleep);
