/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps each task's history (see history.h). The functions that change one run in the scheduler's
 * tracepoints or in the tick, with interrupts off; state.h says who may write what.
 */
#ifndef PERF_BPF_SKEL_STALL_CLOCKS_H
#define PERF_BPF_SKEL_STALL_CLOCKS_H

#include "state.h"

#define cfs_rq_at(address)	struct_at(address, struct cfs_rq___stall)
#define CAN_THROTTLE	bpf_core_field_exists(struct cfs_rq___stall, throttled_clock_self_time)
/*
 * 6.12 throttles a cgroup's tasks wherever they are. 6.18 and 7.3 throttle each as it returns to
 * user space, mark it so, and let the others run.
 */
#define THROTTLES_BY_TASK	bpf_core_field_exists(struct task_struct___stall, throttled)
/* A task that was runnable for less than this is not worth asking about throttling. */
#define SHORTEST_THROTTLE	(1 << 14)

static __always_inline bool crosses_line(__u64 start, __u64 end)
{
	return (start ^ end) >> config.unit_shift;
}

/* Start the clocks of a task that has not been switched since perf started. */
__noinline int start_clocks(struct stall_clocks *clocks, __u64 task, __u64 now, int running)
{
	struct lock_ring *out = get_ring();
	__u64 first = task_at(task)->start_time;

	if (!clocks || !out)
		return 0;
	if (first < started)
		first = started;
	/* The task may have been switched all the same, when there was no slot for it. */
	if (out->losses[LOSS_TASKS] || first > now)
		first = now;
	__builtin_memset(clocks->ns, 0, sizeof(clocks->ns));
	clocks->first = first;
	clocks->since = first;
	clocks->running = running;
	clocks->slept = clocks->woken || task_at(task)->__state;
	return 0;
}

/* The task of @slot has become runnable on @cfs_rq. Note how long that has been throttled. */
static __always_inline void watch_throttling(struct task_slot *slot, __u64 cfs_rq)
{
	slot->cfs_rq = cfs_rq;
	if (CAN_THROTTLE && cfs_rq)
		slot->throttle_clock = cfs_rq_at(cfs_rq)->throttled_clock_self_time;
}

static __always_inline void becomes_runnable(struct task_slot *slot,
					     struct task_struct___stall *task)
{
	bool may_stop;

	if (!CAN_THROTTLE)
		return;
	may_stop = THROTTLES_BY_TASK ? task->throttled : task->prio >= MAX_RT_PRIO;
	slot->throttled = 0;
	watch_throttling(slot, may_stop ? as_number((__u64)task->se.cfs_rq) : 0);
}

/* How much of the @runnable time for which the task of @slot has wanted a CPU it was throttled. */
__noinline __u64 throttled_part(struct task_slot *slot, __u64 runnable)
{
	struct cfs_rq___stall *cfs_rq;
	__u64 throttled;

	if (!CAN_THROTTLE || !slot || !slot->cfs_rq)
		return 0;
	throttled = slot->throttled;
	/* A task that was moved to another cgroup may have left behind a cfs_rq that is gone. */
	cfs_rq = cfs_rq_at(slot->cfs_rq);
	if ((__u64)task_at(slot->task)->se.cfs_rq == slot->cfs_rq) {
		/* The kernel adds a period of throttling to its sum only when that ends. */
		if (cfs_rq->throttled_clock_self)
			return runnable;
		throttled += cfs_rq->throttled_clock_self_time - slot->throttle_clock;
	}
	return throttled < runnable ? throttled : runnable;
}

/*
 * Split the time since a task left its CPU into @ns. A wake-up can be traced just before the
 * switch that it undoes, so a task that is @awake and has had none since, never slept.
 */
static __always_inline void split_off_cpu(struct stall_clocks *clocks, struct task_slot *slot,
					  __u64 now, bool awake, __u64 *ns)
{
	__u64 since = clocks->since, woken = ONCE(clocks->woken), runnable;

	if (!clocks->slept || woken < since)
		woken = clocks->slept && !awake ? now : since;
	if (woken > now)
		woken = now;
	runnable = now - woken;
	ns[STALL_RUNNING] = 0;
	ns[STALL_ASLEEP] = woken - since;
	ns[STALL_THROTTLED] = runnable < SHORTEST_THROTTLE ? 0 : throttled_part(slot, runnable);
	ns[STALL_RUNNABLE] = runnable - ns[STALL_THROTTLED];
}

struct stall_times {
	__u64 ns[STALL_NR_STATES];
};

/* Set @out to what any @task has done since @clocks->since. @slot is its slot, or NULL. */
static __always_inline void time_since_switch(struct stall_clocks *clocks, struct task_slot *slot,
					      __u64 task, __u64 now, struct stall_times *out)
{
	if (!clocks->since)
		start_clocks(clocks, task, now, task_at(task)->on_cpu);
	__builtin_memset(out, 0, sizeof(*out));
	if (now <= clocks->since)
		return;
	if (clocks->running)
		out->ns[STALL_RUNNING] = now - clocks->since;
	else
		split_off_cpu(clocks, slot, now, !task_at(task)->__state, out->ns);
}

/* Set @out to the clocks of any @task at @now. Return false if it has no slot. */
__noinline int read_clocks(__u64 task, __u64 now, struct stall_times *out)
{
	struct task_slot *slot = slot_of(task, false);
	struct stall_clocks clocks;

	if (!slot || !out)
		return false;
	clocks = slot->history.clocks;
	time_since_switch(&clocks, slot, task, now, out);
	for (int state = 0; state < STALL_NR_STATES; state++)
		out->ns[state] += clocks.ns[state];
	return true;
}

