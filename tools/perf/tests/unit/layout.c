// SPDX-License-Identifier: GPL-2.0
/*
 * What perf learns of a kernel before it looks at any term: the layout of each kind of lock,
 * the symbols, and whether lock terms can work there at all. The sizes and offsets here are
 * what pahole prints for each kernel, and the bits are those of kernel/locking/.
 */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "util/lock/kernel/compat.h"

#include "each-kernel.h"
#include "kselftest_harness.h"

#define NONE		-1
#define DEBIAN_RT	(STOCK_RT | STOCK_7_3_RT)

/* Each kind that has a C type, on each kernel that has the kind. */
static const struct {
	unsigned int kernels;
	enum lock_kind kind;
	int size, owner, wait_list, first_waiter;
} kinds[] = {
	{ NOT_RT & ~STOCK_7_3,		LOCK_MUTEX,		32,	0,	16,	NONE },
	{ STOCK_7_3,			LOCK_MUTEX,		24,	0,	NONE,	16 },
	{ DEBIAN_RT,			LOCK_MUTEX,		32,	24,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_MUTEX,		144,	88,	NONE,	NONE },
	{ NOT_RT | DEBIAN_RT,		LOCK_RT_MUTEX,		32,	24,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_RT_MUTEX,		144,	88,	NONE,	NONE },
	{ NOT_RT & ~STOCK_7_3,		LOCK_RWSEM,		40,	8,	24,	NONE },
	{ STOCK_7_3,			LOCK_RWSEM,		32,	8,	NONE,	24 },
	{ DEBIAN_RT,			LOCK_RWSEM,		40,	32,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_RWSEM,		152,	96,	NONE,	NONE },
	{ NOT_RT,			LOCK_PERCPU_RWSEM,	96,	NONE,	72,	NONE },
	{ DEBIAN_RT,			LOCK_PERCPU_RWSEM,	144,	NONE,	120,	NONE },
	{ RT_DEBUG,			LOCK_PERCPU_RWSEM,	416,	NONE,	344,	NONE },
	{ STOCK | STOCK_RT | PLAIN,	LOCK_SEMAPHORE,		24,	NONE,	8,	NONE },
	{ STOCK_6_18,			LOCK_SEMAPHORE,		32,	NONE,	8,	NONE },
	{ STOCK_7_3,			LOCK_SEMAPHORE,		24,	NONE,	NONE,	8 },
	{ STOCK_7_3_RT,			LOCK_SEMAPHORE,		16,	NONE,	NONE,	8 },
	{ RT_DEBUG,			LOCK_SEMAPHORE,		96,	NONE,	80,	NONE },
	{ NOT_RT | DEBIAN_RT,		LOCK_RAW_SPINLOCK,	4,	NONE,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_RAW_SPINLOCK,	72,	NONE,	NONE,	NONE },
	{ DEBIAN_RT,			LOCK_RT_SPINLOCK,	32,	24,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_RT_SPINLOCK,	144,	88,	NONE,	NONE },
	{ NOT_RT,			LOCK_RWLOCK,		8,	NONE,	NONE,	NONE },
	{ DEBIAN_RT,			LOCK_RWLOCK,		48,	32,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_RWLOCK,		160,	96,	NONE,	NONE },
	{ ALL_KERNELS & ~(LINUX_7_3 | RT_DEBUG), LOCK_SRCU,	24,	NONE,	NONE,	NONE },
	{ LINUX_7_3,			LOCK_SRCU,		32,	NONE,	NONE,	NONE },
	{ RT_DEBUG,			LOCK_SRCU,		72,	NONE,	NONE,	NONE },
};

static const struct lock_layout *layout_of(struct test_kernel *k, int hold)
{
	return &k->kernel.layouts.holds[hold];
}

