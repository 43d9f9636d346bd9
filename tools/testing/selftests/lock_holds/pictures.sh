#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# --folded and --timeline of perf lock blame and perf lock hold, on stalls whose cause is known.

. "$(dirname "$0")/lib.sh"

definitions+='
def events: .[0].traceEvents;
def tid($name): first(events[] | select(.name == "thread_name" and .args.name == $name)).tid;
def slices($thread; $name): tid($thread) as $tid |
	[events[] | select(.ph == "X" and .tid == $tid and .name == $name)];
def stop: .ts + .dur;
def has_inside($inner): .ts <= $inner.ts + 0.01 and stop >= ($inner | stop) - 0.01;
def is_at($time): .ts <= $time and $time <= stop;
def arrows($from; $to): tid($from) as $a | tid($to) as $b |
	[events | map(select(.cat == "wake-up")) | group_by(.id)[] |
	 {tail: .[] | select(.ph == "s" and .tid == $a).ts,
	  head: .[] | select(.ph == "f" and .tid == $b).ts}];
'

# A test of the timeline that is in "rows". The holder of the pipe sleeps for over 300 ms.
check_timeline()
{
	holds "$1: a wait, and a hold with its holder asleep below it" '
		slices("pipe-w"; "waits for pipe_inode_info.mutex")[0] as $wait |
		(slices("pipe-h"; "holds pipe_inode_info.mutex") | max_by(.dur)) as $hold |
		(slices("pipe-h"; "asleep") | max_by(.dur)) as $sleep |
		$wait.dur > 300000 and $sleep.dur > 300000 and ($hold | has_inside($sleep)) and
		($wait | is_at($hold | stop - 100000)) and
		($sleep.args.stack | test("handle_userfault"))'
	holds "$1: an arrow from the release to the waiter" '
		arrows("pipe-h"; "pipe-w") as [$arrow] |
		any(slices("pipe-h"; "holds pipe_inode_info.mutex")[]; is_at($arrow.tail) and
		    stop - $arrow.tail < 5000) and
		any(slices("pipe-w"; "waits for pipe_inode_info.mutex")[]; is_at($arrow.head))'
	holds "$1: a chain has an arrow for each link" '
		arrows("chain-h"; "chain-mid") != [] and arrows("chain-mid"; "chain-w") != []'
	holds "$1: the slices of a thread nest" '
		events | map(select(.ph == "X")) | group_by(.tid) | all(.[]; . as $track |
		all(.[]; . as $a | all($track[];
			.ts >= ($a | stop) - 0.01 or stop <= $a.ts + 0.01 or
			has_inside($a) or (. as $b | $a | has_inside($b)))))'
	judge
}

# weighs PATTERN NS PERCENT: the stacks that match add up to that time, to within that much.
weighs()
{
	awk -v pattern="$1" -v want="$2" -v slack="$3" '$NF !~ /^[1-9][0-9]*$/ { bad = 1 }
		$0 ~ pattern { sum += $NF }
		END { printf "%.0f for %.0f\n", sum, want
		      exit bad || !sum || (sum - want) ^ 2 > (want * slack / 100) ^ 2 }' stacks ||
		fail "in:" stacks
}

blame --longer-than 40ms --save saved --folded stacks --timeline rows -- "$plant" pipe chain file
check_timeline blame
check "blame: the stacks add up to the waits" weighs . "$(jq -s 'map(.wait_ns) | add' stalls)" 0.01
check "blame: a holder's stack, from the lock on" weighs \
	'^pipe_inode_info.mutex;pipe-h;.*;(anon_)?pipe_write;.*;handle_userfault;[[]asleep[]] ' \
	"$(jq -s 'map(.holders[] | select(.comm == "pipe-h").asleep_ns) | add' stalls)" 0.01
check "blame: a chain" has stacks \
	'^inode.i_rwsem;chain-mid;.*;\[waits for inode.i_rwsem\];chain-h;.*userfault;\[asleep\] '
check "blame: a stall has its file" \
	test "$(jq -r 'select(.waiter.comm == "file-w").lock.instance' stalls)" == memfd:plant

same_from_a_file()
{
	perf lock blame -i saved --folded again --timeline rows.2 >/dev/null &&
		cmp stacks again && diff <(grep '"X"' rows | sort) <(grep '"X"' rows.2 | sort)
}

check "blame: a saved file gives the same" same_from_a_file

perf lock hold "${source_option[@]}" -j --output table -Y mutex,rwsem --longer-than 40ms \
	--folded stacks --timeline rows -- "$plant" pipe chain >tids 2>messages
check_timeline hold
held=$(jq -s 'map(select(.lock.name == "pipe_inode_info.mutex").held_ns) | add' table)
check "hold --exact: the stacks add up to the holds" weighs '^pipe_inode_info.mutex;' "$held" 2
check "hold --exact: the time asleep has its stack" weighs \
	'^pipe_inode_info.mutex;.*pipe_write;.*;handle_userfault;[[]asleep[]] ' "$held" 10

hold -L uts_sem,pipe_inode_info.mutex --folded stacks -- \
	sh -c "$workload 0.5 hostname; $plant pipe"
check "hold: the stacks add up to the table" weighs . "$(jq -s 'map(.held_ns) | add' rows)" 0.01
check "hold: a running holder's whole stack" has stacks "^uts_sem;.*$syscall_entry.*sethostname"

# refuses PATTERN OPTION...
refuses()
{
	! perf lock "${@:2}" >/dev/null 2>messages && has messages "$1"
}

check "a full disk" refuses 'cannot write /dev/full: No space' blame -i saved --timeline /dev/full
check "a file that cannot be made" refuses 'cannot create none/x' blame -i saved --folded none/x
check "the input is not written over" refuses 'given for two files' blame -i saved --folded saved
check "hold's own file has no stacks" refuses 'has no whole stacks' hold -i saved --folded x

finish
