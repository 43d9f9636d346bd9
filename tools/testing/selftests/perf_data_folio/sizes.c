// SPDX-License-Identifier: GPL-2.0
/*
 * Each kind of memory is touched under fault and breakpoint events. A sample must
 * say what pagemap and kpageflags say, and they must say what the case set out to make.
 *
 * FOLIO_TEST_FILE names a file of a few MB on a file system with large folios.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <linux/kernel-page-flags.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../kselftest.h"
#include "memory.h"
#include "sampler.h"

#define SKIP		2
/* In an expected folio: any size above a base page. */
#define LARGE		(1ULL << 62)
/* As an expected page size: PTE_RUN if the folio has room for that, and otherwise SMALL. */
#define PTES		1
/* Not at the start of any folio. */
#define INSIDE		(3 * SMALL + 8)

struct sizes {
	uint64_t page, folio;
};

static const struct sizes nothing = { 0, PERF_FOLIO_NONE };
static sigjmp_buf fault;

static __noreturn void skip(const char *why)
{
	ksft_print_msg("%s\n", why);
	exit(SKIP);
}

static uint64_t entry_of(const char *path, uint64_t index)
{
	int fd = open(path, O_RDONLY);
	uint64_t entry = 0;

	if (pread(fd, &entry, 8, 8 * index) < 0)
		err(1, "%s", path);
	close(fd);
	return entry;
}

static bool has_flag(uint64_t pfn, int flag)
{
	return entry_of("/proc/kpageflags", pfn) >> flag & 1;
}

static uint64_t folio_size(uint64_t pfn)
{
	uint64_t pages = 1;

	/* It is aligned to its size, so double that while the upper half is tails. */
	while (has_flag((pfn & -(2 * pages)) + pages, KPF_COMPOUND_TAIL))
		pages *= 2;
	return pages * SMALL;
}

/* PAGEMAP_SCAN for PAGE_IS_HUGE, which older headers lack. */
static bool mapped_huge(uintptr_t addr)
{
	uint64_t region[3] = {}, huge = 1 << 6;
	uint64_t scan[12] = { sizeof(scan), 0, addr & -SMALL, (addr & -SMALL) + SMALL, 0,
			      (uintptr_t)region, 1, [11] = huge };
	int fd = open("/proc/self/pagemap", O_RDONLY);

	if (ioctl(fd, _IOWR('f', 16, scan), scan) < 0)
		err(1, "PAGEMAP_SCAN");
	close(fd);
	return region[2] & huge;
}

static struct sizes from_pagemap(const char *addr)
{
	uint64_t entry = entry_of("/proc/self/pagemap", (uintptr_t)addr / SMALL);
	uint64_t pfn = entry & ((1ULL << 55) - 1), size, type;

	if (!(entry >> 63))
		return nothing;
	size = folio_size(pfn);
	type = has_flag(pfn, KPF_ZERO_PAGE) ? PERF_FOLIO_ZERO :
	       has_flag(pfn, KPF_HUGE) ? PERF_FOLIO_HUGETLB :
	       has_flag(pfn, KPF_ANON) ? PERF_FOLIO_ANON :
	       has_flag(pfn, KPF_SWAPBACKED) ? PERF_FOLIO_SHMEM :
	       has_flag(pfn, KPF_LRU) ? PERF_FOLIO_FILE : PERF_FOLIO_OTHER;
	return (struct sizes){ mapped_huge((uintptr_t)addr) ? size : SMALL, size | type };
}

static void same(const char *what, struct sizes got, struct sizes want)
{
	if (want.folio & LARGE && PERF_FOLIO_SIZE(got.folio) > SMALL)
		want.folio = PERF_FOLIO_SIZE(got.folio) | PERF_FOLIO_TYPE(want.folio);
	if (want.page == PTES)
		want.page = PERF_FOLIO_SIZE(want.folio) >= PTE_RUN ? PTE_RUN : SMALL;
	if (got.page != want.page || got.folio != want.folio)
		errx(1, "%s: page %#lx and folio %#lx, not %#lx and %#lx", what, got.page,
		     got.folio, want.page, want.folio);
}

/* pagemap does not show the contiguous bit. Return @want, with its sizes made definite. */
static struct sizes check_pagemap(const char *what, const char *addr, struct sizes want)
{
	struct sizes got = from_pagemap(addr);

	if (got.page == SMALL && (want.page == PTES || want.page == PTE_RUN) &&
	    PERF_FOLIO_SIZE(got.folio) >= PTE_RUN)
		got.page = PTE_RUN;
	same(what, got, want);
	return got;
}