TEST_ON(ALL_KERNELS, each_kind_has_its_size_and_fields)
{
	u32 all = KIND(RCU) | KIND(RCU_TRACE) | (k->id & (STOCK_6_18 | LINUX_7_3) ? KIND(VMA) : 0);

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && __test_passed(_metadata); i++) {
		const struct lock_kind_layout *got = &k->kernel.kind_layouts[kinds[i].kind];
		const struct lock_layout *writer = layout_of(k, kinds[i].kind);

		if (!(kinds[i].kernels & k->id))
			continue;
		all |= 1 << kinds[i].kind;
		EXPECT_EQ(kinds[i].size, got->size);
		EXPECT_EQ(kinds[i].owner, writer->owner_mask ? (int)writer->owner_offset : NONE);
		EXPECT_EQ(kinds[i].wait_list, got->wait_list);
		EXPECT_EQ(kinds[i].first_waiter, got->first_waiter);
		EXPECT_EQ(0, layout_of(k, LOCK_HOLD(kinds[i].kind, LOCK_MODE_READ))->owner_mask);
		EXPECT_TRUE(__test_passed(_metadata))
			TH_LOG("That was kinds[%zu].", i);
	}
	EXPECT_EQ(all, k->kernel.kinds);
}

TEST_ON(ALL_KERNELS, only_raw_spinlocks_spin_on_rt)
{
	EXPECT_EQ(!!(k->id & RT), k->kernel.layouts.rt);
	EXPECT_EQ(WRITES(RAW_SPINLOCK) | (k->id & RT ? 0 : BOTH(RWLOCK)),
		  k->kernel.layouts.spinning);
	EXPECT_STREQ(k->id & RT ? "raw-spinlock" : "spinlock",
		     lock_kernel__kinds_name(&k->kernel, KIND(RAW_SPINLOCK)).text);
}

/* The address of the task that asks whether it holds a lock. */
#define TASK		0xffff888001234000ULL
#define READER_BIAS	(1U << 31)
#define WRITER_BIAS	(1U << 30)

/* What a lock's fields show: TASK may hold it; somebody waits as well; a read trylock fails. */
enum { HELD = 1, WAITED = 2, BUSY = 4 };

/* A lock that is all 0 but for up to two fields, and what it @shows about @hold. */
struct state {
	unsigned int kernels;
	int hold;
	int shows;
	const char *field;
	u64 value;
	const char *field2;
	u64 value2;
};

#define W(kind)		LOCK_HOLD(LOCK_##kind, LOCK_MODE_WRITE)
#define R(kind)		LOCK_HOLD(LOCK_##kind, LOCK_MODE_READ)
#define RWBASE(readers, owner)	"rwbase.readers", readers, "rwbase.rtmutex.owner", owner

