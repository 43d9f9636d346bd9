// SPDX-License-Identifier: GPL-2.0
/* Finding one lock by its name or address, and telling its kind. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "each-kernel.h"
#include "kselftest_harness.h"

/* Stands for test_kernel__spinlock(). */
#define SPINLOCK_T	0

/* The kinds are those that the kernel's source declares. Debian has the last in a module. */
static const struct {
	const char *name;
	u32 kind;
} locks[] = {
	{ "cgroup_mutex",	KIND(MUTEX) },
	{ "uts_sem",		KIND(RWSEM) },
	{ "tasklist_lock",	KIND(RWLOCK) },
	{ "cpu_hotplug_lock",	KIND(PERCPU_RWSEM) },
	{ "console_sem",	KIND(SEMAPHORE) },
	{ "mmlist_lock",	SPINLOCK_T },
	{ "clockevents_lock",	KIND(RAW_SPINLOCK) },
	{ "pmus_srcu",		KIND(SRCU) },
	{ "virtio_9p_lock",	KIND(MUTEX) },
};

/* Where the latest lock was found. */
static struct lock_location found;

/* These two return the lock's address, or 0 after an error. */
static u64 by_name(struct test_kernel *k, const char *name, unsigned int nth, u64 offset)
{
	int err = lock_location__by_name(&k->kernel, "who", name, nth, offset, &found);

	return err ? 0 : found.addr;
}

static u64 by_address(struct test_kernel *k, u64 addr)
{
	return lock_location__by_address(&k->kernel, "who", addr, &found) ? 0 : found.addr;
}

/* The kinds that the lock at @addr can be, or 0 after an error. It must just have been found. */
static u32 kinds_at(struct test_kernel *k, u64 addr, u32 stated)
{
	u32 kinds;

	return !addr || lock_location__kinds(&k->kernel, "who", &found, stated, &kinds) ? 0 : kinds;
}

static u32 kinds_of(struct test_kernel *k, const char *name, u32 stated)
{
	return kinds_at(k, by_name(k, name, 0, 0), stated);
}

#define EXPECT_ERROR(result, part) do {			\
	EXPECT_EQ(0, result);				\
	EXPECT_CONTAINS(unit__messages(), part);	\
} while (0)

/* perf reads no RISC-V code, so there the same kernel would be judged by its bytes. */
static void ignore_code(struct test_kernel *k)
{
	k->kernel.arch = lock_arch__find("riscv64", "who");
}

TEST_ON(ALL_KERNELS, the_code_that_takes_a_lock_tells_its_kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		u32 kind = locks[i].kind ?: test_kernel__spinlock(k);
		u64 addr = saved__symbol(k->saved, locks[i].name);

		EXPECT_EQ(addr, by_name(k, locks[i].name, 0, 0));
		EXPECT_EQ(kind, kinds_at(k, addr, 0))
			TH_LOG("%s", locks[i].name);
		EXPECT_EQ(kind, kinds_at(k, by_address(k, addr), 0));
		EXPECT_STREQ("", unit__messages());
	}
}

TEST_ON(ALL_KERNELS, a_lock_inside_a_variable_is_found)
{
	int offset = lock_kernel__offset(&k->kernel, "mm_struct", "mmap_lock");
	u64 addr = saved__symbol(k->saved, "init_mm") + offset;

	EXPECT_EQ(addr, by_name(k, "init_mm", 0, offset));
	EXPECT_EQ(KIND(RWSEM), kinds_at(k, addr, 0));
	EXPECT_EQ(KIND(RWSEM), kinds_at(k, by_address(k, addr), 0));
	EXPECT_STREQ("init_mm", found.symbol ? found.symbol->name : "");
}

TEST_ON(STOCK, the_offset_must_be_before_the_next_symbol)
{
	u64 addr = saved__symbol(k->saved, "uts_sem");

	saved__amend(k->saved, "symbol %" PRIx64 " d next", addr + 40);
	EXPECT_NE(0, by_name(k, "uts_sem", 0, 39));
	EXPECT_EQ(1, found.room);
	EXPECT_ERROR(by_name(k, "uts_sem", 0, 40), "past the end of uts_sem, which has at most 40");
}

