// SPDX-License-Identifier: GPL-2.0
/*
 * Holds locks for known times. Write the name of a case to debugfs hold_test, and the writer runs
 * it. To read that file gives each hold so far as a line of JSON. The clock is read on both sides
 * of each lock and unlock call, so the true length of a hold lies between its "least" and its
 * "most".
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/compat-6.12.h>

#define MAX_HOLDS	8192
#define US		NSEC_PER_USEC
#define MS		NSEC_PER_MSEC

/* The lock was acquired from @asked to @got, and released from @done to @released. */
static struct hold {
	const char *lock;
	const char *mode;
	pid_t tid;
	u64 asked, got, done, released;
} holds[MAX_HOLDS + 1];
static atomic_t nr_holds;
static struct dentry *file;

static struct hold *ask(const char *lock, const char *mode)
{
	struct hold *hold = &holds[atomic_fetch_add_unless(&nr_holds, 1, MAX_HOLDS)];

	*hold = (struct hold){ lock, mode, current->pid, ktime_get_ns() };
	return hold;
}

/* Call @function on @lock, and give the struct hold that GIVE() takes. */
#define TAKE(function, lock, mode) ({		\
	struct hold *__hold = ask(#lock, mode);	\
						\
	function(&(lock));			\
	__hold->got = ktime_get_ns();		\
	__hold;					\
})

#define GIVE(function, lock, taken) ({		\
	struct hold *__ended = (taken);		\
						\
	__ended->done = ktime_get_ns();		\
	function(&(lock));			\
	__ended->released = ktime_get_ns();	\
})

/* Nearly all of the time goes in this function itself, so that samples find it. */
static noinline void hold_busy(u64 ns)
{
	for (u64 end = ktime_get_ns() + ns; ktime_get_ns() < end;) {
		for (int i = 0; i < min(ns / 16, 50000); i++)
			barrier();
	}
}

static noinline void hold_sleep(unsigned int ms)
{
	unsigned long switches = current->nvcsw;

	/* An emulated CPU can be away until the timer has run, and then does not sleep at all. */
	while (READ_ONCE(current->nvcsw) == switches)
		msleep(ms);
}

