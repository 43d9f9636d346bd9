// SPDX-License-Identifier: GPL-2.0
/*
 * usage: workload SECONDS JOB...
 * Repeat system calls that take well-known locks, for that much CPU time per job.
 * With 0 seconds, each job runs once. With SHOW_TIMES set, print what each took.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bpf.h>
#include <linux/membarrier.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../kselftest.h"

#define CHILDREN	100
#define POLLERS		400

static void rename_host(void)
{
	static int pollers;
	struct utsname name;

	/* sethostname() wakes these under uts_sem, which gives samples time to land there. */
	for (; pollers < POLLERS; pollers++) {
		struct epoll_event event = { .events = EPOLLPRI };
		int fd = open("/proc/sys/kernel/hostname", O_RDONLY);

		if (epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, fd, &event))
			err(1, "poll hostname");
	}
	for (int i = 0; i < 10; i++) {
		if (uname(&name) || sethostname(name.nodename, strlen(name.nodename)))
			err(1, "hostname");
	}
}

/* wait() looks at every child under tasklist_lock. */
static void wait_for_children(void)
{
	static int children;
	pid_t parent = getpid();

	for (; children < CHILDREN; children++) {
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			if (getppid() == parent)
				pause();
			_exit(0);
		}
	}
	for (int i = 0; i < 50; i++) {
		if (waitpid(-1, NULL, WNOHANG))
			err(1, "waitpid");
	}
}

static void make_group(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/lock_held.%d", getpid());
	if (mkdir(path, 0700) || rmdir(path))
		err(1, "%s", path);
}

static void mounts(void)
{
	char text[4096];
	int fd = open("/proc/self/mountinfo", O_RDONLY);

	if (fd < 0 || read(fd, text, sizeof(text)) <= 0 || close(fd) || unshare(CLONE_NEWNS))
		err(1, "mounts");
}

static char *map_uncached(int fd)
{
	char *at;

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	at = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

/* A fault of its own lets go of mmap_lock to wait for the disk. One for /proc cannot. */
static void read_from_disk(void)
{
	int fd = open("/etc/passwd", O_RDONLY), memory = open("/proc/self/mem", O_RDONLY);
	char *at = map_uncached(fd), byte = __atomic_load_n(at, __ATOMIC_RELAXED);
	long slept = 0;

	/* A virtual disk can answer before anyone has waited for it. */
	for (int i = 0; i < 100 && !slept; i++) {
		munmap(at, 1);
		at = map_uncached(fd);
		slept = sleeps();
		if (pread(memory, &byte, 1, (off_t)at) != 1)
			err(1, "/proc/self/mem");
		slept = sleeps() - slept;
	}
	munmap(at, 1);
	close(fd);
	close(memory);
}

static void read_own_memory(void)
{
	int memory = open("/proc/self/mem", O_RDONLY);
	char byte = 0;

	if (pread(memory, &byte, 1, (off_t)&byte) != 1 || close(memory))
		err(1, "/proc/self/mem");
}

/* These two spend nearly all their time under one lock: the inode's, and mmap_lock. */
static void overwrite(void)
{
	static char zeros[1 << 20];
	static int fd;

	fd = fd ?: memfd_create("lock_held", 0);
	if (pwrite(fd, zeros, sizeof(zeros), 0) < 0)
		err(1, "memfd");
}

static void look_up_pages(void)
{
	static unsigned char resident[4096];
	const size_t size = sizeof(resident) * getpagesize();
	static char *at;

	at = at ?: mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < 4; i++) {
		if (mincore(at, size, resident))
			err(1, "mincore");
	}
}

/* mmap() takes mmap_lock for writing. */
static void *map_and_unmap(void *result)
{
	for (int i = 0; i < 1000; i++) {
		char *at = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		*at = 1;
		munmap(at, 4096);
	}
	return result;
}

static void map_alone(void)
{
	map_and_unmap(NULL);
}

static void map_together(void)
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, map_and_unmap, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}

#define FAULTED_SIZE	(8 << 20)

static char *faulted;

