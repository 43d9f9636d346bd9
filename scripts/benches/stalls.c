// SPDX-License-Identifier: GPL-2.0
/*
 * Print the median nanoseconds of a system call that takes a free mutex, of a context switch with
 * its wake-up, of one without, and of what it adds to a sleep that it is for a mutex. This needs a
 * guest with one CPU. Under -icount nanoseconds are instructions.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "median.h"

#define CALLS	2001
#define PAGE	4096

static int file, uffd, order[2], answer[2], data[2];
static char *hole;

static void put(int *ends)
{
	if (write(ends[1], "", 1) != 1)
		err(1, "write");
}

static void get(int *ends)
{
	char byte;

	if (read(ends[0], &byte, 1) != 1)
		err(1, "read");
}

/* With SCHED_FIFO, each round has the same switches. */
static pthread_t start(void *(*function)(void *), int priority)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) ||
	    pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ priority }))
		errx(1, "cannot create a thread");
	return thread;
}

static void stop(pthread_t thread)
{
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

static void take_free_mutex(void)
{
	lseek(file, 0, SEEK_SET);
}

static void *echo(void *unused)
{
	for (;;) {
		get(order);
		put(answer);
	}
	return NULL;
}

static void round_trip(void)
{
	put(order);
	get(answer);
}

static void give_way(void)
{
	sched_yield();
}

static void *keep_yielding(void *unused)
{
	for (;; pthread_testcancel())
		give_way();
	return NULL;
}

/* This sleeps under the mutex of the pipe "data", until fill_hole() has run. */
static void *hold(void *unused)
{
	for (;;) {
		get(order);
		madvise(hole, PAGE, MADV_DONTNEED);
		if (write(data[1], hole, 1) != 1)
			err(1, "write");
		put(answer);
	}
	return NULL;
}

static void *fill_hole(void *unused)
{
	struct uffd_msg message;

	while (read(uffd, &message, sizeof(message)) > 0)
		ioctl(uffd, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){ { (long)hole, PAGE } });
	return NULL;
}

/* These two do the same work, with as many switches. The first sleeps for the holder's mutex. */
static void sleep_for_mutex(void)
{
	put(order);
	get(data);
	get(answer);
}

static void sleep_for_answer(void)
{
	put(order);
	get(answer);
	get(data);
}

static long time_switch(void *(*other)(void *), void (*round)(void))
{
	pthread_t thread = start(other, 2);
	long ns = median_time(round, CALLS) / 2;

	stop(thread);
	return ns;
}

static long time_contention(void)
{
	hole = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uffd = syscall(SYS_userfaultfd, 0);
	if (ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) ||
	    ioctl(uffd, UFFDIO_REGISTER,
		  &(struct uffdio_register){ { (long)hole, PAGE }, UFFDIO_REGISTER_MODE_MISSING }))
		err(1, "userfaultfd");
	start(hold, 3);
	start(fill_hole, 1);
	return median_time(sleep_for_mutex, CALLS) - median_time(sleep_for_answer, CALLS);
}

int main(void)
{
	/* Only a file with two descriptors has its position locked. */
	file = dup(open("/tmp/stalls", O_RDWR | O_CREAT, 0600));
	if (pipe(order) || pipe(answer) || pipe(data) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 }))
		err(1, "setting up");
	printf("%ld", median_time(take_free_mutex, CALLS));
	printf(" %ld", time_switch(echo, round_trip));
	printf(" %ld", time_switch(keep_yielding, give_way));
	printf(" %ld\n", time_contention());
	return 0;
}
