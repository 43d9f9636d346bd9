// SPDX-License-Identifier: GPL-2.0
/* The running kernel's lock layouts and lock functions, from its BTF. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <api/fs/fs.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/limits.h>

#include "internal.h"

struct lock_function lock_functions[] = {
#define LOCK_FUNCTION(name_, kind_, mode, role_, need_)			\
	{								\
		.name = #name_,						\
		.program = #name_ "_" #role_,				\
		.kind = LOCK_##kind_,					\
		.hold = LOCK_HOLD(LOCK_##kind_, LOCK_MODE_##mode),	\
		.role = LOCK_##role_,					\
		.need = LOCK_NEED_##need_,				\
	},
#include "util/bpf_skel/lock-functions.h"
	{ }
};

/* A struct lock_word, in the low 32 bits of a field. */
struct bits {
	const char *field;
	u32 mask;
	u32 idle;
};

/**
 * struct shape - the fields of one kind of lock, and their bits, which BTF lacks
 * @type: the name of the struct or typedef
 * @owner: the task that has it for writing
 * @owner_flags: the low bits of @owner that may be set while that is so
 * @list: the list_head of its waiters
 * @held: for each mode
 * @busy: for a reader's trylock
 * @waiters: for each mode; with none, @list tells
 */
struct shape {
	const char *type;
	const char *owner;
	u64 owner_flags;
	const char *list;
	struct bits held[2];
	struct bits busy;
	struct bits waiters[2][2];
};

#define EITHER_MODE(...)	{ { __VA_ARGS__ }, { __VA_ARGS__ } }
/* A kernel whose waiters do not spin lacks this field. */
#define SPINNERS		{ "osq.tail", ~0U }
#define RT_MUTEX(name)		.owner = name ".owner", .owner_flags = 1, \
				.waiters = { { { name ".owner", 1 } } }

static const struct shape shapes[LOCK_NR_KINDS] = {
	/* With MUTEX_FLAG_PICKUP, which is 4, the owner is still waiting. */
	[LOCK_MUTEX] = { "mutex", "owner", 3, "wait_list",
		.waiters = { { { "owner", 1 }, SPINNERS } } },
	[LOCK_RT_MUTEX] = { "rt_mutex", RT_MUTEX("rtmutex") },
	/* With RWSEM_READER_OWNED, which is 1, the owner is some past or present reader. */
	[LOCK_RWSEM] = { "rw_semaphore", "owner", 2, "wait_list",
		.held = { { "count", 1 }, { "count", ~0xffU } },
		.busy = { "count", 7 },
		.waiters = EITHER_MODE({ "count", 2 }, SPINNERS) },
	[LOCK_PERCPU_RWSEM] = { "percpu_rw_semaphore", .list = "waiters.head",
		.held = { { "block", ~0U } },
		.waiters = { [LOCK_MODE_READ] = { { "block", ~0U } } } },
	[LOCK_SEMAPHORE] = { "semaphore", .list = "wait_list" },
	/* The fields of qspinlock and qrwlock. Other implementations go unchecked. */
	[LOCK_RAW_SPINLOCK] = { "raw_spinlock",
		.held = { { "raw_lock.locked_pending", 0xff } },
		.waiters = { { { "raw_lock.locked_pending", ~0xffU } } } },
	/* The first of a qrwlock's waiters holds its wait_lock. */
	[LOCK_RWLOCK] = { "rwlock_t",
		.held = { { "raw_lock.cnts", 0xff }, { "raw_lock.cnts", ~0x1ffU } },
		.waiters = EITHER_MODE({ "raw_lock.wait_lock", ~0U }) },
	[LOCK_SRCU] = { "srcu_struct" },
};

/*
 * A writer owns the rtmutex and takes READER_BIAS away while it waits for readers,
 * and then sets WRITER_BIAS.
 */
#define NO_READER_BIAS	{ "rwbase.readers", 1U << 31, 1U << 31 }
#define RWBASE		"rwbase.rtmutex.owner", 1,						\
	.held = { { "rwbase.readers", 1U << 30 }, { "rwbase.readers", (1U << 30) - 1 } },	\
	.busy = NO_READER_BIAS,									\
	.waiters = { { { "rwbase.rtmutex.owner", 1 } }, { NO_READER_BIAS } }

/* What PREEMPT_RT replaces. */
static const struct shape rt_shapes[LOCK_NR_KINDS] = {
	[LOCK_MUTEX] = { "mutex", RT_MUTEX("rtmutex") },
	[LOCK_RWSEM] = { "rw_semaphore", RWBASE },
	[LOCK_RT_SPINLOCK] = { "spinlock", RT_MUTEX("lock") },
	[LOCK_RWLOCK] = { "rwlock_t", RWBASE },
};

static int find_type(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);

	return id > 0 ? id : btf__find_by_name_kind(btf, name, BTF_KIND_TYPEDEF);
}

/* The offset of "a.b.c" in type @id, looking into anonymous members; or -1. */
static int field_offset(const struct btf *btf, int id, const char *path)
{
	const struct btf_type *type;
	size_t len;

	if (id <= 0 || !path)
		return -1;
	id = btf__resolve_type(btf, id);
	type = id > 0 ? btf__type_by_id(btf, id) : NULL;
	if (!type || !btf_is_composite(type))
		return -1;

	len = strcspn(path, ".");
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(btf, member->name_off);
		int offset = -1;

		if (!*name)
			offset = field_offset(btf, member->type, path);
		else if (!strncmp(name, path, len) && !name[len])
			offset = path[len] ? field_offset(btf, member->type, path + len + 1) : 0;
		if (offset >= 0)
			return btf_member_bit_offset(type, i) / 8 + offset;
	}
	return -1;
}

