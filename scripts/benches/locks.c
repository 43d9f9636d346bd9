// SPDX-License-Identifier: GPL-2.0
/*
 * usage: locks                  print the median nanoseconds of system calls that take one
 *                               mutex, one rwsem for reading and one spinlock, and of a fault
 *        locks cpu COMMAND...   run it, and print the nanoseconds of CPU that it took
 *        locks empty COMMAND... run it with hooks that do nothing on those locks' functions
 * Under -icount nanoseconds are instructions.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "median.h"

#define CALLS	2001

static int files[2], turn;
static char *page;

/* Two locks in turn, as taking the same one again is the hooks' cheapest case. */
static void mutex(void)
{
	lseek(files[turn ^= 1], 0, SEEK_SET);
}

static void rwsem(void)
{
	struct utsname name;

	uname(&name);
}

static void spinlock(void)
{
	fcntl(files[turn ^= 1], F_SETFL, 0);
}

static void fault(void)
{
	madvise(page, 4096, MADV_DONTNEED);
	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
}

static void hook(const char *function, enum bpf_attach_type type)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = type,
		    .attach_btf_id = libbpf_find_vmlinux_btf_id(function, type));
	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", nothing, 2, &opts);

	if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0)
		err(1, "%s", function);
}

static int run(char **command, struct rusage *usage)
{
	int status;

	if (!fork())
		_exit(execvp(command[0], command));
	wait3(&status, 0, usage);
	return !!status;
}

static int show_cpu(char **command)
{
	struct rusage usage;
	int failed = run(command, &usage);

	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	printf("%ld\n", usage.ru_utime.tv_sec * 1000000000 + usage.ru_utime.tv_usec * 1000);
	return failed;
}

static int with_empty_hooks(char **command)
{
	static const char * const pairs[][2] = {
		{ "mutex_lock", "mutex_unlock" },
		{ "down_read", "up_read" },
		{ "_raw_spin_lock", "_raw_spin_unlock" },
	};

	for (int i = 0; i < 3; i++) {
		hook(pairs[i][0], BPF_TRACE_FEXIT);
		hook(pairs[i][1], BPF_TRACE_FENTRY);
	}
	return run(command, NULL);
}

int main(int argc, char **argv)
{
	if (argc > 2)
		return strcmp(argv[1], "cpu") ? with_empty_hooks(argv + 2) : show_cpu(argv + 2);

	/* Only a file with two descriptors has its position locked. */
	for (int i = 0; i < 2; i++)
		files[i] = dup(open("/tmp/locks", O_RDWR | O_CREAT, 0600));
	page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	printf("%ld", median_time(mutex, CALLS));
	printf(" %ld", median_time(rwsem, CALLS));
	printf(" %ld", median_time(spinlock, CALLS));
	printf(" %ld\n", median_time(fault, CALLS));
	return 0;
}
