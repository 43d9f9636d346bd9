#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What perf lock blame costs, beside perf lock contention -b and perf record, on Debian's kernels.

. "$(dirname "$0")/../lib.sh"
cd "$top"

bench=$build/benches/stalls

# Print what the parent has taken so far: CPU time, and kB of its own and of BPF maps. Then measure.
under_tool()
{
	awk -v tick=$((1000000000 / $(getconf CLK_TCK))) '{ printf "%.0f\n", ($14 + $15) * tick }' /proc/$PPID/stat
	awk '$1 == "VmHWM:" { print $2 }' /proc/$PPID/status
	awk '$1 == "map_type:" { map = FILENAME } $1 == "memlock:" && map == FILENAME { sum += $2 }
		END { print int(sum / 1024) }' /proc/$PPID/fdinfo/*
	"$bench"
}

# row NAME COMMAND...
row()
{
	echo "$1 $("${@:2}" "$0" under-tool 2>/tmp/err | head -n 4 | xargs)"
}

in_guest()
{
	# Boot work would inflate the counts, and so would reading perf for the first time.
	sleep 10
	perf record -a -o /tmp/perf.data -- true 2>/dev/null
	row none env
	row record perf record -a -o /tmp/perf.data --
	row contention perf lock contention -a -b --
	row blame perf lock blame -a --
	row futex perf lock blame -a --futex --
}

case ${1:-} in
guest) in_guest; exit ;;
under-tool) under_tool; exit ;;
esac

status=0
for kernel in stock stock-rt; do
	scripts/fetch image $kernel
	echo "perf lock blame on $kernel"
	scripts/vm --kernel $kernel --cpus 1 --icount --timeout 1800 --log "$build/log/bench-stalls.log" \
		-- "$0" guest | awk '
		{ for (i = 2; i <= NF; i++) got[$1, i - 1] = $i }
		function added(name, i) { return got[name, i] - got["none", i] }
		function row(label, name) {
			printf "  %-25s %10d %10d %10d %10d %10.0f %8.1f %8.1f\n", label, added(name, 4),
				added(name, 5), added(name, 6), added(name, 7), got[name, 1] / 1e6,
				got[name, 2] / 1024, got[name, 3] / 1024
		}
		END {
			printf "  %-25s %10s %10s %10s %10s %10s %8s %8s\n", "added to", "free mutex",
				"switch+wake", "switch", "contention", "start-up/M", "RSS/MB", "maps/MB"
			row("perf record -a", "record")
			row("perf lock contention -b", "contention")
			row("perf lock blame", "blame")
			row("perf lock blame --futex", "futex")
			printf "  %-25s %10d %10s %10d %10s %10.0f\n", "blame may add", 0, "", 450, "",
				got["record", 1] / 1e6
			exit !got["blame", 7] || added("blame", 4) || added("blame", 6) > 450 ||
				got["blame", 1] > got["record", 1]
		}' || status=1
done
exit $status
