#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# The options of perf lock hold.

. "$(dirname "$0")/lib.sh"

cgroups=/sys/fs/cgroup
mkdir -p $cgroups/hold-a/below $cgroups/hold-b

# rename NAME CGROUP CPU COUNT: in that cgroup and on that CPU, take uts_sem so often.
cat >rename <<END
printf %s "\$1" >/proc/\$\$/comm
echo 0 >$cgroups/\$2/cgroup.procs
taskset -pc "\$3" \$\$ >/dev/null
for ((i = 0; i < \$4; i++)); do echo $HOSTNAME >/proc/sys/kernel/hostname; done
END
both=(sh -c 'bash rename =first,1 hold-a/below 0 30; bash rename second hold-b 1 70')
uts=(--exact -L uts_sem:W)

hold "${uts[@]}" -t -k count --save threads -- "${both[@]}"
holds "-t" '
	map([.thread.comm, .thread.cgroup, .count, .lock.name, .locks[0].held_ns == .held_ns]) ==
	[["second", "/hold-b", 70, "uts_sem", true],
	 ["=first,1", "/hold-a/below", 30, "uts_sem", true]]'
judge
cp rows first
hold -i threads -t -k count
check "-i prints the same" cmp rows first
hold -i threads
holds "-i adds threads up" 'map([.lock.name, .count, (.longest | length)]) == [["uts_sem", 100, 5]]'
judge
perf lock hold -i threads -t -x, >csv
check "a thread's name stays text in CSV" has csv ',\\075first\\0541,/hold-a/below,'
perf lock hold -i threads -x: >csv
check "-x: gives each line the same fields" \
	awk -F: 'NR > 1 && NF != n { exit 1 } { n = NF } END { exit NR != 2 }' csv

hold "${uts[@]}" --lock-cgroup -k count -- "${both[@]}"
holds "--lock-cgroup" 'map([.cgroup, .count]) == [["/hold-b", 70], ["/hold-a/below", 30]]'
judge

# counted NAME COUNT OPTION...
counted()
{
	hold "${uts[@]}" "${@:3}" -- "${both[@]}"
	holds "$1" "([.[].count] | add // 0) == $2"
	judge
}

counted "-G takes the cgroups below too" 30 -G hold-a
counted "-C" 70 -C 1
counted "-S" 100 -S nothing,proc_sys_call
counted "-S with no such function" 0 -S nothing
counted "-Y with the names of perf lock contention" 100 \
	-Y rtmutex,rwlock-rt:R,pcpu-sem,mutex:spin,mutex-spin,rwsem:W
counted "-Y that leaves nothing of -L" 0 -Y mutex

mkfifo go
bash -c 'read -r <go; bash rename child hold-b 0 7; exec bash rename parent hold-b 0 5' &
target=$!
start_hold -j "${uts[@]}" -p $target
bash rename other hold-b 0 100
echo >go
wait $target "$holder"
holds "-p takes new children too, and ends with its process" 'map(.count) == [12]'
judge

python3 -c '
import socket, threading
def work():
    print(threading.get_native_id(), flush=True)
    open("go").read()
thread = threading.Thread(target=work)
thread.start()
thread.join()
for _ in range(9):
    socket.sethostname(socket.gethostname())' >thread &
until_has thread .
start_hold -j "${uts[@]}" -p "$(<thread)"
echo >go
wait
holds "-p of a thread means its process" 'map(.count) == [9]'
judge

hold --exact -l -Y rwsem:W -L '&shmem_inode_cache' -k count --save instances -- \
	bash -c 'for i in {1..90}; do echo; done >one; for i in {1..60}; do echo; done >two'
holds "-l" '.[0].lock.name == .[1].lock.name and .[0].lock.address != .[1].lock.address and
	.[0].count - .[1].count == 30'
judge
address=$(jq -rs '.[1].lock.address' rows)
hold -i instances -L "$address"
holds "-i with -L of an address" 'length == 1 and (.[0].count | between(60; 65))'
judge

