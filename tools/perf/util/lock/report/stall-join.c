// SPDX-License-Identifier: GPL-2.0
/*
 * Shares a wait out among the turns that its lock had meanwhile. Where the holder of a turn was
 * itself waiting, that wait is shared out in the same way, and so on down the chain.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "util/lock/source/snapshot.h"

#include "stall-join.h"

/* Two CPUs can send a queue's turns at once, so this many can be out of order. */
#define MAX_DISORDER	64
/* The most waits of holders that one stall follows. */
#define MAX_WAITS	128
/* The most holders that one wait names. */
#define MAX_HOLDERS	256

/**
 * struct chain - the making of one stall
 * @maker: see stall-holder.h
 * @join: has the records
 * @waiters: the ids of the tasks from the stall's waiter down to the present one
 * @depth: of @waiters
 * @nr_waits: how many have been followed
 * @stuck_at: the time at which all of @waiters were still waiting; 0 if any has stopped
 */
struct chain {
	struct stall_maker maker;
	const struct stall_join *join;
	s64 waiters[STALL_MAX_DEPTH];
	int depth;
	int nr_waits;
	u64 stuck_at;
};

/**
 * struct shares - how one or more waits of a task for one lock are shared out
 * @all: the parts for which a holder is known
 * @nr: of @all
 * @room: in @all
 * @unknown: the time for which none is, by the reason
 * @behind: the writer that was queued first, while readers held the lock
 */
struct shares {
	struct stall_share *all;
	size_t nr;
	size_t room;
	u64 unknown[STALL_NR_ROLES];
	struct lock_task_record behind;
};

/* The @nr shares from @first, which one task had in one role, and which add up to @ns. */
struct task_shares {
	const struct stall_share *first;
	size_t nr;
	u64 ns;
};

static struct stall_period period_of(const struct stall_wait_record *wait)
{
	return (struct stall_period){ wait->start, wait->end };
}

static void add_share(struct chain *chain, struct shares *shares, struct stall_period period,
		      const struct stall_turn_record *turn)
{
	struct stall_share *all = shares->all;

	if (period.end == period.start)
		return;
	if (shares->nr == shares->room) {
		all = reallocarray(all, 2 * shares->room + 8, sizeof(*all));
		chain->maker.stall->memory.out_of_memory |= !all;
		if (!all)
			return;
		shares->all = all;
		shares->room = 2 * shares->room + 8;
	}
	all[shares->nr++] = (struct stall_share){ period, *turn };
}

/* Has the wait of @wait been sent again, with more of it, in a record with none of @flags? */
static bool is_outdated(const struct stall_join *join, const struct stall_wait_record *wait,
			int flags)
{
	const struct stall_wait_record *other;
	bool came_later = true;

	if (!(wait->flags & WAIT_ONGOING))
		return false;
	for_each_stall_record(other, &join->records, STALL_RECORD_WAIT,
			      lock_task_record__id(&wait->task)) {
		if (other->end < wait->start)
			break;
		came_later &= other != wait;
		if (other->start != wait->start || other->key != wait->key || other->flags & flags)
			continue;
		if (!(other->flags & WAIT_ONGOING) || other->end > wait->end ||
		    (other->end == wait->end && came_later))
			return true;
	}
	return false;
}

/* Like stall_records__earlier(), for the waits of the task @id that overlap @period. */
static const struct stall_wait_record *earlier_wait(const struct stall_join *join, s64 id,
						    struct stall_period period, u64 *number)
{
	const struct stall_wait_record *wait;

	while ((wait = stall_records__earlier(&join->records, STALL_RECORD_WAIT, id, number)) &&
	       wait->end > period.start) {
		if (wait->start < period.end && !is_outdated(join, wait, 0))
			return wait;
	}
	return NULL;
}

/* Set @wait to each wait of the task @id that overlaps @period, the latest first. */
#define for_each_wait_in(wait, join, id, period) \
	for (u64 __number = 0; (wait = earlier_wait(join, id, period, &__number));)

static void share_out(struct chain *chain, struct shares *shares,
		      const struct stall_wait_record *wait, struct stall_period period);

/*
 * The writer of a percpu-rwsem, or of PREEMPT_RT's rwsem or rwlock, keeps the others out while it
 * still waits for the readers. For that part of its @turn, the readers are the holders.
 */
static void share_turn(struct chain *chain, struct shares *shares,
		       const struct stall_wait_record *wait, const struct stall_turn_record *turn,
		       struct stall_period period)
{
	u64 lock = wait->queue == QUEUE_RT_MUTEX ? wait->outer.at.addr : wait->lock.at.addr;
	struct stall_period readers = { period.start, period.start };
	const struct stall_wait_record *writer;

