#!/bin/sh
# Call chain across a context switch: LBR
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

if ! grep -q deepsleep_spin "$(command -v perf)"; then
	echo "Skip: perf has no symbols"
	exit 2
fi
if ! grep -qs '^[1-9]' /sys/bus/event_source/devices/cpu*/caps/branches ||
	! perf record -o /dev/null -e cycles:u --call-graph lbr -- true; then
	echo "Skip: this CPU has no LBR call stack"
	exit 2
fi
# The kernel saves and restores the LBR for per-task events, as these are.
chain_survives_switch -e cycles:u --call-graph lbr
