// SPDX-License-Identifier: GPL-2.0
/*
 * attr.sigtrap under the conditions that are hard for PREEMPT_RT, where sending a
 * signal can sleep. Some failures show only as warnings in the kernel's log.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "../kselftest_harness.h"

#define HITS		2000
#define ROUNDS		100
#define THREADS		4
#define LONG_ARGV	20000
#define SIG_DATA	0x5ca1ab1e0ddba11UL
#define FLAG_ASYNC	1
#define TRAP_PERF_CODE	6

/* The fields from si_addr on, which the C library does not name. */
struct trap {
	void *addr;
	unsigned long data;
	uint32_t type;
	uint32_t flags;
};

static __thread atomic_long my_signals;
static __thread struct trap last;
static atomic_long all_signals;
static atomic_bool stop;
static atomic_int worker_tid;

/* A pollfd, so that poll() makes the kernel touch it and then sleep. */
static _Alignas(8) struct pollfd watched = { .fd = -1 };

static void handler(int sig, siginfo_t *info, void *context)
{
	if (info->si_code != TRAP_PERF_CODE)
		abort();
	memcpy(&last, &info->si_addr, sizeof(last));
	my_signals++;
	all_signals++;
}

static void hit(void)
{
	__atomic_store_n(&watched.events, 0, __ATOMIC_SEQ_CST);
}

static struct perf_event_attr trap_attr(uint32_t type, uint64_t config)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART };

	sigaction(SIGTRAP, &action, NULL);
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.sample_period = 1,
		.sigtrap = 1,
		.remove_on_exec = 1,
		.sig_data = SIG_DATA,
	};
}

static int open_event(struct perf_event_attr *attr, pid_t tid)
{
	return syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* There the access is tried again after the handler, and hits the watchpoint again, for ever. */
#ifdef __aarch64__
#define WATCHPOINTS_SIGNAL	false
#else
#define WATCHPOINTS_SIGNAL	true
#endif

enum { IN_KERNEL = 1, INHERIT = 2 };

/* On x86, a hit in the kernel is handled as an NMI is. */
static int watch(pid_t tid, int flags)
{
	struct perf_event_attr attr = trap_attr(PERF_TYPE_BREAKPOINT, 0);

	attr.bp_type = HW_BREAKPOINT_RW;
	attr.bp_addr = (uintptr_t)&watched.events;
	attr.bp_len = HW_BREAKPOINT_LEN_2;
	attr.exclude_kernel = !(flags & IN_KERNEL);
	attr.inherit = !!(flags & INHERIT);
	return open_event(&attr, tid);
}

/* Return -1 if tracefs does not have it. */
static long tracepoint(const char *name)
{
	char path[128];
	long id = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	file = fopen(path, "r");
	if (file && (fscanf(file, "%ld", &id) != 1 || fclose(file)))
		id = -1;
	return id;
}

static long count_of(int fd)
{
	uint64_t count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : -1;
}

static int pin_thread(pthread_t thread, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return pthread_setaffinity_np(thread, sizeof(set), &set);
}

static int pin(int cpu)
{
	return pin_thread(pthread_self(), cpu);
}

static int fifo(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	return sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &param);
}

/* Before 6.11, and without PREEMPT_RT, a hit in the kernel is signalled from an IRQ. */
static bool signal_waits_for_return(void)
{
	struct utsname name;
	int major, minor;

	return !uname(&name) && sscanf(name.release, "%d.%d", &major, &minor) == 2 &&
	       (strstr(name.version, "PREEMPT_RT") || major * 100 + minor >= 611);
}

static pthread_t start(void *(*function)(void *), long arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, (void *)arg))
		abort();
	return thread;
}

static long finish(pthread_t thread)
{
	void *result;

	stop = true;
	pthread_join(thread, &result);
	return (long)result;
}