/* The fault of a huge page clears it under the VMA's lock, which takes long enough to sample. */
static void fault_alone(void)
{
	faulted = faulted ?: mmap(NULL, FAULTED_SIZE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (madvise(faulted, FAULTED_SIZE, MADV_HUGEPAGE) ||
	    madvise(faulted, FAULTED_SIZE, MADV_DONTNEED))
		err(1, "madvise");
	for (int i = 0; i < FAULTED_SIZE; i += getpagesize())
		__atomic_store_n(faulted + i, 1, __ATOMIC_RELAXED);
}

/* To change a VMA's flags is to lock it for writing. */
static void *change_flags(void *result)
{
	for (int i = 0; !madvise(faulted, FAULTED_SIZE, i % 2 ? MADV_DODUMP : MADV_DONTDUMP); i++)
		usleep(1000);
	return result;
}

static void fault_together(void)
{
	static pthread_t thread;

	fault_alone();
	if (!thread)
		pthread_create(&thread, NULL, change_flags, NULL);
}

/* getpriority() looks at every thread in one RCU read section. */
static void find_priority(void)
{
	for (int i = 0; i < 100; i++)
		getpriority(PRIO_USER, 0);
}

static void ask_uid(void)
{
	for (int i = 0; i < 1000; i++)
		syscall(SYS_getuid);
}

/* The kernel holds no lock for this. */
static void read_zeros(void)
{
	static char buffer[1 << 20];
	static int fd;

	fd = fd ?: open("/dev/zero", O_RDONLY);
	if (read(fd, buffer, sizeof(buffer)) < 0)
		err(1, "/dev/zero");
}

static void spin(void)
{
	for (int i = 0; i < 1000000; i++)
		asm volatile("");
}

/* Each console's device is looked up under console_sem. */
static void list_consoles(void)
{
	char text[4096];
	int fd = open("/proc/consoles", O_RDONLY);

	if (read(fd, text, sizeof(text)) <= 0 || close(fd))
		err(1, "/proc/consoles");
}

/* This takes console_sem too, and no other lock around it. */
static void read_screen(void)
{
	char text[2000];
	int fd = open("/dev/vcs", O_RDONLY);

	for (int i = 0; i < 20; i++) {
		if (pread(fd, text, sizeof(text), 0) <= 0)
			err(1, "/dev/vcs");
	}
	close(fd);
}

/* The PMU is looked for in an SRCU read section. */
static void open_event(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };

	if (close(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)))
		err(1, "perf_event_open");
}

/* A program of this type runs in a read section of RCU Tasks Trace. It calls close(-1). */
static void run_program(void)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_1, .imm = -1 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_sys_close },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load, run;

	load.prog_type = BPF_PROG_TYPE_SYSCALL;
	load.prog_flags = BPF_F_SLEEPABLE;
	load.insns = (unsigned long)code;
	load.insn_cnt = ARRAY_SIZE(code);
	load.license = (unsigned long)"GPL";
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) || close(run.test.prog_fd))
		err(1, "bpf");
}

/* This is synchronize_rcu(). */
static void wait_for_rcu(void)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		err(1, "membarrier");
}

/* close() waits for a worker, which frees the watch after synchronize_srcu(). */
static void wait_for_srcu(void)
{
	int fd = inotify_init();

	if (inotify_add_watch(fd, ".", IN_MODIFY) < 0 || close(fd))
		err(1, "inotify");
}

/* With nobody polling, much of this is spent at the edges of the hold on uts_sem. */
static void rename_quietly(void)
{
	for (int i = 0; i < 1000; i++) {
		if (sethostname("x", 1))
			err(1, "sethostname");
	}
}

static void *ask_uid_when_told(void *result)
{
	getchar();
	ask_uid();
	return result;
}

/* The first line of input starts a thread, and the second lets it work. */
static void late_thread(void)
{
	pthread_t thread;

	getchar();
	pthread_create(&thread, NULL, ask_uid_when_told, NULL);
	pthread_join(thread, NULL);
}

static void nap(void)
{
	usleep(100000);
}

static const struct {
	const char *name;
	void (*run)(void);
} jobs[] = {
	{ "hostname", rename_host },
	{ "wait", wait_for_children },
	{ "cgroup", make_group },
	{ "mounts", mounts },
	{ "disk", read_from_disk },
	{ "own-memory", read_own_memory },
	{ "tmpfs", overwrite },
	{ "mincore", look_up_pages },
	{ "map", map_alone },
	{ "map-together", map_together },
	{ "fault", fault_alone },
	{ "fault-together", fault_together },
	{ "priority", find_priority },
	{ "getuid", ask_uid },
	{ "zeros", read_zeros },
	{ "spin", spin },
	{ "consoles", list_consoles },
	{ "screen", read_screen },
	{ "open-event", open_event },
	{ "bpf", run_program },
	{ "wait-rcu", wait_for_rcu },
	{ "wait-srcu", wait_for_srcu },
	{ "rename", rename_quietly },
	{ "late-thread", late_thread },
	{ "nap", nap },
};

int main(int argc, char **argv)
{
	if (!geteuid() && unshare(CLONE_NEWUTS))
		err(1, "unshare");
	for (int arg = 2; arg < argc; arg++) {
		size_t i = 0;
		clock_t start = clock(), end;

		while (strcmp(jobs[i].name, argv[arg])) {
			if (++i == ARRAY_SIZE(jobs))
				errx(1, "no job '%s'", argv[arg]);
		}
		/* The first run sets things up. */
		jobs[i].run();
		end = clock() + atof(argv[1]) * CLOCKS_PER_SEC;
		while (clock() < end)
			jobs[i].run();
		if (getenv("SHOW_TIMES"))
			printf("took,%s,%ld\n", jobs[i].name, (long)(clock() - start));
	}
	return 0;
}
