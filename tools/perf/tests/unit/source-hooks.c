// SPDX-License-Identifier: GPL-2.0
/*
 * The source that hooks the kernel's lock functions: what it accepts, and which fentry and
 * fexit programs it attaches. The lock functions are those of kernel/locking/.
 */
#include <errno.h>
#include <inttypes.h>

#include "fake-bpf.h"
#include "kselftest_harness.h"

/* The kernels on which even sleeping locks get fentry and fexit programs. */
#define VOLUNTARY	(STOCK | PLAIN)

static const struct lock_hooks_config *config = &planned.plan.configs.hooks;

TEST_ON(ALL_KERNELS, hooks_are_the_last_resort)
{
	EXPECT_ANSWERED(k, "lock_held(mutex)", k->id & WITH_TRACKER ? TRACKER : HOOKS);
	EXPECT_ANSWERED(k, "--lock-hooks lock_held(mutex)", HOOKS);
	EXPECT_ANSWERED(k, "--lock-hooks lock_held(cgroup_mutex)", OWNER);
	EXPECT_ANSWERED(k, "--lock-hooks lock_held(rcu)", RCU_COUNT);
	EXPECT_ANSWERED(k, "--lock-hooks lock_held(uts_sem)", OWNER " and " HOOKS);
	EXPECT_EQ(READS(RWSEM), config->holds);
}

TEST_ON(ALL_KERNELS, every_type_can_be_hooked)
{
	static const char * const types[] = {
		"mutex", "rt-mutex", "rwsem", "rwlock", "semaphore", "pcpu-sem:W", "spinlock",
		"raw-spinlock", "srcu", "srcu:W", "rcu:W", "rcu-trace:W",
	};
	char words[64];

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		scnprintf(words, sizeof(words), "--lock-hooks lock_held(%s)", types[i]);
		EXPECT_ANSWERED(k, words, HOOKS);
		EXPECT_EQ(planned.plan.query.terms[0].holds, config->holds);
	}
}

TEST_ON(ALL_KERNELS, the_readers_of_a_percpu_rwsem_cannot_be_hooked)
{
	EXPECT_REFUSED(k, "--lock-hooks lock_held(pcpu-sem:R)", "inlines percpu-rwsem readers");
	EXPECT_REFUSED(k, "--lock-hooks lock_held(cpu_hotplug_lock:R)", "inlines percpu-rwsem");
	EXPECT_WARNED(k, "--lock-hooks lock_held(any:R)", "readers of a percpu-rwsem are not seen");
	EXPECT_WARNED(k, "--lock-hooks lock_held(any)", "): only the writers of a percpu-rwsem");
	EXPECT_WARNED(k, "--lock-hooks lock_held(pcpu-sem)", "): only the writers of a percpu");
	EXPECT_EQ(WRITES(PERCPU_RWSEM), config->holds);
}

TEST_ON(LINUX_7_3, per_vma_locks_are_refused_or_left_out)
{
	EXPECT_REFUSED(k, "lock_held(vma)", "inlines per-VMA locks");
	EXPECT_EQ(0, PLAN(k, "lock_held(any)")->configs.hooks.holds & READS(VMA));
}

TEST_ON(STOCK, an_inlined_function_refuses_its_type_or_narrows_any)
{
	saved__amend(k->saved, "function _raw_spin_unlock_irq=-1 synchronize_rcu_tasks_trace=-1");
	EXPECT_REFUSED(k, "lock_held(spinlock)",
		       "a spinlock, as this kernel has no _raw_spin_unlock_irq() to hook.\n"
		       "Use a kernel that does not inline it");
	EXPECT_REFUSED(k, "lock_held(rcu-trace:W)", "It was inlined or merged.");
	EXPECT_ANSWERED(k, "lock_held(mutex)", HOOKS);
	EXPECT_WARNED(k, "lock_held(any:W)", "a spinlock never counts, as this kernel has no");
	EXPECT_EQ(planned.plan.query.terms[0].holds & ~WRITES(RAW_SPINLOCK), config->holds);
}

