// SPDX-License-Identifier: GPL-2.0
/*
 * usage: plant RECIPE...
 * Plant stalls whose cause is known, with system calls alone, in the current directory, which must
 * be on tmpfs. Print the name and the tid of each task that has a part: RECIPE-h is the holder,
 * RECIPE-w the waiter, and RECIPE-by a bystander, which sleeps and runs meanwhile.
 *
 * A holder is put to sleep by having the kernel copy, under the lock, a page that userfaultfd has
 * not filled.
 */
#define _GNU_SOURCE
#include "plant.h"

#include <net/if.h>
#include <linux/bpf.h>
#include <linux/ethtool.h>
#include <linux/sched.h>
#include <linux/sockios.h>
#include <linux/userfaultfd.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define PAGE		getpagesize()
#define LISTING		4096
#define CGROUPS		"/sys/fs/cgroup"
#define BIG_PROCESS	(200 << 20)
#define BIG_WRITE	(96 << 20)
#define POLLERS		3000
#define CROWD		10000

/* @hole is an absent page, after a present one. The pipes say when it is met, and filled. */
static struct trap {
	char *hole;
	int faulted[2];
	int go[2];
} *trap;

static int shared_fd;

/* Start a process that is called after @role, and runs @function. */
static pid_t start(const char *role, void (*function)(void))
{
	pid_t pid = must(fork());

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	become(role);
	function();
	_exit(0);
}

static pid_t start_waiter(const char *role, void (*function)(void))
{
	pid_t pid = start(role, function);

	until_asleep(pid);
	return pid;
}

static void *serve_fault(void *arg)
{
	int uffd = (long)arg;
	struct uffdio_zeropage fill = { .range = { (long)trap->hole, PAGE } };
	struct uffd_msg message;
	char byte = 0;

	must(read(uffd, &message, sizeof(message)));
	must(write(trap->faulted[1], &byte, 1));
	must(read(trap->go[0], &byte, 1));
	must(ioctl(uffd, UFFDIO_ZEROPAGE, &fill));
	return NULL;
}

