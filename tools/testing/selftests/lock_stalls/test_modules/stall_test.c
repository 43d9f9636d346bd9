// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the kinds of lock that no system call can be made to hold for long. Write a script of words
 * to debugfs stall_test. The writer runs it, and then releases what it has taken:
 *
 *   mutex_a mutex_b rt_mutex spinlock semaphore   take that lock
 *   mapped uncached                               a mutex in vmalloc space; and one that is
 *                                                 mapped there as a device's registers are
 *   read_a write_a read_b write_b                 an rwsem
 *   read_percpu write_percpu read_mm write_mm     a percpu-rwsem, and the writer's own mmap_lock
 *   semaphore_within=MS                           give up on the semaphore after that long
 *   timer_up=MS                                   leave the semaphore to a timer to release
 *   sleep=MS busy=MS                              sleep, which a fatal signal cuts short, or run
 *
 * A wait ends on a fatal signal where the lock allows that, so that a deadlock can be undone.
 */
#include <linux/debugfs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/semaphore.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/compat-6.12.h>

#define MAX_HELD	4

static DEFINE_MUTEX(stall_mutex_a);
static DEFINE_MUTEX(stall_mutex_b);
static DEFINE_RT_MUTEX(stall_rt_mutex);
static DEFINE_SPINLOCK(stall_spinlock);
static DEFINE_SEMAPHORE(stall_semaphore, 1);
static DECLARE_RWSEM(stall_rwsem_a);
static DECLARE_RWSEM(stall_rwsem_b);
static struct percpu_rw_semaphore stall_percpu;
static struct hrtimer up_timer;
static struct dentry *file;

enum how { MUTEX, RT_MUTEX, SPINLOCK, SEMAPHORE, READER, WRITER, PERCPU_READER, PERCPU_WRITER };

/* With no @lock, it is the writer's mmap_lock. */
static struct step {
	const char *word;
	enum how how;
	void *lock;
} steps[] = {
	{ "mapped", MUTEX },
	{ "uncached", MUTEX },
	{ "mutex_a", MUTEX, &stall_mutex_a },
	{ "mutex_b", MUTEX, &stall_mutex_b },
	{ "rt_mutex", RT_MUTEX, &stall_rt_mutex },
	{ "spinlock", SPINLOCK, &stall_spinlock },
	{ "semaphore", SEMAPHORE, &stall_semaphore },
	{ "semaphore_within", SEMAPHORE, &stall_semaphore },
	{ "read_a", READER, &stall_rwsem_a },
	{ "write_a", WRITER, &stall_rwsem_a },
	{ "read_b", READER, &stall_rwsem_b },
	{ "write_b", WRITER, &stall_rwsem_b },
	{ "read_mm", READER },
	{ "write_mm", WRITER },
	{ "read_percpu", PERCPU_READER, &stall_percpu },
	{ "write_percpu", PERCPU_WRITER, &stall_percpu },
};

static noinline int stall_take(const struct step *step, unsigned int ms)
{
	void *lock = step->lock ?: &current->mm->mmap_lock;
	int err = 0;

	switch (step->how) {
	case MUTEX:
		err = mutex_lock_killable(lock);
		break;
	case RT_MUTEX:
		err = rt_mutex_lock_killable(lock);
		break;
	case SPINLOCK:
		spin_lock(lock);
		break;
	case SEMAPHORE:
		err = ms ? down_timeout(lock, msecs_to_jiffies(ms)) : down_killable(lock);
		break;
	case READER:
		err = down_read_killable(lock);
		break;
	case WRITER:
		err = down_write_killable(lock);
		break;
	case PERCPU_READER:
		percpu_down_read(lock);
		break;
	case PERCPU_WRITER:
		percpu_down_write(lock);
		break;
	}
	/* No tail call, so that this function is on the waiter's stack. */
	barrier();
	return err;
}

static void stall_release(const struct step *step)
{
	void *lock = step->lock ?: &current->mm->mmap_lock;

	switch (step->how) {
	case MUTEX:
		return mutex_unlock(lock);
	case RT_MUTEX:
		return rt_mutex_unlock(lock);
	case SPINLOCK:
		return spin_unlock(lock);
	case SEMAPHORE:
		return up(lock);
	case READER:
		return up_read(lock);
	case WRITER:
		return up_write(lock);
	case PERCPU_READER:
		return percpu_up_read(lock);
	case PERCPU_WRITER:
		return percpu_up_write(lock);
	}
}

