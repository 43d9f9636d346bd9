#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# perf stat --all-cgroups as a fleet uses it, on a program that takes a known number of faults.
# Run this before anything has enabled a cgroup controller.

. "$(dirname "$0")/../kselftest/perf_helpers.sh"

export tenant=$programs/perf_cgroup_counts/tenant top=/sys/fs/cgroup/fleet
cpu1=/sys/devices/system/cpu/cpu1/online
stat=(perf stat -a -x ';' -e page-faults --all-cgroups -o out)
mkdir -p $top/{a/1/deep,b,c} || exit

# faults CGROUP N [CPU]
faults()
{
	"$tenant" faults "$top/$1" "${3:-0}" "$2"
}

# counts WANT: the lines of "out" for our cgroups, as NAME=COUNT in their order.
counts()
{
	local got

	got=$(awk -F';' '$4 ~ /^fleet/ { print $4 "=" $1 }' out | xargs)
	[[ $got == "$1" ]] || fail "expected '$1', got '$got'"
}

# until_true COMMAND...
until_true()
{
	local end=$((SECONDS + 120))

	until "$@"; do
		((SECONDS < end)) || { echo "still not true: $*" >&2; return 1; }
		sleep 0.05
	done
}
export -f faults until_true

# serve OPTION...: keep perf.prom up to date in the background, until "stop".
serve()
{
	rm -f perf.prom control ack
	mkfifo control ack && exec {control}<>control {ack}<>ack || return
	perf stat -a -e page-faults --all-cgroups -I 100 --quiet \
		--prometheus "${file:-perf.prom}" --control "fd:$control,$ack" "$@" 2>messages &
	server=$!
	tell ping && tick
}

# tell COMMAND
tell()
{
	echo "$1" >&"$control"
	read -r -t 120 -u "$ack" || fail "perf does not answer" messages
}

version()
{
	stat -c '%i %y' "${file:-perf.prom}"
}

differs_from()
{
	[[ $(version) != "$1" ]]
}

# Wait for a file whose counts were all read after this call.
tick()
{
	until_true differs_from "$(version)" && until_true differs_from "$(version)"
}

# paused COMMAND...: run it between two reads.
paused()
{
	local status=0

	kill -STOP "$server"
	"$@" || status=$?
	kill -CONT "$server"
	return $status
}

stop()
{
	exec {control}>&- {ack}>&-
	kill -INT "$server"
	wait "$server"
	return 0
}

# served COMMAND...: run a test while perf serves.
served()
{
	local status=0

	serve && "$@" || status=1
	stop
	((status == 0)) || cat messages
	return $status
}

# metric CGROUP [NAME]
metric()
{
	awk -v start="perf_cgroup_${2:-events}_total{cgroup=\"/fleet$1\"," \
		'index($0, start) == 1 { print $NF }' perf.prom
}

# metric_is CGROUP WANT
metric_is()
{
	[[ $(metric "$1") == "$2" ]] || fail "expected '$2' for $1, got '$(metric "$1")'"
}

loss()
{
	awk -v name="perf_cgroup_losses_total{cause=\"$1\"}" '$1 == name { print $2 }' perf.prom
}

no_controller()
{
	"${stat[@]}" -- bash -c 'faults b 100' 2>messages && has out '^100;;page-faults;fleet/b;' &&
		! grep . messages
}

job='faults a/1/deep 30; faults a 5; faults b 200 1; faults c 40'

depth()
{
	"${stat[@]}" --cgroup-depth 2 -- bash -c "$job" &&
		counts 'fleet=275 fleet/a=35 fleet/b=200 fleet/c=40' &&
		"${stat[@]}" --cgroup-depth 0 -- true && counts '' && has out ';page-faults;/;'
}

largest()
{
	"${stat[@]}" --cgroup-top 5 -- bash -c "$job" &&
		counts 'fleet=275 fleet/b=200 fleet/c=40 fleet/a=35' &&
		perf stat -a -x ';' -e page-faults -o out --shared-counters --cgroup-top 2 \
			--for-each-cgroup fleet/a,fleet/b,fleet/c -- bash -c "$job" &&
		counts 'fleet/b=200 fleet/c=40'
}

# The third of three is the largest of ours: after the root and "fleet".
largest_of_each_interval()
{
	local status=0

	serve --no-quiet -x ';' -o out --cgroup-top 3 && paused faults b 200 && tick &&
		paused faults c 40 && tick && metric_is /b 200 && metric_is /c '' ||
		status=1
	stop
	((status == 0)) && has out ';200;;page-faults;fleet/b;' &&
		has out ';40;;page-faults;fleet/c;'
}