keep_planted "$plant" rtnl
hold -a --exact -I 200 --save intervals -- sh -c 'sleep 0.5; bash rename one hold-b 0 40; sleep 0.5'
let_go
holds "-I gives an open hold to each interval" 'rows("rtnl_mutex") | length >= 4 and
	all(.ongoing == 1) and map(.count) == [range(length - 1) | 0] + [1] and
	(map(.held_ns) | add) == .[-1].max_ns' rtnl_mutex
holds "-I counts each hold once" '[rows("uts_sem")[] | select(.lock.mode == "W").count] | add == 40'
judge
sort rows >first
hold -i intervals -I 200
check "-i with -I prints the same" cmp <(sort rows) first
hold -i intervals -Y mutex -L rtnl_mutex,uts_sem -k max
holds "-i with -L and -Y" 'length == 1 and (row("rtnl_mutex") | .count == 1 and .ongoing == 1 and
	.held_ns == .max_ns and (.longest | length) == 1)'
judge
head -c $(($(stat -c %s intervals) * 2 / 3)) intervals >short
hold -i short
check "a file that is cut short gives its rows" \
	eval 'has messages "short is cut short" && has rows rtnl_mutex'

perf lock hold -i intervals --histogram -L rtnl_mutex >text 2>&1
check "the text" has <(tr '\n' '|' <text) \
	"held +on CPU +off CPU +count .*\|.* s +0 ns .* mutex +rtnl_mutex\|\
 +100.0%  asleep +handle_userfault < .*so far by +rtnl-h [0-9]+  /  from before the run.* 1 #+\|"

start_hold -a -m 1 --exact -S sys_
kill -STOP "$holder"
bash rename flood hold-b 0 100
kill -CONT "$holder"
stop_hold INT
check "what is lost is counted" has messages '^Samples, sleeps and holds lost.*: [0-9]+\. Raise -m'
check "SIGINT ends it with its table" has rows 'held +on CPU'

mkdir temporary
TMPDIR=temporary start_hold -a
check "there is no temporary file" rmdir temporary
stop_hold KILL

hold -F 1000000 -L uts_sem -- true
most=$(</proc/sys/kernel/perf_event_max_sample_rate)
check "-F above the maximum is lowered" has messages \
	"^Lowering the frequency from 1000000 Hz to $most Hz"

# refused PATTERN SUBCOMMAND OPTION...: the last line says why, and one at most comes before it.
refused()
{
	! perf lock "${@:2}" >out 2>messages && has <(tail -n 1 messages) "$1" &&
		{ (($(wc -l <messages) <= ${lines:-1})) || fail "too many lines:" messages; }
}

check "-F 0" refused '-F takes 1 or more' hold -F 0 -- true
check "a command that does not exist" refused 'cannot run nothing: No such file' hold -- nothing
check "the same in blame" refused 'cannot run ./nothing: No such file' blame -- ./nothing
lines=3 check "--output /dev/full" refused 'Cannot write the result: No space' \
	hold -L uts_sem --output /dev/full -- true
check "the same with -i" refused 'No space' hold -i threads -j --output /dev/full
check "--save /dev/full" refused 'cannot write /dev/full: No space' \
	hold -L uts_sem --save /dev/full -- true
check "a lock that does not exist" refused '^-L uts_sen: .*Did you mean uts_sem' \
	hold -L uts_sen -- true
check "-Y with a lock" eval '! perf lock hold -Y uts_sem -- true 2>messages &&
	has messages "no type of lock.*-L takes names"'
check "a cgroup that does not exist" refused 'there is no cgroup nothing' hold -G nothing
check "-t with -l" refused 'only one of -t, -l' hold -t -l
check "-x with -j" refused 'only one of -x and -j' hold -x, -j
check "a separator that is in numbers" refused 'Use -x,' hold -x.
check "-i with a target" refused 'with -i nothing is measured' hold -i threads -a
check "-i with rows that were not saved" refused 'Save with -l' hold -i threads -l
check "-i with intervals that were not saved" refused 'Save with -I' hold -i threads -I 100
check "-i with a threshold that was not saved" refused 'when you save' \
	hold -i threads --longer-than 1s
check "-i with JSON" refused 'first is JSON' hold -i first
check "-i with the file of another command" refused 'not a file of perf lock blame' blame -i threads

rmdir $cgroups/hold-a/below $cgroups/hold-a $cgroups/hold-b
finish
