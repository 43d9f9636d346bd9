#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each way of choosing what to sample, and each command that takes a lock term.

. "$(dirname "$0")/lib.sh"

group=/sys/fs/cgroup/lock_held_target
mkdir $group || exit
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
# Through a shell, so that it starts in the group.
sh -c "echo \$\$ >$group/cgroup.procs; exec taskset -c 0 $workload 1000 cgroup" &
busy=$!

# with_target OPTION...
with_target()
{
	events=()
	both lock cpu-clock/period=2000000 'lock_held(cgroup_mutex)'
	"${record[@]}" -g -m 1024 "${events[@]}" "$@" -- sleep 2 2>record.err ||
		fail "perf failed" record.err || return
	samples >all
	by_chain lock "$cgroup_holders" "$cgroup_inside"
}

default_event()
{
	"${record[@]}" -g -F 500 --filter 'lock_held(cgroup_mutex)' -p $busy -- sleep 2 \
		2>record.err || fail "perf failed" record.err || return
	samples >all
	has all css_populate_dir && ! grep -vE "$cgroup_holders|\[cut\]" all
}

# Creating a cgroup's files needs the mutex, and looking up its path does not.
top_shows()
{
	# shellcheck disable=SC2094
	timeout 600 perf top --stdio -d 4 -E 500 -F 500 --children -g --no-bpf-event -p $busy \
		--filter "$1" >top.out 2>&1 < <(
		until grep -qs "$2" top.out || ((++tries > 500)); do sleep 1; done
		echo q
	) || fail "perf top failed" top.out || return
	has top.out "$2" && ! grep "$3" top.out
}

# The closing report must wait until the browser has left the screen.
top_in_browser()
{
	local top="perf top --tui -d 1 --no-bpf-event -p $busy --filter 'lock_held(uts_sem:W)'"

	# shellcheck disable=SC2094
	TERM=vt100 timeout 600 script -qefc "stty rows 24 cols 100; $top" top.out >/dev/null < <(
		until grep -qs 'Samples\|Collecting' top.out || ((++tries > 500)); do sleep 1; done
		while printf q; do sleep 1; done
	) || fail "perf top ended with status $?" || return
	has top.out 'uts_sem:W\): no sample found it held'
}

check "-a" with_target -a
check "-C" with_target -C 0
check "-p" with_target -p $busy
check "-G" with_target -a -G ${group##*/}
check "the default event" default_event
check "perf top" top_shows 'lock_held(cgroup_mutex)' css_populate_dir filename_create
check "perf top's browser ends with the closing report" top_in_browser

kill $busy
wait
rmdir /sys/fs/cgroup/lock_held.$busy $group 2>/dev/null
finish
