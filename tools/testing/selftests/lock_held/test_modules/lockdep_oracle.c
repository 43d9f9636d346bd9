// SPDX-License-Identifier: GPL-2.0
/*
 * Compares what perf's filter finds with lockdep's list of held locks.
 *
 * At each sample point this hits the tracepoint lockdep_oracle:point, on which perf
 * has its filter, and then reads that filter's answer from its per-CPU map. The
 * points are every so many lock acquisitions, every context switch, and a timer.
 * They come in any context but NMI. Each runs with IRQs off, on per-CPU data, and
 * takes no lock.
 *
 * Write to debugfs lockdep_oracle, and read the tally from it:
 *   map FD             the filter's lock_sample map
 *   term BIT ADDRESS KIND
 *                      that target is the writer of this lock, by its owner field
 *   rcu BIT, trace BIT those are lock_held(rcu) and lock_held(rcu-trace)
 *   hooks              the lists come from hooks
 *   start STRIDE, stop
 */
#include <linux/bpf.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rcupdate_trace.h>
#include <linux/rtmutex.h>
#include <linux/seq_file.h>
#include <linux/stacktrace.h>
#include <linux/compat-6.12.h>

#include "lockdep_kinds.h"

#define POINTS_SYSTEM lockdep_oracle
#define CREATE_TRACE_POINTS
#include "points.h"

#define TIMER_NS	(2 * NSEC_PER_MSEC)
#define MAX_HOLDS	64
#define MAX_TERMS	16
#define NOT_ANSWERED	(~0U)

struct hold {
	u64 lock;
	u64 hold;
};

/* The start of perf's struct lock_sample. */
struct answer {
	u32 targets;
	u32 nr;
	struct hold holds[MAX_HOLDS];
	u32 unlisted;
};

enum source { LISTS, OWNER, NESTING, NR_SOURCES };
enum verdict { AGREED, MISSED, FALSE, NR_VERDICTS };

enum exception {
	IN_TRANSIT, INLINE_TRANSIT, CHAIN_CUT, PSEUDO_LOCK, NEST_LOCK, SEMAPHORE, INLINE_READER,
	UNCLASSED, TOO_OLD, UNANSWERED, NR_EXCEPTIONS
};

static const char * const reasons[] = {
	[IN_TRANSIT] =
		"in a function or hook of that kind of lock: lockdep lists a lock that is awaited, and drops one that is still held",
	[INLINE_TRANSIT] =
		"an inline reader, with an interrupt or preemption that may have come between its two steps",
	[CHAIN_CUT] =
		"the unwinder gave up, so it may be one of those two",
	[PSEUDO_LOCK] =
		"lockdep lists something that is no lock; the rest of the point counts",
	[NEST_LOCK] =
		"lockdep has merged holds under a nest_lock",
	[SEMAPHORE] =
		"lockdep ignores semaphores, and waits for a grace period",
	[INLINE_READER] =
		"hooks cannot see a percpu-rwsem's readers",
	[UNCLASSED] =
		"lockdep lists that very lock, but was told of it before this module could learn its kind",
	[TOO_OLD] =
		"the task is older than the tracking; not counted as a point",
	[UNANSWERED] =
		"in a BPF program, where the kernel runs no filter; not counted as a point",
};

struct tally {
	unsigned long points;
	unsigned long verdicts[NR_SOURCES][NR_HOLDS][NR_VERDICTS];
	unsigned long exceptions[NR_EXCEPTIONS];
};

/* What one point has found so far. @transit is valid once @unwound. */
struct point {
	struct hold theirs[MAX_LOCK_DEPTH];
	unsigned int nr;
	const struct lockdep_map *coming;
	u32 nested, transit, exceptions;
	bool unwound, busy;
	unsigned int skipped;
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct tally, tallies);
static DEFINE_PER_CPU(struct point, points);
static DEFINE_MUTEX(control_mutex);
static struct bpf_map *map;
static struct { enum source source; u64 lock; u32 hold; bool used; } terms[MAX_TERMS];
static bool hooks, comparing;
static unsigned int stride;
static u64 started;
static struct dentry *file;

/* The first disagreements, with where they were. */
static struct report {
	const char *what;
	u64 lock;
	u32 hold, nr;
	unsigned long chain[32];
} reports[8];
static atomic_t nr_reports;

