// SPDX-License-Identifier: GPL-2.0
/*
 * Holds locks at known times, for the tests of perf's lock_held() filter.
 *
 * The point_*() functions are where to sample: each hits the tracepoint
 * lock_held_test:point, and writes nr_points for a breakpoint. Write to debugfs
 * lock_held/run:
 *
 *   hold CASE   take the lock in that case's way; point_held(); point_awaited() once
 *               the waiter is blocked; release; point_released()
 *   wait CASE   from another process: fail a trylock; point_waiting(); block in
 *               wait_for_lock()
 *   solo SOLO   take; point_held(); release; point_released()
 *   churn       take and release a raw spinlock many times under each solo
 *   deep        point_held() with more locks than a list has room for
 *   order       point_held() under a mutex, inside two locks that any task may release
 *   sync        wait for each kind of grace period
 *   shares      spin under three locks for 1, 3 and 6 tenths of a while
 *   irqs-off    spin with interrupts off, first under test_raw and then under no lock
 *   pause, go   see run_pause()
 *   hand-over   see run_hand_over()
 *   reuse       see run_reuse()
 *   keep        return with test_semaphore down, until a "give-back"
 *   hog         stay in the kernel, without sleeping, until a "go"
 *   semaphores  point_held() under semaphores of the caller's own, and wait for a "go"
 *
 * lock_held/cases and lock_held/solos list those. All of this runs in the writer's
 * process context, but for beat(). Holder and waiter meet through @stage, and the
 * test runs one case at a time.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rcupdate_trace.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/ww_mutex.h>
#include <linux/compat-6.12.h>

#define POINTS_SYSTEM lock_held_test
#define CREATE_TRACE_POINTS
#include "points.h"

#define PULSE_NS	(2 * NSEC_PER_MSEC)
#define BLOCK_PULSES	15
#define PATIENCE	(60 * HZ)
#define DEEP		40
#define CHURNS		600
#define SEMAPHORES	20

static DEFINE_MUTEX(test_mutex);
static DEFINE_MUTEX(outer_mutex);
static DEFINE_WW_CLASS(test_ww_class);
static struct ww_mutex test_ww_mutex;
static DEFINE_RT_MUTEX(test_rt_mutex);
static DECLARE_RWSEM(test_rwsem);
static DECLARE_RWSEM(outer_rwsem);
DEFINE_STATIC_PERCPU_RWSEM(test_percpu);
static DEFINE_SEMAPHORE(test_semaphore, 1);
static DEFINE_SPINLOCK(test_spinlock);
static DEFINE_SPINLOCK(outer_spinlock);
static DEFINE_RAW_SPINLOCK(test_raw);
static DEFINE_RWLOCK(test_rwlock);
DEFINE_STATIC_SRCU(test_srcu);
DEFINE_STATIC_SRCU(other_srcu);
#ifdef DEFINE_STATIC_SRCU_FAST
DEFINE_STATIC_SRCU_FAST(fast_srcu);
DEFINE_STATIC_SRCU_FAST_UPDOWN(updown_srcu);
static struct srcu_ctr __percpu *fast_counter;
#endif
#ifdef VM_REFCNT_LIMIT
static struct vm_area_struct *vma;
#endif

/* fs/namespace.c has one of this name too. */
static DECLARE_RWSEM(namespace_sem);
/* Its name lies, and it is locked only through a pointer, so no code gives it away. */
static DECLARE_RWSEM(shy_spinlock);
static struct rw_semaphore *shy;

/* The list after the spinlock makes it look like a mutex. */
struct several {
	u64 padding[8];
	struct mutex mutex;
	struct rw_semaphore rwsem;
	struct semaphore semaphore;
	spinlock_t spinlock;	/* protects nothing, like the others */
	void *unused;
	struct list_head list;
};

/* Its locks are past the first page of its slab. */
struct large {
	char padding[PAGE_SIZE];
	struct several locks;
};

