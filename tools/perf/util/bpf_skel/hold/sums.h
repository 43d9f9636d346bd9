/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf lock hold --exact: what happens at the end of each hold. Most holds are added up in their
 * CPU's struct hold_cpu. One goes to user space alone if it is long, is one of the longest of its
 * name, or has been in an event, so that user space can put the two together.
 *
 * This runs in any context, and under the lock that is being released. It takes no lock.
 */
#ifndef PERF_BPF_SKEL_HOLD_SUMS_H
#define PERF_BPF_SKEL_HOLD_SUMS_H

#include "../lock/source-tracker.h"
#include "state.h"

#define HOLD_ENTRY(lock, hold)	TRACKER_ENTRY(lock, hold)
#define HOLD_ENTRY_HOLD(entry)	((entry) % LOCK_NR_HOLDS)
#define HOLD_ENTRY_LOCK(entry)	((__u64)((__s64)(entry) >> 5) << 2)

/* These are in the state of a struct hold_cpu. Every CPU here is little-endian. */
#define CPU_IS_WATCHED		(1ULL << 48)
#define CPU_IS_BUSY		(1ULL << 56)
#define MAX_LIMIT		(HOLD_TABLE_NS - 1)
/* A name is in one of this many rows, from the one that it hashes to. */
#define ROW_CHOICES		8
#define ROW_IGNORED		0
#define NO_ROW			HOLD_ROWS
/* A hold that has no row cannot be known to be one of the longest. From this on, it may be. */
#define WORTH_A_STACK_NS	50000

/* The arguments of the kernel's tracepoint lock_hold_end_tp; see hold_ended_slowly(). */
struct hold_end {
	__u64 entry;
	__u64 start;
	__u64 ns;
};

/* The same, with where the lock was acquired, or 0. */
struct hold_whole {
	__u64 entry;
	__u64 start;
	__u64 ns;
	__u64 ip;
};

/* @cpu is this one, and @task is or is about to be its current task. */
static __always_inline void follow_task(struct hold_cpu *cpu, __u64 task)
{
	cpu->watched = hold_is_watched(task, bpf_get_smp_processor_id());
	if (hold_config.by == HOLD_BY_THREAD)
		cpu->group = (task + task_at(task)->start_time) * GOLDEN_RATIO_64;
	if (hold_config.by == HOLD_BY_CGROUP)
		cpu->group = follow(cgroup_at(cgroup_of(task))->kn)->id * GOLDEN_RATIO_64;
	cpu->group_hash = cpu->group >> 32;
}

/* @cpu plus so many @bytes. Left to itself, clang would spend two more instructions on that. */
static __always_inline void *at_offset(struct hold_cpu *cpu, __u64 bytes)
{
	asm ("%0 += %1" : "+r" (bytes) : "r" (cpu));
	return (void *)bytes;
}

static __always_inline struct hold_alias *alias_of(struct hold_cpu *cpu, __u64 entry)
{
	__u64 index = (__u32)entry * 0x61c88647U >> (32 - HOLD_ALIAS_BITS);

	return at_offset(cpu, index * sizeof(struct hold_alias)) +
	       offsetof(struct hold_cpu, aliases);
}

static __always_inline struct hold_cpu_row *row_at(struct hold_cpu *cpu, __u64 index)
{
	return &cpu->rows[index % HOLD_ROWS];
}

/* The index of the row that @alias leads to. */
static __always_inline __u64 row_index(struct hold_alias *alias)
{
	return (alias->row_at - offsetof(struct hold_cpu, rows)) / sizeof(struct hold_cpu_row);
}

/* What the check of @alias must be. add_quickly() matches it only if @cpu is watched and free. */
static __always_inline __u64 check_of(struct hold_cpu *cpu, struct hold_alias *alias)
{
	return read_u64(alias->check_at) ^ row_at(cpu, row_index(alias))->serial ^
	       (cpu->group_hash | CPU_IS_WATCHED);
}