TEST_ON(STOCK, a_lock_of_uncertain_kind_is_hooked_as_each)
{
	char term[64];

	k->saved->hide_addresses = true;
	scnprintf(term, sizeof(term), "lock_held(%" PRIx64 ")",
		  saved__symbol(k->saved, "cpu_hotplug_lock"));
	EXPECT_WARNED(k, term, "if this is one, only the writers of a percpu-rwsem are seen");
	EXPECT_TRUE(config->holds & WRITES(PERCPU_RWSEM) && config->holds & WRITES(RAW_SPINLOCK));
	saved__amend(k->saved, "function _raw_spin_unlock=-1");
	EXPECT_REFUSED(k, term, "If the lock is of another type, state it");
}

TEST_ON(DEBIAN, a_function_is_needed_only_on_the_kernels_that_use_it)
{
	saved__amend(k->saved, "function rt_read_unlock=-1 _raw_read_unlock=-1");
	EXPECT_REFUSED(k, "lock_held(rwlock)",
		       k->id & RT ? "no rt_read_unlock()" : "no _raw_read_unlock()");
	EXPECT_ANSWERED(k, "lock_held(rwlock:W)", HOOKS);
}

TEST_ON(DEBIAN, hooks_need_ftrace_turned_on)
{
	saved__amend(k->saved, "sysctl kernel/ftrace_enabled=0");
	EXPECT_REFUSED(k, "lock_held(mutex)", "Set sysctl kernel.ftrace_enabled=1.");
	EXPECT_ANSWERED(k, "lock_held(cgroup_mutex)", OWNER);
}

static bool is_listed(int hold, u64 addr)
{
	return (addr & config->address_tests[hold].mask) == config->address_tests[hold].bits;
}

TEST_ON(STOCK, only_named_locks_are_listed_unless_a_term_wants_all)
{
	u64 one = saved__symbol(k->saved, "mmlist_lock");
	u64 other = saved__symbol(k->saved, "clockevents_lock");

	EXPECT_EQ(1, PLAN(k, "lock_held(mmlist_lock) lock_held(mutex)")->watched);
	EXPECT_EQ(WRITES(MUTEX), config->any_address);
	EXPECT_TRUE(is_listed(LOCK_RAW_SPINLOCK, one));
	EXPECT_FALSE(is_listed(LOCK_RAW_SPINLOCK, other));
	EXPECT_TRUE(is_listed(LOCK_MUTEX, other));

	EXPECT_EQ(3, PLAN(k, "lock_held(mmlist_lock) lock_held(clockevents_lock)")->watched);
	EXPECT_TRUE(is_listed(LOCK_RAW_SPINLOCK, one) && is_listed(LOCK_RAW_SPINLOCK, other));
	EXPECT_FALSE(is_listed(LOCK_RAW_SPINLOCK, 0xffff888000001000));

	EXPECT_EQ(0, PLAN(k, "lock_held(mmlist_lock) lock_held(spinlock)")->watched);
	EXPECT_TRUE(is_listed(LOCK_RAW_SPINLOCK, 0xffff888000001000));
}

TEST_ON(DEBIAN, lock_held_rcu_is_warned_of_the_read_sections_of_hooks)
{
	EXPECT_WARNED(k, "lock_held(raw-spinlock) lock_held(rcu)",
		      "lock_held(rcu): hooks run in an RCU read section");
	EXPECT_ANSWERED(k, "lock_held(raw-spinlock) lock_held(rcu-trace)", HOOKS);
}

/* A task's list is given up when the task is freed. Spinning locks are in a CPU's list. */
TEST_ON(ALL_KERNELS, releases_are_hooked_before_acquisitions)
{
	EXPECT_STREQ("lh_up_RELEASE\n"
		     "lh_sched_process_free\n"
		     "lh_down_ACQUIRE\n"
		     "lh_down_interruptible_ACQUIRE_IF_0\n"
		     "lh_down_killable_ACQUIRE_IF_0\n"
		     "lh_down_timeout_ACQUIRE_IF_0\n"
		     "lh_down_trylock_ACQUIRE_IF_0\n",
		     fake_bpf__hooks(k, "--lock-hooks lock_held(semaphore)"));
	EXPECT_NULL(strstr(fake_bpf__hooks(k, "--lock-hooks lock_held(raw-spinlock)"), "sched_"));
}

