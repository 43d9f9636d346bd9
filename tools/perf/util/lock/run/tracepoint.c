// SPDX-License-Identifier: GPL-2.0
/*
 * BPF filters on tracepoints, kprobes and uprobes. A patched kernel lets such an event have
 * a program of its own, like any other event. On other kernels a program can only go on the
 * tracepoint itself, where it has no sample and decides for all who listen.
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
#include "util/lock/kernel/compat.h"

#include "entries.h"
#include "program.h"
#include "run.h"

/*
 * A program stays on a tracepoint until the event through which it was attached is freed. A
 * child's inherited copy of that event would take it off too. So open an event of our own to
 * hold it, which is never enabled or inherited.
 */
static int open_holder(struct evsel *evsel)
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

/* Does the kernel let the tracing @event have a program of its own? */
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

/* Refuse what a program on the tracepoint itself cannot do rightly. */
static int check_for_all(struct evsel *evsel)
{
	struct evsel *other;

	/* These accept a program, and hand their events to perf without ever running it. */
	if (evsel__is_in_system(evsel, "synthetic") || evsel__is_in_system(evsel, "user_events") ||
	    evsel__is_in_system(evsel, "user_events_multi"))
		return refuse(evsel,
			      "it would never run, as synthetic and user events do not run BPF programs",
			      "Use a tracepoint, a kprobe or a uprobe");
	if (evsel__writes_lists(evsel))
		return refuse(evsel, "it has no sample to put the held locks with",
			      "Leave --held-locks out");
	if (evsel__filter_needs_sample(evsel))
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

/* The result of @filters while no lock is held. They are ORed if @any, and otherwise ANDed. */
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

/* The filter's @verdict is known beforehand, so let the kernel's own filter give it too. */
static int apply_verdict(struct evsel *evsel, enum verdict verdict)
{
	pr_warning("%s: no lock is held on entry to a system call or on exit, so the filter keeps %s.\n",
		   evsel__name(evsel), verdict == ALWAYS ? "every sample" : "no sample");
	return verdict == ALWAYS ? 0 : evsel__append_tp_filter(evsel, "common_pid < 0");
}

/* Only perf record can drop unfiltered samples (see witness.c), and only from per-CPU rings. */
static int check_for_witnesses(struct evsel *evsel, const struct record_opts *opts)
{
	if (opts && !opts->target.per_thread && !evsel__will_overwrite(evsel, opts))
		return lock_witnesses__add(evsel->evlist);
	pr_err("%s: this kernel can keep a sample without running its filter. perf record drops those,\n"
	       "but not with --overwrite or --per-thread. Or use raw_syscalls, and test its id.\n",
	       evsel__name(evsel));
	return -EINVAL;
}

/* Would the kernel keep an event of @evsel for which it skips the tracepoint's program? */
bool lock_tracing__fails_open(struct evsel *evsel)
{
	struct lock_tracing *tracing = &evlist__lock_run(evsel->evlist)->tracing;

	if (tracing->per_event || !evsel__is_in_system(evsel, "syscalls"))
		return false;
	if (!tracing->syscalls_checked)
		tracing->syscalls_fail_open = lock_compat__syscall_filters_fail_open();
	tracing->syscalls_checked = true;
	return tracing->syscalls_fail_open;
}

/*
 * Where the kernel keeps an event whose program it skipped, make sure that no sample passes
 * unfiltered. This may change *@program.
 */
static int fail_closed(struct evsel *evsel, const struct record_opts *opts,
		       enum filter_program *program)
{
	enum verdict verdict = without_locks(&evsel->bpf_filters, false);

	if (verdict != DEPENDS)
		return apply_verdict(evsel, verdict);
	*program = FILTER_WITH_WITNESS;
	return check_for_witnesses(evsel, opts);
}

/* A probe looks like a tracepoint, but takes another type of program, so try both. */
static int attach_for_all(struct evsel *evsel, int holder,
			  const struct record_opts *opts __maybe_unused)
{
	enum filter_program programs[] = { FILTER_ON_TRACEPOINT, FILTER_ON_PROBE };

	if (lock_tracing__fails_open(evsel) && fail_closed(evsel, opts, &programs[0]))
		return -EINVAL;

	pr_warning("%s: on this kernel a filter goes on the tracepoint and not on the event.\n"
		   "  While perf runs, other perf listeners on it lose the events that the filter drops.\n",
		   evsel__name(evsel));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		int program = perf_bpf_filter__load_program(evsel, programs[i]);

		if (program < 0)
			return program;
		if (!ioctl(holder, PERF_EVENT_IOC_SET_BPF, program))
			return 0;
		if (errno != EINVAL)
			break;
	}
	pr_err("%s takes no BPF program: %m.\nUse a tracepoint, a kprobe or a uprobe.\n",
	       evsel__name(evsel));
	return -EINVAL;
}

/**
 * lock_tracing__load - perf_bpf_filter__load() for a tracing event
 * @evsel: which is not open yet
 * @opts: of perf record, or NULL in another command
 *
 * Return: 0, or an error that has been reported.
 */
int lock_tracing__load(struct evsel *evsel, const struct record_opts *opts)
{
	struct lock_tracing *tracing = &evlist__lock_run(evsel->evlist)->tracing;
	int holder, *more;

	if (tracing->per_event)
		return perf_bpf_filter__load(evsel);
	holder = open_holder(evsel);
	if (holder < 0)
		return -EINVAL;
	tracing->per_event = takes_own_program(holder);
	if (tracing->per_event) {
		close(holder);
		return perf_bpf_filter__load(evsel);
	}

	more = reallocarray(tracing->holders, tracing->nr_holders + 1, sizeof(*more));
	if (!more) {
		pr_err("Not enough memory for the filter of %s.\n", evsel__name(evsel));
		close(holder);
		return -ENOMEM;
	}
	tracing->holders = more;
	tracing->holders[tracing->nr_holders++] = holder;
	return check_for_all(evsel) ?: attach_for_all(evsel, holder, opts);
}

/* Take our programs off their tracepoints, so that other listeners get every event again. */
void lock_tracing__exit(struct lock_tracing *tracing)
{
	while (tracing->nr_holders)
		close(tracing->holders[--tracing->nr_holders]);
	zfree(&tracing->holders);
}