/* ipmr.c and ip6mr.c each have a static spinlock of this name. */
TEST_ON(DEBIAN, symbols_of_one_name_are_numbered_by_address)
{
	u64 first = saved__symbol(k->saved, "mrt_lock"), second = by_name(k, "mrt_lock", 2, 0);
	const char *message;
	char line[128];

	EXPECT_GT(second, first);
	EXPECT_EQ(test_kernel__spinlock(k), kinds_at(k, second, 0));
	EXPECT_EQ(first, by_name(k, "mrt_lock", 1, 0));
	EXPECT_ERROR(by_name(k, "mrt_lock", 3, 0), "there are not that many symbols of this name.");

	EXPECT_EQ(0, by_name(k, "mrt_lock", 0, 0));
	message = unit__messages();
	EXPECT_CONTAINS(message, "several symbols have this name. Pick one by number");
	scnprintf(line, sizeof(line), "\n  mrt_lock#2  %#" PRIx64 "  locked in ", second);
	EXPECT_CONTAINS(message, line);
	EXPECT_ERROR(by_name(k, "virtio_9p_lock", 2, 0), "  [9pnet_virtio]  locked in p9_virtio_");
}

TEST_ON(STOCK, a_long_list_of_symbols_is_cut_short)
{
	for (int i = 1; i <= 21; i++)
		saved__amend(k->saved, "symbol ffffffffd00000%02d d many", i);
	ignore_code(k);
	EXPECT_ERROR(by_name(k, "many", 0, 0), "many#20  0xffffffffd0000020\n  and more");
}

TEST_ON(STOCK | STOCK_7_3, an_unknown_name_gets_a_suggestion)
{
	static const char * const cases[][2] = {
		{ "cgroup_mutx",	"who: no such kernel symbol. Did you mean cgroup_mutex?" },
		{ "UTS_SEM",		"Did you mean uts_sem?" },
		{ "bootid_spinlock",	"Did you mean bootid_spinlock.0?" },
		{ "semaphor",		"Did you mean semaphore?" },
		{ "mutex_unlok",	"no such kernel symbol or lock type." },
		{ "nothing_like_it",	"A lock in a module needs the module loaded." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		saved__amend(k->saved, "no-symbol %s", cases[i][0]);
		EXPECT_ERROR(by_name(k, cases[i][0], 0, 0), cases[i][1]);
	}
}

/* On 6.12 the symbol of a per-CPU variable is an offset. On later kernels it is an address. */
TEST_ON(ALL_KERNELS, what_cannot_be_one_lock_is_refused)
{
	u64 function = saved__symbol(k->saved, "mutex_unlock");

	EXPECT_ERROR(by_name(k, "runqueues", 0, 0), "runqueues is a per-CPU variable");
	EXPECT_ERROR(by_name(k, "mutex_unlock", 0, 0), "mutex_unlock is a function.");
	EXPECT_ERROR(by_address(k, function + 4), "mutex_unlock is a function.");
	EXPECT_ERROR(by_address(k, 0x7f0012345000), "that is a user-space address");
	EXPECT_ERROR(kinds_at(k, by_address(k, 0xffff800000000100), 0),
		     "no kernel memory is mapped at 0xffff800000000100.");
	EXPECT_ERROR(kinds_at(k, by_name(k, "uts_sem", 0, 2), 0), "as it is not aligned.");
}

TEST_ON(ALL_KERNELS, without_symbols_only_an_address_works)
{
	u64 addr = saved__symbol(k->saved, "uts_sem");

	k->saved->symbols_error = -EIO;
	EXPECT_ERROR(by_name(k, "uts_sem", 0, 0), "cannot read /proc/kallsyms.");
	EXPECT_EQ(KIND(RWSEM), kinds_at(k, by_address(k, addr), KIND(RWSEM)));

	k->saved->symbols_error = 0;
	k->saved->hide_addresses = true;
	EXPECT_ERROR(by_name(k, "uts_sem", 0, 0), "kernel.kptr_restrict=1 and run with CAP_SYSLOG");
	EXPECT_EQ(KIND(RWSEM), kinds_at(k, by_address(k, addr), KIND(RWSEM)));

	k->saved->hide_addresses = false;
	k->saved->hide_variables = true;
	test_kernel__reload(k);
	EXPECT_ERROR(by_name(k, "uts_sem", 0, 0), "CONFIG_KALLSYMS_ALL=y");
	EXPECT_EQ(KIND(RWSEM), kinds_at(k, by_address(k, addr), KIND(RWSEM)));
}

TEST_ON(ALL_KERNELS, a_stated_type_must_agree_with_the_code)
{
	EXPECT_EQ(KIND(RWSEM), kinds_of(k, "uts_sem", KIND(RWSEM) | KIND(MUTEX)));
	EXPECT_ERROR(kinds_of(k, "uts_sem", KIND(MUTEX)), "not its type. It can only be: rwsem.");
	EXPECT_ERROR(kinds_of(k, "uts_sem", KIND(SRCU)), "It can only be: rwsem.");
}

TEST_ON(ALL_KERNELS, bytes_never_rule_out_the_true_kind)
{
	ignore_code(k);
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++) {
		u32 kind = locks[i].kind ?: test_kernel__spinlock(k);

		/* The manual says that an SRCU domain needs its type stated. */
		EXPECT_EQ(kind == KIND(SRCU) ? 0 : kind, kinds_of(k, locks[i].name, 0) & kind)
			TH_LOG("%s", locks[i].name);
		EXPECT_EQ(kind, kinds_of(k, locks[i].name, kind))
			TH_LOG("%s", locks[i].name);
	}
}