static const struct state states[] = {
	/* A mutex's flags are WAITERS (1), HANDOFF (2) and PICKUP (4). Spinners queue in osq. */
	{ NOT_RT, W(MUTEX), 0,			"owner", TASK + 64 },
	{ NOT_RT, W(MUTEX), HELD,		"owner", TASK },
	{ NOT_RT, W(MUTEX), HELD | WAITED,	"owner", TASK | 1 },
	{ NOT_RT, W(MUTEX), HELD | WAITED,	"owner", TASK | 3 },
	{ NOT_RT, W(MUTEX), 0,			"owner", TASK | 5 },
	{ NOT_RT, W(MUTEX), HELD | WAITED,	"owner", TASK, "osq.tail", 1 },

	/* An rwsem counts a writer as 1, waiters as 2, a handoff as 4, and each reader as 0x100. */
	{ NOT_RT, W(RWSEM), HELD,		"count", 1, "owner", TASK },
	{ NOT_RT, W(RWSEM), HELD | WAITED,	"count", 3, "owner", TASK | 2 },
	{ NOT_RT, W(RWSEM), 0,			"count", 0, "owner", TASK },
	{ NOT_RT, W(RWSEM), 0,			"count", 1, "owner", TASK | 1 },
	{ NOT_RT, R(RWSEM), 0,			"count", 0, "owner", TASK | 1 },
	{ NOT_RT, R(RWSEM), HELD,		"count", 0x200 },
	{ NOT_RT, R(RWSEM), HELD | WAITED,	"count", 0x100, "osq.tail", 2 },
	{ NOT_RT, R(RWSEM), HELD | WAITED | BUSY, "count", 0x102 },
	{ NOT_RT, R(RWSEM), BUSY,		"count", 1 },
	{ NOT_RT, R(RWSEM), BUSY,		"count", 4 },

	/* A qrwlock counts a writer as 0xff, a waiting one as 0x100, and each reader as 0x200. */
	{ NOT_RT, W(RWLOCK), HELD,		"raw_lock.cnts", 0xff },
	{ NOT_RT, W(RWLOCK), HELD | WAITED,	"raw_lock.cnts", 0xff, "raw_lock.wait_lock", 1 },
	{ NOT_RT, W(RWLOCK), 0,			"raw_lock.cnts", 0x300 },
	{ NOT_RT, R(RWLOCK), HELD,		"raw_lock.cnts", 0x200 },
	{ NOT_RT, R(RWLOCK), HELD | WAITED,	"raw_lock.cnts", 0x300, "raw_lock.wait_lock", 1 },
	{ NOT_RT, R(RWLOCK), 0,			"raw_lock.cnts", 0x1ff },

	/* A qspinlock has a locked byte, a byte for its first waiter, and the tail of a queue. */
	{ ALL_KERNELS, W(RAW_SPINLOCK), HELD,		"raw_lock.locked_pending", 1 },
	{ ALL_KERNELS, W(RAW_SPINLOCK), HELD | WAITED,	"raw_lock.locked_pending", 0x101 },
	{ ALL_KERNELS, W(RAW_SPINLOCK), HELD | WAITED,	"raw_lock.locked_pending", 0x40001 },
	{ ALL_KERNELS, W(RAW_SPINLOCK), 0,		"raw_lock.locked_pending", 0x100 },

	{ ALL_KERNELS, W(PERCPU_RWSEM), 0,		"block", 0 },
	{ ALL_KERNELS, W(PERCPU_RWSEM), HELD,		"block", 1 },
	{ ALL_KERNELS, R(PERCPU_RWSEM), HELD | WAITED,	"block", 1 },
	/* The lower half of a pointer can be 0. */
	{ LINUX_7_3, W(SEMAPHORE), HELD | WAITED,	"first_waiter", 0xffffc90100000000 },
	{ LINUX_7_3, W(SEMAPHORE), HELD,		"first_waiter", 0 },

	/* The only flag of an rtmutex is HAS_WAITERS (1). */
	{ ALL_KERNELS, W(RT_MUTEX), HELD,		"rtmutex.owner", TASK },
	{ ALL_KERNELS, W(RT_MUTEX), HELD | WAITED,	"rtmutex.owner", TASK | 1 },
	{ RT, W(MUTEX), HELD | WAITED,			"rtmutex.owner", TASK | 1 },
	{ RT, W(MUTEX), 0,				"rtmutex.owner", 1 },
	{ RT, W(RT_SPINLOCK), HELD,			"lock.owner", TASK },
	{ RT, W(RT_SPINLOCK), HELD | WAITED,		"lock.owner", TASK | 1 },

	/* A writer owns the rtmutex and removes READER_BIAS, and only then waits for readers. */
	{ RT, W(RWSEM), 0,			RWBASE(1, TASK) },
	{ RT, W(RWSEM), HELD,			RWBASE(WRITER_BIAS, TASK) },
	{ RT, W(RWSEM), HELD | WAITED,		RWBASE(WRITER_BIAS, TASK | 1) },
	{ RT, R(RWSEM), 0,			RWBASE(READER_BIAS, 0) },
	{ RT, R(RWSEM), HELD,			RWBASE(READER_BIAS + 2, 0) },
	{ RT, R(RWSEM), HELD | WAITED | BUSY,	RWBASE(1, TASK) },
	{ RT, R(RWSEM), BUSY,			RWBASE(WRITER_BIAS, TASK) },
	{ RT, W(RWLOCK), HELD,			RWBASE(WRITER_BIAS, TASK) },
	{ RT, R(RWLOCK), HELD | WAITED | BUSY,	RWBASE(1, TASK) },
};

static void set_field(struct test_kernel *k, u8 *lock, int hold, const char *field, u64 value)
{
	for (int i = 0; field && i < LOCK_NR_KINDS; i++) {
		if (lock_kinds[i].kind != hold % LOCK_READ_BIT)
			continue;
		lock += lock_kernel__offset(&k->kernel, lock_kinds[i].c_type, field);
		put_unaligned_le64(get_unaligned_le64(lock) | value, lock);
	}
}

