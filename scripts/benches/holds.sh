#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How long perf lock hold takes to start and stop, and whether it grows. locks.sh has its cost to a lock.

. "$(dirname "$0")/../lib.sh"
cd "$top"

# [wait=false] row NAME COMMAND...: the median of three, in milliseconds. Each starts with no hook left,
# unless it does not wait.
row()
{
	local start

	for _ in 1 2 3; do
		start=${EPOCHREALTIME/.}
		"${@:2}" -a -- true &>/tmp/err || die "$(</tmp/err)"
		echo $(((${EPOCHREALTIME/.} - start) / 1000))
		while ${wait:-true} && pgrep -xr R,D,S,I perf-unhook >/dev/null; do sleep 1; done
	done | sort -n | sed -n "2s/^/$1 /p"
}

start_and_stop()
{
	# Reading perf for the first time is slow.
	perf record -a -o /tmp/perf.data -- true 2>/dev/null
	row record perf record -o /tmp/perf.data
	row named perf lock hold -L cgroup_mutex
	row named-exact perf lock hold -L cgroup_mutex --exact
	row all perf lock hold
	row all-exact perf lock hold --exact
	wait=false row back-to-back perf lock hold
}

# Start a process and make a cgroup each second. Print the parent's kB after a minute and an hour.
an_hour()
{
	for ((second = 1; second <= 3600; second++)); do
		mkdir /sys/fs/cgroup/job-$second
		rmdir /sys/fs/cgroup/job-$second
		sleep 1
		((second != 60 && second != 3600)) ||
			awk '$1 ~ /^(VmHWM|RssAnon):$/ { print $2 }' /proc/$PPID/status
	done
}

case ${1:-} in
start-and-stop) start_and_stop; exit ;;
an-hour) an_hour; exit ;;
memory) perf lock hold -a --exact -F 19 --output /dev/null -- "$0" an-hour 2>/tmp/err; exit ;;
esac

status=0
for kernel in stock stock-rt stock-7.3; do
	scripts/fetch image $kernel
	echo "perf lock hold -- true on $kernel, in seconds and in times perf record (at most)"
	scripts/vm --kernel $kernel --timeout 1800 --log "$build"/log/bench-holds.log \
		-- "$0" start-and-stop | awk '
		NR == 1 { record = $2 }
		{ most = $1 ~ /^named/ ? 2 : $1 ~ /^all/ ? 4 : 0; missed += most && $2 > most * record }
		{ printf "  %-12s %5.1f %5.1f %s\n", $1, $2 / 1000, $2 / record, most ? "(" most ")" : "" }
		END { exit missed || NR != 6 }' || status=1
done

# Under -icount the guest's clock jumps over the time in which it is idle.
scripts/build-kernel plain
scripts/vm --kernel plain --cpus 1 --icount --timeout 3600 --log "$build"/log/bench-holds.log \
	-- "$0" memory | xargs | awk '{
	printf "perf lock hold --exact: a peak of %.1f MiB after a minute, and %.1f after an hour\n", $1 / 1024, $3 / 1024
	printf "  of its own, not shared with the kernel or a file: %.1f and %.1f\n", $2 / 1024, $4 / 1024
	exit NF != 4 || $3 > $1 * 1.01 }' || status=1
exit $status