/* @ns is less than HOLD_SHORT_NS. A hold of 2^8 times the length is 8 powers of two further on. */
static __always_inline void add_to_sums(struct hold_sums *sums, __u64 ns)
{
	__u64 shift = ns < HOLD_TABLE_NS ? 0 : 8;
	__u64 bucket = hold_config.buckets[(ns >> shift) / 4 % sizeof(hold_config.buckets)];

	sums->total += ns;
	sums->buckets[(bucket + (shift << HOLD_BUCKET_BITS)) % HOLD_SHORT_BUCKETS]++;
}

static __always_inline bool has_holds(struct hold_sums *sums)
{
	return sums->total || sums->buckets[0];
}

/*
 * Put in @event, which ends a hold of another @task, the sleep of that task that has not been sent.
 */
static __always_inline void add_unsent_sleep(struct hold_event *event, __u64 task)
{
	struct hold_sleepers *sleepers = sleepers_of(task);
	__u64 at = hold_find_sleeper(task), since;

	if (!sleepers || at >= HOLD_SLEEPER_CHOICES)
		return;
	since = ONCE(sleepers->slots[at].since);
	if (!since || sleepers->slots[at].switches != switches_of(task))
		return;
	event->ns = time_since(since, event->time);
	if (!(since & SINCE_WAS_SENT))
		event->flags |= sleepers->slots[at].flags;
}

/* Beside the flags of an event, for the function below. */
#define WITH_STACK		0x100

/* Send one hold of @task that has ended, if the user has asked for its lock. */
__noinline int hold_send_end(struct hold_whole *hold, __u64 task, __u32 flags)
{
	__u64 nr_frames = flags & WITH_STACK ? HOLD_MAX_FRAMES : 0, position;
	__u64 now = bpf_ktime_get_ns();
	struct hold_event *event;
	struct hold_lock lock = {};
	void *frames;

	if (!hold || !hold_identify(&lock, HOLD_ENTRY_HOLD(hold->entry),
				    HOLD_ENTRY_LOCK(hold->entry), hold->ip))
		return 0;
	lock.time = (struct lock_sample_time){ hold->start, hold->ns };
	tell_instance(&lock);
	event = start_record(HOLD_RECORD_END, event_size(1, nr_frames), &position);
	if (!event)
		return 0;
	frames = fill_event(event, task, now, &lock, 1, nr_frames);
	event->flags = flags & ~WITH_STACK;
	if (flags & HOLD_EVENT_FOREIGN)
		add_unsent_sleep(event, task);
	if (flags & WITH_STACK)
		bpf_get_task_stack(bpf_get_current_task_btf(), frames,
				   HOLD_MAX_FRAMES * sizeof(__u64), 0);
	finish_record(event, position);
	return 0;
}

static __always_inline bool same_instance(struct hold_lock *a, struct hold_lock *b)
{
	__u64 *one = (void *)&a->instance, *other = (void *)&b->instance, difference = 0;

#pragma unroll
	for (int i = 0; i < sizeof(a->instance) / sizeof(*one); i++)
		difference |= one[i] ^ other[i];
	return !difference;
}

static __always_inline bool has_name(struct hold_cpu_row *row, struct hold_lock *lock, __u64 group)
{
	struct hold_lock *own = &row->sums.lock;

	return own->addr == lock->addr && own->cache == lock->cache &&
	       own->offset == lock->offset && own->hold == lock->hold &&
	       own->class == lock->class && own->namesake == lock->namesake &&
	       row->group == group &&
	       (hold_config.by != HOLD_BY_INSTANCE || same_instance(own, lock));
}

static __always_inline void forget_longest(struct hold_cpu_row *row)
{
	__builtin_memset(row->longest, 0, sizeof(row->longest));
	row->limit = 0;
}