static void add_report(const char *what, u64 lock, u32 hold)
{
	int i = atomic_fetch_add_unless(&nr_reports, 1, ARRAY_SIZE(reports));

	if (i == ARRAY_SIZE(reports))
		return;
	reports[i] = (struct report){ what, lock, hold };
	reports[i].nr = stack_trace_save(reports[i].chain, ARRAY_SIZE(reports->chain), 1);
}

static void show_reports(struct seq_file *out)
{
	for (struct report *at = reports; at < reports + atomic_read(&nr_reports); at++) {
		seq_printf(out, "first %s %s %ps in", at->what, kind_names[at->hold % READ_HOLD],
			   (void *)at->lock);
		for (int i = 0; i < at->nr; i++)
			seq_printf(out, " %ps", (void *)at->chain[i]);
		seq_putc(out, '\n');
	}
}

static const struct hold *find(const struct hold *holds, unsigned int nr, u64 lock, u64 hold)
{
	for (unsigned int i = 0; i < nr; i++) {
		if (holds[i].lock == lock && holds[i].hold == hold)
			return &holds[i];
	}
	return NULL;
}

static void read_lockdep(struct point *point)
{
	point->nr = point->nested = 0;
	for (int i = 0; i < current->lockdep_depth; i++) {
		const struct held_lock *held = &current->held_locks[i];
		int kind = kind_of(held->instance, held->acquire_ip);

		if (kind == NO_LOCK) {
			point->exceptions |= BIT(PSEUDO_LOCK);
			continue;
		}
		if (held->references)
			point->nested |= BIT(kind);
		point->theirs[point->nr++] = (struct hold){
			.lock = lock_of(held->instance, kind),
			.hold = kind + (held->read ? READ_HOLD : 0),
		};
	}
}

static bool lockdep_has_unclassed(u64 lock, u32 hold)
{
	for (int i = 0; i < current->lockdep_depth; i++) {
		const struct held_lock *held = &current->held_locks[i];

		if (lock && lock_of(held->instance, hold % READ_HOLD) == lock &&
		    !!held->read == (hold >= READ_HOLD) &&
		    kind_of(held->instance, held->acquire_ip) == NO_LOCK)
			return true;
	}
	return false;
}

/* The reason why the two may differ on this hold, or -1. */
static int excuse(struct point *point, enum verdict verdict, u64 lock, u32 hold)
{
	int kind = hold % READ_HOLD;

	if (kind == KIND_SEMAPHORE || (kind >= KIND_SRCU && hold < READ_HOLD))
		return SEMAPHORE;
	if (hooks && (hold == READ_HOLD + KIND_PERCPU_RWSEM || kind == KIND_VMA))
		return INLINE_READER;
	if (verdict == FALSE && point->nested & BIT(kind))
		return NEST_LOCK;
	if (verdict == FALSE && lockdep_has_unclassed(lock, hold))
		return UNCLASSED;
	if (point->coming && (lock ? lock_of(point->coming, kind) == lock :
				     point->coming == &rcu_tasks_trace_srcu_struct.dep_map))
		return IN_TRANSIT;
	if (!point->unwound)
		point->transit = kinds_in_transit();
	point->unwound = true;
	if (point->transit & BIT(kind))
		return IN_TRANSIT;
	if (point->transit & INTERRUPTED && hold >= READ_HOLD && BIT(kind) & INLINE_KINDS)
		return INLINE_TRANSIT;
	return point->transit & IS_OUTERMOST ? -1 : CHAIN_CUT;
}

static void judge(struct point *point, enum source source, bool ours, bool theirs, u64 lock,
		  u32 hold)
{
	enum verdict verdict = ours == theirs ? AGREED : ours ? FALSE : MISSED;
	int reason = verdict == AGREED ? -1 : excuse(point, verdict, lock, hold);

	if (reason >= 0) {
		point->exceptions |= BIT(reason);
		return;
	}
	this_cpu_inc(tallies.verdicts[source][hold % NR_HOLDS][verdict]);
	if (verdict != AGREED)
		add_report(verdict == FALSE ? "false" : "missed", lock, hold);
}

