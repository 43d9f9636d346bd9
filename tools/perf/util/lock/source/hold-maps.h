/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The maps of bpf_skel/hold/state.h. The programs of perf lock hold have them, and so do the hooks,
 * which use them with --exact.
 */
#ifndef PERF_LOCK_SOURCE_HOLD_MAPS_H
#define PERF_LOCK_SOURCE_HOLD_MAPS_H

#include <linux/types.h>

#include "util/bpf_skel/hold/config.h"

struct bpf_object;

int hold_maps__size(struct bpf_object *object, const struct hold_config *config);
int hold_maps__share(struct bpf_object *loaded, struct bpf_object *open);

#endif /* PERF_LOCK_SOURCE_HOLD_MAPS_H */