/* In a holder: return the page that the kernel will sleep on until spring() is called. */
static char *hole(void)
{
	long uffd = must(syscall(SYS_userfaultfd, 0));
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	pthread_t thread;

	trap->hole = (char *)must(mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + PAGE;
	trap->hole[-1] = 0;
	range.range = (struct uffdio_range){ (long)trap->hole, PAGE };
	must(ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	must(ioctl(uffd, UFFDIO_REGISTER, &range));
	pthread_create(&thread, NULL, serve_fault, (void *)uffd);
	return trap->hole;
}

/* Start a holder, and return once it sleeps on its hole(). */
static struct trap *start_holder(const char *role, void (*function)(void), pid_t *pid)
{
	pid_t holder;
	char byte;

	trap = calloc(1, sizeof(*trap));
	must(pipe(trap->faulted));
	must(pipe(trap->go));
	holder = start(role, function);
	close(trap->faulted[1]);
	if (read(trap->faulted[0], &byte, 1) != 1)
		errx(1, "the holder has not met its hole");
	if (pid)
		*pid = holder;
	return trap;
}

static void spring(struct trap *holder)
{
	must(write(holder->go[1], "", 1));
}

/* It does the holder's sort of work on things of its own, and wakes others, during the stall. */
static void stand_by(void)
{
	int fd = must(memfd_create("bystander", 0));
	pid_t parent = getppid();

	for (;; nap(20)) {
		must(pwrite(fd, &fd, sizeof(fd), 0));
		kill(parent, SIGURG);
	}
}

static pid_t bystander;

static void start_bystander(void)
{
	bystander = start("by", stand_by);
}

static void stop(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void write_hole(void)
{
	must(write(shared_fd, hole(), 1));
}

static void write_byte(void)
{
	must(write(shared_fd, "", 1));
}

/* One holder that sleeps, and one waiter. */
static void plant_asleep(void (*hold)(void), void (*wait)(void))
{
	struct trap *holder;

	start_bystander();
	holder = start_holder("h", hold, NULL);
	start_waiter("w", wait);
	stall();
	spring(holder);
	stop(bystander);
}

static void open_pipe(void)
{
	int ends[2];

	must(pipe(ends));
	shared_fd = ends[1];
}

static void plant_pipe(void)
{
	open_pipe();
	plant_asleep(write_hole, write_byte);
}

static void pwrite_hole(void)
{
	must(pwrite(shared_fd, hole(), 1, 0));
}

static void pwrite_byte(void)
{
	must(pwrite(shared_fd, "", 1, 0));
}

static void plant_file(void)
{
	shared_fd = must(memfd_create("plant", 0));
	plant_asleep(pwrite_hole, pwrite_byte);
}

static void make_directories(void)
{
	char name[] = "plant-XXXXXX";

	if (!mkdtemp(name) || chdir(name) || mkdir("inner", 0700))
		err(1, "%s", name);
}

static void list_to(char *buffer)
{
	must(syscall(SYS_getdents64, must(open("inner", O_RDONLY)), buffer, LISTING));
}

static void list_to_hole(void)
{
	list_to(hole());
}

static void list(void)
{
	char buffer[LISTING];

	list_to(buffer);
}

static void make_inside(void)
{
	must(mkdir("inner/new", 0700));
}

static void plant_reader(void)
{
	make_directories();
	plant_asleep(list_to_hole, make_inside);
}

/* Two readers, a writer, and a reader behind that. The first reader lets go first. */
static void plant_queue(void)
{
	struct trap *first, *second;

	make_directories();
	first = start_holder("h1", list_to_hole, NULL);
	second = start_holder("h2", list_to_hole, NULL);
	start_waiter("w", make_inside);
	start_waiter("r", list);
	stall();
	spring(first);
	nap(STALL_MS / 3);
	spring(second);
}

static void remove_inner(void)
{
	must(rmdir("inner"));
}

static void make_beside(void)
{
	must(mkdir("beside", 0700));
}

/* rmdir() takes the parent's lock, and then waits for the reader. mkdir() waits for rmdir(). */
static void plant_chain(void)
{
	struct trap *holder;

	make_directories();
	start_bystander();
	holder = start_holder("h", list_to_hole, NULL);
	start_waiter("mid", remove_inner);
	start_waiter("w", make_beside);
	stall();
	spring(holder);
	stop(bystander);
}

static pid_t victim;

static void kill_victim(void)
{
	kill(victim, SIGKILL);
	nap(STALL_MS / 3);
}

/* A reader that is queued behind a writer is killed. Its waker is then no holder. */
static void plant_signal(void)
{
	struct trap *holder;

	make_directories();
	holder = start_holder("h", list_to_hole, NULL);
	start_waiter("w", make_inside);
	victim = start_waiter("r", list);
	stall();
	waitpid(start("by", kill_victim), NULL, 0);
	spring(holder);
}

static void write_hole_in_turn(void)
{
	char *page = hole();

	must(write(trap->faulted[1], "", 1));
	must(write(shared_fd, page, 1));
}

/* The lock changes hands in one wait. The second holder has it for twice as long as the first. */
static void plant_turns(void)
{
	struct trap *first, *second;
	pid_t pid;

	open_pipe();
	first = start_holder("h1", write_hole, NULL);
	second = start_holder("h2", write_hole_in_turn, &pid);
	until_asleep(pid);
	start_waiter("w", write_byte);
	nap(STALL_MS);
	spring(first);
	nap(2 * STALL_MS);
	spring(second);
}

/* The holder exits, and a bystander gets its tid, while the waiter is kept from ending its wait. */
static void plant_reuse(void)
{
	struct trap *first, *second;
	pid_t holder, next;

	open_pipe();
	first = start_holder("h1", write_hole, &holder);
	second = start_holder("h2", write_hole_in_turn, &next);
	until_asleep(next);
	start_waiter("w", write_byte);
	nap(STALL_MS);
	spring(first);
	waitpid(holder, NULL, 0);

	struct clone_args same_tid = {
		.exit_signal = SIGCHLD, .set_tid = (long)&holder, .set_tid_size = 1,
	};

	if (!must(syscall(SYS_clone3, &same_tid, sizeof(same_tid)))) {
		become("by");
		stand_by();
	}
	nap(STALL_MS / 3);
	spring(second);
	waitpid(next, NULL, 0);
	nap(STALL_MS / 3);
	stop(holder);
}

static void write_much(void)
{
	char *data = (char *)must(mmap(NULL, BIG_WRITE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
				       -1, 0));

	pin(0);
	must(pwrite(shared_fd, data, BIG_WRITE, 0));
}

static void write_meanwhile(void)
{
	struct stat file;

	pin(1);
	while (!must(fstat(shared_fd, &file)) && !file.st_size)
		nap(1);
	pwrite_byte();
}

/* The holder runs, so the waiter spins. */
static void plant_busy(void)
{
	shared_fd = must(memfd_create("plant", 0));
	start_waiter("w", write_meanwhile);
	start("h", write_much);
}

static void grow(void)
{
	char *data = (char *)must(mmap(NULL, BIG_PROCESS, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	madvise(data, BIG_PROCESS, MADV_NOHUGEPAGE);
	must(madvise(data, BIG_PROCESS, MADV_POPULATE_WRITE));
}

static void map_a_page(void)
{
	munmap((void *)must(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), PAGE);
}

/* Walk the parent's page tables under its mmap_lock, as a reader. */
static void walk_parent(void)
{
	static char text[1 << 16];
	char path[64];

	/* Later kernels read smaps itself under the locks of its VMAs. */
	snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", getppid());
	for (;;) {
		int fd = must(open(path, O_RDONLY));

		while (must(read(fd, text, sizeof(text))))
			;
		close(fd);
	}
}

static void walk_throttled(void)
{
	write_file(CGROUPS "/plant", "cgroup.procs", "0");
	walk_parent();
}

static void make_cgroup(void)
{
	if (mkdir(CGROUPS "/plant", 0700) && errno != EEXIST)
		err(1, "mkdir");
}

static void plant_throttle(void)
{
	pid_t holder;
	int stalls = 0;

	write_file(CGROUPS, "cgroup.subtree_control", "+cpu");
	make_cgroup();
	write_file(CGROUPS "/plant", "cpu.max", "5000 100000");
	start_bystander();
	holder = start("h", walk_throttled);
	become("w");
	grow();
	/* A kernel that throttles a task only on its way to user space has no such stall. */
	for (long end = now_ms() + 10 * STALL_MS, start; stalls < 3 && now_ms() < end; nap(7)) {
		start = now_ms();
		map_a_page();
		stalls += now_ms() - start > 50;
	}
	write_file(CGROUPS "/plant", "cpu.max", "max");
	stop(holder);
	stop(bystander);
}

static void walk_on_cpu_0(void)
{
	pin(0);
	walk_parent();
}

static int hog_orders[2];

static void hog(void)
{
	char byte;

	pin(0);
	set_fifo(50);
	while (must(read(hog_orders[0], &byte, 1))) {
		for (long end = now_ms() + STALL_MS; now_ms() < end;)
			;
	}
}

/* On one CPU, a hog at FIFO 50 keeps a reader from letting go for a waiter at FIFO 90. */
static void plant_invert(void)
{
	pid_t holder, hog_pid;
	long waited = 0;

	must(pipe(hog_orders));
	start_bystander();
	holder = start("h", walk_on_cpu_0);
	hog_pid = start("hog", hog);
	become("w");
	grow();
	pin(0);
	set_fifo(90);
	/* The reader does not always have the lock when it is preempted. */
	for (int try = 0; try < 20 && waited < STALL_MS / 2; try++) {
		nap(STALL_MS + 100 + try);
		must(write(hog_orders[1], "", 1));
		waited = now_ms();
		map_a_page();
		waited = now_ms() - waited;
	}
	stop(hog_pid);
	stop(holder);
	stop(bystander);
}

static void move_now_and_then(void)
{
	for (int i = 0; i < 12; i++) {
		nap(150);
		write_file(i % 2 ? CGROUPS : CGROUPS "/plant", "cgroup.procs", "0");
	}
}

static void make_and_remove_cgroup(void)
{
	must(mkdir(CGROUPS "/plant-new", 0700));
	must(rmdir(CGROUPS "/plant-new"));
}

static void make_cgroups(void)
{
	for (;; nap(1))
		make_and_remove_cgroup();
}

/* A task that changes its cgroup holds cgroup_mutex across a grace period of RCU. */
static void plant_rcu(void)
{
	pid_t waiter;

	make_cgroup();
	start_bystander();
	waiter = start("w", make_cgroups);
	waitpid(start("h", move_now_and_then), NULL, 0);
	stop(waiter);
	stop(bystander);
	rmdir(CGROUPS "/plant-new");
}

static void signal_pollers(int cpu)
{
	pin(cpu);
	for (long end = now_ms() + 3 * STALL_MS; now_ms() < end; nap(1))
		must(eventfd_write(shared_fd, 1));
}

static void signal_from_0(void)
{
	signal_pollers(0);
}

static void signal_from_1(void)
{
	signal_pollers(1);
}

/* Each write wakes thousands of epoll instances under a spinlock, with interrupts off unless RT. */
static void plant_irqs(void)
{
	pid_t first, second;

	start_bystander();
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * POLLERS, 2 * POLLERS }));
	shared_fd = must(eventfd(0, 0));
	for (int i = 0; i < POLLERS; i++)
		must(epoll_ctl(must(epoll_create1(0)), EPOLL_CTL_ADD, shared_fd,
			       &(struct epoll_event){ .events = EPOLLIN }));
	first = start("h1", signal_from_0);
	second = start("h2", signal_from_1);
	waitpid(first, NULL, 0);
	waitpid(second, NULL, 0);
	stop(bystander);
}

/* The kernel reads the command, takes rtnl_mutex, and writes the answer just after the command. */
static void ask_link_at(struct ethtool_value *value)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_data = (void *)value };

	value->cmd = ETHTOOL_GLINK;
	must(ioctl(must(socket(AF_INET, SOCK_DGRAM, 0)), SIOCETHTOOL, &request));
}