static void compare_term(struct point *point, int i, bool ours)
{
	bool theirs = find(point->theirs, point->nr, terms[i].lock, terms[i].hold);

	if (ours || theirs)
		judge(point, terms[i].source, ours, theirs, terms[i].lock, terms[i].hold);
}

static void compare(struct point *point, const struct answer *answer)
{
	read_lockdep(point);
	for (unsigned int i = 0; i < point->nr; i++) {
		const struct hold *held = &point->theirs[i];

		if (held->lock)
			judge(point, LISTS, find(answer->holds, answer->nr, held->lock, held->hold),
			      true, held->lock, held->hold);
	}
	for (unsigned int i = 0; i < answer->nr; i++) {
		const struct hold *held = &answer->holds[i];

		if (!find(point->theirs, point->nr, held->lock, held->hold))
			judge(point, LISTS, true, false, held->lock, held->hold);
	}
	for (int i = 0; i < MAX_TERMS; i++) {
		if (terms[i].used)
			compare_term(point, i, answer->targets & BIT(i));
	}
	this_cpu_inc(tallies.points);
}

static void sample(struct point *point, const struct lockdep_map *coming)
{
	struct answer *answer = this_cpu_ptr(container_of(map, struct bpf_array, map)->pptrs[0]);

	point->coming = coming;
	point->exceptions = 0;
	point->unwound = false;
	answer->nr = NOT_ANSWERED;
	if (!(current->flags & PF_KTHREAD) && current->start_time < started) {
		point->exceptions = BIT(TOO_OLD);
	} else {
		trace_point(0);
		if (READ_ONCE(answer->nr) <= MAX_HOLDS)
			compare(point, answer);
		else
			point->exceptions = BIT(UNANSWERED);
	}
	for (int i = 0; point->exceptions >> i; i++)
		this_cpu_add(tallies.exceptions[i], point->exceptions >> i & 1);
}

/* @coming is the lock that lockdep is about to list, which may be held already. */
static void visit(const struct lockdep_map *coming, unsigned long ip)
{
	struct point *point;
	unsigned long flags;

	local_irq_save(flags);
	point = this_cpu_ptr(&points);
	if (!point->busy && !current->lockdep_recursion && !in_nmi()) {
		point->busy = true;
		if (coming)
			learn_kind(coming, ip);
		if (READ_ONCE(comparing) && (!coming || ++point->skipped >= stride)) {
			point->skipped = 0;
			sample(point, coming);
		}
		point->busy = false;
	}
	local_irq_restore(flags);
}

/* Each hook and each RT spinlock takes rcu_read_lock(), halfway through a change. */
static void on_acquire(void *data, struct lockdep_map *lock, unsigned int subclass, int trylock,
		       int read, int check, struct lockdep_map *nest, unsigned long ip)
{
	if (lock != &rcu_lock_map)
		visit(lock, ip);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int state)
{
	visit(NULL, 0);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	visit(NULL, 0);
	hrtimer_forward_now(timer, TIMER_NS);
	return HRTIMER_RESTART;
}

