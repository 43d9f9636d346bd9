// SPDX-License-Identifier: GPL-2.0
/*
 * The programs of perf lock hold. A timer on each CPU finds the time that locks are held on a CPU,
 * and the scheduler's tracepoint the time off one. With --exact, the end of each hold comes from
 * the kernel's lock tracker to this file, or from the hooks straight to hold/sums.h.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>

#include "hold/sleepers.h"
#include "hold/sums.h"

/* The frames of a sample that show whether it is in our own code, as when that takes a stack. */
#define SAMPLE_FRAMES	12
/* The most rows that are sent in one go, with interrupts off. */
#define ROWS_AT_ONCE	16

/* The numbers of -p and --tid; see HOLD_ID(). */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} hold_ids SEC(".maps");

/* These are for the iterator, which only perf runs. The first is an enum hold_sweep. */
__u32 sweep;
struct lock_sample sweep_sample;
struct hold_locks sweep_locks;

/* perf runs this first. If its command is the target, its own children are. */
SEC("raw_tp")
int lock_hold_start(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = bpf_get_current_task();
	__u32 counts = false;

	note_own_namespace();
	return hold_config.some_tasks && ctx->args[0] &&
	       bpf_map_update_elem(&hold_targets, &task, &counts, BPF_ANY);
}

/* In a timer interrupt. */
SEC("perf_event")
int lock_hold_tick(void *ctx)
{
	__u64 task = bpf_get_current_task(), nr, nr_frames, position, ip = 0;
	struct lock_sample *sample = get_lock_sample();
	struct hold_cpu *cpu = get_hold_cpu();
	struct hold_event *event;
	void *frames;
	bool in_user;

	if (!cpu || !sample)
		return 0;
	follow_task(cpu, task);
	/* A task in user space has no kernel frame. */
	in_user = bpf_get_stack(ctx, &ip, sizeof(ip), 0) == 0 &&
		  !(bpf_get_current_task_btf()->flags & PF_VCPU);
	sample->nr = 0;
	/* The hooks' lists are tidied as they are read, so this is not only for the targets. */
	sources_list(sample, in_user ? SAMPLER_IN_USER : 0);
	if (in_user || !cpu->watched)
		return 0;
	hold_choose_locks(&cpu->locks, sample, task, true);
	nr = count_locks(&cpu->locks);
	if (!nr)
		return 0;
	note_reported(cpu, &cpu->locks);

	nr_frames = hold_config.whole_stacks ? HOLD_MAX_FRAMES : SAMPLE_FRAMES;
	event = start_record(HOLD_RECORD_SAMPLE, event_size(nr, nr_frames), &position);
	if (!event)
		return 0;
	frames = fill_event(event, task, bpf_ktime_get_ns(), cpu->locks.all, nr, nr_frames);
	event->ns = hold_config.period;
	bpf_get_stack(ctx, frames, nr_frames * sizeof(__u64), 0);
	finish_record(event, position);
	return 0;
}

/*
 * Under the runqueue lock, with interrupts off. The arguments are preempt, prev, next, prev_state.
 */
SEC("tp_btf/sched_switch")
int lock_hold_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	__u64 address = as_number((__u64)prev), state = (__u32)ctx[3];
	struct lock_sample *sample = get_lock_sample();
	struct hold_cpu *cpu = get_hold_cpu();

	if (!cpu || !sample)
		return 0;
	if (!(hold_config.holds & ~lock_layouts.spinning))
		goto out;
	if (state != TASK_DEAD && hold_is_watched(address, bpf_get_smp_processor_id()) &&
	    sleeping_locks(&cpu->locks, sample, prev))
		hold_add_sleeper(address, &cpu->locks, bpf_ktime_get_ns() & ~SINCE_WAS_SENT,
				 switches_of(address), HOLD_EVENT_SWITCHED |
				 ((bool)ctx[0] || !state ? HOLD_EVENT_PREEMPTED : 0));
	switch_in(cpu, sample, next);
out:
	if (hold_config.exact)
		follow_task(cpu, as_number((__u64)next));
	return 0;
}

/* With interrupts off, under any lock. See the kernel's <trace/events/lock_tracker.h>. */
SEC("?raw_tp/lock_hold_end_tp")
int lock_hold_end(struct hold_end *ctx)
{
	hold_ended(ctx, NULL);
	return 0;
}

/* Likewise. */
SEC("?raw_tp/lock_hold_end_non_owner_tp")
int lock_hold_end_non_owner(struct bpf_raw_tracepoint_args *ctx)
{
	hold_ended_slowly(ctx->args[0], ctx->args[1], ctx->args[2], ctx->args[3], 0);
	return 0;
}