TEST_ON(VOLUNTARY, a_lock_with_an_owner_needs_no_hook_on_its_release)
{
	EXPECT_STREQ("lh_sched_process_free\n"
		     "lh_down_write_ACQUIRE\n"
		     "lh_down_write_killable_ACQUIRE_IF_0\n"
		     "lh_down_write_trylock_ACQUIRE_IF_1\n",
		     fake_bpf__hooks(k, "--lock-hooks lock_held(rwsem:W)"));
	EXPECT_STREQ("lh_up_read_RELEASE\n"
		     "lh_sched_process_free\n"
		     "lh_down_read_ACQUIRE\n"
		     "lh_down_read_interruptible_ACQUIRE_IF_0\n"
		     "lh_down_read_killable_ACQUIRE_IF_0\n"
		     "lh_down_read_trylock_ACQUIRE_IF_1\n"
		     "lh_downgrade_write_ACQUIRE\n",
		     fake_bpf__hooks(k, "--lock-hooks lock_held(uts_sem)"));
}

TEST_ON(VOLUNTARY, a_lock_that_is_timed_needs_that_hook)
{
	EXPECT_STREQ("lht_downgrade_write_RELEASE\n"
		     "lht_up_write_RELEASE\n"
		     "lh_sched_process_free\n"
		     "lht_down_write_ACQUIRE\n"
		     "lht_down_write_killable_ACQUIRE_IF_0\n"
		     "lht_down_write_trylock_ACQUIRE_IF_1\n",
		     fake_bpf__hooks(k, "--lock-hooks lock_held_for(uts_sem:W)>1ms"));
}

TEST_ON(STOCK, the_warning_about_percpu_rwsems_comes_once)
{
	EXPECT_WARNED(k, "lock_held(any) lock_held(sleeping) --held-locks", "percpu-rwsem");
	EXPECT_NULL(strstr(strchr(planned.messages, '\n'), "percpu-rwsem"));
	EXPECT_WARNED(k, "lock_held(any:W) lock_held(any)", "percpu-rwsem");
}

/* Lockdep adds the _nested functions, and 7.3 adds _raw_spin_lock_irq_disable(). */
TEST_ON(ALL_KERNELS, only_the_functions_that_a_kernel_has_are_hooked)
{
	const char *hooks = fake_bpf__hooks(k, "--lock-hooks lock_held(raw-spinlock)");

	EXPECT_CONTAINS(hooks, "lh__raw_spin_lock_ACQUIRE\n");
	EXPECT_EQ(k->id == RT_DEBUG, !!strstr(hooks, "lh__raw_spin_lock_nested_ACQUIRE\n"));
	EXPECT_EQ(!!(k->id & LINUX_7_3), !!strstr(hooks, "_raw_spin_lock_irq_disable_ACQUIRE\n"));
}

/* The made-up machine has 20,000 threads. */
TEST_ON(STOCK, there_are_lists_for_twice_the_threads)
{
	fake_bpf__hooks(k, "lock_held(mutex)");
	EXPECT_EQ(65535, config->task_hash_mask);
	EXPECT_GT(config->first_cpu_list, 65535);
	fake_bpf__hooks(k, "lock_held(spinlock)");
	EXPECT_EQ(0, config->first_cpu_list);
}

TEST_ON(STOCK, a_start_that_fails_says_why_and_leaves_nothing)
{
	fake_bpf.cannot_attach = "lh_down_killable_ACQUIRE_IF_0";
	EXPECT_STREQ("failed", fake_bpf__hooks(k, "lock_held(semaphore)"));
	EXPECT_CONTAINS(unit__messages(), "cannot hook down_killable: Device or resource busy.");
	fake_bpf.load_error = -EPERM;
	EXPECT_STREQ("failed", fake_bpf__hooks(k, "lock_held(semaphore)"));
	EXPECT_CONTAINS(unit__messages(), "cannot load the lock hooks: Operation not permitted.");
}

TEST_HARNESS_MAIN
