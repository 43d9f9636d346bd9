/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lockdep does not say what kind of lock it lists, or whether it is one at all. This
 * finds out from the function that told lockdep, and shares nothing with perf.
 * It runs with IRQs off. The one table is only added to, by cmpxchg.
 */
#ifndef LOCKDEP_KINDS_H
#define LOCKDEP_KINDS_H

/* As in the filter's answers. */
enum {
	KIND_MUTEX, KIND_RT_MUTEX, KIND_RWSEM, KIND_PERCPU_RWSEM, KIND_SEMAPHORE, KIND_RAW,
	KIND_RT_SPINLOCK, KIND_RWLOCK, KIND_SRCU, KIND_RCU, KIND_RCU_TRACE, KIND_VMA, NR_KINDS,
	NO_LOCK = NR_KINDS, READ_HOLD = 16, NR_HOLDS = 32,
};

static const char * const kind_names[READ_HOLD] = {
	"mutex", "rt-mutex", "rwsem", "percpu-rwsem", "semaphore", "raw-spinlock", "spinlock",
	"rwlock", "srcu", "rcu", "rcu-trace", "vma",
};

#define INLINE_KINDS	(BIT(KIND_PERCPU_RWSEM) | BIT(KIND_SRCU) | BIT(KIND_RCU) | \
			 BIT(KIND_RCU_TRACE) | BIT(KIND_VMA))
/* Beside the kinds, for a function. */
#define INTERRUPTED	BIT(16)
#define IS_LOCKDEP	BIT(17)
#define IS_OUTERMOST	BIT(18)
#define HAS_REGS	BIT(19)
#define IS_HOOK		(BIT(NR_KINDS) - 1)

/* The first that fits, leading underscores aside. Its lowest bit is what it takes. */
static const struct {
	const char *prefix;
	u32 bits;
} functions[] = {
	{ "lock_acquire",	IS_LOCKDEP },
	{ "raw_spin_",		BIT(KIND_RAW) },
	/* It tells lockdep anew of the runqueue lock, which the last task left held. */
	{ "finish_task_switch",	BIT(KIND_RAW) },
	/* Likewise of a dentry's lock, as it goes down a level. */
	{ "d_walk",		BIT(IS_ENABLED(CONFIG_PREEMPT_RT) ? KIND_RT_SPINLOCK : KIND_RAW) },
	{ "raw_read_",		BIT(KIND_RWLOCK) },
	{ "raw_write_",		BIT(KIND_RWLOCK) },
	{ "rt_read_",		BIT(KIND_RWLOCK) | BIT(KIND_RCU) },
	{ "rt_write_",		BIT(KIND_RWLOCK) | BIT(KIND_RCU) },
	{ "rt_spin_",		BIT(KIND_RT_SPINLOCK) | BIT(KIND_RCU) },
	{ "rt_mutex_lock",	BIT(KIND_RT_MUTEX) },
	{ "rt_mutex_trylock",	BIT(KIND_RT_MUTEX) },
	{ "rt_mutex_unlock",	BIT(KIND_RT_MUTEX) },
	{ "mutex_",		BIT(KIND_MUTEX) },
	{ "ww_",		BIT(KIND_MUTEX) },
	{ "down_read",		BIT(KIND_RWSEM) },
	{ "down_write",		BIT(KIND_RWSEM) },
	{ "downgrade_write",	BIT(KIND_RWSEM) },
	{ "up_read",		BIT(KIND_RWSEM) },
	{ "up_write",		BIT(KIND_RWSEM) },
	{ "percpu_down_",	BIT(KIND_PERCPU_RWSEM) },
	{ "percpu_up_",		BIT(KIND_PERCPU_RWSEM) },
	/* What those end in, when a tail call has taken their own frame away. */
	{ "do_raw_spin_",	BIT(KIND_RAW) },
	{ "do_raw_",		BIT(KIND_RWLOCK) },
	{ "rt_mutex_slow",	BIT(KIND_MUTEX) | BIT(KIND_RT_MUTEX) },
	{ "rwbase_",		BIT(KIND_RWSEM) | BIT(KIND_RWLOCK) },
	{ "rwsem_",		BIT(KIND_RWSEM) },
	{ "acquire_rwsem_",	BIT(KIND_RWSEM) },
	{ "release_rwsem_",	BIT(KIND_RWSEM) },
	{ "non_owner_hold_",	BIT(KIND_RWSEM) | BIT(KIND_PERCPU_RWSEM) },
	{ "end_slot",		BIT(KIND_RWSEM) | BIT(KIND_PERCPU_RWSEM) },
	{ "lock_tracker_",	IS_HOOK },
	{ "rcu_read_unlock",	BIT(KIND_RCU) | BIT(KIND_RCU_TRACE) },
	/* SRCU's own code takes read sections that it does not tell lockdep of. */
	{ "srcu_",		BIT(KIND_SRCU) },
	{ "asm_",		INTERRUPTED | IS_OUTERMOST },
	{ "entry_SYS",		IS_OUTERMOST },
	{ "ret_from_fork",	IS_OUTERMOST },
	{ "common_startup",	IS_OUTERMOST },
	{ "el1h_64_",		INTERRUPTED | HAS_REGS },
	{ "el0t_64_irq",	INTERRUPTED | IS_OUTERMOST },
	{ "el0t_64_",		IS_OUTERMOST },
	{ "primary_switched",	IS_OUTERMOST },
	{ "secondary_switched",	IS_OUTERMOST },
	{ "preempt_schedule",	INTERRUPTED },
	{ "bpf_trampoline",	IS_HOOK },
	{ "bpf_prog_",		IS_HOOK },
	{ "ftrace_",		IS_HOOK },
	{ "fprobe_",		IS_HOOK },
};

