#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the folio adds to a sample, and what the patch adds to one that does not ask.

. "$(dirname "$0")/../lib.sh"
cd "$top"

measure()
{
	scripts/build-kernel "$1"
	# Boot work would inflate the counts.
	scripts/vm --kernel "$build/$1/bzImage" --cpus 1 --icount --log "$build/log/bench-$1.log" -- \
		sh -c "sleep 10; $build/benches/folio"
}

scripts/tree "$main_base"
before=$(measure plain-unpatched)
after=$(measure plain)

echo "Added to a breakpoint's sample, $(git -C "$main_tree" log -1 --format=%s base), plain"
paste <(echo "$before") <(echo "$after") | awk '
	BEGIN { printf "  %-6s %10s %14s %16s %16s\n", "folio", "page size", "folio (<= 80)",
		"unused (<= 5)", "beside page size" }
	{
		printf "  %-6s %10d %14d %16d %16d\n", $1, $3 - $2, $8 - $7, $6 - $2, $7 - $3
		missed += $8 <= $7 || $8 - $7 > 80 || $6 - $2 > 5 || $7 - $3 > 5
	}
	END { exit missed || NR != 3 }'
