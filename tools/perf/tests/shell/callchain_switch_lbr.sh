#!/bin/sh
# Call chain across a context switch: LBR
# SPDX-License-Identifier: GPL-2.0

# shellcheck source=lib/callchain_switch.sh
. "$(dirname "$0")/lib/callchain_switch.sh"

need_symbols
need_lbr
chain_survives_switch -e cycles:u --call-graph lbr
