// SPDX-License-Identifier: GPL-2.0
/* Where each kind of lock has its owner, its state and its waiters in this kernel. */
#include <linux/kernel.h>

#include "compat.h"
#include "kernel.h"

/* A struct lock_bits that is in the low 32 bits of @field. */
struct field_bits {
	const char *field;
	u32 mask;
	u32 idle;
};

/**
 * struct lock_fields - the names of a kind's fields, and their bits, which BTF lacks
 * @owner: the field that points to the task which holds the lock for writing
 * @owner_flags: the low bits of @owner that may be set while that task holds the lock
 * @wait_list: the list_head of its waiters
 * @held: as in struct lock_layout, for each mode
 * @busy: as in struct lock_layout, for a reader's trylock
 * @waiters: as in struct lock_layout, for each mode; if a mode has none, @wait_list is tested
 */
struct lock_fields {
	const char *owner;
	u64 owner_flags;
	const char *wait_list;
	struct field_bits held[2];
	struct field_bits busy;
	struct field_bits waiters[2][2];
};

/* In vm_refcnt: a writer waits for the readers. */
#define VM_REFCNT_EXCLUDE_READERS_FLAG	(1U << 30)

#define EITHER_MODE(...)	{ { __VA_ARGS__ }, { __VA_ARGS__ } }
/* The queue of optimistic spinners. A kernel whose waiters do not spin lacks this field. */
#define SPINNERS		{ "osq.tail", ~0U }
/* Bit 0 of the owner is RT_MUTEX_HAS_WAITERS. */
#define RT_MUTEX(name)		.owner = name ".owner", .owner_flags = 1, \
				.waiters = { { { name ".owner", 1 } } }

static const struct lock_fields fields[LOCK_NR_KINDS] = {
	/* With MUTEX_FLAG_PICKUP, which is 4, the owner is still waiting. */
	[LOCK_MUTEX] = { "owner", 3, "wait_list",
		.waiters = { { { "owner", 1 }, SPINNERS } } },
	[LOCK_RT_MUTEX] = { RT_MUTEX("rtmutex") },
	/* With RWSEM_READER_OWNED, which is 1, the owner is some past or present reader. */
	[LOCK_RWSEM] = { "owner", 2, "wait_list",
		.held = { { "count", 1 }, { "count", ~0xffU } },
		.busy = { "count", 7 },
		.waiters = EITHER_MODE({ "count", 2 }, SPINNERS) },
	[LOCK_PERCPU_RWSEM] = { .wait_list = "waiters.head",
		.held = { { "block", ~0U } },
		.waiters = { [LOCK_MODE_READ] = { { "block", ~0U } } } },
	[LOCK_SEMAPHORE] = { .wait_list = "wait_list" },
	/* These are the fields of qspinlock and qrwlock. Other implementations get no tests. */
	[LOCK_RAW_SPINLOCK] = {
		.held = { { "raw_lock.locked_pending", 0xff } },
		.waiters = { { { "raw_lock.locked_pending", ~0xffU } } } },
	/* The first of a qrwlock's waiters holds its wait_lock. */
	[LOCK_RWLOCK] = {
		.held = { { "raw_lock.cnts", 0xff }, { "raw_lock.cnts", ~0x1ffU } },
		.waiters = EITHER_MODE({ "raw_lock.wait_lock", ~0U }) },
};

/*
 * The writer of a struct rwbase_rt owns the rtmutex, takes READER_BIAS out of the count while
 * it waits for the readers, and then sets WRITER_BIAS.
 */
#define NO_READER_BIAS	{ "rwbase.readers", 1U << 31, 1U << 31 }
#define RWBASE		"rwbase.rtmutex.owner", 1,						\
	.held = { { "rwbase.readers", 1U << 30 }, { "rwbase.readers", (1U << 30) - 1 } },	\
	.busy = NO_READER_BIAS,									\
	.waiters = { { { "rwbase.rtmutex.owner", 1 } }, { NO_READER_BIAS } }

/* The kinds that PREEMPT_RT replaces or adds. Each has an owner. */
static const struct lock_fields rt_fields[LOCK_NR_KINDS] = {
	[LOCK_MUTEX] = { RT_MUTEX("rtmutex") },
	[LOCK_RWSEM] = { RWBASE },
	[LOCK_RT_SPINLOCK] = { RT_MUTEX("lock") },
	[LOCK_RWLOCK] = { RWBASE },
};