/* Hit the watchpoint once. Was its one signal, with the right fields, there at once? */
static bool hit_is_exact(void)
{
	long before = my_signals;

	last = (struct trap){};
	hit();
	return my_signals == before + 1 && last.addr == &watched.events &&
	       last.data == SIG_DATA && last.type == PERF_TYPE_BREAKPOINT && !last.flags;
}

static long inexact_hits(long hits)
{
	long wrong = 0;

	while (hits--)
		wrong += !hit_is_exact();
	return wrong;
}

static void *hammer_siglock(void *cpu)
{
	sigset_t set;

	pin((long)cpu);
	while (!stop)
		sigpending(&set);
	return NULL;
}

TEST(exact_under_siglock_contention)
{
	pthread_t near, far;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (pin(1) || pin(0))
		SKIP(return, "needs two CPUs");
	ASSERT_GE(watch(0, 0), 0);
	near = start(hammer_siglock, 0);
	far = start(hammer_siglock, 1);
	EXPECT_EQ(inexact_hits(HITS), 0);
	finish(near);
	finish(far);
}

static atomic_long bystander_faults;

/* Wake up at high priority, over and over, to fault. Return the faults not counted. */
static void *bystander(void *unused)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
	};
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open_event(&attr, 0);
	long lost = 0;

	fifo(60);
	while (!stop) {
		long before;

		usleep(300 + rand() % 400);
		madvise(page, 1, MADV_DONTNEED);
		before = count_of(fd);
		__atomic_store_n(page, 1, __ATOMIC_SEQ_CST);
		lost += count_of(fd) == before;
		bystander_faults++;
	}
	return (void *)lost;
}

/* A sender that is preempted must not leave the CPU's recursion counter taken. */
TEST(exact_when_preempted_and_bystander_loses_nothing)
{
	pthread_t thread;
	long wrong = 0;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (fifo(60) || fifo(0))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_EQ(pin(0), 0);
	ASSERT_GE(watch(0, 0), 0);
	thread = start(bystander, 0);
	while (bystander_faults < HITS || my_signals + wrong < HITS)
		wrong += inexact_hits(1);
	EXPECT_EQ(finish(thread), 0);
	EXPECT_EQ(wrong, 0);
}

/* This starves the thread that runs most irq_work on PREEMPT_RT. */
TEST(exact_at_fifo_50)
{
	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (fifo(50))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_GE(watch(0, 0), 0);
	EXPECT_EQ(inexact_hits(HITS), 0);
}

TEST(refresh_limits_signals_at_fifo_50)
{
	int fd = watch(0, 0);

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (fifo(50))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0), 0);
	for (int i = 1; i <= 10; i++) {
		ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_REFRESH, 1), 0);
		inexact_hits(5);
		ASSERT_EQ(my_signals, i);
	}
}

TEST(merged_hits_give_the_first_address)
{
	struct perf_event_attr attr = trap_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	size_t size = 3 * getpagesize();
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int zero = open("/dev/zero", O_RDONLY), fd;
	struct trap got;

	if (!signal_waits_for_return())
		SKIP(return, "this kernel sends the signal at once");
	attr.exclude_user = 1;
	attr.sample_type = PERF_SAMPLE_ADDR;
	/* The first time, the signal's own frame can fault. */
	fd = open_event(&attr, 0);
	for (int i = 0; i < 2; i++) {
		madvise(pages, size, MADV_DONTNEED);
		ASSERT_EQ(read(zero, pages, size), size);
		got = last;
	}
	close(fd);
	EXPECT_EQ(got.addr, pages);
}

TEST(hit_in_kernel_is_signalled_on_return)
{
	int zero = open("/dev/zero", O_RDONLY);

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (fifo(50))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_GE(watch(0, IN_KERNEL), 0);
	for (int i = 1; i <= ROUNDS; i++) {
		ASSERT_EQ(read(zero, &watched.events, 1), 1);
		ASSERT_EQ(my_signals, i);
		ASSERT_EQ(last.addr, &watched.events);
	}
}

