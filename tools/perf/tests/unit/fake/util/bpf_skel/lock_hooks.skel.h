/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the skeleton that bpftool makes of lock_hooks.bpf.c. See fake-bpf.h. */
#ifndef PERF_TESTS_UNIT_FAKE_LOCK_HOOKS_SKEL_H
#define PERF_TESTS_UNIT_FAKE_LOCK_HOOKS_SKEL_H

#include <bpf/libbpf.h>

#include "util/bpf_skel/hold/config.h"
#include "util/bpf_skel/lock/hook-maps.h"
#include "util/bpf_skel/lock/sources.h"

struct lock_hooks_bpf {
	struct bpf_object *obj;
	struct {
		struct bpf_map *lock_hook_lists;
		struct bpf_map *lock_hook_shared;
		struct bpf_map *lock_seen;
	} maps;
	struct lock_hooks_bpf__rodata {
		struct lock_bpf_query lock_query;
		struct lock_layouts lock_layouts;
		struct lock_source_configs lock_sources;
		struct hold_config hold_config;
	} *rodata;
	struct {
		__u32 fexit_targets[HOOK_MAX_FEXITS];
	} *bss;
};

struct lock_hooks_bpf *lock_hooks_bpf__open(void);
int lock_hooks_bpf__load(struct lock_hooks_bpf *skel);
void lock_hooks_bpf__destroy(struct lock_hooks_bpf *skel);

#endif /* PERF_TESTS_UNIT_FAKE_LOCK_HOOKS_SKEL_H */
