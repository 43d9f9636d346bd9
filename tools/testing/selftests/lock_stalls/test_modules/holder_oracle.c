// SPDX-License-Identifier: GPL-2.0
/*
 * Logs who holds each contended lock, going by the lock tracker's lists, which perf lock blame
 * does not read. The tracker must be on. debugfs holder_oracle has the log, as struct sighting.
 *
 * Every task's list is searched for a lock when a wait for it begins or ends. A holder in between
 * is seen when it calls the unlock function. The tracker drops a lock a few instructions before it
 * is really released, and a task can be preempted there, so a long call of an unlock function is
 * logged too. The probes run in any context but NMI, and take no lock.
 */
#include <linux/debugfs.h>
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <trace/events/lock.h>

#define MAX_SIGHTINGS	(4 << 20)
#define LOCK_BITS	16
#define LONG_UNLOCK_NS	(50 * NSEC_PER_USEC)

/*
 * From @first to @last, the task @tid held @lock now and then, and no other was seen to. With
 * @unlisted, it was in a lock or unlock function for all of that time.
 */
struct sighting {
	u64 first;
	u64 last;
	u64 lock;
	u32 tid;
	u32 unlisted;
};

static struct sighting *sightings;
static atomic_t nr_sightings;
static struct dentry *file;

/* By the hash of a lock's address. A collision only adds sightings. */
static struct lock_slot {
	bool contended;
	unsigned int latest;
} slots[BIT(LOCK_BITS)];

static struct lock_slot *slot_of(unsigned long lock)
{
	return &slots[hash_long(lock, LOCK_BITS)];
}

/* Return its index. The last of the array takes all that do not fit. */
static unsigned int add_sighting(struct sighting sighting)
{
	unsigned int index = atomic_fetch_add_unless(&nr_sightings, 1, MAX_SIGHTINGS);

	sightings[index] = sighting;
	return index;
}

static void log_holder(unsigned long lock, struct task_struct *task)
{
	struct lock_slot *slot = slot_of(lock);
	struct sighting *latest = &sightings[READ_ONCE(slot->latest)];
	u64 last = READ_ONCE(latest->last);
	u64 now = ktime_get_mono_fast_ns();

	/* A plain store could take back a later time that another CPU has just written. */
	if (latest->lock != lock || latest->tid != task->pid ||
	    !try_cmpxchg(&latest->last, &last, now))
		WRITE_ONCE(slot->latest,
			   add_sighting((struct sighting){ now, now, lock, task->pid }));
}

static bool log_if_held(unsigned long lock, struct task_struct *task)
{
	const struct lock_tracker_list *list = &task->lock_tracker;

	for (unsigned long i = 0; i < READ_ONCE(list->depth); i++) {
		unsigned long entry = READ_ONCE(list->entries[i]);

		if ((long)(entry & -HOLD_NON_OWNER) >> LOCK_TRACKER_SHIFT == lock &&
		    entry % HOLD_NON_OWNER != HOLD_RAW_SPINLOCK) {
			log_holder(lock, task);
			return true;
		}
	}
	return false;
}

static void log_holders(unsigned long lock)
{
	struct task_struct *process, *task;

	WRITE_ONCE(slot_of(lock)->contended, true);
	guard(rcu)();
	for_each_process_thread(process, task)
		log_if_held(lock, task);
}

/*
 * On PREEMPT_RT, an rwsem and an rwlock are traced by the rt_mutex inside them too. A task that
 * owns that keeps others out while it is still in the lock function, and so in no list.
 */
static void log_inner_owner(struct rt_mutex_base *lock)
{
	unsigned long owner = (unsigned long)READ_ONCE(lock->owner) & ~1UL;
	u64 now = ktime_get_mono_fast_ns();
	pid_t tid;

	if (!get_kernel_nofault(tid, &((struct task_struct *)owner)->pid))
		add_sighting((struct sighting){ now, now, (unsigned long)lock, tid, true });
}

static void on_contention(void *lock)
{
	log_holders((unsigned long)lock);
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		log_holders((unsigned long)lock - sizeof(long));
		log_inner_owner(lock);
	}
}

