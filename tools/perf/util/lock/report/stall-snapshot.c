// SPDX-License-Identifier: GPL-2.0
/* See stall-snapshot.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "stall-snapshot.h"

/* The most waits of holders that one stall follows. */
#define MAX_WAITS	128
/*
 * The first stall that is made for a lock names all of its holders. Other waits for it name only
 * this many, or thousands of waiters would each have a copy of thousands of readers.
 */
#define MAX_REPEATED	32

/**
 * struct listed_hold - one entry of the kernel's tracker
 * @lock: its address
 * @hold: its kind and mode
 * @task: that has it
 * @rank: among the holders of @lock; see rank_holds()
 * @all_named: in the first entry for @lock, that some stall has named all of its holders
 */
struct listed_hold {
	u64 lock;
	u64 hold;
	const struct snapshot_task *task;
	int rank;
	bool all_named;
};

/**
 * struct graph_node - a task or a listed hold, in the search for cycles
 * @edges: a blocked task leads to its lock's owner, or to the first listed hold of that lock. A
 *	   hold leads to its task, and to the next hold of its lock. So there are few edges even
 *	   if many tasks wait for many.
 * @nr_followed: of @edges
 * @parent: from which the search came here
 * @below: the next on the stack of the nodes that have been reached, but have no @group yet
 * @order: in which the search came here, from 1
 * @low: the least @order that this is known to lead to, of the nodes on that stack
 * @group: is the same for nodes that lead to each other
 * @in_cycle: it leads to itself
 */
struct graph_node {
	struct graph_node *edges[2];
	int nr_followed;
	struct graph_node *parent;
	struct graph_node *below;
	size_t order;
	size_t low;
	struct graph_node *group;
	bool in_cycle;
};

/**
 * struct holders - the tasks that keep the waiters of one lock waiting
 * @named: the one that the lock itself names, or NULL
 * @role: of @named
 * @listed: those that the kernel's tracker lists, if there is no @named
 * @nr: how many there are in all
 */
struct holders {
	const struct snapshot_task *named;
	enum stall_role role;
	struct listed_hold *listed;
	size_t nr;
};

static int by_lock(const void *left, const void *right)
{
	const struct listed_hold *a = left, *b = right;

	if (a->lock != b->lock)
		return a->lock < b->lock ? -1 : 1;
	return a->rank - b->rank ?: (a->task > b->task) - (a->task < b->task);
}

static const struct snapshot_task *living_task(const struct stall_graph *graph, u64 address)
{
	const struct snapshot_task *task = lock_snapshot__task(graph->snapshot, address);

	return task && !task->dump->head.exiting ? task : NULL;
}

/* The first of the listed holds whose lock is not below @address. */
static struct listed_hold *first_hold(const struct stall_graph *graph, u64 address)
{
	size_t low = 0, high = graph->nr_holds;

	while (low < high) {
		if (graph->holds[(low + high) / 2].lock < address)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return graph->holds + low;
}

static struct holders holders_of(const struct stall_graph *graph, const struct snapshot_lock *lock)
{
	struct holders holders = { .role = ROLE_OWNER };

