// SPDX-License-Identifier: GPL-2.0
/* The source that reads a task's own count of the read sections of RCU, or RCU Tasks Trace. */
#include "source.h"

#define RCU_READERS		LOCK_READS(1 << LOCK_RCU)
#define RCU_TRACE_READERS	LOCK_READS(1 << LOCK_RCU_TRACE)

static int rcu_accept(struct lock_source *source, struct lock_kernel *kernel,
		      struct lock_question *question)
{
	struct lock_rcu_config *config = &source->plan->configs.rcu;
	int offset;

	if (question->open != RCU_READERS && question->open != RCU_TRACE_READERS)
		return 0;
	if (question->timed)
		return lock__error(question->who,
				   "a task only counts these read sections, and does not time them.\n"
				   "Use lock_held().");
	offset = lock_kernel__offset(kernel, "task_struct", question->open == RCU_READERS ?
				     "rcu_read_lock_nesting" : "trc_reader_nesting");
	if (offset < 0)
		return lock__error(question->who,
				   "this kernel keeps no count of RCU readers.\n"
				   "Boot one that has CONFIG_PREEMPT_DYNAMIC or CONFIG_PREEMPT.");
	config->terms |= 1 << question->number;
	config->nesting[question->number] = offset;
	question->open = 0;
	return 0;
}

const struct lock_source_ops lock_source_rcu = {
	.name	= "the task's own count",
	.accept	= rcu_accept,
};
