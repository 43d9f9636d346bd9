/* SPDX-License-Identifier: GPL-2.0 */
/* An event on the calling thread that samples data addresses, and its ring. */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_data_folio.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define RING_BYTES	(64 * 4096)
#define WITH_FOLIO	(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_DATA_FOLIO)

struct sampler {
	int fd;
	struct perf_event_mmap_page *ring;
	uint64_t sample_type;
};

struct sample {
	uint64_t addr, phys, page, folio;
};

static inline struct perf_event_attr fault_event(int config)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_type = WITH_FOLIO | PERF_SAMPLE_CODE_PAGE_SIZE,
		.exclude_kernel = 1,
	};
}

static inline struct perf_event_attr breakpoint_event(uintptr_t addr)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = addr,
		.bp_len = 1,
		/* If @addr is in the frame pointer's register, the walk would hit it too. */
		.exclude_callchain_user = 1,
		.sample_type = WITH_FOLIO,
	};
}

static inline int open_event(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.sample_period = 1;
	/* The chain is there as a field of varying size. */
	attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = 2;
	attr.exclude_callchain_kernel = 1;
#ifdef __aarch64__
	/* There, only a whole CPU can have a breakpoint on a kernel address. */
	if ((int64_t)attr.bp_addr < 0) {
		cpu_set_t here = {};

		CPU_SET(sched_getcpu(), &here);
		sched_setaffinity(0, sizeof(here), &here);
		return syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0);
	}
#endif
	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static inline bool kernel_samples_folios(void)
{
	return !close(open_event(fault_event(PERF_COUNT_SW_DUMMY)));
}

static inline struct sampler start(struct perf_event_attr attr)
{
	struct sampler sampler = { .fd = open_event(attr), .sample_type = attr.sample_type };

	if (sampler.fd < 0)
		err(1, "perf_event_open");
	sampler.ring = mmap(NULL, 4096 + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			    sampler.fd, 0);
	if (sampler.ring == MAP_FAILED)
		err(1, "mmap of the ring");
	return sampler;
}

static inline void stop(struct sampler *sampler)
{
	munmap(sampler->ring, 4096 + RING_BYTES);
	close(sampler->fd);
}

static inline uint64_t word_at(struct sampler *sampler, uint64_t *at)
{
	*at += 8;
	return *(uint64_t *)((char *)sampler->ring + 4096 + (*at - 8) % RING_BYTES);
}

static inline bool next_sample(struct sampler *sampler, struct sample *sample)
{
	while (sampler->ring->data_tail !=
	       __atomic_load_n(&sampler->ring->data_head, __ATOMIC_ACQUIRE)) {
		uint64_t at = sampler->ring->data_tail, header = word_at(sampler, &at);
		uint64_t end = at - 8 + (header >> 48), frames;
		bool is_sample = (uint32_t)header == PERF_RECORD_SAMPLE;

		if (is_sample) {
			*sample = (struct sample){ .addr = word_at(sampler, &at) };
			frames = word_at(sampler, &at);
			at += 8 * frames;
			if (sampler->sample_type & PERF_SAMPLE_PHYS_ADDR)
				sample->phys = word_at(sampler, &at);
			sample->page = word_at(sampler, &at);
			if (sampler->sample_type & PERF_SAMPLE_CODE_PAGE_SIZE)
				word_at(sampler, &at);
			if (sampler->sample_type & PERF_SAMPLE_DATA_FOLIO)
				sample->folio = word_at(sampler, &at);
			if (at != end)
				errx(1, "a sample is %ld bytes too long", (long)(end - at));
		}
		__atomic_store_n(&sampler->ring->data_tail, end, __ATOMIC_RELEASE);
		if (is_sample)
			return true;
	}
	return false;
}

#endif /* SAMPLER_H */
