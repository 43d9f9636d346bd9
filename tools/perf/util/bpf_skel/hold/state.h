/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all programs of perf lock hold share, the hooks too. These functions run in any context.
 * They take no lock: a hash map is only looked up here.
 */
#ifndef PERF_BPF_SKEL_HOLD_STATE_H
#define PERF_BPF_SKEL_HOLD_STATE_H

#include "../lock/instance.h"
#include "../lock/task.h"
#include "../lock/terms.h"
#include "config.h"

const volatile struct hold_config hold_config;

#define RING_SIZE	hold_config.ring_size
#include "../lock/ring.h"

#define GOLDEN_RATIO_64		0x61c8864680b583ebULL
#define MAX_CGROUP_DEPTH	256

/* When measuring began. It is 0 before that, and once it has ended. */
__u64 hold_started SEC(".data.hold");

/* User space sets the size of a value, and the number. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
	__uint(max_entries, 1);
} hold_cpus SEC(".maps");

/* From the address of a task to whether it counts itself. Its children do in any case. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} hold_targets SEC(".maps");

static __always_inline struct hold_cpu *cpu_at(__u32 cpu)
{
	return bpf_map_lookup_elem(&hold_cpus, &cpu);
}

/* This CPU's, in a program that may be linked into hooks which have none. */
static __always_inline struct hold_cpu *get_hold_cpu(void)
{
	return hold_config.ring_size ? cpu_at(bpf_get_smp_processor_id()) : NULL;
}

/* The tasks that are off their CPU with locks; see sleepers.h. User space sets the number. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct hold_sleepers));
	__uint(max_entries, 1);
} hold_sleepers SEC(".maps");

static __always_inline struct hold_sleepers *sleepers_of(__u64 task)
{
	__u32 index = task * GOLDEN_RATIO_64 >> 40 & hold_config.sleeper_mask;

	return bpf_map_lookup_elem(&hold_sleepers, &index);
}

static __always_inline __u32 switches_of(__u64 task)
{
	return task_at(task)->nvcsw + task_at(task)->nivcsw;
}

/* The index of the slot of @task among its sleepers, or HOLD_SLEEPER_CHOICES. */
__noinline __u64 hold_find_sleeper(__u64 task)
{
	struct hold_sleepers *sleepers = sleepers_of(task);

#pragma unroll
	for (int i = 0; sleepers && i < HOLD_SLEEPER_CHOICES; i++) {
		if (sleepers->tasks[i] == task)
			return i;
	}
	return HOLD_SLEEPER_CHOICES;
}

/* A cgroup starts with the cgroup_subsys_state that its children point to. */
struct cgroup___hold {
	struct cgroup_subsys_state___hold {
		void *parent;
	} __attribute__((preserve_access_index)) self;
	struct kernfs_node *kn;
} __attribute__((preserve_access_index));

#define cgroup_at(address)	struct_at(address, struct cgroup___hold)

static __always_inline __u64 cgroup_of(__u64 task)
{
	struct task_struct___stall *fields = task_at(task);

	return bpf_core_field_exists(fields->cgroups) ?
	       as_number((__u64)follow(fields->cgroups)->dfl_cgrp) : 0;
}

/* Stop at the root, or at a cgroup that is asked for. Otherwise go up. */
static long cgroup_step(__u64 depth, __u64 *cgroup)
{
	__u64 id;

	if (!*cgroup)
		return 1;
	id = follow(cgroup_at(*cgroup)->kn)->id;
	for (__u32 i = 0; i < HOLD_MAX_CGROUPS && i < hold_config.nr_cgroups; i++) {
		if (id == hold_config.cgroups[i])
			return 1;
	}
	*cgroup = as_number((__u64)cgroup_at(*cgroup)->self.parent);
	return 0;
}

/* Do the holds of @task count, on CPU number @cpu? */
__noinline int hold_is_watched(__u64 task, __u32 cpu)
{
	__u32 *counts;
	__u64 cgroup;

	cpu %= HOLD_MAX_CPUS;
	if (!hold_started || (hold_config.some_cpus && !(hold_config.cpus[cpu / 8] >> cpu % 8 & 1)))
		return false;
	if (hold_config.some_tasks) {
		counts = bpf_map_lookup_elem(&hold_targets, &task);
		if (!counts || !*counts)
			return false;
	}
	if (!hold_config.nr_cgroups)
		return true;
	cgroup = cgroup_of(task);
	return bpf_loop(MAX_CGROUP_DEPTH, cgroup_step, &cgroup, 0) < MAX_CGROUP_DEPTH && cgroup;
}

static __always_inline bool is_asked_for(__u32 hold, __u64 lock, __u64 namesake)
{
	__u32 terms = hold_config.locks | hold_config.types;

	if (terms)
		terms = lock_terms_of(hold, lock, 0, namesake);
	return (!hold_config.locks || terms & hold_config.locks) &&
	       (!hold_config.types || terms & hold_config.types);
}

/*
 * Return whether the user has asked for @hold on @lock, which was acquired at @ip. If so, or if the
 * answer hangs on the lock's namesake, fill in @out, which is zeroed, but for its time and
 * instance.
 */
__noinline int hold_identify(struct hold_lock *out, __u32 hold, __u64 lock, __u64 ip)
{
	hold %= LOCK_NR_HOLDS;
	if (!out || !(hold_config.holds >> hold & 1) ||
	    (!lock_query.by_namesake && !is_asked_for(hold, lock, 0)))
		return false;

	out->addr = lock;
	out->hold = hold;
	out->flags = (lock_layouts.spinning >> hold & 1) * HELD_LOCK_SPINS;
	out->class = lock_class_of(hold, lock);
	out->member = member_of_hold(hold, lock);
	out->namesake = namesake_of(out->member, out->class, lock, ip);
	out->cache = out->class ? 0 : checked_cache_of(lock);
	if (out->cache)
		out->offset = lock_offset_in(out->cache, lock);
	return !lock_query.by_namesake || is_asked_for(hold, lock, out->namesake);
}

static __always_inline void tell_instance(struct hold_lock *lock)
{
	number_instance(&lock->instance,
			lock_describe_instance(&lock->instance, lock->member, lock->addr));
}

/* The size of an event. The caller has bounded both numbers. */
static __always_inline __u64 event_size(__u64 nr_locks, __u64 nr_frames)
{
	return sizeof(struct hold_event) + nr_locks * sizeof(struct hold_lock) +
	       nr_frames * sizeof(__u64);
}

/* Fill in @event but for its frames, and return those. */
static __always_inline void *fill_event(struct hold_event *event, __u64 task, __u64 time,
					struct hold_lock *locks, __u64 nr_locks, __u64 nr_frames)
{
	describe_task(&event->task, task);
	event->time = time;
	event->ns = 0;
	event->stack_ns = 0;
	event->flags = 0;
	event->nr_locks = nr_locks;
	event->nr_frames = nr_frames;
	bpf_probe_read_kernel(event->locks, nr_locks * sizeof(*locks), locks);
	return &event->locks[nr_locks];
}

#endif /* PERF_BPF_SKEL_HOLD_STATE_H */