static void *sleep_with_signal_pending(void *unused)
{
	for (int i = 1; i <= ROUNDS; i++) {
		poll(&watched, 1, 1);
		if (my_signals != i)
			return (void *)1;
	}
	return NULL;
}

/* A switch between threads with inherited events can swap their contexts. */
TEST(each_thread_gets_its_own)
{
	pthread_t threads[THREADS];

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	ASSERT_EQ(pin(0), 0);
	ASSERT_GE(watch(0, IN_KERNEL | INHERIT), 0);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start(sleep_with_signal_pending, 0);
	for (int i = 0; i < THREADS; i++)
		EXPECT_EQ(finish(threads[i]), 0);
	EXPECT_EQ(all_signals, THREADS * ROUNDS);
}

TEST(blocked_is_async)
{
	sigset_t set;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	sigemptyset(&set);
	sigaddset(&set, SIGTRAP);
	ASSERT_GE(watch(0, 0), 0);
	sigprocmask(SIG_BLOCK, &set, NULL);
	hit();
	hit();
	EXPECT_EQ(my_signals, 0);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	EXPECT_EQ(my_signals, 1);
	EXPECT_EQ(last.flags, FLAG_ASYNC);
	EXPECT_TRUE(hit_is_exact());
}

TEST(signal_generate_does_not_feed_itself)
{
	long id = tracepoint("signal/signal_generate");
	struct perf_event_attr attr = trap_attr(PERF_TYPE_TRACEPOINT, id);

	if (id < 0)
		SKIP(return, "needs tracefs");
	signal(SIGUSR1, SIG_IGN);
	/* The second time, two such events could feed each other. */
	for (int events = 1; events <= 2; events++) {
		ASSERT_GE(open_event(&attr, 0), 0);
		raise(SIGUSR1);
		usleep(10000);
		EXPECT_EQ(my_signals, events);
		EXPECT_EQ(last.type, PERF_TYPE_TRACEPOINT);
	}
}

/* Return the signals that this thread got. */
static void *keep_hitting(void *cpu)
{
	pin((long)cpu);
	worker_tid = gettid();
	while (!stop)
		hit();
	return (void *)(long)my_signals;
}

/* A thread that preempts its sibling must not get that one's event while it is still pending. */
TEST(exact_after_preempting_a_sibling)
{
	time_t end = time(NULL) + 8;
	pthread_t thread;
	long wrong = 0;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (fifo(60) || fifo(0))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_EQ(pin(0), 0);
	ASSERT_GE(watch(0, INHERIT), 0);
	thread = start(keep_hitting, 0);
	fifo(60);
	while (time(NULL) < end) {
		usleep(100 + rand() % 200);
		wrong += inexact_hits(1);
	}
	EXPECT_GT(finish(thread), 0);
	EXPECT_EQ(wrong, 0) TH_LOG("of %ld", wrong + my_signals);
}

static pid_t worker(void)
{
	while (!worker_tid)
		usleep(1000);
	return worker_tid;
}

static void await_signal(void)
{
	long before = all_signals;

	while (all_signals == before)
		usleep(200);
}

TEST(disable_loses_no_counted_hit)
{
	pthread_t thread;
	long signals;
	int fd;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (pin(1) || pin(0))
		SKIP(return, "needs two CPUs");
	thread = start(keep_hitting, 1);
	fd = watch(worker(), 0);
	ASSERT_GE(fd, 0);
	for (int i = 0; i < ROUNDS / 2; i++) {
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		await_signal();
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	}
	signals = finish(thread);
	EXPECT_EQ(signals, count_of(fd));
}

/* A task has only a few watchpoints, so these fail if closed events are leaked. */
TEST(close_races)
{
	pthread_t thread;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (pin(1) || pin(0))
		SKIP(return, "needs two CPUs");
	thread = start(keep_hitting, 1);
	for (int i = 0; i < ROUNDS / 2; i++) {
		int fd = watch(worker(), 0);

		ASSERT_GE(fd, 0);
		await_signal();
		close(fd);
	}
	finish(thread);
}

