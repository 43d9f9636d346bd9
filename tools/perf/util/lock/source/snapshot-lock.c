// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the lock that a sleeping task waits for. Its stack has the lock function, which tells the
 * kind. With CONFIG_DETECT_HUNG_TASK_BLOCKER the task has the lock's address, and otherwise that is
 * some word of the stack. An address counts only if the lock there has this task among its waiters.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "util/lock/kernel/number-map.h"

#include "snapshot.h"
#include "util/bpf_skel/stall/holder.h"

/* The kernel's and the modules' text is within this distance. */
#define TEXT_SPAN	(1ULL << 31)

/* How each kind of lock keeps its waiters, which are on their own stacks. */
static const struct queue_kind {
	enum stall_queue queue;
	const char *waiter;
	const char *list;
	const char *task;
} queue_kinds[LOCK_NR_KINDS] = {
	[LOCK_MUTEX]	    = { QUEUE_MUTEX,	    "mutex_waiter",	"list",	 "task" },
	[LOCK_RWSEM]	    = { QUEUE_RWSEM,	    "rwsem_waiter",	"list",	 "task" },
	[LOCK_SEMAPHORE]    = { QUEUE_SEMAPHORE,    "semaphore_waiter", "list",	 "task" },
	[LOCK_PERCPU_RWSEM] = { QUEUE_PERCPU_RWSEM, "wait_queue_entry", "entry", "private" },
};

/**
 * struct search - the state of lock_snapshot__find_locks()
 * @snapshot: whose tasks these are
 * @names: of the kernel
 * @layout: of its locks
 * @locks: from a key to its struct snapshot_lock
 * @waiters: the tasks that are in a lock function, in the order of their stacks' addresses
 * @nr_waiters: of @waiters
 * @task_from_list: for each kind, the distance from a waiter's list_head to its pointer to its task
 * @last_holder: where a semaphore has the last task to take it, for the hung task detector; or -1
 */
struct search {
	struct lock_snapshot *snapshot;
	struct address_names *names;
	const struct stall_layout *layout;
	struct hashmap locks;
	struct snapshot_task **waiters;
	size_t nr_waiters;
	int task_from_list[LOCK_NR_KINDS];
	int last_holder;
};

static __always_inline __u64 holder_read(void *search, __u64 addr)
{
	return lock_kernel__read(((struct search *)search)->names->kernel, addr, sizeof(u64));
}

static __always_inline __u32 holder_sum_per_cpu(void *search, __u64 counter)
{
	const struct stall_layout *layout = ((struct search *)search)->layout;
	u32 sum = 0;

	for (u32 cpu = 0; cpu < layout->nr_cpus; cpu++)
		sum += holder_read(search, counter +
				   holder_read(search, layout->per_cpu_offset + cpu * sizeof(u64)));
	return sum;
}

static int is_task_at(const void *address, const void *task)
{
	u64 a = *(const u64 *)address;
	u64 b = ((const struct snapshot_task *)task)->dump->head.task.address;

	return (a > b) - (a < b);
}

/* The task whose task_struct is at @address, or NULL. */
struct snapshot_task *lock_snapshot__task(const struct lock_snapshot *snapshot, u64 address)
{
	return !snapshot->nr_tasks ? NULL : bsearch(&address, snapshot->tasks, snapshot->nr_tasks,
						    sizeof(*snapshot->tasks), is_task_at);
}

static const struct wait_function *function_at(struct search *search, u64 return_address)
{
	return wait_function__find(address_names__function(search->names, return_address - 1));
}

/* The name of the function that was called to give @return_address, or NULL. */
static const char *callee_of(struct search *search, u64 return_address)
{
	struct lock_kernel *kernel = search->names->kernel;
	u64 callee = kernel->arch->find_callee(kernel, return_address);

	return callee ? address_names__function(search->names, callee) : NULL;
}

/*
 * Set the lock function that @task is in, if any. A stack trace of another task leaves most of
 * those out, and starts at their caller, whose call instruction tells which it called.
 *
 * That can be a wrapper, which jumps on and leaves no frame. Then look among the words further down
 * for a return address into a lock function. Words are left over there from earlier calls, so one
 * counts only if it is from a call that waits.
 */