made_in_the_last_run()
{
	: >runs
	"${stat[@]}" -e duration_time -r 4 -- bash -c 'echo >>runs; (($(wc -l <runs) < 4)) ||
		{ mkdir $top/c/late; faults c/late 100; }'
	rmdir $top/c/late
	# The standard error of the mean of 0, 0, 0 and 100 is 25.
	has out '^25;;page-faults;fleet/c;100.00%;' &&
		has out '^25;;page-faults;fleet/c/late;100.00%;' &&
		(($(grep duration_time out | cut -d';' -f1 | uniq | wc -l) == 1))
}

made_in_each_run()
{
	"${stat[@]}" -r 3 --cgroup-depth 3 -- \
		bash -c 'mkdir $top/c/x; faults c/x 100; rmdir $top/c/x' &&
		counts 'fleet=100 fleet/a=0 fleet/a/1=0 fleet/b=0 fleet/c=100 fleet/c/x=100'
}

made_in_the_first_run()
{
	: >runs
	"${stat[@]}" -r 4 -- bash -c 'echo >>runs; (($(wc -l <runs) > 1)) ||
		{ mkdir $top/c/x; faults c/x 100; rmdir $top/c/x; }' &&
		has out '^25;;page-faults;fleet/c/x;'
}

summary()
{
	"${stat[@]}" -I 100 --summary -- \
		bash -c 'mkdir $top/c/x; faults c/x 7; sleep 0.3; faults c/x 8
			rmdir $top/c/x; sleep 1' &&
		has out '^ *summary;15;;page-faults;fleet/c/x;'
}

formulas()
{
	local status=0

	mkdir /sys/fs/cgroup/{'=1+1',+1,-1,@a} || return
	"${stat[@]}" -- true || status=1
	rmdir /sys/fs/cgroup/{'=1+1',+1,-1,@a}
	((status == 0)) && ! grep -E '(^|;)[-=+@]' out &&
		(($(grep -cE ';\\(0751\+1|0531|0551|100a);' out) == 4))
}

cumulative()
{
	faults a/1 10 && faults a/1 20 1 && tick && metric_is /a/1 30 &&
		[[ $(stat -c %a perf.prom) == 644 ]] &&
		faults a 4 && tick && metric_is /a/1 30 && metric_is /a 34 && metric_is /b 0 &&
		[[ $(metric /a time_enabled_seconds) == "$(metric /a time_running_seconds)" ]] &&
		[[ $(metric /a time_enabled_seconds) == *[1-9]* ]] &&
		[[ $(metric /b time_enabled_seconds) == 0.000000000 && ! -s messages ]]
}

# is_gone CGROUP WANT: it is no longer in the file. As long as it is, it has that count.
is_gone()
{
	tick && [[ -z $(metric "$1") ]] && return
	metric_is "$1" "$2" >>wrong
	return 1
}

# This cgroup is made and removed in the last interval.
one_last_time()
{
	"${stat[@]}" -A -I 100000 --prometheus perf.prom -- \
		bash -c 'mkdir $top/c/x; faults c/x 11; rmdir $top/c/x; sleep 1' &&
		has perf.prom '_events_total.cgroup="/fleet/c/x",event="page-faults",.* 11$'
}

then_no_more()
{
	: >wrong
	mkdir $top/c/x && faults c/x 11 && tick && metric_is /c/x 11 && rmdir $top/c/x &&
		until_true is_gone /c/x 11 && ! grep . wrong && metric_is /c 11
}

made_again()
{
	mkdir $top/c/x && faults c/x 11 && tick &&
		paused bash -c 'faults c/x 1; rmdir $top/c/x; mkdir $top/c/x; faults c/x 100' &&
		tick && metric_is /c/x 112 && rmdir $top/c/x
}

# The kernel keeps 4096 removed cgroups for the next read. The others count in their parent.
too_many_removed()
{
	paused bash -c 'mkdir $top/c/x; faults c/x 11; rmdir $top/c/x
		$tenant churn $top/c 4400 100; sleep 2' &&
		tick && has messages 'cgroups were removed too long before a read' &&
		metric_is /c 11 && until_true is_gone /c/c4399 0 && tick &&
		(($(loss removed_unread) > 0 && $(loss removed_unread) <= 4401 - 4096)) &&
		(($(loss unnamed) == 0 && $(grep -c /fleet/c/ perf.prom) == 0))
}

# The kernel's array of slots has grown for the burst, and a read makes it short again. The ids of
# cgroups are freed some time after they are removed.
after_a_burst()
{
	local events=/sys/kernel/tracing/instances/fleet status=0

	mkdir $events && echo "common_pid == $server" >$events/events/kmem/kmalloc/filter &&
		echo 1 | tee $events/{options/stacktrace,events/kmem/kmalloc/enable} >/dev/null &&
		"$tenant" churn $top/c 600 600 && until_true grep -q resize_slots $events/trace ||
		status=1
	rmdir $events
	((status == 0)) && mkdir $top/c/x && faults c/x 5 && faults b 6 && tick &&
		metric_is /c/x 5 && metric_is /b 6 && rmdir $top/c/x
}

