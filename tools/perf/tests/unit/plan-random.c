// SPDX-License-Identifier: GPL-2.0
/* What must hold for any plan, tried with random terms on each kernel. */
#include "fake-bpf.h"
#include "kselftest_harness.h"

#define ROUNDS		150
#define MAX_TERMS	4

static const char * const functions[] = { "lock_held", "lock_held", "lock_held", "lock_contended" };
static const char * const modes[] = { "", "", "", ":W", ":W", ":R" };
static const char * const locks[] = {
	"mutex", "rt-mutex", "rwsem", "rwlock", "semaphore", "pcpu-sem", "spinlock", "spinlock_t",
	"raw-spinlock", "any", "sleeping", "rcu", "rcu-trace", "srcu", "mmap_lock", "siglock",
	"rq_lock", "zone_lock", "&dentry", "&mm_struct:rwsem", "cgroup_mutex", "&uts_sem",
	"tasklist_lock", "cpu_hotplug_lock", "console_sem", "mmlist_lock", "clockevents_lock",
	"pmus_srcu", "virtio_9p_lock:sleeping", "uts_sem:spinlock",
};

/* Some kernels inline one of these. */
static const char * const unlocks[] = { "_raw_spin_unlock", "mutex_unlock", "up_read" };

/* The words for a plan, and the option among them. */
static char words[512];
static const char *option;

/* Pick the words, and change the kernel a little. */
static void pick(struct test_kernel *k)
{
	int len;

	for (size_t i = 0; i < ARRAY_SIZE(unlocks); i++)
		saved__amend(k->saved, "function %s=%d", unlocks[i], unit__below(10) ? 1 : -1);
	test_kernel__reload(k);
	if (!unit__below(4))
		k->kernel.arch = lock_arch__find("riscv64", "test");

	option = unit__below(2) ? "--lock-hooks " : "";
	len = scnprintf(words, sizeof(words), "%s", option);
	for (int n = 1 + unit__below(MAX_TERMS); n; n--) {
		const char *function = UNIT_PICK(functions), *lock = UNIT_PICK(locks);

		len += scnprintf(words + len, sizeof(words) - len, "%s(%s%s) ", function, lock,
				 UNIT_PICK(modes));
	}
}

#define for_each_round(k)	for (int round = 0; next_round(_metadata, k, round); round++)

static bool next_round(struct __test_metadata *_metadata, struct test_kernel *k, int round)
{
	if (!__test_passed(_metadata)) {
		TH_LOG("That was with %s", words);
		return false;
	}
	pick(k);
	return round < ROUNDS;
}

/* Is there a message about term @n of @p, which has @part in it? */
static bool has_message(const struct planning *p, int n, const char *part)
{
	for (const char *at = p->messages; (at = strstr(at, p->query.terms[n].text)); at++) {
		if (memmem(at, strcspn(at, "\n"), part, strlen(part)))
			return true;
	}
	return false;
}

static void expect_one_source_each(struct __test_metadata *_metadata, int n)
{
	const struct lock_source_configs *configs = &planned.plan.configs;
	u32 open = planned.plan.query.terms[n].holds, hooked = configs->hooks.term_holds[n];
	u32 owned = configs->owner.terms >> n & 1 ? open & LOCK_WRITES(LOCK_ALL_KINDS) : 0;
	u32 counted = configs->rcu.terms >> n & 1 ? open & (READS(RCU) | READS(RCU_TRACE)) : 0;

	EXPECT_NE(0, open);
	EXPECT_EQ(0, hooked & (owned | counted | ~open));
	open &= ~(owned | counted | hooked);
	if (configs->tracker.terms >> n & 1) {
		EXPECT_TRUE(open && !hooked && !*option);
		return;
	}
	/* A term for every type makes do with the warning of another. */
	if (has_message(&planned, n, "of a percpu-rwsem are") ||
	    (planned.query.terms[n].any_lock &&
	     (strstr(planned.messages, ": only the writers of a") ||
						 strstr(planned.messages, ": the readers of a"))))
		open &= ~READS(PERCPU_RWSEM);
	if (strstr(planned.messages, "per-VMA locks are not seen"))
		open &= ~READS(VMA);
	EXPECT_EQ(!!open, has_message(&planned, n, "never counts, as this kernel has no"));
}