static void find_function(struct search *search, struct snapshot_task *task)
{
	const struct stall_paging *paging = &search->layout->paging;
	const struct stall_dump *dump = task->dump;
	const struct wait_function *function;
	int frame = 0, word = DUMP_WORDS - 1;

	while (frame < STALL_KERNEL_FRAMES - 1 && dump->frames[frame] &&
	       function_at(search, dump->frames[frame]))
		frame++;
	if (!dump->stack_pointer || !dump->frames[frame])
		return;
	function = wait_function__find(callee_of(search, dump->frames[frame]));
	if (function && function->kind >= 0) {
		task->function = function;
		task->called_it = true;
		return;
	}

	while (word > 0 && as_return_address(paging, dump->words[word]) != dump->frames[frame])
		word--;
	while (!task->function && word--) {
		u64 address = as_return_address(paging, dump->words[word]);

		if (address - dump->frames[frame] + TEXT_SPAN > 2 * TEXT_SPAN)
			continue;
		function = function_at(search, address);
		if (function && function->kind >= 0 &&
		    wait_function__find(callee_of(search, address)))
			task->function = function;
	}
}

/* The lock that has @key, which is added if it is new; or NULL if memory runs out. */
static struct snapshot_lock *lock_for(struct search *search, u64 key, enum stall_queue queue,
				      int kind, u64 address)
{
	const struct stall_layout *layout = search->layout;
	struct snapshot_lock *lock;

	if (key && hashmap__find(&search->locks, key, &lock))
		return lock;
	lock = zalloc(sizeof(*lock));
	if (!lock)
		return NULL;
	*lock = (struct snapshot_lock){
		.next = search->snapshot->locks,
		.key = key,
		.queue = queue,
		.kind = kind,
		.address = address,
	};
	search->snapshot->locks = lock;
	lock->state.holder = HOLDER_CHANGING;
	if (!key)
		return lock;

	read_holder(search, layout, queue, key & ~STALL_KEY_READERS, &lock->state);
	if (queue == QUEUE_RWSEM && lock->state.holder == HOLDER_READERS)
		lock->hint = holder_read(search, address + layout->rwsem_owner) & ~OWNER_FLAGS;
	if (queue == QUEUE_SEMAPHORE && search->last_holder >= 0)
		lock->hint = holder_read(search, address + search->last_holder);
	/* The writer that waits for the readers is the one that keeps these waiters out. */
	if (queue == QUEUE_PERCPU_RWSEM && lock->state.holder == HOLDER_UNRECORDED)
		lock->state.holder = holder_read(search, address + layout->percpu_writer) ?:
				     HOLDER_UNRECORDED;
	return hashmap__add(&search->locks, key, lock) ? NULL : lock;
}

static int has_on_stack(const void *address, const void *task)
{
	const struct stall_dump *dump = (*(struct snapshot_task * const *)task)->dump;
	u64 addr = *(const u64 *)address;

	return addr < dump->stack_pointer ? -1 : addr - dump->stack_pointer >= sizeof(dump->words);
}

/* The task in a lock function that has @addr in the words that were read of its stack, or NULL. */
static struct snapshot_task *stack_owner(struct search *search, u64 addr)
{
	struct snapshot_task **found = bsearch(&addr, search->waiters, search->nr_waiters,
					       sizeof(*search->waiters), has_on_stack);

	return found && addr % sizeof(u64) == 0 ? *found : NULL;
}

static u64 stack_word(const struct snapshot_task *task, u64 addr)
{
	u64 index = (addr - task->dump->stack_pointer) / sizeof(u64);

	return index < DUMP_WORDS ? task->dump->words[index] : 0;
}

/* The task whose waiter, for a lock of @kind, has its list_head at @node; or NULL. */
static struct snapshot_task *waiter_at(struct search *search, int kind, u64 node)
{
	struct snapshot_task *task = stack_owner(search, node);

