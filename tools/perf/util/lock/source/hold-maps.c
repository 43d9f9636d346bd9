// SPDX-License-Identifier: GPL-2.0
/* See hold-maps.h. */
#include <stddef.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>

#include "util/lock/kernel/kernel.h"

#include "hold-maps.h"
#include "ring.h"

#define MIN_TARGETS	32768

static const char * const shared_maps[] = {
	"lock_ring", "hold_cpus", "hold_sleepers", "hold_targets", ".data.hold", ".data.pid_ns",
};

/* Size the maps of an open @object for @config. */
int hold_maps__size(struct bpf_object *object, const struct hold_config *config)
{
	struct bpf_map *cpus = bpf_object__find_map_by_name(object, "hold_cpus");
	u32 targets = max(4 * lock_kernel__count_threads(), (u32)MIN_TARGETS);

	return bpf_map__set_value_size(bpf_object__find_map_by_name(object, "lock_ring"),
				       lock_ring__value_size(config->ring_size)) ?:
	       bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "hold_targets"),
					config->some_tasks ? targets : 1) ?:
	       bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "hold_sleepers"),
					config->sleeper_mask + 1) ?:
	       bpf_map__set_max_entries(cpus, libbpf_num_possible_cpus()) ?:
	       bpf_map__set_value_size(cpus, config->exact ? sizeof(struct hold_cpu) :
						     offsetof(struct hold_cpu, aliases));
}

/* Make an @open object use the maps of a @loaded one. Return 0, or an error with errno set. */
int hold_maps__share(struct bpf_object *loaded, struct bpf_object *open)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared_maps); i++) {
		if (bpf_map__reuse_fd(bpf_object__find_map_by_name(open, shared_maps[i]),
				      bpf_object__find_map_fd_by_name(loaded, shared_maps[i])))
			return -1;
	}
	return 0;
}