/* Return the number of samples at @addr, all of which must be @want. */
static int sampled(const char *what, struct sampler *sampler, const char *addr, struct sizes want)
{
	struct sample sample;
	int found = 0;

	while (next_sample(sampler, &sample)) {
		if (sample.addr == (uintptr_t)addr) {
			same(what, (struct sizes){ sample.page, sample.folio }, want);
			found++;
		}
	}
	stop(sampler);
	return found;
}

static void on_segv(int sig)
{
	siglongjmp(fault, 1);
}

static void touch(char *addr, bool write)
{
	if (sigsetjmp(fault, 1))
		return;
	if (write)
		__atomic_store_n((char *)addr, 1, __ATOMIC_RELAXED);
	else
		__atomic_load_n((char *)addr, __ATOMIC_RELAXED);
}

/* From user space, and then from the kernel, where a breakpoint is handled like an NMI. */
static void watch_as(uint64_t sample_type, char *addr, struct sizes want, bool from_kernel)
{
	struct perf_event_attr attr = breakpoint_event((uintptr_t)addr);
	struct sampler sampler;
	int pipes[2];

	attr.sample_type = sample_type;
	sampler = start(attr);
	touch(addr, false);
#ifdef __aarch64__
	/* The kernel steps over its own access to a user's watchpoint, and reports nothing. */
	from_kernel = false;
#endif
	if (from_kernel && (pipe(pipes) || write(pipes[1], addr, 1) != 1))
		err(1, "pipe");
	if (sampled("breakpoint", &sampler, addr, want) != 1 + from_kernel)
		errx(1, "the breakpoint gave too few or too many samples");
}

/* The page size must be the same with the folio as without. */
static void watch(char *addr, struct sizes want, bool from_kernel)
{
	watch_as(WITH_FOLIO, addr, want, from_kernel);
	watch_as(PERF_SAMPLE_DATA_PAGE_SIZE, addr, (struct sizes){ want.page }, from_kernel);
}

/* page-faults sees what was there before the fault, and the other events what is after. */
static void fault_in(char *addr, bool write, struct sizes before, struct sizes after)
{
	struct sampler early = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS));
	struct sampler minor = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN));
	struct sampler major = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ));

	check_pagemap("pagemap before", addr, before);
	touch(addr, write);
	after = check_pagemap("pagemap after", addr, after);

	if (!sampled("page-faults", &early, addr, before) ||
	    sampled("minor-faults", &minor, addr, after) +
	    sampled("major-faults", &major, addr, after) != !!after.page)
		errx(1, "the fault gave too few or too many samples");
	if (after.page)
		watch(addr, after, true);
}

static char *thp(size_t size)
{
	if (!allow_thp(size))
		skip("no THP of this size");
	return map_anon(HUGE) + INSIDE;
}

static void anonymous(size_t size)
{
	fault_in(thp(size & ~SMALL), true, nothing,
		 (struct sizes){ size == HUGE ? HUGE : PTES, size | PERF_FOLIO_ANON });
}

static void zero_page(size_t size)
{
	fault_in(thp(size & ~SMALL), false, nothing,
		 (struct sizes){ size, size | PERF_FOLIO_ZERO });
}

