// SPDX-License-Identifier: GPL-2.0
/*
 * Takes locks whose right names are known. Write to debugfs name_test, and the writer takes each a
 * known number of times; see take_all().
 *
 * With lockdep, the module also notes the class of every lock that is acquired while it is loaded.
 * To read the file gives those, as lines of JSON.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/pipe_fs_i.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

struct names_inner {
	long count;
	struct mutex mutex;
};

/* The next struct has the same size. */
struct names_object {
	char before[1000];
	struct rw_semaphore sem;
	wait_queue_head_t wait;
	struct names_inner inner[2];
	union {
		struct mutex either;
		struct mutex or;
	};
};

struct names_merged {
	struct mutex mutex;
	char rest[sizeof(struct names_object) - sizeof(struct mutex)];
};

struct names_counter {
	long count;
	raw_spinlock_t lock;
};

struct names_global {
	long count;
	struct mutex mutex;
};

static DEFINE_PER_CPU(struct names_counter, names_counters);
/* Not in .bss, where it could be the last symbol, whose size perf cannot know. */
static struct names_global names_global = { .count = 1 };
static struct kmem_cache *own, *other, *merged[2];
static struct dentry *file;

static noinline void busy(void)
{
	udelay(500);
}

/* Define the function @name, which takes a lock of @type and holds it for a while. */
#define TAKER(name, type, take, give)			\
static noinline __noclone void name(typeof(type) *lock, int times) \
{							\
	while (times--) {				\
		take(lock);				\
		busy();					\
		give(lock);				\
	}						\
	/* No two have the same code. */		\
	asm volatile("# " #name);			\
}

/* Nobody else has the lock, so this does not wait, and cannot fail. */
#define WRITE_KILLABLE(sem)	WARN_ON(down_write_killable(sem))

TAKER(names_named, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_named_sem, struct rw_semaphore, down_write, up_write)
TAKER(names_named_spin, spinlock_t, spin_lock, spin_unlock)
TAKER(names_take_one, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_other, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_misnamed, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_merged, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_union, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_fought, struct mutex, mutex_lock, mutex_unlock)
TAKER(names_take_read, struct rw_semaphore, down_read, up_read)
TAKER(names_take_write, struct rw_semaphore, down_write, up_write)
TAKER(names_take_killable, struct rw_semaphore, WRITE_KILLABLE, up_write)
TAKER(names_take_rwlock, rwlock_t, write_lock, write_unlock)
TAKER(names_take_spin, spinlock_t, spin_lock, spin_unlock)
TAKER(names_take_raw, raw_spinlock_t, raw_spin_lock, raw_spin_unlock)

/* Returns with the lock held. */
static noinline __noclone void names_take_first(struct mutex *lock)
{
	mutex_lock(lock);
	busy();
	barrier();
}

/* The first lock is released first, so the second changes its place in a list. */
static noinline __noclone void names_take_second(struct mutex *first,
						 struct rw_semaphore *second)
{
	names_take_first(first);
	down_write(second);
	mutex_unlock(first);
	busy();
	up_write(second);
	barrier();
}

static long fight(void *lock)
{
	names_take_fought(lock, 20);
	return 0;
}

struct fighter {
	struct work_struct work;
	struct mutex *lock;
};

static void fight_from_work(struct work_struct *work)
{
	fight(container_of(work, struct fighter, work)->lock);
}

/* Two CPUs take @lock, mostly by the slow path. */
static void fight_for(struct mutex *lock)
{
	struct fighter fighter = { .lock = lock };

	INIT_WORK_ONSTACK(&fighter.work, fight_from_work);
	schedule_work_on(0, &fighter.work);
	work_on_cpu(1, fight, lock);
	flush_work(&fighter.work);
	destroy_work_on_stack(&fighter.work);
}

/* Of kmalloc(), and as big as a pipe. Like a pipe, it starts with a mutex. */
union no_pipe {
	struct {
		struct mutex mutex;
		spinlock_t spinlock;
		rwlock_t rwlock;
	};
	struct pipe_inode_info size;
};

static void take_nameless(void)
{
	union no_pipe *no_pipe __free(kfree) = kzalloc(sizeof(*no_pipe), GFP_KERNEL);
	struct rw_semaphore on_stack;

	if (!no_pipe)
		return;
	mutex_init(&no_pipe->mutex);
	spin_lock_init(&no_pipe->spinlock);
	rwlock_init(&no_pipe->rwlock);
	init_rwsem(&on_stack);
	names_take_killable(&on_stack, 28);
	names_take_rwlock(&no_pipe->rwlock, 29);
	names_take_one(&no_pipe->mutex, 30);
	names_take_other(&no_pipe->mutex, 31);
	fight_for(&no_pipe->mutex);
	names_take_spin(&no_pipe->spinlock, 32);
	names_take_read(&on_stack, 33);
	names_take_write(&on_stack, 34);
	for (int i = 0; i < 35; i++)
		names_take_second(&no_pipe->mutex, &on_stack);
}

static void take_in_caches(void)
{
	struct names_object *object = kmem_cache_zalloc(own, GFP_KERNEL);
	struct names_object *misnamed = kmem_cache_zalloc(other, GFP_KERNEL);
	struct names_merged *shared = kmem_cache_zalloc(merged[0], GFP_KERNEL);

	if (object && misnamed && shared) {
		init_rwsem(&object->sem);
		init_waitqueue_head(&object->wait);
		mutex_init(&object->inner[1].mutex);
		mutex_init(&object->either);
		mutex_init(&misnamed->inner[1].mutex);
		mutex_init(&shared->mutex);
		names_named_sem(&object->sem, 21);
		names_named_spin(&object->wait.lock, 22);
		names_named(&object->inner[1].mutex, 23);
		names_take_union(&object->either, 24);
		names_take_misnamed(&misnamed->inner[1].mutex, 25);
		names_take_merged(&shared->mutex, 26);
	}
	kfree(object);
	kfree(misnamed);
	kfree(shared);
}

static ssize_t take_all(struct file *file, const char __user *user, size_t size, loff_t *pos)
{
	take_nameless();
	take_in_caches();
	names_named(&names_global.mutex, 11);
	names_take_raw(&per_cpu(names_counters, 1).lock, 12);
	return size;
}

#ifdef CONFIG_LOCKDEP

#define CLASS_BITS	17

/* A slot is claimed by cmpxchg of @key. The tracepoint can fire in any context. */
static struct seen_class {
	unsigned long key;
	const struct lockdep_map *map;
	char name[48];
} classes[BIT(CLASS_BITS)];
static struct tracepoint *acquire;

static void note_class(void *unused, struct lockdep_map *map, unsigned int subclass, int trylock,
		       int read, int check, struct lockdep_map *next, unsigned long ip)
{
	unsigned long key = (unsigned long)map * GOLDEN_RATIO_64 + (unsigned long)map->name;

	for (int i = 0; map->name && i < 64; i++) {
		struct seen_class *slot =
			&classes[(hash_long(key, CLASS_BITS) + i) % BIT(CLASS_BITS)];
		unsigned long old = READ_ONCE(slot->key) ?: cmpxchg(&slot->key, 0, key);

		if (!old) {
			strscpy(slot->name, map->name);
			slot->map = map;
		}
		if (!old || old == key)
			return;
	}
}

static void find_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "lock_acquire"))
		acquire = tracepoint;
}

