#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Instructions per delivered SIGTRAP on 6.1-rt, without and with the fix.

. "$(dirname "$0")/../lib.sh"
cd "$top"

# measure FLAVOUR: print the cost, the signals and the hits.
measure()
{
	scripts/build-kernel "$1"
	# Boot work would inflate the counts. The unpatched kernel logs its BUG.
	scripts/vm --kernel "$build/$1/bzImage" --cpus 1 --icount --log "$build/log/bench-$1.log" -- \
		sh -c "sleep 10; $build/benches/sigtrap" 2>"$build/log/bench-$1.err" ||
		[[ $? == 121 && $1 == *unpatched ]] || die "see $build/log/bench-$1.err."
}

scripts/tree 6.1
before=$(measure 6.1-rt-unpatched)
after=$(measure 6.1-rt)
cmp "$build"/6.1-rt{,-unpatched}/.config

echo "SIGTRAP from a watchpoint, $(git -C "$trees/linux-6.1" log -1 --format=%s base) with PREEMPT_RT"
printf '%s\n' "unpatched $before" "patched $after" | awk '
	{ printf "  %-10s %6d per signal, %d signals for %d hits\n", $1, $2, $3, $4; cost[NR] = $2 }
	END {
		printf "  change     %+5.0f%% (target: at most +5%%)\n", 100 * (cost[2] / cost[1] - 1)
		exit cost[2] > 1.05 * cost[1] || $3 != $4
	}'
