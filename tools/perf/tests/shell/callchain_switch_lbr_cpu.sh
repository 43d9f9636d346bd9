#!/bin/sh
# Call chain across a context switch: LBR, CPU-wide (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

need_symbols
need_cpu_wide
need_lbr
# This gives every task room for its LBR while there is a CPU-wide event.
grep -q ' attach_task_ctx_data' /proc/kallsyms ||
	skip "this kernel saves the LBR only for per-task events"
chain_survives_switch -a -e cycles:u --call-graph lbr
