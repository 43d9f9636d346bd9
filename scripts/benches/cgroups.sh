#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What counting by cgroup costs on the plain kernel, beside the other ways to do it.

. "$(dirname "$0")/../lib.sh"
cd "$top"

bench=$build/benches/cgroups
mount=/sys/fs/cgroup
events=msr/tsc/,cpu-clock,page-faults,context-switches

# Two cgroups that are 3 deep, and two that are 20.
shallow=(b/x/1 b/y/1)
deep=("b/x$(printf '/1%.0s' {1..18})" "b/y$(printf '/1%.0s' {1..18})")

# measure LABEL CGROUP CGROUP [PERF-STAT-OPTION...]
# Print the label, the instructions per switch, and perf's descriptors and KiB.
measure()
{
	local job="$bench switch $mount/$2 $mount/$3"

	# perf_sched_events stays on for a second after the last run's cgroup events are closed.
	sleep 3
	if (($# == 3)); then
		echo "$1;$($job)"
	else
		job+="; ls /proc/\$PPID/fd | wc -l; awk '/VmRSS/ { print \$2 }' /proc/\$PPID/status"
		echo "$1;$(perf stat -a -e $events -o /tmp/stat "${@:4}" -- sh -c "$job" | paste -sd';')"
		# A way that counts nothing would be cheap.
		((${#@} == 4)) || grep -qE "^ +[1-9][0-9,]* +context-switches +$2( |\$)" /tmp/stat ||
			die "$1 counted nothing in $2."
	fi
}

# grow N: make the cgroups below b come to N.
grow()
{
	seq -f "$mount/b/%g" $(($(find $mount/b -mindepth 1 -type d | wc -l) + 1)) "$1" | xargs -r mkdir
}

# printing N: the instructions and the peak KiB of a whole run that prints N cgroups by socket.
printing()
{
	local TIMEFORMAT="print;$1;%3U;%3S"

	{ time perf stat -a -e $events --all-cgroups --per-socket -o /tmp/stat -- true; } 2>&1
	perf stat -a -e $events --all-cgroups -I 1000 --prometheus /tmp/perf.prom -o /tmp/stat -- \
		sh -c "sleep 3.5; awk '/VmHWM/ { print \"peak;$1;\" \$2 }' /proc/\$PPID/status"
}

# memory_of PID: the KiB of its own memory, of the kernel's for its cgroup, and of all slabs.
memory_of()
{
	sleep 30
	awk '/^(RssAnon|SUnreclaim):/ { print $2 } $1 == "kernel" { print $2 / 1024 }' \
		"/proc/$1/status" $mount/opener/memory.stat /proc/meminfo | paste -sd';'
}

# 100,000 cgroups come and go, 20,000 at a time, while perf keeps its file. The same without perf
# comes first, so that what the kernel keeps of cgroups anyway is not counted.
churn()
{
	local tenant=$build/selftests/$main_base/perf_cgroup_counts/tenant pid

	sleep 10
	# khugepaged would round the heap up to a huge page, sooner or later.
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	echo +memory >$mount/cgroup.subtree_control
	mkdir $mount/{opener,churn}
	"$tenant" churn $mount/churn 20000 20000
	sleep 30
	sh -c "echo \$\$ >$mount/opener/cgroup.procs; exec perf stat -a -e $events --all-cgroups \
		-I 5000 --quiet --prometheus /tmp/perf.prom" 2>/dev/null &
	pid=$!
	# The guest's clock races ahead while perf is read from the host, so no sleep is long enough.
	until [[ -f /tmp/perf.prom ]]; do
		kill -0 $pid
		sleep 1
	done
	echo "before;$(memory_of $pid)"
	"$tenant" churn $mount/churn 100000 20000
	echo "after;$(memory_of $pid)"
	kill $pid
	echo "ended;$(memory_of $$)"
}

opener_memory()
{
	mkdir $mount/opener
	sh -c "echo \$\$ >$mount/opener/cgroup.procs; exec $bench memory" | cut -d' ' -f2
	rmdir $mount/opener
}

in_guest()
{
	local all=(--for-each-cgroup '^b/.*') n

	# Boot work would inflate the counts.
	sleep 10
	ulimit -n 65536
	echo +pids +memory >$mount/cgroup.subtree_control
	mkdir -p "${shallow[@]/#/$mount/}"
	measure "$1" "${shallow[@]}"
	[[ $1 == unused ]] || return 0

	measure "-a alone" "${shallow[@]}" --no-big-num
	for n in 10 200 1000 10000; do
		grow $n
		if ((n == 200)); then
			measure "--for-each-cgroup, $n" "${shallow[@]}" "${all[@]}"
			measure "--bpf-counters, $n" "${shallow[@]}" "${all[@]}" --bpf-counters
		fi
		measure "--shared-counters, $n" "${shallow[@]}" "${all[@]}" --shared-counters
		echo "read;$n;$($bench read);$(opener_memory)"
		((n < 1000)) || printing $n
	done
	mkdir -p "${deep[@]/#/$mount/}"
	measure "--shared-counters, 10000, 20 deep" "${deep[@]}" "${all[@]}" --shared-counters
}

on_host()
{
	scripts/build-kernel "$1"
	scripts/vm --kernel "$build/$1/bzImage" --cpus 1 --memory 4096 --icount --timeout 3000 \
		--log "$build/log/bench-$1.log" -- "$0" "$2"
}

if [[ ${1:-} == churn ]]; then
	churn
	exit
elif (($#)); then
	in_guest "$1"
	exit
fi
scripts/tree "$main_base"
scripts/build-perf
scripts/build-selftests
{
	on_host plain-unpatched unpatched
	on_host plain-untracked unused
	on_host plain-untracked churn
} >"$build"/log/bench-cgroups.out

echo "Counting $events by cgroup, $(git -C "$main_tree" log -1 --format=%s base)"
awk -F';' '
	function target(ok, what) { print "  " (ok ? "met:   " : "MISSED:") " " what; missed += !ok }
	BEGIN { printf "  %-36s %10s %12s %10s\n", "", "per switch", "descriptors", "perf, KiB" }
	$1 == "unpatched" { base = $2; next }
	$1 == "read" { reads[++n] = $2; time[$2] = $3; bytes[$2] = $4; next }
	$1 == "print" { printing[$2] = ($3 + $4) * 1000; next }
	$1 == "peak" { peak[$2] = $3; next }
	$1 == "before" { split($0, before); next }
	$1 == "after" { split($0, after); next }
	$1 == "ended" { split($0, ended); next }
	{ added = $2 - base; printf "  %-36s %+10d %12s %10s\n", $1, added, $3, $4 }
	$1 == "unused" { unused = added }
	/^--bpf/ { bpf = added }
	/^--shared/ {
		if (!least || added < least)
			least = added
		if (added > most)
			most = added
		varies += fds && fds != $3
		fds = $3
		rss[$1] = $4
	}
	END {
		for (i = 1; i <= n; i++)
			printf "  read() of %5d cgroups %12d\n", reads[i], time[reads[i]]
		each = (bytes[10000] - bytes[1000]) / 9000
		printf "  kernel memory per cgroup and CPU, for a group of four: %d bytes\n", each
		for (size = 1000; size <= 10000; size *= 10)
			printf "  --all-cgroups, %5d: a run with --per-socket %4d million, peak with -I %6d KiB\n",
				size, printing[size], peak[size]
		printf "  KiB before and after 100,000 cgroups: perf %d, %d; the kernel for it %d, %d; all slabs %d, %d, and %d once perf has ended\n",
			before[2], after[2], before[3], after[3], before[4], after[4], ended[4]
		target(most <= 700, "at most 700 per switch")
		target(3 * most <= bpf, "3 times fewer than --bpf-counters")
		target(most <= 1.1 * least, "within 10% at any number and depth")
		target(!varies, "descriptors independent of the number")
		target(time[10000] <= 10.5 * time[1000], "read time linear")
		target(rss["--shared-counters, 10000"] <= 10 * rss["--shared-counters, 1000"],
		       "memory of perf linear")
		target(peak[10000] && peak[10000] < 25 * 1024, "under 25 MiB for 10,000 cgroups")
		target(printing[10000] <= 10.5 * printing[1000], "time to print linear")
		target(after[2] && after[2] <= before[2] + 256 && after[3] <= before[3] + 256 &&
		       after[4] - ended[4] <= before[3] + 256,
		       "memory within 256 KiB of where it began, after 100,000 cgroups")
		target(each < 256, "under 256 bytes of kernel memory")
		target(unused <= 5, "at most 5 per switch when unused")
		exit missed > 0
	}' "$build"/log/bench-cgroups.out
