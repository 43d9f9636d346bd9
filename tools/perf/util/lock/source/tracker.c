// SPDX-License-Identifier: GPL-2.0
/*
 * The source (see source.h) that reads the lists of held locks which CONFIG_LOCK_TRACKER keeps.
 * The tracker is on while an event of its PMU is open, and so turns off however perf ends.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>

#include "perf-sys.h"
#include "util/debug.h"
#include "util/bpf_skel/lock/results.h"

#include "source.h"

#define PMU_TYPE	"bus/event_source/devices/lock_tracker/type"
/* The config of an event that has holds timed. */
#define EVENT_TIMES	1

/* Does the kernel number its holds as perf does, and hand them over in the same struct? */
static bool agrees_with_kernel(struct lock_kernel *kernel)
{
	const char *hold = "lock_tracker_hold";
	struct lock_reader *reader = kernel->reader;

	for (int i = 0; i < LOCK_NR_KINDS; i++) {
		/* The first tracker did not know this kind, which its kernel does not have. */
		if (lock_kinds[i].kind == LOCK_VMA && !(kernel->kinds & 1 << LOCK_VMA))
			continue;
		if (reader->fact(reader, LOCK_FACT_ENUM, "lock_hold", lock_kinds[i].tracker_name) !=
		    (int)lock_kinds[i].kind)
			return false;
	}
	return reader->fact(reader, LOCK_FACT_ENUM, "lock_hold", "HOLD_READ") == LOCK_READ_BIT &&
	       lock_kernel__fact(kernel, LOCK_FACT_SIZE, hold) == sizeof(struct lock_sample_hold) &&
	       lock_kernel__offset(kernel, hold, "lock") ==
		offsetof(struct lock_sample_hold, lock) &&
	       lock_kernel__offset(kernel, hold, "hold") ==
		offsetof(struct lock_sample_hold, hold);
}

static int tracker_accept(struct lock_source *source, struct lock_kernel *kernel,
			  struct lock_question *question)
{
	if (source->plan->no_tracker || lock_kernel__fact(kernel, LOCK_FACT_SYSFS, PMU_TYPE) < 0)
		return 0;
	/* The tracker of an earlier release cannot time holds, nor give another task's list. */
	if ((source->plan->query.timed || source->plan->hold) &&
	    !lock_kernel__has_function(kernel, "bpf_lock_tracker_read_times"))
		return 0;
	if (question->needs_ip && lock_kernel__offset(kernel, "lock_tracker_list", "ips") < 0)
		return lock__error(question->who,
				   "this kernel's lock tracker does not note who takes a lock. Use --lock-hooks.");
	if (!source->terms && !agrees_with_kernel(kernel))
		return lock__error(question->who,
				   "this kernel's lock tracker numbers its holds in a way that this perf does not know.\n"
				   "Use the perf that came with the kernel, or --lock-hooks.");
	source->plan->configs.tracker.terms |= 1 << question->number;
	question->open = 0;
	return 0;
}

/* @source->priv points to the event's descriptor. */
static int tracker_start(struct lock_source *source, struct lock_kernel *kernel,
			 int seen_map __maybe_unused)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = lock_kernel__fact(kernel, LOCK_FACT_SYSFS, PMU_TYPE),
		.config = source->plan->query.timed ? EVENT_TIMES : 0,
	};
	int *event = malloc(sizeof(*event));

	if (event)
		*event = sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event && *event >= 0) {
		source->priv = event;
		return 0;
	}
	pr_err("%s: cannot turn the kernel's lock tracker on: %m.\n"
	       "Use --lock-hooks to do without it.\n", lock_plan__who(source->plan));
	free(event);
	return -EINVAL;
}

/* The event counts the acquisitions that found their list full. The tracker misses no others. */
static int tracker_report_losses(struct lock_source *source, u64 *overflows)
{
	int *event = source->priv;
	u64 count;

	if (read(*event, &count, sizeof(count)) < 0)
		return -errno;
	*overflows += count;
	return 0;
}

static int tracker_count_losses(struct lock_source *source, struct lock_source_losses *losses)
{
	return tracker_report_losses(source, &losses->unlisted);
}

static void tracker_stop(struct lock_source *source, bool announce __maybe_unused)
{
	int *event = source->priv;

	if (event)
		close(*event);
	zfree(&source->priv);
}

const struct lock_source_ops lock_source_tracker = {
	.name		= "the kernel's tracker",
	.cost		= 50,
	.keeps_lists	= true,
	.accept		= tracker_accept,
	.start		= tracker_start,
	.report_losses	= tracker_report_losses,
	.count_losses	= tracker_count_losses,
	.stop		= tracker_stop,
};