/* From a pair of words to a number, which is stored plus 1. */
#define MEMO_BITS	17

static struct memo {
	u64 key;
	u32 value;
} memos[1 << MEMO_BITS];

static struct memo *memo_of(const void *a, unsigned long b)
{
	u64 key = ((u64)a * GOLDEN_RATIO_64 ^ b) | 1ULL << 63;
	u32 i = hash_64(key, MEMO_BITS);

	for (;; i = (i + 1) % ARRAY_SIZE(memos)) {
		u64 found = READ_ONCE(memos[i].key) ?: cmpxchg(&memos[i].key, 0, key);

		if (!found || found == key)
			return &memos[i];
	}
}

static u32 bits_of_function(unsigned long addr)
{
	struct memo *memo = memo_of(NULL, addr);
	char buffer[KSYM_SYMBOL_LEN], *name = buffer;
	u32 bits = 0;

	if (memo->value)
		return memo->value - 1;
	sprint_symbol_no_offset(buffer, addr - 1);
	while (*name == '_')
		name++;
	for (int i = ARRAY_SIZE(functions) - 1; i >= 0; i--) {
		if (str_has_prefix(name, functions[i].prefix))
			bits = functions[i].bits;
	}
	memo->value = bits + 1;
	return bits;
}

/* Frame pointers skip the caller of a function that is interrupted before it has a frame. */
static __always_inline u32 bits_of_link_registers(void)
{
	u32 bits = 0;

#ifdef CONFIG_ARM64
	for (u64 *frame = __builtin_frame_address(0); frame[0]; frame = (u64 *)frame[0]) {
		struct pt_regs *regs = (void *)frame[0] - offsetof(struct pt_regs, stackframe);

		if (bits_of_function(ptrauth_strip_kernel_insn_pac(frame[1])) & HAS_REGS)
			bits |= bits_of_function(ptrauth_strip_kernel_insn_pac(regs->regs[30]));
	}
#endif
	return bits & ~IS_OUTERMOST;
}

/*
 * The kinds whose functions, or any hook, the current context is in the middle of.
 * Without IS_OUTERMOST the unwinder gave up before it had seen them all.
 */
static noinline u32 kinds_in_transit(void)
{
	unsigned long chain[64];
	unsigned int nr = stack_trace_save(chain, ARRAY_SIZE(chain), 0);
	u32 bits = 0;

	/* An interrupt's address is no return address, and can be a function's very first. */
	for (unsigned int i = 0; i < nr; i++)
		bits = (bits & ~IS_OUTERMOST) | bits_of_function(chain[i]) |
		       bits_of_function(chain[i] + 1);
	return bits | bits_of_link_registers();
}