static void remapped(size_t then_copied)
{
	const struct sizes split = { SMALL, HUGE | PERF_FOLIO_ANON };
	char *addr = thp(HUGE);
	pid_t child;

	touch(addr, true);
	if (mprotect(addr - INSIDE, SMALL, PROT_READ))
		err(1, "mprotect");
	same("pagemap", from_pagemap(addr), split);
	watch(addr, split, true);
	if (!then_copied)
		return;
	/* The child stays, as a folio that is no longer shared may be reused, and not copied. */
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	fault_in(addr, true, split, (struct sizes){ SMALL, SMALL | PERF_FOLIO_ANON });
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

/* A folio of 64K has no contiguous bit once it is @moved off its alignment, or partly protected. */
static void set_apart(size_t moved)
{
	const struct sizes apart = { SMALL, 64 * KB | PERF_FOLIO_ANON };
	char *addr = thp(64 * KB), *start = addr - INSIDE;

	touch(addr, true);
	watch(addr, (struct sizes){ PTE_RUN, apart.folio }, true);
	if (moved ? mremap(start, 64 * KB, 64 * KB, MREMAP_MAYMOVE | MREMAP_FIXED, start + moved) ==
		    MAP_FAILED : mprotect(start, SMALL, PROT_READ))
		err(1, "mremap or mprotect");
	check_pagemap("pagemap", addr + moved, apart);
	watch(addr + moved, apart, true);
}

static void from_pool(size_t size)
{
	char *addr, path[96];

	sprintf(path, "/sys/kernel/mm/hugepages/hugepages-%zukB/nr_hugepages", size / KB);
	if (size < 1024 * MB)
		set(path, "1");
	addr = mmap(NULL, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | __builtin_ctzl(size) << 26, -1, 0);
	if (addr == MAP_FAILED)
		skip("no hugetlb page of this size is free");
	fault_in(addr + size - INSIDE, true, nothing,
		 (struct sizes){ size, size | PERF_FOLIO_HUGETLB });
}

/* A mapping of @mapped bytes of a huge tmpfs file, or of a small one for 0. */
static void tmpfs(size_t mapped)
{
	int fd;

	if (!set(THP "/shmem_enabled", mapped ? "force" : "never") && mapped)
		skip("no THP");
	fd = memfd_create("folio", 0);
	if (fallocate(fd, 0, 0, HUGE))
		err(1, "memfd");
	fault_in(map_aligned(mapped ?: HUGE, MAP_SHARED, fd) + INSIDE, true, nothing,
		 (struct sizes){ mapped == HUGE ? HUGE : SMALL,
				 (mapped ? HUGE : SMALL) | PERF_FOLIO_SHMEM });
}

/* Readahead's folios grow as it goes. */
static void page_cache(size_t unused)
{
	int fd = open(getenv("FOLIO_TEST_FILE") ?: "", O_RDONLY);
	char buffer[SMALL];

	if (fd < 0)
		skip("no FOLIO_TEST_FILE");
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	while (read(fd, buffer, sizeof(buffer)) > 0)
		;
	fault_in(map_aligned(MB + 64 * KB, MAP_PRIVATE, fd) + MB + INSIDE, false, nothing,
		 (struct sizes){ PTES, LARGE | PERF_FOLIO_FILE });
}

static void swapped(size_t unused)
{
	char *addr = thp(0);

	touch(addr, true);
	madvise(addr - INSIDE, HUGE, MADV_PAGEOUT);
	if (!(entry_of("/proc/self/pagemap", (uintptr_t)addr / SMALL) >> 62 & 1))
		skip("no swap");
	fault_in(addr, true, nothing, (struct sizes){ SMALL, SMALL | PERF_FOLIO_ANON });
}

static void unmapped(size_t unused)
{
	char *addr = thp(0);

	munmap(addr - 8, SMALL);
	fault_in(addr, false, nothing, nothing);
}

static void vdso(size_t unused)
{
	char *addr = (char *)getauxval(AT_SYSINFO_EHDR);
	const struct sizes other = { SMALL, SMALL | PERF_FOLIO_OTHER };

	touch(addr, false);
	same("pagemap", from_pagemap(addr), other);
	watch(addr, other, true);
}

/* Only of a virtio device, whose first register does no harm when it is read. */
static void pci_bar(size_t unused)
{
	glob_t found;
	char *addr;

	if (glob("/sys/bus/pci/drivers/virtio-pci/*/resource4", 0, NULL, &found))
		skip("no virtio device");
	addr = mmap(NULL, SMALL, PROT_READ, MAP_SHARED, open(found.gl_pathv[0], O_RDWR), 0);
	if (addr == MAP_FAILED)
		skip("the device cannot be mapped");
	watch(addr, (struct sizes){ SMALL, PERF_FOLIO_OTHER }, false);
}

/* SO_DOMAIN reads the 17th byte of a struct sock. */
static struct sample socket_sample(int sock, uintptr_t addr, uint64_t sample_type)
{
	struct perf_event_attr attr = breakpoint_event(addr + 16);
	socklen_t len = sizeof(int);
	struct sampler sampler;
	struct sample sample;
	int domain;

	attr.sample_type = sample_type;
	sampler = start(attr);
	getsockopt(sock, SOL_SOCKET, SO_DOMAIN, &domain, &len);
	if (!next_sample(&sampler, &sample))
		errx(1, "no sample");
	stop(&sampler);
	return sample;
}

/* A socket is in a slab of several pages. */
static void kernel_address(size_t unused)
{
	int sock = socket(AF_UNIX, SOCK_STREAM, 0);
	unsigned long addr = 0, inode = 0;
	struct sample sample, alone;
	struct stat status;
	char line[512];
	FILE *list;

	set("/proc/sys/kernel/kptr_restrict", "1");
	list = fopen("/proc/net/unix", "r");
	fstat(sock, &status);
	while (inode != status.st_ino && list && fgets(line, sizeof(line), list))
		sscanf(line, "%lx: %*x %*x %*x %*x %*x %lu", &addr, &inode);
	if (inode != status.st_ino || !addr)
		skip("no address in /proc/net/unix");

#ifdef __aarch64__
	/* A walk of our own page tables, which ignores the top bits, would come to this. */
	touch(mmap((void *)(addr << 16 >> 16 & -SMALL), SMALL, PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0), true);
	sample = socket_sample(sock, addr, WITH_FOLIO);
	same("breakpoint", (struct sizes){ sample.page, sample.folio },
	     (struct sizes){ 0, PERF_FOLIO_OTHER });
	return;
#endif
	sample = socket_sample(sock, addr, WITH_FOLIO | PERF_SAMPLE_PHYS_ADDR);
	alone = socket_sample(sock, addr, PERF_SAMPLE_DATA_PAGE_SIZE);
	if (!alone.page || !has_flag(sample.phys / SMALL, KPF_SLAB))
		errx(1, "the sample is not in a slab");
	ksft_print_msg("a slab of %lu KB\n", folio_size(sample.phys / SMALL) / KB);
	same("breakpoint", (struct sizes){ sample.page, sample.folio },
	     (struct sizes){ alone.page, folio_size(sample.phys / SMALL) | PERF_FOLIO_OTHER });
}

static void unprivileged(size_t unused)
{
	char *addr = thp(0);
	struct sampler minor;
	int status;

	set("/proc/sys/kernel/perf_event_paranoid", "2");
	if (fork()) {
		wait(&status);
		exit(!!status);
	}
	nr_saved = 0;
	if (setuid(65534))
		err(1, "setuid");
	minor = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN));
	touch(addr, true);
	exit(!sampled("fault", &minor, addr, (struct sizes){ SMALL, SMALL | PERF_FOLIO_ANON }));
}

