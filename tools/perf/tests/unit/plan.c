// SPDX-License-Identifier: GPL-2.0
/*
 * The planner, and the source that reads a lock's owner field. In place of the other sources,
 * which have tests of their own, there is one that takes whatever it is told to.
 */
#include <errno.h>
#include <inttypes.h>

#include "util/debug.h"

#include "planning.h"
#include "kselftest_harness.h"

#define STAND_IN	"a stand-in"

/* The holds that the stand-in @takes, whether it @refuses a term, and what it has been given. */
static struct {
	u32 takes;
	bool refuses;
	struct lock_question asked;
	int tunings;
} stand_in = { .takes = ~0U };

static int stand_in_accept(struct lock_source *source, struct lock_kernel *kernel,
			   struct lock_question *question)
{
	stand_in.asked = *question;
	question->open &= ~stand_in.takes;
	return stand_in.refuses ? lock__error(question->who, "not this one.") : 0;
}

static void stand_in_tune(struct lock_source *source, struct lock_kernel *kernel)
{
	stand_in.tunings++;
}

static const struct lock_source_ops stand_in_ops = {
	.name		= STAND_IN,
	.keeps_lists	= true,
	.accept		= stand_in_accept,
	.tune		= stand_in_tune,
};

/* The linker takes this, and not the one in source/sources.c. */
void lock_sources__init(struct lock_sources *sources, struct lock_plan *plan)
{
	*sources = (struct lock_sources){
		.all = { { &lock_source_owner, plan }, { &stand_in_ops, plan } },
		.nr = 2,
	};
}

static u32 holds(struct test_kernel *k, const char *term)
{
	return PLAN(k, term)->query.terms[0].holds;
}

#define SLEEPING	(WRITES(MUTEX) | WRITES(RT_MUTEX) | BOTH(RWSEM) | BOTH(PERCPU_RWSEM) | \
			 WRITES(SEMAPHORE))

TEST_ON(ALL_KERNELS, a_type_stands_for_the_holds_that_the_manual_says)
{
	u32 spinlock_t = test_kernel__spinlock(k), spinlocks = spinlock_t | WRITES(RAW_SPINLOCK);
	u32 vma = k->id & (STOCK_6_18 | LINUX_7_3) ? READS(VMA) : 0;

	EXPECT_EQ(WRITES(MUTEX), holds(k, "lock_held(mutex)"));
	EXPECT_EQ(BOTH(RWSEM), holds(k, "lock_held(rwsem)"));
	EXPECT_EQ(READS(RWSEM), holds(k, "lock_held(rwsem:R)"));
	EXPECT_EQ(WRITES(RWLOCK), holds(k, "lock_held_write(rwlock)"));
	EXPECT_EQ(spinlocks, holds(k, "lock_held(spinlock)"));
	EXPECT_EQ(spinlock_t, holds(k, "lock_held(spinlock_t)"));
	EXPECT_EQ(WRITES(RAW_SPINLOCK), holds(k, "lock_held(raw-spinlock)"));
	EXPECT_EQ(SLEEPING | vma | spinlocks | BOTH(RWLOCK), holds(k, "lock_held(any)"));
	EXPECT_EQ(READS(RWSEM) | READS(PERCPU_RWSEM) | READS(RWLOCK) | vma,
		  holds(k, "lock_held(any:R)"));
	EXPECT_EQ(SLEEPING | vma | (k->id & RT ? spinlock_t | BOTH(RWLOCK) : 0),
		  holds(k, "lock_held(sleeping)"));
}

TEST_ON(ALL_KERNELS, a_per_vma_lock_has_only_readers)
{
	if (!(k->id & (STOCK_6_18 | LINUX_7_3))) {
		EXPECT_REFUSED(k, "lock_held(vma)", "they are the rwsems vma_lock.lock");
		return;
	}
	EXPECT_EQ(READS(VMA), holds(k, "lock_held(vma)"));
	EXPECT_REFUSED(k, "lock_held(vma:W)", "Use mmap_lock:W");
}

