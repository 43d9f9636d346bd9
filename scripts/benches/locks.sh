#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What lock terms and perf lock hold cost: hooks on Debian's 6.12, and the kernel's tracker on plain.

. "$(dirname "$0")/../lib.sh"
cd "$top"

bench=$build/benches/locks
record=(perf record -o /tmp/perf.data -B -N --no-bpf-event)
named='lock_held(namespace_sem:R) || lock_held(css_set_lock)'
types='lock_held(mutex) || lock_held(rwsem) || lock_held(spinlock)'
timed='lock_held_for(mutex) > 1s || lock_held_for(rwsem) > 1s || lock_held_for(spinlock) > 1s'

# row NAME COMMAND...: what the benchmark prints under that command.
row()
{
	echo "$1 $("${@:2}" "$bench" 2>/tmp/err)"
}

# filtered NAME EVENT FILTER
filtered()
{
	row "$1" "${record[@]}" -e "$2" -c 1 --filter "$3" --
}

# held NAME OPTION...
held()
{
	row "$1" perf lock hold -a --output /dev/null "${@:2}" --
	while pgrep -xr R,D,S,I perf-unhook >/dev/null; do sleep 1; done
}

with_klockstat()
{
	klockstat >/dev/null &
	until grep -q '^mutex_lock ' /sys/kernel/tracing/enabled_functions; do sleep 1; done
	sleep 5
	"$@"
	kill -INT $!
	wait $!
}

# The CPU time of the best of five runs, as work left over from others lands in some.
least()
{
	for _ in {1..5}; do
		chrt --batch 0 "$bench" cpu sh -c "$1"
	done | sort -n | sed -n 1p
}

# Print the CPU time that the parent has taken so far, and that of two workloads. The
# guest's clock will not do, as it runs on while the guest waits for the host's files.
workloads()
{
	awk -v tick=$((1000000000 / $(getconf CLK_TCK))) '{ printf "%.0f\n", ($14 + $15) * tick }' /proc/$PPID/stat
	least 'perf bench sched messaging -g 1 -l 20 >/dev/null'
	least 'cp -r /tmp/files /tmp/copy; rm -r /tmp/copy'
}

# whole NAME [FILTER]. With no filter a second time, it shows the noise.
whole()
{
	echo "whole-$1 $("${record[@]}" -a -e cpu-clock -F 997 ${2:+--filter "$2"} -- \
		"$0" workloads 2>/tmp/err | xargs)"
}

in_guest()
{
	# Boot work would inflate the counts.
	sleep 10
	row none env
	[[ $1 != *-unpatched ]] || return 0
	# Until the CRNG is ready, each new inode's random number costs a ChaCha block.
	head -c 1 /dev/random >/dev/null
	mkdir /tmp/files
	seq 100000 | split -l 100 -a 3 - /tmp/files/
	"$0" workloads >/dev/null

	if [[ $1 == stock* ]]; then
		row empty "$bench" empty
		filtered owner dummy 'lock_held(cgroup_mutex) || lock_held(uts_sem:W)'
		filtered named dummy "$named"
	fi
	filtered type dummy "$types"
	filtered timed dummy "$timed"
	held sampled
	held exact --exact
	[[ $1 != stock-full ]] || return 0
	[[ $1 != stock ]] || row klockstat with_klockstat

	filtered sample-plain minor-faults 'uid == 1'
	filtered sample-owner minor-faults 'lock_held(cgroup_mutex)'
	filtered sample-type minor-faults "($types), uid == 1"
	whole none
	whole owner 'lock_held(cgroup_mutex)'
	whole sleeping 'lock_held(mutex) || lock_held(rwsem)'
	whole type "$types"
	whole again
}

case ${1:-} in
guest) in_guest "$2"; exit ;;
workloads) workloads; exit ;;
esac

# measure NAME KERNEL [BOOT-OPTION]
measure()
{
	scripts/vm --kernel "$2" --append "${3:-}" --cpus 1 --icount --timeout 1800 \
		--log "$build/log/bench-$1.log" -- "$0" guest "$1" | sed "s/^/$1 /" >"$build/log/locks-$1.out"
}

# growth FILE...: by how much their text is larger in plain.
growth()
{
	local flavour

	for flavour in plain plain-unpatched; do
		(cd "$build/$flavour" && size -t "$@" | awk 'END { print $1 }')
	done | paste -sd- | bc
}

task_size()
{
	pahole -F btf -s "$build/$1/vmlinux" | awk '$1 == "task_struct" { print $2 }'
}