/* A case that holds a lock of its own @count times, and does @work meanwhile. */
#define CASE(name, define, take, give, mode, count, work)	\
static define(name##_lock);					\
static noinline void run_##name(void)				\
{								\
	for (int i = 0; i < (count); i++) {			\
		struct hold *hold = TAKE(take, name##_lock, mode);	\
								\
		work;						\
		GIVE(give, name##_lock, hold);			\
	}							\
}

static void yield_for(u64 ns)
{
	for (u64 end = ktime_get_ns() + ns; ktime_get_ns() < end; cond_resched())
		hold_busy(100 * US);
}

static void change_cpus(void)
{
	for (int i = 0; i < 6; i++) {
		WARN_ON(set_cpus_allowed_ptr(current, cpumask_of(i % 2)));
		hold_busy(300 * US);
	}
	set_cpus_allowed_ptr(current, cpu_possible_mask);
}

CASE(short, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 500, hold_busy(10 * US))
CASE(mixed, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 300, hold_busy(i % 50 ? i * US : 60 * MS))
CASE(long, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 1, hold_sleep(2000))
CASE(naps, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 10, (hold_sleep(10), hold_busy(5 * MS)))
/* Its runs are long beside the time by which an emulator's timer can be late. */
CASE(dozes, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 10, (hold_sleep(10), hold_busy(50 * MS)))
CASE(preempted, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 1, yield_for(400 * MS))
CASE(migrated, DEFINE_MUTEX, mutex_lock, mutex_unlock, "W", 5, change_cpus())
CASE(reader, DECLARE_RWSEM, down_read, up_read, "R", 100, hold_busy(100 * US))
CASE(lent, DECLARE_RWSEM, down_read_non_owner, up_read_non_owner, "R", 20, hold_busy(100 * US))
CASE(rt, DEFINE_RT_MUTEX, rt_mutex_lock, rt_mutex_unlock, "W", 100, hold_busy(30 * US))
CASE(spun, DEFINE_SPINLOCK, spin_lock, spin_unlock, "W", 100, hold_busy(20 * US))
CASE(rw, DEFINE_RWLOCK, read_lock, read_unlock, "R", 100, hold_busy(20 * US))
CASE(irqs, DEFINE_RAW_SPINLOCK, raw_spin_lock_irq, raw_spin_unlock_irq, "W", 1, hold_busy(200 * MS))

static DEFINE_MUTEX(outer_lock);
static DEFINE_MUTEX(middle_lock);
static DECLARE_RWSEM(inner_lock);

/* Every other time, the outer lock is released first. */
static noinline void run_nested(void)
{
	for (int i = 0; i < 40; i++) {
		struct hold *outer = TAKE(mutex_lock, outer_lock, "W"), *middle, *inner;

		hold_busy(700 * US);
		middle = TAKE(mutex_lock, middle_lock, "W");
		hold_busy(300 * US);
		inner = TAKE(down_write, inner_lock, "W");
		if (i % 2)
			GIVE(mutex_unlock, outer_lock, outer);
		hold_busy(100 * US);
		GIVE(up_write, inner_lock, inner);
		GIVE(mutex_unlock, middle_lock, middle);
		if (!(i % 2))
			GIVE(mutex_unlock, outer_lock, outer);
	}
}

static DECLARE_RWSEM(downgraded_lock);

static noinline void run_downgraded(void)
{
	for (int i = 0; i < 10; i++) {
		struct hold *writer = TAKE(down_write, downgraded_lock, "W"), *reader;

		hold_busy(2 * MS);
		writer->done = ktime_get_ns();
		reader = TAKE(downgrade_write, downgraded_lock, "R");
		writer->released = reader->got;
		hold_busy(500 * US);
		GIVE(up_read, downgraded_lock, reader);
	}
}

static DEFINE_MUTEX(tried_lock);

/* A trylock that fails is no hold, and does not start the holder's again. */
static noinline void run_tried(void)
{
	for (int i = 0; i < 10; i++) {
		struct hold *hold = TAKE(mutex_lock, tried_lock, "W");

		hold_busy(2 * MS);
		WARN_ON(mutex_trylock(&tried_lock));
		GIVE(mutex_unlock, tried_lock, hold);
	}
}

static DEFINE_SEMAPHORE(timer_lock, 1);
static struct hrtimer timer;
static struct hold *timer_hold;

static enum hrtimer_restart release_from_timer(struct hrtimer *timer)
{
	GIVE(up, timer_lock, timer_hold);
	return HRTIMER_NORESTART;
}

static noinline void run_timer(void)
{
	for (int i = 0; i < 5; i++) {
		timer_hold = TAKE(down, timer_lock, "W");
		hrtimer_start(&timer, 5 * MS, HRTIMER_MODE_REL_HARD);
		while (hrtimer_active(&timer))
			hold_sleep(20);
	}
}

static DECLARE_RWSEM(early_lock);
static bool early_is_held;

static long release_early(void *unused)
{
	rwsem_acquire_read(&early_lock.dep_map, 0, 1, _THIS_IP_);
	up_read(&early_lock);
	early_is_held = false;
	return 0;
}

/* A reader from when the module was loaded, which no list has, lets go during another's hold. */
static noinline void run_early(void)
{
	struct hold *hold = TAKE(down_read, early_lock, "R");

	if (early_is_held)
		work_on_cpu(0, release_early, NULL);
	hold_busy(MS);
	GIVE(up_read, early_lock, hold);
}

static DEFINE_MUTEX(chased_lock);
static DECLARE_RWSEM(chased_rwsem);
static bool chasing;

/*
 * Run this with a real-time policy, on the CPU of the next case. It leaves that a tenth of the
 * time.
 */
static noinline void run_chaser(void)
{
	for (int i = 0; i < 100; i++) {
		WRITE_ONCE(chasing, true);
		usleep_range(1000, 1050);
		hold_busy(10 * MS);
	}
	WRITE_ONCE(chasing, false);
}

/*
 * The holds are too many to log. The one that is logged has the task's time on a CPU as its length.
 */
static noinline void run_chased(void)
{
	u64 ran = current->se.sum_exec_runtime;

	while (!READ_ONCE(chasing) && !signal_pending(current))
		usleep_range(1000, 2000);
	while (READ_ONCE(chasing)) {
		mutex_lock(&chased_lock);
		mutex_unlock(&chased_lock);
		down_read(&chased_rwsem);
		up_read(&chased_rwsem);
		cond_resched();
	}
	ask("chased", "W")->done = current->se.sum_exec_runtime - ran;
}

static DEFINE_MUTEX(fought_lock);
static DECLARE_RWSEM(fought_rwsem);

/* Run several of these at once. No hold can begin before the last has been done with. */
#define FIGHT(take, give, lock) ({				\
	static u64 last_done;					\
								\
	for (int i = 0; i < 20; i++) {				\
		struct hold *hold = TAKE(take, lock, "W");	\
								\
		hold->asked = max(hold->asked, last_done);	\
		if (i % 2)					\
			hold_sleep(3);				\
		hold_busy(2 * MS);				\
		last_done = ktime_get_ns();			\
		GIVE(give, lock, hold);				\
	}							\
})

static noinline void run_fought(void)
{
	FIGHT(mutex_lock, mutex_unlock, fought_lock);
	FIGHT(down_write, up_write, fought_rwsem);
}

static struct kmem_cache *caches[2];

/* The two caches take turns to have the same page, and so a lock at the same address. */
static noinline void run_reused(void)
{
	struct mutex *last = NULL;

	for (int i = 0; i < 40; i++) {
		struct mutex *lock = kmem_cache_alloc(caches[i % 2], GFP_KERNEL);

		if (!lock)
			return;
		if (lock == last)
			ask("reused", "W");
		last = lock;
		mutex_init(lock);
		for (int n = 0; n < 10 + 20 * (i % 2); n++) {
			mutex_lock(lock);
			mutex_unlock(lock);
		}
		kmem_cache_free(caches[i % 2], lock);
		kmem_cache_shrink(caches[i % 2]);
	}
}

#define NAMED(name)	{ #name, run_##name }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	NAMED(short), NAMED(mixed), NAMED(long), NAMED(naps), NAMED(preempted), NAMED(migrated),
	NAMED(reader), NAMED(lent), NAMED(rt), NAMED(spun), NAMED(rw), NAMED(irqs), NAMED(nested),
	NAMED(downgraded), NAMED(tried), NAMED(timer), NAMED(early), NAMED(chaser), NAMED(chased),
	NAMED(fought), NAMED(reused), NAMED(dozes),
};