static bool is_true(const struct lock_bits *bits, const u8 *lock)
{
	return (get_unaligned_le32(lock + bits->offset) ^ bits->idle) & bits->mask;
}

/* Read a lock in @state as bpf_skel/lock/layout.h says that a layout is to be used. */
static int shown_by(struct test_kernel *k, const struct state *state)
{
	const struct lock_layout *layout = layout_of(k, state->hold);
	u8 lock[512] = {};
	bool held, waited;
	u64 owner;

	set_field(k, lock, state->hold, state->field, state->value);
	set_field(k, lock, state->hold, state->field2, state->value2);
	owner = get_unaligned_le64(lock + layout->owner_offset) & layout->owner_mask;
	held = (!layout->owner_mask || owner == TASK) &&
	       (!layout->held.mask || is_true(&layout->held, lock));
	waited = is_true(&layout->waiters[0], lock) || is_true(&layout->waiters[1], lock);
	return (held ? HELD : 0) | (held && waited ? WAITED : 0) |
	       (state->hold & LOCK_READ_BIT && is_true(&layout->busy, lock) ? BUSY : 0);
}

TEST_ON(ALL_KERNELS, a_layout_tells_the_state_of_a_lock)
{
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		if (!(states[i].kernels & k->id))
			continue;
		EXPECT_EQ(states[i].shows, shown_by(k, &states[i]))
			TH_LOG("That was states[%zu].", i);
	}
}

TEST_ON(STOCK, the_wait_list_is_tested_only_if_no_bit_shows_waiters)
{
	EXPECT_EQ(8, layout_of(k, W(SEMAPHORE))->wait_list);
	EXPECT_EQ(72, layout_of(k, W(PERCPU_RWSEM))->wait_list);
	EXPECT_EQ(0, layout_of(k, R(PERCPU_RWSEM))->wait_list);
	EXPECT_EQ(0, layout_of(k, W(MUTEX))->wait_list);
}

TEST_ON(STOCK, what_a_kernel_lacks_is_left_out)
{
	saved__amend(k->saved, "offset mutex:osq.tail=-1 rw_semaphore:count=-1");
	saved__amend(k->saved, "offset task_struct:trc_reader_nesting=-1");
	saved__amend(k->saved, "size rt_mutex=-1");
	EXPECT_EQ(0, test_kernel__reload(k));
	EXPECT_EQ(0, k->kernel.kinds & (KIND(RT_MUTEX) | KIND(RCU_TRACE)));
	EXPECT_NE(0, layout_of(k, W(MUTEX))->waiters[0].mask);
	EXPECT_EQ(0, layout_of(k, W(MUTEX))->waiters[1].mask);
	/* Without its count, an rwsem's owner field cannot be believed. */
	EXPECT_EQ(0, layout_of(k, W(RWSEM))->owner_mask);
}

static bool shows_waiters(struct test_kernel *k, int hold)
{
	return lock_kernel__shows_waiters(&k->kernel, hold);
}

/* Debian's kernels turn virt_spin_lock_key on under QEMU. The others do not have that key. */
TEST_ON(ALL_KERNELS, all_but_rcu_and_test_and_set_spinlocks_show_waiters)
{
	for_each_lock_kind(kind, k->kernel.kinds & ~KIND(RAW_SPINLOCK)) {
		EXPECT_EQ(kind < LOCK_SRCU, shows_waiters(k, LOCK_HOLD(kind, LOCK_MODE_WRITE)))
			TH_LOG("That was kind %d.", kind);
	}
	EXPECT_EQ(!(k->id & DEBIAN), shows_waiters(k, W(RAW_SPINLOCK)));
}

TEST_ON(DEBIAN, spinlocks_show_waiters_once_the_key_is_off)
{
	EXPECT_CONTAINS(lock_compat__why_spinners_hide(&k->kernel), "test-and-set");
	saved__write(k->saved, saved__symbol(k->saved, "virt_spin_lock_key"), &(s32){ 0 }, 4);
	EXPECT_TRUE(shows_waiters(k, W(RAW_SPINLOCK)));
}

