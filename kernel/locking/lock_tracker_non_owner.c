// SPDX-License-Identifier: GPL-2.0
/*
 * A non-owner hold is an acquisition of a lock that any task or interrupt may release, such as a
 * semaphore. It cannot be kept in the holder's list of locks, which other tasks must not write.
 *
 * The releaser knows only the lock, and a sample knows only the task. So each such hold takes a
 * slot in a global table that is hashed by the lock, and the holder has a link to that slot in
 * lock_tracker_list::links. The hold lasts while slot and link point to each other. A release by
 * another task touches only the slot, so it does not matter whether the holder still exists.
 *
 * Locks hash to different cache lines of the table, and no other shared data is written. All of
 * this runs in any context and takes no lock.
 */
#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/rwsem.h>
#include <linux/sched.h>
#include <linux/semaphore.h>

#include "lock_tracker_times.h"

/*
 * A link has the number of a slot in its high bits. Its low bits have the depth of the holder's
 * list at the acquisition, so that a sample can report the locks in nesting order.
 */
#define DEPTH_BITS	5
#define SLOT_BITS	11
#define NR_SLOTS	BIT(SLOT_BITS)
/* A lock's holds are within this many slots from the first that it hashes to. */
#define WINDOW		64
/* A lock hashes to the first of two slots, which make a cache line of 64 bytes. */
#define LINE_BITS	1

static_assert(!(LOCK_TRACKER_DEPTH >> DEPTH_BITS));

/**
 * struct hold_slot - one non-owner hold
 * @entry: the lock's LOCK_TRACKER_ENTRY(), or 0 while the slot is not valid; cleared by cmpxchg
 * @link: the address of the holder's link, or NULL while the slot is free; claimed by cmpxchg,
 *	  and never dereferenced, as the holder may have been freed
 * @holder: the task that has @link, which is never dereferenced either
 * @start: as in struct lock_tracker_list
 */
struct hold_slot {
	unsigned long entry;
	u16 *link;
	struct task_struct *holder;
	u64 start;
};

/* Slot 0 is never claimed, so that a link of 0 is free. */
static struct hold_slot slots[NR_SLOTS] ____cacheline_aligned;

static unsigned int slot_number(unsigned long entry, unsigned int i)
{
	return ((hash_long(entry, SLOT_BITS - LINE_BITS) << LINE_BITS) + i) % NR_SLOTS;
}

/* Follow @link, whose value is @to. Return the slot's entry, or 0 if that hold has ended. */
static unsigned long linked_entry(u16 *link, u16 to)
{
	struct hold_slot *slot = &slots[to >> DEPTH_BITS];
	/* Pairs with claim_slot(), so that the link below is no older than the entry. */
	unsigned long entry = to ? smp_load_acquire(&slot->entry) : 0;

	return entry && READ_ONCE(slot->link) == link ? entry : 0;
}

/* Free @slot if it still has @entry. Return whether it had. */
static bool end_slot(struct hold_slot *slot, unsigned long entry)
{
	if (cmpxchg(&slot->entry, entry, 0) != entry)
		return false;
	if (holds_are_timed())
		trace_non_owner_hold(entry, READ_ONCE(slot->start), READ_ONCE(slot->holder));
	/* Pairs with the cmpxchg in claim_slot(), after which the fields above are written. */
	smp_store_release(&slot->link, NULL);
	return true;
}

/*
 * Record a non-owner hold for the current task, whose list is @list. Return false if there is no
 * free link or slot. An interrupt that arrives before the link is written may pick the same link.
 * If the handler returns with its lock still held, its link is overwritten and samples miss it.
 */
static bool claim_slot(struct lock_tracker_list *list, unsigned long entry, u64 start,
		       unsigned long depth)
{
	u16 *link = list->links;

	while (linked_entry(link, READ_ONCE(*link))) {
		if (++link == list->links + LOCK_TRACKER_LINKS)
			return false;
	}
	for (int i = 0; i < WINDOW; i++) {
		unsigned int nr = slot_number(entry, i);

		if (!nr || READ_ONCE(slots[nr].link) || cmpxchg(&slots[nr].link, NULL, link))
			continue;
		WRITE_ONCE(slots[nr].holder, current);
		WRITE_ONCE(slots[nr].start, start);
		/* Pairs with linked_entry(). */
		smp_store_release(&slots[nr].entry, entry);
		/* Pairs with the address dependency in non_owner_hold_read(), on another CPU. */
		smp_store_release(link, nr << DEPTH_BITS | depth);
		return true;
	}
	return false;
}

