/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What perf knows of the running kernel's locks. Nothing here knows of filters. A function
 * that reports an error takes @who, which is the text that the message starts with.
 */
#ifndef PERF_LOCK_KERNEL_KERNEL_H
#define PERF_LOCK_KERNEL_KERNEL_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "util/bpf_skel/lock/functions.h"
#include "util/bpf_skel/lock/layout.h"
#include "util/bpf_skel/lock/query.h"
#include "util/lock/query/words.h"

#include "members.h"
#include "reader.h"

#define NEEDS_KALLSYMS	"That needs CONFIG_KALLSYMS_ALL=y, CAP_SYSLOG, and kernel.kptr_restrict below 2."

struct lock_kernel;
struct stall_paging;

/* This holds on each architecture in arch.c. */
static inline bool is_kernel_address(u64 addr)
{
	return (s64)addr < 0;
}

/**
 * struct lock_memory_map - where the kernel has what; a field is 0 if it is not known
 * @direct_map: where the first page of memory is mapped
 * @nr_pages: from there to the last
 * @vmemmap: the struct page of that first page
 * @page_shift: as PAGE_SHIFT
 * @statics: the lowest address that the kernel's image or a module can have
 * @statics_size: the bytes from there that they can be in
 * @gap: the start of a part of those that can be a device instead
 * @gap_size: of that part
 */
struct lock_memory_map {
	u64 direct_map;
	u64 nr_pages;
	u64 vmemmap;
	u32 page_shift;
	u64 statics;
	u64 statics_size;
	u64 gap;
	u64 gap_size;
};

/**
 * struct lock_arch - what differs between architectures. Each function may be NULL.
 * @machine: as uname(2) has it
 * @pmi_rcu_depth: the RCU read sections that the handler of a PMU's interrupt is in
 * @has_kprobe_hooks: the BPF programs know its registers, and so can be on kprobes
 * @find_memory: fills in @map, which is zeroed
 * @find_caller: searches the code from @start to @end for a call of a lock function on @lock.
 *		 Returns the lock's kind as a bit and sets *@site, or returns 0.
 * @find_paging: completes @paging, which has what @find_memory has found
 * @find_callee: the function that the call before @return_address goes to, or 0
 */
struct lock_arch {
	const char *machine;
	int pmi_rcu_depth;
	bool has_kprobe_hooks;
	void (*find_memory)(struct lock_kernel *kernel, struct lock_memory_map *map);
	u32 (*find_caller)(struct lock_kernel *kernel, u64 lock, u64 start, u64 end, u64 *site);
	void (*find_paging)(struct lock_kernel *kernel, struct stall_paging *paging);
	u64 (*find_callee)(struct lock_kernel *kernel, u64 return_address);
};

/**
 * struct lock_symbol - a line of /proc/kallsyms
 * @addr: 0 if kptr_restrict hides it
 * @name: without the module
 * @module: the module's name in brackets, or ""; it is in the allocation of @name
 * @function: it is code, and not a variable
 */
struct lock_symbol {
	u64 addr;
	char *name;
	const char *module;
	bool function;
};

/* Modules come last wherever they are, or KASLR would renumber the variables of one name. */
static inline bool lock_symbol__precedes(const struct lock_symbol *a, const struct lock_symbol *b)
{
	return !*a->module == !*b->module ? a->addr < b->addr : !*a->module;
}

/*
 * All of /proc/kallsyms, which is read when it is first needed. The first @nr_sorted are in order
 * of address, as those of vmlinux are.
 */
struct lock_symbols {
	struct lock_symbol *all;
	size_t nr;
	size_t nr_sorted;
	size_t room;
	bool have_addresses;
};

/**
 * struct lock_kind_layout - what only user space needs to know of one kind of lock
 * @size: of such a lock
 * @wait_list: the offset of its list of waiters, or -1
 * @first_waiter: the offset of its pointer to its first waiter, or -1
 */
struct lock_kind_layout {
	int size;
	int wait_list;
	int first_waiter;
};

/**
 * struct lock_kernel - one kernel, for as long as a run is planned and started
 * @reader: how to query this kernel
 * @arch: its architecture
 * @kinds: the bit mask of enum lock_kind that this kernel has
 * @kind_layouts: indexed by kind
 * @layouts: for BPF; the slabs and classes are filled in on request
 * @memory: see lock_kernel__memory()
 * @symbols: its symbol table
 * @members: the names of its locks, which are filled in on request
 */
struct lock_kernel {
	struct lock_reader *reader;
	const struct lock_arch *arch;
	u32 kinds;
	struct lock_kind_layout kind_layouts[LOCK_NR_KINDS];
	struct lock_layouts layouts;
	struct lock_memory_map memory;
	struct lock_symbols symbols;
	struct lock_members members;
};

/* A row of function-table.h. Its BPF programs are named lh_@program and lk_@program. */
struct lock_function {
	const char *name;
	const char *program;
	enum lock_kind kind;
	u32 hold;
	enum lock_role role;
	enum lock_need need;
};

/* open.c */

int lock_kernel__init(struct lock_kernel *kernel, struct lock_reader *reader,
		      const struct lock_arch *arch, const char *who);
void lock_kernel__exit(struct lock_kernel *kernel);

/* kernel.c */

