// SPDX-License-Identifier: GPL-2.0
/* When hooks are kprobe.multi programs on entry to a lock function, and which those are. */
#include "fake-bpf.h"
#include "kselftest_harness.h"

/* The kernels that were saved under PREEMPT_RT or preempt=lazy. */
#define PREEMPTIBLE	(RT | STOCK_6_18 | STOCK_7_3)

/* The holds that kprobes track for lock_held(@type). */
#define BY_KPROBE(k, type)	PLAN(k, "--lock-hooks lock_held(" type ")")->configs.hooks.on_entry

TEST_ON(ALL_KERNELS, sleeping_locks_get_kprobes_on_a_preemptible_kernel)
{
	u32 holds = WRITES(MUTEX) | WRITES(RT_MUTEX) | BOTH(RWSEM);

	if (k->id & RT)
		holds |= WRITES(RT_SPINLOCK) | BOTH(RWLOCK);
	EXPECT_EQ(k->id & PREEMPTIBLE ? holds : 0, BY_KPROBE(k, "any"));
	EXPECT_EQ(k->id & PREEMPTIBLE ? READS(SRCU) : 0, BY_KPROBE(k, "srcu"));
	EXPECT_EQ(0, BY_KPROBE(k, "srcu:W"));
}

/* kernel/sched/core.c numbers the modes none, voluntary, full and lazy from 0. */
TEST_ON(ALL_KERNELS & ~RT_DEBUG, the_mode_of_preemption_decides_except_on_rt)
{
	u64 addr = saved__symbol(k->saved, "preempt_dynamic_mode");

	for (s32 mode = 0; mode <= 3; mode++) {
		saved__write(k->saved, addr, &mode, sizeof(mode));
		EXPECT_EQ(mode >= 2 || k->id & RT, !!BY_KPROBE(k, "mutex"));
	}
}

TEST_ON(STOCK, a_mode_that_cannot_be_read_is_taken_for_full)
{
	k->saved->hide_addresses = true;
	EXPECT_EQ(WRITES(MUTEX), BY_KPROBE(k, "mutex"));
}

TEST_ON(STOCK_7_3, kprobes_need_preemption_fprobe_and_known_registers)
{
	saved__amend(k->saved, "function preempt_schedule=-1");
	EXPECT_EQ(0, BY_KPROBE(k, "mutex"));
	saved__amend(k->saved, "function preempt_schedule=1 register_fprobe_ips=-1");
	EXPECT_EQ(0, BY_KPROBE(k, "mutex"));
	saved__amend(k->saved, "function register_fprobe_ips=1");
	EXPECT_EQ(WRITES(MUTEX), BY_KPROBE(k, "mutex"));
	k->kernel.arch = lock_arch__find("riscv64", "test");
	EXPECT_EQ(0, BY_KPROBE(k, "mutex"));
}

static const char reader_hooks[] =
	"lh_down_read_trylock_FAILED_IF_0\n"
	"lk_up_read_RELEASE(up_read)\n"
	"lh_sched_process_free\n"
	"lh_contention_end\n"
	"lh_contention_begin\n"
	"lk_down_read_ACQUIRE(down_read,downgrade_write)\n"
	"lk_down_read_interruptible_ACQUIRE_IF_0(down_read_interruptible,down_read_killable)\n"
	"lk_down_read_trylock_ACQUIRE_IF_1(down_read_trylock)\n";

TEST_ON(PREEMPTIBLE & DEBIAN, readers_also_need_their_waits_and_failed_trylocks_seen)
{
	EXPECT_STREQ(reader_hooks, fake_bpf__hooks(k, "lock_held(rwsem:R)"));
	EXPECT_NULL(strstr(fake_bpf__hooks(k, "lock_held(rwsem:W) lock_held(srcu)"), "contention"));
}

/* With lockdep, mutex_lock() is a macro for mutex_lock_nested(). */
TEST_ON(PREEMPTIBLE, functions_of_one_role_and_hold_share_a_program)
{
	const char *hooks = fake_bpf__hooks(k, "--lock-hooks lock_held(mutex) lock_held(rwsem:W)");

	EXPECT_CONTAINS(hooks, k->id == RT_DEBUG ?
			"(mutex_lock_nested,_mutex_lock_nest_lock,mutex_lock_io_nested)\n" :
			"(mutex_lock,mutex_lock_io)\n");
	EXPECT_CONTAINS(hooks, "lk_down_write_ACQUIRE(down_write");
	/* This one calls other lock functions first, so it is hooked on its return. */
	EXPECT_CONTAINS(hooks, "lh_ww_mutex_trylock_ACQUIRE_LAST_IF_1\n");
}

TEST_ON(PREEMPTIBLE & DEBIAN, kprobes_are_outside_rcu_read_sections_only_on_6_12)
{
	const char *warning = "hooks run in an RCU read section";

	PLAN(k, "lock_held(rcu) lock_held(rwsem:W)");
	EXPECT_EQ(k->id != STOCK_RT, !!strstr(planned.messages, warning));
	EXPECT_WARNED(k, "lock_held(rcu) lock_held(rwsem:R)", warning);
}

TEST_HARNESS_MAIN