struct row_search {
	struct hold_cpu *cpu;
	struct hold_lock *lock;
	__u64 first;
	__u64 found;
	__u64 idle;
};

static long row_step(__u64 i, struct row_search *search)
{
	struct hold_cpu_row *row = row_at(search->cpu, search->first + i);

	if (has_name(row, search->lock, search->cpu->group)) {
		search->found = search->first + i;
		return 1;
	}
	/* Prefer a row that has never had a name. */
	if (!row->claimed && !has_holds(&row->sums) && (search->idle == NO_ROW || !row->serial))
		search->idle = search->first + i;
	return !row->serial;
}

/*
 * The index of this CPU's row for the name of @lock. If there is none, claim one, or give NO_ROW.
 */
__noinline __u64 hold_find_row(struct hold_lock *lock)
{
	struct row_search search = { get_hold_cpu(), lock, .found = NO_ROW, .idle = NO_ROW };
	struct hold_cpu_row *row;
	__u64 hash;

	if (!search.cpu || !lock)
		return NO_ROW;
	if (hold_config.by == HOLD_BY_INSTANCE)
		tell_instance(lock);
	else if (lock->class || lock->cache || (lock->namesake && !hold_config.by_address))
		lock->addr = 0;
	hash = lock->addr + lock->cache + search.cpu->group + (lock->namesake << 28) +
	       (((lock->offset * LOCK_NR_CLASSES) + lock->class) << 8) + lock->hold;
	search.first = 1 + (hash * GOLDEN_RATIO_64 >> 32) % (HOLD_ROWS - ROW_CHOICES);
	bpf_loop(ROW_CHOICES, row_step, &search, 0);
	if (search.found != NO_ROW || search.idle == NO_ROW)
		return search.found;

	row = row_at(search.cpu, search.idle);
	row->serial = (row->serial + search.idle) * GOLDEN_RATIO_64 | 1;
	row->claimed = true;
	row->group = search.cpu->group;
	row->sums.lock = *lock;
	describe_task(&row->sums.task, bpf_get_current_task());
	forget_longest(row);
	return search.idle;
}

/*
 * What stands for the holds of @entry that begin at @ip, if their lock is called after that. It is
 * never an entry, whose top bit is set, so add_quickly() does not find it.
 */
static __always_inline __u64 alias_key(__u64 entry, __u64 ip)
{
	return (entry ^ ip * GOLDEN_RATIO_64) >> 1;
}

/* The row that @key is an alias of, or NO_ROW. @time is what was added to the alias's check. */
static __always_inline __u64 follow_alias(struct hold_cpu *cpu, __u64 key, __u64 time)
{
	struct hold_alias *alias = alias_of(cpu, key);

	if (alias->entry != key || alias->check != check_of(cpu, alias) + time)
		return NO_ROW;
	return row_index(alias);
}

/* Is a hold of @lock, which hold_identify() has filled in, called after where it was acquired? */
static __always_inline bool goes_by_function(struct hold_lock *lock)
{
	return lock->addr && !lock->member && !lock->class && !is_static(lock->addr) &&
	       (lock_sources.tracker.terms ? tracker_has_ips() : lock_query.ips_below);
}

/* The word that has proved which struct @lock is in, or else the one that tells its slab cache. */
static __always_inline __u64 word_to_check(struct hold_cpu *cpu, struct lock_member *member,
					   __u64 lock)
{
	union lock_member_cell *cell = member && member->nr_tests ? cell_at(member->tests) : NULL;
	__u64 page;

	if (member && cell)
		return lock - member->offset + cell->test.left.offsets[0];
	page = head_page_of(NULL, &lock_layouts.slabs, lock);
	return page ? page + lock_layouts.slabs.slab_cache : as_number((__u64)&cpu->zero);
}

