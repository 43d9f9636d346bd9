// SPDX-License-Identifier: GPL-2.0
/*
 * usage: plant_futex RECIPE...
 * As plant, for pthread mutexes. The last recipe has only waits that are no stalls.
 */
#define _GNU_SOURCE
#include "plant.h"

#include <semaphore.h>

#define CGROUP	"/sys/fs/cgroup/plant-futex"

static pthread_mutex_t *mutex, other = PTHREAD_MUTEX_INITIALIZER;
static sem_t *started;
static pid_t *started_tid;

/* All of it is in memory that a child process shares. */
static void set_up(int protocol, int robust, int shared)
{
	char *page = (char *)must(mmap(NULL, 4096, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	pthread_mutexattr_t attr;

	mutex = (void *)page;
	started = (void *)(page + 1024);
	started_tid = (void *)(page + 2048);
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, protocol);
	pthread_mutexattr_setrobust(&attr, robust);
	pthread_mutexattr_setpshared(&attr, shared);
	pthread_mutex_init(mutex, &attr);
	sem_init(started, true, 0);
}

static void announce(const char *role)
{
	become(role);
	*started_tid = gettid();
	sem_post(started);
}

static pthread_t start_waiter(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
	sem_wait(started);
	until_asleep(*started_tid);
	return thread;
}

/* The C library has no frame pointers, so the caller of its functions is missing from a stack. */
static void lock_it(void)
{
	pthread_mutex_lock(mutex);
}

static void *wait_for_it(void *result)
{
	announce("w");
	lock_it();
	pthread_mutex_unlock(mutex);
	return result;
}

static void sleep_under_it(void)
{
	stall();
}

static void hold_asleep(void *(*waiter)(void *))
{
	pthread_t thread;

	become("h");
	pthread_mutex_lock(mutex);
	thread = start_waiter(waiter);
	sleep_under_it();
	pthread_mutex_unlock(mutex);
	pthread_join(thread, NULL);
}

static void plant_plain(void)
{
	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	hold_asleep(wait_for_it);
}

static void plant_pi(void)
{
	set_up(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	hold_asleep(wait_for_it);
}

static void plant_robust(void)
{
	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);
	hold_asleep(wait_for_it);
}

static void plant_shared(void)
{
	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_SHARED);
	become("h");
	pthread_mutex_lock(mutex);
	if (!must(fork()))
		_exit(!!wait_for_it(NULL));
	sem_wait(started);
	until_asleep(*started_tid);
	sleep_under_it();
	pthread_mutex_unlock(mutex);
}

static void *give_up(void *result)
{
	struct timespec limit;

	announce("w");
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (pthread_mutex_timedlock(mutex, &limit) != ETIMEDOUT)
		errx(1, "the wait has not timed out");
	return result;
}

static void plant_timed(void)
{
	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	become("h");
	pthread_mutex_lock(mutex);
	pthread_join(start_waiter(give_up), NULL);
}

static void run_under_it(int ms)
{
	for (long end = now_ms() + ms; now_ms() < end;) {
		for (int i = 0; i < 100000; i++)
			asm volatile("");
	}
}

static void *wait_on_cpu_1(void *result)
{
	pin(1);
	return wait_for_it(result);
}

/* The waiter for a mutex with priority inheritance spins in the kernel while the holder runs. */
static void plant_spin(void)
{
	pthread_t thread;

	set_up(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	become("h");
	pin(0);
	pthread_mutex_lock(mutex);
	pthread_create(&thread, NULL, wait_on_cpu_1, NULL);
	while (sem_trywait(started))
		;
	run_under_it(STALL_MS);
	pthread_mutex_unlock(mutex);
	pthread_join(thread, NULL);
}

static void plant_quota(void)
{
	pthread_t thread;

	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	write_file("/sys/fs/cgroup", "cgroup.subtree_control", "+cpu");
	if (mkdir(CGROUP, 0700) && errno != EEXIST)
		err(1, CGROUP);
	write_file(CGROUP, "cgroup.procs", "0");
	become("h");
	pthread_mutex_lock(mutex);
	thread = start_waiter(wait_for_it);
	write_file(CGROUP, "cpu.max", "5000 100000");
	run_under_it(4 * STALL_MS);
	write_file(CGROUP, "cpu.max", "max");
	pthread_mutex_unlock(mutex);
	pthread_join(thread, NULL);
}

static void *wait_with_other(void *result)
{
	pthread_mutex_lock(&other);
	return wait_for_it(result);
}

static void *take_both(void *result)
{
	pthread_mutex_lock(mutex);
	start_waiter(wait_with_other);
	announce("h");
	pthread_mutex_lock(&other);
	return result;
}

/* A deadlock, which lasts until the process exits. */
static void plant_abba(void)
{
	pthread_t thread;

	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	pthread_create(&thread, NULL, take_both, NULL);
	while (other.__data.__lock != 2)
		nap(10);
	nap(STALL_MS);
	stall();
}

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;

static void *idle(void *result)
{
	announce("w");
	for (int i = 0; i < 4; i++) {
		pthread_mutex_lock(&other);
		pthread_cond_wait(&condition, &other);
		pthread_mutex_unlock(&other);
	}
	sem_wait(&semaphore);
	pthread_barrier_wait(&barrier);
	nap(STALL_MS / 3);
	return result;
}

static void plant_idle(void)
{
	pthread_t thread;

	set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
	sem_init(&semaphore, false, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	become("h");
	thread = start_waiter(idle);
	for (int i = 0; i < 4; i++) {
		nap(STALL_MS / 3);
		until_asleep(*started_tid);
		pthread_cond_signal(&condition);
	}
	nap(STALL_MS / 3);
	sem_post(&semaphore);
	nap(STALL_MS / 3);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
}

static const struct recipe recipes[] = {
	{ "plain", plant_plain },
	{ "pi", plant_pi },
	{ "robust", plant_robust },
	{ "shared", plant_shared },
	{ "timed", plant_timed },
	{ "spin", plant_spin },
	{ "quota", plant_quota },
	{ "abba", plant_abba },
	{ "idle", plant_idle },
};

int main(int argc, char **argv)
{
	return argc > 1 ? run_recipes(recipes, ARRAY_SIZE(recipes), argv + 1) : 1;
}
