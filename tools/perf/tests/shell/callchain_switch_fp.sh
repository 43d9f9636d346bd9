#!/bin/sh
# Call chain across a context switch: frame pointers
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

# The workload's functions are looked up by name.
if ! grep -q deepsleep_spin "$(command -v perf)"; then
	echo "Skip: perf has no symbols"
	exit 2
fi
chain_survives_switch -e cpu-clock:u --call-graph fp
