// SPDX-License-Identifier: GPL-2.0
/* Finds the locks that are held just now, and that no list has, by their owner fields. */
#include <string.h>
#include <linux/kernel.h>

#include "kernel.h"

static bool is_in_memory(const struct lock_kernel *kernel, u64 addr)
{
	const struct lock_slab_layout *slabs = &kernel->layouts.slabs;

	if (!slabs->direct_map)
		return is_kernel_address(addr);
	return (addr - slabs->direct_map) >> slabs->page_shift < slabs->nr_pages;
}

/* Is there a live task at @addr? Its struct pid then leads back to it. */
static bool is_task(struct lock_kernel *kernel, u64 addr)
{
	int thread_pid = lock_kernel__offset(kernel, "task_struct", "thread_pid");
	int links = lock_kernel__offset(kernel, "task_struct", "pid_links");
	int tasks = lock_kernel__offset(kernel, "pid", "tasks");
	u64 pid = lock_kernel__read(kernel, addr + thread_pid, sizeof(pid));

	return is_in_memory(kernel, pid) &&
	       lock_kernel__read(kernel, pid + tasks, sizeof(pid)) == addr + links;
}

/* Call @fn if a task owns the lock at @lock, which can be held only as one of @holds. */
void lock_kernel__find_owner(struct lock_kernel *kernel, u64 lock, u32 holds, lock_owned_fn fn,
			     void *arg)
{
	const struct lock_layout *layout;
	u32 kinds = holds & LOCK_WRITES(LOCK_ALL_KINDS);
	u64 task;

	if (!kinds || kinds & (kinds - 1))
		return;
	layout = &kernel->layouts.holds[next_lock_kind(kinds, 0)];
	if (!layout->owner_mask)
		return;
	task = lock_kernel__read(kernel, lock + layout->owner_offset, sizeof(task));
	task &= layout->owner_mask;
	if (is_kernel_address(task) && is_task(kernel, task))
		fn(arg, lock, next_lock_kind(kinds, 0), task);
}

/* The last page that has been read. Symbols come mostly in the order of their addresses. */
struct page_copy {
	u64 addr;
	u64 words[LOCK_PAGE_SIZE / sizeof(u64)];
};

static u64 word_at(struct lock_kernel *kernel, struct page_copy *page, u64 addr)
{
	u64 offset = addr % LOCK_PAGE_SIZE;

	if (page->addr != addr - offset) {
		page->addr = addr - offset;
		kernel->reader->read(kernel->reader, page->addr, page->words, sizeof(page->words));
	}
	return page->words[offset / sizeof(u64)];
}

/*
 * Has @sym @room for a lock of one of @holds, and a task where that has its owner? More room rules
 * nothing out, as padding or data with no symbol can follow. A pointer is followed only into the
 * direct map, and so never to a device.
 */
static bool may_be_owned(struct lock_kernel *kernel, struct page_copy *page, u32 holds,
			 const struct lock_symbol *sym, u64 room)
{
	for_each_lock_kind(kind, holds & kernel->kinds) {
		const struct lock_layout *layout = &kernel->layouts.holds[kind];
		u64 size = kernel->kind_layouts[kind].size, task;

		if (!layout->owner_mask || (room && room < size))
			continue;
		task = word_at(kernel, page, sym->addr + layout->owner_offset) & layout->owner_mask;
		if (is_in_memory(kernel, task) && is_task(kernel, task))
			return true;
	}
	return false;
}

/*
 * Call @fn for each variable that is a lock of one of @holds, and has an owner. Other variables
 * point to tasks too, so one counts only if there is code that passes it to a lock function.
 */
void lock_kernel__find_owned_variables(struct lock_kernel *kernel, u32 holds, lock_owned_fn fn,
				       void *arg)
{
	struct page_copy page = {};
	u64 start, end, site;

	if (!kernel->arch->find_caller || lock_symbols__load(kernel))
		return;
	for_each_lock_symbol(sym, kernel) {
		/* A module's symbols are in no order. */
		bool has_room = !*sym->module && sym + 1 < kernel->symbols.all + kernel->symbols.nr;

		if (sym->function || !is_kernel_address(sym->addr) || sym->addr % sizeof(u64) ||
		    (has_room && sym[1].addr == sym->addr) ||
		    !may_be_owned(kernel, &page, holds, sym,
				  has_room ? sym[1].addr - sym->addr : 0))
			continue;
		lock_symbols__text(kernel, sym->module, &start, &end);
		lock_kernel__find_owner(kernel, sym->addr,
					kernel->arch->find_caller(kernel, sym->addr, start, end,
								  &site) & holds, fn, arg);
	}
}
