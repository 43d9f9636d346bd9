// SPDX-License-Identifier: GPL-2.0
/* Works out which kinds of lock an address can have, from the bytes that are there. */
#include <linux/kernel.h>

#include "kernel.h"

/* The lock is in use, so one reading of its fields can be inconsistent. */
#define READINGS	5
/* The compiler aligns static variables to this, which hides their exact size. */
#define MAX_PADDING	32
/* The low bits of an owner field are flags, which can be set while there is no owner. */
#define OWNER_FLAGS	7

enum fit {
	CANNOT_BE,
	/* Nothing rules the kind out, as with a run of zeros. */
	COULD_BE,
	/* The bytes have an empty wait list, or READER_BIAS, where this kind has one. */
	LOOKS_LIKE,
};

static u64 pointer_at(const struct lock_kernel *kernel, u64 addr)
{
	return lock_kernel__read(kernel, addr, sizeof(u64));
}

static enum fit fit_once(const struct lock_kernel *kernel, int kind, u64 addr)
{
	const struct lock_layout *writer = &kernel->layouts.holds[LOCK_HOLD(kind, LOCK_MODE_WRITE)];
	const struct lock_kind_layout *layout = &kernel->kind_layouts[kind];
	u64 owner = writer->owner_mask ? pointer_at(kernel, addr + writer->owner_offset) : 0;

	if (owner > OWNER_FLAGS && !is_kernel_address(owner))
		return CANNOT_BE;

	if (layout->first_waiter >= 0) {
		u64 waiter = pointer_at(kernel, addr + layout->first_waiter);

		return waiter && !is_kernel_address(waiter) ? CANNOT_BE : COULD_BE;
	}

	if (layout->wait_list >= 0) {
		u64 head = addr + layout->wait_list;
		u64 next = pointer_at(kernel, head), prev = pointer_at(kernel, head + sizeof(u64));

		if (!is_kernel_address(next) || !is_kernel_address(prev))
			return CANNOT_BE;
		/* Never dereference these: if this is no list, they may point to a device. */
		return next == head && prev == head ? LOOKS_LIKE : COULD_BE;
	}

	/* Unless a writer owns it, the count of an rwbase_rt is READER_BIAS and a few readers. */
	if (kernel->layouts.rt && writer->owner_mask && writer->held.mask) {
		u32 count = lock_kernel__read(kernel, addr + writer->held.offset, sizeof(u32));

		if (count >> 20 == 0x800)
			return LOOKS_LIKE;
		return owner ? COULD_BE : CANNOT_BE;
	}
	return COULD_BE;
}

static enum fit fit(const struct lock_kernel *kernel, int kind,
		    const struct lock_location *location)
{
	enum fit best = CANNOT_BE;

	if (location->room && location->room < (u64)kernel->kind_layouts[kind].size)
		return CANNOT_BE;
	for (int i = 0; i < READINGS && best != LOOKS_LIKE; i++)
		best = max(best, fit_once(kernel, kind, location->addr));
	return best;
}

/**
 * lock_location__kinds_by_bytes - the kinds that a lock's bytes leave possible
 * @kernel: where the lock is
 * @location: of the lock
 * @go_by_looks: if the lock is a whole variable, and some kinds have its size and LOOKS_LIKE,
 *		 return only those
 *
 * A spinlock with a list after it looks like a mutex. That is why looks are not enough for
 * a part of something larger, nor ever for a semaphore, which is just a spinlock and a list.
 *
 * Return: the kinds, as a bit mask.
 */
u32 lock_location__kinds_by_bytes(const struct lock_kernel *kernel,
				  const struct lock_location *location, bool go_by_looks)
{
	u32 kinds = kernel->kinds & LOCK_BLOCKING_KINDS & ~lock_kinds_with(KIND_READERS_ONLY);
	u32 possible = 0, alike = 0;

	go_by_looks &= location->symbol && location->symbol->addr == location->addr &&
		       location->room;
	for_each_lock_kind(kind, kinds) {
		enum fit how = fit(kernel, kind, location);

		if (how != CANNOT_BE)
			possible |= 1 << kind;
		if (how == LOOKS_LIKE && go_by_looks && kind != LOCK_SEMAPHORE &&
		    location->room < (u64)kernel->kind_layouts[kind].size + MAX_PADDING)
			alike |= 1 << kind;
	}
	return alike ?: possible;
}