	if (wait->queue == QUEUE_RT_MUTEX || wait->queue == QUEUE_PERCPU_RWSEM) {
		for_each_wait_in(writer, chain->join, lock_task_record__id(&turn->task), period) {
			if (writer->key != (lock | STALL_KEY_READERS))
				continue;
			readers = stall_period__clip(period, period_of(writer));
			shares->behind = writer->task;
			share_out(chain, shares, writer, readers);
			break;
		}
	}
	add_share(chain, shares, (struct stall_period){ period.start, readers.start }, turn);
	add_share(chain, shares, (struct stall_period){ readers.end, period.end }, turn);
}

static int by_start(const void *left, const void *right)
{
	const struct stall_turn_record *a = &((const struct stall_share *)left)->turn;
	const struct stall_turn_record *b = &((const struct stall_share *)right)->turn;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end < b->end) - (a->end > b->end);
}

/* Set @turns to those of the queue @key that overlap @period, earliest first. */
static void list_turns(struct chain *chain, struct shares *turns, u64 key,
		       struct stall_period period)
{
	const struct stall_turn_record *turn;
	int too_early = 0;

	for_each_stall_record(turn, &chain->join->records, STALL_RECORD_TURN, key) {
		struct stall_period whole = { turn->start, turn->end };

		if (turn->end <= period.start && ++too_early > MAX_DISORDER)
			break;
		add_share(chain, turns, stall_period__clip(period, whole), turn);
	}
	if (turns->nr)
		qsort(turns->all, turns->nr, sizeof(*turns->all), by_start);
}

static bool got_lock(const struct stall_wait_record *wait)
{
	return !(wait->flags & (WAIT_FAILED | WAIT_ONGOING));
}

/* Has the lock been given to the waiter when it is woken? If not, it has to try for it. */
static bool wake_up_grants(const struct stall_wait_record *wait)
{
	if (!got_lock(wait))
		return false;
	if (wait->queue == QUEUE_RWSEM)
		return wait->flags & WAIT_READ;
	return wait->queue != QUEUE_MUTEX && wait->queue != QUEUE_RT_MUTEX;
}

/* Share out the @period of @wait. */
static void share_out(struct chain *chain, struct shares *shares,
		      const struct stall_wait_record *wait, struct stall_period period)
{
	bool spins = wait->queue == QUEUE_SPINLOCK || wait->queue == QUEUE_RWLOCK;
	enum stall_role unseen = spins ? ROLE_SPINS : ROLE_UNSEEN;
	struct shares turns = {};

	/* From its wake-up on, such a waiter has waited only for a CPU. */
	if (wake_up_grants(wait)) {
		struct stall_period woken = { wait->woken, wait->end };
		struct stall_turn_record own = {
			.task = wait->task, .role = ROLE_WOKEN,
			.start = woken.start, .end = woken.end,
		};

		own.ns[STALL_THROTTLED] = wait->throttled;
		own.ns[STALL_RUNNABLE] = wait->ran - wait->woken - wait->throttled;
		own.ns[STALL_RUNNING] = wait->end - wait->ran;
		add_share(chain, shares, stall_period__clip(period, woken), &own);
		period = stall_period__clip(period, (struct stall_period){ 0, own.start });
	}

	list_turns(chain, &turns, wait->key, period);
	for (struct stall_share *share = turns.all; share != turns.all + turns.nr; share++) {
		struct stall_period part = stall_period__clip(share->period, period);
		struct stall_turn_record *turn = &share->turn;
		bool own = turn->task.address == wait->task.address;

		shares->unknown[unseen] += part.start - period.start;
		period.start = part.end;
		/* A mutex is handed over by making its waiter the owner. */
		if (own && turn->start > wait->start)
			turn->role = ROLE_WOKEN;
		/* A task that got the lock did not hold it yet: its release was noticed late. */
		if (own && turn->start <= wait->start && got_lock(wait))
			shares->unknown[unseen] += part.end - part.start;
		else if (turn->task.address)
			share_turn(chain, shares, wait, turn, part);
		else
			shares->unknown[turn->role % STALL_NR_ROLES] += part.end - part.start;
	}
	shares->unknown[unseen] += period.end - period.start;
	free(turns.all);
}