	if (holder_is_task(lock->state.holder)) {
		holders.named = living_task(graph, lock->state.holder);
	} else if (lock->state.holder == HOLDER_NONE) {
		holders.named = living_task(graph, lock->first_waiter);
		holders.role = ROLE_WOKEN;
		if (holders.named && holders.named->dump->head.state == STALL_ASLEEP)
			holders.named = NULL;
	} else if (lock->address) {
		holders.listed = first_hold(graph, lock->address);
		holders.nr = first_hold(graph, lock->address + 1) - holders.listed;
	}
	holders.nr += !!holders.named;
	return holders;
}

static const struct snapshot_task *nth_holder(const struct holders *holders, size_t n)
{
	return holders->named ?: holders->listed[n].task;
}

static struct graph_node *task_node(const struct stall_graph *graph,
				    const struct snapshot_task *task)
{
	return graph->nodes + (task - graph->snapshot->tasks);
}

static struct graph_node *hold_node(const struct stall_graph *graph, const struct listed_hold *hold)
{
	return graph->nodes + graph->snapshot->nr_tasks + (hold - graph->holds);
}

static void add_edges(struct stall_graph *graph)
{
	for_each_snapshot_task(task, graph->snapshot) {
		struct holders holders;

		/* Any task can release a semaphore, so a wait for one is in no deadlock. */
		if (!snapshot_task__is_blocked(task) || task->lock->kind == LOCK_SEMAPHORE)
			continue;
		holders = holders_of(graph, task->lock);
		if (holders.named)
			task_node(graph, task)->edges[0] = task_node(graph, holders.named);
		else if (holders.nr)
			task_node(graph, task)->edges[0] = hold_node(graph, holders.listed);
	}
	for (size_t i = 0; i < graph->nr_holds; i++) {
		struct graph_node *node = hold_node(graph, &graph->holds[i]);

		node->edges[0] = task_node(graph, graph->holds[i].task);
		if (i && graph->holds[i - 1].lock == graph->holds[i].lock)
			node[-1].edges[1] = node;
	}
}

/*
 * Set the group of each node that @node leads to. This is Tarjan's search for strongly connected
 * components, without recursion, as a chain can be as long as there are tasks.
 */
static void find_cycles(struct graph_node *node)
{
	struct graph_node *stack = node, *next;
	size_t order = 1;

	node->order = node->low = order;
	while (node) {
		if (node->nr_followed < (int)ARRAY_SIZE(node->edges)) {
			next = node->edges[node->nr_followed++];
			if (next && !next->order) {
				next->order = next->low = ++order;
				next->parent = node;
				next->below = stack;
				node = stack = next;
			} else if (next && !next->group) {
				node->low = min(node->low, next->order);
			}
		} else if (node->low < node->order) {
			node->parent->low = min(node->parent->low, node->low);
			node = node->parent;
		} else {
			bool in_cycle = stack != node || node->edges[0] == node;

			for (; !node->group; stack = stack->below) {
				stack->group = node;
				stack->in_cycle = in_cycle;
			}
			node = node->parent;
		}
	}
}

/*
 * Of the holders of each lock, put first those that are least likely to let go: one in a deadlock
 * over this lock, one in another deadlock, and then one that is not running.
 */
static void rank_holds(struct stall_graph *graph)
{
	for (size_t i = 0; i < graph->nr_holds; i++) {
		struct listed_hold *hold = &graph->holds[i];
		const struct graph_node *node = task_node(graph, hold->task);

		if (node->in_cycle)
			hold->rank = node->group == hold_node(graph, hold)->group ? 0 : 1;
		else
			hold->rank = hold->task->dump->head.state == STALL_RUNNING ? 3 : 2;
	}
	qsort(graph->holds, graph->nr_holds, sizeof(*graph->holds), by_lock);
}

static int list_holds(struct stall_graph *graph)
{
	size_t nr = 0;

	for_each_snapshot_task(task, graph->snapshot)
		nr += task->dump->nr_holds;
	graph->holds = calloc(nr + 1, sizeof(*graph->holds));
	if (!graph->holds)
		return -ENOMEM;
	for_each_snapshot_task(task, graph->snapshot) {
		for (int i = 0; i < task->dump->nr_holds; i++) {
			const struct lock_sample_hold *hold = &task->dump->holds[i];

			/* The spinlock that a semaphore starts with has its address. */
			if (hold->hold != LOCK_RAW_SPINLOCK)
				graph->holds[graph->nr_holds++] = (struct listed_hold){
					.lock = hold->lock, .hold = hold->hold, .task = task,
				};
		}
	}
	qsort(graph->holds, graph->nr_holds, sizeof(*graph->holds), by_lock);
	return 0;
}

/* Return 0 or -ENOMEM. Either way, call stall_graph__exit(). */
int stall_graph__init(struct stall_graph *graph, const struct lock_snapshot *snapshot,
		      struct lock_namer *namer)
{
	size_t nr_running = 0;