TEST_ON(ALL_KERNELS, a_wait_for_a_grace_period_counts_only_with_w)
{
	EXPECT_EQ(READS(RCU), holds(k, "lock_held(rcu)"));
	EXPECT_EQ(WRITES(RCU), holds(k, "lock_held(rcu:W)"));
	EXPECT_EQ(READS(SRCU), holds(k, "lock_held(pmus_srcu)"));
	EXPECT_EQ(WRITES(SRCU), holds(k, "lock_held(pmus_srcu:W)"));
	EXPECT_EQ(READS(RCU_TRACE), holds(k, "lock_held(rcu-trace)"));
}

TEST_ON(ALL_KERNELS, rcu_tasks_trace_is_an_srcu_domain_on_7_3)
{
	EXPECT_EQ(k->id & LINUX_7_3 ? WRITES(SRCU) : WRITES(RCU_TRACE),
		  holds(k, "lock_held(rcu-trace:W)"));
	EXPECT_EQ(saved__symbol(k->saved, "rcu_tasks_trace_srcu_struct"),
		  planned.plan.query.terms[0].addr);

	k->saved->hide_addresses = true;
	test_kernel__reload(k);
	if (k->id & LINUX_7_3)
		EXPECT_REFUSED(k, "lock_held(rcu-trace:W)", "cannot find rcu_tasks_trace_srcu");
	else
		EXPECT_ANSWERED(k, "lock_held(rcu-trace:W)", STAND_IN);
}

TEST_ON(ALL_KERNELS, the_owner_field_answers_for_a_named_writer)
{
	const char *if_rt = k->id & RT ? OWNER : STAND_IN;

	EXPECT_ANSWERED(k, "lock_held(cgroup_mutex)", OWNER);
	EXPECT_ANSWERED(k, "lock_held(uts_sem:W)", OWNER);
	EXPECT_ANSWERED(k, "lock_held(mmlist_lock)", if_rt);
	EXPECT_ANSWERED(k, "lock_held(tasklist_lock:W)", if_rt);

	EXPECT_ANSWERED(k, "lock_held(uts_sem:R)", STAND_IN);
	EXPECT_ANSWERED(k, "lock_held(clockevents_lock)", STAND_IN);
	EXPECT_ANSWERED(k, "lock_held(console_sem)", STAND_IN);
	EXPECT_ANSWERED(k, "lock_held(cpu_hotplug_lock:W)", STAND_IN);
	EXPECT_ANSWERED(k, "lock_held(mutex)", STAND_IN);
}

TEST_ON(ALL_KERNELS, a_source_is_asked_only_about_what_is_left)
{
	verbose = 1;
	EXPECT_WARNED(k, "lock_held(uts_sem)",
		      "rwsem, answered by " OWNER " and " STAND_IN " for readers");
	EXPECT_EQ(saved__symbol(k->saved, "uts_sem"), stand_in.asked.addr);
	EXPECT_EQ(BOTH(RWSEM), stand_in.asked.holds);
	EXPECT_EQ(READS(RWSEM), stand_in.asked.open);
}

TEST_ON(STOCK, a_source_is_told_what_it_may_leave_out)
{
	PLAN(k, "lock_held(any:W)");
	EXPECT_TRUE(stand_in.asked.any_kind && !stand_in.asked.any_mode);
	PLAN(k, "lock_held(rwsem)");
	EXPECT_TRUE(!stand_in.asked.any_kind && stand_in.asked.any_mode);
}

TEST_ON(STOCK, each_term_has_its_place_in_the_plan)
{
	const struct lock_plan *plan;

	PLAN(k, "lock_held(cgroup_mutex)");
	EXPECT_EQ(0, stand_in.tunings);

	plan = PLAN(k, "lock_held(mutex) lock_held(uts_sem) lock_contended(cgroup_mutex)");
	EXPECT_EQ(1, stand_in.tunings);
	EXPECT_EQ(3, plan->query.nr_terms);
	EXPECT_STREQ("lock_held(uts_sem)", plan->names[1]);
	EXPECT_EQ(0, plan->query.terms[0].addr);
	EXPECT_EQ(saved__symbol(k->saved, "cgroup_mutex"), plan->query.terms[2].addr);
	EXPECT_FALSE(plan->query.terms[1].contended);
	EXPECT_TRUE(plan->query.terms[2].contended);
	EXPECT_EQ(0, plan->query.untyped);
	EXPECT_EQ(1 << 0 | 1 << 1, plan->query.from_lists);
	EXPECT_EQ(1 << 1 | 1 << 2, plan->configs.owner.terms);
	EXPECT_EQ(LOCK_RWSEM, plan->configs.owner.hold[1]);
	EXPECT_EQ(LOCK_MUTEX, plan->configs.owner.hold[2]);
	EXPECT_EQ(0, memcmp(&plan->layouts, &k->kernel.layouts, sizeof(plan->layouts)));
}