	if (!task || task->function->kind != kind ||
	    stack_word(task, node + search->task_from_list[kind]) != task->dump->head.task.address)
		return NULL;
	return task;
}

/* If a lock of @kind at @address has waiters that we know, give it to each of them. */
static int try_wait_list(struct search *search, int kind, u64 address)
{
	const struct lock_kind_layout *fields = &search->names->kernel->kind_layouts[kind];
	u64 head = address + max(fields->wait_list, fields->first_waiter);
	u64 node = holder_read(search, head);
	struct snapshot_task *task = waiter_at(search, kind, node);
	struct snapshot_lock *lock;

	/* Each waiter is pointed to by its neighbour too. A list's own head is pointed back to. */
	if (!task || waiter_at(search, kind, head) || waiter_at(search, kind, head - sizeof(u64)) ||
	    (fields->wait_list >= 0 && stack_word(task, node + sizeof(u64)) != head))
		return 0;
	lock = lock_for(search, address, queue_kinds[kind].queue, kind, address);
	if (!lock)
		return -ENOMEM;
	lock->first_waiter = task->dump->head.task.address;
	for (; task && !task->lock; task = waiter_at(search, kind, node)) {
		task->lock = lock;
		node = stack_word(task, node);
	}
	return 0;
}

static bool may_be_lock(struct search *search, u64 word)
{
	return word % sizeof(u32) == 0 && is_memory(search, &search->layout->paging, word);
}

/*
 * On PREEMPT_RT, a writer that waits for readers is on no list, and only the looks of its lock
 * tell. So if two words of the stack of @task have those looks, its lock is not known.
 */
static int find_rt_readers(struct search *search, struct snapshot_task *task, int kind)
{
	const struct stall_dump *dump = task->dump;
	u64 found = 0;

	for (int i = 0; i < DUMP_WORDS; i++) {
		u64 word = dump->words[i];

		if (word == found || !may_be_lock(search, word) ||
		    !waits_for_rt_readers(search, search->layout, word, dump->head.task.address))
			continue;
		if (found) {
			task->lock = lock_for(search, 0, QUEUE_RT_READERS, kind, 0);
			return task->lock ? 0 : -ENOMEM;
		}
		found = word;
	}
	if (!found)
		return 0;
	task->lock = lock_for(search, found | STALL_KEY_READERS, QUEUE_RT_READERS, kind, found);
	return task->lock ? 0 : -ENOMEM;
}

/* See whether @address is the lock of @task, which is not queued on an rt_mutex. */
static int try_address(struct search *search, struct snapshot_task *task, int kind, u64 address)
{
	bool rt = search->names->kernel->layouts.rt;
	u64 self = task->dump->head.task.address;

	if (kind == LOCK_PERCPU_RWSEM &&
	    waits_for_percpu_readers(search, search->layout, address, self)) {
		task->lock = lock_for(search, address | STALL_KEY_READERS, QUEUE_PERCPU_READERS,
				      kind, address);
		return task->lock ? 0 : -ENOMEM;
	}
	if (kind == LOCK_PERCPU_RWSEM || kind == LOCK_SEMAPHORE ||
	    (!rt && (kind == LOCK_MUTEX || kind == LOCK_RWSEM)))
		return try_wait_list(search, kind, address);
	return 0;
}