/* The index of this CPU's row for a hold of @entry from @ip, or ROW_IGNORED or NO_ROW. */
__noinline __u64 hold_row_of(__u64 entry, __u64 ip)
{
	struct hold_cpu *cpu = get_hold_cpu();
	__u64 addr = HOLD_ENTRY_LOCK(entry), time = bpf_jiffies64(), index;
	struct lock_member *member;
	struct hold_lock lock = {};
	struct hold_alias *alias;
	bool wanted, by_function;

	if (!cpu)
		return ROW_IGNORED;
	index = follow_alias(cpu, entry, 0);
	if (index == NO_ROW)
		index = follow_alias(cpu, alias_key(entry, ip), time);
	if (index != NO_ROW)
		return index;
	wanted = hold_identify(&lock, HOLD_ENTRY_HOLD(entry), addr, ip);
	by_function = goes_by_function(&lock);
	index = wanted ? hold_find_row(&lock) : ROW_IGNORED;
	member = member_at(lock.member);
	/* The same inode or mm_struct can be another file's or process's at its next hold. */
	if (index == NO_ROW ||
	    (hold_config.by == HOLD_BY_INSTANCE && index != ROW_IGNORED && member &&
	     (member->instance == LOCK_OF_FILE || member->instance == LOCK_OF_PROCESS)))
		return index;

	/* No one word shows that a struct still cannot be proved, so that is tried once a jiffy. */
	if (by_function)
		entry = alias_key(entry, ip);
	else
		time = 0;
	alias = alias_of(cpu, entry);
	alias->entry = entry;
	alias->row_at = offsetof(struct hold_cpu, rows) + index * sizeof(struct hold_cpu_row);
	alias->check_at = word_to_check(cpu, member, addr);
	alias->check = check_of(cpu, alias) + time;
	cpu->rows[ROW_IGNORED].limit = MAX_LIMIT;
	return index;
}

/* Return whether @ns is one of the longest holds of @row, and if so, keep it. */
static __always_inline bool keep_if_longest(struct hold_cpu_row *row, __u64 ns)
{
	__u64 *longest = row->longest, other;

	if (++ns <= longest[HOLD_LONGEST - 1])
		return false;
#pragma unroll
	for (int i = 0; i < HOLD_LONGEST; i++) {
		other = longest[i];
		longest[i] = ns > other ? ns : other;
		ns = ns > other ? other : ns;
	}
	other = longest[HOLD_LONGEST - 1];
	if (!hold_config.longer_than)
		row->limit = other < MAX_LIMIT ? other : MAX_LIMIT;
	return true;
}

/* Add up or send a hold of the current task. This CPU is marked busy. */
static __always_inline void add_hold(struct hold_cpu *cpu, struct hold_whole *hold)
{
	__u64 index = hold_row_of(hold->entry, hold->ip), ns = hold->ns;
	__u64 task = bpf_get_current_task();
	struct hold_cpu_row *row = row_at(cpu, index);

	if (index == ROW_IGNORED)
		return;
	if (index == NO_ROW)
		hold_send_end(hold, task, ns >= WORTH_A_STACK_NS ? WITH_STACK : 0);
	else if (keep_if_longest(row, ns))
		hold_send_end(hold, task, WITH_STACK);
	else if (ns >= HOLD_SHORT_NS || hold->start <= cpu->reported)
		hold_send_end(hold, task, 0);
	else
		add_to_sums(&row->sums, ns);
}

/**
 * hold_ended_slowly - a lock is being released, and add_quickly() has not dealt with that
 * @entry: its HOLD_ENTRY()
 * @start: as in struct lock_sample_time
 * @ns: the length of the hold
 * @holder: the task that acquired the lock; or 0, if that is the current one
 * @ip: where it did, or 0
 */