static struct several test_struct, *heap;
static struct kmem_cache *cache;
static struct large *cached;
static struct task_struct *stranger;
static DECLARE_COMPLETION(go);
static int srcu_index;
static struct mutex deep_mutexes[DEEP];
static struct ww_acquire_ctx ww_context;
static unsigned long irq_flags;
static atomic_t last_ref;
static struct dentry *directory;

static enum { IDLE, WAITER_READY, HELD, WAITER_BLOCKS } stage;

/**
 * struct lock - how the waiter goes for a lock
 * @name: what the test calls it
 * @type: its lock_held() type
 * @try: a trylock that must fail
 * @cycle: takes it exclusively, and releases it
 */
struct lock {
	const char *name, *type;
	bool (*try)(void);
	void (*cycle)(void);
};

#define LOCK(id, type, attempt, take, release)				\
	static bool try_##id(void) { return attempt; }			\
	static void cycle_##id(void) { take; release; }			\
	static const struct lock lock_##id = { #id, type, try_##id, cycle_##id }

#define MUTEX(id, m)	LOCK(id, "mutex", mutex_trylock(m), mutex_lock(m), mutex_unlock(m))
#define RWSEM(id, s)	LOCK(id, "rwsem", down_write_trylock(s), down_write(s), up_write(s))
#define SPINLOCK(id, s)	LOCK(id, "spinlock", spin_trylock(s), spin_lock(s), spin_unlock(s))
#define SEMAPHORE(id, s) \
	LOCK(id, "semaphore", !down_trylock(s) || !down_timeout(s, 0), down(s), up(s))

MUTEX(test_mutex, &test_mutex);
MUTEX(struct_mutex, &test_struct.mutex);
MUTEX(heap_mutex, &heap->mutex);
RWSEM(test_rwsem, &test_rwsem);
RWSEM(namespace_sem, &namespace_sem);
RWSEM(shy_spinlock, READ_ONCE(shy));
RWSEM(heap_rwsem, &heap->rwsem);
SPINLOCK(test_spinlock, &test_spinlock);
SPINLOCK(heap_spinlock, &heap->spinlock);
SEMAPHORE(test_semaphore, &test_semaphore);
SEMAPHORE(heap_semaphore, &heap->semaphore);
LOCK(test_ww_mutex, "mutex", ww_mutex_trylock(&test_ww_mutex, NULL),
	WARN_ON(ww_mutex_lock(&test_ww_mutex, NULL)), ww_mutex_unlock(&test_ww_mutex));
LOCK(test_rt_mutex, "rt-mutex", rt_mutex_trylock(&test_rt_mutex),
	rt_mutex_lock(&test_rt_mutex), rt_mutex_unlock(&test_rt_mutex));
LOCK(test_percpu, "percpu-rwsem", percpu_down_read_trylock(&test_percpu),
	percpu_down_write(&test_percpu), percpu_up_write(&test_percpu));
LOCK(test_raw, "raw-spinlock", raw_spin_trylock(&test_raw),
	raw_spin_lock(&test_raw), raw_spin_unlock(&test_raw));
LOCK(test_rwlock, "rwlock", write_trylock(&test_rwlock),
	write_lock(&test_rwlock), write_unlock(&test_rwlock));

static struct ww_acquire_ctx *new_ww_context(void)
{
	ww_acquire_init(&ww_context, &test_ww_class);
	return &ww_context;
}

static void end_ww(void)
{
	ww_mutex_unlock(&test_ww_mutex);
	ww_acquire_fini(&ww_context);
}

static long up_elsewhere(void *unused)
{
	up(&test_semaphore);
	return 0;
}

static long up_read_elsewhere(void *unused)
{
	up_read_non_owner(&test_rwsem);
	return 0;
}

#define CASE(name, lock, mode, take, release)				\
	static void take_##name(void) { take; }				\
	static void release_##name(void) { release; }
#include "cases.h"
#undef CASE

