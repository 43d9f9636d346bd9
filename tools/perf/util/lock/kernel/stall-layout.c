// SPDX-License-Identifier: GPL-2.0
/* Where this kernel has the fields, variables and functions that a stall is followed by. */
#include <linux/kernel.h>

#include "util/debug.h"

#include "compat.h"
#include "stalls.h"

/* The offset of a field, or 0 if this kernel lacks it, and so has no wait that reads it. */
static u32 field(const struct lock_kernel *kernel, const char *type, const char *path)
{
	return max(lock_kernel__offset(kernel, type, path), 0);
}

static void find_paging(struct lock_kernel *kernel, struct stall_paging *paging)
{
	const struct lock_memory_map *memory = lock_kernel__memory(kernel);

	paging->statics = memory->statics;
	paging->statics_size = memory->statics_size;
	paging->direct_map = memory->direct_map;
	paging->direct_map_size = memory->nr_pages << memory->page_shift;
	paging->page_shift = memory->page_shift;
	kernel->arch->find_paging(kernel, paging);
}

/* Fill in @layout, and look up what names a lock. Return 0, or a reported error. */
int lock_kernel__stall_layout(struct lock_kernel *kernel, const char *who,
			      struct stall_layout *layout)
{
	const struct lock_kind_layout *semaphore = &kernel->kind_layouts[LOCK_SEMAPHORE];
	const struct lock_layout *holds = kernel->layouts.holds;

	if (!holds[LOCK_MUTEX].owner_mask || !holds[LOCK_RWSEM].owner_mask ||
	    max(semaphore->wait_list, semaphore->first_waiter) < 0)
		return lock__error(who,
				   "this kernel's locks are not as perf knows them.\n"
				   "Use a later perf, or perf lock contention.");
	*layout = (struct stall_layout){
		.per_cpu_offset = lock_symbols__variable(kernel, "__per_cpu_offset"),
		.nr_cpus = lock_symbols__value(kernel, "nr_cpu_ids", sizeof(u32)),
		.mutex_owner = holds[LOCK_MUTEX].owner_offset,
		.rwsem_count = holds[LOCK_RWSEM].held.offset,
		.rwsem_owner = holds[LOCK_RWSEM].owner_offset,
		.rwsem_osq = field(kernel, "rw_semaphore", "osq.tail"),
		.rt_mutex_owner = field(kernel, "rt_mutex_base", "owner"),
		.rt_mutex_waiters = field(kernel, "rt_mutex_base", "waiters"),
		.rwbase_readers = field(kernel, "rwbase_rt", "readers"),
		.rwbase_rt_mutex = field(kernel, "rwbase_rt", "rtmutex"),
		.percpu_count = field(kernel, "percpu_rw_semaphore", "read_count"),
		.percpu_writer = field(kernel, "percpu_rw_semaphore", "writer.task"),
		.percpu_block = field(kernel, "percpu_rw_semaphore", "block"),
		.percpu_waiters = field(kernel, "percpu_rw_semaphore", "waiters.head"),
		.semaphore_first = max(semaphore->wait_list, semaphore->first_waiter),
	};
	if (!layout->nr_cpus)
		layout->per_cpu_offset = 0;
	find_paging(kernel, &layout->paging);
	return lock_members__find(kernel, who);
}

/* The code of a function, which is empty if this kernel has none of that name. */
static struct stall_range range_of(struct lock_kernel *kernel, const char *function)
{
	const struct lock_symbol *sym = lock_symbols__in_vmlinux(kernel, function);
	u64 end;

	if (!sym || !sym->addr || !lock_symbols__around(kernel, sym->addr, &end))
		return (struct stall_range){};
	return (struct stall_range){ sym->addr, end };
}

/* Fill in the addresses in @config, whose layout is set already. Say what is lost without them. */
void lock_kernel__stall_symbols(struct lock_kernel *kernel, struct stall_config *config)
{
	static const char * const spins[ARRAY_SIZE(config->rwsem_spins)] = {
		"rwsem_spin_on_owner", "rwsem_optimistic_spin", "osq_lock",
	};
	const char *why = lock_compat__why_spinners_hide(kernel);
	u32 interrupt_mask;

	for (size_t i = 0; config->layout.rwsem_osq && i < ARRAY_SIZE(spins); i++)
		config->rwsem_spins[i] = range_of(kernel, spins[i]);
	config->percpu_write = range_of(kernel, "percpu_down_write");

	config->preempt_count = lock_compat__preempt_count(kernel, &interrupt_mask);
	if (config->preempt_count && config->layout.per_cpu_offset)
		config->interrupt_mask = interrupt_mask;
	else
		pr_warning("Readers, and the holders of semaphores, will not be known, as perf cannot tell them from interrupts.\n"
			   NEEDS_KALLSYMS "\n");
	if (why && config->layout.per_cpu_offset)
		pr_warning("Waits for %sspinlocks will not be seen: %s.\n",
			   kernel->layouts.rt ? "raw " : "", why);
}
