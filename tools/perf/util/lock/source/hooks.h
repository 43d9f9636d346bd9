/* SPDX-License-Identifier: GPL-2.0 */
/* What the two files of the hooks source offer to each other. */
#ifndef PERF_LOCK_SOURCE_HOOKS_H
#define PERF_LOCK_SOURCE_HOOKS_H

#include "source.h"

/* Are the readers of some lock listed on entry to its lock function, while they may yet wait? */
static inline bool lock_hooks__list_waiting_readers(const struct lock_hooks_config *config)
{
	return config->on_entry & LOCK_READS(LOCK_BLOCKING_KINDS);
}

int lock_hooks__start(struct lock_source *source, struct lock_kernel *kernel, int seen_map);
int lock_hooks__share(struct lock_source *source, struct bpf_object *filter);
int lock_hooks__report_losses(struct lock_source *source, u64 *overflows);
int lock_hooks__count_losses(struct lock_source *source, struct lock_source_losses *losses);
void lock_hooks__stop(struct lock_source *source, bool announce);

#endif /* PERF_LOCK_SOURCE_HOOKS_H */
