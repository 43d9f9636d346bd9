// SPDX-License-Identifier: GPL-2.0
/* The running kernel's lock layouts and lock functions, from its BTF. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <api/fs/fs.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/limits.h>

#include "internal.h"

enum role { TAKE, TAKE_IF_0, TAKE_IF_1, TAKE_2ND_IF_1, DOWNGRADE, DISGUISE, RELEASE };

struct lock_function lock_functions[] = {
#define LOCK_FUNCTION(name_, kind_, mode_, role, need_)			\
	{								\
		.name = #name_,						\
		.program = "lh_" #name_ "_" #role,			\
		.kind = LOCK_##kind_,					\
		.mode = LOCK_MODE_##mode_,					\
		.need = LOCK_NEED_##need_,				\
		.releases = (role) == RELEASE || (role) == DISGUISE,	\
		.tells_kind = (role) != TAKE_2ND_IF_1 && (role) != DISGUISE, \
	},
#include "util/bpf_skel/lock-functions.h"
	{ }
};

/**
 * struct shape - the fields of one kind of lock, and their bits, which BTF lacks
 * @type: the name of the struct or typedef
 * @owner: the task that has it for writing
 * @owner_flags: the low bits of @owner that may be set while that is so
 * @word: a field whose low 32 bits have one of @bits set while it is held
 * @bits: for each mode
 * @list: the list_head of its waiters
 */
struct shape {
	const char *type;
	const char *owner;
	u64 owner_flags;
	const char *word;
	u32 bits[2];
	const char *list;
};

static const struct shape shapes[LOCK_NR_KINDS] = {
	/* With MUTEX_FLAG_PICKUP, which is 4, the owner is still waiting. */
	[LOCK_MUTEX] = { "mutex", "owner", 3, .list = "wait_list" },
	[LOCK_RT_MUTEX] = { "rt_mutex", "rtmutex.owner", 1 },
	/* With RWSEM_READER_OWNED, which is 1, the owner is some past or present reader. */
	[LOCK_RWSEM] = { "rw_semaphore", "owner", 2, "count", { 1, ~0xffU }, "wait_list" },
	[LOCK_PERCPU_RWSEM] = { "percpu_rw_semaphore", NULL, 0, "block", { ~0U }, "waiters.head" },
	[LOCK_SEMAPHORE] = { "semaphore", .list = "wait_list" },
	/* The fields of qspinlock and qrwlock. Other implementations go unchecked. */
	[LOCK_RAW_SPINLOCK] = { "raw_spinlock", NULL, 0, "raw_lock.locked_pending", { 0xff } },
	[LOCK_RWLOCK] = { "rwlock_t", NULL, 0, "raw_lock.cnts", { 0xff, ~0x1ffU } },
};

/* A writer owns the rtmutex while it waits for readers, and then sets WRITER_BIAS. */
#define RWBASE	"rwbase.rtmutex.owner", 1, "rwbase.readers", { 1U << 30, (1U << 30) - 1 }

/* What PREEMPT_RT replaces. */
static const struct shape rt_shapes[LOCK_NR_KINDS] = {
	[LOCK_MUTEX] = { "mutex", "rtmutex.owner", 1 },
	[LOCK_RWSEM] = { "rw_semaphore", RWBASE },
	[LOCK_RT_SPINLOCK] = { "spinlock", "lock.owner", 1 },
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

static void read_shape(struct lock_kernel *kernel, const struct btf *btf, int kind)
{
	const struct shape *shape = kernel->rt && rt_shapes[kind].type ? &rt_shapes[kind] :
									 &shapes[kind];
	int id = shape->type ? find_type(btf, shape->type) : -1;
	int owner = field_offset(btf, id, shape->owner);
	int word = field_offset(btf, id, shape->word);

	if (id <= 0)
		return;
	kernel->kinds |= 1 << kind;
	kernel->size[kind] = btf__resolve_size(btf, id);
	kernel->list_offset[kind] = field_offset(btf, id, shape->list);

	/* An owner that needs a word beside it says nothing alone. */
	if (owner >= 0 && (word >= 0 || !shape->word)) {
		kernel->probes[LOCK_HOLD(kind, LOCK_MODE_WRITE)].owner_offset = owner;
		kernel->probes[LOCK_HOLD(kind, LOCK_MODE_WRITE)].owner_mask = ~shape->owner_flags;
	}
	for (int mode = LOCK_MODE_WRITE; word >= 0 && mode <= LOCK_MODE_READ; mode++) {
		kernel->probes[LOCK_HOLD(kind, mode)].word_offset = word;
		kernel->probes[LOCK_HOLD(kind, mode)].word_mask = shape->bits[mode];
	}
}

static void find_functions(const struct btf *btf)
{
	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off);

		/* A quick way past most of some 60,000 functions. */
		if (!btf_is_func(type) ||
		    (!strstr(name, "lock") && !strstr(name, "down") && !strstr(name, "up")))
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

	if (sizeof(long) != 8 || __BYTE_ORDER != __LITTLE_ENDIAN)
		return lock_term__error(term, "lock terms need a 64-bit little-endian machine.");

	scnprintf(path, sizeof(path), "%s/kernel/btf/vmlinux", sysfs__mountpoint() ?: "/sys");
	btf = btf__parse_raw(path);
	if (!btf)
		return lock_term__error(term,
					"cannot read the kernel's BTF from %s: %m.\n"
					"Boot a kernel that has CONFIG_DEBUG_INFO_BTF=y.", path);
	if (btf__find_by_name_kind(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC) <= 0) {
		btf__free(btf);
		return lock_term__error(term,
					"this kernel lacks bpf_cast_to_kern_ctx(), which BPF filters need.\n"
					"Boot Linux 6.2 or later.");
	}

	memset(kernel, 0, sizeof(*kernel));
	kernel->rt = field_offset(btf, find_type(btf, "mutex"), "rtmutex") >= 0;
	kernel->spinning = LOCK_WRITES(1 << LOCK_RAW_SPINLOCK);
	if (!kernel->rt)
		kernel->spinning |= LOCK_WRITES(1 << LOCK_RWLOCK) | LOCK_READS(1 << LOCK_RWLOCK);
	for_each_lock_kind(kind, LOCK_ALL_KINDS)
		read_shape(kernel, btf, kind);
	find_functions(btf);
	btf__free(btf);
	return 0;
}

/* A function without which @holds would be half tracked, and that the kernel inlines. */
const struct lock_function *lock_kernel__hidden(const struct lock_kernel *kernel, u32 holds)
{
	enum lock_need here = kernel->rt ? LOCK_NEED_RT : LOCK_NEED_NOT_RT;

	for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
		if (holds >> LOCK_HOLD(fn->kind, fn->mode) & 1 && !fn->present &&
		    (fn->need == LOCK_NEED_ALWAYS || fn->need == here))
			return fn;
	}
	return NULL;
}