/* Ends with a NULL name. */
extern const struct lock_function lock_functions[];

int lock_kernel__fact(const struct lock_kernel *kernel, enum lock_fact fact, const char *name);
int lock_kernel__offset(const struct lock_kernel *kernel, const char *type, const char *path);
bool lock_kernel__has_function(const struct lock_kernel *kernel, const char *name);
u64 lock_kernel__read(const struct lock_kernel *kernel, u64 addr, size_t size);
struct lock_kinds_name lock_kernel__kinds_name(const struct lock_kernel *kernel, u32 kinds);
u32 lock_kernel__count_threads(void);

/* arch.c, and a file for each architecture that needs one */

extern const struct lock_arch lock_arch_arm64;
extern const struct lock_arch lock_arch_x86;

const struct lock_arch *lock_arch__find(const char *machine, const char *who);
const struct lock_memory_map *lock_kernel__memory(struct lock_kernel *kernel);

/* layout.c */

void lock_kernel__read_layouts(struct lock_kernel *kernel);
bool lock_kernel__shows_waiters(struct lock_kernel *kernel, int hold);

/* symbols.c */

#define for_each_lock_symbol(sym, kernel)					\
	for (struct lock_symbol *sym = (kernel)->symbols.all;			\
	     sym != (kernel)->symbols.all + (kernel)->symbols.nr; sym++)

int lock_symbols__load(struct lock_kernel *kernel);
void lock_symbols__exit(struct lock_symbols *symbols);
const struct lock_symbol *lock_symbols__in_vmlinux(struct lock_kernel *kernel, const char *name);
const struct lock_symbol *lock_symbols__next_variable(struct lock_kernel *kernel, const char *name,
						      const struct lock_symbol *prev);
const struct lock_symbol *lock_symbols__around(struct lock_kernel *kernel, u64 addr, u64 *next);
const char *lock_symbols__name_at(struct lock_kernel *kernel, u64 addr);
u64 lock_symbols__variable(struct lock_kernel *kernel, const char *name);
u64 lock_symbols__value(struct lock_kernel *kernel, const char *name, size_t size);
u32 lock_symbols__kind_of_argument(struct lock_kernel *kernel, u64 addr);
u64 lock_symbols__only(struct lock_kernel *kernel, const char *name);
bool lock_symbols__has_variable(struct lock_kernel *kernel, const char *name);
void lock_symbols__text(struct lock_kernel *kernel, const char *module, u64 *start, u64 *end);

/* locate.c and bytes.c */

/**
 * struct lock_location - where one lock is
 * @addr: its address
 * @symbol: the variable that it is in, or NULL
 * @room: the bytes from @addr to the next symbol, or 0 if that is not known
 */
struct lock_location {
	u64 addr;
	const struct lock_symbol *symbol;
	u64 room;
};

bool lock_location__is_percpu(struct lock_kernel *kernel, u64 addr);
int lock_location__of_function(struct lock_kernel *kernel, const char *who, const char *name,
			       unsigned int nth, struct lock_range code[LOCK_MAX_NAMESAKES]);
int lock_location__by_name(struct lock_kernel *kernel, const char *who, const char *name,
			   unsigned int nth, u64 offset, struct lock_location *found);
int lock_location__by_address(struct lock_kernel *kernel, const char *who, u64 addr,
			      struct lock_location *found);
int lock_location__kinds(struct lock_kernel *kernel, const char *who,
			 const struct lock_location *location, u32 stated, u32 *kinds);
u32 lock_location__kinds_by_bytes(const struct lock_kernel *kernel,
				  const struct lock_location *location, bool go_by_looks);

/* owners.c */

/* Is given a @lock that is held as @hold, and the @task that is in its owner field. */
typedef void (*lock_owned_fn)(void *arg, u64 lock, int hold, u64 task);

void lock_kernel__find_owner(struct lock_kernel *kernel, u64 lock, u32 holds, lock_owned_fn fn,
			     void *arg);
void lock_kernel__find_owned_variables(struct lock_kernel *kernel, u32 holds, lock_owned_fn fn,
				       void *arg);

/* slab.c and class.c */

#define LOCK_CACHE_NAME_SIZE	128

/**
 * struct lock_cache - a slab cache
 * @addr: of its struct kmem_cache
 * @object_size: as it was asked for; of merged caches, the largest
 * @merged: it serves other users too, as it may if it is kmalloc()'s
 * @name: of the first of those
 */
struct lock_cache {
	u64 addr;
	u32 object_size;
	bool merged;
	char name[LOCK_CACHE_NAME_SIZE];
};

int lock_caches__list(struct lock_kernel *kernel, struct lock_cache **caches);
bool lock_slabs__find(struct lock_kernel *kernel);
int lock_slabs__unknown(struct lock_kernel *kernel, const char *who, const char *task);
bool lock_cache__exists(struct lock_kernel *kernel, const char *name);
int lock_cache__find(struct lock_kernel *kernel, const char *who, const char *name, u64 *cache);
char *lock_cache__own_name(struct lock_kernel *kernel, u64 cache);
bool lock_class__find(struct lock_kernel *kernel, enum lock_class_id id);
u32 lock_class__kinds(const struct lock_kernel *kernel, enum lock_class_id id);

#endif /* PERF_LOCK_KERNEL_KERNEL_H */
