#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# The targets, the output and the saved file of perf lock blame, and what it refuses.

. "$(dirname "$0")/lib.sh"

# waiters OPTION...: of the saved run, as one line.
waiters()
{
	perf lock blame -i saved -j "$@" |
		sed -n 's/.*"waiter":{"comm":"\([a-z]*-w\)".*/\1/p' | xargs
}

# picks WAITERS OPTION...
picks()
{
	local got

	got=$(waiters "${@:2}")
	[[ $got == "$1" ]] || fail "expected '$1', got '$got'"
}

# refuses PATTERN ARGUMENT...
refuses()
{
	! perf lock "${@:2}" >out 2>&1 || fail "it did not fail:" out || return
	has out "$1"
}

odd=$'odd "\e[31m\xff,name'
mkdir -p "/sys/fs/cgroup/options/$odd" /sys/fs/cgroup/options-not
in_cgroup()
{
	(echo 0 >"/sys/fs/cgroup/$1/cgroup.procs" && exec "${@:2}") >>tids
}

start_blame -a -j --longer-than 100ms --save saved --output stalls
in_cgroup "options/$odd" taskset -c 0 "$plant" pipe
until_has stalls pipe-w
check "-j prints as it goes" kill -0 "$blamer"
in_cgroup options-not taskset -c 1 "$plant" rtnl reader turns
stop_blame
check "it states its memory" has messages '^Watching for waits of 100 ms and more, with [0-9]+ MB'
check "a saved run gives the same JSON" cmp stalls <(perf lock blame -i saved -j)
some "a cgroup's name stays text in JSON" pipe-w \
	'.waiter.cgroup == "/options/odd \"\u001b[31m\u00ff,name"'
judge
perf lock blame -i saved >text
check "and in a terminal" has text '^  waiter  pipe-w [0-9]+  /options/odd "\\033\[31m\\377,name  '
check "the worst stall is first" has <(head -n 2 text | xargs) \
	'^1 stall, [0-9.]+ m?s, on .* \(mutex\) waiter turns-w'
check -E has <(perf lock blame -i saved -E 1 | grep '^[0-9]' | xargs) \
	'^1 stall, [^0-9]*[0-9][^s]*s, on [^ ]* \(mutex\) [0-9]+ more stalls'
check "-I with -i" test "$(perf lock blame -i saved -I 200 | grep -c '^# From')" -ge 4
check -p picks rtnl-w -p "$(awk '$1 == "rtnl-w" { print $2 }' tids)"
check "-p does not choose the holder" picks '' -p "$(awk '$1 == "rtnl-h" { print $2 }' tids)"
check -C picks pipe-w -C 0
check "-G takes in descendants, and no namesakes" picks pipe-w -G options
check -L picks rtnl-w -L rtnl_mutex
check "-L with a slab cache" picks reader-w -L '&shmem_inode_cache'
check -Y picks reader-w -Y rwsem:W,semaphore
check --longer-than picks turns-w --longer-than 0.85s
head -c -150 saved >short
check "a file that is cut short gives its stalls, and says so" \
	has <(perf lock blame -i short 2>&1 | xargs -0) 'cut short'

# Only the command's own tasks count, though the others' stall overlaps.
"$plant" pipe{,,,,,,,} >/dev/null &
blame -L rtnl_mutex,'&shmem_inode_cache' --save saved -- "$plant" rtnl pipe
wait
holds "a command, and -L on the running kernel" '[.[].waiter.comm] == ["rtnl-w"]'
judge
check "the last file is kept" test -s saved.old

start_blame -a -I 200 --longer-than 100ms -Y mutex --output text
keep_planted "$plant" pipe
check "-I shows a stall that is still going on" until_has text 'ongoing, on '
let_go
stop_blame
rmdir "/sys/fs/cgroup/options/$odd" /sys/fs/cgroup/options{,-not}

check "a time with no unit" refuses 'with its unit' blame --longer-than 10
check "a misspelt lock" refuses 'Did you mean rtnl_mutex' blame -L rtnl_mutx -- true
check "a process that is not there" refuses 'no process 4000000' blame -p 4000000
check "a cgroup that is not there" refuses 'no cgroup nowhere' blame -G nowhere
check "a CPU that is not there" refuses 'no CPU 999' blame -C 999
check "a command that is not there" refuses 'cannot run /nowhere' blame -- /nowhere
check "a file of another kind" refuses 'not a file of perf lock blame' blame -i tids
check "a full disk" refuses 'No space left' blame -i saved --output /dev/full
check "a full disk for --save" \
	refuses 'cannot write /dev/full: No space' blame --save /dev/full -- true
check "a snapshot of a command" refuses 'takes no command' snapshot true
check "no privilege" has <(setpriv --reuid 1 --inh-caps=-all perf lock snapshot 2>&1) 'needs root'

finish
