// SPDX-License-Identifier: GPL-2.0
/*
 * Which arm64 code is taken to pass a lock to a lock function. The words are what the GNU
 * assembler and linker made of the lines beside them, at the addresses below.
 */
#include "util/lock/kernel/kernel.h"

#include "unit.h"
#include "kselftest_harness.h"

#define TEXT	0xffff800080000000ULL
#define LOCK	(TEXT + 0x25040)

static struct lock_symbol symbols[] = {
	{ TEXT + 0x1000, "mutex_lock", "", true },
	{ TEXT + 0x1100, "down_read", "", true },
	{ TEXT + 0x1200, "memset", "", true },
	{ TEXT + 0x1300, "queued_spin_lock_slowpath", "", true },
};

static u8 text[1 << 17];

static int read_text(struct lock_reader *reader, u64 addr, void *buf, size_t size)
{
	memcpy(buf, text + (addr - TEXT), size);
	return 0;
}

static u32 kind_in(const u32 *code, size_t size)
{
	struct lock_kernel kernel = {
		.reader = &(struct lock_reader){ .read = read_text },
		.symbols = { symbols, ARRAY_SIZE(symbols) },
	};
	u64 site;

	memcpy(text, code, size);
	return lock_arch_arm64.find_caller(&kernel, LOCK, TEXT, TEXT + size, &site);
}

TEST(an_address_in_two_instructions)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x940003fe, /* bl mutex_lock */
	};

	EXPECT_EQ(1 << LOCK_MUTEX, kind_in(code, sizeof(code)));
}

TEST(an_address_in_a_tail_call)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
		0x91010000, /* add x0, x0, #0x40 */
		0xd50323bf, /* autiasp */
		0x1400043c, /* b down_read */
	};

	EXPECT_EQ(1 << LOCK_RWSEM, kind_in(code, sizeof(code)));
}

TEST(an_address_from_an_anchor_kept_across_a_call)
{
	const u32 code[] = {
		0x90000133, /* adrp x19, lock - 0x1000 */
		0x913c0273, /* add x19, x19, #0xf00 */
		0xb4000041, /* cbz x1, 1f */
		0x9400047d, /* bl memset */
		0x91050274, /* 1: add x20, x19, #0x140 */
		0xf90007f4, /* str x20, [sp, #8] */
		0xaa1403e0, /* mov x0, x20 */
		0x940003f9, /* bl mutex_lock */
	};

	EXPECT_EQ(1 << LOCK_MUTEX, kind_in(code, sizeof(code)));
}

TEST(an_address_from_an_anchor_above)
{
	const u32 code[] = {
		0xb0000121, /* adrp x1, lock */
		0x91040021, /* add x1, x1, #0x100 */
		0xd1030020, /* sub x0, x1, #0xc0 */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(1 << LOCK_MUTEX, kind_in(code, sizeof(code)));
}

TEST(an_address_through_a_plt)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x94000002, /* bl 1f */
		0xd65f03c0, /* ret */
		0xb0000010, /* 1: adrp x16, mutex_lock */
		0x91000210, /* add x16, x16, #0 */
		0xd61f0200, /* br x16 */
	};

	EXPECT_EQ(1 << LOCK_MUTEX, kind_in(code, sizeof(code)));
}

TEST(an_address_of_an_inlined_spinlock)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x940004be, /* bl queued_spin_lock_slowpath */
	};

	EXPECT_EQ(1 << LOCK_RAW_SPINLOCK, kind_in(code, sizeof(code)));
}

TEST(an_address_of_the_next_variable)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91012000, /* add x0, x0, #0x48 */
		0x940003fe, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_in_the_second_argument)
{
	const u32 code[] = {
		0xb0000121, /* adrp x1, lock */
		0x91010021, /* add x1, x1, #0x40 */
		0x940003fe, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_for_another_function)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x9400047e, /* bl memset */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_of_a_pointer_to_the_lock)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0xf9400000, /* ldr x0, [x0] */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_overwritten_by_a_pair)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0xa94003e1, /* ldp x1, x0, [sp] */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_moved_on_by_a_store)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0xf8008401, /* str x1, [x0], #8 */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_overwritten_by_a_system_register)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0xd5384100, /* mrs x0, sp_el0 */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_of_a_per_cpu_copy)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x8b010000, /* add x0, x0, x1 */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_before_a_return)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0xd65f03c0, /* ret */
		0x940003fd, /* bl mutex_lock */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST(an_address_before_a_jump)
{
	const u32 code[] = {
		0xb0000120, /* adrp x0, lock */
		0x91010000, /* add x0, x0, #0x40 */
		0x14000002, /* b 1f */
		0x940003fd, /* bl mutex_lock */
		0xd503201f, /* 1: nop */
	};

	EXPECT_EQ(0, kind_in(code, sizeof(code)));
}

TEST_HARNESS_MAIN