TEST_ON(STOCK | STOCK_6_18 | PLAIN, an_empty_wait_list_gives_a_kind_away)
{
	ignore_code(k);
	EXPECT_EQ(KIND(MUTEX), kinds_of(k, "cgroup_mutex", 0));
	EXPECT_CONTAINS(unit__messages(), "who: taken to be a mutex, going by its bytes.");
	EXPECT_EQ(KIND(RWSEM), kinds_of(k, "uts_sem", 0));
	EXPECT_EQ(KIND(PERCPU_RWSEM), kinds_of(k, "cpu_hotplug_lock", 0));
	unit__messages();

	/* A spinlock with a list after it looks just like a semaphore, or like a mutex. */
	EXPECT_NE(0, kinds_of(k, "console_sem", 0) & KIND(RAW_SPINLOCK));
	EXPECT_EQ(KIND(RAW_SPINLOCK), kinds_of(k, "cgroup_mutex", KIND(RAW_SPINLOCK)));
	EXPECT_STREQ("", unit__messages());
}

/* Make up a variable of @room bytes, which starts with @words and goes on with zeros. */
static u32 kinds_of_words(struct test_kernel *k, u64 room, const u64 *words)
{
	u64 bytes[64] = { words[0], words[1], words[2], words[3] };

	found = (struct lock_location){ .addr = 0xffff888000001000, .room = room };
	saved__write(k->saved, found.addr, bytes, sizeof(bytes));
	return kinds_at(k, found.addr, 0);
}

#define KINDS_OF_WORDS(k, room, ...)	kinds_of_words(k, room, (u64[4]) { __VA_ARGS__ })

TEST_ON(STOCK, bytes_rule_out_what_does_not_fit)
{
	const u32 spinning = KIND(RAW_SPINLOCK) | KIND(RWLOCK);
	const u64 list = 0xffff888000002000;

	EXPECT_ERROR(KINDS_OF_WORDS(k, 3, 0), "that variable is too small to be a lock.");
	EXPECT_EQ(KIND(RAW_SPINLOCK), KINDS_OF_WORDS(k, 4, 0));
	EXPECT_EQ(spinning, KINDS_OF_WORDS(k, 31, 0));
	/* A list has two kernel pointers, and an owner is a kernel pointer or only flags. */
	EXPECT_EQ(spinning | KIND(RT_MUTEX), KINDS_OF_WORDS(k, 32, 0));
	EXPECT_EQ(spinning, KINDS_OF_WORDS(k, 32, 0, 0, 0, 8));
	EXPECT_EQ(KIND(MUTEX), KINDS_OF_WORDS(k, 32, 7, 0, list, list) & KIND(MUTEX));
	EXPECT_EQ(0, KINDS_OF_WORDS(k, 32, 8, 0, list, list) & KIND(MUTEX));
	EXPECT_EQ(0, KINDS_OF_WORDS(k, 32, 0, 0, list, 0) & KIND(MUTEX));
}