/* A reader waits for readers only because a writer is queued first. Find that writer's record. */
static const struct lock_task_record *find_writer(const struct stall_join *join,
						   const struct stall_wait_record *reader)
{
	const struct stall_wait_record *wait, *first = NULL;

	for (u64 number = join->records.rings[STALL_RECORD_WAIT].nr;
	     (wait = stall_records__at(&join->records, STALL_RECORD_WAIT, number)); number--) {
		if (wait->end < reader->start)
			break;
		if (wait->key == reader->key && !(wait->flags & WAIT_READ) &&
		    wait->start <= reader->start && (!first || wait->start < first->start))
			first = wait;
	}
	return first ? &first->task : NULL;
}

/* The kind of lock that the lock functions on the stack of @wait are for, or LOCK_UNKNOWN. */
static int kind_by_stack(const struct chain *chain, const struct stall_wait_record *wait)
{
	const struct lock_snapshot *snapshot = chain->join->snapshot;
	struct lock_namer *namer = chain->maker.namer;
	const struct wait_function *function;
	const struct snapshot_task *task;
	int kind = LOCK_UNKNOWN;

	/* The stack trace of another task leaves those functions out. */
	if (wait->flags & WAIT_ONGOING) {
		task = snapshot ? lock_snapshot__task(snapshot, wait->task.address) : NULL;
		return task && task->lock && task->lock->key == wait->key ? task->lock->kind : kind;
	}
	for (int i = 0; i < STALL_KERNEL_FRAMES && wait->frames.kernel[i]; i++) {
		function = wait_function__find(namer->function(namer, wait->frames.kernel[i] - 1));
		if (!function)
			break;
		kind = function->kind >= 0 ? function->kind : kind;
	}
	return kind;
}

static int kind_of(const struct chain *chain, const struct stall_wait_record *wait)
{
	int shared = wait->flags & WAIT_RTLOCK ? LOCK_RWLOCK : LOCK_RWSEM, kind;

	switch (wait->queue) {
	case QUEUE_MUTEX:
		return LOCK_MUTEX;
	case QUEUE_RWSEM:
	case QUEUE_RT_READERS:
		return shared;
	case QUEUE_PERCPU_RWSEM:
	case QUEUE_PERCPU_READERS:
		return LOCK_PERCPU_RWSEM;
	case QUEUE_FUTEX:
	case QUEUE_PI_FUTEX:
		return LOCK_PTHREAD_MUTEX;
	case QUEUE_SPINLOCK:
		return LOCK_RAW_SPINLOCK;
	case QUEUE_RWLOCK:
		return LOCK_RWLOCK;
	case QUEUE_SEMAPHORE:
		/* bcachefs traces its own locks in the same way. */
		if (wait->flags & WAIT_ONGOING && !chain->join->snapshot)
			return LOCK_SEMAPHORE;
		return kind_by_stack(chain, wait);
	default:
		if (!chain->maker.namer->rt)
			return LOCK_RT_MUTEX;
		kind = wait->flags & WAIT_READ ? LOCK_RWSEM : kind_by_stack(chain, wait);
		if (kind == LOCK_RWSEM || kind == LOCK_RWLOCK)
			return shared;
		return wait->flags & WAIT_RTLOCK ? LOCK_RT_SPINLOCK : kind;
	}
}

static void name_lock(struct chain *chain, struct named_lock *lock,
		      const struct stall_wait_record *wait)
{
	int kind = kind_of(chain, wait);
	bool outer = wait->queue == QUEUE_RT_MUTEX && (kind == LOCK_RWSEM || kind == LOCK_RWLOCK);

	named_lock__set_kind(lock, chain->maker.namer->rt, kind,
			     wait->flags & WAIT_READ ? LOCK_MODE_READ : LOCK_MODE_WRITE);
	stall_lock__name(lock, chain->maker.stall, chain->maker.namer,
			 outer ? &wait->outer : &wait->lock, wait->frames.kernel);
}

static int compare_holders(const struct stall_share *a, const struct stall_share *b)
{
	s64 first = lock_task_record__id(&a->turn.task);
	s64 second = lock_task_record__id(&b->turn.task);

	if (first != second)
		return first < second ? -1 : 1;
	return (a->turn.role > b->turn.role) - (a->turn.role < b->turn.role);
}

static int by_time(const struct stall_share *a, const struct stall_share *b)
{
	return (a->period.start > b->period.start) - (a->period.start < b->period.start);
}

static int by_holder(const void *left, const void *right)
{
	return compare_holders(left, right) ?: by_time(left, right);
}

static int longest_first(const void *left, const void *right)
{
	const struct task_shares *a = left, *b = right;

	return a->ns != b->ns ? (a->ns < b->ns ? 1 : -1) : by_time(a->first, b->first);
}