scripts/fetch image stock
scripts/build-kernel plain
scripts/build-kernel plain-unpatched
scripts/build-kernel lock-stat-unpatched
measure stock stock preempt=voluntary &
measure stock-full stock preempt=full
measure plain plain
measure plain-unpatched "$build"/plain-unpatched/bzImage
measure lock-stat-unpatched "$build"/lock-stat-unpatched/bzImage
wait $!

echo "Lock terms, $(git -C "$main_tree" log -1 --format=%s base)"
awk -v text=$(($(growth vmlinux.a) - $(growth kernel/events/built-in.a))) \
	-v task=$(($(task_size plain) - $(task_size plain-unpatched))) '
	{ for (i = 3; i <= NF; i++) got[$1, $2, i - 2] = $i }
	function added(kernel, row, i) { return got[kernel, row, i] - got[kernel, "none", i] }
	# A limit is in times the empty hooks. One that starts with = is in instructions.
	function pairs(label, kernel, row, limits,   i, limit, n, most) {
		split(limits, limit, " ")
		printf "  %-42s", label
		for (i = 1; i <= 3; i++) {
			n = row == "none" ? got[kernel, "none", i] - got["plain-unpatched", "none", i] : added(kernel, row, i)
			most = limit[i] ~ /^=/ ? substr(limit[i], 2) + 0 : limit[i] * added(kernel, "empty", i)
			if (limit[i] == "-")
				printf " %6d %7s", n, ""
			else
				printf " %6d %-7s", n, sprintf("(%s%d)", n > most ? ">" : "", most)
			missed += limit[i] != "-" && (n > most || n < 0)
		}
		print ""
	}
	function others(label, kernel,   i, name) {
		printf "  %s, a sample that is dropped: %d with no lock term, %d by owner field, %d by type\n",
			label, added(kernel, "sample-plain", 4), added(kernel, "sample-owner", 4),
			got[kernel, "sample-type", 4] - got[kernel, "type", 4]
		split("none owner sleeping type again", name)
		for (i = 1; i <= 5; i++)
			printf "    %-9s start-up %4.0f million, sched messaging %+5.1f%%, copying files %+5.1f%%\n", name[i],
				got[kernel, "whole-" name[i], 1] / 1e6,
				100 * got[kernel, "whole-" name[i], 2] / got[kernel, "whole-none", 2] - 100,
				100 * got[kernel, "whole-" name[i], 3] / got[kernel, "whole-none", 3] - 100
	}
	END {
		printf "  %-42s %14s %14s %14s\n", "added per lock and unlock (at most)", "mutex", "rwsem reader", "spinlock"
		pairs("stock: empty hooks", "stock", "empty", "- - -")
		pairs("stock: klockstat", "stock", "klockstat", "- - -")
		pairs("stock: an owner field", "stock", "owner", "=0 =0 =0")
		pairs("stock: another lock is named", "stock", "named", "1.15 1.15 1.15")
		pairs("stock: the type", "stock", "type", "1.4 1.4 1.4")
		pairs("stock: perf lock hold", "stock", "sampled", "1.4 1.4 1.4")
		pairs("stock: lock_held_for()", "stock", "timed", "=900 =900 =900")
		pairs("stock: perf lock hold --exact", "stock", "exact", "=900 =900 =900")
		pairs("stock, preempt=full: empty hooks", "stock-full", "empty", "- - -")
		pairs("stock, preempt=full: another lock is named", "stock-full", "named", "1.15 2 1.15")
		pairs("stock, preempt=full: the type", "stock-full", "type", "1.4 2 1.4")
		pairs("stock, preempt=full: lock_held_for()", "stock-full", "timed", "=900 =900 =900")
		pairs("stock, preempt=full: hold --exact", "stock-full", "exact", "=900 =900 =900")
		pairs("CONFIG_LOCK_STAT", "lock-stat-unpatched", "none", "- - -")
		pairs("tracker off", "plain", "none", "=2 =2 =2")
		pairs("tracker on", "plain", "type", "=60 =60 =60")
		pairs("tracker: perf lock hold", "plain", "sampled", "=60 =60 =60")
		pairs("tracker: lock_held_for()", "plain", "timed", "=130 =130 =130")
		pairs("tracker: perf lock hold --exact", "plain", "exact", "=250 =250 =250")
		others("stock", "stock")
		others("tracker", "plain")
		printf "  the tracker adds %d bytes of text, and %d to task_struct\n", text, task
		exit !!missed
	}' "$build"/log/locks-*.out
