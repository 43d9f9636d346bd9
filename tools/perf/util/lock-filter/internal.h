/* SPDX-License-Identifier: GPL-2.0 */
/* What the steps of planning hand to each other. */
#ifndef PERF_UTIL_LOCK_FILTER_INTERNAL_H
#define PERF_UTIL_LOCK_FILTER_INTERNAL_H

#include "lock-filter.h"

struct bpf_object;
struct btf;

/* The first of @kinds that is not below @from, or -1. */
static inline int next_lock_kind(u32 kinds, int from)
{
	return __builtin_ffs(kinds & LOCK_ALL_KINDS & ~0U << from) - 1;
}

#define for_each_lock_kind(kind, kinds) \
	for (int kind = next_lock_kind(kinds, 0); kind >= 0; kind = next_lock_kind(kinds, kind + 1))

static inline bool is_kernel_address(u64 addr)
{
	return (s64)addr < 0;
}

#define NEEDS_KALLSYMS	"That needs CONFIG_KALLSYMS_ALL=y, CAP_SYSLOG, and kernel.kptr_restrict below 2."

/* term.c */

int lock_term__error(const struct lock_term *term, const char *fmt, ...) __printf(2, 3);
const char *lock_kinds__name(u32 kinds, char *buf, size_t size);
const char *lock_types__nearest(const char *name, int *distance);
int lock_name__distance(const char *typed, const char *name);

/* kernel.c */

enum lock_need {
	LOCK_NEED_MAYBE,
	LOCK_NEED_ALWAYS,
	LOCK_NEED_RT,
	LOCK_NEED_NOT_RT,
};

struct lock_function {
	const char *name;
	const char *program;
	enum lock_kind kind;
	u32 hold;
	enum lock_role role;
	enum lock_need need;
	/* The running kernel has it. */
	bool present;
};

/* Ends with a NULL name. */
extern struct lock_function lock_functions[];

/**
 * struct lock_kernel - the running kernel, as its BTF describes it
 * @btf: its types and functions
 * @rt: it is PREEMPT_RT
 * @kinds: those that it has
 * @spinning: the holds that belong to a CPU
 * @size: of each kind
 * @list_offset: of each kind's list of waiters, or -1
 * @first_waiter: the offset of each kind's pointer to its first waiter, or -1
 * @probes: of each hold
 */
struct lock_kernel {
	struct btf *btf;
	bool rt;
	u32 kinds;
	u32 spinning;
	u32 size[LOCK_NR_KINDS];
	int list_offset[LOCK_NR_KINDS];
	int first_waiter[LOCK_NR_KINDS];
	struct lock_probe probes[LOCK_NR_HOLDS];
};

int lock_kernel__read(struct lock_kernel *kernel, const struct lock_term *term);
const struct lock_function *lock_kernel__hidden(const struct lock_kernel *kernel, u32 holds);
int lock_kernel__offset(const struct lock_kernel *kernel, const char *type, const char *path);
int lock_kernel__size(const struct lock_kernel *kernel, const char *type);
bool lock_kernel__has_function(const struct lock_kernel *kernel, const char *name);
void lock_kernel__free(struct lock_kernel *kernel);

/* compat.c */

#define NR_TEXT_RANGES	2

extern const char * const lock_compat__text[NR_TEXT_RANGES][2];

int lock_compat__check_machine(const struct lock_term *term);
int lock_compat__check_kernel(const struct lock_kernel *kernel, const struct lock_term *term);
int lock_compat__compound_info(const struct lock_kernel *kernel);
int lock_compat__first_waiter(const struct lock_kernel *kernel, const char *type);
const char *lock_compat__rcu_trace_domain(const struct lock_kernel *kernel);
bool lock_compat__wants_kprobes(const struct lock_kernel *kernel);
bool lock_compat__fprobe_may_use_rcu(const struct lock_kernel *kernel);
const char *lock_compat__spinners_hide(void);

/* peek.c */

int lock_peek__open(void);
int lock_peek__read(u64 addr, void *buf, size_t size);
u64 lock_peek__word(u64 addr, size_t size);
void lock_peek__close(void);

/* symbol.c */

struct lock_symbol {
	u64 addr;
	/* The module's name in brackets, or "". It is in the allocation of @name. */
	const char *module;
	char *name;
	bool function;
};

/**
 * struct lock_object - where a term's lock is
 * @addr: its address
 * @symbol: the variable that it is in, or NULL
 * @room: the bytes from @addr to the next symbol, or 0 if that is not known
 */
struct lock_object {
	u64 addr;
	const struct lock_symbol *symbol;
	u64 room;
};

int lock_symbols__resolve(const struct lock_term *term, struct lock_object *object);
u64 lock_symbols__function(const char *name);
u64 lock_symbols__variable(const char *name);
bool lock_symbols__has_variable(const char *name);
const char *lock_symbols__name_at(u64 addr);
void lock_symbols__text(const char *module, u64 *start, u64 *end);
void lock_symbols__free(void);

/* evidence.c */

u32 lock_evidence__code(u64 addr, const char *module, u64 *site);
u32 lock_evidence__bytes(const struct lock_kernel *kernel, const struct lock_object *object,
			 bool recognise);

/* class.c */

bool lock_slabs__find(const struct lock_kernel *kernel, struct lock_slabs *found);
bool lock_class__find(const struct lock_kernel *kernel, struct lock_plan *plan, int class);
u32 lock_class__kinds(const struct lock_kernel *kernel, int class);
int lock_class__plan(const struct lock_kernel *kernel, struct lock_plan *plan,
		     const struct lock_term *term);
bool lock_cache__exists(const struct lock_kernel *kernel, const char *name);
int lock_cache__plan(const struct lock_kernel *kernel, struct lock_plan *plan,
		     const struct lock_term *term, u64 *cache);

/* plan.c */

int lock_plan__make(struct lock_plan *plan, bool have_tracker);

/* hooks.c */

int lock_hooks__choose(struct bpf_object *object, const struct lock_plan *plan);
int lock_hooks__attach(void);
int lock_hooks__skipped(u64 *acquires, u64 *releases);
void lock_hooks__remove(bool announce);

#endif /* PERF_UTIL_LOCK_FILTER_INTERNAL_H */
