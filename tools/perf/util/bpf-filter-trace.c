// SPDX-License-Identifier: GPL-2.0
/*
 * BPF filters on tracepoints, kprobes and uprobes. A patched kernel lets such an
 * event have a program of its own, like any other event. On the rest a program can
 * only go on the tracepoint itself, and then decides for all who listen.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <sys/ioctl.h>

#include "perf-sys.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-load.h"

/* The events that keep our programs on their tracepoints. */
static int *anchors;
static int nr_anchors;

/* One that is never enabled, nor inherited: a child's exit would take the program off. */
static int open_anchor(struct evsel *evsel)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = evsel->core.attr.config,
		.disabled = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		pr_err("Cannot open %s: %m\nA lock term on a tracepoint needs root.\n",
		       evsel__name(evsel));
	return fd;
}

static bool takes_own_program(int event)
{
	const struct bpf_insn keep[] = { BPF_MOV64_IMM(BPF_REG_0, 1), BPF_EXIT_INSN() };
	int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", keep, ARRAY_SIZE(keep),
				    NULL);
	bool taken = program >= 0 && !ioctl(event, PERF_EVENT_IOC_SET_BPF, program);

	if (program >= 0)
		close(program);
	return taken;
}

static bool needs_sample(struct list_head *filters)
{
	struct perf_bpf_filter_expr *expr;

	list_for_each_entry(expr, filters, list) {
		if (expr->op == PBF_OP_GROUP_BEGIN ? needs_sample(&expr->groups) :
		    expr->term != PBF_TERM_LOCK_HELD && expr->term != PBF_TERM_UID &&
		    expr->term != PBF_TERM_GID)
			return true;
	}
	return false;
}

static int refuse(struct evsel *evsel, const char *what, const char *way_out)
{
	pr_err("%s: on this kernel a filter goes on the tracepoint and not on the event, so\n"
	       "%s. %s, or boot a kernel that has the Holdfast patches.\n",
	       evsel__name(evsel), what, way_out);
	return -EINVAL;
}

static int check_for_all(struct evsel *evsel)
{
	struct evsel *other;

	if (perf_bpf_filter__writes_lists(evsel))
		return refuse(evsel, "it has no sample to put the held locks with",
			      "Leave --held-locks out");
	if (needs_sample(&evsel->bpf_filters))
		return refuse(evsel, "it has no sample, and can test only locks, uid and gid",
			      "Test the tracepoint's own fields instead");
	evlist__for_each_entry(evsel->evlist, other) {
		if (other != evsel && other->core.attr.type == PERF_TYPE_TRACEPOINT &&
		    other->core.attr.config == evsel->core.attr.config)
			return refuse(evsel, "it would also filter the other event on it",
				      "Record it only once");
	}
	return 0;
}

/* A probe looks like a tracepoint, but takes another type of program. */
static int attach_for_all(struct evsel *evsel, int anchor)
{
	static const char * const programs[] = { "perf_tracepoint_filter", "perf_probe_filter" };

	pr_warning("%s: on this kernel a filter goes on the tracepoint and not on the event.\n"
		   "  While perf runs, other perf listeners on it lose the events that the filter drops.\n",
		   evsel__name(evsel));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		int program = perf_bpf_filter__load_program(evsel, programs[i]);

		if (program < 0)
			return program;
		if (!ioctl(anchor, PERF_EVENT_IOC_SET_BPF, program))
			return 0;
		if (errno != EINVAL)
			break;
	}
	pr_err("%s takes no BPF program: %m.\nUse a tracepoint, a kprobe or a uprobe.\n",
	       evsel__name(evsel));
	return -EINVAL;
}

/**
 * perf_bpf_filter__load_tracing - perf_bpf_filter__load() for a tracing event
 * @evsel: which is not open yet
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__load_tracing(struct evsel *evsel)
{
	static bool patched;
	int anchor, *more;

	if (patched)
		return perf_bpf_filter__load(evsel);
	anchor = open_anchor(evsel);
	if (anchor < 0)
		return -EINVAL;
	patched = takes_own_program(anchor);
	if (patched) {
		close(anchor);
		return perf_bpf_filter__load(evsel);
	}

	more = reallocarray(anchors, nr_anchors + 1, sizeof(*anchors));
	if (!more) {
		pr_err("Not enough memory for the filter of %s.\n", evsel__name(evsel));
		close(anchor);
		return -ENOMEM;
	}
	anchors = more;
	anchors[nr_anchors++] = anchor;
	return check_for_all(evsel) ?: attach_for_all(evsel, anchor);
}

/* Give the other listeners their events back. */
void perf_bpf_filter__leave_tracepoints(void)
{
	while (nr_anchors)
		close(anchors[--nr_anchors]);
	zfree(&anchors);
}
