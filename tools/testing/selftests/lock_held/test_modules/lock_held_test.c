// SPDX-License-Identifier: GPL-2.0
/*
 * Holds locks at known times, for the tests of perf's lock_held() filter.
 *
 * debugfs lock_held/cases lists the cases. One process writes "hold CASE" to
 * lock_held/run and another "wait CASE". The first takes the lock in that case's
 * way, spends time in burn_held(), releases, and spends time in burn_released().
 * The second meanwhile fails trylocks from burn_waiting(), and then blocks in
 * wait_for_lock(). Writing "deep" holds more locks than perf can list.
 *
 * All of this runs in the writer's process context, but for beat(). The two
 * meet through @stage, and the test runs one case at a time.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/ww_mutex.h>

#define PULSE_NS	(2 * NSEC_PER_MSEC)
#define BURN_PULSES	7
#define PATIENCE	(60 * HZ)
#define DEEP		40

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

static struct several test_struct, *heap;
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
#define CASE(name, lock, mode, take, release) \
	{ #name, &lock_##lock, #mode, take_##name, release_##name },
#include "cases.h"
};

/*
 * An emulated CPU can be away, or behind with its timers, for longer than a burn
 * should take. So burns are measured as samples are: by the time that the task
 * ran, and the interrupts that it took.
 */
struct pulse {
	struct hrtimer timer;
	struct task_struct *task;
	unsigned int count;
};

static enum hrtimer_restart beat(struct hrtimer *timer)
{
	struct pulse *pulse = container_of(timer, struct pulse, timer);

	if (current == pulse->task)
		WRITE_ONCE(pulse->count, pulse->count + 1);
	hrtimer_forward_now(timer, PULSE_NS);
	return HRTIMER_RESTART;
}

static __always_inline void burn(struct pulse *pulse)
{
	u64 until = READ_ONCE(current->se.sum_exec_runtime) + BURN_PULSES * PULSE_NS;
	unsigned int start = READ_ONCE(pulse->count);

	while (READ_ONCE(pulse->count) - start < BURN_PULSES ||
	       READ_ONCE(current->se.sum_exec_runtime) < until) {
		for (int i = 0; i < 20000; i++)
			barrier();
		cpu_relax();
	}
}

/* The counters keep the compiler from folding these into one function. */
static unsigned long nr_held, nr_waiting, nr_released;

static noinline __noclone void burn_held(struct pulse *pulse)
{
	WRITE_ONCE(nr_held, nr_held + 1);
	burn(pulse);
}

static noinline __noclone void burn_waiting(struct pulse *pulse, const struct lock *lock)
{
	WRITE_ONCE(nr_waiting, nr_waiting + 1);
	WARN_ON(lock->try());
	burn(pulse);
}

static noinline __noclone void burn_released(struct pulse *pulse)
{
	WRITE_ONCE(nr_released, nr_released + 1);
	burn(pulse);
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

static int run_holder(const struct test_case *test, struct pulse *pulse)
{
	unsigned long deadline = jiffies + 2 * PATIENCE;
	bool irqs_off;

	if (!reach(WAITER_READY))
		return -ETIMEDOUT;
	test->take();
	/* cpu-clock cannot sample with interrupts off, and none of them takes these locks. */
	irqs_off = irqs_disabled();
	if (irqs_off)
		local_irq_enable();
	WRITE_ONCE(stage, HELD);
	do
		burn_held(pulse);
	while (READ_ONCE(stage) != WAITER_BLOCKS && time_before(jiffies, deadline));
	burn_held(pulse);
	if (irqs_off)
		local_irq_disable();
	test->release();
	burn_released(pulse);
	WRITE_ONCE(stage, IDLE);
	return 0;
}

static int run_waiter(const struct test_case *test, struct pulse *pulse)
{
	WRITE_ONCE(stage, WAITER_READY);
	if (!reach(HELD))
		return -ETIMEDOUT;
	burn_waiting(pulse, test->lock);
	WRITE_ONCE(stage, WAITER_BLOCKS);
	wait_for_lock(test->lock);
	return 0;
}

static int run_on(int cpu, int (*role)(const struct test_case *, struct pulse *),
		  const struct test_case *test)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(cpu));
	struct pulse pulse = { .task = current };

	if (err)
		return err;
	hrtimer_init_on_stack(&pulse.timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	pulse.timer.function = beat;
	hrtimer_start(&pulse.timer, PULSE_NS, HRTIMER_MODE_REL_PINNED_HARD);
	err = role(test, &pulse);
	hrtimer_cancel(&pulse.timer);
	destroy_hrtimer_on_stack(&pulse.timer);
	return err;
}

static int run_deep(void)
{
	mutex_lock(&outer_mutex);
	for (int i = 0; i < DEEP; i++)
		mutex_lock_nest_lock(&deep_mutexes[i], &outer_mutex);
	for (int i = 0; i < DEEP; i++)
		mutex_unlock(&deep_mutexes[i]);
	mutex_unlock(&outer_mutex);
	return 0;
}

static ssize_t run_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[64] = "";

	if (size >= sizeof(line) || copy_from_user(line, text, size))
		return -EINVAL;
	if (sysfs_streq(line, "deep"))
		return run_deep() ?: size;
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!sysfs_streq(line + strlen("hold "), cases[i].name))
			continue;
		if (str_has_prefix(line, "hold "))
			return run_on(0, run_holder, &cases[i]) ?: size;
		if (str_has_prefix(line, "wait "))
			return run_on(1, run_waiter, &cases[i]) ?: size;
	}
	return -EINVAL;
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

static int __init lock_held_test_init(void)
{
	heap = kzalloc(sizeof(*heap), GFP_KERNEL);
	if (!heap)
		return -ENOMEM;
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
	return 0;
}

static void __exit lock_held_test_exit(void)
{
	debugfs_remove(directory);
	kfree(heap);
}

module_init(lock_held_test_init);
module_exit(lock_held_test_exit);
MODULE_DESCRIPTION("Holds locks at known times, to test perf's lock_held() filter");
MODULE_LICENSE("GPL");