static void ask_link_at_hole(void)
{
	ask_link_at((void *)(hole() - offsetof(struct ethtool_value, data)));
}

static void ask_link(void)
{
	ask_link_at(&(struct ethtool_value){});
}

static void plant_rtnl(void)
{
	plant_asleep(ask_link_at_hole, ask_link);
}

/* The same with cgroup_mutex, and the query for a cgroup's BPF programs. */
static void query_at_hole(void)
{
	const size_t size = offsetof(union bpf_attr, query.attach_flags);
	union bpf_attr *attr = (void *)(hole() - size);

	attr->query.target_fd = must(open(CGROUPS, O_RDONLY));
	must(syscall(SYS_bpf, BPF_PROG_QUERY, attr, size));
}

static void plant_cgroup(void)
{
	plant_asleep(query_at_hole, make_and_remove_cgroup);
}

static void *hold_mm(void *unused)
{
	become("h");
	write_file("/sys/kernel/debug", "stall_test", "write_mm sleep=600000");
	return unused;
}

static void map_for_ever(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, hold_mm, NULL);
	for (;;)
		map_a_page();
}

/* Whatever reads this process's /proc/PID/maps hangs. This recipe alone needs the test module. */
static void plant_mm(void)
{
	pid_t waiter = start_waiter("w", map_for_ever);

	stall();
	stop(waiter);
}

