/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the locks that lock_terms_true() found, with their names, just before the sample that
 * they are for. This runs in that sample's filter, and builds the record in a per-CPU buffer.
 */
#ifndef PERF_BPF_SKEL_LOCK_WRITE_RECORD_H
#define PERF_BPF_SKEL_LOCK_WRITE_RECORD_H

#include "name.h"
#include "output.h"
#include "sampler.h"

/* This filter is for an event of perf record --held-locks. */
const volatile bool write_held_locks;

/* The @names are moved up to the last lock of @list once that is whole. */
struct record_buffer {
	struct held_locks_record list;
	struct held_lock_name names[LOCK_MAX_HELD];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct record_buffer));
	__uint(max_entries, 1);
} lock_record SEC(".maps");

static __always_inline struct record_buffer *get_record_buffer(void)
{
	return lookup_if(write_held_locks, &lock_record, 0);
}

/*
 * Add @lock, which was acquired at @ip and has been held for @ns, to this CPU's record. If
 * @untyped, its kind is unknown: @hold only picks a layout.
 */
__noinline int held_lock_add(__u32 hold, __u64 lock, __u64 ns, __u64 ip, int untyped)
{
	const volatile struct lock_layout *layout = layout_of(hold);
	struct record_buffer *buffer = get_record_buffer();
	struct held_lock_record *out;
	__u64 nr, namesake;
	__u32 member;

	/* RCU keeps nobody waiting, and is left out. */
	hold %= LOCK_NR_HOLDS;
	if (!buffer || LOCK_BOTH(LOCK_RCU_KINDS) >> hold & 1)
		return 0;
	nr = buffer->list.nr;
	barrier_var(nr);
	if (nr >= LOCK_MAX_HELD)
		return 0;
	out = &buffer->list.locks[nr];
	buffer->list.nr++;

	__builtin_memset(out, 0, sizeof(*out));
	__builtin_memset(&buffer->names[nr], 0, sizeof(*buffer->names));
	locate_lock(out, hold, lock);
	member = member_of_hold(hold, lock);
	namesake = namesake_of(member, out->class, lock, ip);
	name_lock(&buffer->names[nr], lock, member, namesake);

	out->hold = untyped ? LOCK_NR_HOLDS : hold;
	out->terms = lock_terms_of(hold, lock, ns, namesake);
	out->flags |= (lock_layouts.spinning >> hold & 1) * HELD_LOCK_SPINS;
	if (!layout->wait_list && !layout->waiters[0].mask)
		out->flags |= HELD_LOCK_WAITERS_UNKNOWN;
	else if (lock_has_waiters(hold, lock))
		out->flags |= HELD_LOCK_AWAITED;
	return 0;
}

static long listed_lock_step(__u64 i, struct lock_sample **sample)
{
	struct lock_sample_hold *held;

	if (i >= LOCK_MAX_HELD)
		return 1;
	held = &(*sample)->holds[i];
	/*
	 * A switch is made under the runqueue lock alone, which would hide the lock that matters.
	 */
	if (!(lock_layouts.spinning >> held->hold % LOCK_NR_HOLDS & 1 &&
	      event_sampler() & SAMPLER_IN_SWITCH))
		held_lock_add(held->hold, held->lock, time_held(*sample, i), (*sample)->ips[i],
			      false);
	return 0;
}

static long owned_lock_step(__u64 i, __u64 *terms)
{
	i %= LOCK_MAX_TERMS;
	if ((*terms & lock_sources.owner.terms) >> i & 1)
		held_lock_add(lock_sources.owner.hold[i], lock_query.terms[i].addr, 0, 0,
			      lock_query.untyped >> i & 1);
	return 0;
}

/* Add the locks that @terms name. The task is their owner, but they are not in its list. */
static __always_inline void add_owned_locks(__u64 terms)
{
	bpf_loop(lock_query.nr_terms, owned_lock_step, &terms, 0);
}

/* An empty list is written too, so that a sample with no list is one whose list was lost. */
static __always_inline void output_held_locks(void *ctx, struct bpf_perf_event_data_kern *kctx)
{
	struct record_buffer *buffer = get_record_buffer();
	struct held_locks_record *record = &buffer->list;
	struct lock_sample *sample = get_lock_sample();
	struct lock_seen *seen = get_seen();
	__u64 nr, size, listed_before;

	if (!buffer || !sample || !seen)
		return;
	record->format = HELD_LOCKS_FORMAT;
	record->nr = 0;
	record->rt = lock_layouts.rt;
	record->time = kctx->data->time;
	record->cpu = bpf_get_smp_processor_id();
	record->tid = kctx->data->tid_entry.tid;

	/*
	 * An owned lock that has never been in a list was acquired before perf started, and so is
	 * outermost. Any other is being acquired or released just now, and so is innermost.
	 */
	listed_before = seen->in_list;
	add_owned_locks(sample->unlisted & ~listed_before);
	bpf_loop(sample->nr, listed_lock_step, &sample, 0);
	add_owned_locks(sample->unlisted & listed_before);

	nr = record->nr;
	barrier_var(nr);
	if (nr > LOCK_MAX_HELD)
		return;
	/* This copies upwards from the first byte, so the two may overlap. */
	bpf_probe_read_kernel(&record->locks[nr], nr * sizeof(*buffer->names), buffer->names);
	size = offsetof(struct held_locks_record, locks) +
	       nr * (sizeof(*record->locks) + sizeof(*buffer->names));
	barrier_var(size);
	if (size <= sizeof(*buffer))
		bpf_perf_event_output(ctx, &lock_output, BPF_F_CURRENT_CPU, record, size);
}

#endif /* PERF_BPF_SKEL_LOCK_WRITE_RECORD_H */
