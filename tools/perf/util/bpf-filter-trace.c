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
#include "util/record.h"
#include "util/bpf-filter.h"
#include "util/bpf-filter-load.h"
#include "util/lock-filter/lock-filter.h"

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
		pr_err("Cannot open %s: %m\nA BPF filter on a tracepoint needs root.\n",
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

	/* These accept a program, and hand their events to perf without ever running it. */
	if (evsel__is_in_system(evsel, "synthetic") || evsel__is_in_system(evsel, "user_events") ||
	    evsel__is_in_system(evsel, "user_events_multi"))
		return refuse(evsel, "it would never run, as this is no true tracepoint",
			      "Use a tracepoint, a kprobe or a uprobe");
	if (perf_bpf_filter__writes_lists(evsel))
		return refuse(evsel, "it has no sample to put the held locks with",
			      "Leave --held-locks out");
	if (perf_bpf_filter__needs_sample(evsel))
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

enum verdict { NEVER, DEPENDS, ALWAYS };

/* What all of @filters, or @any of them, come to if no lock is held. */
static enum verdict without_locks(struct list_head *filters, bool any)
{
	enum verdict all = any ? NEVER : ALWAYS, one;
	struct perf_bpf_filter_expr *expr;

	list_for_each_entry(expr, filters, list) {
		if (expr->op == PBF_OP_GROUP_BEGIN)
			one = without_locks(&expr->groups, true);
		else if (expr->term == PBF_TERM_LOCK_HELD)
			one = expr->op == PBF_OP_NEQ ? ALWAYS : NEVER;
		else
			one = DEPENDS;
		all = any ? max(all, one) : min(all, one);
	}
	return all;
}

/* If the @verdict of a filter is known before it runs, a skipped program changes nothing. */
static int settle(struct evsel *evsel, enum verdict verdict)
{
	pr_warning("%s: no lock is held on entry to a system call or on exit, so the filter keeps %s.\n",
		   evsel__name(evsel), verdict == ALWAYS ? "every sample" : "no sample");
	return verdict == ALWAYS ? 0 : evsel__append_tp_filter(evsel, "common_pid < 0");
}

/* Only perf record can drop the samples that have no witness, and only from a CPU's ring. */
static int check_for_witnesses(struct evsel *evsel, const struct record_opts *opts)
{
	if (opts && !opts->target.per_thread && !evsel__will_overwrite(evsel, opts))
		return perf_bpf_filter__expect_witnesses(evsel->evlist);
	pr_err("%s: this kernel can keep a sample without running its filter. perf record drops those,\n"
	       "but not with --overwrite or --per-thread. Or use raw_syscalls, and test its id.\n",
	       evsel__name(evsel));
	return -EINVAL;
}

/* Would the kernel keep an event of @evsel for which it skips the tracepoint's program? */
bool perf_bpf_filter__fails_open(struct evsel *evsel)
{
	return evsel->bpf_fd < 0 && evsel__is_in_system(evsel, "syscalls") &&
	       lock_compat__syscall_filters_fail_open();
}

/* A probe looks like a tracepoint, but takes another type of program. */
static int attach_for_all(struct evsel *evsel, int anchor, const struct record_opts *opts)
{
	enum filter_program programs[] = { FILTER_ON_TRACEPOINT, FILTER_ON_PROBE };

	if (perf_bpf_filter__fails_open(evsel)) {
		enum verdict verdict = without_locks(&evsel->bpf_filters, false);

		if (verdict == DEPENDS ? check_for_witnesses(evsel, opts) : settle(evsel, verdict))
			return -EINVAL;
		if (verdict == DEPENDS)
			programs[0] = FILTER_WITH_WITNESS;
	}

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
 * @opts: of perf record, or NULL in another command
 *
 * Return: 0, or an error that has been reported.
 */
int perf_bpf_filter__load_tracing(struct evsel *evsel, const struct record_opts *opts)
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
	return check_for_all(evsel) ?: attach_for_all(evsel, anchor, opts);
}

/* Give the other listeners their events back. */
void perf_bpf_filter__leave_tracepoints(void)
{
	while (nr_anchors)
		close(anchors[--nr_anchors]);
	zfree(&anchors);
}
