/* SPDX-License-Identifier: GPL-2.0 */
/* What the lock tracker needs of arm64. */
#ifndef __ASM_LOCK_TRACKER_H
#define __ASM_LOCK_TRACKER_H

#include <clocksource/arm_arch_timer.h>

/* The clocksource that counts as get_cycles() does, and its rate. */
#define LOCK_TRACKER_CYCLES_ID	CSID_ARM_ARCH_COUNTER
#define lock_tracker_cycles_khz	(arch_timer_get_rate() / 1000)

#endif /* __ASM_LOCK_TRACKER_H */
