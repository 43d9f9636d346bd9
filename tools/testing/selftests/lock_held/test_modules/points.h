/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint to sample on. Define POINTS_SYSTEM as the module's name, and include this. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM POINTS_SYSTEM

#if !defined(POINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define POINTS_H

#include <linux/tracepoint.h>

TRACE_EVENT(point,
	TP_PROTO(int number),
	TP_ARGS(number),
	TP_STRUCT__entry(__field(int, number)),
	TP_fast_assign(__entry->number = number;),
	TP_printk("number=%d", __entry->number)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE points
#include <trace/define_trace.h>
