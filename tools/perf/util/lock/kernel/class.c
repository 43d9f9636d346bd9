// SPDX-License-Identifier: GPL-2.0
/* Looks up a row of lock_classes[] in the running kernel, for bpf_skel/lock/container.h. */
#include "kernel.h"

/* The kind of the locks of a class, as a bit. */
u32 lock_class__kinds(const struct lock_kernel *kernel, enum lock_class_id id)
{
	enum lock_kind kind = lock_classes[id].kind;

	return 1 << (kind == LOCK_RT_SPINLOCK && !kernel->layouts.rt ? LOCK_RAW_SPINLOCK : kind);
}

/* Fill in what tells an instance of the class's structure from other memory, if that can be had. */
static bool find_instances(struct lock_kernel *kernel, const struct lock_class_info *info,
			   struct lock_class_layout *class)
{
	if (info->placement == LOCK_IN_NODE) {
		class->size = lock_kernel__fact(kernel, LOCK_FACT_SIZE, info->c_type);
		return lock_kernel__offset(kernel, "pglist_data", "node_zones") == 0;
	}
	class->base = lock_symbols__variable(kernel, info->base);
	class->instance = lock_symbols__variable(kernel, info->instance);
	if (info->placement == LOCK_IN_SLAB)
		class->base = lock_slabs__find(kernel) ?
			      lock_kernel__read(kernel, class->base, sizeof(u64)) : 0;
	return class->base && class->instance;
}

/* Fill in a class in @kernel->layouts. Return false if its locks cannot be recognised. */
bool lock_class__find(struct lock_kernel *kernel, enum lock_class_id id)
{
	const struct lock_class_info *info = &lock_classes[id];
	struct lock_class_layout class = {
		.holds = LOCK_BOTH(lock_class__kinds(kernel, id)),
		.field = lock_kernel__offset(kernel, info->c_type, info->field),
		.link = *info->link ? lock_kernel__offset(kernel, info->c_type, info->link) : 0,
	};

	if ((s32)(class.field | class.link) < 0 || !find_instances(kernel, info, &class))
		return false;
	kernel->layouts.classes[id] = class;
	return true;
}
