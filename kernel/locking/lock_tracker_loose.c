// SPDX-License-Identifier: GPL-2.0
/*
 * The lock tracker's loose holds: those that any task or interrupt may end, such as a
 * semaphore's. Whoever ends one knows only the lock, and a sample knows only the task.
 * So a hold is a slot in a table that is hashed by the lock, and the holder has a link
 * to that slot. The hold lasts while slot and link point to each other. Ending it
 * touches only the slot, so it does not matter whether the holder still exists.
 *
 * Different locks start in different cache lines, and nothing else is written. All of
 * this runs in any context and takes no lock.
 */
#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/hash.h>
#include <linux/lock_tracker.h>

#include "lock_tracker.h"

/* A link is the number of a slot, and below that the depth of the holder's list. */
#define DEPTH_BITS	5
#define SLOT_BITS	11
#define NR_SLOTS	BIT(SLOT_BITS)
/* A lock's holds are within this many slots from the first that it hashes to. */
#define WINDOW		64
/* That one is the first of four, which make 64 bytes. */
#define LINE_BITS	2

static_assert(!(LOCK_TRACKER_DEPTH >> DEPTH_BITS));

/**
 * struct loose_slot - one loose hold
 * @entry: as in a list, or 0 while the slot is not valid; taken away by cmpxchg
 * @link: the holder's, or NULL while the slot is free; claimed by cmpxchg, and only
 *	  ever compared
 */
struct loose_slot {
	unsigned long entry;
	u16 *link;
};

/* Slot 0 is never claimed, so that a link of 0 is free. */
static struct loose_slot slots[NR_SLOTS] ____cacheline_aligned;

static unsigned int slot_number(unsigned long entry, unsigned int i)
{
	return ((hash_long(entry, SLOT_BITS - LINE_BITS) << LINE_BITS) + i) % NR_SLOTS;
}

/* The entry of the hold that @link, whose value is @to, stands for; or 0. */
static unsigned long linked_entry(u16 *link, u16 to)
{
	struct loose_slot *slot = &slots[to >> DEPTH_BITS];
	/* Pairs with loose_hold_add(), so that the link below is no older than the entry. */
	unsigned long entry = to ? smp_load_acquire(&slot->entry) : 0;

	return entry && READ_ONCE(slot->link) == link ? entry : 0;
}

static bool end_slot(struct loose_slot *slot, unsigned long entry)
{
	if (cmpxchg(&slot->entry, entry, 0) != entry)
		return false;
	WRITE_ONCE(slot->link, NULL);
	return true;
}

/*
 * Give @list, which is the current task's, a loose hold. Return false if there is no
 * room. An interrupt that comes in between may pick the same link. If it keeps its hold
 * past its return, no sample sees that one.
 */
bool loose_hold_add(struct lock_tracker_list *list, unsigned long entry)
{
	u16 *link = list->loose;

	while (linked_entry(link, READ_ONCE(*link))) {
		if (++link == list->loose + LOCK_TRACKER_LOOSE)
			return false;
	}
	for (int i = 0; i < WINDOW; i++) {
		unsigned int nr = slot_number(entry, i);

		if (!nr || READ_ONCE(slots[nr].link) || cmpxchg(&slots[nr].link, NULL, link))
			continue;
		/* Pairs with linked_entry(). */
		smp_store_release(&slots[nr].entry, entry);
		WRITE_ONCE(*link, nr << DEPTH_BITS | READ_ONCE(list->depth));
		return true;
	}
	return false;
}

/* End the hold behind @link if it is @entry, or whatever it is for 0. */
static bool end_linked(u16 *link, unsigned long entry)
{
	u16 to = READ_ONCE(*link);
	unsigned long found = linked_entry(link, to);

	if (!found || (entry && found != entry))
		return false;
	WRITE_ONCE(*link, 0);
	return end_slot(&slots[to >> DEPTH_BITS], found);
}

/* End a hold of @list, the current task's, that is @entry. Return false if it has none. */
bool loose_hold_end_own(struct lock_tracker_list *list, unsigned long entry)
{
	for (int i = 0; i < LOCK_TRACKER_LOOSE; i++) {
		if (end_linked(&list->loose[i], entry))
			return true;
	}
	return false;
}

/* End one hold that is @entry, whoever's it is. */
void loose_hold_end_any(unsigned long entry)
{
	for (int i = 0; i < WINDOW; i++) {
		struct loose_slot *slot = &slots[slot_number(entry, i)];

		if (READ_ONCE(slot->entry) == entry && end_slot(slot, entry))
			return;
	}
}

/* The entry behind link @i of @list, or 0. Set *@depth to its place in the list. */
unsigned long loose_hold_read(struct lock_tracker_list *list, int i, unsigned long *depth)
{
	u16 to = READ_ONCE(list->loose[i]);

	*depth = to % BIT(DEPTH_BITS);
	return linked_entry(&list->loose[i], to);
}

/* The task of @list has died. */
void loose_holds_end_task(struct lock_tracker_list *list)
{
	for (int i = 0; i < LOCK_TRACKER_LOOSE; i++)
		end_linked(&list->loose[i], 0);
}

void loose_holds_end_all(void)
{
	for (struct loose_slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		unsigned long entry = READ_ONCE(slot->entry);

		if (entry)
			end_slot(slot, entry);
	}
}
