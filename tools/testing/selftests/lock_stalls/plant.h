/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs that plant stalls share. Each task that has a part in one gets its own name. */
#ifndef PLANT_H
#define PLANT_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../kselftest.h"

/* How long a stall is kept up, once all who wait in it are asleep. */
#define STALL_MS	300

#define must(call)	({ long __ret = (long)(call); if (__ret < 0) err(1, #call); __ret; })

struct recipe {
	const char *name;
	void (*plant)(void);
};

static const char *recipe_name;

static inline void nap(int ms)
{
	usleep(ms * 1000);
}

static inline long now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* Name the calling thread RECIPE-ROLE, and print that with its tid. */
static inline void become(const char *role)
{
	char name[32];

	snprintf(name, sizeof(name), "%s-%s", recipe_name, role);
	must(prctl(PR_SET_NAME, name));
	dprintf(STDOUT_FILENO, "%.15s %d\n", name, gettid());
}

static inline void write_file(const char *directory, const char *name, const char *text)
{
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	fd = must(open(path, O_WRONLY));
	if (write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

/*
 * Return when the thread @tid has slept for a while on end. This takes no lock that it waits for.
 * Its wchan will not do: that is 0 while it sleeps in a function that has a fexit program.
 */
static inline void until_asleep(pid_t tid)
{
	long end = now_ms() + 60000;
	char path[64], text[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", tid, tid);
	for (int times = 0; times < 4; nap(5)) {
		int fd = must(open(path, O_RDONLY));

		must(read(fd, text, sizeof(text)));
		if (now_ms() > end)
			errx(1, "%s: the thread %d does not sleep", recipe_name, tid);
		times = strncmp(text, "running", strlen("running")) ? times + 1 : 0;
		close(fd);
	}
}

static inline void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
}

static inline void set_fifo(int priority)
{
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

/* Keep the stall up: for STALL_MS, or with PLANT_STAY set, until a line or the end of input. */
static inline void stall(void)
{
	if (!getenv("PLANT_STAY")) {
		nap(STALL_MS);
		return;
	}
	dprintf(STDOUT_FILENO, "planted\n");
	getchar();
}

static inline int run_recipes(const struct recipe *recipes, size_t nr, char **names)
{
	int status;

	for (; *names; names++) {
		size_t i = 0;

		while (strcmp(recipes[i].name, *names)) {
			if (++i == nr)
				errx(1, "no recipe '%s'", *names);
		}
		recipe_name = *names;
		if (!must(fork())) {
			recipes[i].plant();
			while (wait(&status) > 0) {
				if (WIFEXITED(status) && WEXITSTATUS(status))
					exit(1);
			}
			exit(0);
		}
		if (wait(&status) < 0 || status)
			errx(1, "the recipe '%s' has failed", *names);
	}
	return 0;
}

#endif /* PLANT_H */