/* The offset of "a.b.c" in struct @type, or -1. */
int lock_kernel__offset(const struct lock_kernel *kernel, const char *type, const char *path)
{
	return field_offset(kernel->btf, find_type(kernel->btf, type), path);
}

int lock_kernel__size(const struct lock_kernel *kernel, const char *type)
{
	int id = find_type(kernel->btf, type);

	return id > 0 ? btf__resolve_size(kernel->btf, id) : 0;
}

bool lock_kernel__has_function(const struct lock_kernel *kernel, const char *name)
{
	return btf__find_by_name_kind(kernel->btf, name, BTF_KIND_FUNC) > 0;
}

static struct lock_word word_of(const struct btf *btf, int id, const struct bits *bits)
{
	int offset = field_offset(btf, id, bits->field);

	return offset < 0 ? (struct lock_word){} :
			    (struct lock_word){ offset, bits->mask, bits->idle };
}

/* By the upper half of the pointer at @offset, which is never 0 in a kernel address. */
static struct lock_word pointer_is_set(int offset)
{
	return (struct lock_word){ .offset = offset + sizeof(u32), .mask = ~0U };
}

static void read_shape(struct lock_kernel *kernel, int kind)
{
	const struct shape *shape = kernel->rt && rt_shapes[kind].type ? &rt_shapes[kind] :
									 &shapes[kind];
	struct lock_probe *writer = &kernel->probes[LOCK_HOLD(kind, LOCK_MODE_WRITE)];
	const struct btf *btf = kernel->btf;
	int id = shape->type ? find_type(btf, shape->type) : -1;
	int owner = field_offset(btf, id, shape->owner);

	if (id <= 0)
		return;
	kernel->kinds |= 1 << kind;
	kernel->size[kind] = btf__resolve_size(btf, id);
	kernel->list_offset[kind] = field_offset(btf, id, shape->list);
	kernel->first_waiter[kind] = lock_compat__first_waiter(kernel, shape->type);

	for (int mode = LOCK_MODE_WRITE; mode <= LOCK_MODE_READ; mode++) {
		struct lock_probe *probe = &kernel->probes[LOCK_HOLD(kind, mode)];

		probe->held = word_of(btf, id, &shape->held[mode]);
		probe->busy = word_of(btf, id, &shape->busy);
		for (int i = 0; i < 2; i++)
			probe->waiters[i] = word_of(btf, id, &shape->waiters[mode][i]);
		if (shape->waiters[mode][0].field)
			continue;
		if (kernel->list_offset[kind] > 0)
			probe->waiter_list = kernel->list_offset[kind];
		else if (kernel->first_waiter[kind] > 0)
			probe->waiters[0] = pointer_is_set(kernel->first_waiter[kind]);
	}
	/* An owner that needs a word beside it says nothing alone. */
	if (owner >= 0 && (writer->held.mask || !shape->held[LOCK_MODE_WRITE].field)) {
		writer->owner_offset = owner;
		writer->owner_mask = ~shape->owner_flags;
	}
}

static void find_functions(const struct btf *btf)
{
	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off);

		/* A quick way past most of some 60,000 functions. */
		if (!btf_is_func(type) ||
		    (!strstr(name, "lock") && !strstr(name, "down") && !strstr(name, "up") &&
		     !strstr(name, "rcu")))
			continue;
		for (struct lock_function *fn = lock_functions; fn->name; fn++)
			fn->present |= !strcmp(fn->name, name);
	}
}

/* Errors are reported in the name of @term. */
int lock_kernel__read(struct lock_kernel *kernel, const struct lock_term *term)
{
	char path[PATH_MAX];
	struct btf *btf;

	scnprintf(path, sizeof(path), "%s/kernel/btf/vmlinux", sysfs__mountpoint() ?: "/sys");
	btf = btf__parse_raw(path);
	if (!btf)
		return lock_term__error(term,
					"cannot read the kernel's BTF from %s: %m.\n"
					"Boot a kernel that has CONFIG_DEBUG_INFO_BTF=y.", path);

	memset(kernel, 0, sizeof(*kernel));
	kernel->btf = btf;
	kernel->rt = lock_kernel__offset(kernel, "mutex", "rtmutex") >= 0;
	kernel->kinds = 1 << LOCK_RCU;
	if (lock_kernel__offset(kernel, "task_struct", "trc_reader_nesting") >= 0)
		kernel->kinds |= 1 << LOCK_RCU_TRACE;
	kernel->spinning = LOCK_WRITES(1 << LOCK_RAW_SPINLOCK);
	if (!kernel->rt)
		kernel->spinning |= LOCK_WRITES(1 << LOCK_RWLOCK) | LOCK_READS(1 << LOCK_RWLOCK);
	for_each_lock_kind(kind, LOCK_ALL_KINDS)
		read_shape(kernel, kind);
	find_functions(btf);
	return 0;
}

void lock_kernel__free(struct lock_kernel *kernel)
{
	btf__free(kernel->btf);
}

/* A function without which @holds would be half tracked, and that the kernel inlines. */
const struct lock_function *lock_kernel__hidden(const struct lock_kernel *kernel, u32 holds)
{
	enum lock_need here = kernel->rt ? LOCK_NEED_RT : LOCK_NEED_NOT_RT;

	for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
		if (holds >> fn->hold & 1 && !fn->present &&
		    (fn->need == LOCK_NEED_ALWAYS || fn->need == here))
			return fn;
	}
	return NULL;
}
