// SPDX-License-Identifier: GPL-2.0
/* Reads every task with a BPF iterator. See snapshot.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "util/debug.h"
#include "util/lock/kernel/quiet-libbpf.h"

#include "snapshot.h"
#include "util/bpf_skel/lock_snapshot.skel.h"

#define HEAD_TO_HOLDS	offsetof(struct stall_dump, holds)

/* Start a pass over the tasks. Return NULL with errno set if that fails. */
static FILE *open_pass(struct lock_snapshot_bpf *skel, bool heads_only)
{
	FILE *file;
	int fd;

	skel->bss->heads_only = heads_only;
	fd = bpf_iter_create(bpf_link__fd(skel->links.lock_snapshot_tasks));
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (fd >= 0 && !file)
		close(fd);
	return file;
}

static int close_pass(FILE *file, int err)
{
	err = err ?: ferror(file) ? -errno : 0;
	fclose(file);
	return err;
}

static int add_task(struct lock_snapshot *snapshot, const struct stall_dump *dump)
{
	struct snapshot_task *tasks = snapshot->tasks;
	size_t nr = snapshot->nr_tasks;

	if (!(nr & (nr - 1)))
		tasks = reallocarray(tasks, 2 * nr + 1, sizeof(*tasks));
	if (!tasks)
		return -ENOMEM;
	snapshot->tasks = tasks;
	tasks[nr] = (struct snapshot_task){
		.dump = memdup(dump, HEAD_TO_HOLDS + dump->nr_holds * sizeof(*dump->holds)),
	};
	if (!tasks[nr].dump)
		return -ENOMEM;
	snapshot->nr_tasks++;
	return 0;
}

static int by_address(const void *left, const void *right)
{
	u64 a = ((const struct snapshot_task *)left)->dump->head.task.address;
	u64 b = ((const struct snapshot_task *)right)->dump->head.task.address;

	return (a > b) - (a < b);
}

static int read_tasks(struct lock_snapshot *snapshot, struct lock_snapshot_bpf *skel)
{
	FILE *file = open_pass(skel, false);
	struct stall_dump dump;
	int err = 0;

	if (!file)
		return -errno;
	while (!err && fread(&dump, HEAD_TO_HOLDS, 1, file) &&
	       fread(dump.holds, sizeof(*dump.holds), dump.nr_holds, file) == dump.nr_holds)
		err = add_task(snapshot, &dump);
	if (snapshot->nr_tasks)
		qsort(snapshot->tasks, snapshot->nr_tasks, sizeof(*snapshot->tasks), by_address);
	return close_pass(file, err);
}

/* Pass over the tasks again, and mark those that have not run since they were read. */
static int mark_unchanged(struct lock_snapshot *snapshot, struct lock_snapshot_bpf *skel)
{
	FILE *file = open_pass(skel, true);
	struct stall_dump_head head;

	if (!file)
		return -errno;
	while (fread(&head, sizeof(head), 1, file)) {
		struct snapshot_task *task = lock_snapshot__task(snapshot, head.task.address);

		if (task)
			task->unchanged =
				head.task.start_time == task->dump->head.task.start_time &&
				head.switches == task->dump->head.switches &&
				head.state == task->dump->head.state;
	}
	return close_pass(file, 0);
}

static int name_locks(struct lock_snapshot *snapshot, struct lock_snapshot_bpf *skel)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	for (struct snapshot_lock *lock = snapshot->locks; lock; lock = lock->next) {
		if (!lock->address)
			continue;
		skel->bss->request = (struct stall_name_request){
			.lock = lock->address,
			.kinds = (u32)lock->kind < LOCK_NR_KINDS ? 1 << lock->kind : 0,
		};
		if (bpf_prog_test_run_opts(bpf_program__fd(skel->progs.lock_snapshot_name), &run))
			return -errno;
		lock->name = skel->bss->request.name;
	}
	return 0;
}

static int load(struct lock_snapshot_bpf *skel, const struct lock_members *members)
{
	libbpf_print_fn_t print = quiet_libbpf();
	int err;

	err = lock_members__share(members, skel->obj) ? -errno :
	      lock_snapshot_bpf__load(skel) ?: lock_snapshot_bpf__attach(skel);
	libbpf_set_print(print);
	return err;
}

/**
 * lock_snapshot__take - find the tasks that are blocked on a lock
 * @snapshot: filled in; it needs lock_snapshot__exit(), also after an error
 * @names: of the running kernel
 * @who: for errors
 * @least_ns: a task counts only if it stays blocked for this long, which is less than a second
 *
 * Return: 0, or an error that has been reported.
 */
int lock_snapshot__take(struct lock_snapshot *snapshot, struct address_names *names,
			const char *who, u64 least_ns)
{
	struct lock_kernel *kernel = names->kernel;
	int keep_on = lock_kernel__fact(kernel, LOCK_FACT_SYSCTL, "kernel/lock_tracker");
	struct lock_snapshot_bpf *skel;
	struct stall_layout layout;
	int err;

	*snapshot = (struct lock_snapshot){ .has_holds = keep_on > 0, .has_tracker = keep_on >= 0 };
	if (lock_kernel__stall_layout(kernel, who, &layout))
		return -EINVAL;
	if (!layout.paging.top_table)
		pr_warning("Only tasks that wait for %san rt_mutex will be found blocked.\n"
			   NEEDS_KALLSYMS "\n",
			   layout.paging.statics_size ? "a static lock or " : "");
	skel = lock_snapshot_bpf__open();
	if (!skel)
		return lock__error(who, "cannot open its BPF programs: %m.");
	skel->rodata->lock_layouts = kernel->layouts;
	skel->rodata->read_holds = snapshot->has_holds;

	err = load(skel, &kernel->members) ?: read_tasks(snapshot, skel) ?:
	      lock_snapshot__find_locks(snapshot, names, &layout) ?: name_locks(snapshot, skel);
	if (!err && snapshot->locks) {
		usleep(least_ns / NSEC_PER_USEC);
		err = mark_unchanged(snapshot, skel);
	}
	snapshot->partial = skel->data_pid_ns->own_level;
	lock_snapshot_bpf__destroy(skel);
	if (err)
		return lock__error(who,
				   "cannot read the kernel's tasks: %s.\n"
				   "That needs Linux 6.12 or later. Use -v to see why.",
				   strerror(-err));
	return 0;
}