static void start_timer(void *unused)
{
	struct hrtimer *timer = this_cpu_ptr(&points.timer);

	hrtimer_start(timer, TIMER_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static void connect(struct tracepoint *tracepoint, void *on)
{
	void *probe = !strcmp(tracepoint->name, "lock_acquire") ? (void *)on_acquire :
		      !strcmp(tracepoint->name, "sched_switch") ? (void *)on_switch : NULL;

	if (probe && on)
		WARN_ON(tracepoint_probe_register(tracepoint, probe, NULL));
	else if (probe)
		tracepoint_probe_unregister(tracepoint, probe, NULL);
}

static void stop(void)
{
	int cpu;

	if (!started)
		return;
	for_each_kernel_tracepoint(connect, NULL);
	for_each_possible_cpu(cpu)
		hrtimer_cancel(per_cpu_ptr(&points.timer, cpu));
	tracepoint_synchronize_unregister();
	comparing = false;
	started = 0;
}

static int take_map(int fd)
{
	struct bpf_map *new = bpf_map_get(fd);

	if (IS_ERR(new))
		return PTR_ERR(new);
	if (map || new->map_type != BPF_MAP_TYPE_PERCPU_ARRAY ||
	    new->value_size < sizeof(struct answer)) {
		bpf_map_put(new);
		return -EINVAL;
	}
	map = new;
	return 0;
}

static int add_term(unsigned int bit, enum source source, u64 lock, u32 hold)
{
	if (bit >= MAX_TERMS || hold >= NR_HOLDS)
		return -EINVAL;
	terms[bit] = (typeof(*terms)){ source, lock, hold, true };
	return 0;
}

static int obey(const char *line)
{
	unsigned int number;
	char kind[16];
	u64 lock;

	guard(mutex)(&control_mutex);
	if (sysfs_streq(line, "stop")) {
		stop();
		return 0;
	}
	if (started)
		return -EBUSY;
	if (sscanf(line, "map %u", &number) == 1)
		return take_map(number);
	if (sscanf(line, "term %u %llx %15s", &number, &lock, kind) == 3)
		return add_term(number, OWNER, lock, match_string(kind_names, NR_KINDS, kind));
	if (sscanf(line, "rcu %u", &number) == 1)
		return add_term(number, NESTING, 0, READ_HOLD + KIND_RCU);
	if (sscanf(line, "trace %u", &number) == 1)
		return add_term(number, NESTING, 0, READ_HOLD + KIND_RCU_TRACE);
	if (sysfs_streq(line, "hooks")) {
		hooks = true;
		return 0;
	}
	if (!map || sscanf(line, "start %u", &stride) != 1)
		return -EINVAL;
	started = ktime_get_ns();
	for_each_kernel_tracepoint(connect, THIS_MODULE);
	on_each_cpu(start_timer, NULL, true);
	/* The kinds of the locks that were taken just before are not known. */
	msleep(500);
	WRITE_ONCE(comparing, true);
	return 0;
}

static ssize_t control_write(struct file *unused, const char __user *text, size_t size, loff_t *pos)
{
	char line[64] = "";

	if (size >= sizeof(line) || copy_from_user(line, text, size))
		return -EINVAL;
	return obey(line) ?: size;
}

#define TOTAL(field)	({						\
	unsigned long sum = 0;						\
	int cpu;							\
									\
	for_each_possible_cpu(cpu)					\
		sum += per_cpu(tallies, cpu).field;			\
	sum;								\
})

static int control_show(struct seq_file *out, void *unused)
{
	static const char * const sources[] = { "list", "owner", "nesting" };

	seq_printf(out, "points %lu\nlockdep %s\n", TOTAL(points), debug_locks ? "on" : "off");
	for (int source = 0; source < NR_SOURCES; source++) {
		for (int hold = 0; hold < NR_HOLDS; hold++) {
			unsigned long agreed = TOTAL(verdicts[source][hold][AGREED]);
			unsigned long missed = TOTAL(verdicts[source][hold][MISSED]);
			unsigned long wrong = TOTAL(verdicts[source][hold][FALSE]);

			if (agreed || missed || wrong)
				seq_printf(out,
					   "%-7s %-12s %c %9lu agreed %6lu missed %6lu false\n",
					   sources[source], kind_names[hold % READ_HOLD],
					   hold < READ_HOLD ? 'W' : 'R', agreed, missed, wrong);
		}
	}
	for (int i = 0; i < NR_EXCEPTIONS; i++)
		seq_printf(out, "except %9lu %s\n", TOTAL(exceptions[i]), reasons[i]);
	if (!started)
		show_reports(out);
	return 0;
}
DEFINE_SHOW_STORE_ATTRIBUTE(control);

static int __init lockdep_oracle_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct hrtimer *timer = per_cpu_ptr(&points.timer, cpu);

		hrtimer_setup(timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	}
	file = debugfs_create_file("lockdep_oracle", 0600, NULL, NULL, &control_fops);
	return 0;
}

static void __exit lockdep_oracle_exit(void)
{
	debugfs_remove(file);
	stop();
	if (map)
		bpf_map_put(map);
}

module_init(lockdep_oracle_init);
module_exit(lockdep_oracle_exit);
MODULE_DESCRIPTION("Compares perf's lock_held() filter with lockdep");
MODULE_IMPORT_NS("BPF_INTERNAL");
MODULE_LICENSE("GPL");