static bool word_is(const void *addr, size_t size, u64 wanted)
{
	u64 word = 0;

	return !copy_from_kernel_nofault(&word, addr, size) && word == wanted;
}

/* A spinlock_t starts with a raw_spinlock_t, on PREEMPT_RT too. */
#define MAGIC_OF(spinlock)	(&((raw_spinlock_t *)&(spinlock))->magic)

/* Inline readers can be anywhere, so these are known by what their map is in. */
static int kind_of_structure(const struct lockdep_map *map)
{
	const struct percpu_rw_semaphore *sem = container_of(map, typeof(*sem), dep_map);
	const struct srcu_struct *srcu = container_of(map, typeof(*srcu), dep_map);
	struct srcu_usage *usage;

	if (word_is(MAGIC_OF(sem->rss.gp_wait.lock), 4, SPINLOCK_MAGIC) &&
	    word_is(MAGIC_OF(sem->waiters.lock), 4, SPINLOCK_MAGIC))
		return KIND_PERCPU_RWSEM;
	if (!copy_from_kernel_nofault(&usage, &srcu->srcu_sup, sizeof(usage)) &&
	    word_is(MAGIC_OF(ACCESS_PRIVATE(usage, lock)), 4, SPINLOCK_MAGIC))
		return KIND_SRCU;
	return NO_LOCK;
}

static noinline int kind_of_caller(const struct lockdep_map *map)
{
	unsigned long chain[12];
	unsigned int nr = stack_trace_save(chain, ARRAY_SIZE(chain), 0), i = 0;
	u32 bits;

	while (i < nr && bits_of_function(chain[i]) != IS_LOCKDEP)
		i++;
	bits = i + 1 < nr ? bits_of_function(chain[i + 1]) : 0;
	if (bits != IS_HOOK && bits & (BIT(KIND_SRCU) - 1))
		return __ffs(bits);
	return kind_of_structure(map);
}

/* Call this from within lock_acquire(). */
static void learn_kind(const struct lockdep_map *map, unsigned long ip)
{
	struct memo *memo = memo_of(map->name, ip);

	if (memo->value)
		return;
	memo->value = kind_of_caller(map) + 1;
	if (memo->value != NO_LOCK + 1)
		memo_of(map->name, 0)->value = memo->value;
}

/* A downgrade or a new subclass changes @ip behind our back. */
static int kind_of(const struct lockdep_map *map, unsigned long ip)
{
	if (map == &rcu_lock_map)
		return KIND_RCU;
	if (map == &rcu_tasks_trace_srcu_struct.dep_map)
		return KIND_RCU_TRACE;
	if (map->name && !strcmp(map->name, "vm_lock"))
		return KIND_VMA;
	return (memo_of(map->name, ip)->value ?: memo_of(map->name, 0)->value ?: NO_LOCK + 1) - 1;
}

static u64 lock_of(const struct lockdep_map *map, int kind)
{
	static const size_t offsets[NR_KINDS] = {
		[KIND_MUTEX]		= offsetof(struct mutex, dep_map),
		[KIND_RT_MUTEX]		= offsetof(struct rt_mutex, dep_map),
		[KIND_RWSEM]		= offsetof(struct rw_semaphore, dep_map),
		[KIND_PERCPU_RWSEM]	= offsetof(struct percpu_rw_semaphore, dep_map),
		[KIND_RAW]		= offsetof(raw_spinlock_t, dep_map),
		[KIND_RT_SPINLOCK]	= offsetof(spinlock_t, dep_map),
		[KIND_RWLOCK]		= offsetof(rwlock_t, dep_map),
		[KIND_SRCU]		= offsetof(struct srcu_struct, dep_map),
#ifdef VM_REFCNT_LIMIT
		[KIND_VMA]		= offsetof(struct vm_area_struct, vmlock_dep_map) -
					  offsetof(struct vm_area_struct, vm_refcnt),
#endif
	};

	return kind == KIND_RCU || kind == KIND_RCU_TRACE ? 0 : (u64)map - offsets[kind];
}

#endif /* LOCKDEP_KINDS_H */