/* Remember the span of @length in @state, which has just ended and has crossed a line. */
__noinline int keep_span(struct task_slot *slot, __u64 end, __u64 length, __u64 state)
{
	__u64 lines = ((end - length) ^ end) >> config.unit_shift, level = 0, index;
	struct stall_span *span;

	while (level < HISTORY_LEVELS - 1 && lines >> level > 1)
		level++;
	index = level * HISTORY_LINES + (end >> config.unit_shift >> level >> 1) % HISTORY_LINES;
	barrier_var(index);
	if (!slot || index >= HISTORY_LEVELS * HISTORY_LINES)
		return 0;
	span = &slot->history.spans[index];
	span->end = end;
	span->length_state = length * STALL_NR_STATES + state;
	for (int i = 0; i < STALL_NR_STATES - 1; i++)
		span->ns[i] = slot->history.clocks.ns[i];
	return 0;
}

/* Move the clocks of @slot on by a span of @length. */
static __always_inline void add_span(struct task_slot *slot, enum stall_state state, __u64 length)
{
	struct stall_clocks *clocks = &slot->history.clocks;
	__u64 start = clocks->since;

	if (!length)
		return;
	clocks->ns[state] += length;
	clocks->since = start + length;
	if (crosses_line(start, start + length))
		keep_span(slot, start + length, length, state);
}

/* The share, of 256, that @length has of the time since @start. What has the least is forgotten. */
static __always_inline __u64 worth(__u64 start, __u64 length, __u64 now)
{
	return (length << 8) / (now - start + 1);
}

/* The place in @slot's history that a new one should replace. */
static __always_inline struct stall_place *least_place(struct task_slot *slot, __u64 now)
{
	struct stall_place *place = slot->history.places, *least = place;
	__u64 lowest = ~0ULL;

	for (int i = 0; i < HISTORY_PLACES; i++, place++) {
		__u64 value = place->start < slot->history.clocks.first ? 0 :
			      worth(place->start, stall_ns_sum(place->ns), now);

		if (value < lowest) {
			lowest = value;
			least = place;
		}
	}
	return least;
}

/* The task of @cpu is leaving it after a run that crossed a line. */
__noinline int keep_run(struct cpu_slot *cpu, __u64 now)
{
	struct cpu_run *run, *least;
	__u64 lowest = ~0ULL;

	if (!cpu)
		return 0;
	least = run = cpu->runs;
	for (int i = 0; i < CPU_RUNS; i++, run++) {
		__u64 value = worth(run->start, run->end - run->start, now);

		if (value < lowest) {
			lowest = value;
			least = run;
		}
	}
	least->start = cpu->since;
	least->end = now;
	return describe_task(&least->task, cpu->task);
}

static __always_inline __u64 overlap(__u64 start, __u64 end, __u64 from, __u64 to)
{
	start = start > from ? start : from;
	end = end < to ? end : to;
	return end > start ? end - start : 0;
}

/* Name in @place the task that had @task's CPU for longest while @task was runnable there. */
__noinline int find_rival(struct stall_place *place, struct task_slot *slot, __u64 task)
{
	__u32 number = task_at(task)->thread_info.cpu;
	struct cpu_slot *cpu;
	__u64 from, to, ns;

	if (!place)
		return 0;
	place->rival_ns = 0;
	to = place->start + stall_ns_sum(place->ns);
	from = to - place->ns[STALL_RUNNABLE];
	if (slot && slot->moved > from + (to - from) / 2) {
		number = slot->moved_from;
		to = slot->moved;
	} else if (slot && slot->moved > from) {
		from = slot->moved;
	}
	cpu = element(&cpu_slots, number);
	if (!cpu)
		return 0;

	if (cpu->task && cpu->task != task) {
		place->rival_ns = overlap(cpu->since, to, from, to);
		describe_task(&place->rival, cpu->task);
	}
	for (int i = 0; i < CPU_RUNS; i++) {
		ns = overlap(cpu->runs[i].start, cpu->runs[i].end, from, to);
		if (ns > place->rival_ns) {
			place->rival_ns = ns;
			place->rival = cpu->runs[i].task;
		}
	}
	return 0;
}

/* Make room for a place that starts at @start and lasts for @times. Return its index. */
__noinline __u64 new_place(struct task_slot *slot, __u64 start, struct stall_times *times)
{
	struct stall_place *place;

	if (!slot || !times)
		return 0;
	place = least_place(slot, start + stall_ns_sum(times->ns));
	place->start = start;
	__builtin_memcpy(place->ns, times->ns, sizeof(place->ns));
	place->rival_ns = 0;
	if (times->ns[STALL_RUNNABLE])
		find_rival(place, slot, slot->task);
	__builtin_memcpy(place->frames.user, slot->user_frames, sizeof(place->frames.user));
	return ((void *)place - (void *)slot->history.places) / sizeof(*place);
}

static __always_inline struct stall_place *add_place(struct task_slot *slot, __u64 start,
						     struct stall_times *times)
{
	__u64 index = new_place(slot, start, times);

	return &slot->history.places[index < HISTORY_PLACES ? index : 0];
}

/* A tick has found the task of @slot running at @ip. */
static __always_inline void add_sample(struct task_slot *slot, __u64 now, __u64 ip)
{
	__u32 tick = slot->ticks++;

	for (int i = 0; i < HISTORY_SAMPLE_RINGS; i++, tick /= 4) {
		slot->history.samples[i][tick % HISTORY_SAMPLES] = (struct stall_sample){ now, ip };
		if (tick % 4)
			break;
	}
}

#endif /* PERF_BPF_SKEL_STALL_CLOCKS_H */