full_disk()
{
	local file=small/perf.prom status=0

	mkdir -p small && mount -t tmpfs -o size=64k none small || return
	serve && ln -sf $file perf.prom && faults b 1 && tick &&
		mount -o remount,nr_inodes=3 small && until_true touch small/x 2>/dev/null &&
		until_true grep -q replace messages && faults b 2 && sleep 0.5 && metric_is /b 1 &&
		rm small/x && tick && metric_is /b 3 && (($(loss write_failed) > 0)) &&
		(($(grep -c 'cannot replace.*No space left' messages) == 1)) ||
		status=1
	stop
	umount small
	return $status
}

is_back()
{
	(($(grep -c 'CPU 1 is back online' messages) == $1))
}

# replug N: for the Nth time.
replug()
{
	echo 0 >"$cpu1" && echo 1 >"$cpu1" && until_true is_back "$1"
}
export cpu1
export -f is_back replug

# With no -I, in a group, and with a cgroup that is made and removed on that CPU.
hotplug()
{
	"${stat[@]}" -A -e '{minor-faults,page-faults:u}' -- \
		bash -c 'faults b 10 1; replug 1; faults b 200 1; replug 2; faults b 3000 1
			taskset -c 1 mkdir $top/c/x; faults c/x 4 1; rmdir $top/c/x' 2>messages &&
		(($(grep -c '^CPU1;3210;;[^;]*;fleet/b;' out) == 3)) &&
		has out '^CPU1;4;;page-faults[^;]*;fleet/c/x;'
}

hotplug_between_reads()
{
	faults b 10 1 && echo 0 >$cpu1 && tick && metric_is /b 10 && echo 1 >$cpu1 &&
		until_true is_back 1 && faults b 5 1 && tick && metric_is /b 15 &&
		tell disable && replug 2 && faults b 100 1 && tell enable && faults b 1 1 &&
		tick && metric_is /b 16 && (($(loss cpu_online) == 2))
}

offline_at_the_start()
{
	echo 0 >$cpu1 &&
		"${stat[@]}" -- bash -c 'echo 1 >$cpu1
			until_true grep -q CPU messages' 2>messages &&
		has messages 'CPU 1 was offline when perf started, and is not counted'
}

# refused MESSAGE OPTION...
refused()
{
	! perf stat -a -e page-faults "${@:2}" -- touch ran 2>out || fail "it was accepted" out ||
		return
	[[ ! -e ran ]] && has out "$1"
}

bad_options()
{
	mkfifo fifo
	refused 'prometheus needs --all-cgroups' --prometheus x.prom &&
		refused 'cannot write none/x.prom: No such file' --all-cgroups --quiet \
			--prometheus none/x.prom &&
		refused 'not a regular file' --all-cgroups --prometheus fifo && [[ -p fifo ]] &&
		refused 'depth needs --all-cgroups' --cgroup-depth 1 &&
		refused 'top needs --all-cgroups or' --cgroup-top 1 &&
		refused 'would print nothing' --all-cgroups --cgroup-top 0 &&
		refused "'-1' is not a whole number" --all-cgroups --cgroup-depth -1 &&
		refused "'1x' is not a whole number" --all-cgroups --cgroup-top 1x
}

if [[ $(</sys/fs/cgroup/cgroup.subtree_control) ]]; then
	ktap_test_skip "no controller at the root: one is enabled already"
else
	check "no controller at the root" no_controller
fi
check "--cgroup-depth" depth
check "--cgroup-top" largest
check "--cgroup-top in each interval" largest_of_each_interval
check "-r: a cgroup that is made in the last run" made_in_the_last_run
check "-r: one that is made in each run" made_in_each_run
check "-r: one that is only in the first run" made_in_the_first_run
check "--summary has a cgroup that is gone" summary
check "no name in CSV is a formula" formulas
check "--prometheus: cumulative counts and times" served cumulative
check "--prometheus: a removed cgroup appears one last time" one_last_time
check "--prometheus: and then no more" served then_no_more
check "--prometheus: a path that is made again goes on counting" served made_again
check "--prometheus: a full disk" full_disk
check "the kernel frees the slots of a burst of cgroups" served after_a_burst
check "cgroups that the kernel could not keep are counted as lost" served too_many_removed
if [[ -w $cpu1 ]]; then
	check "a CPU that comes back is counted again" hotplug
	check "also between reads, and only while counting is enabled" served hotplug_between_reads
	check "a CPU that was offline at the start is reported" offline_at_the_start
else
	ktap_test_skip "hotplug needs a CPU 1 that can go offline"
fi
check "bad options" bad_options
rmdir $top/{a/1/deep,a/1,a,b,c} $top
finish
