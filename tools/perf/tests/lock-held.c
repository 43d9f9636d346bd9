// SPDX-License-Identifier: GPL-2.0
/*
 * Does each way of answering lock_held() (each "source") give the known answer on the running
 * kernel? This needs root and no module. A page fault is an exact sample point: the workload
 * passes fresh pages to system calls that copy under a known lock, and the fault's address
 * tells which call it was.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "util/debug.h"
#include "util/strbuf.h"
#include "util/util.h"

#include "tests.h"
#include "workloads/lockheld.h"

#define PAGE(name)	BIT(LOCKHELD_##name)
#define KERNEL_PAGES	(PAGE(NO_LOCK) | PAGE(PIPE) | PAGE(DIRECTORY) | PAGE(RTNL))

/**
 * struct run - what one recording of the workload gave
 * @answered_by: perf record -v named the source that is under test
 * @unsupported: perf record said that this kernel has no such source
 * @faults: the pages whose page-faults sample was kept; it fires before the fault takes locks
 * @minor_faults: the pages whose minor-faults sample was kept; it fires under the fault's locks
 * @in_rcu: the number of samples kept in the workload's phase LOCKHELD_IN_RCU
 * @in_kernel: the same for LOCKHELD_IN_KERNEL
 * @in_user: the same for LOCKHELD_IN_USER, counting only samples with a user address
 */
struct run {
	bool answered_by;
	bool unsupported;
	unsigned long faults;
	unsigned long minor_faults;
	int in_rcu;
	int in_kernel;
	int in_user;
};

static void read_sample(struct run *run, const char *line)
{
	unsigned long long first, page;
	char comm[32], event[32];

	if (sscanf(line, "%31s %31s %llx", comm, event, &first) != 3)
		return;
	page = (first - LOCKHELD_AREA) / getpagesize();
	if (!strcmp(event, "faults:") && page < LOCKHELD_NR_PAGES)
		run->faults |= BIT(page);
	if (!strcmp(event, "minor:") && page < LOCKHELD_NR_PAGES)
		run->minor_faults |= BIT(page);
	run->in_rcu += !strcmp(comm, LOCKHELD_IN_RCU);
	run->in_kernel += !strcmp(comm, LOCKHELD_IN_KERNEL);
	run->in_user += !strcmp(comm, LOCKHELD_IN_USER) && (long long)first > 0;
}

/* Record the workload's @job with @options, which -v must say are answered by @source. */
static int run_perf(struct run *run, const char *options, const char *job, const char *source)
{
	char perf[PATH_MAX], file[] = "/tmp/perf-test-lock-held-XXXXXX", *line = NULL;
	struct strbuf command = STRBUF_INIT;
	int fd, err = TEST_FAIL;
	FILE *output;
	size_t size;

#ifndef HAVE_BPF_SKEL
	return TEST_SKIP;
#endif
	if (geteuid())
		return TEST_SKIP;
	fd = mkstemp(file);
	if (fd < 0)
		return TEST_FAIL;
	close(fd);
	setenv("PERF_UNDER_TEST", perf_exe(perf, sizeof(perf)), 1);
	strbuf_addf(&command,
		    "p=$PERF_UNDER_TEST; \"$p\" record -v -o %s -B -N --no-bpf-event %s -- \"$p\" test -w lockheld %s 2>&1 && \"$p\" script -i %s -F comm,event,%s 2>&1",
		    file, options, job, file, strcmp(job, "rcu") ? "addr" : "ip");
	output = popen(command.buf, "r");
	while (output && getline(&line, &size, output) > 0) {
		if (strstr(line, "lock_held") || verbose > 2)
			pr_debug("%s", line);
		run->answered_by |= strstr(line, "answered by") && strstr(line, source);
		run->unsupported |= !!strstr(line, "keeps no count of RCU readers");
		read_sample(run, line);
	}
	if (output && !pclose(output) && run->answered_by)
		err = TEST_OK;
	else if (run->unsupported)
		err = TEST_SKIP;
	else
		pr_debug("This failed, or did not use %s: %s\n", source, command.buf);
	unlink(file);
	free(line);
	strbuf_release(&command);
	return err;
}

#define FAULTS(filter)		" -d -e page-faults/period=1,name=faults/ --filter '" filter "'"
#define MINOR_FAULTS(filter)	" -e minor-faults/period=1,name=minor/ --filter '" filter "'"

static int test__owner(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct run run = {};
	int err = run_perf(&run, FAULTS("lock_held(rtnl_mutex)")
			   MINOR_FAULTS("!lock_held(rtnl_mutex)"), "faults", "its owner field");

	if (err)
		return err;
	TEST_ASSERT_EQUAL("pages under rtnl_mutex", (int)run.faults, (int)PAGE(RTNL));
	TEST_ASSERT_EQUAL("pages not under it", (int)run.minor_faults,
			  (int)((KERNEL_PAGES | PAGE(USER)) & ~PAGE(RTNL)));
	return TEST_OK;
}

/* A fault in kernel mode takes mmap_lock. One in user mode may take only a per-VMA lock. */
static int test_lists(const char *option, const char *source)
{
	struct run run = {};
	char options[256];
	int err;

	scnprintf(options, sizeof(options), "%s" FAULTS("lock_held(rwsem:R)")
		  MINOR_FAULTS("lock_held(mutex) && lock_held(mmap_lock:R)"), option);
	err = run_perf(&run, options, "faults", source);
	if (err)
		return err;
	TEST_ASSERT_EQUAL("pages under an rwsem", (int)run.faults, (int)PAGE(DIRECTORY));
	/* From 6.5 on, a directory's position has a mutex too. */
	TEST_ASSERT_EQUAL("pages under a mutex and mmap_lock",
			  (int)(run.minor_faults & ~PAGE(DIRECTORY)),
			  (int)(PAGE(PIPE) | PAGE(RTNL)));
	return TEST_OK;
}

static int test__hooks(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return test_lists("--lock-hooks", "hooks");
}

static int test__tracker(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	int type;

	if (sysfs__read_int("bus/event_source/devices/lock_tracker/type", &type))
		return TEST_SKIP;
	return test_lists("", "the kernel's tracker");
}

/* One sample for each millisecond. Interrupts have read sections of their own. */
static int test__rcu(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct run run = {};
	int err = run_perf(&run, "-e cpu-clock/period=1000000/ --filter 'lock_held(rcu)'", "rcu",
			   "the task's own count");

	if (err)
		return err;
	pr_debug("kept %d in a read section, %d elsewhere in the kernel, %d in user space\n",
		 run.in_rcu, run.in_kernel, run.in_user);
	TEST_ASSERT_VAL("too few samples in a read section", run.in_rcu > LOCKHELD_PHASE_MS / 10);
	TEST_ASSERT_VAL("too many elsewhere in the kernel", run.in_kernel < LOCKHELD_PHASE_MS / 4);
	TEST_ASSERT_EQUAL("samples in user space", run.in_user, 0);
	return TEST_OK;
}

static struct test_case tests__lock_held[] = {
	TEST_CASE_REASON("lock_held() by an owner field", owner, "needs root and BPF"),
	TEST_CASE_REASON("lock_held() by hooks", hooks, "needs root and BPF"),
	TEST_CASE_REASON("lock_held() by the kernel's tracker", tracker,
			 "needs root, BPF and CONFIG_LOCK_TRACKER"),
	TEST_CASE_REASON("lock_held() by RCU's count", rcu, "needs root, BPF and preemptible RCU"),
	{ .name = NULL, }
};

struct test_suite suite__lock_held = {
	.desc = "lock_held() on this kernel",
	.test_cases = tests__lock_held,
};