__noinline int hold_ended_slowly(__u64 entry, __u64 start, __u64 ns, __u64 holder, __u64 ip)
{
	struct hold_whole hold = { entry, start, ns, ip };
	struct hold_cpu *cpu = get_hold_cpu();
	__u64 task = bpf_get_current_task(), watched_ns;

	if (!cpu)
		return 0;
	if (holder && holder != task) {
		bool watched = hold_is_watched(holder, bpf_get_smp_processor_id());

		if (watched || (hold_config.some_cpus && hold_started))
			hold_send_end(&hold, holder,
				      HOLD_EVENT_FOREIGN | (watched ? 0 : HOLD_EVENT_UNWATCHED));
		return 0;
	}
	if (!cpu->watched) {
		if (start <= cpu->reported && (hold_config.some_cpus || hold_config.nr_cgroups) &&
		    hold_started)
			hold_send_end(&hold, task, HOLD_EVENT_UNWATCHED | WITH_STACK);
		return 0;
	}
	/* Of a hold that began before perf, only the part since then counts. */
	watched_ns = ns < HOLD_SHORT_NS ? ns : bpf_ktime_get_ns() - hold_started;
	if (ns < hold_config.longer_than) {
		if (start <= cpu->reported)
			hold_send_end(&hold, task, 0);
	} else if (hold_config.all_stacks ||
		   (hold_config.drawn_from && ns >= hold_config.drawn_from)) {
		hold_send_end(&hold, task, WITH_STACK);
	} else if (ONCE(cpu->busy) || ns > watched_ns) {
		hold_send_end(&hold, task, ns >= WORTH_A_STACK_NS ? WITH_STACK : 0);
	} else {
		ONCE(cpu->busy) = true;
		barrier();
		add_hold(cpu, &hold);
		barrier();
		ONCE(cpu->busy) = false;
	}
	return 0;
}

/*
 * Add a hold of the current task to its row if nothing else need be done, and return whether that
 * was so. Nearly every release ends here, so the order and the barriers are for the fewest
 * instructions: little is kept across read_u64(), which clang takes for a call.
 */
static __always_inline bool add_quickly(struct hold_cpu *cpu, const struct hold_end *end,
					__u64 busy)
{
	struct hold_alias *alias = alias_of(cpu, end->entry);
	struct hold_cpu_row *row;
	__u64 word, bytes, ns;

	if (alias->entry != end->entry || end->start <= cpu->reported)
		return false;
	word = read_u64(alias->check_at);
	bytes = alias->row_at;
	if (bytes > offsetof(struct hold_cpu, rows[HOLD_ROWS - 1]))
		return false;
	row = at_offset(cpu, bytes);
	ns = end->ns;
	if ((word ^ row->serial ^ cpu->state ^ busy) != alias->check || ns >= row->limit)
		return false;
	row->sums.total += ns;
	barrier_var(ns);
	row->sums.buckets[hold_config.buckets[ns / 4]]++;
	return true;
}

/*
 * A hold of the current task has come to its @end. A hook gives the @ip where that began, and
 * another hook can interrupt it. The tracker's program gives NULL, and has interrupts off.
 */
static __always_inline void hold_ended(const struct hold_end *end, const __u64 *ip)
{
	struct hold_cpu *cpu = cpu_at(bpf_get_smp_processor_id());
	bool added = false;

	if (!cpu)
		return;
	if (!ip) {
		added = add_quickly(cpu, end, 0);
	} else if (cpu->watched && end->ns >= hold_config.longer_than && !ONCE(cpu->busy)) {
		/* A task that is preempted here sends all holds of this CPU the slow way. */
		ONCE(cpu->busy) = true;
		barrier();
		added = add_quickly(cpu, end, CPU_IS_BUSY);
		barrier();
		ONCE(cpu->busy) = false;
	}
	if (__builtin_expect(added, true))
		return;
	barrier();
	if (end->start <= cpu->reported || (cpu->watched && end->ns >= hold_config.longer_than))
		hold_ended_slowly(end->entry, end->start, end->ns, 0,
				  ip ? *ip : tracker_ended_ip());
}

#endif /* PERF_BPF_SKEL_HOLD_SUMS_H */
