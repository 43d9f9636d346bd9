// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU for tests, x86 only. Each CPU has two counters of 24 bits, which tick every
 * 1024 ns. Real NMIs fold them into their events' counts: from a timer, as a
 * rollover would, and straight after every access to such a count, which is the
 * worst moment for anyone who reads it twice. With a config of 1, every third reading
 * is 2^32 too low, as a torn one of a chained counter is. There is also an uncore PMU
 * that counts nothing.
 *
 * A CPU's data is touched only by that CPU, with IRQs off or from NMI.
 */
#include <linux/hrtimer.h>
#include <linux/hw_breakpoint.h>
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <linux/compat-6.12.h>
#include <asm/apic.h>

#define NR_COUNTERS	2
#define TICK_SHIFT	10
#define COUNTER_MASK	(BIT(24) - 1)
#define ROLLOVER_NS	(2 * NSEC_PER_MSEC)

struct narrow_cpu {
	struct perf_event *counters[NR_COUNTERS];
	struct hrtimer timer;
	bool nmi_sent;
};

static DEFINE_PER_CPU(struct narrow_cpu, narrow_cpus);
static struct pmu narrow_pmu, uncore_pmu;

static unsigned long nmis;
module_param(nmis, ulong, 0444);

static u64 counter_value(void)
{
	return sched_clock() >> TICK_SHIFT & COUNTER_MASK;
}

static void narrow_read(struct perf_event *event)
{
	s64 prev = local64_read(&event->hw.prev_count), now;

	do
		now = counter_value();
	while (!local64_try_cmpxchg(&event->hw.prev_count, &prev, now));
	local64_add((now - prev) & COUNTER_MASK, &event->count);
}

static void narrow_read_torn(struct perf_event *event)
{
	unsigned long *readings = &event->hw.config_base;
	u64 error = event->attr.config << 32;

	narrow_read(event);
	if (!error)
		return;
	if (++*readings % 3 == 1)
		local64_sub(error, &event->count);
	else if (*readings % 3 == 2)
		local64_add(error, &event->count);
}

static int narrow_nmi(unsigned int type, struct pt_regs *regs)
{
	struct narrow_cpu *cpu = this_cpu_ptr(&narrow_cpus);

	if (!xchg(&cpu->nmi_sent, false))
		return NMI_DONE;
	for (int i = 0; i < NR_COUNTERS; i++) {
		if (cpu->counters[i])
			narrow_read(cpu->counters[i]);
	}
	WRITE_ONCE(nmis, nmis + 1);
	return NMI_HANDLED;
}

static void send_nmi(void)
{
	if (!xchg(this_cpu_ptr(&narrow_cpus.nmi_sent), true))
		__apic_send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
}

static enum hrtimer_restart rollover(struct hrtimer *timer)
{
	struct narrow_cpu *cpu = container_of(timer, struct narrow_cpu, timer);

	if (!cpu->counters[0] && !cpu->counters[1])
		return HRTIMER_NORESTART;
	send_nmi();
	hrtimer_forward_now(timer, ROLLOVER_NS);
	return HRTIMER_RESTART;
}

static void count_accessed(struct perf_event *watchpoint, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	send_nmi();
}

static void narrow_destroy(struct perf_event *event)
{
	unregister_hw_breakpoint(event->pmu_private);
}

static int narrow_event_init(struct perf_event *event)
{
	struct perf_event *watchpoint;
	struct perf_event_attr attr;

	if (event->attr.type != narrow_pmu.type)
		return -ENOENT;
	if (event->cpu < 0 || is_sampling_event(event))
		return -EINVAL;

	hw_breakpoint_init(&attr);
	attr.bp_addr = (unsigned long)&event->count;
	attr.bp_len = HW_BREAKPOINT_LEN_8;
	attr.bp_type = HW_BREAKPOINT_RW;
	watchpoint = perf_event_create_kernel_counter(&attr, event->cpu, NULL, count_accessed,
						      NULL);
	if (IS_ERR(watchpoint))
		return PTR_ERR(watchpoint);
	event->pmu_private = watchpoint;
	event->destroy = narrow_destroy;
	return 0;
}

static int narrow_add(struct perf_event *event, int flags)
{
	struct narrow_cpu *cpu = this_cpu_ptr(&narrow_cpus);

	for (int i = 0; i < NR_COUNTERS; i++) {
		if (cpu->counters[i])
			continue;
		event->hw.idx = i;
		local64_set(&event->hw.prev_count, counter_value());
		barrier();
		WRITE_ONCE(cpu->counters[i], event);
		if (!hrtimer_active(&cpu->timer))
			hrtimer_start(&cpu->timer, ROLLOVER_NS, HRTIMER_MODE_REL_PINNED_HARD);
		return 0;
	}
	return -EAGAIN;
}

static void narrow_del(struct perf_event *event, int flags)
{
	this_cpu_write(narrow_cpus.counters[event->hw.idx], NULL);
	narrow_read(event);
}

static void nothing(struct perf_event *event, int flags)
{
}

static int uncore_event_init(struct perf_event *event)
{
	return event->attr.type == uncore_pmu.type ? 0 : -ENOENT;
}

static int uncore_add(struct perf_event *event, int flags)
{
	return 0;
}

static void uncore_read(struct perf_event *event)
{
}

static struct pmu narrow_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.event_init = narrow_event_init,
	.add = narrow_add,
	.del = narrow_del,
	.start = nothing,
	.stop = nothing,
	.read = narrow_read_torn,
};

static struct pmu uncore_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = uncore_event_init,
	.add = uncore_add,
	.del = nothing,
	.start = nothing,
	.stop = nothing,
	.read = uncore_read,
};

static int __init narrow_pmu_init(void)
{
	int cpu, err;

	for_each_possible_cpu(cpu) {
		struct hrtimer *timer = per_cpu_ptr(&narrow_cpus.timer, cpu);

		hrtimer_setup(timer, rollover, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	}
	err = register_nmi_handler(NMI_LOCAL, narrow_nmi, 0, "narrow_pmu");
	if (err)
		return err;
	err = perf_pmu_register(&narrow_pmu, "test_narrow", -1);
	if (err)
		goto err_nmi;
	err = perf_pmu_register(&uncore_pmu, "test_uncore", -1);
	if (!err)
		return 0;
	perf_pmu_unregister(&narrow_pmu);
err_nmi:
	unregister_nmi_handler(NMI_LOCAL, "narrow_pmu");
	return err;
}

static void __exit narrow_pmu_exit(void)
{
	int cpu;

	perf_pmu_unregister(&uncore_pmu);
	perf_pmu_unregister(&narrow_pmu);
	for_each_possible_cpu(cpu)
		hrtimer_cancel(per_cpu_ptr(&narrow_cpus.timer, cpu));
	unregister_nmi_handler(NMI_LOCAL, "narrow_pmu");
}

module_init(narrow_pmu_init);
module_exit(narrow_pmu_exit);
MODULE_DESCRIPTION("A PMU with two narrow counters and real NMIs, for tests");
MODULE_LICENSE("GPL");
