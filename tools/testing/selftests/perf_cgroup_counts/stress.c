// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stress [SECONDS]
 * Race mkdir, rmdir, migration, exit, hotplug, open, read, reset and close. Every
 * read must add up, and the kernel's log must stay clean.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "../kselftest.h"
#include "counts.h"

#define TOP	MOUNT "/counts_stress"

static bool stop;
static int whole_machine;
static pid_t runner;

/* One of a dozen names, some below others. */
static const char *any_cgroup(void)
{
	static __thread char path[64];
	int len = sprintf(path, TOP "/%d", rand() % 3);

	if (rand() % 4)
		sprintf(path + len, "/%d", rand() % 3);
	return path;
}

/* Each of these returns whether it got anything done. */

static bool make_and_remove(void)
{
	return !mkdir(any_cgroup(), 0755) + !rmdir(any_cgroup());
}

static bool migrate(void)
{
	return move_to(any_cgroup(), runner);
}

static bool exit_in_a_cgroup(void)
{
	const char *cgroup = any_cgroup();
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(!move_to(cgroup, 0));
	rmdir(cgroup);
	return waitpid(pid, &status, 0) == pid && !status;
}

static bool hotplug(void)
{
	usleep(500000);
	return write_text(CPU1_ONLINE, "", "0") && write_text(CPU1_ONLINE, "", "1");
}

static bool read_and_reset(void)
{
	if (rand() % 8 == 0)
		ioctl(whole_machine, PERF_EVENT_IOC_RESET, rand() % 2 ? PERF_IOC_FLAG_GROUP : 0);
	return read_counts(whole_machine);
}

static bool open_and_close(void)
{
	int fds[4] = { -1, -1, -1, -1 }, first = rand() % 4;

	fds[0] = open_four(rand() % 2 ? TOP : any_cgroup(), rand() % 2, fds + 1);
	usleep(rand() % 20000);
	for (int i = 0; i < 4; i++) {
		int fd = fds[(first + i) % 4];

		if (fd >= 0 && read_counts(fd))
			close(fd);
	}
	return fds[0] >= 0;
}

static struct job {
	const char *name;
	bool (*run)(void);
	pthread_t thread;
	long done;
} jobs[] = {
	{ "mkdir and rmdir", make_and_remove },
	{ "migration", migrate },
	{ "exit", exit_in_a_cgroup },
	{ "hotplug", hotplug },
	{ "read and reset", read_and_reset },
	{ "open and close", open_and_close },
};

static void *repeat(void *arg)
{
	struct job *job = arg;

	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		job->done += job->run();
		usleep(500);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	ksft_print_header();
	if (!write_text(MOUNT, "/cgroup.subtree_control", "+pids") ||
	    !write_text(CPU1_ONLINE, "", "1"))
		ksft_exit_skip("needs root, cgroup2, and a CPU 1 that can go offline\n");
	whole_machine = open_four(NULL, 0, NULL);
	if (whole_machine == -EINVAL)
		ksft_exit_skip("needs CONFIG_PERF_CGROUP_COUNTS\n");
	ksft_set_plan(ARRAY_SIZE(jobs));
	mkdir(TOP, 0755);

	runner = fork();
	while (!runner)
		sched_yield();
	for (int i = 0; i < ARRAY_SIZE(jobs); i++)
		pthread_create(&jobs[i].thread, NULL, repeat, &jobs[i]);
	sleep(argc > 1 ? atoi(argv[1]) : 15);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < ARRAY_SIZE(jobs); i++) {
		pthread_join(jobs[i].thread, NULL);
		ksft_test_result(jobs[i].done, "%s, %ld times\n", jobs[i].name, jobs[i].done);
	}
	kill(runner, SIGKILL);
	waitpid(runner, NULL, 0);
	remove_tree(TOP);
	ksft_finished();
}