	*graph = (struct stall_graph){ .snapshot = snapshot, .namer = namer };
	if (list_holds(graph))
		return -ENOMEM;
	graph->nodes = calloc(snapshot->nr_tasks + graph->nr_holds + 1, sizeof(*graph->nodes));
	graph->running = calloc(snapshot->nr_tasks + 1, sizeof(*graph->running));
	if (!graph->nodes || !graph->running)
		return -ENOMEM;

	add_edges(graph);
	for_each_snapshot_task(task, snapshot) {
		if (!task_node(graph, task)->order)
			find_cycles(task_node(graph, task));
		if (task->dump->head.state == STALL_RUNNING && !task->dump->head.is_perf)
			graph->running[nr_running++] = task;
	}
	rank_holds(graph);
	return 0;
}

/**
 * struct chain - the making of one stall
 * @graph: of the snapshot
 * @stall: that is being made
 * @waiters: the tasks from the stall's waiter down to the present one
 * @depth: of @waiters
 * @nr_waits: how many have been followed
 */
struct chain {
	struct stall_graph *graph;
	struct stall *stall;
	const struct snapshot_task *waiters[STALL_MAX_DEPTH];
	int depth;
	int nr_waits;
};

static void name_task(struct chain *chain, struct lock_task *out, const struct snapshot_task *task)
{
	struct stall_frames frames = {};

	memcpy(frames.kernel, task->dump->frames, sizeof(frames.kernel));
	lock_task__name(out, &chain->stall->memory, chain->graph->namer, &task->dump->head.task);
	stall_stack__name(out, chain->stall, chain->graph->namer, &frames,
			  task->lock ? STACK_OF_WAITER : 0);
}

static struct lock_task *new_task(struct chain *chain, const struct snapshot_task *task)
{
	struct lock_task *out = task ? stall__alloc(chain->stall, sizeof(*out)) : NULL;

	if (out)
		name_task(chain, out, task);
	return out;
}

/* The task that has the CPU which @task is runnable on, or NULL. */
static const struct snapshot_task *find_rival(const struct stall_graph *graph,
					      const struct snapshot_task *task)
{
	for (const struct snapshot_task **other = graph->running; *other; other++) {
		if ((*other)->dump->cpu == task->dump->cpu)
			return *other;
	}
	return NULL;
}

static void describe_wait(struct chain *chain, struct stall_wait *out,
			  const struct snapshot_task *waiter);

static struct stall_holder *describe_holder(struct chain *chain, const struct snapshot_task *task,
					    enum stall_role role)
{
	struct stall_holder *holder = stall__new_holder(chain->stall, role);

	if (!holder)
		return NULL;
	name_task(chain, &holder->task, task);
	holder->state = task->dump->head.state;
	if (holder->state == STALL_RUNNABLE)
		holder->preempted_by = new_task(chain, find_rival(chain->graph, task));
	if (!snapshot_task__is_blocked(task))
		return holder;