static const struct test_case {
	const char *name;
	const struct lock *lock;
	const char *mode;
	void (*take)(void);
	void (*release)(void);
} cases[] = {
#define CASE(name, lock, mode, ...) \
	{ #name, &lock_##lock, #mode, take_##name, release_##name },
#include "cases.h"
};

#define SOLO(name, take, release)					\
	static void take_solo_##name(void) { take; }			\
	static void release_solo_##name(void) { release; }
#include "solos.h"
#undef SOLO

static const struct test_case solos[] = {
#define SOLO(name, ...) { #name, NULL, NULL, take_solo_##name, release_solo_##name },
#include "solos.h"
};

static unsigned long nr_points;

#define POINT(name, number)						\
	static noinline __noclone __flatten void point_##name(void)	\
	{								\
		trace_point(number);					\
		WRITE_ONCE(nr_points, number);				\
		/* A breakpoint reports the next instruction. */	\
		cpu_relax();						\
	}

POINT(held, 1)
POINT(awaited, 2)
POINT(waiting, 3)
POINT(released, 4)

/*
 * An emulated CPU can be away for a long time. So the time that the waiter has had
 * to block is measured in interrupts on its CPU that found it running or asleep.
 */
static struct hrtimer pulse;
static struct task_struct *waiter;
static unsigned int pulses;

static enum hrtimer_restart beat(struct hrtimer *timer)
{
	if (READ_ONCE(stage) == WAITER_BLOCKS && (current == waiter || !task_is_running(waiter)))
		WRITE_ONCE(pulses, pulses + 1);
	hrtimer_forward_now(timer, PULSE_NS);
	return HRTIMER_RESTART;
}

static noinline __noclone void wait_for_lock(const struct lock *lock)
{
	lock->cycle();
	/* No tail call, so that this function shows in the call chain. */
	barrier();
}

static bool reach(int wanted)
{
	unsigned long deadline = jiffies + PATIENCE;

	while (READ_ONCE(stage) != wanted) {
		if (time_after(jiffies, deadline))
			return false;
		usleep_range(500, 1000);
	}
	return true;
}

static int run_holder(const struct test_case *test)
{
	unsigned long deadline = jiffies + 2 * PATIENCE;
	bool irqs_off;

	if (set_cpus_allowed_ptr(current, cpumask_of(0)) || !reach(WAITER_READY))
		return -ETIMEDOUT;
	test->take();
	point_held();
	/* The waiter's CPU may need an answer from this one. No interrupt takes these locks. */
	irqs_off = irqs_disabled();
	if (irqs_off)
		local_irq_enable();
	WRITE_ONCE(stage, HELD);
	while (READ_ONCE(pulses) < BLOCK_PULSES && time_before(jiffies, deadline))
		cpu_relax();
	if (irqs_off)
		local_irq_disable();
	/* This fails behind the waiter, and must leave the hold as it is. */
	if (test->lock == &lock_test_rwsem && down_read_trylock(&test_rwsem))
		up_read(&test_rwsem);
	point_awaited();
	test->release();
	point_released();
	WRITE_ONCE(stage, IDLE);
	return 0;
}

static int run_waiter(const struct test_case *test)
{
	if (set_cpus_allowed_ptr(current, cpumask_of(1)))
		return -ENODEV;
	waiter = current;
	WRITE_ONCE(pulses, 0);
	WRITE_ONCE(stage, WAITER_READY);
	if (!reach(HELD))
		return -ETIMEDOUT;
	WARN_ON(test->lock->try());
	point_waiting();
	/* A mutex's spinner that has to yield its CPU is in neither queue for a moment. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		sched_set_fifo_low(current);
	hrtimer_start(&pulse, PULSE_NS, HRTIMER_MODE_REL_PINNED_HARD);
	WRITE_ONCE(stage, WAITER_BLOCKS);
	wait_for_lock(test->lock);
	hrtimer_cancel(&pulse);
	sched_set_normal(current, 0);
	return 0;
}

static int run_solo(const struct test_case *test)
{
	test->take();
	point_held();
	test->release();
	point_released();
	return 0;
}

static int run_churn(void)
{
	static DEFINE_RAW_SPINLOCK(inner);
	unsigned long flags;

	for (int i = 0; i < ARRAY_SIZE(solos); i++) {
		solos[i].take();
		for (int n = 0; n < CHURNS; n++) {
			raw_spin_lock_irqsave(&inner, flags);
			raw_spin_unlock_irqrestore(&inner, flags);
		}
		solos[i].release();
	}
	return 0;
}

static int run_order(void)
{
	down(&test_semaphore);
	down_read_non_owner(&test_rwsem);
	mutex_lock(&test_mutex);
	point_held();
	mutex_unlock(&test_mutex);
	up_read_non_owner(&test_rwsem);
	up(&test_semaphore);
	return 0;
}

static int run_deep(void)
{
	mutex_lock(&outer_mutex);
	for (int i = 0; i < DEEP; i++)
		mutex_lock_nest_lock(&deep_mutexes[i], &outer_mutex);
	point_held();
	for (int i = 0; i < DEEP; i++)
		mutex_unlock(&deep_mutexes[i]);
	mutex_unlock(&outer_mutex);
	point_released();
	return 0;
}

static noinline __noclone void wait_for_rcu(void)
{
	synchronize_rcu();
	barrier();
}

static noinline __noclone void wait_for_rcu_trace(void)
{
	synchronize_rcu_tasks_trace();
	barrier();
}

static noinline __noclone void wait_for_srcu(void)
{
	synchronize_srcu(&test_srcu);
	barrier();
}

static noinline __noclone void wait_for_nothing(void)
{
	msleep(20);
	barrier();
}

/* On an emulated CPU that was away, a wait can be over before the task has slept. */
static void sleep_in(void (*wait)(void))
{
	unsigned long sleeps = current->nvcsw;

	while (READ_ONCE(current->nvcsw) == sleeps)
		wait();
}

static int run_sync(void)
{
	sleep_in(wait_for_rcu);
	sleep_in(wait_for_rcu_trace);
	sleep_in(wait_for_srcu);
	sleep_in(wait_for_nothing);
	return 0;
}

/* By the task's own CPU time, as samples are. */
static __always_inline void spin_for(u64 ms)
{
	u64 until = READ_ONCE(current->se.sum_exec_runtime) + ms * NSEC_PER_MSEC;

	while (READ_ONCE(current->se.sum_exec_runtime) < until)
		barrier();
}

static noinline __noclone void spin_under_mutex(void)
{
	spin_for(100);
}

static noinline __noclone void spin_under_rwsem(void)
{
	spin_for(300);
}

static noinline __noclone void spin_under_spinlock(void)
{
	spin_for(600);
}

/* The holder of the rwsem also sleeps, five times. */
static int run_shares(void)
{
	mutex_lock(&cached->locks.mutex);
	spin_under_mutex();
	mutex_unlock(&cached->locks.mutex);
	down_read(&test_rwsem);
	spin_under_rwsem();
	for (int i = 0; i < 5; i++)
		sleep_in(wait_for_nothing);
	up_read(&test_rwsem);
	spin_lock(&test_spinlock);
	spin_under_spinlock();
	spin_unlock(&test_spinlock);
	return 0;
}

/* spin_for() needs the tick. */
static __always_inline void spin_masked(u64 ms)
{
	u64 until = ktime_get_ns() + ms * NSEC_PER_MSEC;

	while (ktime_get_ns() < until) {
		for (int i = 0; i < 10000; i++)
			barrier();
	}
}

static noinline __noclone void spin_masked_under_raw(void)
{
	spin_masked(10);
}

static noinline __noclone void spin_masked_unlocked(void)
{
	/* Another time, or the compiler would merge the two functions. */
	spin_masked(11);
}

static int run_irqs_off(void)
{
	for (int i = 0; i < 10; i++) {
		scoped_guard(raw_spinlock_irqsave, &test_raw)
			spin_masked_under_raw();
		scoped_guard(irqsave)
			spin_masked_unlocked();
		cond_resched();
	}
	return 0;
}

/* Each step waits for a "go", so that perf can come and go in between. */
static int run_pause(void)
{
	down_read(&test_rwsem);
	wait_for_completion_timeout(&go, PATIENCE);
	up_read(&test_rwsem);
	mutex_lock(&outer_mutex);
	wait_for_completion_timeout(&go, PATIENCE);
	mutex_unlock(&outer_mutex);
	point_released();
	down_read(&test_rwsem);
	point_held();
	up_read(&test_rwsem);
	point_released();
	return 0;
}

/* With the annotations that lockdep needs, which the tracker does not see. */
static long plain_up_read(void *sem)
{
	rwsem_acquire_read(&((struct rw_semaphore *)sem)->dep_map, 0, 1, _THIS_IP_);
	up_read(sem);
	return 0;
}

/*
 * Take one rwsem many times over, and then many rwsems, for a worker to release with
 * a plain up_read(), as OpenZFS does. Then show that nothing of that is left.
 */
static int run_hand_over(void)
{
	static struct several others[DEEP];

	for (int i = 0; i < 2 * DEEP; i++) {
		struct rw_semaphore *sem = i < DEEP ? &test_rwsem : &others[i - DEEP].rwsem;

		if (i >= DEEP)
			init_rwsem(sem);
		down_read(sem);
		rwsem_release(&sem->dep_map, _THIS_IP_);
		work_on_cpu(0, plain_up_read, sem);
		point_released();
	}
	down_write(&test_rwsem);
	downgrade_write(&test_rwsem);
	point_held();
	up_read(&test_rwsem);
	point_released();
	return 0;
}

/* A mutex is released out of order, and an rt_mutex gets its owner field. */
static int run_reuse(void)
{
	static struct rt_mutex memory[4];
	size_t owner = offsetof(struct rt_mutex, rtmutex.owner);
	struct mutex *mutex = (void *)&memory[1] + (IS_ENABLED(CONFIG_PREEMPT_RT) ? 0 : owner);

	mutex_init(mutex);
	mutex_lock(mutex);
	down_write(&outer_rwsem);
	mutex_unlock(mutex);
	mutex_destroy(mutex);

	rt_mutex_init(&memory[1]);
	rt_mutex_lock(&memory[1]);
	point_held();
	rt_mutex_unlock(&memory[1]);
	up_write(&outer_rwsem);
	return 0;
}

static int run_keep(void)
{
	down(&test_semaphore);
	return 0;
}

static int run_give_back(void)
{
	up(&test_semaphore);
	return 0;
}

/* Until this returns, no grace period of RCU Tasks ends. */
static int run_hog(void)
{
	unsigned long deadline = jiffies + PATIENCE;

	while (!try_wait_for_completion(&go)) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		cond_resched();
	}
	return 0;
}

static int run_semaphores(void)
{
	struct semaphore *own = kcalloc(SEMAPHORES, sizeof(*own), GFP_KERNEL);

	if (!own)
		return -ENOMEM;
	for (int i = 0; i < SEMAPHORES; i++) {
		sema_init(&own[i], 1);
		down(&own[i]);
	}
	point_held();
	wait_for_completion_timeout(&go, PATIENCE);
	for (int i = 0; i < SEMAPHORES; i++)
		up(&own[i]);
	point_released();
	kfree(own);
	return 0;
}

static int run_go(void)
{
	complete(&go);
	return 0;
}

static int run_line(const char *line)
{
	static const struct { const char *name; int (*run)(void); } commands[] = {
		{ "deep", run_deep }, { "sync", run_sync }, { "shares", run_shares },
		{ "pause", run_pause }, { "go", run_go }, { "churn", run_churn },
		{ "hand-over", run_hand_over }, { "hog", run_hog },
		{ "semaphores", run_semaphores }, { "reuse", run_reuse },
		{ "keep", run_keep }, { "give-back", run_give_back },
		{ "irqs-off", run_irqs_off }, { "order", run_order },
	};
	const char *name = line + strlen("hold ");

	for (int i = 0; i < ARRAY_SIZE(commands); i++) {
		if (sysfs_streq(line, commands[i].name))
			return commands[i].run();
	}
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		if (str_has_prefix(line, "hold ") && sysfs_streq(name, cases[i].name))
			return run_holder(&cases[i]);
		if (str_has_prefix(line, "wait ") && sysfs_streq(name, cases[i].name))
			return run_waiter(&cases[i]);
	}
	for (int i = 0; i < ARRAY_SIZE(solos); i++) {
		if (str_has_prefix(line, "solo ") && sysfs_streq(name, solos[i].name))
			return run_solo(&solos[i]);
	}
	return -EINVAL;
}