static __always_inline void add_target(__u64 task)
{
	__u32 counts = true;

	if (bpf_map_update_elem(&hold_targets, &task, &counts, BPF_ANY))
		count_loss(HOLD_LOSS_TARGETS);
}

static __always_inline bool has_id(__u64 pid, bool is_tid)
{
	__u32 id = HOLD_ID(number_here(pid), is_tid);

	return bpf_map_lookup_elem(&hold_ids, &id);
}

static __always_inline bool is_named(__u64 address)
{
	struct task_struct___stall *task = task_at(address);

	return has_id(as_number((__u64)task->thread_pid), true) ||
	       has_id(as_number((__u64)follow(task->group_leader)->thread_pid), false);
}

/* In the parent, before the child runs. As in perf record, the children of --tid do not count. */
SEC("?raw_tp/sched_process_fork")
int lock_hold_fork(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 parent = ctx->args[0], child = ctx->args[1];

	if (is_named(child) || (bpf_map_lookup_elem(&hold_targets, &parent) &&
				!has_id(as_number((__u64)task_at(parent)->thread_pid), true)))
		add_target(child);
	else
		bpf_map_delete_elem(&hold_targets, &child);
	return 0;
}

/* From RCU, just before the task_struct can be reused. */
SEC("?raw_tp/sched_process_free")
int lock_hold_free(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = ctx->args[0];

	bpf_map_delete_elem(&hold_targets, &task);
	return 0;
}

/* Preemptible. If this returns 1, perf's read() fails with EAGAIN, and the task comes again. */
SEC("iter/task")
int lock_hold_sweep(struct bpf_iter__task___stall *ctx)
{
	struct task_struct *task = ctx->task;
	__u64 address;
	__u32 switches;

	if (!task)
		return 0;
	address = as_number((__u64)task);
	if (sweep == HOLD_SWEEP_SLEEPERS)
		return !send_sleeper(&sweep_locks, &sweep_sample, task);
	if (sweep == HOLD_SWEEP_TARGETS) {
		if (hold_config.some_tasks && is_named(address))
			add_target(address);
		return 0;
	}
	switches = switches_of(address);
	if (!task_at(address)->on_cpu && hold_find_sleeper(address) == HOLD_SLEEPER_CHOICES &&
	    hold_is_watched(address, task_at(address)->thread_info.cpu) &&
	    sleeping_locks(&sweep_locks, &sweep_sample, task) && switches == switches_of(address))
		hold_add_sleeper(address, &sweep_locks, hold_started, switches,
				 task_at(address)->__state ? 0 : HOLD_EVENT_PREEMPTED);
	return 0;
}

struct flushing {
	struct hold_cpu *cpu;
	struct hold_flush request;
	__u64 sent;
};

static long flush_step(__u64 i, struct flushing *flushing)
{
	struct hold_cpu_row *row = row_at(flushing->cpu, flushing->request.first);
	struct hold_sums *sums;
	__u64 position;

	if (flushing->request.first >= HOLD_ROWS || flushing->sent >= ROWS_AT_ONCE)
		return 1;
	if (flushing->request.first == ROW_IGNORED) {
		flushing->request.first++;
		return 0;
	}
	if (has_holds(&row->sums)) {
		sums = try_start_record(HOLD_RECORD_SUMS, sizeof(*sums), &position);
		if (!sums)
			return 1;
		bpf_probe_read_kernel(sums, sizeof(*sums), &row->sums);
		finish_record(sums, position);
		row->sums.total = 0;
		__builtin_memset(row->sums.buckets, 0, sizeof(row->sums.buckets));
		flushing->sent++;
	}
	row->claimed = false;
	if (flushing->request.new_interval)
		forget_longest(row);
	flushing->request.first++;
	return 0;
}

/* Send some sums of one CPU. perf runs this on that CPU, mostly by an IPI, unless it is offline. */
SEC("?raw_tp")
int lock_hold_flush(struct hold_flush *ctx)
{
	struct flushing flushing = { cpu_at(ctx->cpu), *ctx };

	if (!flushing.cpu)
		return HOLD_ROWS;
	if (ctx->cpu == bpf_get_smp_processor_id())
		follow_task(flushing.cpu, bpf_get_current_task());
	if (ONCE(flushing.cpu->busy))
		return ctx->first;
	ONCE(flushing.cpu->busy) = true;
	bpf_loop(HOLD_ROWS, flush_step, &flushing, 0);
	ONCE(flushing.cpu->busy) = false;
	return flushing.request.first;
}

char LICENSE[] SEC("license") = "GPL";
