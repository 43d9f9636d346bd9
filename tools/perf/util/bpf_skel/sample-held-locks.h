/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the locks that lock_targets_held() found, with their names, just before the
 * sample that they are for. This runs in its filter, and has the same protection.
 */
#ifndef PERF_UTIL_BPF_SKEL_SAMPLE_HELD_LOCKS_H
#define PERF_UTIL_BPF_SKEL_SAMPLE_HELD_LOCKS_H

#include "lock-record.h"
#include "lock-sample.h"

const volatile bool write_held_locks;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} held_output SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct held_locks_record));
	__uint(max_entries, 1);
} held_record SEC(".maps");

static __always_inline struct held_locks_record *get_held_record(void)
{
	__u32 zero = 0;

	return write_held_locks ? bpf_map_lookup_elem(&held_record, &zero) : NULL;
}

static __always_inline void name_lock(struct held_lock_record *out, __u64 lock)
{
	static const char format[] = "%pS";
	__u64 cache = lock_cache_of(lock);

	/* Memory that is in no slab has something else there, and caches are in slabs. */
	if (cache && lock_cache_of(cache) == lock_plan.slabs.caches) {
		out->flags |= HELD_LOCK_IN_CACHE;
		out->offset = lock_offset_in(cache, lock);
		bpf_probe_read_kernel_str(out->name, sizeof(out->name),
					  (void *)read_u64(cache + lock_plan.slabs.name));
	} else {
		bpf_snprintf(out->name, sizeof(out->name), format, &lock, sizeof(lock));
	}
}

/* Add @hold on @lock to this CPU's record. It may be an @untyped stand-in for the true hold. */
__noinline int held_lock_add(__u32 hold, __u64 lock, int untyped)
{
	const volatile struct lock_probe *probe = probe_of(hold);
	struct held_locks_record *record = get_held_record();
	struct held_lock_record *out;
	__u64 nr;

	/* A read section of RCU keeps nobody waiting. */
	hold %= LOCK_NR_HOLDS;
	if (!record || LOCK_BOTH(LOCK_RCU_KINDS) >> hold & 1)
		return 0;
	nr = record->nr;
	barrier_var(nr);
	if (nr >= LOCK_MAX_HELD)
		return 0;
	out = &record->locks[nr];
	record->nr++;

	__builtin_memset(out, 0, sizeof(*out));
	out->addr = lock;
	out->hold = untyped ? LOCK_NR_HOLDS : hold;
	out->targets = lock_targets_of(hold, lock);
	out->flags = (lock_plan.spinning >> hold & 1) * HELD_LOCK_SPINS;
	if (!probe->waiter_list && !probe->waiters[0].mask)
		out->flags |= HELD_LOCK_MUTE;
	else if (lock_probe_contended(hold, lock))
		out->flags |= HELD_LOCK_AWAITED;
	out->class = lock_class_of(hold, lock);
	if (!out->class)
		name_lock(out, lock);
	return 0;
}

static long held_lock_step(__u64 i, struct lock_sample **sample)
{
	if (i >= LOCK_MAX_HELD)
		return 1;
	held_lock_add((*sample)->holds[i].hold, (*sample)->holds[i].lock, false);
	return 0;
}

static long owned_lock_step(__u64 i, __u64 *targets)
{
	const volatile struct lock_target *target = &lock_plan.targets[i % LOCK_MAX_TARGETS];

	if (*targets >> i & 1 && target->owned >= 0)
		held_lock_add(target->owned, target->addr, lock_plan.untyped >> i & 1);
	return 0;
}

/* Add the locks of @targets, which only their owner fields show to be held. */
static __always_inline void add_owned_locks(__u64 targets)
{
	bpf_loop(lock_plan.nr_targets, owned_lock_step, &targets, 0);
}

/* Also if there are none, so that a sample with no list is one whose list was lost. */
static __always_inline void output_held_locks(void *ctx, struct bpf_perf_event_data_kern *kctx)
{
	struct held_locks_record *record = get_held_record();
	struct lock_sample *sample = get_lock_sample();
	struct lock_shared *shared = get_shared();
	__u64 size, listed_before;

	if (!record || !sample || !shared)
		return;
	record->format = HELD_LOCKS_FORMAT;
	record->nr = 0;
	record->rt = !(lock_plan.spinning >> LOCK_RWLOCK & 1);
	record->time = kctx->data->time;
	record->cpu = bpf_get_smp_processor_id();
	record->tid = kctx->data->tid_entry.tid;

	/*
	 * A lock that has never been listed was taken before perf started, and so before the
	 * listed ones. Any other is being taken or released just now, and so is innermost.
	 */
	listed_before = shared->stats.seen_listed;
	add_owned_locks(sample->unlisted & ~listed_before);
	bpf_loop(sample->nr, held_lock_step, &sample, 0);
	add_owned_locks(sample->unlisted & listed_before);

	size = sizeof(*record) - (LOCK_MAX_HELD - record->nr) * sizeof(*record->locks);
	barrier_var(size);
	if (size <= sizeof(*record))
		bpf_perf_event_output(ctx, &held_output, BPF_F_CURRENT_CPU, record, size);
}

#endif /* PERF_UTIL_BPF_SKEL_SAMPLE_HELD_LOCKS_H */