static ssize_t run_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[64] = "";

	if (size >= sizeof(line) || copy_from_user(line, text, size))
		return -EINVAL;
	return run_line(line) ?: size;
}

/* A stream, or write() could hold the file position's mutex all along. */
static const struct file_operations run_fops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.write = run_write,
};

static int cases_show(struct seq_file *out, void *unused)
{
	for (int i = 0; i < ARRAY_SIZE(cases); i++)
		seq_printf(out, "%s %s %s %s\n", cases[i].name, cases[i].lock->name,
			   cases[i].lock->type, cases[i].mode);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(cases);

static int solos_show(struct seq_file *out, void *unused)
{
	for (int i = 0; i < ARRAY_SIZE(solos); i++)
		seq_printf(out, "%s\n", solos[i].name);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(solos);

#ifdef CONFIG_LOCK_TRACKER
static int tracker_show(struct seq_file *out, void *unused)
{
	seq_puts(out, static_key_enabled(&lock_tracker_releases) ? "on\n" : "off\n");
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(tracker);
#endif

/* How to spell the locks that have no name of their own. */
static int places_show(struct seq_file *out, void *unused)
{
	seq_printf(out, "struct_mutex test_struct+%zu\n", offsetof(struct several, mutex));
	seq_printf(out, "heap_mutex %#lx\n", (unsigned long)&heap->mutex);
	seq_printf(out, "heap_rwsem %lx\n", (unsigned long)&heap->rwsem);
	seq_printf(out, "heap_semaphore %#lx\n", (unsigned long)&heap->semaphore);
	seq_printf(out, "heap_spinlock %#lx\n", (unsigned long)&heap->spinlock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(places);

static void init_several(struct several *locks)
{
	mutex_init(&locks->mutex);
	init_rwsem(&locks->rwsem);
	sema_init(&locks->semaphore, 1);
	spin_lock_init(&locks->spinlock);
	INIT_LIST_HEAD(&locks->list);
}

static void free_all(void)
{
	if (cached)
		kmem_cache_free(cache, cached);
	kmem_cache_destroy(cache);
	kfree(heap);
}

static int __init lock_held_test_init(void)
{
	heap = kzalloc(sizeof(*heap), GFP_KERNEL);
	cache = kmem_cache_create("lock_held_test", sizeof(*cached), 0, SLAB_NO_MERGE, NULL);
	cached = cache ? kmem_cache_zalloc(cache, GFP_KERNEL) : NULL;
	if (!heap || !cached) {
		free_all();
		return -ENOMEM;
	}
	/* Process 1 is there for good. */
	scoped_guard(rcu)
		stranger = pid_task(find_pid_ns(1, &init_pid_ns), PIDTYPE_PID);
	hrtimer_setup(&pulse, beat, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	init_several(&cached->locks);
	init_several(heap);
	init_several(&test_struct);
	ww_mutex_init(&test_ww_mutex, &test_ww_class);
	for (int i = 0; i < DEEP; i++)
		mutex_init(&deep_mutexes[i]);
	WRITE_ONCE(shy, &shy_spinlock);

	directory = debugfs_create_dir("lock_held", NULL);
	debugfs_create_file("run", 0200, directory, NULL, &run_fops);
	debugfs_create_file("cases", 0400, directory, NULL, &cases_fops);
	debugfs_create_file("places", 0400, directory, NULL, &places_fops);
	debugfs_create_file("solos", 0400, directory, NULL, &solos_fops);
#ifdef CONFIG_LOCK_TRACKER
	debugfs_create_file("tracker", 0400, directory, NULL, &tracker_fops);
#endif
	return 0;
}

static void __exit lock_held_test_exit(void)
{
	debugfs_remove(directory);
	free_all();
}

module_init(lock_held_test_init);
module_exit(lock_held_test_exit);
MODULE_DESCRIPTION("Holds locks at known times, to test perf's lock_held() filter");
MODULE_LICENSE("GPL");