static ssize_t run_case(struct file *file, const char __user *user, size_t size, loff_t *pos)
{
	char *name __free(kfree) = memdup_user_nul(user, min(size, PAGE_SIZE));

	if (IS_ERR(name))
		return PTR_ERR(name);
	if (sysfs_streq(name, "forget")) {
		atomic_set(&nr_holds, 0);
		return size;
	}
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		if (sysfs_streq(name, cases[i].name)) {
			cases[i].run();
			return size;
		}
	}
	return -EINVAL;
}

static int show_holds(struct seq_file *out, void *unused)
{
	for (struct hold *hold = holds; hold < holds + atomic_read(&nr_holds); hold++) {
		seq_printf(out, "{\"name\":\"%s\",\"mode\":\"%s\",\"tid\":%d,", hold->lock,
			   hold->mode,
			   hold->tid);
		seq_printf(out, "\"asked\":%llu,\"got\":%llu,\"least\":%llu,\"most\":%llu}\n",
			   hold->asked, hold->got, hold->done - hold->got,
			   hold->released - hold->asked);
	}
	return 0;
}

static int open_holds(struct inode *inode, struct file *file)
{
	return single_open(file, show_holds, NULL);
}

static const struct file_operations hold_fops = {
	.owner		= THIS_MODULE,
	.open		= open_holds,
	.read		= seq_read,
	.write		= run_case,
	.release	= single_release,
};

static void destroy_caches(void)
{
	kmem_cache_destroy(caches[0]);
	kmem_cache_destroy(caches[1]);
}

static int __init hold_test_init(void)
{
	caches[0] = kmem_cache_create("hold_first", PAGE_SIZE, 0, SLAB_NO_MERGE, NULL);
	caches[1] = kmem_cache_create("hold_second", PAGE_SIZE, 0, SLAB_NO_MERGE, NULL);
	if (!caches[0] || !caches[1]) {
		destroy_caches();
		return -ENOMEM;
	}
	hrtimer_setup(&timer, release_from_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	down_read(&early_lock);
	rwsem_release(&early_lock.dep_map, _THIS_IP_);
	early_is_held = true;
	file = debugfs_create_file("hold_test", 0600, NULL, NULL, &hold_fops);
	return 0;
}

static void __exit hold_test_exit(void)
{
	debugfs_remove(file);
	if (early_is_held)
		release_early(NULL);
	destroy_caches();
}

module_init(hold_test_init);
module_exit(hold_test_exit);
MODULE_DESCRIPTION("Holds locks for known times, for the tests of perf lock hold");
MODULE_LICENSE("GPL");