static void *sleep_until_woken(void *fd)
{
	char byte;

	worker_tid = gettid();
	while (read((long)fd, &byte, 1) == 1) {
		poll(&watched, 1, -1);
		read((long)fd, &byte, 1);
	}
	return NULL;
}

TEST(close_does_not_wait_for_a_sleeper)
{
	pthread_t thread;
	int wake[2];

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	ASSERT_EQ(pipe(wake), 0);
	watched = (struct pollfd){ .fd = wake[0], .events = POLLIN };
	thread = start(sleep_until_woken, wake[0]);
	for (int i = 0; i < 10; i++) {
		int fd = watch(worker(), IN_KERNEL);

		ASSERT_GE(fd, 0);
		ASSERT_EQ(write(wake[1], "", 1), 1);
		while (!count_of(fd))
			usleep(1000);
		close(fd);
		ASSERT_EQ(write(wake[1], "", 1), 1);
		usleep(10000);
	}
	close(wake[1]);
	finish(thread);
}

/*
 * Fork a child that execs /bin/true with a signal pending, as the kernel reads the
 * watched word for its last argument. The other arguments then take a while to
 * copy. If @fd is valid, close it during that time. Return the child's status.
 */
static int exec_with_signal_pending(int fd)
{
	static char *argv[LONG_ARGV + 2];
	int status = -1;
	pid_t child;

	for (int i = 0; i < LONG_ARGV; i++)
		argv[i] = "true";
	argv[LONG_ARGV] = (char *)&watched.events;
	child = fork();
	if (!child) {
		close(fd);
		pin(1);
		execv("/bin/true", argv);
		_exit(127);
	}
	while (fd >= 0 && !count_of(fd))
		usleep(100);
	close(fd);
	waitpid(child, &status, 0);
	return status;
}

/* The new program has no handler, so a late signal would kill it. */
TEST(no_signal_after_exec)
{
	int fd = watch(0, IN_KERNEL | INHERIT);

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (!signal_waits_for_return())
		SKIP(return, "this kernel sends the signal at once");
	ASSERT_GE(fd, 0);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(exec_with_signal_pending(-1), 0);
	EXPECT_GE(count_of(fd), 3);
}

/* Closing takes the child's event away before exec can mark it as gone. */
TEST(no_signal_after_close_and_exec)
{
	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (!signal_waits_for_return())
		SKIP(return, "this kernel sends the signal at once");
	if (pin(1) || pin(0))
		SKIP(return, "needs two CPUs");
	for (int i = 0; i < 10; i++) {
		int fd = watch(0, IN_KERNEL | INHERIT);

		ASSERT_GE(fd, 0);
		ASSERT_EQ(exec_with_signal_pending(fd), 0);
	}
}

static void *do_nothing(void *unused)
{
	return NULL;
}

/* A signal to a dead thread would not be seen here, but its warning is in the log. */
TEST(exit_with_signal_pending)
{
	long id = tracepoint("raw_syscalls/sys_enter");
	struct perf_event_attr attr = trap_attr(PERF_TYPE_TRACEPOINT, id);
	char filter[32];
	int fd;

	if (id < 0)
		SKIP(return, "needs tracefs");
	attr.inherit = 1;
	attr.disabled = 1;
	fd = open_event(&attr, 0);
	snprintf(filter, sizeof(filter), "id == %d", SYS_exit);
	ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter), 0);
	ASSERT_EQ(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	for (int i = 0; i < ROUNDS; i++)
		finish(start(do_nothing, 0));
	usleep(100000);
	EXPECT_EQ(count_of(fd), ROUNDS);
	EXPECT_EQ(all_signals, 0);
}

static bool set_online(const char *value)
{
	int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);
	bool done = write(fd, value, 1) == 1;

	close(fd);
	return done;
}