/* Fill in @tasks, which has room for each of @shares, the longest first. Return their number. */
static size_t gather_shares(struct shares *shares, struct task_shares *tasks)
{
	size_t nr = 0;

	if (!shares->nr)
		return 0;
	qsort(shares->all, shares->nr, sizeof(*shares->all), by_holder);
	for (struct stall_share *share = shares->all; share < shares->all + shares->nr; share++) {
		if (!nr || compare_holders(share, share - 1))
			tasks[nr++].first = share;
		tasks[nr - 1].nr++;
		tasks[nr - 1].ns += share->period.end - share->period.start;
	}
	qsort(tasks, nr, sizeof(*tasks), longest_first);
	return nr;
}

static void follow_holder(struct chain *chain, struct stall_holder *holder,
			  const struct stall_share *shares, size_t nr);

/*
 * Give @out the holders that have @shares, and return the time of those that are left out. The
 * longest are followed first, so that the others cannot use up MAX_WAITS.
 */
static u64 add_holders(struct chain *chain, struct stall_wait *out, struct shares *shares)
{
	struct task_shares *tasks = calloc(shares->nr + 1, sizeof(*tasks));
	size_t nr = tasks ? gather_shares(shares, tasks) : 0;
	struct stall_holder **link = &out->holders;
	u64 left_out = 0;

	chain->maker.stall->memory.out_of_memory |= !tasks;
	for (size_t i = 0; i < nr; i++) {
		out->ns += tasks[i].ns;
		if (i < MAX_HOLDERS)
			*link = stall_holder__make(&chain->maker, tasks[i].first, tasks[i].nr);
		if (!*link) {
			left_out += tasks[i].ns;
			continue;
		}
		if ((*link)->role != ROLE_WOKEN)
			follow_holder(chain, *link, tasks[i].first, tasks[i].nr);
		link = &(*link)->next;
	}
	free(tasks);
	return left_out;
}

/* Fill in @out from @shares, and free those. @wait is one of the waits that they are of. */
static void describe_wait(struct chain *chain, struct stall_wait *out,
			  const struct stall_wait_record *wait, struct shares *shares)
{
	const struct lock_task_record *writer = shares->behind.address ? &shares->behind : NULL;
	bool read = shares->unknown[ROLE_STILL_READ];
	u64 most;

	name_lock(chain, &out->lock, wait);
	chain->waiters[chain->depth++] = lock_task_record__id(&wait->task);
	most = out->unknown_ns = add_holders(chain, out, shares);
	chain->depth--;

	out->why = most ? STALL_TOO_MANY : LOCK_UNKNOWN;
	for (int role = 0; role < STALL_NR_ROLES; role++) {
		out->ns += shares->unknown[role];
		out->unknown_ns += shares->unknown[role];
		if (shares->unknown[role] > most) {
			most = shares->unknown[role];
			out->why = role;
		}
	}

	for_each_stall_holder(holder, out)
		read |= holder->role == ROLE_READER;
	if (!writer && read && wait->flags & WAIT_READ)
		writer = find_writer(chain->join, wait);
	if (writer)
		out->behind = lock_task__new(chain->maker.stall, chain->maker.namer, writer);
	free(shares->all);
}

/* Of the waits that @holder had in its @shares, the one that took most of those; or NULL. */
static const struct stall_wait_record *longest_wait(struct chain *chain,
						    const struct stall_holder *holder,
						    const struct stall_share *shares, size_t nr)
{
	const struct stall_wait_record *wait, *longest = NULL;
	u64 most = 0;

	for (const struct stall_share *share = shares; share < shares + nr; share++) {
		for_each_wait_in(wait, chain->join, holder->task.id, share->period) {
			u64 ns = stall_period__overlap(share->period, period_of(wait));

			/* A waiter that was handed the lock holds it before its wait has ended. */
			if (wait->key == share->turn.key && got_lock(wait))
				continue;
			longest = ns > most ? wait : longest;
			most = max(ns, most);
		}
	}
	return longest;
}

/* Fill in what @holder is waiting for with its waits, in its @shares, for the lock of @longest. */
static void describe_inner_wait(struct chain *chain, struct stall_holder *holder,
				const struct stall_wait_record *longest,
				const struct stall_share *shares, size_t nr)
{
	bool follow = chain->depth < STALL_MAX_DEPTH - 1 && chain->nr_waits++ < MAX_WAITS;
	struct stall_wait *out = holder->waiting_for;
	const struct stall_wait_record *wait;
	struct shares inner = {};

	for (const struct stall_share *share = shares; share < shares + nr; share++) {
		for_each_wait_in(wait, chain->join, holder->task.id, share->period) {
			struct stall_period part = stall_period__clip(share->period,
								      period_of(wait));

			if (wait->key != longest->key)
				continue;
			stall_holder__add_span(holder, chain->maker.stall, SPAN_OF_WAIT, part.start,
					       part.end);
			if (follow)
				share_out(chain, &inner, wait, part);
			else
				out->ns += part.end - part.start;
		}
	}
	if (follow) {
		describe_wait(chain, out, longest, &inner);
		return;
	}
	name_lock(chain, &out->lock, longest);
	out->unknown_ns = out->ns;
	out->why = STALL_TOO_DEEP;
}