static noinline void stall_sleep(unsigned int ms)
{
	long left = msecs_to_jiffies(ms);

	/* A task that has got its lock may yet be woken by the last holder's wake_up_q(). */
	while (left && !fatal_signal_pending(current))
		left = schedule_timeout_killable(left);
}

/* Nearly all of the time goes in this function itself, so that samples find it. */
static noinline void stall_busy(unsigned int ms)
{
	u64 end = ktime_get_ns() + (u64)ms * NSEC_PER_MSEC;

	while (ktime_get_ns() < end) {
		for (int i = 0; i < 20000; i++)
			barrier();
	}
}

static enum hrtimer_restart release_semaphore(struct hrtimer *timer)
{
	up(&stall_semaphore);
	return HRTIMER_NORESTART;
}

static int run_word(char *word, const struct step **held, int *nr_held)
{
	char *value = strchrnul(word, '=');
	unsigned int ms = 0;
	int err;

	if (*value && kstrtouint(value + 1, 10, &ms))
		return -EINVAL;
	*value = '\0';
	if (!strcmp(word, "sleep")) {
		stall_sleep(ms);
		return 0;
	}
	if (!strcmp(word, "busy")) {
		stall_busy(ms);
		return 0;
	}
	if (!strcmp(word, "timer_up") && *nr_held && held[*nr_held - 1]->how == SEMAPHORE) {
		--*nr_held;
		hrtimer_start(&up_timer, ms_to_ktime(ms), HRTIMER_MODE_REL_HARD);
		return 0;
	}
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
		if (strcmp(word, step->word) || *nr_held == MAX_HELD)
			continue;
		err = stall_take(step, ms);
		if (!err)
			held[(*nr_held)++] = step;
		return err;
	}
	return -EINVAL;
}

static ssize_t run_script(struct file *file, const char __user *user, size_t size, loff_t *pos)
{
	char *script __free(kfree) = memdup_user_nul(user, min(size, PAGE_SIZE));
	const struct step *held[MAX_HELD];
	int nr_held = 0, err = 0;
	char *rest = script, *word;

	if (IS_ERR(script))
		return PTR_ERR(script);
	/* Some scripts deadlock on purpose. */
	lockdep_off();
	while (!err && (word = strsep(&rest, "\n ")))
		err = *word ? run_word(word, held, &nr_held) : 0;
	while (nr_held)
		stall_release(held[--nr_held]);
	lockdep_on();
	return err ?: size;
}

static const struct file_operations script_fops = {
	.owner	= THIS_MODULE,
	.write	= run_script,
};

/* The locks of the first two steps are in two mappings of this page. */
static struct page *page;

static void unmap_mutexes(void)
{
	vunmap(steps[0].lock);
	vunmap((struct mutex *)steps[1].lock - 1);
	__free_page(page);
}

static int map_mutexes(void)
{
	struct mutex *mapped, *uncached;

	page = alloc_page(GFP_KERNEL);
	if (!page)
		return -ENOMEM;
	mapped = vmap(&page, 1, VM_MAP, PAGE_KERNEL);
	uncached = vmap(&page, 1, VM_MAP, pgprot_noncached(PAGE_KERNEL));
	if (!mapped || !uncached) {
		vunmap(mapped ?: uncached);
		__free_page(page);
		return -ENOMEM;
	}
	mutex_init(mapped);
	mutex_init(uncached + 1);
	steps[0].lock = mapped;
	steps[1].lock = uncached + 1;
	return 0;
}

static int __init stall_test_init(void)
{
	int err = map_mutexes();

	if (err)
		return err;
	err = percpu_init_rwsem(&stall_percpu);
	if (err) {
		unmap_mutexes();
		return err;
	}
	hrtimer_setup(&up_timer, release_semaphore, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	file = debugfs_create_file("stall_test", 0200, NULL, NULL, &script_fops);
	return 0;
}

static void __exit stall_test_exit(void)
{
	debugfs_remove(file);
	hrtimer_cancel(&up_timer);
	percpu_free_rwsem(&stall_percpu);
	unmap_mutexes();
}

module_init(stall_test_init);
module_exit(stall_test_exit);
MODULE_DESCRIPTION("Holds locks for the tests of perf lock blame and perf lock snapshot");
MODULE_LICENSE("GPL");