static void refused(size_t sample_type)
{
	struct perf_event_attr attr = fault_event(PERF_COUNT_SW_DUMMY);

	attr.sample_type = sample_type;
	exit(open_event(attr) >= 0 || errno != EINVAL);
}

static const struct {
	const char *name;
	void (*run)(size_t arg);
	size_t arg;
} cases[] = {
	{ "a base page", anonymous, SMALL },
	{ "mTHP of 16K", anonymous, 16 * KB },
	{ "mTHP of 32K", anonymous, 32 * KB },
	{ "mTHP of 64K", anonymous, 64 * KB },
	{ "mTHP of 128K", anonymous, 128 * KB },
	{ "mTHP of 256K", anonymous, 256 * KB },
	{ "mTHP of 512K", anonymous, 512 * KB },
	{ "mTHP of 1M", anonymous, MB },
	{ "THP under a PMD", anonymous, HUGE },
	{ "THP under PTEs", remapped, false },
	{ "THP under PTEs, and its copy on write", remapped, true },
	{ "mTHP of 64K, with a page protected", set_apart, 0 },
	{ "mTHP of 64K, moved", set_apart, MB + SMALL },
#ifdef __aarch64__
	{ "hugetlb of 64K", from_pool, 64 * KB },
	{ "hugetlb of 32M", from_pool, 32 * MB },
#endif
	{ "hugetlb of 2M", from_pool, HUGE },
	{ "hugetlb of 1G", from_pool, 1024 * MB },
	{ "tmpfs", tmpfs, 0 },
	{ "huge tmpfs under a PMD", tmpfs, HUGE },
	{ "huge tmpfs under PTEs", tmpfs, MB },
	{ "a large folio in the page cache", page_cache },
	{ "the zero page", zero_page, SMALL },
	{ "the huge zero page", zero_page, HUGE },
	{ "a swapped page", swapped },
	{ "an unmapped address", unmapped },
	{ "a page of the kernel's, mapped to user space", vdso },
	{ "a device with no struct page", pci_bar },
	{ "a kernel address", kernel_address },
	{ "no privilege is needed", unprivileged },
	{ "the folio without the page size is refused", refused, PERF_SAMPLE_DATA_FOLIO },
	{ "the next bit down is refused", refused, WITH_FOLIO | PERF_SAMPLE_DATA_FOLIO >> 1 },
};

int main(void)
{
	ksft_print_header();
	if (geteuid() || getpagesize() != SMALL || !kernel_samples_folios())
		ksft_exit_skip("needs root, 4K pages and CONFIG_PERF_DATA_FOLIO\n");
	ksft_set_plan(ARRAY_SIZE(cases));

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int status;

		fflush(stdout);
		if (!fork()) {
			signal(SIGSEGV, on_segv);
			atexit(restore_settings);
			cases[i].run(cases[i].arg);
			exit(0);
		}
		wait(&status);
		if (WIFEXITED(status) && WEXITSTATUS(status) == SKIP)
			ksft_test_result_skip("%s: this machine lacks what it needs\n",
					      cases[i].name);
		else
			ksft_test_result(!status, "%s\n", cases[i].name);
	}
	ksft_finished();
}