TEST_ON(ALL_KERNELS, each_hold_has_exactly_one_source_or_a_warning)
{
	int accepted = 0;

	for_each_round(k) {
		PLAN(k, words);
		accepted += !planned.refused;
		for (int n = 0; !planned.refused && n < planned.query.nr_terms; n++)
			expect_one_source_each(_metadata, n);
	}
	EXPECT_GT(accepted, ROUNDS / 5);
}

TEST_ON(ALL_KERNELS, a_term_is_planned_as_it_would_be_alone)
{
	static struct planning alone;
	char text[128];

	for_each_round(k) {
		const struct lock_plan *plan = PLAN(k, words);

		alone.refused = false;
		for (int n = 0; n < planned.query.nr_terms && !alone.refused; n++) {
			scnprintf(text, sizeof(text), "%s%s", option, planned.query.terms[n].text);
			planning__make(&alone, k, text);
			EXPECT_TRUE(!alone.refused || has_message(&planned, n, ": "));
			if (planned.refused)
				continue;
			EXPECT_EQ(0, memcmp(&alone.plan.query.terms[0], &plan->query.terms[n],
					    sizeof(struct lock_bpf_term)));
			scnprintf(text, sizeof(text), "%s", planning__sources(&alone, 0));
			EXPECT_STREQ(text, planning__sources(&planned, n));
		}
		EXPECT_EQ(alone.refused, planned.refused);
	}
}

/* Is a function hooked that acquires a lock as @hold, or with @release, one that releases it? */
static bool is_hooked(const char *hooks, int hold, bool release)
{
	for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
		char fentry[64], kprobe[64];

		if (fn->hold != hold ||
		    (release ? fn->role != LOCK_RELEASE && fn->role != LOCK_LEAVE :
			       fn->role != LOCK_ACQUIRE && fn->role != LOCK_ENTER))
			continue;
		scnprintf(fentry, sizeof(fentry), "lh_%s\n", fn->program);
		scnprintf(kprobe, sizeof(kprobe), "lk_%s(", fn->program);
		if (strstr(hooks, fentry) || strstr(hooks, kprobe))
			return true;
	}
	return false;
}

TEST_ON(ALL_KERNELS, hooks_see_each_lock_of_a_term_come_and_go)
{
	const struct lock_hooks_config *config = &planned.plan.configs.hooks;

	for_each_round(k) {
		const char *hooks = fake_bpf__hooks(k, words);

		for (int i = 0; !planned.refused && i < MAX_TERMS * LOCK_NR_HOLDS; i++) {
			int n = i / LOCK_NR_HOLDS, hold = i % LOCK_NR_HOLDS;
			const struct lock_address_test *test = &config->address_tests[hold];
			u64 addr = planned.plan.query.terms[n].addr ?: unit__random();

			if (!(config->term_holds[n] >> hold & 1))
				continue;
			EXPECT_EQ(test->bits, addr & test->mask);
			EXPECT_TRUE(is_hooked(hooks, hold, false));
			EXPECT_EQ(!k->kernel.layouts.holds[hold].owner_mask,
				  is_hooked(hooks, hold, true));
		}
	}
}

/* Do two plans give BPF programs the same constants, and the user the same messages? */
static bool same_plan(struct planning *a, struct planning *b)
{
	/* Assigning a struct may leave anything in its padding. */
	__builtin_clear_padding(&a->plan);
	__builtin_clear_padding(&b->plan);
	return !memcmp(&a->plan, &b->plan, offsetof(struct lock_plan, names)) &&
	       a->plan.watched == b->plan.watched && a->refused == b->refused &&
	       !strcmp(a->messages, b->messages);
}

TEST_ON(ALL_KERNELS, plans_for_two_kernels_do_not_disturb_each_other)
{
	static struct planning before, other;
	struct test_kernel second = {};

	test_kernel__next(&second, k->id == STOCK_7_3_RT ? PLAIN : STOCK_7_3_RT);
	for_each_round(k) {
		const struct lock_arch *arch = k->kernel.arch;

		PLAN(k, words);
		before = planned;
		planning__make(&other, &second, words);
		EXPECT_TRUE(same_plan(&before, &planned));

		test_kernel__reload(k);
		k->kernel.arch = arch;
		PLAN(k, words);
		EXPECT_TRUE(same_plan(&before, &planned));
	}
	test_kernel__next(&second, 0);
}

TEST_HARNESS_MAIN
