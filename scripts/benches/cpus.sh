#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How each command's start-up and memory grow with the number of CPUs.

. "$(dirname "$0")/../lib.sh"
cd "$top"

counts="4 16 64"

# Print what the parent has taken so far: its CPU time, and kB of its own and of BPF maps.
under_tool()
{
	awk -v tick=$((1000000000 / $(getconf CLK_TCK))) '{ printf "%.0f\n", ($14 + $15) * tick }' /proc/$PPID/stat
	awk '$1 == "VmHWM:" { print $2 }' /proc/$PPID/status
	awk '$1 == "map_type:" { map = FILENAME } $1 == "memlock:" && map == FILENAME { sum += $2 }
		END { print int(sum / 1024) }' /proc/$PPID/fdinfo/*
	awk '$1 == "Slab:" || $1 == "Percpu:" { sum += $2 } END { print sum }' /proc/meminfo
}

# row NAME COMMAND...
row()
{
	local before

	while pgrep -xr R,D,S,I perf-unhook >/dev/null; do sleep 1; done
	before=$(under_tool | tail -n 1)
	"${@:2}" -- "$0" under-tool 2>/tmp/err | head -n 4 | xargs |
		awk -v name="$1" -v before="$before" '{ print name, $1, $2 + $3 + $4 - before }'
}

in_guest()
{
	mkdir /sys/fs/cgroup/{1..200}
	# Boot work would inflate the counts, and so would reading perf for the first time.
	sleep 10
	perf record -a -o /tmp/perf.data -- true 2>/dev/null
	row record perf record -a -o /tmp/perf.data
	row lock_held perf record -a -o /tmp/perf.data -e cpu-clock --filter 'lock_held(rwsem)'
	row hooks perf record -a -o /tmp/perf.data -e cpu-clock --lock-hooks --filter 'lock_held(mutex)'
	row hold perf lock hold -a --exact --output /dev/null
	row blame perf lock blame -a
	row cgroups perf stat -a --all-cgroups -e cpu-clock,faults -o /dev/null
}

case ${1:-} in
guest) in_guest; exit ;;
under-tool) under_tool; exit ;;
esac

scripts/build-kernel plain
echo "Start-up in millions of instructions, and memory in MiB, on $arch with $counts CPUs"
for cpus in $counts; do
	scripts/vm --kernel plain --cpus "$cpus" --memory 4096 --icount --timeout 3000 \
		--log "$build/log/bench-cpus.log" -- "$0" guest | sed "s/^/$cpus /"
done | awk '
	$1 != cpus[n] { cpus[++n] = $1 }
	n == 1 { names[++rows] = $2 }
	{ time[$2, n] = $3 / 1e6; memory[$2, n] = $4 / 1024 }
	END {
		for (i = 1; i <= rows; i++) {
			name = names[i]
			printf "  %-10s %7d %7d %7d   %7.1f %7.1f %7.1f\n", name, time[name, 1],
				time[name, 2], time[name, 3], memory[name, 1], memory[name, 2], memory[name, 3]
			for (j = 2; j <= n; j++) {
				more = cpus[j] / cpus[j - 1]
				missed += !time[name, j] || time[name, j] > more * time[name, j - 1] ||
					memory[name, j] > more * memory[name, j - 1]
			}
		}
		exit missed || n != 3 || rows != 6
	}'