static int arrivals;

static int arrive(void *unused)
{
	__atomic_add_fetch(&arrivals, 1, __ATOMIC_RELAXED);
	syscall(SYS_pwrite64, shared_fd, "", 1, 0);
	return !!unused;
}

static void crowd(void)
{
	const size_t stack = 8192;
	char *stacks = (char *)must(mmap(NULL, CROWD * stack, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	pid_t last = 0;

	for (int i = 1; i <= CROWD; i++)
		last = must(clone(arrive, stacks + i * stack, CLONE_VM | CLONE_FS | CLONE_FILES |
				  CLONE_SIGHAND | CLONE_THREAD, NULL));
	while (__atomic_load_n(&arrivals, __ATOMIC_RELAXED) < CROWD)
		nap(10);
	until_asleep(last);
	stall();
	spring(trap);
}

/* CROWD threads wait for one holder. */
static void plant_crowd(void)
{
	shared_fd = must(memfd_create("plant", 0));
	start_holder("h", pwrite_hole, NULL);
	start("w", crowd);
}

static const struct recipe recipes[] = {
	{ "pipe", plant_pipe },
	{ "file", plant_file },
	{ "reader", plant_reader },
	{ "queue", plant_queue },
	{ "chain", plant_chain },
	{ "signal", plant_signal },
	{ "turns", plant_turns },
	{ "reuse", plant_reuse },
	{ "busy", plant_busy },
	{ "throttle", plant_throttle },
	{ "invert", plant_invert },
	{ "rcu", plant_rcu },
	{ "irqs", plant_irqs },
	{ "rtnl", plant_rtnl },
	{ "cgroup", plant_cgroup },
	{ "mm", plant_mm },
	{ "crowd", plant_crowd },
};

int main(int argc, char **argv)
{
	return argc > 1 ? run_recipes(recipes, ARRAY_SIZE(recipes), argv + 1) : 1;
}
