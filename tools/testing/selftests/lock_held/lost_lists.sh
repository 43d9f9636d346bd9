#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# When a buffer overflows, a sample has its own list of held locks or a counted [unknown].

. "$(dirname "$0")/lib.sh"
load_module

# never_mispaired [OPTION...]
# perf is stopped while its small buffer overflows, with lists of three lengths.
never_mispaired()
{
	local held="$outer(test_mutex:mutex|test_rwsem:.*)"

	"${record[@]}" "$@" -m 1 --held-locks -e lock_held_test:point -- bash -c "
	for round in {1..30}; do
		kill -STOP \$PPID
		for i in {1..9}; do
			((i % 3 != round % 3)) || echo solo nested >$control/run
			echo solo mutex >$control/run
		done
		kill -CONT \$PPID; sleep 0.05
	done" 2>record.err
	perf script -i perf.data -F trace,held_locks 2>script.err >out
	sort out | uniq -c | cut -c 1-100
	grep -q 'number=1 .*test_mutex' out && grep -q 'number=. \[unknown\]' out &&
		has script.err "held locks of $(grep -c unknown out) samples are unknown" &&
		! grep -vE "^number=(1 $held|4 $outer|. \[unknown\])\$" out
}

on_coarse_clock()
{
	never_mispaired -k monotonic || return
	perf script -i perf.data -F time --ns 2>/dev/null | uniq -d >ties
	has ties .
}

# Then the monotonic clock gives many samples one timestamp.
if grep -qw clocksource=jiffies /proc/cmdline; then
	check "lost records and equal timestamps never mispair a list" on_coarse_clock
else
	check "lost records never pair a sample with another's list" never_mispaired
fi
finish