static struct lock_bits bits_of(const struct lock_kernel *kernel, const char *type,
				const struct field_bits *bits)
{
	int offset = lock_kernel__offset(kernel, type, bits->field);

	return offset < 0 ? (struct lock_bits){} :
			    (struct lock_bits){ offset, bits->mask, bits->idle };
}

/* Test the upper half of the pointer at @offset, which is never 0 in a kernel address. */
static struct lock_bits pointer_is_set(int offset)
{
	return (struct lock_bits){ .offset = offset + sizeof(u32), .mask = ~0U };
}

static void read_hold(struct lock_kernel *kernel, const struct lock_kind_info *info,
		      const struct lock_fields *names, enum lock_mode mode)
{
	struct lock_layout *layout = &kernel->layouts.holds[LOCK_HOLD(info->kind, mode)];
	const struct lock_kind_layout *kind = &kernel->kind_layouts[info->kind];
	int owner = -1;

	layout->held = bits_of(kernel, info->c_type, &names->held[mode]);
	layout->busy = bits_of(kernel, info->c_type, &names->busy);
	for (int i = 0; i < 2; i++)
		layout->waiters[i] = bits_of(kernel, info->c_type, &names->waiters[mode][i]);
	if (!names->waiters[mode][0].field && kind->wait_list > 0)
		layout->wait_list = kind->wait_list;
	else if (!names->waiters[mode][0].field && kind->first_waiter > 0)
		layout->waiters[0] = pointer_is_set(kind->first_waiter);

	/* If this kind needs its held bits tested too, the owner is useless without them. */
	if (mode == LOCK_MODE_WRITE && (layout->held.mask || !names->held[mode].field))
		owner = lock_kernel__offset(kernel, info->c_type, names->owner);
	if (owner >= 0) {
		layout->owner_offset = owner;
		layout->owner_mask = ~names->owner_flags;
	}
}

static void read_kind(struct lock_kernel *kernel, const struct lock_kind_info *info)
{
	bool replaced = kernel->layouts.rt && rt_fields[info->kind].owner;
	const struct lock_fields *names = replaced ? &rt_fields[info->kind] : &fields[info->kind];
	struct lock_kind_layout *kind = &kernel->kind_layouts[info->kind];

	if (!*info->c_type || (info->kind == LOCK_RT_SPINLOCK && !kernel->layouts.rt))
		return;
	kind->size = lock_kernel__fact(kernel, LOCK_FACT_SIZE, info->c_type);
	if (kind->size < 0)
		return;
	kind->wait_list = lock_kernel__offset(kernel, info->c_type, names->wait_list);
	kind->first_waiter = lock_compat__first_waiter(kernel, info->c_type);
	kernel->kinds |= 1 << info->kind;
	read_hold(kernel, info, names, LOCK_MODE_WRITE);
	read_hold(kernel, info, names, LOCK_MODE_READ);
}

/* Fill in the kinds that @kernel has, and the layout of each. */
void lock_kernel__read_layouts(struct lock_kernel *kernel)
{
	bool rt = lock_kernel__offset(kernel, "mutex", "rtmutex") >= 0;
	u32 spinning = lock_kinds_with(rt ? KIND_SPINS : KIND_SPINS | KIND_SPINS_UNLESS_RT);

	kernel->layouts.rt = rt;
	kernel->kinds = 1 << LOCK_RCU;
	if (lock_kernel__offset(kernel, "task_struct", "trc_reader_nesting") >= 0)
		kernel->kinds |= 1 << LOCK_RCU_TRACE;
	if (lock_kernel__offset(kernel, "vm_area_struct", "vm_refcnt") >= 0) {
		kernel->kinds |= 1 << LOCK_VMA;
		kernel->layouts.holds[LOCK_HOLD(LOCK_VMA, LOCK_MODE_READ)].waiters[0].mask =
			VM_REFCNT_EXCLUDE_READERS_FLAG;
	}
	for (int i = 0; i < LOCK_NR_KINDS; i++)
		read_kind(kernel, &lock_kinds[i]);

	spinning &= kernel->kinds;
	kernel->layouts.spinning = LOCK_WRITES(spinning) |
				   LOCK_READS(spinning & lock_kinds_with(KIND_READERS));
}

/* Can the fields of a lock that is held as @hold be trusted to show whether a task waits? */
bool lock_kernel__shows_waiters(struct lock_kernel *kernel, int hold)
{
	const struct lock_layout *layout = &kernel->layouts.holds[hold];

	if (hold == LOCK_HOLD(LOCK_RAW_SPINLOCK, LOCK_MODE_WRITE) &&
	    lock_compat__why_spinners_hide(kernel))
		return false;
	return layout->wait_list || layout->waiters[0].mask;
}