/* The first line says where each type of lock has its lockdep_map. */
static int classes_show(struct seq_file *out, void *unused)
{
	seq_printf(out, "{\"mutex\":%zu,\"rwsem\":%zu,\"rwlock\":%zu,\"spinlock\":%zu,",
		   offsetof(struct mutex, dep_map), offsetof(struct rw_semaphore, dep_map),
		   offsetof(rwlock_t, dep_map), offsetof(spinlock_t, dep_map));
	seq_printf(out, "\"raw-spinlock\":%zu}\n", offsetof(raw_spinlock_t, dep_map));
	for (struct seen_class *slot = classes; slot < classes + ARRAY_SIZE(classes); slot++) {
		if (slot->map)
			seq_printf(out, "{\"map\":\"%#lx\",\"class\":\"%s\"}\n",
				   (unsigned long)slot->map, slot->name);
	}
	return 0;
}

static int start_noting(void)
{
	for_each_kernel_tracepoint(find_tracepoint, NULL);
	return acquire ? tracepoint_probe_register(acquire, note_class, NULL) : -ENOENT;
}

static void stop_noting(void)
{
	tracepoint_probe_unregister(acquire, note_class, NULL);
	tracepoint_synchronize_unregister();
}

#else

static int classes_show(struct seq_file *out, void *unused)
{
	return 0;
}

static int start_noting(void)
{
	return 0;
}

static void stop_noting(void)
{
}

#endif

static int open_classes(struct inode *inode, struct file *file)
{
	return single_open_size(file, classes_show, NULL, SZ_16M);
}

static const struct file_operations name_fops = {
	.owner		= THIS_MODULE,
	.open		= open_classes,
	.read		= seq_read,
	.write		= take_all,
	.release	= single_release,
};

static void destroy_caches(void)
{
	kmem_cache_destroy(own);
	kmem_cache_destroy(other);
	kmem_cache_destroy(merged[1]);
	kmem_cache_destroy(merged[0]);
}

static int __init name_test_init(void)
{
	int err, cpu;

	own = KMEM_CACHE(names_object, SLAB_NO_MERGE);
	other = kmem_cache_create("names_else", sizeof(struct names_object), 0, SLAB_NO_MERGE,
				  NULL);
	merged[0] = KMEM_CACHE(names_merged, 0);
	merged[1] = kmem_cache_create("names_sharer", sizeof(struct names_merged),
				      __alignof__(struct names_merged), 0, NULL);
	err = own && other && merged[0] && merged[1] ? start_noting() : -ENOMEM;
	if (err) {
		destroy_caches();
		return err;
	}
	mutex_init(&names_global.mutex);
	for_each_possible_cpu(cpu)
		raw_spin_lock_init(&per_cpu(names_counters, cpu).lock);
	file = debugfs_create_file("name_test", 0600, NULL, NULL, &name_fops);
	return 0;
}

static void __exit name_test_exit(void)
{
	debugfs_remove(file);
	stop_noting();
	destroy_caches();
}

module_init(name_test_init);
module_exit(name_test_exit);
MODULE_DESCRIPTION("Takes locks whose names are known, for the tests of perf lock hold");
MODULE_LICENSE("GPL");
