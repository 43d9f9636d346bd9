#!/bin/sh
# Call chain across a context switch: frame pointers
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

need_symbols
chain_survives_switch -e cpu-clock:u --call-graph fp
