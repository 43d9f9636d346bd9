/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf core's hooks for PERF_FORMAT_CGROUPS, which splits the counts of a CPU-wide event by
 * the cgroup that was running. kernel/events/cgroup_counts.h describes the design.
 */
#ifndef _LINUX_PERF_CGROUP_COUNTS_H
#define _LINUX_PERF_CGROUP_COUNTS_H

#include <linux/errno.h>
#include <linux/percpu.h>
#include <uapi/linux/perf_cgroup_counts.h>

struct cgroup_subsys_state;
struct perf_cgroup_table;
struct perf_event;
struct perf_event_context;
struct task_struct;

#ifdef CONFIG_PERF_CGROUP_COUNTS

#define PERF_FORMAT_EXTRA	PERF_FORMAT_CGROUPS

DECLARE_PER_CPU(struct hlist_head, perf_cgroup_tables);

int perf_cgroup_counts_init(struct perf_event *event, int cgroup_fd);
int perf_cgroup_counts_join(struct perf_event *event, struct perf_event_context *ctx);
void perf_cgroup_counts_free(struct perf_event *event);
void perf_cgroup_counts_reset(struct perf_event *event);
ssize_t perf_cgroup_counts_read(struct perf_event *event, char __user *buf, size_t count);
void perf_cgroup_counts_online(struct cgroup_subsys_state *css);
void perf_cgroup_counts_offline(struct cgroup_subsys_state *css);
void __perf_cgroup_counts_switch(struct task_struct *task);

/*
 * Charge this CPU's counts to @task's cgroup from now on. @task is about to be switched in, or is
 * running here and has moved to another cgroup. IRQs are off.
 */
static inline void perf_cgroup_counts_switch(struct task_struct *task)
{
	if (unlikely(__this_cpu_read(perf_cgroup_tables.first)))
		__perf_cgroup_counts_switch(task);
}

#else /* !CONFIG_PERF_CGROUP_COUNTS */

#define PERF_FORMAT_EXTRA	0ULL

static inline int perf_cgroup_counts_init(struct perf_event *event, int cgroup_fd)
{
	return -EINVAL;
}

static inline int perf_cgroup_counts_join(struct perf_event *event, struct perf_event_context *ctx)
{
	return 0;
}

static inline ssize_t perf_cgroup_counts_read(struct perf_event *event, char __user *buf,
					      size_t count)
{
	return -EINVAL;
}

static inline void perf_cgroup_counts_free(struct perf_event *event) { }
static inline void perf_cgroup_counts_reset(struct perf_event *event) { }
static inline void perf_cgroup_counts_online(struct cgroup_subsys_state *css) { }
static inline void perf_cgroup_counts_offline(struct cgroup_subsys_state *css) { }
static inline void perf_cgroup_counts_switch(struct task_struct *task) { }

#endif /* CONFIG_PERF_CGROUP_COUNTS */

#define counts_by_cgroup(event)	((event)->attr.read_format & PERF_FORMAT_EXTRA)

/* In kernel/events/core.c. */
void perf_event_update_ctx_time(struct perf_event *event);

#endif /* _LINUX_PERF_CGROUP_COUNTS_H */