	for (int i = 0; i < chain->depth; i++)
		holder->closes_cycle |= chain->waiters[i] == task;
	if (!holder->closes_cycle)
		holder->waiting_for = stall__alloc(chain->stall, sizeof(*holder->waiting_for));
	if (holder->waiting_for)
		describe_wait(chain, holder->waiting_for, task);
	return holder;
}

/* Give @out the @holders of @lock. Return false if some are left out. */
static bool add_holders(struct chain *chain, struct stall_wait *out,
			const struct snapshot_lock *lock, const struct holders *holders)
{
	struct stall_holder **link = &out->holders;
	size_t nr = holders->nr;

	if (nr > MAX_REPEATED) {
		if (chain->depth > 1 || holders->listed->all_named)
			nr = MAX_REPEATED;
		else
			holders->listed->all_named = true;
	}
	for (size_t i = 0; i < nr; i++) {
		bool reads = !holders->named && holders->listed[i].hold >= LOCK_READ_BIT;
		const struct snapshot_task *task = nth_holder(holders, i);

		/* A reader can have the lock more than once. */
		if (i && task == nth_holder(holders, i - 1))
			continue;
		*link = describe_holder(chain, task, reads ? ROLE_READER : holders->role);
		if (!*link)
			break;
		if (reads && lock->state.readers)
			(*link)->readers = lock->state.readers;
		link = &(*link)->next;
	}
	return nr == holders->nr;
}

static enum lock_mode mode_of(const struct snapshot_task *waiter)
{
	return waiter->function ? waiter->function->mode : LOCK_MODE_WRITE;
}

static enum stall_role why_unknown(const struct stall_graph *graph,
				   const struct snapshot_lock *lock)
{
	if (holder_is_task(lock->state.holder))
		return lock_snapshot__task(graph->snapshot, lock->state.holder) ? ROLE_EXITED :
										  ROLE_NOT_LISTED;
	if (lock->state.holder == HOLDER_READERS)
		return ROLE_STILL_READ;
	return lock->state.holder == HOLDER_UNRECORDED ? ROLE_STILL_HELD : ROLE_UNSEEN;
}

static void describe_wait(struct chain *chain, struct stall_wait *out,
			  const struct snapshot_task *waiter)
{
	const struct stall_graph *graph = chain->graph;
	const struct snapshot_lock *lock = waiter->lock;
	const struct snapshot_task *writer = NULL;
	struct holders holders = holders_of(graph, lock);
	enum lock_mode mode = mode_of(waiter);
	bool whole;

	named_lock__set_kind(&out->lock, graph->namer->rt, lock->kind, mode);
	stall_lock__name(&out->lock, chain->stall, graph->namer, &lock->name, waiter->dump->frames);
	out->ns = out->unknown_ns = out->why = LOCK_UNKNOWN;
	if (chain->depth == STALL_MAX_DEPTH - 1 || chain->nr_waits++ > MAX_WAITS) {
		out->why = STALL_TOO_DEEP;
		return;
	}

	/* A writer that waits for the readers keeps others out, but the readers hold the lock. */
	if (holders.named && holders.named != waiter && snapshot_task__is_blocked(holders.named) &&
	    holders.named->lock->key == (lock->address | STALL_KEY_READERS)) {
		writer = holders.named;
		lock = writer->lock;
		holders = holders_of(graph, lock);
	} else if (lock->queue == QUEUE_RWSEM && mode == LOCK_MODE_READ &&
		   lock->state.holder == HOLDER_READERS) {
		writer = living_task(graph, lock->first_waiter);
	}
	if (writer && mode_of(writer) == LOCK_MODE_WRITE)
		out->behind = new_task(chain, writer);

	chain->waiters[chain->depth++] = waiter;
	whole = add_holders(chain, out, lock, &holders);
	chain->depth--;

	/* The tracker does not list a reader that took the lock before it was turned on. */
	if (!holders.nr || holders.nr < lock->state.readers)
		out->why = why_unknown(graph, lock);
	if (!whole)
		out->why = STALL_TOO_MANY;
	if (!holders.nr)
		out->hint = new_task(chain, living_task(graph, lock->hint));
}

/* The stall of @task, which is blocked; or NULL if memory runs out. */
struct stall *stall_graph__stall(struct stall_graph *graph, const struct snapshot_task *task)
{
	struct stall *stall = stall__new();
	struct chain chain = { .graph = graph, .stall = stall };

	if (!stall)
		return NULL;
	stall->start_ns = LOCK_UNKNOWN;
	stall->flags = WAIT_ONGOING;
	stall->deadlock = task_node(graph, task)->in_cycle;
	stall->cpu = task->dump->cpu;
	name_task(&chain, &stall->waiter, task);
	describe_wait(&chain, &stall->wait, task);
	if (!stall->memory.out_of_memory)
		return stall;
	stall__delete(stall);
	return NULL;
}

void stall_graph__exit(struct stall_graph *graph)
{
	free(graph->holds);
	free(graph->nodes);
	free(graph->running);
}