/* Without symbols, perf cannot find the code that takes the lock. */
TEST_ON(ALL_KERNELS, a_lock_of_uncertain_kind_has_no_owner_until_its_type_is_stated)
{
	u64 addr = saved__symbol(k->saved, "cgroup_mutex");
	char term[64];

	k->saved->hide_addresses = true;
	scnprintf(term, sizeof(term), "lock_held(%" PRIx64 ")", addr);
	EXPECT_ANSWERED(k, term, STAND_IN);
	EXPECT_EQ(1, planned.plan.query.untyped);
	scnprintf(term, sizeof(term), "lock_held(%" PRIx64 ":mutex)", addr);
	EXPECT_ANSWERED(k, term, OWNER);
	EXPECT_EQ(0, planned.plan.query.untyped);
}

TEST_ON(ALL_KERNELS, a_term_that_can_never_be_true_is_refused)
{
	EXPECT_REFUSED(k, "lock_held(cgroup_mutex:R)",
		       "lock_held(cgroup_mutex:R): a mutex has no read mode.\n");
	EXPECT_REFUSED(k, "lock_held_read(spinlock)", "a spinlock has no read mode.");
	EXPECT_REFUSED(k, "lock_held(clockevents_lock:sleeping)", "has no lock of that type.");
	EXPECT_REFUSED(k, "lock_held(mutex) lock_held(uts_sem:mutex)", "can only be: rwsem.");
	EXPECT_REFUSED(k, "lock_held(runqueues)", "per-CPU");
	saved__amend(k->saved, "size rt_mutex=-1");
	test_kernel__reload(k);
	EXPECT_REFUSED(k, "lock_held(rt-mutex)", "this kernel has no lock of that type.");
}

TEST_ON(STOCK, a_term_is_refused_unless_all_its_holds_have_a_source)
{
	stand_in.takes = READS(RWSEM);
	EXPECT_ANSWERED(k, "lock_held(uts_sem)", OWNER " and " STAND_IN);
	EXPECT_REFUSED(k, "lock_held(rwsem)", "perf has no way to tell who holds such a lock.");
	stand_in.refuses = true;
	EXPECT_REFUSED(k, "lock_held(uts_sem)", "not this one.");
	EXPECT_ANSWERED(k, "lock_held(uts_sem:W)", OWNER);
}

TEST_ON(ALL_KERNELS, lock_contended_needs_a_lock_that_shows_waiters)
{
	EXPECT_ANSWERED(k, "lock_contended(sleeping)", STAND_IN);
	EXPECT_REFUSED(k, "lock_contended(rcu)", "RCU keeps nobody out");
	EXPECT_REFUSED(k, "lock_contended(pmus_srcu:W)", "RCU keeps nobody out");
	if (k->id & DEBIAN) {
		EXPECT_REFUSED(k, "lock_contended(raw-spinlock)", "uses test-and-set spinlocks");
		EXPECT_WARNED(k, "lock_contended(any)", "spinlock never counts: this guest uses");
		EXPECT_EQ(0, stand_in.asked.holds & WRITES(RAW_SPINLOCK));
	} else {
		EXPECT_ANSWERED(k, "lock_contended(any)", STAND_IN);
	}

	k->saved->hide_addresses = true;
	test_kernel__reload(k);
	EXPECT_REFUSED(k, "lock_contended(raw-spinlock)", "key, which cannot be read");
}

TEST_HARNESS_MAIN
