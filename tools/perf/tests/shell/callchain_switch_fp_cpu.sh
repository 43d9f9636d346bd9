#!/bin/sh
# Call chain across a context switch: frame pointers, CPU-wide (exclusive)
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

need_symbols
need_cpu_wide
chain_survives_switch -a -e cpu-clock:u --call-graph fp