/* If @holder was waiting for a lock during its @shares, say who held that. */
static void follow_holder(struct chain *chain, struct stall_holder *holder,
			  const struct stall_share *shares, size_t nr)
{
	const struct stall_wait_record *longest = longest_wait(chain, holder, shares, nr);
	struct stall *stall = chain->maker.stall;
	u64 stuck_at = chain->stuck_at;

	if (!longest)
		return;
	/* A cycle is a deadlock only if each task still has its lock, and still waits. */
	if (longest->flags & WAIT_ONGOING && shares[nr - 1].period.end >= stuck_at)
		chain->stuck_at = min(stuck_at, (u64)longest->end);
	else
		chain->stuck_at = 0;
	stall->deadlock |= chain->stuck_at && holder->task.id == stall->waiter.id;

	for (int i = 0; i < chain->depth; i++)
		holder->closes_cycle |= chain->waiters[i] == holder->task.id;
	if (!holder->closes_cycle)
		holder->waiting_for = stall__alloc(stall, sizeof(*holder->waiting_for));
	if (holder->waiting_for)
		describe_inner_wait(chain, holder, longest, shares, nr);
	chain->stuck_at = stuck_at;

	/* The stack of the wait is the holder's only if that is where its time went. */
	if (!holder->task.stack.nr && (holder->closes_cycle || stall_holder__next_wait(holder)))
		stall_stack__name(&holder->task, stall, chain->maker.namer, &longest->frames,
				  chain->maker.stack_flags | STACK_OF_WAITER);
}

static struct stall *make_stall(const struct stall_join *join, const struct stall_wait_record *wait)
{
	bool in_user = wait->queue == QUEUE_FUTEX || wait->queue == QUEUE_PI_FUTEX;
	struct stall *stall = stall__new();
	struct chain chain = {
		.maker = { stall, &join->records, join->namer, in_user ? STACK_WITH_USER : 0 },
		.join = join,
		.stuck_at = wait->flags & WAIT_ONGOING ? wait->end : 0,
	};
	struct shares shares = {};

	if (!stall)
		return NULL;
	stall->start_ns = wait->start;
	stall->flags = wait->flags &
		       (WAIT_ONGOING | WAIT_FAILED | WAIT_IN_COMMAND | WAIT_IN_INTERRUPT |
			WAIT_SAMPLED);
	stall->cpu = wait->cpu;
	lock_task__name(&stall->waiter, &stall->memory, join->namer, &wait->task);
	stall_stack__name(&stall->waiter, stall, join->namer, &wait->frames,
			  chain.maker.stack_flags | STACK_OF_WAITER);
	share_out(&chain, &shares, wait, period_of(wait));
	describe_wait(&chain, &stall->wait, wait, &shares);
	if (!stall->memory.out_of_memory)
		return stall;
	stall__delete(stall);
	return NULL;
}

/* Pass to @fn the stall of each wait that has come since the last call. Return 0 or an error. */
int stall_join__flush(struct stall_join *join, stall_fn fn, void *arg)
{
	int err = 0;

	while (!err && join->nr_joined < join->records.rings[STALL_RECORD_WAIT].nr) {
		const struct stall_wait_record *wait;
		struct stall *stall;

		wait = stall_records__at(&join->records, STALL_RECORD_WAIT, ++join->nr_joined);
		join->nr_overwritten += !wait;
		if (!wait || wait->flags & WAIT_IN_CHAIN || is_outdated(join, wait, WAIT_IN_CHAIN))
			continue;
		stall = make_stall(join, wait);
		err = stall ? fn(arg, stall) : -ENOMEM;
	}
	return err;
}

/* Has there been a record of a wait that the task @id was in at @time, or later? */
bool stall_join__has_wait(const struct stall_join *join, s64 id, u64 time)
{
	u64 number = 0;
	const struct stall_wait_record *wait =
		stall_records__earlier(&join->records, STALL_RECORD_WAIT, id, &number);

	return wait && wait->end >= time;
}