static void *hit_until_stopped(void *unused)
{
	long wrong = watch(0, 0) < 0;

	while (!stop)
		wrong += inexact_hits(20);
	return (void *)wrong;
}

TEST(exact_across_cpu_hotplug)
{
	pthread_t thread;

	if (!WATCHPOINTS_SIGNAL)
		SKIP(return, "arm64 cannot signal from a watchpoint");
	if (!set_online("1"))
		SKIP(return, "needs a CPU 1 that can go offline");
	thread = start(hit_until_stopped, 0);
	for (int i = 0; i < 3; i++) {
		/*
		 * Not while the CPU goes down. That can leave a task on a CPU outside
		 * its mask, and migrate_enable() then warns, with or without perf.
		 */
		ASSERT_EQ(pin_thread(thread, 1), 0);
		await_signal();
		EXPECT_TRUE(set_online("0"));
		await_signal();
		ASSERT_TRUE(set_online("1"));
	}
	EXPECT_EQ(finish(thread), 0);
}

#define PERIOD		1000003
#define OVERFLOWS	300

static bool counts_cycles(void)
{
	struct perf_event_attr attr = trap_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	int fd;

	attr.sample_period = PERIOD;
	attr.disabled = 1;
	fd = open_event(&attr, 0);
	return fd >= 0 && !close(fd);
}

/*
 * Run until a counter of this thread has overflowed OVERFLOWS times, with some of them @in_kernel.
 * Each overflow writes a sample, and must give a signal. Return how many did not, or -1.
 * So must each period of the count, unless the thread is @switched out: where the PMU's interrupt
 * is no NMI, its driver drops an overflow that comes during the switch.
 */
static long lost_overflows(bool in_kernel, bool switched)
{
	struct perf_event_attr attr = trap_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	const struct perf_event_mmap_page *ring;
	long samples, periods;
	int fd;

	attr.sample_period = PERIOD;
	attr.exclude_kernel = !in_kernel;
	fd = open_event(&attr, 0);
	ring = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return -1;
	while (count_of(fd) < (long)OVERFLOWS * PERIOD + PERIOD / 2) {
		for (int i = 0; i < (in_kernel ? 100 : 10000); i++)
			hit();
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	samples = ring->data_head / sizeof(struct perf_event_header);
	periods = count_of(fd) / PERIOD;
	dprintf(1, "# %ld periods, %ld samples, %ld signals\n", periods, samples, (long)my_signals);
	if (switched && samples <= periods && samples > periods * 9 / 10)
		periods = samples;
	return labs(samples - my_signals) + labs(periods - my_signals) +
	       (last.data != SIG_DATA || last.type != PERF_TYPE_HARDWARE);
}

TEST(overflow_is_exact_at_fifo_50)
{
	if (!counts_cycles())
		SKIP(return, "needs a PMU that counts cycles");
	if (fifo(50))
		SKIP(return, "needs SCHED_FIFO");
	EXPECT_EQ(lost_overflows(false, false), 0);
}

/* Where the PMU's interrupt is an NMI, some of these come with interrupts off. */
TEST(overflow_in_kernel_is_exact_at_fifo_50)
{
	if (!counts_cycles())
		SKIP(return, "needs a PMU that counts cycles");
	if (fifo(50))
		SKIP(return, "needs SCHED_FIFO");
	EXPECT_EQ(lost_overflows(true, false), 0);
}

TEST(overflow_is_exact_under_siglock_contention_and_preemption)
{
	pthread_t hammer, preempter;

	if (!counts_cycles())
		SKIP(return, "needs a PMU that counts cycles");
	if (fifo(60) || fifo(0))
		SKIP(return, "needs SCHED_FIFO");
	ASSERT_EQ(pin(0), 0);
	hammer = start(hammer_siglock, 0);
	preempter = start(bystander, 0);
	EXPECT_EQ(lost_overflows(true, true), 0);
	finish(hammer);
	EXPECT_EQ(finish(preempter), 0);
}

TEST_HARNESS_MAIN