static int find_lock(struct search *search, struct snapshot_task *task)
{
	const struct stall_dump *dump = task->dump;
	int kind = task->function ? task->function->kind : -1, err = 0;
	u64 address = dump->rt_mutex;

	if (dump->rtlock)
		kind = kind == LOCK_RWSEM || kind == LOCK_RWLOCK ? LOCK_RWLOCK : LOCK_RT_SPINLOCK;
	if (dump->rt_mutex) {
		if (!search->names->kernel->layouts.rt && kind != LOCK_PTHREAD_MUTEX)
			kind = LOCK_RT_MUTEX;
		if (kind == LOCK_RWSEM || kind == LOCK_RWLOCK)
			address -= search->layout->rwbase_rt_mutex;
		if (kind == LOCK_PTHREAD_MUTEX)
			task->lock = lock_for(search, dump->rt_mutex, QUEUE_PI_FUTEX, kind, 0);
		else
			task->lock = lock_for(search, dump->rt_mutex, QUEUE_RT_MUTEX, kind,
					      address);
		return task->lock ? 0 : -ENOMEM;
	}

	if (search->names->kernel->layouts.rt && (kind == LOCK_RWSEM || kind == LOCK_RWLOCK))
		return find_rt_readers(search, task, kind);
	if (dump->blocker && may_be_lock(search, dump->blocker))
		err = try_address(search, task, kind, dump->blocker);
	for (int i = 0; !err && !task->lock && i < DUMP_WORDS; i++) {
		if (may_be_lock(search, dump->words[i]))
			err = try_address(search, task, kind, dump->words[i]);
	}
	return err;
}

/* Does @task, whose lock was not found, have a waiter on its stack that is on some list? */
static bool has_queued_waiter(struct search *search, struct snapshot_task *task)
{
	const struct stall_dump *dump = task->dump;
	int kind = task->function->kind;

	for (int i = 0; kind < LOCK_NR_KINDS && queue_kinds[kind].waiter && i < DUMP_WORDS; i++) {
		u64 node = dump->stack_pointer + i * sizeof(u64);

		if (waiter_at(search, kind, node) &&
		    is_memory(search, &search->layout->paging, dump->words[i]) &&
		    holder_read(search, dump->words[i] + sizeof(u64)) == node)
			return true;
	}
	return false;
}

static int by_stack(const void *left, const void *right)
{
	u64 a = (*(struct snapshot_task * const *)left)->dump->stack_pointer;
	u64 b = (*(struct snapshot_task * const *)right)->dump->stack_pointer;

	return (a > b) - (a < b);
}

/* Set the function and the lock of each task that has them. Return 0 or -ENOMEM. */
int lock_snapshot__find_locks(struct lock_snapshot *snapshot, struct address_names *names,
			      const struct stall_layout *layout)
{
	struct search search = { .snapshot = snapshot, .names = names, .layout = layout };
	int err = 0;

	search.waiters = calloc(snapshot->nr_tasks + 1, sizeof(*search.waiters));
	if (!search.waiters)
		return -ENOMEM;
	number_map__init(&search.locks);
	search.last_holder = lock_kernel__offset(names->kernel, "semaphore", "last_holder");
	for (int kind = 0; kind < LOCK_NR_KINDS; kind++) {
		const struct queue_kind *fields = &queue_kinds[kind];

		search.task_from_list[kind] =
			lock_kernel__offset(names->kernel, fields->waiter, fields->task) -
			lock_kernel__offset(names->kernel, fields->waiter, fields->list);
	}
	for_each_snapshot_task(task, snapshot) {
		find_function(&search, task);
		if (task->function)
			search.waiters[search.nr_waiters++] = task;
	}
	qsort(search.waiters, search.nr_waiters, sizeof(*search.waiters), by_stack);

	for_each_snapshot_task(task, snapshot) {
		if (!err && !task->lock && (task->function || task->dump->rt_mutex))
			err = find_lock(&search, task);
	}
	/* A task that is surely queued is shown, even if it is not known on what. */
	for_each_snapshot_task(task, snapshot) {
		if (err || task->lock || !task->called_it || !has_queued_waiter(&search, task))
			continue;
		task->lock = lock_for(&search, 0, queue_kinds[task->function->kind].queue,
				      task->function->kind, 0);
		err = task->lock ? 0 : -ENOMEM;
	}
	hashmap__clear(&search.locks);
	free(search.waiters);
	return err;
}

void lock_snapshot__exit(struct lock_snapshot *snapshot)
{
	struct snapshot_lock *lock;

	for_each_snapshot_task(task, snapshot)
		free(task->dump);
	free(snapshot->tasks);
	while ((lock = snapshot->locks)) {
		snapshot->locks = lock->next;
		free(lock);
	}
	*snapshot = (struct lock_snapshot){};
}
