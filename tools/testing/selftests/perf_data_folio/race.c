// SPDX-License-Identifier: GPL-2.0
/*
 * usage: race [SECONDS]
 * Sample memory while other threads split, collapse, migrate and unmap it. Each
 * sample must be one that this memory can give, and the kernel's log must stay clean.
 * A slow machine gets up to OVERTIME seconds more to go through every state.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>

#include "../kselftest.h"
#include "memory.h"
#include "sampler.h"

#define WATCHED		(HUGE / 2 + 5 * SMALL)
#define OVERTIME	120

static char *memory;
static bool done;
static bool have_thp;

/* Each of these returns whether it got anything done. */

static bool split(void)
{
	char request[64];

	/* Into order 0, or into folios that are still large. */
	sprintf(request, "%d,%p,%p,%d", getpid(), memory, memory + HUGE, rand() % 2 * 4);
	return write_file("/sys/kernel/debug/split_huge_pages", request);
}

static bool remap(void)
{
	return !mprotect(memory, SMALL, PROT_READ | PROT_WRITE | PROT_EXEC) &&
	       !mprotect(memory, SMALL, PROT_READ | PROT_WRITE);
}

static bool collapse(void)
{
	return !madvise(memory, HUGE, MADV_COLLAPSE);
}

static bool migrate(void)
{
	usleep(200000);
	return write_file("/proc/sys/vm/compact_memory", "1");
}

static bool unmap(void)
{
	if (rand() % 2)
		return !madvise(memory, HUGE, MADV_DONTNEED);
	if (mmap(memory, HUGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != memory)
		return false;
	madvise(memory, HUGE, MADV_HUGEPAGE);
	return true;
}

static struct job {
	const char *name;
	bool (*run)(void);
	bool needs_thp;
	pthread_t thread;
	long successes;
} jobs[] = {
	{ "split", split, true },
	{ "remap", remap },
	{ "collapse", collapse, true },
	{ "migrate", migrate, true },
	{ "unmap", unmap },
};

static void *repeat(void *arg)
{
	struct job *job = arg;

	while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
		__atomic_fetch_add(&job->successes, job->run(), __ATOMIC_RELAXED);
		usleep(rand() % 20000);
	}
	return NULL;
}

static bool every_job_worked(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		if (!__atomic_load_n(&jobs[i].successes, __ATOMIC_RELAXED) &&
		    (have_thp || !jobs[i].needs_thp))
			return false;
	}
	return true;
}

static bool possible(const struct sample *sample)
{
	uint64_t size = PERF_FOLIO_SIZE(sample->folio);

	switch (PERF_FOLIO_TYPE(sample->folio)) {
	case PERF_FOLIO_NONE:
		return !size && !sample->page;
	case PERF_FOLIO_UNKNOWN:
		return !size && sample->page;
	case PERF_FOLIO_ZERO:
		return size && size == sample->page;
	case PERF_FOLIO_ANON:
		return sample->page && size >= sample->page &&
		       (size == SMALL || size == 64 * KB || size == HUGE);
	default:
		return false;
	}
}

int main(int argc, char **argv)
{
	long wrong = 0, unknown = 0, small = 0, contiguous = 0, huge = 0, total = 0;
	int zero = open("/dev/zero", O_RDONLY);
	struct sampler samplers[3];
	bool changed = false;
	time_t end;

	ksft_print_header();
	if (geteuid() || getpagesize() != SMALL || !kernel_samples_folios())
		ksft_exit_skip("needs root, 4K pages and CONFIG_PERF_DATA_FOLIO\n");
	ksft_set_plan(2);
	atexit(restore_settings);
	have_thp = allow_thp(HUGE | 64 * KB);
	memory = map_anon(HUGE);
	samplers[0] = start(breakpoint_event((uintptr_t)memory + WATCHED));
	samplers[1] = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS));
	samplers[2] = start(fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		pthread_create(&jobs[i].thread, NULL, repeat, &jobs[i]);

	end = time(NULL) + (argc > 1 ? atoi(argv[1]) : 10);
	while (time(NULL) < end + (changed ? 0 : OVERTIME)) {
		struct sample sample;

		/* The kernel's own store is sampled in NMI context. */
		for (int i = 0; i < 50; i++) {
			__atomic_load_n(memory + WATCHED, __ATOMIC_RELAXED);
			if (read(zero, memory + WATCHED, 1) != 1)
				err(1, "read");
		}
		for (size_t i = 0; i < ARRAY_SIZE(samplers); i++) {
			while (next_sample(&samplers[i], &sample)) {
				uint64_t size = PERF_FOLIO_SIZE(sample.folio);

				if (sample.addr != (uintptr_t)memory + WATCHED)
					continue;
				if (!possible(&sample) && wrong++ < 5)
					ksft_print_msg("page %#lx, folio %#lx\n", sample.page,
						       sample.folio);
				total++;
				unknown += sample.folio == PERF_FOLIO_UNKNOWN;
				huge += sample.page == HUGE;
				contiguous += size > sample.page;
				small += size == SMALL;
			}
		}
		changed = every_job_worked() && small && (!have_thp || (huge && contiguous));
	}

	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		pthread_join(jobs[i].thread, NULL);
		ksft_print_msg("%s: %ld times\n", jobs[i].name, jobs[i].successes);
	}
	ksft_print_msg("%ld samples: %ld huge, %ld contiguous, %ld small, %ld unknown\n", total,
		       huge, contiguous, small, unknown);
	ksft_test_result(changed, "the memory changed under the samples\n");
	ksft_test_result(!wrong, "every sample is possible\n");
	ksft_finished();
}