/* End the hold that @link points to if it matches @entry. 0 matches any. */
static bool end_linked(u16 *link, unsigned long entry)
{
	u16 to = READ_ONCE(*link);
	unsigned long found = linked_entry(link, to);

	if (!found || (entry && found != entry))
		return false;
	WRITE_ONCE(*link, 0);
	return end_slot(&slots[to >> DEPTH_BITS], found);
}

/* End a hold of the current task that matches @entry. Return false if its @list links to none. */
bool non_owner_hold_end_own(struct lock_tracker_list *list, unsigned long entry)
{
	for (int i = 0; i < LOCK_TRACKER_LINKS; i++) {
		if (end_linked(&list->links[i], entry))
			return true;
	}
	return false;
}

/* The slot of the oldest hold that matches @entry, or NULL. If holds are not timed, any will do. */
static struct hold_slot *find_oldest(unsigned long entry)
{
	struct hold_slot *oldest = NULL;

	for (int i = 0; i < WINDOW && (!oldest || holds_are_timed()); i++) {
		struct hold_slot *slot = &slots[slot_number(entry, i)];

		if (READ_ONCE(slot->entry) == entry &&
		    (!oldest || READ_ONCE(slot->start) < READ_ONCE(oldest->start)))
			oldest = slot;
	}
	return oldest;
}

/* End one hold that matches @entry, whichever task acquired it. Another CPU may end it first. */
void non_owner_hold_end_any(unsigned long entry)
{
	for (int tries = 0; tries < WINDOW; tries++) {
		struct hold_slot *slot = find_oldest(entry);

		if (!slot || end_slot(slot, entry))
			return;
	}
}

/* Record a non-owner hold of the current task, which began at @start, inside @depth locks. */
void non_owner_hold_add(unsigned long entry, u64 start, unsigned long depth)
{
	if (!claim_slot(&current->lock_tracker, entry, start, depth))
		this_cpu_inc(lock_tracker_overflows);
}

/*
 * How many locks in @list are outside a new hold of @entry? A semaphore, and on PREEMPT_RT an
 * rwsem's write side, is acquired under a raw spinlock of its own, which does not count.
 */
static unsigned long outer_locks(struct lock_tracker_list *list, unsigned long entry)
{
	unsigned long own = (entry & ~ENTRY_HOLD_MASK) + HOLD_RAW_SPINLOCK;
	unsigned long depth = READ_ONCE(list->depth);

	static_assert(offsetof(struct semaphore, lock) == 0);
#ifdef CONFIG_PREEMPT_RT
	if ((entry & ENTRY_HOLD_MASK) == HOLD_RWSEM)
		own += offsetof(struct rw_semaphore, rwbase.rtmutex.wait_lock)
		       << LOCK_TRACKER_SHIFT;
#endif
	return depth - (depth && READ_ONCE(list->entries[depth - 1]) == own);
}

void __lock_tracker_acquire_non_owner(unsigned long entry)
{
	/* See hold_start(). */
	guard(preempt_notrace)();
	non_owner_hold_add(entry, hold_start(), outer_locks(&current->lock_tracker, entry));
}
EXPORT_SYMBOL(__lock_tracker_acquire_non_owner);

void __lock_tracker_release_non_owner(unsigned long entry)
{
	if (!non_owner_hold_end_own(&current->lock_tracker, entry))
		non_owner_hold_end_any(entry);
}
EXPORT_SYMBOL(__lock_tracker_release_non_owner);

/*
 * Return the entry that link @i points to, or 0. Set *@depth to @list's depth when it was made, and
 * *@start to the hold's start.
 */
unsigned long non_owner_hold_read(struct lock_tracker_list *list, int i, unsigned long *depth,
				  u64 *start)
{
	u16 to = READ_ONCE(list->links[i]);

	*depth = to % BIT(DEPTH_BITS);
	/* Read this first, as the slot can go to another hold at any time. */
	*start = smp_load_acquire(&slots[to >> DEPTH_BITS].start);
	return linked_entry(&list->links[i], to);
}

/* End the holds of a task that has died. @list is its list. */
void non_owner_holds_end_task(struct lock_tracker_list *list)
{
	for (int i = 0; i < LOCK_TRACKER_LINKS; i++)
		end_linked(&list->links[i], 0);
}

/* Free all slots as the tracker goes off. No hold may be being added. */
void non_owner_holds_end_all(void)
{
	for (struct hold_slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		unsigned long entry = READ_ONCE(slot->entry);

		if (entry)
			end_slot(slot, entry);
	}
}

/* Forget when the holds began, before holds are timed again. */
void non_owner_holds_clear_starts(void)
{
	for (struct hold_slot *slot = slots; slot < slots + NR_SLOTS; slot++)
		WRITE_ONCE(slot->start, 0);
}
