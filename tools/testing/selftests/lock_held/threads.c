// SPDX-License-Identifier: GPL-2.0
/*
 * usage: threads N FILE TEXT
 * Each of N threads writes TEXT to FILE, and stays until the process ends.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sem_t written;
static int fd;

static void *write_and_stay(void *text)
{
	if (write(fd, text, strlen(text)) < 0)
		err(1, "write");
	sem_post(&written);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t thread;

	if (argc != 4)
		errx(1, "usage: threads N FILE TEXT");
	fd = open(argv[2], O_WRONLY);
	sem_init(&written, 0, 0);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 32768);
	pthread_attr_setguardsize(&attr, 0);
	for (int i = atoi(argv[1]); i; i--) {
		if (pthread_create(&thread, &attr, write_and_stay, argv[3]))
			errx(1, "cannot create the last %d threads", i);
		sem_wait(&written);
	}
	return 0;
}