TEST_ON(ALL_KERNELS, a_key_that_cannot_be_read_matters_only_in_a_guest)
{
	k->saved->hide_addresses = true;
	EXPECT_CONTAINS(lock_compat__why_spinners_hide(&k->kernel) ?: "",
			"virt_spin_lock_key, which cannot be read");
	saved__amend(k->saved, "guest =-1");
	EXPECT_TRUE(shows_waiters(k, W(RAW_SPINLOCK)));
}

/* On 6.18 and 7.3, kallsyms gives init_task the type T, as if it were a function. */
TEST_ON(ALL_KERNELS, variables_are_told_from_functions)
{
	EXPECT_EQ(saved__symbol(k->saved, "init_task"),
		  lock_symbols__variable(&k->kernel, "init_task"));
	EXPECT_EQ(0, lock_symbols__variable(&k->kernel, "mutex_unlock"));
	EXPECT_TRUE(lock_symbols__has_variable(&k->kernel, "virtio_9p_lock"));
	EXPECT_FALSE(lock_symbols__has_variable(&k->kernel, "mutex_unlock"));
	EXPECT_STREQ("init_task",
		     lock_symbols__name_at(&k->kernel, saved__symbol(k->saved, "init_task") + 8));
}

static const char *refusal(struct test_kernel *k)
{
	return test_kernel__reload(k) == -EINVAL ? unit__messages() : "(accepted)";
}

TEST_ON(STOCK, a_kernel_that_cannot_run_filters_is_refused)
{
	k->saved->read_error = -EINVAL;
	EXPECT_CONTAINS(refusal(k), "test: the kernel does not let BPF read its memory");
	k->saved->read_error = -EPERM;
	EXPECT_CONTAINS(refusal(k), "cannot load a BPF program: Operation not permitted.");
	saved__amend(k->saved, "function bpf_probe_read_kernel=-1");
	EXPECT_CONTAINS(refusal(k), "CONFIG_BPF_EVENTS=y");
	saved__amend(k->saved, "function bpf_cast_to_kern_ctx=-1");
	EXPECT_CONTAINS(refusal(k), "Boot Linux 6.2 or later.");
}

TEST(only_known_architectures_are_accepted)
{
	if (sizeof(long) != 8)
		SKIP(return, "a 32-bit perf refuses them all");
	EXPECT_EQ(&lock_arch_x86, lock_arch__find("x86_64", "test"));
	EXPECT_NE(NULL, lock_arch__find("aarch64", "test"));
	EXPECT_NE(NULL, lock_arch__find("riscv64", "test"));
	EXPECT_STREQ("", unit__messages());
	EXPECT_EQ(NULL, lock_arch__find("ppc64le", "test"));
	EXPECT_CONTAINS(unit__messages(), "kernel addresses of a 64-bit perf on ppc64le.");
}

/* Does the question with this number, none of which was saved, abort the process that asks? */
static bool aborts(struct test_kernel *k, int question)
{
	struct lock_reader *reader = &k->saved->reader;
	u64 text = saved__symbol(k->saved, "_stext");
	int status = 0;

	if (fork()) {
		wait(&status);
		return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
	}
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	close(STDERR_FILENO);
	if (question == 0)
		lock_kernel__offset(&k->kernel, "task_struct", "pid");
	else if (question == 1)
		lock_symbols__variable(&k->kernel, "jiffies");
	else if (question == 2)
		lock_kernel__read(&k->kernel, text, 1);
	else
		reader->search(reader, text, text + 1, "x", 1);
	_exit(0);
}

TEST_ON(STOCK, what_was_not_saved_is_never_taken_for_absent)
{
	for (int question = 0; question < 4; question++)
		EXPECT_TRUE(aborts(k, question));
}

TEST_ON(ALL_KERNELS, a_member_that_no_kernel_has_need_not_be_saved)
{
	EXPECT_EQ(-1, lock_kernel__offset(&k->kernel, "task_struct", "made_up.counter"));
	saved__amend(k->saved, "offset task_struct:made_up.counter=24");
	EXPECT_EQ(24, lock_kernel__offset(&k->kernel, "task_struct", "made_up.counter"));
}

TEST_HARNESS_MAIN