static void on_begin(void *data, void *lock, unsigned int flags)
{
	if ((flags & (LCB_F_SPIN | LCB_F_MUTEX)) != LCB_F_SPIN)
		on_contention(lock);
}

static void on_end(void *data, void *lock, int ret)
{
	if (READ_ONCE(slot_of((unsigned long)lock)->contended))
		on_contention(lock);
}

/* Return 0 to have on_unlocked() called. */
static int on_unlock(struct kretprobe_instance *call, struct pt_regs *regs)
{
	unsigned long lock = regs_get_kernel_argument(regs, 0);

	if (!READ_ONCE(slot_of(lock)->contended) || !log_if_held(lock, current))
		return 1;
	*(struct sighting *)call->data = (struct sighting){
		ktime_get_mono_fast_ns(), 0, lock, current->pid, true
	};
	return 0;
}

static int on_unlocked(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct sighting *call = (void *)instance->data;

	call->last = ktime_get_mono_fast_ns();
	if (call->last - call->first > LONG_UNLOCK_NS)
		add_sighting(*call);
	return 0;
}

/* A writer spins on an rwsem before it comes to the tracepoint. */
static int on_spin(struct kprobe *probe, struct pt_regs *regs)
{
	log_holders(regs_get_kernel_argument(regs, 0));
	return 0;
}

static const char * const unlock_functions[] = {
	"mutex_unlock", "rt_mutex_unlock", "up_read", "up_write", "downgrade_write",
#ifdef CONFIG_PREEMPT_RT
	"rt_spin_unlock", "rt_read_unlock", "rt_write_unlock",
#endif
};

/* Not fprobes: ORC warns if a sample interrupts the end of their return_to_handler(). */
static struct kretprobe unlock_probes[ARRAY_SIZE(unlock_functions)];

static struct kprobe spin_probe = {
	.symbol_name	= "rwsem_down_write_slowpath",
	.pre_handler	= on_spin,
};

static ssize_t read_log(struct file *file, char __user *user, size_t size, loff_t *pos)
{
	size_t nr = atomic_read(&nr_sightings);

	if (nr == MAX_SIGHTINGS)
		return -ENOSPC;
	return simple_read_from_buffer(user, size, pos, sightings, nr * sizeof(*sightings));
}

static const struct file_operations log_fops = {
	.owner	= THIS_MODULE,
	.read	= read_log,
};

static int __init holder_oracle_init(void)
{
	sightings = vcalloc(MAX_SIGHTINGS + 1, sizeof(*sightings));
	if (!sightings)
		return -ENOMEM;
	for (int i = 0; i < ARRAY_SIZE(unlock_probes); i++) {
		unlock_probes[i] = (struct kretprobe){
			.kp.symbol_name	= unlock_functions[i],
			.entry_handler	= on_unlock,
			.handler	= on_unlocked,
			.data_size	= sizeof(struct sighting),
			.maxactive	= 1024,
		};
		WARN_ON(register_kretprobe(&unlock_probes[i]));
	}
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		WARN_ON(register_kprobe(&spin_probe));
	WARN_ON(register_trace_contention_begin(on_begin, NULL));
	WARN_ON(register_trace_contention_end(on_end, NULL));
	file = debugfs_create_file("holder_oracle", 0400, NULL, NULL, &log_fops);
	return 0;
}

static void __exit holder_oracle_exit(void)
{
	debugfs_remove(file);
	unregister_trace_contention_end(on_end, NULL);
	unregister_trace_contention_begin(on_begin, NULL);
	tracepoint_synchronize_unregister();
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		unregister_kprobe(&spin_probe);
	for (int i = 0; i < ARRAY_SIZE(unlock_probes); i++)
		unregister_kretprobe(&unlock_probes[i]);
	vfree(sightings);
}

module_init(holder_oracle_init);
module_exit(holder_oracle_exit);
MODULE_DESCRIPTION("Logs the holders of contended locks, to check perf lock blame against");
MODULE_LICENSE("GPL");