TEST_ON(STOCK_7_3, a_first_waiter_is_null_or_a_kernel_pointer)
{
	EXPECT_NE(0, KINDS_OF_WORDS(k, 24, 0) & KIND(MUTEX));
	EXPECT_NE(0, KINDS_OF_WORDS(k, 24, 0, 0, 0xffffc90000001000) & KIND(MUTEX));
	EXPECT_EQ(0, KINDS_OF_WORDS(k, 24, 0, 0, 1) & KIND(MUTEX));
}

TEST_ON(RT, an_rwsem_or_rwlock_with_no_writer_has_reader_bias)
{
	const u32 rwbase = KIND(RWSEM) | KIND(RWLOCK);

	EXPECT_EQ(rwbase, KINDS_OF_WORDS(k, 0, 0x80000002) & rwbase);
	EXPECT_EQ(0, KINDS_OF_WORDS(k, 0, 0) & rwbase);
}

/*
 * Make the @nth and last use of cgroup_mutex "mov $cgroup_mutex,%rdi", then the @size bytes of
 * @between, and then the @opcode of a call or jump to @function. Return the kind that perf sees.
 */
static u32 kind_by_code(struct test_kernel *k, int nth, const char *between, size_t size,
			u8 opcode, const char *function)
{
	u64 start = saved__symbol(k->saved, "_stext"), end = saved__symbol(k->saved, "_etext");
	u64 lock = saved__symbol(k->saved, "cgroup_mutex"), first = start + 0x100;
	u64 at = nth == 1 ? first : first + 0x100, site;
	u8 code[7 + 48] = { 0x48, 0xc7, 0xc7 };

	put_unaligned_le32(lock, code + 3);
	memcpy(code + 7, between, size);
	code[7 + size] = opcode;
	put_unaligned_le32(saved__symbol(k->saved, function) - (at + 7 + size + 5),
			   code + 7 + size + 1);
	saved__write(k->saved, at, code, sizeof(code));
	saved__amend(k->saved, "search 48c7c7%08x %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64,
		     __builtin_bswap32(lock), start, end, first, at);
	return lock_arch_x86.find_caller(&k->kernel, lock, start, end, &site);
}

#define CALL_AFTER(k, between)	kind_by_code(k, 1, between, sizeof(between) - 1, 0xe8, "down")

TEST_ON(STOCK, a_call_counts_only_if_rdi_still_has_the_lock)
{
	lock_symbols__load(&k->kernel);
	EXPECT_EQ(KIND(SEMAPHORE), CALL_AFTER(k, ""));
	EXPECT_EQ(KIND(SEMAPHORE), kind_by_code(k, 1, "", 0, 0xe9, "down"));
	/* xor %esi,%esi; mov $1,%edx; mov %rax,%rbx; mov %rax,%r15 */
	EXPECT_EQ(KIND(SEMAPHORE), CALL_AFTER(k, "\x31\xf6\xba\1\0\0\0\x48\x89\xc3\x49\x89\xc7"));
	/* Each of: mov %rax,%rdi; xor %edi,%edi; ret */
	EXPECT_EQ(0, CALL_AFTER(k, "\x48\x89\xc7"));
	EXPECT_EQ(0, CALL_AFTER(k, "\x31\xff"));
	EXPECT_EQ(0, CALL_AFTER(k, "\xc3"));
}

TEST_ON(STOCK, a_call_that_proves_little_is_passed_over)
{
	saved__amend(k->saved, "symbol %" PRIx64 " T atomic_dec_and_mutex_lock",
		     saved__symbol(k->saved, "_etext") - 1);
	lock_symbols__load(&k->kernel);
	/* Its first argument is the counter. */
	EXPECT_EQ(0, kind_by_code(k, 1, "", 0, 0xe8, "atomic_dec_and_mutex_lock"));
	/* A semaphore, for one, starts with a raw spinlock. */
	EXPECT_EQ(KIND(RAW_SPINLOCK), kind_by_code(k, 1, "", 0, 0xe8, "_raw_spin_lock"));
	EXPECT_EQ(KIND(SEMAPHORE), kind_by_code(k, 2, "", 0, 0xe8, "down"));
}

TEST_HARNESS_MAIN
